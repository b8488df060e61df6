// The camera, which flies ahead and keeps clear of the ground.

#ifndef WORLD_FLIGHT_HPP
#define WORLD_FLIGHT_HPP

#include "grid.hpp"
#include "window.hpp"

class Flight {
public:
    // kakan keeps X and Z within the cell, so they are exact as floats however far the flight goes.
    kakan_place place;
    // Clockwise from north, which is toward less Z.
    double heading;

    Flight(const kakan_place& start, double first_heading)
        : place(start), heading(first_heading), floor_(start.y) {}

    Vector velocity() const {
        return {float(speed_ * std::sin(heading)), 0, float(-speed_ * std::cos(heading))};
    }

    void advance(const App& app, double seconds) {
        const auto held = [&](int key, int other) { return app.is_held(key) || app.is_held(other); };
        const int steering = held(GLFW_KEY_RIGHT, GLFW_KEY_D) - held(GLFW_KEY_LEFT, GLFW_KEY_A);
        const int throttle = held(GLFW_KEY_UP, GLFW_KEY_W) - held(GLFW_KEY_DOWN, GLFW_KEY_S);
        turning_ += (steering - turning_) * (1 - std::exp(-4 * seconds));
        heading += turning_ * seconds;
        speed_ = std::clamp(speed_ + throttle * (100 + speed_) * seconds, 0.0, 800.0);
        place = ahead(speed_ * seconds);
    }

    // Eases toward a height that clears the ground ahead. Cells that are not resident are ignored.
    void climb(const kakan::World& world, double seconds) {
        double goal = floor_;
        for (int step = 0; step <= 8; step++)
            if (const auto ground = world.height(ahead(step * 50)))
                goal = std::max(goal, *ground + 110.0 - step * 6);
        place.y += (goal - place.y) * (1 - std::exp(-seconds));
        if (const auto ground = world.height(place)) place.y = std::max(place.y, *ground + 35.0);
    }

    Camera camera(double aspect, float range) const {
        const double pitch = 0.1;
        const double roll = 0.3 * turning_;
        const Axes<double> upright = camera_axes(-heading, pitch);
        Axes<double> axes = upright;
        for (size_t axis = 0; axis < 3; axis++) {
            axes[0][axis] = std::cos(roll) * upright[0][axis] - std::sin(roll) * upright[1][axis];
            axes[1][axis] = std::sin(roll) * upright[0][axis] + std::cos(roll) * upright[1][axis];
        }
        const auto focal_length = float(std::min(2.4, 1.8 * aspect));
        return {view_matrix(axes, {place.x, place.y, place.z}),
                perspective(focal_length, aspect, 4.0f, range)};
    }

private:
    kakan_place ahead(double way) const {
        return {place.cell, place.x + way * std::sin(heading), place.y, place.z - way * std::cos(heading)};
    }

    // The camera flies no lower than it started.
    double floor_;
    double speed_ = 90, turning_ = 0;
};

#endif
