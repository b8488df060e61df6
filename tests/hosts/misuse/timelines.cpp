// Timelines and their objects.

#include <algorithm>

#include "misuse.hpp"

namespace {

// That of the think which this thread is in, or 0.
thread_local uint64_t thinking_in;

// A timeline, one of its layers, and that layer's time.
struct Spot {
    Thing timeline;
    uint32_t layer;
    int64_t now;

    Spot()
        : timeline(find(thinking_in) ? *find(thinking_in) : any(Timeline)), layer(one_in(2) ? 0 : below(3)) {
        kakan_timeline_info info{};
        info.struct_size = sizeof info;
        while (!CALL(timeline_get_info, timeline, layer, &info) && layer > 0) layer--;
        now = info.time, layer = number(layer, layer), timeline = subject(Timeline, timeline);
    }
    int64_t soon() const { return wide_number(now + below(40)); }
    // The model has the latest id as the timeline's width.
    uint64_t object() const {
        return uint64_t(wide_number(timeline.width - below(std::min(timeline.width, 6u))));
    }
};

kakan_object_desc object_desc(const Spot& spot) {
    kakan_object_desc object{};
    object.fields = flags(KAKAN_OBJECT_ALL) | (one_in(2) ? KAKAN_OBJECT_PLAN : 0);
    object.kind = number(0, 3), object.radius = real(0, 4);
    object.visual = one_in(4) ? drawable() : Thing{};
    object.value = maybe(reals(4, 0, 1));
    object.wake_time = spot.soon();
    object.waypoint_count = count(0, 4), object.waypoint_stride = stride(sizeof(kakan_waypoint));
    object.waypoints = array(object.waypoint_count, object.waypoint_stride, [&](uint32_t index) {
        kakan_waypoint point = {wide_number(spot.now + 20 * index + below(20) - 10), {}};
        fill(point.pose.position, -20, 20), fill(point.pose.rotation, -1, 1), fill(point.pose.scale, 0, 2);
        return point;
    });
    object.state = maybe(noise(object.state_size = count(0, 100)));
    return object;
}

// Most thinks cause no other, so that each advance ends.
void on_think(const kakan_think* think, void*) {
    const Callback inside(turn->context, think->id);
    const uint64_t outer = thinking_in;
    thinking_in = think->timeline.id;
    if (inside.may_play() && one_in(2)) play(one_in(5) ? General : Thinking);
    thinking_in = outer;
}

void create_timeline() {
    const kakan_timeline_desc timeline = {0, real(0, 40), wide_number(below(100)),
                                          slips() ? nullptr : on_think, nullptr};
    auto* made = out<kakan_timeline>();
    if (CALL(timeline_create, optional_desc(timeline), made)) keep(Timeline, made->id);
}

void spawn() {
    const Spot spot;
    auto* id = optional_out<uint64_t>();
    if (CALL(object_spawn, spot.timeline, spot.layer, desc(object_desc(spot)), id) && id &&
        find(spot.timeline.id))
        find(spot.timeline.id)->width = uint32_t(*id);
}

kakan_timeline_query_desc query_desc(const Spot& spot) {
    kakan_timeline_query_desc sweep = {
        0, number(0, 3), spot.object(), wide_number(spot.now), spot.soon(), {}, real(0, 30), {}, padding()};
    fill(sweep.position, -20, 20), fill(sweep.travel, -40, 40);
    return sweep;
}

void query() {
    const Spot spot;
    const kakan_timeline_query_desc sweep = query_desc(spot);
    const uint32_t capacity = below(6);
    CALL(timeline_query, spot.timeline, spot.layer, desc(sweep), optional_out<uint64_t>(capacity), capacity,
         out<uint32_t>());
}

void find_contacts() {
    const Spot spot;
    const kakan_timeline_query_desc sweep = query_desc(spot);
    const uint32_t capacity = below(5), step = stride(sizeof(kakan_timeline_contact));
    CALL(timeline_find_contacts, spot.timeline, spot.layer, desc(sweep),
         maybe(static_cast<kakan_timeline_contact*>(output(capacity * step))), capacity, step,
         out<uint32_t>());
}

void read_state() {
    const Spot spot;
    const size_t capacity = slips() ? below(8) : 100;
    CALL(object_read_state, spot.timeline, spot.layer, spot.object(), optional_out<char>(capacity), capacity,
         optional_out<size_t>());
}

void read_plan() {
    const Spot spot;
    const uint32_t capacity = below(5), step = stride(sizeof(kakan_waypoint));
    CALL(object_read_plan, spot.timeline, spot.layer, spot.object(),
         maybe(static_cast<kakan_waypoint*>(output(capacity * step))), capacity, step, out<uint32_t>());
}

// For a call on a layer, whose other arguments use `spot`.
#define ON_LAYER(weight, name, ...)                          \
    {#name, weight, [] {                                     \
         const Spot spot;                                    \
         CALL(name, spot.timeline, spot.layer, __VA_ARGS__); \
     }}

const Move table[] = {
    {"timeline_create", 2, create_timeline},
    DESTROY(1, timeline_destroy, Timeline),
    MOVE(4, timeline_set_callback, subject(Timeline), one_in(8) ? nullptr : on_think, nullptr),
    ON_LAYER(25, timeline_advance, spot.soon()),
    MOVE(8, timeline_fork_layer, subject(Timeline), number(1, 2)),
    MOVE(3, timeline_drop_layer, subject(Timeline), number(1, 2)),
    ON_LAYER(2, timeline_get_info, record<kakan_timeline_info>()),
    {"timeline_query", 15, query},
    {"timeline_find_contacts", 8, find_contacts},
    {"object_spawn", 25, spawn},
    ON_LAYER(20, object_set, spot.object(), desc(object_desc(spot))),
    ON_LAYER(10, object_wake, spot.object(), spot.soon()),
    ON_LAYER(6, object_kill, spot.object()),
    ON_LAYER(4, object_get_info, spot.object(), record<kakan_object_info>()),
    ON_LAYER(8, object_get_pose, spot.object(), wide_real(double(spot.soon()) + 0.5),
             out<kakan_object_pose>()),
    {"object_read_plan", 4, read_plan},
    {"object_read_state", 4, read_state},
};
const Moves moves(Thinking, table);

const Move recording_table[] = {
    ON_LAYER(1, timeline_draw, recorder(), wide_real(double(spot.soon())), number(0, 3)),
};
const Moves recording(Recording, recording_table);

} // namespace
