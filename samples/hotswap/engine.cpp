// An engine whose game is a library that it loads again whenever that is rebuilt. It links the
// development loader, so kakan itself is swapped too. engine.pas is the same program in Pascal.
//
// With GAME_BUILT_IN, as for a release, the game is part of the program.

#include <cstdio>
#include <filesystem>
#include <string>

#include "game.h"
#include "window.hpp"

namespace {

const char *game_path, *shader_folder;
const Flags flags = {
    {"--game", "FILE", "the game's library (the one beside this program)", &game_path},
    {"--shaders", "FOLDER", "where glow.vert and glow.frag are", &shader_folder},
};

#ifdef GAME_BUILT_IN
struct Game {
    unsigned reloads = 0;
    decltype(game_step)* step = game_step;
    explicit Game(const std::string&) {}
    void update() {}
};
#else
struct Game {
    unsigned reloads = 0;
    kakan::Module module;
    decltype(game_step)* step;

    explicit Game(const std::string& path)
        : module(path.c_str()), step(module.find<decltype(game_step)>("game_step")) {}

    // Call this between two frames, when none of the game's code is running.
    void update() try {
        if (!module.poll("game_step")) return;
        module.reload();
        step = module.find<decltype(game_step)>("game_step");
        reloads++;
        std::puts("Reloaded the game");
    } catch (const kakan::Error& error) {
        std::printf("The old game goes on: %s\n", error.what());
    }
};
#endif

// Tab goes from Vulkan to GL and back.
void change_backend(kakan::Context& context) try {
    auto device = kakan::desc<kakan_device_desc>();
    device.backend = context.info().backend == KAKAN_BACKEND_VULKAN ? KAKAN_BACKEND_GL : KAKAN_BACKEND_VULKAN;
    context.change_device(device);
} catch (const kakan::Error& error) {
    std::printf("The backend stays: %s\n", error.what());
}

void run(const sample_options& options) {
#ifdef _WIN32
    const std::string home = std::filesystem::u8path(_pgmptr).parent_path().u8string();
    const std::string suffix = ".dll";
#else
    const std::string home = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string suffix = ".so";
#endif
    const char* sources = std::getenv("KAKAN_SAMPLES");
    const std::string shaders = shader_folder ? shader_folder : (sources ? sources : home) + "/hotswap";
    const std::string vertex_path = shaders + "/glow.vert";
    const std::string fragment_path = shaders + "/glow.frag";

    App app(options);
    Game game(game_path ? game_path : home + "/hotswap/libgame-cpp" + suffix);
    kakan_api api;
    kakan::check(kakan_get_api(KAKAN_API_VERSION, sizeof api, &api));
    World world{};
    world.api = &api;
    world.context = app.context;
    world.vertex_path = vertex_path.c_str();
    world.fragment_path = fragment_path.c_str();

    unsigned swaps = 0;
    if (app.window()) std::puts("Running. Save the game, its shader or kakan itself.");
    while (app.next_frame()) {
        game.update();
        if (app.was_pressed(GLFW_KEY_TAB)) change_backend(app.context);
        world.seconds = app.time;
        world.aspect = app.aspect;
        world.yaw = 0.2 - app.drag_x * 0.005;
        kakan::check(game.step(&world, 0));
        app.context.render();
        while (const auto event = app.next_event()) {
            const bool is_news =
                event->kind == KAKAN_EVENT_SWAPPED || event->kind == KAKAN_EVENT_DEVICE_CHANGED;
            if (is_news && event->status == KAKAN_OK) std::printf("kakan: %s\n", event->message);
            swaps += event->kind == KAKAN_EVENT_SWAPPED && event->status == KAKAN_OK;
        }
        std::fflush(stdout);
    }
    app.finish(counter("game_reloads", game.reloads) + counter("swaps", swaps));
    if (world.recorder.id != 0) kakan::check(game.step(&world, 1));
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "reloads its game, its shaders and kakan itself. Tab changes the backend.";
    run_sample(argc, argv, "kakan-hotswap-cpp", purpose, flags, run);
}
