// Makes the meshes and shaders that the level browser draws with.

#ifndef BROWSER_RESOURCES_HPP
#define BROWSER_RESOURCES_HPP

#include <array>
#include <cmath>

#include "make.hpp"

// From 0 to 1 in X and Y.
inline kakan::Mesh make_square(kakan_context context) {
    const float corners[][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 1, 0}, {1, 0, 0}, {1, 1, 0}};
    return make_mesh(context, corners, {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0}});
}

// The unit cube, or the pyramid in it. Neither has a bottom.
inline kakan::Mesh make_solid(kakan_context context, bool is_pointed) {
    struct Vertex {
        std::array<float, 3> position, normal;
    };
    const float corners[5][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}, {0, 1}};
    const auto at = [&](int corner, float y) {
        return std::array{corners[corner][0], y, corners[corner][1]};
    };
    std::vector<Vertex> vertices;
    for (int side = 0; side < 4; side++) {
        const auto left = at(side, 0), right = at(side + 1, 0);
        const std::array normal = {left[2] - right[2], is_pointed ? 0.5f : 0.0f, right[0] - left[0]};
        if (is_pointed)
            for (const auto& position : {left, right, {0.5f, 1, 0.5f}})
                vertices.push_back({position, normal});
        else
            for (const auto& position : {left, right, at(side + 1, 1), left, at(side + 1, 1), at(side, 1)})
                vertices.push_back({position, normal});
    }
    if (!is_pointed)
        for (int corner : {0, 1, 2, 0, 2, 3}) vertices.push_back({at(corner, 1), {0, 1, 0}});
    return make_mesh(context, vertices,
                     {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, position)},
                      {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, normal)}});
}

inline kakan::Shader make_shader(kakan_context context, const char* label, const char* vertex,
                                 const char* fragment, const std::vector<kakan_named_text>& defines = {}) {
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_source = vertex;
    desc.fragment_source = fragment;
    desc.defines = defines.data();
    desc.define_count = uint32_t(defines.size());
    desc.text_stride = sizeof(kakan_named_text);
    desc.debug_label = label;
    return {context, desc};
}

#endif
