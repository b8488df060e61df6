// A tile map on a slab of sea, or a Tiled layer with its own art. tiles.cpp is the same program in C++.
// It leaves Free Pascal's floating-point exceptions as they are: unmasked.
program tiles;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, Math, fgl, kakan_typed, kakan_math, sample, window, camera, drawing;

const
  LevelWidth = 29;
  LevelHeight = 20;
  Level: array[0..LevelWidth * LevelHeight - 1] of Cardinal = ({$I level.inc});

  // Walls and towers are one group, so they connect with each other.
  LevelKinds: array[0..5] of TKTileKind = (
    (Kind: 2; Shape: kShapeBlock; Group: 1; Color: (X: 0.84; Y: 0.70; Z: 0.52)),
    (Kind: 3; Shape: kShapeBlock; Group: 1; Color: (X: 0.80; Y: 0.38; Z: 0.27)),
    (Kind: 4; Shape: kShapeBlock; Group: 0; Color: (X: 0.42; Y: 0.62; Z: 0.28)),
    (Kind: 5; Shape: kShapeBlock; Group: 0; Color: (X: 0.22; Y: 0.62; Z: 0.78)),
    (Kind: 6; Shape: kShapeBlock; Group: 0; Color: (X: 0.88; Y: 0.87; Z: 0.84)),
    (Kind: 7; Shape: kShapeBlock; Group: 0; Color: (X: 0.52; Y: 0.50; Z: 0.50)));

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

function LoadMap: TKTilemap;
var
  Tiled: TKTiledDesc;
  Desc: TKTilemapDesc;
  Kind: Cardinal;
begin
  if HasFlag('--map') then
  begin
    Tiled := Default(TKTiledDesc);
    Tiled.Path := FlagText('--map');
    Tiled.Layer := FlagText('--layer');
    Result := Context.LoadTilemap(Tiled);
    Exit;
  end;
  Desc := Default(TKTilemapDesc);
  Desc.Width := LevelWidth;
  Desc.Height := LevelHeight;
  for Kind in Level do Insert(Kind, Desc.Kinds, Length(Desc.Kinds));
  Result := Context.CreateTilemap(Desc);
end;

// Makes one kind the sand, and gives how many tiles have it.
function StyleMap(Map: TKTilemap; Tiles: Integer): Integer;
var
  Kinds: array of TKTileKind = nil;
  Counts: specialize TFPGMap<Cardinal, Integer>;
  Kind, Sand: Cardinal;
  Entry: TKTileKind;
  Style: TKTileStyle;
  I, Commonest: Integer;
begin
  Counts := specialize TFPGMap<Cardinal, Integer>.Create;
  Counts.Sorted := True;
  for Kind in Map.Read.Kinds do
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

  Entry := Default(TKTileKind);
  Entry.Kind := Sand;
  Entry.Shape := kShapeSand;
  if Sand <> 0 then Insert(Entry, Kinds, 0);
  for Entry in LevelKinds do
    if not HasFlag('--map') and (Entry.Kind <> Sand) then Insert(Entry, Kinds, 0);
  Style := Default(TKTileStyle);
  Style.Kinds := Kinds;
  // The dunes of a large map are too small on screen to need many triangles.
  Style.SandSubdivisions := IfThen(Tiles <= 4096, 8, IfThen(Tiles <= 65536, 3, 1));
  Map.SetStyle(Style);
end;

procedure DumpMasks(Map: TKTilemap; Width, Tiles: Integer);
var
  Grid: TKTiles;
  Lines: string = '';
  I: Integer;
begin
  Grid := Map.Read;
  for I := 0 to Tiles - 1 do
  begin
    Lines := Lines + IntToStr(IfThen(Grid.Kinds[I] = 0, -1, Byte(Grid.Connected[I])));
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
function UseAtlas(Map: TKTilemap; const Info: TKTilemapInfo; Texture: TKTexture): TKTileAtlas;
var
  Image: TKImage;
  Style: TKTileStyle;
begin
  Image := Texture.GetInfo;
  Result := Default(TKTileAtlas);
  Result.Width := Image.Width;
  Result.Height := Image.Height;
  Result.CellWidth := Info.TileWidth;
  Result.CellHeight := Info.TileHeight;
  FlagSize('--cell', Result.CellWidth, Result.CellHeight);
  if (Result.CellWidth = 0) or (Result.CellHeight = 0) then Fail('the map has no tile size; give --cell');
  Result.Margin := FlagNumber('--margin', 0, 0);
  Result.Spacing := FlagNumber('--spacing', 0, 0);
  Result.FirstKind := FlagNumber('--firstgid', 1, 0);
  Style := Default(TKTileStyle);
  Style.Flags := [kTileStyleFlat];
  Style.Atlas := Result;
  Map.SetStyle(Style);
