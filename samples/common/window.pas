// A kakan context on a GLFW window, or with no window where there is no display.
unit window;

{$MODE OBJFPC}{$H+}

interface

uses
  SysUtils, kakan, sample;

const
  KeyTab = 258;
  KeyRight = 262;
  KeyLeft = 263;
  KeyDown = 264;
  KeyUp = 265;
  KeyF12 = 301;
  LastKey = 511;

var
  Context: TKakanContext;
  Surface: TKakanSurface;
  // Seconds since the start. With --frames, each frame is exactly a sixtieth.
  Seconds: Double;
  Aspect: Double;
  PixelHeight: Integer;
  // How far the mouse has been dragged, in pixels, and the wheel turned, in notches.
  DragX, DragY, Wheel: Double;

// Reports an error of kakan's in one line, and closes the window however Run ends.
procedure RunSample(Run: TProcedure);
// WritesAFile says that the sample has an output of its own, and needs no default screenshot.
procedure OpenWindow(WritesAFile: Boolean = False);
// Gives the picture this size, unless a window or --size decides it.
procedure SuggestSize(Width, Height: Cardinal);
// Reads the input, and says whether to draw another frame.
function NextFrame: Boolean;
// Ends a frame, in a sample with one thread.
procedure SubmitAndRender(Recorder: TKakanRecorder);
// In place of NextFrame, for a sample that counts its own frames: says whether the window stays open.
function PollWindow: Boolean;
// Whether the key was pressed since the previous frame.
function WasPressed(Key: Integer): Boolean;
// Whether the key is down now. Without a window, none is.
function IsHeld(Key: Integer): Boolean;

implementation

const
  Glfw = {$IFDEF WINDOWS}'glfw3'{$ELSE}'glfw'{$ENDIF};
  GLFW_CLIENT_API = $22001;
  KeyEscape = 256;

function glfwInit: Integer; cdecl; external Glfw;
procedure glfwTerminate; cdecl; external Glfw;
procedure glfwWindowHint(Hint, Value: Integer); cdecl; external Glfw;
function glfwCreateWindow(Width, Height: Integer; Title: PAnsiChar; Monitor, Share: Pointer): Pointer; cdecl;
  external Glfw;
{$IFDEF WINDOWS}
function glfwGetWin32Window(Handle: Pointer): NativeUInt; cdecl; external Glfw;
{$ELSE}
function glfwGetX11Display: Pointer; cdecl; external Glfw;
function glfwGetX11Window(Handle: Pointer): NativeUInt; cdecl; external Glfw;
{$ENDIF}
function glfwSetScrollCallback(Handle, Callback: Pointer): Pointer; cdecl; external Glfw;
procedure glfwPollEvents; cdecl; external Glfw;
function glfwGetTime: Double; cdecl; external Glfw;
procedure glfwGetFramebufferSize(Handle: Pointer; out Width, Height: Integer); cdecl; external Glfw;
procedure glfwGetCursorPos(Handle: Pointer; out X, Y: Double); cdecl; external Glfw;
function glfwGetMouseButton(Handle: Pointer; Button: Integer): Integer; cdecl; external Glfw;
function glfwGetKey(Handle: Pointer; Key: Integer): Integer; cdecl; external Glfw;
function glfwSetKeyCallback(Handle, Callback: Pointer): Pointer; cdecl; external Glfw;
function glfwWindowShouldClose(Handle: Pointer): Integer; cdecl; external Glfw;

var
  Handle: Pointer;
  Frame: Cardinal;
  MouseX, MouseY: Double;
  WasDown, IsFinal: Boolean;
  Pressed: array[0..LastKey] of Boolean;

procedure OnScroll(Sender: Pointer; Across, Notches: Double); cdecl;
begin
  Wheel := Wheel + Notches;
end;

procedure OnKey(Sender: Pointer; Key, Code, Action, Modifiers: Integer); cdecl;
begin
  if (Action = 1) and (Key >= 0) and (Key <= High(Pressed)) then Pressed[Key] := True;
end;

function WasPressed(Key: Integer): Boolean;
begin
  Result := Pressed[Key];
end;

function IsHeld(Key: Integer): Boolean;
begin
  Result := (Handle <> nil) and (glfwGetKey(Handle, Key) <> 0);
end;

