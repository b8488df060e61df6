// The units kakan_typed and kakan_math. It writes its files into the present folder.
program typed;

{$MODE DELPHI}

uses
  {$IFDEF WITH_CWSTRING}cwstring,{$ENDIF} SysUtils, kakan_typed, kakan_math, checks;

type
  TListener = class
    Heard: string;
    procedure Run(const Call: TKTaskCall);
    procedure Hear(const Event: TKEvent);
    procedure Think(const Call: TKThink);
  end;

var
  Reported: string;

procedure Report(const Text: string);
begin
  Reported := Reported + Text + ';';
end;

procedure TListener.Run(const Call: TKTaskCall);
begin
  Heard := Heard + Format('%d %.0f;', [Call.Ticket, Call.Value.Y]);
  if Call.Ticket = 1 then raise EConvertError.Create('no luck');
end;

procedure TListener.Hear(const Event: TKEvent);
begin
  if Event.Kind = kEventFailed then Heard := Event.Message;
  raise EConvertError.Create('deaf');
end;

procedure TListener.Think(const Call: TKThink);
begin
  Heard := Heard + Format('%d at %d has %d;', [Call.Id, Call.Time, PInteger(Call.State.Address)[1]]);
  Call.Timeline.KillObject(Call.Layer, 99);
end;

function IsNear(const A, B: TKVec3): Boolean;
begin
  Result := (A - B).Length < 1e-3;
end;

function AnyVector: TKVec3;
begin
  Result := KVec3(Random * 4 - 2, Random * 4 - 2, Random * 4 - 2);
end;

procedure TheMathsAgreesWithItself;
const
  Front: array[TKDepthRange] of Single = (-1, 0, 1);
  Back: array[TKDepthRange] of Single = (1, 1, 0);
var
  Round: Integer;
  A, B: TKQuat;
  Point, Eye: TKVec3;
  Matrix, Inverse: TKMat4;
  Range: TKDepthRange;
begin
  Check(IsNear(TKQuat.About(kAxisZ, Pi / 2).Rotate(kAxisX), kAxisY), 'angles turn counter-clockwise');
  Check(IsNear(TKQuat.Identity.Slerp(TKQuat.About(kAxisZ, 1.5 * Pi), 1 / 3).Rotate(kAxisX),
    KVec3(Sqrt(0.75), -0.5, 0)), 'a slerp takes the short way');
  Check(not TKMat4.Scaling(KVec3(1, 0, 1)).Invert(Inverse), 'a flat matrix has no inverse');
  Check(IsNear(TKMat4.LookAt(kAxisY * 9, KVec3(0, 0, 0)).TransformPoint(KVec3(1, 0, -2)), KVec3(1, 2, -9)), 'down');
  Check(IsNear(TKMat4.LookAt(KVec3(1, 2, 3), KVec3(5, 2, 3)).TransformPoint(KVec3(1, 3, 5)), KVec3(2, 1, 0)), 'east');
  RandSeed := 7;
  for Round := 1 to 200 do
  begin
    A := TKQuat.About(AnyVector, Random * 7);
    B := TKQuat.About(AnyVector, Random * 7);
    Point := AnyVector;
    Eye := AnyVector;
    Matrix := TKMat4.Rotation(A);
    Matrix := Matrix * TKMat4.Rotation(B);
    Check(IsNear(Matrix.TransformPoint(Point), (A * B).Rotate(Point)), 'matrices and quaternions compose alike');
    Matrix := TKMat4.Placement(Eye, A, KVec3(2, 3, -1));
    Check(IsNear(Matrix.TransformPoint(KVec3(1, 1, 1)), Eye + A.Rotate(KVec3(2, 3, -1))), 'a placement');
    Check(Matrix.Invert(Inverse) and IsNear((Inverse * Matrix).TransformPoint(Point), Point), 'an inverse');
    Check(IsNear(TKMat4.LookAt(Eye, Point).TransformPoint(Point), kAxisZ * -(Eye - Point).Length), 'the goal is ahead');
  end;
  for Range := Low(Range) to High(Range) do
  begin
    Matrix := TKMat4.Perspective(2 * ArcTan(0.5), 2, 2, 10, Range);
    Check(IsNear(Matrix.TransformPoint(KVec3(2, 1, -2)), KVec3(1, 1, Front[Range])), 'the near plane');
    Check(IsNear(Matrix.TransformPoint(KVec3(-10, -5, -10)), KVec3(-1, -1, Back[Range])), 'the far plane');
    Check(IsNear(TKMat4.Perspective(1, 1, 2, 0, Range).TransformPoint(kAxisZ * -1e7), kAxisZ * Back[Range]), 'no end');
    Matrix := TKMat4.Orthographic(1, 5, 8, 2, -3, 7, Range);
    Check(IsNear(Matrix.TransformPoint(KVec3(1, 8, 3)), KVec3(-1, -1, Front[Range])), 'a near corner');
    Check(IsNear(Matrix.TransformPoint(KVec3(5, 2, -7)), KVec3(1, 1, Back[Range])), 'a far corner');
  end;
