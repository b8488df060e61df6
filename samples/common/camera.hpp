// Cameras that frame a box. An engine has its own matrices; kakan only needs their 16 floats.

#ifndef SAMPLE_CAMERA_HPP
#define SAMPLE_CAMERA_HPP

#include <algorithm>
#include <array>
#include <cmath>

using Matrix = std::array<float, 16>;

struct Camera {
    Matrix view{}, projection{};
};

// Looks at the middle of a box that reaches from the origin to `size`.
class Orbit {
public:
    static constexpr double tan_half_view = 0.2;

    Orbit(std::array<double, 3> size, double yaw, double pitch) : size_(size) {
        const double sy = std::sin(yaw), cy = std::cos(yaw), sp = std::sin(pitch), cp = std::cos(pitch);
        axes_ = {{{cy, 0, -sy}, {-sy * sp, cp, -cy * sp}, {sy * cp, sp, cy * cp}}};
    }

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
        Camera result;
        Matrix &view = result.view, &projection = result.projection;
        for (int row = 0; row < 3; row++) {
            double shift = row == 2 ? -distance : 0;
            for (int axis = 0; axis < 3; axis++) {
                view[axis * 4 + row] = float(axes_[row][axis]);
                shift -= axes_[row][axis] * size_[axis] / 2;
            }
            view[12 + row] = float(shift);
        }
        view[15] = 1;

        const double reach = size_[0] + size_[1] + size_[2];
        const double front = is_perspective ? distance / 20 : distance - reach, back = distance + reach;
        const double scale = 1 / (tan_half_view * (is_perspective ? 1 : distance));
        projection[0] = float(scale / aspect);
        projection[5] = float(scale);
        projection[10] = float((is_perspective ? back + front : 2) / (front - back));
        projection[14] = float((is_perspective ? 2 * back * front : back + front) / (front - back));
        projection[is_perspective ? 11 : 15] = is_perspective ? -1.0f : 1.0f;
        return result;
    }

private:
    std::array<double, 3> size_;
    // Right, up and back.
    std::array<std::array<double, 3>, 3> axes_;
};

#endif
