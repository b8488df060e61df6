// Vectors, quaternions and matrices in kakan's conventions: right-handed, with Y up and the camera looking along -Z.
// Angles are in radians, and turn counter-clockwise. A * B applies B first. kakan_camera.h has the same cameras.
// Licence: MIT OR Apache-2.0.
unit kakan_math;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}

interface

type
  PKVec2 = ^TKVec2;
  TKVec2 = record
    class operator Add(const A, B: TKVec2): TKVec2;
    class operator Subtract(const A, B: TKVec2): TKVec2;
    class operator Multiply(const A: TKVec2; Factor: Single): TKVec2;
    function Length: Single;
    case Boolean of
      False: (X, Y: Single);
      True: (Items: array[0..1] of Single);
  end;

  PKVec3 = ^TKVec3;
  TKVec3 = record
    class operator Add(const A, B: TKVec3): TKVec3;
    class operator Subtract(const A, B: TKVec3): TKVec3;
    class operator Negative(const A: TKVec3): TKVec3;
    class operator Multiply(const A: TKVec3; Factor: Single): TKVec3;
    function Dot(const Other: TKVec3): Double;
    function Cross(const Other: TKVec3): TKVec3;
    function Length: Single;
    // Zero stays zero.
    function Normalized: TKVec3;
    case Boolean of
      False: (X, Y, Z: Single);
      True: (Items: array[0..2] of Single);
  end;

  // Also a colour, and a rectangle by its left, top, width and height.
  PKVec4 = ^TKVec4;
  TKVec4 = record
    class operator Add(const A, B: TKVec4): TKVec4;
    class operator Multiply(const A: TKVec4; Factor: Single): TKVec4;
    case Integer of
      0: (X, Y, Z, W: Single);
      1: (R, G, B, A: Single);
      2: (Left, Top, Width, Height: Single);
      3: (Items: array[0..3] of Single);
  end;

  PKDoubleVec3 = ^TKDoubleVec3;
  TKDoubleVec3 = record
    X, Y, Z: Double;
  end;

  // A rotation, of length 1.
  PKQuat = ^TKQuat;
  TKQuat = record
    X, Y, Z, W: Single;
    class function Identity: TKQuat; static;
    class function About(const Axis: TKVec3; Angle: Double): TKQuat; static;
    class operator Multiply(const A, B: TKQuat): TKQuat;
    function Inverse: TKQuat;
    function Rotate(const Vector: TKVec3): TKVec3;
    // Turns evenly toward Goal, the short way round.
    function Slerp(const Goal: TKQuat; Share: Double): TKQuat;
  end;

  // Where a projection puts the near and the far plane. The last two go with kClipDepthZeroToOne, and the last
  // also with kTargetReversedDepth and a test for greater depth.
  TKDepthRange = (kDepthMinusOneToOne, kDepthZeroToOne, kDepthOneToZero);

  PKMat4 = ^TKMat4;
  TKMat4 = record
    class function Identity: TKMat4; static;
    class function Translation(const Offset: TKVec3): TKMat4; static;
    class function Scaling(const Scale: TKVec3): TKMat4; overload; static;
    class function Scaling(Scale: Single): TKMat4; overload; static;
    class function Rotation(const Turn: TKQuat): TKMat4; overload; static;
    class function Rotation(const Axis: TKVec3; Angle: Double): TKMat4; overload; static;
    // Scales, then turns, then moves.
    class function Placement(const Offset: TKVec3; const Turn: TKQuat; const Scale: TKVec3): TKMat4; static;
    // A view. One that looks along Up gets another up, and one with Goal at Eye looks along -Z.
    class function LookAt(const Eye, Goal, Up: TKVec3): TKMat4; overload; static;
    class function LookAt(const Eye, Goal: TKVec3): TKMat4; overload; static;
    // FieldOfView is from bottom to top, and Aspect is the width over the height. A FarPlane of 0 is none.
    class function Perspective(FieldOfView, Aspect, NearPlane, FarPlane: Double;
      Range: TKDepthRange = kDepthMinusOneToOne): TKMat4; static;
    class function Orthographic(Left, Right, Bottom, Top, NearPlane, FarPlane: Double;
      Range: TKDepthRange = kDepthMinusOneToOne): TKMat4; static;
    class operator Multiply(const A, B: TKMat4): TKMat4;
    class operator Multiply(const A: TKMat4; const Vector: TKVec4): TKVec4;
    // It divides by W, so a projection works too.
    function TransformPoint(const Point: TKVec3): TKVec3;
    function Transposed: TKMat4;
    // False for a matrix that has none.
    function Invert(out Inverse: TKMat4): Boolean;
    case Boolean of
      False: (Items: array[0..15] of Single);
      True: (Columns: array[0..3] of TKVec4);
  end;

