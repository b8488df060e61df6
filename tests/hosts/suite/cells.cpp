// How worlds load: requests, loaders, budgets and events.

#include "cells.hpp"

#include <filesystem>
#include <mutex>
#include <set>

#include "swap.hpp"
#include "world.hpp"

namespace {

using namespace std::chrono_literals;

constexpr kakan_place middle{{}, 5, 0, 5};

// The masks of one tile of a cell: connected, and then walls.
int masks(const kakan::World& world, kakan_cell cell, int x, int y) {
    const kakan_rect area{x, y, 1, 1};
    uint8_t connected = 0, walls = 0;
    kakan::check(kakan_tilemap_read(world.info(cell).tiles, &area, nullptr, &connected, &walls, 1));
    return connected << 8 | walls;
}

void answer_tiles(const kakan_cell_request& request) {
    const uint32_t kinds[] = {1, 1, 1, 1};
    auto tiles = kakan::desc<kakan_tilemap_desc>();
    tiles.width = tiles.height = 2, tiles.kinds = kinds;
    auto desc = cell_desc();
    desc.tiles = &tiles, kakan::answer(request, desc);
}

} // namespace

CASE(null, nine_cells_load_by_default_and_events_tell_of_loads_unloads_and_shifts) {
    Scene scene(8, 8);
    auto desc = kakan::desc<kakan_world_desc>();
    desc.cell_size = 10;
    kakan::World world(scene.context, desc);
    CHECK(!world.take_request());
    kakan_place place = world.observe({{}, -15, 2, 5});
    CHECK(place.cell.column == -2 && place.x == 5 && place.y == 2);
    CHECK_EQ(world.info({-2, 0}).state, KAKAN_CELL_WAITING);
    serve(world, [](auto& request) {
        auto cell = cell_desc(request.cell.row < 0 ? KAKAN_ANSWER_ABSENT : KAKAN_ANSWER_LOADED);
        cell.data = &request.cell.column, cell.data_size = 8, kakan::answer(request, cell);
    });
    CHECK_EQ(take_events(scene, KAKAN_EVENT_CELL_LOADED).size(), 6);
    CHECK(world.info({-2, -1}).state == KAKAN_CELL_ABSENT && world.info({0, 0}).state == KAKAN_CELL_UNWANTED);
    CHECK(world.data({-3, 1}) == bytes_of(std::vector<int64_t>{-3}) && world.data({0, 0}).empty());
    CHECK(world.progress().ready == 9 && world.progress().resident_cells == 6);

    place.x += 6, place = world.observe(place);
    const kakan_event shift = take_events(scene, KAKAN_EVENT_ORIGIN_SHIFTED).at(0);
    CHECK(shift.visual.id == world.handle().id && shift.cell.column == -1 && shift.shift.column == 1 &&
          shift.shift.row == 0);
    CHECK_EQ(world.info({-3, 0}).state, KAKAN_CELL_RESIDENT);
    place.x += 2, world.observe(place);
    const auto gone = take_events(scene, KAKAN_EVENT_CELL_UNLOADED);
    CHECK(gone.size() == 2 && gone[0].cell.column == -3 && gone[1].cell.column == -3);
}

CASE(null, places_convert_by_the_shortest_way_round) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({1}), 7, 0));
    const int64_t far = -5000000000000000005;
    const kakan_place here = world.observe({{-7, far}, 1, 0, 2}, nullptr, 3), there{{6, far + 1}, 8, 4, 3};
    CHECK((world.measure(here, there) == std::array<double, 3>{-3, 4, 11}));
    CHECK((world.to_local(there, 3) == std::array<float, 3>{-2, 4, 13}));
    const kakan_place back = world.from_local({-2, 4, 13}, 3), moved = world.rebased({{}, -1, 0, 1e15 + 2.5});
    CHECK(back.cell.column == 6 && back.cell.row == far + 1 && back.x == 8 && back.z == 3);
    CHECK(moved.cell.column == 6 && moved.cell.row == 100000000000000 && moved.z == 2.5);
    CHECK_THROWS(world.to_local(there), KAKAN_ERROR_INVALID_VALUE, "no observer 0");
    // Once round is a shift, though it ends where it began.
    world.observe({here.cell, 71, 0, 2}, nullptr, 3);
    const kakan_event shift = take_events(scene, KAKAN_EVENT_ORIGIN_SHIFTED).at(0);
    CHECK(shift.number == 3 && shift.cell.column == 0 && shift.shift.column == 7);
}

