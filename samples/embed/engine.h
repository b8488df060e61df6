// An "old engine": it has its own window and GL context, and knows nothing of kakan.

#ifndef ENGINE_H
#define ENGINE_H

// Or on Windows SDL would rename `main`, and want its own library to call that.
#define SDL_MAIN_HANDLED
#include <SDL.h>
#include <stdbool.h>

// Opens a window with a GL or GL ES context of at least this version, or gives null.
SDL_Window* engine_start(const char* title, int width, int height, bool is_es, int major, int minor);

// A 16x16 texture of the engine's own, with its bottom row first, as GL has it.
unsigned engine_make_banner(void);

// Clears the screen and draws the sky. It is the first thing in a frame.
void engine_draw_sky(int width, int height);

// Draws a health bar, and a texture as a mini-map. It relies on the state that the sky left.
void engine_draw_hud(float aspect, unsigned mini_map);

#endif
