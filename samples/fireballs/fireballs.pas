// A timeline on the paced loop. rules.pas has the objects' thinking, and layers.pas the late input.
program fireballs;

{$MODE OBJFPC}{$H+}

uses
  {$IFDEF UNIX}cthreads,{$ENDIF} SysUtils, kakan, sample, window, loops, rules, layers, logic;

const
  Flags: array[0..0] of TFlag = (
    (Name: '--count'; Argument: 'N'; Help: 'how many fireballs (10000), up to 100000'));

// With nobody to watch, a turn waits for its frame: there is no replay of one, and no blue screen.
procedure WaitForEachFrame;
var
  Desc: TKakanPacingDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.replay_ms := 3600000;
  KakanCheck(kakan_pacing_configure(Context, @Desc));
end;

procedure Run;
begin
  OpenWindow('kakan-fireballs', False);
  if Options.Headless then WaitForEachFrame;
  RunLoops(@RunLogic);
  Finish(Context, Format(', "fireballs": %d, "bursts": %d, "late_inputs": %d, "layer_copies": %d',
    [FireballCount, Tally.Bursts, Tally.LateInputs, Tally.Copies]));
end;

begin
  ParseFlags('kakan-fireballs', 'flies fireballs that think twice a second. Space sends a blast, which arrives late.', Flags);
  FireballCount := FlagNumber('--count', 1, 10000, 100000);
  AddExitProc(@CloseWindow);
  try
    Run;
  except
    on Error: EKakanError do Fail(Format('%s (%s)', [Error.Message, kakan_status_name(Error.Status)]));
  end;
end.
