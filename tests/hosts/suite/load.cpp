// Under load: what waits in the events, what a frame allocates, and memory that runs out or goes back.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cells.hpp"
#include "loop.hpp"
#include "world.hpp"

namespace {

void small_frame(Scene& scene) {
    scene.target();
    scene.rect(0, 0, 1, 1, red);
    scene.context.submit({scene.recorder});
    scene.context.render();
}

// Calls `grow` in a child process with few addresses left, until it gives false. Then the context must
// still work once there are addresses again.
void exhaust(const char* what, const std::function<bool(Scene&, int)>& grow) {
    const pid_t child = fork();
    if (child == 0) {
        Scene scene(8, 8, KAKAN_CONTEXT_RETAIN | KAKAN_CONTEXT_QUIET);
        small_frame(scene);
        scene.context.set_event_callback(nullptr, nullptr);
        rlimit usual;
        getrlimit(RLIMIT_AS, &usual);
        const rlimit few{std::stoul(read_file("/proc/self/statm")) * rlim_t(getpagesize()) + (96 << 20),
                         usual.rlim_max};
        CHECK_EQ(setrlimit(RLIMIT_AS, &few), 0);
        for (int count = 0; grow(scene, count); count++) CHECK(count < 50000000);
        setrlimit(RLIMIT_AS, &usual);
        scene.recorder.reset();
        while (scene.context.render()) {
        }
        small_frame(scene);
        CHECK_EQ(scene.stats().instances, 1);
        std::_Exit(0);
    }
    int ending = 0;
    CHECK_EQ(waitpid(child, &ending, 0), child);
    CHECK_EQ(text(what, " ended with ", ending), text(what, " ended with 0"));
}

bool goes_on(kakan_status status) {
    CHECK(status == KAKAN_OK || status == KAKAN_ERROR_OUT_OF_MEMORY || status == KAKAN_ERROR_LIMIT);
    return status == KAKAN_OK;
}

bool draws_all(Scene& scene) {
    const kakan_recorder recorder = scene.recorder;
    return goes_on(kakan_frame_submit(scene.context, &recorder, 1, 0)) &&
           goes_on(kakan_frame_render(scene.context, 0)) && scene.stats().dropped_jobs == 0;
}

} // namespace

CASE(null, routine_events_crowd_out_neither_a_failure_nor_other_news) {
    Scene scene(1, 1, KAKAN_CONTEXT_QUIET);
    scene.context.set_event_callback(nullptr, nullptr);
    const kakan::Texture target = scene.make_target(1, 1);
    const kakan::Shader broken = scene.make_shader(quad_vertex, "broken");
    scene.target(black, target);
    add_job(scene, scene.quad, KAKAN_JOB_DEFERRED);
    scene.frame();
    scene.context.run_deferred();
    std::vector<kakan::Mesh> meshes;
    for (int at = 0; at < 20000; at++) meshes.push_back(scene.make_quad());
    scene.context.flush();
    std::vector<kakan_event> events;
    while (const auto event = scene.context.poll()) events.push_back(*event);
    CHECK_EQ(events.size(), 16385);
    CHECK(events[0].kind == KAKAN_EVENT_OVERFLOW && events[1].kind == KAKAN_EVENT_FAILED &&
          events[2].kind == KAKAN_EVENT_DEFERRED_DONE);
    CHECK_EQ(events.back().visual.id, meshes.back().handle().id);
}

CASE(null, finished_tickets_do_not_crowd_out_a_capture) {
    Scene scene(1, 1, KAKAN_CONTEXT_RETAIN);
    scene.context.set_event_callback(nullptr, nullptr);
    const Task task(scene, [](const kakan_task_call&) {});
    scene.context.capture("first.kakan");
    scene.target();
    for (uint64_t ticket = 0; ticket < 17000; ticket++) add_job(scene, task, KAKAN_JOB_DEFERRED, ticket);
    scene.frame();
    scene.context.run_deferred();
    int captures = 0;
    while (const auto event = scene.context.poll()) captures += event->kind == KAKAN_EVENT_CAPTURED;
    CHECK_EQ(captures, 1);
}

