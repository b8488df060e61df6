// The manual's pieces of GLSL that no sample has. `cargo xtask generate` copies them from here.

#include "formats.hpp"

CASE(vulkan, the_manuals_block_and_colour_table_work_as_printed) {
    Scene scene(1, 1);
    const kakan::Shader shader = modern(scene, R"(
        layout(std140) uniform Camera { mat4 view; vec3 eye; float time; } camera;
        uniform highp sampler3D u_table;
        vec3 graded(vec3 color) { return texture(u_table, (color * 31.0 + 0.5) / 32.0).rgb; }
        out vec4 color;)",
                                        "color = vec4(graded(camera.eye * camera.time), 1.0);");
    // The table swaps red and blue.
    const auto level = [](int step) { return uint8_t(step % 32 * 255 / 31); };
    std::vector<Color> entries;
    for (int at = 0; at < 32 * 32 * 32; at++)
        entries.push_back({level(at / 1024), level(at / 32), level(at), 255});
    const Bytes pixels = bytes_of(entries);
    auto desc = texture_desc(32, 32, KAKAN_FORMAT_RGBA8, pixels);
    desc.kind = KAKAN_TEXTURE_KIND_3D, desc.layers = 32;
    const kakan::Texture table(scene.context, desc);
    const struct { float view[16], eye[3], time; } camera = {{}, {0.5f, 0, 0}, 2};

    scene.target();
    scene.recorder.set_shader(shader);
    scene.recorder.set_texture(scene.context.uniform("u_table"), table, nullptr);
    kakan::check(kakan_state_set_uniform(scene.recorder, scene.context.uniform("Camera"), KAKAN_UNIFORM_VEC4,
                                         &camera, sizeof camera / 16));
    scene.rect(0, 0, 1, 1, white);
    CHECK_NEAR(scene.frame().at(0, 0), blue);
}

CASE(vulkan, the_manuals_reach_and_picking_shader_work_as_printed) {
    Scene scene(1, 1);
    const char* vertex = R"(#version 330
        #define KAKAN_REACH 0.25
        in vec2 a_position;
        void main() { gl_Position = kakan_clip(vec3(a_position - vec2(KAKAN_REACH, 0.0), 0.0)); })";
    const char* fragment = R"(
        #version 330
        uniform vec4 u_id; // Its two halves, since a float is exact only up to 2^24.
        layout(location = 0) out vec4 color;
        layout(location = 1) out highp uint id;
        void main() { color = vec4(1.0); id = uint(u_id.x) << 16 | uint(u_id.y); }
    )";
    const kakan::Shader shader = scene.make_shader(vertex, fragment);
    const kakan::Texture colors = scene.make_target(1, 1);
    const kakan::Texture ids(scene.context,
                             texture_desc(1, 1, KAKAN_FORMAT_R32_UINT, {}, KAKAN_TEXTURE_TARGET));
    const float halves[4] = {0x8000, 3};

    start(scene, target_desc({{colors, 0, 0}, {ids, 0, 0}}));
    scene.recorder.set_shader(shader);
    kakan::check(kakan_state_set_uniform(scene.recorder, scene.context.uniform("u_id"), KAKAN_UNIFORM_VEC4,
                                         halves, 1));
    // The quad lies beside the target, and only the shader moves it in.
    scene.rect(2, 0, 8, 1, white);
    scene.frame();
    CHECK(read_level(ids, 4) == bytes_of(std::vector<uint32_t>{0x80000003}));
}
