// The window's input in a sample with two threads. The render thread gathers it, and logic takes it.
unit inputs;

{$MODE OBJFPC}{$MODESWITCH ADVANCEDRECORDS}

interface

const
  KeySpace = 32;

type
  TInput = record
    Aspect: Double;
    PixelHeight: Integer;
    // Each press is given once.
    Keys: array of Integer;
    IsClosing: Boolean;
    function Has(Key: Integer): Boolean;
  end;

procedure GatherInput;
function TakeInput: TInput;
function IsClosing: Boolean;
procedure SetClosing;

implementation

uses
  window;

var
  Lock: TRTLCriticalSection;
  Shared: TInput;

function TInput.Has(Key: Integer): Boolean;
var
  Pressed: Integer;
begin
  Result := False;
  for Pressed in Keys do Result := Result or (Pressed = Key);
end;

procedure GatherInput;
var
  Key: Integer;
begin
  if not PollWindow then SetClosing;
  EnterCriticalSection(Lock);
  Shared.Aspect := Aspect;
  Shared.PixelHeight := PixelHeight;
  for Key := 0 to LastKey do
    if WasPressed(Key) then Insert(Key, Shared.Keys, Length(Shared.Keys));
  LeaveCriticalSection(Lock);
end;

function TakeInput: TInput;
begin
  EnterCriticalSection(Lock);
  Result := Shared;
  Shared.Keys := nil;
  LeaveCriticalSection(Lock);
end;

function IsClosing: Boolean;
begin
  EnterCriticalSection(Lock);
  Result := Shared.IsClosing;
  LeaveCriticalSection(Lock);
end;

procedure SetClosing;
begin
  EnterCriticalSection(Lock);
  Shared.IsClosing := True;
  LeaveCriticalSection(Lock);
end;

initialization
  InitCriticalSection(Lock);
finalization
  DoneCriticalSection(Lock);
end.
