// A ringed gas giant among the stars, drawn by three shaders of the host's own.

#include <string>

#include "camera.hpp"
#include "make.hpp"
#include "shaders.hpp"
#include "window.hpp"

namespace {

const char *turn, *no_shadows;
const Flags flags = {
    {"--turn", "DEGREES", "how far around the planet the camera starts (0)", &turn},
    {"--no-shadows", nullptr, "let the sun shine through the planet and the rings", &no_shadows},
};

const Vector sun = {-0.80f, 0.17f, 0.575f};
const float rings_radius = 2.45f;

kakan::Shader make_space_shader(kakan_context context, const char* label, const char* fragment) {
    return make_shader(context, label, square_vertex, fragment, {},
                       {{"space.glsl", space_glsl}, {"rings.glsl", rings_glsl}});
}

kakan::Mesh make_square(kakan_context context) {
    const Vector corners[] = {{-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 1, 0}};
    return make_mesh(context, corners, {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0}},
                     KAKAN_TOPOLOGY_TRIANGLE_STRIP);
}

Vector operator*(const Vector& v, double by) {
    return {float(v[0] * by), float(v[1] * by), float(v[2] * by)};
}

// Lays the square around `middle`, with its sides along `x` and `y`.
Matrix place(const Vector& x, const Vector& y, const Vector& middle = {}) {
    return {x[0], x[1], x[2], 0, y[0], y[1], y[2], 0, 0, 0, 1, 0, middle[0], middle[1], middle[2], 1};
}

struct View {
    Camera camera;
    double yaw, distance;

    // Right, up or back.
    Vector axis(size_t row) const { return {camera.view[row], camera.view[4 + row], camera.view[8 + row]}; }
};

View aim(const App& app, double start_yaw) {
    const double yaw = start_yaw + app.time * 0.04 - app.drag_x * 0.005;
    const double pitch = std::clamp(0.36 + app.drag_y * 0.005, -1.5, 1.5);
    const double distance =
        std::max(7.6, 13.2 / app.aspect) * std::pow(0.9, std::clamp(app.wheel, -10.0, 6.0));
    Camera camera = Orbit({2, 2, 2}, yaw, pitch).camera(distance, app.aspect, true);
    // Lean to one side, and look at the origin.
    const float sine = std::sin(0.3f), cosine = std::cos(0.3f);
    Matrix& view = camera.view;
    for (size_t column = 0; column < 12; column += 4) {
        const float right = view[column], up = view[column + 1];
        view[column] = cosine * right - sine * up;
        view[column + 1] = sine * right + cosine * up;
    }
    view[12] = view[13] = 0;
    view[14] = float(-distance);
    return {camera, yaw, distance};
}

void run(const sample_options& options) {
    const double start_yaw = turn ? sample_number("--turn", turn, 0) / 57.29577951308232 : 0;
    App app(options);
    const kakan::Mesh square = make_square(app.context);
    const kakan::Shader stars = make_space_shader(app.context, "stars", stars_fragment);
    const kakan::Shader planet = make_space_shader(app.context, "planet", planet_fragment);
    const kakan::Shader rings = make_space_shader(app.context, "rings", rings_fragment);
    const kakan_uniform u_eye = app.context.uniform("u_eye");
    const kakan_uniform u_sun = app.context.uniform("u_sun");
    const kakan_uniform u_pixel = app.context.uniform("u_pixel");
    const kakan_uniform u_spin = app.context.uniform("u_spin");
    const kakan_uniform u_shadows = app.context.uniform("u_shadows");

    kakan::Recorder recorder(app.context);
    const auto draw = [&](kakan_shader shader, const Matrix& where) {
        recorder.set_shader(shader);
        recorder.draw(square, where.data());
    };
    while (app.next_frame()) {
        const View view = aim(app, start_yaw);
        const Vector right = view.axis(0);
        const Vector up = view.axis(1);
        const Vector eye = view.axis(2) * view.distance;
        const float pixel = float(2 * Orbit::tan_half_view / app.pixels_y);
        const float spin = float(app.time * 0.08);
        const float shadows = no_shadows ? 0.0f : 1.0f;
        recorder.new_target(cleared_target({0, 0, 0, 1}));
        recorder.set_camera(view.camera.view.data(), view.camera.projection.data());
        recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        recorder.set_blend(KAKAN_BLEND_PREMULTIPLIED);
        recorder.set_uniform(u_eye, KAKAN_UNIFORM_VEC3, eye.data());
        recorder.set_uniform(u_sun, KAKAN_UNIFORM_VEC3, sun.data());
        recorder.set_uniform(u_pixel, KAKAN_UNIFORM_FLOAT, &pixel);
        recorder.set_uniform(u_spin, KAKAN_UNIFORM_FLOAT, &spin);
        recorder.set_uniform(u_shadows, KAKAN_UNIFORM_FLOAT, &shadows);

        // The air and the rings let light through, so all is drawn from back to front, and the
        // rings in two halves.
        const float sine = float(std::sin(view.yaw)), cosine = float(std::cos(view.yaw));
        const Vector across = Vector{cosine, 0, -sine} * rings_radius;
        const Vector nearer = Vector{sine, 0, cosine} * (rings_radius / 2);
        const double sky = view.distance * Orbit::tan_half_view * 1.01;
        draw(stars, place(right * (sky * app.aspect), up * sky));
        draw(rings, place(across, nearer, nearer * -1));
        draw(planet, place(right * 1.2, up * 1.2));
        draw(rings, place(across, nearer, nearer));
        app.show(recorder);
    }
    app.finish();
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "draws a ringed gas giant. Drag to turn it, and scroll to zoom.";
    run_sample(argc, argv, "kakan-planet", purpose, flags, run);
}
