// Meshes that change, parts of meshes, instances that stay, the stencil and its kin, and text.

#include "texturing.hpp"

namespace {

const std::vector<uint16_t> two_triangles = {0, 1, 2, 2, 1, 3};

// The corners of a rectangle, as the scene's quad has them.
std::vector<float> box(float x, float y, float width, float height) {
    return {x, y, x, y + height, x + width, y, x + width, y + height};
}

template <class Item>
std::vector<Item> operator+(std::vector<Item> all, const std::vector<Item>& more) {
    all.insert(all.end(), more.begin(), more.end());
    return all;
}

template <class Index>
kakan_mesh_desc mesh_desc(const std::vector<float>& corners, const std::vector<Index>& indices,
                          uint32_t topology = KAKAN_TOPOLOGY_TRIANGLES) {
    static const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    return {sizeof(kakan_mesh_desc),
            topology,
            uint32_t(corners.size() / 2),
            8,
            uint32_t(indices.size()),
            sizeof(Index) == 2 ? KAKAN_INDEX_UINT16 : KAKAN_INDEX_UINT32,
            1,
            sizeof position,
            corners.data(),
            indices.data(),
            &position,
            "boxes",
            nullptr};
}

// The white columns of the top row, as a text such as "#..#".
std::string row(const Picture& picture) {
    std::string marks;
    for (int x = 0; x < picture.width; x++) marks += picture.at(x, 0) == white ? '#' : '.';
    return marks;
}

template <class Index>
void edit_a_mesh() {
    Scene scene(4, 1);
    const std::vector<Index> indices(two_triangles.begin(), two_triangles.end());
    kakan::Mesh mesh(scene.context, mesh_desc(box(0, 0, 1, 1) + box(3, 0, 1, 1), indices));
    const auto record = [&] { scene.target(), scene.recorder.draw(mesh); };
    // A frame in the queue keeps the mesh as it was.
    record(), scene.context.submit({scene.recorder});
    mesh.write_vertices(2, 2, box(0, 0, 2, 1).data() + 4, 16);
    CHECK(scene.context.render());
    CHECK_EQ(row(scene.read()), "#...");
    CHECK_EQ((record(), row(scene.frame())), "##..");
    const Index second[] = {4, 5, 6, 6, 5, 7}, past[] = {8};
    mesh.write_indices(0, 6, second, sizeof second);
    CHECK_THROWS(mesh.write_indices(0, 2, past, sizeof past), KAKAN_ERROR_OUT_OF_RANGE, "but 2 indices need");
    CHECK_THROWS(mesh.write_vertices(0, 1, second, 7), KAKAN_ERROR_OUT_OF_RANGE, "vertices_size is 7");
    CHECK_THROWS(mesh.write_indices(1, 1, past, sizeof past), KAKAN_ERROR_OUT_OF_RANGE, "vertex_count is 8");
    CHECK_THROWS(mesh.write_vertices(7, 2, second, sizeof second), KAKAN_ERROR_OUT_OF_RANGE,
                 "there are 8 vertices");
    CHECK_EQ((record(), row(scene.frame())), "...#");
    mesh.replace(mesh_desc(box(1, 0, 2, 1), std::vector<Index>{}, KAKAN_TOPOLOGY_TRIANGLE_STRIP));
    CHECK_EQ((record(), row(scene.frame())), ".##.");
    CHECK_THROWS(mesh.write_indices(0, 1, second, sizeof second), KAKAN_ERROR_OUT_OF_RANGE,
                 "there are 0 indices");
}

} // namespace

CASE(draws, a_mesh_is_edited_and_replaced_for_later_frames_only) {
    edit_a_mesh<uint16_t>(), edit_a_mesh<uint32_t>();
}

