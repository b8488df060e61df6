// The paced loop, with real threads and the real clock.

#include "loop.hpp"

#include <mutex>

#include "swap.hpp"
#include "world.hpp"

namespace {

constexpr Color blue_screen{0, 0, 170, 255};

kakan_timing turn_until(Scene& scene, uint32_t kind) {
    for (int turns = 0;; turns++) {
        CHECK(turns < 2000);
        if (const kakan_timing timing = turn(scene); timing.kind == kind) return timing;
    }
}

} // namespace

CASE(draws, a_stall_gives_replay_then_the_blue_screen_then_recovery) {
    Scene scene(320, 80);
    kakan_pacing_desc desc = pacing(200);
    desc.replay_ms = 10, desc.blue_screen_ms = 150;
    scene.context.configure_pacing(desc), scene.context.set_suspended(true);
    const kakan::Texture counter = scene.make_target(320, 80);
    kakan::Mesh mesh = scene.make_quad();
    kakan::Texture texture = scene.make_texture(Picture(1, 1, green));
    int calls = 0;
    const Task task(scene, [&](auto&) { calls++; });
    std::atomic<int> frames_left = 1;
    const Logic logic(scene, [&](auto&) {
        if (frames_left == 0) return false;
        scene.target(std::nullopt, counter), scene.recorder.set_blend(KAKAN_BLEND_ADD),
            scene.rect(0, 0, 320, 80, {10, 0, 0, 255});
        scene.target(red), scene.recorder.draw(task);
        if (mesh.handle().id)
            scene.recorder.set_texture(scene.u_texture, texture), scene.rect(mesh, 4, 4, 8, 8, white);
        else
            scene.rect(4, 4, 8, 8, yellow);
        return frames_left--, true;
    });
    turn_until(scene, KAKAN_SHOWN_FRAME);
    const Picture first = Picture(320, 80, red).fill(4, 4, 8, 8, green);
    CHECK_SAME(scene.read(), first);
    mesh = {}, texture = {};
    // Suspended, it is shown again for as long as it takes.
    for (const uint64_t start = kakan::now(); kakan::now() < start + 200000000;)
        CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_REPLAY);
    CHECK_SAME(scene.read(), first);
    CHECK(calls == 1 && scene.read(counter, 320, 80).at(0, 0).r == 10);

    scene.context.set_suspended(false);
    const uint64_t start = kakan::now();
    CHECK(turn_until(scene, KAKAN_SHOWN_BLUE_SCREEN).shown_time >= start + 150000000);
    const Picture screen = scene.read();
    CHECK(screen.count(white) > 500 && screen.count(blue_screen) + screen.count(white) == 320 * 80);
    // It counts the seconds.
    eventually([&] { return turn(scene), !scene.read().difference(screen).empty(); });
    frames_left = 1;
    turn_until(scene, KAKAN_SHOWN_FRAME);
    CHECK_SAME(scene.read(), Picture(320, 80, red).fill(4, 4, 8, 8, yellow));
    CHECK(scene.stats().replayed_frames > 0 && scene.stats().blue_screen_frames > 1 &&
          scene.count_events(KAKAN_EVENT_BLUE_SCREEN) == 1);
}

CASE(null, replay_and_the_blue_screen_can_each_be_turned_off) {
    Scene scene(8, 8);
    kakan_pacing_desc desc = pacing(100);
    desc.replay_ms = desc.blue_screen_ms = -1, scene.context.configure_pacing(desc);
    scene.target(red), scene.context.submit({scene.recorder});
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_FRAME);
    // Longer than the default for the blue screen.
    for (const uint64_t start = kakan::now(); kakan::now() < start + 600000000;)
        CHECK_EQ(scene.context.turn(), KAKAN_EMPTY);
    scene.target(red), scene.context.submit({scene.recorder});
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_FRAME);
    desc.replay_ms = 1, scene.context.configure_pacing(desc);
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_REPLAY);
    desc.replay_ms = -1, desc.blue_screen_ms = 1, scene.context.configure_pacing(desc);
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_BLUE_SCREEN);
}

