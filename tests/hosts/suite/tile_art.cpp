// Tile maps with an atlas: flips, how a sheet is cut, kinds with no cell, and what edits cost.

#include "harness.hpp"

namespace {

// A sheet with a colour of its own for each pixel, and a style that cuts it into cells.
struct Sheet {
    Picture picture;
    kakan_tile_atlas atlas = kakan::desc<kakan_tile_atlas>();
    kakan_tile_style style = kakan::desc<kakan_tile_style>();
    // The pixel where each cell starts.
    std::vector<std::pair<int, int>> corners;
    int cell;

    Sheet(int width, int height, int side, int margin = 0, int spacing = 0)
        : picture(width, height), cell(side) {
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                picture.at(x, y) = {uint8_t(8 + x * 6), uint8_t(8 + y * 6), 0, 255};
        for (int y = margin; y + side <= height; y += side + spacing)
            for (int x = margin; x + side <= width; x += side + spacing) corners.push_back({x, y});
        atlas.width = uint32_t(width), atlas.height = uint32_t(height);
        atlas.cell_width = atlas.cell_height = uint32_t(side);
        atlas.margin = uint32_t(margin), atlas.spacing = uint32_t(spacing);
        style.flags = KAKAN_TILE_STYLE_FLAT, style.atlas = &atlas;
    }
    Sheet(const Sheet&) = delete;

    void list(const kakan_tile_cell& one) {
        atlas.cells = &one, atlas.cell_count = 1, atlas.cell_stride = sizeof one;
    }

    // Paints a cell on a tile, flipped in the order that Tiled's manual gives.
    void stamp(Picture& out, int column, int row, size_t index, int flips = 0) const {
        const auto [left, top] = corners.at(index);
        for (int at = 0; at < cell * cell; at++) {
            int x = at % cell, y = at / cell;
            const Color color = picture.at(left + x, top + y);
            if (flips & KAKAN_TILE_FLIP_DIAGONAL) std::swap(x, y);
            if (flips & KAKAN_TILE_FLIP_HORIZONTAL) x = cell - 1 - x;
            if (flips & KAKAN_TILE_FLIP_VERTICAL) y = cell - 1 - y;
            out.at(column * cell + x, row * cell + y) = color;
        }
    }
};

kakan::Tilemap make_map(Scene& scene, uint32_t width, const std::vector<uint32_t>& kinds,
                        const kakan_tile_style& style) {
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = width, desc.height = uint32_t(kinds.size()) / width;
    desc.kinds = kinds.data(), desc.style = &style;
    return {scene.context, desc};
}

kakan::Tilemap load_map(Scene& scene, const std::string& file, const kakan_tile_style& style) {
    auto desc = kakan::desc<kakan_tiled_desc>();
    desc.data = file.data(), desc.data_size = file.size(), desc.style = &style;
    return {scene.context, desc};
}

std::string tmx(int width, const std::string& ids, const std::string& attributes = "", int first_id = 1) {
    return text("<map orientation='orthogonal' tilewidth='4' tileheight='4'><tileset firstgid='", first_id,
                "'/><layer width='", width, "' height='1' ", attributes, "><data encoding='csv'>", ids,
                "</data></layer></map>");
}

// The kind 2 with each of the eight flips.
std::string all_flips() {
    std::string ids;
    for (uint32_t flips = 0; flips < 8; flips++) ids += text(flips ? "," : "", flips << 29 | 2);
    return ids;
}

// Records a map from above, with `side` pixels for each tile, from the tile `left`, `top` on.
void record(Scene& scene, kakan_tilemap map, kakan_texture atlas, float side, float left = 0, float top = 0,
            const float* tint = nullptr) {
    const Matrix flat = {side, 0, 0, 0, 0, 0, -0.5f, 0, 0, side, 0, 0, -left * side, -top * side, 0, 1};
    scene.recorder.set_texture(scene.context.uniform("u_tile_atlas"), atlas);
    scene.recorder.draw(KAKAN_VISUAL(map), flat.data(), tint);
}

Picture draw(Scene& scene, kakan_tilemap map, kakan_texture atlas, float side, const float* tint = nullptr) {
    scene.target(blue);
    record(scene, map, atlas, side, 0, 0, tint);
    return scene.frame();
}

std::vector<uint8_t> flips_of(const kakan::Tilemap& map) {
    std::vector<uint8_t> flips(map.info().width * map.info().height);
    map.read_flips(nullptr, flips.data(), flips.size());
    return flips;
}

// A frame that nothing reads back.
void run_frame(Scene& scene) {
    scene.context.submit({scene.recorder});
    scene.context.render();
}

} // namespace

