// A control for Lazarus that kakan draws: drop it on a form, and record jobs in OnDraw. Call Invalidate for
// another frame. It works on GTK 2, Qt 5 with X11, and Win32.
// Licence: MIT OR Apache-2.0.
unit kakan_control;

{$MODE OBJFPC}{$H+}

interface

uses
  Classes, SysUtils, Types, Controls, Graphics, LCLType, LMessages, kakan_typed, kakan_math;

type
  TKakanControl = class;

  TKakanNotify = procedure(Sender: TKakanControl) of object;
  // The recorder has a target on the control, which is cleared to its Color.
  TKakanDraw = procedure(Sender: TKakanControl; Recorder: TKRecorder) of object;

  // It lasts for as long as any control that has drawn with it.
  TKakanSharedContext = class
    Context: TKContext;
    Recorder: TKRecorder;
    Users: Integer;
  end;

  TKakanControl = class(TCustomControl)
  private
    FShared: TKakanSharedContext;
    FSurface: TKSurface;
    FWindow: TKSurfaceDesc;
    FSharesWith: TKakanControl;
    FBackend: TKBackend;
    FFlags: TKContextFlags;
    FSamples: Cardinal;
    FVsync: TKVsync;
    FOnStart, FOnStop: TKakanNotify;
    FOnDraw: TKakanDraw;
    FHasStarted, FIsDrawing: Boolean;
    function GetContext: TKContext;
    procedure SetSharesWith(Other: TKakanControl);
    function Join(const Window: TKSurfaceDesc): Boolean;
    procedure Start;
    procedure FollowWindow;
    procedure DropSurface;
    procedure DrawFrame;
  protected
    procedure CreateWnd; override;
    procedure DestroyWnd; override;
    procedure Notification(Component: TComponent; Operation: TOperation); override;
    procedure WMPaint(var Message: TLMPaint); message LM_PAINT;
    class function GetControlClassDefaultSize: TSize; override;
  public
    procedure BeforeDestruction; override;
    procedure EraseBackground(Device: HDC); override;
    procedure Invalidate; override;
    // Its Id is 0 until OnStart.
    property Context: TKContext read GetContext;
    // For a target of your own in OnDraw. It is another one after the control's handle is made anew.
    property Surface: TKSurface read FSurface;
    // These count the screen's pixels, of which a scaled desktop has more than Width and Height say.
    property PixelWidth: Cardinal read FWindow.Width;
    property PixelHeight: Cardinal read FWindow.Height;
  published
    // These five count only before the first frame. Backend and Flags are those of the control that is shared with.
    property SharesWith: TKakanControl read FSharesWith write SetSharesWith;
    property Backend: TKBackend read FBackend write FBackend default kBackendAuto;
    property Flags: TKContextFlags read FFlags write FFlags default [];
    property Samples: Cardinal read FSamples write FSamples default 0;
    property Vsync: TKVsync read FVsync write FVsync default kVsyncOn;
    // Make resources here. It comes once, before this control or any that shares with it draws.
    property OnStart: TKakanNotify read FOnStart write FOnStart;
    property OnDraw: TKakanDraw read FOnDraw write FOnDraw;
    // Destroy them here. It comes when the control is freed.
    property OnStop: TKakanNotify read FOnStop write FOnStop;
    property Align;
    property Anchors;
    property BorderSpacing;
    property Color;
    property Constraints;
    property Enabled;
    property PopupMenu;
    property TabOrder;
    property TabStop;
    property Visible;
    property OnClick;
    property OnDblClick;
    property OnKeyDown;
    property OnKeyUp;
    property OnMouseDown;
    property OnMouseMove;
    property OnMouseUp;
    property OnMouseWheel;
    property OnResize;
  end;

procedure Register;

implementation

uses
  kakan_widgets;

procedure Register;
begin
  RegisterComponents('kakan', [TKakanControl]);
end;

class function TKakanControl.GetControlClassDefaultSize: TSize;
begin
  Result.CX := 320;
  Result.CY := 200;
end;

function TKakanControl.GetContext: TKContext;
begin
  if FShared = nil then Result := Default(TKContext) else Result := FShared.Context;
end;

procedure TKakanControl.SetSharesWith(Other: TKakanControl);
var
  Along: TKakanControl;
begin
  Along := Other;
  while (Along <> nil) and (Along <> Self) do Along := Along.FSharesWith;
  if Along = Self then raise EKError.Create(kErrorInvalidValue, 'SharesWith would lead round in a circle');
  FSharesWith := Other;
  if Other <> nil then Other.FreeNotification(Self);
