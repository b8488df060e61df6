// Far cells, which take terrain on beyond the rings.

#include "figures.hpp"
#include "planets.hpp"

namespace {

// Rolling ground on a plane, sampled alike at every span.
void answer_plain(const kakan_cell_request& request) {
    answer_with(request, heights_of(9, [&](double x, double z) {
                    x = double(request.cell.column) + x * request.span,
                    z = double(request.cell.row) + z * request.span;
                    return 1.5 * std::sin(5.1 * x + z) * std::sin(4.3 * z) +
                           5 * std::sin(0.4 * x) * std::cos(0.3 * z);
                }));
}

// How many pixels of a 48 by 48 picture show the ground where their ray misses it, or the other way round.
// `check` gets each ray that hits.
int count_wrong_rays(Scene& scene, const kakan::World& world, const Matrix& view, const Matrix& projection,
                     const std::function<void(const kakan_ray&, const kakan_hit&)>& check) {
    scene.target(magenta), scene.recorder.set_camera(view.data(), projection.data());
    scene.recorder.draw(world);
    const Picture picture = scene.frame();
    int wrong = 0;
    for (int at = 0; at < 48 * 48; at++) {
        const auto pixel = with<kakan_pixel_desc>([&](auto& d) {
            d.x = float(at % 48) + 0.5f, d.y = float(at / 48) + 0.5f, d.viewport = {0, 0, 48, 48};
            d.world = world, d.view = view.data(), d.projection = projection.data();
        });
        auto ray = kakan::desc<kakan_ray>();
        kakan::check(kakan_ray_from_pixel(scene.context, &pixel, &ray));
        const std::optional<kakan_hit> hit = world.cast(ray);
        wrong += hit.has_value() == (picture.pixels[size_t(at)] == magenta);
        if (hit) check(ray, *hit);
    }
    return wrong;
}

} // namespace

CASE(draws, far_cells_reach_the_horizon_with_no_hole) {
    Scene scene(96, 64);
    kakan::World world = make_plain(scene, 4);
    const kakan_place eye = world.observe({{-3, 7}, 4, 30, 6});
    serve(world, answer_plain);
    view(scene, world, eye, 0.8f, 0.55f);
    const Picture picture = scene.frame();
    scene.context.surface().save_png("far.png");
    // The top row looks some 350 units out, which is six times as far as the rings.
    CHECK_EQ(picture.count(magenta), 0);
}

CASE(own, nothing_pops_where_far_cells_give_way) {
    Scene scene(128, 128);
    kakan::World world = make_plain(scene, 2);
    set_plain_look(world, {1, 0.6f, 0});
    // The camera stays, and only the observer moves, across two far cells.
    const kakan_place camera{{6, 0}, 0, 130, 0};
    Picture first(0, 0), last(0, 0);
    int most = 0;
    for (int step = 0; step <= 160; step++) {
        world.observe({{}, step * 0.25, 8, 3}), serve(world, answer_plain);
        const auto [x, y, z] = world.to_local(camera);
        view(scene, world, {{}, x, y, z}, 0, 1.57f);
        const Picture picture = scene.frame();
        if (step > 0) most = std::max(most, count_changes(picture, last, 24));
        last = picture;
        if (step == 0) first = picture;
    }
    CHECK(count_changes(first, last, 24) > 1000);
    CHECK_EQ(most, 0);
}

CASE(null, far_cells_cost_by_the_logarithm_of_the_distance) {
    Scene scene(1, 1);
    for (const uint32_t levels : {1u, 10u}) {
        kakan::World world = make_plain(scene, levels);
        world.observe({{5, -5}, 5, 0, 5});
        std::map<uint32_t, int> by_span;
        serve(world, [&](const kakan_cell_request& request) {
            CHECK(request.cell.column % request.span == 0 && request.cell.row % request.span == 0);
            by_span[request.span]++, answer_plain(request);
        });
        CHECK(by_span.size() == levels + 1 && by_span[1u << levels] >= 169);
        const kakan_world_progress progress = world.progress();
        CHECK(progress.wanted == 169 * (levels + 1) && progress.ready == progress.wanted);
        CHECK(progress.resident_cells <= 196 * (levels + 1));
        world.reload({5, -5});
        CHECK_EQ(serve(world, answer_plain), int(levels) + 1);
        world.remove_observer(0);
        CHECK_EQ(world.progress(0, kakan_place{}).resident_bytes, 0);
    }
}

