// A fox in a Tiled level, with parallax, collision, coins and a HUD. Open bin/platformer/meadow.tmx in Tiled while
// it runs, and each save shows at once.
program platformer;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, Math, kakan, sample, window;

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
  Level: TKakanLevel;
  Font: TKakanFont;
  Info: TKakanLevelInfo;
  Coins: TKakanLevelLayer;
  GroundLayer, PlayerLayer, Score: Cardinal;
  // The middle of the fox's feet.
  X, Y, SpeedX, SpeedY: Single;
  IsOnGround, FacesLeft: Boolean;

function Find(Item: Cardinal; Name: PAnsiChar): Cardinal;
begin
  if kakan_level_find(Level, Item, Name, 0, @Result) <> KAKAN_OK then Fail('the level has no ' + Name);
end;

function GetObject(Index: Cardinal): TKakanLevelObject;
begin
  KakanInit(Result, SizeOf(Result));
  KakanCheck(kakan_level_get_object(Level, Index, @Result));
end;

function GetTile(Id: Cardinal): TKakanLevelTile;
begin
  KakanInit(Result, SizeOf(Result));
  KakanCheck(kakan_level_get_tile(Level, Id, Seconds, @Result));
end;

procedure Respawn;
begin
  with GetObject(Find(KAKAN_LEVEL_ITEM_OBJECT, 'start')) do
  begin
    X := position[0];
    Y := position[1];
  end;
  SpeedY := 0;
end;

// Indices change when the level is saved, so they are looked up again then.
procedure ReadLevel;
begin
  KakanInit(Info, SizeOf(Info));
  KakanCheck(kakan_level_get_info(Level, @Info));
  GroundLayer := Find(KAKAN_LEVEL_ITEM_LAYER, 'Ground');
  PlayerLayer := Find(KAKAN_LEVEL_ITEM_LAYER, 'Player');
  KakanInit(Coins, SizeOf(Coins));
  KakanCheck(kakan_level_get_layer(Level, Find(KAKAN_LEVEL_ITEM_LAYER, 'Coins'), @Coins));
  Score := 0;
end;

// Whether the fox, standing at AtX, AtY, overlaps a box that is moved by Left, Top.
function Overlaps(AtX, AtY, Left, Top: Single; const Box: array of Single): Boolean;
begin
  Result := (AtX + HalfWidth > Left + Box[0]) and (AtX - HalfWidth < Left + Box[0] + Box[2])
    and (AtY > Top + Box[1]) and (AtY - Tallness < Top + Box[1] + Box[3]);
end;

// Whether a tile's collision shape is in the way of a move to there. A plank stops only what comes from above.
function IsBlocked(ToX, ToY: Single): Boolean;
var
  Column, Row, Near, Shape: Integer;
  Cell: TKakanLevelCell;
  OneWay: TKakanLevelProperty;
  IsPlank: Boolean;
begin
  KakanCheck(kakan_level_pixel_to_cell(Level, ToX - HalfWidth, ToY - Tallness, @Column, @Row));
  KakanInit(Cell, SizeOf(Cell));
  KakanInit(OneWay, SizeOf(OneWay));
  for Near := 0 to 3 do
  begin
    KakanCheck(kakan_level_get_cell(Level, GroundLayer, Column + Near mod 2, Row + Near div 2, @Cell));
    if Cell.tile = 0 then Continue;
    IsPlank := kakan_level_get_property(Level, KAKAN_LEVEL_ITEM_TILE, Cell.tile, 'one_way', @OneWay) = KAKAN_OK;
    if IsPlank and (OneWay.number <> 0) and (Y > Cell.placement[5]) then Continue;
    with GetTile(Cell.tile) do
      for Shape := first_shape to Integer(first_shape + shape_count) - 1 do
        if Overlaps(ToX, ToY, Cell.placement[4], Cell.placement[5], GetObject(Shape).bounds) then Exit(True);
  end;
  Result := (ToX < HalfWidth) or (ToX > Info.frame[2] - HalfWidth);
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
  if Y > Info.frame[3] + 32 then Respawn;

  for Index := Coins.first_object to Integer(Coins.first_object + Coins.object_count) - 1 do
    with GetObject(Index) do
      if (is_visible <> 0) and Overlaps(X, Y, 0, 0, bounds) then
      begin
        KakanCheck(kakan_level_set_visible(Level, KAKAN_LEVEL_ITEM_OBJECT, Index, 0));
        Inc(Score);
      end;
end;

// The tile of this class, as it looks now.
function SpriteOf(TileClass: PAnsiChar; Left, Top: Single): TKakanSprite;
var
  Tile: TKakanLevelTile;
begin
  Tile := GetTile(Find(KAKAN_LEVEL_ITEM_TILE, TileClass));
  KakanInit(Result, SizeOf(Result));
  Result.flags := KAKAN_SPRITE_NEAREST;
  Result.texture := Tile.texture;
  Result.part := Tile.part;
  Result.position[0] := Left;
  Result.position[1] := Top;
end;

procedure DrawLayers(Recorder: TKakanRecorder; First, Count: Cardinal);
var
  Job: TKakanLevelJobDesc;
