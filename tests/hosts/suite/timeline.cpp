// Timelines through the built library. Their property tests are in src/timeline.

#include <xmmintrin.h>

#include <limits>

#include "swap.hpp"
#include "world.hpp"

namespace {

using Ids = std::vector<uint64_t>;
using Layer = kakan::TimelineLayer;

kakan_waypoint at(int64_t time, float x, float y = 0, float size = 0) {
    return {time, {{x, y, 0}, {}, {size, size, size}}};
}

// Builds a descriptor, and holds what that points to.
class Object {
public:
    Object& wake(int64_t time) { return desc_.wake_time = time, with(KAKAN_OBJECT_WAKE_TIME); }
    Object& kind(uint32_t kind) { return desc_.kind = kind, with(KAKAN_OBJECT_KIND); }
    Object& radius(float radius) { return desc_.radius = radius, with(KAKAN_OBJECT_RADIUS); }
    Object& look(kakan_visual visual, std::optional<Color> color = {}) {
        if (color) value_ = color->floats(), desc_.value = value_.data();
        return desc_.visual = visual, with(KAKAN_OBJECT_LOOK);
    }
    Object& plan(std::vector<kakan_waypoint> waypoints) {
        waypoints_ = std::move(waypoints), desc_.waypoints = waypoints_.data();
        desc_.waypoint_count = uint32_t(waypoints_.size()), desc_.waypoint_stride = sizeof(kakan_waypoint);
        return with(KAKAN_OBJECT_PLAN);
    }
    template <class State>
    Object& state(const State& state) {
        return desc_.state = &state, desc_.state_size = sizeof state, with(KAKAN_OBJECT_STATE);
    }
    operator kakan_object_desc() const { return desc_; }

private:
    Object& with(uint32_t field) { return desc_.fields |= field, *this; }

    kakan_object_desc desc_ = kakan::desc<kakan_object_desc>();
    std::array<float, 4> value_{};
    std::vector<kakan_waypoint> waypoints_;
};

kakan_timeline_query_desc sweep(int64_t from, int64_t to, float x, float travel, float radius) {
    auto query = kakan::desc<kakan_timeline_query_desc>();
    query.from_time = from, query.to_time = to, query.radius = radius;
    query.position[0] = x, query.travel[0] = travel;
    return query;
}

// An object's state is how far it goes along X in 100 ms.
const auto walk = [](const kakan_think& think) {
    const float x = think.pose.position[0], step = *static_cast<const float*>(think.state);
    const int64_t next = think.time + 100;
    Layer(think).set(think.id, Object().plan({at(think.time, x), at(next, x + step)}).wake(next));
};

float x_of(Layer layer, uint64_t id, double time) { return layer.pose(id, time).value().position[0]; }

} // namespace

CASE(null, a_think_finds_a_collision_and_wakes_the_other_object_in_mid_flight) {
    auto desc = kakan::desc<kakan_timeline_desc>();
    desc.time = -50;
    kakan::Timeline timeline(desc);
    const Layer world = timeline.layer(0);
    const std::array<uint8_t, 65536> bones{{1, 2, 3}};
    const uint64_t target =
        world.spawn(Object().kind(2).radius(1).state(bones).plan({at(0, 0), at(500, 50)}).wake(500));
    const uint64_t shot = world.spawn(Object().kind(1).wake(200));
    std::vector<kakan_think> thinks;
    const auto rules = [&](const kakan_think& think) {
        thinks.push_back(think);
        if (think.id == shot) {
            CHECK(world.query(sweep(200, 200, 30, 100, 0)).empty());
            for (const uint64_t hit : world.query(sweep(200, 200, 10, 100, 0))) world.wake(hit, think.time);
            world.spawn(Object().kind(4).wake(201));
        }
        world.kill(think.id);
        if (think.id == target) CHECK(std::memcmp(think.state, bones.data(), bones.size()) == 0);
    };
    timeline.set_rules(rules);
    const kakan_object_info info = world.find(target).value();
    CHECK(info.kind == 2 && info.radius == 1 && info.wake_time == 500 && info.state_size == bones.size());
    CHECK(x_of(world, target, 2.5) == 0.25f && !world.pose(shot, 0));
    world.advance(1000);
    CHECK_EQ(thinks.size(), 3);
    CHECK(thinks[0].id == shot && !thinks[0].is_early && thinks[0].state_size == 0);
    CHECK(thinks[1].id == target && thinks[1].is_early && thinks[1].pose.position[0] == 20);
    CHECK(thinks[1].time == 200 && thinks[1].last_time == -50 && thinks[1].state_size == bones.size());
    CHECK(thinks[2].kind == 4 && thinks[2].time == 201 && thinks[2].last_time == 200);
    CHECK(world.info().time == 1000 && world.info().objects == 0 && !world.find(target));
}

