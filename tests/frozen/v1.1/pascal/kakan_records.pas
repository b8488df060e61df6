// A frame as plain records that the host fills in place: targets, which have states, which have jobs.
// docs/pascal.md is the manual. Pointers stay valid, and edits count, until KakaSubmit or KakaRecord.
// There is one set of records in each program or library, for one thread at a time.
// Licence: MIT OR Apache-2.0.
unit kakan_records;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}
{$POINTERMATH ON}

interface

uses
  kakan_typed, kakan_math, kakan_pool;

type
  // Any visual. Assign its handle, or nil.
  TVisLink = TKVisual;

  // Assign it a value; or the address of one, which is read at the submit; or nil, to inherit.
  TKakaField<T> = record
  private
    FValue: T;
    FAddress: Pointer;
    FHasValue: Boolean;
  public
    class operator Implicit(const Value: T): TKakaField<T>;
    class operator Implicit(Address: Pointer): TKakaField<T>;
    // False while it inherits.
    function Get(out Value: T): Boolean;
  end;

  TKakaJobFlag = (kjf_Skippable, kjf_Deferred, kjf_NoShadow);
  TKakaJobFlags = set of TKakaJobFlag;

  // The fields are those of TKJobDesc.
  PKakaJob = ^TKakaJob;
  TKakaJob = record
    // With nil, the job draws nothing.
    Visual: TVisLink;
    // These start as the identity and as white.
    Transform: TKMat4;
    Value: TKVec4;
    SortKey: Single;
    Priority: Integer;
    QFDropOnSkip: Single;
    First, Count: Cardinal;
    Flags: TKakaJobFlags;
  private
    FIsShared: Boolean;
    FHandle: TKJob;
  public
    Ticket: UInt64;
  end;

  // Jobs that follow each other in memory.
  PKakaJobRun = ^TKakaJobRun;
  TKakaJobRun = record
    First: PKakaJob;
    Count: Integer;
    Next: PKakaJobRun;
  end;

  TKakaJobs = record
  private
    FFirst, FLast: PKakaJobRun;
    FCount: Integer;
    procedure Append(Job: PKakaJob); inline;
    procedure StartRun(Job: PKakaJob);
    function GetItem(Index: Integer): PKakaJob;
  public
    // Has a job of this frame in this state too.
    procedure Add(Job: PKakaJob);
    procedure Clear;
    property Count: Integer read FCount;
    property Items[Index: Integer]: PKakaJob read GetItem; default;
  end;

  // A uniform or a texture of a state.
  PKakaSetting = ^TKakaSetting;
  TKakaSetting = record
    Name: TKUniform;
    ValueType: TKUniformType;
    Floats: TKMat4;
    // It is a uniform if this is above 0.
    Size: Integer;
    Texture: TKTexture;
    Sampler: TKSamplerDesc;
    Next: PKakaSetting;
  end;

  // Each field starts as nil, and so is that of the state before.
  PKakaState = ^TKakaState;
  TKakaState = record
  private
    FFirstSetting, FLastSetting: PKakaSetting;
    // A push has saved it.
    FIsSaved: Boolean;
    // For what a pop gives: the state that it is a clone of.
    FOriginal: PKakaState;
    // While it is saved: the saved state before it, as the host pushed them, and as they are recorded.
    FPushedBefore, FRecordedBefore: PKakaState;
    // The last walks along a target's states that came by, and that have it saved now.
    FWalk, FSavingWalk: Cardinal;
    function NewSetting(Name: TKUniform): PKakaSetting;
    procedure SetFloats(Name: TKUniform; ValueType: TKUniformType; const Floats; Size: Integer);
  public
    Jobs: TKakaJobs;
    Shader: TVisLink;
    // Goes back to each visual's own shader, which a nil Shader cannot say.
    BuiltInShader: Boolean;
    Components: TKakaField<TKComponents>;
    Matrix, View, Projection: TKakaField<TKMat4>;
    Blend: TKakaField<TKBlend>;
    // Takes the place of Blend.
    Blending: TKakaField<TKBlending>;
    Depth: TKakaField<TKDepthTest>;
    DepthWrite: TKakaField<TKDepthWrite>;
    // The bias, and that by slope.
    DepthBias: TKakaField<TKVec2>;
    Cull: TKakaField<TKCull>;
    Order: TKakaField<TKOrder>;
    ColorMask: TKakaField<TKKeptChannels>;
    // A Stencil is for both faces, unless its state has a BackStencil too.
    Stencil, BackStencil: TKakaField<TKStencil>;
    Raster: TKakaField<TKRasterFlags>;
    Query: TKakaField<TKQuery>;
    Scissor, Viewport: TKakaField<TKRect>;
    // Turns an inherited scissor off.
    NoScissor: Boolean;
    // For the sampler u_texture, with how it is sampled.
    Texture: TVisLink;
    Sampler: TKSamplerDesc;
    // Takes an inherited texture away.
    NoTexture: Boolean;
    Material: TKakaField<TKMaterial>;
    Light: ^TKLight;
    Next: PKakaState;
    procedure SetUniform(Name: TKUniform; Value: Single); overload;
    procedure SetUniform(Name: TKUniform; const Value: TKVec2); overload;
    procedure SetUniform(Name: TKUniform; const Value: TKVec3); overload;
    procedure SetUniform(Name: TKUniform; const Value: TKVec4); overload;
    procedure SetUniform(Name: TKUniform; const Value: TKMat4); overload;
    procedure SetTexture(Name: TKUniform; ATexture: TKTexture; const ASampler: TKSamplerDesc);
  end;

  // kcl_First clears those of the colour and the depth that no earlier target of the frame has.
  TKakaClear = (kcl_First, kcl_Always, kcl_Never);

  PKakaTarget = ^TKakaTarget;
  TKakaTarget = record
  private
    FCurrent, FPushed: PKakaState;
    FNext: PKakaTarget;
  public
    // A texture made with kTextureTarget, or nil for the back buffer.
    Buffer: TVisLink;
    // A depth texture, without which a texture has no depth test.
    DepthBuffer: TVisLink;
    // For the back buffer of another surface than the first.
    Surface: TVisLink;
    PState: PKakaState;
    Clear: TKakaClear;
    // It starts as opaque black.
    ClearColor: TKVec4;
    // These are as in TKTargetDesc.
    Flags: TKTargetFlags;
    Exposure, Bloom: Single;
    ToneMapping: TKToneMapping;
  end;

  // Following Next from a target's first state leads back to a state.
  EKakaStateCycle = class(EKError);
  EKakaPopWithoutPush = class(EKError);

