// Makes the meshes that the level browser draws with.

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
    const float corners[5][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}, {0, 1}};
    const auto at = [&](int corner, float y) {
        return std::array{corners[corner][0], y, corners[corner][1]};
    };
    std::vector<LitVertex> vertices;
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
    return make_lit_mesh(context, vertices);
}

#endif
