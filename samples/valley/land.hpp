// The valley's ground, its river and its woods, which come from the place alone. The village is at 0, 0.

#ifndef VALLEY_LAND_HPP
#define VALLEY_LAND_HPP

#include "../world/noise.hpp"
#include "../world/shapes.hpp"

constexpr float water_level = -1.3f;

// Smooth noise from -1 to 1, with a bump for each `size` metres.
inline float bumps(double x, double z, double size) {
    const double u = (0.8 * x + 0.6 * z) / size, v = (0.8 * z - 0.6 * x) / size;
    const auto corner = [&](int east, int south) {
        const uint64_t column = scramble(uint64_t(int64_t(std::floor(u)) + east) + uint64_t(size * 977));
        return fraction(scramble(column + uint64_t(int64_t(std::floor(v)) + south)), 0) * 2 - 1;
    };
    const float across = smoothstep(0, 1, float(u - std::floor(u)));
    const auto row = [&](int south) {
        return corner(0, south) + (corner(1, south) - corner(0, south)) * across;
    };
    return row(0) + (row(1) - row(0)) * smoothstep(0, 1, float(v - std::floor(v)));
}

inline float land_height(double x, double z) {
    const auto from_middle = float(std::abs(x - 110 * std::sin(z / 330) * std::sin(z / 710)));
    const float sides = std::max(smoothstep(40, 760, from_middle), smoothstep(260, 850, float(std::abs(z))));
    float crags = 0;
    for (const float size : {410.0f, 170.0f, 73.0f, 31.0f, 13.0f})
        crags += (1 - std::abs(bumps(x, z, size))) * size / 410;
    const float hills = 1.2f + 1.5f * bumps(x, z, 47) + 0.5f * bumps(x, z, 13) + sides * (215 * crags - 20);
    const auto from_river = float(std::abs(x + 33 + 9 * std::sin(z / 37 + 0.5) + 0.12 * z));
    const float river = (1 - smoothstep(5, 17, from_river)) * (1 - smoothstep(0.1f, 0.3f, sides));
    return (hills - (hills + 3.2f) * river) * smoothstep(21, 31, float(std::hypot(x, z)));
}

class Land {
public:
    static constexpr float cell = 96;

    explicit Land(kakan_context context)
        : grain_(make_grain(context)),
          shapes_{make_fir(context, 9), make_fir(context, 4), make_beech(context)} {
        const auto layer = [&](Vector color) {
            return kakan_terrain_layer{grain_, {}, {color[0], color[1], color[2]}, 7, 0, 0, 0, 0};
        };
        const kakan_terrain_layer layers[] = {layer({0.52f, 0.62f, 0.26f}), layer({0.30f, 0.44f, 0.2f}),
                                              layer({0.56f, 0.52f, 0.47f}), layer({1.05f, 1.05f, 1.08f})};
        auto look = kakan::desc<kakan_world_look>();
        look.layers = layers;
        look.layer_count = 4;
        look.layer_stride = sizeof *layers;
        kakan_residency residency = kakan::desc<kakan_residency>();
        residency.ring_count = 3;
        std::copy_n(std::array{2u, 6u, 12u}.begin(), 3, residency.radii);
        auto loader = kakan::desc<kakan_loader_desc>();
        loader.threads = 2;
        loader.user = this;
        loader.callback = [](const kakan_cell_request* request, void* land) noexcept {
            static_cast<const Land*>(land)->load(*request);
        };
        auto desc = kakan::desc<kakan_world_desc>();
        desc.cell_size = cell;
        desc.residency = &residency;
        desc.look = &look;
        desc.loader = &loader;
        world = kakan::World(context, desc);
    }
    // The loaders have this object's address, and must stop before its meshes go.
    Land(const Land&) = delete;
    ~Land() { world = {}; }

    kakan::World world;

private:
    static float woods(double x, double z) {
        const float patches = bumps(x, z, 67) + 0.5f * bumps(x, z, 19);
        return smoothstep(-0.35f, 0.25f, patches) * smoothstep(23, 36, float(std::hypot(x, z)));
    }

