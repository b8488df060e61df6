// Loads kakan, draws and unloads it, again and again: `unload BACKEND LIBRARY`.

#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <kakan.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

static uint32_t backend;
static pthread_barrier_t meeting;

static void answer(const kakan_cell_request* request, void* user) {
    const kakan_cell_desc absent = {.struct_size = sizeof absent, .answer = KAKAN_ANSWER_ABSENT};
    kakan_cell_answer(request, &absent);
    (void)user;
}

static void allow_only_leaks(const kakan_event* event, void* user) {
    CHECK(event->status == KAKAN_OK || event->status == KAKAN_ERROR_LEAK);
    (void)user;
}

// Its world has kakan start threads, its text has it compile a shader, and its mips fill a table.
static void draw(void) {
    const kakan_surface_desc screen = {.struct_size = sizeof screen, .width = 1, .height = 1};
    const kakan_context_desc desc = {.struct_size = sizeof desc, .backend = backend, .surface = &screen};
    const kakan_loader_desc loader = {.struct_size = sizeof loader, .threads = 2, .callback = answer};
    const kakan_world_desc land = {.struct_size = sizeof land, .cell_size = 1, .loader = &loader};
    const float green[] = {0, 1, 0, 1};
    const kakan_text_desc text = {.struct_size = sizeof text, .text = " ", .background = green};
    const uint32_t pixels[4] = {0};
    const kakan_texture_desc picture = {.struct_size = sizeof picture,
                                        .width = 2,
                                        .height = 2,
                                        .format = KAKAN_FORMAT_RGBA8_SRGB,
                                        .flags = KAKAN_TEXTURE_GENERATE_MIPS,
                                        .pixels = pixels,
                                        .pixels_size = sizeof pixels};
    kakan_place place = {{0, 0}, 0, 0, 0};
    kakan_context context;
    kakan_recorder recorder;
    kakan_surface surface;
    kakan_world world;
    uint32_t pixel;
    OK(kakan_context_create(&desc, &context));
    OK(kakan_event_set_callback(context, allow_only_leaks, NULL));
    OK(kakan_texture_create(context, &picture, &(kakan_texture){0}));
    OK(kakan_world_create(context, &land, &world));
    OK(kakan_world_observe(world, 0, &place, NULL));
    OK(kakan_recorder_create(context, &recorder));
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_job_text(recorder, &text));
    OK(kakan_frame_submit(context, &recorder, 1, 0));
    OK(kakan_frame_render(context, 0));
    OK(kakan_context_get_surface(context, &surface));
    OK(kakan_surface_read(surface, &pixel, sizeof pixel, 0));
    CHECK(pixel == (backend == KAKAN_BACKEND_NULL ? 0 : 0xFF00FF00));
    OK(kakan_context_destroy(context));
}

// These belong to no context, so kakan lists them in globals of their own.
static void use_a_timeline_and_a_module(void) {
    const kakan_timeline_desc desc = {.struct_size = sizeof desc};
    kakan_timeline timeline;
    kakan_module module;
    OK(kakan_timeline_create(&desc, &timeline));
    OK(kakan_timeline_destroy(timeline));
    OK(kakan_module_open(PLUGIN, &module));
    OK(kakan_module_close(module));
}

static void* draw_and_meet(void* meetings) {
    draw();
    use_a_timeline_and_a_module();
    for (int left = *(int*)meetings; left > 0; left--) pthread_barrier_wait(&meeting);
    return NULL;
}

static void* load(const char* path) {
    void *library = dlopen(path, RTLD_NOW), *entry;
    kakan_api api;
    CHECK(library && (entry = dlsym(library, "kakan_get_api")));
    memcpy(&api.get_api, &entry, sizeof entry);
    CHECK(kakan_attach(&api) == KAKAN_OK);
    return library;
}

// The C library keeps a library for as long as a thread lives that has its destructors to run.
static long heap_after_unloading(const char* path) {
    void* library = load(path);
    pthread_t thread;
    int meetings = 0;
    CHECK(pthread_create(&thread, NULL, draw_and_meet, &meetings) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(dlclose(library) == 0 && !dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

int main(int argc, char** argv) {
    if (argc != 3) return fputs("usage: unload BACKEND LIBRARY\n", stderr), 1;
    backend = (uint32_t)atoi(argv[1]);
    CHECK(pthread_barrier_init(&meeting, NULL, 2) == 0);

    // What drivers keep for good, they take in the first round.
    const long heap = heap_after_unloading(argv[2]);
    CHECK(heap_after_unloading(argv[2]) - heap < 256 << 10);
    const long files = count_entries("/proc/self/fd");

    // This thread ends after the unloading.
    void* library = load(argv[2]);
    pthread_t thread;
    int meetings = 2;
    CHECK(pthread_create(&thread, NULL, draw_and_meet, &meetings) == 0);
    pthread_barrier_wait(&meeting);
    CHECK(dlclose(library) == 0);
    pthread_barrier_wait(&meeting);
    CHECK(pthread_join(thread, NULL) == 0);

    library = load(argv[2]);
    draw();
    CHECK(dlclose(library) == 0 && count_entries("/proc/self/fd") == files);
    return 0;
}