begin
  KakanInit(Job, SizeOf(Job));
  Job.level := Level;
  Job.time := Seconds;
  Job.first_layer := First;
  Job.layer_count := Count;
  KakanCheck(kakan_job_level(Recorder, @Job));
end;

procedure DrawText(Recorder: TKakanRecorder; const Text: string; Left, Top, Origin: Single);
var
  Paragraph: TKakanParagraph;
begin
  KakanInit(Paragraph, SizeOf(Paragraph));
  Paragraph.font := Font;
  Paragraph.text := PAnsiChar(Text);
  Paragraph.size := 11;
  Paragraph.outline_width := 0.75;
  Paragraph.position[0] := Left;
  Paragraph.position[1] := Top;
  Paragraph.origin[0] := Origin;
  KakanCheck(kakan_job_paragraph(Recorder, @Paragraph));
end;

procedure Draw(Recorder: TKakanRecorder);
const
  Borders: array[0..3] of Single = (4, 4, 4, 4);
var
  Target: TKakanTargetDesc;
  Camera: TKakanCamera2d;
  Sprite: TKakanSprite;
  ViewWidth: Single;
begin
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_CLEAR_COLOR;
  Target.clear_color := Info.background;
  KakanCheck(kakan_target_new(Recorder, @Target, nil));

  KakanInit(Camera, SizeOf(Camera));
  Camera.flags := KAKAN_CAMERA_SNAP;
  Camera.height := Max(PixelHeight, 1);
  Camera.width := Max(Round(Camera.height * Aspect), 1);
  Camera.zoom := Camera.height / Info.frame[3];
  ViewWidth := Camera.width / Camera.zoom;
  Camera.position[0] := Max(Min(X - ViewWidth / 2, Info.frame[2] - ViewWidth), Single(0));
  KakanCheck(kakan_state_set_camera2d(Recorder, @Camera));
  DrawLayers(Recorder, 0, PlayerLayer);
  if not IsOnGround then Sprite := SpriteOf('jumping', X, Y)
  else if Abs(SpeedX) > 20 then Sprite := SpriteOf('running', X, Y)
  else Sprite := SpriteOf('standing', X, Y);
  Sprite.origin[0] := 0.5;
  Sprite.origin[1] := 1;
  if FacesLeft then Sprite.flags := Sprite.flags or KAKAN_SPRITE_FLIP_X;
  KakanCheck(kakan_job_sprite(Recorder, @Sprite));
  DrawLayers(Recorder, PlayerLayer, 0);

  Camera.position[0] := 0;
  KakanCheck(kakan_state_set_camera2d(Recorder, @Camera));
  Sprite := SpriteOf('panel', 6, 6);
  Sprite.size[0] := 108;
  Sprite.size[1] := 22;
  KakanCheck(kakan_job_nine_slice(Recorder, @Sprite, @Borders[0], 1));
  Sprite := SpriteOf('coin', 9, 9);
  KakanCheck(kakan_job_sprite(Recorder, @Sprite));
  DrawText(Recorder, Format('Coins %d of %d', [Score, Coins.object_count]), 27, 10.5, 0);
  DrawText(Recorder, Format('العملات المتبقية: %d', [Coins.object_count - Score]), ViewWidth - 10, 10.5, 1);
end;

procedure Load;
var
  Map: TKakanLevelDesc;
  Typeface: TKakanFontDesc;
  Path: string;
begin
  Path := ConcatPaths([Home, 'platformer', 'meadow.tmx']);
  KakanInit(Map, SizeOf(Map));
  Map.flags := KAKAN_LEVEL_WATCH;
  Map.path := PAnsiChar(Path);
  KakanCheck(kakan_level_load(Context, @Map, @Level));

  Path := GetEnvironmentVariable('WINDIR') + '\Fonts\arial.ttf';
  if not FileExists(Path) then Path := '/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf';
  Path := FlagText('--font', Path);
  KakanInit(Typeface, SizeOf(Typeface));
  Typeface.path := PAnsiChar(Path);
  KakanCheck(kakan_font_load(Context, @Typeface, @Font));
end;

procedure Run;
var
  Recorder: TKakanRecorder;
  Event: TKakanEvent;
  Simulated: Double = 0;
begin
  OpenWindow;
  Load;
  ReadLevel;
  Respawn;
  KakanCheck(kakan_recorder_create(Context, @Recorder));
  while NextFrame do
  begin
    while NextEvent(Context, Event) do
      if (Event.kind = KAKAN_EVENT_READY) and (Event.visual.id = Level.id) then ReadLevel;
    Simulated := Max(Simulated, Seconds - 0.25);
    while Simulated < Seconds do
    begin
      Step;
      Simulated := Simulated + StepTime;
    end;
    Draw(Recorder);
    SubmitAndRender(Recorder);
    HaltIfJobsDropped(Context);
  end;
  Finish(Context, Format(', "coins": %d, "x": %d, "y": %d', [Score, Round(X), Round(Y)]));
  KakanCheck(kakan_font_destroy(Font));
  KakanCheck(kakan_level_destroy(Level));
end;

begin
  ParseFlags('kakan-platformer', 'is a small 2D game. Run with Left and Right, and jump with Space.', Flags);
  RunSample(@Run);
end.
