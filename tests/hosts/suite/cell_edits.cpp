// What the host changes in a world's cells, and a world's loader, through all that can befall them.

#include <filesystem>

#ifdef __linux__
#include <sys/resource.h>
#include <unistd.h>
#endif

#include "cells.hpp"
#include "figures.hpp"
#include "swap.hpp"
#include "world.hpp"

namespace {

using Kinds = std::vector<uint32_t>;

// Cells of one kind of tile, on a floor of voxels. Level 1 is half as fine, and level 2 is empty.
struct Farm {
    kakan::World world;
    uint32_t loaded_kind = 1;
    bool exists = true;

    explicit Farm(Scene& scene, int64_t wrap = 0, const kakan_residency& residency = rings({1, 2, 3}))
        : world(scene.context, world_desc(16, residency, wrap)) {
        go(0);
    }

    void load(const kakan_cell_request& request) const {
        const uint32_t side = 20 >> request.lod, across = request.lod == 0 ? 64 : 32;
        const Kinds kinds(side * side, loaded_kind);
        auto tiles = kakan::desc<kakan_tilemap_desc>();
        tiles.width = tiles.height = side, tiles.kinds = kinds.data();
        const Bytes floor(across * across, 1);
        const kakan_voxels_desc voxels = voxels_desc({0, 0, 0, across, 1, across}, floor);
        auto desc = cell_desc(exists ? KAKAN_ANSWER_LOADED : KAKAN_ANSWER_ABSENT);
        if (request.lod < 2) desc.tiles = &tiles, desc.voxels = &voxels;
        kakan::answer(request, desc);
    }
    void settle() {
        serve(world, [&](auto& request) { load(request); });
    }
    void go(int64_t column) { world.observe({{column, 0}, 8, 0, 8}), settle(); }
    void leave_and_return() { go(50), go(0); }

