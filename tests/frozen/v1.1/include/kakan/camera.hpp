// The views and projections of kakan_camera.h as values, and a transform for a job.

#ifndef KAKAN_CAMERA_HPP
#define KAKAN_CAMERA_HPP

#include <kakan_camera.h>

#include <array>
#include <cmath>

namespace kakan {

inline std::array<float, 16> look_at(const std::array<float, 3>& eye, const std::array<float, 3>& goal,
                                     const std::array<float, 3>& up = {0, 1, 0}) {
    std::array<float, 16> matrix;
    kakan_look_at(matrix.data(), eye.data(), goal.data(), up.data());
    return matrix;
}

inline std::array<float, 16> perspective(double field_of_view, double aspect, double near_plane,
                                         double far_plane,
                                         kakan_depth_range range = KAKAN_DEPTH_MINUS_ONE_TO_ONE) {
    std::array<float, 16> matrix;
    kakan_perspective(matrix.data(), field_of_view, aspect, near_plane, far_plane, range);
    return matrix;
}

inline std::array<float, 16> orthographic(double left, double right, double bottom, double top,
                                          double near_plane, double far_plane,
                                          kakan_depth_range range = KAKAN_DEPTH_MINUS_ONE_TO_ONE) {
    std::array<float, 16> matrix;
    kakan_orthographic(matrix.data(), left, right, bottom, top, near_plane, far_plane, range);
    return matrix;
}

// Scales, then turns counter-clockwise about Y by `turn` radians, then moves to `place`.
inline std::array<float, 16> placement(const std::array<float, 3>& place, float turn = 0, float scale = 1) {
    const float cosine = scale * std::cos(turn);
    const float sine = scale * std::sin(turn);
    return {cosine, 0, -sine, 0, 0, scale, 0, 0, sine, 0, cosine, 0, place[0], place[1], place[2], 1};
}

} // namespace kakan

#endif // KAKAN_CAMERA_HPP