const
  kAxisX: TKVec3 = (X: 1; Y: 0; Z: 0);
  kAxisY: TKVec3 = (X: 0; Y: 1; Z: 0);
  kAxisZ: TKVec3 = (X: 0; Y: 0; Z: 1);

function KVec2(X, Y: Single): TKVec2; inline;
function KVec3(X, Y, Z: Single): TKVec3; inline;
function KVec4(X, Y, Z, W: Single): TKVec4; inline;
function KColor(R, G, B: Single; A: Single = 1): TKVec4; inline;

implementation

uses
  Math;

const
  NearDepth: array[TKDepthRange] of Double = (-1, 0, 1);
  FarDepth: array[TKDepthRange] of Double = (1, 1, 0);

function KVec2(X, Y: Single): TKVec2;
begin
  Result.X := X;
  Result.Y := Y;
end;

function KVec3(X, Y, Z: Single): TKVec3;
begin
  Result.X := X;
  Result.Y := Y;
  Result.Z := Z;
end;

function KVec4(X, Y, Z, W: Single): TKVec4;
begin
  Result.X := X;
  Result.Y := Y;
  Result.Z := Z;
  Result.W := W;
end;

function KColor(R, G, B, A: Single): TKVec4;
begin
  Result := KVec4(R, G, B, A);
end;

class operator TKVec2.Add(const A, B: TKVec2): TKVec2;
begin
  Result := KVec2(A.X + B.X, A.Y + B.Y);
end;

class operator TKVec2.Subtract(const A, B: TKVec2): TKVec2;
begin
  Result := KVec2(A.X - B.X, A.Y - B.Y);
end;

class operator TKVec2.Multiply(const A: TKVec2; Factor: Single): TKVec2;
begin
  Result := KVec2(A.X * Factor, A.Y * Factor);
end;

function TKVec2.Length: Single;
begin
  Result := Hypot(X, Y);
end;

class operator TKVec3.Add(const A, B: TKVec3): TKVec3;
begin
  Result := KVec3(A.X + B.X, A.Y + B.Y, A.Z + B.Z);
end;

class operator TKVec3.Subtract(const A, B: TKVec3): TKVec3;
begin
  Result := KVec3(A.X - B.X, A.Y - B.Y, A.Z - B.Z);
end;

class operator TKVec3.Negative(const A: TKVec3): TKVec3;
begin
  Result := KVec3(-A.X, -A.Y, -A.Z);
end;

class operator TKVec3.Multiply(const A: TKVec3; Factor: Single): TKVec3;
begin
  Result := KVec3(A.X * Factor, A.Y * Factor, A.Z * Factor);
end;

function TKVec3.Dot(const Other: TKVec3): Double;
begin
  Result := X * Other.X + Y * Other.Y + Z * Other.Z;
end;

function TKVec3.Cross(const Other: TKVec3): TKVec3;
begin
  Result := KVec3(Y * Other.Z - Z * Other.Y, Z * Other.X - X * Other.Z, X * Other.Y - Y * Other.X);
end;

function TKVec3.Length: Single;
begin
  Result := Sqrt(Dot(Self));
end;

function TKVec3.Normalized: TKVec3;
begin
  if Length > 0 then Result := Self * (1 / Length) else Result := Self;
end;

class operator TKVec4.Add(const A, B: TKVec4): TKVec4;
begin
  Result := KVec4(A.X + B.X, A.Y + B.Y, A.Z + B.Z, A.W + B.W);
end;

class operator TKVec4.Multiply(const A: TKVec4; Factor: Single): TKVec4;
begin
  Result := KVec4(A.X * Factor, A.Y * Factor, A.Z * Factor, A.W * Factor);
end;

