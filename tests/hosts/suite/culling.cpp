// Jobs and instances out of view are culled, and nothing that could show is.

#include "figures.hpp"
#include "merging.hpp"

namespace {

constexpr int side = 8;
const Picture empty_view(side, side, black);

Picture with_white(int x, int y, int width = 1, int height = 1) {
    return Picture(empty_view).fill(x, y, width, height, white);
}

const std::string white_fragment = "void main() { gl_FragColor = vec4(1.0); }";
const std::string still_vertex =
    "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";
// Moves a mesh 10 of its own units to the left.
const std::string moving_vertex =
    "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position - vec3(10.0, 0.0, 0.0)); }";

Picture draw_one(Scene& scene, kakan_visual visual, const Matrix& transform = place(0, 0, 1, 1),
                 kakan_shader shader = {}) {
    scene.target();
    scene.recorder.set_shader(shader);
    scene.recorder.draw(visual, transform.data());
    return scene.frame();
}

// Squares of half a pixel along the top row, of which the first `side` are in view. None touches an edge.
std::vector<Matrix> in_a_row(int count) {
    std::vector<Matrix> places;
    for (int at = 0; at < count; at++) places.push_back(place(float(at) + 0.25f, 0.25f, 0.5f, 0.5f));
    return places;
}

// The first square is moved into view, the second is within reach of it, and the third is not.
void check_reach(Scene& scene, kakan_shader shader, uint32_t culled) {
    scene.target();
    scene.recorder.set_shader(shader);
    scene.rect(22, 2, 2, 2, white);
    scene.rect(-20, 2, 2, 2, white);
    scene.rect(30, 2, 2, 2, white);
    CHECK_SAME(scene.frame(), with_white(2, 2, 2, 2));
    CHECK_EQ(scene.stats().culled_jobs, culled);
}

// Each square is this far ahead, and would cover its own column of the picture.
void check_depths(uint32_t clip_depth) {
    Scene scene(4, 1, 0, with_clip_depth(clip_depth));
    const float least = clip_depth == KAKAN_CLIP_DEPTH_ZERO_TO_ONE ? 0 : -1;
    const float distances[] = {0.9f, 1.1f, 95, 5000};
    for (const float far : {100.0f, INFINITY}) {
        for (const bool is_reversed : {false, true}) {
            const Matrix projection =
                is_reversed ? perspective_between(1, far, 1, least) : perspective_between(1, far, least, 1);
            scene.target();
            scene.recorder.set_camera(nullptr, projection.data());
            for (int at = 0; at < 4; at++) {
                const float distance = distances[at];
                const float left = (float(at) / 2 - 1) * distance;
                scene.recorder.draw(scene.quad,
                                    place(left, -distance, distance / 2, distance * 2, -distance).data());
            }
            // This one is behind the camera.
            scene.recorder.draw(scene.quad, place(-1, -1, 2, 2, 5).data());
            const int visible = far == 100 ? 2 : 3;
            CHECK_SAME(scene.frame(), Picture(4, 1, black).fill(1, 0, visible, 1, white));
            CHECK_EQ(scene.stats().culled_jobs, 5 - visible);
        }
    }
}

} // namespace

CASE(draws, jobs_beyond_each_of_the_six_planes_are_culled_and_counted) {
    for (const bool culls : {true, false}) {
        Scene scene(side, side, culls ? 0 : KAKAN_CONTEXT_NO_CULLING);
        scene.target();
        scene.rect(-3, 3, 2, 2, red);
        scene.rect(9, 3, 2, 2, red);
        scene.rect(3, -3, 2, 2, red);
        scene.rect(3, 9, 2, 2, red);
        scene.rect(3, 3, 2, 2, red, -1.1f);
        scene.rect(3, 3, 2, 2, red, 1.1f);
        scene.rect(-5, -5, 6, 6, white);
        scene.rect(7, 7, 6, 6, white);
        CHECK_SAME(scene.frame(), with_white(0, 0).fill(7, 7, 1, 1, white));
        const kakan_stats stats = scene.stats();
        CHECK_EQ(stats.jobs, 8);
        CHECK_EQ(stats.culled_jobs, culls ? 6 : 0);
        CHECK_EQ(stats.culled_instances, culls ? 6 : 0);
        CHECK_EQ(stats.instances, culls ? 2 : 8);
        CHECK_HAS(scene.context.explain(),
                  culls ? "culled: 6 whole jobs" : "not culled, because culling is off");
    }
}

CASE(draws, a_job_is_culled_for_each_view_by_itself) {
    Scene scene(side, side);
    scene.target();
    for (const float camera_x : {0, 100, 200}) {
        scene.recorder.set_camera(place(-camera_x, 0, 1, 1).data(), pixels(side, side).data());
        scene.rect(1, 1, 1, 1, white);
        scene.rect(103, 3, 1, 1, white);
    }
    CHECK_SAME(scene.frame(), with_white(1, 1).fill(3, 3, 1, 1, white));
    CHECK_EQ(scene.stats().culled_jobs, 4);
}

