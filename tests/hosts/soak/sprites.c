// Sprites and shapes, with textures of many formats that are loaded and destroyed all the time.

#include "soak.h"

// More than share one draw.
#define TEXTURES 10

static const char* const files[] = {INPUTS "/image/good-uastc.ktx2", INPUTS "/image/good-etc2.ktx2",
                                    INPUTS "/image/good-astc.dds",   INPUTS "/image/good-photo.jpg",
                                    INPUTS "/image/good-lossy.webp", INPUTS "/image/good-runs.tga"};
#define FILES (long)(sizeof files / sizeof *files)

static kakan_texture textures[TEXTURES];
// Nothing draws it, since it may not have arrived.
static kakan_texture streamed;

static kakan_texture load(long number, uint32_t flags) {
    const kakan_image_file_desc file = {sizeof file, flags, .path = files[number % FILES]};
    kakan_texture texture;
    OK(kakan_texture_load(context, &file, &texture));
    return texture;
}

static void open_sprites(void) {
    for (int at = 0; at < TEXTURES; at++) textures[at] = load(at, 0);
}

static void record(void) {
    kakan_texture* replaced = &textures[1 + frame % PERIOD % (TEXTURES - 1)];
    OK(kakan_texture_destroy(*replaced));
    *replaced = load(frame, 0);
    if (is_at(1)) streamed = load(frame / PERIOD, KAKAN_TEXTURE_IN_BACKGROUND);
    if (is_at(2 + frame / PERIOD % 3)) OK(kakan_texture_destroy(streamed));

    const float points[] = {0, 0, 20, (float)(frame % 31), 9, 9, 3, 25};
    kakan_sprite all[3 * TEXTURES];
    for (int at = 0; at < 3 * TEXTURES; at++)
        all[at] = (kakan_sprite){.struct_size = sizeof *all,
                                 .flags = at % 2 ? KAKAN_SPRITE_NEAREST : 0,
                                 .texture = textures[at % TEXTURES],
                                 .position = {(float)at, (float)(frame % 32)},
                                 .rotation = (float)frame * 0.01f,
                                 .sort_key = (float)((at + frame % PERIOD) % 7)};
    start_2d(0);
    OK(kakan_state_set_order(recorder, KAKAN_ORDER_BY_KEY));
    OK(kakan_job_sprites(recorder, all, 3 * TEXTURES, sizeof *all));
    OK(kakan_job_nine_slice(recorder, all, (float[]){0.5f, 0.5f, 0.5f, 0.5f}, 2));
    OK(kakan_job_line(recorder, points, 4, 2, NULL));
    OK(kakan_job_polygon(recorder, points, 4, 0, NULL));
    OK(kakan_job_circle(recorder, 16, 16, 1 + (float)(frame % 15), 1, NULL));
}

const Part sprites = {"sprites", open_sprites, record, NULL, NULL};
