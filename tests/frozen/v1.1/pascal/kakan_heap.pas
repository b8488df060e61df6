// Lets an engine and every build of its game's library free each other's strings, arrays and objects.
// Name it first in the library's `uses`, so that it sees all that the library allocates. KakanAttach does the rest.
//
// A library allocates before it can attach, and its engine may be in C. Until it has the engine's memory manager, it
// takes blocks from its own heap, and marks each with the routine that frees it. That routine lasts, since a build
// that has attached is never unloaded.
// Licence: MIT OR Apache-2.0.
unit kakan_heap;

{$IFDEF FPC}{$MODE DELPHI}{$PACKRECORDS C}{$ENDIF}
{$RANGECHECKS OFF}{$OVERFLOWCHECKS OFF}

interface

const
  // As the version for a table's get_api, this asks a Pascal engine for its PKakanSharedHeap.
  KakanHeapQuery = $48454101;

type
  TKakanRaise = procedure(Text: PAnsiChar); cdecl;

  PKakanSharedHeap = ^TKakanSharedHeap;
  TKakanSharedHeap = record
    Allocate: function(Size: NativeUInt): Pointer; cdecl;
    Resize: function(Block: Pointer; Size: NativeUInt): Pointer; cdecl;
    Release: procedure(Block: Pointer); cdecl;
    SizeOfBlock: function(Block: Pointer): NativeUInt; cdecl;
    // Raises an exception in the build that attached last.
    RaiseInNewest: TKakanRaise;
    // The engine has been finalized, which happens before its libraries are.
    IsClosed: LongBool;
  end;

// For the engine, which from now on can free marked blocks too.
function KakanShareHeap: PKakanSharedHeap;
// For a game's library, which from now on stays loaded. Engines is nil if the engine has none to share.
procedure KakanJoinHeap(Engines: PKakanSharedHeap);

implementation

type
  PMark = ^TMark;
  TMark = record
    Release: procedure(Block: Pointer); cdecl;
    // The padding keeps a block aligned to 16 bytes.
    Size, Padding: NativeUInt;
    // The block's address, scrambled. Other managers have a size or a pointer in the word before a block.
    Seal: NativeUInt;
  end;

  TManager = {$IFDEF FPC}TMemoryManager{$ELSE}TMemoryManagerEx{$ENDIF};

const
  Scramble = NativeUInt({$IF SizeOf(Pointer) = 8}$6B616B616E9E3779{$ELSE}$6B619E37{$IFEND});

var
  // The manager that this module had before.
  Own: TManager;
  OwnHeap: TKakanSharedHeap;
  // Has the blocks with no mark.
  Heap: PKakanSharedHeap = @OwnHeap;
  IsShared, IsHooked: Boolean;

function OwnAllocate(Size: NativeUInt): Pointer; cdecl;
begin
  Result := Own.GetMem(Size);
end;

function OwnResize(Block: Pointer; Size: NativeUInt): Pointer; cdecl;
begin
  Result := Own.ReallocMem(Block, Size);
end;

procedure OwnRelease(Block: Pointer); cdecl;
begin
  Own.FreeMem(Block);
end;

function OwnSizeOfBlock(Block: Pointer): NativeUInt; cdecl;
begin
  Result := {$IFDEF FPC}Own.MemSize(Block){$ELSE}0{$ENDIF};
end;

// Nil for a block that has none.
function MarkOf(Block: Pointer): PMark;
begin
  Result := PMark(PAnsiChar(Block) - SizeOf(TMark));
  if Result^.Seal <> NativeUInt(Block) xor Scramble then Result := nil;
end;

function IsGone: Boolean;
begin
  Result := Heap^.IsClosed and (Heap <> @OwnHeap);
end;

function Allocate(Size: NativeUInt): Pointer;
var
  Mark: PMark;
begin
  if IsShared and not IsGone then Exit(Heap^.Allocate(Size));
  Mark := Own.GetMem(Size + SizeOf(TMark));
  if Mark = nil then Exit(nil);
  Result := PAnsiChar(Mark) + SizeOf(TMark);
  Mark^.Release := OwnRelease;
  Mark^.Size := Size;
  Mark^.Seal := NativeUInt(Result) xor Scramble;
