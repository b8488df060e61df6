// The limits that a test can reach. `gigabytes.cpp` has those that it can only pass, and levels and
// glTF files have files of their own.

#include "limits.hpp"

#include "cells.hpp"
#include "compute.hpp"
#include "figures.hpp"
#include "loop.hpp"

namespace {

std::vector<std::string> numbered(const char* start, uint32_t count) {
    std::vector<std::string> names;
    for (uint32_t at = 0; at < count; at++) names.push_back(text(start, at));
    return names;
}

kakan_context_desc null_context(uint32_t queued_frames = 0) {
    return with<kakan_context_desc>(
        [&](auto& d) { d.backend = KAKAN_BACKEND_NULL, d.max_queued_frames = queued_frames; });
}

} // namespace

CASE(null, contexts_and_recorders_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    // The scene has one of each.
    const auto contexts = [](uint32_t count) {
        std::vector<kakan::Context> all;
        while (all.size() + 1 < count) all.emplace_back(null_context());
    };
    const auto recorders = [&](uint32_t count) {
        std::vector<kakan::Recorder> all;
        while (all.size() + 1 < count) all.emplace_back(scene.context);
    };
    const auto queue = [](uint32_t count) { kakan::Context{null_context(count)}; };
    const auto name = [&](uint32_t count) { scene.context.uniform(std::string(count, 'u').c_str()); };
    check_exact(scene, {{1024, "at most 1024 contexts", contexts},
                        {4096, "at most 4096 recorders", recorders},
                        {64, "max_queued_frames is 65, over the limit of 64", queue},
                        {1024, "name is over the limit of 1024 bytes", name}});
    const auto submit = [&](uint32_t count) {
        const std::vector<kakan_recorder> all(count, scene.recorder);
        kakan::check(kakan_frame_submit(scene.context, all.data(), count, 0));
    };
    check_refuses_one_more(scene, {{4096, "count is 4097, but at most 4096 recorders", submit}});
}

CASE(null, the_oldest_events_give_way_and_the_loss_is_told_first) {
    Scene scene(1, 1);
    scene.context.flush(), scene.context.set_event_callback(nullptr, nullptr);
    for (const size_t lost : {3u, 0u}) {
        std::vector<kakan::Mesh> meshes;
        while (meshes.size() < 16384 + lost) meshes.push_back(scene.make_quad());
        scene.context.flush();
        if (lost) {
            const kakan_event first = scene.context.poll().value();
            CHECK_EQ(first.kind, KAKAN_EVENT_OVERFLOW);
            CHECK_HAS(first.message, "3 events were lost");
        }
        for (size_t at = lost; at < meshes.size(); at++) {
            const kakan_event event = scene.context.poll().value();
            CHECK_EQ(event.kind, KAKAN_EVENT_READY);
            CHECK_EQ(event.visual.id, meshes[at].handle().id);
        }
        CHECK(!scene.context.poll());
    }
    check_still_works(scene);
}