end;

procedure TKakanControl.Notification(Component: TComponent; Operation: TOperation);
begin
  inherited Notification(Component, Operation);
  if (Operation = opRemove) and (Component = FSharesWith) then FSharesWith := nil;
end;

// Gets a context. It says whether that is new, and so has Window as its first surface.
function TKakanControl.Join(const Window: TKSurfaceDesc): Boolean;
var
  Desc: TKContextDesc;
  Made: TKContext;
begin
  if FShared <> nil then Exit(False);
  Result := True;
  if FSharesWith <> nil then
  begin
    Result := FSharesWith.Join(Window);
    FShared := FSharesWith.FShared;
  end
  else
  begin
    Desc := Default(TKContextDesc);
    Desc.Backend := FBackend;
    Desc.Flags := FFlags;
    Desc.Surface := Window;
    Made := TKContext.Create(Desc);
    FShared := TKakanSharedContext.Create;
    FShared.Context := Made;
    FShared.Recorder := Made.CreateRecorder;
  end;
  Inc(FShared.Users);
end;

procedure TKakanControl.Start;
begin
  if FHasStarted or (FShared = nil) then Exit;
  if FSharesWith <> nil then FSharesWith.Start;
  FHasStarted := True;
  if Assigned(FOnStart) then FOnStart(Self);
end;

procedure TKakanControl.FollowWindow;
var
  Window: TKSurfaceDesc;
begin
  Window := WindowOf(Self);
  Window.Samples := FSamples;
  Window.Vsync := FVsync;
  Window.Flags := [kSurfaceStencil];
  Window.DebugLabel := Name;
  if Window.Window <> FWindow.Window then DropSurface;
  if FSurface.Id <> 0 then
    FSurface.Resize(Window.Width, Window.Height)
  else if Join(Window) then
    FSurface := Context.GetSurface
  else
    FSurface := Context.CreateSurface(Window);
  FWindow := Window;
end;

// The flush has kakan let go of the window while that is still there.
procedure TKakanControl.DropSurface;
begin
  if FSurface.Id = 0 then Exit;
  FSurface.Destroy;
  FSurface := Default(TKSurface);
  Context.Flush;
end;

procedure TKakanControl.DrawFrame;
var
  Target: TKTargetDesc;
  Back: TColor;
begin
  FollowWindow;
  Start;
  Back := ColorToRGB(GetColorResolvingParent);
  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetClearColor, kTargetClearDepth, kTargetClearStencil, kTargetClearAlways];
  Target.Surface := FSurface;
  Target.ClearColor := KColor(Red(Back) / 255, Green(Back) / 255, Blue(Back) / 255);
  // An exception may have left the frame before half recorded.
  FShared.Recorder.Reset;
  FShared.Recorder.NewTarget(Target);
  if Assigned(FOnDraw) then FOnDraw(Self, FShared.Recorder);
  Context.ShowFrame(FShared.Recorder);
end;

procedure TKakanControl.WMPaint(var Message: TLMPaint);
begin
  if csDesigning in ComponentState then
    inherited WMPaint(Message)
  else if not FIsDrawing and not (csDestroying in ComponentState) then
    try
      // A message box in OnDraw would have the control painted again.
      FIsDrawing := True;
      DrawFrame;
    finally
      FIsDrawing := False;
    end;
end;

procedure TKakanControl.EraseBackground(Device: HDC);
begin
  if csDesigning in ComponentState then inherited EraseBackground(Device);
end;

procedure TKakanControl.Invalidate;
begin
  inherited Invalidate;
  if HandleAllocated and not (csDesigning in ComponentState) then RequestPaint(Self);
end;

procedure TKakanControl.CreateWnd;
begin
  inherited CreateWnd;
  if not (csDesigning in ComponentState) then TakeOverPainting(Self);
end;

procedure TKakanControl.DestroyWnd;
begin
  DropSurface;
  inherited DestroyWnd;
end;

procedure TKakanControl.BeforeDestruction;
begin
  inherited BeforeDestruction;
  if FShared = nil then Exit;
  if FHasStarted and Assigned(FOnStop) then FOnStop(Self);
  DropSurface;
  Dec(FShared.Users);
  if FShared.Users = 0 then
  begin
    Context.Destroy;
    FShared.Free;
  end;
  FShared := nil;
end;

end.
