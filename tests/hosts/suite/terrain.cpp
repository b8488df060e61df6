// How worlds look: terrain, tiles and props, at any index and across the wrap.

#include "cells.hpp"
#include "swap.hpp"
#include "world.hpp"

namespace {

constexpr float down = float(M_PI / 2);

// Straight down on the cells from X and Z of 0 up to `side`, with north at the top.
void from_above(Scene& scene, const kakan::World& world, float side,
                const Matrix& placement = place(0, 0, 1, 1)) {
    scene.target(magenta);
    const Matrix projection{2 / side, 0, 0, 0, 0, 0, -0.01f, 0, 0, -2 / side, 0, 0, -1, 1, 0, 1};
    scene.recorder.set_camera(nullptr, projection.data());
    scene.recorder.draw(world, placement.data());
}

kakan_world_look look_of(const std::vector<kakan_terrain_layer>& layers) {
    auto look = kakan::desc<kakan_world_look>();
    look.layers = layers.data(), look.layer_count = uint32_t(layers.size()),
    look.layer_stride = sizeof layers[0];
    return look;
}

kakan_terrain_layer layer_of(Color color, uint32_t cover = KAKAN_COVER_PAINTED, float threshold = 0) {
    return {{}, {}, {color.r / 510.0f, color.g / 510.0f, color.b / 510.0f}, 0, cover, threshold, 0, 0};
}

// The manual's formula, for a layer of `layer_of` under the default sun.
Color lit(Color color, std::array<float, 3> normal = {0, 1, 0}) {
    const float length = std::hypot(normal[0], normal[1], normal[2]);
    const float sun =
        std::max(0.0f, (-0.66f * normal[0] + 0.66f * normal[1] + 0.36f * normal[2]) / length / 1.0004f);
    const float sky = 0.75f + 0.25f * normal[1] / length;
    const auto channel = [&](int value, float of_sky, float of_sun) {
        return uint8_t(value / 2.0f * (of_sky * sky + of_sun * sun) + 0.5f);
    };
    return {channel(color.r, 0.36f, 0.92f), channel(color.g, 0.40f, 0.84f), channel(color.b, 0.48f, 0.70f),
            255};
}

const kakan::Image flat = heights_of(5, [](double, double) { return 0; });

// Hills, with a prop and a few tiles in each cell.
struct Land {
    Scene& scene;
    kakan::World world;
    kakan_cell home;

    Land(Scene& in, kakan_cell at, int64_t columns = 0, int64_t rows = 0)
        : scene(in), world(scene.context, world_desc(10, rings({1, 2, 3}), columns, rows)), home(at) {}

    void load(const kakan_cell_request& request) const {
        const std::vector<Matrix> places{place(4, 2, 1, 3, 5)};
        const std::vector<std::array<float, 4>> colors{red.floats()};
        const kakan_instances_desc instances = instances_desc(scene.quad, places, colors);
        const kakan_props props{{}, {}, 4, 0, &instances, 0};
        const uint32_t kinds[16] = {1, 0, 0, 2};
        auto tiles = kakan::desc<kakan_tilemap_desc>();
        tiles.width = tiles.height = 4, tiles.kinds = kinds;
        auto desc = cell_desc();
        desc.props = &props, desc.props_count = 1, desc.props_stride = sizeof props, desc.tiles = &tiles;
        answer_hills(request, home, desc);
    }

    Picture from(kakan_place& eye) {
        eye = world.observe(eye);
        serve(world, [&](auto& request) { load(request); });
        view(scene, world, eye, 2.5f, 0.6f);
        return scene.frame();
    }
};

} // namespace