CASE(null, a_late_input_is_replayed_through_a_layer_that_copies_only_what_it_touches) {
    kakan::Timeline timeline;
    timeline.set_rules(walk);
    const Layer confirmed = timeline.layer(0);
    const uint64_t player = confirmed.spawn(Object().state(10.0f).wake(0));
    for (int rock = 0; rock < 1000; rock++) confirmed.spawn(Object().plan({at(0, float(rock), 9)}));
    confirmed.advance(150);
    Layer ahead = confirmed.fork();
    CHECK(ahead.info().copies == 0 && ahead.find(player)->holder == 0 && ahead.info().layer_count == 2);
    ahead.advance(300);
    CHECK_EQ(x_of(ahead, player, 300), 30);

    ahead = confirmed.fork();
    ahead.advance(160), ahead.set(player, Object().state(-10.0f)), ahead.wake(player, 160);
    ahead.advance(300);
    CHECK(x_of(ahead, player, 300) == 2 && confirmed.state<float>(player) == 10);
    CHECK(ahead.info().copies == 1 && ahead.info().objects == 1001 && ahead.info().thinks == 2);

    confirmed.kill(2);
    CHECK(ahead.find(2)->holder == 1 && ahead.find(3)->holder == 0);
    const Ids all = ahead.query(sweep(300, 300, 0, 0, 2000));
    CHECK(all.size() == 1001 && std::is_sorted(all.begin(), all.end()));
    ahead.drop();
    CHECK_THROWS(ahead.info(), KAKAN_ERROR_OUT_OF_RANGE, "layer is 1, but the highest is 0");
}

CASE(null, mistakes_with_a_timeline_have_names_and_trap_no_host) {
    kakan::Timeline timeline;
    const Layer world = timeline.layer(0);
    const uint64_t id = world.spawn(Object().state(7.0).wake(20));
    CHECK_THROWS(world.advance(10), KAKAN_ERROR_NO_CALLBACK, "has no callback");
    const unsigned masks = _MM_MASK_INEXACT | _MM_MASK_UNDERFLOW | _MM_MASK_DENORM;
    const auto wake_again = [&](const kakan_think& think) {
        CHECK_EQ(_MM_GET_EXCEPTION_MASK(), masks);
        world.wake(think.id, think.time);
    };
    timeline.set_rules(wake_again);
    _MM_SET_EXCEPTION_MASK(masks);
    CHECK_THROWS(world.advance(30), KAKAN_ERROR_ENDLESS_WAKE, "at 20 ms; object 1");
    CHECK_THROWS(world.advance(19), KAKAN_ERROR_IN_THE_PAST, "time is 19 ms, but the layer is at 20");
    CHECK_THROWS(world.set(id, Object().wake(19)), KAKAN_ERROR_IN_THE_PAST, "wake_time is 19");
    CHECK_THROWS(world.advance(INT64_MAX), KAKAN_ERROR_LIMIT, "time is 9223372036854775807");
    CHECK_THROWS(world.wake(9, 20), KAKAN_ERROR_OBJECT_DEAD, "object 9 was never spawned");
    CHECK_THROWS(world.state<float>(id), KAKAN_ERROR_OUT_OF_RANGE, "object 1 has 8 bytes");
    const float nan = std::numeric_limits<float>::quiet_NaN(), most = std::numeric_limits<float>::max();
    CHECK_THROWS(world.set(id, Object().radius(nan)), KAKAN_ERROR_INVALID_VALUE, "radius is NaN");
    CHECK_THROWS(world.spawn(Object().plan({at(0, nan)})), KAKAN_ERROR_INVALID_VALUE, "waypoints[0]");
    CHECK_THROWS(world.pose(id, nan), KAKAN_ERROR_INVALID_VALUE, "time is NaN");
    CHECK_THROWS(world.query(sweep(1, 0, 0, 0, 0)), KAKAN_ERROR_INVALID_VALUE, "to_time is 0");
    world.set(id, Object().radius(most).plan({at(0, -most), at(1, most)}).wake(INT64_MAX));
    CHECK(world.query(sweep(0, 9, most, most, most)) == Ids{id});
    world.advance(30);
    _MM_SET_EXCEPTION_MASK(_MM_MASK_MASK);

    kakan_object_desc unknown = Object();
    unknown.fields = 64;
    CHECK_THROWS(world.spawn(unknown), KAKAN_ERROR_UNKNOWN_ENUM, "fields");
    const kakan_timeline gone = kakan::Timeline().handle();
    CHECK_THROWS(Layer(gone, 0).info(), KAKAN_ERROR_STALE_HANDLE, "timeline");
    CHECK_EQ(kakan_timeline_destroy({}), KAKAN_ERROR_NULL_HANDLE);
}

