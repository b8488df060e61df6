#include "desktop.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "presentation-time.h"
#include "xdg-shell.h"

void check(kakan_status status) {
    if (status == KAKAN_OK) return;
    fprintf(stderr, "%s: %s\n", kakan_status_name(status), kakan_error_message());
    _Exit(1);
}

static void on_clock(void* user, struct wp_presentation* presentation, uint32_t clock) {
    (void)presentation;
    ((Desktop*)user)->clock = clock;
}

static void on_global(void* user, struct wl_registry* registry, uint32_t name, const char* interface,
                      uint32_t version) {
    static const struct wp_presentation_listener clocks = {on_clock};
    Desktop* desktop = user;
    (void)version;
    if (strcmp(interface, "wl_compositor") == 0)
        desktop->compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 4);
    if (strcmp(interface, "xdg_wm_base") == 0)
        desktop->shell = wl_registry_bind(registry, name, &xdg_wm_base_interface, 1);
    if (strcmp(interface, "wp_presentation") == 0) {
        desktop->presentation = wl_registry_bind(registry, name, &wp_presentation_interface, 1);
        wp_presentation_add_listener(desktop->presentation, &clocks, desktop);
    }
}

static void on_global_remove(void* user, struct wl_registry* registry, uint32_t name) {
    (void)user, (void)registry, (void)name;
}

static void on_configure(void* user, struct xdg_surface* window, uint32_t serial) {
    (void)user;
    xdg_surface_ack_configure(window, serial);
}

void desktop_connect(Desktop* desktop) {
    static const struct wl_registry_listener globals = {on_global, on_global_remove};
    if (!(desktop->display = wl_display_connect(NULL))) _Exit(2);
    wl_registry_add_listener(wl_display_get_registry(desktop->display), &globals, desktop);
    wl_display_roundtrip(desktop->display);
}

struct wl_surface* desktop_open_window(Desktop* desktop, int is_fullscreen) {
    static const struct xdg_surface_listener configures = {on_configure};
    struct wl_surface* surface = wl_compositor_create_surface(desktop->compositor);
    struct xdg_surface* window = xdg_wm_base_get_xdg_surface(desktop->shell, surface);
    xdg_surface_add_listener(window, &configures, NULL);
    struct xdg_toplevel* toplevel = xdg_surface_get_toplevel(window);
    if (is_fullscreen) xdg_toplevel_set_fullscreen(toplevel, NULL);
    wl_surface_commit(surface);
    wl_display_roundtrip(desktop->display);
    return surface;
}

kakan_surface_desc desktop_surface(Desktop* desktop, struct wl_surface* window, uint32_t width,
                                   uint32_t height) {
    return (kakan_surface_desc){.struct_size = sizeof(kakan_surface_desc),
                                .window_system = KAKAN_WINDOW_WAYLAND,
                                .width = width,
                                .height = height,
                                .window = (uintptr_t)window,
                                .display = desktop->display};
}
