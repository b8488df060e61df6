// A Pascal host with the default exception mask, in which a division by zero or a NaN traps.
// It is built in objfpc and delphi modes, linking the library and loading it.
program host;

{$H+}

uses
  SysUtils, Math, kakan;

type
  TMatrix = array[0..15] of Cardinal;

var
  Context: TKakanContext;
  Recorder: TKakanRecorder;
  Mesh: TKakanMesh;
  Map: TKakanTilemap;
  HostsWords: UInt64;
  Events: Integer;
  Zero: Extended = 0;

procedure Expect(Condition: Boolean; const What: string);
begin
  if Condition then Exit;
  WriteLn(StdErr, 'not so: ', What);
  Halt(1);
end;

{$IFDEF CPUAARCH64}
function ControlWords: UInt64; assembler; nostackframe;
asm
  mrs x0, fpcr
end;
{$ELSE}
// The low bits of MXCSR are flags that the host's own arithmetic sets.
function ControlWords: UInt64;
begin
  Result := UInt64(GetMXCSR shr 6) shl 16 or Get8087CW;
end;
{$ENDIF}

procedure Check(Status: TKakanStatus);
begin
  Expect(ControlWords = HostsWords, 'the control words are the host''s');
  KakanCheck(Status);
  // A fault that the library left pending, in the x87 or in ARM's FPSR, would be raised here.
  Expect(Sqrt(Zero + 4) = 2, 'arithmetic works');
end;

procedure OnEvent(Event: PKakanEvent; User: Pointer); cdecl;
begin
  Check(Event^.status);
  Inc(PInteger(User)^);
end;

// Few ARM processors can trap, and qemu's cannot.
const
  CanTrap = {$IFDEF CPUAARCH64}False{$ELSE}True{$ENDIF};

function Traps: Boolean;
begin
  try
    Result := IsNan(Zero / Zero) and False;
  except
    on EMathError do Result := True;
  end;
end;

procedure Start;
const
  Corners: array[0..5] of Single = (-1, -1, 3, -1, -1, 3);
  Position: TKakanAttribute = (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT2; offset: 0);
  Kinds: array[0..3] of Cardinal = (1, 2, 0, 1);
var
  Surface: TKakanSurfaceDesc;
  Desc: TKakanContextDesc;
  Shape: TKakanMeshDesc;
  Grid: TKakanTilemapDesc;
begin
  KakanInit(Surface, SizeOf(Surface));
  Surface.width := 1;
  Surface.height := 1;
  KakanInit(Desc, SizeOf(Desc));
  Desc.backend := StrToInt(ParamStr(1));
  Desc.surface := @Surface;
  Check(kakan_context_create(@Desc, @Context));
  Check(kakan_event_set_callback(Context, @OnEvent, @Events));
  Check(kakan_recorder_create(Context, @Recorder));
  KakanInit(Shape, SizeOf(Shape));
  Shape.vertices := @Corners;
  Shape.vertex_count := 3;
  Shape.vertex_stride := 8;
  Shape.attributes := @Position;
  Shape.attribute_count := 1;
  Shape.attribute_stride := SizeOf(Position);
  Check(kakan_mesh_create(Context, @Shape, @Mesh));
  KakanInit(Grid, SizeOf(Grid));
  Grid.width := 2;
  Grid.height := 2;
  Grid.kinds := @Kinds[0];
  Check(kakan_tilemap_create(Context, @Grid, @Map));
end;

// Gives the float with these bits to every call that takes floats, and then draws over the result.
procedure DrawWith(Bits: Cardinal);
const
  Green: array[0..3] of Single = (0, 1, 0, 1);
var
  Matrix: TMatrix;
  Floats: PSingle;
  Target: TKakanTargetDesc;
  Job: TKakanJobDesc;
  Surface: TKakanSurface;
  Pixel: Cardinal;
  Order, I: Integer;
