// Tile maps and voxels.

#include <algorithm>

#include "misuse.hpp"

namespace {

// Where a size passes this, the area cannot lie inside any map or set of voxels.
uint64_t product(uint64_t a, uint64_t b) { return std::min(a * b, uint64_t(1) << 31); }

const uint32_t* kinds(uint32_t width, uint32_t height) {
    const uint64_t total = product(width, height);
    auto* all = reinterpret_cast<uint32_t*>(room(total * 4));
    for (uint64_t at = 0; total <= 1 << 28 && at < std::min<uint64_t>(total, 256); at++) all[at] = below(4);
    if (total && total <= 256) all[below(uint32_t(total))] = number(0, 3);
    return maybe(all);
}

kakan_tile_atlas atlas() {
    kakan_tile_atlas made = {0,
                             number(64, 64),
                             number(64, 64),
                             number(4, 8),
                             number(4, 8),
                             number(0, 1),
                             number(0, 1),
                             count(0, 2),
                             stride(sizeof(kakan_tile_cell)),
                             number(0, 2),
                             nullptr};
    made.cells = array(made.cell_count, made.cell_stride, [](uint32_t index) {
        return kakan_tile_cell{number(index + 1, index + 1), number(0, 1), flags(KAKAN_TILE_CELL_BLOB)};
    });
    return made;
}

void create_tilemap() {
    const kakan_tilemap_desc map = tilemap_desc(one_in(2) ? 4 : number(1, 40), one_in(2) ? 4 : number(1, 8));
    Thing hints;
    hints.width = map.width, hints.height = map.height;
    auto* made = out<kakan_tilemap>();
    if (CALL(tilemap_create, context(), desc(map), made)) keep(Tilemap, made->id, hints);
}

void load_tilemap() {
    const std::string text = tiled_map();
    kakan_tiled_desc map{};
    if (one_in(2)) write_file("map.tmx", text), map.path = path({"map.tmx"});
    if (!map.path || slips()) map.data = maybe(copy(text.data(), map.data_size = text.size()));
    map.layer = one_in(2) ? nullptr : word({"Floor"});
    map.style = one_in(2) ? nullptr : inner(tile_style());
    map.padding = padding(), map.debug_label = label();
    auto* made = out<kakan_tilemap>();
    if (CALL(tilemap_load, context(), desc(map), made)) keep(Tilemap, made->id);
}

void set_tile() {
    const Thing map = subject(Tilemap);
    const kakan_rect tile = rect(map.width, map.height);
    CALL(tilemap_set_tile, map, tile.x, tile.y, number(0, 3));
}

void write_tiles() {
    const Thing map = subject(Tilemap);
    const kakan_rect area = rect(map.width, map.height);
    const uint32_t total = slips() ? below(16) : std::min(area.width * area.height, 1u << 16);
    CALL(tilemap_write, map, maybe(copy(area)), kinds(total, 1), size_t(total));
}

void read_tiles() {
    const Thing map = subject(Tilemap);
    const size_t capacity = slips() ? below(16) : 320;
    CALL(tilemap_read, map, maybe(copy(rect(map.width, map.height))), optional_out<uint32_t>(capacity),
         optional_out<uint8_t>(capacity), optional_out<uint8_t>(capacity), capacity);
}

void write_flips() {
    const Thing map = subject(Tilemap);
    const kakan_rect area = rect(map.width, map.height);
    const size_t total = slips() ? below(16) : std::min(area.width * area.height, 1u << 16);
    auto* all = reinterpret_cast<uint8_t*>(room(total));
    for (size_t at = 0; at < total; at++) all[at] = uint8_t(below(8));
    if (total && slips()) all[below(uint32_t(total))] = uint8_t(below(256));
    CALL(tilemap_write_flips, map, maybe(copy(area)), maybe(all), total);
}

void read_flips() {
    const Thing map = subject(Tilemap);
    const size_t capacity = slips() ? below(16) : 320;
    CALL(tilemap_read_flips, map, maybe(copy(rect(map.width, map.height))), optional_out<uint8_t>(capacity),
         capacity);
}

// A bad one is empty or vast, or lies at the edge of what a coordinate can be.
kakan_voxel_box box() {
    const auto start = [] { return slips() ? one_of({-1048577, -1048576, 1048570}) : signed_number(-6, 30); };
    return {start(), start(), start(), count(1, 6), count(1, 6), count(1, 6)};
}

uint64_t volume(const kakan_voxel_box& area) { return product(product(area.width, area.height), area.depth); }

void access_voxels(bool writes) {
    const kakan_voxel_box area = box();
    const size_t size = slips() || volume(area) > 1 << 30 ? below(8) : volume(area);
    if (writes)
        CALL(voxels_write, subject(Voxels), needed(copy(area)),
             maybe(static_cast<const uint8_t*>(noise(size, below(4)))), size);
    else
        CALL(voxels_read, subject(Voxels), needed(copy(area)), optional_out<uint8_t>(size), size);
}

const Move table[] = {
    {"tilemap_create", 15, create_tilemap},
    {"tilemap_load", 8, load_tilemap},
    DESTROY(5, tilemap_destroy, Tilemap),
    MOVE(3, tilemap_get_info, subject(Tilemap), record<kakan_tilemap_info>()),
    MOVE(12, tilemap_set_style, subject(Tilemap), optional_desc(tile_style())),
    {"tilemap_set_tile", 15, set_tile},
    {"tilemap_write", 15, write_tiles},
    {"tilemap_read", 8, read_tiles},
    {"tilemap_write_flips", 10, write_flips},
    {"tilemap_read_flips", 6, read_flips},
    MOVE(20, tilemap_link, subject(Tilemap), slips() ? number(0, 255) : 1u << below(8), pick(Tilemap)),
    MOVE(3, mask_reduce, number(0, 255), optional_out<uint32_t>(), optional_out<uint32_t>()),
    {"voxels_create", 8,
     [] {
         auto* made = out<kakan_voxels>();
         if (CALL(voxels_create, context(), desc(voxels_desc(box())), made)) keep(Voxels, made->id);
     }},
    {"voxels_write", 15, [] { access_voxels(true); }},
    {"voxels_read", 8, [] { access_voxels(false); }},
    DESTROY(4, voxels_destroy, Voxels),
};
const Moves moves(General, table);

} // namespace

