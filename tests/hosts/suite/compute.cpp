// Compute shaders, with their buffers and images.

#include "compute.hpp"

namespace {

const std::string one_item = "layout(local_size_x = 1) in;\n";

std::string failure_of(Scene& scene, const std::string& source) {
    try {
        const kakan::Shader shader = make_compute(scene, source);
        scene.context.flush(), shader.check_state();
    } catch (const kakan::Error& error) {
        return scene.take_faults(), error.what();
    }
    return "it compiled";
}

kakan_device_desc device_of(uint32_t kind) {
    return with<kakan_device_desc>([&](auto& d) { d.backend = kind; });
}

} // namespace

CASE(draws, compute_is_there_on_the_new_tiers_and_refused_by_name_on_the_old) {
    Scene scene(1, 1);
    const bool is_old = backend == KAKAN_BACKEND_GL21 || backend == KAKAN_BACKEND_GLES2;
    CHECK_EQ(scene.has(KAKAN_FEATURE_COMPUTE), !is_old);
    if (!is_old) return;
    const char* const name = "KAKAN_FEATURE_COMPUTE";
    CHECK_THROWS(make_buffer(scene, {1}), KAKAN_ERROR_UNSUPPORTED, name);
    CHECK_THROWS(make_image(scene, 1, 1), KAKAN_ERROR_UNSUPPORTED, name);
    CHECK_THROWS(make_compute(scene, one_item + "void main() {}"), KAKAN_ERROR_UNSUPPORTED, name);
    CHECK_THROWS(start_compute(scene), KAKAN_ERROR_UNSUPPORTED, name);
    scene.target();
    CHECK_THROWS(add_job_with(scene, scene.quad, [](auto& d) { d.instance_count = 2; }),
                 KAKAN_ERROR_UNSUPPORTED, name);
    scene.recorder.reset(), check_still_works(scene);
}

CASE(computes, dispatches_run_in_order_with_their_groups_uniforms_and_values) {
    Scene scene(1, 1);
    const kakan::Shader number = make_compute(scene, R"(#version 430
        layout(local_size_x = 2, local_size_y = 1) in;
        layout(std430, binding = 5) buffer Numbers { uint numbers[]; };
        void main() {
            uvec3 id = gl_GlobalInvocationID;
            numbers[id.x + 2u * id.y + 4u * id.z] = 100u * id.z + 10u * id.y + id.x;
        })");
    const kakan::Shader scale = make_compute(scene, R"(#version 310 es
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Numbers { uint all_of[]; } numbers;
        uniform int u_factor;
        void main() {
            uint at = gl_LocalInvocationIndex;
            numbers.all_of[at] = numbers.all_of[at] * uint(u_factor) + uint(kakan_value().x);
        })");
    const kakan::Buffer numbers = make_buffer(scene, Words(9, 7));
    start_compute(scene), give(scene, "Numbers", numbers);
    dispatch(scene, number, 1, 2, 2);
    for (const int factor : {2, 3}) {
        const float added[] = {float(factor) + 2, 0, 0, 0};
        scene.recorder.set_uniform(scene.context.uniform("u_factor"), KAKAN_UNIFORM_INT, &factor);
        scene.recorder.draw(scale, nullptr, added);
    }
    scene.frame();
    // Each is (n * 2 + 4) * 3 + 5.
    CHECK_WORDS(numbers, 17, 23, 77, 83, 617, 623, 677, 683, 7);
    CHECK_HAS(scene.context.explain(), "dispatch");
    const auto variables = scale.variables();
    CHECK(std::any_of(variables.begin(), variables.end(), [](const kakan_shader_variable& each) {
        return each.kind == KAKAN_VARIABLE_BUFFER && each.name == std::string("Numbers");
    }));
}

CASE(computes, a_group_shares_memory_and_groups_share_atomics) {
    Scene scene(1, 1);
    const kakan::Shader sum = make_compute(scene, R"(
        layout(local_size_x = 64) in;
        readonly buffer Terms { uint terms[]; };
        buffer Total { uint total; uint counted; };
        buffer Unused { uint needs_no_buffer; };
        shared uint partial[64];
        void main() {
            uint own = gl_LocalInvocationIndex;
            partial[own] = terms[gl_GlobalInvocationID.x];
            for (uint reach = 32u; reach > 0u; reach /= 2u) {
                memoryBarrierShared();
                barrier();
                if (own < reach) partial[own] += partial[own + reach];
            }
            if (own == 0u) atomicAdd(total, partial[0]), counted = uint(terms.length());
        })");
    Words terms(6400);
    for (uint32_t at = 0; at < terms.size(); at++) terms[at] = at + 1;
    const kakan::Buffer given = make_buffer(scene, terms), total = make_buffer(scene, {0, 0});
    start_compute(scene), give(scene, "Terms", given), give(scene, "Total", total), dispatch(scene, sum, 100);
    scene.frame();
    CHECK_WORDS(total, 6400 * 6401 / 2, 6400);
}

