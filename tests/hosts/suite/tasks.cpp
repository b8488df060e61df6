// Deferred jobs and the host's tasks.

#include <mutex>
#include <set>

#include "cells.hpp"
#include "loop.hpp"
#include "world.hpp"

CASE(draws, deferred_jobs_keep_their_state_and_their_target_is_cleared_only_when_one_runs) {
    Scene scene(8, 1, KAKAN_CONTEXT_RETAIN);
    const kakan::Texture atlas = scene.make_target(8, 1);
    scene.target(magenta, atlas), scene.rect(0, 0, 0, 0, white), scene.frame();
    {
        const kakan::Mesh mesh = scene.make_quad();
        const kakan::Texture texture = scene.make_texture(Picture(1, 1, yellow));
        scene.target(blue, atlas);
        add_job(scene, mesh, KAKAN_JOB_DEFERRED, 1, 0, 0, {0, 0, 1, 1}, red);
        add_job(scene, mesh, KAKAN_JOB_DEFERRED, 2, 9, 0, {1, 0, 1, 1}, red);
        add_job(
            scene,
            scene.recorder.transient(transient_desc(mesh, {0, 0, 0, 2, 1.5f, 0}, std::vector<uint16_t>{})),
            KAKAN_JOB_DEFERRED, 3, 5, 0, {2, 0, 1, 1}, green);
        scene.recorder.set_matrix(place(3, 0, 1, 1).data()),
            scene.recorder.set_texture(scene.u_texture, texture);
        scene.recorder.set_scissor({{0, 0, 5, 1}});
        add_job(scene, mesh, KAKAN_JOB_DEFERRED, 1, 0, 0, {0, 0, 4, 1});
        scene.context.submit({scene.recorder});
    }
    CHECK(!scene.context.run_deferred() && scene.stats().deferred_groups == 3);
    CHECK(scene.context.cancel_deferred(2) && !scene.context.cancel_deferred(2));
    scene.context.render();
    CHECK_SAME(scene.read(atlas, 8, 1), Picture(8, 1, magenta));
    scene.context.save("deferred.kakan"), scene.reopen("deferred.kakan");

    // The simple loop runs one ticket with each frame, the highest priority first.
    scene.frame();
    CHECK_SAME(scene.read(atlas, 8, 1), Picture(8, 1, blue).fill(2, 0, 1, 1, green));
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEFERRED_DONE), 1);
    const uint64_t retained = scene.stats().retained_bytes;
    scene.context.set_event_callback(nullptr, nullptr);
    CHECK(scene.context.run_deferred(0));
    CHECK_SAME(scene.read(atlas, 8, 1),
               Picture(8, 1, blue).fill(0, 0, 1, 1, red).fill(2, 0, 1, 1, green).fill(3, 0, 2, 1, yellow));
    CHECK_EQ(take_events(scene, KAKAN_EVENT_DEFERRED_DONE).at(0).number, 1);
    CHECK(scene.stats().deferred_groups == 0 && scene.stats().retained_bytes < retained);
}

CASE(gl, a_deferred_job_that_has_lost_the_hosts_texture_is_reported_and_done_after_a_restore) {
    Scene scene(1, 1, KAKAN_CONTEXT_RETAIN | KAKAN_CONTEXT_QUIET);
    const kakan::Texture atlas = scene.make_target(1, 1), exported = scene.make_target(1, 1);
    auto native = kakan::desc<kakan_native_texture_desc>();
    native.width = native.height = 1, native.native = exported.gl_name();
    {
        const kakan::Texture borrowed = kakan::Texture::borrow(scene.context, native);
        scene.target(blue, atlas), scene.recorder.set_texture(scene.u_texture, borrowed);
        add_job(scene, scene.quad, KAKAN_JOB_DEFERRED, 7);
        scene.context.submit({scene.recorder});
    }
    scene.context.save("deferred.kakan"), scene.reopen("deferred.kakan");
    scene.context.render(), scene.context.run_deferred(), scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_STALE_HANDLE), "deferred jobs");
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEFERRED_DONE), 1);
}

