// An island in the evening sun, with shadows and a lamp, saved as light.png. See docs/guides/light.md.
program shadows;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  kakan_typed, kakan_math;

procedure Run;
var
  Context: TKContext;
  Island, Windmill, Pine: TKModel;
  Recorder: TKRecorder;
  Light: TKLight;
  Target: TKTargetDesc;
  Angle, Reach: Single;
  I: Integer;
begin
  Context := TKContext.Create(720, 480, 4);
  Island := Context.LoadModel('models/island.glb');
  Windmill := Context.LoadModel('models/windmill.glb');
  Pine := Context.LoadModel('models/pine.glb');
  Recorder := Context.CreateRecorder;

  Light := Default(TKLight);
  Light.Flags := [kLightShadows, kLightBackground];
  Light.Sun := KVec3(-0.9, 0.42, 0.1); // Toward the sun.
  Light.SunColor := KVec3(2.6, 1.5, 0.7);
  Light.SkyColor := KVec3(0.1, 0.15, 0.36);
  Light.GroundColor := KVec3(0.3, 0.16, 0.17);
  Light.FogColor := KVec3(0.95, 0.66, 0.52); // The horizon has this colour too.
  Light.FogStart := 22;
  Light.FogEnd := 150;
  Light.ShadowDistance := 45;

  SetLength(Light.Lamps, 1);
  Light.Lamps[0].Position := KVec3(0.6, 1.6, 3.2);
  Light.Lamps[0].Color := KVec3(4, 2, 0.5);
  Light.Lamps[0].Range := 7;

  Target := Default(TKTargetDesc);
  Target.Flags := [kTargetClearColor, kTargetClearDepth];
  Target.ClearColor := KColor(0, 0, 0);
  Target.ToneMapping := kToneMappingNeutral;
  Target.Bloom := 0.3;
  Recorder.NewTarget(Target);
  Recorder.SetLight(Light);
  Recorder.SetCamera(TKMat4.LookAt(KVec3(5, 6.5, 25), KVec3(0, 2.4, 0)), TKMat4.Perspective(0.62, 720 / 480, 1, 100));
  Recorder.Draw(Island);
  Recorder.Draw(Windmill);
  for I := 0 to 12 do
  begin
    Angle := 0.9 + 0.37 * I;
    if Odd(I) then Reach := 6.5 else Reach := 8.7;
    Recorder.Draw(Pine, TKMat4.Translation(KVec3(Sin(Angle), 0, Cos(Angle)) * Reach) *
      TKMat4.Scaling(0.8 + 0.2 * (I mod 3)));
  end;
  Context.ShowFrame(Recorder);

  Context.GetSurface.SavePng('light.png');
  WriteLn('Wrote light.png');
  Island.Destroy;
  Windmill.Destroy;
  Pine.Destroy;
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
