// Makes the meshes, textures and shaders that the level browser draws with.

#ifndef BROWSER_RESOURCES_HPP
#define BROWSER_RESOURCES_HPP

#include <array>
#include <cmath>
#include <cstddef>
#include <kakan.hpp>
#include <vector>

struct Vertex {
    std::array<float, 3> position, normal;
};

inline kakan::Mesh make_mesh(kakan_context context, const std::vector<Vertex>& vertices, bool has_normals) {
    const kakan_attribute attributes[] = {
        {"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, position)},
        {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, normal)},
    };
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = vertices.data();
    desc.vertex_count = uint32_t(vertices.size());
    desc.vertex_stride = sizeof(Vertex);
    desc.attributes = attributes;
    desc.attribute_count = has_normals ? 2 : 1;
    desc.attribute_stride = sizeof(kakan_attribute);
    return {context, desc};
}

// From 0 to 1 in X and Y.
inline kakan::Mesh make_square(kakan_context context) {
    std::vector<Vertex> vertices;
    for (int corner : {0, 1, 2, 2, 1, 3}) vertices.push_back({{float(corner % 2), float(corner / 2), 0}, {}});
    return make_mesh(context, vertices, false);
}

// The unit cube, or the pyramid in it. Neither has a bottom.
inline kakan::Mesh make_solid(kakan_context context, bool is_pointed) {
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
    return make_mesh(context, vertices, true);
}

inline kakan::Texture make_target(kakan_context context, uint32_t side, uint32_t format, const char* label) {
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = desc.height = side;
    desc.format = format;
    desc.flags = KAKAN_TEXTURE_TARGET;
    desc.debug_label = label;
    return {context, desc};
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
