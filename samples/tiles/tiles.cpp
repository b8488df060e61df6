// A tile map on a slab of sea, or a Tiled layer with its own art. tiles.pas is the same program in Pascal.

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "camera.hpp"
#include "make.hpp"
#include "window.hpp"

namespace {

const uint32_t level_width = 29, level_height = 20;
const uint32_t level[level_width * level_height] = {
#include "level.inc"
};

// Walls and towers are one group, so they connect with each other.
const kakan_tile_kind level_kinds[] = {
    {2, KAKAN_SHAPE_BLOCK, 1, {0.84f, 0.70f, 0.52f}}, {3, KAKAN_SHAPE_BLOCK, 1, {0.80f, 0.38f, 0.27f}},
    {4, KAKAN_SHAPE_BLOCK, 0, {0.42f, 0.62f, 0.28f}}, {5, KAKAN_SHAPE_BLOCK, 0, {0.22f, 0.62f, 0.78f}},
    {6, KAKAN_SHAPE_BLOCK, 0, {0.88f, 0.87f, 0.84f}}, {7, KAKAN_SHAPE_BLOCK, 0, {0.52f, 0.50f, 0.50f}},
};

const char *map_path, *layer_name, *sand_kind, *ortho, *masks_path;
const char *atlas_path, *cell_size, *margin, *spacing, *first_kind;
const Flags flags = {
    {"--map", "FILE", "a Tiled map, as TMX or JSON (a level of our own)", &map_path},
    {"--layer", "NAME", "its tile layer (the first)", &layer_name},
    {"--atlas", "FILE.png", "its tileset's picture: draw the layer flat, as Tiled does", &atlas_path},
    {"--cell", "WxH", "the size of a cell of that picture (that of the map's tiles)", &cell_size},
    {"--margin", "N", "the pixels before its first cell (0)", &margin},
    {"--spacing", "N", "the pixels between its cells (0)", &spacing},
    {"--firstgid", "N", "the tileset's first global id (that of the map's first tileset)", &first_kind},
    {"--sand", "KIND", "the kind to draw as sand, or 0 for none (the commonest)", &sand_kind},
    {"--ortho", nullptr, "look straight down, with no perspective", &ortho},
    {"--dump-masks", "FILE", "save each tile's connected mask, or -1 if it is empty", &masks_path},
};

kakan::Tilemap load_map(kakan_context context) {
    if (map_path) {
        auto desc = kakan::desc<kakan_tiled_desc>();
        desc.path = map_path;
        desc.layer = layer_name;
        return {context, desc};
    }
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = level_width;
    desc.height = level_height;
    desc.kinds = level;
    return {context, desc};
}

// Makes one kind the sand, and gives how many tiles have it.
uint32_t style_map(kakan::Tilemap& map, size_t tiles) {
    std::vector<uint32_t> grid(tiles);
    map.read(nullptr, grid.data(), nullptr, nullptr, tiles);
    std::map<uint32_t, uint32_t> counts;
    for (uint32_t kind : grid) counts[kind] += kind != 0;
    const auto commonest =
        std::max_element(counts.begin(), counts.end(), [](auto a, auto b) { return a.second < b.second; });
    const uint32_t sand = sand_kind ? sample_number("--sand", sand_kind, 0) : commonest->first;

    std::vector<kakan_tile_kind> kinds;
    if (sand != 0) kinds.push_back({sand, KAKAN_SHAPE_SAND, 0, {}});
    for (const kakan_tile_kind& kind : level_kinds)
        if (!map_path && kind.kind != sand) kinds.push_back(kind);
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = kinds.data();
    style.kind_count = uint32_t(kinds.size());
    style.kind_stride = sizeof(kakan_tile_kind);
    // The dunes of a large map are too small on screen to need many triangles.
    style.sand_subdivisions = tiles <= 4096 ? 8 : tiles <= 65536 ? 3 : 1;
    map.set_style(style);
    return counts[sand];
}

void dump_masks(const kakan::Tilemap& map, uint32_t width, size_t tiles) {
    std::vector<uint32_t> kinds(tiles);
    std::vector<uint8_t> connected(tiles);
    map.read(nullptr, kinds.data(), connected.data(), nullptr, tiles);
    std::string rows;
    for (size_t i = 0; i < tiles; i++)
        rows += std::to_string(kinds[i] == 0 ? -1 : connected[i]) + ((i + 1) % width == 0 ? '\n' : ',');
    sample_write_file(masks_path, rows.c_str());
}

Camera aim(const App& app, double width, double depth) {
    const std::array<double, 3> size = {width + 2, 1.5, depth + 2};
    const double start_yaw = ortho ? 0 : 0.2;
    const double start_pitch = ortho ? 1.5707963267948966 : 0.75;
    const double distance = Orbit(size, start_yaw, start_pitch).fitting_distance(app.aspect, !ortho) * 1.02;
    const double yaw = start_yaw + (ortho ? 0 : app.time * 0.1) - app.drag_x * 0.005;
    const double pitch = std::clamp(start_pitch + app.drag_y * 0.005, 0.1, 1.5707963267948966);
    return Orbit(size, yaw, pitch)
        .camera(distance * std::pow(0.9, std::clamp(app.wheel, -20.0, 40.0)), app.aspect, !ortho);
}

std::string size_counters(const kakan_tilemap_info& info) {
    return counter("width", info.width) + counter("height", info.height);
}

// Makes the map flat, with the cells of this texture. Gives the size of a cell.
std::pair<uint32_t, uint32_t> use_atlas(kakan::Tilemap& map, const kakan::Texture& texture) {
    auto atlas = kakan::desc<kakan_tile_atlas>();
    atlas.width = texture.info().width;
    atlas.height = texture.info().height;
    atlas.cell_width = map.info().tile_width;
    atlas.cell_height = map.info().tile_height;
    if (cell_size) sample_size("--cell", cell_size, &atlas.cell_width, &atlas.cell_height);
    if (atlas.cell_width == 0 || atlas.cell_height == 0) sample_fail("the map has no tile size; give --cell");
    if (margin) atlas.margin = sample_number("--margin", margin, 0);
    if (spacing) atlas.spacing = sample_number("--spacing", spacing, 0);
    if (first_kind) atlas.first_kind = sample_number("--firstgid", first_kind, 1);
    auto style = kakan::desc<kakan_tile_style>();
    style.flags = KAKAN_TILE_STYLE_FLAT;
    style.atlas = &atlas;
    map.set_style(style);
    return {atlas.cell_width, atlas.cell_height};
}

// Looks straight down on a map that is `shape` times as wide as it is high, and fits it into the picture.
Matrix flat_projection(const App& app, const kakan_tilemap_info& info, double shape) {
    const double zoom = std::pow(0.9, -std::clamp(app.wheel, -20.0, 40.0));
    const double half_width = zoom * std::min(1.0, shape / app.aspect);
    const double half_height = zoom * std::min(1.0, app.aspect / shape);
    Matrix projection = {};
    projection[0] = float(2 * half_width / info.width);
    projection[9] = float(-2 * half_height / info.height);
    projection[12] = float(2 * app.drag_x / app.pixels_x - half_width);
    projection[13] = float(half_height - 2 * app.drag_y / app.pixels_y);
    projection[15] = 1;
    return projection;
}

void show_with_atlas(App& app, kakan::Tilemap& map) {
    const kakan::Texture texture(app.context, image_file(atlas_path));
    const auto [cell_width, cell_height] = use_atlas(map, texture);
    const kakan_tilemap_info info = map.info();
    const uint32_t width = info.width * cell_width;
    const uint32_t height = info.height * cell_height;
    app.suggest_size(width, height);
    if (masks_path) dump_masks(map, info.width, size_t(info.width) * info.height);

    const float grey = 128 / 255.0f;
    const auto target = cleared_target({grey, grey, grey, 1});
    auto sampler = kakan::desc<kakan_sampler_desc>();
    sampler.filter = KAKAN_FILTER_NEAREST;
    const kakan_uniform u_tile_atlas = app.context.uniform("u_tile_atlas");

    kakan::Recorder recorder(app.context);
    while (app.next_frame()) {
        recorder.new_target(target);
        recorder.set_camera(nullptr, flat_projection(app, info, double(width) / height).data());
        recorder.set_blend(KAKAN_BLEND_ALPHA);
        recorder.set_texture(u_tile_atlas, texture, &sampler);
        recorder.draw(map);
        app.show(recorder);
    }
    app.finish(size_counters(info));
}

void show_on_sea(App& app, kakan::Tilemap& map) {
    const kakan_tilemap_info info = map.info();
    const size_t tiles = size_t(info.width) * info.height;
    const uint32_t sand_tiles = style_map(map, tiles);
    if (masks_path) dump_masks(map, info.width, tiles);

    const kakan::Mesh cube = make_cube(app.context);
    const float width = float(info.width);
    const float depth = float(info.height);
    const Matrix map_place = scale_and_move({1, 1, 1}, {1, 0.75f, 1});
    const Matrix sea_place = scale_and_move({width + 2, 0.72f, depth + 2});
    const float sea_color[4] = {0.20f, 0.56f, 0.66f, 1};
    const auto target = cleared_target({0.09f, 0.12f, 0.19f, 1});

    kakan::Recorder recorder(app.context);
    while (app.next_frame()) {
        const Camera camera = aim(app, width, depth);
        recorder.new_target(target);
        recorder.set_camera(camera.view.data(), camera.projection.data());
        recorder.draw(map, map_place.data());
        recorder.draw(cube, sea_place.data(), sea_color);
        app.show(recorder);
    }
    app.finish(size_counters(info) + counter("sand_tiles", sand_tiles));
}

void run(const sample_options& options) {
    if (layer_name && !map_path) sample_fail("--layer needs --map");
    if (atlas_path && !map_path) sample_fail("--atlas needs --map");
    if ((cell_size || margin || spacing || first_kind) && !atlas_path)
        sample_fail("--cell, --margin, --spacing and --firstgid need --atlas");
    if (sand_kind && atlas_path) sample_fail("--sand does not go with --atlas");

    App app(options, masks_path != nullptr);
    kakan::Tilemap map = load_map(app.context);
    if (atlas_path)
        show_with_atlas(app, map);
    else
        show_on_sea(app, map);
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "draws a tile map. Drag to turn or move it, and scroll to zoom.";
    run_sample(argc, argv, "kakan-tiles", purpose, flags, run);
}
