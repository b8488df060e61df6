// Endless procedural terrain: each cell's heights, splat map and props come from its index alone.

#ifndef WORLD_HIGHLANDS_HPP
#define WORLD_HIGHLANDS_HPP

#include "noise.hpp"
#include "shapes.hpp"

class Highlands {
public:
    Highlands(kakan_context context, kakan_cell wrap)
        : wrap_(wrap),
          near_tree_(make_tree(context, true)),
          far_tree_(make_tree(context, false)),
          rock_(make_rock(context)) {}

    // Runs on kakan's loader threads, several at once.
    void load(const kakan_cell_request& request) const {
        const int step = 1 << request.lod;
        const int side = cell_quads / step + 1;
        std::vector<uint16_t> heights;
        std::vector<std::array<uint8_t, 4>> weights;
        for (int z = 0; z <= cell_quads; z += step)
            for (int x = 0; x <= cell_quads; x += step) {
                const Ground ground = ground_at({wrap_, request.cell, x, z});
                const auto share = [](float weight) { return uint8_t(weight * 255 + 0.5f); };
                heights.push_back(uint16_t(ground.height / top * 65535));
                weights.push_back(
                    {share(ground.forest), share(ground.meadow), share(ground.rock), share(ground.snow)});
            }
        const kakan_image height_image = square_image(heights, side, KAKAN_FORMAT_R16);
        const kakan_image splat_image = square_image(weights, side, KAKAN_FORMAT_RGBA8);

        const auto [trees, rocks] = scatter(request, heights);
        const kakan_instances_desc instances[] = {
            instances_of(request.lod == 0 ? near_tree_ : far_tree_, trees), instances_of(rock_, rocks)};
        std::vector<kakan_props> props;
        for (const kakan_instances_desc& each : instances)
            if (each.count > 0) props.push_back({{}, {}, tallest_prop, 0, &each, 0});

        auto cell = kakan::desc<kakan_cell_desc>();
        cell.heights = &height_image;
        cell.height_scale = top;
        cell.splat = &splat_image;
        cell.props = props.data();
        cell.props_count = uint32_t(props.size());
        cell.props_stride = sizeof(kakan_props);
        // kakan reports a mistake as the cell's failure, and an answer that is too late does no harm.
        kakan_cell_answer(&request, &cell);
    }

private:
    static constexpr float top = 1000, tallest_prop = 22;

    // The four weights add up to 1.
    struct Ground {
        float height, forest, meadow, rock, snow;
    };

    // Rolling lowlands, and sharp ridges where the land rises.
    static float height(const GridPoint& point) {
        const float land = 0.75f * noise(point, 256, 3) + 0.55f * noise(point, 110, 4);
        float ridges = 0, scale = 1;
        for (const int wavelength : {89, 41, 19, 9, 4}) {
            const float crest = 1 - std::hypot(noise(point, wavelength, uint64_t(wavelength)), 0.06f);
            ridges += scale * crest * crest;
            scale *= 0.2f + 0.27f * crest;
        }
        return std::clamp(200 + 100 * land + (25 + 135 * smoothstep(-0.5f, 0.8f, land)) * ridges, 0.0f, top);
    }

    static Ground ground_at(const GridPoint& point) {
        const float here = height(point);
        const float east = height({point.wrap, point.cell, point.x + 1, point.z});
        const float south = height({point.wrap, point.cell, point.x, point.z + 1});
        const float slope = std::hypot(east - here, south - here) * cell_quads / cell_size;
        const float patches = noise(point, 27, 5) + 0.4f * noise(point, 7, 6);
        const float level = here + 35 * patches;
        const float snow = smoothstep(385, 410, level) * (1 - smoothstep(0.9f, 1.4f, slope));
        const float rock = (1 - snow) * std::max(smoothstep(0.7f, 1.0f, slope), smoothstep(335, 385, level));
        const float forest =
            (1 - snow - rock) * smoothstep(-0.1f, 0.15f, patches) * (1 - smoothstep(280, 340, here));
        return {here, forest, std::max(1 - snow - rock - forest, 0.0f), rock, snow};
    }

    // Trees and rocks. A farther ring has the first of those that a nearer one has.
    std::array<std::vector<Instance>, 2> scatter(const kakan_cell_request& request,
                                                 const std::vector<uint16_t>& heights) const {
        std::array<std::vector<Instance>, 2> props;
        const size_t quads = size_t(cell_quads >> request.lod);
        const uint64_t seed = scramble(scramble(uint64_t(request.cell.column)) + uint64_t(request.cell.row));
        for (uint64_t number = 0; number < 300u >> request.lod; number++) {
            const uint64_t where = scramble(seed + number);
            const uint64_t how = scramble(where);
            const float x = fraction(where, 0);
            const float z = fraction(where, 1);
            const float chance = fraction(where, 2);
            const Ground ground = ground_at({wrap_, request.cell, int(x * cell_quads), int(z * cell_quads)});
            const bool is_tree = chance < ground.forest + 0.02f * ground.meadow;
            const bool is_rock = request.lod == 0 && 1 - chance < 0.06f * ground.meadow;
            if (!is_tree && !is_rock) continue;

            const float y = bilinear(heights, quads, quads, x * float(quads), z * float(quads)) / 65535 * top;
            const float size = (is_tree ? tallest_prop : 5) * (0.55f + 0.45f * fraction(how, 0));
            const float angle = 6.28f * fraction(how, 1);
            const float sine = size * std::sin(angle);
            const float cosine = size * std::cos(angle);
            const float light = 0.85f + 0.4f * fraction(how, 2);
            const float warmth = is_tree ? 1 + 0.6f * fraction(how, 3) : 1;
            props[is_tree ? 0 : 1].push_back(
                {{cosine, 0, -sine, 0, 0, size, 0, 0, sine, 0, cosine, 0, x * cell_size, y, z * cell_size, 1},
                 {light * warmth, light, light, 1}});
        }
        return props;
    }

    static kakan_instances_desc instances_of(kakan_mesh mesh, const std::vector<Instance>& props) {
        auto desc = describe<kakan_instances_desc>(props);
        desc.mesh = mesh;
        return desc;
    }

    kakan_cell wrap_;
    kakan::Mesh near_tree_, far_tree_, rock_;
};

#endif
