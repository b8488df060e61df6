// The two threads of the paced loop. On Unix, a program that uses this names cthreads first.
unit loops;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, inputs;

type
  TLogic = procedure(Recorder: TKakanRecorder);

// Runs Logic on a new thread, and renders on this one, which owns the window. There is no blue
// screen until Logic has loaded its scene and ends the suspension.
procedure RunLoops(Logic: TLogic);
// Either thread ends both loops with this.
procedure StopLoops;
// Checks a status of the loop, and is false once that is stopped.
function IsRunning(Status: TKakanStatus): Boolean;
// Logic calls this before it records. It has the frame captured if that is asked for, and says
// whether the frame is the final one.
function BeginFrame(Frame: QWord; const Input: TInput): Boolean;

implementation

uses
  Classes, SysUtils, sample, window;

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

function BeginFrame(Frame: QWord; const Input: TInput): Boolean;
begin
  Result := Input.IsClosing or (Frame = Options.Frames);
  if Result or Input.Has(KeyF12) then Capture(Context, Result);
  // No blue screen may cover the screenshot.
  if Result then KakanCheck(kakan_pacing_set_suspended(Context, 1));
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
  HaltIfJobsDropped(Context);
end;

end.
