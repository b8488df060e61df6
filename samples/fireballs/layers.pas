// Lag compensation. Layer 0 runs in the past, where all input is known, and layer 1 ahead of it.
unit layers;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math, flights;

const
  Confirmed = 0;
  Predicted = 1;
  // Milliseconds that an input takes to arrive, as if over a network.
  Latency = 150;
  // How far layer 0 is behind: further than any input is late.
  Lag = 200;

var
  Counters: record
    ThinksASecond, Bursts, LateInputs, Replays, Copies: Int64;
  end;

// The present is then time 0.
procedure StartLayers(Square: TKMesh);
// Inputs are sent in the order of their times.
procedure SendBlast(Time: Int64; const Middle: TKVec3);
procedure AdvanceLayers(Present: Int64);

implementation

uses
  Math, rules;

type
  TBlast = record
    Time: Int64;
    Middle: TKVec3;
  end;

var
  // An input goes from UnderWay to Arrived, and is forgotten once layer 0 has played it.
  UnderWay, Arrived: array of TBlast;
  // Layer 0 as it was when its thinks were last counted.
  Counted: TKTimelineInfo;

// Advances to each input that the layer has yet to play, applies it, and goes on.
procedure Play(Layer: Cardinal; Goal: Int64);
var
  Input: TBlast;
  From: Int64;
begin
  From := Timeline.GetInfo(Layer).Time;
  for Input in Arrived do
    if (Input.Time > From) and (Input.Time <= Goal) then
    begin
      Timeline.Advance(Layer, Input.Time);
      Blast(Layer, Input.Time, Input.Middle);
    end;
  Timeline.Advance(Layer, Max(From, Goal));
end;

procedure UpdateCounters;
var
  Info: TKTimelineInfo;
begin
  Counters.Bursts := ConfirmedBursts;
  Counters.Copies := Timeline.GetInfo(Predicted).Copies;
  Info := Timeline.GetInfo(Confirmed);
  if Info.Time - Counted.Time < Period then Exit;
  Counters.ThinksASecond := Int64(Info.Thinks - Counted.Thinks) * 1000 div (Info.Time - Counted.Time);
  Counted := Info;
end;

procedure StartLayers(Square: TKMesh);
begin
  CreateWorld(-Lag - Period, Square);
  Counted := Timeline.GetInfo(Confirmed);
  Play(Confirmed, -Lag);
  Timeline.ForkLayer(Predicted);
  Play(Predicted, 0);
end;

procedure SendBlast(Time: Int64; const Middle: TKVec3);
var
  Input: TBlast;
begin
  Input.Time := Time;
  Input.Middle := Middle;
  Insert(Input, UnderWay, Length(UnderWay));
end;

// Says whether any input has arrived.
function Receive(Present: Int64): Boolean;
begin
  Result := False;
  while (UnderWay <> nil) and (UnderWay[0].Time + Latency <= Present) do
  begin
    Insert(UnderWay[0], Arrived, Length(Arrived));
    Delete(UnderWay, 0, 1);
    Inc(Counters.LateInputs);
    Result := True;
  end;
end;

procedure AdvanceLayers(Present: Int64);
begin
  if Receive(Present) then
  begin
    // Layer 1 has passed that input's time without it, so it runs again from layer 0.
    Timeline.DropLayer(Predicted);
    Play(Confirmed, Present - Lag);
    Timeline.ForkLayer(Predicted);
    Inc(Counters.Replays);
  end
  else
    Play(Confirmed, Present - Lag);
  Play(Predicted, Present);
  while (Arrived <> nil) and (Arrived[0].Time <= Present - Lag) do Delete(Arrived, 0, 1);
  UpdateCounters;
end;

end.
