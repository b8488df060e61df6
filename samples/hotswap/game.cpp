// The game. Under `cargo xtask dev kakan-hotswap-cpp`, change it or glow.frag, save, and watch.
// The same source builds into the engine, or with KAKAN_DEVMODE_DLL as a library of its own.

#include "game.h"

#include <kakan.hpp>

#include "camera.hpp"
#include "make.hpp"

namespace {

const int gem_count = 24;
const float gem_color[4] = {1.0f, 0.35f, 0.55f, 1};

const uint32_t level_width = 29, level_height = 20;
const uint32_t level[level_width * level_height] = {
#include "../tiles/level.inc"
};

kakan_tilemap make_island(kakan_context context) {
    const kakan_tile_kind kinds[] = {{1, KAKAN_SHAPE_SAND, 0, {}},
                                     {2, KAKAN_SHAPE_BLOCK, 0, {0.84f, 0.70f, 0.52f}},
                                     {4, KAKAN_SHAPE_BLOCK, 0, {0.42f, 0.62f, 0.28f}},
                                     {5, KAKAN_SHAPE_BLOCK, 0, {0.22f, 0.62f, 0.78f}}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = kinds;
    style.kind_count = 4;
    style.kind_stride = sizeof(kakan_tile_kind);
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = level_width;
    desc.height = level_height;
    desc.kinds = level;
    desc.style = &style;
    desc.debug_label = "island";
    return kakan::Tilemap(context, desc).release();
}

// An octahedron, with a normal for each face.
kakan_mesh make_gem(kakan_context context) {
    std::vector<LitVertex> vertices(24);
    for (int i = 0; i < 24; i++)
        for (int axis = 0; axis < 3; axis++) {
            const float side = float((i / 3 >> axis & 1) * 2 - 1);
            vertices[i].position[axis] = axis == i % 3 ? side : 0;
            vertices[i].normal[axis] = side;
        }
    return make_lit_mesh(context, vertices, "gem").release();
}

void start(World& world) {
    auto shader = kakan::desc<kakan_shader_desc>();
    shader.vertex_path = world.vertex_path;
    shader.fragment_path = world.fragment_path;
    shader.debug_label = "glow";
    world.glow = kakan::Shader(world.context, shader).release();
    world.island = make_island(world.context);
    world.gem = make_gem(world.context);
    world.recorder = kakan::Recorder(world.context).release();
}

void draw(const World& world) {
    const Orbit orbit({level_width, 4, level_height}, world.yaw, 0.7);
    const Camera camera = orbit.camera(50, world.aspect, true);
    const Color sea = {0.10f, 0.27f, 0.38f, 1};
    const auto target = cleared_target(sea);
    kakan::check(kakan_target_new(world.recorder, &target, nullptr));
    kakan::check(kakan_state_set_camera(world.recorder, camera.view.data(), camera.projection.data()));
    kakan::check(kakan_job_draw(world.recorder, KAKAN_VISUAL(world.island), nullptr, nullptr));

    kakan::check(kakan_state_set_shader(world.recorder, world.glow));
    for (int i = 0; i < gem_count; i++) {
        const double angle = 6.283185307179586 * i / gem_count + world.seconds * 0.3;
        const float c = float(0.6 * std::cos(angle * 5));
        const float s = float(0.6 * std::sin(angle * 5));
        const float x = float(14.5 + 9 * std::cos(angle));
        const float z = float(10 + 6.5 * std::sin(angle));
        const float y = float(3 + 0.5 * std::sin(angle * 4 + world.seconds));
        const Matrix place = {c, 0, s, 0, 0, 1, 0, 0, -s, 0, c, 0, x, y, z, 1};
        kakan::check(kakan_job_draw(world.recorder, KAKAN_VISUAL(world.gem), place.data(), gem_color));
    }
    kakan::check(kakan_frame_submit(world.context, &world.recorder, 1, KAKAN_WAIT_FOREVER));
}

} // namespace

GAME_EXPORT kakan_status game_step(World* world, uint32_t stop) try {
    if (const kakan_status status = kakan_attach(world->api)) return status;
    if (stop) {
        kakan::check(kakan_shader_destroy(world->glow));
        kakan::check(kakan_mesh_destroy(world->gem));
        return kakan_tilemap_destroy(world->island);
    }
    if (world->recorder.id == 0) start(*world);
    draw(*world);
    return KAKAN_OK;
} catch (const kakan::Error& error) {
    return error.status();
}