CASE(draws, a_job_draws_a_range_of_indices_from_a_base_vertex) {
    Scene scene(4, 2);
    const auto corners = box(0, 0, 1, 1) + box(1, 0, 1, 1) + box(2, 0, 1, 1) + box(3, 0, 1, 1);
    const kakan::Mesh mesh(scene.context,
                           mesh_desc(corners, two_triangles + std::vector<uint16_t>{4, 5, 6, 6, 5, 7}));
    const kakan::Mesh strip(scene.context,
                            mesh_desc(corners, std::vector<uint16_t>{}, KAKAN_TOPOLOGY_TRIANGLE_STRIP));
    const auto drawn = [&](std::initializer_list<kakan_job_desc> jobs) {
        scene.target();
        scene.recorder.set_order(KAKAN_ORDER_FREE);
        for (const kakan_job_desc& job : jobs) scene.recorder.new_job(job);
        return row(scene.frame());
    };
    CHECK_EQ(drawn({job_desc(mesh, 6, 0)}), ".#..");
    CHECK_EQ(drawn({job_desc(mesh, 0, 6), job_desc(mesh, 6, 6, 8), job_desc(mesh, 0, 6)}), "#..#");
    CHECK_DRAWS(scene, 2);
    CHECK_EQ(drawn({job_desc(strip, 8, 4)}), "..#.");
    for (const auto& [job, words] : {std::pair(job_desc(mesh, 6, 9), "there are 12 indices"),
                                     {job_desc(mesh, 0, 0, 9), "there are 16 vertices"}}) {
        CHECK_EQ(drawn({job, job_desc(mesh, 0, 6)}), "#...");
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_OUT_OF_RANGE), words);
    }
}

CASE(draws, a_line_strip_joins_its_points) {
    Scene scene(8, 8);
    const kakan::Mesh strip(scene.context, mesh_desc({-0.5f, 1.5f, 6.5f, 1.5f, 6.5f, 8.5f},
                                                     std::vector<uint16_t>{}, KAKAN_TOPOLOGY_LINE_STRIP));
    scene.target(), scene.recorder.draw(strip);
    // Rasterisers differ at the bend.
    CHECK_SAME(scene.frame().fill(6, 1, 1, 1, white),
               Picture(8, 8, black).fill(0, 1, 7, 1, white).fill(6, 1, 1, 7, white));
}

CASE(draws, transient_meshes_last_for_one_frame_of_one_recorder) {
    Scene scene(8, 1);
    kakan::Recorder second(scene.context);
    kakan_visual old{};
    uint64_t allocations = 0;
    for (int frame = 0; frame < 12; frame++) {
        const float x = float(frame % 2);
        scene.target();
        // An odd count of narrow indices, so that what follows has to be aligned.
        scene.recorder.draw(scene.recorder.transient(
            transient_desc(scene.quad, {x, 0, x, 2, x + 1.5f, 0}, std::vector<uint16_t>{0, 1, 2})));
        old = scene.recorder.transient(transient_desc(scene.quad, box(2, 0, 1, 1) + box(3, 0, 1, 1),
                                                      std::vector<uint32_t>{0, 1, 2, 2, 1, 3}));
        scene.recorder.new_job(job_desc(old, 0, 0, 4));
        second.new_target(kakan::desc<kakan_target_desc>());
        second.set_camera(nullptr, pixels(8, 1).data());
        second.draw(second.transient(transient_desc(scene.quad, box(5, 0, 1, 1), two_triangles)));
        second.draw(
            second.transient(transient_desc(scene.quad, {7, 0, 7, 2, 9, 0}, std::vector<uint16_t>{})));
        const uint64_t before = scene.stats().heap_allocations;
        scene.context.submit({scene.recorder, second});
        CHECK(scene.context.render());
        allocations = scene.stats().heap_allocations - before;
        CHECK_EQ(row(scene.read()), frame % 2 ? ".#.#.#.#" : "#..#.#.#");
    }
    CHECK_EQ(allocations, 0);
    CHECK_EQ(row(scene.redraw()), ".#.#.#.#");
    scene.target();
    scene.recorder.draw(scene.recorder.transient(
        transient_desc(scene.quad, std::vector<float>(2 * 65536) + box(1, 0, 1, 1),
                       std::vector<uint32_t>{65536, 65537, 65538, 65538, 65537, 65539})));
    CHECK_EQ(row(scene.frame()), scene.has(KAKAN_FEATURE_WIDE_INDICES) ? ".#......" : "........");
    if (!scene.has(KAKAN_FEATURE_WIDE_INDICES))
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNSUPPORTED), "WIDE_INDICES");
    CHECK_THROWS(
        second.transient(transient_desc(scene.quad, box(0, 0, 1, 1), std::vector<uint16_t>{0, 1, 4})),
        KAKAN_ERROR_OUT_OF_RANGE, "indices[2] is 4");
    scene.target(), scene.recorder.draw(old);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_STALE_HANDLE, "earlier frame");
}

