// Levels of detail, which are chosen by size on screen.

#include <filesystem>

#include "lighting.hpp"
#include "merging.hpp"

namespace {

kakan_detail_desc detail_of(const std::vector<kakan_detail_level>& levels, float least_size = 0) {
    auto desc = kakan::desc<kakan_detail_desc>();
    desc.levels = levels.data(), desc.level_count = uint32_t(levels.size());
    desc.level_stride = sizeof(kakan_detail_level), desc.least_size = least_size;
    return desc;
}

const kakan_detail_desc simplified = kakan::desc<kakan_detail_desc>();

struct Shape {
    struct Vertex {
        std::array<float, 3> position, normal;
        Color color;
    };
    std::vector<Vertex> vertices;
    std::vector<uint32_t> indices;
    bool has_normals = true;

    kakan_mesh_desc desc(const kakan_detail_desc* detail) const {
        static const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                                     {"a_color", KAKAN_ATTRIBUTE_UNORM8X4, 24},
                                                     {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, 12}};
        auto desc = kakan::desc<kakan_mesh_desc>();
        desc.vertices = vertices.data(), desc.vertex_count = uint32_t(vertices.size());
        desc.vertex_stride = sizeof(Vertex);
        desc.indices = indices.data(), desc.index_count = uint32_t(indices.size());
        desc.index_format = KAKAN_INDEX_UINT32;
        desc.attributes = attributes, desc.attribute_count = has_normals ? 3 : 2,
        desc.attribute_stride = sizeof *attributes;
        desc.detail = detail;
        return desc;
    }
};

// The unit square: red, then green below 10 pixels across its diagonal, blue below 5, and gone below 2.
struct Signal : Shape {
    const uint32_t middle[6]{4, 5, 6, 6, 5, 7}, coarsest[6]{8, 9, 10, 10, 9, 11};
    std::vector<kakan_detail_level> levels{{10, 6, middle}, {5, 6, coarsest}};

    Signal() {
        for (const Color color : {red, green, blue})
            for (const int corner : {0, 1, 2, 3})
                vertices.push_back({{float(corner / 2), float(corner % 2), 0}, {0, 0, -1}, color});
        indices = {0, 1, 2, 2, 1, 3}, has_normals = false;
    }
    kakan::Mesh mesh(Scene& scene) const {
        const kakan_detail_desc detail = detail_of(levels, 2);
        return {scene.context, desc(&detail)};
    }
    static Color color_at(int side) { return side >= 8 ? red : side >= 4 ? green : side >= 2 ? blue : black; }
};

// The same as a model, whose coarser nodes are marked by `MSFT_lod` or only by their names.
kakan::Model signal_model(Scene& scene, bool by_names, const kakan_detail_desc* detail) {
    Gltf file;
    const char* unlit = ",'extensions':{'KHR_materials_unlit':{}}";
    const std::string meshes =
        list("meshes", {mesh_of(file.square(0)), mesh_of(file.square(1)), mesh_of(file.square(2))});
    // The shares of a screen of 1920 by 1080 that circles of 10, 5 and 2 pixels across cover.
    const char* nodes = by_names
                            ? "'nodes':[{'mesh':0,'name':'Oak_LOD0'},{'mesh':2,'name':'Oak_LOD2'},"
                              "{'name':'Oak_LOD1','children':[3]},{'mesh':1}]"
                            : "'nodes':[{'mesh':0,'extensions':{'MSFT_lod':{'ids':[1,2]}},'extras':"
                              "{'MSFT_screencoverage':[3.79e-5,9.47e-6,1.51e-6]}},{'mesh':1},{'mesh':2}],"
                              "'scenes':[{'nodes':[0]}]";
    file.save(
        "signal.gltf",
        text(meshes, ",", nodes, ",",
             list("materials", {paint("1,0,0,1", unlit), paint("0,1,0,1", unlit), paint("0,0,1,1", unlit)})));
    kakan_model_desc desc = Gltf::file_model("signal.gltf");
    desc.detail = detail;
    return {scene.context, desc};
}

