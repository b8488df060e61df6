// The limits of levels and of shapes.

#include "levels.hpp"
#include "limits.hpp"

CASE(null, a_level_ends_at_its_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto load = [&](const std::string& attributes, const std::string& content) {
        write_text("map.tmx", text("<map orientation='orthogonal' ", attributes, ">", content, "</map>"));
        return kakan::TiledLevel(scene.context, "map.tmx");
    };
    const auto size = [&](uint32_t width, uint32_t height) {
        load(text("tilewidth='4' tileheight='4' width='", width, "' height='", height, "'"), "");
    };
    const auto cell = [&](uint32_t side) {
        load(text("width='1' height='1' tileheight='4' tilewidth='", side, "'"), "");
    };
    const std::string small = "width='1' height='1' tilewidth='4' tileheight='4'";
    const auto path = [&](uint32_t bytes) {
        write_png("a.png", quarters(2));
        load(small,
             text("<imagelayer><image source='.", std::string(bytes - 6, '/'), "a.png'/></imagelayer>"));
    };
    check_exact(scene, {{65536, "65537x1 is over the limit of 65536 a side", [&](uint32_t n) { size(n, 1); }},
                        {8192, "and 67108864 cells", [&](uint32_t n) { size(n, 8192); }},
                        {65536, "cells of 65537x4 are over the limit of 65536", cell},
                        {4096, "a path is over the limit of 4096 bytes", path}});
}

CASE(null, a_level_with_too_many_tiles_in_view_is_refused) {
    Scene scene(1, 1);
    cap_memory();
    // JSON has an item for each tile, and those are not among the things that an element may have only so
    // many of.
    write_png("colors.png", quarters(8));
    std::string tiles(2 * 2049 * 2048 - 1, ',');
    for (size_t at = 0; at < tiles.size(); at += 2) tiles[at] = '1';
    write_text("map.tmj", R"({"orientation": "orthogonal", "width": 2049, "height": 2048, "tilewidth": 4,
        "tileheight": 4, "tilesets": [{"firstgid": 1, "tilewidth": 4, "tileheight": 4, "image": "colors.png"}],
        "layers": [{"type": "tilelayer", "width": 2049, "height": 2048, "data": [)" +
                              tiles + "]}]}");
    const kakan::TiledLevel level(scene.context, "map.tmj");
    const auto zoomed_out = [&](uint32_t) {
        kakan_camera2d camera = camera_of(scene);
        camera.zoom = 1e-4f;
        start_flat(scene, camera), scene.recorder.level(level.job()), scene.frame();
    };
    check_refuses_one_more(scene, {{1 << 22, "over the limit of 4194304 tiles in view", zoomed_out}});
}

CASE(null, an_element_of_a_tiled_file_ends_at_its_limit) {
    Scene scene(1, 1);
    cap_memory(640);
    const auto things = [&](uint32_t count) {
        write_map(1, 1, repeated(count, [](uint32_t) { return "<a/>"; }));
        kakan::TiledLevel(scene.context, "map.tmx");
    };
    check_refuses_one_more(scene, {{1 << 22, "<map> holds over the limit of 4194304 things", things}});
}

CASE(null, tiles_that_are_taken_away_give_their_memory_back) {
    Scene scene(1, 1);
    kakan::TiledLevel level(
        scene.context, write_map(1, 1, four_colors() + "<layer/>", "orientation='orthogonal' infinite='1'"));
    level.set_cell(0, 0, 0, 2), level.set_cell(0, 1, 0, 3);
    const uint64_t before = scene.stats().heap_bytes;
    for (int32_t column = 1; column < 16000; column += 16)
        level.set_cell(0, column, 0, 1), level.set_cell(0, column, 0, 0);
    CHECK(scene.stats().heap_bytes < before + 4096);
    // The first chunk still has a tile, and the bounds are around all that have had one.
    CHECK_EQ(level.cell(0, 0, 0).tile, 2);
    CHECK_EQ(level.info().columns, 16000);
}

CASE(null, lines_and_polygons_end_at_their_limit) {
    Scene scene(1, 1);
    cap_memory();
    std::vector<float> ring;
    for (int at = 0; at <= 65536; at++)
        ring.insert(ring.end(), {1000 * std::cos(at / 10500.0f), 1000 * std::sin(at / 10500.0f)});
    const auto line = [&](uint32_t count) { start_flat(scene), scene.recorder.line(ring.data(), count, 1); };
    const auto filled = [&](uint32_t count) {
        start_flat(scene), scene.recorder.polygon(ring.data(), count, 0);
    };
    check_exact(scene, {{65536, "count is 65537, over the limit of 65536", line}});
    check_refuses_one_more(scene, {{65536, "count is 65537, over the limit of 65536", filled}});
}