CASE(draws, all_eight_flips_of_a_tiled_layer_are_drawn_on_flat_tiles_blocks_and_sand) {
    Scene scene(32, 4);
    Sheet sheet(8, 4, 4);
    const auto texture = scene.make_texture(sheet.picture);
    Picture expected(32, 4);
    for (int flips = 0; flips < 8; flips++) sheet.stamp(expected, flips, 0, 1, flips);
    const std::string json =
        text(R"({"orientation": "orthogonal", "layers": [{"type": "tilelayer", "chunks":)",
             R"([{"x": -16, "y": 3, "width": 8, "height": 1, "data": [)", all_flips(), "]}]}]}");
    for (const std::string& file : {tmx(8, all_flips()), json}) {
        sheet.style = kakan::desc<kakan_tile_style>();
        sheet.style.flags = KAKAN_TILE_STYLE_FLAT, sheet.style.atlas = &sheet.atlas;
        auto map = load_map(scene, file, sheet.style);
        CHECK_SAME(draw(scene, map, texture, 4), expected);
        uint32_t kinds[8];
        uint8_t connected[8];
        map.read(nullptr, kinds, connected, nullptr, 8);
        CHECK_EQ(std::count(kinds, kinds + 8, 2), 8);
        CHECK_EQ(std::count(connected, connected + 8, KAKAN_NEIGHBOR_E | KAKAN_NEIGHBOR_W), 6);

        // The tint undoes the light of a sun overhead. Ripples change the sand by up to a tenth.
        const float tint[] = {1 / 1.32f, 1 / 1.23f, 1, 1};
        sheet.style.flags = 0, sheet.style.sun[1] = 1, sheet.style.dune_height = -1;
        map.set_style(sheet.style);
        CHECK_SAME(draw(scene, map, texture, 4, tint), expected, 1);
        const kakan_tile_kind sand = {2, KAKAN_SHAPE_SAND, 0, {}};
        sheet.style.kinds = &sand, sheet.style.kind_count = 1, sheet.style.kind_stride = sizeof sand;
        map.set_style(sheet.style);
        CHECK_SAME(draw(scene, map, texture, 4, tint), expected, 5);
    }
}

CASE(draws, flips_outlast_edits_links_and_snapshots_but_not_a_new_kind) {
    Scene scene(32, 4, KAKAN_CONTEXT_RETAIN);
    const Sheet sheet(8, 4, 4);
    auto texture = scene.make_texture(sheet.picture);
    auto map = load_map(scene, tmx(8, all_flips()), sheet.style);
    draw(scene, map, texture, 4);
    map.link(KAKAN_NEIGHBOR_E, map);
    const uint32_t kinds[] = {2, 2, 1, 2, 0, 2, 2, 2};
    map.write(nullptr, kinds, 8);
    const kakan_rect area = {3, 0, 3, 1};
    const uint8_t given[] = {6, 7, 1}, bad[] = {0, 8, 0};
    map.write_flips(&area, given, 3);
    CHECK_THROWS(map.write_flips(&area, bad, 3), KAKAN_ERROR_UNKNOWN_ENUM, "flips[1]");
    CHECK_THROWS(map.write_flips(&area, given, 2), KAKAN_ERROR_OUT_OF_RANGE, "count is 2");
    const std::vector<uint8_t> flips = {0, 1, 0, 6, 0, 1, 6, 7};
    Picture expected(32, 4, blue);
    for (int x = 0; x < 8; x++)
        if (kinds[x] != 0) sheet.stamp(expected, x, 0, kinds[x] - 1, flips[size_t(x)]);

    // The first snapshot has the edits as unsent, and the second has them in the map.
    const kakan_tilemap map_handle = map.release();
    const kakan_texture texture_handle = texture.release();
    for (int round = 0; round < 2; round++) {
        scene.context.save("flips.kakan");
        scene.reopen("flips.kakan");
        CHECK(flips_of(kakan::Tilemap(map_handle)) == flips);
        CHECK_SAME(draw(scene, map_handle, texture_handle, 4), expected);
    }
    kakan::check(kakan_tilemap_destroy(map_handle));
    kakan::check(kakan_texture_destroy(texture_handle));
}

