// What the Pascal engine and its game agree on. game.h is the same in C++.
unit game_api;

{$MODE OBJFPC}{$PACKRECORDS C}

interface

uses
  kakan, kakan_typed;

type
  // The engine owns this record, so it outlives every reload of the game. So do the handles in it.
  TWorld = record
    // The engine sets these.
    Api: PKakanApi;
    Context: TKContext;
    VertexPath, FragmentPath: PAnsiChar;
    Seconds, Aspect, Yaw: Double;
    // The game sets these, in its first frame.
    Recorder: TKRecorder;
    Island: TKTilemap;
    Gem: TKMesh;
    Glow: TKShader;
  end;

  // The game's one entry. It records and submits a frame; or, if it is to Stop, frees all it made.
  TGameStep = function(var World: TWorld; Stop: Cardinal): TKStatus; cdecl;

implementation

end.
