// A game's library, built twice with different NUMBERs. It registers a callback of its own.

#include <kakan.h>

static void count(const kakan_event* event, void* counter) {
    (void)event;
    *(int*)counter += NUMBER;
}

int plugin_start(const kakan_api* api, kakan_context context, int* counter) {
    if (kakan_attach(api) != KAKAN_OK || kakan_event_set_callback(context, count, counter) != KAKAN_OK)
        return -1;
    return NUMBER;
}

void plugin_think(const kakan_think* think, void* counter) {
    (void)think;
    *(int*)counter += NUMBER;
}
