// Targets: their order, their content, and the one convention for rows.

#include "harness.hpp"

CASE(draws, targets_declared_backwards_show_this_frames_source) {
    Scene scene(8, 8);
    const auto a = scene.make_target(8, 8), b = scene.make_target(8, 8);
    for (Color color : {red, green}) {
        scene.target(black);
        scene.show(b);
        scene.target(black, b);
        scene.show(a);
        scene.target(blue, a);
        scene.rect(0, 0, 4, 2, color);
        CHECK_SAME(scene.frame(), Picture(8, 8, blue).fill(0, 0, 4, 2, color));
    }
}

CASE(draws, ping_pong_is_no_cycle_and_keeps_the_second_pass) {
    Scene scene(8, 8);
    const auto a = scene.make_target(8, 8), b = scene.make_target(8, 8);
    scene.target(black, a);
    scene.rect(0, 0, 8, 8, white);
    scene.target(black, b);
    scene.show(a, yellow);
    scene.target(black, a);
    scene.show(b, magenta);
    scene.frame();
    CHECK_SAME(scene.read(a, 8, 8), Picture(8, 8, red));
    CHECK_SAME(scene.read(b, 8, 8), Picture(8, 8, yellow));
}

CASE(draws, the_previous_frame_breaks_cycles) {
    Scene scene(8, 8);
    const auto a = scene.make_target(8, 8), b = scene.make_target(8, 8), trail = scene.make_target(8, 8);
    scene.target(red, a);
    scene.rect(0, 0, 1, 1, red);
    scene.target(green, b);
    scene.rect(0, 0, 1, 1, green);
    scene.frame();
    Picture expected(8, 8);
    for (int frame = 0; frame < 3; frame++) {
        scene.target(black, a);
        scene.show(b, white, KAKAN_SAMPLER_PREVIOUS_FRAME);
        scene.target(black, b);
        scene.show(a, white, KAKAN_SAMPLER_PREVIOUS_FRAME);
        scene.target(black, trail);
        scene.show(trail, white, KAKAN_SAMPLER_PREVIOUS_FRAME);
        scene.rect(frame, 0, 1, 1, blue);
        scene.frame();
        CHECK_SAME(scene.read(a, 8, 8), Picture(8, 8, frame % 2 ? red : green));
        CHECK_SAME(scene.read(b, 8, 8), Picture(8, 8, frame % 2 ? green : red));
        CHECK_SAME(scene.read(trail, 8, 8), expected.fill(frame, 0, 1, 1, blue));
    }
}

CASE(draws, a_target_with_no_jobs_keeps_its_content_unless_told_to_clear) {
    Scene scene(4, 4);
    scene.target(red);
    scene.rect(0, 0, 1, 1, green);
    const Picture first = scene.frame();
    scene.target(blue);
    CHECK_SAME(scene.frame(), first);
    CHECK_EQ(scene.stats().targets, 0);
    scene.target(std::nullopt);
    scene.rect(1, 0, 1, 1, blue);
    CHECK_SAME(scene.frame(), Picture(first).fill(1, 0, 1, 1, blue));
    scene.recorder.new_target({sizeof(kakan_target_desc),
                               KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_ALWAYS,
                               {},
                               {},
                               {},
                               {1, 1, 0, 1},
                               "",
                               0,
                               0,
                               0,
                               0,
                               0});
    CHECK_SAME(scene.frame(), Picture(4, 4, yellow));
}

CASE(draws, an_f_is_upright_in_uploads_targets_and_the_surface) {
    Scene scene(8, 8);
    Picture f(8, 8, black);
    const auto drawn = scene.make_target(8, 8);
    scene.target(black, drawn);
    for (auto [x, y, w, h] : {std::array{1, 1, 1, 6}, {1, 1, 5, 1}, {1, 3, 3, 1}}) {
        scene.rect(x, y, w, h, white);
        f.fill(x, y, w, h, white);
    }
    scene.target(blue);
    scene.show(drawn);
    CHECK_SAME(scene.frame(), f);
    CHECK_SAME(scene.read(drawn, 8, 8), f);

    const auto uploaded = scene.make_texture(f);
    scene.target(blue);
    scene.show(uploaded);
    CHECK_SAME(scene.frame(), f);
    CHECK_SAME(scene.read(uploaded, 8, 8), f);
}

