// The village: a square and its walls of tiles, houses of voxels, and lanterns.

#ifndef VALLEY_VILLAGE_HPP
#define VALLEY_VILLAGE_HPP

#include "../world/noise.hpp"

class Village {
public:
    // The middles of the lanterns, and the boxes of all that glows at night.
    std::vector<Vector> lanterns;
    std::vector<Matrix> panes;
    // Where the tower's spot lamp hangs.
    static constexpr Vector beacon = {-3, 11, -12.6f};

    explicit Village(kakan_context context) : square_(make_square(context)) {
        add_house(-13, -9, 8, 6, 3.7f, red_roof);
        add_house(6, -14, 9, 6, 5.7f, slate);
        add_house(14.5f, -3, 6, 7, 3.7f, red_roof);
        add_house(-15.5f, 3, 6, 6, 3.4f, thatch);
        add_house(-11, -18, 6, 5, 3.4f, thatch);
        add_house(-3, -16, 4, 4, 12, red_roof);
        // A well, and lamp posts around it.
        fill({-1.3f, 0, -1.3f}, {1.3f, 1, 1.3f}, stone);
        fill({-0.7f, 0.6f, -0.7f}, {0.7f, 1, 0.7f}, air);
        for (const float x : {-1.3f, 1.0f}) fill({x, 1, 0}, {x + 0.33f, 2.7f, 0.33f}, timber);
        add_roof({-1.7f, 2.7f, -0.7f}, {1.7f, 2.7f, 1}, thatch);
        for (const auto& [x, z] : {std::pair{-8, -4}, {8, -6}, {6, 10}, {-10, 9}, {-3, 14}}) {
            fill({float(x), 0, float(z)}, {float(x) + 0.33f, 2.7f, float(z) + 0.33f}, timber);
            add_lantern({float(x) + 0.17f, 2.9f, float(z) + 0.17f});
        }

        const uint8_t colors[][4] = {{},
                                     {238, 226, 200, 255},
                                     {116, 80, 54, 255},
                                     {150, 146, 138, 255},
                                     {178, 76, 52, 255},
                                     {84, 96, 120, 255},
                                     {200, 164, 88, 255},
                                     {130, 126, 120, 255},
                                     {160, 66, 46, 255},
                                     {74, 84, 108, 255},
                                     {184, 148, 78, 255}};
        auto desc = kakan::desc<kakan_voxels_desc>();
        desc.area = {-side / 2, 0, -side / 2, side, height, side};
        desc.kinds = kinds_.data();
        desc.colors = colors[0];
        desc.color_count = uint32_t(std::size(colors));
        houses_ = kakan::Voxels(context, desc);
    }

    void record(kakan::Recorder& recorder) const {
        recorder.draw(square_, scale_and_move({1, 1, 1}, {-tiles / 2, 0.03f, -tiles / 2}).data());
        recorder.draw(houses_, scale_and_move({1 / per_metre, 1 / per_metre, 1 / per_metre}).data());
    }

private:
    enum Kind : uint8_t { air, plaster, timber, stone, red_roof, slate, thatch };
    static constexpr int side = 128, height = 48, tiles = 44;
    static constexpr float per_metre = 3;

    static kakan::Tilemap make_square(kakan_context context) {
        const uint32_t gravel = 1, wall = 2;
        std::vector<uint32_t> kinds;
        for (int row = 0; row < tiles; row++)
            for (int column = 0; column < tiles; column++) {
                const float x = float(column - tiles / 2) + 0.5f, z = float(row - tiles / 2) + 0.5f;
                const bool is_gravel = std::hypot(x, z + 2) < 12.5f || (std::abs(x) < 2 && z > 0);
                const bool is_wall = std::abs(z - 13.5f + float(std::abs(x) > 9)) < 0.1f && std::abs(x) < 16;
                kinds.push_back(is_gravel ? gravel : is_wall ? wall : 0);
            }
        const kakan_tile_kind looks[] = {{gravel, KAKAN_SHAPE_SAND, 0, {0.76f, 0.67f, 0.52f}},
                                         {wall, KAKAN_SHAPE_BLOCK, 0, {0.66f, 0.64f, 0.58f}}};
        auto style = kakan::desc<kakan_tile_style>();
        style.kinds = looks;
        style.kind_count = 2;
        style.kind_stride = sizeof *looks;
        style.block_height = 0.8f;
        style.dune_height = 0.04f;
        style.sand_subdivisions = 2;
        std::copy_n(looks[1].color, 3, style.side_color);
        auto desc = kakan::desc<kakan_tilemap_desc>();
        desc.width = desc.height = tiles;
        desc.kinds = kinds.data();
        desc.style = &style;
        return {context, desc};
    }

