// The CPU load: skippable tasks that only spin, where a game would run its cloth or its crowds.
unit tasks;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

procedure CreateTasks;
procedure RecordTasks(Recorder: TKakanRecorder; Milliseconds: Integer);
procedure DestroyTasks;

implementation

uses
  SysUtils, window;

var
  // kakan learns the cost of each visual, and keeps a separate patience for each.
  Spinners: array[1..8] of TKakanTask;

procedure Spin(Call: PKakanTaskCall; User: Pointer); cdecl;
var
  Start, Time: UInt64;
begin
  kakan_clock_read(@Start);
  repeat
    kakan_clock_read(@Time);
  until Time - Start >= Call^.value[0] * 1e6;
end;

procedure CreateTasks;
var
  Desc: TKakanTaskDesc;
  Name: string;
  I: Integer;
begin
  // With KAKAN_TASK_ANY_THREAD in the flags, kakan's workers would share them.
  KakanInit(Desc, SizeOf(Desc));
  Desc.callback := @Spin;
  for I := Low(Spinners) to High(Spinners) do
  begin
    Name := Format('task of priority %d', [I]);
    Desc.debug_label := PAnsiChar(Name);
    KakanCheck(kakan_task_create(Context, @Desc, @Spinners[I]));
  end;
end;

procedure RecordTasks(Recorder: TKakanRecorder; Milliseconds: Integer);
var
  Value: array[0..3] of Single = (0, 0, 0, 0);
  Job: TKakanJobDesc;
  I: Integer;
begin
  if Milliseconds = 0 then Exit;
  Value[0] := Milliseconds / Length(Spinners);
  KakanInit(Job, SizeOf(Job));
  Job.values := @Value[0];
  Job.value_count := 1;
  Job.flags := KAKAN_JOB_SKIPPABLE;
  for I := Low(Spinners) to High(Spinners) do
  begin
    Job.visual := TKakanVisual(Spinners[I]);
    Job.priority := I;
    Job.quality_drop := 0.004 * I;
    KakanCheck(kakan_job_new(Recorder, @Job, nil));
  end;
end;

procedure DestroyTasks;
var
  Task: TKakanTask;
begin
  for Task in Spinners do KakanCheck(kakan_task_destroy(Task));
end;

end.