CASE(own, a_far_cell_stands_in_until_its_children_come_and_a_folder_can_hold_it) {
    Scene scene(32, 32);
    kakan::World world = make_plain(scene, 1, 2);
    const kakan_place eye = world.observe({{}, 5, 25, 5});
    std::vector<kakan_cell_request> late;
    serve(world, [&](const kakan_cell_request& request) {
        request.span > 1 ? answer_plain(request) : late.push_back(request);
    });
    view(scene, world, eye, 0, 1.5f);
    CHECK(scene.frame().count(magenta) == 0 && late.size() == 4 && !world.height(eye));
    auto ray = kakan::desc<kakan_ray>();
    ray.start = eye, ray.direction[1] = -1;
    ray.start.y -= world.cast(ray).value().distance - 1;
    ray.max_distance = 2;
    CHECK(std::abs(world.cast(ray).value().distance - 1) < 1e-3);

    image_of(Picture(3, 3, black)).write("0_0_span2.png");
    kakan::World from_files = make_plain(scene, 1, 2);
    const auto loader = with<kakan_loader_desc>([](auto& d) { d.folder = "."; });
    from_files.set_loader(&loader);
    const kakan_place high = from_files.observe({{}, 5, 90, 5});
    CHECK_EQ(from_files.progress(KAKAN_WAIT_FOREVER).resident_cells, 1);
    view(scene, from_files, high, 0, 1.5f);
    CHECK_EQ(scene.frame().count(magenta), 0);
}

CASE(own, a_sphere_with_far_cells_and_two_observers_comes_back_from_a_snapshot) {
    Scene scene(64, 64, KAKAN_CONTEXT_RETAIN);
    kakan::World world = make_sphere(scene, 16, 10, 8, 2);
    const Loader load = ground_by(hills, 5);
    const Course course = world.from_geographic({corner_latitude, corner_longitude - 9, 25, 80});
    const Picture expected = picture_along(scene, world, course, load, 0.6f);
    const kakan_place antipode = world.observe(world.travel(course, 320).place, nullptr, 1);
    serve(world, load);
    scene.context.save("saved.kakan"), scene.reopen("saved.kakan");
    view_along(scene, world, course, 0.6f);
    CHECK_SAME(scene.frame(), expected);
    CHECK(world.height(antipode) && serve(world, load) == 0);
}

CASE(own, rays_meet_the_far_cells_of_a_plane_where_no_finer_ground_has_come) {
    Scene scene(48, 48);
    kakan::World world = make_plain(scene, 3);
    const kakan_place eye = world.observe({{-3, 7}, 4, 30, 6});
    // Each level is a slope of its own, so that a hit tells which one it is on. The coarser lie above the
    // finer.
    serve(world, [](const kakan_cell_request& request) {
        answer_with(request, heights_of(9, [&](double x, double) {
                        return (double(request.cell.column) + x * request.span) / 10 + request.span;
                    }));
    });
    std::map<long, int> by_span;
    const Matrix view = look({4, 30, 6}, 0.3f, 0.2f);
    const auto check = [&](const kakan_ray& ray, const kakan_hit& hit) {
        const auto way = world.measure(ray.start, hit.place);
        for (size_t axis = 0; axis < 3; axis++)
            CHECK(std::abs(way[axis] - hit.distance * ray.direction[axis]) < 1e-3);
        CHECK(hit.what == KAKAN_HIT_TERRAIN && hit.cell.column == hit.place.cell.column);
        CHECK(std::abs(hit.normal[0] / hit.normal[1] + 0.01) < 1e-4);
        const double span = hit.place.y - (double(hit.place.cell.column) + hit.place.x / 10) / 10;
        CHECK(std::abs(span - std::round(span)) < 1e-3);
        // Only a ray that would slip under the far cells at the end of the rings meets them within those.
        const bool is_near_end = std::max(std::abs(way[0]), std::abs(way[2])) > 50;
        CHECK(is_near_end || std::lround(span) == 1);
        CHECK(std::lround(span) > 1 || world.height(hit.place));
        by_span[std::lround(span)]++;
    };
    // Only the skyline's row may differ.
    CHECK(count_wrong_rays(scene, world, view, perspective(0.5f, 1, 450), check) <= 48);
    CHECK(by_span.size() == 4 && by_span[1] > 0 && by_span[8] > 0);

    auto ray = kakan::desc<kakan_ray>();
    ray.start = eye, ray.direction[1] = -0.1f, ray.direction[2] = 1;
    const double distance = world.cast(ray).value().distance;
    ray.max_distance = float(distance) - 1;
    CHECK(distance > 200 && !world.cast(ray));
    ray.max_distance = 0, ray.flags = KAKAN_RAY_SKIP_TERRAIN;
    CHECK(!world.cast(ray));

    // This one ends under the hidden far cells, but above the ground that is drawn.
    auto down = kakan::desc<kakan_ray>();
    down.start = eye, down.direction[1] = -1;
    down.max_distance = float(world.cast(down).value().distance) - 0.5f;
    CHECK(!world.cast(down));
}

CASE(own, rays_from_orbit_meet_the_far_cells_of_a_sphere) {
    Scene scene(48, 48);
    kakan::World world = make_sphere(scene, 32, 10, 8, 2);
    const Course course = world.from_geographic({corner_latitude - 9, corner_longitude, 400, 0});
    world.observe(course.place), serve(world, ground_by([](const Direction&) { return 3; }));
    const Matrix view =
        look({0, 0, 0}, 0, 1.57f) * inverse_of_rigid(world.pose(course.place, course.direction.data()));
    int beyond_rings = 0;
    const auto check = [&](const kakan_ray&, const kakan_hit& hit) {
        CHECK(std::abs(hit.place.y - 3) < 0.1 && hit.normal[1] > 0.998f);
        beyond_rings += !world.height(hit.place);
    };
    CHECK(count_wrong_rays(scene, world, view, perspective(0.5f, 10, 1000), check) <= 4);
    CHECK(beyond_rings > 300);
}