CASE(null, a_coarse_cell_stays_until_the_fine_one_is_ready_and_a_late_answer_is_harmless) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({0, 1})));
    world.observe(middle), serve(world);
    world.observe({{1, 0}, 5, 0, 5});
    const kakan_cell_request fine = world.take_request().value();
    CHECK(fine.cell.column == 1 && fine.lod == 0 && kakan::is_wanted(fine));
    CHECK(world.info({1, 0}).state == KAKAN_CELL_RESIDENT && world.info({1, 0}).lod == 1);
    CHECK(answer_hills(fine) && !answer_hills(fine));
    scene.context.submit({});
    CHECK_EQ(world.info({1, 0}).lod, 0);

    const kakan_cell_request late = world.take_request().value();
    world.observe({{50, 0}, 5, 0, 5}), world.observe({{1, 0}, 5, 0, 5});
    CHECK(!kakan::is_wanted(late) && !answer_hills(late));
    CHECK_EQ(world.progress(1).resident_cells, 0);
    const kakan_cell_request orphan = world.take_request().value();
    CHECK_EQ(world.info(orphan.cell).state, KAKAN_CELL_LOADING);
    world = {};
    CHECK(!answer_hills(orphan));
}

CASE(null, a_failure_is_told_and_tried_again_later) {
    Scene scene(8, 8);
    kakan_residency residency = rings({0});
    residency.retry_delay = 0.2f;
    kakan::World world(scene.context, world_desc(10, residency));
    world.observe({{4, -2}, 5, 0, 5});
    auto failure = cell_desc(KAKAN_ANSWER_FAILED);
    failure.message = "100% {broken}";
    const auto start = std::chrono::steady_clock::now();
    kakan::answer(world.take_request().value(), failure);
    CHECK(world.progress(KAKAN_WAIT_FOREVER).failed == 1 && world.info({4, -2}).state == KAKAN_CELL_FAILED);
    // A mistake in an answer is a failure too, so the cell is not left waiting.
    const kakan::Image no_number = heights_of(4, [](double x, double) { return x > 0.9 ? NAN : 0; });
    CHECK_THROWS(answer_with(world.take_request(KAKAN_WAIT_FOREVER).value(), no_number),
                 KAKAN_ERROR_INVALID_VALUE, "cell 4,-2: the height at 3,0 is NaN");
    answer_hills(world.take_request(KAKAN_WAIT_FOREVER).value());
    CHECK(std::chrono::steady_clock::now() - start >= 600ms && world.progress(1).ready == 1);
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_CELL_FAILED, KAKAN_ERROR_RESOURCE_FAILED),
              "cell 4,-2: 100% {broken}");
    scene.take_fault(KAKAN_EVENT_CELL_FAILED, KAKAN_ERROR_INVALID_VALUE);
}

CASE(null, a_prefetch_readies_a_teleport_and_observers_share_cells) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({1})));
    const kakan_place goal{{1000, 1000}, 5, 0, 5};
    world.observe(middle), world.observe({{1, 0}, 5, 0, 5}, nullptr, 15);
    CHECK_EQ(serve(world), 12);
    CHECK_THROWS(world.progress(KAKAN_WAIT_FOREVER, goal), KAKAN_ERROR_INVALID_VALUE,
                 "no observer or prefetch");
    world.prefetch(goal);
    for (uint32_t ready = 0; ready < 9; ready++) {
        // A loading screen that never submits gets on too.
        world.progress(0, goal);
        CHECK(world.progress(0, goal).ready == ready && world.progress(0, goal).wanted == 9);
        answer_hills(world.take_request().value());
    }
    world.observe(goal), world.remove_observer(15);
    CHECK(serve(world) == 0 && world.progress().resident_cells == 9);
    world.observe(middle);
    CHECK_EQ(world.progress().resident_cells, 0);
}

