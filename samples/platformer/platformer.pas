// A fox in a Tiled level, with parallax, collision, coins and a HUD. Open bin/platformer/meadow.tmx in Tiled while
// it runs, and each save shows at once.
program platformer;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, Math, kakan_typed, kakan_math, sample, window;

const
  Flags: array[0..0] of TFlag = (
    (Name: '--font'; Argument: 'FILE'; Help: 'a font with Latin and Arabic letters (one of the system''s)'));
  KeySpace = 32;
  // In the level's pixels, and in seconds.
  HalfWidth = 5;
  Tallness = 13;
  RunSpeed = 110;
  JumpSpeed = 310;
  Gravity = 860;
  StepTime = 1 / 120;

var
  Level: TKLevel;
  Font: TKFont;
  Info: TKLevelInfo;
  Coins: TKLevelLayer;
  GroundLayer, PlayerLayer, Score: Cardinal;
  // The middle of the fox's feet.
  X, Y, SpeedX, SpeedY: Single;
  IsOnGround, FacesLeft: Boolean;

function Find(Item: TKLevelItem; const Name: string): Cardinal;
begin
  if not Level.Find(Item, Name, 0, Result) then Fail('the level has no ' + Name);
end;

procedure Respawn;
begin
  with Level.GetObject(Find(kLevelItemObject, 'start')) do
  begin
    X := Position.X;
    Y := Position.Y;
  end;
  SpeedY := 0;
end;

// Indices change when the level is saved, so they are looked up again then.
procedure ReadLevel;
begin
  Info := Level.GetInfo;
  GroundLayer := Find(kLevelItemLayer, 'Ground');
  PlayerLayer := Find(kLevelItemLayer, 'Player');
  Coins := Level.GetLayer(Find(kLevelItemLayer, 'Coins'));
  Score := 0;
end;

// Whether the fox, standing at AtX, AtY, overlaps a box that is moved by Left, Top.
function Overlaps(AtX, AtY, Left, Top: Single; const Box: TKVec4): Boolean;
begin
  Result := (AtX + HalfWidth > Left + Box.Left) and (AtX - HalfWidth < Left + Box.Left + Box.Width)
    and (AtY > Top + Box.Top) and (AtY - Tallness < Top + Box.Top + Box.Height);
end;

// Whether a tile's collision shape is in the way of a move to there. A plank stops only what comes from above.
function IsBlocked(ToX, ToY: Single): Boolean;
var
  Column, Row, Near, Shape: Integer;
  Cell: TKLevelCell;
  OneWay: TKLevelProperty;
  IsPlank: Boolean;
begin
  Level.PixelToCell(ToX - HalfWidth, ToY - Tallness, Column, Row);
  for Near := 0 to 3 do
  begin
    Cell := Level.GetCell(GroundLayer, Column + Near mod 2, Row + Near div 2);
    if Cell.Tile = 0 then Continue;
    IsPlank := Level.GetProperty(kLevelItemTile, Cell.Tile, 'one_way', OneWay);
    if IsPlank and (OneWay.Number <> 0) and (Y > Cell.Placement[5]) then Continue;
    with Level.GetTile(Cell.Tile, Seconds) do
      for Shape := FirstShape to Integer(FirstShape + ShapeCount) - 1 do
        if Overlaps(ToX, ToY, Cell.Placement[4], Cell.Placement[5], Level.GetObject(Shape).Bounds) then Exit(True);
  end;
  Result := (ToX < HalfWidth) or (ToX > Info.Frame.Width - HalfWidth);
end;

procedure Step;
var
  Direction, Index: Integer;
  Jumps: Boolean;
begin
  Direction := Ord(IsHeld(KeyRight)) - Ord(IsHeld(KeyLeft));
  Jumps := IsHeld(KeySpace) or IsHeld(KeyUp);
  // With --frames it plays by itself, and jumps at walls and gaps.
  if Options.Frames <> 0 then
  begin
    Direction := 1;
    Jumps := IsBlocked(X + 14, Y) or not IsBlocked(X + 6, Y + 1);
  end;
  if Direction <> 0 then FacesLeft := Direction < 0;
  SpeedX := SpeedX + (Direction * RunSpeed - SpeedX) * 0.15;
  if Jumps and IsOnGround then SpeedY := -JumpSpeed;
  SpeedY := SpeedY + Gravity * StepTime;

  if not IsBlocked(X + SpeedX * StepTime, Y) then X := X + SpeedX * StepTime;
  IsOnGround := False;
  if IsBlocked(X, Y + SpeedY * StepTime) then
  begin
    IsOnGround := SpeedY > 0;
    while IsOnGround and not IsBlocked(X, Floor(Y) + 1) do Y := Floor(Y) + 1;
    SpeedY := 0;
  end;
  Y := Y + SpeedY * StepTime;
  if Y > Info.Frame.Height + 32 then Respawn;

  for Index := Coins.FirstObject to Integer(Coins.FirstObject + Coins.ObjectCount) - 1 do
    with Level.GetObject(Index) do
      if IsVisible and Overlaps(X, Y, 0, 0, Bounds) then
      begin
        Level.SetVisible(kLevelItemObject, Index, False);
        Inc(Score);
      end;
