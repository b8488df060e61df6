// Drawing levels. tests/run/levels.rs compares whole maps with Tiled's own pictures.

#include "levels.hpp"

CASE(draws, a_sprite_goes_between_two_ranges_of_layers) {
    Scene scene(12, 4);
    kakan::TiledLevel level(
        scene.context,
        write_map(3, 1,
                  four_colors() + tile_layer(3, 1, "1,1,1") + "<group name='front'>" +
                      tile_layer(3, 1, "0,0,2") + "</group>" + tile_layer(3, 1, "4,4,4", "visible='0'")));
    for (const uint32_t order : {KAKAN_ORDER_RECORDED, KAKAN_ORDER_FREE, KAKAN_ORDER_BY_KEY}) {
        start_flat(scene);
        scene.recorder.set_order(order);
        kakan_level_job_desc job = level.job();
        job.layer_count = 1;
        scene.recorder.level(job);
        scene.recorder.sprite(sprite_at({}, 6, 0, 6, 4));
        job.first_layer = *level.find(KAKAN_LEVEL_ITEM_LAYER, "front");
        scene.recorder.level(job);
        CHECK_SAME(scene.frame(), Picture(12, 4, red).fill(6, 0, 2, 4, white).fill(8, 0, 4, 4, green));
    }
    level.set_visible(KAKAN_LEVEL_ITEM_LAYER, 1, false);
    level.set_cell(0, 1, 0, 3);
    CHECK_SAME(show_level(scene, level), Picture(12, 4, red).fill(4, 0, 4, 4, blue));

    start_flat(scene);
    kakan_level_job_desc beyond = level.job();
    beyond.first_layer = 3, beyond.layer_count = 2;
    scene.recorder.level(beyond);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_OUT_OF_RANGE, "it has 4 layers");
}

CASE(draws, a_level_has_no_seams_and_no_bleeding_at_any_zoom) {
    Scene scene(64, 64);
    std::string cells = "2";
    for (uint32_t at = 1; at < 200 * 200; at++) cells += text(",", 2 + (at % 7 << 29));
    write_map(200, 200, four_colors() + tile_layer(200, 200, cells, "offsetx='0.3' parallaxx='0.9'"));
    std::mt19937 random(1);
    const auto share = [&] { return float(random() % 10000) / 10000; };
    for (const uint32_t flags : {0, KAKAN_LEVEL_SMOOTH}) {
        const kakan::TiledLevel level(scene.context, "map.tmx", flags);
        for (int round = 0; round < 16; round++) {
            kakan_camera2d camera = camera_of(scene);
            camera.position[0] = 390 + 20 * share(), camera.position[1] = 390 + 20 * share();
            camera.anchor[0] = camera.anchor[1] = 32;
            camera.zoom = 0.3f * std::pow(40.0f, share());
            camera.rotation = round % 2 ? 6 * share() : 0;
            start_flat(scene, camera);
            scene.recorder.draw(level);
            CHECK_SAME(scene.frame(), Picture(64, 64, green));
        }
    }
}

CASE(draws, a_frame_has_only_the_tiles_and_objects_in_view) {
    Scene scene(16, 16);
    std::string objects;
    for (int at = 0; at < 2000; at++)
        objects += text("<object gid='3' x='", at * 1000, "' y='4' width='", at % 2 ? 900 : 4, "'/>");
    kakan::TiledLevel level(
        scene.context, write_map(1, 1, four_colors() + "<layer/><objectgroup>" + objects + "</objectgroup>",
                                 "orientation='orthogonal' infinite='1'"));
    for (int at = 0; at < 300 * 300; at++) level.set_cell(0, at % 300 - 100, at / 300 - 100, 1);
    level.set_cell(0, -900000000, 900000000, 2);
    CHECK_SAME(show_level(scene, level), Picture(16, 16, red).fill(0, 0, 4, 4, blue));
    CHECK(scene.stats().jobs < 40);

    kakan_camera2d far_away = camera_of(scene);
    far_away.zoom = 1e-9f, far_away.anchor[0] = far_away.anchor[1] = 8;
    start_flat(scene, far_away);
    scene.recorder.draw(level);
    scene.frame();
    CHECK(scene.stats().jobs > 300 * 300);
}

CASE(draws, a_layer_with_parallax_lags_behind_the_camera) {
    Scene scene(16, 4);
    write_png("stripes.png", Picture(3, 1, black).fill(0, 0, 1, 1, white));
    const kakan::TiledLevel level(
        scene.context,
        write_map(4, 1,
                  four_colors() + "<group parallaxx='0.5'>" + tile_layer(4, 1, "0,0,1,0", "parallaxx='0.5'") +
                      "<imagelayer repeatx='1'><image source='stripes.png'/></imagelayer></group>"));
    const auto striped = [](Picture picture, int first) {
        for (int x = 0; x < 16; x++) picture.at(x, 0) = (x - first) % 3 == 0 ? white : black;
        return picture;
    };
    kakan_camera2d camera = camera_of(scene);
    camera.position[0] = 16, camera.anchor[0] = 8;
    start_flat(scene, camera);
    scene.recorder.draw(level);
    // The tile is at 8 + 16 * 3/4 and the picture at 16 / 2, of which 8 are out of view.
    CHECK_SAME(scene.frame(), striped(Picture(16, 4, black).fill(12, 0, 4, 4, red), 0));
    start_flat(scene, camera);
    kakan_level_job_desc job = level.job();
    job.flags = KAKAN_LEVEL_JOB_NO_PARALLAX;
    scene.recorder.level(job);
    CHECK_SAME(scene.frame(), striped(Picture(16, 4, black).fill(0, 0, 4, 4, red), 1));
}

