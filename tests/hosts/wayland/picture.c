// Draws to a Wayland window on a display of 64x48 at scale 2, and has Weston take screenshots.

#include <stdlib.h>

#include "desktop.h"

static Desktop desktop;
static kakan_context context;
static kakan_recorder recorder;
static kakan_mesh triangle;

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
        wl_display_roundtrip(desktop.display);
    }
}

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    desktop_connect(&desktop);
    struct wl_surface* shown = desktop_open_window(&desktop, 1);
    kakan_surface_desc surface_desc = desktop_surface(&desktop, shown, 128, 96);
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
    surface_desc.window = (uintptr_t)wl_compositor_create_surface(desktop.compositor);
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
    wl_display_disconnect(desktop.display);
    return 0;
}
