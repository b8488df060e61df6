// Worlds that are spheres.

#include "lighting.hpp"
#include "planets.hpp"

namespace {

// By how much any pixel's green leaves the line between its two neighbours, twice. Rounding alone gives up
// to 2.
int sharpest_step(const Picture& picture) {
    int sharpest = 0;
    for (int y = 1; y + 1 < picture.height; y++)
        for (int x = 1; x + 1 < picture.width; x++)
            for (const int across : {0, 1}) {
                const int sum =
                    picture.at(x - across, y - 1 + across).g + picture.at(x + across, y + 1 - across).g;
                sharpest = std::max(sharpest, std::abs(sum - 2 * picture.at(x, y).g));
            }
    return sharpest;
}

Direction turned(const float* quaternion, const Direction& way) {
    const auto cross = [&](const Direction& v) {
        const float* q = quaternion;
        return Direction{q[1] * v[2] - q[2] * v[1], q[2] * v[0] - q[0] * v[2], q[0] * v[1] - q[1] * v[0]};
    };
    const Direction once = cross(way), twice = cross(once);
    Direction result{};
    for (size_t axis = 0; axis < 3; axis++)
        result[axis] = way[axis] + 2 * (quaternion[3] * once[axis] + twice[axis]);
    return result;
}

} // namespace

CASE(draws, a_corner_of_a_sphere_has_no_crack_and_no_seam_in_the_light) {
    Scene scene(128, 128);
    kakan::World world = make_sphere(scene, 4, 20, 2);
    set_plain_look(world, {1, 0.1f, 0.2f});
    // A steady slope shows a seam best: the light then changes only as the sphere turns away.
    const Loader load =
        ground_by([](const Direction& up) { return 18 * (up[0] - up[2]) + 9 * (up[1] - up[0]); }, 17);
    const Course above = world.from_geographic({corner_latitude, corner_longitude, 11, 10});
    const Picture picture = picture_along(scene, world, above, load, 1.57f);
    scene.context.surface().save_png("corner.png");
    CHECK_EQ(picture.count(magenta), 0);
    CHECK(sharpest_step(picture) <= 2);
    CHECK(std::abs(picture.at(0, 64).g - picture.at(127, 64).g) > 10);
}

CASE(draws, a_sphere_has_the_textures_light_and_shadows_that_a_plane_has) {
    Scene scene(48, 48);
    const kakan::Texture colors = scene.make_texture(Picture(2, 1, yellow).fill(1, 0, 1, 1, white));
    const kakan::Texture normals = scene.make_texture(Picture(1, 1, {190, 100, 255, 255}));
    kakan_terrain_layer layer{};
    layer.texture = colors, layer.normals = normals, layer.repeats = 2;
    const auto ridge = [](const kakan_cell_request& request) {
        answer_with(request, heights_of(9, [](double x, double) { return x == 0.5 ? 6 : 0; }));
    };
    // In the middle of the north face of so large a sphere, the planet's axes are those of a plane.
    const auto picture_of = [&](uint32_t sphere_cells, uint32_t light_flags) {
        kakan::World world = make_sphere(scene, sphere_cells, 16, 1);
        world.set_look(with<kakan_world_look>(
            [&](auto& d) { d.layers = &layer, d.layer_count = 1, d.layer_stride = sizeof layer; }));
        const kakan_place eye = world.observe({{int64_t(sphere_cells) * 9 / 2, sphere_cells / 2}, 8, 25, 8});
        serve(world, ridge);
        scene.target(magenta);
        scene.recorder.set_camera(look({8, float(eye.y), 8}, 0, 1.5f).data(),
                                  perspective(0.5f, 1, 60).data());
        if (light_flags) scene.recorder.set_light(white_light({1, 0.8, 0}, 2, 0.2f, light_flags));
        scene.recorder.draw(world);
        return scene.frame();
    };
    for (const uint32_t flags : {0u, uint32_t(KAKAN_LIGHT_SHADOWS)}) {
        const Picture flat = picture_of(0, flags);
        CHECK(flat.count(magenta) == 0 && count_changes(flat, Picture(48, 48, flat.at(0, 0)), 30) > 500);
        // The texels of the two shadow maps lie differently.
        CHECK(count_changes(picture_of(1 << 16, flags), flat, flags ? 40 : 3) <= (flags ? 50 : 0));
    }
}