kakan_instances_desc set_of(kakan_mesh mesh, const std::vector<Matrix>& places) {
    return set_desc(mesh, places);
}

kakan_instances_desc set_of(kakan_model model, const std::vector<Matrix>& places) {
    kakan_instances_desc desc = set_desc({}, places);
    desc.model = model;
    return desc;
}

// Draws 100 squares of several sides in each way that there is.
template <class Handle>
void check_signals(Scene& scene, Handle shown, kakan_visual visual) {
    std::vector<Matrix> places;
    Picture expected(80, 80, black);
    for (int at = 0; at < 100; at++) {
        const int side = 1 + at * 3 % 8, x = at % 10 * 8, y = at / 10 * 8;
        places.push_back(place(float(x), float(y), float(side), float(side)));
        expected.fill(x, y, side, side, Signal::color_at(side));
    }
    kakan::Instances all(scene.context, set_of(shown, places));
    const kakan::Instances few(scene.context, set_of(shown, {places.begin(), places.begin() + 30}));
    const std::function<void()> ways[] = {
        [&] {
            for (const Matrix& each : places) scene.recorder.draw(visual, each.data());
        },
        [&] {
            for (const Matrix& each : places)
                scene.recorder.set_matrix(each.data()), scene.recorder.draw(visual);
        },
        [&] { draw_in_bulk(scene, visual, places); },
        [&] { scene.recorder.draw(all); },
        [&] { scene.recorder.draw(few), draw_range(scene, all, 30, 70); },
    };
    for (const auto& draw : ways) {
        scene.target(), draw();
        CHECK_SAME(scene.frame(), expected);
        CHECK_EQ(scene.stats().instances, 87);
        CHECK_EQ(scene.stats().detail_triangles, 2 * 87);
        if (scene.merges()) CHECK(scene.stats().planned_draws <= (&draw == &ways[4] ? 6 : 3));
    }
    all.write(0, set_of(shown, {place(0, 0, 8, 8)}));
    scene.target(), scene.recorder.draw(all);
    CHECK_SAME(scene.frame(), expected.fill(0, 0, 8, 8, red));
}

// A trunk and a bumpy crown, 8 high, of 2,048 triangles.
Shape tree() {
    constexpr uint32_t around = 32, rows = 32;
    const auto point = [](double row, double column) -> Vector {
        const double turn = 2 * M_PI * column / around, down = M_PI * std::min(row, 28.0) / 29;
        const double bumps = 1 + 0.12 * std::sin(5 * turn) * std::sin(6 * down);
        const double radius = row <= 28 ? 2.2 * bumps * std::sin(down) + 0.01 : 0.25;
        const double height = row <= 28 ? 5 + 3 * std::cos(down) : (rows - row) / 2;
        return {radius * std::cos(turn), height, radius * std::sin(turn)};
    };
    Shape shape;
    for (uint32_t row = 0; row <= rows; row++)
        for (uint32_t column = 0; column < around; column++) {
            const Vector at = point(row, column), normal = unit({at[0], row <= 28 ? at[1] - 5 : 0, at[2]});
            shape.vertices.push_back({{float(at[0]), float(at[1]), float(at[2])},
                                      {float(normal[0]), float(normal[1]), float(normal[2])},
                                      row <= 28 ? Color{60, 150, 60, 255} : Color{110, 70, 40, 255}});
            const uint32_t own = row * around + column, next = row * around + (column + 1) % around;
            if (row < rows)
                shape.indices.insert(shape.indices.end(),
                                     {own, next, own + around, next, next + around, own + around});
        }
    return shape;
}

kakan::Model model_of(Scene& scene, const Shape& shape, const kakan_detail_desc* detail) {
    std::vector<float> positions, normals;
    for (const uint32_t index : shape.indices) {
        const Shape::Vertex& vertex = shape.vertices[index];
        positions.insert(positions.end(), vertex.position.begin(), vertex.position.end());
        normals.insert(normals.end(), vertex.normal.begin(), vertex.normal.end());
    }
    Gltf file;
    const std::string attributes = text("{'attributes':{'POSITION':", file.accessor(3, positions),
                                        ",'NORMAL':", file.accessor(3, normals), "}}");
    file.save("tree.gltf", list("meshes", {mesh_of(attributes)}) + ",'nodes':[{'mesh':0}]");
    kakan_model_desc desc = Gltf::file_model("tree.gltf");
    desc.detail = detail;
    return {scene.context, desc};
}

