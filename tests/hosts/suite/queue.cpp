// The ordered queue, the lives of resources, events and threads.

#include "harness.hpp"

using namespace std::chrono_literals;

CASE(draws, an_edit_reaches_the_next_frame_and_never_an_earlier_one) {
    Scene scene(4, 4, 0, [](auto& context, auto&) { context.max_queued_frames = 3; });
    auto texture = scene.make_texture(Picture(4, 4, red));
    const kakan::Texture copies[] = {scene.make_target(4, 4), scene.make_target(4, 4),
                                     scene.make_target(4, 4)};
    const Picture patch = Picture(3, 2, green).fill(2, 0, 1, 2, magenta);
    for (int frame = 0; frame < 3; frame++) {
        scene.target(black, copies[frame]);
        scene.show(texture);
        const kakan_rect area = {frame, 1, 2, 2};
        if (frame > 0) texture.write(&area, patch.pixels.data(), 20, 12);
        scene.context.submit({scene.recorder});
    }
    texture = {};
    while (scene.context.render()) {
    }
    for (int frame = 0; frame < 3; frame++)
        CHECK_SAME(scene.read(copies[frame], 4, 4),
                   Picture(4, 4, red).fill(1, 1, frame ? frame + 1 : 0, 2, green));
}

CASE(draws, a_frame_keeps_what_it_uses_and_can_be_shown_again) {
    Scene scene(2, 2);
    CHECK(!scene.context.repeat());
    auto texture = scene.make_texture(Picture(2, 2, {40, 0, 0, 255}));
    auto mesh = scene.make_quad();
    const auto side = scene.make_target(2, 2);
    for (kakan_texture color : {kakan_texture{}, side.handle()}) {
        scene.target(std::nullopt, color);
        scene.recorder.set_blend(KAKAN_BLEND_ADD);
        scene.recorder.set_texture(scene.u_texture, texture);
        scene.rect(mesh, 0, 0, 2, 2, white);
    }
    CHECK_EQ(+scene.frame().at(0, 0).r, 40);
    texture.write(nullptr, Picture(2, 2, green).pixels.data(), 16);
    CHECK(scene.context.repeat());
    texture.write(nullptr, Picture(2, 2, {40, 0, 0, 255}).pixels.data(), 16);
    texture = {}, mesh = {};
    scene.context.flush();
    const auto in_their_place = std::pair(scene.make_texture(Picture(2, 2, green)), scene.make_quad());
    scene.context.flush();
    CHECK(scene.context.repeat());
    CHECK_EQ(scene.read().at(0, 0), (Color{40, 0, 0, 0}));
    // A new size clears the picture, so the frame must be drawn again.
    for (const uint32_t length : {3, 2}) scene.context.surface().resize(length, length);
    scene.context.flush();
    CHECK(scene.context.repeat());
    CHECK_EQ(scene.read().at(0, 0), (Color{40, 0, 0, 0}));
    CHECK_EQ(+scene.read(side, 2, 2).at(0, 0).r, 40);
}

CASE(draws, resources_that_come_and_go_leave_memory_flat) {
    Scene scene(8, 8);
    kakan_stats early{};
    for (int round = 0; round < 200; round++) {
        const Color color = {uint8_t(round), 9, 9, 255};
        const auto texture = scene.make_texture(Picture(8, 8, color)), target = scene.make_target(8, 8);
        const auto mesh = scene.make_quad();
        scene.target(black, target);
        scene.recorder.set_texture(scene.u_texture, texture);
        scene.rect(mesh, 0, 0, 8, 8, white);
        scene.target(black);
        scene.show(target);
        scene.context.submit({scene.recorder});
        scene.context.render();
        if (round % 50 != 49) continue;
        CHECK_EQ(scene.read().at(7, 7), color);
        if (round == 49) early = scene.stats();
        CHECK_EQ(scene.stats().gpu_bytes, early.gpu_bytes);
        CHECK_EQ(scene.stats().resources, 6);
        CHECK(scene.stats().heap_bytes < early.heap_bytes + 8192);
    }
}

CASE(vulkan, a_burst_of_resizes_does_not_pile_up_old_back_buffers) {
    Scene scene(1, 1);
    for (uint32_t step = 0; step < 100; step++) scene.context.surface().resize(1000 + step, 1000);
    scene.context.submit({scene.recorder});
    scene.context.render();
    // Each is about 8 MB.
    CHECK(scene.stats().gpu_bytes < 200'000'000);
}

