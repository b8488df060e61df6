// Tile maps: their masks, on the CPU and in every fragment, and their drawing.

#include "harness.hpp"

namespace {

const kakan_tile_kind sand_kind = {1, KAKAN_SHAPE_SAND, 0, {}};
const float straight_down = 1.5707964f;

kakan_tile_style sand_style() {
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = &sand_kind;
    style.kind_count = 1;
    style.kind_stride = sizeof sand_kind;
    return style;
}

kakan::Tilemap make_map(Scene& scene, uint32_t width, const std::vector<uint32_t>& kinds,
                        kakan_tile_style style = sand_style(), int32_t origin_x = 0) {
    return {scene.context,
            kakan_tilemap_desc{sizeof(kakan_tilemap_desc), width, uint32_t(kinds.size()) / width, origin_x, 0,
                               0, kinds.data(), &style, nullptr, nullptr}};
}

// Mostly sand, with blocks of many kinds, and holes if `least` is 0.
std::vector<uint32_t> random_kinds(size_t count, uint32_t seed, uint32_t least = 1) {
    std::mt19937 random(seed);
    std::vector<uint32_t> kinds(count);
    for (uint32_t& kind : kinds) kind = random() % 3 ? 1 : least + uint32_t(random() % 9);
    return kinds;
}

// Shows `span` tiles each way around a point, with north up.
void look_down(Scene& scene, float x, float z, float span, float yaw = 0) {
    const Matrix flat = {2 / span, 0, 0, 0, 0, 2 / span, 0, 0, 0, 0, -0.1f, 0, 0, 0, 0, 1};
    scene.recorder.set_camera(look({x, 5, z}, yaw, straight_down).data(), flat.data());
}

std::pair<int, int> masks(const kakan::Tilemap& map, int x, int y) {
    const kakan_rect area = {x, y, 1, 1};
    uint8_t connected, walls;
    map.read(&area, nullptr, &connected, &walls, 1);
    return {connected, walls};
}

// Draws 256 squares under steep perspective, each with its own mask, and counts the pixels where
// the decoded mask differs from the same number sent as a colour, which rounds to the nearest.
int wrong_mask_pixels(const std::string& varying, const std::string& encode, const std::string& decode) {
    Scene scene(512, 512);
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; varying float v_truth;" + varying +
            "void main() { gl_Position = kakan_clip(a_position.xzy); v_truth = kakan_value().y; v_mask = " +
            encode + "; }",
        "varying float v_truth;" + varying + "void main() { gl_FragColor = vec4((" + decode +
            ") / 255.0, v_truth, 0.0, 1.0); }");
    scene.target(blue);
    scene.recorder.set_shader(shader);
    scene.recorder.set_camera(look({8.3f, 3, 24}, 0.03f, 0.2f).data(), perspective(1.1f, 0.5f, 100).data());
    for (int mask = 0; mask < 256; mask++) {
        const float value[4] = {float(mask) + 0.5f, float(mask) / 255, 0, 0};
        scene.recorder.draw(scene.quad, place(float(mask % 16), 0, 1, 1, float(mask / 16)).data(), value);
    }
    int wrong = 0;
    std::array<bool, 256> seen{};
    for (Color pixel : scene.frame().pixels) {
        if (pixel == blue) continue;
        seen[pixel.g] = true;
        wrong += pixel.r != pixel.g;
    }
    CHECK_EQ(std::count(seen.begin(), seen.end(), true), 256);
    return wrong;
}

} // namespace

CASE(draws, all_masks_decode_exactly_under_perspective_where_the_plain_encoding_fails) {
    CHECK(wrong_mask_pixels("varying float v_mask;", "floor(kakan_value().x)", "floor(v_mask)") > 100);
    CHECK_EQ(wrong_mask_pixels("varying float v_mask;", "kakan_value().x", "floor(v_mask)"), 0);
    CHECK_EQ(wrong_mask_pixels("varying mediump vec2 v_mask;", "kakan_mask_pack(kakan_value().x)",
                               "kakan_mask_unpack(v_mask)"),
             0);
    std::string by_bits = "0.0";
    for (int bit = 1; bit < 256; bit *= 2)
        by_bits += text(" + ", bit, ".0 * kakan_mask_bit(kakan_mask_unpack(v_mask), ", bit, ".0)");
    CHECK_EQ(
        wrong_mask_pixels("KAKAN_FLAT varying vec2 v_mask;", "kakan_mask_pack(kakan_value().x)", by_bits), 0);
}

