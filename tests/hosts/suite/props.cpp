// Culling a world's props removes no pixel that drawing them plainly would give.

#include "cells.hpp"
#include "figures.hpp"

namespace {

// From the plane of `Scene::quad` to the ground.
constexpr Matrix lying{1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1};

// Cells of 16, of which 0,0 has the props.
kakan::World world_with(Scene& scene, const kakan::Mesh& mesh, const std::vector<Matrix>& places,
                        float radius = 0) {
    kakan::World world(scene.context, world_desc(16, rings({9})));
    world.observe({{}, 8, 0, 8});
    const std::vector<std::array<float, 4>> colors(places.size(), red.floats());
    const kakan_instances_desc instances = instances_desc(mesh, places, colors);
    const kakan_props props{{}, {}, radius, 0, &instances, 0};
    serve(world, [&](auto& request) {
        auto desc = cell_desc();
        desc.props = &props, desc.props_stride = sizeof props;
        desc.props_count = request.cell.column == 0 && request.cell.row == 0;
        kakan::answer(request, desc);
    });
    return world;
}

int red_pixels_at(Scene& scene, const kakan::World& world, float x, float z) {
    look_down(scene, x, z), scene.recorder.set_cull(KAKAN_CULL_OFF), scene.recorder.draw(world);
    return scene.frame().count(red);
}

} // namespace

CASE(draws, props_are_seen_under_any_transform_radius_and_projection) {
    Scene scene(16, 16);
    std::mt19937 random(5);
    std::uniform_real_distribution<float> any(-1, 1);
    Matrix infinite = perspective(0.1f, 0.5f, 500), mirrored = infinite, reversed = infinite;
    infinite[10] = -1, infinite[14] = -1, mirrored[0] *= -1, reversed[10] *= -1, reversed[14] *= -1;
    const Matrix projections[] = {perspective(0.1f, 0.5f, 500), infinite, mirrored, reversed};
    for (int round = 0; round < 16; round++) {
        // Each is sheared, may be mirrored, and reaches several cells out and up.
        std::vector<Matrix> places(1 + round % 2, lying);
        for (Matrix& each : places) {
            for (const int at : {0, 1, 2, 4, 5, 6}) each[at] = 60 * any(random);
            each[12] = each[14] = 8;
        }
        const kakan::World world = world_with(scene, scene.quad, places, round % 3 == 0 ? 0.01f : 0);
        // Above a point near the far corner of the last.
        const Matrix& last = places.back();
        const auto far = [&](int axis) { return last[12 + axis] + 0.9f * (last[axis] + last[4 + axis]); };
        const auto start = [&] {
            scene.target(magenta);
            scene.recorder.set_camera(look({far(0), far(1) + 20, far(2)}, 0, float(M_PI / 2)).data(),
                                      projections[round / 4].data());
        };
        start();
        for (const Matrix& each : places) scene.recorder.draw(scene.quad, each.data(), red.floats().data());
        const int expected = scene.frame().count(red);
        start(), scene.recorder.draw(world);
        CHECK(expected > 0 && std::abs(scene.frame().count(red) - expected) <= 1);
    }
}

CASE(own, props_follow_a_mesh_that_is_written_or_replaced_and_are_still_culled) {
    Scene scene(4, 4, KAKAN_CONTEXT_RETAIN);
    const kakan::World world = world_with(scene, scene.quad, {lying});
    CHECK_EQ(red_pixels_at(scene, world, 0, 0), 1);
    const uint32_t with_props = scene.stats().draw_calls;
    CHECK_EQ(red_pixels_at(scene, world, 80, 80), 0);
    CHECK_EQ(scene.stats().draw_calls, with_props - 1);

    const float stretched[] = {0, 200, 200, 0};
    scene.quad.write_vertices(1, 2, stretched, sizeof stretched);
    CHECK_EQ(red_pixels_at(scene, world, 80, 80), 16);
    scene.context.save("props.kakan"), scene.reopen("props.kakan");
    CHECK_EQ(red_pixels_at(scene, world, 80, 80), 16);

    const float west[] = {-99, 0, 0, -99, 99, 0, -50, 0, 0};
    const kakan_attribute position{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = west, desc.vertex_count = 3, desc.vertex_stride = 12;
    desc.attributes = &position, desc.attribute_count = 1, desc.attribute_stride = sizeof position;
    scene.quad.replace(desc);
    CHECK_EQ(red_pixels_at(scene, world, -90, 10), 16);
    CHECK_EQ(red_pixels_at(scene, world, 80, 80), 0);
    CHECK_EQ(scene.stats().draw_calls, with_props - 1);
}
