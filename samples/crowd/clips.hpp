// The pilgrim's skeleton, and the two clips that move it.

#ifndef CROWD_CLIPS_HPP
#define CROWD_CLIPS_HPP

#include <algorithm>
#include <cmath>
#include <kakan.hpp>
#include <list>

constexpr float full_turn = 6.2831853f, hip_height = 0.88f;

// The bones. Those of the limbs come after these.
enum : uint32_t { hips, chest, head, cap, cloak_top, cloak_middle, cloak_hem };
struct Limbs {
    float side;
    uint32_t arm, forearm, thigh, shin;
};
constexpr Limbs left = {1, 7, 8, 9, 10};
constexpr Limbs right = {-1, 11, 12, 13, 14};

inline std::vector<kakan_bone> skeleton() {
    std::vector<kakan_bone> bones(right.shin + 1);
    const auto hang = [&](uint32_t bone, uint32_t parent, float x, float y, float z) {
        bones[bone] = {bone == hips ? -1 : int32_t(parent), {x, y, z}, {}, {}, {}, 0, nullptr};
    };
    hang(hips, hips, 0, hip_height, 0);
    hang(chest, hips, 0, 0.12f, 0);
    hang(head, chest, 0, 0.4f, 0);
    hang(cap, head, 0, 0.35f, -0.03f);
    hang(cloak_top, chest, 0, 0.3f, -0.2f);
    hang(cloak_middle, cloak_top, 0, -0.35f, -0.04f);
    hang(cloak_hem, cloak_middle, 0, -0.35f, -0.04f);
    for (const auto& [side, arm, forearm, thigh, shin] : {left, right}) {
        hang(arm, chest, side * 0.21f, 0.29f, 0);
        hang(forearm, arm, 0, -0.22f, 0);
        hang(thigh, hips, side * 0.085f, -0.02f, 0);
        hang(shin, thigh, 0, -0.42f, 0);
    }
    return bones;
}

// A loop of one second, whose channels are sine waves.
class Clip {
public:
    enum Axis { x, y, z };
    struct Wave {
        float middle;
        float size = 0;
        float delay = 0;
        float repeats = 1;
        float at(float time) const { return middle + size * std::sin(full_turn * (time - delay) * repeats); }
    };

    void turn(uint32_t bone, Axis axis, Wave angle) {
        add(bone, KAKAN_CHANNEL_ROTATION, [&](float time) {
            std::vector<float> rotation = {0, 0, 0, std::cos(angle.at(time) / 2)};
            rotation[axis] = std::sin(angle.at(time) / 2);
            return rotation;
        });
    }

    void lift(uint32_t bone, Wave height) {
        add(bone, KAKAN_CHANNEL_TRANSLATION,
            [&](float time) { return std::vector<float>{0, height.at(time), 0}; });
    }

    kakan_clip describe(const char* name) const {
        return {uint32_t(channels_.size()), sizeof(kakan_channel), channels_.data(), name};
    }

private:
    template <class Function>
    void add(uint32_t bone, uint32_t kind, Function value_at) {
        const uint32_t keys = 17;
        std::vector<float>& times = arrays_.emplace_back();
        std::vector<float>& values = arrays_.emplace_back();
        for (uint32_t key = 0; key < keys; key++) {
            times.push_back(float(key) / (keys - 1));
            for (const float number : value_at(times.back())) values.push_back(number);
        }
        channels_.push_back({bone, kind, KAKAN_KEYS_LINEAR, keys, times.data(), values.data()});
    }

    // What the channels point into.
    std::list<std::vector<float>> arrays_;
    std::vector<kakan_channel> channels_;
};

inline Clip walk_clip() {
    Clip clip;
    clip.lift(hips, {hip_height - 0.025f, 0.025f, -0.125f, 2});
    clip.turn(hips, Clip::z, {0, 0.05f, 0.25f});
    clip.turn(chest, Clip::y, {0, -0.18f});
    clip.turn(head, Clip::y, {0, 0.18f});
    for (const auto& [side, arm, forearm, thigh, shin] : {left, right}) {
        clip.turn(thigh, Clip::x, {-0.18f, side * 0.48f});
        clip.turn(shin, Clip::x, {0.45f, side * 0.45f, 0.2f});
        clip.turn(arm, Clip::x, {-0.15f, side * -0.35f});
        clip.turn(forearm, Clip::x, {-0.55f, side * -0.25f});
    }
    return clip;
}

inline Clip wave_clip() {
    Clip clip;
    clip.turn(chest, Clip::z, {-0.08f, 0.04f});
    clip.turn(head, Clip::x, {-0.15f});
    clip.turn(left.arm, Clip::z, {0.2f});
    clip.turn(right.arm, Clip::z, {-2.1f, 0.1f, 0, 2});
    clip.turn(right.forearm, Clip::z, {-0.55f, 0.45f, 0.05f, 2});
    return clip;
}

#endif
