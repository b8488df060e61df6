// The Dear ImGui renderer. These cases are built for 1.86 and for 1.92.

#include "imgui_gui.hpp"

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
    gui.renderer->upload_fonts();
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
    CHECK(gui.renderer->texture_id(texture) == gui.renderer->texture_id(texture));
    gui.begin();
    gui.list->AddImage(gui.renderer->texture_id(texture), {0, 0}, {4, 4});
    gui.list->AddImage(gui.renderer->texture_id(drawn), {4, 0}, {8, 4});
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
    gui.renderer->record(scene.recorder, data);
    CHECK_SAME(scene.frame(), Picture(16, 12, black).fill(0, 0, 4, 4, red).fill(6, 4, 4, 4, green));

    // As for a minimised window.
    data->DisplaySize = {0, 0};
    scene.target(black);
    gui.renderer->record(scene.recorder, data);
    gui.renderer->record(scene.recorder, nullptr);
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
#if IMGUI_VERSION_NUM >= 19280
    gui.list->AddCallback(ImGui::GetPlatformIO().DrawCallback_ResetRenderState, nullptr);
#else
    gui.list->AddCallback(ImDrawCallback_ResetRenderState, nullptr);
#endif
    gui.rect(2, 0, 1, 1, green);
    Picture expected(4, 1);
    expected.pixels = {blue, yellow, green, red};
    CHECK_SAME(gui.frame(), expected);
}

CASE(draws, imgui_shows_a_texture_in_a_window) {
    Scene scene(40, 40);
    Gui gui(scene);
    const kakan::Texture texture = scene.make_texture(Picture(4, 4, red).fill(2, 0, 2, 2, green));
    gui.begin();
    ImGui::SetNextWindowPos({0, 0});
    ImGui::SetNextWindowSize({40, 40});
    ImGui::Begin("image", nullptr, ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoBackground);
    ImGui::SetCursorPos({10, 12});
    ImGui::Image(gui.renderer->texture_id(texture), {4, 4});
    ImGui::End();
    CHECK_SAME(gui.frame(), Picture(40, 40, black).fill(10, 12, 4, 4, red).fill(12, 12, 2, 2, green), 1);
}

CASE(draws, imgui_goes_on_with_a_new_renderer) {
    Scene scene(32, 16);
    const auto count_resources = [&] {
        scene.target(black);
        scene.frame();
        return scene.stats().resources;
    };
    const uint32_t without = count_resources();
    Gui gui(scene);
    const auto write = [&] {
        gui.begin();
        gui.list->AddText({2, 2}, packed(yellow), "kak");
        return gui.frame();
    };
    const Picture expected = write();
    CHECK(expected.count(yellow) > 30);
    const uint32_t with = count_resources();
    const ImGuiBackendFlags flags = ImGui::GetIO().BackendFlags;

    gui.renderer.reset();
    CHECK_EQ(count_resources(), without);
    CHECK(ImGui::GetIO().BackendFlags == 0 && !ImGui::GetIO().BackendRendererName);
    gui.start();
    CHECK_SAME(write(), expected);

    // The new one is made before the old one goes.
    gui.start();
    CHECK_EQ(ImGui::GetIO().BackendFlags, flags);
    CHECK_SAME(write(), expected);

    // The old one goes while it cannot tell ImGui.
    ImGui::SetCurrentContext(nullptr);
    gui.renderer.reset();
    ImGui::SetCurrentContext(gui.context.imgui);
    gui.start();
    CHECK_SAME(write(), expected);
    CHECK_EQ(count_resources(), with);

    // It outlives its ImGui context.
    std::unique_ptr<kakan::ImGuiRenderer> late;
    {
        Gui other(scene);
        other.begin();
        other.frame();
        late = std::move(other.renderer);
    }
    late.reset();
    CHECK_EQ(count_resources(), with);
}

#if !defined(IMGUI_HAS_TEXTURES) || !defined(IMGUI_DISABLE_OBSOLETE_FUNCTIONS)
CASE(draws, imgui_takes_pixels_that_the_host_wrote_into_the_atlas) {
    Scene scene(1, 1);
    ImVec2 corner;
    // Paints the last texel, which no glyph reaches.
    const auto paint = [&](Color color) {
        unsigned char* texels = nullptr;
        int width = 0, height = 0;
        ImGui::GetIO().Fonts->GetTexDataAsRGBA32(&texels, &width, &height);
        std::memcpy(texels + (width * height - 1) * 4, &color, 4);
        corner = {1 - 0.5f / float(width), 1 - 0.5f / float(height)};
    };
    for (const bool is_built_first : {true, false}) {
        Gui gui(scene, 1, nullptr, [&] {
            if (is_built_first) paint(red);
        });
        const auto show = [&] {
            gui.begin();
            gui.list->AddImage(ImGui::GetIO().Fonts->TexID, {0, 0}, {1, 1}, corner, corner);
            return gui.frame().at(0, 0);
        };
        if (is_built_first) CHECK_NEAR(show(), red);
        for (const Color color : {green, blue}) {
            paint(color);
            gui.renderer->upload_fonts();
            CHECK_NEAR(show(), color);
        }
    }
}
#endif

CASE(draws, imgui_fonts_can_be_cleared_and_loaded_again) {
    Scene scene(32, 32);
    Gui gui(scene);
    const auto write = [&] {
        gui.begin();
        gui.list->AddText({2, 2}, packed(yellow), "L");
        return gui.frame().count(yellow);
    };
    const int lit = write();
    CHECK(lit >= 10);
    const uint32_t resources = scene.stats().resources;
    ImFontConfig config;
    config.SizePixels = 26;
    config.OversampleH = config.OversampleV = 1;
    config.PixelSnapH = true;
    ImGui::GetIO().Fonts->Clear();
    ImGui::GetIO().Fonts->AddFontDefault(&config);
#ifdef IMGUI_HAS_TEXTURES
    ImGui::GetStyle().FontSizeBase = 26;
#endif
    gui.renderer->upload_fonts();
    for (int frame = 0; frame < 3; frame++) CHECK_EQ(write(), 4 * lit);
    CHECK_EQ(scene.stats().resources, resources);
}