    // The corners are in metres.
    void fill(const Vector& low, const Vector& high, Kind kind) {
        const auto voxel = [](float metres) { return int(std::lround(metres * per_metre)); };
        for (int y = voxel(low[1]); y < voxel(high[1]); y++)
            for (int z = voxel(low[2]); z < voxel(high[2]); z++)
                for (int x = voxel(low[0]); x < voxel(high[0]); x++) {
                    const auto at = size_t((y * side + z + side / 2) * side + x + side / 2);
                    // Stones and roofs have a darker kind too, which comes after the others.
                    const bool is_dark = kind >= stone && scramble(at / 2) % 4 == 0;
                    kinds_[at] = uint8_t(is_dark ? kind + 4 : kind);
                }
    }

    // Its ridge runs along X.
    void add_roof(Vector low, Vector high, Kind kind) {
        for (; low[2] < high[2]; low[1] += 1 / per_metre, low[2] += 1 / per_metre, high[2] -= 1 / per_metre) {
            high[1] = low[1] + 1 / per_metre;
            fill(low, high, kind);
            for (const float x : {low[0], high[0] - 1 / per_metre})
                fill({x, low[1], low[2] + 0.67f}, {x + 1 / per_metre, high[1], high[2] - 0.67f}, air);
            fill({low[0] + 0.33f, low[1], low[2] + 0.67f}, {high[0] - 0.33f, high[1], high[2] - 0.67f},
                 plaster);
        }
    }

    void add_lantern(const Vector& at) {
        lanterns.push_back(at);
        panes.push_back(scale_and_move({0.3f, 0.4f, 0.3f}, {at[0] - 0.15f, at[1] - 0.2f, at[2] - 0.15f}));
    }

    void add_house(float x, float z, float width, float depth, float eaves, Kind roof) {
        const float west = x - width / 2, east = x + width / 2, north = z - depth / 2, south = z + depth / 2;
        const auto snapped = [](float metres) { return std::round(metres * per_metre) / per_metre; };
        fill({west, 0, north}, {east, eaves, south}, plaster);
        fill({west, 0, north}, {east, eaves > 10 ? 8 : 0.67f, south}, stone);
        fill({west, eaves - 0.67f, north}, {east, eaves - 0.33f, south}, timber);
        for (const float post_x : {west, east - 0.33f})
            for (const float post_z : {north, south - 0.33f})
                fill({post_x, 0.67f, post_z}, {post_x + 0.33f, eaves, post_z + 0.33f}, timber);
        add_roof({west - 0.33f, eaves, north - 0.67f}, {east + 0.33f, eaves, south + 0.67f}, roof);
        fill({east - 2, eaves, z - 1}, {east - 1.33f, eaves + depth / 2 + 1, z - 0.33f}, stone);
        fill({x - 0.67f, 0, south - 0.33f}, {x + 0.67f, 2, south}, timber);
        add_lantern({x + 1.1f, 2.3f, snapped(south) + 0.2f});
        // Each pane goes through the house, and stands a little out of both its walls.
        for (float y = eaves > 10 ? 9.3f : 1.3f; y < eaves - 1.5f; y += 2.4f) {
            for (const float along : {west + 1, east - 1.8f})
                panes.push_back(scale_and_move({0.8f, 1, snapped(south) - snapped(north) + 0.06f},
                                               {along, y, snapped(north) - 0.03f}));
            panes.push_back(scale_and_move({snapped(east) - snapped(west) + 0.06f, 1, 1},
                                           {snapped(west) - 0.03f, y, z - 0.5f}));
        }
    }

    std::vector<uint8_t> kinds_ = std::vector<uint8_t>(size_t(side) * side * height);
    kakan::Tilemap square_;
    kakan::Voxels houses_;
};

#endif