CASE(draws, the_paced_loop_draws_300_deferred_thumbnails_over_its_idle_time) {
    Scene scene(20, 15);
    scene.context.configure_pacing(pacing(60));
    const kakan::Texture atlas = scene.make_target(20, 15);
    image_of(Picture(1, 1, white)).write("white.png");
    const kakan::Texture late(scene.context, file_desc("white.png", KAKAN_TEXTURE_IN_BACKGROUND));
    Picture expected(20, 15);
    scene.target(black, atlas), scene.recorder.set_texture(scene.u_texture, late);
    for (int at = 0; at < 300; at++) {
        expected.pixels[size_t(at)] = {uint8_t(at), uint8_t(at / 2), 0, 255};
        add_job(scene, scene.quad, KAKAN_JOB_DEFERRED, uint64_t(at), at % 3, 0, {at % 20, at / 20, 1, 1},
                expected.pixels[size_t(at)]);
    }
    const Logic logic(scene, [&](auto&) { return scene.target(), scene.show(atlas), true; });
    for (int frame = 0; scene.count_events(KAKAN_EVENT_DEFERRED_DONE) < 300; frame++)
        CHECK(frame < 3000), turn(scene);
    turn(scene);
    CHECK_SAME(scene.read(), expected);
}

CASE(own, a_world_can_be_deferred_also_with_nothing_in_view) {
    Scene scene(8, 8);
    const kakan::Texture map = scene.make_target(8, 8);
    kakan::World world(scene.context, world_desc(10, rings({1})));
    world.observe({{}, 5, 0, 5}), serve(world);
    for (const float pitch : {1.5f, -1.5f}) {
        scene.target(magenta, map);
        scene.recorder.set_camera(look({5, 12, 5}, 0, pitch).data(), perspective(0.5f, 0.5f, 500).data());
        add_job(scene, world, KAKAN_JOB_DEFERRED), scene.frame();
        CHECK(scene.context.run_deferred());
        CHECK_EQ(scene.read(map, 8, 8).count(magenta), pitch > 0 ? 0 : 64);
    }
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEFERRED_DONE), 2);
}

CASE(draws, a_task_runs_once_for_each_job_before_the_draws_and_its_edits_show_in_them) {
    Scene scene(2, 1);
    kakan::Texture texture = scene.make_texture(Picture(1, 1, red));
    std::vector<uint64_t> tickets;
    Task task(scene, [&, thread = std::this_thread::get_id()](const kakan_task_call& call) {
        const Color color{0, uint8_t(call.value[1] * 255), 0, 255};
        CHECK(std::this_thread::get_id() == thread && call.quality == 1);
        texture.write(nullptr, &color, 4), tickets.push_back(call.ticket);
        CHECK_EQ(kakan_frame_render(scene.context, 0), KAKAN_ERROR_WRONG_THREAD);
        CHECK_EQ(kakan_context_destroy(scene.context), KAKAN_ERROR_WRONG_THREAD);
    });
    kakan_job shared;
    kakan_job_desc job = job_desc(task, 0, 0);
    job.ticket = 1;
    scene.target(), scene.show(texture), scene.recorder.new_job(job, &shared);
    // This target has no other job, and so clears nothing.
    scene.target(blue), scene.recorder.share(shared), add_job(scene, task, KAKAN_JOB_SKIPPABLE, 2),
        add_job(scene, task, KAKAN_JOB_DEFERRED, 3);
    scene.context.submit({scene.recorder});
    scene.target(), scene.recorder.draw(task), scene.context.submit({scene.recorder});
    scene.context.render();
    CHECK_SAME(scene.read(), Picture(2, 1, green));
    scene.context.repeat(), scene.context.run_deferred();
    CHECK((tickets == std::vector<uint64_t>{1, 2, 3}));
    kakan::check(kakan_task_destroy(task.release()));
    scene.context.render();
    CHECK_EQ(tickets.size(), 3);
}

