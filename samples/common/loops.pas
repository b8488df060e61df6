// The two threads of the paced loop. On Unix, a program that uses this names cthreads first.
unit loops;

{$MODE OBJFPC}{$H+}

interface

uses
  SysUtils, kakan, inputs;

type
  TLogic = procedure(Recorder: TKakanRecorder);

  // The frame that logic is working on. Start from Default(TFrame).
  TFrame = record
    // Counted from 1.
    Number: QWord;
    Wake: TKakanWake;
    Input: TInput;
    IsFinal: Boolean;
  end;

// Runs Load, Logic and Unload on a new thread, and renders on this one, which owns the window. There is
// no blue screen until Load has returned.
procedure RunLoops(Load: TProcedure; Logic: TLogic; Unload: TProcedure);
// Sleeps until logic should start its next frame, and takes the input. False once the loop is over.
function WaitForFrame(var Frame: TFrame): Boolean;
// Logic calls this before it records. It sets IsFinal, and has the frame captured if that is asked for.
procedure BeginFrame(var Frame: TFrame);
// False if the loop was stopped meanwhile.
function SubmitFrame(Recorder: TKakanRecorder): Boolean;

implementation

uses
  Classes, sample, window;

type
  TLogicThread = class(TThread)
    Load, Unload: TProcedure;
    Logic: TLogic;
    procedure Execute; override;
  end;

// Either thread ends both loops with this.
procedure StopLoops;
begin
  SetClosing;
  kakan_pacing_set_stopped(Context, 1);
end;

// Checks a status of the loop, and is false once that is stopped.
function IsRunning(Status: TKakanStatus): Boolean;
begin
  Result := Status <> KAKAN_STOPPED;
  if Result and (Status <> KAKAN_EMPTY) then KakanCheck(Status);
end;

function WaitForFrame(var Frame: TFrame): Boolean;
begin
  if Frame.Number = 0 then KakanInit(Frame.Wake, SizeOf(Frame.Wake));
  // The wake-up after the final frame says that it has been shown.
  Result := IsRunning(kakan_frame_wait(Context, KAKAN_WAIT_FOREVER, @Frame.Wake)) and not Frame.IsFinal;
  if not Result then Exit;
  Inc(Frame.Number);
  Frame.Input := TakeInput;
end;

procedure BeginFrame(var Frame: TFrame);
begin
  Frame.IsFinal := Frame.Input.IsClosing or (Frame.Number = Options.Frames);
  if Frame.IsFinal or Frame.Input.Has(KeyF12) then Capture(Context, Frame.IsFinal);
  // No blue screen may cover the screenshot.
  if Frame.IsFinal then KakanCheck(kakan_pacing_set_suspended(Context, 1));
end;

function SubmitFrame(Recorder: TKakanRecorder): Boolean;
begin
  Result := IsRunning(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
end;

// An exception ends up in FatalException, for the render thread to report.
procedure TLogicThread.Execute;
var
  Recorder: TKakanRecorder;
begin
  try
    KakanCheck(kakan_recorder_create(Context, @Recorder));
    Load();
    KakanCheck(kakan_pacing_set_suspended(Context, 0));
    Logic(Recorder);
  finally
    StopLoops;
  end;
  Unload();
end;

procedure RunLoops(Load: TProcedure; Logic: TLogic; Unload: TProcedure);
var
  Thread: TLogicThread;
begin
  KakanCheck(kakan_pacing_set_suspended(Context, 1));
  Thread := TLogicThread.Create(True);
  Thread.Load := Load;
  Thread.Logic := Logic;
  Thread.Unload := Unload;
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