end;

function AllocateZeroed(Size: NativeUInt): Pointer;
begin
  Result := Allocate(Size);
  if Result <> nil then FillChar(Result^, Size, 0);
end;

function SizeOfBlock(Block: Pointer): NativeUInt;
begin
  if MarkOf(Block) <> nil then Result := MarkOf(Block)^.Size else Result := Heap^.SizeOfBlock(Block);
end;

function Release(Block: Pointer): NativeUInt;
var
  Mark: PMark;
begin
  Result := 0;
  if Block = nil then Exit;
  Mark := MarkOf(Block);
  if Mark <> nil then
  begin
    Mark^.Seal := 0;
    Mark^.Release(Mark);
  end
  else if not IsGone then
    Heap^.Release(Block);
end;

function Resize(var Block: Pointer; Size: NativeUInt): Pointer;
var
  Kept: NativeUInt;
begin
  Result := nil;
  if (Block <> nil) and (Size > 0) and (MarkOf(Block) = nil) and not IsGone then
    Result := Heap^.Resize(Block, Size)
  else
  begin
    if Size > 0 then Result := Allocate(Size);
    if (Result <> nil) and (Block <> nil) then
    begin
      Kept := SizeOfBlock(Block);
      if Kept > Size then Kept := Size;
      Move(Block^, Result^, Kept);
    end;
    Release(Block);
  end;
  Block := Result;
end;

{$IFDEF FPC}
function ReleaseSized(Block: Pointer; Size: NativeUInt): NativeUInt;
begin
  Result := Release(Block);
end;
{$ELSE}
function ResizeByValue(Block: Pointer; Size: NativeUInt): Pointer;
begin
  Result := Resize(Block, Size);
end;
{$ENDIF}

procedure Hook;
var
  Hooks: TManager;
begin
  if IsHooked then Exit;
  IsHooked := True;
  GetMemoryManager(Own);
  OwnHeap.Allocate := OwnAllocate;
  OwnHeap.Resize := OwnResize;
  OwnHeap.Release := OwnRelease;
  OwnHeap.SizeOfBlock := OwnSizeOfBlock;
  Hooks := Own;
  @Hooks.GetMem := @Allocate;
  @Hooks.AllocMem := @AllocateZeroed;
  @Hooks.FreeMem := @Release;
  {$IFDEF FPC}
  @Hooks.ReallocMem := @Resize;
  @Hooks.FreeMemSize := @ReleaseSized;
  @Hooks.MemSize := @SizeOfBlock;
  {$ELSE}
  @Hooks.ReallocMem := @ResizeByValue;
  {$ENDIF}
  SetMemoryManager(Hooks);
end;

function KakanShareHeap: PKakanSharedHeap;
begin
  IsShared := True;
  Hook;
  Result := Heap;
end;

{$IFDEF MSWINDOWS}
function GetModuleHandleExW(Flags: Cardinal; Address: Pointer; out Module: Pointer): LongBool; stdcall;
  external 'kernel32.dll';

procedure StayLoaded;
const
  Pin = 1;
  FromAddress = 4;
var
  Module: Pointer;
begin
  GetModuleHandleExW(Pin or FromAddress, @OwnHeap, Module);
end;
{$ELSE}
function dladdr(Address: Pointer; out Info): Integer; cdecl; external 'dl';
function dlopen(Path: Pointer; Flags: Integer): Pointer; cdecl; external 'dl';

procedure StayLoaded;
const
  Lazy = 1;
  NoLoad = 4;
  NoDelete = $1000;
var
  // The first is the path.
  Info: array[0..3] of Pointer;
begin
  if dladdr(@OwnHeap, Info) <> 0 then dlopen(Info[0], Lazy or NoLoad or NoDelete);
end;
{$ENDIF}

procedure KakanJoinHeap(Engines: PKakanSharedHeap);
begin
  StayLoaded;
  if (Engines = nil) or not IsHooked then Exit;
  Heap := Engines;
  IsShared := True;
end;

initialization
  {$IFDEF KAKAN_DEVMODE_DLL}
  Hook;
  {$ENDIF}
finalization
  OwnHeap.IsClosed := True;
end.
