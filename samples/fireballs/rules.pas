// How the objects think. All that the rules change is in objects, so a layer can run them again.
unit rules;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, flights;

const
  // The kinds. A fireball that bursts is a ring for a Period, and is then launched anew.
  Flying = 1;
  Bursting = 2;
  // The ring of a blast.
  Wave = 4;

var
  FireballCount: Integer;
  Timeline: TKakanTimeline;
  // Counts only the bursts of layer 0, which never runs a tick twice.
  ConfirmedBursts: Int64;

// The whirl grows with the count, and so stays as dense.
function Reach: Single;
// All the fireballs are in the air a Period after Time.
procedure CreateWorld(Time: Int64; Square: TKakanMesh);
procedure Advance(Layer: Cardinal; Time: Int64);
// Throws the fireballs near Middle outward. Time is the layer's present.
procedure Blast(Layer: Cardinal; Time: Int64; const Middle: TPoint);

implementation

uses
  Math;

type
  // What a fireball's object keeps as its state.
  TFireball = record
    Lane: TLane;
    Flight: TFlight;
    // How far from its lane it means to be at the end of its next flight.
    Stray: TPoint;
  end;

  TIds = array of UInt64;

const
  BurstSize = 7;

var
  SquareVisual: TKakanVisual;
  // The first exception of a think, which must not pass through kakan.
  Failure: TObject;

function Reach: Single;
begin
  Result := Sqrt(Max(FireballCount, 1000));
end;

function ReadFireball(Layer: Cardinal; Id: UInt64): TFireball;
begin
  KakanCheck(kakan_object_read_state(Timeline, Layer, Id, @Result, SizeOf(Result), nil));
end;

// The flying fireballs that a sphere touches on its way, which takes Duration.
function Touched(Layer: Cardinal; Ignored: UInt64; const Way: TFlight; Duration: Integer; Size: Single): TIds;
var
  Query: TKakanTimelineQueryDesc;
  Count: Cardinal = 0;
  Capacity: Cardinal;
begin
  KakanInit(Query, SizeOf(Query));
  Query.kinds := Flying;
  Query.ignored := Ignored;
  Query.from_time := Way.Start;
  Query.to_time := Way.Start + Duration;
  TPoint(Query.position) := Way.Origin;
  TPoint(Query.travel) := Way.Travel;
  Query.radius := Size;
  // Most queries find none, and need no second call.
  Result := nil;
  repeat
    Capacity := Count;
    SetLength(Result, Capacity);
    KakanCheck(kakan_timeline_query(Timeline, Layer, @Query, PUInt64(Result), Capacity, @Count));
  until Count = Capacity;
end;

// Has an object follow a flight, heading its way and changing its size, and think at WakeTime.
// The value is for shaders.pas.
procedure Plan(Layer: Cardinal; Id: UInt64; Kind: Cardinal; const Flight: TFlight;
  const Sizes, Value: array of Single; WakeTime: Int64);
var
  Waypoints: array[0..1] of TKakanWaypoint;
  Desc: TKakanObjectDesc;
  Heading: Double;
  I: Integer;
begin
  Heading := ArcTan2(-Flight.Travel.Z, Flight.Travel.X);
  for I := 0 to 1 do
  begin
    Waypoints[I] := Default(TKakanWaypoint);
    Waypoints[I].time := Flight.Start + I * Period;
    TPoint(Waypoints[I].pose.position) := Flight.At(Waypoints[I].time);
    TPoint(Waypoints[I].pose.scale) := Point(1, 1, 1) * Sizes[I];
    Waypoints[I].pose.rotation[1] := Sin(Heading / 2);
    Waypoints[I].pose.rotation[3] := Cos(Heading / 2);
  end;
  KakanInit(Desc, SizeOf(Desc));
  Desc.fields := KAKAN_OBJECT_ALL and not KAKAN_OBJECT_STATE;
  Desc.kind := Kind;
  Desc.radius := Radius;
  Desc.visual := SquareVisual;
  Desc.value := @Value[0];
  Desc.wake_time := WakeTime;
  Desc.waypoints := @Waypoints[0];
  Desc.waypoint_count := Length(Waypoints);
  Desc.waypoint_stride := SizeOf(Waypoints[0]);
  KakanCheck(kakan_object_set(Timeline, Layer, Id, @Desc));
end;

procedure WriteFireball(Layer: Cardinal; Id: UInt64; const Fireball: TFireball);
var
  Desc: TKakanObjectDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.fields := KAKAN_OBJECT_STATE;
  Desc.state := @Fireball;
  Desc.state_size := SizeOf(Fireball);
  KakanCheck(kakan_object_set(Timeline, Layer, Id, @Desc));
end;

function Standing(Time: Int64; const Place: TPoint): TFlight;
begin
  Result := Default(TFlight);
  Result.Start := Time;
  Result.Origin := Place;