CASE(draws, an_odd_size_reads_back_in_exact_rows) {
    Scene scene(129, 66);
    const auto texture = scene.make_target(129, 66);
    Picture expected(129, 66);
    scene.target(black, texture);
    for (int y = 0; y < 66; y++)
        for (int x = 0; x < 129; x++)
            scene.rect(x, y, 1, 1, expected.at(x, y) = {uint8_t(x), uint8_t(y), uint8_t(x ^ y), 255});
    scene.target(black);
    scene.show(texture);
    CHECK_SAME(scene.frame(), expected);
    CHECK_SAME(scene.read(texture, 129, 66), expected);

    // With a pitch, the bytes between the rows stay the host's.
    Picture padded(131, 66, magenta);
    texture.read(padded.pixels.data(), padded.pixels.size() * 4 - 8, 131 * 4);
    for (int y = 0; y < 66; y++)
        for (int x = 0; x < 131; x++) CHECK_EQ(padded.at(x, y), x < 129 ? expected.at(x, y) : magenta);
}

CASE(draws, depth_works_in_textures_and_carries_over_from_a_depth_only_target) {
    Scene scene(8, 8);
    const auto color = scene.make_target(8, 8), depth = scene.make_target(8, 8, KAKAN_FORMAT_DEPTH);
    const auto start = [&](uint32_t flags, kakan_texture with_color) {
        scene.recorder.new_target({sizeof(kakan_target_desc),
                                   flags,
                                   {},
                                   {{with_color, 0, 0}},
                                   {depth, 0, 0},
                                   {0, 0, 1, 1},
                                   "",
                                   0,
                                   0,
                                   0,
                                   0,
                                   0});
        scene.recorder.set_camera(nullptr, pixels(8, 8).data());
    };
    start(KAKAN_TARGET_CLEAR_DEPTH, {});
    scene.rect(0, 0, 8, 2, white, -0.9f);
    start(KAKAN_TARGET_CLEAR_COLOR, color);
    scene.rect(0, 0, 4, 8, green, -0.5f);
    scene.rect(0, 0, 8, 8, red, 0.5f);
    scene.frame();
    CHECK_SAME(scene.read(color, 8, 8), Picture(8, 8, red).fill(0, 0, 4, 8, green).fill(0, 0, 8, 2, blue));

    start(KAKAN_TARGET_CLEAR_DEPTH | KAKAN_TARGET_REVERSED_DEPTH, color);
    scene.recorder.set_depth(KAKAN_DEPTH_TEST_GREATER, KAKAN_DEPTH_WRITE_ON);
    scene.rect(0, 0, 4, 8, yellow, 0.5f);
    scene.rect(0, 0, 8, 8, white, -0.5f);
    scene.frame();
    CHECK_SAME(scene.read(color, 8, 8), Picture(8, 8, white).fill(0, 0, 4, 8, yellow));
}

CASE(draws, the_host_chooses_the_range_of_clip_depth) {
    for (uint32_t range : {KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE, KAKAN_CLIP_DEPTH_ZERO_TO_ONE}) {
        Scene scene(4, 1, 0, [&](auto& context, auto&) { context.clip_depth = range; });
        scene.target(black);
        int x = 0;
        for (float z : {-1.1f, -0.1f, 0.9f, 1.1f}) scene.rect(x++, 0, 1, 1, white, z);
        CHECK_SAME(scene.frame(),
                   Picture(4, 1, black).fill(1, 0, 1, 1, range ? black : white).fill(2, 0, 1, 1, white));
    }
}

CASE(draws, srgb_applies_only_where_a_format_says_so) {
    Scene scene(2, 2);
    if (!scene.draws_into(KAKAN_FORMAT_RGBA8_SRGB))
        return CHECK_THROWS(scene.make_target(2, 2, KAKAN_FORMAT_RGBA8_SRGB), KAKAN_ERROR_UNSUPPORTED,
                            "cannot draw into");
    const Color half{128, 128, 128, 255};
    const auto source = scene.make_texture(Picture(2, 2, half), KAKAN_FORMAT_RGBA8_SRGB);
    const auto target = scene.make_target(2, 2, KAKAN_FORMAT_RGBA8_SRGB);
    scene.target(black, target);
    scene.rect(0, 0, 2, 2, half);
    scene.target(black);
    scene.show(source);
    CHECK_NEAR(scene.frame().at(0, 0), (Color{55, 55, 55, 255}));
    CHECK_NEAR(scene.read(target, 2, 2).at(0, 0), (Color{188, 188, 188, 255}));
}

