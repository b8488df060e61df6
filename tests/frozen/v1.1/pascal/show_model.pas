// Shows a glTF file as its first clip poses it, and saves model.png. See docs/guides/model.md.
program show_model;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$IFDEF MSWINDOWS}{$APPTYPE CONSOLE}{$ENDIF}

uses
  kakan_typed, kakan_math;

procedure Run(const Path: string);
var
  Context: TKContext;
  Model: TKModel;
  Info: TKModelInfo;
  Size: Single;
  Middle: TKVec3;
  View, Projection: TKMat4;
  Figure: TKFigure;
  Animation: TKAnimation;
  Recorder: TKRecorder;
begin
  Context := TKContext.Create(720, 480, 4); // Off screen, with 4 samples a pixel.
  Model := Context.LoadModel(Path);

  // Models come in any size, so stand back by the size of this one's box.
  Info := Model.GetInfo;
  Size := (Info.High - Info.Low).Length;
  Middle := (Info.Low + Info.High) * 0.5;
  View := TKMat4.LookAt(Middle + KVec3(-0.7, 0.3, 1.35) * Size, Middle);
  Projection := TKMat4.Perspective(0.66, 720 / 480, Size / 10, Size * 10);

  Figure := Model.CreateFigure;
  Animation := Default(TKAnimation);
  if Info.ClipCount > 0 then Animation.Layers[0] := KAnimationLayer({Clip} 0, {Time} 0, {Speed} 1, {Weight} 1, []);
  Recorder := Context.CreateRecorder;

  // One frame. A game does this in its loop, with the seconds since the last one.
  Model.TickAnimation(Animation, 1 / 3);
  Figure.SetPose(Animation, 0);
  Recorder.NewTarget(KColor(0.55, 0.73, 0.9));
  Recorder.SetCamera(View, Projection);
  Recorder.Draw(Figure);
  Context.ShowFrame(Recorder);

  Context.GetSurface.SavePng('model.png');
  WriteLn('Wrote model.png');
  Figure.Destroy;
  Model.Destroy;
  Context.Destroy;
end;

begin
  try
    if ParamCount > 0 then Run(ParamStr(1)) else Run('models/windmill.glb');
  except
    on Error: EKError do
    begin
      WriteLn(ErrOutput, Error.Message);
      ExitCode := 1;
    end;
  end;
end.