CASE(draws, no_background_shows_through_terrain_whose_cells_disagree) {
    Scene scene(160, 120);
    kakan::World world(scene.context, world_desc(12.345f, rings({0, 1, 2, 4})));
    std::mt19937 random(1);
    std::uniform_real_distribution<float> any(0, 1);
    kakan_place eye{{}, 5, 20, 5};
    for (int frame = 0; frame < 30; frame++) {
        eye.x += 7 * any(random), eye.z -= 7 * any(random);
        eye = world.observe(eye);
        // Each has another size and other heights, and half of them go through BC4.
        serve(world, [&](auto& request) {
            const auto heights = heights_of(int(2 + random() % (24 >> request.lod)),
                                            [&](double, double) { return any(random); });
            answer_with(request, random() % 2 ? heights : heights.converted(KAKAN_FORMAT_BC4));
        });
        scene.target(magenta);
        const Matrix turned = look({}, 0.3f * frame, 0), camera = look({0, 30, 0}, 6 * any(random), 1.3f);
        scene.recorder.set_camera(camera.data(), perspective(0.4f, 0.5f, 500).data());
        scene.recorder.set_cull(KAKAN_CULL_BACK);
        scene.recorder.draw(world, turned.data());
        CHECK_EQ(scene.frame().count(magenta), 0);
    }
}

CASE(draws, light_has_no_seam_between_cells_or_levels) {
    Scene scene(96, 96);
    kakan::World world(scene.context, world_desc(10, rings({0, 1, 2})));
    world.set_look(look_of({layer_of(white)}));
    world.observe({{}, 5, 0, 5});
    // A bowl, whose slope a cell by itself would get wrong on its borders.
    serve(world, [](auto& request) {
        const auto bowl = [&](double x, double z) {
            return 3 * std::pow(request.cell.column + x - 1.5, 2) + std::pow(request.cell.row + z - 1, 2);
        };
        answer_with(request, heights_of((16 >> request.lod) + 1, bowl));
    });
    from_above(scene, world, 24);
    const Picture picture = scene.frame();
    CHECK_NEAR(picture.at(20, 20), lit(white, {0.6f * (1.5f - 0.5125f), 1, 0.2f * (1 - 0.5125f)}));
    for (int y = 1; y < 96; y++)
        for (int x = 1; x < 96; x++)
            CHECK(picture.at(x, y).near(picture.at(x - 1, y), 3) &&
                  picture.at(x, y).near(picture.at(x, y - 1), 3));
}

CASE(draws, the_same_content_gives_the_same_picture_anywhere_and_a_walk_round_the_world_comes_home) {
    Scene scene(96, 64);
    const kakan_cell far{7000000000000000007, -5000000000000000005}, last{INT64_MAX, INT64_MIN};
    kakan_place eye{{}, 4.5, 9, 5.25};
    const Picture expected = Land(scene, {}).from(eye);
    CHECK(expected.count(magenta) < 2500 && expected.count(red) > 20);
    for (const kakan_cell home : {far, last})
        CHECK_SAME(Land(scene, home).from(eye = {home, 4.5, 9, 5.25}), expected);

    Land planet(scene, {}, 7, 5);
    const Picture round = planet.from(eye = {far, 4.5, 9, 5.25});
    CHECK(eye.cell.column == 0 && eye.cell.row == 0);
    CHECK_SAME(Land(scene, {}, 7, 5).from(eye), round);
    for (const auto& [dx, dz, steps] : {std::tuple(5.0, 0.0, 14), std::tuple(0.0, -5.0, 10)}) {
        for (int step = 1; step <= steps; step++) {
            eye.x += dx, eye.z += dz;
            CHECK_EQ(planet.from(eye).difference(round).empty(), step == steps);
        }
    }
}

CASE(draws, a_world_of_one_cell_is_drawn_all_round) {
    Scene scene(48, 48);
    kakan::World world(scene.context, world_desc(10, rings({2}), 1, 1));
    const kakan_place eye = world.observe({{-3, 8}, 25, 30, -5});
    CHECK_EQ(serve(world), 1);
    view(scene, world, eye, 0, down);
    CHECK_EQ(scene.frame().count(magenta), 0);
}

CASE(draws, crossing_a_border_moves_nothing_and_a_stale_frame_does_not_jump) {
    Scene scene(64, 64);
    Land land(scene, {});
    land.world.set_residency(rings({3}));
    kakan_place eye{{}, 10 - 1e-6, 25, 5};
    land.from(eye);
    view(scene, land.world, eye, 0, down);
    const Picture before = scene.frame();
    eye.x += 2e-6;
    eye = land.world.observe(eye);
    CHECK(eye.cell.column == 1 && eye.x < 1);
    scene.context.flush();
    CHECK_SAME(scene.redraw(), before);
    view(scene, land.world, eye, 0, down);
    const Picture after = scene.frame();
    int moved = 0;
    for (size_t at = 0; at < after.pixels.size(); at++) moved += !after.pixels[at].near(before.pixels[at], 2);
    CHECK(moved < 8);
    // Nor when all its cells have gone, and the world with them.
    land.world.observe({{900, 0}, 0, 0, 0}), land.world = {};
    scene.context.flush();
    CHECK_SAME(scene.redraw(), after);
    CHECK_EQ(scene.stats().dropped_jobs, 0);
}

