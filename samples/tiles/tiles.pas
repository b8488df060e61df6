// A tile map on a slab of sea. tiles.cpp is the same program in C++.
// It leaves Free Pascal's floating-point exceptions as they are: unmasked.
program tiles;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, Math, fgl, kakan, sample, window, camera, drawing;

const
  LevelWidth = 29;
  LevelHeight = 20;
  Level: array[0..LevelWidth * LevelHeight - 1] of Cardinal = ({$I level.inc});

  // Walls and towers are one group, so they connect with each other.
  LevelKinds: array[0..5] of TKakanTileKind = (
    (kind: 2; shape: KAKAN_SHAPE_BLOCK; group: 1; color: (0.84, 0.70, 0.52)),
    (kind: 3; shape: KAKAN_SHAPE_BLOCK; group: 1; color: (0.80, 0.38, 0.27)),
    (kind: 4; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.42, 0.62, 0.28)),
    (kind: 5; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.22, 0.62, 0.78)),
    (kind: 6; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.88, 0.87, 0.84)),
    (kind: 7; shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.52, 0.50, 0.50)));

  Flags: array[0..4] of TFlag = (
    (Name: '--map'; Argument: 'FILE'; Help: 'a Tiled map, as TMX or JSON (a level of our own)'),
    (Name: '--layer'; Argument: 'NAME'; Help: 'its tile layer (the first)'),
    (Name: '--sand'; Argument: 'KIND'; Help: 'the kind to draw as sand, or 0 for none (the commonest)'),
    (Name: '--ortho'; Argument: ''; Help: 'look straight down, with no perspective'),
    (Name: '--dump-masks'; Argument: 'FILE'; Help: 'save each tile''s connected mask, or -1 if it is empty'));

function LoadMap: TKakanTilemap;
var
  Tiled: TKakanTiledDesc;
  Desc: TKakanTilemapDesc;
  Path, Layer: string;
begin
  if HasFlag('--map') then
  begin
    Path := FlagText('--map');
    Layer := FlagText('--layer');
    KakanInit(Tiled, SizeOf(Tiled));
    Tiled.path := PAnsiChar(Path);
    if HasFlag('--layer') then Tiled.layer := PAnsiChar(Layer);
    KakanCheck(kakan_tilemap_load(Context, @Tiled, @Result));
    Exit;
  end;
  KakanInit(Desc, SizeOf(Desc));
  Desc.width := LevelWidth;
  Desc.height := LevelHeight;
  Desc.kinds := @Level[0];
  KakanCheck(kakan_tilemap_create(Context, @Desc, @Result));
end;

// Makes one kind the sand, and gives how many tiles have it.
function StyleMap(Map: TKakanTilemap; Tiles: Integer): Integer;
var
  Grid: array of Cardinal = nil;
  Kinds: array of TKakanTileKind = nil;
  Counts: specialize TFPGMap<Cardinal, Integer>;
  Kind, Sand: Cardinal;
  Entry: TKakanTileKind;
  Style: TKakanTileStyle;
  I, Commonest: Integer;
begin
  SetLength(Grid, Tiles);
  KakanCheck(kakan_tilemap_read(Map, nil, @Grid[0], nil, nil, Tiles));
  Counts := specialize TFPGMap<Cardinal, Integer>.Create;
  Counts.Sorted := True;
  for Kind in Grid do
    if Counts.Find(Kind, I) then Counts.Data[I] := Counts.Data[I] + Ord(Kind <> 0) else Counts.Add(Kind, Ord(Kind <> 0));
  Commonest := 0;
  for I := 1 to Counts.Count - 1 do
    if Counts.Data[I] > Counts.Data[Commonest] then Commonest := I;
  Sand := FlagNumber('--sand', 0, Counts.Keys[Commonest]);
  if not Counts.TryGetData(Sand, Result) then Result := 0;
  Counts.Free;

  Entry := Default(TKakanTileKind);
  Entry.kind := Sand;
  Entry.shape := KAKAN_SHAPE_SAND;
  if Sand <> 0 then Insert(Entry, Kinds, 0);
  for Entry in LevelKinds do
    if not HasFlag('--map') and (Entry.kind <> Sand) then Insert(Entry, Kinds, 0);
  KakanInit(Style, SizeOf(Style));
  Style.kinds := PKakanTileKind(Kinds);
  Style.kind_count := Length(Kinds);
  Style.kind_stride := SizeOf(TKakanTileKind);
  // The dunes of a large map are too small on screen to need many triangles.
  Style.sand_subdivisions := IfThen(Tiles <= 4096, 8, IfThen(Tiles <= 65536, 3, 1));
  KakanCheck(kakan_tilemap_set_style(Map, @Style));