end;

procedure ArraysSetsAndOptionalFieldsArrive;
var
  Bulk: TKBulkDesc;
  State: TKStateDesc;
  Shader: TKShaderDesc;
  Tinted: TKShader;
  Box: TKRectDesc;
  I: Integer;
begin
  // More text than a call has room for on its stack.
  Shader := Default(TKShaderDesc);
  SetLength(Shader.Defines, 60);
  for I := 0 to 59 do Shader.Defines[I] := KNamedText('D' + IntToStr(I), StringOfChar(' ', 90) + IntToStr(I) + '.0');
  Shader.VertexSource := 'attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }';
  Shader.FragmentSource := 'uniform vec3 u_tint; void main() { gl_FragColor = vec4(u_tint * (D59 - D58), D1); }';
  Tinted := Context.CreateShader(Shader);

  Recorder.NewTarget(KColor(0, 0, 0));
  Bulk := Default(TKBulkDesc);
  Bulk.Visual := Stripe;
  Bulk.Transforms := [Column(0), Column(2)];
  Bulk.Values := [Red, Blue];
  Recorder.NewJobBulk(Bulk);
  Recorder.PushState;
  Recorder.SetColorMask([kKeepRed, kKeepAlpha]);
  Recorder.Draw(Stripe, Column(3));
  State := Recorder.GetState;
  Check((State.ColorMask = [kKeepRed, kKeepAlpha]) and (kFieldDepthBias in State.Fields), 'sets come back');
  Recorder.PopState;
  Box := Default(TKRectDesc);
  Box.Area := KRect(4, 0, 1, 2);
  Box.Color := Green;
  Recorder.DrawRect(Box);
  Box.Area.X := 5;
  Box.Color := nil;
  Recorder.DrawRect(Box);
  Recorder.SetShader(Tinted);
  Recorder.SetUniform(Context.InternUniform('u_tint'), KVec3(1, 1, 0));
  Recorder.Draw(Stripe, Column(7));
  Context.ShowFrame(Recorder);
  CheckText(Row, 'R.BCGW.Y');
  Check(Length(Context.ExplainFrame) > 256, 'long text comes whole');
  CheckText(Tinted.GetVariable(0).Name, 'a_position');
  Tinted.Destroy;
end;

procedure TilesGoBothWays;
var
  Desc: TKTilemapDesc;
  Map: TKTilemap;
  Tiles: TKTiles;
begin
  Desc := Default(TKTilemapDesc);
  Desc.Width := 3;
  Desc.Height := 1;
  Desc.Kinds := [5, 5, 0];
  Map := Context.CreateTilemap(Desc);
  Map.Write(KRect(2, 0, 1, 1), [6]);
  Map.WriteFlips([[], [kTileFlipVertical], []]);
  Tiles := Map.Read;
  Check((Tiles.Kinds[2] = 6) and (Tiles.Connected[0] = [kNeighborE]) and (Tiles.Flips[1] = [kTileFlipVertical]), 'tiles');
  Map.Destroy;
end;

procedure AnObserverIsPlacedAndRebased;
var
  Desc: TKWorldDesc;
  World: TKWorld;
  Place: TKPlace;
