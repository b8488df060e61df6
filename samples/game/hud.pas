// The score, a hint, and a small map whose picture is drawn only when the level changes.
unit hud;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

procedure CreateHud;
procedure RecordThumbnail(Recorder: TKakanRecorder);
procedure RecordHud(Recorder: TKakanRecorder);
procedure DestroyHud;

implementation

uses
  SysUtils, Math, camera, drawing, window, rules, scene;

const
  // The thumbnail has a tile of sea all around.
  Across = Columns + 2;
  Down = Rows + 2;
  White: TColor = (1, 1, 1, 1);
  Panel: TColor = (0.05, 0.08, 0.15, 0.8);

var
  Thumbnail, Depth: TKakanTexture;
  // The HUD is laid out in points, which are this many pixels.
  Scale: Integer;

function MakeTarget(Format: Cardinal): TKakanTexture;
var
  Desc: TKakanTextureDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.width := 10 * Across;
  Desc.height := 10 * Down;
  Desc.format := Format;
  Desc.flags := KAKAN_TEXTURE_TARGET;
  KakanCheck(kakan_texture_create(Context, @Desc, @Result));
end;

procedure CreateHud;
begin
  Thumbnail := MakeTarget(KAKAN_FORMAT_RGBA8);
  Depth := MakeTarget(KAKAN_FORMAT_DEPTH);
end;

procedure RecordThumbnail(Recorder: TKakanRecorder);
const
  FromAbove: TMatrix = (
    2 / Across, 0, 0, 0,
    0, 0, -0.5, 0,
    0, -2 / Down, 0, 0,
    -Columns / Across, Rows / Down, 0, 1);
var
  Target: TKakanTargetDesc;
begin
  Target := ClearedTarget(Sea);
  Target.colors[0].texture := Thumbnail;
  Target.depth.texture := Depth;
  KakanCheck(kakan_target_new(Recorder, @Target, nil));
  KakanCheck(kakan_state_set_camera(Recorder, nil, @FromAbove[0]));
  KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Map), nil, nil));
end;

function Box(X, Y, Width, Height: Double): TKakanRectDesc;
begin
  KakanInit(Result, SizeOf(Result));
  Result.area.x := Round(X * Scale);
  Result.area.y := Round(Y * Scale);
  Result.area.width := Round(Width * Scale);
  Result.area.height := Round(Height * Scale);
end;

procedure Fill(Recorder: TKakanRecorder; X, Y, Width, Height: Double; const Color: TColor);
var
  Desc: TKakanRectDesc;
begin
  Desc := Box(X, Y, Width, Height);
  Desc.color := @Color[0];
  KakanCheck(kakan_job_rect(Recorder, @Desc));
end;

// In the middle of the span from X to X + Room, or with no room at X.
procedure Caption(Recorder: TKakanRecorder; X, Y, Room: Integer; const Text: string);
var
  Desc: TKakanTextDesc;
  Width, Height: Cardinal;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.text := PAnsiChar(Text);
  KakanCheck(kakan_text_measure(@Desc, @Width, @Height));
  Inc(X, Max(0, Room - Integer(Width) - 12) div 2);
  Fill(Recorder, X, Y, Width + 12, Height + 6, Panel);
  Desc.scale := Scale;
  Desc.x := (X + 6) * Scale;
  Desc.y := (Y + 3) * Scale;
  KakanCheck(kakan_job_text(Recorder, @Desc));
end;

procedure RecordMap(Recorder: TKakanRecorder; Right: Integer);
const
  Tile = 4;
var
  MapX, X, Y: Integer;
  Picture: TKakanRectDesc;

  procedure Mark(Column, Row, Size: Double; const Color: TColor);
  begin
    Fill(Recorder, MapX + (Column + 1) * Tile - Size / 2, 10 + (Row + 1) * Tile - Size / 2, Size, Size,
      Color);
  end;

begin
  MapX := Right - Across * Tile - 2;
  Fill(Recorder, MapX - 2, 8, Across * Tile + 4, Down * Tile + 4, Panel);
  Picture := Box(MapX, 10, Across * Tile, Down * Tile);
  Picture.texture := Thumbnail;
  KakanCheck(kakan_job_rect(Recorder, @Picture));
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] = '*' then Mark(X + 0.5, Y + 0.5, 4, Ruby);
  Mark(HeroX, HeroZ, 6, Panel);
  Mark(HeroX, HeroZ, 4, White);
end;

procedure RecordHud(Recorder: TKakanRecorder);
var
  Screen: TKakanSurfaceInfo;
  Hint: string = 'Find all the gems';
begin
  KakanInit(Screen, SizeOf(Screen));
  KakanCheck(kakan_surface_get_info(Surface, @Screen));
  if (Screen.width = 0) or (Screen.height = 0) then Exit;
  Scale := Max(1, Min(Screen.width div 480, Screen.height div 320));
  KakanCheck(kakan_target_new(Recorder, nil, nil));
  RecordMap(Recorder, Integer(Screen.width) div Scale - 8);
  Caption(Recorder, 8, 8, 0, Format('Gems %d/%d  Crowns %d', [Gems, GemCount, Crowns]));
  if not IsPlayed then Hint := 'Press an arrow to take over';
  if Gems = GemCount then Hint := 'The gate is open: take the crown';
  Caption(Recorder, 0, Integer(Screen.height) div Scale - 30, Integer(Screen.width) div Scale, Hint);
end;

procedure DestroyHud;
begin
  KakanCheck(kakan_texture_destroy(Depth));
  KakanCheck(kakan_texture_destroy(Thumbnail));
end;

end.
