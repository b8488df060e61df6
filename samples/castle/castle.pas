// A pass of kakan's inside Castle Game Engine, with Castle's camera and depth: a ring of 300 tiles round one of
// Castle's boxes. With a file's name as its argument, it saves a picture and ends. See docs/engines.md.
program castle;

{$MODE DELPHI}

uses
  SysUtils, CastleWindow, CastleViewport, CastleScene, CastleTransform, CastleVectors, CastleBoxes,
  CastleRenderContext, CastleColors, CastleCameras, kakan_typed, kakan_math;

type
  // Put it in a viewport's Items, like any other transform.
  TRing = class(TCastleTransform)
  private
    Context: TKContext;
    Recorder: TKRecorder;
    Tile: TKMesh;
    function FindGlFunction(const Name: string): Pointer;
    procedure Start;
  public
    procedure LocalRender(const Params: TRenderParams); override;
    function LocalBoundingBox: TBox3D; override;
    procedure GLContextClose; override;
  end;

var
  Window: TCastleWindow;

{$IFDEF MSWINDOWS}
function GetGlAddress(Name: PAnsiChar): Pointer; stdcall; external 'opengl32' name 'wglGetProcAddress';
{$ELSE}
function GetGlAddress(Name: PAnsiChar): Pointer; cdecl; external 'GL' name 'glXGetProcAddress';
{$ENDIF}

function TRing.FindGlFunction(const Name: string): Pointer;
begin
  Result := GetGlAddress(PAnsiChar(Name));
end;

// kakan draws with Castle's GL context, into whichever framebuffer is bound.
procedure TRing.Start;
var
  Gl: TKGlHostDesc;
  Screen: TKSurfaceDesc;
  Desc: TKContextDesc;
begin
  Gl.GetProcAddress := FindGlFunction;
  Screen := Default(TKSurfaceDesc);
  Screen.WindowSystem := kWindowGlFramebuffer;
  Desc := Default(TKContextDesc);
  Desc.Gl := Gl;
  Desc.Surface := Screen;
  Context := TKContext.Create(Desc);
  Recorder := Context.CreateRecorder;
  Tile := Context.CreateMesh([KVec3(-0.3, 0, 0), KVec3(0, 0.12, -0.2), KVec3(0.3, 0, 0)]);
end;

procedure TRing.LocalRender(const Params: TRenderParams);
var
  I: Integer;
begin
  inherited;
  // Castle comes by once for what is opaque, and once for the rest.
  if Params.Transparent then Exit;
  if Context.Id = 0 then Start;
  Context.GetSurface.Resize(Window.Width, Window.Height);

  // The target clears nothing, so Castle's colours and depth stay. Castle counts Y from the bottom.
  Recorder.NewTarget;
  with RenderContext.Viewport do Recorder.SetViewport(KRect(Left, Window.Height - Top, Width, Height));
  Recorder.SetCamera(TKMat4(Params.RenderingCamera.Matrix), TKMat4(RenderContext.ProjectionMatrix));
  Recorder.SetMatrix(TKMat4(WorldTransform));
  for I := 1 to 300 do
    Recorder.Draw(Tile, TKMat4.Rotation(kAxisY, I * 2.39996) * TKMat4.Translation(kAxisX * (1.9 + I / 300)),
      KColor(1, 0.2 + I / 500, 0.1));
  Context.ShowFrame(Recorder);
end;

function TRing.LocalBoundingBox: TBox3D;
begin
  Result := Box3D(Vector3(-3.3, 0, -3.3), Vector3(3.3, 0.2, 3.3));
end;

procedure TRing.GLContextClose;
begin
  if Context.Id <> 0 then
  begin
    Tile.Destroy;
    Context.Destroy;
    Context.Id := 0;
  end;
  inherited;
end;

var
  Viewport: TCastleViewport;
  Box: TCastleBox;
begin
  Window := TCastleWindow.Create(Application);
  Window.Width := 640;
  Window.Height := 400;
  Viewport := TCastleViewport.Create(Window);
  Viewport.FullSize := True;
  Viewport.BackgroundColor := Vector4(0.08, 0.1, 0.16, 1);
  Viewport.Camera.SetView(Vector3(2.4, 2.4, 5.5), Vector3(-2.4, -2.6, -5.5), Vector3(0, 1, 0));
  Viewport.InsertBack(TCastleExamineNavigation.Create(Window));
  Window.Controls.InsertFront(Viewport);

  Box := TCastleBox.Create(Window);
  Box.Material := pmUnlit;
  Box.Color := Vector4(0.2, 0.5, 1, 1);
  Viewport.Items.Add(Box);
  Viewport.Items.Add(TRing.Create(Window));

  Window.Open;
  if ParamCount = 0 then Application.Run else Window.SaveScreen(ParamStr(1));
  Window.Close;
end.
