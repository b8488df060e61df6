// An engine that loads its game again whenever that is rebuilt. Its argument is the game's library.
// Escape saves reload.png and ends. See docs/guides/reload.md.
program engine;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  SysUtils, glfw, kakan_typed, kakan_math, game_state;

var
  Window: Pointer;
  Context: TKContext;
  State: TState;

procedure Start;
var
  Host: TKGlHostDesc;
  Screen: TKSurfaceDesc;
  Options: TKContextDesc;
  Sky: TKShaderDesc;
begin
  Host.GetProcAddress := TGl.Find;
  Screen := Default(TKSurfaceDesc);
  Screen.WindowSystem := kWindowGlFramebuffer;
  Options := Default(TKContextDesc);
  Options.Gl := Host;
  Options.Surface := Screen;
  Options.Flags := [kContextWatchFiles];
  Context := TKContext.Create(Options);

  Sky := Default(TKShaderDesc);
  Sky.VertexPath := 'reload/sky.vert';
  Sky.FragmentPath := 'reload/sky.frag';
  State.Sky := Context.CreateShader(Sky);
  State.Screen := Context.CreateMesh([KVec3(-1, -1, 1), KVec3(3, -1, 1), KVec3(-1, 3, 1)]);
  State.Island := Context.LoadModel('models/island.glb');
  State.Windmill := Context.LoadModel('models/windmill.glb');
  State.Pine := Context.LoadModel('models/pine.glb');
  State.Maple := Context.LoadModel('models/maple.glb');
  State.Recorder := Context.CreateRecorder;
end;

procedure Stop;
begin
  State.Sky.Destroy;
  State.Screen.Destroy;
  State.Island.Destroy;
  State.Windmill.Destroy;
  State.Pine.Destroy;
  State.Maple.Destroy;
  Context.Destroy;
end;

procedure Run(const GamePath: string);
var
  Game: TKModule;
  Width, Height: Integer;
begin
  if GamePath = '' then raise Exception.Create('name the game''s library');
  Start;
  State.Api := KEngineApi;
  Game := TKModule.Open(GamePath);
  while not glfwWindowShouldClose(Window) do
  begin
    try
      if Game.Poll('game_frame') and Game.Reload then WriteLn('Reloaded the game after ', State.Frames, ' frames');
    except
      on Error: EKError do WriteLn('The old game goes on: ', Error.Message);
    end;
    glfwGetFramebufferSize(Window, Width, Height);
    Context.GetSurface.Resize(Width, Height);
    if TGameFrame(Game.Find('game_frame'))(State) <> kOk then raise Exception.Create('the game failed');
    Context.ShowFrame(State.Recorder);

    if State.Frames = 1 then WriteLn('Running');
    Flush(Output);
    glfwPollEvents;
    if glfwGetKey(Window, GLFW_KEY_ESCAPE) then
    begin
      Context.GetSurface.SavePng('reload.png');
      Break;
    end;
    glfwSwapBuffers(Window);
  end;
  Game.Close;
  Stop;
end;

begin
  try
    glfwInit;
    Window := glfwCreateWindow(720, 480, 'Reloading', nil, nil);
    if Window = nil then raise Exception.Create('cannot open a window');
    glfwMakeContextCurrent(Window);
    glfwSetInputMode(Window, GLFW_STICKY_KEYS, 1);
    Run(ParamStr(1));
    glfwTerminate;
  except
    on Error: Exception do
    begin
      WriteLn(ErrOutput, Error.Message);
      ExitCode := 1;
    end;
  end;
end.
