// Exits with its context alive: `exits BACKEND idle|drawing|tidy`.

#define _POSIX_C_SOURCE 200809L
#include <kakan.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "check.h"

static kakan_context context;
static kakan_recorder recorder;
static pthread_t thread;
static pthread_barrier_t meeting;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int is_stopping;

// With a new shader, so that every compiler is at work.
static void draw(int number) {
    char fragment[80];
    snprintf(fragment, sizeof fragment, "void main() { gl_FragColor = vec4(%d.0); }", number);
    const kakan_shader_desc desc = {.struct_size = sizeof desc,
                                    .vertex_source = "void main() { gl_Position = kakan_clip(vec3(0.0)); }",
                                    .fragment_source = fragment};
    const kakan_text_desc text = {.struct_size = sizeof text, .text = "Bye"};
    kakan_shader shader;
    OK(kakan_shader_create(context, &desc, &shader));
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_job_text(recorder, &text));
    OK(kakan_frame_submit(context, &recorder, 1, 0));
    OK(kakan_frame_render(context, 0));
    OK(kakan_shader_destroy(shader));
}

static void* keep_drawing(void* result) {
    for (int number = 1, goes_on = 1; goes_on; number++) {
        draw(number);
        if (number == 1) pthread_barrier_wait(&meeting);
        pthread_mutex_lock(&lock), goes_on = !is_stopping, pthread_mutex_unlock(&lock);
    }
    return result;
}

// Like the destructor of a global, it runs after those of the driver. Whatever still uses them has
// time to crash.
static void linger(void) { nanosleep(&(struct timespec){0, 200000000}, NULL); }

// A thread that kakan holds back must come to its end all the same.
static void tidy_up(void) {
    pthread_mutex_lock(&lock), is_stopping = 1, pthread_mutex_unlock(&lock);
    if (pthread_join(thread, NULL) != 0 || kakan_context_destroy(context) != KAKAN_OK) _Exit(1);
}

int main(int argc, char** argv) {
    if (argc != 3) return fputs("usage: exits BACKEND idle|drawing|tidy\n", stderr), 1;
    const kakan_surface_desc screen = {.struct_size = sizeof screen, .width = 64, .height = 64};
    const kakan_context_desc desc = {
        .struct_size = sizeof desc, .backend = (uint32_t)atoi(argv[1]), .surface = &screen};
    // Mesa would else compile only in the first run.
    CHECK(setenv("MESA_SHADER_CACHE_DISABLE", "true", 1) == 0 && atexit(linger) == 0);
    OK(kakan_context_create(&desc, &context));
    OK(kakan_recorder_create(context, &recorder));
    if (strcmp(argv[2], "tidy") == 0) CHECK(atexit(tidy_up) == 0);
    draw(0);
    if (strcmp(argv[2], "idle") == 0) return 0;
    CHECK(pthread_barrier_init(&meeting, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, keep_drawing, NULL) == 0);
    pthread_barrier_wait(&meeting);
    return 0;
}