CASE(null, jobs_and_meshes_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    kakan::Recorder& recorder = scene.recorder;
    const std::vector<float> zeros(4097);
    const auto values = [&](uint32_t count) {
        kakan_job_desc desc = job_desc(scene.quad, 0, 0);
        desc.values = zeros.data(), desc.value_count = count;
        scene.target(), recorder.new_job(desc);
    };
    const auto instance_values = [&](uint32_t count) {
        kakan::Instances(scene.context, with<kakan_instances_desc>([&](auto& d) {
                             d.mesh = scene.quad, d.count = 1, d.values = zeros.data(), d.value_count = count;
                         }));
    };
    const auto items = [&](uint32_t count) {
        scene.target(), recorder.set_uniform(scene.u_texture, KAKAN_UNIFORM_FLOAT, zeros.data(), count);
    };
    const auto scale = [&](uint32_t times) {
        scene.target(), recorder.text(with<kakan_text_desc>([&](auto& d) { d.text = "a", d.scale = times; }));
    };
    const auto viewport = [&](uint32_t width) {
        scene.target(), recorder.set_viewport(kakan_rect{0, 0, width, 1});
        scene.rect(0, 0, 1, 1, white), scene.frame();
    };
    const auto mesh = [&](uint32_t words, uint32_t attribute_count) {
        const std::vector<std::string> names = numbered("a_", attribute_count);
        std::vector<kakan_attribute> attributes;
        for (const std::string& name : names) attributes.push_back({name.c_str(), KAKAN_ATTRIBUTE_FLOAT2, 0});
        kakan::Mesh(scene.context, with<kakan_mesh_desc>([&](auto& d) {
                        d.vertices = zeros.data(), d.vertex_count = 3, d.vertex_stride = 4 * words;
                        d.attributes = attributes.data(), d.attribute_count = attribute_count;
                        d.attribute_stride = sizeof(kakan_attribute);
                    }));
    };
    const Task task(scene, [](auto&) {});
    const auto groups = [&](uint32_t count) {
        scene.target();
        for (uint32_t ticket = 0; ticket < count; ticket++) add_job(scene, task, KAKAN_JOB_DEFERRED, ticket);
        scene.frame();
    };
    check_exact(scene,
                {{KAKAN_MAX_JOB_VALUES, "value_count is 5, over the limit of 4", values},
                 {KAKAN_MAX_JOB_VALUES, "value_count is 5, over the limit of 4", instance_values},
                 {4096, "count is 4097, over the limit of 4096", items},
                 {256, "scale is 257, over the limit of 256", scale},
                 {16384, "16385x1 is over this device's limit of 16384", viewport, KAKAN_EVENT_JOBS_DROPPED},
                 {512, "vertex_stride is 2052, over the limit of 2048", [&](uint32_t n) { mesh(n, 1); }},
                 {64, "attribute_count is 65, over the limit of 64", [&](uint32_t n) { mesh(2, n); }},
                 {65536, "over 65536 groups of deferred jobs", groups}});
    scene.context.run_deferred();
}

CASE(null, a_full_recorder_works_again_after_a_reset) {
    const auto fill = [](uint32_t most, const char* words, const std::function<void(Scene&)>& add) {
        Scene scene(1, 1);
        cap_memory(640), scene.target();
        for (uint32_t made = 0; made < most; made++) add(scene);
        check_refuses_one_more(scene, {{most, words, [&](uint32_t) { add(scene); }}});
    };
    const std::vector<float> corner = {0, 0};
    fill(1 << 22, "no room for more transient meshes", [&](Scene& scene) {
        scene.recorder.transient(transient_desc(scene.quad, corner, std::vector<uint16_t>{}));
    });
    std::vector<Matrix> matrices(4096);
    fill(1024, "no room for more uniform values", [&](Scene& scene) {
        matrices[0][0]++;
        scene.recorder.set_uniform(scene.u_texture, KAKAN_UNIFORM_MAT4, matrices.data(), 4096);
        scene.recorder.draw(scene.quad);
    });
    kakan_job job;
    fill(1 << 22, "at most 4194304 job handles",
         [&](Scene& scene) { scene.recorder.new_job(job_desc(scene.quad, 0, 0), &job); });
}

