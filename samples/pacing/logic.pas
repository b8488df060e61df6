// The logic thread: it wakes, applies input, simulates, records, and simulates ahead.
unit logic;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed;

procedure Load;
procedure RunLogic(Recorder: TKRecorder);
procedure Unload;

implementation

uses
  SysUtils, inputs, loops, controls, pendulums, scene, tasks, hud;

// As a hung game would. The render thread replays the last frame, and then shows the blue screen.
procedure Stall;
var
  Ending: QWord;
begin
  Ending := GetTickCount64 + StallMs;
  while (GetTickCount64 < Ending) and not IsClosing do Sleep(5);
end;

procedure RunLogic(Recorder: TKRecorder);
var
  Frame: TFrame;
  World: TPendulums;
begin
  World := StartPendulums;
  Frame := Default(TFrame);
  while WaitForFrame(Frame) do
  begin
    AdjustLoads(Frame.Input);
    if Frame.Input.Has(KeySpace) or (Frame.Number = StallAt) then Stall;
    BeginFrame(Frame);

    World.AdvanceTo(Frame.Wake.DisplayTime);
    RecordScene(Recorder, World, Frame.Input.Aspect, Frame.Wake.Quality, GpuLoad);
    RecordTasks(Recorder, CpuLoad);
    RecordHud(Recorder, Frame.Wake, Frame.Input.PixelHeight);
    if not SubmitFrame(Recorder) then Exit;

    // While that is drawn, do most of the next frame's simulation.
    World.AdvanceTo(Frame.Wake.AdvanceTime);
  end;
end;

procedure Load;
begin
  CreateScene;
  CreateTasks;
end;

procedure Unload;
begin
  DestroyTasks;
  DestroyScene;
end;

end.
