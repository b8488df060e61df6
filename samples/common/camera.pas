// A camera that circles a box.
unit camera;

{$MODE OBJFPC}{$MODESWITCH ADVANCEDRECORDS}

interface

uses
  kakan_math;

type
  TVector = array[0..2] of Double;

  TCamera = record
    View, Projection: TKMat4;
  end;

  // Looks at the middle of a box that reaches from the origin to Size.
  TOrbit = record
    Size: TVector;
    // Right, up and back.
    Axes: array[0..2] of TVector;
    // The least distance from which all of the box is in view.
    function FittingDistance(Aspect: Double; IsPerspective: Boolean): Double;
    function Camera(Distance, Aspect: Double; IsPerspective: Boolean): TCamera;
  end;

function Vector(X, Y, Z: Double): TVector;
function Orbit(const Size: TVector; Yaw, Pitch: Double): TOrbit;

implementation

uses
  Math;

const
  TanHalfView = 0.2;

function Vector(X, Y, Z: Double): TVector;
begin
  Result[0] := X;
  Result[1] := Y;
  Result[2] := Z;
end;

function Orbit(const Size: TVector; Yaw, Pitch: Double): TOrbit;
begin
  Result.Size := Size;
  Result.Axes[0] := Vector(Cos(Yaw), 0, -Sin(Yaw));
  Result.Axes[1] := Vector(-Sin(Yaw) * Sin(Pitch), Cos(Pitch), -Cos(Yaw) * Sin(Pitch));
  Result.Axes[2] := Vector(Sin(Yaw) * Cos(Pitch), Sin(Pitch), Cos(Yaw) * Cos(Pitch));
end;

function TOrbit.FittingDistance(Aspect: Double; IsPerspective: Boolean): Double;
var
  Corner, Row, Axis: Integer;
  Seen: TVector;
  Across: Double;
begin
  Result := 0;
  for Corner := 0 to 7 do
  begin
    Seen := Vector(0, 0, 0);
    for Row := 0 to 2 do
      for Axis := 0 to 2 do
        Seen[Row] := Seen[Row] + Axes[Row][Axis] * Size[Axis] * (((Corner shr Axis) and 1) - 0.5);
    Across := Max(Abs(Seen[0]) / Aspect, Abs(Seen[1])) / TanHalfView;
    Result := Max(Result, Across + Seen[2] * Ord(IsPerspective));
  end;
end;

function TOrbit.Camera(Distance, Aspect: Double; IsPerspective: Boolean): TCamera;
var
  Row, Axis: Integer;
  Shift, Reach, Half: Double;
begin
  Result := Default(TCamera);
  for Row := 0 to 2 do
  begin
    Shift := -Distance * Ord(Row = 2);
    for Axis := 0 to 2 do
    begin
      Result.View.Items[Axis * 4 + Row] := Axes[Row][Axis];
      Shift := Shift - Axes[Row][Axis] * Size[Axis] / 2;
    end;
    Result.View.Items[12 + Row] := Shift;
  end;
  Result.View.Items[15] := 1;

  Reach := Size[0] + Size[1] + Size[2];
  Half := TanHalfView * Distance;
  if IsPerspective then
    Result.Projection := TKMat4.Perspective(2 * ArcTan(TanHalfView), Aspect, Distance / 20, Distance + Reach)
  else
    Result.Projection :=
      TKMat4.Orthographic(-Half * Aspect, Half * Aspect, -Half, Half, Distance - Reach, Distance + Reach);
end;

end.
