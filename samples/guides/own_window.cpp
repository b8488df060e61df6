// kakan draws all of a window that the engine owns, here one of GLFW's. With a file's name as its argument,
// it saves the first frame and ends. See docs/guides/engine.md.

#include <iostream>
#include <kakan.hpp>

#ifdef _WIN32
#define GLFW_EXPOSE_NATIVE_WIN32
#else
#define GLFW_EXPOSE_NATIVE_X11
#endif
#include <GLFW/glfw3.h>
#include <GLFW/glfw3native.h>

void run(GLFWwindow* window, const char* picture) {
    auto screen = kakan::desc<kakan_surface_desc>();
#ifdef _WIN32
    screen.window_system = KAKAN_WINDOW_WIN32;
    screen.window = reinterpret_cast<uintptr_t>(glfwGetWin32Window(window));
#else
    screen.window_system = KAKAN_WINDOW_X11;
    screen.display = glfwGetX11Display();
    screen.window = glfwGetX11Window(window);
#endif
    screen.samples = 4;
    auto options = kakan::desc<kakan_context_desc>();
    options.surface = &screen;
    kakan::Context context(options);

    const kakan::Model windmill(context, "models/windmill.glb");
    kakan::Recorder recorder(context);
    for (int frame = 0; !glfwWindowShouldClose(window); frame++) {
        glfwPollEvents();
        int width, height;
        glfwGetFramebufferSize(window, &width, &height);
        if (width == 0 || height == 0) continue;
        context.surface().resize(uint32_t(width), uint32_t(height));

        recorder.new_target(kakan::cleared({0.55f, 0.73f, 0.9f, 1}));
        recorder.set_camera(kakan::look_at({0, 7, 18}, {0, 4, 0}),
                            kakan::perspective(0.6, double(width) / height, 1, 100));
        recorder.draw(windmill, kakan::placement({0, 0, 0}, float(frame) / 100));
        context.show(recorder); // This also presents it.
        if (picture) return context.surface().save_png(picture);
    }
}

int main(int argc, char** argv) try {
    glfwInit();
    glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API); // kakan chooses Vulkan or GL.
    GLFWwindow* window = glfwCreateWindow(720, 480, "A window for kakan", nullptr, nullptr);
    if (!window) throw std::runtime_error("cannot open a window");
    run(window, argc > 1 ? argv[1] : nullptr);
    glfwTerminate(); // The window goes after the context.
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
