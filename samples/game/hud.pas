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
  Square: TKakanMesh;
  Thumbnail, Depth: TKakanTexture;
  Sampler: TKakanUniform;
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
const
  Corners: array[0..7] of Single = (0, 0, 0, 1, 1, 0, 1, 1);
  Attributes: array[0..1] of TKakanAttribute = (
    (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT2; offset: 0),
    (name: 'a_texcoord'; format: KAKAN_ATTRIBUTE_FLOAT2; offset: 0));
begin
  Square := MakeMesh(KAKAN_TOPOLOGY_TRIANGLE_STRIP, Corners, 4, 2 * SizeOf(Single), Attributes);
  Thumbnail := MakeTarget(KAKAN_FORMAT_RGBA8);
  Depth := MakeTarget(KAKAN_FORMAT_DEPTH);
  KakanCheck(kakan_uniform_intern(Context, 'u_texture', @Sampler));
end;

procedure RecordThumbnail(Recorder: TKakanRecorder);
const
  FromAbove: TMatrix = (2 / Across, 0, 0, 0, 0, 0, -0.5, 0, 0, -2 / Down, 0, 0, -Columns / Across, Rows / Down, 0, 1);
var
  Target: TKakanTargetDesc;
begin
  KakanInit(Target, SizeOf(Target));
  Target.flags := KAKAN_TARGET_CLEAR_COLOR or KAKAN_TARGET_CLEAR_DEPTH;
  Target.clear_color := Sea;
  Target.colors[0].texture := Thumbnail;
  Target.depth.texture := Depth;
  KakanCheck(kakan_target_new(Recorder, @Target, nil));
  KakanCheck(kakan_state_set_camera(Recorder, nil, @FromAbove[0]));
  KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Map), nil, nil));
end;

procedure Fill(Recorder: TKakanRecorder; X, Y, Width, Height: Double; const Color: TColor);
var
  Matrix: TMatrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1);
begin
  Matrix[0] := Width; Matrix[5] := Height; Matrix[12] := X; Matrix[13] := Y;
  KakanCheck(kakan_job_draw(Recorder, TKakanVisual(Square), @Matrix[0], @Color[0]));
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

  procedure Mark(Column, Row, Size: Double; const Color: TColor);
  begin
    Fill(Recorder, MapX + (Column + 1) * Tile - Size / 2, 10 + (Row + 1) * Tile - Size / 2, Size, Size, Color);
  end;

begin
  MapX := Right - Across * Tile - 2;
  Fill(Recorder, MapX - 2, 8, Across * Tile + 4, Down * Tile + 4, Panel);
  KakanCheck(kakan_state_push(Recorder));
  KakanCheck(kakan_state_set_texture(Recorder, Sampler, Thumbnail, nil));
  Fill(Recorder, MapX, 10, Across * Tile, Down * Tile, White);
  KakanCheck(kakan_state_pop(Recorder));
  for Y := 0 to Rows - 1 do
    for X := 0 to Columns - 1 do
      if Level[Y, X] = '*' then Mark(X + 0.5, Y + 0.5, 4, Ruby);
  Mark(HeroX, HeroZ, 6, Panel);
  Mark(HeroX, HeroZ, 4, White);
end;

procedure RecordHud(Recorder: TKakanRecorder);
var
  ToClip: TMatrix = (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -1, 1, 0, 1);
  Screen: TKakanSurfaceInfo;
  Hint: string = 'Find all the gems';
begin
  KakanInit(Screen, SizeOf(Screen));
  KakanCheck(kakan_surface_get_info(Surface, @Screen));
  if (Screen.width = 0) or (Screen.height = 0) then Exit;
  Scale := Max(1, Min(Screen.width div 480, Screen.height div 320));
  ToClip[0] := 2 * Scale / Screen.width;
  ToClip[5] := -2 * Scale / Screen.height;
  KakanCheck(kakan_target_new(Recorder, nil, nil));
  KakanCheck(kakan_state_set_camera(Recorder, nil, @ToClip[0]));
  KakanCheck(kakan_state_set_depth(Recorder, KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF));
  KakanCheck(kakan_state_set_blend(Recorder, KAKAN_BLEND_ALPHA));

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
  KakanCheck(kakan_mesh_destroy(Square));
end;

end.
