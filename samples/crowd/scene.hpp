// All that logic owns: it applies the player's input, moves the crowd on, and records a frame.

#ifndef CROWD_SCENE_HPP
#define CROWD_SCENE_HPP

#include "make.hpp"
#include "walkers.hpp"

struct Input {
    float aspect = 1;
    // How far the camera has been turned and tilted, in radians, and the wheel rolled, in notches.
    float yaw = 0, pitch = 0, zoom = 0;
    // From -1 to 1 across the picture, with Y up.
    float mouse_x = 0, mouse_y = 0;
    // 1 builds under the mouse, and -1 digs.
    int edit = 0;
};

class Scene {
public:
    Scene(kakan_context context, Cast cast, uint32_t count)
        : walkers_(std::move(cast), count),
          ground_(context, walkers_.radius()),
          shadow_(make_shadow(context)) {}

    void advance(const Input& input, float seconds, float quality) {
        look(input);
        if (input.edit != 0)
            if (const auto spot = ground_.pick(eye_, ray(input.mouse_x, input.mouse_y)))
                ground_.reshape((*spot)[0], (*spot)[2], input.edit);
        walkers_.advance(ground_, seconds);
        walkers_.animate(eye_, quality);
    }

    void record(kakan::Recorder& recorder) {
        auto target = cleared_target({0.6f, 0.8f, 0.92f, 1});
        target.flags |= KAKAN_TARGET_SCALED;
        recorder.new_target(target);
        recorder.set_camera(camera_.view.data(), camera_.projection.data());
        recorder.set_light(afternoon());
        {
            const kakan::Pushed pushed(recorder);
            walkers_.record(recorder);
            recorder.set_cull(KAKAN_CULL_BACK);
            ground_.record(recorder);
        }
        recorder.set_blend(KAKAN_BLEND_ALPHA);
        recorder.set_depth(KAKAN_DEPTH_TEST_LESS_EQUAL, KAKAN_DEPTH_WRITE_OFF);
        walkers_.record_shadows(recorder, shadow_, ground_);
    }

private:
    static kakan_light afternoon() {
        auto light = kakan::desc<kakan_light>();
        for (size_t axis = 0; axis < 3; axis++) {
            light.sun[axis] = Vector{-0.3f, 0.7f, 0.65f}[axis];
            light.sun_color[axis] = Vector{0.92f, 0.82f, 0.66f}[axis];
            light.sky_color[axis] = Vector{0.3f, 0.35f, 0.46f}[axis];
            light.ground_color[axis] = Vector{0.2f, 0.19f, 0.13f}[axis];
        }
        return light;
    }

    // A dark disc that fades toward its rim.
    static kakan::Mesh make_shadow(kakan_context context) {
        struct Vertex {
            float position[3];
            uint8_t color[4];
        };
        std::vector<Vertex> vertices;
        for (int side = 0; side < 12; side++) {
            vertices.push_back({{}, {10, 24, 30, 150}});
            for (const int corner : {side, side + 1}) {
                const float angle = full_turn * float(corner % 12) / 12;
                vertices.push_back({{std::sin(angle), 0, std::cos(angle)}, {10, 24, 30, 0}});
            }
        }
        return make_mesh(context, vertices,
                         {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, offsetof(Vertex, position)},
                          {"a_color", KAKAN_ATTRIBUTE_UNORM8X4, offsetof(Vertex, color)}});
    }

    // The camera circles the middle of the crowd, from farther off the larger that is.
    void look(const Input& input) {
        const float yaw = 0.45f + input.yaw;
        const float pitch = 0.34f + std::min(walkers_.radius() / 100, 0.16f) + input.pitch;
        const float distance = (2.5f + 1.75f * walkers_.radius()) * std::pow(0.88f, input.zoom);
        axes_ = camera_axes(yaw, pitch);
        eye_ = {distance * std::sin(yaw) * std::cos(pitch), focus_height_ + distance * std::sin(pitch),
                distance * std::cos(yaw) * std::cos(pitch)};
        eye_[1] = std::max(eye_[1], ground_.height(eye_[0], eye_[2]) + 0.5f);
        camera_.view = view_matrix(axes_, eye_);
        camera_.projection = perspective(3, input.aspect, distance / 20, distance + 2 * ground_.radius());
    }

    // A short step from the eye toward a point of the picture.
    Vector ray(float x, float y) const {
        Vector step;
        for (size_t axis = 0; axis < 3; axis++)
            step[axis] = 0.1f * (axes_[0][axis] * x / camera_.projection[0] +
                                 axes_[1][axis] * y / camera_.projection[5] - axes_[2][axis]);
        return step;
    }

    Walkers walkers_;
    Ground ground_;
    kakan::Mesh shadow_;
    float focus_height_ = ground_.height(0, 0) + 0.8f;
    Camera camera_;
    Vector eye_{};
    Axes<float> axes_{};
};

#endif
