// A memory manager that counts, and that ends the program at a block which is not its own.
unit strict_heap;

{$MODE DELPHI}

interface

var
  Allocations, LiveBlocks: NativeInt;

implementation

const
  Header = 16;
  Own = $5EED5EED;

var
  Inner, Strict: TMemoryManager;

function Start(Block: Pointer): PCardinal;
begin
  Result := Pointer(PAnsiChar(Block) - Header);
  if Result^ <> Own then RunError(204);
end;

function Allocate(Size: PtrUInt): Pointer;
begin
  Result := Inner.AllocMem(Size + Header);
  PCardinal(Result)^ := Own;
  Inc(PAnsiChar(Result), Header);
  Inc(Allocations);
  Inc(LiveBlocks);
end;

function SizeOfBlock(Block: Pointer): PtrUInt;
begin
  Result := Inner.MemSize(Start(Block)) - Header;
end;

function Release(Block: Pointer): PtrUInt;
begin
  if Block = nil then Exit(0);
  Start(Block)^ := 0;
  Dec(LiveBlocks);
  Result := Inner.FreeMem(PAnsiChar(Block) - Header);
end;

function ReleaseSized(Block: Pointer; Size: PtrUInt): PtrUInt;
begin
  Result := Release(Block);
end;

function Resize(var Block: Pointer; Size: PtrUInt): Pointer;
begin
  Result := nil;
  if Size > 0 then Result := Allocate(Size);
  if (Block <> nil) and (SizeOfBlock(Block) < Size) then Size := SizeOfBlock(Block);
  if Block <> nil then Move(Block^, Result^, Size);
  Release(Block);
  Block := Result;
end;

initialization
  GetMemoryManager(Inner);
  Strict := Inner;
  Strict.GetMem := Allocate;
  Strict.AllocMem := Allocate;
  Strict.FreeMem := Release;
  Strict.FreeMemSize := ReleaseSized;
  Strict.ReallocMem := Resize;
  Strict.MemSize := SizeOfBlock;
  SetMemoryManager(Strict);
finalization
  SetMemoryManager(Inner);
end.
