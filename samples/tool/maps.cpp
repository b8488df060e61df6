// `kakan-tool render` and `kakan-tool view` for a Tiled map.

#include <algorithm>
#include <cctype>
#include <cmath>

#include "stage.hpp"
#include "tool.hpp"
#include "window.hpp"

namespace {

const char* const keys =
    R"(Drag to move it, and use the wheel to zoom. O shows the outlines of objects, F frames the map again, and
Escape ends.

)";

// The flags that both commands have.
struct MapFlags {
    const char *backend = "auto", *time = "0", *hide = nullptr, *background = nullptr;
    sample_options options{};

    const char* parse(const Arguments& arguments, const char* form, Flags flags, const char* more_help = "") {
        flags.insert(flags.end(),
                     {{"--backend", "NAME", "auto, vulkan, gl, gles, gl21, gles2 or null", &backend},
                      {"--screenshot", "FILE.png", "where to save the picture", &options.screenshot},
                      {"--stats", "FILE.json", "save the frame's counters", &options.stats},
                      {"--time", "MS", "how far its animations have run (0)", &time},
                      {"--hide", "LAYER", "leave out the layers of this name; may be repeated", &hide},
                      {"--background", "R,G,B", "sRGB, from 0 to 255", &background}});
        const char* path = arguments.parse(form, 1, flags, more_help)[0];
        options.name = "kakan-tool";
        options.backend = sample_backend(backend);
        return path;
    }

    double seconds() const { return read_number("--time", time) / 1000; }

    // It clears to the background if one is given, and else to `otherwise`.
    kakan_target_desc target(std::array<float, 4> otherwise) const {
        auto desc = kakan::desc<kakan_target_desc>();
        desc.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_ALWAYS;
        if (background) {
            const Point color = read_background(background);
            otherwise = {float(color[0] / 255), float(color[1] / 255), float(color[2] / 255), 1};
        }
        std::copy(otherwise.begin(), otherwise.end(), desc.clear_color);
        return desc;
    }
};

void hide_layers(const Arguments& arguments, kakan::TiledLevel& level, bool must_exist) {
    for (int at = 1; at + 1 < arguments.count; at++) {
        if (std::string(arguments.words[at]) != "--hide") continue;
        const char* name = arguments.words[++at];
        auto layer = level.find(KAKAN_LEVEL_ITEM_LAYER, name);
        if (!layer && must_exist) sample_fail("--hide names \"%s\", but the map has no such layer", name);
        for (; layer; layer = level.find(KAKAN_LEVEL_ITEM_LAYER, name, *layer + 1))
            level.set_visible(KAKAN_LEVEL_ITEM_LAYER, *layer, false);
    }
}

// Blending leaves colours multiplied by their alpha, and a PNG file has them straight.
void make_straight(std::vector<uint8_t>& pixels) {
    for (size_t at = 0; at < pixels.size(); at += 4) {
        const int alpha = pixels[at + 3];
        for (size_t channel = at; channel < at + 3 && alpha > 0; channel++)
            pixels[channel] = uint8_t(std::min(255, (pixels[channel] * 255 + alpha / 2) / alpha));
    }
}

void outline_objects(const kakan::TiledLevel& level, kakan::Recorder& recorder, float zoom) {
    const float color[] = {1, 0.85f, 0.2f, 1};
    for (uint32_t index = 0, count = level.info().object_count; index < count; index++) {
        const auto points = level.points(index);
        if (points.empty()) continue;
        if (points.size() == 1)
            recorder.circle(points[0][0], points[0][1], 4 / zoom, 0, color);
        else if (level.object(index).outline == KAKAN_OUTLINE_POLYLINE)
            recorder.line(points[0].data(), uint32_t(points.size()), 1.5f / zoom, color);
        else
            recorder.polygon(points[0].data(), uint32_t(points.size()), 1.5f / zoom, color);
    }
}

// Follows the mouse. At first all of the map is in view, unless that would be too many cells to draw
// smoothly.
kakan_camera2d aim(App& app, const kakan_level_info& info, std::array<double, 2>& center) {
    constexpr double most_cells_across = 512;
    const double fitting =
        std::min(app.pixels_x / std::max(info.frame[2], 1.0f), app.pixels_y / std::max(info.frame[3], 1.0f));
    const double least = std::max(app.pixels_x / most_cells_across / info.cell_width,
                                  app.pixels_y / most_cells_across / info.cell_height);
    app.wheel = std::clamp(app.wheel, -5.0, 40.0);
    const double zoom = std::max(fitting, least) * std::pow(1.15, app.wheel);
    center[0] -= std::exchange(app.drag_x, 0) / zoom;
    center[1] -= std::exchange(app.drag_y, 0) / zoom;
    kakan_camera2d camera = kakan::camera2d(uint32_t(app.pixels_x), uint32_t(app.pixels_y));
    camera.zoom = float(zoom);
    for (size_t axis = 0; axis < 2; axis++) {
        camera.position[axis] = float(info.frame[axis] + info.frame[axis + 2] / 2 + center[axis]);
        camera.anchor[axis] = float(axis == 0 ? app.pixels_x : app.pixels_y) / 2;
    }
    return camera;
}

} // namespace