CASE(null, retain_keeps_each_resources_current_bytes) {
    for (uint32_t flags : {0, KAKAN_CONTEXT_RETAIN}) {
        Scene scene(1, 1, flags);
        scene.context.flush();
        const uint64_t base = scene.stats().retained_bytes;
        CHECK_EQ(base, flags ? 2 * (32 + 12) : 0);
        auto texture = scene.make_texture(Picture(4, 4, red));
        const kakan_rect area = {3, 2, 1, 1};
        texture.write(&area, &green, 4);
        // The null backend has no pixels of its own to give back.
        CHECK_SAME(scene.read(texture, 4, 4),
                   flags ? Picture(4, 4, red).fill(3, 2, 1, 1, green) : Picture(4, 4));
        CHECK_EQ(scene.stats().retained_bytes, flags ? base + 64 : 0);
        texture = {};
        scene.context.flush();
        CHECK_EQ(scene.stats().retained_bytes, base);
    }
}

CASE(null, a_resource_is_pending_and_then_ready_with_an_event) {
    Scene scene(1, 1);
    scene.context.flush();
    scene.context.set_event_callback(nullptr, nullptr);
    const auto mesh = scene.make_quad();
    CHECK(mesh.state() == KAKAN_RESOURCE_PENDING && !scene.context.poll());
    scene.context.flush();
    const kakan_event event = scene.context.poll().value();
    CHECK(mesh.state() == KAKAN_RESOURCE_READY && event.kind == KAKAN_EVENT_READY &&
          event.visual.id == mesh.handle().id);
    CHECK(!scene.context.poll());

    // One that is gone by then is no news.
    scene.make_quad();
    scene.context.flush();
    CHECK(!scene.context.poll());

    std::vector<kakan::Mesh> meshes(16390);
    for (auto& each : meshes) each = scene.make_quad();
    scene.context.flush();
    CHECK_HAS(scene.context.poll().value().message, "6 events were lost");
}

CASE(null, a_full_queue_answers_busy_and_loses_nothing) {
    Scene scene(1, 1, 0, [](auto& context, auto&) { context.max_queued_mebibytes = 1; });
    scene.context.flush();
    const kakan_recorder recorder = scene.recorder;
    const auto record = [&](int jobs) {
        scene.target();
        while (jobs--) scene.recorder.draw(scene.quad);
    };
    for (int jobs : {1, 2}) record(jobs), scene.context.submit({recorder});
    record(3);
    // On the render thread it cannot wait, whatever the timeout.
    CHECK(!scene.context.try_submit(&recorder, 1, KAKAN_WAIT_FOREVER));
    std::thread([&] { CHECK(!scene.context.try_submit(&recorder, 1, 10)); }).join();
    std::thread waiter([&] { scene.context.submit({recorder}); });
    for (uint32_t jobs = 1; jobs <= 3; jobs++) {
        CHECK(scene.context.render(KAKAN_WAIT_FOREVER));
        CHECK_EQ(scene.stats().jobs, jobs);
    }
    waiter.join();

    // The render thread makes its own room for resource data, unless a frame is in the way.
    const Picture large(400, 400);
    for (int i = 0; i < 8; i++) scene.make_texture(large);
    CHECK(scene.stats().uploaded_bytes >= 7 * 400 * 400 * 4);
    scene.context.submit({recorder});
    const auto behind_the_frame = scene.make_texture(large);
    kakan_texture refused{};
    const kakan_texture_desc desc = {sizeof desc,         400,           400,    0, 0, 0, 0, 0, 0, 0,
                                     large.pixels.data(), 400 * 400 * 4, nullptr};
    CHECK_EQ(kakan_texture_create(scene.context, &desc, &refused), KAKAN_BUSY);
    CHECK(scene.context.render());
    CHECK_EQ(kakan_texture_create(scene.context, &desc, &refused), KAKAN_OK);
    kakan::check(kakan_texture_destroy(refused));
}

CASE(draws, resources_and_frames_come_from_other_threads) {
    Scene scene(2, 1);
    constexpr int frames = 60;
    const auto color = [](int frame, int side) { return Color{uint8_t(frame), uint8_t(side), 200, 255}; };
    std::thread logic([&] {
        kakan::Recorder recorders[2] = {kakan::Recorder(scene.context), kakan::Recorder(scene.context)};
        for (int frame = 0; frame < frames; frame++) {
            kakan::Texture textures[2];
            const auto record = [&](int side) {
                textures[side] = scene.make_texture(Picture(1, 1, color(frame, side)));
                recorders[side].new_target(kakan::desc<kakan_target_desc>());
                recorders[side].set_camera(nullptr, pixels(2, 1).data());
                recorders[side].set_texture(scene.u_texture, textures[side]);
                // The first covers both pixels, so the picture also shows the order of joining.
                recorders[side].draw(scene.quad, place(float(side), 0, 2, 1).data());
            };
            std::thread worker(record, 1);
            record(0);
            worker.join();
            scene.context.submit({recorders[0], recorders[1]});
        }
    });
    for (int frame = 0; frame < frames; frame++) {
        CHECK(scene.context.render(KAKAN_WAIT_FOREVER));
        CHECK_SAME(scene.read(), Picture(2, 1, color(frame, 0)).fill(1, 0, 1, 1, color(frame, 1)));
    }
    logic.join();
}