CASE(draws, a_maps_own_instances_carry_all_masks_to_a_host_shader) {
    // 256 patches of 3 by 3, whose middle tiles have every mask.
    const int steps[8][2] = {{0, -1}, {1, -1}, {1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}};
    std::vector<uint32_t> kinds(48 * 48, 2);
    for (int mask = 0; mask < 256; mask++)
        for (int bit = 0; bit < 8; bit++)
            kinds[size_t((mask / 16 * 3 + 1 + steps[bit][1]) * 48 + mask % 16 * 3 + 1 + steps[bit][0])] =
                mask >> bit & 1 ? 2 : 3;
    Scene scene(512, 512);
    const auto map = make_map(scene, 48, kinds);
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; varying vec4 v_masks; varying vec2 v_tile; void main() { gl_Position = kakan_clip(a_position);"
        "v_masks = vec4(kakan_mask_pack(kakan_value().x), kakan_mask_pack(kakan_value().y)); v_tile = kakan_world(vec3(0.0)).xz / 255.0; }",
        "varying vec4 v_masks; varying vec2 v_tile;"
        "void main() { gl_FragColor = vec4(vec2(kakan_mask_unpack(v_masks.xy), kakan_mask_unpack(v_masks.zw)) / 255.0, v_tile); }");
    scene.target(white);
    scene.recorder.set_shader(shader);
    scene.recorder.set_camera(look({24.3f, 22, 72}, 0.03f, 0.5f).data(), perspective(0.9f, 0.5f, 200).data());
    scene.recorder.draw(map);
    std::array<bool, 256> seen{};
    for (Color pixel : scene.frame().pixels) {
        if (pixel.b % 3 != 1 || pixel.a % 3 != 1) continue;
        CHECK_EQ(+pixel.r, pixel.a / 3 * 16 + pixel.b / 3);
        CHECK_EQ(+pixel.g, 255 - pixel.r);
        seen[pixel.r] = true;
    }
    CHECK_EQ(std::count(seen.begin(), seen.end(), true), 256);
}

CASE(draws, no_background_shows_through_a_map_at_any_sub_pixel_offset) {
    Scene scene(96, 96);
    const auto map = make_map(scene, 16, random_kinds(256, 1));
    for (int step = 0; step < 200; step++) {
        const float x = 8 + float(step) * 0.0007f, z = 8 + float(step % 17) * 0.004f;
        scene.target(magenta);
        if (step % 3 == 2)
            scene.recorder.set_camera(look({x, 5, z + 4}, 0.2f, 1).data(), perspective(0.3f, 1, 30).data());
        else
            look_down(scene, x, z, 7.3f, step % 3 ? 0.4f : 0);
        scene.recorder.set_cull(step % 2 ? KAKAN_CULL_BACK : KAKAN_CULL_OFF);
        scene.recorder.draw(map);
        CHECK_EQ(scene.frame().count(magenta), 0);
    }
}

