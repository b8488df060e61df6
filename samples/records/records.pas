// A frame as records that are filled in place: a ring of towers, and a monitor that shows it from above.
program records;

{$MODE OBJFPC}{$H+}

uses
  SysUtils, kakan_typed, kakan_math, kakan_records, sample, window, drawing;

const
  TowerCount = 48;

var
  Cube, Screen: TKMesh;
  Picture, PictureDepth: TKTexture;

function MakeScreen: TKMesh;
const
  // A position and a texture coordinate for each corner.
  Corners: array[0..3] of TKVec4 = (
    (X: -1; Y: 1; Z: 0; W: 0), (X: -1; Y: -1; Z: 0; W: 1), (X: 1; Y: 1; Z: 1; W: 0), (X: 1; Y: -1; Z: 1; W: 1));
var
  Desc: TKMeshDesc;
begin
  Desc := Default(TKMeshDesc);
  Desc.Topology := kTopologyTriangleStrip;
  Desc.Vertices := TKData.specialize From<TKVec4>(Corners);
  Desc.Attributes := [KAttribute('a_position', kAttributeFloat2, 0), KAttribute('a_texcoord', kAttributeFloat2, 8)];
  Result := Context.CreateMesh(Desc);
end;

function Box(const Foot, Size: TKVec3; const Color: TKVec4): PKakaJob;
begin
  Result := NewKakaJob;
  Result^.Visual := Cube;
  Result^.Transform := TKMat4.Translation(Foot) * TKMat4.Scaling(Size);
  Result^.Value := Color;
end;

// Each tower is one job, which both the main view and the monitor have.
procedure AddTowers(Monitor: PKakaState);
var
  I: Integer;
  Angle, Height: Double;
  Job: PKakaJob;
begin
  Monitor^.Jobs.Add(Box(KVec3(0, -0.3, 0), KVec3(17, 0.3, 17), KColor(0.36, 0.42, 0.52)));
  for I := 0 to TowerCount - 1 do
  begin
    Angle := 2 * Pi * I / TowerCount;
    Height := 1.3 + Sin(3 * Angle + 2 * Seconds);
    Job := Box(KVec3(Cos(Angle), 0, Sin(Angle)) * 6.5, KVec3(0.6, Height, 0.6),
      KColor(0.6 + 0.4 * Cos(Angle), 0.6 + 0.4 * Cos(Angle + 2.1), 0.6 + 0.4 * Cos(Angle + 4.2)));
    Job^.Flags := [kjf_Skippable];
    Job^.Priority := Ord(I mod 2 = 0);
    Job^.QFDropOnSkip := 0.01;
    Monitor^.Jobs.Add(Job);
  end;
end;

procedure DescribeFrame;
var
  Main, Monitor: PKakaTarget;
  State: PKakaState;
begin
  Main := NewKakaTarget;
  Main^.ClearColor := KColor(0.07, 0.09, 0.16);
  Main^.PState^.View := TKMat4.LookAt(KVec3(Sin(0.3 - DragX * 0.005), 0.55, Cos(0.3 - DragX * 0.005)) * 17, kAxisY);
  Main^.PState^.Projection := TKMat4.Perspective(0.7, Aspect, 1, 100);

  // kakan draws this target first, since the main one samples it.
  Monitor := NewKakaTarget;
  Monitor^.Buffer := Picture;
  Monitor^.DepthBuffer := PictureDepth;
  Monitor^.PState^.View := TKMat4.LookAt(KVec3(0, 20, 0), KVec3(0, 0, 0));
  Monitor^.PState^.Projection := TKMat4.Orthographic(-8, 8, -8, 8, 1, 30);

  KakaTarget(Main);
  AddTowers(Monitor^.PState);
  State := PushKakaState;
  State^.Texture := Picture;
  State^.Matrix := TKMat4.Translation(KVec3(0, 3.2, 0.11)) * TKMat4.Scaling(2.2);
  NewKakaJob^.Visual := Screen;
  PopKakaState;
  Box(KVec3(0, 0.85, 0), KVec3(4.7, 4.7, 0.2), KColor(0.9, 0.9, 0.95));
  Box(KVec3(0, 0, 0), KVec3(1, 0.85, 0.2), KColor(0.9, 0.9, 0.95));
end;

procedure Run;
var
  Recorder: TKRecorder;
begin
  OpenWindow;
  Cube := MakeCube(Context, -0.5);
  Screen := MakeScreen;
  Picture := MakeTarget(Context, 256, 256, kFormatRgba8);
  PictureDepth := MakeTarget(Context, 256, 256, kFormatDepth);
  Recorder := Context.CreateRecorder;
  while NextFrame do
  begin
    DescribeFrame;
    KakaSubmit(Context, Recorder);
    Context.RenderFrame;
    HaltIfJobsDropped(Context);
  end;
  Finish(Context, '');
  PictureDepth.Destroy;
  Picture.Destroy;
  Screen.Destroy;
  Cube.Destroy;
end;

begin
  ParseFlags('kakan-records', 'describes its frames as records. Drag to turn the view.', []);
  RunSample(@Run);
end.
