// The memory of kakan_records: pages that never move, and that each frame uses again.
// Licence: MIT OR Apache-2.0.
unit kakan_pool;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}

interface

type
  // All zero is an empty one.
  TKPool = record
  private
    FPages: array of PAnsiChar;
    FUsedPages, FRoomyFrames: Integer;
    FNext: PAnsiChar;
    FRoom: NativeInt;
    procedure StartPage;
    procedure KeepPages(Count: Integer);
  public
    // Size is a multiple of the alignment that it needs, and far less than a page.
    function Take(Size: NativeInt): Pointer; inline;
    function TakeZeroed(Size: NativeInt): Pointer;
    procedure Reset;
    procedure Free;
  end;

implementation

const
  PageSize = 65536;
  // After this many frames that used under half of the pages, the rest go back.
  Patience = 120;

procedure TKPool.StartPage;
begin
  if FUsedPages = Length(FPages) then SetLength(FPages, 2 * FUsedPages + 1);
  if FPages[FUsedPages] = nil then GetMem(FPages[FUsedPages], PageSize);
  FNext := FPages[FUsedPages];
  FRoom := PageSize;
  Inc(FUsedPages);
end;

function TKPool.Take(Size: NativeInt): Pointer;
begin
  if Size > FRoom then StartPage;
  Result := FNext;
  Inc(FNext, Size);
  Dec(FRoom, Size);
end;

function TKPool.TakeZeroed(Size: NativeInt): Pointer;
begin
  Result := Take((Size + 7) and not 7);
  FillChar(Result^, Size, 0);
end;

procedure TKPool.KeepPages(Count: Integer);
var
  Page: Integer;
begin
  for Page := Count to High(FPages) do FreeMem(FPages[Page]);
  SetLength(FPages, Count);
  FRoomyFrames := 0;
end;

procedure TKPool.Reset;
begin
  if 2 * FUsedPages + 1 < Length(FPages) then Inc(FRoomyFrames) else FRoomyFrames := 0;
  if FRoomyFrames > Patience then KeepPages(2 * FUsedPages + 1);
  FUsedPages := 0;
  FRoom := 0;
end;

procedure TKPool.Free;
begin
  Reset;
  KeepPages(0);
end;

end.
