// Hot swap. These run on the development loader, which watches the file `libkakan.so` here.

#include "swap.hpp"

#include <pthread.h>

#include <filesystem>

#include "compute.hpp"
#include "fonts.hpp"
#include "levels.hpp"
#include "world.hpp"

namespace {

// Gives the message with which the loader turns the file down.
std::string refusal(Scene& scene, const std::string& content, kakan_status status) {
    write_file("libkakan.so", content);
    std::vector<kakan_event> faults;
    eventually([&] { return scene.context.flush(), !(faults = scene.take_faults()).empty(); });
    CHECK(faults.size() == 1 && faults[0].kind == KAKAN_EVENT_SWAPPED);
    if (faults[0].status != status) fail(__FILE__, __LINE__, faults[0].message);
    return faults[0].message;
}

} // namespace

CASE(swaps, the_new_build_runs_with_every_old_handle_and_the_same_picture) {
    Scene scene(64, 48);
    World world(scene);
    const Picture expected = world.first_frame();
    kakan_api api;
    kakan::check(kakan_get_api(KAKAN_API_VERSION, sizeof api, &api));
    const kakan::Shader broken = scene.make_shader("nonsense", "nonsense");
    scene.context.flush();
    scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_SHADER);
    const uint32_t gl_name = lends_gl ? world.painted.gl_name() : 0;
    const kakan_context gone = Scene(1, 1).context.handle();
    for (int swap = 0; swap < 2; swap++) {
        // One frame waits in the queue, and the next is half recorded.
        world.record();
        scene.context.submit({scene.recorder});
        world.record();
        swap_builds(scene);
        CHECK_SAME(scene.read(), expected);
        CHECK_EQ(api.frame_render(scene.context, 0), KAKAN_OK);
        CHECK_SAME(scene.read(), expected);
        CHECK_SAME(scene.frame(), expected);
        CHECK_EQ(kakan_mesh_destroy(world.destroyed), KAKAN_ERROR_STALE_HANDLE);
        CHECK_EQ(broken.state(), KAKAN_RESOURCE_FAILED);
        CHECK(Scene(1, 1).context.handle().id != gone.id);
        CHECK(!lends_gl || world.painted.gl_name() == gl_name);
    }
    CHECK_EQ(scene.stats().frames, 5);
}

CASE(swaps, a_level_sprites_and_text_go_on_in_the_new_build) {
    Scene scene(48, 24);
    kakan::TiledLevel level(scene.context, write_map(2, 1, four_colors() + tile_layer(2, 1, "1,1")),
                            KAKAN_LEVEL_WATCH);
    const kakan::Font font(scene.context, dejavu);
    const kakan::Texture texture = scene.make_texture(quarters(4));
    level.set_cell(0, 1, 0, 2);
    const auto record = [&] {
        start_flat(scene);
        scene.recorder.level(level.job());
        scene.recorder.sprite(sprite_at(texture, 10, 0));
        scene.recorder.sprite(sprite_at({}, 20, 0, 3, 3));
        scene.recorder.paragraph(font.paragraph("Swap", 0, 5, 16));
    };
    record();
    Picture expected = scene.frame();
    CHECK(expected.at(5, 1) == green);
    record();
    scene.context.submit({scene.recorder});
    record();
    swap_builds(scene);
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
    CHECK_SAME(scene.frame(), expected);

    write_map(2, 1, four_colors() + tile_layer(2, 1, "3,3 "));
    eventually([&] { return record(), scene.frame().at(5, 1) == blue; });
}

CASE(swaps, a_simulation_and_a_query_go_on_in_the_new_build) {
    Scene scene(5, 1);
    const kakan::Query query(scene.context);
    std::optional<Simulation> simulation;
    if (scene.has(KAKAN_FEATURE_COMPUTE)) simulation.emplace(scene), simulation->frame();
    scene.target(), scene.recorder.set_query(query), scene.rect(0, 0, 2, 1, red);
    swap_builds(scene);
    scene.frame(), scene.context.flush();
    CHECK(query.get().value().samples > 0);
    if (!simulation) return;
    simulation->record(), scene.context.submit({scene.recorder});
    swap_builds(scene);
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), simulation->after(2));
    swap_builds(scene);
    CHECK_SAME(scene.redraw(), simulation->after(2));
    CHECK_SAME(simulation->frame(), simulation->after(3));
}

CASE(swaps, a_bad_build_leaves_the_old_one_running) {
    Scene scene(64, 48);
    World world(scene);
    const Picture expected = world.first_frame();
    const std::string other = read_file(std::getenv("OTHER_BUILD"));
    const auto still_runs = [&] {
        CHECK(!is_other_build(scene));
        CHECK_SAME(world.frame(), expected);
    };
    for (const size_t size : {size_t(0), size_t(100), other.size() / 2, other.size() - 1}) {
        CHECK_HAS(refusal(scene, other.substr(0, size), KAKAN_ERROR_MODULE), "is not a whole library");
        still_runs();
    }
    CHECK_HAS(refusal(scene, read_file(HOSTS "/libplugin1.so"), KAKAN_ERROR_MODULE), "is not kakan");
    const std::tuple<const char*, kakan_status, const char*> faults[] = {
        {"version", KAKAN_ERROR_MODULE, "a version that this loader cannot use"},
        {"panic", KAKAN_ERROR_PANIC, "the new one fails: a fault inside kakan"},
        {"shader", KAKAN_ERROR_SHADER, "the built-in tile shader"}};
    for (const auto& [fault, status, words] : faults) {
        setenv("OTHER_BUILD_FAULT", fault, 1);
        CHECK_HAS(refusal(scene, other, status), words);
        still_runs();
    }
    unsetenv("OTHER_BUILD_FAULT");
    swap_builds(scene);
    CHECK_SAME(world.frame(), expected);
    // The library, and the copy that runs.
    CHECK_EQ(count_files("."), 2);
}