CASE(null, a_folder_a_prefetch_and_saved_edits_work_round_a_corner) {
    Scene scene(1, 1);
    const kakan_cell west{1, 0}, east{2, 0}, north{9, 1};
    for (const kakan_cell cell : {west, east, north})
        image_of(Picture(5, 5, black)).write(text(cell.column, "_", cell.row, ".png").c_str());
    const auto loader = with<kakan_loader_desc>([](auto& d) { d.folder = ".", d.height_offset = 3; });
    const kakan_place near_corner{west, 9, 0, 1};
    const kakan_rect corner_sample{4, 4, 1, 1};
    for (const bool is_first_run : {true, false}) {
        kakan::World world = make_sphere(scene, 2, 10, 1);
        world.set_save_folder("saves"), world.set_loader(&loader), world.prefetch(near_corner);
        const kakan_world_progress progress = world.progress(KAKAN_WAIT_FOREVER, near_corner);
        CHECK(progress.wanted == 8 && progress.resident_cells == 3);
        const float raised = 12;
        if (is_first_run) kakan::check(kakan_cell_write_heights(world, &north, &corner_sample, &raised, 1));
        // The corner is the mean of the three cells that meet there.
        for (const kakan_place& corner :
             {kakan_place{west, 9.9999, 0, 0}, {east, 0, 0, 0}, {north, 9.9999, 0, 9.9999}})
            CHECK(std::abs(world.height(corner).value() - 6) < 0.01);
    }
}

CASE(own, the_horizon_of_a_sphere_lies_as_low_as_its_radius_says) {
    Scene scene(64, 200);
    kakan::World world = make_sphere(scene, 65536, 150, 8, 14);
    const double radius = 65536 * 150 * 2 / M_PI;
    for (const double height : {3e3, 3e5}) {
        const Course course = world.from_geographic({corner_latitude - 1, corner_longitude, height, 0});
        const Picture picture = picture_along(scene, world, course, ground_by([](auto&) { return 0; }, 5), 0,
                                              float(1000 * height));
        const auto sky_in = [&](int x) {
            int rows = 0;
            for (int y = 0; y < 200; y++) rows += picture.at(x, y) == magenta;
            return rows;
        };
        const double dip = std::acos(radius / (radius + height));
        CHECK(std::abs(sky_in(32) - (100 + 200 * std::tan(dip))) < 2);
        if (height > 1e5) CHECK(sky_in(0) > sky_in(32) + 4 && sky_in(63) > sky_in(32) + 4);
    }
}

CASE(own, the_picture_and_the_hosts_objects_do_not_jump_when_the_origin_turns) {
    Scene scene(96, 96);
    kakan::World world = make_sphere(scene, 2, 30, 3);
    const Loader load = ground_by(hills);
    // Over an edge that turns, and over a corner.
    for (const kakan_geographic border :
         {kakan_geographic{45, 90, 9, 20}, {corner_latitude, corner_longitude, 9, 30}}) {
        const Course before = world.travel(world.from_geographic(border), -1e-4),
                     after = world.travel(before, 2e-4);
        const kakan_place mark = world.travel(before, 13).place;
        const Picture picture = picture_along(scene, world, before, load, 0.7f);
        const auto old = world.to_local(mark);
        take_events(scene, 0);
        scene.context.set_event_callback(nullptr, nullptr);
        CHECK(count_changes(picture_along(scene, world, after, load, 0.7f), picture, 2) <= 2);
        CHECK(picture.count(magenta) > 500 && picture.count(magenta) < 6000);
        const kakan_event shift = take_events(scene, KAKAN_EVENT_ORIGIN_SHIFTED).at(0);
        CHECK(shift.cell.column == after.place.cell.column && std::abs(shift.rotation[3]) < 0.99);
        const Direction moved = turned(shift.rotation, {old[0], old[1], old[2]});
        const Direction velocity = turned(shift.rotation, before.direction);
        for (size_t axis = 0; axis < 3; axis++) {
            CHECK(std::abs(moved[axis] + shift.offset[axis] - world.to_local(mark)[axis]) < 1e-4);
            CHECK(std::abs(velocity[axis] - after.direction[axis]) < 1e-4);
        }
    }
}

