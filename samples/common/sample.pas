// What every Pascal sample shares: its flags, its errors, and the files that it writes.
unit sample;

{$MODE OBJFPC}{$H+}

interface

uses
  SysUtils, kakan_typed;

type
  TFlag = record
    Name: string;
    // Empty for a flag that takes none.
    Argument: string;
    Help: string;
  end;

  TOptions = record
    // The name of the program.
    Name: string;
    Backend: TKBackend;
    Headless: Boolean;
    Width, Height: Cardinal;
    // 0 runs until the window is closed.
    Frames: Cardinal;
    Screenshot, Stats, Capture: string;
  end;

var
  Options: TOptions;

// Reads the command line, or exits.
procedure ParseFlags(const Name, Purpose: string; const Own: array of TFlag);
function HasFlag(const Name: string): Boolean;
function FlagText(const Name: string; const Default: string = ''): string;
function FlagNumber(const Name: string; Least, Default: Cardinal; Most: Cardinal = High(Cardinal)): Cardinal;
// Leaves Width and Height as they are if the flag is not given.
procedure FlagSize(const Name: string; var Width, Height: Cardinal);

// The folder of this program.
function Home: string;

// Prints one line and exits with status 1.
procedure Fail(const Text: string);
procedure SaveText(const Path, Text: string);

// Sets up a run with no window: one frame by default, and a screenshot unless another file is written.
procedure GoHeadless(WritesAFile: Boolean);

// Has the next frame captured: the final one, or one at which the player pressed F12.
procedure Capture(Context: TKContext; IsFinal: Boolean);

// Takes the oldest event, if there is one, and says where a capture went.
function NextEvent(Context: TKContext; out Event: TKEvent): Boolean;

// kakan has said why on stderr already.
procedure HaltIfJobsDropped(Context: TKContext);

// Writes the screenshot and the statistics. More is further JSON members, each after a comma.
procedure Finish(Context: TKContext; const More: string);

implementation

const
  Backends: array[TKBackend] of string = ('auto', 'vulkan', 'gl', 'gles', 'gl21', 'gles2', 'null');
  Common: array[0..7] of TFlag = (
    (Name: '--backend'; Argument: 'NAME'; Help: 'auto, vulkan, gl, gles, gl21, gles2 or null'),
    (Name: '--headless'; Argument: ''; Help: 'open no window'),
    (Name: '--size'; Argument: 'WxH'; Help: 'the picture''s size (1280x720)'),
    (Name: '--frames'; Argument: 'N'; Help: 'stop after N frames'),
    (Name: '--screenshot'; Argument: 'FILE.png'; Help: 'save the last frame'),
    (Name: '--stats'; Argument: 'FILE.json'; Help: 'save the last frame''s counters'),
    (Name: '--capture'; Argument: 'FILE'; Help: 'save the last frame for kakan-tool, as F12 does the next'),
    (Name: '--help'; Argument: ''; Help: 'show this'));

var
  // The flags that were given, each with its value as the Argument.
  Given: array of TFlag;

{$IFDEF WINDOWS}
function GetCommandLineW: PWideChar; stdcall; external 'kernel32';
function CommandLineToArgvW(Line: PWideChar; out Count: Integer): PPWideChar; stdcall; external 'shell32';

// ParamStr and argv are in the system's code page, which lacks many letters.
function Arguments: TStringArray;
var
  Words: PPWideChar;
  Count, I: Integer;
begin
  SetMultiByteConversionCodePage(CP_UTF8);
  SetTextCodePage(Output, CP_UTF8);
  SetTextCodePage(StdErr, CP_UTF8);
  Words := CommandLineToArgvW(GetCommandLineW, Count);
  Result := nil;
  for I := 0 to Count - 1 do Insert(string(UTF8Encode(UnicodeString(Words[I]))), Result, I);
end;

function GetModuleFileNameW(Module: THandle; Name: PWideChar; Size: Cardinal): Cardinal; stdcall;
  external 'kernel32';

