// The Dear ImGui renderer.

#include "harness.hpp"

#include <kakan_imgui.hpp>

namespace {

ImU32 packed(Color color) { return IM_COL32(color.r, color.g, color.b, color.a); }

// An ImGui context whose display covers the scene.
struct Gui {
    struct Context {
        Context() { ImGui::CreateContext(); }
        ~Context() { ImGui::DestroyContext(); }
    } context;
    Scene& scene;
    kakan::ImGuiRenderer renderer;
    ImDrawList* list = nullptr;

    explicit Gui(Scene& on, float scale = 1) : scene(on), renderer(on.context) {
        ImGuiIO& io = ImGui::GetIO();
        io.IniFilename = nullptr;
        io.DisplaySize = {float(scene.width) / scale, float(scene.height) / scale};
        io.DisplayFramebufferScale = {scale, scale};
    }

    void begin() {
        ImGui::NewFrame();
        list = ImGui::GetBackgroundDrawList();
    }
    void rect(int x, int y, int w, int h, Color color) {
        list->AddRectFilled({float(x), float(y)}, {float(x + w), float(y + h)}, packed(color));
    }
    // Floods a clip rectangle.
    void clipped(int x, int y, int w, int h, Color color) {
        list->PushClipRect({float(x), float(y)}, {float(x + w), float(y + h)});
        rect(-100, -100, 300, 300, color);
        list->PopClipRect();
    }
    void record() {
        ImGui::Render();
        renderer.record(scene.recorder, ImGui::GetDrawData());
    }
    Picture frame() {
        scene.target(black);
        record();
        return scene.frame();
    }
};

} // namespace

CASE(draws, imgui_rectangles_are_clipped_and_blended_with_either_clip_depth) {
    for (uint32_t depth : {KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE, KAKAN_CLIP_DEPTH_ZERO_TO_ONE}) {
        Scene scene(16, 12, 0, [&](kakan_context_desc& desc, auto&) { desc.clip_depth = depth; });
        Gui gui(scene);
        gui.begin();
        gui.rect(1, 1, 6, 4, red);
        gui.clipped(5, 3, 4, 3, green);
        gui.clipped(-5, 9, 8, 20, blue);
        gui.clipped(20, 0, 4, 4, white);
        gui.clipped(-9, -9, 4, 4, white);
        gui.clipped(4, 4, 0, 4, white);
        gui.list = ImGui::GetForegroundDrawList();
        gui.rect(1, 1, 2, 2, {0, 0, 255, 128});
        Picture expected(16, 12, black);
        expected.fill(1, 1, 6, 4, red).fill(5, 3, 4, 3, green).fill(0, 9, 3, 3, blue);
        CHECK_SAME(gui.frame(), expected.fill(1, 1, 2, 2, {127, 0, 128, 255}), 1);
        CHECK_EQ(scene.stats().jobs, 4);
    }
}

CASE(draws, imgui_text_is_drawn_and_fonts_can_change) {
    Scene scene(64, 32);
    Gui gui(scene);
    const auto write = [&](ImFont* font, float size) {
        gui.begin();
        gui.list->AddText(font, size, {2, 2}, packed(yellow), "L");
        return gui.frame();
    };
    const Picture small = write(nullptr, 13);
    const int lit = small.count(yellow);
    CHECK(lit >= 10 && lit <= 16);
    CHECK_EQ(small.count(black), 64 * 32 - lit);
    // The letter is upright: its last row is its widest.
    std::vector<int> rows;
    for (int y = 0; y < 32; y++)
        if (const auto n = std::count(&small.pixels[y * 64], &small.pixels[y * 64] + 64, yellow))
            rows.push_back(int(n));
    CHECK(rows.front() == 1 && rows.back() > 3);

    const uint32_t resources = scene.stats().resources;
    ImFontConfig config;
    config.SizePixels = 26;
    config.OversampleH = config.OversampleV = 1;
    config.PixelSnapH = true;
    ImFont* large = ImGui::GetIO().Fonts->AddFontDefault(&config);
    gui.renderer.upload_fonts();
    CHECK_EQ(write(large, 26).count(yellow), 4 * lit);
    CHECK_SAME(write(nullptr, 13), small);
    CHECK_EQ(scene.stats().resources, resources);
}

CASE(draws, imgui_shows_a_texture_and_a_render_target) {
    Scene scene(8, 4);
    Gui gui(scene);
    Picture picture(4, 4, red);
    picture.fill(2, 0, 2, 2, green).fill(0, 2, 2, 2, blue);
    const kakan::Texture texture = scene.make_texture(picture), drawn = scene.make_target(4, 4);
    CHECK(gui.renderer.texture_id(texture) == gui.renderer.texture_id(texture));
    gui.begin();
    gui.list->AddImage(gui.renderer.texture_id(texture), {0, 0}, {4, 4});
    gui.list->AddImage(gui.renderer.texture_id(drawn), {4, 0}, {8, 4});
    gui.rect(7, 3, 1, 1, white);
    scene.target(black);
    gui.record();
    scene.target(yellow, drawn);
    scene.rect(0, 0, 8, 1, magenta);
    Picture expected(8, 4, red);
    expected.fill(2, 0, 2, 2, green).fill(0, 2, 2, 2, blue).fill(4, 0, 4, 4, yellow);
    CHECK_SAME(scene.frame(), expected.fill(4, 0, 4, 1, magenta).fill(7, 3, 1, 1, white), 1);
}

