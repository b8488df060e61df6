// What the files of the soak test share. docs/testing.md says what it checks.

#ifndef SOAK_H
#define SOAK_H

#include <kakan.h>
#include <stdbool.h>

#include "../misuse/check.h"

// The game holds the same things again after this many frames.
#define PERIOD 60

// One side of the game. Each edits some resources for as long as the context lasts, since destroying those
// would hide what they gather, and creates and destroys others in each period.
typedef struct {
    const char* name;
    // Creates what lasts. The context destroys that.
    void (*open)(void);
    // Edits, and records targets of its own.
    void (*record)(void);
    // Runs between the submit and the render. It may be null, as may the next.
    void (*after_submit)(void);
    // Runs once the frame is drawn and the queue is empty.
    void (*after_render)(void);
} Part;

extern const Part basics, terrain, planet, models, lights, sprites, levels, fonts, compute, passes, timeline;

// The game: game.c

extern kakan_context context;
extern kakan_recorder recorder;
extern kakan_surface surface;
// Since the context was created.
extern long frame;
// Memory is measured at the end of this period.
extern bool will_measure;
// How many events of each kind have come.
extern long events[32];

// Null is every part. It gives false if there is none of that name.
bool choose_part(const char* name);
void open_game(uint32_t backend);
void draw_frame(void);
void draw_period(void);

// For the parts: tools.c

// Whether this is frame number `when` of its period.
bool is_at(int when);
// Each starts a target on the surface. The camera looks at the origin from `distance` away.
void start_3d(float distance);
void start_2d(float x);
// A transform that only moves. It lasts until the next call.
const float* moved(float x, float y, float z);
// A dome with a radius of 1, and `side` by `side` vertices.
kakan_mesh make_dome(uint32_t side, const kakan_detail_desc* detail);
kakan_texture make_texture(uint32_t side, uint32_t format, uint32_t flags);
// Each replaces the file at once, so that kakan never sees half of a watched one.
void write_file(const char* path, const void* bytes, size_t size);
void copy_file(const char* from, const char* to);

// Memory: gauges.c

// A run is measured after each of so many equal stretches.
#define STRETCHES 8

// Runs `step` so often, and fails if that makes anything grow. The whole heap may gain `bytes_per_step`.
void stays_flat(const char* what, void (*step)(void), long steps, long bytes_per_step);

#endif
