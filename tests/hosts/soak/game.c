// The context, and a frame of all the chosen parts.

#include <string.h>

#include "soak.h"

kakan_context context;
kakan_recorder recorder;
kakan_surface surface;
long frame;
bool will_measure;
long events[32];

static const Part* const parts[] = {&basics, &terrain, &planet,  &models, &lights,  &sprites,
                                    &levels, &fonts,   &compute, &passes, &timeline};
#define PARTS (int)(sizeof parts / sizeof *parts)
static bool is_chosen[PARTS];

bool choose_part(const char* name) {
    bool exists = false;
    for (int at = 0; at < PARTS; at++)
        if (!name || strcmp(name, parts[at]->name) == 0) exists = is_chosen[at] = true;
    return exists;
}

static void on_event(const kakan_event* event, void* user) {
    (void)user;
    if (event->kind < sizeof events / sizeof *events) events[event->kind]++;
    if (event->status != KAKAN_OK && event->status != KAKAN_ERROR_LEAK) {
        fprintf(stderr, "frame %ld: %s\n", frame, event->message);
        exit(1);
    }
}

void open_game(uint32_t backend) {
    const kakan_surface_desc screen = {.struct_size = sizeof screen, .width = 32, .height = 32};
    const kakan_context_desc desc = {sizeof desc, backend, KAKAN_CONTEXT_RETAIN, .surface = &screen};
    OK(kakan_context_create(&desc, &context));
    OK(kakan_event_set_callback(context, on_event, NULL));
    OK(kakan_context_get_surface(context, &surface));
    OK(kakan_recorder_create(context, &recorder));
    frame = 0;
    for (int at = 0; at < PARTS; at++)
        if (is_chosen[at]) parts[at]->open();
}

void draw_frame(void) {
    uint32_t chosen = 0;
    for (int at = 0; at < PARTS; at++) {
        if (is_chosen[at]) parts[at]->record();
        chosen += is_chosen[at];
    }
    OK(kakan_frame_submit(context, &recorder, 1, 0));
    for (int at = 0; at < PARTS; at++)
        if (is_chosen[at] && parts[at]->after_submit) parts[at]->after_submit();
    OK(kakan_frame_render(context, 0));
    OK(kakan_context_flush(context));
    for (int at = 0; at < PARTS; at++)
        if (is_chosen[at] && parts[at]->after_render) parts[at]->after_render();
    kakan_stats stats = {.struct_size = sizeof stats};
    OK(kakan_context_get_stats(context, &stats));
    CHECK(stats.draw_calls >= chosen && stats.dropped_jobs == 0);
    frame++;
}

void draw_period(void) {
    for (int left = PERIOD; left > 0; left--) draw_frame();
}
