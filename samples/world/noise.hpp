// Noise over cells. An index stays an integer, so the farthest cell is as exact as the first.

#ifndef WORLD_NOISE_HPP
#define WORLD_NOISE_HPP

#include "grid.hpp"

inline uint64_t scramble(uint64_t bits) {
    bits += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

// One of the four numbers from 0 to 1 that the bits hold.
inline float fraction(uint64_t bits, int which) { return float(bits >> 16 * which & 0xffff) / 65535; }

// A sample of a cell, and after how many cells the world repeats, or 0. X and Z may run past the cell.
struct GridPoint {
    kakan_cell wrap, cell;
    int x, z;
};

// The two lattice points around a sample, on one axis.
struct LatticeSpan {
    uint64_t points[2];
    // How far the sample is from each of them, in wavelengths, and how much each counts.
    float distances[2], weights[2];

    // The axis is cut into blocks of 16 cells, of which the last also takes what a wrap leaves over.
    // Each has a whole number of waves, so that any wrap closes.
    LatticeSpan(int64_t wrap, int64_t cell, int sample, int wavelength) {
        const uint64_t period = uint64_t(wrap);
        const uint64_t unwrapped = uint64_t(cell) + uint64_t(sample / cell_quads);
        const uint64_t at = period ? unwrapped % period : unwrapped;
        const uint64_t last = period ? std::max<uint64_t>(period / 16, 1) - 1 : UINT64_MAX / 16;
        const uint64_t block = std::min(at / 16, last);
        const uint64_t next = block == last ? 0 : block + 1;
        const int length = int(block == last ? period - block * 16 : 16) * cell_quads;
        const int waves = std::max((length + wavelength / 2) / wavelength, 1);
        const int way = (int(at - block * 16) * cell_quads + sample % cell_quads) * waves;
        points[0] = scramble(block) + uint64_t(way / length);
        points[1] = way / length + 1 < waves ? points[0] + 1 : scramble(next);
        const float part = float(way % length) / float(length);
        const float stretch = float(length) / float(waves * wavelength);
        distances[0] = part * stretch;
        distances[1] = (part - 1) * stretch;
        weights[1] = smoothstep(0, 1, part);
        weights[0] = 1 - weights[1];
    }
};

// From about -1 to 1. The wavelength is in samples.
inline float noise(const GridPoint& point, int wavelength, uint64_t seed) {
    const LatticeSpan x(point.wrap.column, point.cell.column, point.x, wavelength);
    const LatticeSpan z(point.wrap.row, point.cell.row, point.z, wavelength);
    float sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        const int east = corner % 2, south = corner / 2;
        const uint64_t bits = scramble(scramble(x.points[east] ^ seed << 32) + z.points[south]);
        const float tilt =
            (fraction(bits, 0) - 0.5f) * x.distances[east] + (fraction(bits, 1) - 0.5f) * z.distances[south];
        sum += x.weights[east] * z.weights[south] * (fraction(bits, 2) - 0.5f + 3.5f * tilt);
    }
    return sum;
}

#endif
