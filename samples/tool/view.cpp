// `kakan-tool view`: a model in a window, which is loaded again whenever its file is saved.

#include <filesystem>

#include "stage.hpp"
#include "tool.hpp"
#include "window.hpp"

namespace {

const char* const keys =
    R"(Drag to turn it, and use the wheel to come closer. Left and Right choose a clip, Space pauses it, F frames
the model again, and Escape ends.

)";

class Viewer {
public:
    Viewer(App& app, const Stage& stage, const char* path)
        : app_(app),
          stage_(stage),
          path_(path),
          saved_(time_of_saving()),
          model_(load(0)),
          figure_(model_),
          extent_(model_.info()),
          recorder_(app.context) {
        play(stage.clip_of(model_).value_or(0));
    }

    void run() {
        for (double earlier = app_.time; app_.next_frame(); earlier = app_.time) {
            follow_file();
            read_keys();
            if (!is_paused_) model_.tick(animation_, float(app_.time - earlier));
            draw();
        }
    }

private:
    std::filesystem::file_time_type time_of_saving() const {
        std::error_code is_missing;
        return std::filesystem::last_write_time(path_, is_missing);
    }

    kakan::Model load(uint32_t flags) const {
        auto desc = kakan::desc<kakan_model_desc>();
        desc.flags = flags;
        desc.path = path_;
        return {app_.context, desc};
    }

    // The model stays until a new one is whole. kakan prints why one is not.
    void follow_file() {
        if (const auto saved = time_of_saving(); saved != saved_) {
            saved_ = saved;
            coming_ = load(KAKAN_MODEL_BACKGROUND);
        }
        while (const auto event = app_.next_event()) {
            if (event->kind != KAKAN_EVENT_READY || event->visual.id != kakan_model(coming_).id) continue;
            figure_ = kakan::Figure(coming_);
            model_ = std::move(coming_);
            std::printf("Loaded %s again\n", path_);
            play(clip_);
        }
    }

    // The choice after the last clip is the rest pose.
    void play(uint32_t clip) {
        clip_ = std::min(clip, model_.info().clip_count);
        const std::optional<std::string> name = model_.name(KAKAN_MODEL_ITEM_CLIP, clip_);
        animation_ = {};
        if (name) animation_.layers[0] = {clip_, 0, 1, 1, 0};
        const std::string playing = name ? "clip " + std::to_string(clip_) + " " + *name : "rest pose";
        if (app_.window()) glfwSetWindowTitle(app_.window(), ("kakan-tool: " + playing).c_str());
        std::printf("Showing %s\n", playing.c_str());
        std::fflush(stdout);
    }

    void read_keys() {
        const uint32_t choices = model_.info().clip_count + 1;
        if (app_.was_pressed(GLFW_KEY_RIGHT)) play((clip_ + 1) % choices);
        if (app_.was_pressed(GLFW_KEY_LEFT)) play((clip_ + choices - 1) % choices);
        if (app_.was_pressed(GLFW_KEY_SPACE)) is_paused_ = !is_paused_;
        if (app_.was_pressed(GLFW_KEY_F)) {
            extent_ = Extent(model_.info());
            app_.drag_x = app_.drag_y = app_.wheel = 0;
        }
    }

    void draw() {
        constexpr double radians_per_pixel = 0.008, steepest = 1.55;
        const double pitch = std::clamp(first_pitch + app_.drag_y * radians_per_pixel, -steepest, steepest);
        app_.drag_y = (pitch - first_pitch) / radians_per_pixel;
        app_.wheel = std::clamp(app_.wheel, -20.0, 40.0);
        const double yaw = first_yaw - app_.drag_x * radians_per_pixel;
        const Viewpoint viewpoint = extent_.seen_from(yaw, pitch, app_.aspect, std::pow(1.12, app_.wheel));
        figure_.set_pose(animation_);
        recorder_.reset();
        stage_.begin(recorder_, viewpoint, extent_, app_.aspect);
        recorder_.draw(figure_);
        app_.context.submit({recorder_});
        app_.context.render();
    }

    App& app_;
    const Stage& stage_;
    const char* path_;
    std::filesystem::file_time_type saved_;
    kakan::Model model_, coming_;
    kakan::Figure figure_;
    Extent extent_;
    kakan::Recorder recorder_;
    kakan_animation animation_{};
    uint32_t clip_ = 0;
    bool is_paused_ = false;
};

} // namespace

void view(Arguments arguments) {
    Stage stage;
    const char *frames = nullptr, *headless = nullptr;
    std::vector<sample_flag> flags = stage.flags();
    flags.push_back({"--frames", "N", "stop after N frames", &frames});
    flags.push_back({"--headless", nullptr, "open no window", &headless});
    const char* path = arguments.parse("view MODEL", 1, flags, keys)[0];
    stage.read_flags();
    stage.options.frames = frames ? sample_number("--frames", frames, 1) : 0;
    stage.options.headless = headless != nullptr;
    App app(stage.options);
    Viewer(app, stage, path).run();
    app.finish();
}
