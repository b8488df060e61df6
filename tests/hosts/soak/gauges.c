// What is measured, and what counts as flat.

#include <malloc.h>

#include "soak.h"

enum { OWN_HEAP, WHOLE_HEAP, RETAINED, GPU, RESOURCES, THREADS, FILES, GAUGES };

// The slack is what may come on top, since drivers keep caches, and cells arrive in any order, which can
// double a table late in the run.
static const struct {
    const char* name;
    long slack;
} gauges[GAUGES] = {[OWN_HEAP] = {"bytes of kakan's heap", 32 << 10},
                    [WHOLE_HEAP] = {"bytes of the whole heap", 2 << 20},
                    [RETAINED] = {"retained bytes", 16 << 10},
                    [GPU] = {"bytes on the GPU", 16 << 10},
                    [RESOURCES] = {"resources", 0},
                    [THREADS] = {"threads", 0},
                    [FILES] = {"open files", 0}};

static void measure(long values[GAUGES]) {
    kakan_stats stats = {.struct_size = sizeof stats};
    OK(kakan_context_get_stats(context, &stats));
    const struct mallinfo2 heap = mallinfo2();
    values[OWN_HEAP] = (long)stats.heap_bytes;
    values[WHOLE_HEAP] = (long)(heap.uordblks + heap.hblkhd);
    values[RETAINED] = (long)stats.retained_bytes;
    values[GPU] = (long)stats.gpu_bytes;
    values[RESOURCES] = (long)stats.resources;
    values[THREADS] = count_entries("/proc/self/task");
    values[FILES] = count_entries("/proc/self/fd");
}

// Whether the last quarter of the run comes down to the top of its first half.
static bool is_flat(long values[STRETCHES][GAUGES], int gauge, long slack) {
    for (int late = STRETCHES * 3 / 4; late < STRETCHES; late++)
        for (int early = 0; early < STRETCHES / 2; early++)
            if (values[late][gauge] <= values[early][gauge] + slack) return true;
    return false;
}

void stays_flat(const char* what, void (*step)(void), long steps, long bytes_per_step) {
    long values[STRETCHES][GAUGES];
    const long each = (steps + STRETCHES - 1) / STRETCHES;
    for (int stretch = 0; stretch < STRETCHES; stretch++) {
        for (long left = each; left > 0; left--) {
            will_measure = left == 1;
            step();
        }
        measure(values[stretch]);
    }
    printf("%ld times %s:\n", each * STRETCHES, what);
    bool has_grown = false;
    for (int gauge = 0; gauge < GAUGES; gauge++) {
        // Three stretches lie between the first half and the last quarter.
        const long allowance = gauge == WHOLE_HEAP ? 3 * each * bytes_per_step : 0;
        const bool grows = !is_flat(values, gauge, gauges[gauge].slack + allowance);
        printf("  %s:", gauges[gauge].name);
        for (int stretch = 0; stretch < STRETCHES; stretch++) printf(" %ld", values[stretch][gauge]);
        puts(grows ? ", which grows" : "");
        has_grown |= grows;
    }
    fflush(stdout);
    CHECK(!has_grown);
}