// Trees of several sizes, anywhere on a square of this side.
std::vector<Matrix> planted(int count, float side) {
    std::mt19937 random(7);
    const auto any = [&] { return float(random() % 65536) / 65536; };
    std::vector<Matrix> places;
    for (int at = 0; at < count; at++) {
        const float scale = 0.8f + 0.4f * any(), turn = 6.28f * any();
        const float c = scale * std::cos(turn), s = scale * std::sin(turn);
        places.push_back({c, 0, s, 0, 0, scale, 0, 0, -s, 0, c, 0, side * any(), 0, side * any(), 1});
    }
    return places;
}

// From over the corner at the origin, along the diagonal.
void look_over_forest(Scene& scene, float height = 14) {
    scene.target(Color{150, 190, 230, 255});
    scene.recorder.set_camera(look({0, height, 0}, float(-0.75 * M_PI), 0.2f).data(),
                              perspective(1, 1, 9000).data());
}

// The share of the pixels that are not background in either picture, whose colour the other has within a
// pixel.
double likeness(const Picture& ours, const Picture& reference, Color background) {
    int shown = 0, found = 0;
    for (int y = 1; y + 1 < ours.height; y++)
        for (int x = 1; x + 1 < ours.width; x++) {
            if (ours.at(x, y) == background && reference.at(x, y) == background) continue;
            bool is_found = false;
            for (int near = 0; near < 9; near++)
                is_found |= reference.at(x, y).near(ours.at(x + near % 3 - 1, y + near / 3 - 1), 32);
            shown++, found += is_found;
        }
    return shown == 0 ? 0 : double(found) / shown;
}

void save_picture(Scene& scene, const std::string& path) {
    kakan::check(kakan_visual_save_png(scene.stats().last_picture, path.c_str()));
}

} // namespace

CASE(draws, a_mesh_is_drawn_at_the_level_for_its_size_and_keeps_its_levels_in_a_snapshot) {
    Scene scene(80, 80, KAKAN_CONTEXT_RETAIN);
    const Signal signal;
    kakan::Mesh mesh = signal.mesh(scene);
    check_signals(scene, kakan_mesh(mesh), mesh);

    // The levels share the vertices, and a job of some of the indices has none.
    const uint32_t turned[] = {2, 1, 3, 0, 1, 2};
    std::vector<Shape::Vertex> painted(signal.vertices.begin() + 4, signal.vertices.begin() + 8);
    for (Shape::Vertex& vertex : painted) vertex.color = yellow;
    mesh.write_indices(0, 6, turned, sizeof turned);
    mesh.write_vertices(4, 4, painted.data(), 4 * sizeof painted[0]);
    for (int round = 0; round < 2; round++) {
        scene.target(), scene.rect(mesh, 0, 0, 4, 4, white), scene.rect(mesh, 8, 0, 8, 8, white);
        scene.recorder.set_matrix(place(20, 0, 4, 4).data()), draw_range(scene, mesh, 0, 6);
        CHECK_SAME(
            scene.frame(),
            Picture(80, 80, black).fill(0, 0, 4, 4, yellow).fill(8, 0, 8, 8, red).fill(20, 0, 4, 4, red));
        if (round == 0) scene.context.save("detail.kakan"), scene.reopen("detail.kakan");
    }
}

CASE(own, a_models_levels_come_from_its_file_and_are_kept_in_a_snapshot) {
    Scene scene(80, 80, KAKAN_CONTEXT_RETAIN);
    const std::vector<kakan_detail_level> sizes{{10, 0, nullptr}, {5, 0, nullptr}};
    const kakan_detail_desc detail = detail_of(sizes, 2);
    const kakan::Model marked = signal_model(scene, false, nullptr),
                       named = signal_model(scene, true, &detail);
    const kakan::Figure figure(named);
    scene.context.save("detail.kakan"), scene.reopen("detail.kakan");
    check_signals(scene, kakan_model(marked), marked);
    check_signals(scene, kakan_model(named), figure);
    uint32_t triangles = 0;
    kakan::check(kakan_model_get_triangles(marked, -1, nullptr, 0, &triangles));
    CHECK_EQ(triangles, 2);
}

