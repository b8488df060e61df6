// How the ground is cut into cells, whatever it comes from.

#ifndef WORLD_GRID_HPP
#define WORLD_GRID_HPP

#include <algorithm>
#include <array>
#include <cmath>
#include <kakan.hpp>
#include <vector>

#include "make.hpp"

const float cell_size = 200;
// How many quads lie along a cell's side at the finest level of detail. Each further level has every other
// sample.
const int cell_quads = 32;

// The middle of the cell so many columns and rows from `cell`.
inline kakan_place middle_of(kakan_cell cell, int columns = 0, int rows = 0) {
    return {cell, (columns + 0.5) * cell_size, 0, (rows + 0.5) * cell_size};
}

// 0 up to `from`, 1 from `to` on, and smooth between them.
inline float smoothstep(float from, float to, float at) {
    const float part = std::clamp((at - from) / (to - from), 0.0f, 1.0f);
    return part * part * (3 - 2 * part);
}

// Interpolates the four samples around `x` and `z`, in a grid whose last ones are `last_x` and `last_z`.
inline float bilinear(const std::vector<uint16_t>& samples, size_t last_x, size_t last_z, double x,
                      double z) {
    const size_t west = size_t(x), north = size_t(z);
    const auto along = [&](size_t row) {
        const uint16_t* line = &samples[std::min(row, last_z) * (last_x + 1)];
        return line[west] + (line[std::min(west + 1, last_x)] - line[west]) * (x - double(west));
    };
    return float(along(north) + (along(north + 1) - along(north)) * (z - double(north)));
}

// Points an image at the pixels of a square.
template <class Pixel>
kakan_image square_image(std::vector<Pixel>& pixels, int side, uint32_t format) {
    auto image = kakan::desc<kakan_image>();
    image.width = image.height = uint32_t(side);
    image.format = format;
    image.pixels = pixels.data();
    image.pixels_size = pixels.size() * sizeof(Pixel);
    return image;
}

#endif
