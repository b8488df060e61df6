// Draws whose vertices, indices, instances or arguments are in buffers.

#include "compute.hpp"

namespace {

using Floats = std::vector<float>;

// A pixel of a colour at each X, as an instance buffer holds it.
Floats dots(const std::vector<std::pair<float, Color>>& all) {
    Floats floats;
    for (const auto& [x, color] : all) {
        floats.insert(floats.end(), {1, 0, 0, 0, 1, 0, 0, 0, 1, x, 0, 0});
        for (const float channel : color.floats()) floats.push_back(channel);
    }
    return floats;
}

Picture row_of(const std::vector<Color>& colors) {
    Picture picture(int(colors.size()), 1);
    return picture.pixels = colors, picture;
}

// Two triangles for each of the pixels 0, 1 and 2, without indices.
Floats three_squares() {
    Floats corners;
    for (const float x : {0.0f, 1.0f, 2.0f})
        corners.insert(corners.end(), {x, 0, x, 1, x + 1, 0, x + 1, 0, x, 1, x + 1, 1});
    return corners;
}

kakan::Mesh mesh_of(Scene& scene, const Floats& corners) {
    const kakan_attribute position{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    return {scene.context, with<kakan_mesh_desc>([&](auto& d) {
                d.vertex_count = uint32_t(corners.size() / 2), d.vertex_stride = 8,
                d.vertices = corners.data();
                d.attribute_count = 1, d.attribute_stride = sizeof position, d.attributes = &position;
            })};
}

} // namespace

CASE(computes, a_shader_writes_the_vertices_and_the_indices_of_a_draw) {
    Scene scene(4, 1);
    const kakan::Shader build = make_compute(scene, R"(
        layout(local_size_x = 6) in;
        buffer Vertices { vec2 corners[]; };
        buffer Indices { uint indices[]; };
        void main() {
            uint at = gl_LocalInvocationIndex;
            corners[at] = vec2(1u + at / 2u, at % 2u);
            indices[at] = uint[](2u, 3u, 4u, 4u, 3u, 5u)[at];
        })");
    const kakan::Buffer vertices = make_buffer(scene, Floats(12)), indices = make_buffer(scene, Words(6));
    scene.target();
    // With the quad's own indices, and then with the shader's.
    add_job_with(scene, scene.quad, [&](auto& d) { d.vertex_buffer = vertices; });
    const Matrix moved = place(1, 0, 1, 1);
    const auto tint = green.floats();
    add_job_with(scene, scene.quad, [&](auto& d) {
        d.vertex_buffer = vertices, d.index_buffer = indices;
        d.transform = moved.data(), d.values = tint.data(), d.value_count = 1;
    });
    start_compute(scene), give(scene, "Vertices", vertices), give(scene, "Indices", indices),
        dispatch(scene, build);
    CHECK_SAME(scene.frame(), row_of({black, white, black, green}));
}

CASE(computes, instances_come_from_a_buffer_inside_the_jobs_transform) {
    Scene scene(5, 1);
    const kakan::Buffer instances = make_buffer(scene, dots({{0, red}, {2, green}, {3, blue}}));
    const Matrix moved = place(1, 0, 1, 1);
    const auto draw = [&](uint32_t count) {
        scene.target();
        add_job_with(scene, scene.quad, [&](auto& d) {
            d.instance_buffer = instances, d.instance_count = count, d.transform = moved.data();
        });
        return scene.frame();
    };
    CHECK_SAME(draw(0), row_of({black, red, black, green, blue}));
    CHECK_EQ(scene.stats().draw_calls, 1);
    CHECK_SAME(draw(2), row_of({black, red, black, green, black}));
    draw(4);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_OUT_OF_RANGE), "has room for 3");
}