CASE(draws, surfaces_resize_in_step_with_frames_and_may_have_no_pixels) {
    Scene scene(4, 4);
    kakan::Surface second(scene.context, {sizeof(kakan_surface_desc), KAKAN_WINDOW_NONE, 2, 1, 0, 0, 0, 0, 0,
                                          nullptr, "second"});
    scene.target(red);
    scene.rect(0, 0, 1, 1, green);
    scene.recorder.new_target({sizeof(kakan_target_desc),
                               KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_ALWAYS,
                               second,
                               {},
                               {},
                               {0, 0, 1, 1},
                               "",
                               0,
                               0,
                               0,
                               0,
                               0});
    scene.context.submit({scene.recorder});
    scene.context.surface().resize(0, 0);
    scene.target(red);
    scene.rect(0, 0, 1, 1, green);
    scene.context.submit({scene.recorder});
    scene.context.render();
    CHECK_EQ(scene.stats().targets, 2);
    scene.context.render();
    CHECK_EQ(scene.stats().targets, 0);
    Picture small(2, 1);
    second.read(small.pixels.data(), 8);
    CHECK_SAME(small, Picture(2, 1, blue));

    scene.context.surface().resize(scene.width = 7, scene.height = 3);
    scene.target(red);
    scene.rect(6, 2, 1, 1, green);
    CHECK_SAME(scene.frame(), Picture(7, 3, red).fill(6, 2, 1, 1, green));
}

CASE(draws, multisampling_smooths_edges_in_surfaces_and_textures_or_is_refused_by_name) {
    if (Scene probe(1, 1); probe.context.info().max_samples < 4)
        return CHECK_THROWS(probe.make_target(4, 4, KAKAN_FORMAT_RGBA8, 4), KAKAN_ERROR_UNSUPPORTED,
                            "max_samples is 1");
    Scene scene(4, 4, 0, [](auto&, auto& surface) { surface.samples = 4; });
    const auto color = scene.make_target(4, 4, KAKAN_FORMAT_RGBA8, 4),
               depth = scene.make_target(4, 4, KAKAN_FORMAT_DEPTH, 4);
    CHECK_SAME(scene.read(color, 4, 4), Picture(4, 4));
    // Each half of the second column is drawn in a frame of its own, so the samples must last.
    for (int frame = 0; frame < 2; frame++) {
        for (bool to_surface : {true, false}) {
            const kakan_texture none{};
            scene.recorder.new_target({sizeof(kakan_target_desc),
                                       frame ? 0u : KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH,
                                       {},
                                       {{to_surface ? none : color.handle(), 0, 0}},
                                       {to_surface ? none : depth.handle(), 0, 0},
                                       {0, 0, 0, 1},
                                       "",
                                       0,
                                       0,
                                       0,
                                       0,
                                       0});
            scene.recorder.set_camera(nullptr, pixels(4, 4).data());
            scene.recorder.draw(scene.quad, place(0, 0, frame ? 2 : 1.5f, 2, frame ? 0.5f : 0).data(),
                                (frame ? green : red).floats().data());
        }
        const Picture expected =
            Picture(4, 4, black).fill(0, 0, 1, 2, red).fill(1, 0, 1, 2, {128, uint8_t(frame * 128), 0, 255});
        CHECK_SAME(scene.frame(), expected, 1);
        CHECK_SAME(scene.read(color, 4, 4), expected, 1);
    }
    scene.target(black);
    scene.show(color);
    CHECK_NEAR(scene.frame().at(1, 1), (Color{128, 128, 0, 255}));
    CHECK_THROWS(scene.make_target(4, 4, KAKAN_FORMAT_RGBA8, 3), KAKAN_ERROR_INVALID_VALUE,
                 "no power of two");
}

CASE(draws, a_bottom_up_texture_looks_like_any_other_to_kakan) {
    Scene scene(4, 4);
    const Picture start = Picture(4, 4, blue).fill(0, 0, 2, 1, red);
    kakan::Texture texture(
        scene.context, {sizeof(kakan_texture_desc), 4, 4, 0, KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_BOTTOM_UP,
                        0, 0, 0, 0, 0, start.pixels.data(), 64, nullptr});
    const Color column[] = {yellow, white};
    const kakan_rect area = {3, 0, 1, 2};
    texture.write(&area, column, 8);
    scene.target(std::nullopt, texture);
    scene.recorder.set_cull(KAKAN_CULL_BACK);
    scene.recorder.set_scissor(kakan_rect{0, 1, 1, 1});
    scene.rect(0, 0, 4, 2, green);
    scene.target(black);
    scene.show(texture);
    const Picture expected =
        Picture(start).fill(3, 0, 1, 1, yellow).fill(3, 1, 1, 1, white).fill(0, 1, 1, 1, green);
    CHECK_SAME(scene.frame(), expected);
    CHECK_SAME(scene.read(texture, 4, 4), expected);
}
