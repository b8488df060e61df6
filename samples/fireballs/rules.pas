// How the objects think. All that the rules change is in objects, so a layer can run them again.
unit rules;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math, flights;

const
  // The kinds. A fireball that bursts is a ring for a Period, and is then launched anew.
  Flying = 1;
  Bursting = 2;
  // The ring of a blast.
  Wave = 4;

var
  FireballCount: Integer;
  Timeline: TKTimeline;
  // Counts only the bursts of layer 0, which never runs a tick twice.
  ConfirmedBursts: Int64;

// The whirl grows with the count, and so stays as dense.
function Reach: Single;
// All the fireballs are in the air a Period after Time.
procedure CreateWorld(Time: Int64; Square: TKMesh);
// Throws the fireballs near Middle outward. Time is the layer's present.
procedure Blast(Layer: Cardinal; Time: Int64; const Middle: TKVec3);

implementation

uses
  Math;

type
  // What a fireball's object keeps as its state.
  TFireball = record
    Lane: TLane;
    Flight: TFlight;
    // How far from its lane it means to be at the end of its next flight.
    Stray: TKVec3;
  end;

  TRules = class
    procedure Think(const Call: TKThink);
  end;

const
  BurstSize = 7;

var
  SquareVisual: TKVisual;
  TheRules: TRules;

function Reach: Single;
begin
  Result := Sqrt(Max(FireballCount, 1000));
end;

function ReadFireball(Layer: Cardinal; Id: UInt64): TFireball;
begin
  Timeline.ReadObjectState(Layer, Id, TKData.Borrow(@Result, SizeOf(Result)));
end;

// The flying fireballs that a sphere touches on its way, which takes Duration.
function Touched(Layer: Cardinal; Ignored: UInt64; const Way: TFlight; Duration: Integer; Size: Single): TKIds;
var
  Query: TKTimelineQueryDesc;
begin
  Query := Default(TKTimelineQueryDesc);
  Query.Kinds := Flying;
  Query.Ignored := Ignored;
  Query.FromTime := Way.Start;
  Query.ToTime := Way.Start + Duration;
  Query.Position := Way.Origin;
  Query.Travel := Way.Travel;
  Query.Radius := Size;
  Result := Timeline.Query(Layer, Query);
end;

// Has an object follow a flight, heading its way and changing its size, and think at WakeTime.
// The value is for shaders.pas.
procedure Plan(Layer: Cardinal; Id: UInt64; Kind: Cardinal; const Flight: TFlight;
  const Sizes: array of Single; const Value: TKVec4; WakeTime: Int64);
var
  Desc: TKObjectDesc;
  Heading: Double;
  I: Integer;
begin
  Heading := ArcTan2(-Flight.Travel.Z, Flight.Travel.X);
  Desc := Default(TKObjectDesc);
  SetLength(Desc.Waypoints, 2);
  for I := 0 to 1 do
    Desc.Waypoints[I] := KWaypoint(Flight.Start + I * Period,
      KObjectPose(Flight.At(Flight.Start + I * Period), TKQuat.About(kAxisY, Heading), KVec3(1, 1, 1) * Sizes[I]));
  Desc.Fields := [kObjectKind..kObjectPlan];
  Desc.Kind := Kind;
  Desc.Radius := Radius;
  Desc.Visual := SquareVisual;
  Desc.Value := Value;
  Desc.WakeTime := WakeTime;
  Timeline.SetObject(Layer, Id, Desc);
end;

procedure WriteFireball(Layer: Cardinal; Id: UInt64; const Fireball: TFireball);
var
  Desc: TKObjectDesc;
begin
  Desc := Default(TKObjectDesc);
  Desc.Fields := [kObjectState];
  Desc.State := TKData.Borrow(@Fireball, SizeOf(Fireball));
  Timeline.SetObject(Layer, Id, Desc);
end;

function Standing(Time: Int64; const Place: TKVec3): TFlight;
begin
  Result := Default(TFlight);
  Result.Start := Time;
  Result.Origin := Place;
end;

procedure Burst(Layer: Cardinal; Id: UInt64; const Place: TFlight);
begin
  Plan(Layer, Id, Bursting, Place, [0.1 * BurstSize, BurstSize], KVec4(1, 0.6, 0.25, BurstSize),
    Place.Start + Period);
  if Layer = 0 then Inc(ConfirmedBursts);
