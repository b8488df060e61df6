// The island as a tile map, and all that is on it as boxes.
unit scene;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, drawing;

const
  Sea: TColor = (0.16, 0.50, 0.62, 1);
  Ruby: TColor = (1, 0.2, 0.42, 1);
  Gold: TColor = (1, 0.82, 0.2, 1);

var
  Map: TKakanTilemap;

procedure CreateScene;
// Brings the map up to date with the level, and says whether that changed it.
function UpdateMap: Boolean;
// The middle of the hero's feet.
function HeroX: Double;
function HeroZ: Double;
procedure RecordScene(Recorder: TKakanRecorder; Time, Aspect: Double);
procedure DestroyScene;

implementation

uses
  Math, Types, camera, window, rules;

const
  // A tile's kind is its letter. Walls and towers are one group, so they connect with each other.
  Kinds: array[0..6] of TKakanTileKind = (
    (kind: Ord('.'); shape: KAKAN_SHAPE_SAND; group: 0; color: (0, 0, 0)),
    (kind: Ord('#'); shape: KAKAN_SHAPE_BLOCK; group: 1; color: (0.84, 0.70, 0.52)),
    (kind: Ord('T'); shape: KAKAN_SHAPE_BLOCK; group: 1; color: (0.80, 0.38, 0.27)),
    (kind: Ord('G'); shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.45, 0.27, 0.62)),
    (kind: Ord('h'); shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.36, 0.58, 0.26)),
    (kind: Ord('o'); shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.22, 0.62, 0.78)),
    (kind: Ord('m'); shape: KAKAN_SHAPE_BLOCK; group: 0; color: (0.88, 0.87, 0.84)));
  DuneHeight = 0.1;

var
  Cube: TKakanMesh;
  Tiles: array[0..Rows - 1, 0..Columns - 1] of Cardinal;

procedure CreateScene;
var
  Style: TKakanTileStyle;
  Desc: TKakanTilemapDesc;
begin
  KakanInit(Style, SizeOf(Style));
  Style.kinds := @Kinds[0];
  Style.kind_count := Length(Kinds);
  Style.kind_stride := SizeOf(Kinds[0]);
  Style.dune_height := DuneHeight;
  KakanInit(Desc, SizeOf(Desc));
  Desc.width := Columns;
  Desc.height := Rows;
  Desc.style := @Style;
  KakanCheck(kakan_tilemap_create(Context, @Desc, @Map));
  Cube := MakeCube(Context, -0.5);
end;

function UpdateMap: Boolean;
var
  X, Y: Integer;
  Kind: Cardinal;
begin
  Result := False;
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
    begin
      case Level[Y, X] of
        '~': Kind := 0;
        '*', '$': Kind := Ord('.');
      else
        Kind := Ord(Level[Y, X]);
      end;
      if Kind = Tiles[Y, X] then Continue;
      KakanCheck(kakan_tilemap_set_tile(Map, X, Y, Kind));
      Tiles[Y, X] := Kind;
      Result := True;
    end;
end;

function HeroX: Double;
begin
  Result := Left.X + (Goal.X - Left.X) * Progress + 0.5;
end;

function HeroZ: Double;
begin
  Result := Left.Y + (Goal.Y - Left.Y) * Progress + 0.5;
end;

// Later jobs stand there, and face along Z turned by Angle. Setting this breaks no draw call.
procedure Place(Recorder: TKakanRecorder; X, Y, Z, Angle: Double);
var
  Matrix: TMatrix;
begin
  Matrix := ScaleAndMove(Vector(Cos(Angle), 1, Cos(Angle)), Vector(X, Y, Z));
  Matrix[2] := -Sin(Angle);
  Matrix[8] := Sin(Angle);
  KakanCheck(kakan_state_set_matrix(Recorder, @Matrix[0]));
end;

// X, Y and Z are the middle of the box's bottom.
procedure Box(Recorder: TKakanRecorder; X, Y, Z, Width, Height, Depth: Double; const Color: TColor);
var
  Matrix: TMatrix;
begin
  Matrix := ScaleAndMove(Vector(Width, Height, Depth), Vector(X, Y, Z));
  KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Cube), @Matrix[0], @Color[0]));
