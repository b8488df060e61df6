// The island as a tile map, and all that is on it as boxes.
unit scene;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math, drawing;

const
  Sea: TKVec4 = (R: 0.16; G: 0.50; B: 0.62; A: 1);
  Ruby: TKVec4 = (R: 1; G: 0.2; B: 0.42; A: 1);
  Gold: TKVec4 = (R: 1; G: 0.82; B: 0.2; A: 1);

var
  Map: TKTilemap;

procedure CreateScene;
// Brings the map up to date with the level, and says whether that changed it.
function UpdateMap: Boolean;
// The middle of the hero's feet.
function HeroX: Double;
function HeroZ: Double;
procedure RecordScene(Recorder: TKRecorder; Time, Aspect: Double);
procedure DestroyScene;

implementation

uses
  Math, Types, camera, window, rules;

const
  // A tile's kind is its letter. Walls and towers are one group, so they connect with each other.
  Kinds: array[0..6] of TKTileKind = (
    (Kind: Ord('.'); Shape: kShapeSand; Group: 0; Color: (X: 0; Y: 0; Z: 0)),
    (Kind: Ord('#'); Shape: kShapeBlock; Group: 1; Color: (X: 0.84; Y: 0.70; Z: 0.52)),
    (Kind: Ord('T'); Shape: kShapeBlock; Group: 1; Color: (X: 0.80; Y: 0.38; Z: 0.27)),
    (Kind: Ord('G'); Shape: kShapeBlock; Group: 0; Color: (X: 0.45; Y: 0.27; Z: 0.62)),
    (Kind: Ord('h'); Shape: kShapeBlock; Group: 0; Color: (X: 0.36; Y: 0.58; Z: 0.26)),
    (Kind: Ord('o'); Shape: kShapeBlock; Group: 0; Color: (X: 0.22; Y: 0.62; Z: 0.78)),
    (Kind: Ord('m'); Shape: kShapeBlock; Group: 0; Color: (X: 0.88; Y: 0.87; Z: 0.84)));
  DuneHeight = 0.1;

var
  Cube: TKMesh;
  Tiles: array[0..Rows - 1, 0..Columns - 1] of Cardinal;

procedure CreateScene;
var
  Style: TKTileStyle;
  Desc: TKTilemapDesc;
  Kind: TKTileKind;
begin
  Style := Default(TKTileStyle);
  for Kind in Kinds do Insert(Kind, Style.Kinds, Length(Style.Kinds));
  Style.DuneHeight := DuneHeight;
  Desc := Default(TKTilemapDesc);
  Desc.Width := Columns;
  Desc.Height := Rows;
  Desc.Style := Style;
  Map := Context.CreateTilemap(Desc);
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
      Map.SetTile(X, Y, Kind);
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
procedure Place(Recorder: TKRecorder; X, Y, Z, Angle: Double);
begin
  Recorder.SetMatrix(TKMat4.Translation(KVec3(X, Y, Z)) * TKMat4.Rotation(kAxisY, Angle));
end;

// X, Y and Z are the middle of the box's bottom.
procedure Box(Recorder: TKRecorder; X, Y, Z, Width, Height, Depth: Double; const Color: TKVec4);
begin
  Recorder.Draw(Cube, TKMat4.Placement(KVec3(X, Y, Z), TKQuat.Identity, KVec3(Width, Height, Depth)), Color);
end;

procedure RecordHero(Recorder: TKRecorder);
const
  Coat: TKVec4 = (R: 0.16; G: 0.36; B: 0.9; A: 1);
  Skin: TKVec4 = (R: 1; G: 0.8; B: 0.66; A: 1);
  Leather: TKVec4 = (R: 0.3; G: 0.18; B: 0.12; A: 1);
  Hat: TKVec4 = (R: 1; G: 1; B: 0.96; A: 1);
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

procedure RecordTreasure(Recorder: TKRecorder; X, Y: Integer; Time: Double);
const
  // A cube on its corner.
  Gem: TKMat4 = (Items: (0.23, 0.25, -0.13, 0, -0.23, 0.25, -0.13, 0, 0, 0.25, 0.26, 0, 0.115, 0.25, 0.065, 1));
var
  I: Integer;
begin
  Place(Recorder, X + 0.5, 0.35 + 0.07 * Sin(3 * Time + X), Y + 0.5, 1.5 * Time + X);
  if Level[Y, X] = '*' then
    Recorder.Draw(Cube, Gem, Ruby)
  else
    for I := 0 to 15 do
    begin
      Place(Recorder, X + 0.5, 0.45, Y + 0.5, Time + I * Pi / 8);
      Box(Recorder, 0, 0, 0.4, 0.17, 0.2 + I mod 2 * 0.22, 0.06, Gold);
    end;
end;

procedure RecordScene(Recorder: TKRecorder; Time, Aspect: Double);
const
  Shade: TKVec4 = (R: 0.2; G: 0.1; B: 0.1; A: 0.3);
var
  Bounds: TVector;
  Eye: TCamera;
  X, Y: Integer;
begin
  Recorder.NewTarget(Sea);
  // The camera looks at the middle of this box, and so follows the hero until the coast is near.
  Bounds := Vector(2 * EnsureRange(HeroX, 8, Columns - 7), 0, 2 * EnsureRange(HeroZ - 1, 5.5, Rows - 5.5));
  Eye := Orbit(Bounds, 0, 0.85).Camera(Max(30, 48 / Aspect), Aspect, True);
  SetCamera(Recorder, Eye);
  Recorder.Draw(Map);
  RecordHero(Recorder);
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] in ['*', '$'] then RecordTreasure(Recorder, X, Y, Time);

  Place(Recorder, 0.6, DuneHeight, 0.5, 0);
  Recorder.SetBlend(kBlendAlpha);
  Box(Recorder, HeroX - 0.5, 0, HeroZ - 0.5, 0.75, 0.001, 0.55, Shade);
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] in ['*', '$'] then Box(Recorder, X, 0, Y, 0.4, 0.001, 0.35, Shade);
end;

procedure DestroyScene;
begin
  Cube.Destroy;
  Map.Destroy;
end;

end.
