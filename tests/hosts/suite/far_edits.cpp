// Edits of terrain in far cells, which must look as if the loader had given the edited ground.

#include "world.hpp"
#include "planets.hpp"

namespace {

constexpr int side = 9;

// The ground at a place, in cells.
struct Ground {
    bool has_hill = false;

    // It covers the cells from -1,0 to 1,2, and is 0 on their outer borders.
    double hill(double x, double z) const {
        const double rise = std::max(0.0, 1.5 - std::max(std::abs(x - 0.5), std::abs(z - 1.5)));
        return has_hill ? rise : 0;
    }
    kakan::Image heights(kakan_cell cell, uint32_t span) const {
        return heights_of(side, [&](double x, double z) {
            x = double(cell.column) + x * span, z = double(cell.row) + z * span;
            return std::sin(x) * std::cos(z) + 30 * hill(x, z);
        });
    }
    // The hill is of the second layer.
    std::vector<uint32_t> weights(kakan_cell cell, uint32_t span) const {
        std::vector<uint32_t> all;
        for (int at = 0; at < side * side; at++) {
            const double x = double(cell.column) + at % side * span / (side - 1.0);
            const double z = double(cell.row) + at / side * span / (side - 1.0);
            all.push_back(hill(x, z) > 0 ? 0xff00 : 0xff);
        }
        return all;
    }
    void operator()(const kakan_cell_request& request) const {
        kakan::Image splat = image_of(Picture(side, side));
        splat.pixels = bytes_of(weights(request.cell, request.span));
        const kakan_image image = splat.whole();
        kakan_cell_desc desc = cell_desc();
        desc.splat = &image;
        answer_with(request, heights(request.cell, request.span), desc);
    }
};

// It has two levels of far cells. With no hysteresis, its horizon does not depend on where the observer has
// been.
kakan::World make_world(Scene& scene) {
    kakan_residency residency = rings({6});
    residency.hysteresis = -1;
    kakan_world_desc desc = world_desc(10, residency);
    desc.far_levels = 2;
    return {scene.context, desc};
}

struct Land {
    Scene& scene;
    Ground ground;
    kakan::World world = make_world(scene);

    explicit Land(Scene& in, Ground given = {}) : scene(in), ground(given) {
        kakan_terrain_layer layers[2]{};
        layers[0].color[1] = layers[1].color[0] = 1;
        world.set_look(with<kakan_world_look>([&](auto& d) {
            d.layers = layers, d.layer_count = 2, d.layer_stride = sizeof layers[0];
            d.sun[0] = d.sun[1] = d.sun[2] = 1;
        }));
    }
    kakan_place go(int64_t row, uint32_t observer = 0) {
        const kakan_place eye = world.observe({{0, row}, 5, 25, 5}, nullptr, observer);
        return serve(world, ground), eye;
    }
    void build_hill() {
        const Ground hilly{true};
        for (int64_t at = 0; at < 9; at++) {
            const kakan_cell cell{at % 3 - 1, at / 3};
            std::vector<float> heights(side * side);
            std::memcpy(heights.data(), hilly.heights(cell, 1).pixels.data(), sizeof(float) * heights.size());
            world.write_heights(cell, {0, 0, side, side}, heights);
            world.write_splat(cell, {0, 0, side, side}, hilly.weights(cell, 1));
        }
    }
    // Looks north. The hill is in the first level of far cells from row 9, and in the second from row 20.
    Picture picture_from(int64_t row) {
        view(scene, world, go(row), 0, 0);
        return scene.frame();
    }
};

} // namespace

CASE(own, a_hill_that_the_player_has_built_stays_on_the_horizon) {
    Scene scene(96, 64);
    Land flat(scene);
    Land expected(scene, {true});
    Land edited(scene);
    edited.go(1);
    edited.build_hill();
    for (const int64_t row : {9, 20}) {
        const Picture picture = edited.picture_from(row);
        CHECK_SAME(picture, expected.picture_from(row));
        CHECK(count_changes(picture, flat.picture_from(row), 24) > 50);
    }
    // Those far cells were there during the edit. After this they are loaded anew.
    edited.go(100);
    const Picture returned = edited.picture_from(20);
    scene.context.surface().save_png("hill.png");
    CHECK_SAME(returned, expected.picture_from(20));

    auto ray = kakan::desc<kakan_ray>();
    ray.start = edited.go(20), ray.direction[2] = -1;
    const kakan_cell met = edited.world.cast(ray).value().cell;
    CHECK(met.column == 0 && met.row == 2);

    for (int64_t at = 0; at < 9; at++) edited.world.discard_edits({at % 3 - 1, at / 3});
    CHECK_SAME(edited.picture_from(20), flat.picture_from(20));
}

CASE(own, a_distant_observer_sees_edits_at_once_and_after_a_snapshot) {
    Scene scene(96, 64, KAKAN_CONTEXT_RETAIN);
    // The second observer keeps the hill's own cells, and some far cells behind it.
    const auto from_afar = [](Land& land) { return land.go(20), land.go(1, 1), land.picture_from(20); };
    Land hilly(scene, {true});
    const Picture expected = from_afar(hilly);
    Land land(scene);
    const Picture flat = from_afar(land);
    land.build_hill();
    CHECK_SAME(land.picture_from(20), expected);
    scene.context.save("saved.kakan");
    scene.reopen("saved.kakan");
    CHECK_SAME(land.picture_from(20), expected);
    land.world.discard_all_edits();
    CHECK_SAME(land.picture_from(20), flat);
}