CASE(draws, imgui_draws_a_list_of_more_than_65535_vertices) {
    Scene scene(200, 200);
    Gui gui(scene);
    Picture expected(200, 200);
    for (uint8_t frame = 0; frame < 3; frame++) {
        gui.begin();
        for (int y = 0; y < 200; y++)
            for (int x = 0; x < 200; x++)
                gui.rect(x, y, 1, 1, expected.at(x, y) = {uint8_t(x), uint8_t(y), frame, 255});
        CHECK_EQ(gui.list->VtxBuffer.Size, 160000);
        CHECK(sizeof(ImDrawIdx) == 4 || gui.list->CmdBuffer.back().VtxOffset > 65535);
        CHECK_SAME(gui.frame(), expected);
    }
}

CASE(draws, imgui_follows_the_framebuffer_scale_and_display_position) {
    Scene scene(16, 12);
    Gui gui(scene, 2);
    gui.begin();
    gui.rect(2, 1, 2, 2, red);
    gui.clipped(5, 3, 2, 2, green);
    CHECK_SAME(gui.frame(), Picture(16, 12, black).fill(4, 2, 4, 4, red).fill(10, 6, 4, 4, green));

    ImDrawData* data = ImGui::GetDrawData();
    data->DisplayPos = {2, 1};
    scene.target(black);
    gui.renderer.record(scene.recorder, data);
    CHECK_SAME(scene.frame(), Picture(16, 12, black).fill(0, 0, 4, 4, red).fill(6, 4, 4, 4, green));

    // As for a minimised window.
    data->DisplaySize = {0, 0};
    scene.target(black);
    gui.renderer.record(scene.recorder, data);
    gui.renderer.record(scene.recorder, nullptr);
    scene.frame();
    CHECK_EQ(scene.stats().jobs, 0);
}

CASE(draws, imgui_ignores_the_hosts_state_and_leaves_it_unchanged) {
    Scene scene(8, 8);
    Gui gui(scene);
    const kakan::Shader shader =
        scene.make_shader("attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
                          "void main() { gl_FragColor = vec4(1.0, 0.0, 1.0, 1.0); }");
    const kakan::Texture texture = scene.make_texture(Picture(1, 1, blue));
    kakan::Recorder& recorder = scene.recorder;
    scene.target(black);
    // Sorted, and nearer than anything of ImGui's.
    recorder.set_order(KAKAN_ORDER_BACK_TO_FRONT);
    scene.rect(0, 0, 8, 4, yellow, -0.9f);
    recorder.set_texture(scene.u_texture, texture);
    recorder.push();

    kakan_state_desc hostile = recorder.state();
    hostile.shader = shader;
    hostile.components = KAKAN_COMPONENT_POSITION;
    hostile.order = KAKAN_ORDER_FREE;
    hostile.blend = KAKAN_BLEND_MULTIPLY;
    hostile.depth_test = KAKAN_DEPTH_TEST_EQUAL;
    hostile.cull = KAKAN_CULL_BACK;
    hostile.color_mask = KAKAN_KEEP_RED | KAKAN_KEEP_GREEN;
    hostile.scissor_on = 1;
    hostile.scissor = hostile.viewport = {6, 6, 1, 1};
    hostile.stencil.test = KAKAN_STENCIL_TEST_NOT_EQUAL;
    hostile.depth_bias = hostile.slope_bias = 100;
    for (float* matrix : {hostile.view, hostile.projection, hostile.matrix})
        std::copy_n(place(3, 3, -2, 5, 9).data(), 16, matrix);
    recorder.new_state(hostile);
    const kakan_state_desc before = recorder.state();

    gui.begin();
    gui.rect(1, 1, 4, 6, red);
    gui.clipped(3, 3, 4, 2, green);
    gui.record();
    const kakan_state_desc after = recorder.state();
    CHECK(std::memcmp(&before, &after, sizeof before) == 0);

    // Far away, so it shows only if ImGui wrote no depth.
    recorder.pop();
    CHECK_THROWS(recorder.pop(), KAKAN_ERROR_POP_WITHOUT_PUSH, "");
    scene.rect(0, 6, 8, 1, white, 0.9f);
    Picture expected(8, 8, black);
    expected.fill(0, 0, 8, 4, yellow).fill(1, 1, 4, 6, red).fill(3, 3, 4, 2, green);
    CHECK_SAME(scene.frame(), expected.fill(0, 6, 8, 1, blue));
}

CASE(draws, imgui_callbacks_record_in_order_and_the_state_can_be_reset) {
    Scene scene(4, 1);
    Gui gui(scene);
    const ImDrawCallback callback = [](const ImDrawList*, const ImDrawCmd* command) {
        Scene& own = *static_cast<Scene*>(command->UserCallbackData);
        own.recorder.set_texture(own.u_texture, {});
        own.rect(0, 0, 4, 1, blue);
        own.recorder.set_blend(KAKAN_BLEND_ADD);
    };
    gui.begin();
    gui.rect(0, 0, 4, 1, red);
    gui.list->PushClipRect({0, 0}, {1, 1});
    gui.list->AddCallback(callback, &scene);
    gui.list->PopClipRect();
    gui.rect(1, 0, 1, 1, green);
    gui.list->AddCallback(ImDrawCallback_ResetRenderState, nullptr);
    gui.rect(2, 0, 1, 1, green);
    Picture expected(4, 1);
    expected.pixels = {blue, yellow, green, red};
    CHECK_SAME(gui.frame(), expected);
}