end;

// Looks straight down on a map that is Shape times as wide as it is high, and fits it into the picture.
function FlatProjection(const Info: TKTilemapInfo; Shape: Double): TKMat4;
var
  Zoom, HalfWidth, HalfHeight: Double;
begin
  Zoom := Power(0.9, -EnsureRange(Wheel, -20.0, 40.0));
  HalfWidth := Zoom * Min(Double(1.0), Shape / Aspect);
  HalfHeight := Zoom * Min(Double(1.0), Aspect / Shape);
  Result := Default(TKMat4);
  Result.Items[0] := 2 * HalfWidth / Info.Width;
  Result.Items[9] := -2 * HalfHeight / Info.Height;
  Result.Items[12] := 2 * DragX / (Max(PixelHeight, 1) * Aspect) - HalfWidth;
  Result.Items[13] := HalfHeight - 2 * DragY / Max(PixelHeight, 1);
  Result.Items[15] := 1;
end;

procedure ShowWithAtlas(Map: TKTilemap; const Info: TKTilemapInfo);
const
  Grey: TKVec4 = (R: 128 / 255; G: 128 / 255; B: 128 / 255; A: 1);
var
  Picture: TKImageFileDesc;
  Texture: TKTexture;
  Atlas: TKTileAtlas;
  Width, Height: Cardinal;
  Sampler: TKSamplerDesc;
  AtlasName: TKUniform;
  Recorder: TKRecorder;
begin
  Picture := Default(TKImageFileDesc);
  Picture.Path := FlagText('--atlas');
  Texture := Context.LoadTexture(Picture);
  Atlas := UseAtlas(Map, Info, Texture);
  Width := Info.Width * Atlas.CellWidth;
  Height := Info.Height * Atlas.CellHeight;
  SuggestSize(Width, Height);
  if HasFlag('--dump-masks') then DumpMasks(Map, Info.Width, Info.Width * Info.Height);

  Sampler := Default(TKSamplerDesc);
  Sampler.Filter := kFilterNearest;
  AtlasName := Context.InternUniform('u_tile_atlas');

  Recorder := Context.CreateRecorder;
  while NextFrame do
  begin
    Recorder.NewTarget(Grey);
    Recorder.SetCamera(FlatProjection(Info, Width / Height));
    Recorder.SetBlend(kBlendAlpha);
    Recorder.SetTexture(AtlasName, Texture, Sampler);
    Recorder.Draw(Map);
    Context.ShowFrame(Recorder);
    HaltIfJobsDropped(Context);
  end;
  Finish(Context, Format(', "width": %d, "height": %d', [Info.Width, Info.Height]));
  Texture.Destroy;
end;

procedure ShowOnSea(Map: TKTilemap; const Info: TKTilemapInfo);
const
  SeaColor: TKVec4 = (R: 0.20; G: 0.56; B: 0.66; A: 1);
  Night: TKVec4 = (R: 0.09; G: 0.12; B: 0.19; A: 1);
var
  SeaPlace: TKMat4;
  Cube: TKMesh;
  Recorder: TKRecorder;
  Eye: TCamera;
  SandTiles: Integer;
begin
  SandTiles := StyleMap(Map, Info.Width * Info.Height);
  if HasFlag('--dump-masks') then DumpMasks(Map, Info.Width, Info.Width * Info.Height);

  Cube := MakeCube(Context, 0);
  SeaPlace := TKMat4.Scaling(KVec3(Info.Width + 2, 0.72, Info.Height + 2));

  Recorder := Context.CreateRecorder;
  while NextFrame do
  begin
    Eye := Aim(Info.Width, Info.Height);
    Recorder.NewTarget(Night);
    SetCamera(Recorder, Eye);
    Recorder.Draw(Map, TKMat4.Translation(KVec3(1, 0.75, 1)));
    Recorder.Draw(Cube, SeaPlace, SeaColor);
    Context.ShowFrame(Recorder);
    HaltIfJobsDropped(Context);
  end;
  Finish(Context,
    Format(', "width": %d, "height": %d, "sand_tiles": %d', [Info.Width, Info.Height, SandTiles]));
  Cube.Destroy;
end;

procedure Run;
var
  Map: TKTilemap;
  Info: TKTilemapInfo;
begin
  OpenWindow(HasFlag('--dump-masks'));
  Map := LoadMap;
  Info := Map.GetInfo;
  if HasFlag('--atlas') then ShowWithAtlas(Map, Info) else ShowOnSea(Map, Info);
  Map.Destroy;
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
