// A galaxy that never leaves the GPU: a compute shader moves its stars, and culls them into an indirect draw.

#include "make.hpp"
#include "shaders.hpp"
#include "window.hpp"

namespace {

const char *wanted_count, *backward;
const Flags flags = {
    {"--count", "N", "how many stars (1,000,000, or 200,000 on a software driver)", &wanted_count},
    {"--backward", nullptr, "append the stars from the last to the first, which gives the same picture",
     &backward},
};

// These are as in the shaders.
constexpr uint32_t group_size = 128, star_bytes = 32, vertex_bytes = 16;
constexpr uint32_t most_stars = 4000000;

kakan::Shader make_compute(kakan_context context, const char* label, const char* source) {
    const kakan_named_text include = {"stars.glsl", stars_glsl};
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.compute_source = source;
    desc.includes = &include;
    desc.include_count = 1;
    desc.text_stride = sizeof include;
    desc.debug_label = label;
    return {context, desc};
}

kakan::Buffer make_buffer(kakan_context context, const char* label, uint32_t size) {
    auto desc = kakan::desc<kakan_buffer_desc>();
    desc.size = size;
    desc.debug_label = label;
    return {context, desc};
}

class Galaxy {
public:
    // On a device without compute, the first shader is refused with an error that says so.
    Galaxy(kakan::Context& context, uint32_t count)
        : context_(context),
          count_(count),
          scatter_(make_compute(context, "scatter", scatter_compute)),
          reset_(make_compute(context, "reset", reset_compute)),
          move_(make_compute(context, "move", move_compute)),
          shine_(make_shader(context, "star", star_vertex, star_fragment)),
          stars_(make_buffer(context, "stars", count * star_bytes)),
          visible_(make_buffer(context, "visible stars", count * vertex_bytes)),
          arguments_(make_buffer(context, "arguments", 16)),
          // It gives the layout and the topology. The vertices come from a buffer.
          points_(make_mesh(context, std::array<Color, 1>{}, {{"a_star", KAKAN_ATTRIBUTE_FLOAT4, 0}},
                            KAKAN_TOPOLOGY_POINTS)) {}

    void move(kakan::Recorder& recorder, const Camera& camera, float seconds) {
        auto target = kakan::desc<kakan_target_desc>();
        target.flags = KAKAN_TARGET_COMPUTE;
        target.debug_label = "move and cull";
        recorder.new_target(target);
        recorder.set_camera(camera.view.data(), camera.projection.data());
        recorder.set_buffer(context_.uniform("Stars"), stars_);
        recorder.set_buffer(context_.uniform("Visible"), visible_);
        recorder.set_buffer(context_.uniform("Arguments"), arguments_);
        const int32_t is_backward = backward != nullptr;
        recorder.set_uniform(context_.uniform("u_backward"), KAKAN_UNIFORM_INT, &is_backward);
        recorder.set_uniform(context_.uniform("u_seconds"), KAKAN_UNIFORM_FLOAT, &seconds);
        if (!std::exchange(is_scattered_, true)) for_each_star(recorder, scatter_);
        recorder.draw(reset_);
        for_each_star(recorder, move_);
    }

    // kakan sees that this reads what `move` writes, and so needs no barrier from the host.
    void add_light(kakan::Recorder& recorder, const Camera& camera, kakan_texture sums) const {
        kakan_target_desc target = cleared_target({});
        target.colors[0].texture = sums;
        target.debug_label = "stars";
        recorder.new_target(target);
        recorder.set_camera(camera.view.data(), camera.projection.data());
        recorder.set_shader(shine_);
        kakan_blending sum{};
        sum.colors[0].source = sum.colors[0].destination = KAKAN_FACTOR_ONE;
        recorder.set_blending(sum);
        auto job = kakan::desc<kakan_job_desc>();
        job.visual = points_;
        job.vertex_buffer = visible_;
        job.argument_buffer = arguments_;
        recorder.new_job(job);
    }

