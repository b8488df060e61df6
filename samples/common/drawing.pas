// A square, a shader and a text, each in one call.
unit drawing;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan;

// Its a_position goes from -1 to 1.
function MakeSquare(Columns: Integer): TKakanMesh;
function MakeShader(Name, VertexSource, FragmentSource: PAnsiChar): TKakanShader;
// In the top left corner, in a target of its own.
procedure RecordText(Recorder: TKakanRecorder; const Text: string; PixelHeight: Integer);

implementation

uses
  Math, window;

function MakeSquare(Columns: Integer): TKakanMesh;
const
  Position: TKakanAttribute = (name: 'a_position'; format: KAKAN_ATTRIBUTE_FLOAT2; offset: 0);
var
  Vertices: array of array[0..1] of Single = nil;
  Desc: TKakanMeshDesc;
  I: Integer;
begin
  SetLength(Vertices, 2 * Columns + 2);
  for I := 0 to High(Vertices) do
  begin
    Vertices[I][0] := I div 2 * 2 / Columns - 1;
    Vertices[I][1] := 1 - I mod 2 * 2;
  end;
  KakanInit(Desc, SizeOf(Desc));
  Desc.topology := KAKAN_TOPOLOGY_TRIANGLE_STRIP;
  Desc.vertices := @Vertices[0];
  Desc.vertex_count := Length(Vertices);
  Desc.vertex_stride := SizeOf(Vertices[0]);
  Desc.attributes := @Position;
  Desc.attribute_count := 1;
  Desc.attribute_stride := SizeOf(Position);
  KakanCheck(kakan_mesh_create(Context, @Desc, @Result));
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
