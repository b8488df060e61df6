// strips BACKEND LIBRARY
// Draws four strips with a shader of its own. Each record is followed by bytes that kakan must
// neither read nor write, however much a later release has added to it.
program strips;

{$mode objfpc}{$H+}

uses
  SysUtils, kakan;

const
  Fence = $A5;
  Corners: array[0..11] of Single = (-1, -1, -0.5, -1, -0.5, 1, -1, -1, -0.5, 1, -1, 1);
  Colors: array[0..3, 0..3] of Single = ((1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1), (1, 1, 1, 1));
  Tint: array[0..3] of Single = (1, 1, 0, 1);
  Expected: array[0..3] of Cardinal = ($FF0000FF, $FF00FF00, $FF000000, $FF00FFFF);

var
  Memory: array[0..8191] of QWord;
  Used: SizeUInt;
  Fences: array of PByte;

procedure Expect(Condition: Boolean; const What: string);
begin
  if Condition then Exit;
  WriteLn(StdErr, 'not so: ', What);
  Halt(1);
end;

function Fenced(Size: SizeUInt): Pointer;
begin
  Result := @Memory[Used];
  FillChar(PByte(Result)[Size], 64, Fence);
  Insert(PByte(Result) + Size, Fences, 0);
  Inc(Used, Size div 8 + 9);
end;

function Sized(Size: SizeUInt): Pointer;
begin
  Result := Fenced(Size);
  PCardinal(Result)^ := Size;
end;

var
  Surface: PKakanSurfaceDesc;
  Desc: PKakanContextDesc;
  Position: PKakanAttribute;
  Shape: PKakanMeshDesc;
  Source: PKakanShaderDesc;
  Target: PKakanTargetDesc;
  Bulk: PKakanBulkDesc;
  Stats: PKakanStats;
  Info: PKakanContextInfo;
  Event: PKakanEvent;
  Context: TKakanContext;
  Recorder: TKakanRecorder;
  Mesh: TKakanMesh;
  Shader: TKakanShader;
  Uniform: TKakanUniform;
  Screen: TKakanSurface;
  Transforms: array[0..3, 0..15] of Single;
  Pixels: array[0..3] of Cardinal;
  Edge: PByte;
  I, J: Integer;
begin
  {$IFDEF KAKAN_DYNAMIC}
  KakanLoad(ParamStr(2));
  {$ENDIF}
  Surface := Sized(SizeOf(TKakanSurfaceDesc));
  Surface^.width := 4;
  Surface^.height := 1;
  Desc := Sized(SizeOf(TKakanContextDesc));
  Desc^.backend := StrToInt(ParamStr(1));
  Desc^.surface := Surface;
  KakanCheck(kakan_context_create(Desc, @Context));
  KakanCheck(kakan_recorder_create(Context, @Recorder));

  Position := Fenced(SizeOf(TKakanAttribute));
  Position^.name := 'a_position';
  Position^.format := KAKAN_ATTRIBUTE_FLOAT2;
  Shape := Sized(SizeOf(TKakanMeshDesc));
  Shape^.vertices := @Corners;
  Shape^.vertex_count := 6;
  Shape^.vertex_stride := 8;
  Shape^.attributes := Position;
  Shape^.attribute_count := 1;
  Shape^.attribute_stride := SizeOf(TKakanAttribute);
  KakanCheck(kakan_mesh_create(Context, Shape, @Mesh));
  Source := Sized(SizeOf(TKakanShaderDesc));
  Source^.vertex_source := 'attribute vec3 a_position; varying vec4 v_color;' +
    'void main() { gl_Position = kakan_clip(a_position); v_color = kakan_value(); }';
  Source^.fragment_source := 'uniform vec4 u_tint; varying vec4 v_color;' +
    'void main() { gl_FragColor = v_color * u_tint; }';
  KakanCheck(kakan_shader_create(Context, Source, @Shader));
  KakanCheck(kakan_uniform_intern(Context, 'u_tint', @Uniform));

  for I := 0 to 3 do
  begin
    for J := 0 to 15 do Transforms[I, J] := Ord(J mod 5 = 0);
    Transforms[I, 12] := I / 2;
  end;
  Target := Sized(SizeOf(TKakanTargetDesc));
  Target^.flags := KAKAN_TARGET_CLEAR_COLOR or KAKAN_TARGET_CLEAR_DEPTH;
  Bulk := Sized(SizeOf(TKakanBulkDesc));
  Bulk^.visual := TKakanVisual(Mesh);
  Bulk^.count := 4;
  Bulk^.transforms := @Transforms[0, 0];
  Bulk^.values := @Colors[0, 0];
  Bulk^.value_count := 1;
  KakanCheck(kakan_target_new(Recorder, Target, nil));
  KakanCheck(kakan_state_set_shader(Recorder, Shader));
  KakanCheck(kakan_state_set_uniform(Recorder, Uniform, KAKAN_UNIFORM_VEC4, @Tint, 1));
  KakanCheck(kakan_job_new_bulk(Recorder, Bulk));
  KakanCheck(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
  KakanCheck(kakan_frame_render(Context, 0));
  KakanCheck(kakan_context_get_surface(Context, @Screen));
  KakanCheck(kakan_surface_read(Screen, @Pixels, SizeOf(Pixels), 0));
  for I := 0 to 3 do Expect(Pixels[I] = Expected[I], Format('strip %d is %x', [I, Expected[I]]));

  Stats := Sized(SizeOf(TKakanStats));
  KakanCheck(kakan_context_get_stats(Context, Stats));
  Expect((Stats^.jobs = 4) and (Stats^.frames = 1), 'one frame had four jobs');
  Info := Sized(SizeOf(TKakanContextInfo));
  KakanCheck(kakan_context_get_info(Context, Info));
  Expect(Info^.backend = Desc^.backend, 'the backend is the one asked for');
  Event := Sized(SizeOf(TKakanEvent));
  KakanCheck(kakan_event_poll(Context, Event));
  Expect(kakan_state_pop(Recorder) = KAKAN_ERROR_POP_WITHOUT_PUSH, 'a mistake has its code');
  KakanCheck(kakan_mesh_destroy(Mesh));
  KakanCheck(kakan_shader_destroy(Shader));
  KakanCheck(kakan_context_destroy(Context));
  for Edge in Fences do
    for I := 0 to 63 do Expect(Edge[I] = Fence, 'nothing is written past a record');
end.
