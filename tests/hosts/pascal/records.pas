// The unit kakan_records.
program records;

{$MODE OBJFPC}{$H+}

uses
  strict_heap, SysUtils, kakan_typed, kakan_math, kakan_records, checks;

function Put(X: Integer; const Color: TKVec4; Z: Single = 0): PKakaJob;
begin
  Result := NewKakaJob;
  Result^.Visual := Stripe;
  Result^.Transform := Column(X, Z);
  Result^.Value := Color;
end;

procedure Show;
begin
  KakaSubmit(Context, Recorder);
  Context.RenderFrame;
end;

procedure Expect(const Pixels: string);
begin
  Show;
  CheckText(Row, Pixels);
end;

procedure EditsCountUntilTheSubmit;
var
  First: PKakaJob;
  State: PKakaState;
  Shift: TKMat4;
  I: Integer;
begin
  State := NewKakaTarget^.PState;
  Check(State = GetCurrentKakaState, 'a target starts with its state');
  First := Put(0, Red);
  // These fill many pages.
  for I := 1 to 5000 do Put(2, Blue);
  NewKakaJob;
  First^.Value := Green;
  State^.Matrix := @Shift;
  Shift := Column(1);
  Check((State^.Jobs.Count = 5002) and (State^.Jobs[0] = First) and (State^.Jobs[5001]^.Visual = nil), 'the jobs');
  Expect('.G.B....');
  Check((Context.GetStats.Jobs = 5001) and
    ((Context.GetStats.DrawCalls = 1) or not (kFeatureInstancing in Context.GetInfo.Features)), 'they merge');
end;

procedure NilInheritsAndAPopRestores;
var
  State: PKakaState;
begin
  NewKakaTarget^.PState^.Blend := kBlendAdd;
  Put(0, Red);
  State := NewKakaState;
  State^.Blend := kBlendOff;
  State^.Blend := nil;
  State^.Scissor := KRect(0, 0, 6, 2);
  Put(0, Green);
  State := PushKakaState;
  State^.Matrix := Column(3);
  State^.Blend := kBlendOff;
  Put(0, Red);
  Put(0, Blue);
  PushKakaState^.NoScissor := True;
  Put(4, Red);
  PopKakaState;
  Put(3, Red);
  State := PopKakaState;
  Check(State^.Jobs.Count = 0, 'a clone has no jobs');
  Put(1, Green);
  Put(1, Blue);
  Put(6, Blue);
  Expect('YC.B...R');
end;

procedure AStateHasAnyBlendingAndAQuery;
var
  State: PKakaState;
  Blending: TKBlending;
  Query: TKQuery;
begin
  Blending := Default(TKBlending);
  Blending.Colors[0].Source := kFactorConstant;
  Blending.Constant := KVec4(1, 0, 1, 1);
  Query := Default(TKQuery);
  if kFeatureOcclusionQueries in Context.GetInfo.Features then Query := Context.CreateQuery('stripe');
  State := NewKakaTarget^.PState;
  State^.Blending := Blending;
  State^.Query := Query;
  Put(1, KVec4(1, 1, 1, 1));
  Expect('.M......');
  if Query.Id = 0 then Exit;
  Context.Flush;
  Check(Query.Get.Samples > 0, 'the query has counted');
  Query.Destroy;
end;

procedure ALateEditOfASavedStateReachesItsClone;
var
  First: PKakaState;
begin
  First := NewKakaTarget^.PState;
  PushKakaState;
  PopKakaState;
  Put(0, Red);
  First^.Matrix := Column(2);
  Expect('..R.....');
end;

procedure AFrameThatFindsTheQueueFullIsDropped;
var
  X: Integer;
begin
  for X := 0 to 3 do
  begin
    NewKakaTarget^.Clear := kcl_Never;
    Put(X, Green);
    Check((KakaSubmit(Context, Recorder) = kOk) = (X < 2), 'two frames fit');
  end;
  while Context.RenderFrame do ;
  NewKakaTarget^.Clear := kcl_Never;
  Expect('GGR.....');
end;

procedure TheHostMayRelinkStates;
var
  First, Pushed: PKakaState;
begin
  First := NewKakaTarget^.PState;
  Put(0, Red);
  Pushed := PushKakaState;
  Pushed^.Matrix := Column(2);
  Put(1, Green);
  PopKakaState;
  Put(1, Blue);
  First^.Next := Pushed^.Next;
  // A push that is never popped does no harm.
  PushKakaState^.Depth := kDepthTestGreater;
  Put(0, Green, -0.5);
  Put(1, Green, 0.5);
  Expect('RG......');