    // Waits for the GPU.
    uint32_t count_visible() const {
        uint32_t count = 0;
        arguments_.read(0, &count, sizeof count);
        return count;
    }

private:
    void for_each_star(kakan::Recorder& recorder, const kakan::Shader& shader) const {
        auto job = kakan::desc<kakan_job_desc>();
        job.visual = shader;
        job.groups_x = (count_ + group_size - 1) / group_size;
        recorder.new_job(job);
    }

    kakan::Context& context_;
    uint32_t count_;
    kakan::Shader scatter_, reset_, move_, shine_;
    kakan::Buffer stars_, visible_, arguments_;
    kakan::Mesh points_;
    bool is_scattered_ = false;
};

// Turns the sums of light into the window's picture.
class Exposure {
public:
    explicit Exposure(kakan::Context& context)
        : context_(context),
          shader_(make_shader(context, "expose", screen_vertex, expose_fragment)),
          screen_(make_mesh(context, std::vector<std::array<float, 2>>{{-1, -1}, {3, -1}, {-1, 3}},
                            {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0}})) {}

    kakan_texture sums(uint32_t width, uint32_t height) {
        if (width != desc_.width || height != desc_.height) {
            desc_.width = width;
            desc_.height = height;
            desc_.format = KAKAN_FORMAT_RGBA16F;
            desc_.flags = KAKAN_TEXTURE_TARGET;
            sums_ = kakan::Texture(context_, desc_);
        }
        return sums_;
    }

    void show(kakan::Recorder& recorder, float gain) const {
        kakan_target_desc target = cleared_target({0, 0, 0, 1});
        target.tone_mapping = KAKAN_TONE_MAPPING_FILMIC;
        target.bloom = 0.3f;
        target.debug_label = "expose";
        recorder.new_target(target);
        recorder.set_shader(shader_);
        recorder.set_texture(context_.uniform("u_sums"), sums_);
        recorder.set_uniform(context_.uniform("u_gain"), KAKAN_UNIFORM_FLOAT, &gain);
        recorder.draw(screen_);
    }

private:
    kakan::Context& context_;
    kakan::Shader shader_;
    kakan::Mesh screen_;
    kakan_texture_desc desc_ = kakan::desc<kakan_texture_desc>();
    kakan::Texture sums_;
};

Camera aim(const App& app, double distance) {
    const double pitch = std::clamp(0.65 + app.drag_y * 0.005, -1.5, 1.5);
    const Axes<double> axes = camera_axes(app.time * 0.03 - app.drag_x * 0.005, pitch);
    const std::array<double, 3> eye = {axes[2][0] * distance, axes[2][1] * distance, axes[2][2] * distance};
    return {view_matrix(axes, eye), perspective(2.4, app.aspect, 0.01, 100.0)};
}

void run(const sample_options& options) {
    uint32_t count = wanted_count ? sample_number("--count", wanted_count, 1) : 0;
    if (count > most_stars) sample_fail("--count is over %u", most_stars);
    App app(options);
    if (count == 0) count = app.context.info().software ? 200000 : 1000000;
    Galaxy galaxy(app.context, count);
    Exposure exposure(app.context);
    kakan::Recorder recorder(app.context);
    double last_time = 0;
    while (app.next_frame()) {
        const double distance = 1.45 * std::pow(0.9, std::clamp(app.wheel, -10.0, 15.0));
        const Camera camera = aim(app, distance);
        galaxy.move(recorder, camera, float(std::min(app.time - std::exchange(last_time, app.time), 0.1)));
        galaxy.add_light(recorder, camera, exposure.sums(uint32_t(app.pixels_x), uint32_t(app.pixels_y)));
        // The galaxy is as bright at any count, size and distance.
        exposure.show(recorder, float(0.08 * std::pow(app.pixels_y / distance, 2) / count));
        app.show(recorder);
    }
    app.finish(counter("particles", count) + counter("visible", galaxy.count_visible()));
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose =
        "Moves, culls and draws the stars of a galaxy on the GPU. Drag to turn it, and scroll to zoom.";
    run_sample(argc, argv, "kakan-particles", purpose, flags, run);
}
