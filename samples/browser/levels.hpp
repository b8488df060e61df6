// Makes up the levels: each is an island, and the same number always gives the same one.

#ifndef BROWSER_LEVELS_HPP
#define BROWSER_LEVELS_HPP

#include <cstdint>
#include <string>
#include <vector>

#include "make.hpp"

const int level_count = 500;
// A level is a disc of tiles, in a square with sides of this length.
const int level_side = 26;

struct Climate {
    const char* name;
    Color sea, shallows, beach, low, high, rock, leaves, roof;
    // The share of the lowland that has trees.
    float forest;
};

struct Level {
    const Climate* climate;
    // Unit cubes and unit pyramids.
    std::vector<Instance> boxes, spires;
    int towers = 0, trees = 0;
};

namespace levels {

constexpr Color rgb(uint32_t hex) {
    return {float(hex >> 16) / 255, float(hex >> 8 & 255) / 255, float(hex & 255) / 255, 1};
}

const Climate climates[] = {
    {"meadows", rgb(0x1f6f9c), rgb(0x54c4cc), rgb(0xecd9a0), rgb(0x86bd54), rgb(0x4f9048), rgb(0x9a958e),
     rgb(0x2f7a45), rgb(0xcf4f3a), 0.22f},
    {"desert", rgb(0x177f8f), rgb(0x66d6c0), rgb(0xf3dfae), rgb(0xe6b970), rgb(0xcf8248), rgb(0xa85a3c),
     rgb(0x6f9a3f), rgb(0x2f86b8), 0.05f},
    {"snow", rgb(0x2a4d7a), rgb(0x8fc4e0), rgb(0xc4d6e4), rgb(0xe2ebf2), rgb(0xf6f9fc), rgb(0x8f9cb0),
     rgb(0x2c6660), rgb(0xb83a48), 0.18f},
    {"autumn", rgb(0x28587a), rgb(0x5aa8a8), rgb(0xd9c596), rgb(0xb9ad4e), rgb(0x94803c), rgb(0x857a76),
     rgb(0xdc642a), rgb(0x4a5a8c), 0.28f},
    {"heath", rgb(0x33407f), rgb(0x6f9fd6), rgb(0xe0cfc4), rgb(0x7fae84), rgb(0x9a78b0), rgb(0x77708c),
     rgb(0xee9cbc), rgb(0xe0a63a), 0.16f},
};

// A level has eight seeds, from this one on.
inline int seed_of(int number) { return 56 + number * 8; }

// A hash of the arguments, from 0 up to 1.
inline float random(int seed, int x, int y = 0) {
    uint32_t bits = 0;
    for (int part : {seed, x, y, 0}) {
        bits = (bits + uint32_t(part) + 0x3c6ef373u) * 0x9e3779b1u;
        bits ^= bits >> 15;
    }
    return float(bits >> 8) / 16777216;
}

inline float mix(float a, float b, float part) { return a + (b - a) * part; }

inline Color mix(const Color& a, const Color& b, float part) {
    return {mix(a[0], b[0], part), mix(a[1], b[1], part), mix(a[2], b[2], part), 1};
}

inline float value_noise(int seed, float x, float y) {
    const int left = int(x), top = int(y);
    const auto ease = [](float part) { return part * part * (3 - 2 * part); };
    const auto row = [&](int at) {
        return mix(random(seed, left, at), random(seed, left + 1, at), ease(x - float(left)));
    };
    return mix(row(top), row(top + 1), ease(y - float(top)));
}

// A box or a spire that stands on `bottom`, in the middle of a tile.
inline Instance piece(int x, int z, float bottom, float width, float height, const Color& color) {
    const float inset = (1 - width) / 2;
    return {scale_and_move({width, height, width}, {float(x) + inset, bottom, float(z) + inset}), color};
}

inline void add_tower(Level& level, int x, int z, float ground, float height) {
    const Color stone = rgb(0xeee4d0);
    level.boxes.push_back(piece(x, z, ground, 0.9f, height, stone));
    level.boxes.push_back(piece(x, z, ground + height, 1.15f, 0.45f, stone));
    level.spires.push_back(piece(x, z, ground + height + 0.45f, 1.4f, 1.4f, level.climate->roof));
    level.towers++;
}

inline void add_house(Level& level, int x, int z, float ground) {
    level.boxes.push_back(piece(x, z, ground, 0.76f, 0.6f, rgb(0xf4ecdc)));
    level.spires.push_back(piece(x, z, ground + 0.6f, 1, 0.55f, level.climate->roof));
}

inline void add_tree(Level& level, int x, int z, float ground, float size) {
    const Color leaves = mix(level.climate->leaves, level.climate->low, 0.3f * size);
    level.boxes.push_back(piece(x, z, ground, 0.18f, 0.3f, rgb(0x6b4a32)));
    level.spires.push_back(piece(x, z, ground + 0.3f, 0.85f, 0.8f + 0.4f * size, leaves));
    level.spires.push_back(piece(x, z, ground + 0.7f + 0.2f * size, 0.6f, 0.7f + 0.4f * size, leaves));
    level.trees++;
}

inline void add_tile(Level& level, int number, int x, int z) {
    const float middle = (level_side - 1) / 2.0f;
    const float east = float(x) - middle;
    const float south = float(z) - middle;
    const float out = (east * east + south * south) / (level_side * level_side / 4);
    if (out > 1) return;
    const Climate& climate = *level.climate;
    const int seed = seed_of(number);
    const float shape = 0.72f * value_noise(seed + 1, float(x) / 6, float(z) / 6) +
                        0.28f * value_noise(seed + 2, float(x) / 3, float(z) / 3);
    const float land = (shape + 0.12f) * (1 - out * out) - 0.41f;
    const float sea_level = 1;
    if (land < 0) {
        const float shallow = std::max(1 + land * 4, 0.0f);
        level.boxes.push_back(
            piece(x, z, 0, 1, sea_level, mix(climate.sea, climate.shallows, shallow * shallow)));
        return;
    }
    const int terrace = int(land * 14);
    const float ground = sea_level + 0.2f + float(terrace) * (0.3f + 0.025f * float(terrace));
    const Color top = terrace == 0  ? climate.beach
                      : terrace > 5 ? climate.rock
                                    : mix(climate.low, climate.high, float(terrace - 1) / 4);
    const float chance = random(seed + 3, x, z);
    const float size = random(seed + 4, x, z);
    level.boxes.push_back(
        piece(x, z, 0, 1, ground - 0.14f, mix(top, mix(climate.rock, rgb(0x7a5638), 0.5f), 0.7f)));
    level.boxes.push_back(piece(x, z, ground - 0.14f, 1, 0.14f, mix(top, climate.beach, 0.14f * size)));
    if (terrace == 0) return;
    const float woods = value_noise(seed + 5, float(x) / 4, float(z) / 4);
    if (x % 3 == 0 && z % 3 == 0 && terrace > 2 && chance < 0.3f)
        add_tower(level, x, z, ground, 1.4f + 1.4f * size);
    else if (terrace < 4 && woods < 0.4f && chance > 0.86f)
        add_house(level, x, z, ground);
    else if (terrace < 6 && chance < climate.forest * 3 * woods * woods)
        add_tree(level, x, z, ground, size);
}

} // namespace levels

