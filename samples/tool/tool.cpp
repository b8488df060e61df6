// kakan-tool: models, maps, captures, snapshots, textures and devices, from the command line. It uses only
// the public API.

#include <cstdio>
#include <cstring>
#include <kakan.hpp>
#include <string>
#include <vector>

#include "sample.hpp"
#include "tool.hpp"

namespace {

const char* const usage = R"(kakan-tool render MODEL    draw a glTF file into a picture
kakan-tool view MODEL      show one in a window, and again whenever it is saved
kakan-tool render MAP      draw a Tiled map into a picture, as Tiled exports it
kakan-tool view MAP        show one in a window, and again whenever it is saved
kakan-tool replay FILE     draw a capture or a snapshot
kakan-tool inspect FILE    print its targets, states and batches, and why each batch broke
kakan-tool texture decode IN OUT.png    show any picture that kakan reads
kakan-tool texture encode IN OUT.dds    compress one to BC4 or BC5
kakan-tool info            list the backends, their devices and what those can do

Add --help to a command for its flags, after the file for those of a map.
)";

const char *backend_name, *no_instancing, *screenshot, *stats_path;
const sample_flag backend_flag = {"--backend", "NAME", "auto, vulkan, gl, gles, gl21, gles2 or null",
                                  &backend_name};
const sample_flag instancing_flag = {"--no-instancing", nullptr, "draw each instance by itself",
                                     &no_instancing};

// Loads the file, and renders each frame that waits in it.
kakan::Context play(const char* path, uint32_t default_backend) {
    auto desc = kakan::desc<kakan_context_desc>();
    desc.backend = backend_name ? sample_backend(backend_name) : default_backend;
    desc.flags = no_instancing ? KAKAN_CONTEXT_NO_INSTANCING : 0;
    kakan::Context context(desc, path);
    while (context.render()) {
    }
    return context;
}

void replay(Arguments arguments) {
    screenshot = nullptr;
    const auto files = arguments.parse(
        "replay FILE", 1,
        {backend_flag,
         instancing_flag,
         {"--screenshot", "FILE.png", "where to save the picture (kakan-tool.png)", &screenshot},
         {"--stats", "FILE.json", "save the frame's counters", &stats_path},
         {"--headless", nullptr, "open no window, as is always the case", &arguments.ignored}});
    const kakan::Context context = play(files[0], KAKAN_BACKEND_AUTO);
    if (stats_path) sample_write_stats(stats_path, context, "");
    if (stats_path && !screenshot) return;
    kakan_surface surface;
    const bool has_surface = kakan_context_get_surface(context, &surface) == KAKAN_OK;
    const kakan_visual picture = has_surface ? KAKAN_VISUAL(surface) : context.stats().last_picture;
    if (picture.id == 0) sample_fail("\"%s\" has no surface, and draws into no colour texture", files[0]);
    if (!screenshot) screenshot = "kakan-tool.png";
    kakan::check(kakan_visual_save_png(picture, screenshot));
    std::printf("Wrote %s\n", screenshot);
}

void inspect(Arguments arguments) {
    const auto files = arguments.parse("inspect FILE", 1, {backend_flag, instancing_flag});
    const std::string report = play(files[0], KAKAN_BACKEND_NULL).explain();
    std::fputs(report.empty() ? "It holds no frame.\n" : report.c_str(), stdout);
}

void print_device(const kakan_context_info& device) {
    const std::pair<uint32_t, const char*> features[] = {
        {KAKAN_FEATURE_INSTANCING, "instancing"},
        {KAKAN_FEATURE_WIDE_INDICES, "32-bit indices"},
        {KAKAN_FEATURE_NPOT_WRAP, "wrapping at any size"},
        {KAKAN_FEATURE_SEPARATE_SAMPLERS, "separate samplers"},
        {KAKAN_FEATURE_ARRAYS, "arrays"},
        {KAKAN_FEATURE_SHADOW_SAMPLERS, "shadow samplers"},
        {KAKAN_FEATURE_MODERN_GLSL, "GLSL 3.30"},
        {KAKAN_FEATURE_DRAWN_MIPS, "drawing into mips"},
        {KAKAN_FEATURE_ASYNC_READ, "read-back without waiting"},
    };
    std::string has, lacks;
    for (const auto& [flag, name] : features) {
        std::string& list = device.features & flag ? has : lacks;
        list += (list.empty() ? "" : ", ") + std::string(name);
    }
    std::printf("  %s%s\n", device.device_name, device.software ? ", on the CPU" : "");
    std::printf(
        "    at most: %u pixels a side, %u samples, %u attributes, %u samplers, %u colours, %u layers\n",
        device.max_texture_size, device.max_samples, device.max_attributes, device.max_samplers,
        device.max_colors, device.max_layers);
    if (!has.empty()) std::printf("    has: %s\n", has.c_str());
    if (!lacks.empty()) std::printf("    lacks: %s\n", lacks.c_str());
}

void info(Arguments arguments) {
    arguments.parse("info", 0, {});
    for (const char* name : {"vulkan", "gl", "gles", "gl21", "gles2", "null"}) {
        std::printf("%s\n", name);
        try {
            for (uint32_t index = 0; const auto device = kakan::device(sample_backend(name), index); index++)
                print_device(*device);
        } catch (const kakan::Error& error) {
            std::printf("  unavailable: %s\n", error.what());
        }
    }
}

void run(int argc, char** argv) {
    const std::string command = argc > 1 ? argv[1] : "";
    const Arguments rest{argc - 1, argv + 1};
    if (command == "render")
        names_a_map(rest) ? render_map(rest) : render(rest);
    else if (command == "view")
        names_a_map(rest) ? view_map(rest) : view(rest);
    else if (command == "replay")
        replay(rest);
    else if (command == "inspect")
        inspect(rest);
    else if (command == "texture")
        texture(rest);
    else if (command == "info")
        info(rest);
    else if (command == "--help")
        std::fputs(usage, stdout);
    else
        sample_fail(argc > 1 ? "unknown command \"%s\"; try --help" : "name a command%s; try --help",
                    command.c_str());
}

} // namespace

int main(int argc, char** argv) {
    sample_name("kakan-tool");
    exit_on_error([&] { run(argc, argv); });
}