CASE(computes, a_write_reaches_later_frames_and_a_read_back_has_the_frame_before_it) {
    Scene scene(4, 1);
    Simulation simulation(scene);
    simulation.record(), scene.context.submit({scene.recorder});
    const kakan::Readback first(simulation.arguments, 4, 4);
    const uint32_t three = 3;
    simulation.count.write(0, &three, 4);
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), simulation.after(1));
    CHECK_SAME(simulation.frame(), simulation.after(4));
    while (!first.get()) scene.context.flush();
    CHECK(first.get()->pixels == (std::vector<uint8_t>{1, 0, 0, 0}));
    CHECK_THROWS(simulation.count.write(2, &three, 4), KAKAN_ERROR_OUT_OF_RANGE, "\"count\"");
    CHECK_THROWS(words_of(simulation.count, 2), KAKAN_ERROR_OUT_OF_RANGE, "4 bytes");
    CHECK_THROWS(kakan::Readback(simulation.count, 0xffffffff, 2), KAKAN_ERROR_OUT_OF_RANGE, "4 bytes");
}

CASE(computes, a_dispatch_samples_what_was_drawn_and_a_draw_what_it_stored) {
    Scene scene(4, 2);
    const kakan::Shader invert = make_compute(scene, R"(
        layout(local_size_x = 2, local_size_y = 2) in;
        uniform sampler2D u_texture;
        layout(rgba8) uniform image2D u_image;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageStore(u_image, at, vec4(1.0 - texelFetch(u_texture, at, 0).rgb, 1.0));
        })");
    const kakan::Texture drawn = scene.make_target(4, 2), stored = make_image(scene, 4, 2);
    // In the reverse of the order that they need.
    scene.target(), scene.show(stored);
    start_compute(scene), scene.recorder.set_texture(scene.u_texture, drawn);
    scene.recorder.set_image(scene.context.uniform("u_image"), stored), dispatch(scene, invert, 2);
    scene.target(black, drawn), scene.rect(0, 0, 1, 1, blue), scene.rect(3, 1, 1, 1, green);
    const Picture expected = Picture(4, 2, white).fill(0, 0, 1, 1, yellow).fill(3, 1, 1, 1, magenta);
    CHECK_SAME(scene.frame(), expected);
    CHECK_SAME(scene.read(stored, 4, 2), expected);
}

CASE(computes, an_image_of_each_shape_is_stored_into_and_its_mips_follow) {
    Scene scene(1, 1);
    const kakan_uniform u_image = scene.context.uniform("u_image");
    for (const auto& [kind, type] : {std::pair{KAKAN_TEXTURE_KIND_ARRAY, "uimage2DArray"},
                                     {KAKAN_TEXTURE_KIND_3D, "uimage3D"},
                                     {KAKAN_TEXTURE_KIND_CUBE, "uimageCube"}}) {
        const kakan::Shader add =
            make_compute(scene, text(one_item, "layout(r32ui) uniform ", type, R"( u_image;
            void main() {
                ivec3 at = ivec3(gl_GlobalInvocationID);
                imageStore(u_image, at, imageLoad(u_image, at) + uint(at.x + 10 * at.y + 100 * at.z));
            })"));
        const kakan::Texture image(scene.context, with<kakan_texture_desc>([&, kind = kind](auto& d) {
                                       d.width = d.height = 4, d.layers = 6, d.mips = 2,
                                       d.kind = uint32_t(kind);
                                       d.format = KAKAN_FORMAT_R32_UINT, d.flags = KAKAN_TEXTURE_STORAGE;
                                   }));
        start_compute(scene), scene.recorder.set_image(u_image, image, 1);
        dispatch(scene, add, 2, 2, 3), dispatch(scene, add, 2, 2, 3), scene.frame();
        Words words(4);
        image.read(words.data(), 16, 0, {1, 2});
        CHECK_EQ(listed(words), listed({400, 402, 420, 422}));
    }
    const kakan::Shader dot = make_compute(scene, one_item + R"(layout(rgba8) uniform image2D u_image;
        void main() { imageStore(u_image, ivec2(0), vec4(1.0)); })");
    const kakan::Texture mipped = make_image(scene, 2, 2, KAKAN_FORMAT_RGBA8, KAKAN_TEXTURE_GENERATE_MIPS);
    start_compute(scene), scene.recorder.set_image(u_image, mipped), dispatch(scene, dot), scene.frame();
    Color mean{};
    mipped.read(&mean, 4, 0, {1, 0});
    CHECK_NEAR(mean, (Color{64, 64, 64, 64}));
}

CASE(computes, a_subscript_past_the_end_reaches_the_last_element) {
    Scene scene(1, 1);
    const kakan::Shader stray = make_compute(scene, one_item + R"(
        struct Pair { uint words[2]; };
        buffer Indices { int indices[]; };
        buffer Pairs { uint fixed_size[2]; Pair pairs[]; };
        #define FIRST(at) pairs[at].words[0]
        void main() {
            fixed_size[indices[0]] = 1u;
            FIRST(indices[indices[0]]) = 2u;
            pairs[0].words[indices[1]] = 3u;
        })");
    const kakan::Buffer indices = make_buffer<int32_t>(scene, {1 << 28, -5}),
                        pairs = make_buffer(scene, Words(6));
    start_compute(scene), give(scene, "Indices", indices), give(scene, "Pairs", pairs),
        dispatch(scene, stray);
    scene.frame();
    CHECK_WORDS(pairs, 0, 1, 0, 3, 2, 0);
}

CASE(computes, a_dispatch_takes_its_groups_from_a_buffer_up_to_the_limit) {
    Scene scene(1, 1);
    const kakan::Shader plan = make_compute(scene, one_item + R"(buffer Groups { uint groups[]; };
        void main() { groups[1] = 3u, groups[2] = 2u, groups[3] = 1u; })");
    const kakan::Shader count =
        make_compute(scene, one_item + "buffer Count { uint count; }; void main() { atomicAdd(count, 1u); }");
    const kakan::Buffer groups = make_buffer(scene, {0, 0, 0, 0, 0xffffffff, 1, 1}),
                        total = make_buffer(scene, {0});
    start_compute(scene), give(scene, "Groups", groups), give(scene, "Count", total), dispatch(scene, plan);
    for (const uint32_t offset : {4u, 16u, 0u, 20u})
        add_job_with(scene, count, [&](auto& d) { d.argument_buffer = groups, d.argument_offset = offset; });
    scene.frame();
    CHECK_WORDS(total, 6 + KAKAN_MAX_GROUPS);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_OUT_OF_RANGE), "argument_buffer");
}