CASE(null, the_time_that_replays_take_counts_as_silence) {
    Scene scene(8, 8);
    kakan_pacing_desc desc = pacing(100);
    desc.replay_ms = 1, desc.blue_screen_ms = 300, scene.context.configure_pacing(desc);
    scene.target(red), scene.context.submit({scene.recorder});
    // A slow machine only makes them fewer.
    for (int turns = 0; turn(scene).kind != KAKAN_SHOWN_BLUE_SCREEN; turns++) {
        CHECK(turns <= 7);
        std::this_thread::sleep_for(50ms);
    }
}

CASE(null, the_render_thread_does_not_wait_for_ever_for_its_own_turn) {
    Scene scene(8, 8);
    scene.target(red), scene.frame();
    CHECK(!scene.context.wait());
}

CASE(own, logic_is_woken_with_times_on_a_grid_and_each_frame_answers_its_own_wake_up) {
    Scene scene(8, 8);
    kakan_pacing_desc desc = pacing(100);
    desc.advance_margin_ms = 3, desc.replay_ms = 15, scene.context.configure_pacing(desc);
    std::vector<kakan_wake> wakes;
    {
        const Logic logic(scene, [&](const kakan_wake& wake) {
            // One late frame must not leave logic a frame ahead.
            if (wakes.size() == 5) std::this_thread::sleep_for(60ms);
            scene.target(), scene.rect(0, 0, 8, 8, {uint8_t(wake.display_time / 10000000), 0, 0, 255});
            return wakes.push_back(wake), true;
        });
        for (int frame = 0; frame < 12; frame++) turn_until(scene, KAKAN_SHOWN_FRAME);
        eventually([&] {
            const kakan_timing timing = turn_until(scene, KAKAN_SHOWN_FRAME);
            CHECK(timing.wake_time <= timing.arrival_time &&
                  timing.arrival_time <= timing.execute_start_time &&
                  timing.execute_end_time <= timing.shown_time);
            CHECK(timing.gpu_duration > 0 || backend == KAKAN_BACKEND_GLES2);
            return scene.read().at(0, 0).r == uint8_t(timing.predicted_time / 10000000);
        });
    }
    for (size_t at = 2; at < wakes.size(); at++) {
        const int64_t step = int64_t(wakes[at].display_time - wakes[at - 1].display_time),
                      ahead = int64_t(wakes[at].advance_time - wakes[at].display_time);
        CHECK(step > 0 && (step + 1000) % 10000000 < 2000 && (ahead + 3001000) % 10000000 < 2000);
    }
    CHECK(scene.stats().replayed_frames > 0 && !scene.context.timing(239));
}

CASE(own, logic_overlaps_the_frame_before_for_as_long_as_that_doubles_the_rate) {
    Scene scene(8, 8);
    scene.context.configure_pacing(pacing(20));
    std::atomic<bool> is_heavy = true;
    const auto work = [&] { std::this_thread::sleep_for(is_heavy ? 30ms : 0ms); };
    const Task task(scene, [&](auto&) { work(); });
    const Logic logic(scene, [&](const kakan_wake& wake) {
        scene.target(), scene.rect(0, 0, 8, 8, {uint8_t(wake.display_time / 50000000), 0, 0, 255});
        return scene.recorder.draw(task), work(), true;
    });
    // Says whether logic started on a frame before the last was drawn, once frames come at the full rate.
    const auto overlaps = [&]() -> std::optional<bool> {
        const kakan_timing timing = turn(scene);
        CHECK_EQ(+scene.read().at(0, 0).r, uint8_t(timing.predicted_time / 50000000));
        const std::optional<kakan_timing> last = scene.context.timing(1);
        if (!last || timing.missed || timing.predicted_time - last->predicted_time > 50100000)
            return std::nullopt;
        return timing.wake_time < last->execute_start_time;
    };
    eventually([&] { return overlaps() == true; });
    is_heavy = false;
    eventually([&] { return overlaps() == false; });

    kakan_pacing_desc desc = pacing(20);
    desc.flags = KAKAN_PACING_NO_OVERLAP, scene.context.configure_pacing(desc), is_heavy = true;
    eventually([&] { return turn(scene).period > 99000000; });
    for (int frame = 0; frame < 8; frame++) CHECK(turn(scene).period > 99000000);
}

