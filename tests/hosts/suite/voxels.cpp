// Voxels, by themselves and in a world's cells.

#include "cells.hpp"
#include "figures.hpp"

namespace {

// Of the 3 by 3 voxels of a floor around a block on it: the one beside it, and one at its corner.
constexpr Color beside{229, 0, 0, 255}, at_corner{242, 0, 0, 255};

Picture around_a_block(Picture floor, int x, int y) {
    return floor.fill(x - 1, y - 1, 3, 3, at_corner)
        .fill(x - 1, y, 3, 1, beside)
        .fill(x, y - 1, 1, 3, beside)
        .fill(x, y, 1, 1, green);
}

// A pixel's middle lies on a quad's diagonal, so it has the mean of either two corners or the other two.
bool is_shaded_like(const Picture& picture, const Picture& expected) {
    return picture.count(red) >= expected.count(red) && picture.count(red) <= expected.count(red) + 4 &&
           picture.difference(expected, 14).empty();
}

} // namespace

CASE(draws, an_edit_meshes_only_the_chunks_that_it_touches_and_shades_across_their_borders) {
    Scene scene(96, 16);
    kakan::Voxels voxels(scene.context, voxels_desc({-64, -1, -8, 160, 1, 16}, Bytes(160 * 16, 1)));
    const auto frame = [&] { return look_down(scene, -47, -8), scene.recorder.draw(voxels), scene.frame(); };
    const Picture floor(96, 16, red);
    CHECK_SAME(frame(), floor);
    // Of 5 by 2 chunks, one column is out of view.
    CHECK_EQ(scene.stats().prepared_jobs, 8);
    const uint32_t resources = scene.stats().resources;
    // At the corner where eight chunks meet.
    voxels.write({0, 0, 0, 1, 1, 1}, {2});
    CHECK(is_shaded_like(frame(), around_a_block(floor, 47, 8)));
    CHECK_EQ(scene.stats().prepared_jobs, 5);
    voxels.write({0, 0, 0, 1, 1, 1}, {2}), frame();
    CHECK_EQ(scene.stats().prepared_jobs, 0);
    CHECK((voxels.read({-1, -1, 0, 2, 2, 1}) == Bytes{1, 1, 0, 2}));
    voxels.write({0, 0, 0, 1, 1, 1}, {0});
    CHECK_SAME(frame(), floor);
    CHECK_EQ(scene.stats().resources, resources);
    voxels = {};
    scene.context.flush();
    CHECK_SAME(scene.redraw(), floor);
}

CASE(draws, no_background_shows_between_merged_faces) {
    Scene scene(128, 96);
    std::mt19937 random(3);
    Bytes kinds(96 * 2 * 96, 0);
    for (size_t at = 0; at < kinds.size(); at++)
        kinds[at] = uint8_t(at < 96 * 96 ? 1 + (random() % 9 == 0) : random() % 40 == 0);
    const kakan::Voxels voxels(scene.context, voxels_desc({-48, -2, -48, 96, 2, 96}, kinds));
    for (int frame = 0; frame < 12; frame++) {
        scene.target(magenta), scene.recorder.set_cull(KAKAN_CULL_BACK);
        scene.recorder.set_camera(look({0.3f * float(frame), 17, 0}, 0.53f * float(frame), 1.1f).data(),
                                  perspective(0.5f, 0.5f, 500).data());
        scene.recorder.draw(voxels);
        CHECK_EQ(scene.frame().count(magenta), 0);
    }
}

CASE(draws, voxels_of_cells_shade_each_other_across_borders_and_the_wrap) {
    Scene scene(16, 16, KAKAN_CONTEXT_RETAIN);
    kakan::World world(scene.context, world_desc(16, rings({1}), 2, 0));
    world.observe({{}, 1, 0, 1});
    const uint32_t resources = scene.stats().resources;
    const Bytes kinds(32 * 32, 1);
    kakan_voxels_desc ground = voxels_desc({0, 0, 0, 32, 1, 32}, kinds);
    auto cell = cell_desc();
    cell.voxels = &ground;
    serve(world, [&](auto& request) { kakan::answer(request, cell); });
    // Twice the size, so that a voxel is a pixel.
    const Matrix twice{2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1};
    const auto frame = [&] {
        return look_down(scene, -8, -8), scene.recorder.draw(world, twice.data()), scene.frame();
    };
    const Picture floor(16, 16, red);
    CHECK_SAME(frame(), floor);
    scene.context.save("cells.kakan"), scene.reopen("cells.kakan");
    kakan::Voxels next_door(world.info({-1, -1}).voxels);
    next_door.write({31, 1, 31, 1, 1, 1}, {2});
    CHECK(is_shaded_like(frame(), around_a_block(floor, 7, 7)));
    CHECK_THROWS(next_door.write({32, 1, 31, 1, 1, 1}, {2}), KAKAN_ERROR_OUT_OF_RANGE, "outside the cell");
    CHECK_THROWS(kakan::check(kakan_voxels_destroy(next_door)), KAKAN_ERROR_INVALID_VALUE, "a piece of");
    world.observe({{}, 8, 0, 24}), world.observe({{}, 1, 0, 1});
    CHECK_SAME(frame(), Picture(floor).fill(0, 0, 16, 8, magenta));

    ground.area.width = 16;
    CHECK_THROWS(kakan::answer(world.take_request().value(), cell), KAKAN_ERROR_INVALID_VALUE,
                 "a multiple of 32");
    world.remove_observer(0), scene.context.flush();
    scene.take_fault(KAKAN_EVENT_CELL_FAILED, KAKAN_ERROR_INVALID_VALUE);
    CHECK_EQ(scene.stats().resources, resources);
}

CASE(null, mistakes_with_voxels_are_named) {
    Scene scene(8, 8);
    kakan::Voxels voxels(scene.context, voxels_desc());
    CHECK_THROWS(voxels.write({0, 0, 0, 2, 2, 2}, Bytes(7)), KAKAN_ERROR_OUT_OF_RANGE, "size is 7");
    CHECK_THROWS(voxels.write({INT32_MIN, 0, 0, 1, 1, 1}, {1}), KAKAN_ERROR_LIMIT, "2147483648 voxels out");
    CHECK_THROWS(voxels.write({0, 0, 0, 99999, 99999, 99999}, {1}), KAKAN_ERROR_LIMIT, "the area has");
    CHECK_THROWS(voxels.write({0, 0, 0, 1000000, 1, 128}, Bytes(128000000, 1)), KAKAN_ERROR_LIMIT,
                 "65536 chunks");
    voxels.write({0, 0, 0, 1000000, 1000000, 0}, {});
    CHECK((voxels.read({0, 0, 0, 1, 1, 1}) == Bytes{0}));
}
