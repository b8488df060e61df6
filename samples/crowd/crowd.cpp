// A crowd of cloaked figures on voxel ground. Posing them and meshing it is prepare work, which the
// paced loop spreads over its workers, and skips when time is short.

#include <cstdio>
#include <future>
#include <mutex>

#include "scene.hpp"
#include "window.hpp"

namespace {

constexpr uint32_t most_figures = 5000;

const char *count_text = "40", *model_path;
const Flags flags = {
    {"--count", "N", "how many figures there are, up to 5000 (40)", &count_text},
    {"--model", "FILE", "a glTF model to walk in place of the pilgrims", &model_path},
};

// With no window, each frame is a sixtieth of a second and nothing is skipped, so all runs are alike.
void run_headless(App& app, Scene& scene) {
    kakan::Recorder recorder(app.context);
    for (int frame = 1; app.next_frame(); frame++) {
        Input input;
        input.aspect = float(app.aspect);
        // As a player would: dig on the left, and then build on the right.
        input.edit = frame == 10 ? -1 : frame == 20 ? 1 : 0;
        input.mouse_x = 0.45f * float(input.edit);
        input.mouse_y = -0.5f;
        scene.advance(input, 1 / 60.0f, 1);
        scene.record(recorder);
        app.context.submit({recorder});
        app.context.render();
    }
}

// Carries input from the render thread, which owns the window, to the logic thread.
class Controls {
public:
    void gather(const App& app) {
        const std::lock_guard lock(mutex_);
        const auto held = [&](int key) { return float(app.is_held(key)); };
        const auto seconds = float(app.time - std::exchange(time_, app.time));
        const auto notches = float(app.wheel - std::exchange(wheel_, app.wheel));
        input_.aspect = float(app.aspect);
        input_.yaw += (held(GLFW_KEY_RIGHT) - held(GLFW_KEY_LEFT)) * seconds;
        input_.pitch =
            std::clamp(input_.pitch + (held(GLFW_KEY_UP) - held(GLFW_KEY_DOWN)) * seconds, -0.3f, 1.1f);
        input_.zoom = std::clamp(input_.zoom + notches, -10.0f, 20.0f);
        input_.mouse_x = float(2 * app.mouse_x / app.pixels_x - 1);
        input_.mouse_y = float(1 - 2 * app.mouse_y / app.pixels_y);
        if (app.was_pressed(GLFW_MOUSE_BUTTON_LEFT) || app.was_pressed(GLFW_KEY_D)) input_.edit = -1;
        if (app.was_pressed(GLFW_MOUSE_BUTTON_RIGHT) || app.was_pressed(GLFW_KEY_B)) input_.edit = 1;
    }

    Input take() {
        const std::lock_guard lock(mutex_);
        const Input taken = input_;
        input_.edit = 0;
        return taken;
    }

private:
    std::mutex mutex_;
    Input input_;
    double time_ = 0, wheel_ = 0;
};

// The HUD has a target of its own, so it stays sharp when the scene is scaled.
void record_hud(kakan::Recorder& recorder, const kakan::Context& context, const kakan_wake& wake) {
    uint32_t skipped = 0;
    for (const kakan_skipped& each : context.skipped()) skipped += each.jobs;
    char lines[160];
    std::snprintf(
        lines, sizeof lines,
        " Quality %3.0f%%  Scale %3.0f%%  Skipped jobs %4u \n Left click digs, and right click builds     ",
        100.0 * wake.quality, 100.0 * wake.scale, unsigned(skipped));
    recorder.new_target(kakan::desc<kakan_target_desc>());
    const float background[] = {0.06f, 0.08f, 0.12f, 0.7f};
    recorder.text({sizeof(kakan_text_desc), 8, 8, 1, 0, 0, nullptr, background, lines});
}

// However one thread's loop ends, this ends the other's.
struct StopOnExit {
    kakan_context context;
    ~StopOnExit() { kakan_pacing_set_stopped(context, 1); }
};

void run_logic(kakan::Context& context, Scene& scene, Controls& controls) {
    const StopOnExit stop{context};
    kakan::Recorder recorder(context);
    uint64_t time = kakan::now();
    while (const auto wake = context.wait()) {
        // The crowd is moved to where it will be when this frame is seen.
        const uint64_t before = std::exchange(time, std::max(time, wake->display_time));
        scene.advance(controls.take(), std::min(float(time - before) / 1e9f, 0.25f), wake->quality);
        scene.record(recorder);
        record_hud(recorder, context, *wake);
        context.submit({recorder});
    }
}

void run_paced(App& app, Scene& scene) {
    Controls controls;
    auto logic = std::async(std::launch::async, [&] { run_logic(app.context, scene, controls); });
    {
        const StopOnExit stop{app.context};
        while (app.next_frame()) {
            controls.gather(app);
            if (app.context.turn() == KAKAN_STOPPED) break;
            while (app.next_event()) {
            }
        }
    }
    logic.get();
    // The last frame may have come too late for its turn.
    while (app.context.render()) {
    }
}

void run(const sample_options& options) {
    const uint32_t count = sample_number("--count", count_text, 1);
    if (count > most_figures)
        sample_fail("--count needs %u or less, not \"%s\"", unsigned(most_figures), count_text);

    App app(options);
    Scene scene(app.context, model_path ? load_cast(app.context, model_path) : make_pilgrims(app.context),
                count);
    if (app.window())
        run_paced(app, scene);
    else
        run_headless(app, scene);
    app.exit_if_jobs_dropped();
    const kakan_stats stats = app.context.stats();
    app.finish(counter("figures", count) + counter("prepared_jobs", stats.prepared_jobs) +
               counter("skipped_jobs", stats.skipped_jobs));
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose =
        "walks a crowd over voxels. The left button (D) digs and the right (B) builds; the arrows and the wheel move the camera.";
    run_sample(argc, argv, "kakan-crowd", purpose, flags, run);
}
