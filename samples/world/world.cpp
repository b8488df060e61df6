// A flight over a world that streams by cells: endless, wrapped, round, or cut from a picture of heights.

#include <charconv>
#include <cstring>

#include "height_map.hpp"
#include "highlands.hpp"
#include "layers.hpp"
#include "panel.hpp"
#include "voyage.hpp"

namespace {

const char *heights_path, *wrap_text, *start_text, *sphere_text, *heading_text, *laps_text, *altitude_text;
const Flags flags = {
    {"--heights", "FILE", "fly over a grey or Terrain-RGB PNG, not procedural terrain", &heights_path},
    {"--wrap", "WxH", "repeat the procedural terrain after so many cells", &wrap_text},
    {"--start", "X,Y", "the cell to start in (0,0, or one in view of the file's summit)", &start_text},
    {"--sphere", "N", "fly round a planet of N by N cells a face; 49152 is about the Earth", &sphere_text},
    {"--heading", "DEGREES", "on a sphere, the way to go, clockwise from north (0)", &heading_text},
    {"--laps", "L", "on a sphere, start where so many laps end, such as 0.25 (0)", &laps_text},
    {"--altitude", "METRES", "on a sphere, how high to fly above the ground (200)", &altitude_text},
};

// Reads two 64-bit numbers with `separator` between them.
bool parse_pair(const char* text, char separator, kakan_cell& pair) {
    const char* end = text + std::strlen(text);
    const auto first = std::from_chars(text, end, pair.column);
    if (first.ec != std::errc() || *first.ptr != separator) return false;
    const auto second = std::from_chars(first.ptr + 1, end, pair.row);
    return second.ec == std::errc() && second.ptr == end;
}

double parse_real(const char* flag, const char* text, double usual, double least, double most) {
    if (!text) return usual;
    if (!sphere_text) sample_fail("%s %s needs --sphere", flag, text);
    char* end = nullptr;
    const double value = std::strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        sample_fail("%s needs a number from %g to %g, not \"%s\"", flag, least, most, text);
    return value;
}

// `source` has a `load` that answers a request.
template <class Source>
kakan_loader_desc loader_of(Source& source) {
    auto loader = kakan::desc<kakan_loader_desc>();
    loader.threads = 2;
    loader.user = &source;
    loader.callback = [](const kakan_cell_request* request, void* user) noexcept {
        static_cast<const Source*>(user)->load(*request);
    };
    return loader;
}

// How many cells out each level of detail reaches.
using Rings = std::array<uint32_t, 3>;

// The source and the layers must outlive the world.
template <class Source>
kakan::World make_world(const App& app, Source& source, const Layers& layers, const Rings& rings,
                        kakan_cell wrap) {
    auto residency = kakan::desc<kakan_residency>();
    residency.ring_count = uint32_t(rings.size());
    std::copy(rings.begin(), rings.end(), residency.radii);

    auto look = kakan::desc<kakan_world_look>();
    look.layers = layers.all.data();
    look.layer_count = uint32_t(layers.all.size());
    look.layer_stride = sizeof(kakan_terrain_layer);
    look.sun[0] = -0.75f;
    look.sun[1] = 0.55f;
    look.sun[2] = -0.05f;
    std::copy(horizon_color.begin(), horizon_color.end(), look.fog_color);
    // The edge of the last ring comes no nearer than this.
    look.fog_end = float(rings.back()) * cell_size;
    look.fog_start = 0.3f * look.fog_end;

    const kakan_loader_desc loader = loader_of(source);
    auto desc = kakan::desc<kakan_world_desc>();
    desc.cell_size = cell_size;
    desc.wrap_columns = wrap.column;
    desc.wrap_rows = wrap.row;
    desc.residency = &residency;
    desc.look = &look;
    desc.loader = &loader;
    return {app.context, desc};
}

bool is_loaded(const kakan_world_progress& progress) {
    return progress.ready + progress.failed == progress.wanted;
}

void wait_for_cells(const kakan::World& world) {
    if (!is_loaded(world.progress(60000))) sample_fail("the cells in view did not load in a minute");
}

void fly(App& app, kakan::World world, Flight flight, const Rings& rings) {
    const kakan::Mesh sky = make_sky(app.context);
    const Panel panel(app);
    kakan::Recorder recorder(app.context);
    const auto screen = cleared_target({horizon_color[0], horizon_color[1], horizon_color[2], 1});

    flight.place = world.observe(flight.place);
    for (kakan_world_progress progress; app.window() && !is_loaded(progress = world.progress(15));) {
        glfwPollEvents();
        recorder.new_target(screen);
        panel.record_progress(recorder, progress);
        app.show(recorder);
    }
    if (!app.window()) wait_for_cells(world);
    // Start at the height that a long flight would have settled on.
    flight.climb(world, 100);

    int cells_loaded = 0;
    for (double time = 0; app.next_frame(); time = app.time) {
        const double seconds = std::min(app.time - time, 0.1);
        flight.advance(app, seconds);
        // Cells that are loaded ahead come at any time, and a headless run must be the same each time.
        flight.place = world.observe(flight.place, app.window() ? flight.velocity().data() : nullptr);
        if (!app.window()) wait_for_cells(world);
        flight.climb(world, seconds);

        const Camera camera = flight.camera(app.aspect, float(rings.back()) * cell_size);
        Matrix turned = camera.view;
        turned[12] = turned[13] = turned[14] = 0;
        recorder.new_target(screen);
        recorder.set_camera(turned.data(), camera.projection.data());
        recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        recorder.draw(sky);
        recorder.set_camera(camera.view.data(), camera.projection.data());
        recorder.set_depth(KAKAN_DEPTH_TEST_LESS_EQUAL, KAKAN_DEPTH_WRITE_ON);
        recorder.set_cull(KAKAN_CULL_BACK);
        recorder.draw(world);
        panel.record_map(recorder, world, flight, int(rings.back()) + 1);
        app.show(recorder);
        while (const auto event = app.next_event()) cells_loaded += event->kind == KAKAN_EVENT_CELL_LOADED;
    }
    app.finish(counter("resident_cells", world.progress().resident_cells) +
               counter("cells_loaded", cells_loaded));
}

void fly_over_highlands(const sample_options& options, kakan_cell start, kakan_cell wrap) {
    App app(options);
    Highlands highlands(app.context, wrap);
    const Layers layers(app.context);
    // The far copies of a cell have the detail of its nearest one, so a small world gets less.
    const bool is_small = wrap.column != 0 && std::min(wrap.column, wrap.row) < 12;
    const Rings rings = is_small ? Rings{1, 2, 8} : Rings{2, 5, 11};
    fly(app, make_world(app, highlands, layers, rings, wrap), Flight(middle_of(start), 0.6), rings);
}

void fly_over_file(const sample_options& options, kakan_cell start) {
    HeightMap map(heights_path);
    App app(options);
    Layers layers(app.context);
    layers.cover_by_rules(map.top());
    const Rings rings = {6, 9, 15};
    kakan::World world = make_world(app, map, layers, rings, {});
    kakan_place place = start_text ? middle_of(start) : map.viewpoint();
    place.y = map.top() / 2;
    const auto way = world.measure(place, map.summit());
    fly(app, std::move(world), Flight(place, std::atan2(way[0], -way[2])), rings);
}

void fly_round_sphere(const sample_options& options, double heading, double laps, double altitude) {
    const uint32_t face_cells = sample_number("--sphere", sphere_text, 1);
    App app(options);
    Globe globe(app.context, face_cells);
    auto residency = kakan::desc<kakan_residency>();
    residency.ring_count = 1;
    residency.radii[0] = 8;
    const kakan_loader_desc loader = loader_of(globe);
    auto desc = kakan::desc<kakan_world_desc>();
    desc.cell_size = cell_size;
    desc.sphere_cells = face_cells;
    // Cells merge in pairs, for as long as a face divides and the rings do not hold all of the sphere.
    while (face_cells % (2u << desc.far_levels) == 0 && face_cells >> desc.far_levels > 3) desc.far_levels++;
    desc.residency = &residency;
    desc.loader = &loader;
    kakan::World world(app.context, desc);

    Voyage voyage(world, globe, heading, altitude);
    voyage.go_round(laps);
    voyage.observe();
    wait_for_cells(world);
    voyage.climb(100);
    kakan::Recorder recorder(app.context);
    for (double time = 0; app.next_frame(); time = app.time) {
        const double seconds = std::min(app.time - time, 0.1);
        voyage.advance(app, seconds);
        voyage.observe();
        if (!app.window()) wait_for_cells(world);
        voyage.climb(seconds);
        voyage.record(recorder, app.aspect);
        draw_text(recorder, 8, 6, voyage.describe(), {0.45f, 0.5f, 0.6f, 1});
        app.show(recorder);
        while (app.next_event()) {
        }
    }
    app.finish(counter("resident_cells", world.progress().resident_cells));
}

void run(const sample_options& options) {
    const double heading = parse_real("--heading", heading_text, 0, -360, 360);
    const double laps = parse_real("--laps", laps_text, 0, 0, 100);
    const double altitude = parse_real("--altitude", altitude_text, 200, 30, 1e9);
    if (sphere_text && (wrap_text || start_text || heights_path))
        sample_fail("--sphere does not go with --wrap, --start or --heights");
    if (sphere_text) return fly_round_sphere(options, heading, laps, altitude);
    kakan_cell wrap{}, start{};
    if (wrap_text && (!parse_pair(wrap_text, 'x', wrap) || wrap.column < 1 || wrap.row < 1))
        sample_fail("--wrap needs WxH from 1x1 up, such as 7x5, not \"%s\"", wrap_text);
    if (start_text && !parse_pair(start_text, ',', start))
        sample_fail("--start needs two 64-bit whole numbers, such as 3,-2, not \"%s\"", start_text);
    if (wrap_text && heights_path)
        sample_fail("--wrap is for the procedural terrain, and does not go with --heights");
    if (heights_path)
        fly_over_file(options, start);
    else
        fly_over_highlands(options, start, wrap);
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose =
        "flies over a streamed world. Left and right (A, D) steer; up and down (W, S) change speed, or on a sphere height.";
    run_sample(argc, argv, "kakan-world", purpose, flags, run);
}