// Approaches a cell with a reddish wall on level, green ground, and gives the wall's area after each
// twentieth of a cell.
static std::vector<int> areas_on_approach(Scene& scene, const kakan_cell_desc& with_wall) {
    kakan::World world = make_plain(scene, 1);
    const Loader load = [&](const kakan_cell_request& request) {
        const bool is_home = request.cell.column == 0 && request.cell.row == 0;
        answer_with(request, heights_of(3, [](double, double) { return 0; }),
                    is_home ? with_wall : cell_desc());
    };
    // The camera stays before the wall, and only the observer comes near.
    std::vector<int> areas;
    for (double away = 80; away > 40; away -= 0.5) {
        world.observe({{}, 5, 2, away}), serve(world, load);
        const auto [x, y, z] = world.to_local({{}, 5, 0.05, 21});
        view(scene, world, {{}, x, y, z}, 0, 0);
        const Picture picture = scene.frame();
        areas.push_back(int(std::count_if(picture.pixels.begin(), picture.pixels.end(),
                                          [](Color c) { return c.r > c.g && c.r > c.b; })));
    }
    return areas;
}

// The wall is 40 pixels wide and 32 high.
static void check_rises(const std::vector<int>& areas) {
    CHECK_EQ(areas.front(), 0);
    CHECK_EQ(areas.back(), 40 * 32);
    for (size_t at = 1; at < areas.size(); at++)
        CHECK(areas[at] >= areas[at - 1] && areas[at] - areas[at - 1] <= 2 * 40);
}

CASE(own, props_rise_out_of_the_ground_before_far_cells) {
    Scene scene(64, 64);
    const Matrix wall = {-10, 0, 0, 0, 0, 8, 0, 0, 0, 0, -1, 0, 10, 0, 5, 1};
    const auto instances = with<kakan_instances_desc>([&](auto& d) {
        static const float tint[] = {1, 0, 0, 1};
        d.mesh = scene.quad, d.count = 1, d.transforms = wall.data(), d.values = tint;
    });
    const kakan_props props{{}, {}, 0, 0, &instances, 0};
    kakan_cell_desc cell = cell_desc();
    cell.props = &props, cell.props_count = 1, cell.props_stride = sizeof props;
    check_rises(areas_on_approach(scene, cell));
}

CASE(own, tiles_rise_out_of_the_ground_before_far_cells) {
    Scene scene(64, 64);
    const kakan_tile_kind bricks{2, KAKAN_SHAPE_BLOCK, 0, {1, 0, 0}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = &bricks, style.kind_count = 1, style.kind_stride = sizeof bricks;
    style.block_height = 1.6f;
    const uint32_t kinds[] = {2, 2, 0, 0};
    auto tiles = kakan::desc<kakan_tilemap_desc>();
    tiles.width = tiles.height = 2, tiles.kinds = kinds, tiles.style = &style;
    kakan_cell_desc cell = cell_desc();
    cell.tiles = &tiles;
    check_rises(areas_on_approach(scene, cell));
}

CASE(own, voxels_rise_out_of_the_ground_before_far_cells) {
    Scene scene(64, 64);
    // The cell is 160 voxels wide, so the wall fills 128 up and 80 south.
    Bytes kinds(160 * 128 * 160);
    for (size_t at = 0; at < kinds.size(); at++) kinds[at] = at / 160 % 160 < 80;
    const kakan_voxels_desc voxels = voxels_desc({0, 0, 0, 160, 128, 160}, kinds);
    kakan_cell_desc cell = cell_desc();
    cell.voxels = &voxels;
    check_rises(areas_on_approach(scene, cell));
}

CASE(null, with_far_cells_a_folder_gives_every_ring_the_same_ground) {
    Scene scene(1, 1);
    image_of(Picture(9, 9, black).fill(3, 3, 1, 1, white)).write("5_0.png");
    const auto peak_in_the_last_ring = [&](uint32_t far_levels) {
        const kakan_residency residency = rings({1, 3, 6});
        const auto loader = with<kakan_loader_desc>([](auto& d) { d.folder = "."; });
        kakan_world_desc desc = world_desc(8, residency);
        desc.far_levels = far_levels, desc.loader = &loader;
        kakan::World world(scene.context, desc);
        world.observe({{}, 4, 0, 4}), world.progress(KAKAN_WAIT_FOREVER);
        return world.height({{5, 0}, 3, 0, 3}).value();
    };
    CHECK(peak_in_the_last_ring(0) == 0 && peak_in_the_last_ring(1) == 1);
}
