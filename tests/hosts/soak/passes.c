// Targets with effects and timers, copies, queries, custom blending, volumes and textures of integers.

#include "soak.h"

static kakan_mesh mesh;
static kakan_texture scene, volume, ids;
static kakan_query lasting;
// It is replaced in each frame, before its result has come.
static kakan_query fleeting;

static void open_passes(void) {
    const kakan_texture_desc cube = {
        sizeof cube, 4, 4, KAKAN_FORMAT_R8, KAKAN_TEXTURE_GENERATE_MIPS, .kind = KAKAN_TEXTURE_KIND_3D,
        .layers = 4};
    mesh = make_dome(3, NULL);
    scene = make_texture(16, KAKAN_FORMAT_RGBA8, KAKAN_TEXTURE_TARGET);
    ids = make_texture(4, KAKAN_FORMAT_R32_UINT, KAKAN_TEXTURE_TARGET);
    OK(kakan_texture_create(context, &cube, &volume));
    OK(kakan_query_create(context, NULL, &lasting));
    OK(kakan_query_create(context, NULL, &fleeting));
}

// As when a window is resized, the scene has many sizes, and the targets of its effects with it.
static void edit(void) {
    const uint32_t words[16] = {(uint32_t)frame};
    OK(kakan_texture_write(volume, 0, frame % 4, NULL, words, 16, 0));
    OK(kakan_texture_write(ids, 0, 0, NULL, words, sizeof words, 0));
    OK(kakan_query_destroy(fleeting));
    OK(kakan_query_create(context, "fleeting", &fleeting));
    if (is_at(5) || is_at(10)) {
        OK(kakan_texture_destroy(scene));
        scene = make_texture(is_at(5) ? 17 + frame / PERIOD * 13 % 32 : 16, KAKAN_FORMAT_RGBA8,
                             KAKAN_TEXTURE_TARGET);
    }
}

static void draw_scene(void) {
    char label[32];
    snprintf(label, sizeof label, "scene %07ld", frame);
    const kakan_target_desc target = {
        .struct_size = sizeof target,
        .flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_FXAA | KAKAN_TARGET_DITHER | KAKAN_TARGET_TIMED,
        .colors = {{.texture = scene}},
        .debug_label = label,
        .exposure = (float)(frame % 1009) / 1009,
        .tone_mapping = KAKAN_TONE_MAPPING_NEUTRAL,
        .bloom = 0.2f};
    const kakan_blending fading = {
        .colors = {{.source = KAKAN_FACTOR_CONSTANT, .source_alpha = KAKAN_FACTOR_ONE}},
        .constant = {(float)(frame % 100003) / 100003, 1, 1, 1}};
    OK(kakan_target_new(recorder, &target, NULL));
    OK(kakan_state_set_query(recorder, lasting));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(mesh), NULL, NULL));
    OK(kakan_state_set_query(recorder, fleeting));
    OK(kakan_state_set_blending(recorder, &fading));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(mesh), NULL, NULL));
}

static void record(void) {
    edit();
    draw_scene();
    const kakan_copy_desc inset = {sizeof inset, .source = {scene.id}, .area = {0, 0, 1 + frame % 15, 8}};
    const kakan_copy_desc mirror = {sizeof mirror, .source = {surface.id}, .source_area = {0, 0, 8, 8},
                                    .area = {8, 8, 8, 8}};
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_job_copy(recorder, &inset));
    OK(kakan_job_copy(recorder, &mirror));
}

static void after_render(void) {
    kakan_query_result result = {.struct_size = sizeof result};
    kakan_target_time time = {.struct_size = sizeof time};
    if (is_at(PERIOD - 1)) OK(kakan_query_get(lasting, &result));
    CHECK(kakan_frame_get_target_time(context, 0, &time) <= KAKAN_EMPTY);
}

const Part passes = {"passes", open_passes, record, NULL, after_render};