CASE(draws, bulk_jobs_are_culled_one_by_one_in_short_and_long_runs) {
    Scene scene(side, side);
    for (const int count : {100, 5000}) {
        std::vector<Matrix> places = in_a_row(count);
        places[count - 7] = place(3, 3, 1, 1);
        scene.target();
        draw_in_bulk(scene, scene.quad, places);
        CHECK_SAME(scene.frame(), with_white(0, 0, side, 1).fill(3, 3, 1, 1, white));
        CHECK_EQ(scene.stats().culled_jobs, count - side - 1);
    }
}

CASE(draws, the_instances_of_small_and_large_sets_are_culled_within_the_jobs_range) {
    Scene scene(side, side);
    for (const int count : {20, 3000}) {
        const kakan::Instances set(scene.context, set_desc(scene.quad, in_a_row(count)));
        scene.target();
        draw_range(scene, set, 3, uint32_t(count - 5));
        CHECK_SAME(scene.frame(), with_white(3, 0, side - 3, 1));
        CHECK_EQ(scene.stats().instances, side - 3);
        CHECK_EQ(scene.stats().culled_instances, count - 5 - (side - 3));
        CHECK_EQ(scene.stats().culled_jobs, 0);

        CHECK_SAME(draw_one(scene, set, place(0, 50, 1, 1)), empty_view);
        CHECK_EQ(scene.stats().culled_jobs, 1);
        CHECK_EQ(scene.stats().draw_calls, 0);
    }
}

CASE(draws, written_instances_are_culled_by_where_they_are_now) {
    Scene scene(side, side);
    for (const int count : {20, 3000}) {
        kakan::Instances set(scene.context, set_desc(scene.quad, in_a_row(count)));
        CHECK_SAME(draw_one(scene, set), with_white(0, 0, side, 1));
        set.write(uint32_t(count - 2), set_desc({}, {place(4, 4, 1, 1)}));
        set.write(0, set_desc({}, {place(-50, 0, 1, 1)}));
        CHECK_SAME(draw_one(scene, set), with_white(1, 0, side - 1, 1).fill(4, 4, 1, 1, white));
        CHECK_EQ(scene.stats().instances, side);

        std::vector<Matrix> turned = in_a_row(count);
        std::reverse(turned.begin(), turned.end());
        set.write(0, set_desc({}, turned));
        CHECK_SAME(draw_one(scene, set), with_white(0, 0, side, 1));
    }
}

CASE(draws, a_written_mesh_is_not_culled_by_its_old_bounds) {
    Scene scene(side, side);
    kakan::Mesh mesh(scene.context, flat_mesh_desc(square_at(50, 0), square_indices));
    CHECK_SAME(draw_one(scene, mesh), empty_view);
    CHECK_EQ(scene.stats().culled_jobs, 1);
    const float left_side[] = {2, 0, 2, 1};
    mesh.write_vertices(0, 2, left_side, sizeof left_side);
    CHECK_SAME(draw_one(scene, mesh), with_white(2, 0, side - 2, 1));
}

CASE(draws, a_replaced_mesh_has_new_bounds_also_in_its_sets) {
    Scene scene(side, side);
    kakan::Mesh mesh(scene.context, flat_mesh_desc(square_at(0, 0), square_indices));
    std::vector<Matrix> places;
    for (int at = 0; at < 300; at++) places.push_back(place(float(at * 20 + 2), 2, 1, 1));
    const kakan::Instances set(scene.context, set_desc(mesh, places));
    CHECK_SAME(draw_one(scene, set), with_white(2, 2));
    mesh.replace(flat_mesh_desc(square_at(-3999, 1), square_indices));
    CHECK_SAME(draw_one(scene, set), with_white(3, 3));
    CHECK_SAME(draw_one(scene, mesh), empty_view);
    CHECK_EQ(scene.stats().culled_jobs, 1);
}

CASE(draws, a_bone_moves_a_figure_into_view_and_out_of_it) {
    Scene scene(side, side);
    const kakan::Shader shader = scene.make_shader(still_vertex, white_fragment);
    const Arm arm;
    for (const uint32_t flags : {0, KAKAN_MODEL_CPU_SKINNING}) {
        const kakan::Model model(scene.context, arm.desc(flags));
        kakan::Figure figure(model);
        const Matrix on_the_left = place(-10, 0, 1, 1);
        CHECK_SAME(draw_one(scene, figure, on_the_left, shader), empty_view);
        CHECK_EQ(scene.stats().culled_jobs, 1);
        figure.set_pose(playing(1, 1));
        CHECK_SAME(draw_one(scene, figure, on_the_left, shader), with_white(0, 0, 2, 2));

        // Bent, the arm reaches down to 5.
        figure.set_pose(playing(0, 1));
        CHECK_SAME(draw_one(scene, figure, place(0, -3, 1, 1), shader), with_white(3, 0, 2, 2));
        CHECK_SAME(draw_one(scene, figure, place(0, -30, 1, 1), shader), empty_view);
        CHECK_EQ(scene.stats().culled_jobs, 1);
    }
}

