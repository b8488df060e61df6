// A planet with seas and mountains: each height comes from the direction to it alone.

#ifndef WORLD_GLOBE_HPP
#define WORLD_GLOBE_HPP

#include "noise.hpp"
#include "shapes.hpp"

class Globe {
public:
    Globe(kakan_context context, uint32_t face_cells)
        : radius_(face_cells * double(cell_size) / 1.5707963267948966),
          top_(std::min(0.07 * radius_, 2400.0)),
          tree_(make_tree(context, true)) {}

    double radius() const { return radius_; }
    // About as high as its peaks.
    double top() const { return top_; }

    // Grass, with rock where it is steep, snow on the peaks, and the sea.
    std::array<kakan_terrain_layer, 4> layers() const {
        const auto top = float(top_);
        return {{{{}, {}, {0.30f, 0.44f, 0.20f}, 0, KAKAN_COVER_PAINTED, 0, 0, 0},
                 {{}, {}, {0.46f, 0.42f, 0.37f}, 0, KAKAN_COVER_STEEP, 0.6f, 0.35f, 0},
                 {{}, {}, {0.88f, 0.90f, 0.93f}, 0, KAKAN_COVER_ABOVE, 0.72f * top, 0.12f * top, 0},
                 {{}, {}, {0.11f, 0.27f, 0.47f}, 0, KAKAN_COVER_BELOW, 0, 0.004f * top, 0}}};
    }

    // Runs on kakan's loader threads. A far cell has as many samples as a near one, and of the same ground,
    // so kakan can morph one into the other.
    void load(const kakan_cell_request& request) const {
        std::vector<float> heights;
        for (const kakan::Direction& up : kakan::directions(request, side))
            heights.push_back(float(height(up)));
        if (heights.empty()) return;
        const kakan_image image = square_image(heights, side, KAKAN_FORMAT_R32F);
        const std::vector<Instance> trees =
            request.span == 1 ? plant(request.cell, heights) : std::vector<Instance>();
        auto instances = describe<kakan_instances_desc>(trees);
        instances.mesh = tree_;
        const kakan_props props = {{}, {}, 0, 0, &instances, 0};
        auto cell = kakan::desc<kakan_cell_desc>();
        cell.heights = &image;
        cell.props = &props;
        cell.props_count = trees.empty() ? 0 : 1;
        cell.props_stride = sizeof props;
        kakan_cell_answer(&request, &cell);
    }

private:
    static constexpr int side = 17;

    // From about -1 to 1, with about one wave in each `wavelength`.
    double wave(const kakan::Direction& up, double wavelength, uint64_t seed) const {
        int64_t corner[3];
        float part[3];
        for (size_t axis = 0; axis < 3; axis++) {
            const double at = up[axis] * radius_ / wavelength + 0.37 * double(seed + axis);
            corner[axis] = int64_t(std::floor(at));
            part[axis] = float(at - std::floor(at));
        }
        float sum = 0;
        for (int bits = 0; bits < 8; bits++) {
            uint64_t key = seed;
            for (int axis = 0; axis < 3; axis++)
                key = key * 0x9e3779b1u + uint64_t(corner[axis] + (bits >> axis & 1));
            key = scramble(key);
            float weight = 1, value = 0;
            for (int axis = 0; axis < 3; axis++) {
                const float away = part[axis] - float(bits >> axis & 1);
                weight *= 1 - smoothstep(0, 1, std::abs(away));
                value += (fraction(key, axis) - 0.5f) * away;
            }
            sum += weight * value;
        }
        return 4 * sum;
    }

    // The sea is flat, a little under 0.
    double height(const kakan::Direction& up) const {
        double land = 0.08, weight = 0.8;
        uint64_t seed = 1;
        for (double wavelength = 0.8 * radius_; wavelength > 6 * top_ && seed < 9; wavelength /= 2.3) {
            land += weight * wave(up, wavelength, seed++);
            weight *= 0.55;
        }
        double ridges = 0;
        weight = 0.62;
        for (double wavelength = 5 * top_; wavelength > 30; wavelength /= 2.1) {
            const double crest = 1 - std::hypot(wave(up, wavelength, seed++), 0.05);
            ridges += weight * crest * crest;
            weight *= 0.22 + 0.25 * crest;
        }
        const double mountains = smoothstep(0.05f, 0.55f, float(land));
        return top_ * std::max(0.3 * land + (0.06 + 0.9 * mountains) * ridges - 0.04, -0.006);
    }

    // A tree's place is in the cell's own X and Z, as on a plane. kakan stands it upright.
    std::vector<Instance> plant(kakan_cell cell, const std::vector<float>& heights) const {
        std::vector<Instance> trees;
        const uint64_t seed = scramble(scramble(uint64_t(cell.column)) + uint64_t(cell.row));
        for (uint64_t number = 0; number < 40; number++) {
            const uint64_t bits = scramble(seed + number);
            const auto x = size_t(bits % (side - 1));
            const auto z = size_t(bits / side % (side - 1));
            // Each stands on the line between two samples, where the height is known exactly.
            const float part = fraction(bits, 1);
            const float y = heights[z * side + x] * (1 - part) + heights[z * side + x + 1] * part;
            if (y < 0.01 * top_ || y > 0.35 * top_ * fraction(bits, 2)) continue;
            const float size = 9 + 8 * fraction(bits, 3);
            const float step = cell_size / (side - 1);
            trees.push_back(
                {scale_and_move({size, size, size}, {(float(x) + part) * step, y, float(z) * step}),
                 {1, 1, 1, 1}});
        }
        return trees;
    }

    double radius_, top_;
    kakan::Mesh tree_;
};

#endif
