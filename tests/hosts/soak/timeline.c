// A timeline whose objects are born, fly over ever new ground, look for contacts and die, with a layer that
// runs ahead.

#include "soak.h"

#define FRAME_MS 16
#define LIFE_MS (10 * FRAME_MS)

static kakan_timeline flights;
static kakan_mesh mesh;

static void die(const kakan_think* think, void* user) {
    OK(kakan_object_kill(think->timeline, think->layer, think->id));
    (void)user;
}

static void open_timeline(void) {
    const kakan_timeline_desc desc = {.struct_size = sizeof desc, .cell_size = 4, .callback = die};
    // The last context has not destroyed it.
    if (flights.id) OK(kakan_timeline_destroy(flights));
    OK(kakan_timeline_create(&desc, &flights));
    mesh = make_dome(2, NULL);
}

static void record(void) {
    const int64_t now = frame * FRAME_MS;
    const float x = (float)frame;
    const kakan_waypoint plan[] = {{now, {.position = {x, 0, 0}}}, {now + LIFE_MS, {.position = {x, 0, 9}}}};
    const kakan_object_desc bird = {sizeof bird,
                                    KAKAN_OBJECT_ALL,
                                    .radius = 1,
                                    .visual = {mesh.id},
                                    .wake_time = now + LIFE_MS,
                                    .waypoint_count = 2,
                                    .waypoint_stride = sizeof *plan,
                                    .waypoints = plan};
    const kakan_timeline_query_desc shot = {sizeof shot, .from_time = now, .to_time = now + FRAME_MS,
                                            .position = {x + 3, 0, 0}, .travel = {-6, 0, 0}};
    kakan_timeline_contact first;
    uint32_t count;
    OK(kakan_timeline_advance(flights, 0, now));
    OK(kakan_object_spawn(flights, 0, &bird, NULL));
    OK(kakan_timeline_find_contacts(flights, 0, &shot, &first, 1, sizeof first, &count));
    CHECK(count > 0);
    OK(kakan_timeline_fork_layer(flights, 1));
    OK(kakan_timeline_advance(flights, 1, now + 2 * FRAME_MS));
    start_3d(20);
    OK(kakan_state_set_matrix(recorder, moved(-x, 0, 0)));
    OK(kakan_timeline_draw(flights, 1, recorder, (double)now, 0));
}

const Part timeline = {"timeline", open_timeline, record, NULL, NULL};
