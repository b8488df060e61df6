// States and jobs: inheritance, order and instancing.

#include "harness.hpp"

CASE(draws, blended_meshes_a_b_a_are_drawn_in_that_order) {
    Scene scene(1, 1);
    scene.target(black);
    scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
    scene.rect(scene.quad, 0, 0, 1, 1, {255, 0, 0, 128});
    scene.rect(scene.other, 0, 0, 1, 1, {0, 255, 0, 128});
    scene.rect(scene.quad, 0, 0, 1, 1, {0, 0, 255, 128});
    CHECK_NEAR(scene.frame().at(0, 0), (Color{32, 64, 128, 255}));
    CHECK_DRAWS(scene, 3);
}

CASE(draws, each_blend_mode_follows_its_formula) {
    Scene scene(5, 1);
    scene.target(Color{100, 100, 200, 200});
    for (uint32_t blend = KAKAN_BLEND_OFF; blend <= KAKAN_BLEND_MULTIPLY; blend++) {
        scene.recorder.set_blend(blend);
        scene.rect(int(blend), 0, 1, 1, {102, 51, 0, 51});
    }
    Picture expected(5, 1);
    expected.pixels = {
        {102, 51, 0, 51}, {100, 90, 160, 211}, {182, 131, 160, 211}, {120, 110, 200, 200}, {40, 20, 0, 200}};
    CHECK_SAME(scene.frame(), expected, 1);
}

CASE(draws, two_hundred_thousand_instances_are_all_drawn) {
    Scene scene(500, 400);
    Picture expected(500, 400);
    scene.target(black);
    for (int y = 0; y < 400; y++)
        for (int x = 0; x < 500; x++)
            scene.rect(x, y, 1, 1, expected.at(x, y) = {uint8_t(x), uint8_t(y), 255, 255});
    CHECK_SAME(scene.frame(), expected);
    CHECK_EQ(scene.stats().instances, 200000);
    // Where they go as uniforms, that is still many a draw.
    CHECK(backend_flags ? scene.stats().draw_calls == 200000 : scene.stats().draw_calls <= 200000 / 16);
    CHECK_DRAWS(scene, 1);
}

CASE(draws, push_matrix_job_pop_is_one_draw_and_nothing_leaks) {
    Scene scene(8, 2);
    Picture expected(8, 2, black);
    scene.target(black);
    for (int x = 0; x < 8; x++) {
        const kakan::Pushed pushed(scene.recorder);
        scene.recorder.set_matrix(place(float(x), 0, 1, 1).data());
        scene.rect(0, 0, 1, 1, expected.at(x, 0) = {uint8_t(x * 30), 0, 255, 255});
        // These states get no job, and so cost nothing.
        scene.recorder.set_blend(KAKAN_BLEND_MULTIPLY);
        scene.recorder.set_scissor(kakan_rect{0, 0, 0, 0});
        scene.recorder.set_texture(scene.u_texture, kakan_texture{12345});
    }
    scene.rect(0, 1, 8, 1, green);
    CHECK_SAME(scene.frame(), expected.fill(0, 1, 8, 1, green));
    CHECK_DRAWS(scene, 1);
}

CASE(null, unmarked_fields_inherit_and_a_new_target_starts_from_defaults) {
    Scene scene(1, 1);
    kakan::Recorder& recorder = scene.recorder;
    const kakan_target first = scene.target();
    auto desc = kakan::desc<kakan_state_desc>();
    desc.fields = KAKAN_FIELD_BLEND | KAKAN_FIELD_SCISSOR | KAKAN_FIELD_MATRIX;
    desc.blend = KAKAN_BLEND_ADD;
    desc.scissor_on = 1;
    desc.scissor = {1, 2, 3, 4};
    desc.matrix[7] = 5;
    desc.cull = 999;
    recorder.new_state(desc);
    desc.fields = KAKAN_FIELD_SCISSOR;
    desc.blend = KAKAN_BLEND_OFF;
    desc.scissor_on = 0;
    recorder.new_state(desc);
    const auto is_first = [&] {
        const kakan_state_desc state = recorder.state();
        return state.blend == KAKAN_BLEND_ADD && !state.scissor_on && state.matrix[7] == 5 &&
               state.projection[12] == -1;
    };
    CHECK(is_first());

    recorder.push();
    scene.target();
    CHECK(recorder.state().blend == KAKAN_BLEND_OFF && recorder.state().matrix[7] == 0 &&
          recorder.state().matrix[0] == 1);
    recorder.pop();
    CHECK(is_first());
    scene.target();
    recorder.select_target(first);
    CHECK(is_first());
}

