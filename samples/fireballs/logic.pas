// The logic thread: it wakes, sends input, advances the layers, records, and advances further.
unit logic;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

procedure RunLogic(Recorder: TKakanRecorder);

implementation

uses
  Math, sample, window, inputs, loops, flights, rules, layers, scene;

const
  // When a blast is sent with no key.
  ScriptedTime = 700;
  // If logic cannot keep up, the world slows down. Else each frame would have more to do than the last.
  LongestStep = 100.0;

var
  BlastsSent: Integer;

// In milliseconds, between two times of kakan's clock.
function Step(Earlier, Later: UInt64): Double;
begin
  Result := EnsureRange((Int64(Later) - Int64(Earlier)) / 1e6, 0.0, LongestStep);
end;

// Each lands a golden angle on from the one before.
procedure SendNextBlast(Time: Int64);
var
  Angle: Double;
begin
  Angle := 0.5 + 2.4 * BlastsSent;
  SendBlast(Time, Point(Cos(Angle), 0, Sin(Angle)) * (0.48 * Reach));
  Inc(BlastsSent);
end;

procedure LogicLoop(Recorder: TKakanRecorder);
var
  Wake: TKakanWake;
  Input: TInput;
  // The world's time in milliseconds. It is drawn between ticks too.
  Time: Double = 0;
  Before: Double;
  LastDisplay: UInt64 = 0;
  Frame: QWord = 0;
  IsFinal: Boolean = False;
begin
  KakanInit(Wake, SizeOf(Wake));
  // The wake-up after the final frame says that it has been shown.
  while IsRunning(kakan_frame_wait(Context, KAKAN_WAIT_FOREVER, @Wake)) and not IsFinal do
  begin
    Inc(Frame);
    Input := TakeInput;
    IsFinal := BeginFrame(Frame, Input);

    Before := Time;
    if Options.Headless then Time := Frame * 1000 / 60
    else if Frame > 1 then Time := Time + Step(LastDisplay, Wake.display_time);
    LastDisplay := Wake.display_time;
    if (Before < ScriptedTime) and (Time >= ScriptedTime) then SendNextBlast(ScriptedTime);
    if Input.Has(KeySpace) then SendNextBlast(Trunc(Time));

    AdvanceLayers(Trunc(Time));
    RecordScene(Recorder, Time, Input.Aspect);
    RecordHud(Recorder, Input.PixelHeight);
    if not IsRunning(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER)) then Exit;

    // While that is drawn, do most of the next frame's simulation.
    if not Options.Headless and not IsFinal then AdvanceLayers(Trunc(Time + Step(Wake.display_time, Wake.advance_time)));
  end;
end;

procedure RunLogic(Recorder: TKakanRecorder);
begin
  CreateScene;
  StartLayers(Square);
  KakanCheck(kakan_pacing_set_suspended(Context, 0));
  LogicLoop(Recorder);
  StopLoops;
  KakanCheck(kakan_timeline_destroy(Timeline));
  DestroyScene;
end;

end.