CASE(own, threads_take_turns_to_render_and_any_of_them_destroys_the_context) {
    auto scene = std::make_unique<Scene>(8, 8);
    kakan::Texture texture = scene->make_target(8, 8);
    // Each frame adds to what all before it have drawn.
    int frames = 0;
    const auto draw = [&](int count) {
        while (count--) {
            scene->target(std::nullopt, texture), scene->recorder.set_blend(KAKAN_BLEND_ADD);
            scene->rect(0, 0, 8, 8, {1, 0, 0, 255});
            scene->target(), scene->show(texture);
            CHECK_EQ(+scene->frame().at(7, 7).r, ++frames);
        }
    };
    draw(5);
    for (int round = 0; round < 3; round++) std::thread(draw, 3).join(), draw(3);
    draw(40);
    std::thread([&] { texture = {}, scene.reset(); }).join();
}

CASE(null, either_side_can_stop_the_other_and_so_can_destroying_the_context) {
    Scene scene(8, 8);
    scene.context.configure_pacing(pacing(60));
    CHECK(!scene.context.wait(1));
    std::thread logic([&] { CHECK(scene.context.wait()), scene.context.set_stopped(true); });
    CHECK_EQ(scene.context.turn(), KAKAN_STOPPED);
    logic.join();
    CHECK(!scene.context.wait());
    scene.context.set_stopped(false);

    // A submit that waits for room.
    logic = std::thread([&] {
        kakan_status status;
        while ((status = kakan_frame_submit(scene.context, nullptr, 0, KAKAN_WAIT_FOREVER)) == KAKAN_OK) {
        }
        CHECK_EQ(status, KAKAN_STOPPED);
    });
    std::this_thread::sleep_for(20ms), scene.context.set_stopped(true), logic.join();
    scene.context.set_stopped(false);

    const kakan_context context = scene.context;
    logic = std::thread([&] {
        auto wake = kakan::desc<kakan_wake>();
        while (kakan_frame_wait(context, KAKAN_WAIT_FOREVER, &wake) == KAKAN_OK) {
        }
    });
    std::thread render([&] {
        while (kakan_frame_turn(context) != KAKAN_ERROR_STALE_HANDLE) {
        }
    });
    scene.quad = {}, scene.other = {};
    std::this_thread::sleep_for(80ms), scene.context = {};
    logic.join(), render.join();
}

