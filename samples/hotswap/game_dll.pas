// The game as a library. Build it with -dKAKAN_DEVMODE_DLL.
library game_dll;

{$MODE OBJFPC}

uses
  kakan_heap, game;

exports
  GameStep name 'game_step';

end.