CASE(null, a_think_cannot_reenter_its_timeline_and_nor_can_another_thread) {
    kakan::Timeline timeline, other;
    const Layer world = timeline.layer(0), ahead = world.fork();
    world.spawn(Object().wake(1));
    const auto rules = [&](const kakan_think&) {
        CHECK_THROWS(ahead.advance(5), KAKAN_ERROR_REENTERED, "is advancing");
        CHECK_THROWS(world.fork(), KAKAN_ERROR_REENTERED, "is advancing");
        CHECK_THROWS(ahead.drop(), KAKAN_ERROR_REENTERED, "is advancing");
        CHECK_THROWS(timeline.set_callback(nullptr, nullptr), KAKAN_ERROR_REENTERED, "is advancing");
        CHECK_EQ(kakan_timeline_destroy(timeline), KAKAN_ERROR_REENTERED);
        std::thread([&] {
            CHECK_THROWS(world.info(), KAKAN_ERROR_WRONG_THREAD, "another thread");
            CHECK_EQ(kakan_timeline_destroy(timeline), KAKAN_ERROR_WRONG_THREAD);
            other.layer(0).spawn(Object());
        }).join();
    };
    timeline.set_rules(rules);
    world.advance(1);
    std::thread([&] { CHECK_EQ(world.info().thinks, 1); }).join();
}

CASE(null, a_timeline_loses_its_callback_with_the_module_that_has_it) {
    kakan::Timeline timeline;
    const Layer world = timeline.layer(0);
    world.spawn(Object().wake(1)), world.spawn(Object().wake(2));
    int counter = 0;
    const auto open = [&](const char* path) {
        write_file("game.so", read_file(path));
        kakan::Module module("game.so");
        timeline.set_callback(module.find<void(const kakan_think*, void*)>("plugin_think"), &counter);
        return module;
    };
    kakan::Module game = open(HOSTS "/libplugin1.so");
    world.advance(1);
    game = {};
    CHECK_THROWS(world.advance(2), KAKAN_ERROR_NO_CALLBACK, "module was unloaded");
    game = open(HOSTS "/libplugin2.so");
    world.advance(2);
    CHECK_EQ(counter, 3);
}