CASE(null, under_overload_priorities_patience_and_the_quality_factor_hold) {
    Scene scene(8, 8);
    scene.context.configure_pacing(pacing(100, 1));
    std::atomic<bool> is_heavy = true;
    std::vector<Task> tasks;
    std::vector<int> runs(12), waits(12, 1);
    for (size_t at = 0; at < 12; at++) {
        tasks.emplace_back(scene, [&, at](auto&) {
            runs[at]++, waits[at] = 0, std::this_thread::sleep_for(is_heavy ? 2500us : 0us);
        });
        tasks[at].set_patience(at == 1 ? 0 : at == 2 ? 2 : 20);
    }
    const kakan::Texture texture = scene.make_target(8, 8);
    std::atomic<float> quality = 1;
    const Logic logic(scene, [&](const kakan_wake& wake) {
        scene.target(black, texture), scene.rect(0, 0, 1, 1, red);
        for (size_t at = 0; at < 12; at++)
            add_job(scene, tasks[at], at == 0 ? 0 : KAKAN_JOB_SKIPPABLE, 0, int(at), 0.05f);
        return quality = wake.quality, true;
    });
    uint64_t reported = 0;
    for (int frame = 1; frame <= 80; frame++) {
        const kakan_timing timing = turn(scene);
        const std::vector<kakan_skipped> skipped = scene.context.skipped();
        CHECK(runs[0] == frame && runs[1] == frame && scene.stats().targets == 1);
        CHECK_EQ(size_t(std::count(waits.begin(), waits.end(), 0)), 12 - skipped.size());
        for (const kakan_skipped& each : skipped)
            CHECK(each.visual.id == tasks.at(size_t(each.priority)).handle().id &&
                  waits[size_t(each.priority)] > 0);
        CHECK(timing.skipped_jobs == skipped.size() &&
              timing.quality <= 1.0001f - 0.05f * float(skipped.size()));
        for (size_t at = 0; at < 12; at++) CHECK(waits[at]++ <= (at == 2 ? 2 : 20));
        reported += skipped.size();
    }
    CHECK(reported > 80 && reported == scene.stats().skipped_jobs && quality < 1 && runs[11] >= runs[3] &&
          runs[3] >= 3);
    is_heavy = false;
    eventually([&] { return turn(scene).period < 10100000 && quality == 1; });
}

CASE(own, skippable_draws_go_when_there_is_no_time_and_come_back_by_patience) {
    Scene scene(8, 1);
    // No frame fits into a millisecond with the margin that is kept.
    scene.context.configure_pacing(pacing(1000));
    scene.other.set_patience(3);
    const Logic logic(scene, [&](auto&) {
        scene.target(), scene.rect(0, 0, 1, 1, red);
        add_job(scene, scene.other, KAKAN_JOB_SKIPPABLE, 0, 0, 0.25f, {1, 0, 1, 1}, green);
        add_job(scene, scene.other, KAKAN_JOB_SKIPPABLE, 0, 0, 0.25f, {2, 0, 1, 1}, green);
        return std::this_thread::sleep_for(std::chrono::milliseconds(std::rand() % 2 * 8)), true;
    });
    int waited = 0, skips = 0;
    for (int frame = 0; skips < 5; frame++) {
        const kakan_timing timing = turn(scene);
        const Picture picture = scene.read();
        CHECK(frame < 2000 && picture.count(red) == 1 &&
              picture.count(green) + int(timing.skipped_jobs) == 2);
        waited = timing.skipped_jobs ? waited + 1 : 0, skips += waited > 0;
        CHECK(waited <= 3 && (waited == 0 || timing.quality <= 0.5f));
    }
}

CASE(draws, a_warm_up_of_a_scaled_target_compiles_the_stretching_too) {
    Scene scene(8, 8);
    const auto frame = [&](uint32_t flags, Color color) {
        kakan_target_desc target = target_desc({});
        target.flags |= flags;
        start(scene, target), scene.rect(0, 0, 8, 8, color);
        return scene.frame();
    };
    const Picture before = frame(0, blue);
    CHECK_SAME(frame(KAKAN_TARGET_SCALED | KAKAN_TARGET_WARM_UP, red), before);
    const uint64_t compiled = scene.stats().compilations;
    kakan_pacing_desc desc = pacing(60);
    desc.most_scale = 0.5f, scene.context.configure_pacing(desc);
    CHECK_SAME(frame(KAKAN_TARGET_SCALED, green), Picture(8, 8, green));
    CHECK_EQ(scene.stats().targets, 2);
    CHECK_EQ(scene.stats().compilations, compiled);
}

