// A lower resolution changes only sharpness.

#include "host_gl.hpp"
#include "loop.hpp"

namespace {

constexpr uint32_t color = KAKAN_TARGET_CLEAR_COLOR, depth = KAKAN_TARGET_CLEAR_DEPTH,
                   stencil = KAKAN_TARGET_CLEAR_STENCIL, scaled = KAKAN_TARGET_SCALED;
// All that the cases draw is in blocks of this side, whose middles are the same at any resolution.
constexpr int block = 16, side = 4 * block;

void set_scale(Scene& scene, float scale) {
    kakan_pacing_desc desc = pacing(60);
    desc.least_scale = desc.most_scale = scale;
    scene.context.configure_pacing(desc);
}

void target(Scene& scene, uint32_t flags) {
    kakan_target_desc desc = target_desc({});
    desc.flags = flags;
    desc.clear_color[3] = 1;
    start(scene, desc);
}

void blocks(Scene& scene, int x, int y, int w, int h, Color fill, float z = 0) {
    scene.rect(x * block, y * block, w * block, h * block, fill, z);
}

Picture middles(const Picture& picture) {
    Picture small(4, 4);
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 4; x++) small.at(x, y) = picture.at(x * block + block / 2, y * block + block / 2);
    return small;
}

void with_stencil(kakan_context_desc&, kakan_surface_desc& surface) { surface.flags = KAKAN_SURFACE_STENCIL; }

// A frame of random targets on one surface, from two recorders.
Picture random_frame(Scene& scene, unsigned seed, float scale) {
    std::mt19937 random(seed);
    const auto below = [&](int count) { return int(random() % unsigned(count)); };
    set_scale(scene, scale);
    target(scene, color | depth | stencil | KAKAN_TARGET_CLEAR_ALWAYS);
    scene.frame();
    kakan::Recorder first(scene.context);
    const int split = below(5);
    for (int at = 0; at < 5; at++) {
        if (at == split) std::swap(first, scene.recorder);
        target(scene, (below(at ? 6 : 1) ? 0 : color) | (below(at ? 6 : 2) ? 0 : depth | stencil) |
                          (below(2) ? 0 : scaled));
        for (int job = below(3); job >= 0; job--) {
            const int x = below(4), y = below(4);
            const uint8_t alpha = below(2) ? 255 : 128;
            const Color fill{uint8_t(below(256)), uint8_t(below(256)), uint8_t(below(256)), alpha};
            scene.recorder.set_blend(below(2) ? KAKAN_BLEND_OFF : KAKAN_BLEND_ALPHA);
            scene.recorder.set_depth(below(4) ? KAKAN_DEPTH_TEST_LESS : KAKAN_DEPTH_TEST_OFF,
                                     below(3) ? KAKAN_DEPTH_WRITE_ON : KAKAN_DEPTH_WRITE_OFF);
            const uint32_t test = below(3) ? KAKAN_STENCIL_TEST_OFF : KAKAN_STENCIL_TEST_EQUAL;
            scene.recorder.set_stencil(kakan_stencil{test, 0, 0, 0, 0, 0, KAKAN_STENCIL_INCREMENT});
            const int width = 1 + below(4 - x), height = 1 + below(4 - y);
            blocks(scene, x, y, width, height, fill, float(below(9)) / 10);
        }
    }
    scene.context.submit({first, scene.recorder});
    scene.context.render();
    return middles(scene.read());
}

} // namespace

CASE(draws, random_targets_give_the_same_blocks_at_half_the_resolution) {
    Scene scene(side, side, 0, with_stencil);
    int scaled_frames = 0;
    for (unsigned seed = 0; seed < 150; seed++) {
        const Picture expected = random_frame(scene, seed, 1);
        CHECK_EQ(text(seed, random_frame(scene, seed, 0.5f).difference(expected, 1)), text(seed));
        scaled_frames += scene.stats().targets > 5;
    }
    CHECK(scaled_frames > 50);
}

