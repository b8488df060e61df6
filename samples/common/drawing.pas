// Meshes, shaders, targets, cameras and text, each in one call.
unit drawing;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math, camera;

type
  TLitVertex = record
    Position, Normal: TKVec3;
  end;

// With no shader in the state, kakan lights such a mesh by its normals.
function MakeLitMesh(Context: TKContext; const Vertices: array of TLitVertex; const Name: string = ''): TKMesh;
// The square's a_position goes from -1 to 1.
function MakeSquare(Context: TKContext; Columns: Integer): TKMesh;
// A cube from 0 to 1, moved by Shift along X and Z.
function MakeCube(Context: TKContext; Shift: Single): TKMesh;
function MakeShader(Context: TKContext; const Name, VertexSource, FragmentSource: string): TKShader;
function MakeTarget(Context: TKContext; Width, Height: Cardinal; Format: TKFormat): TKTexture;
procedure SetCamera(Recorder: TKRecorder; const Eye: TCamera);
// Draws the text in the top left corner, in a target of its own.
procedure RecordText(Recorder: TKRecorder; const Text: string; PixelHeight: Integer);

implementation

uses
  Math;

function MakeSquare(Context: TKContext; Columns: Integer): TKMesh;
var
  Vertices: array of TKVec2 = nil;
  Desc: TKMeshDesc;
  I: Integer;
begin
  SetLength(Vertices, 2 * Columns + 2);
  for I := 0 to High(Vertices) do Vertices[I] := KVec2(I div 2 * 2 / Columns - 1, 1 - I mod 2 * 2);
  Desc := Default(TKMeshDesc);
  Desc.Topology := kTopologyTriangleStrip;
  Desc.Vertices := TKData.specialize From<TKVec2>(Vertices);
  Desc.Attributes := [KAttribute('a_position', kAttributeFloat2, 0)];
  Result := Context.CreateMesh(Desc);
end;

function MakeLitMesh(Context: TKContext; const Vertices: array of TLitVertex; const Name: string): TKMesh;
var
  Desc: TKMeshDesc;
begin
  Desc := Default(TKMeshDesc);
  Desc.Vertices := TKData.specialize From<TLitVertex>(Vertices);
  Desc.Attributes := [KAttribute('a_position', kAttributeFloat3, 0), KAttribute('a_normal', kAttributeFloat3, 12)];
  Desc.DebugLabel := Name;
  Result := Context.CreateMesh(Desc);
end;

function MakeCube(Context: TKContext; Shift: Single): TKMesh;
const
  Corners: array[0..5] of Integer = (0, 1, 2, 2, 1, 3);
var
  Vertices: array[0..35] of TLitVertex;
  I, Axis, Side: Integer;
begin
  for I := 0 to High(Vertices) do
  begin
    Axis := I div 12;
    Side := I div 6 mod 2;
    Vertices[I] := Default(TLitVertex);
    Vertices[I].Position.Items[Axis] := Side;
    Vertices[I].Position.Items[(Axis + 1) mod 3] := Corners[I mod 6] mod 2;
    Vertices[I].Position.Items[(Axis + 2) mod 3] := Corners[I mod 6] div 2;
    Vertices[I].Position := Vertices[I].Position + KVec3(Shift, 0, Shift);
    Vertices[I].Normal.Items[Axis] := Side * 2 - 1;
  end;
  Result := MakeLitMesh(Context, Vertices);
end;

function MakeShader(Context: TKContext; const Name, VertexSource, FragmentSource: string): TKShader;
var
  Desc: TKShaderDesc;
begin
  Desc := Default(TKShaderDesc);
  Desc.VertexSource := VertexSource;
  Desc.FragmentSource := FragmentSource;
  Desc.DebugLabel := Name;
  Result := Context.CreateShader(Desc);
end;

function MakeTarget(Context: TKContext; Width, Height: Cardinal; Format: TKFormat): TKTexture;
var
  Desc: TKTextureDesc;
begin
  Desc := Default(TKTextureDesc);
  Desc.Width := Width;
  Desc.Height := Height;
  Desc.Format := Format;
  Desc.Flags := [kTextureTarget];
  Result := Context.CreateTexture(Desc);
end;

procedure SetCamera(Recorder: TKRecorder; const Eye: TCamera);
begin
  Recorder.SetCamera(Eye.View, Eye.Projection);
end;

procedure RecordText(Recorder: TKRecorder; const Text: string; PixelHeight: Integer);
var
  Desc: TKTextDesc;
begin
  Desc := Default(TKTextDesc);
  Desc.Scale := Max(1, PixelHeight div 700);
  Desc.X := 8 * Desc.Scale;
  Desc.Y := 8 * Desc.Scale;
  Desc.Text := Text;
  Recorder.NewTarget;
  Recorder.DrawText(Desc);
end;

end.
