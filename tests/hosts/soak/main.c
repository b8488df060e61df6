// A long run must not grow: `soak BACKEND FRAMES CONTEXTS SWAPS [PART...]`.

#include <unistd.h>

#include "soak.h"

// An old build is never unloaded. It and the system's loader keep about half of this on the heap.
#define BYTES_OF_AN_OLD_BUILD (128 << 10)

static uint32_t backend;
static long periods_per_swap;

// There and back again.
static void change_backends(void) {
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
    open_game(backend);
    draw_frame();
}

// The development loader takes a new copy of the library for a new build.
static void swap_library(void) {
    const long swaps = events[KAKAN_EVENT_SWAPPED];
    copy_file(getenv("KAKAN_LIBRARY"), getenv("KAKAN_LIBRARY"));
    for (int tries = 0; events[KAKAN_EVENT_SWAPPED] == swaps; tries++) {
        CHECK(tries < 6000);
        usleep(10000);
        OK(kakan_context_flush(context));
    }
}

// Each swap comes at another frame of the period, and so meets other resources.
static void play_with_a_swap(void) {
    const long when = events[KAKAN_EVENT_SWAPPED] * 7 % (PERIOD / 2);
    const bool is_last_step = will_measure;
    for (long at = 0; at < periods_per_swap * PERIOD; at++) {
        will_measure = is_last_step && at / PERIOD == periods_per_swap - 1;
        if (at == when) swap_library();
        draw_frame();
    }
}

int main(int argc, char** argv) {
    if (argc < 5) return fputs("usage: soak BACKEND FRAMES CONTEXTS SWAPS [PART...]\n", stderr), 1;
    const long periods = (atol(argv[2]) + PERIOD - 1) / PERIOD;
    const long contexts = atol(argv[3]);
    const long swaps = atol(argv[4]);
    backend = (uint32_t)atoi(argv[1]);
    if (swaps > 0 && !getenv("KAKAN_LIBRARY"))
        return fputs("swaps need the development loader, and KAKAN_LIBRARY\n", stderr), 1;
    if (argc == 5) choose_part(NULL);
    for (int at = 5; at < argc; at++)
        if (!choose_part(argv[at])) return fprintf(stderr, "there is no part named %s\n", argv[at]), 1;
    char folder[] = "soak-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);

    open_game(backend);
    // A swap or a new device frees all that the old one had, so only a run with neither shows what frames
    // leave there.
    if (swaps == 0 && periods < STRETCHES) {
        // That is too short to measure, but enough for a memory checker to see every call.
        for (long left = periods; left > 0; left--) draw_period();
    } else if (swaps == 0) {
        stays_flat("60 frames", draw_period, periods, 0);
    } else {
        periods_per_swap = (periods + swaps - 1) / swaps;
        stays_flat("a hot swap, and its frames", play_with_a_swap, swaps, BYTES_OF_AN_OLD_BUILD);
    }
    if (contexts < STRETCHES) {
        for (long left = contexts; left > 0; left--) {
            change_backends();
            renew_context();
        }
    } else {
        stays_flat("two changes of the backend", change_backends, contexts / 10 + 1, 0);
        stays_flat("a new context", renew_context, contexts, 0);
    }
    OK(kakan_context_destroy(context));
    return 0;
}
