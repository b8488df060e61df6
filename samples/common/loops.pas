// The two threads of the paced loop. On Unix, a program that uses this names cthreads first.
unit loops;

{$MODE OBJFPC}{$H+}

interface

uses
  SysUtils, kakan_typed, inputs;

type
  TLogic = procedure(Recorder: TKRecorder);

  // The frame that logic is working on. Start from Default(TFrame).
  TFrame = record
    // Counted from 1.
    Number: QWord;
    Wake: TKWake;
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
function SubmitFrame(Recorder: TKRecorder): Boolean;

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
  Context.SetPacingStopped(True);
end;

function WaitForFrame(var Frame: TFrame): Boolean;
begin
  // The wake-up after the final frame says that it has been shown.
  Result := (Context.WaitFrame(kWaitForever, Frame.Wake) <> kStopped) and not Frame.IsFinal;
  if not Result then Exit;
  Inc(Frame.Number);
  Frame.Input := TakeInput;
end;

procedure BeginFrame(var Frame: TFrame);
begin
  Frame.IsFinal := Frame.Input.IsClosing or (Frame.Number = Options.Frames);
  if Frame.IsFinal or Frame.Input.Has(KeyF12) then Capture(Context, Frame.IsFinal);
  // No blue screen may cover the screenshot.
  if Frame.IsFinal then Context.SetPacingSuspended(True);
end;

function SubmitFrame(Recorder: TKRecorder): Boolean;
begin
  Result := Context.SubmitFrame([Recorder]) <> kStopped;
end;

// An exception ends up in FatalException, for the render thread to report.
procedure TLogicThread.Execute;
var
  Recorder: TKRecorder;
begin
  try
    Recorder := Context.CreateRecorder;
    Load();
    Context.SetPacingSuspended(False);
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
  Context.SetPacingSuspended(True);
  Thread := TLogicThread.Create(True);
  Thread.Load := Load;
  Thread.Logic := Logic;
  Thread.Unload := Unload;
  Thread.Start;
  try
    repeat
      GatherInput;
    until Context.TurnFrame = kStopped;
  finally
    StopLoops;
    Thread.WaitFor;
  end;
  if Thread.FatalException <> nil then Fail((Thread.FatalException as Exception).Message);
  Thread.Free;
  HaltIfJobsDropped(Context);
end;

end.
