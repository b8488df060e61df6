// The part of kakan_records that turns the records into a recorder's calls. Jobs take the unit kakan's own, which
// read a record where it lies.

// Whether its visual, transform and value say all of it.
function IsPlain(const Job: TKakaJob): Boolean; inline;
begin
  Result := (Job.Flags = []) and not Job.FIsShared and
    (Job.First or Job.Count or PCardinal(@Job.SortKey)^ = 0) and (Job.Ticket = 0);
end;

procedure RecordWholeJob(Recorder: TKakanRecorder; var Job: TKakaJob);
var
  Desc: TKakanJobDesc;
begin
  if Job.FHandle.Id <> 0 then
  begin
    KCheck(kakan_job_share(Recorder, TKakanJob(Job.FHandle)));
    Exit;
  end;
  KakanInit(Desc, SizeOf(Desc));
  Desc.visual := TKakanVisual(Job.Visual);
  Desc.transform := @Job.Transform.Items[0];
  Desc.values := @Job.Value.X;
  Desc.value_count := 1;
  Desc.sort_key := Job.SortKey;
  Desc.first := Job.First;
  Desc.count := Job.Count;
  Desc.flags := Byte(Job.Flags);
  Desc.priority := Job.Priority;
  Desc.quality_drop := Job.QFDropOnSkip;
  Desc.ticket := Job.Ticket;
  KCheck(kakan_job_new(Recorder, @Desc, Pointer(@Job.FHandle)));
end;

// Records the plain jobs of one visual from Job on, and gives the job after them.
function RecordBulk(Recorder: TKakanRecorder; Job, Ending: PKakaJob): PKakaJob;
var
  Desc: TKakanBulkDesc;
begin
  Result := Job + 1;
  while (Result <> Ending) and (Result^.Visual.Id = Job^.Visual.Id) and IsPlain(Result^) do Inc(Result);
  KakanInit(Desc, SizeOf(Desc));
  Desc.count := Result - Job;
  Desc.visual := TKakanVisual(Job^.Visual);
  Desc.transforms := @Job^.Transform.Items[0];
  Desc.values := @Job^.Value.X;
  Desc.value_count := 1;
  Desc.transform_stride := SizeOf(TKakaJob);
  Desc.value_stride := SizeOf(TKakaJob);
  KCheck(kakan_job_new_bulk(Recorder, @Desc));
end;

procedure RecordRun(Recorder: TKakanRecorder; Job, Ending: PKakaJob);
const
  // Fewer jobs are quicker one by one.
  LeastBulk = 8;
begin
  while Job <> Ending do
  begin
    if Job^.Visual.Id = 0 then
      Inc(Job)
    else if not IsPlain(Job^) then
    begin
      RecordWholeJob(Recorder, Job^);
      Inc(Job);
    end
    else if (PAnsiChar(Job + LeastBulk) <= PAnsiChar(Ending)) and (Job[1].Visual.Id = Job^.Visual.Id) and
      (Job[LeastBulk - 1].Visual.Id = Job^.Visual.Id) then
      Job := RecordBulk(Recorder, Job, Ending)
    else
    begin
      KCheck(kakan_job_draw(Recorder, TKakanVisual(Job^.Visual), @Job^.Transform.Items[0], @Job^.Value.X));
      Inc(Job);
    end;
  end;
end;

procedure RecordFields(Recorder: TKRecorder; var State: TKakaState);
var
  Desc: TKStateDesc;
  Bias: TKVec2;

  procedure Note(Field: TKStateField; IsSet: Boolean);
  begin
    if IsSet then Include(Desc.Fields, Field);
  end;

