// Rays agree with what is drawn, and say what they have hit.

#include <set>

#include "cells.hpp"
#include "gltf.hpp"

namespace {

using Vector = std::array<float, 3>;

constexpr float near_plane = 2, far_plane = 200;

#define CHECK_CLOSE(actual, expected) \
    if (!(std::abs((actual) - (expected)) < 1e-3)) CHECK_EQ(double(actual), double(expected))

kakan_ray ray_from(const kakan_place& start, Vector direction, uint32_t flags = 0, float max_distance = 0) {
    return {sizeof(kakan_ray), flags, start, {direction[0], direction[1], direction[2]}, max_distance};
}

void check_normal(const float* normal, Vector expected) {
    const float length = std::hypot(expected[0], expected[1], expected[2]);
    for (int axis = 0; axis < 3; axis++) CHECK_CLOSE(normal[axis], expected[axis] / length);
}

kakan_pixel_desc pixel_desc(const Scene& scene, const Matrix& view, const Matrix& projection) {
    auto desc = kakan::desc<kakan_pixel_desc>();
    desc.viewport = {0, 0, uint32_t(scene.width), uint32_t(scene.height)};
    desc.view = view.data(), desc.projection = projection.data();
    return desc;
}

kakan_mesh_desc mesh_desc(const std::vector<Vector>& vertices, const std::vector<uint16_t>& indices = {}) {
    static const kakan_attribute position{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = vertices.data(), desc.vertex_count = uint32_t(vertices.size()), desc.vertex_stride = 12;
    desc.indices = indices.data(), desc.index_count = uint32_t(indices.size());
    desc.attributes = &position, desc.attribute_count = 1, desc.attribute_stride = sizeof position;
    return desc;
}

// Kind 1 is sand, and the others are blocks.
kakan_tile_style sandy(uint32_t flags = 0) {
    static const kakan_tile_kind sand{1, KAKAN_SHAPE_SAND, 0, {}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = &sand, style.kind_count = 1, style.kind_stride = sizeof sand;
    style.flags = flags, style.block_height = 1, style.dune_height = 0.75f, style.sand_subdivisions = 5;
    return style;
}

kakan_tilemap_desc map_desc(uint32_t width, const std::vector<uint32_t>& kinds,
                            const kakan_tile_style& style) {
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = width, desc.height = uint32_t(kinds.size()) / width;
    desc.kinds = kinds.data(), desc.style = &style;
    return desc;
}

std::vector<uint32_t> random_tiles(std::mt19937& random, size_t count) {
    std::vector<uint32_t> kinds(count);
    for (uint32_t& kind : kinds) kind = std::array{0, 0, 1, 1, 1, 1, 1, 2}[random() % 8];
    return kinds;
}

// Draws a visual, and gives how far in front of the camera each pixel is.
std::vector<double> drawn_depths(Scene& scene, kakan_visual visual, const kakan_pixel_desc& camera,
                                 uint32_t cull) {
    const kakan::Texture color = scene.make_target(scene.width, scene.height),
                         depth = scene.make_target(scene.width, scene.height, KAKAN_FORMAT_DEPTH);
    scene.recorder.new_target(target_desc({{color, 0, 0}}, {depth, 0, 0}));
    scene.recorder.set_camera(camera.view, camera.projection);
    scene.recorder.set_cull(cull);
    scene.recorder.draw(visual, camera.transform);
    const kakan::Shader digits =
        sampling(scene, "sampler2D",
                 "vec4(floor(fract(min(texture2D(u_texture, at).r, 0.999999) * vec3(1.0, 256.0, 65536.0)) "
                 "* 256.0) / 255.0, 1.0)");
    scene.target();
    sample(scene, digits, depth, camera.viewport);
    std::vector<double> depths;
    for (const Color pixel : scene.frame().pixels) {
        const double stored = (pixel.r * 65536 + pixel.g * 256 + pixel.b) / 16777216.0;
        depths.push_back(near_plane * far_plane / (far_plane - stored * (far_plane - near_plane)));
    }
    return depths;
}

using Cast = std::function<std::optional<kakan_hit>(const kakan_ray&)>;

// Compares each pixel's depth with that of its ray, and gives the hits.
std::vector<kakan_hit> compare_with_picture(Scene& scene, kakan_visual visual, kakan_pixel_desc camera,
                                            const Cast& cast, uint32_t cull = KAKAN_CULL_OFF) {
    const std::vector<double> drawn = drawn_depths(scene, visual, camera, cull);
    std::vector<kakan_hit> hits;
    const auto depth_at = [&](float x, float y) {
        camera.x = x, camera.y = y;
        kakan_ray ray = scene.context.ray_from_pixel(camera);
        ray.flags = cull == KAKAN_CULL_BACK ? KAKAN_RAY_SKIP_BACK_FACES : 0;
        const auto hit = cast(ray);
        if (hit) hits.push_back(*hit);
        return near_plane + (far_plane - near_plane) * (hit ? hit->distance / ray.max_distance : 1);
    };
    const float nudges[] = {-0.06f, -0.01f, 0, 0.01f, 0.06f};
    int doubtful = 0;
    for (int y = 0; y < scene.height; y++)
        for (int x = 0; x < scene.width; x++) {
            const double expected = drawn[y * scene.width + x], tolerance = 1e-3 * expected;
            double least = depth_at(x + 0.5f, y + 0.5f), most = least;
            if (std::abs(least - expected) <= tolerance) continue;
            // A device snaps vertices to fractions of a pixel, which shows at outlines and on grazed faces.
            doubtful++;
            for (const float right : nudges)
                for (const float down : nudges) {
                    const double depth = depth_at(x + 0.5f + right, y + 0.5f + down);
                    least = std::min(least, depth), most = std::max(most, depth);
                }
            if (expected < least - tolerance || expected > most + tolerance)
                fail(__FILE__, __LINE__,
                     text("pixel ", x, ",", y, " is drawn at ", expected, ", but hit at ", least, " to ",
                          most));
        }
    CHECK(doubtful < scene.width * scene.height / 20);
    return hits;
}

// A world of 3×2 cells of 16 that wraps. Each has hills, and voxels or tiles, and props of both kinds.
struct Land {
    kakan::Mesh pyramid;
    kakan::Model puppet;
    kakan::World world;
    bool has_mirrored_props;

    Land(Scene& scene, bool mirrors)
        : pyramid(scene.context, mesh_desc({{-1, 0, -1}, {1, 0, -1}, {1, 0, 1}, {-1, 0, 1}, {0, 2, 0}},
                                           {1, 0, 4, 2, 1, 4, 3, 2, 4, 0, 3, 4})),
          world(scene.context, world_desc(16, rings({0, 1, 2}), 3, 2)),
          has_mirrored_props(mirrors) {
        save_puppet("puppet.gltf");
        puppet = kakan::Model(scene.context, Gltf::file_model("puppet.gltf"));
    }

    void load(const kakan_cell_request& request) const {
        const int number = int(request.cell.column + 3 * request.cell.row);
        std::mt19937 random(number);
        std::uniform_real_distribution<float> any(-1, 1);
        auto desc = cell_desc();

        // Some are sheared or mirrored, and some stand in the next cell.
        std::vector<Matrix> places[2];
        for (int index = 0; index < 12; index++) {
            Matrix each = place(8 + 11 * any(random), 2 + any(random),
                                has_mirrored_props && index % 3 == 0 ? -1 : 1, 1, 8 + 11 * any(random));
            for (const int at : {1, 2, 4, 6, 8, 9}) each[at] = 0.4f * any(random);
            places[index % 2].push_back(each);
        }
        const std::vector<std::array<float, 4>> colors(6, red.floats());
        kakan_instances_desc instances[] = {instances_desc(pyramid, places[0], colors),
                                            instances_desc({}, places[1], colors)};
        instances[1].model = puppet;
        const kakan_props props[] = {{{}, {}, 0, 0, instances, 0}, {{}, {}, 0, 0, instances + 1, 0}};
        desc.props = props, desc.props_count = 2, desc.props_stride = sizeof props[0];

        // The flat map has another size, and empty corners, so that no other map counts on it for a face.
        std::vector<uint32_t> kinds = random_tiles(random, number == 1 ? 5 * 5 : 8 * 6);
        if (number == 1) kinds[0] = kinds[4] = kinds[20] = kinds[24] = 0;
        const kakan_tile_style style = sandy(number == 1 ? KAKAN_TILE_STYLE_FLAT : 0);
        const kakan_tilemap_desc tiles = map_desc(number == 1 ? 5 : 8, kinds, style);
        if (number != 5) desc.tiles = &tiles;

        Bytes solids(32 * 12 * 32);
        for (uint8_t& kind : solids) kind = random() % 50 == 0 ? 1 + random() % 2 : 0;
        const kakan_voxels_desc voxels = voxels_desc({0, -4, 0, 32, 12, 32}, solids);
        if (number % 3 == 2) desc.voxels = &voxels;

        const auto hills = [&](double x, double z) {
            return 1.5 * std::sin(7 * x + number) * std::cos(5 * z) - 0.5;
        };
        answer_with(request, heights_of((12 >> request.lod) + 1, hills), desc);
    }

    kakan_place go_to(const kakan_place& place) {
        const kakan_place eye = world.observe(place);
        serve(world, [&](auto& request) { load(request); });
        return eye;
    }
};

// Cells of 16 with level ground at -1, of which 0,0 gets whatever `desc` has too.
kakan::World plain(Scene& scene, const kakan_cell_desc& desc, int64_t columns = 0) {
    kakan::World world(scene.context, world_desc(16, rings({3}), columns));
    world.observe({{}, 8, 0, 8});
    serve(world, [&](auto& request) {
        const bool is_home = request.cell.column == 0 && request.cell.row == 0;
        answer_with(request, heights_of(5, [](double, double) { return -1; }), is_home ? desc : cell_desc());
    });
    return world;
}

kakan::World plain_with_props(Scene& scene, const kakan::Mesh& mesh, const std::vector<Matrix>& places) {
    const std::vector<std::array<float, 4>> colors(places.size(), red.floats());
    kakan_instances_desc some = instances_desc(mesh, places, colors), none = some;
    none.count = 0;
    const kakan_props props[] = {{{}, {}, 0, 0, &none, 0}, {{}, {}, 0, 0, &some, 0}};
    auto desc = cell_desc();
    desc.props = props, desc.props_count = 2, desc.props_stride = sizeof props[0];
    return plain(scene, desc);
}

} // namespace

CASE(own, rays_from_pixels_meet_a_world_where_it_is_drawn) {
    Scene scene(96, 96);
    const Matrix projection = perspective(0.6f, near_plane, far_plane);
    std::map<std::string, int> counts;
    std::set<std::pair<int64_t, int64_t>> cells;
    for (int round = 0; round < 3; round++) {
        // The state's culling would turn a mirrored prop inside out.
        const uint32_t cull = round == 2 ? KAKAN_CULL_BACK : KAKAN_CULL_OFF;
        Land land(scene, cull == KAKAN_CULL_OFF);
        const kakan_place eye = land.go_to({{}, 3.0 + 19 * round, 9, 2.0 + 13 * round});
        const Matrix view = look({float(eye.x), float(eye.y), float(eye.z)}, 0.7f + 2.1f * round, 0.6f);
        kakan_pixel_desc camera = pixel_desc(scene, view, projection);
        camera.world = land.world;
        const auto cast = [&](const kakan_ray& ray) { return land.world.cast(ray); };
        for (const kakan_hit& hit : compare_with_picture(scene, land.world, camera, cast, cull)) {
            cells.insert({hit.cell.column, hit.cell.row});
            const bool is_flat = hit.cell.column == 1 && hit.cell.row == 0;
            float height = 0, normal[3];
            if (hit.what == KAKAN_HIT_TERRAIN) {
                counts["terrain"]++;
                height = land.world.height(hit.place, normal).value();
                CHECK_CLOSE(height, hit.place.y);
                check_normal(hit.normal, {normal[0], normal[1], normal[2]});
            } else if (hit.what == KAKAN_HIT_TILE) {
                counts[is_flat ? "flat" : hit.kind == 1 ? "sand" : "block"]++;
                const kakan_rect tile{hit.x, hit.z, 1, 1};
                uint32_t kind = 0;
                kakan::Tilemap(land.world.info(hit.cell).tiles).read(&tile, &kind, nullptr, nullptr, 1);
                CHECK_EQ(hit.kind, kind);
                if (hit.normal[1] > 0) CHECK_CLOSE(land.world.tile_height(hit.place).value(), hit.place.y);
            } else if (hit.what == KAKAN_HIT_VOXEL) {
                counts["voxel"]++;
                const kakan::Voxels voxels(land.world.info(hit.cell).voxels);
                CHECK_EQ(hit.kind, voxels.read({hit.x, hit.y, hit.z, 1, 1, 1})[0]);
            } else {
                counts[hit.props_index == 0 ? "mesh" : "model"]++;
                const kakan_visual shown[] = {land.pyramid, land.puppet};
                CHECK_EQ(hit.visual.id, shown[hit.props_index].id);
            }
        }
    }
    CHECK_EQ(cells.size(), 6);
    for (const char* what : {"terrain", "flat", "sand", "block", "voxel", "mesh", "model"})
        if (counts[what] < 100) fail(__FILE__, __LINE__, text(counts[what], " pixels show ", what));
}

CASE(own, rays_meet_a_tile_map_and_voxels_where_they_are_drawn) {
    Scene scene(64, 64);
    std::mt19937 random(1);
    const Matrix view = look({3, 7, 14}, -0.3f, 0.8f), projection = perspective(0.6f, near_plane, far_plane),
                 transform = place(-2, 1, 1.5f, 2, -1);
    kakan_pixel_desc camera = pixel_desc(scene, view, projection);
    camera.transform = transform.data();

    const std::vector<uint32_t> kinds = random_tiles(random, 20 * 18);
    const kakan_tile_style style = sandy();
    kakan_tilemap_desc desc = map_desc(20, kinds, style);
    desc.origin_x = -7, desc.origin_y = 300;
    const kakan::Tilemap map(scene.context, desc);
    const auto tiles = compare_with_picture(scene, map, camera, [&](auto& ray) { return map.cast(ray); });
    CHECK(tiles.size() > 1000);
    for (const kakan_hit& hit : tiles) {
        CHECK_EQ(hit.kind, kinds.at(hit.z * 20 + hit.x));
        if (hit.kind == 1) CHECK_CLOSE(map.height(hit.place.x, hit.place.z).value(), hit.place.y);
    }

    Bytes solids(40 * 6 * 40);
    for (uint8_t& kind : solids) kind = random() % 12 == 0;
    const kakan::Voxels voxels(scene.context, voxels_desc({-20, -5, -20, 40, 6, 40}, solids));
    CHECK(compare_with_picture(scene, voxels, camera, [&](auto& ray) { return voxels.cast(ray); }).size() >
          1000);
}

CASE(null, a_ray_names_the_tile_or_voxel_and_sees_edits_at_once) {
    Scene scene(4, 4);
    const std::vector<uint32_t> kinds{0, 7, 0, 0, 0, 0, 1, 1};
    const kakan_tile_style style = sandy();
    const kakan_tilemap_desc tiles = map_desc(4, kinds, style);
    const kakan_voxels_desc solids = voxels_desc({0, 0, 0, 32, 1, 32});
    auto desc = cell_desc();
    desc.tiles = &tiles, desc.voxels = &solids;
    const kakan::World world = plain(scene, desc, 3);

    // It goes east from the last column, and round the world.
    kakan_ray ray = ray_from({{2, 0}, 1, 1.2, 3.2}, {5, 0, 0});
    kakan_hit hit = world.cast(ray).value();
    CHECK(hit.what == KAKAN_HIT_TILE && hit.kind == 7 && hit.x == 1 && hit.z == 0);
    CHECK(hit.place.cell.column == 0 && hit.visual.id == world.info({}).tiles.id);
    CHECK_CLOSE(hit.distance, 19);
    CHECK_CLOSE(hit.place.x, 4);
    check_normal(hit.normal, {-1, 0, 0});
    CHECK(!world.cast(ray_from(ray.start, {1, 0, 0}, 0, 18.9f)));
    CHECK(!world.cast(ray_from(ray.start, {1, 0, 0}, KAKAN_RAY_SKIP_TILES)));
    // From a face a ray can leave, and from inside it cannot.
    CHECK(!world.cast(ray_from(hit.place, {-1, 0, 0}, 0, 9)));
    CHECK_EQ(world.cast(ray_from({{}, 5, 1, 3}, {0, 1, 0})).value().distance, 0);

    kakan::Voxels(world.info({}).voxels).write({3, 2, 6, 1, 1, 1}, {2});
    hit = world.cast(ray).value();
    CHECK(hit.what == KAKAN_HIT_VOXEL && hit.kind == 2 && hit.x == 3 && hit.y == 2 && hit.z == 6);
    CHECK_CLOSE(hit.distance, 16.5);
    kakan::Tilemap(world.info({}).tiles).set_tile(1, 0, 0);
    ray.flags = KAKAN_RAY_SKIP_VOXELS;
    CHECK(!world.cast(ray));

    // The sand's normal is that of its slope, in tiles that are not square.
    float normal[3];
    const auto sand = [&](double x, double z) { return world.tile_height({{}, x, 0, z}).value(); };
    const float height = world.tile_height({{}, 12.1, 0, 11.3}, normal).value();
    CHECK(height > 0 && height < 3 && !world.tile_height({{}, 1, 0, 1}));
    check_normal(normal, {height - sand(12.2, 11.3), 0.1f, height - sand(12.1, 11.4)});

    // Straight down the corner of four cells, and up at it from below.
    CHECK_CLOSE(world.cast(ray_from({{2, 2}, 0, 1e6, 0}, {0, -1, 0})).value().place.y, -1);
    check_normal(world.cast(ray_from({{2, 2}, 0, -5, 0}, {0, 1, 0})).value().normal, {0, -1, 0});
    CHECK(!world.cast(ray_from({{2, 2}, 0, -5, 0}, {0, 1, 0}, KAKAN_RAY_SKIP_BACK_FACES)));
    CHECK(!world.cast(ray_from({{2, 2}, 0, 5, 0}, {0, -1, 0}, KAKAN_RAY_SKIP_TERRAIN)));
}

CASE(null, a_ray_meets_the_triangles_that_a_prop_has_now_also_in_a_snapshot) {
    Scene scene(4, 4, KAKAN_CONTEXT_RETAIN);
    const std::vector<Vector> square{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {1, 1, 0}};
    kakan_mesh_desc strip = mesh_desc(square);
    strip.topology = KAKAN_TOPOLOGY_TRIANGLE_STRIP;
    kakan::Mesh mesh(scene.context, strip);
    // The second stands two cells from its own, leans, and has no thickness.
    Matrix leaning = place(40, 0, 4, 4, 5);
    leaning[6] = -2, leaning[10] = 0;
    const kakan::World world = plain_with_props(scene, mesh, {place(0, 0, 1, 1), leaning});
    const kakan_ray ray = ray_from({{2, 1}, 11, 3, 0}, {0, 0, -1}, KAKAN_RAY_SKIP_BACK_FACES);
    const auto check_hit = [&](double distance, uint32_t triangle) {
        const kakan_hit hit = world.cast(ray).value();
        CHECK(hit.what == KAKAN_HIT_PROP && hit.cell.column == 0 && hit.place.cell.column == 2);
        CHECK(hit.props_index == 1 && hit.instance_index == 1 && hit.triangle_index == triangle);
        CHECK_CLOSE(hit.distance, distance);
        check_normal(hit.normal, {0, 1, 2});
    };
    check_hit(12.5, 1);
    CHECK(!world.cast(ray_from(ray.start, {0, 0, -1}, KAKAN_RAY_SKIP_PROPS)));

    const Vector moved[] = {{9, 0, 0}, {0, 9, 0}};
    mesh.write_vertices(1, 2, moved, sizeof moved);
    mesh.write_vertices(3, 1, moved, sizeof moved[0]);
    check_hit(12.5, 0);
    scene.context.save("rays.kakan"), scene.reopen("rays.kakan");
    check_hit(12.5, 0);
    // The ray passes through the box of this one, but not through its triangle.
    mesh.replace(mesh_desc({square[0], square[1], square[2]}));
    CHECK(!world.cast(ray));
}

CASE(null, a_ray_reaches_the_cells_of_an_observer_at_any_index) {
    Scene scene(4, 4);
    kakan::World world(scene.context, world_desc(16, rings({1})));
    const kakan_cell far{INT64_MAX, INT64_MIN};
    CHECK(!world.cast(ray_from({}, {1, 0, 1})));
    world.observe({}), world.observe({far, 1, 0, 1}, nullptr, 3),
        world.observe({{1000, 0}, 1, 0, 1}, nullptr, 5);
    serve(world,
          [](auto& request) { answer_with(request, heights_of(3, [](double, double) { return 0; })); });
    const kakan_hit hit = world.cast(ray_from({far, 15, 1, 1}, {2, -1, -2})).value();
    CHECK(hit.place.cell.column == INT64_MIN && hit.place.cell.row == INT64_MAX);
    CHECK_CLOSE(hit.place.x, 1);
    CHECK_EQ(world.cast(ray_from({{}, 8, 1, 8}, {16000, -1, 0})).value().cell.column, 1000);
    CHECK(!world.cast(ray_from({{}, 8, 1, 8}, {8000, -1, 0})));
}

CASE(null, a_ray_from_a_pixel_runs_from_the_near_plane_under_any_projection) {
    Scene scene(4, 4, 0, [](auto& context, auto&) { context.clip_depth = KAKAN_CLIP_DEPTH_ZERO_TO_ONE; });
    const Matrix view = look({1, 2, 3}, 0, 0);
    const auto check_ray = [&](const Matrix& projection, uint32_t flags, Vector start, Vector way,
                               float length) {
        kakan_pixel_desc desc = pixel_desc(scene, view, projection);
        desc.viewport = {10, 20, 100, 50}, desc.x = 110, desc.y = 20, desc.flags = flags;
        const kakan_ray ray = scene.context.ray_from_pixel(desc);
        CHECK_CLOSE(std::hypot(ray.start.x - start[0], ray.start.y - start[1], ray.start.z - start[2]), 0);
        check_normal(ray.direction, way);
        CHECK_CLOSE(100 / ray.max_distance, 100 / length);
    };
    const auto range = KAKAN_DEPTH_ZERO_TO_ONE;
    check_ray(kakan::orthographic(-4, 4, -2, 2, 1, 9, range), 0, {5, 4, 2}, {0, 0, -1}, 8);
    check_ray(kakan::orthographic(-4, 4, -2, 2, 9, 1, range), KAKAN_PIXEL_REVERSED_DEPTH, {5, 4, 2},
              {0, 0, -1}, 8);
    const Matrix usual{0.5f, 0, 0, 0, 0, 0.5f, 0, 0, 0, 0, -1.25f, -1, 0, 0, -1.25f, 0};
    check_ray(usual, 0, {3, 4, 2}, {2, 2, -1}, 12);
    const Matrix reversed_and_endless{0.5f, 0, 0, 0, 0, 0.5f, 0, 0, 0, 0, 0, -1, 0, 0, 1, 0};
    check_ray(reversed_and_endless, 0, {3, 4, 2}, {2, 2, -1}, INFINITY);
    CHECK_THROWS(check_ray({}, 0, {}, {}, 0), KAKAN_ERROR_INVALID_VALUE, "no inverse");
}

CASE(null, a_bad_ray_or_a_mesh_that_was_not_kept_is_refused_by_name) {
    std::vector<Vector> vertices(3 * 120000);
    vertices[1] = {4, 0, 0}, vertices[2] = {0, 4, 0};
    kakan_mesh_desc desc = mesh_desc(vertices);
    desc.debug_label = "castle";
    const kakan_ray ray = ray_from({{}, 1, 1, 9}, {0, 0, -1});
    {
        Scene scene(4, 4, KAKAN_CONTEXT_RETAIN);
        const kakan::Mesh mesh(scene.context, desc);
        CHECK_CLOSE(plain_with_props(scene, mesh, {place(0, 0, 1, 1)}).cast(ray).value().distance, 9);
    }
    Scene scene(4, 4);
    const kakan::Mesh mesh(scene.context, desc);
    const kakan::World world = plain_with_props(scene, mesh, {place(0, 0, 1, 1)});
    CHECK_THROWS(world.cast(ray), KAKAN_ERROR_NOT_RETAINED, "castle");
    CHECK(world.cast(ray_from({{}, 9, 1, 9}, {0, -1, 0})));

    CHECK_THROWS(world.cast(ray_from({}, {})), KAKAN_ERROR_INVALID_VALUE, "direction");
    CHECK_THROWS(world.cast(ray_from({}, {1, NAN, 0})), KAKAN_ERROR_INVALID_VALUE, "direction");
    CHECK_THROWS(world.cast(ray_from({{}, NAN, 0, 0}, {1, 0, 0})), KAKAN_ERROR_INVALID_VALUE, "start");
    CHECK_THROWS(world.cast(ray_from({}, {1, 0, 0}, 0, -1)), KAKAN_ERROR_INVALID_VALUE, "max_distance");
    CHECK_THROWS(world.cast(ray_from({}, {1, 0, 0}, 64)), KAKAN_ERROR_UNKNOWN_ENUM, "flags");
}
