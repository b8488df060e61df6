// An old GL engine draws its sky and its sea, and has kakan draw an island between the two. With a file's
// name as its argument, it saves the first frame and ends. See docs/guides/engine.md.

#include <GLFW/glfw3.h>

#include <iostream>
#include <kakan.hpp>

void draw_sky() {
    glDisable(GL_DEPTH_TEST);
    glLoadIdentity();
    glBegin(GL_QUADS);
    glColor3f(1, 0.87f, 0.72f);
    glVertex2f(-1, 0.32f);
    glVertex2f(1, 0.32f);
    glColor3f(0.35f, 0.6f, 0.9f);
    glVertex2f(1, 1);
    glVertex2f(-1, 1);
    glEnd();
}

// It is blended, and tested against the depth that kakan left, so the rocks show under the water.
void draw_sea(const kakan::Matrix& view, const kakan::Matrix& projection) {
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glLoadMatrixf(projection.data());
    glMultMatrixf(view.data());
    glBegin(GL_QUADS);
    glColor4f(0.1f, 0.5f, 0.65f, 0.7f);
    glVertex3f(-300, -1, 40);
    glVertex3f(300, -1, 40);
    glColor4f(0.6f, 0.78f, 0.85f, 1);
    glVertex3f(300, -1, -300);
    glVertex3f(-300, -1, -300);
    glEnd();
}

void run(GLFWwindow* window, const char* picture) {
    auto gl = kakan::desc<kakan_gl_host_desc>();
    gl.get_proc_address = [](const char* name, void*) {
        return reinterpret_cast<void*>(glfwGetProcAddress(name));
    };
    auto screen = kakan::desc<kakan_surface_desc>();
    screen.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER; // With a `window` of 0, the default one.
    auto options = kakan::desc<kakan_context_desc>();
    options.gl = &gl;
    options.surface = &screen;
    kakan::Context context(options); // The engine's GL context is current.

    const kakan::Model island(context, "models/island.glb");
    const kakan::Model windmill(context, "models/windmill.glb");
    const kakan::Model maple(context, "models/maple.glb");
    kakan::Recorder recorder(context);
    while (!glfwWindowShouldClose(window)) {
        glfwPollEvents();
        int width, height;
        glfwGetFramebufferSize(window, &width, &height);
        if (width == 0 || height == 0) continue;
        const auto view = kakan::look_at({0, 6, 28}, {0, 2.5f, 0});
        const auto projection = kakan::perspective(0.6, double(width) / height, 1, 400);
        glViewport(0, 0, width, height);
        glClearColor(0.1f, 0.35f, 0.5f, 1);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);

        draw_sky();
        context.surface().resize(uint32_t(width), uint32_t(height));
        recorder.new_target(); // It clears nothing, so the engine's colours and depth stay.
        recorder.set_camera(view, projection);
        recorder.draw(island);
        recorder.draw(windmill, kakan::placement({1, 0, 0}, -0.4f));
        recorder.draw(maple, kakan::placement({-6, 0, 2}, 0, 1.5f));
        recorder.draw(maple, kakan::placement({7, 0, -1}, 0, 1.2f));
        context.show(recorder); // GL's state is then as it was.
        draw_sea(view, projection);

        if (picture) return context.surface().save_png(picture);
        glfwSwapBuffers(window);
    }
}

int main(int argc, char** argv) try {
    glfwInit();
    GLFWwindow* window = glfwCreateWindow(720, 480, "A pass of kakan's", nullptr, nullptr);
    if (!window) throw std::runtime_error("cannot open a window");
    glfwMakeContextCurrent(window);
    run(window, argc > 1 ? argv[1] : nullptr);
    glfwTerminate(); // The GL context goes after kakan's.
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
