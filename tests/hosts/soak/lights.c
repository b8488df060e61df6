// A sun that never stands still, lamps, shadows and skies, over meshes that have levels of detail, share
// buffers, and differ in a uniform.

#include <math.h>

#include "soak.h"

#define ROCKS 6
#define LAMPS 12

static kakan_mesh hill, rocks[ROCKS];
static kakan_instances pebbles;
static kakan_texture sky;
static kakan_shader tinted;
static kakan_uniform u_tint;

static void open_lights(void) {
    const kakan_detail_desc simplified = {.struct_size = sizeof simplified, .least_size = 0.5f};
    const kakan_shader_desc shader = {
        .struct_size = sizeof shader,
        .vertex_source = "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
        .fragment_source = "uniform vec4 u_tint; void main() { gl_FragColor = u_tint; }"};
    hill = make_dome(12, &simplified);
    for (int at = 0; at < ROCKS; at++) rocks[at] = make_dome(3, NULL);
    const kakan_instances_desc set = {.struct_size = sizeof set, .count = 20, .mesh = hill};
    OK(kakan_instances_create(context, &set, &pebbles));
    OK(kakan_shader_create(context, &shader, &tinted));
    OK(kakan_uniform_intern(context, "u_tint", &u_tint));
    sky = make_texture(8, KAKAN_FORMAT_RGBA8, 0);
}

// Meshes of many sizes come and go, so that a buffer which they share could be left in pieces.
static void edit(void) {
    const kakan_detail_desc simplified = {.struct_size = sizeof simplified};
    const kakan_instances_desc one = {sizeof one, 1,
                                      .transforms = moved((float)(frame % 7), 0, -(float)(frame % PERIOD))};
    kakan_mesh* rock = &rocks[frame % ROCKS];
    OK(kakan_mesh_destroy(*rock));
    *rock = make_dome(3 + frame % PERIOD * 7 % 11, is_at(9) ? &simplified : NULL);
    OK(kakan_instances_write(pebbles, frame % 20, &one));
    if (is_at(10)) {
        const uint32_t pixel = (uint32_t)frame;
        OK(kakan_texture_write(sky, 0, 0, &(kakan_rect){0, 0, 1, 1}, &pixel, sizeof pixel, 0));
    }
    if (is_at(20)) {
        OK(kakan_texture_destroy(sky));
        sky = make_texture(8, KAKAN_FORMAT_RGBA8, 0);
    }
}

// The player changes the quality of shadows twice in each period.
static void set_light(void) {
    const float angle = (float)frame * 0.01f;
    const bool is_fine = frame % PERIOD >= 20 && frame % PERIOD < 30;
    kakan_lamp lamps[LAMPS];
    for (int at = 0; at < LAMPS; at++)
        lamps[at] = (kakan_lamp){.flags = at < 2 ? KAKAN_LAMP_SHADOWS : 0,
                                 .position = {3 * sinf(angle + (float)at), 3, 3 * cosf(angle + (float)at)},
                                 .color = {2, 2, 1},
                                 .range = 8,
                                 .direction = {0, -1, 0},
                                 .outer_angle = at < 4 ? 0.8f : 0};
    const kakan_light light = {.struct_size = sizeof light,
                               .flags = KAKAN_LIGHT_SHADOWS | KAKAN_LIGHT_BACKGROUND,
                               .sun = {sinf(angle), 1, cosf(angle)},
                               .sun_color = {1, 1, 1},
                               .sky_turn = angle,
                               .sky_picture = sky,
                               .fog_density = 0.01f,
                               .shadow_distance = 30,
                               .shadow_cascades = is_fine ? 3 : 2,
                               .shadow_size = is_fine ? 128 : 64,
                               .origin = {(double)frame, 0, 0},
                               .lamp_count = 1 + frame % LAMPS,
                               .lamp_stride = sizeof *lamps,
                               .lamps = lamps};
    OK(kakan_state_set_light(recorder, &light));
}

static void record(void) {
    const kakan_material stone = {.struct_size = sizeof stone, .roughness = (float)(frame % 1009) / 1009};
    edit();
    start_3d(4 + (float)(frame % 20));
    set_light();
    OK(kakan_state_set_material(recorder, &stone));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(hill), NULL, NULL));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(pebbles), NULL, NULL));
    // The last is out of view.
    for (int at = 0; at < ROCKS; at++)
        OK(kakan_job_draw(recorder, KAKAN_VISUAL(rocks[at]), moved((float)(at * at * at), 1, 0), NULL));
    OK(kakan_state_set_shader(recorder, tinted));
    for (int at = 0; at < 16; at++) {
        const float tint[4] = {(float)at / 16, (float)(frame % 1009) / 1009, 0, 1};
        OK(kakan_state_set_uniform(recorder, u_tint, KAKAN_UNIFORM_VEC4, tint, 1));
        OK(kakan_job_draw(recorder, KAKAN_VISUAL(rocks[0]), moved(0, 0, (float)at / 8), NULL));
    }
}

static void after_render(void) {
    kakan_stats stats = {.struct_size = sizeof stats};
    OK(kakan_context_get_stats(context, &stats));
    CHECK(stats.detail_triangles > 0 && stats.culled_jobs > 0);
}

const Part lights = {"lights", open_lights, record, NULL, after_render};