CASE(computes, a_frame_that_is_shown_again_does_not_step_again) {
    Scene scene(5, 1);
    Simulation simulation(scene);
    for (int steps = 1; steps <= 2; steps++) {
        CHECK_SAME(simulation.frame(), simulation.after(steps));
        CHECK(scene.context.repeat());
        CHECK_SAME(scene.redraw(), simulation.after(steps));
        scene.context.explain();
        CHECK_WORDS(simulation.count, uint32_t(steps));
    }
}

CASE(computes, a_warm_up_compiles_and_runs_nothing) {
    Scene scene(1, 1);
    const kakan::Shader count =
        make_compute(scene, one_item + "buffer Count { uint count; }; void main() { count++; }");
    const kakan::Buffer total = make_buffer(scene, {0});
    start_compute(scene, KAKAN_TARGET_WARM_UP), give(scene, "Count", total), dispatch(scene, count),
        scene.frame();
    CHECK_WORDS(total, 0);
}

CASE(computes, a_deferred_dispatch_runs_once_when_its_turn_comes) {
    Scene scene(1, 1);
    const kakan::Shader count =
        make_compute(scene, one_item + "buffer Count { uint count; }; void main() { atomicAdd(count, 1u); }");
    const kakan::Buffer total = make_buffer(scene, {0});
    start_compute(scene), give(scene, "Count", total);
    add_job_with(scene, count, [](auto& d) { d.groups_x = 3, d.flags = KAKAN_JOB_DEFERRED; });
    scene.context.submit({scene.recorder}), scene.context.render();
    scene.context.run_deferred();
    CHECK(!scene.context.run_deferred());
    CHECK_WORDS(total, 3);
}

CASE(computes, a_snapshot_goes_on_from_what_the_gpu_has_worked_out) {
    Scene scene(5, 1, KAKAN_CONTEXT_RETAIN);
    Simulation simulation(scene);
    simulation.frame(), simulation.frame();
    simulation.record(), scene.context.submit({scene.recorder});
    scene.context.save("saved.kakan");
    scene.reopen("saved.kakan");
    CHECK_WORDS(simulation.count, 2);
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), simulation.after(3));
    CHECK_SAME(simulation.frame(), simulation.after(4));
}

