// An old GL engine draws its sky and its sea, and has kakan draw an island between the two. With a file's name
// as its argument, it saves the first frame and ends. See docs/guides/engine.md.
program gl_pass;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  SysUtils, GL, glfw, kakan_typed, kakan_math;

var
  Window: Pointer;

procedure DrawSky;
begin
  glDisable(GL_DEPTH_TEST);
  glLoadIdentity;
  glBegin(GL_QUADS);
  glColor3f(1, 0.87, 0.72);
  glVertex2f(-1, 0.32);
  glVertex2f(1, 0.32);
  glColor3f(0.35, 0.6, 0.9);
  glVertex2f(1, 1);
  glVertex2f(-1, 1);
  glEnd;
end;

// It is blended, and tested against the depth that kakan left, so the rocks show under the water.
procedure DrawSea(const View, Projection: TKMat4);
begin
  glEnable(GL_DEPTH_TEST);
  glEnable(GL_BLEND);
  glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
  glLoadMatrixf(@Projection.Items[0]);
  glMultMatrixf(@View.Items[0]);
  glBegin(GL_QUADS);
  glColor4f(0.1, 0.5, 0.65, 0.7);
  glVertex3f(-300, -1, 40);
  glVertex3f(300, -1, 40);
  glColor4f(0.6, 0.78, 0.85, 1);
  glVertex3f(300, -1, -300);
  glVertex3f(-300, -1, -300);
  glEnd;
end;

procedure Run(const Picture: string);
var
  Host: TKGlHostDesc;
  Screen: TKSurfaceDesc;
  Options: TKContextDesc;
  Context: TKContext;
  Island, Windmill, Maple: TKModel;
  Recorder: TKRecorder;
  Width, Height: Integer;
  View, Projection: TKMat4;
begin
  Host.GetProcAddress := TGl.Find; // A method that calls glfwGetProcAddress.
  Screen := Default(TKSurfaceDesc);
  Screen.WindowSystem := kWindowGlFramebuffer; // With a Window of 0, the default one.
  Options := Default(TKContextDesc);
  Options.Gl := Host;
  Options.Surface := Screen;
  Context := TKContext.Create(Options); // The engine's GL context is current.

  Island := Context.LoadModel('models/island.glb');
  Windmill := Context.LoadModel('models/windmill.glb');
  Maple := Context.LoadModel('models/maple.glb');
  Recorder := Context.CreateRecorder;
  while not glfwWindowShouldClose(Window) do
  begin
    glfwPollEvents;
    glfwGetFramebufferSize(Window, Width, Height);
    if (Width = 0) or (Height = 0) then Continue;
    View := TKMat4.LookAt(KVec3(0, 6, 28), KVec3(0, 2.5, 0));
    Projection := TKMat4.Perspective(0.6, Width / Height, 1, 400);
    glViewport(0, 0, Width, Height);
    glClearColor(0.1, 0.35, 0.5, 1);
    glClear(GL_COLOR_BUFFER_BIT or GL_DEPTH_BUFFER_BIT);

    DrawSky();
    Context.GetSurface.Resize(Width, Height);
    Recorder.NewTarget; // It clears nothing, so the engine's colours and depth stay.
    Recorder.SetCamera(View, Projection);
    Recorder.Draw(Island);
    Recorder.Draw(Windmill, TKMat4.Translation(kAxisX) * TKMat4.Rotation(kAxisY, -0.4));
    Recorder.Draw(Maple, TKMat4.Translation(KVec3(-6, 0, 2)) * TKMat4.Scaling(1.5));
    Recorder.Draw(Maple, TKMat4.Translation(KVec3(7, 0, -1)) * TKMat4.Scaling(1.2));
    Context.ShowFrame(Recorder); // GL's state is then as it was.
    DrawSea(View, Projection);

    if Picture <> '' then
    begin
      Context.GetSurface.SavePng(Picture);
      Break;
    end;
    glfwSwapBuffers(Window);
  end;
  Island.Destroy;
  Windmill.Destroy;
  Maple.Destroy;
  Context.Destroy; // Before the GL context goes.
end;

begin
  try
    glfwInit;
    Window := glfwCreateWindow(720, 480, 'A pass of kakan''s', nil, nil);
    if Window = nil then raise Exception.Create('cannot open a window');
    glfwMakeContextCurrent(Window);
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
