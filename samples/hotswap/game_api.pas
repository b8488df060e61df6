// What the Pascal engine and its game agree on. game.h is the same in C++.
unit game_api;

{$MODE OBJFPC}{$PACKRECORDS C}

interface

uses
  kakan;

type
  // The engine owns this record, so it outlives every reload of the game. So do the handles in it.
  TWorld = record
    // The engine sets these.
    Api: PKakanApi;
    Context: TKakanContext;
    VertexPath, FragmentPath: PAnsiChar;
    Seconds, Aspect, Yaw: Double;
    // The game sets these, in its first frame.
    Recorder: TKakanRecorder;
    Island: TKakanTilemap;
    Gem: TKakanMesh;
    Glow: TKakanShader;
  end;

  // The game's one entry. It records and submits a frame; or, if it is to Stop, frees all it made.
  TGameStep = function(var World: TWorld; Stop: Cardinal): TKakanStatus; cdecl;

implementation

end.