begin
  Desc := Default(TKStateDesc);
  Bias := KVec2(0, 0);
  Desc.Shader := TKShader(State.Shader);
  Desc.ScissorOn := State.Scissor.Get(Desc.Scissor);
  Note(kFieldShader, (State.Shader.Id <> 0) or State.BuiltInShader);
  Note(kFieldScissor, Desc.ScissorOn or State.NoScissor);
  Note(kFieldComponents, State.Components.Get(Desc.Components));
  Note(kFieldMatrix, State.Matrix.Get(Desc.Matrix));
  Note(kFieldView, State.View.Get(Desc.View));
  Note(kFieldProjection, State.Projection.Get(Desc.Projection));
  Note(kFieldBlend, State.Blend.Get(Desc.Blend));
  Note(kFieldDepthTest, State.Depth.Get(Desc.DepthTest));
  Note(kFieldDepthWrite, State.DepthWrite.Get(Desc.DepthWrite));
  Note(kFieldDepthBias, State.DepthBias.Get(Bias));
  Note(kFieldCull, State.Cull.Get(Desc.Cull));
  Note(kFieldOrder, State.Order.Get(Desc.Order));
  Note(kFieldColorMask, State.ColorMask.Get(Desc.ColorMask));
  Note(kFieldStencil, State.Stencil.Get(Desc.Stencil));
  Note(kFieldViewport, State.Viewport.Get(Desc.Viewport));
  Note(kFieldRaster, State.Raster.Get(Desc.Raster));
  Note(kFieldQuery, State.Query.Get(Desc.Query));
  if State.Blending.Get(Desc.Blending) then
  begin
    Include(Desc.Fields, kFieldBlend);
    Desc.Blend := kBlendCustom;
  end;
  Desc.DepthBias := Bias.X;
  Desc.SlopeBias := Bias.Y;
  if Desc.Fields <> [] then Recorder.NewState(Desc);
  if State.BackStencil.Get(Desc.BackStencil) then Recorder.SetBackStencil(Desc.BackStencil);
end;

procedure RecordState(Context: TKContext; Recorder: TKRecorder; var State: TKakaState);
var
  Material: TKMaterial;
  Name: TKUniform;
  Setting: PKakaSetting;
  Run: PKakaJobRun;
begin
  if State.Material.Get(Material) then Recorder.SetMaterial(Material);
  RecordFields(Recorder, State);
  if State.Light <> nil then Recorder.SetLight(State.Light^);
  if (State.Texture.Id <> 0) or State.NoTexture then
  begin
    KCheck(kakan_uniform_intern(TKakanContext(Context), 'u_texture', Pointer(@Name)));
    Recorder.SetTexture(Name, TKTexture(State.Texture), State.Sampler);
  end;
  Setting := State.FFirstSetting;
  while Setting <> nil do
  begin
    if Setting^.Size = 0 then
      Recorder.SetTexture(Setting^.Name, Setting^.Texture, Setting^.Sampler)
    else
      KCheck(kakan_state_set_uniform(TKakanRecorder(Recorder), TKakanUniform(Setting^.Name),
        Ord(Setting^.ValueType), @Setting^.Floats, 1));
    Setting := Setting^.Next;
  end;
  Run := State.Jobs.FFirst;
  while Run <> nil do
  begin
    RecordRun(TKakanRecorder(Recorder), Run^.First, Run^.First + Run^.Count);
    Run := Run^.Next;
  end;
end;

// The recorder saves a saved state too, so that its clone inherits from it. The host may have relinked the
// states, so the two are matched up here and not by how they were made.
procedure RecordStates(Context: TKContext; Recorder: TKRecorder; State: PKakaState);
var
  Saved: PKakaState;
begin
  Inc(Walks);
  Saved := nil;
  while State <> nil do
  begin
    if State^.FWalk = Walks then
      raise EKakaStateCycle.Create(kErrorInvalidValue, 'the states of a target form a cycle through Next');
    State^.FWalk := Walks;
    while (State^.FOriginal <> nil) and (State^.FOriginal^.FSavingWalk = Walks) do
    begin
      Recorder.PopState;
      Saved^.FSavingWalk := 0;
      Saved := Saved^.FRecordedBefore;
    end;
    RecordState(Context, Recorder, State^);
    if State^.FIsSaved then
    begin
      Recorder.PushState;
      State^.FSavingWalk := Walks;
      State^.FRecordedBefore := Saved;
      Saved := State;
    end;
    State := State^.Next;
  end;
  while Saved <> nil do
  begin
    Recorder.PopState;
    Saved := Saved^.FRecordedBefore;
  end;