CASE(draws, a_splat_map_blends_the_layers_and_rules_fill_what_it_leaves) {
    Scene scene(40, 40);
    kakan::World world(scene.context, world_desc(10, rings({0})));
    world.set_look(look_of({layer_of(red), layer_of(green, KAKAN_COVER_STEEP, 0.5f),
                            layer_of(blue, KAKAN_COVER_ABOVE, 9), layer_of(white)}));
    world.observe({{}, 5, 0, 5});
    const auto show = [&](const kakan::Image& heights, const Picture& weights) {
        const kakan::Image splat = image_of(weights);
        const kakan_image image = splat.whole();
        auto desc = cell_desc();
        desc.splat = &image;
        world.reload({}), serve(world, [&](auto& request) { answer_with(request, heights, desc); });
        return from_above(scene, world, 10), scene.frame();
    };
    // Opaque, as a file with no alpha is.
    const Picture painted = show(flat, Picture(8, 8, black)
                                           .fill(0, 0, 4, 4, red)
                                           .fill(4, 0, 4, 4, green)
                                           .fill(0, 4, 4, 4, {128, 0, 127, 255}));
    CHECK_NEAR(painted.at(4, 4), lit(red));
    CHECK_NEAR(painted.at(35, 4), lit(green));
    CHECK_NEAR(painted.at(4, 35), lit({128, 0, 127, 255}));
    CHECK_NEAR(painted.at(35, 35), lit(white));
    const Picture ruled = show(
        heights_of(21, [](double x, double) { return std::clamp(x * 25 - 7.5, 0.0, 10.0); }), Picture(1, 1));
    CHECK_NEAR(ruled.at(4, 20), lit(red));
    CHECK_NEAR(ruled.at(19, 20), lit(green, {-2.5f, 1, 0}));
    CHECK_NEAR(ruled.at(35, 20), lit(blue));
    world.set_look(look_of({layer_of(red), layer_of(blue, KAKAN_COVER_BELOW, 1)}));
    from_above(scene, world, 10);
    const Picture flooded = scene.frame();
    CHECK_NEAR(flooded.at(4, 20), lit(blue));
    CHECK_NEAR(flooded.at(35, 20), lit(red));
}

CASE(draws, layers_take_textures_and_bc5_normals) {
    Scene scene(40, 40);
    kakan::World world(scene.context, world_desc(10, rings({0})));
    world.observe({{}, 5, 0, 5});
    serve(world, [](auto& request) { answer_with(request, flat); });
    const kakan::Texture stripes = scene.make_texture(Picture(8, 8, yellow).fill(4, 0, 4, 8, blue));
    for (const auto& [format, x, z] :
         {std::tuple(KAKAN_FORMAT_BC5, 51, 204), std::tuple(KAKAN_FORMAT_BC5_SIGNED, -76, 76)}) {
        if (!scene.samples(format)) continue;
        Bytes blocks = flat_block(x), second = flat_block(z);
        blocks.insert(blocks.end(), second.begin(), second.end());
        const kakan::Texture normals(scene.context, texture_desc(4, 4, format, blocks));
        kakan_terrain_layer layer = layer_of(white);
        layer.texture = stripes, layer.normals = normals, layer.repeats = 2;
        world.set_look(look_of({layer}));
        from_above(scene, world, 10);
        const Picture picture = scene.frame();
        for (const int at : {4, 14, 24, 34})
            CHECK_NEAR(picture.at(at, 20), lit(at % 20 < 10 ? yellow : blue, {-0.6f, 0.529f, 0.6f}));
        // In a mirror, the bumps lean the other way along X, and the same way along Z.
        from_above(scene, world, 10, place(10, 0, -1, 1));
        CHECK_NEAR(scene.frame().at(35, 20), lit(yellow, {0.6f, 0.529f, 0.6f}));
    }
    from_above(scene, world, 10);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_STALE_HANDLE, "layers[0]");
}

