// A Dear ImGui window that edits a ring of blocks, and shows it from above in a render target.

#include <backends/imgui_impl_glfw.h>

#include <cstddef>
#include <kakan_imgui.hpp>

#include "camera.hpp"
#include "make.hpp"
#include "window.hpp"

namespace {

const double pi = 3.141592653589793;
const uint32_t map_size = 256;
const std::array<double, 3> world = {10, 3, 10};

struct Settings {
    int blocks = 24;
    float height = 2, speed = 0.5f;
    float color[4] = {0.93f, 0.55f, 0.25f, 1};
    bool has_floor = true;
};

// ImGui's context, with input from the window if there is one.
class Gui {
public:
    Gui(GLFWwindow* window, const sample_options& options) : window_(window) {
        ImGui::CreateContext();
        ImGui::GetIO().IniFilename = nullptr;
        ImGui::GetIO().DisplaySize = {float(options.width), float(options.height)};
        if (window_) ImGui_ImplGlfw_InitForOther(window_, true);
    }
    ~Gui() {
        if (window_) ImGui_ImplGlfw_Shutdown();
        ImGui::DestroyContext();
    }

    void new_frame() {
        if (window_) ImGui_ImplGlfw_NewFrame();
        ImGui::NewFrame();
    }

private:
    GLFWwindow* window_;
};

// With no textures, the target is the window.
void start_target(kakan::Recorder& recorder, const Camera& camera, kakan_texture color = {},
                  kakan_texture depth = {}) {
    auto target = cleared_target({0.09f, 0.12f, 0.19f, 1});
    target.colors[0].texture = color;
    target.depth.texture = depth;
    recorder.new_target(target);
    recorder.set_camera(camera.view.data(), camera.projection.data());
}

Camera aim(double yaw, double pitch, double aspect, bool is_perspective) {
    const Orbit orbit(world, yaw, pitch);
    return orbit.camera(orbit.fitting_distance(aspect, is_perspective) * 1.08, aspect, is_perspective);
}

void draw_ring(kakan::Recorder& recorder, const kakan::Mesh& block, const Settings& settings, double turn) {
    const Matrix floor_place = scale_and_move({10, 0.3f, 10}, {5, -0.3f, 5});
    const float floor_color[4] = {0.20f, 0.56f, 0.66f, 1};
    if (settings.has_floor) recorder.draw(block, floor_place.data(), floor_color);
    const float side = std::min(1.5f, 16 / float(settings.blocks));
    for (int i = 0; i < settings.blocks; i++) {
        const double along = 2 * pi * i / settings.blocks;
        const float s = float(std::sin(along + turn)), c = float(std::cos(along + turn));
        const float height = settings.height * float(0.6 + 0.4 * std::sin(3 * along + 4 * turn));
        const Matrix place = {c * side,  0, s * side, 0, 0,         height, 0,         0,
                              -s * side, 0, c * side, 0, 5 + 4 * c, 0,      5 + 4 * s, 1};
        recorder.draw(block, place.data(), settings.color);
    }
}

void show_window(Settings& settings, const kakan::Context& context, ImTextureID map) {
    ImGui::SetNextWindowPos({16, 16}, ImGuiCond_Once);
    // A window that sizes itself would be hidden in its first frame.
    ImGui::SetNextWindowSize({300, 510}, ImGuiCond_Once);
    if (ImGui::Begin("kakan")) {
        ImGui::SliderInt("Blocks", &settings.blocks, 1, 100, "%d", ImGuiSliderFlags_AlwaysClamp);
        ImGui::SliderFloat("Height", &settings.height, 0.2f, 3, "%.2f", ImGuiSliderFlags_AlwaysClamp);
        ImGui::SliderFloat("Speed", &settings.speed, -2, 2, "%.2f", ImGuiSliderFlags_AlwaysClamp);
        ImGui::ColorEdit3("Colour", settings.color);
        ImGui::Checkbox("Floor", &settings.has_floor);
        ImGui::Separator();
        const kakan_context_info info = context.info();
        const kakan_stats stats = context.stats();
        ImGui::TextWrapped("%s on %s", info.backend_name, info.device_name);
        if (stats.frames == 0)
            ImGui::TextUnformatted("This is the first frame");
        else
            ImGui::Text("%u targets, %u jobs, %u draw calls", stats.targets, stats.jobs, stats.draw_calls);
        ImGui::Text("%.1f MiB on the GPU", double(stats.gpu_bytes) / (1 << 20));
        ImGui::Separator();
        ImGui::TextUnformatted("From above, in a render target:");
        ImGui::Image(map, {map_size, map_size});
    }
    ImGui::End();
}

void run(const sample_options& options) {
    App app(options);
    Gui gui(app.window(), options);
    kakan::ImGuiRenderer renderer(app.context);
    const kakan::Mesh block = make_cube(app.context, -0.5f);
    const kakan::Texture map = make_target(app.context, map_size, KAKAN_FORMAT_RGBA8, "map");
    const kakan::Texture map_depth = make_target(app.context, map_size, KAKAN_FORMAT_DEPTH, "map depth");

    Settings settings;
    double turn = 0, last_time = 0;
    kakan::Recorder recorder(app.context);
    while (app.next_frame()) {
        gui.new_frame();
        show_window(settings, app.context, renderer.texture_id(map));
        ImGui::Render();
        turn += settings.speed * (app.time - std::exchange(last_time, app.time));

        start_target(recorder, aim(0, pi / 2, 1, false), map, map_depth);
        draw_ring(recorder, block, settings, turn);
        Camera camera = aim(0.5, 0.55, app.aspect, true);
        // Moves the picture to the right, from under the window.
        camera.projection[8] = -0.22f;
        start_target(recorder, camera);
        draw_ring(recorder, block, settings, turn);
        renderer.record(recorder, ImGui::GetDrawData());
        app.context.submit({recorder});
        app.context.render();
        app.exit_if_jobs_dropped();
    }
    app.finish();
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "draws a Dear ImGui window whose widgets change a scene.";
    run_sample(argc, argv, "kakan-imgui", purpose, {}, run);
}
