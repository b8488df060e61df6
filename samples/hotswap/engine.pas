// An engine whose game is a library that it loads again whenever that is rebuilt. It links the
// development loader, so kakan itself is swapped too. engine.cpp is the same program in C++.
//
// With GAME_BUILT_IN, as for a release, the game is part of the program.
program engine;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, kakan_typed, sample, window, game_api{$IFDEF GAME_BUILT_IN}, game{$ENDIF};

const
  Flags: array[0..1] of TFlag = (
    (Name: '--game'; Argument: 'FILE'; Help: 'the game''s library (the one beside this program)'),
    (Name: '--shaders'; Argument: 'FOLDER'; Help: 'where glow.vert and glow.frag are'));

var
  Step: TGameStep;
  Reloads: Integer = 0;

{$IFDEF GAME_BUILT_IN}

procedure OpenGame;
begin
  Step := @GameStep;
end;

procedure UpdateGame;
begin
end;

{$ELSE}

var
  Module: TKModule;

procedure CloseGame;
begin
  Module.Close;
end;

procedure OpenGame;
var
  Path: string;
begin
  Path := FlagText('--game', Home + '/hotswap/libgame-pascal.' + SharedSuffix);
  Module := TKModule.Open(Path);
  AddExitProc(@CloseGame);
  Pointer(Step) := Module.Find('game_step');
end;

// Call this between two frames, when none of the game's code is running.
procedure UpdateGame;
begin
  try
    if not Module.Poll('game_step') then Exit;
  except
    on Error: EKError do
    begin
      WriteLn('The old game goes on: ', Error.Message);
      Exit;
    end;
  end;
  Module.Reload;
  Pointer(Step) := Module.Find('game_step');
  Inc(Reloads);
  WriteLn('Reloaded the game');
end;

{$ENDIF}

// Tab goes from Vulkan to GL and back.
procedure ChangeBackend;
var
  Device: TKDeviceDesc;
begin
  Device := Default(TKDeviceDesc);
  if Context.GetInfo.Backend = kBackendVulkan then
    Device.Backend := kBackendGl
  else
    Device.Backend := kBackendVulkan;
  try
    Context.ChangeDevice(Device);
  except
    on Error: EKError do WriteLn('The backend stays: ', Error.Message);
  end;
end;

procedure Run;
var
  World: TWorld;
  Event: TKEvent;
  Shaders, VertexPath, FragmentPath: string;
  Swaps: Integer = 0;
begin
  Shaders := GetEnvironmentVariable('KAKAN_SAMPLES');
  if Shaders = '' then Shaders := Home;
  Shaders := FlagText('--shaders', Shaders + '/hotswap');
  VertexPath := Shaders + '/glow.vert';
  FragmentPath := Shaders + '/glow.frag';

  OpenWindow;
  OpenGame;
  World := Default(TWorld);
  World.Api := KEngineApi;
  World.Context := Context;
  World.VertexPath := PChar(VertexPath);
  World.FragmentPath := PChar(FragmentPath);

  if not Options.Headless then WriteLn('Running. Save the game, its shader or kakan itself.');
  while NextFrame do
  begin
    UpdateGame;
    if WasPressed(KeyTab) then ChangeBackend;
    World.Seconds := Seconds;
    World.Aspect := Aspect;
    World.Yaw := 0.2 - DragX * 0.005;
    // A game that fails has said why.
    if Step(World, 0) <> kOk then Halt(1);
    Context.RenderFrame;
    while NextEvent(Context, Event) do
      if (Event.Kind in [kEventSwapped, kEventDeviceChanged]) and (Event.Status = kOk) then
      begin
        WriteLn('kakan: ', Event.Message);
        Inc(Swaps, Ord(Event.Kind = kEventSwapped));
      end;
    Flush(Output);
  end;
  Finish(Context, Format(', "game_reloads": %d, "swaps": %d', [Reloads, Swaps]));
  if (World.Recorder.Id <> 0) and (Step(World, 1) <> kOk) then Halt(1);
end;

begin
  ParseFlags('kakan-hotswap', 'reloads its game, its shaders and kakan itself. Tab changes the backend.',
    Flags);
  RunSample(@Run);
end.
