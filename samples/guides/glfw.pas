// The few functions of GLFW that the guides call, in place of an engine's own window and input.
unit glfw;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}

interface

const
  Lib = {$IFDEF MSWINDOWS}'glfw3.dll'{$ELSE}'glfw'{$ENDIF};
  GLFW_CLIENT_API = $22001;
  GLFW_NO_API = 0;
  GLFW_STICKY_KEYS = $33002;
  GLFW_KEY_ESCAPE = 256;

type
  // kakan takes its GL loader as a method.
  TGl = class
    class function Find(const Name: string): Pointer;
  end;

function glfwInit: LongBool; cdecl; external Lib;
procedure glfwTerminate; cdecl; external Lib;
procedure glfwWindowHint(Hint, Value: Integer); cdecl; external Lib;
function glfwCreateWindow(Width, Height: Integer; Title: PAnsiChar; Monitor, Share: Pointer): Pointer; cdecl;
  external Lib;
function glfwWindowShouldClose(Window: Pointer): LongBool; cdecl; external Lib;
procedure glfwGetFramebufferSize(Window: Pointer; out Width, Height: Integer); cdecl; external Lib;
procedure glfwPollEvents; cdecl; external Lib;
procedure glfwSetInputMode(Window: Pointer; Mode, Value: Integer); cdecl; external Lib;
function glfwGetKey(Window: Pointer; Key: Integer): LongBool; cdecl; external Lib;
procedure glfwMakeContextCurrent(Window: Pointer); cdecl; external Lib;
function glfwGetProcAddress(Name: PAnsiChar): Pointer; cdecl; external Lib;
procedure glfwSwapBuffers(Window: Pointer); cdecl; external Lib;
{$IFDEF MSWINDOWS}
function glfwGetWin32Window(Window: Pointer): NativeUInt; cdecl; external Lib;
{$ELSE}
function glfwGetX11Display: Pointer; cdecl; external Lib;
function glfwGetX11Window(Window: Pointer): NativeUInt; cdecl; external Lib;
{$ENDIF}

implementation

uses
  Math;

class function TGl.Find(const Name: string): Pointer;
begin
  Result := glfwGetProcAddress(PAnsiChar(AnsiString(Name)));
end;

initialization
  // Drivers divide by zero. kakan masks that in its own calls, but GLFW's and the engine's reach them too.
  SetExceptionMask([Low(TFPUException)..High(TFPUException)]);
end.