CASE(draws, terrain_is_not_baked_white_while_its_texture_is_loading) {
    Scene scene(1, 1, 0,
                [](kakan_context_desc& desc, kakan_surface_desc&) { desc.max_queued_mebibytes = 1; });
    kakan::World world(scene.context, world_desc(10, rings({0})));
    world.observe({{}, 5, 0, 5});
    serve(world, [](auto& request) { answer_with(request, flat); });
    // The first fills the queue, so the second cannot load until the frame has been submitted.
    image_of(Picture(512, 1024, red)).write("large.png");
    const kakan::Texture first(scene.context, file_desc("large.png", KAKAN_TEXTURE_IN_BACKGROUND));
    const kakan::Texture second(scene.context, file_desc("large.png", KAKAN_TEXTURE_IN_BACKGROUND));
    kakan_terrain_layer layer = layer_of(white);
    layer.texture = second;
    world.set_look(look_of({layer}));
    from_above(scene, world, 10);
    CHECK_EQ(scene.frame().at(0, 0), magenta);
    CHECK_EQ(scene.count_events(KAKAN_EVENT_JOBS_DROPPED), 1);
}

CASE(draws, fog_is_measured_from_the_eye_however_the_camera_is_given) {
    Scene scene(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({0})));
    world.observe({{}, 5, 0, 5});
    serve(world, [](auto& request) { answer_with(request, flat); });
    auto foggy = look_of({});
    foggy.fog_color[2] = 1, foggy.fog_start = 20, foggy.fog_end = 30;
    world.set_look(foggy);
    const Matrix camera = perspective(0.05f, 1, 100) * look({5, 40, 5}, 0, 1.5708f);
    scene.target();
    scene.recorder.set_camera(nullptr, camera.data());
    scene.recorder.draw(world);
    CHECK_EQ(scene.frame().at(4, 4), blue);
}

CASE(draws, fog_hides_terrain_tiles_and_props_by_their_distance) {
    Scene scene(64, 64);
    Land land(scene, {});
    kakan_place eye{{}, 4.5, 9, 5.25};
    const Picture clear = land.from(eye);
    const auto fogged = [&](float start, float end) {
        auto look = look_of({});
        look.fog_color[2] = 1, look.fog_start = start, look.fog_end = end;
        return land.world.set_look(look), land.from(eye);
    };
    CHECK_SAME(fogged(200, 300), clear);
    CHECK_EQ(fogged(1, 2).count(blue), 64 * 64 - clear.count(magenta));
    const Picture half = fogged(15, 25);
    CHECK(half.at(32, 63) == clear.at(32, 63) && half.count(blue) > 300);
}

CASE(draws, the_height_query_gives_what_is_drawn_also_through_the_hosts_shader) {
    Scene scene(64, 64);
    kakan::World world(scene.context, world_desc(10, rings({0, 1})));
    world.observe({{}, 5, 0, 5});
    serve(world);
    const kakan::Shader heights = scene.make_shader(
        "attribute vec3 a_position; varying float y; void main() { y = kakan_world(a_position).y; gl_Position = kakan_clip(a_position); }",
        "varying float y; void main() { gl_FragColor = vec4(y / 8.0 + 0.5); }");
    scene.target(magenta);
    const Matrix projection{0.125f, 0, 0, 0, 0, 0, -0.01f, 0, 0, -0.125f, 0, 0, -1, 1, 0, 1};
    scene.recorder.set_camera(nullptr, projection.data());
    scene.recorder.set_shader(heights), scene.recorder.draw(world);
    const Picture picture = scene.frame();
    for (int z = 0; z < 64; z++)
        for (int x = 0; x < 64; x++) {
            const float y = world.height({{}, (x + 0.5) / 4, 0, (z + 0.5) / 4}).value();
            CHECK(std::abs(picture.at(x, z).r - (y / 8 + 0.5f) * 255) < 1.5f);
        }
    CHECK(!world.height({{}, 25, 0, 0}));
}