CASE(null, places_on_the_earth_keep_their_millimetres_and_their_names) {
    Scene scene(1, 1);
    kakan::World world = make_sphere(scene, 65536, 152.7f, 1);
    const double radius = 65536 * double(152.7f) * 2 / M_PI;
    // From Singapore to the north pole, and on down the other side.
    const Course start = world.from_geographic({1.25, 103.8, 12, 0});
    const Course end = world.travel(start, radius * M_PI * 100 / 180);
    const kakan_geographic there = world.to_geographic(end.place, end.direction.data());
    CHECK(std::abs(there.latitude - 78.75) < 1e-9 && std::abs(there.longitude + 76.2) < 1e-9);
    CHECK(there.height == 12 && std::abs(std::abs(there.heading) - 180) < 1e-9);

    world.observe(end.place);
    const auto here = world.to_local(end.place), next = world.to_local(world.travel(end, 1e-3).place);
    CHECK(std::abs(std::hypot(next[0] - here[0], next[2] - here[2]) - 1e-3) < 5e-5);
    CHECK(std::abs(here[1] - 12) < 0.01 && world.pose(end.place)[5] > 0.999999f);
    const auto way = world.measure(end.place, world.from_local(here));
    CHECK(std::hypot(way[0], way[1], way[2]) < 5e-5);
    CHECK(std::abs(turned(world.rotation(end.place.cell).data(), {0, 1, 0})[1] -
                   std::sin(78.75 * M_PI / 180)) < 1e-4);

    serve(world,
          ground_by([&](const Direction& up) { return radius * (up[1] - std::sin(78.75 * M_PI / 180)); }));
    float normal[3];
    CHECK(std::abs(world.height(end.place, normal).value()) < 0.01);
    // The ground falls toward the south, which is straight ahead, by the cosine of the latitude.
    const double fall = (normal[0] * end.direction[0] + normal[2] * end.direction[2]) / normal[1];
    CHECK(std::abs(fall - std::cos(78.75 * M_PI / 180)) < 1e-3);
}

CASE(own, props_stand_upright_on_their_place_of_a_moon) {
    Scene scene(64, 64);
    kakan::World world = make_sphere(scene, 1, 100, 1);
    // It lies flat, with its middle at 80, 15 of the north face.
    const Matrix flat = {4, 0, 0, 0, 0, 0, -4, 0, 0, 1, 0, 0, 78, 3, 17, 1};
    const auto instances = with<kakan_instances_desc>(
        [&](auto& d) { d.mesh = scene.quad, d.count = 1, d.transforms = flat.data(); });
    const kakan_props props{{}, {}, 0, 0, &instances, 0};
    const Loader load = [&](const kakan_cell_request& request) {
        kakan_cell_desc cell = cell_desc();
        if (request.cell.column == 4)
            cell.props = &props, cell.props_count = 1, cell.props_stride = sizeof props;
        kakan::answer(request, cell);
    };
    // Straight down at its first corner, from another face's origin.
    world.observe({{1, 0}, 50, 0, 50}), serve(world, load);
    const Matrix view =
        look({0, 0, 0}, 0, float(M_PI / 2)) * inverse_of_rigid(world.pose({{4, 0}, 78, 19, 17}));
    scene.target(magenta), scene.recorder.set_camera(view.data(), perspective(0.5f, 1, 100).data());
    scene.recorder.draw(world);
    const Picture picture = scene.frame();
    CHECK_SAME(picture, Picture(64, 64, magenta).fill(32, 16, 16, 16, picture.at(40, 24)));
    CHECK(!(picture.at(40, 24) == magenta));
}