CASE(draws, sand_darkens_toward_walls_and_shows_their_faces) {
    Scene scene(100, 100);
    std::vector<uint32_t> kinds(25, 1);
    const kakan_tile_kind looks[] = {{1, KAKAN_SHAPE_SAND, 0, {0.6f, 0.6f, 0.6f}},
                                     {2, KAKAN_SHAPE_BLOCK, 0, {0, 0, 0.7f}}};
    const kakan_tile_style style = {sizeof style, 0,         2, sizeof *looks, 0,       0,      0, 0, 0,
                                    {0, 0.7f, 0}, {0, 1, 0}, 0, looks,         nullptr, nullptr};
    auto map = make_map(scene, 5, kinds, style);
    const auto from_above = [&] {
        return scene.target(black), look_down(scene, 2.5f, 2.5f, 5), scene.recorder.draw(map), scene.frame();
    };
    const Picture open = from_above();
    map.set_tile(2, 2, 2);
    const Picture walled = from_above();
    const auto darkening = [&](int x, int y) { return open.at(x, y).r - walled.at(x, y).r; };
    for (auto [x, y] : {std::pair{50, 39}, {60, 50}, {50, 60}, {39, 50}}) CHECK(darkening(x, y) > 30);
    for (auto [x, y] : {std::pair{39, 39}, {60, 39}, {60, 60}, {39, 60}})
        CHECK(darkening(x, y) > 10 && darkening(x, y) < darkening(50, 39));
    CHECK(darkening(50, 25) == 0 && darkening(5, 5) == 0);
    CHECK(walled.at(50, 50).b > 150 && walled.at(50, 50).r == 0);
    // Dunes: the open sand is lit unevenly.
    const auto [least, most] = std::minmax_element(&open.pixels[5010], &open.pixels[5090],
                                                   [](Color a, Color b) { return a.r < b.r; });
    CHECK(most->r - least->r > 8);

    // From each side, the block's face is there, and is gone with the block.
    for (uint32_t kind : {2, 1}) {
        map.set_tile(2, 2, kind);
        for (float yaw : {0.0f, 1.5708f, 3.1416f, 4.7124f}) {
            scene.target(black);
            scene.recorder.set_cull(KAKAN_CULL_BACK);
            scene.recorder.set_camera(
                look({2.5f + 2 * std::sin(yaw), 0.55f, 2.5f + 2 * std::cos(yaw)}, yaw, 0).data(),
                perspective(0.5f, 0.1f, 20).data());
            scene.recorder.draw(map);
            const Color middle = scene.frame().at(50, 50);
            CHECK_EQ(middle.g > 40 && middle.r == 0, kind == 2);
        }
    }
}

CASE(draws, a_map_of_many_chunks_is_one_draw_for_sand_and_repacks_only_when_the_view_changes) {
    Scene scene(32, 32);
    auto style = sand_style();
    style.sand_subdivisions = 1;
    const auto desert = make_map(scene, 300, std::vector<uint32_t>(300 * 300, 1), style),
               town = make_map(scene, 300, random_kinds(300 * 300, 2), style);
    const auto draw = [&](const kakan::Tilemap& map, float x) {
        const uint64_t before = scene.stats().uploaded_bytes;
        scene.target(magenta);
        look_down(scene, x, 160, 60);
        scene.recorder.draw(map);
        CHECK_EQ(scene.frame().count(magenta), 0);
        return scene.stats().uploaded_bytes - before;
    };
    draw(desert, 160);
    CHECK_DRAWS(scene, 1);
    CHECK_EQ(scene.stats().instances, 64 * 64);
    CHECK(draw(desert, 161) == 0 && scene.stats().prepared_jobs == 0);
    CHECK(draw(desert, 170) == 80 * 64 * 64 && scene.stats().prepared_jobs == 1);
    draw(town, 160);
    CHECK_DRAWS(scene, 2);
    CHECK_EQ(scene.stats().instances, 64 * 64);

    scene.target(magenta);
    look_down(scene, -100, 160, 60);
    scene.recorder.draw(town);
    CHECK(scene.frame().count(magenta) == 32 * 32 && scene.stats().draw_calls == 0);
}

CASE(draws, an_edit_uploads_only_its_neighbours_and_looks_like_a_fresh_map) {
    Scene scene(128, 128);
    std::vector<uint32_t> kinds = random_kinds(24 * 24, 3, 0);
    auto style = sand_style();
    style.sand_subdivisions = 2;
    auto map = make_map(scene, 24, kinds, style);
    const auto draw = [&](const kakan::Tilemap& which) {
        return scene.target(black), look_down(scene, 12.03f, 12.03f, 26), scene.recorder.draw(which),
               scene.frame();
    };
    draw(map);
    std::mt19937 random(4);
    for (int edit = 0; edit < 40; edit++) {
        const uint32_t at = uint32_t(random() % kinds.size());
        map.set_tile(int32_t(at % 24), int32_t(at / 24),
                     kinds[at] = (kinds[at] + 1 + uint32_t(random() % 2)) % 3);
        const uint64_t before = scene.stats().uploaded_bytes;
        const Picture edited = draw(map);
        // Nine tiles, and one that moves into a gap.
        CHECK(scene.stats().uploaded_bytes - before <= 10 * 64 && scene.stats().prepared_jobs == 0);
        if (edit % 8 == 7) CHECK_SAME(edited, draw(make_map(scene, 24, kinds, style)));
    }
    // Far more blocks than their buffer had room for.
    std::fill(kinds.begin() + 24, kinds.end(), 5);
    map.write(nullptr, kinds.data(), kinds.size());
    CHECK_SAME(draw(map), draw(make_map(scene, 24, kinds, style)));
}