function Quat(const Vector: TKVec3; W: Single): TKQuat;
begin
  Result.X := Vector.X;
  Result.Y := Vector.Y;
  Result.Z := Vector.Z;
  Result.W := W;
end;

function VectorOf(const Turn: TKQuat): TKVec3;
begin
  Result := KVec3(Turn.X, Turn.Y, Turn.Z);
end;

class function TKQuat.Identity: TKQuat;
begin
  Result := Quat(KVec3(0, 0, 0), 1);
end;

class function TKQuat.About(const Axis: TKVec3; Angle: Double): TKQuat;
begin
  Result := Quat(Axis.Normalized * Sin(Angle / 2), Cos(Angle / 2));
end;

class operator TKQuat.Multiply(const A, B: TKQuat): TKQuat;
begin
  Result := Quat(VectorOf(B) * A.W + VectorOf(A) * B.W + VectorOf(A).Cross(VectorOf(B)),
    A.W * B.W - VectorOf(A).Dot(VectorOf(B)));
end;

function TKQuat.Inverse: TKQuat;
begin
  Result := Quat(-VectorOf(Self), W);
end;

function TKQuat.Rotate(const Vector: TKVec3): TKVec3;
begin
  Result := VectorOf(Self * Quat(Vector, 0) * Inverse);
end;

function TKQuat.Slerp(const Goal: TKQuat; Share: Double): TKQuat;
var
  Step: TKQuat;
begin
  Step := Goal * Inverse;
  if Step.W < 0 then Step := Quat(-VectorOf(Step), -Step.W);
  Result := About(VectorOf(Step), 2 * Share * ArcTan2(VectorOf(Step).Length, Step.W)) * Self;
end;

function Column(const Vector: TKVec3; W: Single): TKVec4;
begin
  Result := KVec4(Vector.X, Vector.Y, Vector.Z, W);
end;

function FromAxes(const X, Y, Z, Origin: TKVec3): TKMat4;
begin
  Result.Columns[0] := Column(X, 0);
  Result.Columns[1] := Column(Y, 0);
  Result.Columns[2] := Column(Z, 0);
  Result.Columns[3] := Column(Origin, 1);
end;

class function TKMat4.Identity: TKMat4;
begin
  Result := Translation(KVec3(0, 0, 0));
end;

class function TKMat4.Translation(const Offset: TKVec3): TKMat4;
begin
  Result := FromAxes(kAxisX, kAxisY, kAxisZ, Offset);
end;

class function TKMat4.Scaling(const Scale: TKVec3): TKMat4;
begin
  Result := FromAxes(KVec3(Scale.X, 0, 0), KVec3(0, Scale.Y, 0), KVec3(0, 0, Scale.Z), KVec3(0, 0, 0));
end;

class function TKMat4.Scaling(Scale: Single): TKMat4;
begin
  Result := Scaling(KVec3(Scale, Scale, Scale));
end;

class function TKMat4.Rotation(const Turn: TKQuat): TKMat4;
begin
  Result := Placement(KVec3(0, 0, 0), Turn, KVec3(1, 1, 1));
end;

class function TKMat4.Rotation(const Axis: TKVec3; Angle: Double): TKMat4;
begin
  Result := Rotation(TKQuat.About(Axis, Angle));
end;

class function TKMat4.Placement(const Offset: TKVec3; const Turn: TKQuat; const Scale: TKVec3): TKMat4;
begin
  with Turn do
    Result := FromAxes(
      KVec3(1 - 2 * (Y * Y + Z * Z), 2 * (X * Y + Z * W), 2 * (X * Z - Y * W)) * Scale.X,
      KVec3(2 * (X * Y - Z * W), 1 - 2 * (X * X + Z * Z), 2 * (Y * Z + X * W)) * Scale.Y,
      KVec3(2 * (X * Z + Y * W), 2 * (Y * Z - X * W), 1 - 2 * (X * X + Y * Y)) * Scale.Z, Offset);
end;

class function TKMat4.LookAt(const Eye, Goal, Up: TKVec3): TKMat4;
var
  Back, Right: TKVec3;
begin
  Back := (Eye - Goal).Normalized;
  if Back.Length = 0 then Back := kAxisZ;
  Right := Up.Normalized.Cross(Back);
  if Right.Length < 1e-6 then Right := Back.Cross(kAxisZ);
  if Right.Length < 1e-6 then Right := kAxisY.Cross(Back);
  Right := Right.Normalized;
  Result := FromAxes(Right, Back.Cross(Right), Back, KVec3(0, 0, 0)).Transposed * Translation(-Eye);