CASE(draws, a_projective_state_matrix_is_honoured) {
    Scene scene(8, 8);
    scene.target(black);
    scene.recorder.set_camera(nullptr, nullptr);
    Matrix halve = pixels(8, 8);
    halve[15] = 2;
    scene.recorder.set_matrix(halve.data());
    scene.rect(0, 0, 8, 4, red);
    scene.recorder.set_matrix(halve.data());
    scene.rect(0, 4, 8, 4, green);
    CHECK_SAME(scene.frame(), Picture(8, 8, black).fill(2, 2, 4, 2, red).fill(2, 4, 4, 2, green));
    CHECK_DRAWS(scene, 1);
}

CASE(draws, free_order_groups_across_neighbouring_states_but_not_past_an_ordered_job) {
    Scene scene(16, 1);
    const kakan::Texture textures[] = {scene.make_texture(Picture(1, 1, red)),
                                       scene.make_texture(Picture(1, 1, green))};
    for (bool interrupt : {false, true}) {
        Picture expected(16, 1);
        scene.target(black);
        for (int x = 0; x < 16; x++) {
            scene.recorder.set_order(interrupt && x == 8 ? KAKAN_ORDER_RECORDED : KAKAN_ORDER_FREE);
            scene.recorder.set_texture(scene.u_texture, textures[x % 2]);
            scene.rect(x / 2 % 2 ? scene.quad : scene.other, x, 0, 1, 1, white);
            expected.at(x, 0) = x % 2 ? green : red;
        }
        CHECK_SAME(scene.frame(), expected);
        CHECK_DRAWS(scene, interrupt ? 9 : 4);
    }
}

CASE(draws, a_material_that_is_set_again_and_again_is_kept_once_and_never_mistaken_for_another) {
    Scene scene(64, 64);
    const auto shader =
        scene.make_shader("attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
                          "uniform vec4 u_color; void main() { gl_FragColor = u_color; }");
    const kakan_uniform u_color = scene.context.uniform("u_color");
    const auto frame = [&](int colors) {
        Picture expected(64, 64);
        scene.target(black);
        scene.recorder.set_shader(shader);
        scene.recorder.set_order(KAKAN_ORDER_FREE);
        for (int at = 0; at < 4096; at++) {
            const bool keeps_blue = at % 7 == 0;
            const Color color{uint8_t(at % colors), uint8_t(at % colors >> 8), 255, 255};
            scene.recorder.set_color_mask(keeps_blue && colors > 5 ? KAKAN_KEEP_BLUE : 0);
            scene.recorder.set_uniform(u_color, KAKAN_UNIFORM_VEC4, color.floats().data());
            scene.rect(at % 64, at / 64, 1, 1, white);
            expected.at(at % 64, at / 64) = {color.r, color.g, uint8_t(keeps_blue && colors > 5 ? 0 : 255),
                                             255};
        }
        CHECK_SAME(scene.frame(), expected);
        return scene.stats().heap_bytes;
    };
    frame(1), frame(1);
    const uint64_t with_one = frame(1), with_five = frame(5);
    const bool lifts = scene.stats().lifted_jobs > 0;
    CHECK_DRAWS(scene, lifts ? 1 : 5);
    frame(6);
    CHECK_DRAWS(scene, lifts ? 2 : 12);
    frame(4096);
    // With no merging, each change of colour takes a block of uniforms.
    if (scene.merges()) CHECK(with_five < with_one + 4096 * 200);
}

CASE(draws, a_warm_up_compiles_what_the_jobs_need_and_changes_no_pixel) {
    Scene scene(4, 4);
    scene.target(blue);
    scene.rect(0, 0, 1, 1, white);
    const Picture before = scene.frame();
    const auto texture = scene.make_texture(Picture(1, 1, red));
    const auto frame = [&](uint32_t flags) {
        auto desc = kakan::desc<kakan_target_desc>();
        desc.flags = flags | KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
        scene.recorder.new_target(desc);
        scene.recorder.set_camera(nullptr, pixels(4, 4).data());
        scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
        scene.show(texture);
        const uint64_t compiled = scene.stats().compilations;
        const Picture picture = scene.frame();
        return std::pair{picture, scene.stats().compilations - compiled};
    };
    const auto [unchanged, ahead] = frame(KAKAN_TARGET_WARM_UP);
    CHECK_SAME(unchanged, before);
    CHECK(ahead >= 2);
    const auto [drawn, later] = frame(0);
    CHECK_SAME(drawn, Picture(4, 4, red));
    CHECK_EQ(later, 0);
}

