// A tile map on a slab of sea, or a Tiled layer with its own art. tiles.cpp is the same program in C++.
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

  Flags: array[0..9] of TFlag = (
    (Name: '--map'; Argument: 'FILE'; Help: 'a Tiled map, as TMX or JSON (a level of our own)'),
    (Name: '--layer'; Argument: 'NAME'; Help: 'its tile layer (the first)'),
    (Name: '--atlas'; Argument: 'FILE.png';
     Help: 'its tileset''s picture: draw the layer flat, as Tiled does'),
    (Name: '--cell'; Argument: 'WxH'; Help: 'the size of a cell of that picture (that of the map''s tiles)'),
    (Name: '--margin'; Argument: 'N'; Help: 'the pixels before its first cell (0)'),
    (Name: '--spacing'; Argument: 'N'; Help: 'the pixels between its cells (0)'),
    (Name: '--firstgid'; Argument: 'N';
     Help: 'the tileset''s first global id (that of the map''s first tileset)'),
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
    if Counts.Find(Kind, I) then
      Counts.Data[I] := Counts.Data[I] + Ord(Kind <> 0)
    else
      Counts.Add(Kind, Ord(Kind <> 0));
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
  Distance := Distance * Power(0.9, EnsureRange(Wheel, -20.0, 40.0));
  Result := Orbit(Size, Yaw, Pitch).Camera(Distance, Aspect, IsPerspective);
end;

// Makes the map flat, with the cells of this texture.
function UseAtlas(Map: TKakanTilemap; const Info: TKakanTilemapInfo; Texture: TKakanTexture): TKakanTileAtlas;
var
  Image: TKakanImage;
  Style: TKakanTileStyle;
begin
  KakanInit(Image, SizeOf(Image));
  KakanCheck(kakan_texture_get_info(Texture, @Image));
  KakanInit(Result, SizeOf(Result));
  Result.width := Image.width;
  Result.height := Image.height;
  Result.cell_width := Info.tile_width;
  Result.cell_height := Info.tile_height;
  FlagSize('--cell', Result.cell_width, Result.cell_height);
  if (Result.cell_width = 0) or (Result.cell_height = 0) then Fail('the map has no tile size; give --cell');
  Result.margin := FlagNumber('--margin', 0, 0);
  Result.spacing := FlagNumber('--spacing', 0, 0);
  Result.first_kind := FlagNumber('--firstgid', 1, 0);
  KakanInit(Style, SizeOf(Style));
  Style.flags := KAKAN_TILE_STYLE_FLAT;
  Style.atlas := @Result;
  KakanCheck(kakan_tilemap_set_style(Map, @Style));
end;

// Looks straight down on a map that is Shape times as wide as it is high, and fits it into the picture.
function FlatProjection(const Info: TKakanTilemapInfo; Shape: Double): TMatrix;
var
  Zoom, HalfWidth, HalfHeight: Double;
begin
  Zoom := Power(0.9, -EnsureRange(Wheel, -20.0, 40.0));
  HalfWidth := Zoom * Min(Double(1.0), Shape / Aspect);
  HalfHeight := Zoom * Min(Double(1.0), Aspect / Shape);
  Result := Default(TMatrix);
  Result[0] := 2 * HalfWidth / Info.width;
  Result[9] := -2 * HalfHeight / Info.height;
  Result[12] := 2 * DragX / (Max(PixelHeight, 1) * Aspect) - HalfWidth;
  Result[13] := HalfHeight - 2 * DragY / Max(PixelHeight, 1);
  Result[15] := 1;
end;

procedure ShowWithAtlas(Map: TKakanTilemap; const Info: TKakanTilemapInfo);
const
  Grey: TColor = (128 / 255, 128 / 255, 128 / 255, 1);
var
  Path: string;
  Picture: TKakanImageFileDesc;
  Texture: TKakanTexture;
  Atlas: TKakanTileAtlas;
  Width, Height: Cardinal;
  Target: TKakanTargetDesc;
  Sampler: TKakanSamplerDesc;
  AtlasName: TKakanUniform;
  Recorder: TKakanRecorder;
  Projection: TMatrix;
begin
  Path := FlagText('--atlas');
  KakanInit(Picture, SizeOf(Picture));
  Picture.path := PAnsiChar(Path);
  KakanCheck(kakan_texture_load(Context, @Picture, @Texture));
  Atlas := UseAtlas(Map, Info, Texture);
  Width := Info.width * Atlas.cell_width;
  Height := Info.height * Atlas.cell_height;
  SuggestSize(Width, Height);
  if HasFlag('--dump-masks') then DumpMasks(Map, Info.width, Info.width * Info.height);

  Target := ClearedTarget(Grey);
  KakanInit(Sampler, SizeOf(Sampler));
  Sampler.filter := KAKAN_FILTER_NEAREST;
  KakanCheck(kakan_uniform_intern(Context, 'u_tile_atlas', @AtlasName));

  KakanCheck(kakan_recorder_create(Context, @Recorder));
  while NextFrame do
  begin
    Projection := FlatProjection(Info, Width / Height);
    KakanCheck(kakan_target_new(Recorder, @Target, nil));
    KakanCheck(kakan_state_set_camera(Recorder, nil, @Projection[0]));
    KakanCheck(kakan_state_set_blend(Recorder, KAKAN_BLEND_ALPHA));
    KakanCheck(kakan_state_set_texture(Recorder, AtlasName, Texture, @Sampler));
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Map), nil, nil));
    SubmitAndRender(Recorder);
    HaltIfJobsDropped(Context);
  end;
  Finish(Context, Format(', "width": %d, "height": %d', [Info.width, Info.height]));
  KakanCheck(kakan_texture_destroy(Texture));