end;

procedure Burst(Layer: Cardinal; Id: UInt64; const Place: TFlight);
begin
  Plan(Layer, Id, Bursting, Place, [0.1 * BurstSize, BurstSize], [1, 0.6, 0.25, BurstSize],
    Place.Start + Period);
  if Layer = 0 then Inc(ConfirmedBursts);
end;

// Plans the next flight, and sleeps to its end or its first contact. Of two fireballs that will
// meet, the one that plans later finds the other.
procedure Fly(const Call: TKakanThink; Fireball: TFireball; const From: TPoint);
var
  Other: UInt64;
  WakeTime, Contact: Int64;
  Outward, Thrown: Single;
begin
  WakeTime := Call.time + Period;
  Fireball.Flight := Standing(Call.time, From);
  Fireball.Flight.Travel := Fireball.Lane.At(WakeTime) + Fireball.Stray - From;
  for Other in Touched(Call.layer, Call.id, Fireball.Flight, Period, Radius) do
    if Fireball.Flight.Meets(ReadFireball(Call.layer, Other).Flight, Contact) then
    begin
      if Contact = Call.time then
      begin
        Burst(Call.layer, Call.id, Standing(Call.time, From));
        Burst(Call.layer, Other, Standing(Call.time, From));
        Exit;
      end;
      WakeTime := Min(WakeTime, Contact);
    end;

  Outward := Fireball.Lane.Width / Reach;
  Thrown := Min(Sqrt(Dot(Fireball.Stray, Fireball.Stray)) / (0.08 * Reach), 1.0);
  Plan(Call.layer, Call.id, Flying, Fireball.Flight, [1, 1], [Outward, Thrown, Fireball.Lane.Phase, 1],
    WakeTime);
  Fireball.Stray := Fireball.Stray * 0.7;
  WriteFireball(Call.layer, Call.id, Fireball);
end;

procedure Launch(const Call: TKakanThink);
var
  Fireball: TFireball;
begin
  Fireball := Default(TFireball);
  Fireball.Lane := RandomLane(QWord(Call.time) shl 20 or Call.id, Reach);
  Fly(Call, Fireball, Fireball.Lane.At(Call.time));
end;

procedure Think(Call: PKakanThink; User: Pointer); cdecl;
begin
  try
    case Call^.kind of
      Flying: Fly(Call^, TFireball(Call^.state^), TPoint(Call^.pose.position));
      Wave: KakanCheck(kakan_object_kill(Timeline, Call^.layer, Call^.id));
      else Launch(Call^);
    end;
  except
    if Failure = nil then Failure := TObject(AcquireExceptionObject);
  end;
end;

function Spawn(Layer: Cardinal; WakeTime: Int64): UInt64;
var
  Desc: TKakanObjectDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.fields := KAKAN_OBJECT_WAKE_TIME;
  Desc.wake_time := WakeTime;
  KakanCheck(kakan_object_spawn(Timeline, Layer, @Desc, @Result));
end;

procedure CreateWorld(Time: Int64; Square: TKakanMesh);
var
  Desc: TKakanTimelineDesc;
  I: Integer;
begin
  SquareVisual := TKakanVisual(Square);
  KakanInit(Desc, SizeOf(Desc));
  Desc.cell_size := 8;
  Desc.time := Time;
  Desc.callback := @Think;
  KakanCheck(kakan_timeline_create(@Desc, @Timeline));
  // The fireballs' thinks are spread over the Period, so that each frame has its share.
  for I := 0 to FireballCount - 1 do Spawn(0, Time + I * Period div FireballCount);
end;

procedure Advance(Layer: Cardinal; Time: Int64);
begin
  KakanCheck(kakan_timeline_advance(Timeline, Layer, Time));
  if Failure <> nil then raise Failure;
end;

procedure Blast(Layer: Cardinal; Time: Int64; const Middle: TPoint);
var
  Id: UInt64;
  Fireball: TFireball;
  Away: TPoint;
  Range, Distance: Single;
begin
  Range := 0.26 * Reach;
  Plan(Layer, Spawn(Layer, Time), Wave, Standing(Time, Middle), [0.1 * Range, 2 * Range],
    [0.25, 0.55, 1, 2 * Range], Time + Period);
  for Id in Touched(Layer, 0, Standing(Time, Middle), 0, Range) do
  begin
    Fireball := ReadFireball(Layer, Id);
    Away := Fireball.Flight.At(Time) - Middle;
    Distance := Max(Sqrt(Dot(Away, Away)), 0.01);
    Fireball.Stray := Fireball.Stray + Away * ((1.3 * Range - 0.9 * Distance) / Distance);
    WriteFireball(Layer, Id, Fireball);
    KakanCheck(kakan_object_wake(Timeline, Layer, Id, Time));
  end;
end;

end.