CASE(own, the_level_goes_by_distance_and_viewport_and_not_by_where_the_camera_looks) {
    Scene scene(64, 64);
    const kakan::Mesh mesh = Signal().mesh(scene);
    // The diagonal of 1.41 covers 64 / distance pixels for each unit, from 0.71 nearer than the middle.
    const auto shows = [&](Color color, float distance, float yaw, uint32_t viewport = 64) {
        const kakan_rect area{0, 0, viewport, viewport};
        scene.target(), scene.recorder.set_viewport(area);
        scene.recorder.set_camera(look({0.5f, 0.5f, distance}, yaw, 0).data(),
                                  perspective(0.5f, 0.1f, 99).data());
        scene.recorder.draw(mesh);
        return scene.frame().count(color) > 0;
    };
    for (const float yaw : {0.0f, 0.4f}) {
        CHECK(shows(red, 9.6f, yaw) && shows(green, 9.9f, yaw));
        CHECK(shows(green, 18.6f, yaw) && shows(blue, 19, yaw));
    }
    CHECK(shows(blue, 9.9f, 0, 32));
}

CASE(own, blended_instances_keep_their_order_and_each_keeps_its_index_across_levels) {
    Scene scene(16, 8);
    const kakan::Mesh mesh = Signal().mesh(scene);
    const std::vector<Matrix> places{place(0, 0, 3, 3), place(0, 0, 8, 8), place(4, 4, 4, 4)};
    const kakan::Instances set(scene.context, set_desc(mesh, places));
    for (const bool is_set : {false, true}) {
        scene.target(), scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        is_set ? void(scene.recorder.draw(set)) : draw_in_bulk(scene, mesh, places);
        CHECK_SAME(scene.frame(), Picture(16, 8, black).fill(0, 0, 8, 8, red).fill(4, 4, 4, 4, green));
    }
    if (!scene.has(KAKAN_FEATURE_MODERN_GLSL)) return;
    const kakan::Shader numbered = scene.make_shader(
        "#version 330\nin vec3 a_position; out float number;\n"
        "void main() { gl_Position = kakan_clip(a_position); number = float(gl_InstanceID); }",
        "#version 330\nin float number; out vec4 color; void main() { color = vec4(number, 0, 0, 1); }");
    const std::vector<Matrix> apart{place(0, 0, 3, 3), place(8, 0, 8, 8)};
    const kakan::Instances pair(scene.context, set_desc(mesh, apart));
    for (const bool is_set : {false, true}) {
        scene.target(blue), scene.recorder.set_shader(numbered);
        is_set ? void(scene.recorder.draw(pair)) : draw_in_bulk(scene, mesh, apart);
        CHECK_SAME(scene.frame(), Picture(16, 8, blue).fill(0, 0, 3, 3, black).fill(8, 0, 8, 8, red));
    }
}

CASE(own, a_shadow_is_cast_by_the_level_that_the_camera_sees) {
    Scene scene(64, 64);
    // A level square, of which only the half with the lesser X is left below 30 pixels.
    Shape roof;
    for (const float x : {0.0f, 0.5f, 1.0f})
        for (const float z : {0.0f, 1.0f}) roof.vertices.push_back({{x, 0, z}, {0, 1, 0}, white});
    roof.indices = {0, 1, 4, 4, 1, 5};
    const uint32_t half[] = {0, 1, 2, 2, 1, 3};
    const std::vector<kakan_detail_level> levels{{30, 6, half}};
    const kakan_detail_desc detail = detail_of(levels);
    const kakan::Mesh mesh(scene.context, roof.desc(&detail)), floor = level_square(scene);
    // Both are out of view. They have 34 and 23 pixels, and far more in the shadow map.
    const std::vector<Matrix> places{slab(-29, 30, 1, 6, 6), slab(-29, 30, 10, 4, 4)};
    const kakan::Instances set(scene.context, set_desc(mesh, places));
    for (const bool is_set : {false, true}) {
        from_above(scene, white_light({-1, 1, 0}, 1, 0, KAKAN_LIGHT_LINEAR | KAKAN_LIGHT_SHADOWS));
        scene.recorder.draw(floor, slab(-1, 0, -1, 18, 18).data());
        is_set ? void(scene.recorder.draw(set)) : draw_in_bulk(scene, mesh, places);
        const Picture picture = scene.frame();
        const auto is_shaded = [&](int x, int z) { return picture.at(4 * x, 4 * z).r < 20; };
        CHECK(is_shaded(2, 4) && is_shaded(6, 4) && is_shaded(2, 12) && !is_shaded(4, 12));
    }
}