end;

procedure ShowOnSea(Map: TKakanTilemap; const Info: TKakanTilemapInfo);
const
  MapPlace: TMatrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0.75, 1, 1);
  SeaColor: TColor = (0.20, 0.56, 0.66, 1);
  Night: TColor = (0.09, 0.12, 0.19, 1);
var
  SeaPlace: TMatrix;
  Cube: TKakanMesh;
  Target: TKakanTargetDesc;
  Recorder: TKakanRecorder;
  Eye: TCamera;
  SandTiles: Integer;
begin
  SandTiles := StyleMap(Map, Info.width * Info.height);
  if HasFlag('--dump-masks') then DumpMasks(Map, Info.width, Info.width * Info.height);

  Cube := MakeCube(Context, 0);
  SeaPlace := ScaleAndMove(Vector(Info.width + 2, 0.72, Info.height + 2), Vector(0, 0, 0));
  Target := ClearedTarget(Night);

  KakanCheck(kakan_recorder_create(Context, @Recorder));
  while NextFrame do
  begin
    Eye := Aim(Info.width, Info.height);
    KakanCheck(kakan_target_new(Recorder, @Target, nil));
    SetCamera(Recorder, Eye);
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Map), @MapPlace[0], nil));
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Cube), @SeaPlace[0], @SeaColor[0]));
    SubmitAndRender(Recorder);
    HaltIfJobsDropped(Context);
  end;
  Finish(Context,
    Format(', "width": %d, "height": %d, "sand_tiles": %d', [Info.width, Info.height, SandTiles]));
  KakanCheck(kakan_mesh_destroy(Cube));
end;

procedure Run;
var
  Map: TKakanTilemap;
  Info: TKakanTilemapInfo;
begin
  OpenWindow(HasFlag('--dump-masks'));
  Map := LoadMap;
  KakanInit(Info, SizeOf(Info));
  KakanCheck(kakan_tilemap_get_info(Map, @Info));
  if HasFlag('--atlas') then ShowWithAtlas(Map, Info) else ShowOnSea(Map, Info);
  KakanCheck(kakan_tilemap_destroy(Map));
end;

begin
  ParseFlags('kakan-tiles-pascal', 'draws a tile map. Drag to turn or move it, and scroll to zoom.', Flags);
  if HasFlag('--layer') and not HasFlag('--map') then Fail('--layer needs --map');
  if HasFlag('--atlas') and not HasFlag('--map') then Fail('--atlas needs --map');
  if (HasFlag('--cell') or HasFlag('--margin') or HasFlag('--spacing') or HasFlag('--firstgid'))
    and not HasFlag('--atlas') then
    Fail('--cell, --margin, --spacing and --firstgid need --atlas');
  if HasFlag('--sand') and HasFlag('--atlas') then Fail('--sand does not go with --atlas');
  RunSample(@Run);
end.