    // Runs on kakan's loader threads.
    void load(const kakan_cell_request& request) const {
        const double west = double(request.cell.column) * cell, north = double(request.cell.row) * cell;
        const int quads = 48 >> request.lod;
        std::vector<float> heights;
        std::vector<std::array<uint8_t, 4>> weights;
        for (int row = 0; row <= quads; row++)
            for (int column = 0; column <= quads; column++) {
                const double x = west + column * cell / quads, z = north + row * cell / quads;
                const float y = land_height(x, z), level = y + 25 * bumps(x, z, 37);
                const float slope = std::hypot(land_height(x + 2, z) - y, land_height(x, z + 2) - y) / 2;
                const float snow = smoothstep(150, 170, level) * (1 - smoothstep(1.2f, 1.9f, slope));
                const float bare = std::max({smoothstep(0.8f, 1.2f, slope), smoothstep(95, 135, level),
                                             1 - smoothstep(water_level, water_level + 0.7f, y)});
                const float rock = (1 - snow) * bare,
                            shade = (1 - snow - rock) * std::max(woods(x, z), 0.25f + 0.25f * bumps(x, z, 5));
                const auto share = [](float weight) { return uint8_t(std::max(weight, 0.0f) * 255); };
                heights.push_back(y);
                weights.push_back({share(1 - snow - rock - shade), share(shade), share(rock), share(snow)});
            }
        const kakan_image height_image = square_image(heights, quads + 1, KAKAN_FORMAT_R32F);
        const kakan_image splat_image = square_image(weights, quads + 1, KAKAN_FORMAT_RGBA8);

        std::vector<Instance> trees[3];
        const uint64_t seed = scramble(scramble(uint64_t(request.cell.column)) + uint64_t(request.cell.row));
        for (uint64_t number = 0; number < 130; number++) {
            const uint64_t where = scramble(seed + number), how = scramble(where);
            const float x = fraction(where, 0) * cell, z = fraction(where, 1) * cell;
            const float y = land_height(west + x, north + z);
            const float chance = woods(west + x, north + z) * (1 - smoothstep(60, 115, y));
            const bool blocks_view = std::hypot(west + x - 12, north + z - 42) < 30;
            if (y < 0 || blocks_view || fraction(where, 2) >= chance) continue;
            const bool is_beech = request.lod < 2 && y < 30 * fraction(how, 3) - 12;
            const float size = (is_beech ? 6.5f : 9) * (1 + 0.6f * fraction(how, 0));
            const float autumn = fraction(how, 1), light = 0.9f + 0.25f * fraction(how, 2);
            const Color tint = is_beech ? Color{0.55f + 0.5f * autumn, 0.72f - 0.1f * autumn, 0.22f, 1}
                                        : Color{light + 0.25f * autumn, light, light, 1};
            trees[is_beech ? 2 : request.lod > 0].push_back(
                {scale_and_move({size, size, size}, {x, y, z}), tint});
        }
        kakan_instances_desc instances[3];
        std::vector<kakan_props> props;
        for (size_t kind = 0; kind < 3; kind++) {
            instances[kind] = describe<kakan_instances_desc>(trees[kind]);
            instances[kind].mesh = shapes_[kind];
            if (!trees[kind].empty()) props.push_back({{}, {}, 0, 0, &instances[kind], 0});
        }

        auto answer = kakan::desc<kakan_cell_desc>();
        answer.heights = &height_image;
        answer.splat = &splat_image;
        answer.props = props.data();
        answer.props_count = uint32_t(props.size());
        answer.props_stride = sizeof(kakan_props);
        kakan_cell_answer(&request, &answer);
    }

    // Specks, so that near ground is not one flat colour.
    static kakan::Texture make_grain(kakan_context context) {
        std::vector<std::array<uint8_t, 4>> pixels;
        for (uint64_t at = 0; at < 64 * 64; at++) {
            const auto grey = uint8_t(210 + 30 * fraction(scramble(at), 0));
            pixels.push_back({grey, grey, grey, 255});
        }
        auto desc = kakan::desc<kakan_texture_desc>();
        desc.width = desc.height = 64;
        desc.flags = KAKAN_TEXTURE_GENERATE_MIPS;
        desc.pixels = pixels.data();
        desc.pixels_size = pixels.size() * 4;
        return {context, desc};
    }

    static kakan::Mesh make_fir(kakan_context context, int sides) {
        const Vector bark = {0.30f, 0.21f, 0.14f}, shade = {0.11f, 0.26f, 0.15f}, tip = {0.24f, 0.45f, 0.22f};
        if (sides < 5)
            return make_shape(context, revolve(sides, {{{{0.27f, -0.1f, shade}, {0, 1, tip}}}}), true);
        return make_shape(context,
                          revolve(sides, {{{{0.035f, -0.2f, bark}, {0.02f, 0.3f, bark}}},
                                          {{{0.25f, 0.13f, tip}, {0.05f, 0.48f, shade}}},
                                          {{{0.2f, 0.34f, tip}, {0.03f, 0.66f, shade}}},
                                          {{{0.15f, 0.54f, tip}, {0.02f, 0.82f, shade}}},
                                          {{{0.09f, 0.73f, tip}, {0, 1, tip}}}}),
                          true);
    }

    // A trunk under a few balls of leaves, which get their colour from each tree's tint.
    static kakan::Mesh make_beech(kakan_context context) {
        const Vector bark = {0.42f, 0.33f, 0.6f}, dark = {0.55f, 0.6f, 0.6f}, light = {0.9f, 0.9f, 0.9f};
        std::vector<Vertex> vertices = revolve(6, {{{{0.05f, -0.2f, bark}, {0.025f, 0.6f, bark}}}});
        const Ring rings[] = {
            {0.1f, -1, dark}, {0.85f, -0.55f, dark}, {1, 0.15f, light}, {0.6f, 0.8f, light}};
        const std::array<float, 4> balls[] = {{0, 0.74f, 0, 0.26f},
                                              {0.2f, 0.52f, 0.06f, 0.2f},
                                              {-0.15f, 0.55f, 0.15f, 0.21f},
                                              {-0.05f, 0.5f, -0.2f, 0.19f}};
        for (const auto& [x, y, z, radius] : balls)
            for (Vertex vertex : revolve(7, {{rings[0], rings[1]},
                                             {rings[1], rings[2]},
                                             {rings[2], rings[3]},
                                             {{rings[3], {0, 1, light}}}})) {
                const Vector at = vertex.normal = vertex.position;
                vertex.position = {x + at[0] * radius, y + at[1] * radius, z + at[2] * radius};
                vertices.push_back(vertex);
            }
        return make_shape(context, vertices, true);
    }

    kakan::Texture grain_;
    kakan::Mesh shapes_[3];
};

#endif