CASE(own, uploads_keep_to_their_budget_and_memory_to_its_own) {
    Scene scene(8, 8);
    kakan_residency residency = rings({1, 2});
    residency.upload_budget = 200000;
    kakan::World world(scene.context, world_desc(10, residency));
    const Loader load = [](auto& request) {
        answer_with(request, heights_of((128 >> 2 * request.lod) + 1, [](double x, double) { return x; }));
    };
    const kakan_place eye = world.observe(middle);
    while (const auto request = world.take_request()) load(*request);
    int frames = 0;
    for (uint64_t before = 0; world.progress().ready < 25; frames++) {
        view(scene, world, eye, 0, -1.5f), scene.frame();
        // The rims of the cells next door come on top.
        const uint64_t sent =
            scene.stats().uploaded_bytes - std::exchange(before, scene.stats().uploaded_bytes);
        CHECK(sent < 200000 + 5 * 36000);
    }
    const uint64_t all = world.progress().resident_bytes;
    CHECK(frames > 30 && frames < 80 && scene.stats().gpu_bytes < all * 2 + (32 << 20));
    residency.memory_budget = all * 3 / 4, world.set_residency(residency), serve(world, load);
    CHECK(world.progress().resident_bytes <= all * 3 / 4 && world.progress().resident_cells == 25);
    CHECK(world.info({1, 1}).lod == 1 && world.info({0, -1}).lod == 0);
}

CASE(null, a_steady_frame_of_a_world_allocates_nothing_and_one_with_nothing_in_view_still_clears) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({1, 2})));
    kakan_place eye = world.observe({{}, 5, 9, 5});
    view(scene, world, eye, 0, 0.5f), scene.context.submit({scene.recorder}), scene.context.render();
    CHECK(scene.stats().targets == 1 && scene.stats().draw_calls == 0);
    serve(world);
    uint64_t allocations = 0;
    for (int frame = 0; frame < 20; frame++) {
        allocations = frame == 10 ? scene.stats().heap_allocations : allocations;
        eye.x += 0.01, view(scene, world, world.observe(eye), 0, 0.5f);
        scene.context.submit({scene.recorder}), scene.context.render();
    }
    CHECK_EQ(scene.stats().heap_allocations, allocations);
    CHECK(scene.stats().jobs > 4 && scene.stats().jobs < 25);
}

CASE(null, loading_or_editing_the_cell_next_door_updates_border_and_diagonal_masks) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({1}), 3, 0));
    world.observe(middle);
    std::vector<kakan_cell_request> requests;
    serve(world, [&](auto& request) { requests.push_back(request); });
    const auto load = [&](int64_t column, int64_t row) {
        for (const auto& request : requests)
            if (request.cell.column == column && request.cell.row == row) answer_tiles(request);
        world.progress(1);
    };
    const int own = KAKAN_NEIGHBOR_E | KAKAN_NEIGHBOR_SE | KAKAN_NEIGHBOR_S,
              west = KAKAN_NEIGHBOR_W | KAKAN_NEIGHBOR_SW;
    load(0, 0);
    CHECK_EQ(masks(world, {}, 0, 0), own << 8);
    load(2, 0);
    CHECK_EQ(masks(world, {}, 0, 0), (own | west) << 8);
    load(2, -1);
    CHECK_EQ(masks(world, {}, 0, 0), (own | west | KAKAN_NEIGHBOR_NW) << 8);
    kakan::check(kakan_tilemap_set_tile(world.info({-1, -1}).tiles, 1, 1, 2));
    CHECK_EQ(masks(world, {}, 0, 0), (own | west) << 8 | KAKAN_NEIGHBOR_NW);
    world.observe({{0, 1}, 5, 0, 5});
    CHECK_EQ(masks(world, {}, 0, 0), (own | west) << 8);
}

CASE(null, loads_less_unloads_are_the_resident_cells_after_1000_steps_over_a_border) {
    for (const float hysteresis : {0.0f, -1.0f}) {
        Scene scene(8, 8);
        Loader slow = [](auto& request) { std::this_thread::sleep_for(300us), answer_hills(request); };
        kakan_residency residency = rings({1, 2});
        residency.hysteresis = hysteresis;
        kakan::World world(scene.context, world_desc(10, residency));
        const kakan_loader_desc loader = callback_desc(slow, 3);
        world.set_loader(&loader);
        for (int step = 0; step < 1000; step++) {
            view(scene, world, world.observe({{}, step % 2 ? 10.5 : 9.5, 9, 5}), 0, 1);
            scene.context.submit({scene.recorder}), scene.context.render();
            std::this_thread::sleep_for(step % 50 ? 100us : 3ms);
        }
        const kakan_world_progress progress = world.progress(KAKAN_WAIT_FOREVER);
        scene.context.flush();
        const int loads = scene.count_events(KAKAN_EVENT_CELL_LOADED);
        CHECK_EQ(uint64_t(loads - scene.count_events(KAKAN_EVENT_CELL_UNLOADED)), progress.resident_cells);
        CHECK(progress.ready == 25 && (hysteresis < 0 ? progress.resident_cells == 25 : loads <= 36));
        world = {};
        scene.context.flush();
        CHECK_EQ(scene.stats().resources, 3);
    }
}