begin
  Desc := Default(TKWorldDesc);
  Desc.CellSize := 10;
  World := Context.CreateWorld(Desc);
  Place := KPlace(KCell(5, 0), 25, 1, 3);
  World.Observe(0, Place);
  Check((Place.Cell.Column = 7) and IsNear(World.ToLocal(0, Place), KVec3(5, 1, 3)), 'the observer''s place');
  World.Destroy;
end;

procedure GiveTooFewKinds;
var
  Desc: TKTilemapDesc;
begin
  Desc := Default(TKTilemapDesc);
  Desc.Width := 2;
  Desc.Height := 2;
  Desc.Kinds := [1, 2, 3];
  Context.CreateTilemap(Desc);
end;

procedure LoadNothing;
begin
  Context.LoadTexture('no such.png');
end;

procedure SaveUnderAZero;
begin
  Context.GetSurface.SavePng('a'#0'b.png');
end;

procedure AskForAnOldFrame;
begin
  Context.GetFrameTiming(239);
end;

procedure PathsAreUnicode;
var
  Name: string;
  Desc: TKImageFileDesc;
  Image: TKImage;
begin
  // In UTF-8, these are a Cyrillic and a Chinese letter. The test looks for the file.
  Name := KFromUtf8(#$D0#$B6#$E6#$9E#$9C'.png');
  Context.GetSurface.SavePng(Name);
  Desc := Default(TKImageFileDesc);
  Desc.Path := Name;
  Image := TKImage.Read(Desc).Convert(kFormatRg8);
  Check((Image.Width = Side) and (Image.Pixels.Bytes[7] = 255) and (Image.Pixels.Size = 4 * Side), 'the picture');
  try
    Context.LoadModel(Name);
    Check(False, 'a picture is no model');
  except
    on Error: EKError do Check(Pos(KToUtf8(Name), KToUtf8(Error.Message)) > 0, Error.Message);
  end;
end;

procedure HandlersAreMethodsAndLetNothingOut;
var
  Listener: TListener;
  Desc: TKTaskDesc;
  Task: TKTask;
  Job: TKJobDesc;
  Broken: TKShaderDesc;
  Shader: TKShader;
begin
  KOnException := Report;
  Listener := TListener.Create;
  Desc := Default(TKTaskDesc);
  Desc.Callback := Listener.Run;
  Task := Context.CreateTask(Desc);
  Job := Default(TKJobDesc);
  Job.Visual := Task;
  Job.Values := [KVec4(0, 7, 0, 0)];
  Recorder.NewTarget(Blue);
  Recorder.Draw(Stripe);
  Job.Ticket := 1;
  Recorder.NewJob(Job);
  Job.Ticket := 2;
  Recorder.NewJob(Job);
  Context.ShowFrame(Recorder);
  CheckText(Listener.Heard, '1 7;2 7;');
  CheckText(Reported, 'a TKTaskCallback raised EConvertError: no luck;');
  CheckText(Row, 'WBBBBBBB');
  Task.Destroy;

  Context.SetEventCallback(Listener.Hear);
  Broken := Default(TKShaderDesc);
  Broken.VertexSource := 'void main() { nonsense; }';
  Broken.FragmentSource := 'void main() {}';
  Shader := Context.CreateShader(Broken);
  Context.Flush;
  Check((Shader.GetState = kResourceFailed) and (Pos('nonsense', Listener.Heard) > 0), 'the event: ' + Listener.Heard);
  Check(Pos('TKEventCallback raised EConvertError: deaf', Reported) > 0, Reported);
  Shader.Destroy;
  Context.SetEventCallback(nil);
  Listener.Free;
end;

procedure ATimelineThinksThroughAMethod;
var
  Listener: TListener;
  Timeline: TKTimeline;
  Desc: TKObjectDesc;
  Query: TKTimelineQueryDesc;
  Id: UInt64;
begin
  Listener := TListener.Create;
  Timeline := TKTimeline.Create;
  Timeline.SetCallback(Listener.Think);
  Desc := Default(TKObjectDesc);
  Desc.Fields := [kObjectWakeTime, kObjectPlan, kObjectState];
  Desc.WakeTime := 5;
  Desc.State := TKData.From<Integer>([3, 4]);
  Desc.Waypoints := [KWaypoint(0, KObjectPose(kAxisX, TKQuat.Identity, kAxisY)),
    KWaypoint(10, KObjectPose(kAxisX * 3, TKQuat.Identity, kAxisY))];
  Id := Timeline.SpawnObject(0, Desc);
  Check(IsNear(Timeline.GetObjectPose(0, Id, 5).Position, kAxisX * 2), 'a pose');
  Check(Timeline.ReadObjectPlan(0, Id)[1].Time = 10, 'a plan');
  Query := Default(TKTimelineQueryDesc);
  Query.Radius := 2;
  Check(Timeline.Query(0, Query)[0] = Id, 'a query');
  Check(Timeline.FindContacts(0, Query)[0].Id = Id, 'a contact');
  Reported := '';
  Timeline.Advance(0, 6);
  CheckText(Listener.Heard, '1 at 5 has 4;');
  Check(Pos('TKThinkCallback raised EKError', Reported) > 0, Reported);
  Timeline.Destroy;
  Listener.Free;
end;

procedure AQuarterLapLeadsToThePole;
var
  Desc: TKWorldDesc;
  World: TKWorld;
  Place: TKPlace;
  Direction: TKDoubleVec3;
  Request: TKCellRequest;
begin
  Desc := Default(TKWorldDesc);
  Desc.CellSize := 10;
  Desc.SphereCells := 3;
  World := Context.CreateWorld(Desc);
  World.FromGeographic(Default(TKGeographic), Place, Direction);
  World.Travel(Place, Direction, 30);
  Check(Abs(World.ToGeographic(Place).Latitude - 90) < 1e-6, 'the pole');
  World.Observe(0, Place);
  Request := World.TakeCellRequest(0);
  Check(Request.GetCellDirections(3)[4].Y > 0.999, 'the middle of its cell');
  World.Destroy;
end;

procedure AComputeShaderDoublesABuffer;
var
  Source: TKShaderDesc;
  Content: TKBufferDesc;
  Target: TKTargetDesc;
  Shader: TKShader;
  Buffer: TKBuffer;
begin
  if not (kFeatureCompute in Context.GetInfo.Features) then Exit;
  Source := Default(TKShaderDesc);
  Source.ComputeSource := 'layout(local_size_x = 2) in; buffer Numbers { uint numbers[]; };' +
    'void main() { numbers[gl_LocalInvocationIndex] *= 2u; }';
  Shader := Context.CreateShader(Source);
  Content := Default(TKBufferDesc);
  Content.Data := TKData.From<Cardinal>([3, 21]);
  Buffer := Context.CreateBuffer(Content);
  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetCompute];
  Recorder.NewTarget(Target);
  Recorder.SetBuffer(Context.InternUniform('Numbers'), Buffer);
  Recorder.Draw(Shader);
  Context.ShowFrame(Recorder);
  Check(Buffer.Read(4, 4)[0] = 42, 'the second number is doubled');
  Buffer.Destroy;
  Shader.Destroy;
end;

var
  Timing: TKTiming;
begin
  TheMathsAgreesWithItself;
  Open;
  ArraysSetsAndOptionalFieldsArrive;
  PathsAreUnicode;
  TilesGoBothWays;
  AComputeShaderDoublesABuffer;
  AQuarterLapLeadsToThePole;
  AnObserverIsPlacedAndRebased;
  CheckRaises(GiveTooFewKinds, kErrorOutOfRange, 'Kinds has 3 items, not 4');
  CheckRaises(LoadNothing, kErrorFile, 'no such.png');
  CheckRaises(SaveUnderAZero, kErrorInvalidText, 'zero');
  CheckRaises(AskForAnOldFrame, kEmpty, 'nothing');
  Check(not Context.GetFrameTiming(239, Timing), 'finding nothing is False');
  HandlersAreMethodsAndLetNothingOut;
  ATimelineThinksThroughAMethod;
  Close;
end.