// At most 14 characters, and no two alike.
inline std::string level_name(int number) {
    const char* const first[25] = {"Amber", "Birch",  "Cinder", "Dawn",   "Ember", "Fox",   "Gull",
                                   "Heron", "Iron",   "Jade",   "King's", "Lark",  "Misty", "North",
                                   "Otter", "Pearl",  "Quiet",  "Raven",  "Salt",  "Thorn", "Umber",
                                   "Viper", "Willow", "Yarrow", "Zephyr"};
    const char* const second[20] = {"Isle",  "Cove",   "Reach", "Point",  "Haven", "Rock", "Bay",
                                    "Keep",  "Shoal",  "Watch", "Cape",   "Sound", "Crag", "Holm",
                                    "Bluff", "Strand", "Rest",  "Hollow", "Reef",  "Head"};
    return std::string(first[number * 7 % 25]) + " " + second[(number / 25 + number % 25 * 3) % 20];
}

inline Level make_level(int number) {
    Level level{};
    const size_t climate =
        size_t(levels::random(levels::seed_of(number), 0) * float(std::size(levels::climates)));
    level.climate = &levels::climates[climate];
    for (int z = 0; z < level_side; z++)
        for (int x = 0; x < level_side; x++) levels::add_tile(level, number, x, z);
    return level;
}

#endif