bool names_a_map(const Arguments& arguments) {
    for (int at = 1; at < arguments.count; at++) {
        std::string word = arguments.words[at];
        if (word.rfind("--", 0) == 0) {
            at += word != "--headless" && word != "--help";
            continue;
        }
        for (char& letter : word) letter = char(std::tolower(static_cast<unsigned char>(letter)));
        const std::string extension = word.substr(std::min(word.rfind('.'), word.size()));
        return extension == ".tmx" || extension == ".tmj" || extension == ".json" || extension == ".xml";
    }
    return false;
}

// The picture is drawn in pieces, so that it can be larger than the device's largest.
void render_map(Arguments arguments) {
    constexpr uint32_t piece_side = 2048, longest_side = 16384;
    MapFlags flags;
    const char* path =
        flags.parse(arguments, "render MAP",
                    {{"--headless", nullptr, "open no window, as is always the case", &arguments.ignored}});
    sample_go_headless(&flags.options, false);
    auto surface = kakan::desc<kakan_surface_desc>();
    surface.width = surface.height = 1;
    auto desc = kakan::desc<kakan_context_desc>();
    desc.backend = flags.options.backend;
    desc.surface = &surface;
    kakan::Context context(desc);
    kakan::TiledLevel level(context, path);
    hide_layers(arguments, level, true);

    const kakan_level_info info = level.info();
    if (std::min(info.frame[2], info.frame[3]) < 1 || std::max(info.frame[2], info.frame[3]) > longest_side)
        sample_fail("\"%s\" is %.0fx%.0f pixels, but a picture has from 1 to %u a side", path, info.frame[2],
                    info.frame[3], longest_side);
    kakan::Image image;
    const uint32_t width = image.info.width = uint32_t(info.frame[2]),
                   height = image.info.height = uint32_t(info.frame[3]);
    image.pixels.resize(size_t(width) * height * 4);
    kakan::Recorder recorder(context);
    kakan_level_job_desc job = level.job(flags.seconds());
    job.flags = KAKAN_LEVEL_JOB_NO_PARALLAX;
    for (uint32_t top = 0; top < height; top += piece_side) {
        for (uint32_t left = 0; left < width; left += piece_side) {
            kakan_camera2d camera =
                kakan::camera2d(std::min(piece_side, width - left), std::min(piece_side, height - top));
            camera.position[0] = info.frame[0] + float(left);
            camera.position[1] = info.frame[1] + float(top);
            // What lies halfway between two pixels goes to the later one, as in Tiled.
            camera.anchor[0] = camera.anchor[1] = 1.0f / 128;
            context.surface().resize(camera.width, camera.height);
            recorder.new_target(flags.target({0, 0, 0, 0}));
            recorder.set_camera(camera);
            recorder.level(job);
            context.submit({recorder});
            context.render();
            // kakan has said why on stderr already, as it has printed each warning.
            if (context.stats().dropped_jobs > 0) sample_fail("\"%s\" could not be drawn", path);
            const size_t start = (size_t(top) * width + left) * 4;
            context.surface().read(&image.pixels[start], image.pixels.size() - start, width * 4);
        }
    }
    make_straight(image.pixels);
    const char* screenshot = std::exchange(flags.options.screenshot, nullptr);
    sample_finish(&flags.options, context, "");
    if (!screenshot) return;
    image.write(screenshot);
    std::printf("Wrote %s\n", screenshot);
}

void view_map(Arguments arguments) {
    MapFlags flags;
    const char *frames = nullptr, *headless = nullptr, *size = "1280x720";
    const char* path = flags.parse(arguments, "view MAP",
                                   {{"--size", "WxH", "the size of the window (1280x720)", &size},
                                    {"--frames", "N", "stop after N frames", &frames},
                                    {"--headless", nullptr, "open no window", &headless}},
                                   keys);
    sample_size("--size", size, &flags.options.width, &flags.options.height);
    flags.options.frames = frames ? sample_number("--frames", frames, 1) : 0;
    flags.options.headless = headless != nullptr;
    App app(flags.options);
    kakan::TiledLevel level(app.context, path, KAKAN_LEVEL_WATCH);
    hide_layers(arguments, level, true);
    kakan::Recorder recorder(app.context);
    std::array<double, 2> center{};
    bool shows_outlines = false;
    for (uint32_t revision = 0; app.next_frame();) {
        const kakan_level_info info = level.info();
        if (std::exchange(revision, info.revision) != info.revision) {
            hide_layers(arguments, level, false);
            std::printf("Loaded %s again\n", path);
            std::fflush(stdout);
        }
        while (app.next_event()) {
        }
        if (app.was_pressed(GLFW_KEY_O)) shows_outlines = !shows_outlines;
        if (app.was_pressed(GLFW_KEY_F)) center = {}, app.wheel = 0;
        const float* own = info.background;
        recorder.new_target(flags.target(own[3] > 0 ? std::array{own[0], own[1], own[2], 1.0f}
                                                    : std::array{0.2f, 0.2f, 0.22f, 1.0f}));
        const kakan_camera2d camera = aim(app, info, center);
        recorder.set_camera(camera);
        recorder.level(level.job(flags.seconds() + app.time));
        if (shows_outlines) outline_objects(level, recorder, camera.zoom);
        app.show(recorder);
    }
    app.finish();
}