function Home: string;
var
  Name: array[0..32767] of WideChar;
begin
  GetModuleFileNameW(0, @Name[0], Length(Name));
  Result := ExtractFileDir(string(UTF8Encode(UnicodeString(Name))));
end;
{$ELSE}
function Arguments: TStringArray;
var
  I: Integer;
begin
  Result := nil;
  for I := 0 to argc - 1 do Insert(string(argv[I]), Result, I);
end;

function Home: string;
begin
  Result := ExtractFileDir(ParamStr(0));
end;
{$ENDIF}

procedure Fail(const Text: string);
begin
  WriteLn(StdErr, Options.Name, ': ', Text.Replace(#10, ' ').Replace(#13, ' '));
  Halt(1);
end;

function Find(const Name: string; const Flags: array of TFlag): Integer;
begin
  Result := High(Flags);
  while (Result >= 0) and (Flags[Result].Name <> Name) do Dec(Result);
end;

function HasFlag(const Name: string): Boolean;
begin
  Result := Find(Name, Given) >= 0;
end;

function FlagText(const Name, Default: string): string;
begin
  if HasFlag(Name) then Result := Given[Find(Name, Given)].Argument else Result := Default;
end;

function IsNumber(const Text: string; Least: Cardinal; out Number: Cardinal): Boolean;
var
  Digit: Char;
begin
  Result := (Length(Text) in [1..10]);
  for Digit in Text do Result := Result and (Digit in ['0'..'9']);
  Result := Result and (StrToInt64(Text) >= Least) and (StrToInt64(Text) <= High(Cardinal));
  if Result then Number := StrToInt64(Text);
end;

function FlagNumber(const Name: string; Least, Default, Most: Cardinal): Cardinal;
begin
  Result := Default;
  if HasFlag(Name) and not IsNumber(FlagText(Name), Least, Result) then
    Fail(Format('%s needs a whole number from %d up, not "%s"', [Name, Least, FlagText(Name)]));
  if Result > Most then Fail(Format('%s is %d at most, not %s', [Name, Most, FlagText(Name)]));
end;

procedure FlagSize(const Name: string; var Width, Height: Cardinal);
var
  Size: TStringArray;
begin
  if not HasFlag(Name) then Exit;
  Size := FlagText(Name).Split('x');
  if (Length(Size) <> 2) or not IsNumber(Size[0], 1, Width) or not IsNumber(Size[1], 1, Height) then
    Fail(Format('%s needs WxH, such as 64x48, not "%s"', [Name, FlagText(Name)]));
end;

procedure ParseFlags(const Name, Purpose: string; const Own: array of TFlag);
var
  Known: array of TFlag = nil;
  Flag: TFlag;
  Words: TStringArray;
  I: Integer = 1;
begin
  Options.Name := Name;
  Words := Arguments;
  for Flag in Own do Insert(Flag, Known, Length(Known));
  for Flag in Common do Insert(Flag, Known, Length(Known));
  while I < Length(Words) do
  begin
    if Find(Words[I], Known) < 0 then Fail(Format('unknown flag "%s"; try --help', [Words[I]]));
    Flag := Known[Find(Words[I], Known)];
    if Flag.Argument <> '' then
    begin
      Inc(I);
      if I = Length(Words) then Fail(Flag.Name + ' needs ' + Flag.Argument);
      Flag.Argument := Words[I];
    end;
    Insert(Flag, Given, Length(Given));
    Inc(I);
  end;
  if HasFlag('--help') then
  begin
    WriteLn(Name, ': ', Purpose, LineEnding);
    for Flag in Known do WriteLn(Format('  %-23s %s', [Flag.Name + ' ' + Flag.Argument, Flag.Help]));
    Halt(0);
  end;

  while Backends[Options.Backend] <> FlagText('--backend', 'auto') do
  begin
    if Options.Backend = High(Backends) then
      Fail(Format('--backend needs %s, not "%s"', [Common[0].Help, FlagText('--backend')]));
    Inc(Options.Backend);
  end;
  Options.Width := 1280;
  Options.Height := 720;
  FlagSize('--size', Options.Width, Options.Height);
  Options.Frames := FlagNumber('--frames', 1, 0);
  Options.Headless := HasFlag('--headless');
  Options.Screenshot := FlagText('--screenshot');
  Options.Stats := FlagText('--stats');
  Options.Capture := FlagText('--capture');
end;

procedure SaveText(const Path, Text: string);
var
  Handle: THandle;
  Partial, Cause: string;
  IsWritten: Boolean;
begin
  // An old file is replaced only once the new one is whole.
  Partial := Path;
  if Copy(Path, 1, 5) <> '/dev/' then Partial := Path + '.partial';
  Handle := FileCreate(Partial);
  IsWritten := (Handle <> feInvalidHandle) and (FileWrite(Handle, PChar(Text)^, Length(Text)) = Length(Text));
  if Handle <> feInvalidHandle then FileClose(Handle);
  {$IFDEF WINDOWS}
  if IsWritten then DeleteFile(Path);
  {$ENDIF}
  if IsWritten and ((Partial = Path) or RenameFile(Partial, Path)) then Exit;
  Cause := SysErrorMessage(GetLastOSError);
  if Partial <> Path then DeleteFile(Partial);
  Fail(Format('cannot write "%s": %s', [Path, Cause]));
end;

procedure GoHeadless(WritesAFile: Boolean);
begin
  Options.Headless := True;
  if Options.Frames = 0 then Options.Frames := 1;
  if (Options.Screenshot = '') and (Options.Stats = '') and (Options.Capture = '') and not WritesAFile then
    Options.Screenshot := Options.Name + '.png';
end;

procedure Capture(Context: TKContext; IsFinal: Boolean);
begin
  if IsFinal and HasFlag('--capture') then Context.CaptureFrame(Options.Capture);
  if not IsFinal then
    try
      Context.CaptureFrame(Options.Name + '.capture');
    except
      on Error: EKError do WriteLn(Error.Message);
    end;
end;

function NextEvent(Context: TKContext; out Event: TKEvent): Boolean;
begin
  Result := Context.PollEvent(Event);
  if Event.Kind <> kEventCaptured then Exit;
  // kakan has said why on stderr already.
  if Event.Status <> kOk then Halt(1);
  WriteLn('Wrote ', Event.Message);
end;

function Escaped(const Text: string): string;
var
  Letter: Char;
begin
  Result := '';
  for Letter in Text do
    if Letter in [#0..#31, '"', '\'] then
      Result := Result + '\u' + IntToHex(Ord(Letter), 4)
    else
      Result := Result + Letter;
end;

procedure HaltIfJobsDropped(Context: TKContext);
begin
  if Context.GetStats.DroppedJobs > 0 then Halt(1);
end;

procedure Finish(Context: TKContext; const More: string);
var
  Info: TKContextInfo;
  Stats: TKStats;
  Event: TKEvent;
begin
  while NextEvent(Context, Event) do ;
  Info := Context.GetInfo;
  if (Info.Backend <> kBackendVulkan) and (Info.PassedOver <> '') then
    WriteLn('Drew with ', Info.BackendName, '; passed over ', Info.PassedOver);
  if Options.Stats <> '' then
  begin
    Stats := Context.GetStats;
    SaveText(Options.Stats, Format(
      '{"backend": "%s", "device": "%s", "frames": %d, "jobs": %d, "dropped_jobs": %d, ' +
      '"instances": %d, "draw_calls": %d, "window": %s%s}'#10,
      [Info.BackendName, Escaped(Info.DeviceName), Stats.Frames, Stats.Jobs, Stats.DroppedJobs,
       Stats.Instances, Stats.DrawCalls, BoolToStr(Options.Headless, 'false', 'true'), More]));
  end;
  if Options.Screenshot <> '' then
  begin
    Context.GetSurface.SavePng(Options.Screenshot);
    WriteLn('Wrote ', Options.Screenshot);
  end;
end;

end.
