// A flight round a sphere, from the treetops to orbit.

#ifndef WORLD_VOYAGE_HPP
#define WORLD_VOYAGE_HPP

#include "globe.hpp"
#include "overlay.hpp"
#include "window.hpp"

class Voyage {
public:
    // `altitude` is above the ground, and `heading` in degrees.
    Voyage(kakan::World& world, const Globe& globe, double heading, double altitude)
        : world_(world),
          globe_(globe),
          course_(world.from_geographic({24, 38, 0, heading})),
          altitude_(altitude) {}

    // Takes every step of so many laps.
    void go_round(double laps) {
        const double way = laps * 6.283185307179586 * globe_.radius();
        const auto steps = uint64_t(std::ceil(way / (cell_size / 2)));
        for (uint64_t step = 0; step < steps; step++) course_ = world_.travel(course_, way / double(steps));
    }

    void advance(const App& app, double seconds) {
        const auto held = [&](int key, int other) { return app.is_held(key) || app.is_held(other); };
        const int steering = held(GLFW_KEY_RIGHT, GLFW_KEY_D) - held(GLFW_KEY_LEFT, GLFW_KEY_A);
        const int climbing = held(GLFW_KEY_UP, GLFW_KEY_W) - held(GLFW_KEY_DOWN, GLFW_KEY_S);
        if (steering != 0) {
            kakan_geographic now = world_.to_geographic(course_.place, course_.direction.data());
            now.heading += 57 * steering * seconds;
            course_ = world_.from_geographic(now);
        }
        altitude_ = std::clamp(altitude_ * std::exp(1.5 * climbing * seconds), 30.0, 4 * globe_.radius());
        course_ = world_.travel(course_, std::min(0.5 * altitude_, 0.1 * globe_.radius()) * seconds);
    }

    void observe() { world_.observe(course_.place); }

    // Eases toward its altitude above the ground.
    void climb(double seconds) {
        const double ground = world_.height(course_.place).value_or(float(ground_));
        ground_ = std::max(ground_ + (ground - ground_) * (1 - std::exp(-seconds)), ground - altitude_ / 2);
        course_.place.y = ground_ + altitude_;
    }

    void record(kakan::Recorder& recorder, double aspect) {
        const Matrix pose = world_.pose(course_.place, course_.direction.data());
        const double height = std::max(course_.place.y, 30.0);
        const double radius = globe_.radius();
        const double dip = std::acos(radius / (radius + height));
        const double range =
            std::sqrt(height * (2 * radius + height)) + std::sqrt(globe_.top() * 2 * radius) + globe_.top();
        // The air thins with height, and the sky goes black.
        const auto air = float(std::exp(-std::pow(height / (8 * globe_.top()), 2)));
        set_look(pose, range, air);

        // From far out it looks at the whole planet, and from near at its horizon.
        const double pitch = std::min(dip + 0.14 + 0.3 * dip * dip, 1.5707963);
        const Axes<double> own = camera_axes(0.0, pitch);
        Axes<double> axes{};
        for (size_t row = 0; row < 3; row++)
            for (size_t axis = 0; axis < 3; axis++)
                for (size_t part = 0; part < 3; part++)
                    axes[row][axis] += own[row][part] * pose[4 * part + axis];
        const Matrix view = view_matrix(axes, {pose[12], pose[13], pose[14]});
        const double front = std::max(0.1 * altitude_, 0.5 * (height - 2 * globe_.top()));
        const Matrix projection = perspective(std::min(2.0, 1.8 * aspect), aspect, front, range);
        recorder.new_target(
            cleared_target({horizon_color[0] * air, horizon_color[1] * air, horizon_color[2] * air, 1}));
        recorder.set_camera(view.data(), projection.data());
        recorder.set_cull(KAKAN_CULL_BACK);
        recorder.draw(world_);
    }

    std::string describe() const {
        const kakan_geographic now = world_.to_geographic(course_.place);
        char line[80];
        std::snprintf(line, sizeof line, "%.2f %c, %.2f %c, %.0f m", std::abs(now.latitude),
                      now.latitude < 0 ? 'S' : 'N', std::abs(now.longitude), now.longitude < 0 ? 'W' : 'E',
                      now.height);
        return line;
    }

private:
    void set_look(const Matrix& pose, double range, float air) {
        // The sun keeps to the traveller's left, so that it is always day. A look has it in the planet's
        // axes.
        std::array<double, 3> sun{};
        for (size_t axis = 0; axis < 3; axis++)
            sun[axis] = -0.7 * pose[axis] + 0.6 * pose[4 + axis] + 0.1 * pose[8 + axis];
        const auto [x, y, z, w] = world_.rotation(course_.place.cell);
        const auto cross = [x = x, y = y, z = z](const std::array<double, 3>& v) {
            return std::array{y * v[2] - z * v[1], z * v[0] - x * v[2], x * v[1] - y * v[0]};
        };
        const auto layers = globe_.layers();
        auto look = kakan::desc<kakan_world_look>();
        for (size_t axis = 0; axis < 3; axis++)
            look.sun[axis] = float(sun[axis] + 2 * (w * cross(sun)[axis] + cross(cross(sun))[axis]));
        look.layers = layers.data();
        look.layer_count = uint32_t(layers.size());
        look.layer_stride = sizeof layers[0];
        std::copy(horizon_color.begin(), horizon_color.end(), look.fog_color);
        look.fog_end = float(std::min(range * (3 - 2.2 * air), 30000 + 60 * std::abs(course_.place.y)));
        world_.set_look(look);
    }

    kakan::World& world_;
    const Globe& globe_;
    kakan::Course course_;
    double altitude_, ground_ = 0;
};

#endif
