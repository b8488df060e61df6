// A long run must not grow: `soak BACKEND FRAMES CONTEXTS`.

#include <kakan.h>
#include <malloc.h>
#include <string.h>

#include "check.h"

// The frames repeat what they do after this many.
#define PERIOD 50
#define PARTS 8

static uint32_t backend;
static kakan_context context;
static kakan_recorder recorder;
static kakan_surface surface;
static kakan_mesh mesh;
static kakan_texture canvas;
static kakan_tilemap map;
static kakan_voxels voxels;
static kakan_world world;
static kakan_task task;
static kakan_uniform u_texture;
static kakan_place player = {.x = 2.2};
static long frame, loaded_cells;

static const float corners[] = {0, 0, 0, 1, 1, 0, 1, 1, 2, 0, 2, 1};
static const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0},
                                             {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 0}};
static const kakan_texture_desc picture = {
    .struct_size = sizeof picture, .width = 8, .height = 8, .flags = KAKAN_TEXTURE_TARGET};
static const uint32_t kinds[16] = {1, 1, 2, 0, 1, 2, 2, 0, 1, 1};
static const kakan_tilemap_desc tiles = {
    .struct_size = sizeof tiles, .width = 4, .height = 4, .kinds = kinds};
static uint8_t bytes[1024] = {1, 2, 3, 200, 5, 6};

static kakan_mesh_desc strip(uint32_t count) {
    return (kakan_mesh_desc){sizeof(kakan_mesh_desc),
                             KAKAN_TOPOLOGY_TRIANGLE_STRIP,
                             count,
                             8,
                             0,
                             0,
                             2,
                             sizeof *attributes,
                             corners,
                             NULL,
                             attributes,
                             NULL,
                             NULL};
}

static void load_cell(const kakan_cell_request* request, void* user) {
    const kakan_image heights = {sizeof heights, 9, 9, KAKAN_FORMAT_R8, .pixels = bytes, .pixels_size = 81};
    const kakan_voxels_desc blocks = {sizeof blocks, .area = {0, 0, 0, 32, 1, 32}, .kinds = bytes};
    const kakan_instances_desc rocks = {.struct_size = sizeof rocks, .count = 3, .mesh = mesh};
    const kakan_props props = {.instances = &rocks};
    const kakan_cell_desc cell = {.struct_size = sizeof cell,
                                  .heights = &heights,
                                  .tiles = &tiles,
                                  .voxels = request->cell.row == 0 ? &blocks : NULL,
                                  .props = &props,
                                  .props_count = 1,
                                  .props_stride = sizeof props,
                                  .data = bytes,
                                  .data_size = 100};
    CHECK(kakan_cell_answer(request, &cell) <= KAKAN_EMPTY);
    (void)user;
}

static void do_nothing(const kakan_task_call* call, void* user) { (void)call, (void)user; }

static void on_event(const kakan_event* event, void* user) {
    loaded_cells += event->kind == KAKAN_EVENT_CELL_LOADED;
    if (event->status != KAKAN_OK && event->status != KAKAN_ERROR_LEAK)
        fprintf(stderr, "%s\n", event->message), exit(1);
    (void)user;
}

static void open_context(void) {
    const kakan_surface_desc screen = {.struct_size = sizeof screen, .width = 32, .height = 32};
    const kakan_context_desc desc = {sizeof desc, backend, KAKAN_CONTEXT_RETAIN, .surface = &screen};
    const kakan_loader_desc loader = {.struct_size = sizeof loader, .threads = 2, .callback = load_cell};
    const kakan_world_desc land = {.struct_size = sizeof land, .cell_size = 4, .loader = &loader};
    const kakan_voxels_desc air = {.struct_size = sizeof air};
    const kakan_task_desc idle = {sizeof idle, KAKAN_TASK_ANY_THREAD, do_nothing, NULL, NULL};
    const kakan_mesh_desc quad = strip(4);
    OK(kakan_context_create(&desc, &context));
    OK(kakan_event_set_callback(context, on_event, NULL));
    OK(kakan_context_get_surface(context, &surface));
    OK(kakan_recorder_create(context, &recorder));
    OK(kakan_uniform_intern(context, "u_texture", &u_texture));
    OK(kakan_mesh_create(context, &quad, &mesh));
    OK(kakan_texture_create(context, &picture, &canvas));
    OK(kakan_tilemap_create(context, &tiles, &map));
    OK(kakan_voxels_create(context, &air, &voxels));
    OK(kakan_task_create(context, &idle, &task));
    OK(kakan_world_create(context, &land, &world));
}

// The player walks east by a cell in ten frames. The loader runs free, but is done before a measure.
static void stream(void) {
    kakan_world_progress progress = {.struct_size = sizeof progress};
    player.x += 0.4;
    OK(kakan_world_observe(world, 0, &player, NULL));
    if (frame % 10 == 0 || frame % 10 == 8)
        OK(kakan_world_get_progress(world, NULL, KAKAN_WAIT_FOREVER, &progress));
}

static void edit(void) {
    const kakan_mesh_desc other = strip(3 + frame % 2 * 3);
    const kakan_voxel_box dug = {(int32_t)(frame / 2 % 30000) * 32, 0, 0, 1, 1, 1};
    const uint8_t kind = frame % 2 == 0;
    OK(kakan_mesh_replace(mesh, &other));
    OK(kakan_tilemap_set_tile(map, (int32_t)(frame % 4), 1, frame % 5));
    OK(kakan_voxels_write(voxels, &dug, &kind, 1));
    OK(kakan_texture_write(canvas, 0, 0, NULL, bytes, sizeof bytes, 0));
    if (frame % 5 == 0) OK(kakan_surface_resize(surface, 16 + frame % PERIOD, 32));
}