    kakan::Tilemap map(kakan_cell cell = {}) const { return kakan::Tilemap(world.info(cell).tiles); }
    kakan::Voxels voxels(kakan_cell cell = {}) const { return kakan::Voxels(world.info(cell).voxels); }
    Kinds kinds(kakan_cell cell = {}) const {
        Kinds all(map(cell).info().width * map(cell).info().height);
        map(cell).read(nullptr, all.data(), nullptr, nullptr, all.size());
        return all;
    }
    int walls(int x, int y, kakan_cell cell = {}) const {
        const kakan_rect area{x, y, 1, 1};
        uint8_t mask = 0;
        map(cell).read(&area, nullptr, nullptr, &mask, 1);
        return mask;
    }
    int voxel(int x, int y, int z) const { return voxels().read({x, y, z, 1, 1, 1})[0]; }
};

Kinds with(Kinds kinds, std::initializer_list<size_t> places, uint32_t kind) {
    for (const size_t at : places) kinds.at(at) = kind;
    return kinds;
}

const Kinds fine(400, 1), coarse(100, 1);

// Kinds 1 and 9 connect in it.
void set_joining_style(kakan::Tilemap map) {
    const kakan_tile_kind kinds[] = {{1, KAKAN_SHAPE_BLOCK, 5, {}}, {9, KAKAN_SHAPE_BLOCK, 5, {}}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = kinds, style.kind_count = 2, style.kind_stride = sizeof kinds[0];
    map.set_style(style);
}

void edit(const Farm& farm) {
    const kakan_rect area{15, 19, 3, 1};
    const uint32_t row[] = {7, 0, 7};
    farm.map().set_tile(3, 3, 9), farm.map().write(&area, row, 3);
    // Only one of these two has another kind too.
    const kakan_rect flipped{3, 3, 2, 1};
    const uint8_t flips[] = {KAKAN_TILE_FLIP_DIAGONAL, KAKAN_TILE_FLIP_VERTICAL};
    farm.map().write_flips(&flipped, flips, 2);
    set_joining_style(farm.map());
    // One is dug out, and the others are in chunks that were all air.
    farm.voxels().write({5, 0, 5, 1, 1, 1}, {0}), farm.voxels().write({63, -41, 0, 1, 2, 1}, {2, 2});
}

void check_edited(const Farm& farm) {
    const Kinds row = with(with(Kinds(400, farm.loaded_kind), {395, 397}, 7), {396}, 0);
    CHECK(farm.kinds() == with(with(row, {63}, 9), {64}, 1));
    if (farm.loaded_kind == 1) CHECK_EQ(farm.walls(3, 3), 0);
    Bytes flips(400), expected(400);
    expected[63] = KAKAN_TILE_FLIP_DIAGONAL, expected[64] = KAKAN_TILE_FLIP_VERTICAL;
    farm.map().read_flips(nullptr, flips.data(), flips.size());
    CHECK(flips == expected);
    CHECK(farm.voxel(5, 0, 5) == 0 && farm.voxel(6, 0, 5) == 1);
    CHECK((farm.voxels().read({63, -42, 0, 1, 4, 1}) == Bytes{0, 2, 2, 0}));
}

// `upheaval` comes once with the edited cell resident and its edits new, and once with it far away.
void edits_outlive(Scene& scene, const std::function<void()>& upheaval) {
    Farm farm(scene), other(scene);
    edit(farm), edit(other), other.go(50);
    upheaval();
    farm.leave_and_return(), other.go(0);
    check_edited(farm), check_edited(other);
    CHECK(farm.kinds({1, 0}) == fine);
}

} // namespace

CASE(null, edits_outlive_unloading_other_levels_the_budget_a_reload_and_absence) {
    Scene scene(8, 8);
    Farm farm(scene);
    edit(farm);
    for (const int column : {2, 3, 50}) farm.go(column), farm.go(0), check_edited(farm);
    CHECK(farm.kinds({1, 0}) == fine);

    farm.go(1);
    kakan_residency tight = rings({1, 2, 3});
    tight.memory_budget = 1, farm.world.set_residency(tight);
    CHECK_EQ(farm.world.info({}).state, KAKAN_CELL_UNWANTED);
    farm.world.set_residency(rings({1, 2, 3})), farm.go(0), check_edited(farm);

    farm.exists = false, farm.world.reload({}), farm.settle();
    CHECK_EQ(farm.world.info({}).state, KAKAN_CELL_ABSENT);
    farm.exists = true, farm.loaded_kind = 4, farm.world.reload({}), farm.settle();
    check_edited(farm);
}

CASE(null, an_edit_shows_at_levels_of_other_sizes_and_the_latest_wins) {
    Scene scene(8, 8);
    Farm farm(scene);
    // The first of each is under the middle of a coarse one, and the second is not.
    farm.map().set_tile(3, 3, 9), farm.map().set_tile(8, 0, 8);
    farm.voxels().write({3, 5, 3, 1, 1, 1}, {2}), farm.voxels().write({8, 5, 3, 1, 1, 1}, {2});
    farm.go(2);
    CHECK(farm.kinds() == with(coarse, {11}, 9));
    CHECK(farm.voxel(1, 2, 1) == 2 && farm.voxel(4, 2, 1) == 0);
    // Writing back what was read changes only the one tile.
    const Kinds again = with(farm.kinds(), {11}, 6);
    farm.map().write(nullptr, again.data(), again.size());
    farm.voxels().write({0, -1, 0, 1, 1, 1}, {2});
    farm.go(0);
    CHECK(farm.kinds() == with(with(fine, {42, 43, 62, 63}, 6), {8}, 8));
    CHECK(farm.voxels().read({0, -2, 0, 2, 2, 2}) == Bytes(8, 2) && farm.voxel(2, -1, 0) == 0);
    CHECK(farm.voxel(3, 5, 3) == 2 && farm.voxel(2, 5, 3) == 0 && farm.voxel(8, 5, 3) == 2);
    farm.map().set_tile(2, 2, 1), farm.leave_and_return();
    CHECK(farm.kinds() == with(with(fine, {43, 62, 63}, 6), {8}, 8));
}

CASE(null, an_edit_counts_until_the_moment_that_another_level_takes_over) {
    Scene scene(8, 8);
    kakan_residency slow = rings({0, 1});
    slow.upload_budget = 1;
    Farm farm(scene, 0, slow);
    farm.world.observe({{1, 0}, 8, 0, 8});
    while (const auto request = farm.world.take_request()) farm.load(*request);
    uint32_t kind = 10;
    for (; farm.world.info({}).lod == 0; scene.context.submit({}), scene.context.render()) {
        farm.map().set_tile(1, 1, ++kind);
        farm.voxels().write({1, 1, 1, 1, 1, 1}, {uint8_t(kind)});
    }
    CHECK(kind > 12 && farm.kinds() == with(coarse, {0}, kind) && farm.voxel(0, 0, 0) == int(kind));
}

CASE(null, an_edit_that_is_undone_or_discarded_is_gone) {
    Scene scene(8, 8);
    Farm farm(scene);
    edit(farm), farm.leave_and_return();
    farm.map().write(nullptr, fine.data(), fine.size());
    farm.map().write_flips(nullptr, Bytes(400).data(), 400);
    farm.map().set_style(kakan::desc<kakan_tile_style>());
    farm.voxels().write({63, -41, 0, 1, 2, 1}, {0, 0}), scene.context.submit({}), scene.context.render();
    farm.loaded_kind = 9, farm.leave_and_return();
    CHECK(farm.kinds() == Kinds(400, 9) && farm.voxel(63, -41, 0) == 0 && farm.voxel(5, 0, 5) == 0);
    farm.map().set_tile(3, 3, 1);
    CHECK_EQ(farm.walls(3, 3), 255);

    farm.map({1, 0}).set_tile(0, 0, 2);
    farm.world.discard_edits({});
    CHECK(farm.kinds() == Kinds(400, 9) && farm.voxel(5, 0, 5) == 1);
    farm.map().set_tile(0, 0, 5), farm.leave_and_return();
    CHECK(farm.kinds() == with(Kinds(400, 9), {0}, 5) && farm.voxel(5, 0, 5) == 1);
    CHECK_EQ(farm.kinds({1, 0})[0], 2);
    farm.go(50), farm.world.discard_all_edits(), farm.go(0);
    CHECK(farm.kinds() == Kinds(400, 9) && farm.kinds({1, 0}) == Kinds(400, 9));
}

CASE(null, a_saved_game_can_be_written_over_edits_that_were_just_discarded) {
    Scene scene(8, 8);
    Farm farm(scene);
    edit(farm);
    farm.world.discard_all_edits();
    edit(farm);
    farm.leave_and_return();
    check_edited(farm);
}

CASE(null, links_that_the_host_makes_or_undoes_stay_so) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    Farm farm(scene);
    auto desc = kakan::desc<kakan_tilemap_desc>();
    const Kinds other_kind(400, 3);
    desc.width = desc.height = 20, desc.kinds = other_kind.data();
    kakan::Tilemap cellar(scene.context, desc);
    for (const kakan_cell cell : {kakan_cell{-1, 0}, kakan_cell{1, 1}})
        farm.map(cell).write(nullptr, other_kind.data(), other_kind.size());
    const auto is_wall = [&](int x, int y, int side) { return (farm.walls(x, y) & side) != 0; };
    CHECK(is_wall(0, 5, KAKAN_NEIGHBOR_W) && !is_wall(19, 5, KAKAN_NEIGHBOR_E));