CASE(draws, instances_stay_on_the_gpu_and_can_be_edited) {
    Scene scene(4, 2);
    kakan::Mesh mesh = scene.make_quad();
    kakan::Instances set(scene.context,
                         instances_desc(mesh, {place(0, 0, 1, 1), place(1, 0, 1, 1), place(2, 0, 1, 1)},
                                        {red.floats(), green.floats(), blue.floats()}));
    const auto frame = [&] {
        scene.target(), scene.recorder.draw(set);
        const Matrix below = place(0, 1, 1, 1);
        auto part = job_desc(set, 1, 1);
        part.transform = below.data();
        scene.recorder.new_job(part);
        return scene.frame();
    };
    Picture expected =
        Picture(4, 2, black).fill(0, 0, 1, 1, red).fill(1, 0, 1, 2, green).fill(2, 0, 1, 1, blue);
    CHECK_SAME(frame(), expected);
    CHECK_DRAWS(scene, 2);
    CHECK_EQ(scene.stats().instances, 4);
    set.write(2, instances_desc({}, {place(3, 0, 1, 1)}, {yellow.floats()}));
    CHECK_SAME(frame(), expected.fill(2, 0, 1, 1, black).fill(3, 0, 1, 1, yellow));
    CHECK_THROWS(set.write(3, instances_desc({}, {place(3, 0, 1, 1)}, {red.floats()})),
                 KAKAN_ERROR_OUT_OF_RANGE, "there are 3 instances");

    // A shader may read fewer values than there are, but not more.
    const kakan::Shader second = scene.make_shader(
        "attribute vec3 a_position; varying vec4 v; void main() { v = kakan_value1(); gl_Position = kakan_clip(a_position); }",
        "varying vec4 v; void main() { gl_FragColor = v; }");
    const std::vector<Matrix> places = {place(0, 0, 1, 1), place(1, 0, 1, 1)};
    const std::vector values = {red.floats(), green.floats(), blue.floats(), yellow.floats()};
    auto desc = instances_desc(mesh, places, values);
    desc.value_count = 2;
    const kakan::Instances rich(scene.context, desc);
    scene.target(), scene.recorder.draw(rich);
    scene.recorder.set_shader(second);
    scene.recorder.draw(rich, place(0, 1, 1, 1).data()), scene.recorder.draw(set);
    CHECK_SAME(scene.frame(), Picture(4, 2, black)
                                  .fill(0, 0, 1, 1, red)
                                  .fill(1, 0, 1, 1, blue)
                                  .fill(0, 1, 1, 1, green)
                                  .fill(1, 1, 1, 1, yellow));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_MISSING_ATTRIBUTE), "reads 2 values");
    mesh = {};
    CHECK_THROWS(frame(), KAKAN_ERROR_STALE_HANDLE, "the mesh of");
}