// Starts a target with one default state, and makes it current.
function NewKakaTarget: PKakaTarget;
// Makes a target current again, with the state that it had.
procedure KakaTarget(Target: PKakaTarget);
// Gives a state after the current one, and makes it current.
function NewKakaState: PKakaState;
function GetCurrentKakaState: PKakaState;
// Saves the current state, and gives a new one. Each target has its own stack.
function PushKakaState: PKakaState;
// Gives a clone of the state saved last, with no jobs. Its nil fields inherit from that state.
function PopKakaState: PKakaState;
// Adds a job to the current state.
function NewKakaJob: PKakaJob;

// Adds the records to a recorder, and starts the next frame's. If it raises, both are emptied.
procedure KakaRecord(Context: TKContext; Recorder: TKRecorder);
// KakaRecord, and then the recorder's submit. Unless that gives kOk, the frame is dropped.
function KakaSubmit(Context: TKContext; Recorder: TKRecorder): TKStatus;
// Forgets this frame's records.
procedure KakaDiscard;

implementation

uses
  kakan;

type
  PUInt64 = ^UInt64;
  PThreeWords = ^TThreeWords;
  TThreeWords = record
    A, B, C: UInt64;
  end;

var
  // Jobs have a pool of their own, so that they follow each other.
  JobPool, OtherPool: TKPool;
  DefaultJob: TKakaJob;
  FirstTarget, LastTarget, Current: PKakaTarget;
  Walks: Cardinal;

class operator TKakaField<T>.Implicit(const Value: T): TKakaField<T>;
begin
  Result.FValue := Value;
  Result.FAddress := nil;
  Result.FHasValue := True;
end;

class operator TKakaField<T>.Implicit(Address: Pointer): TKakaField<T>;
begin
  Result.FAddress := Address;
  Result.FHasValue := False;
end;

function TKakaField<T>.Get(out Value: T): Boolean;
begin
  Result := FHasValue or (FAddress <> nil);
  if FHasValue then Value := FValue
  else if Result then Move(FAddress^, Value, SizeOf(T));
end;

procedure TKakaJobs.StartRun(Job: PKakaJob);
var
  Run: PKakaJobRun;
begin
  Run := OtherPool.TakeZeroed(SizeOf(TKakaJobRun));
  Run^.First := Job;
  if FLast = nil then FFirst := Run else FLast^.Next := Run;
  FLast := Run;
end;

procedure TKakaJobs.Append(Job: PKakaJob);
begin
  if (FLast = nil) or (FLast^.First + FLast^.Count <> Job) then StartRun(Job);
  Inc(FLast^.Count);
  Inc(FCount);
end;

procedure TKakaJobs.Add(Job: PKakaJob);
begin
  if Job = nil then raise EKError.Create(kErrorNullPointer, 'the job to add is nil');
  Job^.FIsShared := True;
  Append(Job);
end;

procedure TKakaJobs.Clear;
begin
  Self := Default(TKakaJobs);
end;

function TKakaJobs.GetItem(Index: Integer): PKakaJob;
var
  Run: PKakaJobRun;
begin
  if (Index < 0) or (Index >= FCount) then raise EKError.Create(kErrorOutOfRange, 'the state has no such job');
  Run := FFirst;
  while Index >= Run^.Count do
  begin
    Dec(Index, Run^.Count);
    Run := Run^.Next;
  end;
  Result := Run^.First + Index;
end;

function TKakaState.NewSetting(Name: TKUniform): PKakaSetting;
begin
  Result := OtherPool.TakeZeroed(SizeOf(TKakaSetting));
  Result^.Name := Name;
  if FLastSetting = nil then FFirstSetting := Result else FLastSetting^.Next := Result;
  FLastSetting := Result;