CASE(null, only_tasks_that_opt_in_run_on_workers_and_destroying_one_waits_for_it) {
    Scene scene(8, 8);
    scene.context.configure_pacing(pacing(60, 3));
    std::atomic<int> inside = 0, own_calls = 0;
    std::atomic<bool> may_end = false;
    const Task own(scene, [&, thread = std::this_thread::get_id()](auto&) {
        own_calls++, CHECK(std::this_thread::get_id() == thread);
    });
    Task shared(
        scene,
        [&](auto&) {
            inside++, eventually([&] { return may_end.load(); }), std::this_thread::sleep_for(20ms), inside--;
        },
        KAKAN_TASK_ANY_THREAD);
    std::thread destroyer([&] {
        eventually([&] { return inside == 3; });
        may_end = true, kakan::check(kakan_task_destroy(shared.release()));
        CHECK_EQ(inside.load(), 0);
    });
    scene.target();
    for (int at = 0; at < 3; at++) scene.recorder.draw(shared), scene.recorder.draw(own);
    scene.frame(), destroyer.join();

    // Skippable ones of both kinds, in one order of priority.
    const Task free(
        scene, [](auto&) { std::this_thread::sleep_for(100us); }, KAKAN_TASK_ANY_THREAD);
    const Logic logic(scene, [&](auto&) {
        scene.target();
        for (int at = 0; at < 12; at++) add_job(scene, at % 3 ? free : own, KAKAN_JOB_SKIPPABLE, 0, at);
        return true;
    });
    eventually([&] { return own_calls = 0, turn(scene).skipped_jobs == 0; });
    CHECK_EQ(own_calls.load(), 4);
}

CASE(null, a_task_that_replaces_itself_does_not_hold_up_its_destroy) {
    Scene scene(8, 8);
    std::atomic<bool> is_inside = false;
    Task task(scene, [&](const kakan_task_call& call) {
        is_inside = true, std::this_thread::sleep_for(30ms);
        const kakan_task_desc next{sizeof next, 0, [](auto*, void*) {}, nullptr, nullptr};
        kakan::check(kakan_task_replace(call.task, &next));
    });
    scene.target(), scene.recorder.draw(task);
    std::thread destroyer([&] {
        eventually([&] { return is_inside.load(); });
        kakan::check(kakan_task_destroy(task.release()));
    });
    scene.frame(), destroyer.join();
}

CASE(null, a_module_stays_until_its_task_and_its_loader_have_returned) {
    static std::atomic<bool> is_inside;
    kakan_api api;
    kakan::check(kakan_get_api(KAKAN_API_VERSION, sizeof api, &api));
    write_file("game.so", read_file(HOSTS "/libplugin1.so"));
    for (const bool is_task : {true, false}) {
        Scene scene(8, 8);
        kakan::Module module("game.so");
        int events = 0;
        module.find<int(const kakan_api*, kakan_context, int*)>("plugin_start")(&api, scene.context, &events);
        // The module sets it to null as the last thing that it does.
        void (*linger)() = [] { is_inside = true, std::this_thread::sleep_for(50ms); };
        const kakan_task_desc task{sizeof task, 0,
                                   module.find<void(const kakan_task_call*, void*)>("plugin_task"), &linger,
                                   nullptr};
        auto loader = kakan::desc<kakan_loader_desc>();
        loader.callback = module.find<void(const kakan_cell_request*, void*)>("plugin_load"),
        loader.user = &linger, loader.threads = 1;
        is_inside = false;
        std::thread closer([&] {
            eventually([] { return is_inside.load(); });
            module = {};
            CHECK(!linger);
        });
        kakan::World world(scene.context, world_desc(10, rings({0})));
        if (is_task)
            scene.target(), scene.recorder.draw(KAKAN_VISUAL(kakan::Task(scene.context, task).release())),
                scene.frame();
        else
            world.set_loader(&loader), world.observe({});
        closer.join();
    }
}

CASE(null, a_steady_turn_allocates_nothing) {
    Scene scene(8, 8);
    scene.context.configure_pacing(pacing(500, 2));
    const Task task(
        scene, [](auto&) {}, KAKAN_TASK_ANY_THREAD);
    const Logic logic(scene, [&](auto&) {
        scene.target(), scene.recorder.draw(task), scene.recorder.draw(task),
            add_job(scene, task, KAKAN_JOB_SKIPPABLE), add_job(scene, scene.quad, KAKAN_JOB_SKIPPABLE);
        return true;
    });
    eventually([&] {
        const uint64_t before = scene.stats().heap_allocations;
        for (int frame = 0; frame < 30; frame++) turn(scene);
        return scene.stats().heap_allocations == before;
    });
}