CASE(draws, a_host_shader_gets_the_flips_as_a_matrix_beside_the_cell) {
    Scene scene(16, 2);
    const Sheet sheet(4, 2, 2);
    const auto texture = scene.make_texture(sheet.picture);
    const auto map = load_map(scene, tmx(8, all_flips()), sheet.style);
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; varying vec2 v_at; void main() { gl_Position = kakan_clip(a_position);"
        "vec4 flips = kakan_value1(); vec2 at = mat2(flips.xy, flips.zw) * (a_position.xz - 0.5) + 0.5;"
        "v_at = vec2((kakan_value().w + at.x) / kakan_value().z, at.y); }",
        "uniform sampler2D u_tile_atlas; varying vec2 v_at;"
        "void main() { gl_FragColor = texture2D(u_tile_atlas, v_at); }");
    Picture expected(16, 2);
    for (int flips = 0; flips < 8; flips++) sheet.stamp(expected, flips, 0, 1, flips);
    scene.target(), scene.recorder.set_shader(shader), record(scene, map, texture, 2);
    CHECK_SAME(scene.frame(), expected);
}

CASE(draws, a_blob_is_flipped_only_where_its_edges_still_fit) {
    Scene scene(16, 2);
    Sheet sheet(16, 12, 2);
    const kakan_tile_cell blob = {2, 0, KAKAN_TILE_CELL_BLOB};
    sheet.list(blob);
    Picture expected(16, 2);
    for (int x = 0; x < 8; x++) {
        const uint32_t mask = (x > 0 ? KAKAN_NEIGHBOR_W : 0) | (x < 7 ? KAKAN_NEIGHBOR_E : 0);
        // The row runs from west to east, which a diagonal flip would turn.
        const int flips = x & KAKAN_TILE_FLIP_DIAGONAL ? 0 : x;
        sheet.stamp(expected, x, 0, kakan::mask_reduce(mask).pattern, flips);
    }
    const auto map = load_map(scene, tmx(8, all_flips()), sheet.style);
    CHECK_SAME(draw(scene, map, scene.make_texture(sheet.picture), 2), expected);
}

CASE(draws, a_sheet_is_cut_as_tiled_cuts_it_whatever_is_left_over) {
    Scene scene(48, 48);
    std::mt19937 random(1);
    for (int round = 0; round < 24; round++) {
        const int side = 2 + int(random() % 3), margin = int(random() % 7), spacing = int(random() % 3);
        const int width = margin + side + int(random() % 19), height = margin + side + int(random() % 19);
        const Sheet sheet(width, height, side, margin, spacing);
        std::vector<uint32_t> kinds(12 * 12);
        Picture expected(48, 48, blue);
        for (size_t cell = 0; cell < sheet.corners.size(); cell++) {
            kinds[cell] = uint32_t(cell + 1);
            sheet.stamp(expected, int(cell % 12), int(cell / 12), cell);
        }
        const auto map = make_map(scene, 12, kinds, sheet.style);
        CHECK_SAME(draw(scene, map, scene.make_texture(sheet.picture), float(side)), expected);
    }
}

