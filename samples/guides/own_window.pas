// kakan draws all of a window that the engine owns, here one of GLFW's. With a file's name as its argument,
// it saves the first frame and ends. See docs/guides/engine.md.
program own_window;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  SysUtils, glfw, kakan_typed, kakan_math;

var
  Window: Pointer;

procedure Run(const Picture: string);
var
  Screen: TKSurfaceDesc;
  Options: TKContextDesc;
  Context: TKContext;
  Windmill: TKModel;
  Recorder: TKRecorder;
  Width, Height, Frame: Integer;
begin
  Screen := Default(TKSurfaceDesc);
  {$IFDEF MSWINDOWS}
  Screen.WindowSystem := kWindowWin32;
  Screen.Window := glfwGetWin32Window(Window); // Or a panel's Handle.
  {$ELSE}
  Screen.WindowSystem := kWindowX11;
  Screen.Display := glfwGetX11Display;
  Screen.Window := glfwGetX11Window(Window);
  {$ENDIF}
  Screen.Samples := 4;
  Options := Default(TKContextDesc);
  Options.Surface := Screen;
  Context := TKContext.Create(Options);

  Windmill := Context.LoadModel('models/windmill.glb');
  Recorder := Context.CreateRecorder;
  Frame := 0;
  while not glfwWindowShouldClose(Window) do
  begin
    glfwPollEvents;
    glfwGetFramebufferSize(Window, Width, Height);
    if (Width = 0) or (Height = 0) then Continue;
    Context.GetSurface.Resize(Width, Height);

    Recorder.NewTarget(KColor(0.55, 0.73, 0.9));
    Recorder.SetCamera(TKMat4.LookAt(KVec3(0, 7, 18), KVec3(0, 4, 0)), TKMat4.Perspective(0.6, Width / Height, 1, 100));
    Recorder.Draw(Windmill, TKMat4.Rotation(kAxisY, Frame / 100));
    Context.ShowFrame(Recorder); // This also presents it.
    Inc(Frame);
    if Picture <> '' then
    begin
      Context.GetSurface.SavePng(Picture);
      Break;
    end;
  end;
  Windmill.Destroy;
  Context.Destroy; // Before the window goes.
end;

begin
  try
    glfwInit;
    glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API); // kakan chooses Vulkan or GL.
    Window := glfwCreateWindow(720, 480, 'A window for kakan', nil, nil);
    if Window = nil then raise Exception.Create('cannot open a window');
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