CASE(draws, the_stencil_cuts_out_and_the_colour_mask_keeps_channels) {
    Scene scene(4, 1, 0, [](kakan_context_desc&, kakan_surface_desc& surface) {
        surface.flags = KAKAN_SURFACE_STENCIL;
    });
    const kakan::Texture color = scene.make_target(4, 1),
                         both = scene.make_target(4, 1, KAKAN_FORMAT_DEPTH_STENCIL);
    kakan::Recorder& recorder = scene.recorder;
    for (const bool on_surface : {true, false, true}) {
        start(scene, on_surface ? target_desc({}) : target_desc({{color, 0, 0}}, {both, 0, 0}));
        // The buffer becomes 1, 2, 1, 0.
        recorder.set_color_mask(KAKAN_KEEP_RED | KAKAN_KEEP_GREEN | KAKAN_KEEP_BLUE);
        recorder.set_stencil(
            kakan_stencil{KAKAN_STENCIL_TEST_ALWAYS, 0, 0, 0, 0, 0, KAKAN_STENCIL_INCREMENT});
        scene.rect(0, 0, 2, 1, white), scene.rect(1, 0, 2, 1, white);
        recorder.set_color_mask(KAKAN_KEEP_BLUE);
        recorder.set_stencil(kakan_stencil{KAKAN_STENCIL_TEST_EQUAL, 1, 0, 0, 0, 0, 0});
        scene.rect(0, 0, 4, 1, white);
        recorder.set_color_mask(0);
        recorder.set_stencil(kakan_stencil{KAKAN_STENCIL_TEST_EQUAL, 3, 1, 0, 0, 0, 0});
        CHECK_EQ(recorder.state().stencil.ignored_bits, 1);
        scene.rect(0, 0, 4, 1, blue);
        const Picture surface = scene.frame();
        CHECK_SAME(on_surface ? surface : scene.read(color, 4, 1),
                   Picture(4, 1).fill(0, 0, 3, 1, yellow).fill(1, 0, 1, 1, blue));
    }
    scene.target(black, color);
    recorder.set_stencil(kakan_stencil{KAKAN_STENCIL_TEST_ALWAYS, 0, 0, 0, 0, 0, 0});
    scene.rect(0, 0, 1, 1, white), scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_ATTACHMENT), "no stencil buffer");
}

CASE(draws, a_depth_bias_decides_between_equal_depths) {
    Scene scene(3, 1);
    scene.target();
    scene.rect(0, 0, 3, 1, red, 0.25f);
    scene.recorder.set_depth(KAKAN_DEPTH_TEST_LESS, KAKAN_DEPTH_WRITE_ON);
    for (int i = 0; i < 3; i++)
        scene.recorder.set_depth_bias(float(i - 1) * 16, 0), scene.rect(i, 0, 1, 1, white, 0.25f);
    CHECK_THROWS(scene.recorder.set_depth_bias(NAN, 0), KAKAN_ERROR_INVALID_VALUE, "not finite");
    CHECK_EQ(row(scene.frame()), "#..");
}

CASE(draws, several_colours_are_drawn_at_once) {
    static_assert(sizeof(kakan_target_desc::colors) == KAKAN_MAX_COLORS * sizeof(kakan_attachment));
    Scene scene(2, 1);
    const kakan::Texture first = scene.make_target(2, 1), second = scene.make_target(2, 1),
                         small = scene.make_target(1, 1);
    const auto refused = [&](std::initializer_list<kakan_attachment> colors) {
        start(scene, target_desc(colors)), scene.rect(0, 0, 1, 1, red), scene.frame();
    };
    CHECK_THROWS(refused({{first, 0, 0}, {small, 0, 0}}), KAKAN_ERROR_ATTACHMENT, "but colors[0] is 2x1");
    CHECK_THROWS(refused({{first, 0, 0}, {first, 0, 0}}), KAKAN_ERROR_ATTACHMENT, "already");
    CHECK_THROWS(refused({{}, {first, 0, 0}}), KAKAN_ERROR_ATTACHMENT, "not the one before");
    if (scene.context.info().max_colors < 2) {
        refused({{first, 0, 0}, {second, 0, 0}});
        return CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNSUPPORTED), "max_colors");
    }
    std::vector<std::string> fragments = {
        "void main() { gl_FragData[0] = vec4(1.0, 0.0, 0.0, 1.0); gl_FragData[1] = vec4(0.0, 1.0, 0.0, 1.0); }"};
    if (scene.has(KAKAN_FEATURE_MODERN_GLSL))
        fragments.push_back(
            "#version 300 es\nprecision highp float;\nlayout(location = 1) out vec4 b; layout(location = 0) out vec4 a;\nvoid main() { a = vec4(1, 0, 0, 1); b = vec4(0, 1, 0, 1); }");
    for (const std::string& fragment : fragments) {
        const kakan::Shader shader = scene.make_shader(quad_vertex, fragment);
        start(scene, target_desc({{first, 0, 0}, {second, 0, 0}}));
        scene.recorder.set_shader(shader);
        scene.rect(0, 0, 1, 1, white), scene.frame();
        CHECK_SAME(scene.read(first, 2, 1), Picture(2, 1).fill(0, 0, 1, 1, red));
        CHECK_SAME(scene.read(second, 2, 1), Picture(2, 1).fill(0, 0, 1, 1, green));
    }
}

