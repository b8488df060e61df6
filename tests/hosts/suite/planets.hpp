// What the cases about spheres and far cells share.

#ifndef PLANETS_HPP
#define PLANETS_HPP

#include "cells.hpp"
#include "limits.hpp"

using kakan::Course;
using kakan::Direction;
using Relief = std::function<double(const Direction&)>;

inline kakan::World make_sphere(Scene& scene, uint32_t cells, float cell_size, uint32_t radius,
                                uint32_t far_levels = 0) {
    kakan_residency residency = rings({radius});
    residency.hysteresis = -1;
    kakan_world_desc desc = world_desc(cell_size, residency);
    desc.sphere_cells = cells, desc.far_levels = far_levels;
    return {scene.context, desc};
}

inline kakan::World make_plain(Scene& scene, uint32_t far_levels, int64_t wrap = 0) {
    const kakan_residency residency = rings({6});
    kakan_world_desc desc = world_desc(10, residency, wrap, wrap);
    desc.far_levels = far_levels;
    return {scene.context, desc};
}

inline Loader ground_by(Relief relief, uint32_t side = 9) {
    return [=](const kakan_cell_request& request) {
        const std::vector<Direction> ups = kakan::directions(request, side);
        size_t next = 0;
        answer_with(request, heights_of(int(side), [&](double, double) { return relief(ups.at(next++)); }));
    };
}

inline double hills(const Direction& up) {
    return 1.5 * std::sin(7 * up[0] + 2 * up[1]) * std::cos(5 * up[2] - 3 * up[1]);
}

// Where the faces 0, 1 and 4 meet.
constexpr double corner_latitude = 35.264389682754654, corner_longitude = 45;

inline Matrix inverse_of_rigid(const Matrix& pose) {
    Matrix inverse = place(0, 0, 1, 1);
    for (size_t row = 0; row < 3; row++)
        for (size_t axis = 0; axis < 3; axis++)
            inverse[axis * 4 + row] = pose[row * 4 + axis],
                               inverse[12 + row] -= pose[row * 4 + axis] * pose[12 + axis];
    return inverse;
}

// Records the world over magenta, as seen along a course and down by `pitch`.
inline void view_along(Scene& scene, const kakan::World& world, const Course& course, float pitch,
                       float range = 500) {
    const Matrix view =
        look({0, 0, 0}, 0, pitch) * inverse_of_rigid(world.pose(course.place, course.direction.data()));
    scene.target(magenta);
    scene.recorder.set_camera(view.data(), perspective(0.5f, range / 1000, range).data());
    scene.recorder.set_cull(KAKAN_CULL_BACK);
    scene.recorder.draw(world);
}

inline Picture picture_along(Scene& scene, kakan::World& world, const Course& course, const Loader& load,
                             float pitch, float range = 500) {
    world.observe(course.place), serve(world, load);
    return view_along(scene, world, course, pitch, range), scene.frame();
}

// How many pixels differ by more than the tolerance.
inline int count_changes(const Picture& a, const Picture& b, int tolerance) {
    int count = 0;
    for (size_t at = 0; at < a.pixels.size(); at++) count += !a.pixels[at].near(b.pixels[at], tolerance);
    return count;
}

inline void set_plain_look(kakan::World& world, std::array<float, 3> sun) {
    kakan_terrain_layer white_layer{};
    world.set_look(with<kakan_world_look>([&](auto& d) {
        d.layers = &white_layer, d.layer_count = 1, d.layer_stride = sizeof white_layer;
        std::copy(sun.begin(), sun.end(), d.sun);
    }));
}

#endif
