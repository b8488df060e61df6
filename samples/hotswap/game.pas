// The game. Under `cargo xtask dev`, change it or glow.frag, save, and watch.
// The same unit builds into the engine, or with KAKAN_DEVMODE_DLL into game_dll.pas.
unit game;

{$MODE OBJFPC}{$H+}

interface

uses
  kakan_typed, kakan_math, game_api;

function GameStep(var World: TWorld; Stop: Cardinal): TKStatus; cdecl;

implementation

uses
  camera, drawing;

const
  GemCount = 24;
  GemColor: TKVec4 = (R: 1.0; G: 0.35; B: 0.55; A: 1);

  LevelWidth = 29;
  LevelHeight = 20;
  Level: array[0..LevelWidth * LevelHeight - 1] of Cardinal = ({$I ../tiles/level.inc});

function MakeIsland(Context: TKContext): TKTilemap;
var
  Style: TKTileStyle;
  Desc: TKTilemapDesc;
  Kind: Cardinal;
begin
  Style := Default(TKTileStyle);
  Style.Kinds := [
    KTileKind(1, kShapeSand, 0, KVec3(0, 0, 0)),
    KTileKind(2, kShapeBlock, 0, KVec3(0.84, 0.70, 0.52)),
    KTileKind(4, kShapeBlock, 0, KVec3(0.42, 0.62, 0.28)),
    KTileKind(5, kShapeBlock, 0, KVec3(0.22, 0.62, 0.78))];
  Desc := Default(TKTilemapDesc);
  Desc.Width := LevelWidth;
  Desc.Height := LevelHeight;
  for Kind in Level do Insert(Kind, Desc.Kinds, Length(Desc.Kinds));
  Desc.Style := Style;
  Desc.DebugLabel := 'island';
  Result := Context.CreateTilemap(Desc);
end;

// An octahedron, with a normal for each face.
function MakeGem(Context: TKContext): TKMesh;
var
  Vertices: array[0..23] of TLitVertex;
  I, Axis, Side: Integer;
begin
  for I := 0 to 23 do
    for Axis := 0 to 2 do
    begin
      Side := (I div 3 shr Axis and 1) * 2 - 1;
      Vertices[I].Position.Items[Axis] := Side * Ord(Axis = I mod 3);
      Vertices[I].Normal.Items[Axis] := Side;
    end;
  Result := MakeLitMesh(Context, Vertices, 'gem');
end;

procedure Start(var World: TWorld);
var
  Shader: TKShaderDesc;
begin
  Shader := Default(TKShaderDesc);
  Shader.VertexPath := KFromUtf8(World.VertexPath);
  Shader.FragmentPath := KFromUtf8(World.FragmentPath);
  Shader.DebugLabel := 'glow';
  World.Glow := World.Context.CreateShader(Shader);
  World.Island := MakeIsland(World.Context);
  World.Gem := MakeGem(World.Context);
  World.Recorder := World.Context.CreateRecorder;
end;

procedure Draw(const World: TWorld);
const
  Sea: TKVec4 = (R: 0.10; G: 0.27; B: 0.38; A: 1);
var
  Place: TKVec3;
  Eye: TCamera;
  Angle: Double;
  I: Integer;
begin
  Eye := Orbit(Vector(LevelWidth, 4, LevelHeight), World.Yaw, 0.7).Camera(50, World.Aspect, True);
  World.Recorder.NewTarget(Sea);
  SetCamera(World.Recorder, Eye);
  World.Recorder.Draw(World.Island);

  World.Recorder.SetShader(World.Glow);
  for I := 0 to GemCount - 1 do
  begin
    Angle := 2 * Pi * I / GemCount + World.Seconds * 0.3;
    Place := KVec3(14.5 + 9 * Cos(Angle), 3 + 0.5 * Sin(Angle * 4 + World.Seconds), 10 + 6.5 * Sin(Angle));
    World.Recorder.Draw(World.Gem, TKMat4.Placement(Place, TKQuat.About(kAxisY, -5 * Angle), KVec3(0.6, 1, 0.6)),
      GemColor);
  end;
  World.Context.SubmitFrame([World.Recorder]);
end;

procedure Play(Data: Pointer);
var
  World: ^TWorld absolute Data;
begin
  if World^.Recorder.Id = 0 then Start(World^);
  Draw(World^);
end;

procedure Finish(Data: Pointer);
var
  World: ^TWorld absolute Data;
begin
  World^.Glow.Destroy;
  World^.Gem.Destroy;
  World^.Island.Destroy;
end;

// KRunGame attaches, and keeps exceptions from leaving the library.
function GameStep(var World: TWorld; Stop: Cardinal): TKStatus; cdecl;
begin
  if Stop = 0 then Result := KRunGame(World.Api, @Play, @World) else Result := KRunGame(World.Api, @Finish, @World);
end;

end.
