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

// Each of these takes itself away, and is still in this library after it has called the host.
void plugin_task(const kakan_task_call* call, void* host) {
    kakan_task_destroy(call->task);
    (*(void (**)(void))host)();
    *(void (**)(void))host = 0;
}

void plugin_load(const kakan_cell_request* request, void* host) {
    kakan_world_set_loader(request->world, 0);
    (*(void (**)(void))host)();
    *(void (**)(void))host = 0;
}