CASE(swaps, a_swap_waits_for_the_call_of_a_context_with_a_lent_device) {
    Scene scene(1, 1);
    const uint32_t own = std::exchange(backend, KAKAN_BACKEND_NULL);
    const bool is_lent = std::exchange(lends_gl, false);
    Scene second(1, 1);
    backend = own, lends_gl = is_lent;
    write_file("libkakan.so", read_file(std::getenv("OTHER_BUILD")));
    eventually([&] {
        return second.context.flush(),
               second.count_events(is_lent ? KAKAN_EVENT_WARNING : KAKAN_EVENT_SWAPPED) > 0;
    });
    CHECK(is_other_build(scene) != is_lent);
    scene.context.flush();
    CHECK(is_other_build(scene));
    for (Scene* each : {&scene, &second})
        if (is_lent) CHECK_HAS(each->take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_WRONG_THREAD), "put off");
}

CASE(swaps, other_threads_keep_calling_through_a_swap) {
    Scene scene(64, 48);
    World world(scene);
    const Picture expected = world.first_frame();
    std::atomic<bool> is_done{false};
    std::atomic<int> submitted{0};
    // It is blocked in its submit for most of the time, and the other is in a call.
    std::thread logic([&] {
        while (!is_done) world.record(), scene.context.submit({scene.recorder}), submitted++;
    });
    std::thread editor([&] {
        while (!is_done) {
            const kakan::Recorder recorder(scene.context);
            CHECK_EQ(kakan_state_push(recorder), KAKAN_ERROR_NO_TARGET);
            CHECK_HAS(kakan_error_message(), "has no target");
            world.west.set_tile(0, 0, 1);
        }
    });
    int rendered = 0;
    for (int swap = 0; swap < 3; swap++) {
        eventually([&] { return submitted == rendered + 2; });
        swap_builds(scene);
        for (int frame = 0; frame < 4; frame++, rendered++) {
            CHECK(scene.context.render(KAKAN_WAIT_FOREVER));
            CHECK_SAME(scene.read(), expected);
        }
    }
    eventually([&] { return submitted == rendered + 2; });
    is_done = true;
    while (scene.context.render(200)) rendered++;
    logic.join();
    editor.join();
    CHECK_EQ(rendered, submitted.load());
}

CASE(swaps_once, a_hundred_swaps_leave_no_threads_or_files) {
    Scene scene(8, 8);
    long threads = 0, files = 0;
    for (int swap = 0; swap < 100; swap++) {
        swap_builds(scene);
        scene.target(red);
        scene.rect(0, 0, 4, 8, green);
        CHECK_EQ(scene.frame().count(green), 32);
        if (swap == 1) threads = count_threads(), files = count_files("/proc/self/fd");
    }
    CHECK(count_threads() <= threads && count_files("/proc/self/fd") <= files);
    CHECK_EQ(count_files("."), 2);
}

CASE(swaps_once, the_loader_warns_before_the_process_runs_out_of_reloads) {
    Scene scene(8, 8);
    scene.frame();
    std::vector<pthread_key_t> keys(1);
    while (pthread_key_create(&keys.back(), nullptr) == 0) keys.emplace_back();
    const std::string other = read_file(std::getenv("OTHER_BUILD"));
    CHECK_HAS(refusal(scene, other, KAKAN_ERROR_LIMIT), "restart");
    for (int i = 0; i < 40; i++) pthread_key_delete(keys[size_t(i)]);
    write_file("libkakan.so", other);
    eventually([&] { return scene.context.flush(), is_other_build(scene); });
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_LIMIT), "after about 24 more");
}

CASE(swaps_once, watched_files_modules_and_a_second_context_go_through_a_swap) {
    Scene scene(8, 8), second(64, 48);
    World world(second);
    const Picture expected = world.first_frame();
    write_file("a.vert", "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }");
    write_file("a.frag", "void main() { gl_FragColor = vec4(1.0, 0.0, 0.0, 1.0); }");
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_path = "a.vert", desc.fragment_path = "a.frag";
    const kakan::Shader shader(scene.context, desc);
    write_file("game.so", read_file(HOSTS "/libplugin1.so"));
    kakan::Module module("game.so");
    const auto start = module.find<void()>("plugin_start");
    swap_builds(scene);

    CHECK_SAME(world.frame(), expected);
    CHECK(module.find<void()>("plugin_start") == start && !module.poll());
    write_file("game.so", read_file(HOSTS "/libplugin2.so"));
    eventually([&] { return module.poll() && module.reload(); });
    write_file("a.frag", "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }");
    eventually([&] {
        scene.target();
        scene.recorder.set_shader(shader);
        scene.rect(0, 0, 8, 8, white);
        return scene.frame().count(green) == 64;
    });
}
