// The game. Change it and build it while the engine runs. See docs/guides/reload.md.
library game;

{$IFDEF FPC}{$MODE DELPHI}{$ENDIF}

uses
  kakan_heap, kakan_typed, kakan_math, game_state; // kakan_heap must be the first.

procedure Draw(Data: Pointer);
var
  I: Integer;
begin
  with TState(Data^) do
  begin
    Inc(Frames);
    Recorder.NewTarget(KColor(0, 0, 0));
    Recorder.SetShader(Sky);
    Recorder.Draw(Screen);
    Recorder.ResetState;
    Recorder.SetCamera(TKMat4.LookAt(KVec3(4, 7, 27), KVec3(0, 1.5, 0)), TKMat4.Perspective(0.62, 1.5, 1, 100));
    Recorder.Draw(Island);
    Recorder.Draw(Windmill);
    for I := 1 to 9 do Recorder.Draw(Pine, TKMat4.Translation(KVec3(Sin(0.63 * I), 0, Cos(0.63 * I)) * 8));
  end;
end;

// KRunGame attaches this build to the engine's kakan, and keeps exceptions from leaving the library.
function GameFrame(var State: TState): TKStatus; cdecl;
begin
  Result := KRunGame(State.Api, Draw, @State);
end;

exports
  GameFrame name 'game_frame';

end.