    farm.map().link(KAKAN_NEIGHBOR_W, {});
    farm.map().link(KAKAN_NEIGHBOR_E, farm.map({1, 1}));
    farm.map().link(KAKAN_NEIGHBOR_N, cellar);
    farm.go(50);
    cellar.link(KAKAN_NEIGHBOR_S, {});
    scene.context.save("links.kakan");
    scene.reopen("links.kakan");
    farm.go(0);
    CHECK(!is_wall(0, 5, KAKAN_NEIGHBOR_W) && is_wall(19, 5, KAKAN_NEIGHBOR_E));
    CHECK(!is_wall(5, 0, KAKAN_NEIGHBOR_N));
    farm.world.discard_edits({});
    CHECK(is_wall(0, 5, KAKAN_NEIGHBOR_W) && !is_wall(19, 5, KAKAN_NEIGHBOR_E));
}

CASE(null, a_loader_gives_flips_and_an_infinite_map_keeps_its_margins) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({0})));
    const auto flips_of_home = [&] {
        const kakan::Tilemap map(world.info({}).tiles);
        Bytes flips(map.info().width * map.info().height);
        map.read_flips(nullptr, flips.data(), flips.size());
        return flips;
    };
    const uint32_t kinds[] = {1, 1};
    const Bytes flips{0, KAKAN_TILE_FLIP_VERTICAL};
    auto tiles = kakan::desc<kakan_tilemap_desc>();
    tiles.width = 2, tiles.height = 1, tiles.kinds = kinds, tiles.flips = flips.data();
    auto answer = cell_desc();
    answer.tiles = &tiles;
    world.observe({{}, 5, 0, 5});
    serve(world, [&](auto& request) { kakan::answer(request, answer); });
    CHECK(flips_of_home() == flips);

    write_file("0_0.tmx", "<map orientation='orthogonal' infinite='1' width='3' height='2'><layer>"
                          "<data encoding='csv'><chunk x='1' y='1' width='1' height='1'>2147483649</chunk>"
                          "</data></layer></map>");
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.folder = ".";
    world.set_loader(&loader);
    world.reload({});
    world.progress(KAKAN_WAIT_FOREVER);
    CHECK((flips_of_home() == Bytes{0, 0, 0, 0, KAKAN_TILE_FLIP_HORIZONTAL, 0}));
}