end;

class function TKMat4.LookAt(const Eye, Goal: TKVec3): TKMat4;
begin
  Result := LookAt(Eye, Goal, kAxisY);
end;

class function TKMat4.Perspective(FieldOfView, Aspect, NearPlane, FarPlane: Double; Range: TKDepthRange): TKMat4;
var
  Slope: Double;
begin
  // The depth at a distance D is some constant plus Slope / D.
  Slope := (NearDepth[Range] - FarDepth[Range]) * NearPlane;
  if FarPlane <> 0 then Slope := Slope * FarPlane / (FarPlane - NearPlane);
  Result := Default(TKMat4);
  Result.Items[5] := 1 / Tan(FieldOfView / 2);
  Result.Items[0] := Result.Items[5] / Aspect;
  Result.Items[10] := Slope / NearPlane - NearDepth[Range];
  Result.Items[11] := -1;
  Result.Items[14] := Slope;
end;

class function TKMat4.Orthographic(Left, Right, Bottom, Top, NearPlane, FarPlane: Double;
  Range: TKDepthRange): TKMat4;
var
  Slope: Double;
begin
  Slope := (FarDepth[Range] - NearDepth[Range]) / (FarPlane - NearPlane);
  Result := Scaling(KVec3(2 / (Right - Left), 2 / (Top - Bottom), -Slope));
  Result.Columns[3] :=
    KVec4((Left + Right) / (Left - Right), (Bottom + Top) / (Bottom - Top), NearDepth[Range] - Slope * NearPlane, 1);
end;

class operator TKMat4.Multiply(const A: TKMat4; const Vector: TKVec4): TKVec4;
begin
  Result := A.Columns[0] * Vector.X + A.Columns[1] * Vector.Y + A.Columns[2] * Vector.Z + A.Columns[3] * Vector.W;
end;

class operator TKMat4.Multiply(const A, B: TKMat4): TKMat4;
var
  // Result may be the same variable as A.
  Product: TKMat4;
  I: Integer;
begin
  for I := 0 to 3 do Product.Columns[I] := A * B.Columns[I];
  Result := Product;
end;

function TKMat4.TransformPoint(const Point: TKVec3): TKVec3;
var
  Moved: TKVec4;
begin
  Moved := Self * Column(Point, 1);
  Result := KVec3(Moved.X / Moved.W, Moved.Y / Moved.W, Moved.Z / Moved.W);
end;

function TKMat4.Transposed: TKMat4;
var
  Source: TKMat4;
  I: Integer;
begin
  Source := Self;
  for I := 0 to 15 do Result.Items[I] := Source.Items[I mod 4 * 4 + I div 4];
end;

// By Gauss and Jordan, on the matrix with the identity beside it.
function TKMat4.Invert(out Inverse: TKMat4): Boolean;
var
  Rows: array[0..4, 0..7] of Double;
  Step, Row, At: Integer;
  Factor: Double;
begin
  for At := 0 to 15 do
  begin
    Rows[At mod 4, At div 4] := Items[At];
    Rows[At mod 4, At div 4 + 4] := Ord(At mod 5 = 0);
  end;
  Inverse := Identity;
  for Step := 0 to 3 do
  begin
    for Row := Step + 1 to 3 do
      if Abs(Rows[Row, Step]) > Abs(Rows[Step, Step]) then
      begin
        Rows[4] := Rows[Row];
        Rows[Row] := Rows[Step];
        Rows[Step] := Rows[4];
      end;
    Factor := Rows[Step, Step];
    if Abs(Factor) < 1e-30 then Exit(False);
    for At := 0 to 7 do Rows[Step, At] := Rows[Step, At] / Factor;
    for Row := 0 to 3 do
    begin
      Factor := Rows[Row, Step] * Ord(Row <> Step);
      for At := 0 to 7 do Rows[Row, At] := Rows[Row, At] - Factor * Rows[Step, At];
    end;
  end;
  for At := 0 to 15 do Inverse.Items[At] := Rows[At mod 4, At div 4 + 4];
  Result := True;
end;

end.