end;

procedure TKakaState.SetFloats(Name: TKUniform; ValueType: TKUniformType; const Floats; Size: Integer);
begin
  NewSetting(Name)^.ValueType := ValueType;
  FLastSetting^.Size := Size;
  Move(Floats, FLastSetting^.Floats, Size);
end;

procedure TKakaState.SetUniform(Name: TKUniform; Value: Single);
begin
  SetFloats(Name, kUniformFloat, Value, SizeOf(Value));
end;

procedure TKakaState.SetUniform(Name: TKUniform; const Value: TKVec2);
begin
  SetFloats(Name, kUniformVec2, Value, SizeOf(Value));
end;

procedure TKakaState.SetUniform(Name: TKUniform; const Value: TKVec3);
begin
  SetFloats(Name, kUniformVec3, Value, SizeOf(Value));
end;

procedure TKakaState.SetUniform(Name: TKUniform; const Value: TKVec4);
begin
  SetFloats(Name, kUniformVec4, Value, SizeOf(Value));
end;

procedure TKakaState.SetUniform(Name: TKUniform; const Value: TKMat4);
begin
  SetFloats(Name, kUniformMat4, Value, SizeOf(Value));
end;

procedure TKakaState.SetTexture(Name: TKUniform; ATexture: TKTexture; const ASampler: TKSamplerDesc);
begin
  NewSetting(Name)^.Texture := ATexture;
  FLastSetting^.Sampler := ASampler;
end;

procedure RaiseNoTarget;
begin
  raise EKError.Create(kErrorNoTarget, 'there is no target yet: call NewKakaTarget first');
end;

function NewKakaTarget: PKakaTarget;
begin
  Result := OtherPool.TakeZeroed(SizeOf(TKakaTarget));
  Result^.PState := OtherPool.TakeZeroed(SizeOf(TKakaState));
  Result^.FCurrent := Result^.PState;
  Result^.ClearColor.A := 1;
  if LastTarget = nil then FirstTarget := Result else LastTarget^.FNext := Result;
  LastTarget := Result;
  Current := Result;
end;

procedure KakaTarget(Target: PKakaTarget);
begin
  if Target = nil then raise EKError.Create(kErrorNullPointer, 'the target is nil');
  if FirstTarget = nil then RaiseNoTarget;
  Current := Target;
end;

function GetCurrentKakaState: PKakaState;
begin
  if Current = nil then RaiseNoTarget;
  Result := Current^.FCurrent;
end;

function NewKakaState: PKakaState;
var
  Before: PKakaState;
begin
  Before := GetCurrentKakaState;
  Result := OtherPool.TakeZeroed(SizeOf(TKakaState));
  Result^.Next := Before^.Next;
  Before^.Next := Result;
  Current^.FCurrent := Result;
end;

function PushKakaState: PKakaState;
var
  Saved: PKakaState;
begin
  Saved := GetCurrentKakaState;
  Saved^.FIsSaved := True;
  Saved^.FPushedBefore := Current^.FPushed;
  Current^.FPushed := Saved;
  Result := NewKakaState;
end;

function PopKakaState: PKakaState;
var
  Saved, Following: PKakaState;
begin
  if (Current = nil) or (Current^.FPushed = nil) then
    raise EKakaPopWithoutPush.Create(kErrorPopWithoutPush, 'PopKakaState has no PushKakaState in this target');
  Saved := Current^.FPushed;
  Current^.FPushed := Saved^.FPushedBefore;
  Result := NewKakaState;
  Following := Result^.Next;
  Result^ := Saved^;
  Result^.Next := Following;
  Result^.Jobs.Clear;
  Result^.FIsSaved := False;
  Result^.FOriginal := Saved;
  Result^.FFirstSetting := nil;
  Result^.FLastSetting := nil;
end;

// Free Pascal copies a large record with `rep movs`, which takes longer to start than all the rest of a job.
procedure CopyJob(From, Into: PThreeWords); inline;
begin
  Into[0] := From[0];
  Into[1] := From[1];
  Into[2] := From[2];
  Into[3] := From[3];
  Into[4] := From[4];
  PUInt64(Into)[15] := PUInt64(From)[15];
end;

function NewKakaJob: PKakaJob;
begin
  {$IF SizeOf(TKakaJob) <> 128}{$MESSAGE ERROR 'CopyJob must copy all of a job'}{$IFEND}
  if Current = nil then RaiseNoTarget;
  Result := JobPool.Take(SizeOf(TKakaJob));
  CopyJob(@DefaultJob, Pointer(Result));
  Current^.FCurrent^.Jobs.Append(Result);
end;

procedure KakaDiscard;
begin
  FirstTarget := nil;
  LastTarget := nil;
  Current := nil;
  Walks := 0;
  JobPool.Reset;
  OtherPool.Reset;
end;

{$I kakan_records.inc}

initialization
  DefaultJob.Transform := TKMat4.Identity;
  DefaultJob.Value := KColor(1, 1, 1);
finalization
  JobPool.Free;
  OtherPool.Free;
end.