procedure OpenWindow(WritesAFile: Boolean);
var
  First: TKakanSurfaceDesc;
  Desc: TKakanContextDesc;
begin
  KakanInit(First, SizeOf(First));
  First.width := Options.Width;
  First.height := Options.Height;
  // An absurd size is left for kakan to refuse, since the window system would only abort.
  if not Options.Headless and (First.width < 32768) and (First.height < 32768) and (glfwInit <> 0) then
  begin
    glfwWindowHint(GLFW_CLIENT_API, 0);
    Handle := glfwCreateWindow(First.width, First.height, PAnsiChar(Options.Name), nil, nil);
  end;
  if Handle <> nil then
  begin
    {$IFDEF WINDOWS}
    First.window_system := KAKAN_WINDOW_WIN32;
    First.window := glfwGetWin32Window(Handle);
    {$ELSE}
    First.window_system := KAKAN_WINDOW_X11;
    First.display := glfwGetX11Display;
    First.window := glfwGetX11Window(Handle);
    {$ENDIF}
    glfwSetScrollCallback(Handle, @OnScroll);
    glfwSetKeyCallback(Handle, @OnKey);
  end
  else
    GoHeadless(WritesAFile);
  KakanInit(Desc, SizeOf(Desc));
  Desc.backend := Options.Backend;
  // For captures, and to outlive a lost device.
  Desc.flags := KAKAN_CONTEXT_RETAIN;
  Desc.surface := @First;
  KakanCheck(kakan_context_create(@Desc, @Context));
  KakanCheck(kakan_context_get_surface(Context, @Surface));
  Aspect := Options.Width / Options.Height;
  PixelHeight := Options.Height;
end;

procedure SuggestSize(Width, Height: Cardinal);
begin
  if (Handle <> nil) or HasFlag('--size') then Exit;
  KakanCheck(kakan_surface_resize(Surface, Width, Height));
  Aspect := Width / Height;
  PixelHeight := Height;
end;

procedure ReadInput;
var
  Width, Height: Integer;
  X, Y: Double;
  IsDown: Boolean;
begin
  FillChar(Pressed, SizeOf(Pressed), 0);
  glfwPollEvents;
  glfwGetFramebufferSize(Handle, Width, Height);
  KakanCheck(kakan_surface_resize(Surface, Width, Height));
  if (Width > 0) and (Height > 0) then Aspect := Width / Height;
  PixelHeight := Height;
  glfwGetCursorPos(Handle, X, Y);
  IsDown := glfwGetMouseButton(Handle, 0) <> 0;
  if IsDown and WasDown then
  begin
    DragX := DragX + X - MouseX;
    DragY := DragY + Y - MouseY;
  end;
  MouseX := X;
  MouseY := Y;
  WasDown := IsDown;
  IsFinal := IsFinal or (glfwWindowShouldClose(Handle) <> 0) or WasPressed(KeyEscape);
end;

function NextFrame: Boolean;
begin
  Result := not IsFinal;
  if IsFinal then Exit;
  if Options.Frames <> 0 then Seconds := Frame / 60 else Seconds := glfwGetTime;
  Inc(Frame);
  IsFinal := Frame = Options.Frames;
  if Handle <> nil then ReadInput;
  if IsFinal or WasPressed(KeyF12) then Capture(Context, IsFinal);
end;

procedure SubmitAndRender(Recorder: TKakanRecorder);
begin
  KakanCheck(kakan_frame_submit(Context, @Recorder, 1, KAKAN_WAIT_FOREVER));
  KakanCheck(kakan_frame_render(Context, 0));
end;

function PollWindow: Boolean;
begin
  if Handle <> nil then ReadInput;
  Result := not IsFinal;
end;

procedure Ignore(Event: PKakanEvent; User: Pointer); cdecl;
begin
end;

// The context goes before its window does.
procedure CloseWindow;
begin
  // After a failure, do not report the remaining resources as leaks.
  if ExitCode <> 0 then kakan_event_set_callback(Context, @Ignore, nil);
  if Context.id <> 0 then kakan_context_destroy(Context);
  glfwTerminate;
end;

procedure RunSample(Run: TProcedure);
begin
  AddExitProc(@CloseWindow);
  try
    Run;
  except
    on Error: EKakanError do Fail(Format('%s (%s)', [Error.Message, kakan_status_name(Error.Status)]));
  end;
end;

end.
