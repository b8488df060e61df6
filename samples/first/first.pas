// A first picture: one petal, drawn 300 times in one draw call, and saved as first.png.
program first;
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}
uses kakan_typed, kakan_math;
var Context: TKContext; Recorder: TKRecorder; Petal: TKMesh; Reach: Single; I: Integer;
begin
  Context := TKContext.Create(512, 512);
  Petal := Context.CreateMesh([KVec3(-1, 0, 0), KVec3(0, -0.5, 0), KVec3(1.5, 0, 0),
    KVec3(1.5, 0, 0), KVec3(0, 0.5, 0), KVec3(-1, 0, 0)]);
  Recorder := Context.CreateRecorder;
  Recorder.NewTarget(KColor(0, 0, 0.15));
  for I := 1 to 300 do
  begin
    Reach := Sqrt(I / 300);
    Recorder.Draw(Petal, TKMat4.Rotation(kAxisZ, I * 2.39996) * TKMat4.Translation(kAxisX * 0.85 * Reach) *
      TKMat4.Scaling(0.02 + 0.05 * Reach), KColor(1, 0.9 - 0.6 * Reach, 0.2 + 0.2 * Reach));
  end;
  Context.ShowFrame(Recorder);
  Context.GetSurface.SavePng('first.png');
  WriteLn('Wrote first.png');
  Petal.Destroy;
  Context.Destroy;
end.