CASE(draws, a_shader_that_moves_vertices_and_states_no_reach_is_never_culled) {
    Scene scene(side, side);
    check_reach(scene, scene.make_shader(moving_vertex, white_fragment), 0);
}

CASE(draws, a_reach_in_the_source_is_in_the_units_of_the_mesh) {
    Scene scene(side, side);
    check_reach(scene, scene.make_shader("#define KAKAN_REACH 10.0\n" + moving_vertex, white_fragment), 1);
}

CASE(draws, a_reach_may_be_among_the_shaders_defines) {
    Scene scene(side, side);
    const kakan_named_text reach{"KAKAN_REACH", "10.0"};
    kakan_shader_desc desc = shader_desc(moving_vertex, white_fragment);
    desc.defines = &reach;
    desc.define_count = 1;
    desc.text_stride = sizeof reach;
    check_reach(scene, kakan::Shader(scene.context, desc), 1);
}

CASE(draws, a_replaced_shader_has_its_own_reach) {
    Scene scene(side, side);
    kakan::Shader shader = scene.make_shader(still_vertex, white_fragment);
    CHECK_SAME(draw_one(scene, scene.quad, place(22, 2, 2, 2), shader), empty_view);
    CHECK_EQ(scene.stats().culled_jobs, 1);
    shader.replace(shader_desc(moving_vertex, white_fragment));
    check_reach(scene, shader, 0);
}

CASE(draws, a_reach_also_widens_the_instances_of_a_set) {
    Scene scene(side, side);
    const auto shader = scene.make_shader("#define KAKAN_REACH 10.0\n" + moving_vertex, white_fragment);
    for (const int count : {20, 3000}) {
        const kakan::Instances set(scene.context, set_desc(scene.quad, in_a_row(count)));
        CHECK_SAME(draw_one(scene, set, place(0, 0, 1, 1), shader), with_white(0, 0, side, 1));
        // They are at half scale, so each reaches 5 pixels.
        CHECK_EQ(scene.stats().instances, side + 5);
    }
}

CASE(draws, mirrored_and_sheared_transforms_are_culled_by_where_they_put_the_mesh) {
    Scene scene(side, side);
    CHECK_SAME(draw_one(scene, scene.quad, place(20, 20, -14, -14)), with_white(6, 6, 2, 2));
    CHECK_SAME(draw_one(scene, scene.quad, place(-1, 0, -14, 4)), empty_view);
    CHECK_EQ(scene.stats().culled_jobs, 1);

    // A band from the right, whose lower end comes into the bottom row from X of 4 on.
    Matrix sheared = place(154, 0, 20, side);
    sheared[4] = -160;
    CHECK_SAME(draw_one(scene, scene.quad, sheared), with_white(4, 7, 4, 1));
}

CASE(draws, a_states_matrix_counts_in_culling_whether_or_not_it_is_affine) {
    Scene scene(side, side);
    // Both halve the picture.
    Matrix by_w = place(0, 0, 1, 1);
    by_w[15] = 2;
    for (const Matrix& matrix : {place(0, 0, 0.5f, 0.5f), by_w}) {
        scene.target();
        scene.recorder.set_matrix(matrix.data());
        scene.rect(12, 12, 2, 2, white);
        scene.rect(18, 12, 2, 2, white);
        CHECK_SAME(scene.frame(), with_white(6, 6));
        CHECK_EQ(scene.stats().culled_jobs, 1);
    }
}

CASE(draws, infinite_and_reversed_projections_cull_by_their_own_planes) {
    check_depths(KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE);
}

CASE(draws, infinite_and_reversed_projections_with_depth_from_zero_cull_by_their_own_planes) {
    check_depths(KAKAN_CLIP_DEPTH_ZERO_TO_ONE);
}