CASE(draws, a_scaled_viewport_leaves_the_rest_of_the_surface_sharp) {
    Scene scene(side, side, KAKAN_CONTEXT_RETAIN);
    set_scale(scene, 0.5f);
    target(scene, color | depth);
    scene.rect(1, 1, 1, 1, white);
    blocks(scene, 2, 0, 2, 4, blue, 0.5f);
    target(scene, scaled);
    scene.recorder.set_scissor({{2 * block, 0, 2 * block, side}});
    blocks(scene, 0, 0, 4, 1, red);
    blocks(scene, 0, 3, 4, 1, green, 0.9f);
    scene.context.capture("scaled.kakan");
    const Picture picture = scene.frame();
    CHECK_SAME(middles(picture), Picture(4, 4, black).fill(2, 0, 2, 4, blue).fill(2, 0, 2, 1, red));
    CHECK(picture.at(1, 1) == white && picture.count(white) == 1);
    CHECK(picture.count(red) < 2 * block * block);
    scene.reopen("scaled.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), picture);
}

CASE(draws, what_is_placed_in_pixels_stays_in_place_at_half_the_resolution) {
    Scene scene(side, side);
    const kakan::Shader in_pixels =
        scene.make_shader("attribute vec2 a_position; void main() {\n"
                          "vec2 at = kakan_world(vec3(a_position, 0.0)).xy / kakan_viewport.zw;\n"
                          "gl_Position = vec4(at.x * 2.0 - 1.0, 1.0 - at.y * 2.0, 0.0, 1.0); }",
                          "void main() { gl_FragColor = vec4(0.0, 0.0, 1.0, 1.0); }");
    set_scale(scene, 0.5f);
    target(scene, color | depth | scaled);
    auto rect = kakan::desc<kakan_rect_desc>();
    const std::array<float, 4> ink = red.floats();
    rect.area = {block, 0, block, block};
    rect.color = ink.data();
    scene.recorder.rect(rect);
    scene.recorder.text(
        {sizeof(kakan_text_desc), 3 * block, 2 * block, 2, 0, 0, ink.data(), ink.data(), "k"});
    scene.recorder.set_shader(in_pixels);
    blocks(scene, 0, 2, 1, 1, white);
    CHECK_SAME(middles(scene.frame()),
               Picture(4, 4, black).fill(1, 0, 1, 1, red).fill(3, 2, 1, 2, red).fill(0, 2, 1, 1, blue));
}

CASE(draws, a_fragments_place_and_a_points_size_are_in_pixels_of_the_full_size) {
    Scene scene(side, side);
    const kakan::Shader by_place = scene.make_shader(
        "attribute vec2 a_position; void main() { gl_Position = kakan_clip(vec3(a_position, 0.0)); }",
        "void main() { gl_FragColor = vec4(step(0.5, gl_FragCoord.x / kakan_viewport.z),\n"
        "step(16.0, gl_FragCoord.y), 0.0, 1.0); }");
    const kakan::Shader large_point = scene.make_shader(
        "attribute vec2 a_position; void main() { gl_Position = vec4(a_position, 0.0, 1.0); gl_PointSize = 32.0; }",
        "void main() { gl_FragColor = vec4(0.0, 0.0, 1.0, 1.0); }");
    const float middle[] = {0, 0};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    const kakan::Mesh point(scene.context, {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_POINTS, 1, 8, 0, 0, 1,
                                            sizeof position, middle, nullptr, &position, nullptr, nullptr});
    Picture expected = Picture(4, 4, black).fill(2, 0, 2, 1, red).fill(0, 1, 2, 3, green);
    expected.fill(2, 1, 2, 3, yellow).fill(1, 1, 2, 2, blue);
    for (const float scale : {1.0f, 0.5f}) {
        set_scale(scene, scale);
        target(scene, color | depth | scaled);
        scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        scene.recorder.set_shader(by_place);
        blocks(scene, 0, 0, 4, 4, white);
        scene.recorder.set_shader(large_point);
        scene.recorder.draw(point);
        CHECK_SAME(middles(scene.frame()), expected);
    }
}

CASE(draws, a_shader_that_reads_a_scaled_texture_finds_its_own_pixel_in_it) {
    Scene scene(side, side);
    const kakan::Texture canvas = scene.make_target(side, side);
    const kakan::Shader copy = scene.make_shader(
        "attribute vec2 a_position; void main() { gl_Position = kakan_clip(vec3(a_position, 0.0)); }",
        "uniform sampler2D u_texture;\n"
        "void main() { gl_FragColor = texture2D(u_texture, gl_FragCoord.xy / 64.0); }");
    set_scale(scene, 0.5f);
    const auto draw_canvas = [&] {
        kakan_target_desc desc = target_desc({{canvas.handle(), 0, 0}});
        desc.flags = color | scaled;
        desc.clear_color[3] = 1;
        start(scene, desc);
        blocks(scene, 2, 1, 1, 2, red);
    };
    // With no clear of its depth, the target stays at full size.
    for (const uint32_t flags : {color | depth | scaled, color | scaled}) {
        draw_canvas();
        target(scene, flags);
        scene.recorder.set_shader(copy);
        scene.recorder.set_texture(scene.u_texture, canvas);
        blocks(scene, 0, 0, 4, 4, white);
        CHECK_SAME(middles(scene.frame()), Picture(4, 4, black).fill(2, 1, 1, 2, red));
    }
    draw_canvas();
    target(scene, color | depth | scaled);
    auto rect = kakan::desc<kakan_rect_desc>();
    rect.area = {block, block, block, block};
    rect.texture = canvas;
    const float inside_red[] = {0.28f, 0.16f, 0.34f, 0.34f};
    std::copy_n(inside_red, 4, rect.texcoords);
    scene.recorder.rect(rect);
    CHECK_SAME(middles(scene.frame()), Picture(4, 4, black).fill(1, 1, 1, 1, red));
}

CASE(draws, a_picture_that_outlasts_its_frames_does_not_blur_away) {
    Scene scene(side, side);
    target(scene, color | depth);
    scene.rect(9, 9, 3, 3, green);
    const Picture painted = scene.frame();
    set_scale(scene, 0.5f);
    target(scene, depth | scaled);
    blocks(scene, 3, 3, 1, 1, black);
    CHECK_SAME(scene.frame(), painted);
}

CASE(null, the_host_is_told_once_why_a_target_stays_at_full_size) {
    Scene scene(side, side);
    scene.frame();
    const int before = scene.count_events(KAKAN_EVENT_INFO);
    set_scale(scene, 0.5f);
    for (int frame = 0; frame < 3; frame++) {
        target(scene, color | scaled);
        blocks(scene, 0, 0, 1, 1, red);
        scene.frame();
        CHECK_EQ(scene.stats().targets, 1);
    }
    CHECK_EQ(scene.count_events(KAKAN_EVENT_INFO), before + 1);
}

CASE(gl, a_scaled_target_leaves_its_depth_in_the_hosts_framebuffer) {
    Scene scene(8, 8, 0, [](kakan_context_desc&, kakan_surface_desc& surface) {
        surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
    });
    set_scale(scene, 0.5f);
    target(scene, color | depth | scaled);
    scene.rect(0, 0, 4, 8, red);
    scene.frame();
    CHECK(scene.stats().targets > 1);
    target(scene, 0);
    scene.rect(0, 0, 8, 8, blue, 0.5f);
    const Picture picture = scene.frame();
    CHECK(picture.at(1, 4) == red && picture.at(6, 4) == blue);
}