CASE(computes, a_capture_starts_from_what_its_frame_found) {
    Scene scene(5, 1, KAKAN_CONTEXT_RETAIN);
    Simulation simulation(scene);
    simulation.frame();
    scene.context.capture("captured.kakan");
    CHECK_SAME(simulation.frame(), simulation.after(2));
    scene.reopen("captured.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), simulation.after(2));
    CHECK_SAME(scene.redraw(), simulation.after(2));
}

CASE(vulkan, a_simulation_goes_on_from_one_backend_to_the_next) {
    Scene scene(5, 1, KAKAN_CONTEXT_RETAIN);
    Simulation simulation(scene);
    int steps = 0;
    for (const uint32_t next : {KAKAN_BACKEND_GL, KAKAN_BACKEND_GLES, KAKAN_BACKEND_VULKAN}) {
        CHECK_SAME(simulation.frame(), simulation.after(++steps));
        scene.context.change_device(device_of(next));
        CHECK_SAME(scene.redraw(), simulation.after(steps));
    }
    // A lost device takes with it what shaders wrote, and leaves what the host did.
    const uint32_t one = 1;
    simulation.count.write(0, &one, 4), simulation.frame();
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST);
    CHECK_SAME(simulation.frame(), simulation.after(2));
    scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST);
}

CASE(computes, a_wrong_compute_shader_fails_with_its_line_and_its_cause) {
    Scene scene(1, 1);
    CHECK_HAS(failure_of(scene, one_item + "\nvoid main() { missing = 1; }"), "compute_source, line 3");
    CHECK_HAS(failure_of(scene, one_item + "uniform atomic_uint u_count; void main() {}"), "atomicAdd");
    CHECK_HAS(failure_of(scene, one_item + "uniform image2D u_image; void main() {}"), "rgba8");
    CHECK_HAS(failure_of(scene, "layout(local_size_x = 1024, local_size_y = 1024) in; void main() {}"),
              "1024");
    CHECK_HAS(
        failure_of(scene, one_item + "buffer B { uint at; }; shared vec4 all_of[1 << 20];"
                                     "void main() { all_of[at].x = 1.0; at = uint(all_of[at + 1u].x); }"),
        "shared");
    check_still_works(scene);
}

CASE(computes, a_dispatch_with_a_wrong_input_is_dropped_by_name) {
    Scene scene(1, 1);
    const kakan::Shader shader = make_compute(scene, one_item + R"(
        buffer Pair { uvec4 pair[2]; };
        layout(r32f) uniform image2D u_image;
        void main() { imageStore(u_image, ivec2(pair[1]), vec4(1.0)); })");
    const kakan::Buffer small = make_buffer(scene, {0}, "small"), pair = make_buffer(scene, Words(8));
    const kakan::Texture colors = make_image(scene, 1, 1), plain = scene.make_target(1, 1);
    const kakan::Texture right = make_image(scene, 1, 1, KAKAN_FORMAT_R32F);
    const auto record = [&](kakan_buffer buffer, kakan_texture image) {
        start_compute(scene), give(scene, "Pair", buffer);
        scene.recorder.set_image(scene.context.uniform("u_image"), image), dispatch(scene, shader);
    };
    const auto dropped = [&](kakan_status status) {
        return scene.frame(), scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, status);
    };
    record({}, right);
    CHECK_HAS(dropped(KAKAN_ERROR_MISSING_TEXTURE), "`Pair`");
    record(small, right);
    CHECK_HAS(dropped(KAKAN_ERROR_OUT_OF_RANGE), "`Pair` takes at least");
    record(pair, colors);
    CHECK_HAS(dropped(KAKAN_ERROR_UNIFORM_TYPE), "`u_image`");
    record(pair, plain);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_INVALID_VALUE, "KAKAN_TEXTURE_STORAGE");
    scene.recorder.reset(), scene.target(), dispatch(scene, shader);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_WRONG_KIND, "KAKAN_TARGET_COMPUTE");
    scene.recorder.reset(), scene.target(), scene.recorder.set_shader(shader), scene.rect(0, 0, 1, 1, red);
    CHECK_HAS(dropped(KAKAN_ERROR_WRONG_KIND), "compute");
    check_still_works(scene);
}

CASE(null, buffers_and_dispatches_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const kakan::Shader empty = make_compute(scene, one_item + "void main() {}");
    const kakan::Buffer arguments = make_buffer(scene, Words(5));
    const auto groups = [&](uint32_t count) { start_compute(scene), dispatch(scene, empty, 1, count); };
    const auto draws = [&](uint32_t count) {
        scene.target();
        add_job_with(scene, scene.quad,
                     [&](auto& d) { d.argument_buffer = arguments, d.argument_count = count; });
    };
    check_exact(scene, {{65535, "groups_y is 65536", groups}, {65535, "argument_count is 65536", draws}});
    const auto bytes = [&](uint32_t count) {
        kakan::Buffer(scene.context, with<kakan_buffer_desc>([&](auto& d) { d.size = count; }));
    };
    check_refuses_one_more(scene, {{1 << 30, "over the limit of 1 GiB", bytes}});
    std::string blocks = one_item;
    for (int at = 0; at < 9; at++) blocks += text("buffer B", at, " { uint b", at, "; };\n");
    CHECK_HAS(failure_of(scene, blocks + "void main() {}"), "`B8` is over the limit of 8 buffers");
}