CASE(draws, a_kind_with_no_cell_shows_no_other_and_is_named_once) {
    Scene scene(8, 2);
    Sheet sheet(4, 4, 2);
    const auto texture = scene.make_texture(sheet.picture);
    auto map = make_map(scene, 4, {4, 5, (1 << 24) + 1, 0xFFFFFFFF}, sheet.style);
    Picture expected(8, 2, blue);
    sheet.stamp(expected, 0, 0, 3);
    CHECK_SAME(draw(scene, map, texture, 2), expected);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_OUT_OF_RANGE), "kind 5 has no cell");

    // A block stays, in its colour.
    const kakan_tile_kind look = {5, KAKAN_SHAPE_BLOCK, 0, {1, 0, 1}};
    auto blocks = sheet.style;
    blocks.flags = 0, blocks.kinds = &look, blocks.kind_count = 1, blocks.kind_stride = sizeof look;
    map.set_style(blocks);
    CHECK_EQ(draw(scene, map, texture, 2).at(2, 0), magenta);

    // It may also come from an edit, or from a style that no longer lists it.
    auto edited = make_map(scene, 1, {1}, sheet.style);
    edited.set_tile(0, 0, 9);
    CHECK_SAME(draw(scene, edited, texture, 2), Picture(8, 2, blue));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_OUT_OF_RANGE), "kind 9 has no cell");
    const kakan_tile_cell listed = {70, 3, 0};
    sheet.list(listed);
    auto restyled = make_map(scene, 1, {70}, sheet.style);
    CHECK_SAME(draw(scene, restyled, texture, 2), expected);
    CHECK(scene.take_faults().empty());
    sheet.atlas.cell_count = 0;
    restyled.set_style(sheet.style);
    CHECK_SAME(draw(scene, restyled, texture, 2), Picture(8, 2, blue));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_OUT_OF_RANGE), "kind 70 has no cell");
}

CASE(draws, an_atlas_starts_at_the_first_id_of_its_tileset) {
    Scene scene(6, 2);
    Sheet sheet(4, 2, 2);
    const auto texture = scene.make_texture(sheet.picture);
    auto map = load_map(scene, tmx(3, "11,12,0", "", 11), sheet.style);
    Picture first(6, 2, blue), second(6, 2, blue);
    sheet.stamp(first, 0, 0, 0), sheet.stamp(first, 1, 0, 1);
    CHECK_SAME(draw(scene, map, texture, 2), first);
    map.set_tile(2, 0, 14);
    sheet.atlas.first_kind = 13;
    map.set_style(sheet.style);
    sheet.stamp(second, 2, 0, 1);
    CHECK_SAME(draw(scene, map, texture, 2), second);
    scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_OUT_OF_RANGE);
}

CASE(draws, a_tiled_layer_has_its_opacity_and_tint_and_gives_its_offset) {
    Scene scene(1, 1);
    const Sheet sheet(1, 1, 1);
    const auto texture = scene.make_texture(Picture(1, 1, white));
    const auto map =
        load_map(scene, tmx(1, "1", "opacity='0.5' tintcolor='#ff8000' offsety='-3'"), sheet.style);
    scene.target(blue), scene.recorder.set_blend(KAKAN_BLEND_ALPHA), record(scene, map, texture, 1);
    CHECK_NEAR(scene.frame().at(0, 0), (Color{128, 64, 128, 255}));
    const kakan_tilemap_info info = map.info();
    CHECK(info.tile_width == 4 && info.tile_height == 4 && info.offset_x == 0 && info.offset_y == -3);
}

CASE(draws, the_clear_texels_of_flat_tiles_hide_nothing_under_the_default_state) {
    Scene scene(2, 2);
    const Sheet sheet(2, 2, 2);
    const auto texture = scene.make_texture(Picture(2, 2, {255, 0, 255, 0}).fill(0, 0, 1, 2, red));
    const auto map = make_map(scene, 1, {1}, sheet.style);
    scene.target(blue), record(scene, map, texture, 2);
    // This lies behind the map, and is drawn after it.
    scene.rect(0, 0, 2, 1, green, 0.5f);
    CHECK_SAME(scene.frame(), Picture(2, 2, red).fill(1, 0, 1, 1, green).fill(1, 1, 1, 1, blue));
}

