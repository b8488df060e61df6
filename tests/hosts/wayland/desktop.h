// A connection to a Wayland compositor, as a game has it.

#ifndef DESKTOP_H
#define DESKTOP_H

#include <kakan.h>
#include <wayland-client.h>

typedef struct {
    struct wl_display* display;
    struct wl_compositor* compositor;
    struct xdg_wm_base* shell;
    struct wp_presentation* presentation;
    // The POSIX clock of the presentation times.
    uint32_t clock;
} Desktop;

// Each of these ends the program if it fails.
void check(kakan_status status);
void desktop_connect(Desktop* desktop);
struct wl_surface* desktop_open_window(Desktop* desktop, int is_fullscreen);

// Describes a surface of this size on the window.
kakan_surface_desc desktop_surface(Desktop* desktop, struct wl_surface* window, uint32_t width,
                                   uint32_t height);

#endif
