// A first picture: one petal, drawn 300 times in one draw call, and saved as first.png.
program first;
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}
uses kakan;
const
  Corners: array[0..11] of Single = (-1, 0, 0, -0.5, 1.5, 0, 1.5, 0, 0, 0.5, -1, 0);
  Position: TKakanAttribute = (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT2; offset: 0);
var
  Screen: TKakanSurfaceDesc;
  Options: TKakanContextDesc;
  Shape: TKakanMeshDesc;
  Target: TKakanTargetDesc;
  Context: TKakanContext;
  Surface: TKakanSurface;
  Petal: TKakanMesh;
  Recorder: TKakanRecorder;
  Place: array[0..15] of Single;
  Color: array[0..3] of Single;
  Reach, Size, C, S: Single;
  I: Integer;
begin
  KakanInit(Screen, SizeOf(Screen));
  Screen.width := 512;
  Screen.height := 512;
  KakanInit(Options, SizeOf(Options));
  Options.surface := @Screen;
  KakanCheck(kakan_context_create(@Options, @Context));

  KakanInit(Shape, SizeOf(Shape));
  Shape.vertices := @Corners;
  Shape.vertex_count := 6;
  Shape.vertex_stride := 2 * SizeOf(Single);
  Shape.attributes := @Position;
  Shape.attribute_count := 1;
  Shape.attribute_stride := SizeOf(Position);
  KakanCheck(kakan_mesh_create(Context, @Shape, @Petal));

  KakanCheck(kakan_recorder_create(Context, @Recorder));
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_CLEAR_COLOR or KAKAN_TARGET_CLEAR_DEPTH;
  Target.clear_color[2] := 0.15;
  Target.clear_color[3] := 1;
  KakanCheck(kakan_target_new(Recorder, @Target, nil));
  Place[10] := 1;
  Place[15] := 1;
  Color[0] := 1;
  Color[3] := 1;
  for I := 1 to 300 do
  begin
    Reach := Sqrt(I / 300);
    Size := 0.02 + 0.05 * Reach;
    C := Cos(I * 2.39996);
    S := Sin(I * 2.39996);
    Place[0] := Size * C;
    Place[1] := Size * S;
    Place[4] := -Size * S;
    Place[5] := Size * C;
    Place[12] := 0.85 * Reach * C;
    Place[13] := 0.85 * Reach * S;
    Color[1] := 0.9 - 0.6 * Reach;
    Color[2] := 0.2 + 0.2 * Reach;
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Petal), @Place[0], @Color[0]));
  end;
  KakanCheck(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
  KakanCheck(kakan_frame_render(Context, 0));
  KakanCheck(kakan_context_get_surface(Context, @Surface));
  KakanCheck(kakan_visual_save_png(TKakanVisual(Surface), 'first.png'));
  WriteLn('Wrote first.png');
  KakanCheck(kakan_mesh_destroy(Petal));
  KakanCheck(kakan_context_destroy(Context));
end.