CASE(own, rays_meet_what_is_drawn_round_a_corner_of_a_sphere_after_edits) {
    Scene scene(48, 48);
    kakan::World world = make_sphere(scene, 3, 32, 2);
    const Matrix upright = {9, 0, 0, 0, 0, 9, 0, 0, 0, 0, 1, 0, 8, 0, 20, 1};
    const auto instances = with<kakan_instances_desc>(
        [&](auto& d) { d.mesh = scene.quad, d.count = 1, d.transforms = upright.data(); });
    const kakan_props props{{}, {}, 0, 0, &instances, 0};
    const std::vector<uint8_t> solid(8 * 6 * 8, 1);
    auto volume = with<kakan_voxels_desc>([](auto& d) { d.area = {0, 0, 0, 32, 1, 32}; });
    const Course course = world.from_geographic({corner_latitude - 20, corner_longitude, 30, 0});
    world.observe(course.place);
    serve(world, [&](const kakan_cell_request& request) {
        kakan_cell_desc cell = cell_desc();
        cell.props = &props, cell.props_count = 1, cell.props_stride = sizeof props, cell.voxels = &volume;
        const std::vector<Direction> ups = kakan::directions(request, 9);
        size_t next = 0;
        answer_with(request, heights_of(9, [&](double, double) { return 2 + hills(ups.at(next++)); }), cell);
    });
    const kakan_cell north{12 + 2, 2}, west{2, 0};
    const kakan_voxel_box tower{16, 4, 16, 8, 6, 8};
    kakan::check(kakan_voxels_write(world.info(north).voxels, &tower, solid.data(), solid.size()));
    const kakan_rect peak{7, 4, 2, 1};
    const float raised[] = {9, 9};
    kakan::check(kakan_cell_write_heights(world, &west, &peak, raised, 2));
    kakan::check(kakan_cell_remove_props(world, &west, 0, 0, 1));

    const Matrix view =
        look({0, 0, 0}, 0, 0.9f) * inverse_of_rigid(world.pose(course.place, course.direction.data()));
    const Matrix projection = perspective(0.5f, 1, 200);
    std::vector<std::optional<kakan_hit>> hits;
    for (int at = 0; at < 48 * 48; at++) {
        const auto pixel = with<kakan_pixel_desc>([&](auto& d) {
            d.x = float(at % 48) + 0.5f, d.y = float(at / 48) + 0.5f, d.viewport = {0, 0, 48, 48};
            d.world = world, d.view = view.data(), d.projection = projection.data();
        });
        auto ray = kakan::desc<kakan_ray>();
        auto hit = kakan::desc<kakan_hit>();
        kakan::check(kakan_ray_from_pixel(scene.context, &pixel, &ray));
        hits.push_back(kakan_world_cast_ray(world, &ray, &hit) == KAKAN_OK ? std::optional(hit)
                                                                           : std::nullopt);
    }
    // The picture has where each pixel is, in half units.
    const kakan::Shader where = scene.make_shader(
        "attribute vec3 a_position; varying vec3 v_at;"
        "void main() { gl_Position = kakan_clip(a_position); v_at = kakan_world(a_position).xyz; }",
        "varying vec3 v_at; void main() { gl_FragColor = vec4((v_at * 2.0 + 128.0) / 255.0, 1.0); }");
    scene.target(nothing), scene.recorder.set_camera(view.data(), projection.data());
    scene.recorder.set_shader(where), scene.recorder.draw(world);
    const Picture picture = scene.frame();
    std::map<uint32_t, int> kinds;
    int wrong = 0;
    for (size_t at = 0; at < hits.size(); at++) {
        Color expected = nothing;
        if (hits[at]) {
            const auto [x, y, z] = world.to_local(hits[at]->place);
            const auto byte = [](float value) {
                return uint8_t(std::clamp(std::lround(value * 2 + 128), 0L, 255L));
            };
            expected = {byte(x), byte(y), byte(z), 255}, kinds[hits[at]->what]++;
        }
        wrong += !picture.pixels[at].near(expected, 1);
    }
    // A pixel's middle may lie within rounding of an outline.
    CHECK(wrong <= 3);
    CHECK(kinds[KAKAN_HIT_TERRAIN] > 900 && kinds[KAKAN_HIT_PROP] > 20 && kinds[KAKAN_HIT_VOXEL] > 10);
}

CASE(null, tile_masks_go_across_every_edge_and_stop_at_a_corner) {
    Scene scene(1, 1);
    kakan::World world = make_sphere(scene, 1, 8, 2);
    const auto map = with<kakan_tilemap_desc>([](auto& d) { d.width = d.height = 4; });
    const Loader load = [&](const kakan_cell_request& request) {
        kakan_cell_desc cell = cell_desc();
        cell.tiles = &map, kakan::answer(request, cell);
    };
    world.observe({}), serve(world, load);
    const auto tile_at = [&](const kakan_place& at) {
        return std::pair{world.info(at.cell).tiles, kakan_rect{int(at.x / 2), int(at.z / 2), 1, 1}};
    };
    const auto put = [&](const kakan_place& at, uint32_t kind) {
        const auto [tiles, area] = tile_at(at);
        kakan::check(kakan_tilemap_set_tile(tiles, area.x, area.y, kind));
    };
    const auto mask_at = [&](const kakan_place& at) {
        const auto [tiles, area] = tile_at(at);
        uint8_t connected = 0;
        return kakan::check(kakan_tilemap_read(tiles, &area, nullptr, &connected, nullptr, 1)),
               uint32_t(connected);
    };
    const auto check_edges = [&] {
        for (int64_t face = 0; face < 6; face++) {
            // Just within the north, east, south and west edges, and just beyond them.
            const double sides[4][4] = {
                {3, 0.1, 3, -0.1}, {7.9, 3, 8.1, 3}, {3, 7.9, 3, 8.1}, {0.1, 3, -0.1, 3}};
            for (int side = 0; side < 4; side++) {
                const kakan_place own{{face, 0}, sides[side][0], 0, sides[side][1]};
                const kakan_place beyond = world.rebased({{face, 0}, sides[side][2], 0, sides[side][3]});
                put(own, 1), put(beyond, 1);
                CHECK_EQ(mask_at(own), 1u << 2 * side);
                put(own, 0), put(beyond, 0);
            }
        }
    };
    check_edges();
    for (const auto& corner : {kakan_place{{0, 0}, 7, 0, 1}, {{1, 0}, 1, 0, 1}, {{4, 0}, 7, 0, 7}})
        put(corner, 1);
    CHECK_EQ(mask_at({{0, 0}, 7, 0, 1}), 1 | 4);
}

