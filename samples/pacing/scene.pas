// Draws the pendulums at dusk, in a target whose resolution kakan picks.
unit scene;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, pendulums;

procedure CreateScene;
procedure RecordScene(Recorder: TKakanRecorder; const World: TPendulums; Aspect, Quality: Double;
  AuroraLayers: Integer);
procedure DestroyScene;

implementation

uses
  Math, camera, drawing, window, shaders;

type
  TValue = array[0..3] of Single;

var
  // The ridge is a square too, of many columns.
  Square, Ridge: TKakanMesh;
  Sky, Aurora, Hill, Thread, Glow: TKakanShader;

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

function Value(X, Y, Z, W: Single): TValue;
begin
  Result[0] := X;
  Result[1] := Y;
  Result[2] := Z;
  Result[3] := W;
end;

// Scales the square, turns it, and moves it to X, Y.
function Place(X, Y, Wide, Tall: Double; Angle: Double = 0): TMatrix;
begin
  Result := Default(TMatrix);
  Result[0] := Wide * Cos(Angle);
  Result[1] := Wide * Sin(Angle);
  Result[4] := -Tall * Sin(Angle);
  Result[5] := Tall * Cos(Angle);
  Result[10] := 1;
  Result[12] := X;
  Result[13] := Y;
  Result[15] := 1;
end;

// A job with a quality drop is skippable.
procedure Draw(Recorder: TKakanRecorder; Mesh: TKakanMesh; const Transform: TMatrix; const Color: TValue;
  QualityDrop: Single = 0);
var
  Job: TKakanJobDesc;
begin
  KakanInit(Job, SizeOf(Job));
  Job.visual := TKakanVisual(Mesh);
  Job.transform := @Transform[0];
  Job.values := @Color[0];
  Job.value_count := 1;
  if QualityDrop > 0 then Job.flags := KAKAN_JOB_SKIPPABLE;
  Job.quality_drop := QualityDrop;
  KakanCheck(kakan_job_new(Recorder, @Job, nil));
end;

// The hills roll by at a steady speed, so an uneven frame shows as a jerk.
procedure DrawLandscape(Recorder: TKakanRecorder; Seconds: Double; AuroraLayers: Integer);
var
  Turn: Double;
begin
  Turn := 2 * Pi * Frac(Seconds / 20);
  KakanCheck(kakan_state_set_shader(Recorder, Sky));
  Draw(Recorder, Square, Place(0, 0, 1, 1), Value(1, 1, 1, 1));
  KakanCheck(kakan_state_set_blend(Recorder, KAKAN_BLEND_ADD));
  KakanCheck(kakan_state_set_shader(Recorder, Aurora));
  if AuroraLayers > 0 then Draw(Recorder, Square, Place(0, 0, 1, 1), Value(AuroraLayers, Turn, 0, 0));
  KakanCheck(kakan_state_set_blend(Recorder, KAKAN_BLEND_ALPHA));
  KakanCheck(kakan_state_set_shader(Recorder, Hill));
  Draw(Recorder, Ridge, Place(0, -0.76, 1, 0.15), Value(0.20, 0.12, 0.28, Turn));
  Draw(Recorder, Ridge, Place(0, -0.89, 1, 0.12), Value(0.06, 0.05, 0.14, 3 * Turn + 2));
end;

procedure DrawFireflies(Recorder: TKakanRecorder; Seconds, Reach: Double);
var
  I: Integer;
  X, Y, Size: Double;
begin
  KakanCheck(kakan_state_set_shader(Recorder, Glow));
  for I := 1 to 60 do
  begin
    Size := 0.012 + 0.003 * (I mod 5);
    X := (1 - 2 * Frac(Sqr(I) * 0.618034 + Seconds * Size * 4)) * Reach;
    Y := -0.95 + 1.3 * Sqr(Frac(I * 0.754878)) + 0.03 * Sin(Seconds + I);
    Draw(Recorder, Square, Place(X, Y, Size, Size), Value(1, 0.85, 0.4, 0.55 + 0.35 * Sin(Seconds * 2 + I)),
      0.0005);
  end;
end;

function LengthOf(Pendulum: Integer): Double;
begin
  Result := 0.6 + Pendulum / PendulumCount;
end;

// A place on a line that hangs from above the picture.
function OnThread(Reach, Angle, Wide, Tall: Double): TMatrix;
begin
  Result := Place(Reach * Sin(Angle), 1.05 - Reach * Cos(Angle), Wide, Tall, Angle);
end;

// The game acts on the quality factor itself: the trails get shorter.
procedure DrawPendulums(Recorder: TKakanRecorder; const World: TPendulums; Quality: Double);
var
  I, Ghost: Integer;
  Hue, Size: Double;
  Color: TValue;
begin
  KakanCheck(kakan_state_set_shader(Recorder, Thread));
  for I := 0 to PendulumCount - 1 do
    Draw(Recorder, Square, OnThread(LengthOf(I) / 2, World.Angles[I], 0.007, LengthOf(I) / 2),
      Value(0.6, 0.6, 0.9, 0.25));
  KakanCheck(kakan_state_set_shader(Recorder, Glow));
  for I := 0 to PendulumCount - 1 do
    for Ghost := Round(4 * Quality) downto 0 do
    begin
      Hue := 4.5 * I / PendulumCount;
      Color := Value(0.6 + 0.4 * Cos(Hue - 4.2), 0.6 + 0.4 * Cos(Hue - 1.6), 0.6 + 0.4 * Cos(Hue + 0.4),
        IfThen(Ghost = 0, 1.0, 0.25));
      Size := 0.085 / (1 + 0.3 * Ghost);
      Draw(Recorder, Square,
        OnThread(LengthOf(I), World.Angles[I] - World.Speeds[I] * Ghost * 0.018, Size, Size), Color);
    end;
end;

procedure RecordScene(Recorder: TKakanRecorder; const World: TPendulums; Aspect, Quality: Double;
  AuroraLayers: Integer);
var
  Target: TKakanTargetDesc;
  Projection: TMatrix;
begin
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_SCALED or KAKAN_TARGET_CLEAR_COLOR;
  KakanCheck(kakan_target_new(Recorder, @Target, nil));
  KakanCheck(kakan_state_set_depth(Recorder, KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF));
  DrawLandscape(Recorder, World.Seconds, AuroraLayers);
  Projection := Place(0, 0, 1 / Aspect, 1);
  KakanCheck(kakan_state_set_camera(Recorder, nil, @Projection[0]));
  DrawFireflies(Recorder, World.Seconds, Aspect + 0.03);
  DrawPendulums(Recorder, World, Quality);
end;

procedure DestroyScene;
begin
  KakanCheck(kakan_shader_destroy(Glow));
  KakanCheck(kakan_shader_destroy(Thread));
  KakanCheck(kakan_shader_destroy(Hill));
  KakanCheck(kakan_shader_destroy(Aurora));
  KakanCheck(kakan_shader_destroy(Sky));
  KakanCheck(kakan_mesh_destroy(Ridge));
  KakanCheck(kakan_mesh_destroy(Square));
end;

end.