begin
  for I := 0 to 15 do Matrix[I] := Bits;
  Floats := PSingle(@Matrix);
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_CLEAR_COLOR or KAKAN_TARGET_CLEAR_DEPTH;
  Move(Matrix, Target.clear_color, SizeOf(Target.clear_color));
  KakanInit(Job, SizeOf(Job));
  Job.visual := TKakanVisual(Mesh);
  Job.transform := Floats;
  Move(Bits, Job.sort_key, SizeOf(Bits));
  for Order := KAKAN_ORDER_RECORDED to KAKAN_ORDER_BY_KEY do
  begin
    Check(kakan_target_new(Recorder, @Target, nil));
    Check(kakan_state_set_order(Recorder, Order));
    for I := 0 to 2 do
    begin
      if I = 1 then Check(kakan_state_set_matrix(Recorder, Floats));
      if I = 2 then Check(kakan_state_set_camera(Recorder, Floats, Floats));
      Check(kakan_job_draw(Recorder, TKakanVisual(Mesh), Floats, Floats));
      Check(kakan_job_new(Recorder, @Job, nil));
      Check(kakan_job_draw(Recorder, TKakanVisual(Map), Floats, Floats));
    end;
  end;
  Move(Bits, Job.quality_drop, SizeOf(Bits));
  Expect((kakan_job_new(Recorder, @Job, nil) = KAKAN_OK) = (Bits <= $3F800000), 'quality_drop is from 0 to 1');
  Check(kakan_target_new(Recorder, @Target, nil));
  Check(kakan_job_draw(Recorder, TKakanVisual(Mesh), nil, @Green[0]));
  Check(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
  Check(kakan_frame_render(Context, 0));
  Check(kakan_context_get_surface(Context, @Surface));
  Check(kakan_surface_read(Surface, @Pixel, SizeOf(Pixel), 0));
  Expect(Pixel = $FF00FF00, 'the frame is green');
end;

// Takes the float with these bits through the encoder, a texture, instances and text.
procedure ConvertWith(Bits: Cardinal);
var
  Matrix: TMatrix;
  Source, Blocks: TKakanImage;
  Block: array[0..7] of Byte;
  Shape: TKakanTextureDesc;
  Texture: TKakanTexture;
  Many: TKakanInstancesDesc;
  Scenery: TKakanInstances;
  Words: TKakanTextDesc;
  I: Integer;
begin
  for I := 0 to 15 do Matrix[I] := Bits;
  KakanInit(Source, SizeOf(Source));
  Source.width := 4;
  Source.height := 4;
  Source.format := KAKAN_FORMAT_R32F;
  Source.pixels := @Matrix;
  Source.pixels_size := SizeOf(Matrix);
  KakanInit(Blocks, SizeOf(Blocks));
  Blocks.pixels := @Block;
  Blocks.pixels_size := SizeOf(Block);
  Check(kakan_image_convert(@Source, KAKAN_FORMAT_BC4, @Blocks));
  KakanInit(Shape, SizeOf(Shape));
  Shape.width := Blocks.width;
  Shape.height := Blocks.height;
  Shape.format := Blocks.format;
  Shape.pixels := Blocks.pixels;
  Shape.pixels_size := Blocks.pixels_size;
  Check(kakan_texture_create(Context, @Shape, @Texture));
  Check(kakan_texture_get_info(Texture, @Source));
  Expect((Source.format = KAKAN_FORMAT_BC4) and (Source.pixels_size = 8), 'the texture is one block');
  KakanInit(Many, SizeOf(Many));
  Many.mesh := Mesh;
  Many.count := 1;
  Many.transforms := PSingle(@Matrix);
  Check(kakan_instances_create(Context, @Many, @Scenery));
  KakanInit(Words, SizeOf(Words));
  Words.text := 'kakan';
  Words.color := @Matrix;
  Check(kakan_target_new(Recorder, nil, nil));
  Check(kakan_state_set_depth_bias(Recorder, 1.5, -2));
  Check(kakan_job_draw(Recorder, TKakanVisual(Scenery), nil, nil));
  Check(kakan_job_text(Recorder, @Words));
  Check(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
  Check(kakan_frame_render(Context, 0));
  Check(kakan_instances_destroy(Scenery));
  Check(kakan_texture_destroy(Texture));
end;

// Streams a cell whose heights, and whose observer's velocity, have these bits.
procedure StreamWith(Bits: Cardinal; Expected: TKakanStatus);
var
  Matrix: TMatrix;
  Shape: TKakanWorldDesc;
  World: TKakanWorld;
  Place: TKakanPlace;
  Request: TKakanCellRequest;
  Heights: TKakanImage;
  Cell: TKakanCellDesc;
  Height: Single;
  I: Integer;
begin
  for I := 0 to 15 do Matrix[I] := Bits;
  KakanInit(Shape, SizeOf(Shape));
  Shape.cell_size := 100;
  Shape.wrap_rows := 5;
  Check(kakan_world_create(Context, @Shape, @World));
  FillChar(Place, SizeOf(Place), 0);
  Place.cell.column := -5000000000000000005;
  Place.z := -30;
  Check(kakan_world_observe(World, 0, @Place, nil));
  Expect(kakan_world_observe(World, 0, @Place, PSingle(@Matrix)) = Expected, 'the velocity is checked');
  KakanInit(Request, SizeOf(Request));
  Check(kakan_cell_take_request(World, 0, @Request));
  Expect((Request.cell.column = Place.cell.column) and (Request.cell.row = 4) and (Place.z = 70), 'it is rebased');
  KakanInit(Heights, SizeOf(Heights));
  Heights.width := 4;
  Heights.height := 4;
  Heights.format := KAKAN_FORMAT_R32F;
  Heights.pixels := @Matrix;
  Heights.pixels_size := SizeOf(Matrix);
  KakanInit(Cell, SizeOf(Cell));
  Cell.heights := @Heights;
  if Expected = KAKAN_OK then Check(kakan_cell_answer(@Request, @Cell));
  Check(kakan_target_new(Recorder, nil, nil));
  Check(kakan_job_draw(Recorder, TKakanVisual(World), PSingle(@Matrix), nil));
  Check(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
  Check(kakan_frame_render(Context, 0));
  Height := 0;
  Expect((kakan_world_get_height(World, @Place, @Height, nil) = KAKAN_OK) = (Abs(Height - 0.5) < 1e-6), 'its height');
  Expect((Height > 0) = (Expected = KAKAN_OK), 'the cell is resident if it was answered');
  Check(kakan_world_destroy(World));
end;

function StatusRaised(Status: TKakanStatus): TKakanStatus;
begin
  Result := KAKAN_OK;
  try
    KakanCheck(Status);
  except
    on Error: EKakanError do if Pos('no pushed state', Error.Message) > 0 then Result := Error.Status;
  end;
end;

begin
  Expect(Traps = CanTrap, 'this host traps on 0 / 0');
  HostsWords := ControlWords;
  {$IFDEF KAKAN_DYNAMIC}
  try
    KakanLoad('no such library');
    Expect(False, 'a missing library raises');
  except
    on Error: EKakanError do Expect(Error.Status = KAKAN_ERROR_FILE, Error.Message);
  end;
  KakanLoad(ParamStr(2));
  {$ENDIF}
  Start;
  // Zero, a quiet and a signalling NaN, both infinities, the largest float and a denormal.
  DrawWith(0);
  DrawWith($7FC00000);
  DrawWith($7F800001);
  DrawWith($7F800000);
  DrawWith($FF800000);
  DrawWith($7F7FFFFF);
  DrawWith(1);
  ConvertWith($3F000000);
  ConvertWith($7F800001);
  ConvertWith($FF800000);
  StreamWith($3F000000, KAKAN_OK);
  StreamWith($7F800001, KAKAN_ERROR_INVALID_VALUE);
  Expect(Events >= 3, 'the callback ran');
  Expect(StatusRaised(kakan_state_pop(Recorder)) = KAKAN_ERROR_POP_WITHOUT_PUSH, 'KakanCheck raises');
  Check(kakan_mesh_destroy(Mesh));
  Check(kakan_tilemap_destroy(Map));
  Check(kakan_context_destroy(Context));
  Expect(Traps = CanTrap, 'this host still traps on 0 / 0');
end.
