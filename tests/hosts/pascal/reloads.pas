// Reloads reloaded_game.pas 100 times, in the present folder. After the backend come the files of the two builds,
// and `shared`; or `apart`, to share no heap, as an engine in C would not.
program reloads;

{$MODE DELPHI}

uses
  strict_heap, SysUtils, Classes, kakan, kakan_typed, checks, kept;

const
  Path = './game.' + SharedSuffix;
  Count = 100;

var
  World: TKept;
  Module: TKModule;
  IsShared: Boolean;

// Each build has another size, so that it is seen to be new on any file system.
procedure Install(Round: Integer);
var
  Bytes: TMemoryStream;
begin
  Bytes := TMemoryStream.Create;
  Bytes.LoadFromFile(ParamStr(2 + Round mod 2));
  Bytes.Size := Bytes.Size + Round;
  Bytes.SaveToFile(Path);
  Bytes.Free;
end;

function Command(Order: TOrder): TKStatus;
begin
  World.Order := Order;
  Result := TStep(Module.Find('step'))(@World);
end;

procedure PlayRound(Round: Integer);
const
  Rows: array[1..2] of string = ('R.......', 'G.......');
var
  Build: Integer;
begin
  Build := 1 + Round mod 2;
  Check(Command(Play) = kOk, World.Report);
  CheckText(World.Report, Format('a literal of the first build; made early by %d; fox 1; is a fox', [Build]));
  Context.RenderFrame;
  CheckText(Row, Rows[Build]);
  Check((World.Elder.Build = 1) and (World.Renewed.Build = Build), 'which code the objects run');
  Check((Length(World.Numbers) = Round + 1) and (World.Numbers[Round div 2] = Round div 2), 'the array');
  Check((Command(Fail) = kErrorModule) and (Pos('the game raised EConvertError', World.Report) = 1), World.Report);
  if not IsShared then Exit;
  Check((Command(Provoke) = kErrorModule) and (Pos('EConvertError: fox 1 bites', World.Report) > 0), World.Report);
  // The engine frees and grows what the game has made, and the other way round.
  World.Diary := World.Diary + ',';
  World.Early := World.Early + ', and changed';
  FreeAndNil(World.Newborn);
end;

var
  Plain: TKakanApi;
  Round: Integer;
begin
  Open;
  IsShared := ParamStr(4) = 'shared';
  KakanCheck(kakan_get_api(KAKAN_API_VERSION, SizeOf(Plain), @Plain));
  if IsShared then World.Api := KEngineApi else World.Api := @Plain;
  World.Context := Context;
  World.Recorder := Recorder;
  World.Stripe := Stripe;
  Install(0);
  Module := TKModule.Open(Path);
  PlayRound(0);
  for Round := 1 to Count do
  begin
    Install(Round);
    while not Module.Poll('step') do Sleep(5);
    Module.Reload;
    PlayRound(Round);
  end;
  Check(Length(World.Diary) = (Count + 1) * (1 + Ord(IsShared)), 'the string');
  // A shared heap's data is left for the engine's own end.
  if not IsShared then Check(Command(Clear) = kOk, World.Report);
  Module.Close;
  Close;
end.