CASE(null, shaders_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const std::string plain = "void main() { gl_FragColor = vec4(1.0); }\n";
    const auto compile = [&](const kakan_shader_desc& desc) {
        const kakan::Shader shader(scene.context, desc);
        scene.context.flush();
    };
    const auto bytes = [&](uint32_t count) {
        compile(shader_desc(quad_vertex, plain + std::string(count - plain.size(), ' ')));
    };
    // The fragment stage includes the first `depth` of the texts, each from the one before.
    const auto texts = [&](uint32_t defines, uint32_t includes, uint32_t depth) {
        const std::vector<std::string> names = numbered("text", std::max(defines, includes));
        std::vector<std::string> bodies(names.size() + 1);
        for (uint32_t at = 0; at < depth; at++) bodies[at] = text("#include \"", names[at], "\"\n");
        std::vector<kakan_named_text> given;
        for (size_t at = 0; at < names.size(); at++)
            given.push_back({names[at].c_str(), bodies[at + 1].c_str()});
        const std::string fragment = bodies[0] + plain;
        kakan_shader_desc desc = shader_desc(quad_vertex, fragment);
        desc.define_count = defines, desc.include_count = includes, desc.text_stride = sizeof given[0];
        desc.defines = desc.includes = given.data();
        compile(desc);
    };
    const auto declared = [](const char* start, uint32_t count) {
        return repeated(count, [&](uint32_t at) { return text(start, at, ";\n"); });
    };
    const auto sum = [](const char* start, const char* end, uint32_t count) {
        return "vec4(0.0)" + repeated(count, [&](uint32_t at) { return text(" + ", start, at, end); });
    };
    const auto colored = [](const std::string& head, const std::string& color) {
        return text(head, "void main() { gl_FragColor = ", color, "; }");
    };
    const auto uniforms = [&](uint32_t count) {
        compile(shader_desc("void main() { gl_Position = vec4(1.0); }",
                            colored(text("uniform vec4 u[", count, "];"), "u[0]")));
    };
    const auto samplers = [&](uint32_t count) {
        compile(shader_desc(quad_vertex, colored(declared("uniform sampler2D u", count),
                                                 sum("texture2D(u", ", vec2(0.0))", count))));
    };
    const auto varyings = [&](uint32_t count) {
        const std::string head = declared("varying vec4 v", count),
                          writes = repeated(count, [](uint32_t at) { return text("v", at, " = "); });
        compile(shader_desc(text(head, "void main() { gl_Position = ", writes, "vec4(1.0); }"),
                            colored(head, sum("v", "", count))));
    };
    const auto nested = [&](uint32_t count) {
        const auto level = [](uint32_t at) { return text("struct S", at + 2, " { S", at + 1, " s; };"); };
        compile(shader_desc(quad_vertex, text("struct S1 { float s; };", repeated(count - 1, level), "S",
                                              count, " s;", colored("", "vec4(1.0)"))));
    };
    // The instance's transform takes 3.
    const auto attributes = [&](uint32_t count) {
        compile(shader_desc(text(declared("attribute vec4 a", count - 3), "void main() { gl_Position = ",
                                 "kakan_clip((", sum("a", "", count - 3), ").xyz); }"),
                            plain));
    };
    const uint32_t failed = KAKAN_EVENT_FAILED;
    check_exact(scene,
                {{1 << 20, "the limit of 1 MiB", bytes},
                 {32, "nested deeper than the limit of 32", [&](uint32_t n) { texts(0, n, n); }},
                 {4096, "4097 defines are over the limit of 4096", [&](uint32_t n) { texts(n, 0, 0); }},
                 {4096, "4097 includes are over the limit of 4096", [&](uint32_t n) { texts(0, n, 0); }},
                 {1024, "uniforms take more than the limit of 16 KiB", uniforms, failed},
                 {64, "types are nested deeper than the limit of 64", nested, failed},
                 {16, "17 samplers are over this device's limit of 16", samplers, failed},
                 {16, "17 varyings are over the limit of 16", varyings, failed},
                 {16, "17 attributes, the instance's included, are over", attributes, failed}});
}

CASE(null, compute_shaders_and_copies_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto compile = [&](const std::string& source) {
        const kakan::Shader shader = make_compute(scene, "layout(local_size_x = 1) in;\n" + source);
        scene.context.flush();
    };
    const auto images = [&](uint32_t count) {
        compile(
            repeated(count, [](uint32_t at) { return text("layout(rgba8) uniform image2D u", at, ";\n"); }) +
            "void main() {}");
    };
    const auto subscripts = [&](uint32_t count) {
        const auto times = [&](const char* each) { return repeated(count, [&](uint32_t) { return each; }); };
        compile(text("buffer B { uint b", times("[1]"), "; }; void main() { b", times("[0]"), " = 1u; }"));
    };
    images(8), check_no_fault(scene);
    images(9);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_SHADER), "`u8` is over the limit of 8");
    const kakan::Texture source = scene.make_target(1, 1);
    const auto copy = [&](uint32_t width) {
        scene.target();
        scene.recorder.copy(
            with<kakan_copy_desc>([&](auto& d) { d.source = source, d.area = {0, 0, width, 1}; }));
        scene.frame();
    };
    const uint32_t failed = KAKAN_EVENT_FAILED;
    check_exact(scene,
                {{16, "more subscripts in a row than the limit of 16", subscripts, failed},
                 {16384, "16385x1 is over this device's limit of 16384", copy, KAKAN_EVENT_JOBS_DROPPED}});
}

