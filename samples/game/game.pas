// A small game on one thread. rules.pas plays it, scene.pas draws the island, and
// hud.pas what lies over that.
program game;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, kakan_typed, sample, window, rules, scene, hud;

const
  Flags: array[0..0] of TFlag = (
    (Name: '--skip'; Argument: 'SECONDS';
     Help: 'start after it has played itself for this long, up to 3600'));
  // In the order of Ways.
  Arrows: array[0..3] of Integer = (KeyUp, KeyRight, KeyDown, KeyLeft);

var
  Skipped: Integer;

// A lost device takes with it all that targets had drawn.
function WasDeviceLost: Boolean;
var
  Event: TKEvent;
begin
  Result := False;
  while NextEvent(Context, Event) do Result := Result or (Event.Kind = kEventDeviceLost);
end;

procedure Run;
var
  Recorder: TKRecorder;
  I: Integer;
begin
  OpenWindow;
  CreateScene;
  CreateHud;
  Recorder := Context.CreateRecorder;
  while NextFrame do
  begin
    for I := 0 to High(Arrows) do
      if WasPressed(Arrows[I]) then Steer(I);
    Advance(Skipped + Seconds);
    if UpdateMap or WasDeviceLost then RecordThumbnail(Recorder);
    RecordScene(Recorder, Skipped + Seconds, Aspect);
    RecordHud(Recorder);
    Context.ShowFrame(Recorder);
  end;
  Finish(Context,
    Format(', "gems": %d, "crowns": %d, "played": %s', [Gems, Crowns, BoolToStr(IsPlayed, 'true', 'false')]));
  DestroyHud;
  DestroyScene;
end;

begin
  ParseFlags('kakan-game', 'is a hunt for gems on an island. It plays itself until you press an arrow.',
    Flags);
  Skipped := FlagNumber('--skip', 0, 0, 3600);
  RunSample(@Run);
end.
