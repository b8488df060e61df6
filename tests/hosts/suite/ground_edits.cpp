// Edits of a cell's heights, splat weights and props.

#include "meadow.hpp"
#include "swap.hpp"

namespace {

// `upheaval` comes with one edited cell resident and its edits not yet drawn, and with another far away.
void edits_outlive(Scene& scene, const std::function<void()>& upheaval) {
    Meadow here(scene), away(scene);
    here.go(0), here.edit(5), away.go(0), away.edit(6), away.go(50);
    upheaval();
    CHECK_EQ(here.mark(), 5);
    here.edit(7), here.jump(0), away.go(0);
    CHECK(here.mark() == 7 && away.mark() == 6);
    upheaval();
    here.world.discard_edits({});
    CHECK_EQ(here.mark(), 0);
}

} // namespace

CASE(null, edits_of_terrain_and_props_outlive_unloading_and_a_reload) {
    Scene scene(8, 8);
    edits_outlive(scene, [] {});
    Meadow meadow(scene);
    meadow.go(0), meadow.edit(5);
    meadow.ground = [](kakan_cell, double, double) { return 3; };
    meadow.world.reload({}), meadow.settle();
    CHECK(meadow.height(4, 8) == 5 && meadow.height(5, 8) == 3 && meadow.props(1) == (Floats{2, 11}));
}

CASE(null, edits_of_terrain_and_props_are_in_a_snapshot) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN);
    edits_outlive(scene, [&] { scene.context.save("meadow.kakan"), scene.reopen("meadow.kakan"); });
}

CASE(swaps_once, edits_of_terrain_and_props_and_the_save_folder_outlive_a_swap) {
    Scene scene(8, 8);
    Meadow saved(scene);
    saved.world.set_save_folder("saves");
    saved.go(9), saved.edit(2, {9, 0}), saved.go(0), saved.world.save(), saved.edit(3);
    edits_outlive(scene, [&] { swap_builds(scene); });
    CHECK_EQ(saved.mark(), 3);
    saved.edit(4), saved.go(9), saved.world.save();
    CHECK_EQ(saved.mark({9, 0}), 2);
    CHECK_EQ(saved_mark(scene), 4);
    CHECK_THROWS(Meadow(scene).world.set_save_folder("saves"), KAKAN_ERROR_FILE, "in use");
}

CASE(null, edits_of_terrain_and_props_show_at_other_levels) {
    Scene scene(8, 8);
    Meadow meadow(scene);
    meadow.go(0), meadow.edit(5), meadow.jump(1);
    CHECK_EQ(meadow.world.info({}).sample_columns, 9);
    CHECK(meadow.height(4, 8) == 5 && meadow.height(6, 8) == 1);
    CHECK_EQ(meadow.world.read_splat({})[2 * 9 + 4], 0x3700c800);
    CHECK(meadow.props(1) == Floats{11} && meadow.props(0) == Floats{5});

    // Writing back what is there is no edit, and a coarse edit has slopes at the fine level.
    Floats heights = meadow.world.read_heights({});
    heights[6 * 9 + 6] = 9, meadow.world.write_heights({}, {0, 0, 9, 9}, heights);
    meadow.world.remove_props({}, 1, 0), meadow.go(0);
    CHECK(meadow.height(12, 12) == 9 && meadow.height(11, 12) == 5 && meadow.height(13, 13) == 3);
    CHECK(meadow.height(10, 12) == 1 && meadow.height(4, 8) == 5 && meadow.height(5, 8) == 1);
    CHECK(meadow.props(1) == Floats{2});
    meadow.world.write_heights({}, {12, 12, 1, 1}, {1}), meadow.jump(0);
    CHECK(meadow.height(12, 12) == 1 && meadow.height(11, 12) == 5);
}

CASE(null, both_sides_of_a_border_follow_an_edit_of_one) {
    Scene scene(8, 8);
    Meadow meadow(scene, rings({1}));
    meadow.go(0);
    meadow.world.write_heights({}, {16, 8, 1, 1}, {5});
    CHECK(meadow.height(0, 8, {1, 0}) == 3 && std::abs(meadow.height(15.9999, 8) - 3) < 0.01);
    meadow.world.write_heights({1, 0}, {0, 8, 1, 1}, {5});
    CHECK_EQ(meadow.height(0, 8, {1, 0}), 5);
    meadow.world.discard_all_edits();
    CHECK_EQ(meadow.height(0, 8, {1, 0}), 1);
}

