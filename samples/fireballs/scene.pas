// Draws layer 1, in one call for the fireballs and one for the rings, and the counters over it.
unit scene;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math;

var
  // The visual of every object.
  Square: TKMesh;

procedure CreateScene;
procedure RecordScene(Recorder: TKRecorder; Time, Aspect: Double);
procedure RecordHud(Recorder: TKRecorder; PixelHeight: Integer);
procedure DestroyScene;

implementation

uses
  SysUtils, Math, camera, drawing, window, rules, layers, shaders;

var
  Flame, Ring: TKShader;

procedure CreateScene;
begin
  Square := MakeSquare(Context, 1);
  Flame := MakeShader(Context, 'flame', FlameVertexSource, FlameFragmentSource);
  Ring := MakeShader(Context, 'ring', RingVertexSource, RingFragmentSource);
end;

// The camera frames a box with a corner at the origin, so the matrix moves the whirl into that.
procedure AimCamera(Recorder: TKRecorder; Aspect: Double);
var
  Eye: TCamera;
begin
  Eye := Orbit(Vector(2 * Reach, 0, 2 * Reach), 0, 0.7).Camera(Reach * Max(3.3, 5.4 / Aspect), Aspect, True);
  SetCamera(Recorder, Eye);
  Recorder.SetMatrix(TKMat4.Translation(KVec3(Reach, 0, 0.84 * Reach)));
end;

procedure RecordScene(Recorder: TKRecorder; Time, Aspect: Double);
const
  Night: TKVec4 = (R: 0.03; G: 0.015; B: 0.05; A: 1);
var
  Target: TKTargetDesc;
begin
  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetClearColor];
  Target.ClearColor := Night;
  Recorder.NewTarget(Target);
  AimCamera(Recorder, Aspect);
  Recorder.SetDepth(kDepthTestOff, kDepthWriteOff);
  Recorder.SetBlend(kBlendAdd);
  Recorder.SetShader(Flame);
  Timeline.Draw(Predicted, Recorder, Time, Flying);
  Recorder.SetShader(Ring);
  Timeline.Draw(Predicted, Recorder, Time, Bursting or Wave);
end;

procedure RecordHud(Recorder: TKRecorder; PixelHeight: Integer);
begin
  RecordText(Recorder, Format(
    'thinks/s %6d'#10 +
    'bursts   %6d'#10 +
    'replays  %6d'#10 +
    'copies   %6d'#10 +
    'Space: blast',
    [Counters.ThinksASecond, Counters.Bursts, Counters.Replays, Counters.Copies]), PixelHeight);
end;

procedure DestroyScene;
begin
  Ring.Destroy;
  Flame.Destroy;
  Square.Destroy;
end;

end.
