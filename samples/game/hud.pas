// The score, a hint, and a small map whose picture is drawn only when the level changes.
unit hud;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math;

procedure CreateHud;
procedure RecordThumbnail(Recorder: TKRecorder);
procedure RecordHud(Recorder: TKRecorder);
procedure DestroyHud;

implementation

uses
  SysUtils, Math, drawing, window, rules, scene;

const
  // The thumbnail has a tile of sea all around.
  Across = Columns + 2;
  Down = Rows + 2;
  White: TKVec4 = (R: 1; G: 1; B: 1; A: 1);
  Panel: TKVec4 = (R: 0.05; G: 0.08; B: 0.15; A: 0.8);

var
  Thumbnail, Depth: TKTexture;
  // The HUD is laid out in points, which are this many pixels.
  Scale: Integer;

procedure CreateHud;
begin
  Thumbnail := MakeTarget(Context, 10 * Across, 10 * Down, kFormatRgba8);
  Depth := MakeTarget(Context, 10 * Across, 10 * Down, kFormatDepth);
end;

procedure RecordThumbnail(Recorder: TKRecorder);
const
  FromAbove: TKMat4 = (Items: (
    2 / Across, 0, 0, 0,
    0, 0, -0.5, 0,
    0, -2 / Down, 0, 0,
    -Columns / Across, Rows / Down, 0, 1));
var
  Target: TKTargetDesc;
begin
  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetClearColor, kTargetClearDepth];
  Target.ClearColor := Sea;
  Target.Colors[0].Texture := Thumbnail;
  Target.Depth.Texture := Depth;
  Recorder.NewTarget(Target);
  Recorder.SetCamera(FromAbove);
  Recorder.Draw(Map);
end;

function Box(X, Y, Width, Height: Double): TKRectDesc;
begin
  Result := Default(TKRectDesc);
  Result.Area := KRect(Round(X * Scale), Round(Y * Scale), Round(Width * Scale), Round(Height * Scale));
end;

procedure Fill(Recorder: TKRecorder; X, Y, Width, Height: Double; const Color: TKVec4);
var
  Desc: TKRectDesc;
begin
  Desc := Box(X, Y, Width, Height);
  Desc.Color := Color;
  Recorder.DrawRect(Desc);
end;

// In the middle of the span from X to X + Room, or with no room at X.
procedure Caption(Recorder: TKRecorder; X, Y, Room: Integer; const Text: string);
var
  Desc: TKTextDesc;
  Width, Height: Cardinal;
begin
  Desc := Default(TKTextDesc);
  Desc.Text := Text;
  Desc.MeasureText(Width, Height);
  Inc(X, Max(0, Room - Integer(Width) - 12) div 2);
  Fill(Recorder, X, Y, Width + 12, Height + 6, Panel);
  Desc.Scale := Scale;
  Desc.X := (X + 6) * Scale;
  Desc.Y := (Y + 3) * Scale;
  Recorder.DrawText(Desc);
end;

procedure RecordMap(Recorder: TKRecorder; Right: Integer);
const
  Tile = 4;
var
  MapX, X, Y: Integer;
  Picture: TKRectDesc;

  procedure Mark(Column, Row, Size: Double; const Color: TKVec4);
  begin
    Fill(Recorder, MapX + (Column + 1) * Tile - Size / 2, 10 + (Row + 1) * Tile - Size / 2, Size, Size,
      Color);
  end;

begin
  MapX := Right - Across * Tile - 2;
  Fill(Recorder, MapX - 2, 8, Across * Tile + 4, Down * Tile + 4, Panel);
  Picture := Box(MapX, 10, Across * Tile, Down * Tile);
  Picture.Texture := Thumbnail;
  Recorder.DrawRect(Picture);
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] = '*' then Mark(X + 0.5, Y + 0.5, 4, Ruby);
  Mark(HeroX, HeroZ, 6, Panel);
  Mark(HeroX, HeroZ, 4, White);
end;

procedure RecordHud(Recorder: TKRecorder);
var
  Screen: TKSurfaceInfo;
  Hint: string = 'Find all the gems';
begin
  Screen := Surface.GetInfo;
  if (Screen.Width = 0) or (Screen.Height = 0) then Exit;
  Scale := Max(1, Min(Screen.Width div 480, Screen.Height div 320));
  Recorder.NewTarget;
  RecordMap(Recorder, Integer(Screen.Width) div Scale - 8);
  Caption(Recorder, 8, 8, 0, Format('Gems %d/%d  Crowns %d', [Gems, GemCount, Crowns]));
  if not IsPlayed then Hint := 'Press an arrow to take over';
  if Gems = GemCount then Hint := 'The gate is open: take the crown';
  Caption(Recorder, 0, Integer(Screen.Height) div Scale - 30, Integer(Screen.Width) div Scale, Hint);
end;

procedure DestroyHud;
begin
  Depth.Destroy;
  Thumbnail.Destroy;
end;

end.