CASE(draws, the_hidden_texels_of_an_atlas_leave_no_fringe_on_flat_tiles) {
    Scene scene(32, 32);
    Sheet sheet(4, 4, 4);
    const auto texture = scene.make_texture(Picture(4, 4).fill(0, 0, 2, 4, white));
    const kakan::Tilemap map = make_map(scene, 1, {1}, sheet.style);
    const kakan_sampler_desc linear = sampler(KAKAN_FILTER_LINEAR);
    const Matrix flat = {32, 0, 0, 0, 0, 0, -0.5f, 0, 0, 32, 0, 0, 0, 0, 0, 1};
    scene.target(blue);
    scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
    scene.recorder.set_texture(scene.context.uniform("u_tile_atlas"), texture, &linear);
    scene.recorder.draw(map, flat.data());
    const Picture picture = scene.frame();
    CHECK(picture.at(16, 16).r > 90 && picture.at(16, 16).r < 140);
    for (int x = 0; x < 32; x++) CHECK(picture.at(x, 16).b >= 253);
}

CASE(draws, no_neighbouring_cell_bleeds_into_a_tile_at_any_size_with_mips_or_without) {
    Scene scene(24, 24);
    for (const auto& [side, margin, spacing] : {std::tuple(16, 0, 0), {16, 1, 1}, {12, 3, 2}}) {
        Sheet sheet(64, 64, side, margin, spacing);
        const size_t cell = 5;
        const auto [left, top] = sheet.corners[cell];
        const Picture pixels = Picture(64, 64, red).fill(left, top, side, side, green);
        const auto map = make_map(scene, 64, std::vector<uint32_t>(64 * 64, cell + 1), sheet.style);
        for (const uint32_t flags : {0u, uint32_t(KAKAN_TEXTURE_GENERATE_MIPS)}) {
            auto desc = kakan::desc<kakan_texture_desc>();
            desc.width = desc.height = 64, desc.flags = flags;
            desc.pixels = pixels.pixels.data(), desc.pixels_size = 64 * 64 * 4;
            const kakan::Texture texture(scene.context, desc);
            for (const float size : {23.3f, 11.7f, 8.0f, 5.1f, 2.3f, 1.0f, 0.45f})
                CHECK_SAME(draw(scene, map, texture, size), Picture(24, 24, green), 3);
        }
    }
}

CASE(draws, a_shrunken_tile_still_gets_the_mips_of_its_own_cell) {
    Scene scene(8, 8);
    const Sheet sheet(32, 16, 16);
    // Each fourth column is white, which the middle of no pixel meets.
    Picture pixels = Picture(32, 16, red).fill(0, 0, 16, 16, black);
    for (int x = 0; x < 16; x += 4) pixels.fill(x, 0, 1, 16, white);
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = 32, desc.height = 16, desc.flags = KAKAN_TEXTURE_GENERATE_MIPS;
    desc.pixels = pixels.pixels.data(), desc.pixels_size = 32 * 16 * 4;
    const kakan::Texture texture(scene.context, desc);
    const auto map = make_map(scene, 2, {1, 1, 1, 1}, sheet.style);
    CHECK_SAME(draw(scene, map, texture, 4), Picture(8, 8, {64, 64, 64, 255}), 2);
    CHECK_SAME(draw(scene, map, texture, 1), Picture(8, 8, blue).fill(0, 0, 2, 2, {64, 64, 64, 255}), 2);
}