CASE(own, a_flat_sheet_keeps_the_vertices_that_a_morph_target_moves) {
    Scene scene(16, 16);
    // A strip of 8 squares. The target pulls the middle of its lower edge down.
    std::vector<float> positions, moves, normals;
    for (int square = 0; square < 8; square++)
        for (const int corner : {0, 1, 2, 2, 1, 3}) {
            const int x = 2 * (square + corner / 2), y = 2 * (corner % 2);
            positions.insert(positions.end(), {float(x), float(y), 0});
            moves.insert(moves.end(), {0, y == 2 && std::abs(x - 8) <= 2 ? 12.0f : 0.0f, 0});
            normals.insert(normals.end(), {0, 0, -1});
        }
    Gltf file;
    const std::string sheet = text("{'material':0,'attributes':{'POSITION':", file.accessor(3, positions),
                                   ",'NORMAL':", file.accessor(3, normals),
                                   "},'targets':[{'POSITION':", file.accessor(3, moves), "}]}");
    file.save("sheet.gltf",
              text(list("meshes", {mesh_of(sheet)}), ",'nodes':[{'mesh':0}],",
                   list("materials", {paint("1,0,0,1", ",'extensions':{'KHR_materials_unlit':{}}")})));
    kakan_model_desc desc = Gltf::file_model("sheet.gltf");
    desc.detail = &simplified;
    const kakan::Model model(scene.context, desc);
    kakan::Figure figure(model);
    const float weight = 1;
    kakan::check(kakan_figure_set_morph(figure, 0, &weight));
    scene.target(), scene.recorder.draw(figure);
    CHECK_EQ(scene.frame().at(8, 11), red);
    CHECK(scene.stats().detail_triangles < 16);
}