CASE(draws, text_is_latin_and_cyrillic_and_leaves_the_state_alone) {
    Scene scene(64, 64);
    const auto paper = blue.floats();
    const auto written = [&](const char* words, uint32_t scale = 0, uint32_t columns = 0,
                             const float* ink = nullptr) {
        scene.target();
        scene.recorder.set_cull(KAKAN_CULL_FRONT), scene.recorder.set_color_mask(KAKAN_KEEP_RED);
        scene.recorder.text({sizeof(kakan_text_desc), 8, 16, scale, columns, 0, ink, paper.data(), words});
        CHECK_EQ(scene.recorder.state().cull, KAKAN_CULL_FRONT);
        return scene.frame();
    };
    const Picture latin = written("Hi"), cyrillic = written("Жя");
    CHECK_DRAWS(scene, 1);
    for (const Picture& picture : {latin, cyrillic}) {
        CHECK(picture.count(white) > 20 && picture.count(white) + picture.count(blue) == 2 * 8 * 16);
        CHECK(picture.at(7, 16) == black && picture.at(23, 31) == blue);
    }
    CHECK(!cyrillic.difference(written("\xE4\xB8\x80\xFF")).empty() &&
          !cyrillic.difference(written("Щя")).empty());
    CHECK_EQ(written("Hi", 2).count(white), latin.count(white) * 4);
    CHECK_SAME(written("Hi", 1, 1), written("H\r\ni"));
    CHECK_SAME(written("\xE4\xB8\x80"), written("?"));
    // Black that has faded out is not white.
    CHECK_SAME(written("Hi", 1, 0, nothing.floats().data()), written("  "));
}

CASE(own, text_is_measured_as_it_is_drawn) {
    Scene scene(128, 128);
    const auto ink = blue.floats();
    for (const char* words : {"", "Жя\tz", "one\n\nover seven\n"}) {
        const kakan_text_desc desc = {sizeof desc, 3, 0, 2, 7, 0, ink.data(), ink.data(), words};
        scene.target(), scene.rect(0, 0, 1, 1, black), scene.recorder.text(desc);
        const Picture picture = scene.frame();
        kakan_rect drawn = {};
        for (int at = 0; at < 128 * 128; at++)
            if (picture.at(at % 128, at / 128) == blue)
                drawn.width = std::max<uint32_t>(drawn.width, at % 128 - 2), drawn.height = at / 128 + 1;
        CHECK_EQ(kakan::measure(desc).width, drawn.width);
        CHECK_EQ(kakan::measure(desc).height, drawn.height);
    }
    CHECK_THROWS(kakan::measure(kakan::desc<kakan_text_desc>()), KAKAN_ERROR_NULL_POINTER, "text is null");
}

