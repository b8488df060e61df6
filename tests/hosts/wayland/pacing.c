// Runs the paced loop in a Wayland window, and holds its predictions against the compositor's own times.
//
// A busy machine upsets single frames, and now and then a whole stretch of them. So the verdict is on the
// medians of a stretch, and one good stretch is enough. A loop that aims wrongly has none, however quiet the
// machine.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "desktop.h"
#include "presentation-time.h"

enum { STRETCH = 40, MOST_FRAMES = 4000 };
static const double MS = 1e6;

static Desktop desktop;
static kakan_context context;
// For each frame, in nanoseconds on kakan's clock: when logic was told that it would be seen, and when it
// was.
static uint64_t predicted[MOST_FRAMES + 2], seen[MOST_FRAMES];

static uint64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void on_output(void* user, struct wp_presentation_feedback* feedback, struct wl_output* output) {
    (void)user, (void)feedback, (void)output;
}

static void on_presented(void* user, struct wp_presentation_feedback* feedback, uint32_t high, uint32_t low,
                         uint32_t nanoseconds, uint32_t refresh, uint32_t count_high, uint32_t count_low,
                         uint32_t flags) {
    (void)refresh, (void)count_high, (void)count_low, (void)flags;
    const uint64_t offset = read_clock(CLOCK_MONOTONIC) - read_clock((clockid_t)desktop.clock);
    *(uint64_t*)user = ((uint64_t)high << 32 | low) * 1000000000 + nanoseconds + offset;
    wp_presentation_feedback_destroy(feedback);
}

static void on_discarded(void* user, struct wp_presentation_feedback* feedback) {
    (void)user;
    wp_presentation_feedback_destroy(feedback);
}

static void clear(kakan_recorder recorder, uint32_t flags) {
    const kakan_target_desc target = {.struct_size = sizeof target,
                                      .flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_ALWAYS | flags};
    check(kakan_target_new(recorder, &target, NULL));
}

static void* logic(void* unused) {
    kakan_recorder recorder;
    kakan_wake wake = {.struct_size = sizeof wake};
    check(kakan_recorder_create(context, &recorder));
    for (int frame = 0; kakan_frame_wait(context, KAKAN_WAIT_FOREVER, &wake) == KAKAN_OK; frame++) {
        predicted[frame] = wake.display_time;
        clear(recorder, KAKAN_TARGET_SCALED);
        kakan_frame_submit(context, &recorder, 1, KAKAN_WAIT_FOREVER);
    }
    return unused;
}

// Another program's window, which never stands still. Headless Weston keeps to a rhythm only while there is
// one.
static void* neighbour(void* backend) {
    Desktop own = {0};
    desktop_connect(&own);
    const kakan_surface_desc surface = desktop_surface(&own, desktop_open_window(&own, 0), 8, 8);
    const kakan_context_desc desc = {
        .struct_size = sizeof desc, .backend = *(uint32_t*)backend, .surface = &surface};
    kakan_context other;
    kakan_recorder recorder;
    check(kakan_context_create(&desc, &other));
    check(kakan_recorder_create(other, &recorder));
    for (;;) {
        clear(recorder, 0);
        check(kakan_frame_submit(other, &recorder, 1, 0));
        check(kakan_frame_render(other, 0));
    }
    return NULL;
}

static int compare(const void* a, const void* b) {
    return (*(double*)a > *(double*)b) - (*(double*)a < *(double*)b);
}

static double median(double* values) {
    qsort(values, STRETCH, sizeof *values, compare);
    return values[STRETCH / 2];
}

// Judges the frames from `first` on, and says in `verdict` how they went.
static int is_good(int first, double longest_gap, char verdict[200]) {
    double errors[STRETCH], gaps[STRETCH];
    int shown = 0;
    for (int at = 0; at < STRETCH; at++) {
        const int frame = first + at;
        errors[at] = (double)llabs((long long)(seen[frame] - predicted[frame])) / MS;
        gaps[at] = (double)(seen[frame] - seen[frame - 1]) / MS;
        shown += seen[frame] != 0;
    }
    const double error = median(errors), gap = median(gaps);
    kakan_timing timing = {.struct_size = sizeof timing};
    check(kakan_frame_get_timing(context, 0, &timing));
    snprintf(verdict, 200, "%d of %d frames shown, %.2f ms apart and %.2f ms off, at scale %.2f, after %d",
             shown, STRETCH, gap, error, timing.scale, first);
    return shown == STRETCH && error < 1.5 && gap < longest_gap && timing.scale == 1;
}

// The arguments are the backend, the most milliseconds between two frames, and `alone` or `beside`.
int main(int argc, char** argv) {
    static const struct wp_presentation_feedback_listener listener = {on_output, on_presented, on_discarded};
    if (argc != 4) return 2;
    uint32_t backend = (uint32_t)atoi(argv[1]);
    desktop_connect(&desktop);
    struct wl_surface* window = desktop_open_window(&desktop, 0);
    const kakan_surface_desc surface = desktop_surface(&desktop, window, 32, 24);
    const kakan_context_desc desc = {.struct_size = sizeof desc, .backend = backend, .surface = &surface};
    check(kakan_context_create(&desc, &context));
    // So each commit is a new frame.
    const kakan_pacing_desc pacing = {.struct_size = sizeof pacing, .replay_ms = 60000, .blue_screen_ms = -1};
    check(kakan_pacing_configure(context, &pacing));
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, logic, NULL);
    if (strcmp(argv[3], "beside") == 0) pthread_create(&threads[1], NULL, neighbour, &backend);

    char verdict[200] = "";
    for (int frame = 0; frame < MOST_FRAMES; frame++) {
        wp_presentation_feedback_add_listener(wp_presentation_feedback(desktop.presentation, window),
                                              &listener, &seen[frame]);
        check(kakan_frame_turn(context));
        wl_display_dispatch_pending(desktop.display);
        // The last two may not have been seen yet.
        if (frame > STRETCH + 2 && frame % 10 == 0 && is_good(frame - STRETCH - 2, atof(argv[2]), verdict)) {
            puts(verdict);
            fflush(stdout);
            _Exit(0);
        }
    }
    fprintf(stderr, "no stretch was good; in the last, %s\n", verdict);
    _Exit(1);
}
