// What the player asks for. The render thread gathers it, and the logic thread takes it.
unit controls;

{$MODE OBJFPC}{$H+}

interface

type
  TInput = record
    // Milliseconds of tasks, and layers of aurora.
    CpuLoad, GpuLoad: Integer;
    Aspect: Double;
    PixelHeight: Integer;
    WantsStall, WantsCapture, IsClosing: Boolean;
  end;

var
  // These do not change once the threads run.
  StallAt, StallMs: Cardinal;

procedure ReadControlFlags;
procedure GatherInput;
// Each press of a key is given once.
function TakeInput: TInput;
function IsClosing: Boolean;
// Either thread ends both loops with this.
procedure StopLoops;

implementation

uses
  Math, kakan, sample, window, shaders;

const
  MostCpuLoad = 1000;
  KeySpace = 32;
  KeyRight = 262;
  KeyLeft = 263;
  KeyDown = 264;
  KeyUp = 265;
  KeyF12 = 301;

var
  Lock: TRTLCriticalSection;
  Shared: TInput;

procedure ReadControlFlags;
begin
  Shared.CpuLoad := FlagNumber('--cpu-load', 0, 0, MostCpuLoad);
  Shared.GpuLoad := FlagNumber('--gpu-load', 0, 0, MostAuroraLayers);
  StallAt := FlagNumber('--stall-at', 1, 0);
  StallMs := FlagNumber('--stall-ms', 0, 2000);
end;

// One key doubles a load, and the other halves it.
procedure Adjust(var Load: Integer; More, Less, Most: Integer);
begin
  if WasPressed(More) then Load := EnsureRange(Load * 2, 1, Most);
  if WasPressed(Less) then Load := Load div 2;
end;

procedure GatherInput;
var
  IsOpen: Boolean;
begin
  IsOpen := PollWindow;
  EnterCriticalSection(Lock);
  Adjust(Shared.CpuLoad, KeyRight, KeyLeft, MostCpuLoad);
  Adjust(Shared.GpuLoad, KeyUp, KeyDown, MostAuroraLayers);
  Shared.Aspect := Aspect;
  Shared.PixelHeight := PixelHeight;
  Shared.WantsStall := Shared.WantsStall or WasPressed(KeySpace);
  Shared.WantsCapture := Shared.WantsCapture or WasPressed(KeyF12);
  Shared.IsClosing := Shared.IsClosing or not IsOpen;
  LeaveCriticalSection(Lock);
end;

function TakeInput: TInput;
begin
  EnterCriticalSection(Lock);
  Result := Shared;
  Shared.WantsStall := False;
  Shared.WantsCapture := False;
  LeaveCriticalSection(Lock);
end;

function IsClosing: Boolean;
begin
  EnterCriticalSection(Lock);
  Result := Shared.IsClosing;
  LeaveCriticalSection(Lock);
end;

procedure StopLoops;
begin
  EnterCriticalSection(Lock);
  Shared.IsClosing := True;
  LeaveCriticalSection(Lock);
  kakan_pacing_set_stopped(Context, 1);
end;

initialization
  InitCriticalSection(Lock);
finalization
  DoneCriticalSection(Lock);
end.