CASE(draws, a_rectangle_is_plain_or_textured_and_takes_only_the_viewport_and_the_scissor) {
    Scene scene(12, 8);
    Picture source(2, 2);
    source.pixels = {red, green, {255, 255, 0, 128}, white};
    const kakan::Texture texture = scene.make_texture(source);
    const kakan_sampler_desc nearest = sampler(KAKAN_FILTER_NEAREST);
    auto desc = kakan::desc<kakan_rect_desc>();
    const auto add = [&](kakan_rect area, std::optional<Color> color = {}) {
        const auto floats = color.value_or(nothing).floats();
        desc.area = area, desc.color = color ? floats.data() : nullptr, scene.recorder.rect(desc);
    };
    CHECK_THROWS(add({}), KAKAN_ERROR_NO_TARGET, "no target");
    scene.target(blue), scene.rect(0, 0, 12, 8, blue, -0.9f);
    scene.recorder.set_cull(KAKAN_CULL_FRONT), scene.recorder.set_matrix(place(5, 5, 0, 0).data());
    scene.recorder.set_viewport(kakan_rect{2, 1, 10, 7}), scene.recorder.set_scissor(kakan_rect{0, 0, 11, 8});
    add({0, 0, 99, 1}), add({0, 1, 2, 1}, Color{255, 0, 0, 128}), add({0, 0, 9, 9}, nothing);
    scene.recorder.text({sizeof(kakan_text_desc), 0, 0, 0, 0, 0, nullptr, nullptr, " "}),
        add({2, 1, 1, 1}, green);
    desc.texture = texture, desc.sampler = &nearest, add({0, 3, 4, 4});
    // The top row, mirrored and tinted.
    desc.texcoords[0] = 1, desc.texcoords[3] = 0.5f, add({5, 3, 2, 2}, Color{128, 255, 255, 255});
    CHECK_EQ(scene.recorder.state().cull, KAKAN_CULL_FRONT);
    Picture expected(12, 8, blue);
    expected.fill(2, 1, 9, 1, white).fill(2, 2, 2, 1, {128, 0, 127, 255}).fill(4, 2, 1, 1, green);
    expected.fill(2, 4, 2, 2, red).fill(4, 4, 2, 2, green).fill(2, 6, 2, 2, {128, 128, 127, 255});
    expected.fill(4, 6, 2, 2, white).fill(7, 4, 1, 2, green).fill(8, 4, 1, 2, {128, 0, 0, 255});
    CHECK_SAME(scene.frame(), expected, 1);
    CHECK_DRAWS(scene, 3);
    scene.target(), desc.texture = {scene.quad.handle().id}, add({0, 0, 1, 1});
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_WRONG_KIND, "texture");
}

CASE(draws, the_overlay_shows_the_counters_and_does_not_count_itself) {
    Scene scene(800, 120);
    const auto frame = [&](int jobs) {
        scene.target(blue);
        for (int i = 0; i < jobs; i++) scene.rect(799, 119, 1, 1, red);
        return scene.frame();
    };
    scene.context.set_overlay(KAKAN_OVERLAY_STATS);
    // It tells of the frame before. The first two rows are the device and the frame rate.
    const auto counters = [&](int jobs) {
        return frame(jobs), frame(jobs).fill(0, 0, 800, 40, black).fill(0, 56, 800, 64, black);
    };
    const Picture one = counters(1);
    CHECK(one.count(white) > 200 && scene.stats().jobs == 1 && scene.stats().targets == 1);
    CHECK(!one.difference(counters(7)).empty());
    CHECK_SAME(counters(1), one);
    scene.context.set_overlay(0);
    CHECK_EQ(frame(1).count(blue), 800 * 120 - 1);
}