end;

// The tile of this class, as it looks now.
function SpriteOf(const TileClass: string; Left, Top: Single): TKSprite;
var
  Tile: TKLevelTile;
begin
  Tile := Level.GetTile(Find(kLevelItemTile, TileClass), Seconds);
  Result := Default(TKSprite);
  Result.Flags := [kSpriteNearest];
  Result.Texture := Tile.Texture;
  Result.Part := Tile.Part;
  Result.Position := KVec2(Left, Top);
end;

procedure DrawLayers(Recorder: TKRecorder; First, Count: Cardinal);
var
  Job: TKLevelJobDesc;
begin
  Job := Default(TKLevelJobDesc);
  Job.Level := Level;
  Job.Time := Seconds;
  Job.FirstLayer := First;
  Job.LayerCount := Count;
  Recorder.DrawLevel(Job);
end;

procedure DrawText(Recorder: TKRecorder; const Text: string; Left, Top, Origin: Single);
var
  Paragraph: TKParagraph;
begin
  Paragraph := Default(TKParagraph);
  Paragraph.Font := Font;
  Paragraph.Text := Text;
  Paragraph.Size := 11;
  Paragraph.OutlineWidth := 0.75;
  Paragraph.Position := KVec2(Left, Top);
  Paragraph.Origin.X := Origin;
  Recorder.DrawParagraph(Paragraph);
end;

procedure Draw(Recorder: TKRecorder);
var
  Camera: TKCamera2d;
  Sprite: TKSprite;
  ViewWidth: Single;
begin
  Recorder.NewTarget(Info.Background);

  Camera := Default(TKCamera2d);
  Camera.Flags := [kCameraSnap];
  Camera.Height := Max(PixelHeight, 1);
  Camera.Width := Max(Round(Camera.Height * Aspect), 1);
  Camera.Zoom := Camera.Height / Info.Frame.Height;
  ViewWidth := Camera.Width / Camera.Zoom;
  Camera.Position.X := Max(Min(X - ViewWidth / 2, Info.Frame.Width - ViewWidth), Single(0));
  Recorder.SetCamera2d(Camera);
  DrawLayers(Recorder, 0, PlayerLayer);
  if not IsOnGround then Sprite := SpriteOf('jumping', X, Y)
  else if Abs(SpeedX) > 20 then Sprite := SpriteOf('running', X, Y)
  else Sprite := SpriteOf('standing', X, Y);
  Sprite.Origin := KVec2(0.5, 1);
  if FacesLeft then Include(Sprite.Flags, kSpriteFlipX);
  Recorder.DrawSprite(Sprite);
  DrawLayers(Recorder, PlayerLayer, 0);

  Camera.Position.X := 0;
  Recorder.SetCamera2d(Camera);
  Sprite := SpriteOf('panel', 6, 6);
  Sprite.Size := KVec2(108, 22);
  Recorder.DrawNineSlice(Sprite, KVec4(4, 4, 4, 4), 1);
  Sprite := SpriteOf('coin', 9, 9);
  Recorder.DrawSprite(Sprite);
  DrawText(Recorder, Format('Coins %d of %d', [Score, Coins.ObjectCount]), 27, 10.5, 0);
  DrawText(Recorder, Format('العملات المتبقية: %d', [Coins.ObjectCount - Score]), ViewWidth - 10, 10.5, 1);
end;

procedure Load;
var
  Map: TKLevelDesc;
  Typeface: TKFontDesc;
  Path: string;
begin
  Path := ConcatPaths([Home, 'platformer', 'meadow.tmx']);
  Map := Default(TKLevelDesc);
  Map.Flags := [kLevelWatch];
  Map.Path := Path;
  Level := Context.LoadLevel(Map);

  Path := GetEnvironmentVariable('WINDIR') + '\Fonts\arial.ttf';
  if not FileExists(Path) then Path := '/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf';
  Path := FlagText('--font', Path);
  Typeface := Default(TKFontDesc);
  Typeface.Path := Path;
  Font := Context.LoadFont(Typeface);
end;

procedure Run;
var
  Recorder: TKRecorder;
  Event: TKEvent;
  Simulated: Double = 0;
begin
  OpenWindow;
  Load;
  ReadLevel;
  Respawn;
  Recorder := Context.CreateRecorder;
  while NextFrame do
  begin
    while NextEvent(Context, Event) do
      if (Event.Kind = kEventReady) and (Event.Visual = Level) then ReadLevel;
    Simulated := Max(Simulated, Seconds - 0.25);
    while Simulated < Seconds do
    begin
      Step;
      Simulated := Simulated + StepTime;
    end;
    Draw(Recorder);
    Context.ShowFrame(Recorder);
    HaltIfJobsDropped(Context);
  end;
  Finish(Context, Format(', "coins": %d, "x": %d, "y": %d', [Score, Round(X), Round(Y)]));
  Font.Destroy;
  Level.Destroy;
end;

begin
  ParseFlags('kakan-platformer', 'is a small 2D game. Run with Left and Right, and jump with Space.', Flags);
  RunSample(@Run);
end.
