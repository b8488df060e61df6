// The views and projections of kakan_camera.h.

#include "harness.hpp"

namespace {

bool maps(const Matrix& matrix, std::array<float, 3> from, std::array<float, 3> to) {
    const auto row = [&](int at) {
        return matrix[at] * from[0] + matrix[4 + at] * from[1] + matrix[8 + at] * from[2] + matrix[12 + at];
    };
    return std::abs(row(0) / row(3) - to[0]) + std::abs(row(1) / row(3) - to[1]) +
               std::abs(row(2) / row(3) - to[2]) <
           1e-4f;
}

} // namespace

CASE(null, a_projection_puts_the_corners_of_its_volume_at_those_of_clip_space) {
    const float depths[3][2] = {{-1, 1}, {0, 1}, {1, 0}};
    for (const auto range :
         {KAKAN_DEPTH_MINUS_ONE_TO_ONE, KAKAN_DEPTH_ZERO_TO_ONE, KAKAN_DEPTH_ONE_TO_ZERO}) {
        const float front = depths[range][0], back = depths[range][1];
        const Matrix bounded = kakan::perspective(2 * std::atan(0.5), 2, 2, 10, range);
        CHECK(maps(bounded, {2, 1, -2}, {1, 1, front}) && maps(bounded, {-10, -5, -10}, {-1, -1, back}));
        const Matrix endless = kakan::perspective(2 * std::atan(0.5), 2, 2, 0, range);
        CHECK(maps(endless, {2, 1, -2}, {1, 1, front}) && maps(endless, {0, 0, -1e8f}, {0, 0, back}));
        const Matrix flat = kakan::orthographic(1, 5, 8, 2, -3, 7, range);
        CHECK(maps(flat, {1, 8, 3}, {-1, -1, front}) && maps(flat, {5, 2, -7}, {1, 1, back}));
    }
}

CASE(null, a_view_has_its_goal_ahead_and_up_above) {
    const Matrix east = kakan::look_at({1, 2, 3}, {5, 2, 3});
    CHECK(maps(east, {5, 2, 3}, {0, 0, -4}) && maps(east, {1, 3, 5}, {2, 1, 0}));
    const Matrix down = kakan::look_at({0, 9, 0}, {0, 0, 0});
    CHECK(maps(down, {1, 0, -2}, {1, 2, -9}));
    CHECK(maps(kakan::look_at({1, 1, 1}, {1, 1, 1}), {2, 3, 0}, {1, 2, -1}));
}
