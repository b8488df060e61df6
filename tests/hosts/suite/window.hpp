// An X11 window of the test's own.

#ifndef WINDOW_HPP
#define WINDOW_HPP

#include "harness.hpp"

// After all others, since its macros take common words.
#include <X11/Xlib.h>
#include <X11/Xutil.h>

struct HostWindow {
    static inline Display* display;
    Window id;

    HostWindow(int x, int width, int height) {
        CHECK(display || (display = XOpenDisplay(nullptr)));
        id = XCreateSimpleWindow(display, DefaultRootWindow(display), x, 0, unsigned(width), unsigned(height),
                                 0, 0, 0x808080);
        XMapWindow(display, id);
        XSync(display, False);
    }
    // With another visual than the screen's own.
    HostWindow(int x, int width, int height, int depth, int visual_class) {
        CHECK(display || (display = XOpenDisplay(nullptr)));
        XVisualInfo wanted{};
        wanted.depth = depth, wanted.c_class = visual_class;
        int count = 0;
        XVisualInfo* found = XGetVisualInfo(display, VisualDepthMask | VisualClassMask, &wanted, &count);
        CHECK(count > 0);
        XSetWindowAttributes attributes{};
        attributes.colormap = XCreateColormap(display, DefaultRootWindow(display), found->visual, AllocNone);
        id = XCreateWindow(display, DefaultRootWindow(display), x, 0, unsigned(width), unsigned(height), 0,
                           depth, InputOutput, found->visual, CWColormap | CWBorderPixel, &attributes);
        XFree(found);
        XMapWindow(display, id);
        XSync(display, False);
    }
    ~HostWindow() { XDestroyWindow(display, id), XSync(display, False); }

    void describe(kakan_surface_desc& desc) const {
        desc.window_system = KAKAN_WINDOW_X11;
        desc.display = display;
        desc.window = id;
    }

    // A present may still be on its way, so this gives it time.
    std::string difference(const Picture& expected) const {
        std::string difference;
        for (int attempt = 0; attempt < 200; attempt++) {
            XImage* image = XGetImage(display, id, 0, 0, unsigned(expected.width), unsigned(expected.height),
                                      AllPlanes, ZPixmap);
            Picture shown(expected.width, expected.height);
            for (int at = 0; at < shown.width * shown.height; at++) {
                const unsigned long pixel = XGetPixel(image, at % shown.width, at / shown.width);
                shown.pixels[size_t(at)] = {uint8_t(pixel >> 16), uint8_t(pixel >> 8), uint8_t(pixel), 255};
            }
            XDestroyImage(image);
            if ((difference = shown.difference(expected)).empty()) break;
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        return difference;
    }
};

// Draws some frames with a mark in the top left corner, and gives what should then show.
inline Picture draw_marked(Scene& scene, Color color, int frames = 3) {
    for (int frame = 0; frame < frames; frame++) {
        scene.target(color);
        scene.rect(0, 0, 5, 3, {200, 100, 50, 255});
        scene.context.submit({scene.recorder});
        CHECK(scene.context.render());
    }
    return Picture(scene.width, scene.height, color).fill(0, 0, 5, 3, {200, 100, 50, 255});
}

#endif
