// The game. Under `cargo xtask dev`, change it or glow.frag, save, and watch.
// The same unit builds into the engine, or with KAKAN_DEVMODE_DLL into game_dll.pas.
unit game;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, game_api;

function GameStep(var World: TWorld; Stop: Cardinal): TKakanStatus; cdecl;

implementation

uses
  camera, drawing;

const
  GemCount = 24;
  GemColor: TColor = (1.0, 0.35, 0.55, 1);

  LevelWidth = 29;
  LevelHeight = 20;
  Level: array[0..LevelWidth * LevelHeight - 1] of Cardinal = ({$I ../tiles/level.inc});

function MakeIsland(Context: TKakanContext): TKakanTilemap;
const
  Kinds: array[0..3] of TKakanTileKind = (
    (kind: 1; shape: KAKAN_SHAPE_SAND; group: 0; color: (0, 0, 0)),
    (kind: 2; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.84, 0.70, 0.52)),
    (kind: 4; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.42, 0.62, 0.28)),
    (kind: 5; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.22, 0.62, 0.78)));
var
  Style: TKakanTileStyle;
  Desc: TKakanTilemapDesc;
begin
  KakanInit(Style, SizeOf(Style));
  Style.kinds := @Kinds[0];
  Style.kind_count := Length(Kinds);
  Style.kind_stride := SizeOf(TKakanTileKind);
  KakanInit(Desc, SizeOf(Desc));
  Desc.width := LevelWidth;
  Desc.height := LevelHeight;
  Desc.kinds := @Level[0];
  Desc.style := @Style;
  Desc.debug_label := 'island';
  KakanCheck(kakan_tilemap_create(Context, @Desc, @Result));
end;

// An octahedron, with a normal for each face.
function MakeGem(Context: TKakanContext): TKakanMesh;
var
  Vertices: array[0..23] of TLitVertex;
  I, Axis, Side: Integer;
begin
  for I := 0 to 23 do
    for Axis := 0 to 2 do
    begin
      Side := (I div 3 shr Axis and 1) * 2 - 1;
      Vertices[I].Position[Axis] := Side * Ord(Axis = I mod 3);
      Vertices[I].Normal[Axis] := Side;
    end;
  Result := MakeLitMesh(Context, Vertices, 'gem');
end;

procedure Start(var World: TWorld);
var
  Shader: TKakanShaderDesc;
begin
  KakanInit(Shader, SizeOf(Shader));
  Shader.vertex_path := World.VertexPath;
  Shader.fragment_path := World.FragmentPath;
  Shader.debug_label := 'glow';
  KakanCheck(kakan_shader_create(World.Context, @Shader, @World.Glow));
  World.Island := MakeIsland(World.Context);
  World.Gem := MakeGem(World.Context);
  KakanCheck(kakan_recorder_create(World.Context, @World.Recorder));
end;

procedure Draw(const World: TWorld);
const
  Sea: TColor = (0.10, 0.27, 0.38, 1);
var
  Place: TMatrix = (0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
  Target: TKakanTargetDesc;
  Eye: TCamera;
  Angle: Double;
  I: Integer;
begin
  Eye := Orbit(Vector(LevelWidth, 4, LevelHeight), World.Yaw, 0.7).Camera(50, World.Aspect, True);
  Target := ClearedTarget(Sea);
  KakanCheck(kakan_target_new(World.Recorder, @Target, nil));
  SetCamera(World.Recorder, Eye);
  KakanCheck(kakan_job_draw(World.Recorder, TKakanVisual(World.Island), nil, nil));

  KakanCheck(kakan_state_set_shader(World.Recorder, World.Glow));
  for I := 0 to GemCount - 1 do
  begin
    Angle := 2 * Pi * I / GemCount + World.Seconds * 0.3;
    Place[0] := 0.6 * Cos(Angle * 5);
    Place[2] := 0.6 * Sin(Angle * 5);
    Place[8] := -Place[2];
    Place[10] := Place[0];
    Place[12] := 14.5 + 9 * Cos(Angle);
    Place[13] := 3 + 0.5 * Sin(Angle * 4 + World.Seconds);
    Place[14] := 10 + 6.5 * Sin(Angle);
    KakanCheck(kakan_job_draw(World.Recorder, TKakanVisual(World.Gem), @Place[0], @GemColor[0]));
  end;
  KakanCheck(kakan_frame_submit(World.Context, @World.Recorder, 1, KAKAN_WAIT_FOREVER));
end;

function GameStep(var World: TWorld; Stop: Cardinal): TKakanStatus; cdecl;
begin
  Result := KakanAttach(World.Api);
  if Result <> KAKAN_OK then Exit;
  // An exception must not leave a library.
  try
    if Stop <> 0 then
    begin
      KakanCheck(kakan_shader_destroy(World.Glow));
      KakanCheck(kakan_mesh_destroy(World.Gem));
      Exit(kakan_tilemap_destroy(World.Island));
    end;
    if World.Recorder.id = 0 then Start(World);
    Draw(World);
  except
    on Error: EKakanError do Result := Error.Status;
  end;
end;

end.
