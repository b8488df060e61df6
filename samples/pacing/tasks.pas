// The CPU load: skippable tasks that only spin, where a game would run its cloth or its crowds.
unit tasks;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math;

procedure CreateTasks;
procedure RecordTasks(Recorder: TKRecorder; Milliseconds: Integer);
procedure DestroyTasks;

implementation

uses
  SysUtils, window;

type
  TSpinner = class
    procedure Spin(const Call: TKTaskCall);
  end;

var
  Spinner: TSpinner;
  // kakan learns the cost of each visual, and keeps a separate patience for each.
  Spinners: array[1..8] of TKTask;

procedure TSpinner.Spin(const Call: TKTaskCall);
var
  Start: UInt64;
begin
  Start := KReadClock;
  while KReadClock - Start < Call.Value.X * 1e6 do ;
end;

procedure CreateTasks;
var
  Desc: TKTaskDesc;
  I: Integer;
begin
  Spinner := TSpinner.Create;
  // With kTaskAnyThread in the flags, kakan's workers would share them.
  Desc := Default(TKTaskDesc);
  Desc.Callback := @Spinner.Spin;
  for I := Low(Spinners) to High(Spinners) do
  begin
    Desc.DebugLabel := Format('task of priority %d', [I]);
    Spinners[I] := Context.CreateTask(Desc);
  end;
end;

procedure RecordTasks(Recorder: TKRecorder; Milliseconds: Integer);
var
  Job: TKJobDesc;
  I: Integer;
begin
  if Milliseconds = 0 then Exit;
  Job := Default(TKJobDesc);
  Job.Values := [KVec4(Milliseconds / Length(Spinners), 0, 0, 0)];
  Job.Flags := [kJobSkippable];
  for I := Low(Spinners) to High(Spinners) do
  begin
    Job.Visual := Spinners[I];
    Job.Priority := I;
    Job.QualityDrop := 0.004 * I;
    Recorder.NewJob(Job);
  end;
end;

procedure DestroyTasks;
var
  Task: TKTask;
begin
  for Task in Spinners do Task.Destroy;
  Spinner.Free;
end;

end.
