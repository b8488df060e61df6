// Small meshes share buffers, and one call draws many of them.

#include "merging.hpp"

namespace {

constexpr int width = 20;
constexpr int height = 10;
constexpr int count = width * height;

std::vector<float> pixel_square(int at) { return square_at(float(at % width), float(at / width)); }
Color color_of(int at) { return {uint8_t(at), uint8_t(255 - at), 255, 255}; }

// Each mesh covers the pixel of its own number.
std::vector<kakan::Mesh> pixel_meshes(Scene& scene) {
    std::vector<kakan::Mesh> meshes;
    for (int at = 0; at < count; at++)
        meshes.emplace_back(scene.context, flat_mesh_desc(pixel_square(at), square_indices));
    return meshes;
}

Picture draw_all(Scene& scene, const std::vector<kakan::Mesh>& meshes, kakan_shader shader = {}) {
    scene.target();
    scene.recorder.set_shader(shader);
    for (int at = 0; at < count; at++) scene.recorder.draw(meshes[at], nullptr, color_of(at).floats().data());
    return scene.frame();
}

Picture all_colors() {
    Picture picture(width, height);
    for (int at = 0; at < count; at++) picture.pixels[at] = color_of(at);
    return picture;
}

// 96 KiB of triangles with no area.
kakan::Mesh ballast(Scene& scene) { return {scene.context, flat_mesh_desc(std::vector<float>(24 << 10))}; }

// What was destroyed is freed once the frames that may have used it are done.
uint64_t settled_gpu_bytes(Scene& scene) {
    for (int frame = 0; frame < 4; frame++) {
        scene.target();
        scene.frame();
    }
    return scene.stats().gpu_bytes;
}

} // namespace

CASE(draws, two_hundred_meshes_of_one_layout_take_one_call_where_there_is_multi_draw) {
    Scene scene(width, height);
    CHECK_SAME(draw_all(scene, pixel_meshes(scene)), all_colors());
    CHECK_EQ(scene.stats().planned_draws, count);
    if (has_multi_draw(scene)) CHECK_EQ(scene.stats().draw_calls, 1);
    if (!scene.merges()) CHECK_EQ(scene.stats().draw_calls, count);
}

CASE(draws, free_order_sorts_meshes_of_two_index_formats_into_two_calls) {
    Scene scene(width, height);
    std::vector<kakan::Mesh> meshes = pixel_meshes(scene);
    const std::vector<uint32_t> wide(square_indices.begin(), square_indices.end());
    for (int at = 0; at < count; at += 2) {
        const std::vector<float> corners = pixel_square(at);
        kakan_mesh_desc desc = flat_mesh_desc(corners, square_indices);
        desc.indices = wide.data();
        desc.index_format = KAKAN_INDEX_UINT32;
        meshes[at] = kakan::Mesh(scene.context, desc);
    }
    scene.target();
    scene.recorder.set_order(KAKAN_ORDER_FREE);
    for (int at = 0; at < count; at++) scene.recorder.draw(meshes[at], nullptr, color_of(at).floats().data());
    CHECK_SAME(scene.frame(), all_colors());
    if (has_multi_draw(scene)) CHECK_EQ(scene.stats().draw_calls, 2);
}

CASE(draws, writing_a_meshs_vertices_leaves_its_neighbours_alone) {
    Scene scene(width, height);
    std::vector<kakan::Mesh> meshes = pixel_meshes(scene);
    draw_all(scene, meshes);
    meshes[50].write_vertices(0, 4, pixel_square(7).data(), 8 * sizeof(float));
    Picture expected = all_colors();
    expected.pixels[7] = color_of(50);
    expected.pixels[50] = black;
    CHECK_SAME(draw_all(scene, meshes), expected);
}

CASE(draws, writing_a_meshs_indices_leaves_its_neighbours_alone) {
    Scene scene(width, height);
    std::vector<kakan::Mesh> meshes = pixel_meshes(scene);
    draw_all(scene, meshes);
    // The two writes meet in the middle of a word.
    const uint16_t zeros[3] = {};
    meshes[50].write_indices(0, 3, zeros, sizeof zeros);
    meshes[50].write_indices(3, 3, zeros, sizeof zeros);
    Picture expected = all_colors();
    expected.pixels[50] = black;
    CHECK_SAME(draw_all(scene, meshes), expected);
}

CASE(draws, a_frame_in_flight_keeps_a_mesh_whose_room_is_taken_again) {
    Scene scene(width, height);
    const kakan::Texture first = scene.make_target(width, height);
    std::vector<kakan::Mesh> meshes = pixel_meshes(scene);
    scene.target(black, first);
    for (int at = 0; at < count; at++) scene.recorder.draw(meshes[at], nullptr, color_of(at).floats().data());
    scene.context.submit({scene.recorder});
    CHECK(scene.context.render());

    meshes.clear();
    for (int at = 0; at < count; at++)
        meshes.emplace_back(scene.context, flat_mesh_desc(pixel_square(count - 1 - at), square_indices));
    Picture reversed = all_colors();
    std::reverse(reversed.pixels.begin(), reversed.pixels.end());
    CHECK_SAME(draw_all(scene, meshes), reversed);
    CHECK_SAME(scene.read(first, width, height), all_colors());
}

CASE(draws, new_meshes_take_the_room_of_destroyed_ones) {
    Scene scene(width, height);
    std::vector<kakan::Mesh> meshes;
    for (int at = 0; at < 16; at++) meshes.push_back(ballast(scene));
    uint64_t held = 0;
    // All rounds together make 9 MiB, which is more than the largest buffer has to spare.
    for (int round = 0; round < 12; round++) {
        for (int at = round % 2; at < 16; at += 2) {
            meshes[at] = {};
            meshes[at] = ballast(scene);
        }
        const uint64_t bytes = settled_gpu_bytes(scene);
        if (round == 1) held = bytes;
        if (round > 1) CHECK(bytes <= held);
    }
}

CASE(draws, shared_buffers_go_with_their_last_mesh) {
    Scene scene(width, height);
    const uint64_t before = settled_gpu_bytes(scene);
    std::vector<kakan::Mesh> meshes;
    for (int at = 0; at < 100; at++) meshes.push_back(ballast(scene));
    const uint64_t held = settled_gpu_bytes(scene);
    CHECK(held >= before + 100 * (96 << 10));
    meshes.clear();
    CHECK(settled_gpu_bytes(scene) <= held - 100 * (96 << 10));
}

CASE(draws, the_vertex_id_of_each_mesh_counts_from_zero) {
    Scene scene(width, height);
    if (!scene.has(KAKAN_FEATURE_MODERN_GLSL)) return;
    const kakan::Shader shader = scene.make_shader(
        "#version 330\nin vec3 a_position; out vec4 v_color; void main() {"
        "gl_Position = kakan_clip(a_position); v_color = gl_VertexID < 6 ? kakan_value() : vec4(0.0); }",
        "#version 330\nin vec4 v_color; out vec4 color; void main() { color = v_color; }");
    std::vector<kakan::Mesh> meshes = pixel_meshes(scene);
    for (int at = 0; at < count; at += 3) {
        const std::vector<float> corners = pixel_square(at);
        kakan_mesh_desc strip = flat_mesh_desc(corners);
        strip.topology = KAKAN_TOPOLOGY_TRIANGLE_STRIP;
        meshes[at] = kakan::Mesh(scene.context, strip);
    }
    CHECK_SAME(draw_all(scene, meshes, shader), all_colors());
}