CASE(null, two_threads_on_one_recorder_lose_no_job) {
    Scene scene(1, 1);
    scene.target();
    const auto record = [&] {
        for (int i = 0; i < 300000; i++) scene.recorder.draw(scene.quad);
    };
    std::thread second(record);
    record();
    second.join();
    scene.frame();
    CHECK_EQ(scene.stats().instances, 600000);
    for (const kakan_event& fault : scene.take_faults()) CHECK_EQ(fault.status, KAKAN_ERROR_WRONG_THREAD);
}

CASE(null, destroying_a_context_frees_the_threads_that_are_using_it) {
    for (int round = 0; round < 40; round++) {
        Scene scene(1, 1);
        scene.context.flush();
        const kakan_context context = scene.context;
        const kakan_recorder recorder = scene.recorder, idle = kakan::Recorder(context).release();
        const auto until_stale = [](std::function<kakan_status()> call) {
            return std::thread([call] {
                for (kakan_status status; (status = call()) != KAKAN_ERROR_STALE_HANDLE;)
                    kakan::check(status);
            });
        };
        std::thread threads[] = {
            until_stale([&] {
                return kakan_target_new(recorder, nullptr, nullptr),
                       kakan_job_draw(recorder, scene.quad, nullptr, nullptr);
            }),
            round % 2 ? until_stale([&] { return kakan_frame_submit(context, &idle, 1, KAKAN_WAIT_FOREVER); })
                      : until_stale([&] { return kakan_frame_render(context, KAKAN_WAIT_FOREVER); }),
        };
        std::this_thread::sleep_for(round * 100us);
        scene.context = {};
        for (auto& thread : threads) thread.join();
        for (const kakan_event& fault : scene.take_faults()) CHECK_EQ(fault.status, KAKAN_ERROR_LEAK);
    }
}

CASE(null, unregistering_a_callback_waits_for_it_to_return) {
    static std::atomic<int> stage;
    static kakan_context context;
    Scene scene(1, 1);
    context = scene.context;
    scene.context.set_event_callback(
        [](const kakan_event*, void*) {
            CHECK_EQ(stage++, 0);
            CHECK_EQ(kakan_context_flush(context), KAKAN_OK);
            std::this_thread::sleep_for(200ms);
            stage++;
        },
        nullptr);
    std::thread render([&] { scene.context.flush(); });
    while (stage == 0) std::this_thread::yield();
    scene.context.set_event_callback(nullptr, nullptr);
    CHECK_EQ(stage.load(), 2);
    render.join();

    // From inside itself, there is nothing to wait for.
    scene.context.set_event_callback(
        [](const kakan_event*, void*) { stage++, kakan_event_set_callback(context, nullptr, nullptr); },
        nullptr);
    scene.context.flush();
    CHECK_EQ(stage.load(), 3);
}

CASE(draws, several_contexts_draw_in_turn_and_from_any_thread) {
    Scene first(2, 2);
    const auto draw = [](Scene& scene, Color color) {
        const auto texture = scene.make_texture(Picture(2, 2, color));
        scene.target(black);
        scene.show(texture);
        CHECK_SAME(scene.frame(), Picture(2, 2, color));
    };
    for (Color color : {red, green}) {
        Scene second(2, 2);
        draw(first, blue);
        draw(second, color);
        // The host's GL context stays with the host's thread.
        if (lends_gl) continue;
        std::thread other([&] { draw(second, yellow), draw(second, white); });
        draw(first, magenta);
        other.join();
    }
    draw(first, white);
}

CASE(null, a_read_whose_context_is_destroyed_meanwhile_writes_nothing) {
    for (int round = 0; round < 10; round++) {
        auto shape = kakan::desc<kakan_surface_desc>();
        shape.width = shape.height = 512;
        auto desc = kakan::desc<kakan_context_desc>();
        desc.backend = backend, desc.surface = &shape;
        kakan::Context context(desc);
        const kakan_surface surface = context.surface();
        std::vector<uint32_t> pixels(512 * 512, 1);
        std::atomic<bool> has_read{false};
        std::thread reader([&] {
            while (kakan_surface_read(surface, pixels.data(), pixels.size() * 4, 0) == KAKAN_OK)
                pixels[0] = 1, has_read = true;
        });
        while (!has_read) std::this_thread::yield();
        context = {};
        reader.join();
        CHECK_EQ(pixels[0], 1);
    }
}