CASE(null, destroying_a_world_or_its_context_in_mid_load_is_safe) {
    for (int round = 0; round < 60; round++) {
        auto scene = std::make_unique<Scene>(8, 8);
        std::atomic<int> inside = 0, calls = 0;
        Loader slow = [&](auto& request) {
            inside++, calls++, std::this_thread::sleep_for(1ms);
            if (round % 3 == 2) kakan_world_destroy(request.world);
            answer_hills(request), inside--;
        };
        const kakan_loader_desc loader = callback_desc(slow, 2);
        const kakan_residency residency = rings({3});
        kakan_world_desc desc = world_desc(10, residency);
        desc.loader = &loader;
        kakan::World world(scene->context, desc);
        std::thread own([handle = world.handle()] {
            auto request = kakan::desc<kakan_cell_request>();
            kakan_status status;
            while ((status = kakan_cell_take_request(handle, KAKAN_WAIT_FOREVER, &request)) == KAKAN_OK)
                if (std::this_thread::sleep_for(1ms); !answer_hills(request)) return;
            CHECK_EQ(status, KAKAN_ERROR_STALE_HANDLE);
        });
        world.observe(middle);
        eventually([&] { return calls > (round % 3 == 2 ? 0 : round / 6); });
        if (round % 3 == 0) world = {};
        if (round % 3 == 1) scene->context = {}, scene->take_faults();
        if (round % 3 == 2) own.join(), scene.reset();
        CHECK_EQ(inside.load(), 0);
        if (own.joinable()) own.join();
    }
}

CASE(null, two_loaders_can_replace_their_callback_at_once) {
    Scene scene(8, 8);
    std::atomic<int> inside = 0;
    Loader good = [](auto&request) { answer_hills(request); }, giving_up = [&](auto&request) {
        inside++, eventually([&] { return inside >= 2; });
        const kakan_loader_desc next = callback_desc(good);
        kakan::check(kakan_world_set_loader(request.world, &next)), inside++;
    };
    kakan::World world(scene.context, world_desc(10, rings({1})));
    const kakan_loader_desc loader = callback_desc(giving_up, 2);
    world.set_loader(&loader), world.observe(middle);
    eventually([&] { return inside == 4 && world.progress(KAKAN_WAIT_FOREVER).ready == 9; });
}

CASE(null, destroying_a_context_tells_its_loaders_that_their_cells_are_not_wanted) {
    Scene scene(8, 8);
    std::atomic<bool> is_loading = false;
    Loader endless = [&](auto& request) {
        is_loading = true;
        eventually([&] { return kakan_cell_check_request(&request) == KAKAN_EMPTY; });
    };
    kakan::World world(scene.context, world_desc(10, rings({0})));
    const kakan_loader_desc loader = callback_desc(endless);
    world.set_loader(&loader);
    world.observe(middle);
    eventually([&] { return is_loading.load(); });
    scene.context = {};
    scene.take_faults();
}

CASE(own, frames_go_on_while_a_loader_is_stuck) {
    Scene scene(8, 8);
    std::atomic<bool> is_stuck = false, may_go = false;
    Loader stuck = [&](auto& request) {
        is_stuck = true, eventually([&] { return may_go.load(); }), answer_hills(request);
    };
    kakan::World world(scene.context, world_desc(10, rings({1})));
    const kakan_loader_desc loader = callback_desc(stuck);
    world.set_loader(&loader);
    const kakan_place eye = world.observe({{}, 5, 9, 5});
    eventually([&] { return is_stuck.load(); });
    const auto holes = [&] { return view(scene, world, eye, 0, 1.5f), scene.frame().count(magenta); };
    CHECK_EQ(holes(), 64);
    may_go = true;
    eventually([&] { return holes() == 0; });
}