CASE(draws, a_tile_map_takes_an_atlas_or_lies_flat_and_a_host_shader_gets_the_masks) {
    Scene scene(24, 8);
    // Cells of 2x2 with a margin and a spacing of 1. Each one's red is its number.
    Picture pixels(25, 22, magenta);
    for (int cell = 0; cell < 56; cell++)
        pixels.fill(1 + cell % 8 * 3, 1 + cell / 8 * 3, 2, 2, {uint8_t(cell * 4), 200, 0, 255});
    kakan::Texture texture = scene.make_texture(pixels);
    const kakan_tile_cell blob = {9, 5, KAKAN_TILE_CELL_BLOB};
    kakan_tile_atlas atlas = {sizeof atlas, 25, 22, 2, 2, 1, 1, 1, sizeof blob, 0, &blob};
    auto style = kakan::desc<kakan_tile_style>();
    style.atlas = &atlas, style.sun[1] = 1;
    const uint32_t kinds[] = {4, 9, 9};
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = 3, desc.height = 1, desc.kinds = kinds, desc.style = &style;
    kakan::Tilemap map(scene.context, desc);
    // The tint undoes the light of a sun overhead.
    float tint[] = {1 / 1.32f, 1 / 1.23f, 1, 1};
    const auto from_above = [&](kakan_shader shader) {
        scene.target();
        scene.recorder.set_shader(shader);
        scene.recorder.set_texture(scene.context.uniform("u_tile_atlas"), texture);
        const Matrix flat = {8, 0, 0, 0, 0, 0, -0.5f, 0, 0, 8, 0, 0, 0, 0, 0, 1};
        scene.recorder.draw(map, flat.data(), tint);
        return scene.frame();
    };
    Picture expected(24, 8);
    const uint32_t cells[] = {3, 5 + kakan::mask_reduce(KAKAN_NEIGHBOR_E).pattern,
                              5 + kakan::mask_reduce(KAKAN_NEIGHBOR_W).pattern};
    for (int i = 0; i < 3; i++) expected.fill(i * 8, 0, 8, 8, {uint8_t(cells[i] * 4), 200, 0, 255});
    CHECK_SAME(from_above({}), expected, 1);

    // Flat tiles have no light for the tint to undo, and they have the alpha of their cells.
    const Color glass{200, 100, 40, 128};
    texture.write(nullptr, pixels.fill(10, 1, 2, 2, glass).pixels.data(), pixels.pixels.size() * 4);
    style.flags = KAKAN_TILE_STYLE_FLAT, map.set_style(style), tint[0] = tint[1] = 1;
    CHECK_SAME(from_above({}), expected.fill(0, 0, 8, 8, glass), 1);
    // They lie at Y = 0, as sand or not, so a plane just above hides them.
    const kakan_tile_kind looks[] = {{4, KAKAN_SHAPE_SAND, 0, {1, 1, 0}},
                                     {9, KAKAN_SHAPE_BLOCK, 0, {0, 0, 1}}};
    auto plain = style;
    plain.atlas = nullptr, plain.kinds = looks, plain.kind_count = 2, plain.kind_stride = sizeof *looks;
    map.set_style(plain);
    CHECK_SAME(from_above({}), Picture(24, 8, blue).fill(0, 0, 8, 8, yellow));
    scene.target(std::nullopt), scene.rect(0, 0, 24, 4, red, -0.005f), scene.rect(0, 4, 24, 4, red, 0.005f);
    CHECK_SAME(scene.frame(), Picture(24, 8, blue).fill(0, 0, 8, 8, yellow).fill(0, 0, 24, 4, red));
    plain.flags = 2;
    CHECK_THROWS(map.set_style(plain), KAKAN_ERROR_UNKNOWN_ENUM, "flags");
    style.flags = 0, map.set_style(style);

    const kakan::Shader shader = scene.make_shader(
        "attribute vec3 a_position; KAKAN_FLAT varying vec2 v_mask;\n"
        "void main() { v_mask = kakan_mask_pack(kakan_value().x); gl_Position = kakan_clip(a_position); }",
        "#include <kakan/mask.glsl>\nKAKAN_FLAT varying vec2 v_mask;\n"
        "void main() { gl_FragColor = vec4(kakan_mask_edges(kakan_mask_unpack(v_mask)).yw, 0.0, 1.0); }");
    CHECK_SAME(from_above(shader), Picture(24, 8, black).fill(8, 0, 8, 8, red).fill(16, 0, 8, 8, green));
    atlas.height = 16;
    CHECK_THROWS(map.set_style(style), KAKAN_ERROR_OUT_OF_RANGE, "needs cell 51, but there are 40");
}
