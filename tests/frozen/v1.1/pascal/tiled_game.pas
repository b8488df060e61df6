// A fox runs, jumps and takes coins in a Tiled level, and the last frame is saved as 2d-game.png.
// See docs/guides/2d-game.md.
program tiled_game;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  SysUtils, kakan_typed, kakan_math;

var
  Context: TKContext;
  Recorder: TKRecorder;
  Level: TKLevel;
  Ground, PlayerLayer, FoxTile: Cardinal;
  Coins: TKLevelLayer;
  Feet: TKVec2;
  Fall: Single = 0;
  Score: Integer = 0;

function LookUp(Item: TKLevelItem; const Name: string): Cardinal;
begin
  if not Level.Find(Item, Name, 0, Result) then raise Exception.Create('the level has no ' + Name);
end;

procedure Load(const Path: string);
begin
  Level := Context.LoadLevel(Path);
  Ground := LookUp(kLevelItemLayer, 'Ground');
  PlayerLayer := LookUp(kLevelItemLayer, 'Player');
  Coins := Level.GetLayer(LookUp(kLevelItemLayer, 'Coins'));
  FoxTile := LookUp(kLevelItemTile, 'running');
  Feet := Level.GetObject(LookUp(kLevelItemObject, 'start')).Position;
end;

function IsSolid(X, Y: Single): Boolean;
var
  Column, Row: Integer;
begin
  Level.PixelToCell(X, Y, Column, Row);
  Result := Level.GetCell(Ground, Column, Row).Tile <> 0;
end;

procedure Step(Run: Single; Jumps: Boolean);
var
  I: Integer;
  Coin: TKLevelObject;
  Across, Down: Single;
begin
  if not IsSolid(Feet.X + 4 * Run, Feet.Y - 1) then Feet.X := Feet.X + Run;
  if Jumps and IsSolid(Feet.X, Feet.Y) then Fall := -5 else Fall := Fall + 0.25;
  if (Fall > 0) and IsSolid(Feet.X, Feet.Y + Fall) then
  begin
    while not IsSolid(Feet.X, Feet.Y) do Feet.Y := Feet.Y + 0.25;
    Fall := 0;
  end;
  Feet.Y := Feet.Y + Fall;
  for I := Coins.FirstObject to Integer(Coins.FirstObject + Coins.ObjectCount) - 1 do
  begin
    Coin := Level.GetObject(I);
    Across := Feet.X - Coin.Bounds.Left;
    Down := Feet.Y - 8 - Coin.Bounds.Top;
    if (Across < 0) or (Across > Coin.Bounds.Width) or (Down < 0) or (Down > Coin.Bounds.Height) then Continue;
    if Coin.IsVisible then Inc(Score);
    Level.SetVisible(kLevelItemObject, I, False);
  end;
end; // The end of a step.

procedure Draw(Seconds: Double);
var
  Camera: TKCamera2d;
  Layers: TKLevelJobDesc;
  Tile: TKLevelTile;
  Fox: TKSprite;
  Text: TKTextDesc;
begin
  Recorder.NewTarget(KColor(0, 0, 0));
  Camera := Default(TKCamera2d);
  Camera.Width := 816;
  Camera.Height := 544;
  Camera.Flags := [kCameraSnap]; // Pixel art then does not shimmer.
  Camera.Zoom := 2;
  if Feet.X > 160 then Camera.Position.X := Feet.X - 160;
  Recorder.SetCamera2d(Camera);

  Layers := Default(TKLevelJobDesc);
  Layers.Level := Level;
  Layers.Time := Seconds;
  Layers.LayerCount := PlayerLayer;
  Recorder.DrawLevel(Layers);

  Tile := Level.GetTile(FoxTile, Seconds);
  Fox := Default(TKSprite);
  Fox.Flags := [kSpriteNearest];
  Fox.Texture := Tile.Texture;
  Fox.Part := Tile.Part;
  Fox.Position := Feet;
  Fox.Origin := KVec2(0.5, 1);
  Recorder.DrawSprite(Fox);

  Layers.FirstLayer := PlayerLayer;
  Layers.LayerCount := 0;
  Recorder.DrawLevel(Layers); // All the rest.

  Text := Default(TKTextDesc);
  Text.X := 16;
  Text.Y := 16;
  Text.Scale := 2;
  Text.Text := 'Coins: ' + IntToStr(Score);
  Recorder.DrawText(Text);
  Context.ShowFrame(Recorder);
end;

procedure Play(const Path: string);
var
  Frame: Integer;
begin
  Context := TKContext.Create(816, 544);
  Recorder := Context.CreateRecorder;
  Load(Path);
  // In place of a keyboard: run right, and jump at each wall and gap.
  for Frame := 0 to 127 do
  begin
    Step(2, IsSolid(Feet.X + 24, Feet.Y - 1) or not IsSolid(Feet.X + 8, Feet.Y));
    Draw(Frame / 60);
  end;
  Context.GetSurface.SavePng('2d-game.png');
  WriteLn('Took ', Score, ' coins');
  WriteLn('Wrote 2d-game.png');
  Level.Destroy;
  Context.Destroy;
end;

begin
  try
    if ParamCount > 0 then Play(ParamStr(1)) else Play('level/meadow.tmx');
  except
    on Error: Exception do
    begin
      WriteLn(ErrOutput, Error.Message);
      ExitCode := 1;
    end;
  end;
end.