end;

procedure TargetsShareJobsAndClearOnce;
var
  Desc: TKTextureDesc;
  Picture: TKTexture;
  Main: PKakaTarget;
  Job: PKakaJob;
begin
  Desc := Default(TKTextureDesc);
  Desc.Width := 1;
  Desc.Height := 1;
  Desc.Flags := [kTextureTarget];
  Picture := Context.CreateTexture(Desc);
  Main := NewKakaTarget;
  Main^.Buffer := nil;
  Main^.ClearColor := Blue;
  Job := Put(0, Green);
  Job^.Flags := [kjf_Skippable];
  Job^.Priority := 3;
  Job^.QFDropOnSkip := 0.1;
  NewKakaTarget^.Buffer := Picture;
  GetCurrentKakaState^.Matrix := TKMat4.Translation(kAxisX * (Side - 1)) * TKMat4.Scaling(KVec3(Side, 1, 1));
  GetCurrentKakaState^.Jobs.Add(Job);
  KakaTarget(Main);
  NewKakaState^.Texture := Picture;
  Put(2, KColor(1, 1, 1));
  NewKakaState^.NoTexture := True;
  Put(3, KColor(1, 1, 1));
  NewKakaTarget^.Surface := Context.GetSurface;
  Put(4, Red);
  Expect('GBGWRBBB');
  Picture.Destroy;
end;

procedure ShadersAndUniformsInherit;
var
  Desc: TKShaderDesc;
  Shader: TKShader;
  Tint: TKUniform;
begin
  Desc := Default(TKShaderDesc);
  Desc.VertexSource := 'attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }';
  Desc.FragmentSource := 'uniform vec4 u_tint; void main() { gl_FragColor = u_tint; }';
  Shader := Context.CreateShader(Desc);
  Tint := Context.InternUniform('u_tint');
  NewKakaTarget^.PState^.Shader := Shader;
  GetCurrentKakaState^.SetUniform(Tint, Green);
  Put(0, Red);
  PushKakaState^.SetUniform(Tint, Blue);
  Put(1, Red);
  PopKakaState;
  Put(2, Red);
  NewKakaState^.BuiltInShader := True;
  Put(3, Red);
  Expect('GBGR....');
  Shader.Destroy;
end;

procedure MakeACycle;
var
  First: PKakaState;
begin
  First := NewKakaTarget^.PState;
  Put(5, Red);
  NewKakaState^.Next := First;
  Show;
end;

procedure PopTooOften;
begin
  NewKakaTarget;
  PushKakaState;
  PopKakaState;
  PopKakaState;
end;

procedure StartWithAJob;
begin
  NewKakaJob;
end;

procedure ASteadyFrameAllocatesNothingAndALargeOneGoesBack;
var
  Frame, I: Integer;
  Pascals, Blocks: NativeInt;
  Kakans: UInt64;
begin
  Pascals := 0;
  Kakans := 0;
  Blocks := LiveBlocks;
  for Frame := 1 to 130 do
  begin
    if Frame = 125 then
    begin
      Pascals := Allocations;
      Kakans := Context.GetStats.HeapAllocations;
    end;
    NewKakaTarget;
    for I := 0 to 9 do
    begin
      PushKakaState^.Matrix := Column(I);
      Put(0, Red);
      PopKakaState;
    end;
    Show;
  end;
  Check(Allocations = Pascals, 'Pascal allocates');
  Check(Context.GetStats.HeapAllocations = Kakans, 'kakan allocates');
  Check(LiveBlocks < Blocks - 5, 'the pages of the large frame go back');
end;

begin
  Open;
  CheckRaises(@StartWithAJob, kErrorNoTarget, 'NewKakaTarget');
  NilInheritsAndAPopRestores;
  ALateEditOfASavedStateReachesItsClone;
  AFrameThatFindsTheQueueFullIsDropped;
  AStateHasAnyBlendingAndAQuery;
  TheHostMayRelinkStates;
  TargetsShareJobsAndClearOnce;
  ShadersAndUniformsInherit;
  CheckRaises(@MakeACycle, kErrorInvalidValue, 'EKakaStateCycle');
  CheckRaises(@PopTooOften, kErrorPopWithoutPush, 'EKakaPopWithoutPush');
  EditsCountUntilTheSubmit;
  ASteadyFrameAllocatesNothingAndALargeOneGoesBack;
  Close;
end.
