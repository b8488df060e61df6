// An old engine adopts kakan for one pass. It keeps its window, its GL context and its swap, and
// draws before and after kakan. A texture passes each way.

#include <math.h>

#include "engine.h"
#include "sample.h"

enum { level_width = 29, level_height = 20 };
static const uint32_t level[level_width * level_height] = {
#include "../tiles/level.inc"
};

typedef struct Pass {
    kakan_context context;
    kakan_surface screen;
    kakan_recorder recorder;
    kakan_tilemap map;
    kakan_mesh flag;
    kakan_texture banner, mini_map, mini_map_depth;
    kakan_uniform u_texture;
} Pass;

static void* get_proc_address(const char* name, void* user) {
    (void)user;
    return SDL_GL_GetProcAddress(name);
}

static Pass make_pass(uint32_t backend) {
    Pass pass;
    const kakan_gl_host_desc gl = {.struct_size = sizeof gl, .get_proc_address = get_proc_address};
    const kakan_surface_desc screen = {.struct_size = sizeof screen,
                                       .window_system = KAKAN_WINDOW_GL_FRAMEBUFFER};
    const kakan_context_desc desc = {.struct_size = sizeof desc,
                                     .backend = backend,
                                     .flags = KAKAN_CONTEXT_RETAIN,
                                     .gl = &gl,
                                     .surface = &screen};
    sample_check(kakan_context_create(&desc, &pass.context));
    sample_check(kakan_context_get_surface(pass.context, &pass.screen));
    sample_check(kakan_recorder_create(pass.context, &pass.recorder));
    sample_check(kakan_uniform_intern(pass.context, "u_texture", &pass.u_texture));

    const kakan_tile_kind kinds[] = {{1, KAKAN_SHAPE_SAND, 0, {0}},
                                     {4, KAKAN_SHAPE_BLOCK, 0, {0.42f, 0.62f, 0.28f}},
                                     {5, KAKAN_SHAPE_BLOCK, 0, {0.22f, 0.62f, 0.78f}},
                                     {6, KAKAN_SHAPE_BLOCK, 0, {0.88f, 0.87f, 0.84f}}};
    const kakan_tile_style style = {
        .struct_size = sizeof style, .kinds = kinds, .kind_count = 4, .kind_stride = sizeof kinds[0]};
    const kakan_tilemap_desc map = {.struct_size = sizeof map,
                                    .width = level_width,
                                    .height = level_height,
                                    .kinds = level,
                                    .style = &style};
    sample_check(kakan_tilemap_create(pass.context, &map, &pass.map));

    // A square that stands upright; each vertex is X and Y, then where it is in the texture.
    const float corners[] = {0, 0, 0, 1, 1, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0};
    const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0},
                                          {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 8}};
    const kakan_mesh_desc flag = {.struct_size = sizeof flag,
                                  .topology = KAKAN_TOPOLOGY_TRIANGLE_STRIP,
                                  .vertices = corners,
                                  .vertex_count = 4,
                                  .vertex_stride = 16,
                                  .attributes = attributes,
                                  .attribute_count = 2,
                                  .attribute_stride = sizeof attributes[0]};
    sample_check(kakan_mesh_create(pass.context, &flag, &pass.flag));

    // The engine lends kakan a texture, and kakan draws one for the engine. Both are in GL's row order.
    const kakan_native_texture_desc banner = {.struct_size = sizeof banner,
                                              .width = 16,
                                              .height = 16,
                                              .flags = KAKAN_TEXTURE_BOTTOM_UP,
                                              .native = engine_make_banner()};
    sample_check(kakan_texture_import(pass.context, &banner, &pass.banner));
    kakan_texture_desc picture = {.struct_size = sizeof picture,
                                  .width = 256,
                                  .height = 256,
                                  .flags = KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_BOTTOM_UP};
    sample_check(kakan_texture_create(pass.context, &picture, &pass.mini_map));
    picture.format = KAKAN_FORMAT_DEPTH;
    sample_check(kakan_texture_create(pass.context, &picture, &pass.mini_map_depth));
    return pass;
}

// The mini-map is drawn once, with the first frame, and its texture then keeps it.
static void record_mini_map(const Pass* pass) {
    const kakan_target_desc target = {.struct_size = sizeof target,
                                      .flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH,
                                      .colors = {{.texture = pass->mini_map}},
                                      .depth = {.texture = pass->mini_map_depth},
                                      .clear_color = {0, 0.05f, 0.1f, 0.6f}};
    const float scale = 1.9f / level_width;
    const float from_above[16] = {
        scale, 0, 0, 0, 0, 0, -0.5f, 0, 0, -scale, 0, 0, -0.95f, scale * level_height / 2, 0, 1};
    sample_check(kakan_target_new(pass->recorder, &target, NULL));
    sample_check(kakan_state_set_camera(pass->recorder, NULL, from_above));
    sample_check(kakan_job_draw(pass->recorder, KAKAN_VISUAL(pass->map), NULL, NULL));
}