CASE(draws, squares_at_the_edges_of_a_view_far_from_the_origin_are_kept) {
    Scene scene(side, side);
    // Floats are one apart from here on.
    constexpr int far = 1 << 23;
    scene.target();
    scene.recorder.set_camera(place(-far, -far, 1, 1).data(), pixels(side, side).data());
    scene.rect(far, far, 1, 1, white);
    scene.rect(far + 7, far + 7, 1, 1, white);
    scene.rect(far + 10'000, far, 1, 1, white);
    CHECK_SAME(scene.frame(), with_white(0, 0).fill(7, 7, 1, 1, white));
    CHECK_EQ(scene.stats().culled_jobs, 1);
}

CASE(draws, a_job_that_comes_into_view_compiles_nothing) {
    Scene scene(side, side);
    const kakan::Shader shader = scene.make_shader(still_vertex, white_fragment);
    const kakan::Mesh mesh(scene.context, flat_mesh_desc(square_at(0, 0), square_indices));
    const kakan::Instances set(scene.context, set_desc(mesh, in_a_row(1)));
    for (const kakan_visual visual : {kakan_visual(scene.quad), kakan_visual(set)}) {
        CHECK_SAME(draw_one(scene, visual, place(50, 0, 1, 1), shader), empty_view);
        CHECK_EQ(scene.stats().culled_jobs, 1);
        const uint64_t compilations = scene.stats().compilations;
        CHECK_SAME(draw_one(scene, visual, place(2, 0, 1, 1), shader), with_white(2, 0));
        CHECK_EQ(scene.stats().compilations, compilations);
    }
}

CASE(draws, meshes_of_many_layouts_that_come_into_view_compile_nothing) {
    Scene scene(side, side);
    std::vector<kakan::Mesh> meshes;
    for (uint32_t floats = 2; floats < 22; floats++) {
        std::vector<float> vertices(floats * 3);
        vertices[floats] = 1;
        vertices[floats * 2 + 1] = 1;
        kakan_mesh_desc desc = flat_mesh_desc(vertices);
        desc.vertex_count = 3;
        desc.vertex_stride = floats * 4;
        meshes.emplace_back(scene.context, desc);
    }
    const auto draw_at = [&](int x) {
        scene.target();
        for (const kakan::Mesh& mesh : meshes) scene.rect(mesh, x, 0, 4, 4, white);
        scene.frame();
        return scene.stats();
    };
    const kakan_stats unseen = draw_at(50);
    CHECK_EQ(unseen.culled_jobs, 20);
    CHECK_EQ(draw_at(0).compilations, unseen.compilations);
}

CASE(draws, jobs_with_a_uniform_each_that_come_into_view_compile_nothing) {
    Scene scene(16, 1);
    const kakan::Shader shader =
        scene.make_shader("attribute vec3 a_position; uniform vec4 u_tint; varying vec4 v_tint;"
                          "void main() { gl_Position = kakan_clip(a_position); v_tint = u_tint; }",
                          "varying vec4 v_tint; void main() { gl_FragColor = v_tint; }");
    const auto draw_from = [&](int x) {
        scene.target();
        scene.recorder.set_shader(shader);
        for (int at = 0; at < 16; at++) {
            const Vec4 tint{float(at) / 16, 0, 0, 1};
            scene.recorder.set_uniform(scene.context.uniform("u_tint"), KAKAN_UNIFORM_VEC4, tint.data());
            scene.rect(x + at, 0, 1, 1, white);
        }
        scene.frame();
        return scene.stats();
    };
    const kakan_stats unseen = draw_from(50);
    CHECK_EQ(unseen.culled_jobs, 16);
    CHECK_EQ(draw_from(0).compilations, unseen.compilations);
}

CASE(null, the_report_says_why_a_job_was_not_culled) {
    Scene scene(side, side);
    const auto report = [&] {
        scene.context.submit({scene.recorder});
        CHECK(scene.context.render());
        CHECK_EQ(scene.stats().culled_jobs, 0);
        return scene.context.explain();
    };
    const std::vector<float> unseen{50, 0, 50, 1, 51, 0, 51, 0, 50, 1, 51, 1};
    for (const uint32_t topology : {KAKAN_TOPOLOGY_LINES, KAKAN_TOPOLOGY_POINTS}) {
        kakan_mesh_desc desc = flat_mesh_desc(unseen);
        desc.topology = topology;
        const kakan::Mesh mesh(scene.context, desc);
        scene.target();
        scene.recorder.draw(mesh);
        CHECK_HAS(report(), "not culled, because the mesh is of lines or points");
    }

    auto transient = kakan::desc<kakan_transient_desc>();
    transient.like = scene.quad;
    transient.vertices = unseen.data();
    transient.vertex_count = 6;
    transient.vertex_stride = 8;
    scene.target();
    scene.recorder.draw(scene.recorder.transient(transient));
    CHECK_HAS(report(), "not culled, because a transient mesh has no bounds");

    const kakan::Shader moving = scene.make_shader(moving_vertex, white_fragment);
    scene.target();
    scene.recorder.set_shader(moving);
    scene.rect(50, 0, 1, 1, white);
    CHECK_HAS(report(), "does not define KAKAN_REACH");
}