end;

procedure RecordHero(Recorder: TKakanRecorder);
const
  Coat: TColor = (0.16, 0.36, 0.9, 1);
  Skin: TColor = (1, 0.8, 0.66, 1);
  Leather: TColor = (0.3, 0.18, 0.12, 1);
  Hat: TColor = (1, 1, 0.96, 1);
var
  Swing: Double;
  Side: Integer;
begin
  Swing := 0.18 * Sin(2 * Pi * Progress) * Ord(Left <> Goal);
  Place(Recorder, HeroX, DuneHeight / 2 + Abs(Swing) / 4, HeroZ, ArcTan2(Ways[Way].X, Ways[Way].Y));
  for Side in TIntegerDynArray([-1, 1]) do
  begin
    Box(Recorder, 0.13 * Side, 0, Swing * Side, 0.18, 0.35, 0.22, Leather);
    Box(Recorder, 0.32 * Side, 0.4, -Swing * Side, 0.14, 0.36, 0.16, Skin);
    Box(Recorder, 0.09 * Side, 0.94, 0.2, 0.07, 0.1, 0.02, Leather);
  end;
  Box(Recorder, 0, 0.33, 0, 0.5, 0.48, 0.34, Coat);
  Box(Recorder, 0, 0.4, -0.26, 0.36, 0.36, 0.2, Leather);
  Box(Recorder, 0, 0.81, 0, 0.4, 0.36, 0.4, Skin);
  Box(Recorder, 0, 1.15, 0, 0.5, 0.05, 0.5, Hat);
  Box(Recorder, 0, 1.2, 0, 0.32, 0.15, 0.32, Hat);
end;

procedure RecordTreasure(Recorder: TKakanRecorder; X, Y: Integer; Time: Double);
const
  // A cube on its corner.
  Gem: TMatrix = (0.23, 0.25, -0.13, 0, -0.23, 0.25, -0.13, 0, 0, 0.25, 0.26, 0, 0.115, 0.25, 0.065, 1);
var
  I: Integer;
begin
  Place(Recorder, X + 0.5, 0.35 + 0.07 * Sin(3 * Time + X), Y + 0.5, 1.5 * Time + X);
  if Level[Y, X] = '*' then
    KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Cube), @Gem[0], @Ruby[0]))
  else
    for I := 0 to 15 do
    begin
      Place(Recorder, X + 0.5, 0.45, Y + 0.5, Time + I * Pi / 8);
      Box(Recorder, 0, 0, 0.4, 0.17, 0.2 + I mod 2 * 0.22, 0.06, Gold);
    end;
end;

procedure RecordScene(Recorder: TKakanRecorder; Time, Aspect: Double);
const
  Shade: TColor = (0.2, 0.1, 0.1, 0.3);
var
  Target: TKakanTargetDesc;
  Bounds: TVector;
  Eye: TCamera;
  X, Y: Integer;
begin
  Target := ClearedTarget(Sea);
  KakanCheck(kakan_target_new(Recorder, @Target, nil));
  // The camera looks at the middle of this box, and so follows the hero until the coast is near.
  Bounds := Vector(2 * EnsureRange(HeroX, 8, Columns - 7), 0, 2 * EnsureRange(HeroZ - 1, 5.5, Rows - 5.5));
  Eye := Orbit(Bounds, 0, 0.85).Camera(Max(30, 48 / Aspect), Aspect, True);
  SetCamera(Recorder, Eye);
  KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Map), nil, nil));
  RecordHero(Recorder);
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] in ['*', '$'] then RecordTreasure(Recorder, X, Y, Time);

  Place(Recorder, 0.6, DuneHeight, 0.5, 0);
  KakanCheck(kakan_state_set_blend(Recorder, KAKAN_BLEND_ALPHA));
  Box(Recorder, HeroX - 0.5, 0, HeroZ - 0.5, 0.75, 0.001, 0.55, Shade);
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] in ['*', '$'] then Box(Recorder, X, 0, Y, 0.4, 0.001, 0.35, Shade);
end;

procedure DestroyScene;
begin
  KakanCheck(kakan_mesh_destroy(Cube));
  KakanCheck(kakan_tilemap_destroy(Map));
end;

end.
