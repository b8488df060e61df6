// What the C++ engine and its game agree on. game_api.pas is the same in Pascal.

#ifndef GAME_H
#define GAME_H

#include <kakan.h>

// The engine owns this struct, so it outlives every reload of the game. So do the handles in it.
struct World {
    // The engine sets these.
    const kakan_api* api;
    kakan_context context;
    const char *vertex_path, *fragment_path;
    double seconds, aspect, yaw;
    // The game sets these, in its first frame.
    kakan_recorder recorder;
    kakan_tilemap island;
    kakan_mesh gem;
    kakan_shader glow;
};

#if defined(_WIN32) && defined(KAKAN_DEVMODE_DLL)
#define GAME_EXPORT __declspec(dllexport)
#else
#define GAME_EXPORT
#endif

// The game's one entry. It records and submits a frame; or, if it is to `stop`, frees all it made.
extern "C" GAME_EXPORT kakan_status game_step(World* world, uint32_t stop);

#endif
