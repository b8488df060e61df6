// Draws a forest in too many draw calls, asks kakan why, and mends it. See docs/guides/slow-frame.md.
program slow_frame;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  kakan_typed, kakan_math;

var
  Context: TKContext;
  Pine, Maple: TKModel;
  Recorder: TKRecorder;

procedure Draw(IsMended: Boolean);
var
  Target: TKTargetDesc;
  I: Integer;
  Place: TKVec3;
  Tree: TKModel;
begin
  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetClearColor, kTargetClearDepth];
  Target.ClearColor := KColor(0.33, 0.45, 0.22);
  Target.DebugLabel := 'forest'; // Times and reports go by this name.
  Recorder.NewTarget(Target);
  Recorder.SetCamera(TKMat4.LookAt(KVec3(0, 17, 30), KVec3(0, 0, 6)), TKMat4.Perspective(0.6, 1.5, 1, 200));
  if IsMended then Recorder.SetOrder(kOrderFree);
  for I := 0 to 1599 do
  begin
    Place := KVec3((I mod 40 - 20) * 2.4 + I * I mod 7 * 0.25, 0, (I div 40 - 28) * 2.4 + I * I mod 11 * 0.15);
    if I * I mod 13 < 4 then Tree := Maple else Tree := Pine;
    Recorder.Draw(Tree, TKMat4.Translation(Place) * TKMat4.Rotation(kAxisY, I));
  end;
  Context.ShowFrame(Recorder);
end;

procedure Run;
const
  Names: array[Boolean] of string = ('before', 'after');
var
  IsMended: Boolean;
  Frame: Integer;
  Stats: TKStats;
  Report: TextFile;
begin
  Context := TKContext.Create(720, 480, 4);
  Pine := Context.LoadModel('models/pine.glb');
  Maple := Context.LoadModel('models/maple.glb');
  Recorder := Context.CreateRecorder;
  Context.SetOverlay([kOverlayStats, kOverlayGraph]);

  for IsMended := False to True do
  begin
    for Frame := 1 to 20 do Draw(IsMended);
    Stats := Context.GetStats;
    WriteLn(Stats.Jobs, ' jobs, ', Stats.CulledJobs, ' culled, ', Stats.PlannedDraws, ' draws');
    AssignFile(Report, Names[IsMended] + '.txt');
    Rewrite(Report);
    Write(Report, Context.ExplainFrame);
    CloseFile(Report);
    Context.GetSurface.SavePng(Names[IsMended] + '.png');
  end;
  Pine.Destroy;
  Maple.Destroy;
  Context.Destroy;
end;

begin
  try
    Run;
  except
    on Error: EKError do
    begin
      WriteLn(ErrOutput, Error.Message);
      ExitCode := 1;
    end;
  end;
end.