CASE(own, far_cells_show_the_saved_edits_of_cells_that_are_not_loaded) {
    Scene scene(96, 64);
    const Picture flat = Land(scene).picture_from(20);
    const Picture expected = Land(scene, {true}).picture_from(20);
    {
        Land first(scene);
        first.world.set_save_folder("saves");
        first.go(1);
        first.build_hill();
        first.go(100);
        first.world.save();
        CHECK_SAME(first.picture_from(20), expected);
    }
    {
        Land next(scene);
        next.world.set_save_folder("saves");
        CHECK_SAME(next.picture_from(20), expected);
    }
    // The folder comes after the far cells, and has a damaged file beside the hill.
    write_file("saves/3_1.edits", "damaged");
    Land late(scene);
    CHECK_SAME(late.picture_from(20), flat);
    late.world.set_save_folder("saves");
    CHECK_SAME(late.picture_from(20), expected);

    late.world.discard_all_edits();
    CHECK_SAME(late.picture_from(20), flat);
    late.go(100);
    late.world.save();
    CHECK_SAME(late.picture_from(20), flat);
}

CASE(own, a_discarded_edit_near_a_border_leaves_no_trace_in_the_rim) {
    Scene scene(96, 64);
    Land land(scene);
    const kakan_place above = land.world.observe({{}, 2, 5, 5});
    serve(land.world, land.ground);
    const auto picture = [&] { return view(scene, land.world, above, 0, 1.5f), scene.frame(); };
    const Picture before = picture();
    // The third sample slopes the light of the rim's inner edge.
    land.world.write_heights({}, {3, 4, 1, 1}, {2});
    CHECK(count_changes(picture(), before, 24) > 20);
    land.world.discard_edits({});
    CHECK_SAME(picture(), before);
}

CASE(own, a_reloaded_cell_changes_the_light_that_its_neighbour_morphs_into) {
    Scene scene(96, 96);
    // The ridge is two samples from the border, where only the coarse shape of the next cell feels it.
    const auto ground = [](bool has_ridge) -> Loader {
        return [=](const kakan_cell_request& request) {
            const bool is_here =
                has_ridge && request.span == 1 && request.cell.column == 0 && request.cell.row == 0;
            answer_with(request,
                        heights_of(side, [&](double x, double) { return is_here && x == 0.25 ? 4 : 0; }));
        };
    };
    const auto picture = [&](kakan::World& world, bool has_ridge) {
        set_plain_look(world, {1, 1, 0});
        world.observe({{0, 4}, 0, 0, 9}), serve(world, ground(has_ridge));
        const auto [x, y, z] = world.to_local({{}, 0, 8, 5});
        return view(scene, world, {{}, x, y, z}, 0, 1.5f), scene.frame();
    };
    kakan::World fresh = make_world(scene);
    kakan::World reloaded = make_world(scene);
    const Picture expected = picture(fresh, true);
    CHECK(count_changes(picture(reloaded, false), expected, 24) > 50);
    reloaded.reload({});
    CHECK_SAME(picture(reloaded, true), expected);
}

CASE(own, a_hill_on_a_corner_of_a_sphere_is_seen_from_orbit) {
    Scene scene(96, 96);
    const auto make = [&] { return make_sphere(scene, 32, 10, 8, 2); };
    const Relief with_hill = [](const Direction& up) {
        const double toward_corner = (std::abs(up[0]) + std::abs(up[1]) + std::abs(up[2])) / std::sqrt(3.0);
        return hills(up) + 2000 * std::max(0.0, toward_corner - 0.99);
    };
    const auto from_orbit = [&](kakan::World& world, const Loader& load) {
        set_plain_look(world, {1, 1, 0});
        const Course high = world.from_geographic({corner_latitude, corner_longitude, 130, 0});
        return picture_along(scene, world, high, load, 1.5f);
    };
    kakan::World given = make();
    const Picture expected = from_orbit(given, ground_by(with_hill));

    kakan::World edited = make();
    std::vector<std::pair<kakan_cell, std::vector<float>>> edits;
    const Loader load_and_plan_edits = [&](const kakan_cell_request& request) {
        if (request.span == 1) {
            edits.emplace_back(request.cell, std::vector<float>());
            for (const Direction& up : kakan::directions(request, side))
                edits.back().second.push_back(float(with_hill(up)));
        }
        ground_by(hills)(request);
    };
    edited.observe(edited.from_geographic({corner_latitude, corner_longitude, 2, 0}).place);
    serve(edited, load_and_plan_edits);
    for (const auto& [cell, heights] : edits) edited.write_heights(cell, {0, 0, side, side}, heights);
    const Picture picture = from_orbit(edited, ground_by(hills));
    CHECK_SAME(picture, expected);
    edited.discard_all_edits();
    CHECK(count_changes(from_orbit(edited, ground_by(hills)), expected, 24) > 100);
}
