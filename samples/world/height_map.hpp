// Terrain from a picture of heights, which is cut into cells from 0, 0 on.

#ifndef WORLD_HEIGHT_MAP_HPP
#define WORLD_HEIGHT_MAP_HPP

#include "grid.hpp"
#include "sample.h"

class HeightMap {
public:
    explicit HeightMap(const char* path) {
        const kakan::Image image = read(path);
        last_x_ = image.info.width - 1;
        last_z_ = image.info.height - 1;
        normalise(image);
        // The picture is stretched to whole cells, and a small one to 8 of them.
        const double width = image.info.width;
        const double depth = image.info.height;
        const double step = std::min(std::max(width, depth) / 8, double(cell_quads));
        columns_ = std::max(std::llround(width / step), 1LL);
        rows_ = std::max(std::llround(depth / step), 1LL);
    }

    // The ground is from 0 to this high. A picture does not say how wide it is, so it is what looks right.
    float top() const { return 0.15f * cell_size * float(std::min<int64_t>(std::max(columns_, rows_), 16)); }

    kakan_place summit() const {
        const size_t at = size_t(std::max_element(samples_.begin(), samples_.end()) - samples_.begin());
        const auto along = [](size_t sample, size_t last, int64_t cells) {
            return (double(sample) + 0.5) / double(last + 1) * double(cells) * cell_size;
        };
        return {{},
                along(at % (last_x_ + 1), last_x_, columns_),
                top(),
                along(at / (last_x_ + 1), last_z_, rows_)};
    }

    // A place that has the whole summit in view, toward the middle of the map.
    kakan_place viewpoint() const {
        const kakan_place peak = summit();
        const double angle =
            std::atan2(double(columns_) * cell_size / 2 - peak.x, double(rows_) * cell_size / 2 - peak.z);
        return {{}, peak.x + 3.4 * top() * std::sin(angle), 0, peak.z + 3.4 * top() * std::cos(angle)};
    }

    // Runs on kakan's loader threads, several at once.
    void load(const kakan_cell_request& request) const {
        const auto [column, row] = request.cell;
        auto cell = kakan::desc<kakan_cell_desc>();
        if (column < 0 || column >= columns_ || row < 0 || row >= rows_) {
            cell.answer = KAKAN_ANSWER_ABSENT;
            kakan_cell_answer(&request, &cell);
            return;
        }
        const int step = 1 << request.lod;
        std::vector<uint16_t> heights;
        for (int z = 0; z <= cell_quads; z += step)
            for (int x = 0; x <= cell_quads; x += step)
                heights.push_back(height(column * cell_quads + x, row * cell_quads + z));
        const kakan_image image = square_image(heights, cell_quads / step + 1, KAKAN_FORMAT_R16);
        cell.heights = &image;
        cell.height_scale = top();
        kakan_cell_answer(&request, &cell);
    }

private:
    // Gives R16 for 16-bit grey, and RGBA8 for any other PNG.
    static kakan::Image read(const char* path) {
        try {
            const kakan::Image image = kakan::Image::read(image_file(path));
            return image.info.format == KAKAN_FORMAT_R16 ? image : image.converted(KAKAN_FORMAT_RGBA8);
        } catch (const kakan::Error& error) {
            sample_fail("--heights: %s (%s)", error.what(), error.name());
            throw;
        }
    }

    // Spreads the heights over 16 bits. Terrain-RGB is one number of three bytes, and so is 8-bit
    // grey, whose three are equal.
    void normalise(const kakan::Image& image) {
        const auto value = [&](size_t at) {
            if (image.info.format == KAKAN_FORMAT_R16)
                return image.pixels[2 * at] | image.pixels[2 * at + 1] << 8;
            return image.pixels[4 * at] << 16 | image.pixels[4 * at + 1] << 8 | image.pixels[4 * at + 2];
        };
        samples_.resize((last_x_ + 1) * (last_z_ + 1));
        int least = value(0), most = least;
        for (size_t at = 0; at < samples_.size(); at++) {
            least = std::min(least, value(at));
            most = std::max(most, value(at));
        }
        for (size_t at = 0; at < samples_.size(); at++)
            samples_[at] = uint16_t(int64_t(value(at) - least) * 65535 / std::max(most - least, 1));
    }

    // The map's edge drops to 0, so that nobody outside it sees under the ground.
    uint16_t height(int64_t x, int64_t z) const {
        const int64_t width = columns_ * cell_quads;
        const int64_t depth = rows_ * cell_quads;
        if (x == 0 || z == 0 || x == width || z == depth) return 0;
        return uint16_t(bilinear(samples_, last_x_, last_z_, double(x) * double(last_x_) / double(width),
                                 double(z) * double(last_z_) / double(depth)));
    }

    std::vector<uint16_t> samples_;
    size_t last_x_, last_z_;
    int64_t columns_, rows_;
};

#endif