CASE(vulkan, a_compute_group_that_is_too_large_for_the_device_is_refused_by_name) {
    Scene scene(1, 1);
    const auto refusal = [&](const std::string& source) {
        const kakan::Shader shader = make_compute(scene, source);
        return scene.context.flush(), scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_LIMIT);
    };
    CHECK_HAS(refusal("layout(local_size_x = 128, local_size_y = 128) in; void main() {}"),
              "invocations of a group");
    CHECK_HAS(refusal("layout(local_size_x = 1) in; shared uint words[1 << 20];\n"
                      "void main() { words[gl_WorkGroupID.x] = 1u; }"),
              "bytes of shared variables");
    check_still_works(scene);
}

CASE(null, lights_and_labels_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto lamps = [&](uint32_t count) {
        const std::vector<kakan_lamp> all(count, {0, {}, {1, 1, 1}, 5, {}, 0, 0});
        scene.target(), scene.recorder.set_material(kakan::desc<kakan_material>());
        scene.recorder.set_light(with<kakan_light>(
            [&](auto& d) { d.lamps = all.data(), d.lamp_count = count, d.lamp_stride = sizeof all[0]; }));
    };
    const kakan::Model arm(scene.context, Arm().desc());
    const auto cameras = [&](uint32_t count) {
        scene.target();
        scene.recorder.set_light(with<kakan_light>([](auto& d) {
            d.flags = KAKAN_LIGHT_SHADOWS, d.sun[1] = d.sun_color[0] = 1, d.shadow_size = 64;
        }));
        for (uint32_t at = 0; at < count; at++) {
            scene.recorder.set_camera(look({0, 0, 9.0f + float(at)}, 0, 0).data(),
                                      perspective(1, 1, 99).data());
            scene.recorder.draw(arm);
        }
        scene.frame();
        CHECK_EQ(scene.stats().dropped_jobs, 0);
    };
    check_exact(scene, {{KAKAN_MAX_LAMPS, "lamp_count is 4097, over the limit of 4096", lamps},
                        {8, "with shadows than the limit of 8", cameras, KAKAN_EVENT_WARNING}});

    const std::string label(16 << 20, 'a');
    const uint64_t before = scene.stats().heap_bytes;
    const kakan::Buffer labelled = make_buffer(scene, {0}, label.c_str());
    CHECK(scene.stats().heap_bytes < before + (1 << 20));
}

CASE(null, tile_maps_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto map = [&](uint32_t width, uint32_t height, const kakan_tile_style* style = nullptr) {
        return kakan::Tilemap(scene.context, with<kakan_tilemap_desc>([&](auto& d) {
                                  d.width = width, d.height = height, d.style = style;
                              }));
    };
    const auto sand = [&](uint32_t count) {
        const auto style = with<kakan_tile_style>([&](auto& d) { d.sand_subdivisions = count; });
        map(1, 1, &style);
    };
    const auto atlas = [&](uint32_t width, uint32_t height) {
        const auto cells = with<kakan_tile_atlas>(
            [&](auto& d) { d.width = width, d.height = height, d.cell_width = d.cell_height = 1; });
        const auto style = with<kakan_tile_style>([&](auto& d) { d.atlas = &cells; });
        map(1, 1, &style);
    };
    const auto in_view = [&](uint32_t width) {
        const kakan::Tilemap large = map(width, 2048);
        const Matrix shrink = {1e-4f, 0, 0, 0, 0, 1e-4f, 0, 0, 0, 0, 1e-4f, 0, 0, 0, 0, 1};
        scene.recorder.new_target(), scene.recorder.draw(large, shrink.data()), scene.frame();
    };
    check_exact(scene,
                {{65536, "65537x1 is over the limit of 65536 a side", [&](uint32_t n) { map(n, 1); }},
                 {64, "sand_subdivisions is 65, over the limit of 64", sand},
                 {16384, "16385 pixels are over the limit of 16384", [&](uint32_t n) { atlas(n, 1); }},
                 {2048, "cells are over the limit of 4194304", [&](uint32_t n) { atlas(n, 2048); }},
                 {2048, "tiles are in view, over the limit of 4194304", in_view, KAKAN_EVENT_JOBS_DROPPED}});
    check_refuses_one_more(scene, {{8192, "and 67108864 tiles", [&](uint32_t n) { map(n, 8192); }}});
}

