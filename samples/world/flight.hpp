// The camera, which flies ahead and keeps clear of the ground.

#ifndef WORLD_FLIGHT_HPP
#define WORLD_FLIGHT_HPP

#include "camera.hpp"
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

    void advance(GLFWwindow* window, double seconds) {
        const auto held = [&](int key, int other) {
            return window &&
                   (glfwGetKey(window, key) == GLFW_PRESS || glfwGetKey(window, other) == GLFW_PRESS);
        };
        const int steering = held(GLFW_KEY_RIGHT, GLFW_KEY_D) - held(GLFW_KEY_LEFT, GLFW_KEY_A);
        const int throttle = held(GLFW_KEY_UP, GLFW_KEY_W) - held(GLFW_KEY_DOWN, GLFW_KEY_S);
        turning_ += (steering - turning_) * (1 - std::exp(-4 * seconds));
        heading += turning_ * seconds;
        speed_ = std::clamp(speed_ + throttle * (100 + speed_) * seconds, 0.0, 800.0);
        place = ahead(speed_ * seconds);
    }

    // Eases toward a height that clears the ground ahead. Cells that are not resident have no say.
    void climb(const kakan::World& world, double seconds) {
        double goal = floor_;
        for (int step = 0; step <= 8; step++)
            if (const auto ground = world.height(ahead(step * 50)))
                goal = std::max(goal, *ground + 110.0 - step * 6);
        place.y += (goal - place.y) * (1 - std::exp(-seconds));
        if (const auto ground = world.height(place)) place.y = std::max(place.y, *ground + 35.0);
    }

    Camera camera(double aspect, float range) const {
        const double pitch = -0.1, roll = 0.3 * turning_;
        const double sh = std::sin(heading), ch = std::cos(heading), sp = std::sin(pitch),
                     cp = std::cos(pitch);
        const double right[] = {ch, 0, sh}, up[] = {-sh * sp, cp, ch * sp}, back[] = {-sh * cp, -sp, ch * cp};
        const double eye[] = {place.x, place.y, place.z};
        Camera result;
        for (size_t axis = 0; axis < 3; axis++) {
            const double column[] = {std::cos(roll) * right[axis] - std::sin(roll) * up[axis],
                                     std::sin(roll) * right[axis] + std::cos(roll) * up[axis], back[axis]};
            for (size_t row = 0; row < 3; row++) {
                result.view[axis * 4 + row] = float(column[row]);
                result.view[12 + row] -= float(column[row] * eye[axis]);
            }
        }
        result.view[15] = 1;

        const float front = 4, scale = float(std::min(2.4, 1.8 * aspect));
        result.projection[0] = float(scale / aspect);
        result.projection[5] = scale;
        result.projection[10] = (range + front) / (front - range);
        result.projection[11] = -1;
        result.projection[14] = 2 * range * front / (front - range);
        return result;
    }

private:
    kakan_place ahead(double way) const {
        return {place.cell, place.x + way * std::sin(heading), place.y, place.z - way * std::cos(heading)};
    }

    // It flies no lower than it started.
    double floor_;
    double speed_ = 90, turning_ = 0;
};

#endif