CASE(null, a_wait_admits_what_has_arrived_while_other_requests_stay_open) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({1})));
    world.observe(middle);
    for (int i = 0; i < 4; i++) answer_hills(world.take_request().value());
    CHECK_EQ(world.progress(1).ready, 4);

    while (const auto request = world.take_request()) answer_hills(*request);
    world.observe({{100, 0}, 5, 0, 5}, nullptr, 1);
    CHECK(world.take_request());
    CHECK_EQ(world.progress(KAKAN_WAIT_FOREVER).ready, 9);
}

CASE(null, a_callback_that_forgets_to_answer_fails_its_cell) {
    Scene scene(8, 8);
    Loader forgetful = [](auto&) {};
    kakan_residency residency = rings({0});
    residency.retry_delay = 100;
    kakan::World world(scene.context, world_desc(10, residency));
    const kakan_loader_desc loader = callback_desc(forgetful);
    world.set_loader(&loader), world.observe(middle);
    CHECK_EQ(world.progress(KAKAN_WAIT_FOREVER).failed, 1);
    world.set_loader(nullptr);
    CHECK_EQ(serve(world), 1);
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_CELL_FAILED, KAKAN_ERROR_INVALID_VALUE), "kakan_cell_answer");
}

CASE(null, a_folder_gives_heights_maps_and_data_and_a_broken_file_is_tried_again) {
    Scene scene(8, 8);
    std::filesystem::create_directory(std::filesystem::u8path("карта мира"));
    const kakan::Image ramp = heights_of(9, [](double x, double) { return x; });
    ramp.converted(KAKAN_FORMAT_RGBA8).write("карта мира/0_0.png");
    ramp.converted(KAKAN_FORMAT_BC4).write("карта мира/-1_0.dds");
    image_of(Picture(9, 9, {51, 51, 51, 255})).write("карта мира/1_0.PNG");
    image_of(Picture(3, 3, white)).write("карта мира/1_0_lod1.png");
    image_of(Picture(2, 2, green)).write("карта мира/0_0.splat.png");
    write_file(
        "карта мира/0_-1.tmx",
        "\xEF\xBB\xBF<?xml version=\"1.0\"?>\r\n<map version=\"1.9\" orientation=\"orthogonal\" width=\"2\" height=\"1\" tilewidth=\"8\" tileheight=\"8\">"
        "<layer name=\"a\" width=\"2\" height=\"1\"><data encoding=\"csv\">3,3</data></layer></map>\r\n");
    write_file("карта мира/1_1.bin", "gold");
    write_file("карта мира/0_1.png", "\x89PNG");
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.folder = "карта мира", loader.height_scale = 100, loader.height_offset = -10;
    kakan_residency residency = rings({0, 1});
    residency.retry_delay = 0.05f;
    kakan::World world(scene.context, world_desc(10, residency));
    world.set_loader(&loader), world.observe(middle);
    const kakan_world_progress progress = world.progress(KAKAN_WAIT_FOREVER);
    CHECK(progress.failed == 1 && progress.resident_cells == 5 &&
          world.info({-1, -1}).state == KAKAN_CELL_ABSENT);
    const auto is_at = [&](int64_t column, float y, float tolerance) {
        return std::abs(world.height({{column, 0}, 5, 0, 5}).value() - y) < tolerance;
    };
    CHECK(is_at(0, 40, 0.3f) && is_at(-1, 40, 2) && is_at(1, 90, 0.01f));
    CHECK(masks(world, {0, -1}, 0, 0) == KAKAN_NEIGHBOR_E << 8 && world.data({1, 1}).size() == 4);
    const uint64_t coarse = world.info({-1, 0}).bytes;
    CHECK(coarse * 2 < world.info({}).bytes);

    // Terrain-RGB of 123.4 metres.
    image_of(Picture(4, 4, {1, 139, 114, 255})).write("карта мира/0_1.png");
    eventually([&] { return world.progress(1).ready == 9; });
    loader.height_coding = KAKAN_HEIGHTS_TERRAIN_RGB, loader.height_scale = 0, loader.height_offset = 0;
    world.set_loader(&loader), world.reload({0, 1}), world.progress(KAKAN_WAIT_FOREVER);
    CHECK(std::abs(world.height({{0, 1}, 5, 0, 5}).value() - 123.4f) < 1e-3f);
    scene.context.flush();
    for (const kakan_event& fault : scene.take_faults()) {
        CHECK(fault.kind == KAKAN_EVENT_CELL_FAILED && fault.status == KAKAN_ERROR_IMAGE_BROKEN &&
              fault.cell.row == 1);
        CHECK_HAS(fault.message, "0_1.png");
    }
    loader.folder = "nowhere";
    CHECK_THROWS(world.set_loader(&loader), KAKAN_ERROR_FILE, "is not a folder");
}

