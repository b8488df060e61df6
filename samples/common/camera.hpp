// Matrices and cameras. An engine has its own matrices; kakan only needs their 16 floats.

#ifndef SAMPLE_CAMERA_HPP
#define SAMPLE_CAMERA_HPP

#include <algorithm>
#include <array>
#include <cmath>

using Vector = std::array<float, 3>;
// Column by column.
using Matrix = std::array<float, 16>;

struct Camera {
    Matrix view{}, projection{};
};

inline Matrix scale_and_move(const Vector& scale, const Vector& offset = {}) {
    return {scale[0], 0, 0, 0, 0, scale[1], 0, 0, 0, 0, scale[2], 0, offset[0], offset[1], offset[2], 1};
}

// A camera's right, up and back. `Real` is float or double.
template <class Real>
using Axes = std::array<std::array<Real, 3>, 3>;

// The axes of a camera that is turned about Y by `yaw`, and looks down by `pitch`.
template <class Real>
Axes<Real> camera_axes(Real yaw, Real pitch) {
    const Real sy = std::sin(yaw), cy = std::cos(yaw);
    const Real sp = std::sin(pitch), cp = std::cos(pitch);
    return {{{cy, 0, -sy}, {-sy * sp, cp, -cy * sp}, {sy * cp, sp, cy * cp}}};
}

template <class Real>
Matrix view_matrix(const Axes<Real>& axes, const std::array<Real, 3>& eye) {
    Matrix view{};
    for (size_t row = 0; row < 3; row++)
        for (size_t axis = 0; axis < 3; axis++) {
            view[axis * 4 + row] = float(axes[row][axis]);
            view[12 + row] -= float(axes[row][axis] * eye[axis]);
        }
    view[15] = 1;
    return view;
}

// `focal_length` is 1 / tan(half the vertical field of view). `front` and `back` are the clip distances.
template <class Real>
Matrix perspective(double focal_length, double aspect, Real front, Real back) {
    Matrix projection{};
    projection[0] = float(focal_length / aspect);
    projection[5] = float(focal_length);
    projection[10] = float((back + front) / (front - back));
    projection[11] = -1;
    projection[14] = float(2 * back * front / (front - back));
    return projection;
}

// `scale` is 1 / half the height of the view.
inline Matrix orthographic(double scale, double aspect, double front, double back) {
    return scale_and_move({float(scale / aspect), float(scale), float(2 / (front - back))},
                          {0, 0, float((back + front) / (front - back))});
}

// Looks at the middle of a box that reaches from the origin to `size`.
class Orbit {
public:
    static constexpr double tan_half_view = 0.2;

    Orbit(std::array<double, 3> size, double yaw, double pitch)
        : size_(size), axes_(camera_axes(yaw, pitch)) {}

    // The least distance from which all of the box is in view.
    double fitting_distance(double aspect, bool is_perspective) const {
        double distance = 0;
        for (int corner = 0; corner < 8; corner++) {
            double seen[3] = {};
            for (int row = 0; row < 3; row++)
                for (int axis = 0; axis < 3; axis++)
                    seen[row] += axes_[row][axis] * size_[axis] * ((corner >> axis & 1) - 0.5);
            const double across = std::max(std::abs(seen[0]) / aspect, std::abs(seen[1])) / tan_half_view;
            distance = std::max(distance, across + (is_perspective ? seen[2] : 0));
        }
        return distance;
    }

    Camera camera(double distance, double aspect, bool is_perspective) const {
        Matrix view = view_matrix(axes_, {});
        for (int row = 0; row < 3; row++) {
            double shift = row == 2 ? -distance : 0;
            for (int axis = 0; axis < 3; axis++) shift -= axes_[row][axis] * size_[axis] / 2;
            view[12 + row] = float(shift);
        }

        const double reach = size_[0] + size_[1] + size_[2];
        const double back = distance + reach;
        if (is_perspective) return {view, perspective(1 / tan_half_view, aspect, distance / 20, back)};
        return {view, orthographic(1 / (tan_half_view * distance), aspect, distance - reach, back)};
    }

private:
    std::array<double, 3> size_;
    Axes<double> axes_;
};

#endif