CASE(draws, a_level_is_seen_in_perspective) {
    Scene scene(32, 32);
    write_png("ground.png", Picture(1, 1, green));
    const kakan::TiledLevel level(
        scene.context,
        write_map(1, 1, "<imagelayer repeatx='1' repeaty='1'><image source='ground.png'/></imagelayer>"));
    scene.target();
    scene.recorder.set_camera(look({0, 10, 0}, 0, 0.9f).data(), perspective(0.5f, 1, 1000).data());
    const Matrix lying = {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1};
    scene.recorder.draw(level, lying.data());
    CHECK_SAME(scene.frame(), Picture(32, 32, green));
}

CASE(draws, tiles_and_objects_are_animated_by_the_hosts_time) {
    Scene scene(8, 4);
    const std::string frames =
        "<tile id='0'><animation><frame tileid='2' duration='100'/><frame tileid='3' duration='200'/></animation></tile>";
    const kakan::TiledLevel level(scene.context,
                                  write_map(2, 1,
                                            four_colors(frames) + tile_layer(2, 1, "1,0") +
                                                "<objectgroup><object gid='1' x='4' y='4'/></objectgroup>"));
    const std::pair<double, Color> shown[] = {{0, blue}, {0.15, yellow}, {0.35, blue}, {3e6 + 0.15, yellow}};
    for (const auto& [time, color] : shown) CHECK_SAME(show_level(scene, level, time), Picture(8, 4, color));

    const kakan_level_tile tile = level.tile(1, 0.15);
    kakan_sprite sprite = sprite_at(tile.texture, 0, 0, 8, 4);
    std::copy_n(tile.part, 4, sprite.part);
    start_flat(scene);
    scene.recorder.sprite(sprite);
    CHECK_SAME(scene.frame(), Picture(8, 4, yellow));
}

CASE(draws, a_collection_of_many_pictures_is_one_draw) {
    Scene scene(160, 4);
    std::string tiles, cells;
    Picture expected(160, 4);
    for (int at = 0; at < 40; at++) {
        const Color color{uint8_t(6 * at), 50, 200, 255};
        write_png(text(at, ".png"), Picture(6 + at, 9, white).fill(1, 2, 4, 4, color));
        tiles += text("<tile id='", 3 * at, "' x='1' y='2' width='4' height='4'><image source='", at,
                      ".png'/></tile>");
        cells += text(1 + 3 * at, ",");
        expected.fill(4 * at, 0, 4, 4, color);
    }
    const kakan::TiledLevel level(
        scene.context,
        write_map(40, 1, "<tileset firstgid='1'>" + tiles + "</tileset>" + tile_layer(40, 1, cells)));
    CHECK_SAME(show_level(scene, level), expected);
    CHECK_DRAWS(scene, 1);
}

CASE(draws, a_watched_level_follows_its_files_and_outlives_a_bad_save) {
    Scene scene(4, 4);
    const kakan::TiledLevel level(scene.context, write_map(1, 1, four_colors() + tile_layer(1, 1, "1")),
                                  KAKAN_LEVEL_WATCH);
    // The sprite is recorded before the submit that loads the level again.
    const auto show = [&] {
        start_flat(scene);
        scene.recorder.sprite(sprite_at(level.tile(1).texture, 0, 0, 1, 1));
        scene.recorder.level(level.job());
        return scene.frame().at(1, 1);
    };
    const auto frames_until = [&](const std::function<bool(Color)>& is_done) {
        for (int tries = 0; !is_done(show()); tries++) {
            CHECK(tries < 3000);
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
    };
    write_map(1, 1, four_colors() + tile_layer(1, 1, "2 "));
    frames_until([](Color shown) { return shown == green; });
    write_png("colors.png", Picture(8, 4, magenta));
    frames_until([](Color shown) { return shown == magenta; });
    write_text("map.tmx", "<map orientation=");
    frames_until([&](Color shown) {
        CHECK(shown == magenta);
        const auto faults = scene.take_faults();
        return !faults.empty() && faults[0].status == KAKAN_ERROR_MAP_BROKEN;
    });
    write_map(1, 1, four_colors() + tile_layer(1, 1, "3"));
    frames_until([](Color shown) { return shown == blue; });
    CHECK(level.info().revision >= 3);
}

CASE(draws, a_level_and_its_changes_survive_a_snapshot_and_a_capture) {
    Scene scene(12, 4, KAKAN_CONTEXT_RETAIN);
    kakan::TiledLevel level(
        scene.context,
        write_map(3, 1,
                  four_colors() + tile_layer(3, 1, "1,1,0", "name='floor'") +
                      "<objectgroup><object gid='4' x='8' y='4'/><object gid='3' y='4'/></objectgroup>"));
    level.set_cell(0, 1, 0, 2);
    level.set_visible(KAKAN_LEVEL_ITEM_OBJECT, 1, false);
    const Picture expected = Picture(12, 4, red).fill(4, 0, 4, 4, green).fill(8, 0, 4, 4, yellow);
    scene.context.capture("level.capture");
    CHECK_SAME(show_level(scene, level), expected);
    start_flat(scene);
    scene.recorder.level(level.job());
    scene.context.save("level.snapshot");
    std::filesystem::remove("map.tmx");
    std::filesystem::remove("colors.png");

    scene.reopen("level.snapshot");
    CHECK_SAME(scene.frame(), expected);
    CHECK_EQ(*level.find(KAKAN_LEVEL_ITEM_LAYER, "floor"), 0);
    level = {};
    scene.reopen("level.capture");
    scene.context.render();
    CHECK_SAME(scene.read(), expected);
}