end;

// Plans the next flight, and sleeps to its end or its first contact. Of two fireballs that will
// meet, the one that plans later finds the other.
procedure Fly(const Call: TKThink; Fireball: TFireball; const From: TKVec3);
var
  Other: UInt64;
  WakeTime, Contact: Int64;
  Outward, Thrown: Single;
begin
  WakeTime := Call.Time + Period;
  Fireball.Flight := Standing(Call.Time, From);
  Fireball.Flight.Travel := Fireball.Lane.At(WakeTime) + Fireball.Stray - From;
  for Other in Touched(Call.Layer, Call.Id, Fireball.Flight, Period, Radius) do
    if Fireball.Flight.Meets(ReadFireball(Call.Layer, Other).Flight, Contact) then
    begin
      if Contact = Call.Time then
      begin
        Burst(Call.Layer, Call.Id, Standing(Call.Time, From));
        Burst(Call.Layer, Other, Standing(Call.Time, From));
        Exit;
      end;
      WakeTime := Min(WakeTime, Contact);
    end;

  Outward := Fireball.Lane.Width / Reach;
  Thrown := Min(Fireball.Stray.Length / (0.08 * Reach), 1.0);
  Plan(Call.Layer, Call.Id, Flying, Fireball.Flight, [1, 1], KVec4(Outward, Thrown, Fireball.Lane.Phase, 1),
    WakeTime);
  Fireball.Stray := Fireball.Stray * 0.7;
  WriteFireball(Call.Layer, Call.Id, Fireball);
end;

procedure Launch(const Call: TKThink);
var
  Fireball: TFireball;
begin
  Fireball := Default(TFireball);
  Fireball.Lane := RandomLane(QWord(Call.Time) shl 20 or Call.Id, Reach);
  Fly(Call, Fireball, Fireball.Lane.At(Call.Time));
end;

procedure TRules.Think(const Call: TKThink);
begin
  case Call.Kind of
    Flying: Fly(Call, TFireball(Call.State.Address^), Call.Pose.Position);
    Wave: Timeline.KillObject(Call.Layer, Call.Id);
    else Launch(Call);
  end;
end;

function Spawn(Layer: Cardinal; WakeTime: Int64): UInt64;
var
  Desc: TKObjectDesc;
begin
  Desc := Default(TKObjectDesc);
  Desc.Fields := [kObjectWakeTime];
  Desc.WakeTime := WakeTime;
  Result := Timeline.SpawnObject(Layer, Desc);
end;

procedure CreateWorld(Time: Int64; Square: TKMesh);
var
  Desc: TKTimelineDesc;
  I: Integer;
begin
  SquareVisual := Square;
  Desc := Default(TKTimelineDesc);
  Desc.CellSize := 8;
  Desc.Time := Time;
  Desc.Callback := @TheRules.Think;
  Timeline := TKTimeline.Create(Desc);
  // The fireballs' thinks are spread over the Period, so that each frame has its share.
  for I := 0 to FireballCount - 1 do Spawn(0, Time + I * Period div FireballCount);
end;

procedure Blast(Layer: Cardinal; Time: Int64; const Middle: TKVec3);
var
  Id: UInt64;
  Fireball: TFireball;
  Away: TKVec3;
  Range, Distance: Single;
begin
  Range := 0.26 * Reach;
  Plan(Layer, Spawn(Layer, Time), Wave, Standing(Time, Middle), [0.1 * Range, 2 * Range],
    KVec4(0.25, 0.55, 1, 2 * Range), Time + Period);
  for Id in Touched(Layer, 0, Standing(Time, Middle), 0, Range) do
  begin
    Fireball := ReadFireball(Layer, Id);
    Away := Fireball.Flight.At(Time) - Middle;
    Distance := Max(Away.Length, 0.01);
    Fireball.Stray := Fireball.Stray + Away * ((1.3 * Range - 0.9 * Distance) / Distance);
    WriteFireball(Layer, Id, Fireball);
    Timeline.WakeObject(Layer, Id, Time);
  end;
end;

initialization
  TheRules := TRules.Create;
finalization
  TheRules.Free;
end.