CASE(draws, a_scaled_target_is_coarse_what_follows_is_sharp_and_no_texture_is_made_when_the_scale_moves) {
    Scene scene(32, 16, KAKAN_CONTEXT_RETAIN);
    const kakan::Texture texture = scene.make_target(32, 16);
    const auto frame = [&](float scale) {
        kakan_pacing_desc desc = pacing(60);
        desc.most_scale = scale, scene.context.configure_pacing(desc);
        kakan_target_desc target = target_desc({{texture, 0, 0}});
        target.flags |= KAKAN_TARGET_SCALED;
        start(scene, target), scene.recorder.set_scissor({{8, 0, 24, 16}}), scene.rect(0, 0, 32, 16, green);
        target.colors[0] = {}, target.clear_color[3] = 1;
        start(scene, target), scene.rect(0, 0, 16, 16, red, -0.5f);
        // A second one goes on with the same depth.
        target.flags = KAKAN_TARGET_SCALED;
        start(scene, target), scene.rect(0, 0, 32, 16, blue);
        // The same depth holds at full size.
        scene.target(std::nullopt), scene.rect(3, 3, 1, 1, white, -0.75f),
            scene.rect(5, 3, 1, 1, white, 0.5f);
        return scene.frame();
    };
    CHECK_SAME(frame(1), Picture(32, 16, blue).fill(0, 0, 16, 16, red).fill(3, 3, 1, 1, white));
    const uint32_t resources = scene.stats().resources;
    const Picture half = frame(0.5f);
    Picture expected = Picture(32, 16, blue)
                           .fill(0, 0, 15, 16, red)
                           .fill(15, 0, 1, 16, {191, 0, 64, 255})
                           .fill(16, 0, 1, 16, {64, 0, 191, 255})
                           .fill(3, 3, 1, 1, white);
    CHECK_SAME(half, expected, 2);
    CHECK_SAME(scene.read(texture, 32, 16), Picture(32, 16).fill(4, 0, 12, 8, green));
    // kakan adds one that stretches the colour, and two that repeat the depth at full size.
    CHECK_EQ(scene.stats().targets, 7);
    // Each frame in flight has buffers of its own, which grow once.
    frame(0.5f), frame(0.5f);
    const uint64_t bytes = scene.stats().gpu_bytes;
    for (const float scale : {0.1f, 0.37f, 0.93f}) {
        const Picture picture = frame(scale);
        CHECK(picture.at(0, 15) == red && picture.at(31, 15) == blue && picture.count(white) == 1);
    }
    CHECK_EQ(scene.stats().resources, resources);
    CHECK_EQ(scene.stats().gpu_bytes, bytes);
    frame(0.5f), scene.context.save("scaled.kakan"), scene.reopen("scaled.kakan");
    CHECK(scene.context.repeat());
    CHECK_SAME(scene.read(), half);
    CHECK_SAME(frame(0.5f), half);
    CHECK_EQ(scene.stats().resources, resources);
    scene.context.surface().resize(48, 20), scene.width = 48, scene.height = 20;
    CHECK_EQ(frame(0.5f).at(47, 19), black);
}

CASE(vulkan, the_resolution_falls_for_a_slow_gpu_but_not_for_slow_logic) {
    Scene scene(256, 256);
    const kakan::Shader slow = scene.make_shader(
        quad_vertex,
        "varying vec2 at; void main() { float x = at.x; for (int i = 0; i < 200; i++) x = sin(x + at.y); gl_FragColor = vec4(x); }");
    std::atomic<bool> is_gpu = false;
    const Logic logic(scene, [&](auto&) {
        kakan_target_desc target = target_desc({});
        target.flags |= KAKAN_TARGET_SCALED;
        start(scene, target);
        if (is_gpu)
            scene.recorder.set_shader(slow), scene.rect(0, 0, 256, 256, white);
        else
            scene.rect(0, 0, 1, 1, white), std::this_thread::sleep_for(105ms);
        return true;
    });
    scene.context.configure_pacing(pacing(10));
    for (int frame = 0; frame < 10; frame++) CHECK_EQ(turn(scene).scale, 1);
    scene.context.configure_pacing(pacing(100)), is_gpu = true;
    eventually([&] { return turn(scene).scale < 0.8f; });
}

