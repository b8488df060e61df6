// Draws to a Wayland window on a display of 64x48 at scale 2, and has Weston take screenshots.

#include <kakan.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wayland-client.h>

#include "xdg-shell.h"

static struct wl_display* display;
static struct wl_compositor* compositor;
static struct xdg_wm_base* shell;
static kakan_context context;
static kakan_recorder recorder;
static kakan_mesh triangle;

static void check(kakan_status status) {
    if (status == KAKAN_OK) return;
    fprintf(stderr, "%s: %s\n", kakan_status_name(status), kakan_error_message());
    _Exit(1);
}

static void on_global(void* user, struct wl_registry* registry, uint32_t name, const char* interface,
                      uint32_t version) {
    (void)user, (void)version;
    if (strcmp(interface, "wl_compositor") == 0)
        compositor = wl_registry_bind(registry, name, &wl_compositor_interface, 4);
    if (strcmp(interface, "xdg_wm_base") == 0)
        shell = wl_registry_bind(registry, name, &xdg_wm_base_interface, 1);
}

static void on_configure(void* user, struct xdg_surface* window, uint32_t serial) {
    (void)user;
    xdg_surface_ack_configure(window, serial);
}

// A red mark in the top left corner, on green or blue.
static void draw(kakan_surface surface, float green, int frames) {
    const kakan_target_desc target = {.struct_size = sizeof target,
                                      .flags = KAKAN_TARGET_CLEAR_COLOR,
                                      .surface = surface,
                                      .clear_color = {0, green, 1 - green, 1}};
    const float red[] = {1, 0, 0, 1};
    while (frames--) {
        check(kakan_target_new(recorder, &target, NULL));
        check(kakan_state_set_scissor(recorder, &(kakan_rect){0, 0, 5, 3}));
        check(kakan_job_draw(recorder, KAKAN_VISUAL(triangle), NULL, red));
        check(kakan_frame_submit(context, &recorder, 1, 0));
        check(kakan_frame_render(context, 0));
        wl_display_roundtrip(display);
    }
}

int main(int argc, char** argv) {
    static const struct wl_registry_listener globals = {on_global, NULL};
    static const struct xdg_surface_listener configures = {on_configure};
    if (argc != 2 || !(display = wl_display_connect(NULL))) return 2;
    wl_registry_add_listener(wl_display_get_registry(display), &globals, NULL);
    wl_display_roundtrip(display);
    struct wl_surface* shown = wl_compositor_create_surface(compositor);
    struct xdg_surface* window = xdg_wm_base_get_xdg_surface(shell, shown);
    xdg_surface_add_listener(window, &configures, NULL);
    xdg_toplevel_set_fullscreen(xdg_surface_get_toplevel(window), NULL);
    wl_surface_commit(shown);
    wl_display_roundtrip(display);

    kakan_surface_desc surface_desc = {.struct_size = sizeof surface_desc,
                                       .window_system = KAKAN_WINDOW_WAYLAND,
                                       .width = 128,
                                       .height = 96,
                                       .window = (uintptr_t)shown,
                                       .display = display};
    const kakan_context_desc desc = {
        .struct_size = sizeof desc, .backend = (uint32_t)atoi(argv[1]), .surface = &surface_desc};
    const float corners[] = {-1, -1, 3, -1, -1, 3};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    const kakan_mesh_desc mesh = {.struct_size = sizeof mesh,
                                  .vertex_count = 3,
                                  .vertex_stride = 8,
                                  .vertices = corners,
                                  .attribute_count = 1,
                                  .attribute_stride = sizeof position,
                                  .attributes = &position};
    kakan_surface first, hidden;
    check(kakan_context_create(&desc, &context));
    check(kakan_context_get_surface(context, &first));
    check(kakan_recorder_create(context, &recorder));
    check(kakan_mesh_create(context, &mesh, &triangle));

    wl_surface_set_buffer_scale(shown, 2);
    draw(first, 0, 5);
    if (system("weston-screenshooter && mv wayland-screenshot*.png sharp.png") != 0) return 3;

    // A surface with no role is never shown, and so never told to draw. Vsync must not wait for that.
    surface_desc.window = (uintptr_t)wl_compositor_create_surface(compositor);
    check(kakan_surface_create(context, &surface_desc, &hidden));
    draw(hidden, 0, 10);
    check(kakan_visual_check(KAKAN_VISUAL(hidden)));
    check(kakan_surface_destroy(hidden));

    wl_surface_set_buffer_scale(shown, 1);
    check(kakan_surface_resize(first, 64, 48));
    check(kakan_surface_set_vsync(first, KAKAN_VSYNC_OFF));
    draw(first, 1, 5);
    if (system("weston-screenshooter && mv wayland-screenshot*.png coarse.png") != 0) return 3;
    check(kakan_mesh_destroy(triangle));
    check(kakan_context_destroy(context));
    wl_display_disconnect(display);
    return 0;
}