CASE(own, voxels_hide_each_others_faces_across_an_edge_that_turns) {
    Scene scene(64, 64, KAKAN_CONTEXT_RETAIN);
    kakan::World world = make_sphere(scene, 1024, 32, 1);
    const auto volume = with<kakan_voxels_desc>([](auto& d) { d.area = {0, 0, 0, 32, 1, 32}; });
    const Loader load = [&](const kakan_cell_request& request) {
        kakan_cell_desc cell = cell_desc();
        cell.voxels = &volume, kakan::answer(request, cell);
    };
    const kakan_place own{{1024 + 512, 0}, 5.5, 0.5, 0.01},
        beyond = world.rebased({own.cell, 5.5, 0.5, -0.01});
    world.observe(own), serve(world, load);
    const auto put = [&](const kakan_place& at, uint8_t kind) {
        const kakan_voxel_box one{int(at.x), 0, int(at.z), 1, 1, 1};
        kakan::check(kakan_voxels_write(world.info(at.cell).voxels, &one, &kind, 1));
    };
    // From inside the voxel, toward the edge: its own wall there is gone if the neighbour is solid.
    const auto sees_wall = [&] {
        const kakan_place eye{own.cell, 5.5, 0.5, 0.5};
        scene.target(magenta);
        scene.recorder.set_camera(inverse_of_rigid(world.pose(eye)).data(),
                                  perspective(0.2f, 0.1f, 0.9f).data());
        scene.recorder.draw(world);
        return !(scene.frame().at(32, 32) == magenta);
    };
    put(own, 1);
    CHECK(sees_wall());
    put(beyond, 1);
    CHECK(!sees_wall());
    scene.context.save("saved.kakan"), scene.reopen("saved.kakan");
    CHECK(!sees_wall());
    put(beyond, 0);
    CHECK(sees_wall());
}

CASE(null, a_wrong_sphere_or_place_is_refused_by_name) {
    Scene scene(1, 1);
    CHECK_THROWS(make_sphere(scene, 12, 1, 8, 3), KAKAN_ERROR_INVALID_VALUE, "a multiple of 8");
    CHECK_THROWS(make_sphere(scene, 16, 1, 7, 3), KAKAN_ERROR_INVALID_VALUE, "a radius of at least 8");
    check_exact(scene, {{1 << 22, "sphere_cells is 4194305",
                         [&](uint32_t cells) { make_sphere(scene, cells, 1, 1); }},
                        {22, "far_levels is over", [&](uint32_t levels) { make_plain(scene, levels); }}});
    kakan::World round = make_sphere(scene, 2, 1, 1), flat = make_plain(scene, 1);
    CHECK_THROWS(flat.set_residency(rings({5})), KAKAN_ERROR_INVALID_VALUE, "a radius of at least 6");
    CHECK_THROWS(round.observe({{12, 0}, 0, 0, 0}), KAKAN_ERROR_OUT_OF_RANGE, "has no cell 12,0");
    CHECK_THROWS(round.from_geographic({91, 0, 0, 0}), KAKAN_ERROR_OUT_OF_RANGE, "latitude");
    CHECK_THROWS(flat.to_geographic({}), KAKAN_ERROR_INVALID_VALUE, "flat");
    CHECK_THROWS(flat.travel({{}, {0, 1, 0}}, 1), KAKAN_ERROR_INVALID_VALUE, "direction");
    const Course moved = flat.travel({{}, {0, 5, -2}}, 25);
    CHECK(moved.place.cell.row == -3 && std::abs(moved.place.z - 5) < 1e-9 && moved.direction[1] == 5);
}
