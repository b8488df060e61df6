// Endless mountains and forests, made cell by cell, and saved as world.png. See docs/guides/world.md.
program stream_world;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  {$IFDEF UNIX}cthreads,{$ENDIF} kakan_typed, kakan_math;

const
  CellSize = 160;

type
  TLand = class
    Pine: TKModel;
    procedure LoadCell(const Request: TKCellRequest);
  end;

// Ridges upon smaller ridges, with lakes at a height of 0.
function HeightAt(X, Z: Double): Single;
var
  Height, Size, Turned: Double;
  Octave: Integer;
begin
  Height := -105;
  Size := 200;
  X := X / 420;
  Z := Z / 420;
  for Octave := 0 to 5 do
  begin
    Height := Height + Size * (1 - Abs(Sin(X + Sin(Z)) + Cos(Z)) * 0.7);
    Turned := 1.6 * X - 1.2 * Z;
    Z := 1.2 * X + 1.6 * Z;
    X := Turned;
    Size := Size * 0.42;
  end;
  if Height > 0 then Result := Height else Result := 0;
end;

// kakan calls this on its own threads, for each cell that it needs.
procedure TLand.LoadCell(const Request: TKCellRequest);
var
  Left, Top: Double;
  Quads, Column, Row, I: Integer;
  Heights: array of Single;
  Image: TKImage;
  Place: TKVec3;
  Forest: TKInstancesDesc;
  Cell: TKCellDesc;
begin
  Left := Request.Cell.Column * CellSize;
  Top := Request.Cell.Row * CellSize;
  Quads := 32 shr Request.Lod;
  SetLength(Heights, Sqr(Quads + 1));
  for Row := 0 to Quads do
    for Column := 0 to Quads do
      Heights[Row * (Quads + 1) + Column] := HeightAt(Left + Column * CellSize / Quads, Top + Row * CellSize / Quads);
  Image := Default(TKImage);
  Image.Width := Quads + 1;
  Image.Height := Quads + 1;
  Image.Format := kFormatR32f;
  Image.Pixels := TKData.From<Single>(Heights);

  Forest := Default(TKInstancesDesc);
  Forest.Model := Pine;
  for I := 0 to 59 do
  begin
    Place := KVec3(I * I * 37 mod 157, 0, (I * I * I * 11 + I * 71) mod 151); // From the cell's corner.
    Place.Y := HeightAt(Left + Place.X, Top + Place.Z);
    if (Place.Y > 3) and (Place.Y < 80) then
      Insert(TKMat4.Translation(Place) * TKMat4.Scaling(3 + I mod 3), Forest.Transforms, MaxInt);
  end;

  Cell := Default(TKCellDesc);
  Cell.Heights := Image;
  SetLength(Cell.Props, 1);
  Cell.Props[0].Instances := Forest;
  Request.AnswerCell(Cell);
end;

function Layer(const Color: TKVec3; Cover: TKCover; Threshold, Fade: Single): TKTerrainLayer;
begin
  Result := Default(TKTerrainLayer);
  Result.Color := Color;
  Result.Cover := Cover;
  Result.Threshold := Threshold;
  Result.Fade := Fade;
end;

procedure Run;
var
  Context: TKContext;
  Recorder: TKRecorder;
  Land: TLand;
  Look: TKWorldLook;
  Residency: TKResidency;
  Loader: TKLoaderDesc;
  Desc: TKWorldDesc;
  World: TKWorld;
  Player: TKPlace;
  Eye: TKVec3;
begin
  Context := TKContext.Create(720, 480, 4);
  Recorder := Context.CreateRecorder;
  Land := TLand.Create;
  Land.Pine := Context.LoadModel('models/pine.glb');

  // Grass, and over it rock, snow and water. Each has a colour, and a rule for what it covers.
  Look := Default(TKWorldLook);
  Look.Layers := [
    Layer(KVec3(0.42, 0.58, 0.26), kCoverPainted, 0, 0),
    Layer(KVec3(0.47, 0.44, 0.42), kCoverSteep, 0.8, 0.3),
    Layer(KVec3(0.95, 0.96, 1.0), kCoverAbove, 150, 25),
    Layer(KVec3(0.2, 0.45, 0.65), kCoverBelow, 0.5, 0.5)];
  Look.FogColor := KVec3(0.72, 0.82, 0.93);
  Look.FogStart := 2 * CellSize;
  Look.FogEnd := 9 * CellSize; // Within the last ring, so that no edge shows.

  Residency := Default(TKResidency);
  Residency.RingCount := 2;
  Residency.Radii[0] := 4; // Cells up to 4 away have a Lod of 0,
  Residency.Radii[1] := 9; // and those up to 9 away of 1.
  Loader := Default(TKLoaderDesc);
  Loader.Callback := Land.LoadCell;
  Loader.Threads := 2;
  Desc := Default(TKWorldDesc);
  Desc.CellSize := CellSize;
  Desc.Residency := Residency;
  Desc.Loader := Loader;
  Desc.Look := Look;
  World := Context.CreateWorld(Desc);

  // A million cells from the middle, where a Single could no longer tell one tree from the next.
  Player := KPlace(KCell(1000000, 48), 80, 110, 80);
  World.Observe(0, Player);
  World.GetProgress(kWaitForever); // A loading screen. From here on, nothing waits for a cell.

  // One frame. A game does this in its loop.
  Player.Z := Player.Z - 0.5;
  World.Observe(0, Player);
  Eye := World.ToLocal(0, Player);
  Recorder.NewTarget(KColor(0.72, 0.82, 0.93));
  Recorder.SetCamera(TKMat4.LookAt(Eye, Eye + KVec3(0, -0.12, -1)), TKMat4.Perspective(0.8, 720 / 480, 1, 2000));
  Recorder.Draw(World);
  Context.ShowFrame(Recorder);

  Context.GetSurface.SavePng('world.png');
  WriteLn(World.GetProgress(0).ResidentCells, ' cells are resident');
  WriteLn('Wrote world.png');
  World.Destroy;
  Land.Pine.Destroy;
  Land.Free;
  Context.Destroy;
end;

begin
  try
    Run;
  except
    on Error: EKError do
    begin
      WriteLn(ErrOutput, Error.Message);
      ExitCode := 1;
    end;
  end;
end.
