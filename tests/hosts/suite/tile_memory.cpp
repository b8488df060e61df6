// Tile maps when memory runs out: a call fails and changes nothing, and the process lives on.

#include "limits.hpp"

namespace {

constexpr uint32_t side = 2048;

// Tries `call` with ever more memory until it works, and `after_refusal` each time that it does not.
void squeeze(
    const std::function<void()>& call, const std::function<void()>& after_refusal = [] {}) {
    for (uint64_t mebibytes = 1;; mebibytes += 1 + mebibytes / 2) {
        CHECK(mebibytes < 2000);
        kakan_status status = KAKAN_OK;
        cap_memory(mebibytes);
        try {
            call();
        } catch (const kakan::Error& error) {
            status = error.status();
        }
        cap_memory(4096);
        if (status == KAKAN_OK) return CHECK(mebibytes > 1);
        CHECK_EQ(status, KAKAN_ERROR_OUT_OF_MEMORY);
        after_refusal();
    }
}

// Tiles of the kinds 1 and 2, in columns.
std::vector<uint32_t> stripes() {
    std::vector<uint32_t> kinds(side * side);
    for (size_t at = 0; at < kinds.size(); at++) kinds[at] = 1 + at % 2;
    return kinds;
}

kakan::Tilemap make_map(Scene& scene, uint32_t width, uint32_t height, const uint32_t* kinds) {
    return {scene.context,
            with<kakan_tilemap_desc>([&](auto& d) { d.width = width, d.height = height, d.kinds = kinds; })};
}

std::pair<uint32_t, uint32_t> kind_and_mask(const kakan::Tilemap& map, int32_t x, int32_t y) {
    const kakan_rect area = {x, y, 1, 1};
    uint32_t kind;
    uint8_t connected;
    map.read(&area, &kind, &connected, nullptr, 1);
    return {kind, connected};
}

void check_loads(const std::string& start, const std::string& each_tile, const std::string& end) {
    Scene scene(1, 1);
    std::string file = start + "7";
    for (uint32_t at = 1; at < side * side; at++) file += each_tile;
    file += end;
    kakan::Tilemap map;
    squeeze([&] {
        map = {scene.context,
               with<kakan_tiled_desc>([&](auto& d) { d.data = file.data(), d.data_size = file.size(); })};
    });
    CHECK_EQ(kind_and_mask(map, side - 1, side - 1).first, 7);
}

} // namespace

CASE(null, a_tile_map_that_finds_no_memory_is_refused) {
    Scene scene(1, 1);
    const std::vector<uint32_t> kinds = stripes();
    kakan::Tilemap map;
    squeeze([&] { map = make_map(scene, side, side, kinds.data()); });
    CHECK_EQ(kind_and_mask(map, side - 1, side - 1).first, 2);
}

CASE(null, a_tmx_file_that_finds_no_memory_is_refused) {
    // The name is not UTF-8, so the whole text has to be converted.
    check_loads(
        "<map orientation='orthogonal'><layer name='\xE9' width='2048' height='2048'><data encoding='csv'>",
        ",7", "</data></layer></map>");
}

CASE(null, a_json_map_that_finds_no_memory_is_refused) {
    check_loads(R"({"orientation": "orthogonal", "layers": [{"type": "tilelayer", "chunks":)"
                R"([{"x": 0, "y": 0, "width": 2048, "height": 2048, "data": [)",
                ",7", "]}]}]}");
}

CASE(null, a_write_of_tiles_that_finds_no_memory_changes_none) {
    Scene scene(1, 1);
    const std::vector<uint32_t> kinds = stripes();
    auto map = make_map(scene, side, side, nullptr);
    squeeze([&] { map.write(nullptr, kinds.data(), kinds.size()); },
            [&] { CHECK_EQ(kind_and_mask(map, 0, 0).first, 0); });
    CHECK_EQ(kind_and_mask(map, side - 1, side - 1).first, 2);
}

CASE(null, a_tile_style_that_finds_no_memory_changes_no_mask) {
    Scene scene(1, 1);
    const std::vector<uint32_t> kinds = stripes();
    auto map = make_map(scene, side, side, kinds.data());
    std::vector<kakan_tile_kind> group(300000);
    for (uint32_t at = 0; at < group.size(); at++) group[at] = {at + 1, KAKAN_SHAPE_BLOCK, 1, {}};
    const auto style = with<kakan_tile_style>([&](auto& d) {
        d.kinds = group.data(), d.kind_count = uint32_t(group.size()), d.kind_stride = sizeof group[0];
    });
    squeeze([&] { map.set_style(style); },
            [&] { CHECK_EQ(kind_and_mask(map, 1, 1).second, KAKAN_NEIGHBOR_N | KAKAN_NEIGHBOR_S); });
    CHECK_EQ(kind_and_mask(map, side - 2, side - 2).second, 255);
}

CASE(null, a_link_of_tile_maps_that_finds_no_memory_is_not_made) {
    Scene scene(1, 1);
    const std::vector<uint32_t> kinds(65536, 1);
    auto north = make_map(scene, 65536, 1, kinds.data()), south = make_map(scene, 65536, 1, kinds.data());
    squeeze([&] { north.link(KAKAN_NEIGHBOR_S, south); },
            [&] { CHECK_EQ(kind_and_mask(south, 0, 0).second, KAKAN_NEIGHBOR_E); });
    CHECK_EQ(kind_and_mask(south, 0, 0).second, KAKAN_NEIGHBOR_N | KAKAN_NEIGHBOR_NE | KAKAN_NEIGHBOR_E);
}

CASE(null, single_tiles_can_be_set_until_memory_runs_out_and_are_then_still_sent) {
    Scene scene(1, 1);
    auto map = make_map(scene, 8192, 8192, nullptr);
    scene.target(), scene.frame();
    cap_memory(20);
    int32_t count = 0;
    kakan_status status;
    while ((status = kakan_tilemap_set_tile(map, count % 512 * 16, count / 512 * 16, 1)) == KAKAN_OK) count++;
    cap_memory(4096);
    CHECK_EQ(status, KAKAN_ERROR_OUT_OF_MEMORY);
    CHECK(count > 512 && kind_and_mask(map, count % 512 * 16, count / 512 * 16).first == 0);
    const Matrix corner = {0.1f, 0, 0, 0, 0, 0, -0.5f, 0, 0, 0.1f, 0, 0, -0.1f, -0.1f, 0, 1};
    scene.target(), scene.recorder.draw(map, corner.data()), scene.frame();
    CHECK_EQ(scene.stats().instances, 1);
}

CASE(null, a_view_of_a_tile_map_that_finds_no_memory_is_dropped_by_name) {
    Scene scene(1, 1);
    const std::vector<uint32_t> kinds = stripes();
    const auto map = make_map(scene, side, side, kinds.data());
    const Matrix all = {1.0f / side, 0, 0, 0, 0, 0, -0.5f, 0, 0, 1.0f / side, 0, 0, 0, 0, 0, 1};
    scene.target(), scene.frame();
    scene.target(), scene.recorder.draw(map, all.data()), scene.context.submit({scene.recorder});
    cap_memory(8);
    scene.context.render();
    cap_memory(4096);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_OUT_OF_MEMORY), "tile map");
    scene.target(), scene.recorder.draw(map, all.data()), scene.frame();
    CHECK_EQ(scene.stats().instances, side * side);
}
