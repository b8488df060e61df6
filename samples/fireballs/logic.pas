// The logic thread: it wakes, sends input, advances the layers, records, and advances further.
unit logic;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math;

procedure Load;
procedure RunLogic(Recorder: TKRecorder);
procedure Unload;

implementation

uses
  Math, sample, inputs, loops, flights, rules, layers, scene;

const
  // When a blast is sent with no key.
  ScriptedTime = 700;
  // If logic cannot keep up, the world slows down. Else each frame would have more to do than the last.
  LongestStep = 100.0;

var
  BlastsSent: Integer;

// The milliseconds between two times of kakan's clock.
function Step(Earlier, Later: UInt64): Double;
begin
  Result := EnsureRange((Int64(Later) - Int64(Earlier)) / 1e6, 0.0, LongestStep);
end;

// Each blast lands a golden angle on from the one before.
procedure SendNextBlast(Time: Int64);
var
  Angle: Double;
begin
  Angle := 0.5 + 2.4 * BlastsSent;
  SendBlast(Time, KVec3(Cos(Angle), 0, Sin(Angle)) * (0.48 * Reach));
  Inc(BlastsSent);
end;

procedure RunLogic(Recorder: TKRecorder);
var
  Frame: TFrame;
  // The world's time in milliseconds. It is drawn between ticks too.
  Time: Double = 0;
  Before: Double;
  LastDisplay: UInt64 = 0;
begin
  Frame := Default(TFrame);
  while WaitForFrame(Frame) do
  begin
    BeginFrame(Frame);

    Before := Time;
    if Options.Headless then Time := Frame.Number * 1000 / 60
    else if Frame.Number > 1 then Time := Time + Step(LastDisplay, Frame.Wake.DisplayTime);
    LastDisplay := Frame.Wake.DisplayTime;
    if (Before < ScriptedTime) and (Time >= ScriptedTime) then SendNextBlast(ScriptedTime);
    if Frame.Input.Has(KeySpace) then SendNextBlast(Trunc(Time));

    AdvanceLayers(Trunc(Time));
    RecordScene(Recorder, Time, Frame.Input.Aspect);
    RecordHud(Recorder, Frame.Input.PixelHeight);
    if not SubmitFrame(Recorder) then Exit;

    // While that is drawn, do most of the next frame's simulation.
    if not Options.Headless and not Frame.IsFinal then
      AdvanceLayers(Trunc(Time + Step(Frame.Wake.DisplayTime, Frame.Wake.AdvanceTime)));
  end;
end;

procedure Load;
begin
  CreateScene;
  StartLayers(Square);
end;

procedure Unload;
begin
  Timeline.Destroy;
  DestroyScene;
end;

end.
