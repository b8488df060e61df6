// A world with every kind of content that can be edited.

#ifndef MEADOW_HPP
#define MEADOW_HPP

#include <filesystem>

#include "cells.hpp"
#include "figures.hpp"

using Floats = std::vector<float>;

// A square of side 2 on the ground, for `Scene::quad`.
inline Matrix lying_at(float x, float y, float z) { return {2, 0, 0, 0, 0, 0, 2, 0, 0, 1, 0, 0, x, y, z, 1}; }

// Cells of 16, whose ground is flat at a height of 1. Group 0 of their props is empty. Group 1 has props at
// an X of 2, 6 and 10, but at coarser levels only those at 10 and 6, in that order and a little higher.
struct Meadow {
    kakan::World world;
    kakan_mesh mesh;
    int quads = 16;
    bool has_grids = true;
    // In place of the flat ground.
    std::function<double(kakan_cell, double, double)> ground;

    Meadow(Scene& scene, const kakan_residency& residency = rings({0, 1}))
        : world(scene.context, world_desc(16, residency)), mesh(scene.quad) {}

    void load(const kakan_cell_request& request) const {
        std::vector<Matrix> places{lying_at(2, 2, 2), lying_at(6, 2, 2), lying_at(10, 2, 2)};
        if (request.lod > 0) places = {lying_at(10, 2.5f, 2), lying_at(6, 2.5f, 2)};
        const std::vector<std::array<float, 4>> colors(3, red.floats());
        const kakan_instances_desc some = instances_desc(mesh, places, colors);
        kakan_instances_desc none = some;
        none.count = 0;
        const kakan_props props[] = {{{}, {}, 0, 0, &none, 0}, {{}, {}, 0, 0, &some, 0}};
        auto tiles = kakan::desc<kakan_tilemap_desc>();
        tiles.width = tiles.height = 16;
        const Bytes floor(32 * 32, 1);
        const kakan_voxels_desc voxels = voxels_desc({0, 0, 0, 32, 1, 32}, floor);
        auto desc = cell_desc();
        desc.props = props, desc.props_count = 2, desc.props_stride = sizeof props[0];
        if (has_grids) desc.tiles = &tiles, desc.voxels = &voxels;
        const auto height = [&](double x, double z) { return ground ? ground(request.cell, x, z) : 1; };
        answer_with(request, heights_of((quads >> request.lod) + 1, height), desc);
    }
    void settle() {
        serve(world, [&](auto& request) { load(request); });
    }
    void go(int64_t column) { world.observe({{column, 0}, 8, 0, 8}), settle(); }
    // Goes by way of a far place, so that no cell keeps its level.
    void jump(int64_t column) { go(column + 50), go(column); }

    float height(double x, double z, kakan_cell cell = {}) const {
        return world.height({cell, x, 0, z}).value();
    }
    void put_prop(uint32_t group, uint32_t index, const Matrix& place, Color color, kakan_cell cell = {}) {
        const std::vector<Matrix> places{place};
        const std::vector<std::array<float, 4>> colors{color.floats()};
        world.write_props(cell, group, index, instances_desc({}, places, colors));
    }
    // The X of each.
    Floats props(uint32_t group, kakan_cell cell = {}) const {
        Floats all;
        for (uint32_t index = 0; index < world.count_props(cell, group); index++)
            all.push_back(world.prop(cell, group, index)->transform[12]);
        return all;
    }

    // Edits each kind of content of a cell at level 0, in a way that depends on `mark`.
    void edit(uint32_t mark, kakan_cell cell = {}) {
        const kakan_cell_info info = world.info(cell);
        kakan::Tilemap(info.tiles).set_tile(3, 3, mark);
        kakan::Voxels(info.voxels).write({5, 1, 5, 1, 1, 1}, {uint8_t(mark % 255 + 1)});
        world.write_heights(cell, {4, 8, 1, 1}, {float(mark)});
        world.write_splat(cell, {8, 4, 1, 1}, {0x3700c800 + mark % 5 * 0x10000 - mark % 5 * 0x1000000});
        if (world.count_props(cell, 1) == 3) world.remove_props(cell, 1, 1);
        put_prop(1, 1, lying_at(11, 2, 3), blue, cell),
            put_prop(0, 0, lying_at(float(mark), 2, 9), green, cell);
    }
    // Checks that a cell at level 0 is wholly as one call of `edit` left it, and gives its mark, or 0.
    uint32_t mark(kakan_cell cell = {}) const {
        const kakan_cell_info info = world.info(cell);
        const kakan_rect tile{3, 3, 1, 1};
        uint32_t mark = 0;
        kakan::Tilemap(info.tiles).read(&tile, &mark, nullptr, nullptr, 1);
        CHECK_EQ(int(kakan::Voxels(info.voxels).read({5, 1, 5, 1, 1, 1})[0]), mark ? int(mark % 255 + 1) : 0);
        Floats heights(17 * 17, 1);
        std::vector<uint32_t> weights(17 * 17);
        if (mark) heights[8 * 17 + 4] = float(mark);
        if (mark) weights[4 * 17 + 8] = 0x3700c800 + mark % 5 * 0x10000 - mark % 5 * 0x1000000;
        CHECK(world.read_heights(cell) == heights && world.read_splat(cell) == weights);
        CHECK_EQ(height(4, 8, cell), heights[8 * 17 + 4]);
        CHECK(props(0, cell) == (mark ? Floats{float(mark)} : Floats{}));
        CHECK(props(1, cell) == (mark ? Floats{2, 11} : Floats{2, 6, 10}));
        return mark;
    }
};

// The mark that another run would find in cell 0,0 of the folder "saves". It reads a copy, since a world has
// that.
inline uint32_t saved_mark(Scene& scene) {
    std::filesystem::remove_all("copy");
    std::filesystem::create_directory("copy");
    std::filesystem::copy_file("saves/0_0.edits", "copy/0_0.edits");
    Meadow meadow(scene);
    meadow.world.set_save_folder("copy"), meadow.go(0);
    return meadow.mark();
}

#endif
