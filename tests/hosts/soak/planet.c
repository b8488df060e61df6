// A round world with far cells, over which the player flies on and on, across its edges.

#include "soak.h"

#define CELL_SIZE 4
#define SAMPLES 3

static kakan_world world;
static kakan_place player;
static double heading[3];

static void load_cell(const kakan_cell_request* request) {
    double directions[SAMPLES * SAMPLES][3];
    float samples[SAMPLES * SAMPLES];
    OK(kakan_cell_get_directions(request, SAMPLES, *directions));
    for (int at = 0; at < SAMPLES * SAMPLES; at++) samples[at] = (float)directions[at][1];
    const kakan_image heights = {sizeof heights,    SAMPLES,           SAMPLES,
                                 KAKAN_FORMAT_R32F, .pixels = samples, .pixels_size = sizeof samples};
    const kakan_cell_desc cell = {.struct_size = sizeof cell, .heights = &heights};
    OK(kakan_cell_answer(request, &cell));
}

// On this thread, so that hundreds of cells come in the same order in each run. With a loader's threads, how
// often their borders are joined anew depends on the machine's load, and so do the buffers for uploads.
static void load_all(void) {
    kakan_cell_request request = {.struct_size = sizeof request};
    while (kakan_cell_take_request(world, 0, &request) == KAKAN_OK) load_cell(&request);
}

static void open_planet(void) {
    const kakan_residency rings = {
        .struct_size = sizeof rings, .ring_count = 1, .radii = {8}, .hysteresis = -1};
    const kakan_world_desc ball = {sizeof ball, CELL_SIZE, .residency = &rings, .sphere_cells = 64,
                                   .far_levels = 1};
    const kakan_geographic start = {.latitude = 1, .longitude = 41, .heading = 70};
    OK(kakan_world_create(context, &ball, &world));
    OK(kakan_world_from_geographic(world, &start, &player, heading));
}

// How many cells are resident depends on the place. So the observer is at home whenever memory is measured.
static void record(void) {
    const bool is_home = will_measure && frame % PERIOD >= PERIOD - 6;
    OK(kakan_world_travel(world, &player, heading, CELL_SIZE / 30.0));
    kakan_place seen_from = is_home ? (kakan_place){.cell = {32, 32}, .x = 1, .z = 1} : player;
    OK(kakan_world_observe(world, 0, &seen_from, NULL));
    if (is_home || frame % 20 == 0) {
        load_all();
        kakan_world_progress progress = {.struct_size = sizeof progress};
        OK(kakan_world_get_progress(world, NULL, KAKAN_WAIT_FOREVER, &progress));
        CHECK(progress.ready == progress.wanted && progress.wanted > 17 * 17);
    }
    if (is_at(30)) OK(kakan_cell_reload(world, &player.cell));
    start_3d(4);
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(world), NULL, NULL));
}

const Part planet = {"planet", open_planet, record, NULL, NULL};