CASE(draws, each_job_has_its_own_values_among_hundreds_of_uniforms) {
    Scene scene(200, 1, KAKAN_CONTEXT_RETAIN);
    const kakan::Shader shader = scene.make_shader(
        quad_vertex, "uniform float u_3, u_150; uniform sampler2D u_last;\n"
                     "void main() { gl_FragColor = vec4(u_3, u_150, texture2D(u_last, vec2(0.5)).ba); }");
    const kakan::Texture early = scene.make_texture(Picture(1, 1, black)),
                         late = scene.make_texture(Picture(1, 1, blue));
    const float one = 1, zero = 0;
    scene.target();
    scene.recorder.set_shader(shader);
    for (int at = 0; at < 200; at++) {
        scene.recorder.set_uniform(scene.context.uniform(text("u_", at).c_str()), KAKAN_UNIFORM_FLOAT, &one);
        if (at < 100) continue;
        scene.recorder.set_texture(scene.context.uniform("u_last"), at < 190 ? early : late);
        if (at == 170) scene.recorder.set_uniform(scene.context.uniform("u_3"), KAKAN_UNIFORM_FLOAT, &zero);
        scene.rect(at, 0, 1, 1, white);
    }
    const Picture expected = Picture(200, 1, black)
                                 .fill(100, 0, 50, 1, red)
                                 .fill(150, 0, 20, 1, yellow)
                                 .fill(170, 0, 20, 1, green)
                                 .fill(190, 0, 10, 1, {0, 255, 255, 255});
    scene.context.capture("uniforms.kakan");
    CHECK_SAME(scene.frame(), expected);
    scene.reopen("uniforms.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
}

CASE(own, a_steady_frame_with_writes_and_scaling_allocates_nothing) {
    for (const uint32_t flags : {0, KAKAN_CONTEXT_RETAIN}) {
        Scene scene(8, 8, flags);
        kakan_pacing_desc half = pacing(60);
        half.most_scale = 0.5f;
        scene.context.configure_pacing(half);
        kakan::Texture atlas(scene.context,
                             texture_desc(64, 64, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_GENERATE_MIPS));
        const std::vector<Matrix> places(50, place(0, 0, 1, 1));
        const std::vector<std::array<float, 4>> colors(50, red.floats());
        kakan::Instances instances(scene.context, instances_desc(scene.quad, places, colors));
        const Picture glyph(8, 8, nothing);
        const float corners[8] = {};
        const uint16_t indices[3] = {};
        uint64_t before = 0;
        for (int frame = 0; frame < 600; frame++) {
            if (frame == 20) before = scene.stats().heap_allocations;
            for (uint32_t side = 1; side <= 8; side++) {
                const kakan_rect area{int(side), 0, side, side};
                atlas.write(&area, glyph.pixels.data(), 4 * side * side);
            }
            scene.other.write_vertices(0, 4, corners, sizeof corners);
            scene.other.write_indices(0, 3, indices, sizeof indices);
            instances.write(0, instances_desc(scene.quad, places, colors));
            scene.target();
            scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
            scene.show(atlas);
            kakan_target_desc scaled = target_desc({});
            scaled.flags = KAKAN_TARGET_SCALED;
            start(scene, scaled);
            scene.recorder.draw(instances);
            scene.recorder.draw(scene.other);
            scene.context.submit({scene.recorder});
            scene.context.render();
        }
        CHECK_EQ(scene.stats().heap_allocations, before);
    }
}

CASE(null, the_memory_of_a_large_frame_goes_back) {
    const std::function<void(Scene&)> peaks[] = {
        [](Scene& scene) {
            scene.recorder.set_order(KAKAN_ORDER_BACK_TO_FRONT);
            for (int at = 0; at < 100000; at++)
                scene.rect(at % 2 ? scene.quad : scene.other, 0, 0, 1, 1, red);
        },
        [](Scene& scene) {
            const std::vector<float> corners(3000000);
            scene.recorder.draw(
                scene.recorder.transient(transient_desc(scene.quad, corners, std::vector<uint16_t>{})));
        },
        [](Scene& scene) {
            const float corners[8] = {};
            for (int at = 0; at < 100000; at++) scene.other.write_vertices(0, 4, corners, sizeof corners);
        },
        [](Scene& scene) {
            const Task task(scene, [](auto&) {});
            for (int at = 0; at < 100000; at++) scene.recorder.draw(task);
            scene.frame();
            scene.target();
        },
    };
    for (const auto& peak : peaks) {
        Scene scene(8, 8);
        small_frame(scene);
        const kakan_stats before = scene.stats();
        // This one is never used again.
        kakan::Recorder idle(scene.context);
        for (int round = 0; round < 3; round++) {
            scene.target();
            peak(scene);
            scene.frame();
        }
        CHECK(scene.stats().heap_bytes > before.heap_bytes + 10000000);
        std::swap(idle, scene.recorder);
        for (int frame = 0; frame < 750; frame++) small_frame(scene);
        CHECK(scene.stats().heap_bytes < before.heap_bytes + 300000);
        CHECK(scene.stats().gpu_bytes <= before.gpu_bytes);
    }
}

CASE(null, running_out_of_memory_fails_a_call_and_never_the_process) {
    exhaust("textures", [](Scene& scene, int count) {
        const kakan_texture_desc desc = texture_desc(1, 1, KAKAN_FORMAT_RGBA8);
        kakan_texture texture;
        return goes_on(kakan_texture_create(scene.context, &desc, &texture)) &&
               (count % 1000 > 0 || goes_on(kakan_context_flush(scene.context)));
    });
    exhaust("names", [](Scene& scene, int count) {
        char name[200];
        std::snprintf(name, sizeof name, "u_%0150d", count);
        kakan_uniform uniform;
        return goes_on(kakan_uniform_intern(scene.context, name, &uniform));
    });
    exhaust("tasks", [](Scene& scene, int) {
        const kakan_task_desc desc{sizeof desc, 0, [](auto*, void*) {}, nullptr, nullptr};
        kakan_task task;
        return goes_on(kakan_task_create(scene.context, &desc, &task));
    });
    exhaust("writes", [](Scene& scene, int) {
        const float corners[8] = {};
        return goes_on(kakan_mesh_write_vertices(scene.other, 0, 4, corners, sizeof corners));
    });
    exhaust("read-backs", [](Scene& scene, int) {
        kakan_readback readback;
        return goes_on(kakan_readback_start(scene.context.surface(), 0, 0, &readback)) &&
               goes_on(kakan_context_flush(scene.context));
    });
    exhaust("retained pixels", [](Scene& scene, int) {
        const kakan_texture_desc desc =
            texture_desc(4096, 4096, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET);
        const kakan_rect texel{0, 0, 1, 1};
        kakan_texture texture;
        return goes_on(kakan_texture_create(scene.context, &desc, &texture)) &&
               goes_on(kakan_texture_write(texture, 0, 0, &texel, &red, 4, 0)) &&
               goes_on(kakan_context_flush(scene.context)) && take_events(scene, KAKAN_EVENT_WARNING).empty();
    });
    // Each frame is larger than the last, in draws that do not merge, in targets, or in deferred groups.
    for (const int kind : {0, 1, 2})
        exhaust(text("frames of kind ", kind).c_str(), [kind](Scene& scene, int count) {
            static const kakan::Texture texture = scene.make_target(1, 1);
            kakan_target_desc target = target_desc({{texture, 0, 0}});
            kakan_job_desc job = job_desc(scene.quad, 0, 0);
            for (int at = 0; at < 1000 << count; at++) {
                job.visual = at % 2 ? scene.quad : scene.other;
                job.flags = kind == 2 ? KAKAN_JOB_DEFERRED : 0;
                job.ticket = kind == 2 ? uint64_t(at) : 0;
                if ((at == 0 || kind == 1) && !goes_on(kakan_target_new(scene.recorder, &target, nullptr)))
                    return false;
                if (!goes_on(kakan_job_new(scene.recorder, &job, nullptr))) return false;
            }
            return draws_all(scene);
        });
}

CASE(null, with_memory_short_a_host_can_still_destroy_and_try_to_save) {
    exhaust("destroys", [](Scene& scene, int) {
        static std::vector<kakan_texture> textures(1 << 20);
        const kakan_texture_desc desc = texture_desc(1, 1, KAKAN_FORMAT_RGBA8);
        size_t count = 0;
        while (goes_on(kakan_texture_create(scene.context, &desc, &textures.at(count))))
            if (++count % 1000 == 0) goes_on(kakan_context_flush(scene.context));
        while (count > 0) CHECK_EQ(kakan_texture_destroy(textures[--count]), KAKAN_OK);
        return false;
    });
    exhaust("saves and reports", [](Scene& scene, int count) {
        scene.target();
        for (int at = 0; at < 1000 << count; at++)
            if (!goes_on(kakan_job_draw(scene.recorder,
                                        KAKAN_VISUAL(at % 2 ? scene.quad.handle() : scene.other.handle()),
                                        nullptr, nullptr)))
                return false;
        if (!draws_all(scene)) return false;
        goes_on(kakan_context_save(scene.context, "short.kakan"));
        goes_on(kakan_frame_explain(scene.context, nullptr, 0, nullptr));
        return true;
    });
    exhaust("shaders", [](Scene& scene, int count) {
        std::string fragment = "uniform float u; void main() { float x = u;\n";
        for (int at = 0; at < 500 << count; at++) fragment += "x = x * u + sin(x);\n";
        fragment += "gl_FragColor = vec4(x); }";
        const kakan::Shader shader = scene.make_shader(quad_vertex, fragment);
        return goes_on(kakan_context_flush(scene.context)) && shader.state() == KAKAN_RESOURCE_READY;
    });
}