CASE(null, mistakes_with_worlds_are_named) {
    Scene scene(8, 8);
    const auto create = [&](float size, const kakan_residency& residency, int64_t wrap = 0) {
        kakan::World(scene.context, world_desc(size, residency, wrap));
    };
    CHECK_THROWS(create(0, rings({1})), KAKAN_ERROR_INVALID_VALUE, "cell_size is 0");
    CHECK_THROWS(create(NAN, rings({1})), KAKAN_ERROR_INVALID_VALUE, "cell_size is NaN");
    CHECK_THROWS(create(INFINITY, rings({1})), KAKAN_ERROR_LIMIT, "cell_size is inf");
    CHECK_THROWS(create(1, rings({1, 4000000000})), KAKAN_ERROR_LIMIT, "radii[1] is 4000000000");
    CHECK_THROWS(create(1, rings({2, 2})), KAKAN_ERROR_INVALID_VALUE, "radii[1] is 2");
    CHECK_THROWS(create(1, rings({1}), -7), KAKAN_ERROR_INVALID_VALUE, "the wrap -7x0");
    kakan::World world(scene.context, world_desc(10, rings({1})));
    const float no_speed[] = {0, 0, NAN};
    CHECK_THROWS(world.observe({{}, NAN, 0, 0}), KAKAN_ERROR_INVALID_VALUE, "the position is NaN");
    CHECK_THROWS(world.observe({{}, 1e300, 0, 0}), KAKAN_ERROR_OUT_OF_RANGE, "2^52 cells");
    CHECK_THROWS(world.observe(middle, no_speed), KAKAN_ERROR_INVALID_VALUE, "velocity");
    CHECK_THROWS(world.observe(middle, nullptr, KAKAN_MAX_OBSERVERS), KAKAN_ERROR_LIMIT, "observer is 16");
    view(scene, world, middle, 0, 0);
    CHECK_THROWS(scene.context.submit({scene.recorder}), KAKAN_ERROR_INVALID_VALUE, "no observer 0");
    auto look = kakan::desc<kakan_world_look>();
    look.fog_start = 5;
    CHECK_THROWS(world.set_look(look), KAKAN_ERROR_INVALID_VALUE, "fog_start is 5");
    world.observe(middle);
    CHECK_EQ(serve(world), 9);
    view(scene, world, middle, 0, 0);
    world = {};
    CHECK_THROWS(scene.context.submit({scene.recorder}), KAKAN_ERROR_STALE_HANDLE, "a job's visual");
}

CASE(swaps_once, a_swap_lets_loaders_finish_and_they_go_on_in_the_new_build) {
    Scene scene(8, 8);
    std::mutex mutex;
    std::multiset<std::pair<int64_t, int64_t>> asked;
    Loader slow = [&](auto& request) {
        std::this_thread::sleep_for(20ms), answer_hills(request);
        const std::lock_guard lock(mutex);
        asked.insert({request.cell.column, request.cell.row});
    };
    kakan::World world(scene.context, world_desc(10, rings({7}))),
        idle(scene.context, world_desc(10, rings({0})));
    std::thread waiting([&] { answer_hills(idle.take_request(KAKAN_WAIT_FOREVER).value()); });
    const kakan_loader_desc loader = callback_desc(slow, 2);
    world.set_loader(&loader), world.observe(middle);
    swap_builds(scene);
    CHECK(world.progress().ready < 225);
    idle.observe(middle), waiting.join();
    CHECK(world.progress(KAKAN_WAIT_FOREVER).ready == 225 && idle.progress(KAKAN_WAIT_FOREVER).ready == 1);
    world.set_loader(nullptr);
    CHECK_EQ(asked.size(), 225);
}
