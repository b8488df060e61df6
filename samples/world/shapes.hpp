// The sample's meshes, which are all surfaces of revolution around the Y axis.

#ifndef WORLD_SHAPES_HPP
#define WORLD_SHAPES_HPP

#include "grid.hpp"

// The fog has this colour too, so that far cells fade into the sky.
const Vector horizon_color = {200 / 255.0f, 218 / 255.0f, 236 / 255.0f};

struct Vertex {
    Vector position, color, normal;
};

inline kakan::Mesh make_shape(kakan_context context, const std::vector<Vertex>& vertices, bool is_lit) {
    std::vector<kakan_attribute> attributes = {
        {"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, position)},
        {"a_color", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, color)},
    };
    if (is_lit) attributes.push_back({"a_normal", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, normal)});
    return make_mesh(context, vertices, attributes);
}

struct Ring {
    float radius, y;
    Vector color;
};

// Each band joins a lower ring to an upper one.
inline std::vector<Vertex> revolve(int sides, std::initializer_list<std::array<Ring, 2>> bands) {
    std::vector<Vertex> vertices;
    for (const auto& band : bands) {
        const float rise = band[1].y - band[0].y;
        const float taper = band[0].radius - band[1].radius;
        const int corners[] = {0, 1, 2, 2, 1, 3};
        for (int side = 0; side < sides; side++)
            for (int at = 0; at < (band[1].radius > 0 ? 6 : 3); at++) {
                const Ring& ring = band[size_t(corners[at] / 2)];
                const float angle = float((side + corners[at] % 2) % sides) * 6.2831853f / float(sides);
                const float x = std::sin(angle), z = std::cos(angle);
                vertices.push_back(
                    {{x * ring.radius, ring.y, z * ring.radius}, ring.color, {x * rise, taper, z * rise}});
            }
    }
    return vertices;
}

// Props are about 1 high, and reach into the ground so that no slope shows their feet.
inline kakan::Mesh make_tree(kakan_context context, bool is_near) {
    const Vector bark = {0.30f, 0.21f, 0.14f};
    const Vector shade = {0.08f, 0.20f, 0.12f};
    const Vector tip = {0.22f, 0.42f, 0.20f};
    if (!is_near) return make_shape(context, revolve(4, {{{{0.3f, 0, shade}, {0, 1, tip}}}}), true);
    return make_shape(context,
                      revolve(5, {{{{0.07f, -0.3f, bark}, {0, 0.6f, bark}}},
                                  {{{0.28f, 0.12f, shade}, {0, 0.75f, tip}}},
                                  {{{0.19f, 0.46f, shade}, {0, 1, tip}}}}),
                      true);
}

inline kakan::Mesh make_rock(kakan_context context) {
    const Ring foot = {0.9f, -0.7f, {0.30f, 0.29f, 0.27f}};
    const Ring shoulder = {0.55f, 0.4f, {0.52f, 0.50f, 0.47f}};
    return make_shape(context, revolve(5, {{foot, shoulder}, {{shoulder, {0, 0.6f, shoulder.color}}}}), true);
}

// A dome around the camera. It starts above the farthest peaks, and the clear colour is under it.
inline kakan::Mesh make_sky(kakan_context context) {
    const Ring low = {100, 5, horizon_color};
    const Ring middle = {100, 24, {0.55f, 0.71f, 0.91f}};
    const Ring high = {100, 60, {0.36f, 0.56f, 0.86f}};
    return make_shape(context, revolve(48, {{low, middle}, {middle, high}, {{high, {0, 100, high.color}}}}),
                      false);
}

#endif
