// The two threads of the paced loop. On Unix, a program that uses this names cthreads first.
unit loops;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

type
  TLogic = procedure(Recorder: TKakanRecorder);

// Runs Logic on a new thread, and renders on this one, which owns the window. There is no blue
// screen until Logic has loaded its scene and ends the suspension.
procedure RunLoops(Logic: TLogic);
// Either thread ends both loops with this.
procedure StopLoops;
// Checks a status of the loop, and is false once that is stopped.
function IsRunning(Status: TKakanStatus): Boolean;

implementation

uses
  Classes, SysUtils, sample, window, inputs;

type
  TLogicThread = class(TThread)
    Logic: TLogic;
    procedure Execute; override;
  end;

procedure StopLoops;
begin
  SetClosing;
  kakan_pacing_set_stopped(Context, 1);
end;

function IsRunning(Status: TKakanStatus): Boolean;
begin
  Result := Status <> KAKAN_STOPPED;
  if Result and (Status <> KAKAN_EMPTY) then KakanCheck(Status);
end;

// An exception ends up in FatalException, for the render thread to report.
procedure TLogicThread.Execute;
var
  Recorder: TKakanRecorder;
begin
  try
    KakanCheck(kakan_recorder_create(Context, @Recorder));
    Logic(Recorder);
  finally
    StopLoops;
  end;
end;

procedure RunLoops(Logic: TLogic);
var
  Thread: TLogicThread;
  Stats: TKakanStats;
begin
  KakanCheck(kakan_pacing_set_suspended(Context, 1));
  Thread := TLogicThread.Create(True);
  Thread.Logic := Logic;
  Thread.Start;
  try
    repeat
      GatherInput;
    until not IsRunning(kakan_frame_turn(Context));
  finally
    StopLoops;
    Thread.WaitFor;
  end;
  if Thread.FatalException <> nil then Fail((Thread.FatalException as Exception).Message);
  Thread.Free;

  KakanInit(Stats, SizeOf(Stats));
  KakanCheck(kakan_context_get_stats(Context, @Stats));
  // kakan has said why on stderr already.
  if Stats.dropped_jobs > 0 then Halt(1);
end;

end.