CASE(null, masks_meet_kept_edits_across_the_wrap_and_a_link_with_the_hosts_map_is_kept) {
    Scene scene(8, 8);
    Farm farm(scene, 100);
    auto desc = kakan::desc<kakan_tilemap_desc>();
    const Kinds other_kind(400, 3);
    desc.width = desc.height = 20, desc.kinds = other_kind.data();
    const kakan::Tilemap cellar(scene.context, desc);
    farm.map({-1, 0}).set_tile(19, 5, 2), farm.map().link(KAKAN_NEIGHBOR_N, cellar);
    farm.go(2), farm.go(50), farm.go(100);
    CHECK_EQ(farm.walls(0, 5), KAKAN_NEIGHBOR_W);
    CHECK_EQ(farm.walls(19, 5, {99, 0}), 255);
    CHECK_EQ(farm.walls(5, 0), KAKAN_NEIGHBOR_NW | KAKAN_NEIGHBOR_N | KAKAN_NEIGHBOR_NE);
}

CASE(draws, edited_cells_are_drawn_the_same_when_they_come_back) {
    Scene scene(64, 32);
    Farm farm(scene, 0, rings({1}));
    const Matrix larger{4, 0, 0, 0, 0, 4, 0, 0, 0, 0, 4, 0, 0, 0, 0, 1};
    const auto frame = [&] {
        return look_down(scene, -32, 0), scene.recorder.draw(farm.world, larger.data()), scene.frame();
    };
    const Picture before = frame();
    // A hole in the tiles shows the floor, which a pillar on the border shades on both sides.
    for (int y = 0; y < 4; y++) farm.map().set_tile(0, y, 0), farm.map({-1, 0}).set_tile(19, y, 0);
    farm.voxels({-1, 0}).write({63, 1, 5, 1, 9, 1}, Bytes(9, 2));
    auto style = kakan::desc<kakan_tile_style>();
    style.flags = KAKAN_TILE_STYLE_FLAT, farm.map({-1, 0}).set_style(style);
    const Picture edited = frame();
    CHECK(!edited.difference(before).empty() && edited.at(31, 5) == green);
    CHECK(edited.at(32, 9) == red && !(edited.at(32, 5) == red));
    farm.leave_and_return();
    CHECK_SAME(frame(), edited);
}

CASE(null, edits_take_memory_by_their_number_and_not_by_the_cells_visited) {
    Scene scene(8, 8);
    Farm farm(scene, 0, rings({0}));
    int64_t column = 0;
    const auto walk = [&](bool edits) {
        const uint64_t before = scene.stats().heap_bytes;
        for (int step = 0; step < 200; step++) {
            if (edits) farm.map({column, 0}).set_tile(1, 1, 2);
            if (edits) farm.voxels({column, 0}).write({1, 1, 1, 1, 1, 1}, {2});
            farm.go(++column), scene.context.submit({}), scene.context.render();
        }
        return int64_t(scene.stats().heap_bytes - before) / 200;
    };
    walk(false);
    CHECK(walk(false) < 50);
    CHECK(walk(true) < 2500);
    farm.go(450);
    CHECK_EQ(farm.kinds({450, 0})[21], 2);
}

#ifdef __linux__
CASE(null, edits_that_fill_the_memory_give_an_error_and_none_is_lost) {
    Scene scene(8, 8);
    Farm farm(scene, 0, rings({0}));
    const kakan_voxel_box area{0, 1, 0, 64, 63, 64};
    Bytes noise(64 * 63 * 64);
    std::mt19937 random(1);
    for (uint8_t& kind : noise) kind = uint8_t(random());

    rlimit usual{};
    getrlimit(RLIMIT_AS, &usual);
    const rlim_t used = std::stoul(read_file("/proc/self/statm")) * rlim_t(sysconf(_SC_PAGESIZE));
    const rlimit tight{used + (64 << 20), usual.rlim_max};
    CHECK_EQ(setrlimit(RLIMIT_AS, &tight), 0);
    int64_t edited = 0;
    kakan_status status = KAKAN_OK;
    while (status == KAKAN_OK) {
        const kakan_voxels voxels = farm.world.info({edited, 0}).voxels;
        if (voxels.id == 0) break; // The cell has failed for lack of memory.
        status = kakan_voxels_write(voxels, &area, noise.data(), noise.size());
        if (status != KAKAN_OK) break;
        try {
            farm.go(++edited), scene.context.flush();
        } catch (const kakan::Error& error) {
            status = error.status();
        }
    }
    setrlimit(RLIMIT_AS, &usual);
    CHECK(edited > 10 && (status == KAKAN_OK || status == KAKAN_ERROR_OUT_OF_MEMORY));
    for (int64_t column = 0; column < edited; column++) {
        farm.go(column);
        CHECK(farm.voxels({column, 0}).read(area) == noise);
    }
    scene.context.flush();
    for (const kakan_event& fault : scene.take_faults()) CHECK_EQ(fault.status, KAKAN_ERROR_OUT_OF_MEMORY);
}
#endif

