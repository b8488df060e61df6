// What the Pascal tests share. Their first argument is the number of a backend.
unit checks;

{$MODE DELPHI}

interface

uses
  SysUtils, kakan_typed, kakan_math;

const
  Side = 8;
  Red: TKVec4 = (R: 1; G: 0; B: 0; A: 1);
  Green: TKVec4 = (R: 0; G: 1; B: 0; A: 1);
  Blue: TKVec4 = (R: 0; G: 0; B: 1; A: 1);

var
  Context: TKContext;
  Recorder: TKRecorder;
  // It covers the first column of the surface, and has texture coordinates.
  Stripe: TKMesh;

procedure Check(IsRight: Boolean; const What: string);
procedure CheckText(const Found, Expected: string);
procedure CheckRaises(Attempt: TProcedure; Code: TKStatus; const Words: string);
// Moves the stripe to a column.
function Column(X: Integer; Z: Single = 0): TKMat4;
// The first row, with a letter for each pixel: one of .RGYBMCW, or ? for a mixture.
function Row: string;
procedure Open;
procedure Close;

implementation

procedure Check(IsRight: Boolean; const What: string);
begin
  if IsRight then Exit;
  WriteLn(ErrOutput, 'failed: ', What);
  Halt(1);
end;

procedure CheckText(const Found, Expected: string);
begin
  Check(Found = Expected, Format('"%s" is not "%s"', [Found, Expected]));
end;

procedure CheckRaises(Attempt: TProcedure; Code: TKStatus; const Words: string);
begin
  try
    Attempt();
    Check(False, 'nothing raised ' + Words);
  except
    on Error: EKError do
      Check((Error.Code = Code) and (Pos(Words, Error.ClassName + ': ' + Error.Message) > 0),
        Format('%s (%s) lacks %s', [Error.Message, KStatusName(Error.Code), Words]));
  end;
end;

function Column(X: Integer; Z: Single): TKMat4;
begin
  Result := TKMat4.Translation(KVec3(2 * X / Side, 0, Z));
end;

function Row: string;
const
  Letters = '.RGYBMCW';
var
  Pixels: TBytes;
  X, Channel, Bits: Integer;
begin
  Pixels := Context.GetSurface.Read;
  Result := StringOfChar('?', Side);
  for X := 0 to Side - 1 do
  begin
    Bits := 0;
    for Channel := 0 to 2 do
      case Pixels[4 * X + Channel] of
        0: ;
        255: Inc(Bits, 1 shl Channel);
      else
        Bits := 8;
      end;
    if Bits < 8 then Result[X + 1] := Letters[Bits + 1];
  end;
end;

procedure Open;
var
  Screen: TKSurfaceDesc;
  Desc: TKContextDesc;
  Shape: TKMeshDesc;
begin
  Screen := Default(TKSurfaceDesc);
  Screen.Width := Side;
  Screen.Height := 2;
  Desc := Default(TKContextDesc);
  Desc.Backend := TKBackend(StrToInt(ParamStr(1)));
  Desc.Surface := Screen;
  Context := TKContext.Create(Desc);
  Recorder := Context.CreateRecorder;
  Shape := Default(TKMeshDesc);
  Shape.Vertices := TKData.From<TKVec4>([KVec4(-1, -1, 0, 1), KVec4(2 / Side - 1, -1, 1, 1), KVec4(-1, 1, 0, 0),
    KVec4(2 / Side - 1, 1, 1, 0)]);
  Shape.Indices := TKData.From<Word>([0, 1, 2, 2, 1, 3]);
  Shape.Attributes := [KAttribute('a_position', kAttributeFloat2, 0), KAttribute('a_texcoord', kAttributeFloat2, 8)];
  Stripe := Context.CreateMesh(Shape);
end;

procedure Close;
begin
  Stripe.Destroy;
  Context.Destroy;
end;

end.