CASE(own, threads_that_create_record_destroy_and_stop_neither_hang_nor_race) {
    for (int round = 0; round < 6; round++) {
        Scene scene(8, 8, KAKAN_CONTEXT_QUIET);
        kakan_pacing_desc desc = pacing(1000, 3);
        desc.replay_ms = 2, desc.blue_screen_ms = 6, scene.context.configure_pacing(desc);
        const kakan_context context = scene.context;
        std::atomic<int> frames = 0;
        const auto churn = [&, context](bool is_logic, unsigned seed) {
            std::mt19937 random(seed);
            try {
                kakan::Recorder recorder(context);
                for (auto wake = kakan::desc<kakan_wake>();; frames++) {
                    if (is_logic) kakan::check(kakan_frame_wait(context, KAKAN_WAIT_FOREVER, &wake));
                    std::atomic<int> is_alive = 1;
                    const auto call = [](const kakan_task_call*, void* user) {
                        std::this_thread::sleep_for(100us), CHECK(*static_cast<std::atomic<int>*>(user) == 1);
                    };
                    kakan::Task task(
                        context, {sizeof(kakan_task_desc), uint32_t(random() % 2), call, &is_alive, nullptr});
                    const kakan::Texture texture(
                        context, texture_desc(8, 8, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET));
                    for (const kakan_target_desc& target :
                         {target_desc({{texture, 0, 0}}), target_desc({})}) {
                        recorder.new_target(target);
                        for (int at = 0; at < 6; at++) {
                            kakan_job_desc job =
                                job_desc(at % 2 ? kakan_visual(task) : kakan_visual(scene.quad), 0, 0);
                            job.flags = uint32_t(random() % (target.colors[0].texture.id ? 3 : 2)),
                            job.ticket = random() % 4;
                            recorder.new_job(job);
                        }
                    }
                    const kakan_recorder one = recorder;
                    kakan::check(kakan_frame_submit(context, &one, 1, KAKAN_WAIT_FOREVER));
                    kakan_deferred_cancel(context, random() % 4);
                    std::this_thread::sleep_for(std::chrono::microseconds(random() % 9000));
                    // After its context is gone, this cannot wait for it.
                    if (kakan_task_destroy(task.release()) != KAKAN_OK)
                        fail(__FILE__, __LINE__, "it outlived the loop");
                    is_alive = 0;
                }
            } catch (const kakan::Error& error) {
                CHECK_EQ(error.status(), KAKAN_STOPPED);
            }
        };
        std::thread threads[] = {
            std::thread(churn, true, round), std::thread(churn, false, round + 10), std::thread([&] {
                eventually([&] { return frames > 20 + 5 * round; }), scene.context.set_stopped(true);
            })};
        while (scene.context.turn() != KAKAN_STOPPED) {
        }
        for (std::thread& thread : threads) thread.join();
    }
}

CASE(swaps, a_swap_succeeds_while_logic_waits_and_keeps_tasks_deferred_jobs_and_the_trace) {
    Scene scene(8, 8);
    scene.context.configure_pacing(pacing(100)), scene.context.trace("trace.json");
    int calls = 0;
    const Task task(scene, [&](auto&) { calls++; }, 0, "a \"task\"\n");
    const kakan::Texture texture = scene.make_target(8, 8);
    scene.target(green, texture), add_job(scene, scene.other, KAKAN_JOB_DEFERRED, 7, 0, 0, {0, 0, 2, 2}, red);
    scene.frame(), scene.other = {};
    const Logic logic(scene, [&](auto&) {
        return scene.target(blue), scene.recorder.draw(task), scene.rect(0, 0, 1, 1, red), true;
    });
    swap_builds(scene);
    CHECK_EQ(scene.stats().deferred_groups, 1);
    eventually([&] { return turn(scene), scene.count_events(KAKAN_EVENT_DEFERRED_DONE) == 1; });
    CHECK_SAME(scene.read(texture, 8, 8), Picture(8, 8, green).fill(0, 0, 2, 2, red));
    const int before = calls;
    swap_builds(scene);
    const kakan_timing timing = turn(scene);
    CHECK(calls == before + 1 && timing.number == uint64_t(calls) + 1 && timing.period % 10000000 < 1000);
    CHECK_SAME(scene.read(), Picture(8, 8, blue).fill(0, 0, 1, 1, red));
    scene.context.trace(nullptr);
    CHECK_HAS(read_file("trace.json"), text("\"frame\":", timing.number, "}"));
    CHECK_HAS(read_file("trace.json"), "\"frame\":1}");
}

