// What the engine and its game agree on. See docs/guides/reload.md.
unit game_state;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}

interface

uses
  kakan, kakan_typed;

type
  // The engine owns this, so it outlives each build of the game.
  TState = record
    Api: PKakanApi;
    Recorder: TKRecorder;
    Island, Windmill, Pine, Maple: TKModel;
    Screen: TKMesh;
    Sky: TKShader;
    Frames: Integer;
  end;

  // The type of the game's one entry point, game_frame.
  TGameFrame = function(var State: TState): TKStatus; cdecl;

implementation

end.
