// Timelines through the built library. Their property tests are in src/timeline.

#ifndef __aarch64__
#include <xmmintrin.h>
#endif

#include <limits>

#include "limits.hpp"
#include "swap.hpp"
#include "world.hpp"

namespace {

// A floating-point mode that is not the default. Few ARM processors can trap, so there it flushes to zero.
#ifdef __aarch64__
constexpr unsigned usual_mode = 0, hosts_mode = 1 << 24;
unsigned float_mode() { return __builtin_aarch64_get_fpcr(); }
void set_float_mode(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
#else
constexpr unsigned usual_mode = _MM_MASK_MASK,
                   hosts_mode = _MM_MASK_INEXACT | _MM_MASK_UNDERFLOW | _MM_MASK_DENORM;
unsigned float_mode() { return _MM_GET_EXCEPTION_MASK(); }
void set_float_mode(unsigned mode) { _MM_SET_EXCEPTION_MASK(mode); }
#endif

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

float size_of(Layer layer, uint64_t id, double time) { return layer.pose(id, time).value().scale[0]; }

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

CASE(null, a_rule_wakes_at_the_first_contact_that_its_query_gives) {
    kakan::Timeline timeline;
    const Layer world = timeline.layer(0);
    const uint64_t wall = world.spawn(Object().kind(2).radius(1).plan({at(0, 90)}));
    // It comes into the way only after a turn, and then head on.
    const uint64_t cart =
        world.spawn(Object().kind(2).radius(1).plan({at(0, 70, 50), at(200, 70), at(1000, -10)}));
    const uint64_t ghost = world.spawn(Object().kind(4).radius(1).plan({at(0, 1)}));
    const uint64_t ball = world.spawn(Object().kind(1).radius(0.5f).wake(0));
    std::vector<int64_t> wakes;
    const auto rules = [&](const kakan_think& think) {
        wakes.push_back(think.time);
        const float x = think.pose.position[0];
        auto way = sweep(think.time, think.time + 1000, x, 100, 0.5f);
        way.kinds = 2;
        const kakan_timeline_contact first = world.contacts(way).at(0);
        CHECK(first.id == cart && first.tick == 443);
        if (first.tick > think.time)
            world.set(ball, Object().plan({at(think.time, x), at(way.to_time, x + 100)}).wake(first.tick));
    };
    timeline.set_rules(rules);

    const auto way = sweep(0, 1000, 0, 100, 0.5f);
    const auto all = world.contacts(way);
    CHECK(all.size() == 3 && all[0].id == ghost && all[1].id == cart && all[2].id == wall);
    CHECK(all[0].tick == 0 && all[0].time == 0 && all[0].share == 0);
    CHECK(std::abs(all[1].time - 442.5) < 1e-9 && std::abs(all[2].share - 0.885) < 1e-9);
    // A host with a longer record, and with room for only the earliest two.
    struct {
        kakan_timeline_contact known;
        uint64_t later = 9;
    } room[3];
    uint32_t count = 0;
    kakan::check(kakan_timeline_find_contacts(timeline, 0, &way, &room[0].known, 2, sizeof room[0], &count));
    CHECK(count == 3 && room[1].known.id == cart && room[1].later == 0 && room[2].later == 9);
    CHECK_THROWS(world.contacts(sweep(1, 0, 0, 0, 0)), KAKAN_ERROR_INVALID_VALUE, "before from_time");

    const Layer ahead = world.fork();
    ahead.kill(ghost), ahead.set(wall, Object().plan({at(0, 11.5f)}));
    CHECK(ahead.contacts(way).at(0).id == wall && ahead.contacts(way).at(0).tick == 100);
    ahead.drop();
    world.advance(2000);
    CHECK(wakes == std::vector<int64_t>({0, 443}));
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
    const auto wake_again = [&](const kakan_think& think) {
        CHECK_EQ(float_mode(), hosts_mode);
        world.wake(think.id, think.time);
    };
    timeline.set_rules(wake_again);
    set_float_mode(hosts_mode);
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
    set_float_mode(usual_mode);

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
    CHECK(whole[2].pose.scale[1] == 2 && whole[0].pose.scale[1] == 0 && whole[0].pose.rotation[3] == 1);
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

CASE(null, a_scale_of_zero_is_nothing_unless_the_plan_gives_no_scale_at_all) {
    kakan::Timeline timeline;
    const Layer world = timeline.layer(0);
    using Sizes = std::array<float, 5>;
    const auto sizes = [&](float first, float second, float third) {
        const uint64_t id =
            world.spawn(Object().plan({at(0, 0, 0, first), at(10, 0, 0, second), at(20, 0, 0, third)}));
        Sizes found;
        for (size_t step = 0; step < found.size(); step++)
            found[step] = size_of(world, id, 5.0 * double(step));
        return found;
    };
    CHECK(sizes(0.5f, 0.25f, 0) == (Sizes{0.5f, 0.375f, 0.25f, 0.125f, 0}));
    CHECK(sizes(0, 0, 4) == (Sizes{0, 0, 0, 2, 4}));
    CHECK(sizes(2, 0, -2) == (Sizes{2, 1, 0, -1, -2}));
    CHECK(sizes(0, 0, 0) == (Sizes{1, 1, 1, 1, 1}));
    CHECK(sizes(-0.0f, -0.0f, -0.0f) == (Sizes{0, 0, 0, 0, 0}));
    const uint64_t flat = world.spawn(Object().plan({{0, {{}, {}, {0, 3, 0}}}}));
    CHECK(size_of(world, flat, 0) == 0 && world.pose(flat, 0)->scale[1] == 3);
}

CASE(null, an_object_that_has_shrunk_to_nothing_stays_so_when_it_plans_on_from_its_pose) {
    kakan::Timeline timeline;
    const auto drift = [](const kakan_think& think) {
        kakan_waypoint next = {think.time + 100, think.pose};
        next.pose.position[0] += 1;
        Layer(think).set(think.id, Object().plan({{think.time, think.pose}, next}).wake(next.time));
    };
    timeline.set_rules(drift);
    const Layer world = timeline.layer(0);
    const uint64_t shrunk = world.spawn(Object().plan({at(0, 0, 0, 1), at(100, 0, 0, 0)}).wake(100));
    const uint64_t woken = world.spawn(Object().plan({at(0, 0, 0, 1), at(100, 0, 0, -1)}));
    world.wake(woken, 50);
    for (const Layer layer : {world.fork(), world}) {
        layer.advance(350);
        CHECK(x_of(layer, shrunk, 350) == 2.5f && size_of(layer, shrunk, 350) == 0);
        CHECK(x_of(layer, woken, 350) == 3 && size_of(layer, woken, 350) == 0);
    }
    CHECK_EQ(size_of(world, world.spawn(Object().plan(world.plan(shrunk))), 350), 0);
    CHECK_EQ(size_of(world, world.spawn(Object().plan({{0, *world.pose(shrunk, 333)}})), 0), 0);
    world.set(shrunk, Object().plan({at(350, 7)}));
    CHECK_EQ(size_of(world, shrunk, 350), 1);
}

CASE(draws, an_object_that_shrinks_to_nothing_is_drawn_smaller_and_then_not_at_all) {
    Scene scene(16, 16);
    kakan::Timeline timeline;
    const Layer world = timeline.layer(0);
    world.spawn(Object().look(scene.quad, red).plan({at(0, 2, 2, 8), at(100, 2, 2, 0)}));
    for (const int side : {8, 4, 0}) {
        scene.target();
        world.draw(scene.recorder, 100 - 12.5 * side);
        CHECK_SAME(scene.frame(), Picture(16, 16, black).fill(2, 2, side, side, red));
    }
}

CASE(null, queries_among_long_plans_find_just_the_objects_that_are_there_at_that_time) {
    kakan::Timeline timeline;
    timeline.set_callback([](auto*, void*) {}, nullptr);
    const Layer world = timeline.layer(0);
    // They follow one another along X, a unit a millisecond and 10 apart.
    for (int64_t id = 1; id <= 500; id++)
        world.spawn(Object().plan({at(10 * id, 0), at(10 * id + 9000, 9000)}));
    for (int64_t time = 5100; time < 9000; time += 100) {
        CHECK(world.query(sweep(time, time, float(time - 700), 0, 1)) == Ids{70});
        CHECK(world.query(sweep(time, time + 15, float(time - 700), 0, 1)) == (Ids{70, 71}));
    }
    CHECK(world.query(sweep(5000, 8000, 4300, 3000, 1)) == Ids{70});
    CHECK_EQ(world.query(sweep(-9, -9, 0, 0, 1)).size(), 500);
    const Layer ahead = world.fork();
    world.wake(70, 6000);
    world.advance(6000);
    CHECK(world.query(sweep(8000, 8000, 5300, 0, 1)) == (Ids{70, 270}));
    CHECK(world.query(sweep(8000, 8000, 7300, 0, 1)).empty());
    CHECK(ahead.query(sweep(8000, 8000, 7300, 0, 1)) == Ids{70});
}

CASE(null, a_steady_timeline_allocates_nothing_and_gives_its_memory_back_after_a_peak) {
    Scene scene(1, 1);
    kakan::Timeline timeline;
    const auto pace = [](const kakan_think& think) {
        const float x = float(think.id);
        const int64_t next = think.time + 40;
        const std::array<float, 30> state{};
        Object object;
        object.plan({at(think.time, x), at(think.time + 20, x + 1), at(next, x)}).state(state).wake(next);
        Layer(think).set(think.id, object);
        CHECK(!Layer(think).query(sweep(think.time, next, x, 0, 2)).empty());
    };
    timeline.set_rules(pace);
    const Layer world = timeline.layer(0);
    for (int count = 0; count < 3000; count++) world.spawn(Object().wake(count % 40));
    world.advance(1000);
    const kakan_stats steady = scene.stats();
    for (int64_t time = 1000; time < 1500; time += 16) world.advance(time);
    CHECK_EQ(scene.stats().heap_allocations, steady.heap_allocations);

    for (int count = 0; count < 200000; count++)
        world.spawn(Object().plan({at(0, float(count), 99)}).wake(9999));
    CHECK_EQ(world.query(sweep(0, 0, 0, 0, 1e6)).size(), 203000);
    const uint64_t peak = scene.stats().heap_bytes - steady.heap_bytes;
    for (uint64_t id = 3001; id <= 203000; id++) world.kill(id);
    CHECK(scene.stats().heap_bytes < steady.heap_bytes + peak / 10);
    world.advance(2000);
    CHECK(world.info().objects == 3000 && world.query(sweep(0, 0, 7, 0, 0.5f)) == Ids{7});
}

#ifdef __linux__
CASE(null, a_timeline_that_runs_out_of_memory_says_so_and_stays_as_it_was) {
    const std::vector<uint8_t> bytes(1 << 24);
    std::vector<kakan_waypoint> path(1 << 16);
    for (size_t index = 0; index < path.size(); index++) path[index] = at(int64_t(index), float(index));
    Object long_plan;
    long_plan.plan(path);
    Object scheduled;
    scheduled.plan({at(0, 1)}).wake(5);
    kakan_object_desc large_state = Object();
    large_state.fields = KAKAN_OBJECT_STATE;
    large_state.state = bytes.data();
    large_state.state_size = bytes.size();
    kakan_object_desc small_state = large_state;
    small_state.state_size = 3000;

    cap_memory(128);
    for (const kakan_object_desc& desc :
         std::initializer_list<kakan_object_desc>{Object(), scheduled, small_state, large_state, long_plan}) {
        kakan::Timeline timeline;
        const Layer world = timeline.layer(0);
        const uint64_t first = world.spawn(Object().kind(1).state(7));
        uint64_t last = first;
        kakan_status status = KAKAN_OK;
        while (status == KAKAN_OK) status = kakan_object_spawn(timeline, 0, &desc, &last);
        CHECK(status == KAKAN_ERROR_OUT_OF_MEMORY && last > first && world.info().objects == last);

        // A layer's copies of them all cannot fit either.
        const kakan_object_desc marked = Object().kind(2);
        uint64_t id = last + 1;
        for (status = kakan_timeline_fork_layer(timeline, 1); status == KAKAN_OK;)
            status = kakan_object_set(timeline, 1, --id, &marked);
        CHECK_EQ(status, KAKAN_ERROR_OUT_OF_MEMORY);
        CHECK(id > last || timeline.layer(1).find(id)->kind == 0);
        kakan_timeline_drop_layer(timeline, 1);

        for (id = last; id > first; id--) world.kill(id);
        CHECK(world.spawn(desc) == last + 1 && world.state<int>(first) == 7);
    }
}
#endif