CASE(draws, many_views_of_a_map_follow_its_edits_and_styles_as_they_move) {
    Scene scene(16, 4);
    Sheet sheet(8, 1, 1);
    kakan_tile_cell water = {1, 0, 0};
    sheet.list(water);
    const auto texture = scene.make_texture(sheet.picture);
    std::vector<uint32_t> kinds(64 * 64, 1);
    auto map = make_map(scene, 64, kinds, sheet.style);
    std::mt19937 random(2);
    std::array<int, 16> spots{};
    for (int frame = 0; frame < 30; frame++) {
        for (int edit = 0; edit < 200; edit++) {
            const uint32_t at = uint32_t(random() % kinds.size());
            map.set_tile(int32_t(at % 64), int32_t(at / 64), kinds[at] = uint32_t(random() % 9));
        }
        if (frame % 4 == 3) water.cell = uint32_t(random() % 8), map.set_style(sheet.style);
        Picture expected(16, 4, blue);
        scene.target(blue);
        for (int view = 0; view < 16; view++) {
            int& spot = spots[size_t(view)];
            if (random() % 4 == 0) spot = int(random() % (60 * 64));
            // Each view shows a column of four tiles, and sees the 16 columns around it.
            scene.recorder.set_scissor(kakan_rect{view, 0, 1, 4});
            record(scene, map, texture, 1, float(spot % 64 - view), float(spot / 64));
            for (int y = 0; y < 4; y++)
                if (const uint32_t kind = kinds[size_t(spot + y * 64)])
                    sheet.stamp(expected, view, y, kind == 1 ? water.cell : kind - 1);
        }
        CHECK_SAME(scene.frame(), expected);
    }
}

CASE(null, a_map_that_is_animated_by_styles_and_edits_allocates_nothing) {
    Scene scene(40, 40, KAKAN_CONTEXT_RETAIN);
    Sheet sheet(4, 1, 1);
    kakan_tile_cell water = {1, 0, 0};
    sheet.list(water);
    kakan_tile_kind looks[] = {{1, KAKAN_SHAPE_BLOCK, 1, {}}, {2, KAKAN_SHAPE_BLOCK, 1, {}}};
    sheet.style.kinds = looks, sheet.style.kind_count = 2, sheet.style.kind_stride = sizeof *looks;
    const auto texture = scene.make_texture(sheet.picture);
    auto map = make_map(scene, 256, std::vector<uint32_t>(256 * 256, 1), sheet.style);
    map.link(KAKAN_NEIGHBOR_W, map);
    uint64_t before = 0;
    for (uint32_t frame = 0; frame < 400; frame++) {
        if (frame == 20) before = scene.stats().heap_allocations;
        water.cell = frame % 4;
        // The same group, listed in another order.
        std::swap(looks[0], looks[1]);
        map.set_style(sheet.style);
        for (int32_t at = 0; at < 40; at += 5) map.set_tile(at, at, frame % 4);
        scene.target(), record(scene, map, texture, 1), run_frame(scene);
    }
    CHECK_EQ(scene.stats().heap_allocations - before, 0);
}

CASE(null, a_map_gives_back_what_many_views_a_wide_view_and_many_edits_took) {
    Scene scene(8, 8);
    const Sheet sheet(2, 1, 1);
    const auto texture = scene.make_texture(sheet.picture);
    auto map = make_map(scene, 512, std::vector<uint32_t>(512 * 512, 1), sheet.style);
    const auto settle = [&] {
        for (uint32_t frame = 0; frame < 370; frame++) {
            map.set_tile(1, 1, 1 + frame % 2);
            scene.target(), record(scene, map, texture, 1, 1, 1), run_frame(scene);
        }
        return scene.stats();
    };
    const kakan_stats before = settle();
    for (int32_t at = 0; at < 32 * 32; at++) map.set_tile(at % 32 * 16 + 8, at / 32 * 16 + 8, 2);
    scene.target(), record(scene, map, texture, 1 / 64.0f);
    for (int view = 1; view < 100; view++)
        record(scene, map, texture, 1, float(view % 10 * 32), float(view / 10 * 32));
    run_frame(scene);
    CHECK(scene.stats().gpu_bytes > before.gpu_bytes + 512 * 512 * 64);
    const kakan_stats after = settle();
    CHECK_EQ(after.gpu_bytes, before.gpu_bytes);
    CHECK(after.heap_bytes < before.heap_bytes + 300000);
}
