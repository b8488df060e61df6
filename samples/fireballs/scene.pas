// Draws layer 1, in one call for the fireballs and one for the rings, and the counters over it.
unit scene;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

var
  // The visual of every object.
  Square: TKakanMesh;

procedure CreateScene;
procedure RecordScene(Recorder: TKakanRecorder; Time, Aspect: Double);
procedure RecordHud(Recorder: TKakanRecorder; PixelHeight: Integer);
procedure DestroyScene;

implementation

uses
  SysUtils, Math, camera, drawing, window, rules, layers, shaders;

var
  Flame, Ring: TKakanShader;

procedure CreateScene;
begin
  Square := MakeSquare(Context, 1);
  Flame := MakeShader(Context, 'flame', FlameVertexSource, FlameFragmentSource);
  Ring := MakeShader(Context, 'ring', RingVertexSource, RingFragmentSource);
end;

// The camera frames a box with a corner at the origin, so the matrix moves the whirl into that.
procedure AimCamera(Recorder: TKakanRecorder; Aspect: Double);
var
  Eye: TCamera;
  Matrix: TMatrix;
begin
  Eye := Orbit(Vector(2 * Reach, 0, 2 * Reach), 0, 0.7).Camera(Reach * Max(3.3, 5.4 / Aspect), Aspect, True);
  Matrix := ScaleAndMove(Vector(1, 1, 1), Vector(Reach, 0, 0.84 * Reach));
  SetCamera(Recorder, Eye);
  KakanCheck(kakan_state_set_matrix(Recorder, @Matrix[0]));
end;

procedure RecordScene(Recorder: TKakanRecorder; Time, Aspect: Double);
const
  Night: TColor = (0.03, 0.015, 0.05, 1);
var
  Target: TKakanTargetDesc;
begin
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_CLEAR_COLOR;
  Target.clear_color := Night;
  KakanCheck(kakan_target_new(Recorder, @Target, nil));
  AimCamera(Recorder, Aspect);
  KakanCheck(kakan_state_set_depth(Recorder, KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF));
  KakanCheck(kakan_state_set_blend(Recorder, KAKAN_BLEND_ADD));
  KakanCheck(kakan_state_set_shader(Recorder, Flame));
  KakanCheck(kakan_timeline_draw(Timeline, Predicted, Recorder, Time, Flying));
  KakanCheck(kakan_state_set_shader(Recorder, Ring));
  KakanCheck(kakan_timeline_draw(Timeline, Predicted, Recorder, Time, Bursting or Wave));
end;

procedure RecordHud(Recorder: TKakanRecorder; PixelHeight: Integer);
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
  KakanCheck(kakan_shader_destroy(Ring));
  KakanCheck(kakan_shader_destroy(Flame));
  KakanCheck(kakan_mesh_destroy(Square));
end;

end.
