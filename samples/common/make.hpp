// A mesh, a cube and a render target, each in one call.

#ifndef SAMPLE_MAKE_HPP
#define SAMPLE_MAKE_HPP

#include <cstddef>
#include <iterator>
#include <kakan.hpp>
#include <vector>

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

// From 0 to 1, moved by `shift` along X and Z.
inline kakan::Mesh make_cube(kakan_context context, float shift = 0) {
    struct Vertex {
        float position[3], normal[3];
    } vertices[36] = {};
    const int corners[6] = {0, 1, 2, 2, 1, 3};
    for (int i = 0; i < 36; i++) {
        const int axis = i / 12, side = i / 6 % 2, corner = corners[i % 6];
        vertices[i].position[axis] = float(side);
        vertices[i].position[(axis + 1) % 3] = float(corner % 2);
        vertices[i].position[(axis + 2) % 3] = float(corner / 2);
        vertices[i].position[0] += shift, vertices[i].position[2] += shift;
        vertices[i].normal[axis] = float(side * 2 - 1);
    }
    return make_mesh(context, vertices,
                     {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, position)},
                      {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, normal)}});
}

inline kakan::Texture make_target(kakan_context context, uint32_t side, uint32_t format, const char* label) {
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = desc.height = side;
    desc.format = format;
    desc.flags = KAKAN_TEXTURE_TARGET;
    desc.debug_label = label;
    return {context, desc};
}

#endif