CASE(draws, a_tile_edit_never_reaches_an_earlier_frame) {
    Scene scene(8, 8);
    auto map = make_map(scene, 1, {2});
    const kakan::Texture targets[] = {scene.make_target(8, 8), scene.make_target(8, 8)};
    for (const auto& target : targets) {
        scene.target(magenta, target);
        look_down(scene, 0.5f, 0.5f, 0.9f);
        scene.recorder.draw(map);
        scene.context.submit({scene.recorder});
        map.set_tile(0, 0, 0);
    }
    while (scene.context.render()) {
    }
    CHECK(scene.read(targets[0], 8, 8).count(magenta) == 0 &&
          scene.read(targets[1], 8, 8).count(magenta) == 64);
}

CASE(draws, a_shared_job_is_prepared_once_and_two_views_keep_their_own_instances) {
    Scene scene(32, 32);
    const auto map = make_map(scene, 64, random_kinds(64 * 16, 5));
    const auto depth = scene.make_target(32, 32, KAKAN_FORMAT_DEPTH), texture = scene.make_target(32, 32);
    const auto draw = [&](float second_x) {
        kakan_job job;
        scene.target(magenta);
        look_down(scene, 8, 8, 8);
        auto whole = kakan::desc<kakan_job_desc>();
        whole.visual = map;
        scene.recorder.new_job(whole, &job);
        scene.recorder.new_target({sizeof(kakan_target_desc),
                                   KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH,
                                   {},
                                   {{texture, 0, 0}},
                                   {depth, 0, 0},
                                   {1, 0, 1, 1},
                                   "",
                                   0,
                                   0,
                                   0,
                                   0,
                                   0});
        look_down(scene, second_x, 8, 8);
        scene.recorder.share(job);
        return scene.frame();
    };
    const Picture first = draw(8);
    CHECK_SAME(scene.read(texture, 32, 32), first);
    CHECK(scene.stats().jobs == 2 && scene.stats().prepared_jobs == 1);
    for (uint32_t prepared : {1, 0}) {
        CHECK_SAME(draw(56), first);
        CHECK(scene.stats().prepared_jobs == prepared && scene.read(texture, 32, 32).count(magenta) == 0);
    }
}

CASE(null, a_map_that_is_no_longer_drawn_gives_its_instances_back) {
    Scene scene(1, 1);
    const auto map = make_map(scene, 64, random_kinds(64 * 64, 9));
    const auto after = [&](int frames, bool draws) {
        while (frames--) {
            scene.target();
            look_down(scene, 32, 32, 64);
            if (draws) scene.recorder.draw(map);
            scene.frame();
        }
        return scene.stats();
    };
    const uint64_t unseen = after(1, false).gpu_bytes;
    const kakan_stats seen = after(1, true);
    CHECK(seen.gpu_bytes > unseen + 64 * 64 * 64);
    CHECK_EQ(after(300, true).uploaded_bytes, seen.uploaded_bytes);
    CHECK_EQ(after(300, false).gpu_bytes, unseen);
}

