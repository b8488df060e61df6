// An engine that loads its game again whenever that is rebuilt. Its argument is the game's library.
// Escape saves reload.png and ends. See docs/guides/reload.md.

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <iostream>

#include "state.hpp"

void run(GLFWwindow* window, const char* game_path) {
    auto gl = kakan::desc<kakan_gl_host_desc>();
    gl.get_proc_address = [](const char* name, void*) {
        return reinterpret_cast<void*>(glfwGetProcAddress(name));
    };
    auto screen = kakan::desc<kakan_surface_desc>();
    screen.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
    auto options = kakan::desc<kakan_context_desc>();
    options.gl = &gl;
    options.surface = &screen;
    options.flags = KAKAN_CONTEXT_WATCH_FILES;
    kakan::Context context(options);

    State state;
    auto sky = kakan::desc<kakan_shader_desc>();
    sky.vertex_path = "reload/sky.vert";
    sky.fragment_path = "reload/sky.frag";
    state.sky = kakan::Shader(context, sky);
    state.screen = kakan::Mesh::triangles(context, {{-1, -1, 1}, {3, -1, 1}, {-1, 3, 1}});
    state.island = kakan::Model(context, "models/island.glb");
    state.windmill = kakan::Model(context, "models/windmill.glb");
    state.pine = kakan::Model(context, "models/pine.glb");
    state.maple = kakan::Model(context, "models/maple.glb");
    state.recorder = kakan::Recorder(context);

    kakan::check(kakan_get_api(KAKAN_API_VERSION, sizeof state.api, &state.api));
    kakan::Module game(game_path);
    while (!glfwWindowShouldClose(window)) {
        try {
            if (game.poll("game_frame") && game.reload())
                std::cout << "Reloaded the game after " << state.frames << " frames" << std::endl;
        } catch (const kakan::Error& error) {
            std::cout << "The old game goes on: " << error.what() << std::endl;
        }
        int width, height;
        glfwGetFramebufferSize(window, &width, &height);
        context.surface().resize(uint32_t(width), uint32_t(height));
        kakan::check(game.find<GameFrame>("game_frame")(&state));
        context.show(state.recorder);

        if (state.frames == 1) std::cout << "Running" << std::endl;
        glfwPollEvents();
        if (glfwGetKey(window, GLFW_KEY_ESCAPE)) return context.surface().save_png("reload.png");
        glfwSwapBuffers(window);
    }
}

int main(int argc, char** argv) try {
    if (argc != 2) throw std::runtime_error("name the game's library");
    glfwInit();
    GLFWwindow* window = glfwCreateWindow(720, 480, "Reloading", nullptr, nullptr);
    if (!window) throw std::runtime_error("cannot open a window");
    glfwMakeContextCurrent(window);
    glfwSetInputMode(window, GLFW_STICKY_KEYS, GLFW_TRUE);
    run(window, argv[1]);
    glfwTerminate();
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
