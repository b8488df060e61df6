// The logic thread: it wakes, applies input, simulates, records, and simulates ahead.
unit logic;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

procedure RunLogic(Recorder: TKakanRecorder);

implementation

uses
  SysUtils, window, inputs, loops, controls, pendulums, scene, tasks, hud;

// As a hung game would. The render thread replays the last frame, and then shows the blue screen.
procedure Stall;
var
  Ending: QWord;
begin
  Ending := GetTickCount64 + StallMs;
  while (GetTickCount64 < Ending) and not IsClosing do Sleep(5);
end;

procedure LogicLoop(Recorder: TKakanRecorder);
var
  Wake: TKakanWake;
  Input: TInput;
  World: TPendulums;
  Frame: QWord = 0;
  IsFinal: Boolean = False;
begin
  World := StartPendulums;
  KakanInit(Wake, SizeOf(Wake));
  // The wake-up after the final frame says that it has been shown.
  while IsRunning(kakan_frame_wait(Context, KAKAN_WAIT_FOREVER, @Wake)) and not IsFinal do
  begin
    Inc(Frame);
    Input := TakeInput;
    AdjustLoads(Input);
    if Input.Has(KeySpace) or (Frame = StallAt) then Stall;
    IsFinal := BeginFrame(Frame, Input);

    World.AdvanceTo(Wake.display_time);
    RecordScene(Recorder, World, Input.Aspect, Wake.quality, GpuLoad);
    RecordTasks(Recorder, CpuLoad);
    RecordHud(Recorder, Wake, Input.PixelHeight);
    if not IsRunning(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER)) then Exit;

    // While that is drawn, do most of the next frame's simulation.
    World.AdvanceTo(Wake.advance_time);
  end;
end;

procedure RunLogic(Recorder: TKakanRecorder);
begin
  CreateScene;
  CreateTasks;
  KakanCheck(kakan_pacing_set_suspended(Context, 0));
  LogicLoop(Recorder);
  StopLoops;
  DestroyTasks;
  DestroyScene;
end;

end.