CASE(null, what_is_in_a_file_ends_at_its_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto from = [](auto desc, const std::string& file) {
        return desc.data = file.data(), desc.data_size = file.size(), desc;
    };
    const auto groups = [&](uint32_t depth) {
        const std::string file =
            text("<map orientation='orthogonal'>", repeated(depth, [](uint32_t) { return "<group>"; }),
                 "<layer width='1' height='1'><data encoding='csv'>1</data></layer>",
                 repeated(depth, [](uint32_t) { return "</group>"; }), "</map>");
        kakan::Tilemap(scene.context, from(kakan::desc<kakan_tiled_desc>(), file));
    };
    CHECK_THROWS(groups(129), KAKAN_ERROR_MAP_BROKEN, "nested too deep");
    groups(128);
    const auto json_groups = [&](uint32_t depth) {
        const std::string file =
            text(R"({"orientation": "orthogonal", "layers": [)",
                 repeated(depth, [](uint32_t) { return R"({"type": "group", "layers": [)"; }),
                 R"({"type": "tilelayer", "width": 1, "height": 1, "data": [1]})",
                 repeated(depth + 1, [](uint32_t) { return "]}"; }));
        kakan::Tilemap(scene.context, from(kakan::desc<kakan_tiled_desc>(), file));
    };
    CHECK_THROWS(json_groups(129), KAKAN_ERROR_MAP_BROKEN, "nested too deep");
    json_groups(128);
    image_of(Picture(1, 1)).write("dot.png");
    const auto chunk = [&](uint32_t mebibytes) {
        const uint32_t size = mebibytes << 20;
        // The signature and the header, and then the start of a chunk.
        std::string file(33, ' ');
        CHECK(std::ifstream("dot.png", std::ios::binary).read(file.data(), 33));
        for (const int shift : {24, 16, 8, 0}) file += char(size >> shift);
        file.append("eXIf").append(size + 4, ' ');
        kakan::Texture(scene.context, from(file_desc(nullptr), file));
    };
    const auto numbers = [&](uint32_t count) {
        std::string file = text(R"({"asset": {"version": "2.0"}, "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [{"type": "VEC3", "componentType": 5126, "count": )",
                                count, "}]}");
        // No accessor may have more items than the file has bytes.
        file.resize(count, ' ');
        kakan::Model(scene.context, from(kakan::desc<kakan_model_desc>(), file));
    };
    check_refuses_one_more(scene, {{64, "a chunk of the PNG is over 64 MiB", chunk}});
    // The test and kakan each hold that file.
    cap_memory(400);
    check_refuses_one_more(scene, {{(1 << 28) / 3, "the model has over 268435456 numbers", numbers}});
}

CASE(null, worlds_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const kakan_residency one = rings({0});
    const auto make = [&](float cell_size = 1) {
        return kakan::World(scene.context, world_desc(cell_size, one));
    };
    const auto ring_count = [&](uint32_t count) {
        kakan_residency residency = rings({1, 2, 3, 4, 5, 6, 7, 8});
        residency.ring_count = count, make().set_residency(residency);
    };
    const auto layers = [&](uint32_t count) {
        const std::vector<kakan_terrain_layer> all(count);
        make().set_look(with<kakan_world_look>(
            [&](auto& d) { d.layers = all.data(), d.layer_count = count, d.layer_stride = sizeof all[0]; }));
    };
    const auto heights = [&](uint32_t side) {
        kakan::World world = make();
        world.observe({});
        const kakan::Image flat = heights_of(int(side), [](double, double) { return 0; });
        CHECK_THROWS(answer_with(world.take_request().value(), flat), KAKAN_ERROR_LIMIT, "2050x2050");
    };
    check_exact(scene, {{KAKAN_MAX_RINGS, "ring_count is 9, over the limit of 8", ring_count},
                        {4, "layer_count is 5, over the limit of 4", layers}});
    Loader idle = [](auto&) {};
    const auto threads = [&](uint32_t count) {
        const kakan_loader_desc loader = callback_desc(idle, count);
        make().set_loader(&loader);
    };
    check_refuses_one_more(scene,
                           {{2049, "2050x2050, over the limit of 2049", heights, KAKAN_EVENT_CELL_FAILED},
                            {64, "threads is 65, over the limit of 64", threads}});
    make(1e-6f);
    CHECK_THROWS(make(0.99e-6f), KAKAN_ERROR_LIMIT, "outside the limits of 1e-6 and 1e9");
    CHECK_THROWS(make().rebased({{}, 0x1p52 + 1, 0, 0}), KAKAN_ERROR_OUT_OF_RANGE, "over 2^52 cells");
    CHECK_EQ(make().rebased({{}, 0x1p52, 0, 0}).cell.column, int64_t(1) << 52);
}

CASE(null, models_voxels_and_objects_end_at_their_limits) {
    Scene scene(1, 1);
    cap_memory();
    const auto clips = [&](uint32_t count) {
        const Arm arm;
        const std::vector<kakan_clip> all(count, arm.clips[0]);
        kakan_model_desc desc = arm.desc();
        desc.clips = all.data(), desc.clip_count = count;
        kakan::Model(scene.context, desc);
    };
    // Each rag bone has a bone of its own.
    const auto rig = [&](uint32_t bones, uint32_t rags, uint32_t colliders) {
        Arm arm;
        arm.bones.resize(bones, {0, {}, {}, {}, {}, 0, nullptr});
        for (uint32_t at = 1; at <= rags; at++) arm.rags.push_back({at, {4, 0, 0}, 0, 3, 0});
        arm.colliders.resize(colliders, {KAKAN_COLLIDER_SPHERE, -1, {}, {}, 1});
        kakan::Model(scene.context, arm.desc());
    };
    const auto colors = [&](uint32_t count) {
        const Bytes all(4 * count);
        kakan_voxels_desc desc = voxels_desc();
        desc.colors = all.data(), desc.color_count = count;
        kakan::Voxels(scene.context, desc);
    };
    const kakan::Timeline timeline;
    const auto state = [&](uint32_t size) {
        const Bytes all(size);
        timeline.layer(0).spawn(with<kakan_object_desc>(
            [&](auto& d) { d.fields = KAKAN_OBJECT_STATE, d.state = all.data(), d.state_size = size; }));
    };
    const auto waypoints = [&](uint32_t count) {
        std::vector<kakan_waypoint> all(count);
        for (uint32_t at = 0; at < count; at++) all[at].time = at;
        timeline.layer(0).spawn(with<kakan_object_desc>([&](auto& d) {
            d.fields = KAKAN_OBJECT_PLAN, d.waypoints = all.data();
            d.waypoint_count = count, d.waypoint_stride = sizeof all[0];
        }));
    };
    check_exact(
        scene,
        {{4096, "4097 clips, over the limit of 4096", clips},
         {KAKAN_MAX_BONES, "1025 bones, over the limit of 1024", [&](uint32_t n) { rig(n, 0, 0); }},
         {KAKAN_MAX_RAG_BONES, "17 rag bones, over the limit of 16", [&](uint32_t n) { rig(18, n, 0); }},
         {KAKAN_MAX_COLLIDERS, "33 colliders, over the limit of 32", [&](uint32_t n) { rig(2, 0, n); }},
         {256, "color_count is 257, but there are 256", colors},
         {1 << 24, "state_size is 16777217, over the limit of 16 MiB", state},
         {65536, "waypoint_count is 65537, over the limit of 65536", waypoints}});
    CHECK_EQ(timeline.layer(0).info().objects, 2);
}