CASE(draws, a_layer_is_drawn_between_ticks_with_one_draw_for_each_visual) {
    Scene scene(64, 32);
    kakan::Timeline timeline;
    const Layer world = timeline.layer(0);
    Picture expected(64, 32, black);
    for (int row = 0; row < 8; row++) {
        const float y = 4.0f * float(row);
        Object object;
        object.kind(row == 7 ? 2 : 1).plan({at(0, 0, y, 2), at(1, 40, y, 6)});
        world.spawn(row % 2 ? object.look(scene.quad, red) : object.look(scene.other));
        if (row < 6) expected.fill(10, 4 * row, 3, 3, row % 2 ? red : white);
    }
    const Layer ahead = world.fork();
    ahead.set(7, Object().look(scene.quad, green).plan({at(0, 50, 20, 8)}));
    CHECK_THROWS(ahead.draw(scene.recorder, 0), KAKAN_ERROR_NO_TARGET, "no target");
    scene.target();
    ahead.draw(scene.recorder, 0.25, 1);
    const Picture picture = scene.frame();
    CHECK_EQ(scene.stats().instances, 7);
    CHECK_DRAWS(scene, 2);
    CHECK_SAME(picture, expected.fill(50, 20, 8, 8, green));
    // Zeros are a value like any other.
    ahead.set(7, Object().look(scene.quad, nothing));
    scene.target(), ahead.draw(scene.recorder, 0.25, 1);
    CHECK_SAME(scene.frame(), expected.fill(50, 20, 8, 8, nothing));
}

CASE(swaps_once, a_timeline_goes_on_in_the_new_build_with_its_layers_and_callback) {
    Scene scene(8, 8);
    kakan::Timeline timeline;
    const kakan_timeline gone = kakan::Timeline().handle();
    timeline.set_rules(walk);
    const Layer confirmed = timeline.layer(0);
    const uint64_t player = confirmed.spawn(Object().state(10.0f).wake(0)),
                   rock = confirmed.spawn(Object().plan({at(0, 500)}));
    const uint64_t victim = confirmed.spawn(Object().plan({at(0, 500)}));
    confirmed.advance(150);
    const Layer ahead = confirmed.fork();
    ahead.kill(victim), ahead.set(player, Object().state(20.0f));
    swap_builds(scene);
    CHECK(ahead.info().copies == 1 && ahead.find(rock)->holder == 0);
    CHECK(ahead.query(sweep(0, 0, 500, 0, 1)) == Ids{rock} && confirmed.find(victim));
    ahead.advance(300), confirmed.advance(300);
    CHECK(x_of(ahead, player, 300) == 40 && x_of(confirmed, player, 300) == 30);
    CHECK(ahead.spawn(Object()) == victim + 1 && kakan::Timeline().handle().id > gone.id);
}

CASE(null, a_plan_is_read_back_as_it_stands_in_each_layer) {
    kakan::Timeline timeline;
    timeline.set_callback([](auto*, void*) {}, nullptr);
    const Layer base = timeline.layer(0);
    const uint64_t id = base.spawn(Object().plan({at(0, 0), at(100, 10), at(200, 30, 0, 2)}));
    const Layer ahead = base.fork();
    ahead.wake(id, 50), ahead.advance(50);
    const auto whole = base.plan(id), cut = ahead.plan(id);
    CHECK(whole.size() == 3 && whole[2].time == 200 && whole[2].pose.position[0] == 30);
    CHECK(whole[2].pose.scale[1] == 2 && whole[0].pose.scale[1] == 1 && whole[0].pose.rotation[3] == 1);
    CHECK(cut.size() == 2 && cut[1].time == 50 && cut[1].pose.position[0] == 5);
    CHECK(base.plan(base.spawn(Object())).empty());

    // As a host with a newer header has them, and with too little room.
    struct {
        kakan_waypoint known;
        uint64_t newer = 7;
    } room[3];
    uint32_t count = 0;
    const auto read = [&](uint32_t stride) {
        kakan::check(kakan_object_read_plan(timeline, 0, id, &room[0].known, 2, stride, &count));
    };
    CHECK_THROWS(read(0), KAKAN_ERROR_STRUCT_SIZE, "stride of waypoints is 0");
    read(sizeof room[0]);
    CHECK(count == 3 && room[1].known.time == 100 && room[1].newer == 0 && room[2].newer == 7);
    base.kill(id);
    CHECK_THROWS(base.plan(id), KAKAN_ERROR_OBJECT_DEAD, "object 1");
}
