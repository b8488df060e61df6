// Models from glTF files, whose figures are animated, changed, spawned and killed.

#include "soak.h"

#define CROWD 6

static const char* const files[] = {INPUTS "/gltf/good-skinned.glb", INPUTS "/gltf/good-materials.gltf",
                                    INPUTS "/gltf/good-detail.gltf"};

static kakan_model skinned, morphed;
static kakan_figure crowd[CROWD], face;
static kakan_animation walk;
// These live for a part of each period.
static kakan_model visitor;
static kakan_figure visitor_figure;
static kakan_instances forest;
static kakan_texture paint;

static void open_models(void) {
    kakan_model_desc file = {.struct_size = sizeof file, .path = files[0]};
    OK(kakan_model_create(context, &file, &skinned));
    file.path = files[1];
    OK(kakan_model_create(context, &file, &morphed));
    for (int at = 0; at < CROWD; at++) OK(kakan_figure_create(skinned, &crowd[at]));
    OK(kakan_figure_create(morphed, &face));
    walk = (kakan_animation){.layers = {{.speed = 1, .weight = 1}}};
}

// The first figure lasts, and one of the others is replaced in each frame.
static void move_crowd(void) {
    kakan_figure* replaced = &crowd[1 + frame % (CROWD - 1)];
    const float weight = (float)(frame % 997) / 997;
    const float place[3] = {weight, 0, 0};
    float hand[16];
    OK(kakan_figure_destroy(*replaced));
    OK(kakan_figure_create(skinned, replaced));
    OK(kakan_animation_tick(skinned, &walk, 1 / 60.0f, NULL));
    for (int at = 0; at < CROWD; at++) OK(kakan_figure_set_pose(crowd[at], &walk, 0.1f * (float)at));
    OK(kakan_figure_set_bone(crowd[0], 2, frame % 2 ? place : NULL, NULL, NULL));
    OK(kakan_figure_set_visible(crowd[0], 1, frame % 3 != 0));
    OK(kakan_figure_get_bone(crowd[0], 2, hand));
    OK(kakan_figure_set_morph(face, 0, &weight));
}

// The material is another one in each frame.
static void repaint(void) {
    kakan_pbr material = {.struct_size = sizeof material};
    const bool is_painted = frame % PERIOD < PERIOD / 2;
    if (is_at(0)) paint = make_texture(4, KAKAN_FORMAT_RGBA8, KAKAN_TEXTURE_GENERATE_MIPS);
    OK(kakan_model_get_material(skinned, 0, &material));
    material.base_color[0] = (float)(frame % 100003) / 100003;
    material.base_map.texture = paint;
    OK(kakan_figure_set_material(crowd[0], 0, is_painted ? &material : NULL));
    if (is_at(PERIOD / 2)) OK(kakan_texture_destroy(paint));
}

// A model is loaded in the background, which goes on beside some frames, and is then drawn in three ways.
static void show_visitor(void) {
    const int when = (int)(frame % PERIOD);
    if (when == 5) {
        const kakan_detail_desc simplified = {.struct_size = sizeof simplified};
        const kakan_model_desc file = {sizeof file, KAKAN_MODEL_BACKGROUND | KAKAN_MODEL_CPU_SKINNING,
                                       .path = files[frame / PERIOD % 3], .detail = &simplified};
        OK(kakan_model_create(context, &file, &visitor));
    }
    if (when == 15) {
        kakan_model_info info = {.struct_size = sizeof info};
        while (kakan_model_get_info(visitor, &info) == KAKAN_BUSY) OK(kakan_context_flush(context));
        const kakan_instances_desc trees = {.struct_size = sizeof trees, .count = 4, .model = visitor};
        OK(kakan_instances_create(context, &trees, &forest));
        OK(kakan_figure_create(visitor, &visitor_figure));
    }
    if (when >= 15 && when < 35) {
        OK(kakan_job_draw(recorder, KAKAN_VISUAL(visitor), NULL, NULL));
        OK(kakan_job_draw(recorder, KAKAN_VISUAL(visitor_figure), NULL, NULL));
        OK(kakan_job_draw(recorder, KAKAN_VISUAL(forest), NULL, NULL));
    }
    if (when == 35) {
        OK(kakan_model_destroy(visitor));
        OK(kakan_figure_destroy(visitor_figure));
        OK(kakan_instances_destroy(forest));
    }
}

static void record(void) {
    move_crowd();
    repaint();
    start_3d(9);
    for (int at = 0; at < CROWD; at++)
        OK(kakan_job_draw(recorder, KAKAN_VISUAL(crowd[at]), moved((float)at - 3, 0, 0), NULL));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(face), NULL, NULL));
    show_visitor();
}

const Part models = {"models", open_models, record, NULL, NULL};
