// Worlds and their cells.

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "misuse.hpp"

namespace {

// Taken by the host, and perhaps answered or cancelled since.
std::vector<kakan_cell_request> requests(1);

Thing lasting_texture() {
    return one_in(6) ? pick(Texture, [](const Thing& each) { return !each.flags && each.format < 2; })
                     : or_bad({}, Texture);
}

kakan_residency residency() {
    kakan_residency made{};
    const bool is_wide = one_in(5);
    made.ring_count = number(0, 2);
    for (uint32_t ring = 0; ring < std::min(made.ring_count, 3u); ring++)
        made.radii[ring] = number(ring + is_wide, ring + is_wide);
    made.hysteresis = real(-0.5, 1), made.look_ahead = real(0, 2), made.retry_delay = real(0, 1);
    made.upload_budget = number(0, 1) * 1000,
    made.memory_budget = uint64_t(wide_number(one_in(3) ? below(30000) : 0));
    return made;
}

kakan_world_look look() {
    kakan_world_look made{};
    made.layer_count = count(0, 4 + slips()), made.layer_stride = stride(sizeof(kakan_terrain_layer));
    made.layers = array(made.layer_count, made.layer_stride, [](uint32_t) {
        return kakan_terrain_layer{lasting_texture(), lasting_texture(), {real(0, 1), real(0, 1), real(0, 1)},
                                   number(0, 4),      choice(4),         real(0, 1),
                                   real(0, 1),        padding()};
    });
    fill(made.sun, 0.1f, 1), fill(made.fog_color, 0, 1);
    made.fog_start = real(0, 5), made.fog_end = real(6, 20), made.padding = padding();
    return made;
}

kakan_cell_desc content() {
    kakan_cell_desc cell{};
    cell.answer = one_in(4) || slips() ? choice(3) : 0;
    cell.height_coding = choice(2), cell.height_scale = real(0, 2), cell.height_offset = real(-1, 1);
    const auto picture = [] {
        const uint32_t side = one_in(10) ? one_of({64u, 65u, 66u, 100u}) : number(2, 9),
                       format = slips() ? choice(29) : one_of({0u, 0u, 8u, 14u, 23u});
        return inner(image(side, one_in(4) ? number(2, 9) : side, format));
    };
    if (!one_in(4)) cell.heights = picture();
    if (cell.heights ? one_in(3) : slips()) cell.splat = picture();
    if (one_in(3)) cell.tiles = inner(tilemap_desc(number(4, 4), number(4, 4)));
    if (one_in(10))
        cell.voxels = inner(voxels_desc({signed_number(0, 0), signed_number(-1, 1), signed_number(0, 0),
                                         count(32, 32), count(1, 1), count(32, 32)}));
    cell.props_count = count(0, 2), cell.props_stride = stride(sizeof(kakan_props));
    cell.props = array(cell.props_count, cell.props_stride, [](uint32_t) {
        return kakan_props{one_in(4) ? pick(Shader) : Thing{},
                           lasting_texture(),
                           real(0, 2),
                           padding(),
                           inner(instances_desc()),
                           padding()};
    });
    cell.data = maybe(noise(cell.data_size = count(0, 40)));
    cell.padding = padding(), cell.message = label();
    return cell;
}

void on_request(const kakan_cell_request* request, void* user) {
    const Callback inside(reinterpret_cast<uintptr_t>(user), request->ticket);
    turn->odds = one_in(4) ? 30 : 0;
    if (!slips()) CALL(cell_answer, request, desc(content()));
    if (inside.may_play() && one_in(10)) play(General);
}

kakan_loader_desc loader() {
    kakan_loader_desc made{0,         number(0, 2), choice(2), real(0, 2), real(-1, 1),
                           padding(), nullptr,      nullptr,   nullptr,    nullptr};
    if (one_in(2)) made.callback = on_request, made.user = reinterpret_cast<void*>(turn->context);
    if (!made.callback || slips()) {
        write_file("cells/1_0.tmx", tiled_map());
        made.folder = path({"cells"}), made.style = inner(tile_style());
    }
    return made;
}

kakan_cell cell_near(const Thing& world) {
    const auto near = [](int64_t index) {
        return wide_number(int64_t(uint64_t(index) + (one_in(2) ? 0 : below(3) - 1ull)));
    };
    return {near(world.cell.column), near(world.cell.row)};
}

kakan_place place_in(const Thing& world) {
    return {cell_near(world), wide_real(below(5) * 0.25), wide_real(below(3)), wide_real(below(5) * 0.25)};
}

void observe() {
    const Thing world = subject(World);
    const uint32_t observer = number(0, one_in(4) ? KAKAN_MAX_OBSERVERS - 1 : 0);
    kakan_place* place = observer && !one_in(4) ? nullptr : maybe(in_out(place_in(world)));
    if (CALL(world_observe, world, observer, place, one_in(2) ? nullptr : reals(3, -2, 2)) && place &&
        find(world.id))
        find(world.id)->cell = place->cell;
}

void create_world() {
    const bool is_round = one_in(3), has_far_cells = one_in(12);
    const auto wrap = [&] { return wide_number(is_round || one_in(2) ? 0 : between(1, 4) << has_far_cells); };
    kakan_residency rings = residency();
    if (has_far_cells) rings.ring_count = 1, rings.radii[0] = 8;
    const kakan_world_desc world = {0,
                                    real(1, 2),
                                    wrap(),
                                    wrap(),
                                    inner(rings),
                                    inner(look()),
                                    one_in(3) ? inner(loader()) : nullptr,
                                    label(),
                                    is_round ? number(1, 2) << has_far_cells : 0,
                                    number(has_far_cells, has_far_cells)};
    auto* made = out<kakan_world>();
    if (!CALL(world_create, context(), desc(world), made)) return;
    keep(World, made->id);
    CALL(world_observe, *made, 0u, in_out(place_in({})), nullptr);
}

kakan_cell_request some_request() {
    kakan_cell_request request = one_in(2) ? requests.back() : requests[below(uint32_t(requests.size()))];
    request.lod = number(request.lod, request.lod), request.cell.row = wide_number(request.cell.row);
    if (slips()) request.world = pick(World);
    return request;
}

void take_request() {
    auto* taken = record<kakan_cell_request>();
    if (!CALL(cell_take_request, subject(World), timeout(), taken)) return;
    if (requests.size() > 8) requests.erase(requests.begin());
    requests.push_back(contents(taken));
    if (one_in(8)) play("cell_get_directions");
    const kakan_cell_request request = requests.back();
    if (one_in(5) || !CALL(cell_answer, desc(request), desc(content())) || !find(request.world.id)) return;
    // Few edits would meet a resident cell by chance.
    find(request.world.id)->cell = request.cell;
    CALL(world_get_progress, request.world, nullptr, 1u, record<kakan_world_progress>());
    for (uint32_t left = below(4); left > 0; left--)
        play(one_of({"cell_write_props", "cell_remove_props", "cell_count_props", "cell_get_prop",
                     "cell_write_heights", "cell_write_splat", "world_cast_ray"}));
}

// The host may edit a cell's map and voxels.
void get_cell_info() {
    const Thing world = subject(World);
    auto* given = record<kakan_cell_info>();
    if (!CALL(cell_get_info, world, needed(copy(cell_near(world))), given)) return;
    const kakan_cell_info info = contents(given);
    Thing hints;
    hints.is_borrowed = true, hints.width = hints.height = 4;
    if (info.tiles.id) keep(Tilemap, info.tiles.id, hints);
    if (info.voxels.id) keep(Voxels, info.voxels.id, hints);
}

// The folder has what earlier worlds of other shapes have left there, and now and then a real game's file.
void set_save_folder() {
    const Thing world = subject(World);
    const std::string folder = "saves" + std::to_string(below(4));
    if (one_in(2)) {
        const kakan_cell cell = cell_near(world);
        const std::string name = std::to_string(cell.column) + "_" + std::to_string(cell.row) + ".edits";
        mkdir(folder.c_str(), 0777);
        write_file((folder + "/" + name).c_str(), damaged(read_file(real_file({".edits"}).c_str())));
    }
    CALL(world_set_save_folder, world, needed(path({folder.c_str()})));
}

void get_directions() {
    const uint32_t side = slips() ? one_of({0u, 1u, 2050u}) : between(2, 5);
    CALL(cell_get_directions, desc(some_request()), side, out<double>(side > 5 ? 3 : 3 * side * side));
}

double* direction() {
    return in_out(std::array{wide_real(1), wide_real(below(2)), wide_real(-1.0 * below(3))})->data();
}

kakan_geographic geographic() {
    return {wide_real(45.0 * below(5) - 90), wide_real(45.0 * below(8)), wide_real(below(3)),
            wide_real(below(360))};
}

// Mostly as many samples as the area has.
size_t samples_in(const kakan_rect& area) {
    return slips() ? below(16) : std::min(area.width * area.height, 1u << 16);
}

// For a call with a small area of terrain. `samples` points to `total` of them.
#define CELL_SAMPLES(weight, name, samples)                                                    \
    {#name, weight, [] {                                                                       \
         const Thing world = subject(World);                                                   \
         const kakan_rect area = rect(3, 3);                                                   \
         const size_t total = samples_in(area);                                                \
         CALL(name, world, needed(copy(cell_near(world))), maybe(copy(area)), samples, total); \
     }}

