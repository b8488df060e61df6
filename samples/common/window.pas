// A kakan context on a GLFW window, or with no window where there is no display.
unit window;

{$MODE OBJFPC}{$H+}

interface

uses
  SysUtils, kakan_typed, sample;

const
  KeyTab = 258;
  KeyRight = 262;
  KeyLeft = 263;
  KeyDown = 264;
  KeyUp = 265;
  KeyF12 = 301;
  LastKey = 511;

var
  Context: TKContext;
  Surface: TKSurface;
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
  First: TKSurfaceDesc;
  Desc: TKContextDesc;
begin
  First := Default(TKSurfaceDesc);
  First.Width := Options.Width;
  First.Height := Options.Height;
  // An absurd size is left for kakan to refuse, since the window system would only abort.
  if not Options.Headless and (First.Width < 32768) and (First.Height < 32768) and (glfwInit <> 0) then
  begin
    glfwWindowHint(GLFW_CLIENT_API, 0);
    Handle := glfwCreateWindow(First.Width, First.Height, PAnsiChar(Options.Name), nil, nil);
  end;
  if Handle <> nil then
  begin
    {$IFDEF WINDOWS}
    First.WindowSystem := kWindowWin32;
    First.Window := glfwGetWin32Window(Handle);
    {$ELSE}
    First.WindowSystem := kWindowX11;
    First.Display := glfwGetX11Display;
    First.Window := glfwGetX11Window(Handle);
    {$ENDIF}
    glfwSetScrollCallback(Handle, @OnScroll);
    glfwSetKeyCallback(Handle, @OnKey);
  end
  else
    GoHeadless(WritesAFile);
  Desc := Default(TKContextDesc);
  Desc.Backend := Options.Backend;
  // For captures, and to outlive a lost device.
  Desc.Flags := [kContextRetain];
  Desc.Surface := First;
  Context := TKContext.Create(Desc);
  Surface := Context.GetSurface;
  Aspect := Options.Width / Options.Height;
  PixelHeight := Options.Height;
end;

procedure SuggestSize(Width, Height: Cardinal);
begin
  if (Handle <> nil) or HasFlag('--size') then Exit;
  Surface.Resize(Width, Height);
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
  Surface.Resize(Width, Height);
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

function PollWindow: Boolean;
begin
  if Handle <> nil then ReadInput;
  Result := not IsFinal;
end;

type
  TSilence = class
    procedure Ignore(const Event: TKEvent);
  end;

procedure TSilence.Ignore(const Event: TKEvent);
begin
end;

// The context goes before its window does.
procedure CloseWindow;
begin
  // After a failure, do not report the remaining resources as leaks.
  if (Context.Id <> 0) and (ExitCode <> 0) then Context.SetEventCallback(@TSilence(nil).Ignore);
  if Context.Id <> 0 then Context.Destroy;
  glfwTerminate;
end;

procedure RunSample(Run: TProcedure);
begin
  AddExitProc(@CloseWindow);
  KOnException := @Fail;
  try
    Run;
  except
    on Error: EKError do Fail(Format('%s (%s)', [Error.Message, KStatusName(Error.Code)]));
  end;
end;

end.
