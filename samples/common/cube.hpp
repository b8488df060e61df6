// A cube for the samples.

#ifndef CUBE_HPP
#define CUBE_HPP

#include <cstddef>
#include <kakan.hpp>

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
    const kakan_attribute attributes[] = {
        {"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, position)},
        {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, normal)},
    };
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = vertices;
    desc.vertex_count = 36;
    desc.vertex_stride = sizeof(Vertex);
    desc.attributes = attributes;
    desc.attribute_count = 2;
    desc.attribute_stride = sizeof(kakan_attribute);
    return {context, desc};
}

#endif