static void draw_level(const Pass* pass, float aspect, float yaw) {
    const float c = cosf(yaw);
    const float s = sinf(yaw);
    const float up = 0.8f;
    const float back = 0.6f;
    const float view[16] = {c, -s * back, s * up, 0, 0, up, back, 0, -s, -c * back, c * up, 0, 0, 1, -34, 1};
    const float projection[16] = {3.2f / aspect, 0, 0, 0, 0, 3.2f, 0, 0, 0, 0, -1.1f, -1, 0, 0, -10.5f, 0};
    const float centred[16] = {
        1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -level_width / 2.0f, 0, -level_height / 2.0f, 1};
    // With no descriptor, nothing is cleared: the engine's sky stays.
    sample_check(kakan_target_new(pass->recorder, NULL, NULL));
    sample_check(kakan_state_set_camera(pass->recorder, view, projection));
    sample_check(kakan_state_set_matrix(pass->recorder, centred));
    sample_check(kakan_job_draw(pass->recorder, KAKAN_VISUAL(pass->map), NULL, NULL));
    sample_check(kakan_state_set_texture(pass->recorder, pass->u_texture, pass->banner, NULL));
    for (int tower = 0; tower < 4; tower++) {
        const float place[16] = {
            1.6f, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1, 0, tower % 2 ? 14.2f : 4.2f, 0.8f, tower / 2 ? 11 : 3, 1};
        sample_check(kakan_job_draw(pass->recorder, KAKAN_VISUAL(pass->flag), place, NULL));
    }
    sample_check(kakan_frame_submit(pass->context, &pass->recorder, 1, KAKAN_WAIT_FOREVER));
    sample_check(kakan_frame_render(pass->context, 0));
}

static SDL_Window* open_window(sample_options* options) {
    const uint32_t backend = options->backend;
    if (backend == KAKAN_BACKEND_VULKAN || backend == KAKAN_BACKEND_NULL)
        sample_fail("this engine lends kakan a GL context, so --backend must be a GL one");
    if (options->width > 16384 || options->height > 16384) sample_fail("--size is over the limit of 16384");
    if (options->headless || (!SDL_getenv("DISPLAY") && !SDL_getenv("WAYLAND_DISPLAY") &&
                              SDL_strcmp(SDL_GetPlatform(), "Linux") == 0)) {
        sample_go_headless(options, false);
        SDL_SetHintWithPriority("SDL_VIDEODRIVER", "offscreen", SDL_HINT_OVERRIDE);
    }
    const bool is_es = backend == KAKAN_BACKEND_GLES || backend == KAKAN_BACKEND_GLES2;
    const bool is_new = backend == KAKAN_BACKEND_GL || backend == KAKAN_BACKEND_GLES;
    const int major = is_new ? 3 : 2;
    const int minor = is_es ? 0 : is_new ? 3 : 1;
    SDL_Window* window = NULL;
    SDL_SetMainReady();
    if (SDL_Init(SDL_INIT_VIDEO) == 0)
        window = engine_start("kakan-embed", (int)options->width, (int)options->height, is_es, major, minor);
    if (!window) sample_fail("cannot start GL: %s", SDL_GetError());
    return window;
}

int main(int argc, char** argv) {
    sample_options options =
        sample_parse(argc, argv, "kakan-embed", "an old GL engine that has kakan draw one pass.", NULL, 0);
    SDL_Window* window = open_window(&options);
    const Pass pass = make_pass(options.backend);
    uint32_t mini_map;
    sample_check(kakan_texture_get_gl_name(pass.mini_map, &mini_map));
    record_mini_map(&pass);

    for (uint32_t frame = 1;; frame++) {
        bool is_last = frame == options.frames;
        bool wants_capture = false;
        for (SDL_Event event; SDL_PollEvent(&event);) {
            const SDL_Keycode key = event.type == SDL_KEYDOWN ? event.key.keysym.sym : SDLK_UNKNOWN;
            is_last |= event.type == SDL_QUIT || key == SDLK_ESCAPE;
            wants_capture |= key == SDLK_F12;
        }
        if (is_last || wants_capture) sample_capture(&options, pass.context, is_last);
        int width, height;
        SDL_GL_GetDrawableSize(window, &width, &height);
        sample_check(kakan_surface_resize(pass.screen, (uint32_t)width, (uint32_t)height));
        const float aspect = (float)width / (float)SDL_max(height, 1);
        const float seconds = options.frames ? (float)frame / 60 : (float)SDL_GetTicks() / 1000;

        engine_draw_sky(width, height);
        draw_level(&pass, aspect, 0.3f + seconds * 0.1f);
        engine_draw_hud(aspect, mini_map);

        // The screenshot is of the engine's framebuffer, so it comes before the swap.
        if (is_last) break;
        SDL_GL_SwapWindow(window);
    }
    sample_finish(&options, pass.context, "");
    sample_check(kakan_texture_destroy(pass.mini_map));
    sample_check(kakan_texture_destroy(pass.mini_map_depth));
    sample_check(kakan_texture_destroy(pass.banner));
    sample_check(kakan_mesh_destroy(pass.flag));
    sample_check(kakan_tilemap_destroy(pass.map));
    sample_check(kakan_context_destroy(pass.context));
    SDL_Quit();
    return 0;
}