end;

type
  PPicture = ^TPicture;
  TPicture = record
    Id: UInt64;
    Next: PPicture;
  end;

  // The textures and surfaces that the frame's targets have had so far, by a hash of their handles.
  TPictures = array[0..250] of PPicture;

function IsNew(Id: UInt64; var Pictures: TPictures): Boolean;
var
  Chain: Integer;
  Picture: PPicture;
begin
  Chain := Id mod UInt64(Length(Pictures));
  Picture := Pictures[Chain];
  while (Picture <> nil) and (Picture^.Id <> Id) do Picture := Picture^.Next;
  Result := Picture = nil;
  if not Result then Exit;
  Picture := OtherPool.TakeZeroed(SizeOf(TPicture));
  Picture^.Id := Id;
  Picture^.Next := Pictures[Chain];
  Pictures[Chain] := Picture;
end;

function ClearsOf(Context: TKContext; const Target: TKakaTarget; var Pictures: TPictures): TKTargetFlags;
var
  Color: TVisLink;
  IsColorNew, IsDepthNew: Boolean;
begin
  Color := Target.Buffer;
  if Color.Id = 0 then Color := Target.Surface;
  if (Color.Id = 0) and (Target.DepthBuffer.Id = 0) then Color := Context.GetSurface;
  IsColorNew := (Color.Id <> 0) and IsNew(Color.Id, Pictures);
  if Target.DepthBuffer.Id = 0 then IsDepthNew := IsColorNew else IsDepthNew := IsNew(Target.DepthBuffer.Id, Pictures);
  Result := [];
  if Target.Clear = kcl_Never then Exit;
  if IsColorNew or (Target.Clear = kcl_Always) then Result := [kTargetClearColor, kTargetClearAlways];
  if IsDepthNew or (Target.Clear = kcl_Always) then
    Result := Result + [kTargetClearDepth, kTargetClearStencil, kTargetClearAlways];
end;

procedure RecordTarget(Context: TKContext; Recorder: TKRecorder; const Target: TKakaTarget; var Pictures: TPictures);
var
  Desc: TKTargetDesc;
begin
  Desc := Default(TKTargetDesc);
  Desc.Flags := Target.Flags + ClearsOf(Context, Target, Pictures);
  Desc.Colors[0].Texture := TKTexture(Target.Buffer);
  Desc.Depth.Texture := TKTexture(Target.DepthBuffer);
  Desc.Surface := TKSurface(Target.Surface);
  Desc.ClearColor := Target.ClearColor;
  Desc.Exposure := Target.Exposure;
  Desc.Bloom := Target.Bloom;
  Desc.ToneMapping := Target.ToneMapping;
  Recorder.NewTarget(Desc);
  RecordStates(Context, Recorder, Target.PState);
end;

procedure KakaRecord(Context: TKContext; Recorder: TKRecorder);
var
  Target: PKakaTarget;
  Pictures: TPictures;
begin
  Pictures := Default(TPictures);
  Target := FirstTarget;
  try
    while Target <> nil do
    begin
      RecordTarget(Context, Recorder, Target^, Pictures);
      Target := Target^.FNext;
    end;
  except
    KakaDiscard;
    kakan_recorder_reset(TKakanRecorder(Recorder));
    raise;
  end;
  KakaDiscard;
end;

function KakaSubmit(Context: TKContext; Recorder: TKRecorder): TKStatus;
begin
  KakaRecord(Context, Recorder);
  Result := Context.SubmitFrame([Recorder]);
  if Result <> kOk then Recorder.Reset;
end;
