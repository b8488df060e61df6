// The cost of a job as a record, against the direct call. Both sides end with the submit; the frame is rendered
// outside the measured time. It prints its figures as JSON.
program records;

{$MODE DELPHI}

uses
  SysUtils, Math, kakan, kakan_typed, kakan_math, kakan_records;

const
  JobCount = 10000;
  Rounds = 300;

var
  Context: TKContext;
  Recorder: TKRecorder;
  Meshes: array[0..199] of TKMesh;
  // What a game would have of its objects.
  Visuals: array[1..JobCount] of TKVisual;
  Places: array[1..JobCount] of TKMat4;
  Tints: array[1..JobCount] of TKVec4;

procedure Directly;
var
  I: Integer;
begin
  Recorder.NewTarget;
  for I := 1 to JobCount do
    if kakan_job_draw(TKakanRecorder(Recorder), TKakanVisual(Visuals[I]), @Places[I], @Tints[I]) <> KAKAN_OK then
      Halt(1);
  Context.SubmitFrame([Recorder]);
end;

procedure AsRecords;
var
  I: Integer;
  Job: PKakaJob;
begin
  NewKakaTarget;
  for I := 1 to JobCount do
  begin
    Job := NewKakaJob;
    Job^.Visual := Visuals[I];
    Job^.Transform := Places[I];
    Job^.Value := Tints[I];
  end;
  KakaSubmit(Context, Recorder);
end;

// Nanoseconds for each job.
function Measure(Frame: TProcedure): Double;
var
  Start: UInt64;
begin
  Start := KReadClock;
  Frame();
  Result := (KReadClock - Start) / JobCount;
  Context.RenderFrame;
  if Context.GetStats.Jobs <> JobCount then Halt(1);
end;

procedure Compare(const Name: string; MeshCount: Integer; const Ending: string);
var
  I: Integer;
  Direct, Recorded: Double;
begin
  for I := 1 to JobCount do Visuals[I] := Meshes[Random(MeshCount)];
  Direct := Infinity;
  Recorded := Infinity;
  for I := 1 to Rounds do
  begin
    Direct := Min(Direct, Measure(Directly));
    Recorded := Min(Recorded, Measure(AsRecords));
  end;
  WriteLn(Format('"%0:s_direct_ns": %1:.1f, "%0:s_record_ns": %2:.1f, "%0:s_record_ratio": %3:.2f%4:s',
    [Name, Direct, Recorded, Recorded / Direct, Ending]));
end;

var
  Screen: TKSurfaceDesc;
  Desc: TKContextDesc;
  I: Integer;
begin
  Screen := Default(TKSurfaceDesc);
  Screen.Width := 64;
  Screen.Height := 64;
  Desc := Default(TKContextDesc);
  Desc.Backend := kBackendNull;
  Desc.Surface := Screen;
  Context := TKContext.Create(Desc);
  Recorder := Context.CreateRecorder;
  for I := 0 to High(Meshes) do Meshes[I] := Context.CreateMesh([kAxisX, kAxisY, kAxisZ]);
  for I := 1 to JobCount do
  begin
    Places[I] := TKMat4.Translation(KVec3(Random, Random, 0));
    Tints[I] := KColor(Random, Random, Random);
  end;
  Write('{');
  Compare('one_mesh', 1, ',');
  Compare('many_meshes', Length(Meshes), '}');
  for I := 0 to High(Meshes) do Meshes[I].Destroy;
  Context.Destroy;
end.