CASE(null, a_world_warns_once_of_tiles_that_their_atlas_lacks) {
    Scene scene(8, 8);
    auto atlas = kakan::desc<kakan_tile_atlas>();
    atlas.width = atlas.height = atlas.cell_width = atlas.cell_height = 8;
    auto style = kakan::desc<kakan_tile_style>();
    style.atlas = &atlas;
    const uint32_t kind = 77;
    auto tiles = kakan::desc<kakan_tilemap_desc>();
    tiles.width = tiles.height = 1, tiles.kinds = &kind, tiles.style = &style;
    auto cell = cell_desc();
    cell.tiles = &tiles;
    kakan::World world(scene.context, world_desc(16, rings({1})));
    world.observe({{}, 8, 0, 8}), serve(world, [&](auto& request) { kakan::answer(request, cell); });
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_OUT_OF_RANGE), "kind 77");
}

CASE(null, edits_are_in_a_snapshot_whether_or_not_their_cell_is_resident) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    edits_outlive(scene, [&] { scene.context.save("farm.kakan"), scene.reopen("farm.kakan"); });
}

CASE(swaps_once, edits_outlive_a_swap_whether_or_not_their_cell_is_resident) {
    Scene scene(8, 8);
    edits_outlive(scene, [&] { swap_builds(scene); });
}

namespace {

// A world that has loaded cell 0,0 of a folder, in a context out of a snapshot.
kakan::World reopened_with_folder(Scene& scene, const std::string& folder) {
    std::filesystem::create_directory("cells");
    write_file("cells/0_0.bin", "home"), write_file("cells/7_0.bin", "far away");
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.folder = folder.c_str();
    kakan::World world(scene.context, world_desc(10, rings({0})));
    world.set_loader(&loader), world.observe({{}, 5, 0, 5}), world.progress(KAKAN_WAIT_FOREVER);
    scene.context.save("folder.kakan"), scene.reopen("folder.kakan");
    CHECK(read_file("folder.kakan").find(std::filesystem::current_path().string()) == std::string::npos);
    CHECK_EQ(world.data({}).size(), 4);
    world.observe({{7, 0}, 5, 0, 5});
    return world;
}

} // namespace

CASE(null, a_relative_folder_goes_on_loading_after_a_snapshot_and_its_errors_name_no_folder) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    kakan::World world = reopened_with_folder(scene, "./cells");
    eventually([&] { return scene.context.submit({}), scene.context.render(), !world.data({7, 0}).empty(); });
    write_file("cells/8_0.png", "no picture");
    world.observe({{8, 0}, 5, 0, 5});
    CHECK_EQ(world.progress(KAKAN_WAIT_FOREVER).failed, 1);
    world.set_loader(nullptr), scene.context.flush();
    const std::vector<kakan_event> faults = scene.take_faults();
    CHECK_HAS(faults.at(0).message, "\"8_0.png\"");
    CHECK(!std::strstr(faults.at(0).message, "cells"));
}

CASE(null, a_world_whose_loader_a_snapshot_cannot_keep_says_so_and_does_not_wait_for_ever) {
    const std::filesystem::path here = std::filesystem::current_path();
    for (const std::string& folder : {(here / "cells").string(), std::string("cells/../cells")}) {
        Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
        kakan::World world = reopened_with_folder(scene, folder);
        for (int frame = 0; frame < 3; frame++) scene.context.submit({}), scene.context.render();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_INVALID_VALUE), "kakan_world_set_loader");
        CHECK_THROWS(world.progress(KAKAN_WAIT_FOREVER), KAKAN_ERROR_INVALID_VALUE, "kakan_world_set_loader");
        auto loader = kakan::desc<kakan_loader_desc>();
        loader.folder = folder.c_str(), world.set_loader(&loader);
        CHECK(world.progress(KAKAN_WAIT_FOREVER).ready == 1 && world.data({7, 0}).size() == 8);
    }
}