CASE(own, edited_terrain_is_drawn_as_if_the_loader_had_given_it) {
    Scene scene(96, 64);
    // A hill high above the loaded bounds, over the seams of four patches and up to the border of two cells.
    const auto hill = [](kakan_cell cell, double x, double z) {
        const double distance = std::hypot(double(cell.column) + x - 0.75, double(cell.row) + z - 0.6);
        return 1 + 30 * std::max(0.0, 0.4 - distance);
    };
    Meadow edited(scene, rings({1})), loaded(scene, rings({1}));
    loaded.ground = hill;
    for (Meadow* each : {&edited, &loaded}) each->quads = 80, each->has_grids = false, each->go(0);
    const auto frame = [&](const Meadow& meadow, float pitch = 0.3f) {
        return view(scene, meadow.world, {{}, 12, 9, 30}, 0, pitch), scene.frame();
    };
    const Picture flat = frame(edited), expected = frame(loaded);
    CHECK(!flat.difference(expected).empty());
    for (const kakan_cell cell : {kakan_cell{0, 0}, kakan_cell{1, 0}}) {
        const Floats heights = loaded.world.read_heights(cell);
        for (int at = 0; at < 81 * 81; at += 27)
            edited.world.write_heights(cell, {at % 81, at / 81, 27, 1}, {&heights[at], &heights[at] + 27});
    }
    CHECK_SAME(frame(edited), expected);
    // Only the hill is in this view.
    CHECK(frame(loaded, -0.45f).count(magenta) < 96 * 64);
    CHECK_SAME(frame(edited, -0.45f), frame(loaded, -0.45f));
    edited.jump(0);
    CHECK_SAME(frame(edited), expected);
    edited.world.discard_all_edits();
    CHECK_SAME(frame(edited), flat);
}

CASE(own, painted_weights_and_edited_props_are_drawn) {
    Scene scene(32, 16, KAKAN_CONTEXT_RETAIN);
    Meadow meadow(scene, rings({1}));
    kakan_terrain_layer layers[2] = {};
    layers[0].color[0] = layers[0].color[1] = layers[0].color[2] = 0.5f, layers[1].color[2] = 1;
    auto look = kakan::desc<kakan_world_look>();
    look.layers = layers, look.layer_count = 2, look.layer_stride = sizeof layers[0];
    meadow.world.set_look(look), meadow.has_grids = false, meadow.go(0);
    const auto frame = [&] {
        look_down(scene, 0, 0), scene.recorder.set_cull(KAKAN_CULL_OFF);
        return scene.recorder.draw(meadow.world), scene.frame();
    };
    const auto is_only = [](Color color, int channel) {
        return (color.r > 0) == (channel == 0) && (color.g > 0) == (channel == 1) &&
               (color.b > 0) == (channel == 2);
    };
    const Picture before = frame();
    CHECK(is_only(before.at(6, 2), 0) && is_only(before.at(10, 2), 0) && !is_only(before.at(4, 12), 2));
    meadow.world.write_splat({}, {3, 11, 4, 4}, std::vector<uint32_t>(16, 0xff00));
    meadow.world.remove_props({}, 1, 1), meadow.put_prop(1, 1, lying_at(10, 2, 6), blue);
    meadow.put_prop(0, 0, lying_at(22, 2, 9), green);
    // The edits have not reached the GPU yet.
    scene.context.save("meadow.kakan"), scene.reopen("meadow.kakan");
    const Picture after = frame();
    CHECK(is_only(after.at(4, 12), 2) && is_only(after.at(2, 2), 0));
    CHECK(after.at(6, 2) == before.at(14, 14) && after.at(10, 2) == before.at(14, 14));
    CHECK(is_only(after.at(10, 6), 2) && is_only(after.at(22, 9), 1));
    meadow.jump(0);
    CHECK_SAME(frame(), after);
    meadow.world.discard_edits({});
    CHECK_SAME(frame(), before);
}

CASE(null, a_bad_edit_of_terrain_or_props_is_refused_and_changes_nothing) {
    Scene scene(8, 8);
    Meadow meadow(scene);
    meadow.go(0);
    kakan::World& world = meadow.world;
    CHECK_THROWS(world.write_heights({}, {16, 0, 2, 1}, {2, 2}), KAKAN_ERROR_OUT_OF_RANGE, "17x17 samples");
    CHECK_THROWS(world.write_splat({}, {0, 0, 2, 1}, {2}), KAKAN_ERROR_OUT_OF_RANGE, "count is 1");
    CHECK_THROWS(world.write_heights({}, {0, 0, 2, 1}, {2, NAN}), KAKAN_ERROR_INVALID_VALUE, "heights[1]");
    CHECK_THROWS(world.write_heights({9, 9}, {0, 0, 1, 1}, {2}), KAKAN_ERROR_INVALID_VALUE, "not resident");
    CHECK_THROWS(world.remove_props({}, 1, 2, 2), KAKAN_ERROR_OUT_OF_RANGE, "has 3 props");
    CHECK_THROWS(world.remove_props({}, 2, 0), KAKAN_ERROR_OUT_OF_RANGE, "2 groups");
    CHECK_THROWS(meadow.put_prop(1, 4, lying_at(0, 0, 0), red), KAKAN_ERROR_OUT_OF_RANGE, "first is 4");
    CHECK_THROWS(world.prop({}, 0, 0), KAKAN_ERROR_OUT_OF_RANGE, "index is 0");
    CHECK_THROWS(world.save(), KAKAN_ERROR_INVALID_VALUE, "no save folder");
    CHECK(world.read_heights({9, 9}).empty() && !world.prop({9, 9}, 1, 0));
    CHECK(meadow.mark() == 0 && world.info({}).prop_groups == 2);
    const kakan_prop_info prop = *world.prop({}, 1, 1);
    CHECK(std::equal(prop.transform, prop.transform + 16, lying_at(6, 2, 2).begin()));
    CHECK(prop.value_count == 1 && prop.values[0] == 1 && prop.values[1] == 0);
}