CASE(computes, a_vertex_stage_reads_a_buffer_by_its_instance) {
    Scene scene(4, 1);
    CHECK(scene.has(KAKAN_FEATURE_BUFFERS_IN_DRAWS));
    const kakan::Shader pulled = scene.make_shader(R"(#version 430
        in vec2 a_position;
        buffer Places { float places[]; };
        flat out int v_index;
        void main() {
            v_index = gl_InstanceID;
            gl_Position = kakan_clip(vec3(a_position + vec2(places[v_index], 0), 0));
        })",
                                                   R"(#version 430
        buffer Colors { uint colors[]; };
        flat in int v_index;
        out vec4 color;
        void main() { color = unpackUnorm4x8(colors[v_index]); })");
    const kakan::Buffer places = make_buffer<float>(scene, {2, 0}),
                        colors = make_buffer<Color>(scene, {red, blue});
    const Matrix moved = place(1, 0, 1, 1);
    scene.target(), scene.recorder.set_shader(pulled), give(scene, "Places", places),
        give(scene, "Colors", colors);
    // The third instance reads past both ends, and so is the second again.
    add_job_with(scene, scene.quad, [&](auto& d) { d.instance_count = 3, d.transform = moved.data(); });
    CHECK_SAME(scene.frame(), row_of({black, blue, black, red}));

    // Plain jobs read buffers too, each its own.
    const kakan::Buffer other = make_buffer<Color>(scene, {green});
    scene.target(), scene.recorder.set_shader(pulled), give(scene, "Places", places);
    give(scene, "Colors", colors), scene.rect(-2, 0, 1, 1, white), scene.rect(-1, 0, 1, 1, white);
    give(scene, "Colors", other), scene.rect(0, 0, 1, 1, white);
    CHECK_SAME(scene.frame(), row_of({red, red, green, black}));
}

CASE(computes, one_job_has_the_arguments_of_several_draws) {
    Scene scene(6, 1);
    const kakan::Mesh squares = mesh_of(scene, three_squares());
    const kakan::Buffer instances = make_buffer(scene, dots({{0, red}, {3, green}}));
    const kakan::Buffer arguments = make_buffer(scene, {99, 6, 1, 0, 0, 6, 2, 12, 0, 6, 2, 6, 0});
    scene.target();
    add_job_with(scene, squares, [&](auto& d) {
        d.instance_buffer = instances, d.argument_buffer = arguments, d.argument_offset = 4,
        d.argument_count = 2;
    });
    CHECK_SAME(scene.frame(), row_of({red, black, red, black, black, green}));
}

CASE(computes, no_argument_or_index_reaches_outside_its_buffer) {
    Scene scene(6, 1);
    // These lie on both sides of the squares in the buffer that small meshes share.
    const Floats everywhere = {-9, -9, -9, 99, 99, -9, -9, -9, -9, 99, 99, -9};
    const kakan::Mesh before = mesh_of(scene, everywhere), squares = mesh_of(scene, three_squares()),
                      after = mesh_of(scene, everywhere);
    const kakan::Buffer instances = make_buffer(scene, dots({{0, red}, {3, green}}));
    const auto draw = [&](const kakan::Mesh& mesh, const Words& arguments, const Words& indices = {}) {
        const kakan::Buffer given = make_buffer(scene, arguments);
        const kakan::Buffer own = indices.empty() ? kakan::Buffer() : make_buffer(scene, indices);
        scene.target();
        add_job_with(scene, mesh, [&](auto& d) {
            d.instance_buffer = instances, d.argument_buffer = given, d.index_buffer = own;
        });
        return scene.frame();
    };
    const uint32_t huge = 0xffffffff;
    const Picture none(6, 1, black);
    CHECK_SAME(draw(squares, {huge, huge, 12, 0}), row_of({black, black, red, black, black, green}));
    CHECK_SAME(draw(squares, {6, 1, huge - 5, 0}), none);
    CHECK_SAME(draw(squares, {6, 1, 0, 1 << 24}), none);
    CHECK_SAME(draw(scene.quad, {huge, huge, 0, 0, 0}), row_of({red, black, black, green, black, black}));
    CHECK_SAME(draw(scene.quad, {6, 1, 0, 1 << 24, 0}), none);
    // An index past the end is the last vertex.
    CHECK_SAME(draw(squares, {huge, 1, 0, 0, 0}, {12, 13, 14, 15, 16, huge - 1}),
               row_of({black, black, red, black, black, black}));
}

CASE(computes, a_steady_frame_of_buffers_allocates_nothing) {
    Scene scene(5, 1);
    Simulation simulation(scene);
    const auto run = [&](int frames) {
        for (int frame = 0; frame < frames; frame++)
            simulation.record(), scene.context.submit({scene.recorder}), scene.context.render();
        return scene.stats();
    };
    const kakan_stats warm = run(10), later = run(10);
    CHECK_EQ(later.heap_allocations, warm.heap_allocations);
}