CASE(draws, a_warm_up_leaves_a_restored_picture_of_several_samples_alone) {
    const uint32_t samples = std::min(Scene(1, 1).context.info().max_samples, 4u);
    Scene scene(4, 4, KAKAN_CONTEXT_RETAIN, [&](auto&, auto& surface) { surface.samples = samples; });
    const auto warm_up = [&] {
        auto desc = kakan::desc<kakan_target_desc>();
        desc.flags = KAKAN_TARGET_WARM_UP;
        scene.recorder.new_target(desc), scene.rect(0, 0, 4, 4, red);
    };
    scene.target(blue), scene.rect(0, 0, 1, 1, white);
    const Picture before = scene.frame();
    scene.context.save("smooth.kakan"), scene.reopen("smooth.kakan");
    warm_up();
    CHECK_SAME(scene.frame(), before);
    // A target that goes on from a warm-up shares its pass.
    warm_up(), scene.target(std::nullopt), scene.rect(0, 0, 4, 4, green);
    CHECK_SAME(scene.frame(), Picture(4, 4, green));
}

CASE(draws, a_warm_up_has_no_say_in_the_order_of_targets) {
    Scene scene(2, 2);
    const auto texture = scene.make_target(2, 2);
    auto warm_up = kakan::desc<kakan_target_desc>();
    warm_up.flags = KAKAN_TARGET_WARM_UP;
    warm_up.colors[0].texture = texture;
    scene.recorder.new_target(warm_up);
    scene.rect(0, 0, 2, 2, red);
    scene.target(black);
    scene.show(texture);
    scene.target(black, texture);
    scene.rect(0, 0, 2, 2, green);
    CHECK_SAME(scene.frame(), Picture(2, 2, green));

    scene.recorder.new_target(warm_up);
    scene.show(texture);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_TARGET_CYCLE, "samples the texture that it draws into");
}