end;

procedure DumpMasks(Map: TKakanTilemap; Width, Tiles: Integer);
var
  Kinds: array of Cardinal = nil;
  Connected: array of Byte = nil;
  Lines: string = '';
  I: Integer;
begin
  SetLength(Kinds, Tiles);
  SetLength(Connected, Tiles);
  KakanCheck(kakan_tilemap_read(Map, nil, @Kinds[0], @Connected[0], nil, Tiles));
  for I := 0 to Tiles - 1 do
  begin
    Lines := Lines + IntToStr(IfThen(Kinds[I] = 0, -1, Connected[I]));
    if (I + 1) mod Width = 0 then Lines := Lines + #10 else Lines := Lines + ',';
  end;
  SaveText(FlagText('--dump-masks'), Lines);
end;

function Aim(Width, Depth: Double): TCamera;
var
  Size: TVector;
  IsPerspective: Boolean;
  Yaw, Pitch, Distance: Double;
begin
  Size := Vector(Width + 2, 1.5, Depth + 2);
  IsPerspective := not HasFlag('--ortho');
  Yaw := IfThen(IsPerspective, 0.2, 0.0);
  Pitch := IfThen(IsPerspective, 0.75, Pi / 2);
  Distance := Orbit(Size, Yaw, Pitch).FittingDistance(Aspect, IsPerspective) * 1.02;
  Yaw := Yaw + Seconds * 0.1 * Ord(IsPerspective) - DragX * 0.005;
  Pitch := EnsureRange(Pitch + DragY * 0.005, 0.1, Pi / 2);
  Result := Orbit(Size, Yaw, Pitch).Camera(Distance * Power(0.9, EnsureRange(Wheel, -20.0, 40.0)), Aspect, IsPerspective);
end;

procedure Run;
const
  MapPlace: TMatrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0.75, 1, 1);
  SeaColor: array[0..3] of Single = (0.20, 0.56, 0.66, 1);
  Night: array[0..3] of Single = (0.09, 0.12, 0.19, 1);
var
  SeaPlace: TMatrix = (0, 0, 0, 0, 0, 0.72, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
  Map: TKakanTilemap;
  Info: TKakanTilemapInfo;
  Cube: TKakanMesh;
  Target: TKakanTargetDesc;
  Recorder: TKakanRecorder;
  Eye: TCamera;
  SandTiles: Integer;
begin
  OpenWindow('kakan-tiles-pascal', HasFlag('--dump-masks'));
  Map := LoadMap;
  KakanInit(Info, SizeOf(Info));
  KakanCheck(kakan_tilemap_get_info(Map, @Info));
  SandTiles := StyleMap(Map, Info.width * Info.height);
  if HasFlag('--dump-masks') then DumpMasks(Map, Info.width, Info.width * Info.height);

  Cube := MakeCube(0);
  SeaPlace[0] := Info.width + 2;
  SeaPlace[10] := Info.height + 2;
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_CLEAR_COLOR or KAKAN_TARGET_CLEAR_DEPTH;
  Target.clear_color := Night;

  KakanCheck(kakan_recorder_create(Context, @Recorder));
  while NextFrame do
  begin
    Eye := Aim(Info.width, Info.height);
    KakanCheck(kakan_target_new(Recorder, @Target, nil));
    KakanCheck(kakan_state_set_camera(Recorder, @Eye.View[0], @Eye.Projection[0]));
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Map), @MapPlace[0], nil));
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Cube), @SeaPlace[0], @SeaColor[0]));
    KakanCheck(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
    KakanCheck(kakan_frame_render(Context, 0));
    HaltIfJobsDropped(Context);
  end;
  Finish(Context, Format(', "width": %d, "height": %d, "sand_tiles": %d', [Info.width, Info.height, SandTiles]));
  KakanCheck(kakan_mesh_destroy(Cube));
  KakanCheck(kakan_tilemap_destroy(Map));
end;

begin
  ParseFlags('kakan-tiles-pascal', 'draws a tile map. Drag to turn it, and scroll to zoom.', Flags);
  if HasFlag('--layer') and not HasFlag('--map') then Fail('--layer needs --map');
  RunSample(@Run);
end.
