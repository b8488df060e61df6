// What the cases about models and voxels share.

#ifndef FIGURES_HPP
#define FIGURES_HPP

#include "texturing.hpp"

// A bar from X of 0 to 8, 2 pixels tall, whose right half is on a second bone at X of 4. Clip 0 turns
// that bone down the picture by a quarter in a second, and clip 1 moves the first one 4 to the right.
struct Arm {
    std::vector<kakan_bone> bones{{-1, {}, {}, {}, {}, 0, "upper"}, {0, {4, 1, 0}, {}, {}, {}, 0, "lower"}};
    const float times[2] = {0, 1}, turns[8] = {0, 0, 0, 1, 0, 0, 0.70710678f, 0.70710678f},
                moves[6] = {0, 0, 0, 4, 0, 0};
    const kakan_channel channels[2] = {{1, KAKAN_CHANNEL_ROTATION, 0, 2, times, turns},
                                       {0, KAKAN_CHANNEL_TRANSLATION, 0, 2, times, moves}};
    const kakan_clip clips[2] = {{1, sizeof(kakan_channel), channels, "bend"},
                                 {1, sizeof(kakan_channel), channels + 1, "slide"}};
    std::vector<kakan_model_vertex> vertices;
    std::vector<uint32_t> indices;
    std::vector<kakan_collider> colliders;
    std::vector<kakan_rag_bone> rags;

    Arm() { add_quad(0, 0, 4, 2, 0), add_quad(4, 0, 4, 2, 1); }

    void add_quad(float x, float y, float width, float height, uint32_t bone, float slack = 0) {
        for (const uint32_t corner : {0, 1, 2, 2, 1, 3})
            indices.push_back(uint32_t(vertices.size()) + corner);
        // The normal points at the built-in shader's sun.
        for (int corner = 0; corner < 4; corner++)
            vertices.push_back({{x + width * float(corner / 2), y + height * float(corner % 2), 0},
                                {-0.48f, 0.8f, 0.36f},
                                {},
                                {},
                                {bone},
                                {1},
                                slack});
    }

    kakan_model_desc desc(uint32_t flags = 0) const {
        return {sizeof(kakan_model_desc),
                flags,
                uint32_t(bones.size()),
                sizeof(kakan_bone),
                2,
                sizeof(kakan_clip),
                uint32_t(vertices.size()),
                sizeof(kakan_model_vertex),
                uint32_t(indices.size()),
                uint32_t(rags.size()),
                sizeof(kakan_rag_bone),
                uint32_t(colliders.size()),
                sizeof(kakan_collider),
                {},
                bones.data(),
                clips,
                vertices.data(),
                indices.data(),
                rags.data(),
                colliders.data(),
                nullptr,
                nullptr,
                0,
                "arm",
                0,
                0,
                nullptr,
                nullptr};
    }
};

inline kakan_animation playing(uint32_t clip, float time, float speed = 0) {
    kakan_animation animation{};
    animation.layers[0] = {clip, time, speed, 1, KAKAN_PLAY_ONCE};
    return animation;
}

// Kind 1 is red, and kind 2 green.
inline kakan_voxels_desc voxels_desc(kakan_voxel_box area = {}, const Bytes& kinds = {}) {
    static const Color colors[] = {nothing, red, green};
    return {
        sizeof(kakan_voxels_desc), 3, area, kinds.empty() ? nullptr : kinds.data(), &colors[0].r, nullptr};
}

// Starts a target that looks down on X and Z from this corner, a pixel for each unit, with no shading by
// normals.
inline void look_down(Scene& scene, float x, float z) {
    scene.target(magenta);
    const Matrix turn{1, 0, 0, 0, 0, 0, -0.001f, 0, 0, 1, 0, 0, -x, -z, 0, 1};
    scene.recorder.set_camera(turn.data(), pixels(scene.width, scene.height).data());
    auto state = kakan::desc<kakan_state_desc>();
    state.fields = KAKAN_FIELD_COMPONENTS | KAKAN_FIELD_CULL, state.components = KAKAN_COMPONENT_COLOR,
    state.cull = KAKAN_CULL_BACK;
    scene.recorder.new_state(state);
}

#endif