CASE(draws, sand_goes_on_across_borders_and_the_wrap_as_in_one_map) {
    Scene scene(96, 96);
    const kakan_tile_kind sand{1, KAKAN_SHAPE_SAND, 0, {}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = &sand, style.kind_count = 1, style.kind_stride = sizeof sand, style.sand_subdivisions = 4;
    kakan::World world(scene.context, world_desc(8, rings({1}), 3, 2));
    const kakan_place eye = world.observe({{}, 0.1, 6, 0.1});
    serve(world, [&](auto& request) {
        std::vector<uint32_t> kinds(64, 1);
        kinds[63] = request.cell.column == 2 && request.cell.row == 1 ? 2 : 1;
        auto tiles = kakan::desc<kakan_tilemap_desc>();
        tiles.width = tiles.height = 8, tiles.kinds = kinds.data(), tiles.style = &style;
        auto desc = cell_desc();
        desc.tiles = &tiles, kakan::answer(request, desc);
    });
    view(scene, world, eye, 0, down);
    const Picture picture = scene.frame();
    CHECK_EQ(picture.count(magenta), 0);
    // The seams meet in the middle, with a block to the north-west that shades the other three cells.
    for (int at = 0; at < 24; at++)
        CHECK(picture.at(46, 72 + at).near(picture.at(47, 72 + at), 12) &&
              picture.at(72 + at, 46).near(picture.at(72 + at, 47), 12));
    kakan::check(kakan_tilemap_set_tile(world.info({-1, -1}).tiles, 7, 7, 1));
    view(scene, world, eye, 0, down);
    const Picture open = scene.frame();
    for (const auto& [x, y] : {std::pair(47, 47), std::pair(47, 40), std::pair(40, 47)})
        CHECK(picture.at(x, y).r + 10 < open.at(x, y).r);
}

namespace {

// `upheaval` comes with a frame queued, one recorded, a request out and a cell half uploaded.
void fly_through(Scene& scene, bool keeps_requests, const std::function<void()>& upheaval) {
    Land land(scene, {}, 7, 5);
    kakan_place eye{{}, 4.5, 9, 5.25}, next{{1, 0}, 4.5, 9, 5.25};
    const Picture expected = Land(scene, {}, 7, 5).from(next), first = land.from(eye);
    kakan_residency slow = rings({1, 2, 3});
    slow.upload_budget = 1, land.world.set_residency(slow);
    view(scene, land.world, eye, 2.5f, 0.6f), scene.context.submit({scene.recorder});
    land.world.observe(next);
    const kakan_cell_request out = land.world.take_request().value();
    land.load(land.world.take_request().value());
    land.world.progress(), land.world.progress();
    view(scene, land.world, next, 2.5f, 0.6f);
    const std::optional<float> height = land.world.height({{}, 0.1, 0, 0.1});
    upheaval();
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), first);
    CHECK(land.world.height({{}, 0.1, 0, 0.1}) == height);
    CHECK_THROWS(kakan::check(kakan_tilemap_destroy(land.world.info({}).tiles)), KAKAN_ERROR_INVALID_VALUE,
                 "a piece of");
    CHECK_EQ(kakan::is_wanted(out), keeps_requests);
    land.load(out);
    // Of 3 rows that change their level twice and 2 that do once, one was answered and one was out.
    CHECK_EQ(serve(land.world, [&](auto& request) { land.load(request); }), 16 - 1 - keeps_requests);
    CHECK_SAME(scene.frame(), expected);
}

} // namespace

CASE(swaps, a_swap_in_mid_flight_keeps_the_world_and_loads_no_cell_again) {
    Scene scene(64, 48);
    fly_through(scene, true, [&] { swap_builds(scene); });
}

CASE(own, a_world_is_in_a_snapshot_and_a_capture_and_outlasts_its_device) {
    Scene scene(64, 48, KAKAN_CONTEXT_RETAIN);
    fly_through(scene, false, [&] { scene.context.save("world.kakan"), scene.reopen("world.kakan"); });
    fly_through(scene, true, [&] {
        scene.context.change_device({sizeof(kakan_device_desc), backend, nullptr, nullptr, nullptr});
    });
    Land land(scene, {});
    kakan_place eye{{}, 4.5, 9, 5.25};
    scene.context.capture("one.kakan");
    const Picture expected = land.from(eye);
    scene.reopen("one.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
}