CASE(null, groups_and_connections_make_the_masks) {
    Scene scene(1, 1);
    auto map = make_map(scene, 3, {2, 3, 0, 4, 2, 1, 6, 5, 1});
    CHECK(masks(map, 1, 1) == std::pair(KAKAN_NEIGHBOR_NW, 255 - KAKAN_NEIGHBOR_NW - KAKAN_NEIGHBOR_NE));
    CHECK(masks(map, 2, 0) == std::pair(0, 0));
    const kakan_tile_kind kinds[] = {sand_kind,
                                     {5, KAKAN_SHAPE_SAND, 0, {}},
                                     {2, KAKAN_SHAPE_BLOCK, 7, {}},
                                     {3, KAKAN_SHAPE_BLOCK, 7, {}}};
    const kakan_tile_connection one_way = {2, 4};
    map.set_style({sizeof(kakan_tile_style),
                   0,
                   4,
                   sizeof *kinds,
                   1,
                   sizeof one_way,
                   0,
                   0,
                   0,
                   {},
                   {},
                   0,
                   kinds,
                   &one_way,
                   nullptr});
    CHECK_EQ(masks(map, 1, 1).first, KAKAN_NEIGHBOR_NW | KAKAN_NEIGHBOR_N | KAKAN_NEIGHBOR_W);
    CHECK_EQ(masks(map, 0, 1).first, 0);
    CHECK_EQ(masks(map, 1, 2).first, KAKAN_NEIGHBOR_E | KAKAN_NEIGHBOR_NE);

    const kakan::Blob blob =
        kakan::mask_reduce(KAKAN_NEIGHBOR_N | KAKAN_NEIGHBOR_NE | KAKAN_NEIGHBOR_E | KAKAN_NEIGHBOR_SE);
    CHECK(blob.reduced == 7 && blob.pattern == 4 && kakan::mask_reduce(255).pattern == 46);
}

CASE(null, a_large_write_gives_the_masks_of_a_fresh_map) {
    Scene scene(1, 1);
    std::vector<uint32_t> kinds = random_kinds(300 * 300, 6, 0), patch = random_kinds(272 * 272, 7, 0);
    std::fill_n(patch.begin(), 272 * 40, 0);
    auto map = make_map(scene, 300, kinds);
    const kakan_rect area = {16, 16, 272, 272};
    map.write(&area, patch.data(), patch.size());
    CHECK_THROWS(map.write(nullptr, patch.data(), patch.size()), KAKAN_ERROR_OUT_OF_RANGE,
                 "count is 73984, but the area has 90000 tiles");
    for (size_t y = 0; y < 272; y++) std::copy_n(&patch[y * 272], 272, &kinds[(y + 16) * 300 + 16]);
    const auto fresh = make_map(scene, 300, kinds);
    for (int at = 0; at < 300 * 300; at++)
        CHECK(masks(map, at % 300, at / 300) == masks(fresh, at % 300, at / 300));
}

CASE(draws, linked_maps_join_like_one) {
    Scene scene(128, 128);
    std::vector<uint32_t> all = random_kinds(8 * 4, 8), halves[2];
    for (size_t at = 0; at < all.size(); at++) halves[at % 8 / 4].push_back(all[at]);
    auto whole = make_map(scene, 8, all), west = make_map(scene, 4, halves[0]),
         east = make_map(scene, 4, halves[1], sand_style(), 4);
    west.link(KAKAN_NEIGHBOR_E, east);
    for (uint32_t kind : {2, 0, 1}) {
        whole.set_tile(4, 1, kind);
        east.set_tile(0, 1, kind);
        const auto start = [&] { scene.target(black), look_down(scene, 4.01f, 2.01f, 8); };
        start();
        scene.recorder.draw(whole);
        const Picture expected = scene.frame();
        start();
        scene.recorder.draw(west);
        scene.recorder.draw(east, place(4, 0, 1, 1).data());
        CHECK_SAME(scene.frame(), expected, 1);
    }
    east = {};
    const auto [connected, walls] = masks(west, 3, 1);
    CHECK_EQ((connected | walls) & (KAKAN_NEIGHBOR_NE | KAKAN_NEIGHBOR_E | KAKAN_NEIGHBOR_SE), 0);

    auto wrapped = make_map(scene, 1, {1});
    for (uint32_t side : {KAKAN_NEIGHBOR_N, KAKAN_NEIGHBOR_NE, KAKAN_NEIGHBOR_E, KAKAN_NEIGHBOR_SE})
        wrapped.link(side, wrapped);
    CHECK_EQ(masks(wrapped, 0, 0).first, 255);
    wrapped.link(KAKAN_NEIGHBOR_SW, {});
    CHECK_EQ(masks(wrapped, 0, 0).first, 255 - KAKAN_NEIGHBOR_SW - KAKAN_NEIGHBOR_NE);
}