CASE(draws, jobs_that_differ_in_the_states_matrix_keep_it_through_sorting_and_a_capture) {
    Scene scene(8, 1, KAKAN_CONTEXT_RETAIN);
    const auto record = [&](uint32_t order) {
        scene.target(black);
        scene.recorder.set_order(order);
        scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        for (int x = 0; x < 8; x++) {
            const kakan::Pushed pushed(scene.recorder);
            Matrix matrix = place(float(x), 0, float(8 - x), 1, float(x) / 10);
            // One is not affine, and yet the same.
            for (float& number : matrix) number *= x == 5 ? 2.0f : 1.0f;
            scene.recorder.set_matrix(matrix.data());
            const auto value = Color{uint8_t(30 * x), 99, 0, 255}.floats();
            scene.recorder.draw(scene.quad, nullptr, x == 7 ? nullptr : value.data());
        }
    };
    record(KAKAN_ORDER_BACK_TO_FRONT);
    CHECK_SAME(scene.frame(), Picture(8, 1, {0, 99, 0, 255}));
    Picture expected(8, 1, white);
    for (int x = 0; x < 7; x++) expected.at(x, 0) = {uint8_t(30 * x), 99, 0, 255};
    record(KAKAN_ORDER_RECORDED);
    scene.context.capture("steps.kakan");
    CHECK_SAME(scene.frame(), expected);
    scene.reopen("steps.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
}

CASE(draws, jobs_sort_by_depth_or_key) {
    Scene scene(1, 1);
    const Color colors[] = {red, green, blue};
    const float distances[] = {3, 2, 5}, keys[] = {7, -1, 0};
    const Matrix projections[] = {perspective(0.01f, 1, 10),
                                  {100, 0, 0, 0, 0, 100, 0, 0, 0, 0, -0.1f, 0, 0, 0, 0, 1}};
    for (const Matrix& projection : projections) {
        for (auto [order, last] : {std::pair{KAKAN_ORDER_BACK_TO_FRONT, green},
                                   {KAKAN_ORDER_FRONT_TO_BACK, blue},
                                   {KAKAN_ORDER_BY_KEY, red}}) {
            scene.target(black);
            scene.recorder.set_camera(nullptr, projection.data());
            scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
            scene.recorder.set_order(order);
            for (int i : {2, 1, 0, 2, 1, 0}) {
                // Red's distance is in its state's matrix, and the others' in their jobs'.
                const Matrix far = place(-0.5f, -0.5f, 1, 1, -distances[i]);
                const auto value = colors[i].floats();
                scene.recorder.set_matrix(i == 0 ? far.data() : nullptr);
                auto job = kakan::desc<kakan_job_desc>();
                job.visual = scene.quad, job.transform = i == 0 ? nullptr : far.data();
                job.values = value.data(), job.value_count = 1, job.sort_key = keys[i];
                scene.recorder.new_job(job);
                if (i == 1 && order == KAKAN_ORDER_BY_KEY)
                    scene.recorder.draw(scene.quad, far.data(), value.data());
            }
            CHECK_EQ(scene.frame().at(0, 0), last);
            CHECK_DRAWS(scene, 1);
        }
    }
}

CASE(draws, the_bulk_call_reads_the_hosts_own_structs) {
    Scene scene(4, 1);
    struct Object {
        float key;
        Matrix transform;
        int hit_points;
        std::array<float, 4> color;
    };
    const Object objects[] = {{2, place(0, 0, 2, 1), 9, red.floats()},
                              {1, place(0, 0, 3, 1), 9, green.floats()},
                              {0, place(0, 0, 4, 1), 9, blue.floats()}};
    const uint32_t stride = sizeof(Object);
    scene.target(black);
    scene.recorder.set_order(KAKAN_ORDER_BY_KEY);
    scene.recorder.new_jobs({sizeof(kakan_bulk_desc), 3, scene.quad, 1, stride, stride, stride,
                             objects->transform.data(), objects->color.data(), &objects->key, 0, 0, 0, 0, 0,
                             0});
    CHECK_SAME(scene.frame(), Picture(4, 1, red).fill(2, 0, 1, 1, green).fill(3, 0, 1, 1, blue));

    const Matrix packed[] = {place(0, 0, 1, 1), place(2, 0, 1, 1)};
    scene.target(black);
    scene.recorder.new_jobs({sizeof(kakan_bulk_desc), 2, scene.quad, 0, 0, 0, 0, packed->data(), nullptr,
                             nullptr, 0, 0, 0, 0, 0, 0});
    CHECK_SAME(scene.frame(), Picture(4, 1, black).fill(0, 0, 1, 1, white).fill(2, 0, 1, 1, white));
    CHECK_DRAWS(scene, 1);
}

CASE(draws, scissor_viewport_and_facing_agree_on_the_surface_and_in_textures) {
    Scene scene(8, 8);
    const auto texture = scene.make_target(8, 8);
    for (kakan_texture color : {kakan_texture{}, texture.handle()}) {
        scene.target(black, color);
        scene.recorder.set_scissor(kakan_rect{-5, -5, 7, 6});
        scene.rect(0, 0, 8, 8, red);
        scene.recorder.set_scissor({});
        scene.recorder.set_viewport(kakan_rect{4, 2, 8, 2});
        scene.rect(0, 0, 2, 4, green);
        scene.recorder.set_viewport({});
        scene.recorder.set_cull(KAKAN_CULL_BACK);
        scene.rect(0, 7, 1, 1, blue);
        scene.rect(2, 7, -1, 1, white);
        scene.recorder.set_cull(KAKAN_CULL_FRONT);
        scene.rect(2, 7, 1, 1, white);
        scene.rect(4, 7, -1, 1, yellow);
    }
    const Picture expected = Picture(8, 8, black)
                                 .fill(0, 0, 2, 1, red)
                                 .fill(4, 2, 2, 1, green)
                                 .fill(0, 7, 1, 1, blue)
                                 .fill(3, 7, 1, 1, yellow);
    CHECK_SAME(scene.frame(), expected);
    CHECK_SAME(scene.read(texture, 8, 8), expected);
}

CASE(draws, a_steady_frame_allocates_nothing_and_never_waits_for_the_device) {
    Scene scene(16, 16);
    const auto texture = scene.make_target(16, 16);
    const std::vector<uint32_t> kinds(64 * 64, 1);
    const kakan::Tilemap map(scene.context, kakan_tilemap_desc{sizeof(kakan_tilemap_desc), 64, 64, 0, 0, 0,
                                                               kinds.data(), nullptr, nullptr, nullptr});
    kakan_stats before{};
    for (int frame = 0; frame < 30; frame++) {
        if (frame == 6) before = scene.stats();
        scene.target(black);
        scene.show(texture);
        scene.recorder.set_camera(look({8, 3, 8}, 0, 1.5f).data(), perspective(0.5f, 1, 10).data());
        scene.recorder.draw(map);
        scene.target(black, texture);
        for (int i = 0; i < 400; i++) {
            const kakan::Pushed pushed(scene.recorder);
            scene.recorder.set_order(uint32_t(i / 100));
            scene.recorder.set_matrix(place(float(frame), 0, 1, 1).data());
            scene.rect(i % 3 ? scene.quad : scene.other, i % 16, 0, 1, 1, red);
        }
        scene.context.submit({scene.recorder});
        CHECK(scene.context.render());
        CHECK(!scene.context.poll() && !scene.context.render());
    }
    const kakan_stats after = scene.stats();
    CHECK(before.heap_allocations > 0 && after.jobs == 402);
    CHECK_EQ(after.heap_allocations, before.heap_allocations);
    CHECK_EQ(after.device_waits, before.device_waits);
    CHECK_EQ(after.uploaded_bytes, before.uploaded_bytes);
    scene.read();
    CHECK_EQ(scene.stats().device_waits, before.device_waits + 1);
}
