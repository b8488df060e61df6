// A kakan context on a GLFW window, or with no window where there is no display.

#ifndef SAMPLE_WINDOW_HPP
#define SAMPLE_WINDOW_HPP

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#ifdef _WIN32
// Its own header would bring in windows.h, with macros such as `near` and `min`.
extern "C" void* glfwGetWin32Window(GLFWwindow* window);
#else
#define GLFW_EXPOSE_NATIVE_X11
#include <GLFW/glfw3native.h>
#endif

#include <cstdlib>
#include <set>

#include "sample.hpp"

class App {
public:
    kakan::Context context;
    // Seconds since the start. With --frames, each frame is exactly a sixtieth.
    double time = 0;
    double aspect = 1;
    // The picture's size, and where the mouse is in it, in pixels.
    int pixels_x = 0, pixels_y = 0;
    double mouse_x = 0, mouse_y = 0;
    // How far the mouse has been dragged, in pixels, and the wheel turned, in notches.
    double drag_x = 0, drag_y = 0, wheel = 0;

    // `writes_a_file` says that the sample has an output of its own, and needs no default screenshot.
    explicit App(const sample_options& options, bool writes_a_file = false) : options_(options) {
        auto surface = kakan::desc<kakan_surface_desc>();
        surface.width = options.width;
        surface.height = options.height;
        // An absurd size is left for kakan to refuse, since the window system would only abort.
        if (!options.headless && options.width < 32768 && options.height < 32768 && glfwInit()) {
            glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
            window_.raw =
                glfwCreateWindow(int(options.width), int(options.height), options.name, nullptr, nullptr);
        }
        if (window_.raw) {
#ifdef _WIN32
            surface.window_system = KAKAN_WINDOW_WIN32;
            surface.window = uintptr_t(glfwGetWin32Window(window_.raw));
#else
            surface.window_system = KAKAN_WINDOW_X11;
            surface.display = glfwGetX11Display();
            surface.window = glfwGetX11Window(window_.raw);
#endif
            glfwSetWindowUserPointer(window_.raw, this);
            glfwSetScrollCallback(window_.raw, [](GLFWwindow* window, double, double notches) {
                static_cast<App*>(glfwGetWindowUserPointer(window))->wheel += notches;
            });
            glfwSetKeyCallback(window_.raw, [](GLFWwindow* window, int key, int, int action, int) {
                if (action == GLFW_PRESS || (action == GLFW_REPEAT && key != GLFW_KEY_F12))
                    static_cast<App*>(glfwGetWindowUserPointer(window))->pressed_.insert(key);
            });
            glfwSetMouseButtonCallback(window_.raw, [](GLFWwindow* window, int button, int action, int) {
                if (action == GLFW_PRESS)
                    static_cast<App*>(glfwGetWindowUserPointer(window))->pressed_.insert(button);
            });
        } else {
            sample_go_headless(&options_, writes_a_file);
        }
        auto desc = kakan::desc<kakan_context_desc>();
        desc.backend = options.backend;
        // For captures, and to outlive a lost device.
        desc.flags = KAKAN_CONTEXT_RETAIN;
        desc.surface = &surface;
        context = kakan::Context(desc);
        set_size(int(options.width), int(options.height));
    }

    // Gives the picture this size, unless a window or --size decides it.
    void suggest_size(uint32_t width, uint32_t height) {
        if (window_.raw || options_.has_size) return;
        context.surface().resize(width, height);
        set_size(int(width), int(height));
    }

    // Reads the input, and says whether to draw another frame.
    bool next_frame() {
        if (is_final_) return false;
        time = options_.frames != 0 ? frame_ / 60.0 : glfwGetTime();
        is_final_ = ++frame_ == options_.frames;
        if (window_.raw) read_input();
        if (is_final_ || was_pressed(GLFW_KEY_F12)) sample_capture(&options_, context, is_final_);
        return true;
    }

    // Submits and renders a frame, in a sample with one thread.
    void show(kakan_recorder recorder) {
        context.submit({recorder});
        context.render();
        exit_if_jobs_dropped();
    }

    // Whether a key is down now. Without a window, none is.
    bool is_held(int key) const { return window_.raw && glfwGetKey(window_.raw, key) == GLFW_PRESS; }

    // Whether a key or a mouse button was pressed since the previous frame.
    bool was_pressed(int key) const { return pressed_.count(key) > 0; }

    std::optional<kakan_event> next_event() {
        kakan_event event;
        return sample_next_event(context, &event) ? std::optional(event) : std::nullopt;
    }

    // kakan has said why on stderr already.
    void exit_if_jobs_dropped() const {
        if (context.stats().dropped_jobs > 0) std::_Exit(1);
    }

    // Writes the screenshot and the statistics, to which `counters` are added.
    void finish(const std::string& counters = "") { sample_finish(&options_, context, counters.c_str()); }

    // The context goes before its window does.
    ~App() {
        // After a failure, do not report the remaining resources as leaks.
        if (std::uncaught_exceptions() > 0) kakan_event_set_callback(context, [](auto*, void*) {}, nullptr);
        context = {};
    }

    // Null in a headless run.
    GLFWwindow* window() const { return window_.raw; }

private:
    void set_size(int width, int height) {
        aspect = double(width) / height;
        pixels_x = width;
        pixels_y = height;
    }

    void read_input() {
        pressed_.clear();
        glfwPollEvents();
        int width, height;
        glfwGetFramebufferSize(window_.raw, &width, &height);
        context.surface().resize(uint32_t(width), uint32_t(height));
        if (width > 0 && height > 0) set_size(width, height);
        double x, y;
        glfwGetCursorPos(window_.raw, &x, &y);
        const bool is_down = glfwGetMouseButton(window_.raw, GLFW_MOUSE_BUTTON_LEFT) == GLFW_PRESS;
        if (is_down && was_down_) {
            drag_x += x - mouse_x;
            drag_y += y - mouse_y;
        }
        mouse_x = x;
        mouse_y = y;
        was_down_ = is_down;
        is_final_ |= glfwWindowShouldClose(window_.raw) || was_pressed(GLFW_KEY_ESCAPE);
    }

    struct Window {
        GLFWwindow* raw = nullptr;
        ~Window() { glfwTerminate(); }
    } window_;
    sample_options options_;
    uint32_t frame_ = 0;
    bool was_down_ = false, is_final_ = false;
    std::set<int> pressed_;
};

#endif
