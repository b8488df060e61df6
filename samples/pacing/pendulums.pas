// The simulation: a wave of pendulums, each a little slower than the one before.
unit pendulums;

{$MODE OBJFPC}{$MODESWITCH ADVANCEDRECORDS}

interface

const
  PendulumCount = 20;

type
  TPendulums = record
    // How far the simulation has come, on kakan's clock and from its own start.
    Time: UInt64;
    Seconds: Double;
    Angles, Speeds: array[0..PendulumCount - 1] of Double;
    // A Goal in the past changes nothing.
    procedure AdvanceTo(Goal: UInt64);
  end;

function StartPendulums: TPendulums;

implementation

uses
  Math;

const
  // The pendulums line up again after this many seconds.
  Cycle = 120;
  LongestStep = 1000000;

function Frequency(Index: Integer): Double;
begin
  Result := 2 * Pi * (64 - Index) / Cycle;
end;

function StartPendulums: TPendulums;
const
  Swing = 0.62;
  HeadStart = 6;
var
  I: Integer;
begin
  Result := Default(TPendulums);
  for I := 0 to PendulumCount - 1 do
  begin
    Result.Angles[I] := Swing * Cos(Frequency(I) * HeadStart);
    Result.Speeds[I] := -Swing * Sin(Frequency(I) * HeadStart) * Frequency(I);
  end;
end;

procedure TPendulums.AdvanceTo(Goal: UInt64);
var
  Step: Int64;
  I: Integer;
begin
  if Time = 0 then Time := Goal;
  while Time < Goal do
  begin
    Step := Min(Int64(Goal - Time), LongestStep);
    for I := 0 to PendulumCount - 1 do
    begin
      Speeds[I] := Speeds[I] - Sqr(Frequency(I)) * Angles[I] * Step * 1e-9;
      Angles[I] := Angles[I] + Speeds[I] * Step * 1e-9;
    end;
    Inc(Time, Step);
    Seconds := Seconds + Step * 1e-9;
  end;
end;

end.
