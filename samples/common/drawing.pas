// Meshes, shaders, targets, cameras and text, each in one call.
unit drawing;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan, camera;

type
  TColor = array[0..3] of Single;

  TLitVertex = record
    Position, Normal: array[0..2] of Single;
  end;

function MakeMesh(Context: TKakanContext; Topology: Cardinal; const Vertices; Count, Stride: Integer;
  const Attributes: array of TKakanAttribute; Name: PAnsiChar = nil): TKakanMesh;
// With no shader in the state, kakan lights such a mesh by its normals.
function MakeLitMesh(Context: TKakanContext; const Vertices: array of TLitVertex;
  Name: PAnsiChar = nil): TKakanMesh;
// The square's a_position goes from -1 to 1.
function MakeSquare(Context: TKakanContext; Columns: Integer): TKakanMesh;
// A cube from 0 to 1, moved by Shift along X and Z.
function MakeCube(Context: TKakanContext; Shift: Single): TKakanMesh;
function MakeShader(Context: TKakanContext; Name, VertexSource, FragmentSource: PAnsiChar): TKakanShader;
// A target that clears its colour and depth. It is the window, unless it is given textures.
function ClearedTarget(const Color: TColor): TKakanTargetDesc;
procedure SetCamera(Recorder: TKakanRecorder; const Eye: TCamera);
// Draws the text in the top left corner, in a target of its own.
procedure RecordText(Recorder: TKakanRecorder; const Text: string; PixelHeight: Integer);

implementation

uses
  Math;

function MakeMesh(Context: TKakanContext; Topology: Cardinal; const Vertices; Count, Stride: Integer;
  const Attributes: array of TKakanAttribute; Name: PAnsiChar = nil): TKakanMesh;
var
  Desc: TKakanMeshDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.topology := Topology;
  Desc.vertices := @Vertices;
  Desc.vertex_count := Count;
  Desc.vertex_stride := Stride;
  Desc.attributes := @Attributes[0];
  Desc.attribute_count := Length(Attributes);
  Desc.attribute_stride := SizeOf(TKakanAttribute);
  Desc.debug_label := Name;
  KakanCheck(kakan_mesh_create(Context, @Desc, @Result));
end;

function MakeSquare(Context: TKakanContext; Columns: Integer): TKakanMesh;
const
  Position: TKakanAttribute = (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT2; offset: 0);
var
  Vertices: array of array[0..1] of Single = nil;
  I: Integer;
begin
  SetLength(Vertices, 2 * Columns + 2);
  for I := 0 to High(Vertices) do
  begin
    Vertices[I][0] := I div 2 * 2 / Columns - 1;
    Vertices[I][1] := 1 - I mod 2 * 2;
  end;
  Result := MakeMesh(Context, KAKAN_TOPOLOGY_TRIANGLE_STRIP, Vertices[0], Length(Vertices),
    SizeOf(Vertices[0]), [Position]);
end;

function MakeLitMesh(Context: TKakanContext; const Vertices: array of TLitVertex;
  Name: PAnsiChar = nil): TKakanMesh;
const
  Attributes: array[0..1] of TKakanAttribute = (
    (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT3; offset: 0),
    (name: 'a_normal'; format: KAKAN_ATTRIBUTE_FLOAT3; offset: 12));
begin
  Result := MakeMesh(Context, KAKAN_TOPOLOGY_TRIANGLES, Vertices[0], Length(Vertices), SizeOf(TLitVertex),
    Attributes, Name);
end;

function MakeCube(Context: TKakanContext; Shift: Single): TKakanMesh;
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
    Vertices[I].Position[Axis] := Side;
    Vertices[I].Position[(Axis + 1) mod 3] := Corners[I mod 6] mod 2;
    Vertices[I].Position[(Axis + 2) mod 3] := Corners[I mod 6] div 2;
    Vertices[I].Position[0] := Vertices[I].Position[0] + Shift;
    Vertices[I].Position[2] := Vertices[I].Position[2] + Shift;
    Vertices[I].Normal[Axis] := Side * 2 - 1;
  end;
  Result := MakeLitMesh(Context, Vertices);
end;

function MakeShader(Context: TKakanContext; Name, VertexSource, FragmentSource: PAnsiChar): TKakanShader;
var
  Desc: TKakanShaderDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.vertex_source := VertexSource;
  Desc.fragment_source := FragmentSource;
  Desc.debug_label := Name;
  KakanCheck(kakan_shader_create(Context, @Desc, @Result));
end;

function ClearedTarget(const Color: TColor): TKakanTargetDesc;
begin
  KakanInit(Result, SizeOf(Result));
  Result.flags := KAKAN_TARGET_CLEAR_COLOR or KAKAN_TARGET_CLEAR_DEPTH;
  Result.clear_color := Color;
end;

procedure SetCamera(Recorder: TKakanRecorder; const Eye: TCamera);
begin
  KakanCheck(kakan_state_set_camera(Recorder, @Eye.View[0], @Eye.Projection[0]));
end;

procedure RecordText(Recorder: TKakanRecorder; const Text: string; PixelHeight: Integer);
var
  Desc: TKakanTextDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.scale := Max(1, PixelHeight div 700);
  Desc.x := 8 * Desc.scale;
  Desc.y := 8 * Desc.scale;
  Desc.text := PAnsiChar(Text);
  KakanCheck(kakan_target_new(Recorder, nil, nil));
  KakanCheck(kakan_job_text(Recorder, @Desc));
end;

end.