// For a call whose other arguments use `world`.
#define ON_WORLD(weight, name, ...)          \
    {#name, weight, [] {                     \
         const Thing world = subject(World); \
         CALL(name, world, __VA_ARGS__);     \
     }}
#define PLACE copy(place_in(world))

const Move table[] = {
    {"world_create", 6, create_world},
    DESTROY(2, world_destroy, World),
    MOVE(8, world_set_residency, subject(World), optional_desc(residency())),
    MOVE(15, world_set_look, subject(World), optional_desc(look())),
    MOVE(5, world_set_loader, subject(World), one_in(2) ? nullptr : optional_desc(loader())),
    {"world_observe", 30, observe},
    ON_WORLD(6, world_prefetch, one_in(2) ? nullptr : PLACE),
    ON_WORLD(8, world_get_progress, one_in(2) ? nullptr : PLACE, timeout(), record<kakan_world_progress>()),
    ON_WORLD(15, world_get_height, needed(PLACE), optional_out<float>(), optional_out<float>(3)),
    ON_WORLD(5, world_rebase, needed(in_out(place_in(world)))),
    ON_WORLD(5, world_measure, needed(PLACE), needed(PLACE), out<double>(3)),
    ON_WORLD(5, world_to_local, number(0, 0), needed(PLACE), out<float>(3)),
    ON_WORLD(5, world_from_local, number(0, 0), needed(reals(3, -9, 9)), out<kakan_place>()),
    ON_WORLD(5, world_travel, needed(in_out(place_in(world))), needed(direction()), wide_real(below(9))),
    ON_WORLD(5, world_get_pose, number(0, 0), needed(PLACE), one_in(2) ? nullptr : direction(),
             out<float>(16)),
    ON_WORLD(5, world_to_geographic, needed(PLACE), maybe(direction()), out<kakan_geographic>()),
    ON_WORLD(5, world_from_geographic, needed(copy(geographic())), out<kakan_place>(),
             optional_out<double>(3)),
    ON_WORLD(3, cell_get_rotation, needed(copy(cell_near(world))), out<float>(4)),
    {"cell_get_directions", 12, get_directions},
    {"cell_take_request", 90, take_request},
    MOVE(8, cell_check_request, desc(some_request())),
    MOVE(20, cell_answer, desc(some_request()), desc(content())),
    ON_WORLD(8, cell_reload, needed(copy(cell_near(world)))),
    ON_WORLD(4, cell_discard_edits, maybe(copy(cell_near(world)))),
    CELL_SAMPLES(10, cell_read_heights, optional_out<float>(total)),
    CELL_SAMPLES(20, cell_write_heights, maybe(reals(total, -2, 2))),
    CELL_SAMPLES(10, cell_read_splat, optional_out<uint32_t>(total)),
    CELL_SAMPLES(20, cell_write_splat, maybe(static_cast<const uint32_t*>(noise(4 * total)))),
    ON_WORLD(20, cell_count_props, needed(copy(cell_near(world))), number(0, 0), out<uint32_t>()),
    ON_WORLD(20, cell_get_prop, needed(copy(cell_near(world))), number(0, 0), number(0, 0),
             record<kakan_prop_info>()),
    ON_WORLD(30, cell_write_props, needed(copy(cell_near(world))), number(0, 0), number(0, 1),
             desc(instances_desc())),
    ON_WORLD(20, cell_remove_props, needed(copy(cell_near(world))), number(0, 0), number(0, 0), number(0, 1)),
    {"world_set_save_folder", 10, set_save_folder},
    ON_WORLD(8, world_save, timeout()),
    {"cell_get_info", 15, get_cell_info},
    {"cell_read_data", 8,
     [] {
         const Thing world = subject(World);
         const size_t capacity = slips() ? below(8) : 40;
         CALL(cell_read_data, world, needed(copy(cell_near(world))), optional_out<char>(capacity), capacity,
              optional_out<size_t>());
     }},
};
const Moves moves(General, table);

} // namespace
