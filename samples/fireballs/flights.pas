// The geometry: where in the whirl a fireball belongs, and when two straight flights touch.
unit flights;

{$MODE OBJFPC}{$MODESWITCH ADVANCEDRECORDS}

interface

uses
  kakan_math;

const
  // Milliseconds from one think of a fireball to its next.
  Period = 500;
  Radius = 0.14;

type
  // An ellipse around the middle. Wider ones are turned further, so they crowd into two arms.
  TLane = record
    Width, Height, Phase: Single;
    function At(Time: Int64): TKVec3;
  end;

  // A flight is straight, and lasts for a Period.
  TFlight = record
    Start: Int64;
    Origin, Travel: TKVec3;
    function At(Time: Int64): TKVec3;
    // The first tick from its Start on at which it touches an earlier flight, if it does.
    function Meets(const Other: TFlight; out Time: Int64): Boolean;
  end;

// The same seed gives the same lane, in any layer.
function RandomLane(Seed: QWord; Reach: Single): TLane;

implementation

uses
  Math;

// From 0 to 1, by SplitMix64.
{$PUSH}{$Q-}{$R-}
function NextRandom(var Seed: QWord): Double;
var
  Bits: QWord;
begin
  Seed := Seed + QWord($9E3779B97F4A7C15);
  Bits := (Seed xor (Seed shr 30)) * QWord($BF58476D1CE4E5B9);
  Bits := (Bits xor (Bits shr 27)) * QWord($94D049BB133111EB);
  Result := (Bits shr 40) / (1 shl 24);
end;
{$POP}

function RandomLane(Seed: QWord; Reach: Single): TLane;
begin
  Result.Width := 5 + (Reach - 5) * Power(NextRandom(Seed), 0.85);
  Result.Height := 6 * (NextRandom(Seed) - 0.5);
  Result.Phase := 2 * Pi * NextRandom(Seed);
end;

function TLane.At(Time: Int64): TKVec3;
var
  Angle, Twist, Long, Short: Double;
begin
  Angle := Phase + Time * 0.02 / (Width + 25);
  Twist := -3.2 * Ln(Width + 15);
  Long := Width * Cos(Angle);
  Short := 0.74 * Width * Sin(Angle);
  Result := KVec3(Long * Cos(Twist) - Short * Sin(Twist), Height, Long * Sin(Twist) + Short * Cos(Twist));
end;

function TFlight.At(Time: Int64): TKVec3;
begin
  Result := Origin + Travel * ((Time - Start) / Period);
end;

function TFlight.Meets(const Other: TFlight; out Time: Int64): Boolean;
var
  Gap, Way: TKVec3;
  Apart, Closing, Square: Double;
begin
  Time := Start;
  Gap := Other.At(Start) - Origin;
  Way := Travel - Other.Travel;
  Apart := Gap.Dot(Gap) - Sqr(2 * Radius);
  if Apart <= 0 then Exit(True);
  Closing := Gap.Dot(Way);
  Square := Sqr(Closing) - Way.Dot(Way) * Apart;
  if (Closing <= 0) or (Square < 0) then Exit(False);
  Time := Start + Ceil64(Period * Apart / (Closing + Sqrt(Square)));
  Result := Time <= Other.Start + Period;
end;

end.