// Some of what it draws lives for this frame alone.
static void draw_frame(void) {
    const float from_above[16] = {0.15f, 0, 0, 0, 0, 0, -0.1f, 0, 0, -0.15f, 0, 0, 0, 0, 0, 1};
    const kakan_shader_desc plain = {
        .struct_size = sizeof plain,
        .vertex_source = "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
        .fragment_source = "void main() { gl_FragColor = vec4(1.0); }"};
    const kakan_job_desc later = {sizeof later, .visual = {mesh.id}, .flags = KAKAN_JOB_DEFERRED,
                                  .ticket = (uint64_t)frame};
    const kakan_text_desc text = {.struct_size = sizeof text, .text = "soak"};
    kakan_target_desc target = {.struct_size = sizeof target, .flags = KAKAN_TARGET_CLEAR_COLOR};
    kakan_stats stats = {.struct_size = sizeof stats};
    kakan_shader shader = {0};
    kakan_readback readback;
    stream();
    edit();
    OK(kakan_texture_create(context, &picture, &target.colors[0].texture));
    if (frame % PERIOD == PERIOD / 2) OK(kakan_shader_create(context, &plain, &shader));
    OK(kakan_target_new(recorder, &target, NULL));
    OK(kakan_state_set_shader(recorder, shader));
    OK(kakan_job_new(recorder, &later, NULL));
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_state_set_camera(recorder, from_above, NULL));
    for (int at = 0; at < 4; at++)
        OK(kakan_job_draw(recorder, (kakan_visual){(uint64_t[]){world.id, map.id, voxels.id, task.id}[at]},
                          NULL, NULL));
    OK(kakan_state_set_texture(recorder, u_texture, canvas, NULL));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(mesh), NULL, NULL));
    OK(kakan_job_text(recorder, &text));
    OK(kakan_frame_submit(context, &recorder, 1, 0));
    OK(kakan_readback_start(KAKAN_VISUAL(surface), 0, 0, &readback));
    OK(kakan_texture_destroy(target.colors[0].texture));
    if (shader.id) OK(kakan_shader_destroy(shader));
    OK(kakan_frame_render(context, 0));
    OK(kakan_context_flush(context));
    OK(kakan_readback_destroy(readback));
    OK(kakan_context_get_stats(context, &stats));
    CHECK(stats.draw_calls >= 3 && stats.dropped_jobs == 0);
    frame++;
}

static void draw_period(void) {
    for (int left = PERIOD; left > 0; left--) draw_frame();
}

// There and back again.
static void swap_backends(void) {
    const uint32_t other = backend == KAKAN_BACKEND_NULL     ? backend
                           : backend == KAKAN_BACKEND_VULKAN ? KAKAN_BACKEND_GL
                                                             : KAKAN_BACKEND_VULKAN;
    for (int way = 0; way < 2; way++) {
        const kakan_device_desc device = {.struct_size = sizeof device, .backend = way ? backend : other};
        OK(kakan_context_change_device(context, &device));
        for (int left = PERIOD / 2; left > 0; left--) draw_frame();
    }
}

static void renew_context(void) {
    OK(kakan_context_destroy(context));
    open_context();
    frame = 0;
    draw_frame();
}

// The slack is what may come on top, since drivers keep caches, and cells arrive in any order, which can
// double a table late in the run.
static const struct {
    const char* name;
    long slack;
} gauges[] = {{"bytes of kakan's heap", 32 << 10},
              {"bytes of the whole heap", 2 << 20},
              {"bytes on the GPU", 16 << 10},
              {"resources", 0},
              {"threads", 0},
              {"open files", 0}};
#define GAUGES (int)(sizeof gauges / sizeof *gauges)

// Fails if the last quarter of the run stays above all of its first half.
static void stays_flat(const char* what, void (*step)(void), long steps) {
    long early[GAUGES] = {0}, late[GAUGES];
    const long each = (steps + PARTS - 1) / PARTS;
    for (int part = 0; part < PARTS; part++) {
        kakan_stats stats = {.struct_size = sizeof stats};
        for (long left = each; left > 0; left--) step();
        OK(kakan_context_get_stats(context, &stats));
        const struct mallinfo2 heap = mallinfo2();
        const long now[GAUGES] = {
            (long)stats.heap_bytes, (long)(heap.uordblks + heap.hblkhd), (long)stats.gpu_bytes,
            (long)stats.resources,  count_entries("/proc/self/task"),    count_entries("/proc/self/fd")};
        for (int at = 0; at < GAUGES; at++) {
            if (part < PARTS / 2 && now[at] > early[at]) early[at] = now[at];
            if (part <= PARTS * 3 / 4 || now[at] < late[at]) late[at] = now[at];
        }
    }
    printf("%ld times %s:\n", each * PARTS, what);
    for (int at = 0; at < GAUGES; at++) printf("  %s: %ld, then %ld\n", gauges[at].name, early[at], late[at]);
    for (int at = 0; at < GAUGES; at++) CHECK(late[at] <= early[at] + gauges[at].slack);
}

int main(int argc, char** argv) {
    if (argc != 4) return fputs("usage: soak BACKEND FRAMES CONTEXTS\n", stderr), 1;
    const long periods = atol(argv[2]) / PERIOD, contexts = atol(argv[3]);
    backend = (uint32_t)atoi(argv[1]);
    open_context();
    // A swap frees all that the device had, so it would hide what frames leave there.
    stays_flat("50 frames", draw_period, periods);
    CHECK(loaded_cells >= frame / 5);
    if (contexts > 0) {
        stays_flat("two swaps of the backend", swap_backends, contexts / 10 + 1);
        stays_flat("a new context", renew_context, contexts);
    }
    OK(kakan_context_destroy(context));
    return 0;
}
