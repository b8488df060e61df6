// Meshes, shaders, render targets and common descriptors, each in one call.

#ifndef SAMPLE_MAKE_HPP
#define SAMPLE_MAKE_HPP

#include <cstddef>
#include <iterator>
#include <kakan.hpp>
#include <vector>

#include "camera.hpp"

using Color = std::array<float, 4>;

// `vertices` is an array or a vector, with one item for each vertex.
template <class Vertices>
kakan::Mesh make_mesh(kakan_context context, const Vertices& vertices,
                      const std::vector<kakan_attribute>& attributes,
                      uint32_t topology = KAKAN_TOPOLOGY_TRIANGLES, const char* label = nullptr) {
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.topology = topology;
    desc.vertices = std::data(vertices);
    desc.vertex_count = uint32_t(std::size(vertices));
    desc.vertex_stride = sizeof vertices[0];
    desc.attributes = attributes.data();
    desc.attribute_count = uint32_t(attributes.size());
    desc.attribute_stride = sizeof(kakan_attribute);
    desc.debug_label = label;
    return {context, desc};
}

struct LitVertex {
    Vector position, normal;
};

// With no shader in the state, kakan lights such a mesh by its normals.
inline kakan::Mesh make_lit_mesh(kakan_context context, const std::vector<LitVertex>& vertices,
                                 const char* label = nullptr) {
    return make_mesh(context, vertices,
                     {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(LitVertex, position)},
                      {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, offsetof(LitVertex, normal)}},
                     KAKAN_TOPOLOGY_TRIANGLES, label);
}

// A cube from 0 to 1, moved by `shift` along X and Z.
inline kakan::Mesh make_cube(kakan_context context, float shift = 0) {
    std::vector<LitVertex> vertices(36);
    const int corners[6] = {0, 1, 2, 2, 1, 3};
    for (int i = 0; i < 36; i++) {
        const int axis = i / 12;
        const int side = i / 6 % 2;
        const int corner = corners[i % 6];
        vertices[i].position[axis] = float(side);
        vertices[i].position[(axis + 1) % 3] = float(corner % 2);
        vertices[i].position[(axis + 2) % 3] = float(corner / 2);
        vertices[i].position[0] += shift;
        vertices[i].position[2] += shift;
        vertices[i].normal[axis] = float(side * 2 - 1);
    }
    return make_lit_mesh(context, vertices);
}

inline kakan::Shader make_shader(kakan_context context, const char* label, const char* vertex,
                                 const char* fragment, const std::vector<kakan_named_text>& defines = {},
                                 const std::vector<kakan_named_text>& includes = {}) {
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_source = vertex;
    desc.fragment_source = fragment;
    desc.defines = defines.data();
    desc.define_count = uint32_t(defines.size());
    desc.includes = includes.data();
    desc.include_count = uint32_t(includes.size());
    desc.text_stride = sizeof(kakan_named_text);
    desc.debug_label = label;
    return {context, desc};
}

inline kakan::Texture make_target(kakan_context context, uint32_t side, uint32_t format, const char* label) {
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = desc.height = side;
    desc.format = format;
    desc.flags = KAKAN_TEXTURE_TARGET;
    desc.debug_label = label;
    return {context, desc};
}

// A target that clears its colour and depth. It is the window, unless it is given textures.
inline kakan_target_desc cleared_target(const Color& color) {
    auto target = kakan::desc<kakan_target_desc>();
    target.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
    std::copy(color.begin(), color.end(), target.clear_color);
    return target;
}

inline kakan_image_file_desc image_file(const char* path) {
    auto file = kakan::desc<kakan_image_file_desc>();
    file.path = path;
    return file;
}

// One placed and coloured copy of a mesh.
struct Instance {
    Matrix transform;
    Color color;
};

// Points a `kakan_bulk_desc` or a `kakan_instances_desc` at instances, as they lie in memory.
template <class Desc>
Desc describe(const std::vector<Instance>& instances) {
    auto desc = kakan::desc<Desc>();
    desc.count = uint32_t(instances.size());
    desc.transforms = instances.empty() ? nullptr : instances[0].transform.data();
    desc.values = instances.empty() ? nullptr : instances[0].color.data();
    desc.value_count = 1;
    desc.transform_stride = desc.value_stride = sizeof(Instance);
    return desc;
}

#endif
