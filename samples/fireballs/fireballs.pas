// A timeline on the paced loop. rules.pas has the objects' thinking, and layers.pas the late input.
program fireballs;

{$MODE OBJFPC}{$H+}

uses
  {$IFDEF UNIX}cthreads,{$ENDIF} SysUtils, kakan_typed, sample, window, loops, rules, layers, logic;

const
  Flags: array[0..0] of TFlag = (
    (Name: '--count'; Argument: 'N'; Help: 'how many fireballs (10000), up to 100000'));

// With nobody to watch, a late frame needs no replay, and no blue screen.
procedure ShowOnlyNewFrames;
var
  Desc: TKPacingDesc;
begin
  Desc := Default(TKPacingDesc);
  Desc.ReplayMs := -1;
  Desc.BlueScreenMs := -1;
  Context.ConfigurePacing(Desc);
end;

procedure Run;
begin
  OpenWindow;
  if Options.Headless then ShowOnlyNewFrames;
  RunLoops(@Load, @RunLogic, @Unload);
  Finish(Context, Format(', "fireballs": %d, "bursts": %d, "late_inputs": %d, "layer_copies": %d',
    [FireballCount, Counters.Bursts, Counters.LateInputs, Counters.Copies]));
end;

begin
  ParseFlags('kakan-fireballs',
    'flies fireballs that think twice a second. Space sends a blast, which arrives late.', Flags);
  FireballCount := FlagNumber('--count', 1, 10000, 100000);
  RunSample(@Run);
end.