CASE(vulkan, a_trace_and_the_graph_show_the_frames) {
    Scene scene(300, 100);
    scene.context.configure_pacing(pacing(100, 2)), scene.context.trace("trace.json");
    scene.context.set_overlay(KAKAN_OVERLAY_GRAPH);
    const Task task(
        scene, [](auto&) { std::this_thread::sleep_for(4ms); }, KAKAN_TASK_ANY_THREAD, "a \"task\"\n");
    const Logic logic(scene, [&](auto&) {
        scene.target(), scene.rect(0, 0, 1, 1, red), scene.recorder.draw(task),
            add_job(scene, task, KAKAN_JOB_DEFERRED, 5);
        return true;
    });
    for (int frame = 0; frame < 21; frame++) turn(scene);
    const Picture picture = scene.read();
    // Each of the 20 frames before has a bar, in which 4 ms of prepare work are 7 pixels.
    const auto is_work = [](Color color) { return color.near({77, 230, 102, 255}, 2); };
    CHECK(std::count_if(picture.pixels.begin(), picture.pixels.end(), is_work) >= 15 * 6);
    for (int y = 0; y < 100; y++) CHECK(!is_work(picture.at(227, y)));
    CHECK_THROWS(scene.context.trace("no/such/folder.json"), KAKAN_ERROR_FILE, "folder.json");
}

CASE(null, bad_settings_of_the_loop_are_named) {
    Scene scene(8, 8);
    const auto configure = [&](float kakan_pacing_desc::* field, float value) {
        auto desc = kakan::desc<kakan_pacing_desc>();
        desc.most_scale = 0.8f, desc.*field = value, scene.context.configure_pacing(desc);
    };
    CHECK_THROWS(configure(&kakan_pacing_desc::frame_cap, NAN), KAKAN_ERROR_INVALID_VALUE,
                 "frame_cap is NaN");
    CHECK_THROWS(configure(&kakan_pacing_desc::replay_ms, 0.5f), KAKAN_ERROR_INVALID_VALUE,
                 "replay_ms is 0.5");
    CHECK_THROWS(configure(&kakan_pacing_desc::least_scale, 0.9f), KAKAN_ERROR_INVALID_VALUE,
                 "from 0.1 to 0.8");
    CHECK_THROWS(scene.context.shown(kakan::now() + 1'700'000'000'000'000'000), KAKAN_ERROR_INVALID_VALUE,
                 "kakan_clock_read");
    CHECK_THROWS(scene.context.configure_pacing(pacing(60, 65)), KAKAN_ERROR_LIMIT, "threads is 65");
    scene.target();
    CHECK_THROWS(add_job(scene, scene.quad, KAKAN_JOB_SKIPPABLE, 0, 0, NAN), KAKAN_ERROR_INVALID_VALUE,
                 "quality_drop");
    CHECK_THROWS(add_job(scene, scene.quad, 8), KAKAN_ERROR_UNKNOWN_ENUM, "flags");
    add_job(scene, scene.quad, KAKAN_JOB_DEFERRED);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_ATTACHMENT, "must draw into textures");
    CHECK_THROWS(kakan::Task(scene.context, kakan::desc<kakan_task_desc>()), KAKAN_ERROR_NULL_POINTER,
                 "callback");
}