CASE(null, a_forest_of_100000_trees_costs_by_what_can_be_told_apart) {
    constexpr int trees = 100000, cells = 10;
    constexpr float side = 4000;
    Scene scene(720, 720);
    const Shape shape = tree();
    const uint64_t full = uint64_t(trees) * shape.indices.size() / 3;
    const kakan::Mesh mesh(scene.context, shape.desc(&simplified));
    const kakan::Model model = model_of(scene, shape, &simplified);
    const auto cost = [&](kakan_visual forest, const char* name) {
        for (int frame = 0; frame < 4; frame++)
            look_over_forest(scene), scene.recorder.draw(forest), scene.frame();
        const kakan_stats stats = scene.stats();
        std::printf("%s: %u instances, %llu triangles of %llu, %u draws, %llu looked at\n", name,
                    stats.instances, (unsigned long long)stats.detail_triangles, (unsigned long long)full,
                    stats.planned_draws, (unsigned long long)stats.measured_instances);
        return stats;
    };

    const std::vector<Matrix> places = planted(trees, side);
    for (const kakan_instances_desc& desc :
         {set_of(kakan_mesh(mesh), places), set_of(kakan_model(model), places)}) {
        const kakan::Instances forest(scene.context, desc);
        const kakan_stats stats = cost(forest, "set");
        CHECK(stats.instances > trees * 0.99 && stats.detail_triangles < full / 50);
        CHECK(stats.planned_draws <= 10 && stats.measured_instances < trees / 20);
        const uint64_t allocations = scene.stats().heap_allocations;
        look_over_forest(scene), scene.recorder.draw(forest), scene.context.submit({scene.recorder}),
            scene.context.render();
        CHECK_EQ(scene.stats().heap_allocations, allocations);
    }

    const std::vector<Matrix> in_cell = planted(trees / cells / cells, side / cells);
    for (const kakan_instances_desc& instances :
         {set_of(kakan_mesh(mesh), in_cell), set_of(kakan_model(model), in_cell)}) {
        const kakan_props props{{}, {}, 0, 0, &instances, 0};
        kakan::World world(scene.context, world_desc(side / cells, rings({2 * cells})));
        world.observe({});
        serve(world, [&](auto& request) {
            const auto is_wooded = [](int64_t at) { return at >= 0 && at < cells; };
            auto desc = cell_desc();
            desc.props = &props, desc.props_stride = sizeof props;
            desc.props_count = is_wooded(request.cell.column) && is_wooded(request.cell.row);
            kakan::answer(request, desc);
        });
        const kakan_stats of_props = cost(world, "props");
        CHECK(of_props.instances > trees * 0.99 && of_props.detail_triangles < full / 50);
        CHECK(of_props.planned_draws < 2 * cells * cells && of_props.measured_instances < trees / 20);
    }

    // With a least size, a forest four times as large at the same density costs no more.
    const kakan_detail_desc fading = detail_of({}, 4);
    const kakan::Mesh fading_mesh(scene.context, shape.desc(&fading));
    const kakan::Instances quarter(scene.context, set_desc(fading_mesh, planted(trees / 4, side / 2)));
    const kakan::Instances whole(scene.context, set_desc(fading_mesh, places));
    const kakan_stats less = cost(quarter, "quarter"), more = cost(whole, "whole");
    CHECK(less.instances > 1000 && more.instances < less.instances * 1.1);
    CHECK(more.detail_triangles < less.detail_triangles * 1.2);
    CHECK(more.measured_instances < less.measured_instances * 1.2);
}

CASE(vulkan, a_simplified_forest_looks_like_the_whole_one) {
    Scene scene(400, 400);
    const Shape shape = tree();
    const kakan::Mesh ground = level_square(scene);
    const std::vector<Matrix> places = planted(400, 300);
    const auto picture = [&](const kakan_detail_desc* detail, const char* path) {
        const kakan::Mesh mesh(scene.context, shape.desc(detail));
        const kakan::Instances forest(scene.context, set_desc(mesh, places));
        kakan_light light = white_light({-1, 1, 0.3}, 0.9f, 0.3f, KAKAN_LIGHT_LINEAR | KAKAN_LIGHT_SHADOWS);
        light.shadow_size = 512;
        look_over_forest(scene), scene.recorder.set_light(light), scene.recorder.draw(forest);
        scene.recorder.draw(ground, slab(-9, 0, -9, 320, 320).data(),
                            Color{190, 170, 120, 255}.floats().data());
        const Picture drawn = scene.frame();
        return save_picture(scene, path), drawn;
    };
    const Picture whole = picture(nullptr, "whole.png"), ours = picture(&simplified, "simplified.png");
    CHECK(likeness(ours, whole, whole.at(0, 0)) > 0.98);
}