kakan_tile_style tile_style() {
    kakan_tile_style style{};
    style.flags = flags(KAKAN_TILE_STYLE_FLAT), style.padding = padding();
    style.kind_count = count(0, 3), style.kind_stride = stride(sizeof(kakan_tile_kind));
    style.kinds = array(style.kind_count, style.kind_stride, [](uint32_t index) {
        const uint32_t shape = slips() ? choice(2) : index == 0;
        return kakan_tile_kind{
            number(index + 1, index + 1), shape, number(0, !shape), {real(0, 1), real(0, 1), real(0, 1)}};
    });
    style.connection_count = count(0, 2), style.connection_stride = stride(sizeof(kakan_tile_connection));
    style.connections = array(style.connection_count, style.connection_stride, [](uint32_t) {
        return kakan_tile_connection{number(2, 3), number(2, 3)};
    });
    style.sand_subdivisions = number(0, 4), style.block_height = real(0.5, 2),
    style.dune_height = real(-0.2f, 0.5);
    fill(style.side_color, 0, 1), fill(style.sun, 0.1f, 1);
    style.atlas = one_in(4) ? inner(atlas()) : nullptr;
    return style;
}

kakan_tilemap_desc tilemap_desc(uint32_t width, uint32_t height) {
    return {0,
            width,
            height,
            signed_number(-9, 9),
            signed_number(-9, 9),
            padding(),
            kinds(width, height),
            one_in(3) ? nullptr : inner(tile_style()),
            label(),
            nullptr};
}

std::string tiled_map() {
    return damaged(one_of(
        {"<map orientation='orthogonal'><layer name='Floor' width='2' height='2'>"
         "<data encoding='csv'>1,2,0,3</data></layer></map>",
         "<map orientation='orthogonal' infinite='1'><layer name='Floor' width='2' height='1'><data encoding='base64'>"
         "<chunk x='-2' y='4' width='2' height='1'>AQAAAAIAAAA=</chunk></data></layer></map>",
         R"({"orientation": "orthogonal", "layers": [{"type": "tilelayer", "name": "Floor", "width": 2,
             "height": 1, "data": [1, 2147483650]}]})"}));
}

kakan_voxels_desc voxels_desc(kakan_voxel_box area) {
    const uint32_t colors = number(0, 4);
    return {0,
            colors,
            area,
            maybe(static_cast<const uint8_t*>(noise(volume(area), below(4)))),
            maybe(static_cast<const uint8_t*>(noise(uint64_t(colors) * 4))),
            label()};
}
