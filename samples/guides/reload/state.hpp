// What the engine and its game agree on. See docs/guides/reload.md.

#ifndef STATE_HPP
#define STATE_HPP

#include <kakan.hpp>

// The engine owns this, so it outlives each build of the game.
struct State {
    kakan_api api;
    kakan::Recorder recorder;
    kakan::Model island, windmill, pine, maple;
    kakan::Mesh screen;
    kakan::Shader sky;
    int frames = 0;
};

// The type of the game's one entry point, `game_frame`.
using GameFrame = kakan_status(State* state);

#endif