CASE(vulkan, public_models_are_simplified_and_look_the_same) {
    Scene scene(512, 256);
    const std::string folder = text(std::getenv("KAKAN_TEST_DATA"), "/models");
    int files = 0;
    uint64_t all_near = 0, all_far = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        const std::string path = entry.path().string();
        if (entry.path().extension() != ".glb" && entry.path().extension() != ".gltf") continue;
        kakan_model_desc desc = Gltf::file_model(path.c_str());
        const kakan::Model whole(scene.context, desc);
        desc.detail = &simplified;
        const kakan::Model ours(scene.context, desc);
        const kakan_model_info info = whole.info();
        const float diameter =
            std::hypot(info.high[0] - info.low[0], info.high[1] - info.low[1], info.high[2] - info.low[2]);
        const auto draw = [&](const kakan::Model& model, float size, float x) {
            const float scale = size / diameter;
            Matrix centered = place(0, 0, 1, 1);
            for (size_t axis = 0; axis < 3; axis++)
                centered[12 + axis] = -(info.low[axis] + info.high[axis]) / 2;
            const Matrix scaled{scale, 0, 0, 0, 0, scale, 0, 0, 0, 0, scale, 0, x - 256, 0, 0, 1};
            scene.recorder.draw(model, (scaled * look({}, 0.5f, 0.3f) * centered).data());
        };
        const auto start = [&] {
            const Matrix projection{1 / 256.f, 0, 0, 0, 0, 1 / 128.f, 0, 0, 0, 0, -1e-4f, 0, 0, 0, 0, 1};
            scene.target(magenta), scene.recorder.set_camera(nullptr, projection.data());
            scene.recorder.set_light(white_light({0.3, 0.6, 1}, 0.8f, 0.4f, KAKAN_LIGHT_LINEAR));
        };
        const auto picture = [&](const kakan::Model& model, const char* ending) {
            start();
            for (const float size : {250.0f, 125.0f, 62.0f, 31.0f, 15.0f, 7.0f})
                draw(model, size, 505 - 1.5f * size);
            const Picture drawn = scene.frame();
            return save_picture(scene, text(files, ending)), drawn;
        };
        const double score =
            likeness(picture(ours, "-simplified.png"), picture(whole, "-whole.png"), magenta);
        const auto triangles = [&](float size) {
            return start(), draw(ours, size, 256), scene.frame(), scene.stats().detail_triangles;
        };
        uint32_t near = 0;
        kakan::check(kakan_model_get_triangles(ours, -1, nullptr, 0, &near));
        const uint64_t far = triangles(15);
        std::printf("%d %s: %.3f, %u triangles, %d at 15 pixels\n", files, path.c_str(), score, near,
                    int(far));
        CHECK(score > 0.97);
        all_near += near, all_far += far, files++;
        scene.take_faults();
    }
    CHECK(files >= 25 && all_far < all_near / 10);
}

CASE(null, bad_levels_of_detail_are_refused_by_their_cause) {
    Scene scene(4, 4);
    Signal signal;
    const auto refuses = [&](const std::vector<kakan_detail_level>& levels, kakan_status status,
                             const char* words) {
        const kakan_detail_desc detail = detail_of(levels);
        CHECK_THROWS(kakan::Mesh(scene.context, signal.desc(&detail)), status, words);
    };
    const uint32_t past[] = {0, 1, 12};
    refuses({{5, 6, signal.middle}, {5, 6, signal.coarsest}}, KAKAN_ERROR_INVALID_VALUE, "size of level 1");
    refuses({{NAN, 6, signal.middle}}, KAKAN_ERROR_INVALID_VALUE, "size of level 0");
    refuses({{5, 4, signal.middle}}, KAKAN_ERROR_INVALID_VALUE, "whole triangles");
    refuses({{5, 3, past}}, KAKAN_ERROR_OUT_OF_RANGE, "level 0");
    refuses(std::vector<kakan_detail_level>(13), KAKAN_ERROR_LIMIT, "level_count");

    kakan_mesh_desc lines = signal.desc(&simplified);
    lines.topology = KAKAN_TOPOLOGY_LINES;
    CHECK_THROWS(kakan::Mesh(scene.context, lines), KAKAN_ERROR_INVALID_VALUE, "list of triangles");
    const std::vector<kakan_detail_level> one{{5, 0, nullptr}};
    kakan_detail_desc detail = detail_of(one);
    CHECK_THROWS(signal_model(scene, true, &detail), KAKAN_ERROR_INVALID_VALUE, "it has 2 levels");
    detail.tolerance = -1;
    CHECK_THROWS(signal_model(scene, true, &detail), KAKAN_ERROR_INVALID_VALUE, "tolerance");
    CHECK_THROWS(Gltf().load(scene, "'nodes':[{'extensions':{'MSFT_lod':{'ids':[0]}}}]"),
                 KAKAN_ERROR_MODEL_BROKEN, "twice");
}
