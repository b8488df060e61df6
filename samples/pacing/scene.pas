// Draws the pendulums at dusk, in a target whose resolution kakan picks.
unit scene;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math, pendulums;

procedure CreateScene;
procedure RecordScene(Recorder: TKRecorder; const World: TPendulums; Aspect, Quality: Double;
  AuroraLayers: Integer);
procedure DestroyScene;

implementation

uses
  Math, drawing, window, shaders;

var
  // The ridge is a square too, of many columns.
  Square, Ridge: TKMesh;
  Sky, Aurora, Hill, Thread, Glow: TKShader;

procedure CreateScene;
begin
  Square := MakeSquare(Context, 1);
  Ridge := MakeSquare(Context, 48);
  Sky := MakeShader(Context, 'sky', SquareSource, SkySource);
  Aurora := MakeShader(Context, 'aurora', SquareSource, AuroraSource);
  Hill := MakeShader(Context, 'hill', RidgeSource, HillSource);
  Thread := MakeShader(Context, 'thread', SquareSource, ThreadSource);
  Glow := MakeShader(Context, 'glow', SquareSource, GlowSource);
end;

// Scales the square, turns it, and moves it to X, Y.
function Place(X, Y, Wide, Tall: Double; Angle: Double = 0): TKMat4;
begin
  Result := TKMat4.Placement(KVec3(X, Y, 0), TKQuat.About(kAxisZ, Angle), KVec3(Wide, Tall, 1));
end;

// A job with a quality drop is skippable.
procedure Draw(Recorder: TKRecorder; Mesh: TKMesh; const Transform: TKMat4; const Color: TKVec4;
  QualityDrop: Single = 0);
var
  Job: TKJobDesc;
begin
  Job := Default(TKJobDesc);
  Job.Visual := Mesh;
  Job.Transform := Transform;
  Job.Values := [Color];
  if QualityDrop > 0 then Job.Flags := [kJobSkippable];
  Job.QualityDrop := QualityDrop;
  Recorder.NewJob(Job);
end;

// The hills roll by at a steady speed, so an uneven frame shows as a jerk.
procedure DrawLandscape(Recorder: TKRecorder; Seconds: Double; AuroraLayers: Integer);
var
  Turn: Double;
begin
  Turn := 2 * Pi * Frac(Seconds / 20);
  Recorder.SetShader(Sky);
  Draw(Recorder, Square, Place(0, 0, 1, 1), KVec4(1, 1, 1, 1));
  Recorder.SetBlend(kBlendAdd);
  Recorder.SetShader(Aurora);
  if AuroraLayers > 0 then Draw(Recorder, Square, Place(0, 0, 1, 1), KVec4(AuroraLayers, Turn, 0, 0));
  Recorder.SetBlend(kBlendAlpha);
  Recorder.SetShader(Hill);
  Draw(Recorder, Ridge, Place(0, -0.76, 1, 0.15), KVec4(0.20, 0.12, 0.28, Turn));
  Draw(Recorder, Ridge, Place(0, -0.89, 1, 0.12), KVec4(0.06, 0.05, 0.14, 3 * Turn + 2));
end;

procedure DrawFireflies(Recorder: TKRecorder; Seconds, Reach: Double);
var
  I: Integer;
  X, Y, Size: Double;
begin
  Recorder.SetShader(Glow);
  for I := 1 to 60 do
  begin
    Size := 0.012 + 0.003 * (I mod 5);
    X := (1 - 2 * Frac(Sqr(I) * 0.618034 + Seconds * Size * 4)) * Reach;
    Y := -0.95 + 1.3 * Sqr(Frac(I * 0.754878)) + 0.03 * Sin(Seconds + I);
    Draw(Recorder, Square, Place(X, Y, Size, Size), KVec4(1, 0.85, 0.4, 0.55 + 0.35 * Sin(Seconds * 2 + I)),
      0.0005);
  end;
end;

function LengthOf(Pendulum: Integer): Double;
begin
  Result := 0.6 + Pendulum / PendulumCount;
end;

// A place on a line that hangs from above the picture.
function OnThread(Reach, Angle, Wide, Tall: Double): TKMat4;
begin
  Result := Place(Reach * Sin(Angle), 1.05 - Reach * Cos(Angle), Wide, Tall, Angle);
end;

// The game acts on the quality factor itself: the trails get shorter.
procedure DrawPendulums(Recorder: TKRecorder; const World: TPendulums; Quality: Double);
var
  I, Ghost: Integer;
  Hue, Size: Double;
  Color: TKVec4;
begin
  Recorder.SetShader(Thread);
  for I := 0 to PendulumCount - 1 do
    Draw(Recorder, Square, OnThread(LengthOf(I) / 2, World.Angles[I], 0.007, LengthOf(I) / 2),
      KVec4(0.6, 0.6, 0.9, 0.25));
  Recorder.SetShader(Glow);
  for I := 0 to PendulumCount - 1 do
    for Ghost := Round(4 * Quality) downto 0 do
    begin
      Hue := 4.5 * I / PendulumCount;
      Color := KVec4(0.6 + 0.4 * Cos(Hue - 4.2), 0.6 + 0.4 * Cos(Hue - 1.6), 0.6 + 0.4 * Cos(Hue + 0.4),
        IfThen(Ghost = 0, 1.0, 0.25));
      Size := 0.085 / (1 + 0.3 * Ghost);
      Draw(Recorder, Square,
        OnThread(LengthOf(I), World.Angles[I] - World.Speeds[I] * Ghost * 0.018, Size, Size), Color);
    end;
end;

procedure RecordScene(Recorder: TKRecorder; const World: TPendulums; Aspect, Quality: Double;
  AuroraLayers: Integer);
var
  Target: TKTargetDesc;
begin
  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetScaled, kTargetClearColor];
  Recorder.NewTarget(Target);
  Recorder.SetDepth(kDepthTestOff, kDepthWriteOff);
  DrawLandscape(Recorder, World.Seconds, AuroraLayers);
  Recorder.SetCamera(Place(0, 0, 1 / Aspect, 1));
  DrawFireflies(Recorder, World.Seconds, Aspect + 0.03);
  DrawPendulums(Recorder, World, Quality);
end;

procedure DestroyScene;
begin
  Glow.Destroy;
  Thread.Destroy;
  Hill.Destroy;
  Aurora.Destroy;
  Sky.Destroy;
  Ridge.Destroy;
  Square.Destroy;
end;

end.
