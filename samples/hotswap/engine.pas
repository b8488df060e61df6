// An engine whose game is a library that it loads again whenever that is rebuilt. It links the
// development loader, so kakan itself is swapped too. engine.cpp is the same program in C++.
//
// With GAME_BUILT_IN, as for a release, the game is part of the program.
program engine;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, kakan, sample, window, game_api{$IFDEF GAME_BUILT_IN}, game{$ENDIF};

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
  Module: TKakanModule;

procedure CloseGame;
begin
  kakan_module_close(Module);
end;

procedure OpenGame;
var
  Path: string;
begin
  Path := FlagText('--game', Home + '/hotswap/libgame-pascal.' + SharedSuffix);
  KakanCheck(kakan_module_open(PAnsiChar(Path), @Module));
  AddExitProc(@CloseGame);
  KakanCheck(kakan_module_find(Module, 'game_step', @Pointer(Step)));
end;

// Call this between two frames, when none of the game's code is running.
procedure UpdateGame;
begin
  case kakan_module_poll(Module, 'game_step') of
    KAKAN_EMPTY: ;
    KAKAN_OK:
    begin
      KakanCheck(kakan_module_reload(Module));
      KakanCheck(kakan_module_find(Module, 'game_step', @Pointer(Step)));
      Inc(Reloads);
      WriteLn('Reloaded the game');
    end;
  else
    WriteLn('The old game goes on: ', kakan_error_message());
  end;
end;

{$ENDIF}

// Tab goes from Vulkan to GL and back.
procedure ChangeBackend;
var
  Device: TKakanDeviceDesc;
begin
  KakanInit(Device, SizeOf(Device));
  if ContextInfo(Context).backend = KAKAN_BACKEND_VULKAN then
    Device.backend := KAKAN_BACKEND_GL
  else
    Device.backend := KAKAN_BACKEND_VULKAN;
  if kakan_context_change_device(Context, @Device) <> KAKAN_OK then
    WriteLn('The backend stays: ', kakan_error_message());
end;

procedure Run;
var
  Api: TKakanApi;
  World: TWorld;
  Event: TKakanEvent;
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
  KakanCheck(kakan_get_api(KAKAN_API_VERSION, SizeOf(Api), @Api));
  World := Default(TWorld);
  World.Api := @Api;
  World.Context := Context;
  World.VertexPath := PAnsiChar(VertexPath);
  World.FragmentPath := PAnsiChar(FragmentPath);

  if not Options.Headless then WriteLn('Running. Save the game, its shader or kakan itself.');
  while NextFrame do
  begin
    UpdateGame;
    if WasPressed(KeyTab) then ChangeBackend;
    World.Seconds := Seconds;
    World.Aspect := Aspect;
    World.Yaw := 0.2 - DragX * 0.005;
    KakanCheck(Step(World, 0));
    KakanCheck(kakan_frame_render(Context, 0));
    while NextEvent(Context, Event) do
      if (Event.kind in [KAKAN_EVENT_SWAPPED, KAKAN_EVENT_DEVICE_CHANGED]) and (Event.status = KAKAN_OK) then
      begin
        WriteLn('kakan: ', PAnsiChar(Event.message));
        Inc(Swaps, Ord(Event.kind = KAKAN_EVENT_SWAPPED));
      end;
    Flush(Output);
  end;
  Finish(Context, Format(', "game_reloads": %d, "swaps": %d', [Reloads, Swaps]));
  if World.Recorder.id <> 0 then KakanCheck(Step(World, 1));
end;

begin
  ParseFlags('kakan-hotswap', 'reloads its game, its shaders and kakan itself. Tab changes the backend.',
    Flags);
  RunSample(@Run);
end.
