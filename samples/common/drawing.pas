// A mesh, a shader and a text, each in one call.
unit drawing;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

function MakeMesh(Topology: Cardinal; const Vertices; Count, Stride: Integer; const Attributes: array of TKakanAttribute): TKakanMesh;
// Its a_position goes from -1 to 1.
function MakeSquare(Columns: Integer): TKakanMesh;
// From 0 to 1, moved by Shift along X and Z. With no shader in the state, kakan lights it by its normals.
function MakeCube(Shift: Single): TKakanMesh;
function MakeShader(Name, VertexSource, FragmentSource: PAnsiChar): TKakanShader;
// In the top left corner, in a target of its own.
procedure RecordText(Recorder: TKakanRecorder; const Text: string; PixelHeight: Integer);

implementation

uses
  Math, window;

function MakeMesh(Topology: Cardinal; const Vertices; Count, Stride: Integer; const Attributes: array of TKakanAttribute): TKakanMesh;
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
  KakanCheck(kakan_mesh_create(Context, @Desc, @Result));
end;

function MakeSquare(Columns: Integer): TKakanMesh;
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
  Result := MakeMesh(KAKAN_TOPOLOGY_TRIANGLE_STRIP, Vertices[0], Length(Vertices), SizeOf(Vertices[0]), [Position]);
end;

function MakeCube(Shift: Single): TKakanMesh;
type
  TVertex = record
    Position, Normal: array[0..2] of Single;
  end;
const
  Corners: array[0..5] of Integer = (0, 1, 2, 2, 1, 3);
  Attributes: array[0..1] of TKakanAttribute = (
    (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT3; offset: 0),
    (name: 'a_normal'; format: KAKAN_ATTRIBUTE_FLOAT3; offset: 12));
var
  Vertices: array[0..35] of TVertex;
  I, Axis, Side: Integer;
begin
  for I := 0 to High(Vertices) do
  begin
    Axis := I div 12;
    Side := I div 6 mod 2;
    Vertices[I] := Default(TVertex);
    Vertices[I].Position[Axis] := Side;
    Vertices[I].Position[(Axis + 1) mod 3] := Corners[I mod 6] mod 2;
    Vertices[I].Position[(Axis + 2) mod 3] := Corners[I mod 6] div 2;
    Vertices[I].Position[0] := Vertices[I].Position[0] + Shift;
    Vertices[I].Position[2] := Vertices[I].Position[2] + Shift;
    Vertices[I].Normal[Axis] := Side * 2 - 1;
  end;
  Result := MakeMesh(KAKAN_TOPOLOGY_TRIANGLES, Vertices, Length(Vertices), SizeOf(TVertex), Attributes);
end;

function MakeShader(Name, VertexSource, FragmentSource: PAnsiChar): TKakanShader;
var
  Desc: TKakanShaderDesc;
begin
  KakanInit(Desc, SizeOf(Desc));
  Desc.vertex_source := VertexSource;
  Desc.fragment_source := FragmentSource;
  Desc.debug_label := Name;
  KakanCheck(kakan_shader_create(Context, @Desc, @Result));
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
