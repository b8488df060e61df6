// Figures whose bones mirror, flatten or vanish, and the memory that figures take.

#include "lighting.hpp"
#include "limits.hpp"

namespace {

using Triple = std::array<float, 3>;

// A square around the origin on one bone, which leans back so that its normal has all three axes. Its clip
// scales the bone.
struct Panel {
    kakan_bone bone{-1, {}, {}, {}, {}, 0, nullptr};
    std::vector<kakan_model_vertex> vertices;
    std::vector<uint32_t> indices{0, 1, 2, 2, 1, 3};
    Triple scale{1, 1, 1};

    // It is made as if `shape` had scaled it, and faces the camera either way.
    explicit Panel(float slack, Triple shape = {1, 1, 1}, bool has_normals = true) {
        for (const float y : {-0.4f, 0.4f})
            for (const float x : {-0.4f, 0.4f}) {
                const float z = 0.5f * x + 0.25f * y;
                vertices.push_back({{x * shape[0], y * shape[1], z * shape[2]}, {}, {}, {}, {}, {1}, slack});
                const Triple normal{-0.5f / shape[0], -0.25f / shape[1], 1 / shape[2]};
                if (has_normals) std::copy(normal.begin(), normal.end(), vertices.back().normal);
            }
        if (shape[0] * shape[1] * shape[2] < 0) std::reverse(indices.begin(), indices.end());
    }

    kakan::Model model(Scene& scene, uint32_t flags) const {
        const float time = 0;
        const kakan_channel channel{0, KAKAN_CHANNEL_SCALE, KAKAN_KEYS_LINEAR, 1, &time, scale.data()};
        const kakan_clip clip{1, sizeof channel, &channel, nullptr};
        auto desc = kakan::desc<kakan_model_desc>();
        desc.flags = flags;
        desc.bones = &bone, desc.bone_count = 1, desc.bone_stride = sizeof bone;
        desc.clips = &clip, desc.clip_count = 1, desc.clip_stride = sizeof clip;
        desc.vertices = vertices.data(), desc.vertex_count = 4, desc.vertex_stride = sizeof vertices[0];
        desc.indices = indices.data(), desc.index_count = 6;
        return {scene.context, desc};
    }
};

Picture lit(Scene& scene, const kakan::Figure& figure, uint32_t cull) {
    scene.target();
    scene.recorder.set_camera(nullptr, Matrix{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1}.data());
    scene.recorder.set_light(white_light({0.6, 0.3, 0.7}, 1, 0.05f));
    auto material = kakan::desc<kakan_material>();
    material.roughness = 1;
    scene.recorder.set_material(material);
    auto state = kakan::desc<kakan_state_desc>();
    state.fields = KAKAN_FIELD_CULL;
    state.cull = cull;
    scene.recorder.new_state(state);
    scene.recorder.draw(figure);
    return scene.frame();
}

Picture lit_at_rest(Scene& scene, const Panel& panel, uint32_t flags, uint32_t cull) {
    const kakan::Model model = panel.model(scene, flags);
    return lit(scene, kakan::Figure(model), cull);
}

// The flags of a model and the slack of its vertices: skinned by the GPU, by the CPU, and as cloth.
const std::pair<uint32_t, float> skinnings[] = {{0, 0}, {KAKAN_MODEL_CPU_SKINNING, 0}, {0, 1}};

} // namespace

CASE(draws, a_bone_that_mirrors_or_stretches_is_lit_and_culled_like_a_mesh_of_that_shape) {
    Scene scene(16, 16);
    for (const auto& [flags, slack] : skinnings)
        for (const Triple scale : {Triple{-1, 1, 1}, Triple{2, 1, 0.5f}, Triple{1, -2, 1}, Triple{-1, -1, 1}})
            for (const uint32_t cull : {KAKAN_CULL_OFF, KAKAN_CULL_BACK}) {
                const Picture plain = lit_at_rest(scene, Panel(0), 0, cull);
                const Picture expected = lit_at_rest(scene, Panel(0, scale), 0, cull);
                CHECK(expected.at(8, 8).r > 100 && !expected.at(8, 8).near(plain.at(8, 8), 4));

                Panel panel(slack);
                panel.scale = scale;
                const kakan::Model model = panel.model(scene, flags);
                kakan::Figure figure(model);
                for (int round = 0; round < 2; round++) {
                    figure.set_pose(playing(0, 0));
                    CHECK_SAME(lit(scene, figure, cull), expected, 2);
                    figure.set_pose({});
                    CHECK_SAME(lit(scene, figure, cull), plain, 2);
                }

                // The same scale as the rest pose, which the clip then takes away.
                for (const bool has_normals : {true, false}) {
                    Panel resting(slack, {1, 1, 1}, has_normals);
                    std::copy(scale.begin(), scale.end(), resting.bone.scale);
                    for (int at = 0; at < 16; at += 5) resting.bone.inverse_bind[at] = 1;
                    const kakan::Model resting_model = resting.model(scene, flags);
                    kakan::Figure resting_figure(resting_model);
                    CHECK_SAME(lit(scene, resting_figure, cull), expected, 2);
                    resting_figure.set_pose(playing(0, 0));
                    CHECK_SAME(lit(scene, resting_figure, cull), plain, 2);
                }
            }
}

CASE(draws, a_bone_that_a_clip_scales_to_zero_hides_its_vertices_and_spoils_no_animation) {
    Scene scene(16, 8);
    for (const auto& [flags, slack] : skinnings) {
        Arm arm;
        arm.add_quad(4, 2, 4, 2, 1, slack);
        arm.rags.push_back({1, {4, 0, 0}, 0, 3, 0.1f});
        arm.colliders.push_back({KAKAN_COLLIDER_SPHERE, 0, {4, 1, 0}, {}, 1});
        arm.colliders.push_back({KAKAN_COLLIDER_PLANE, 1, {0, -9, 0}, {0, 1, 0}, 0});
        const float sizes[] = {1, 1, 1, 0, 0, 0};
        const kakan_channel channel{1, KAKAN_CHANNEL_SCALE, KAKAN_KEYS_LINEAR, 2, arm.times, sizes};
        const kakan_clip clip{1, sizeof channel, &channel, nullptr};
        kakan_model_desc desc = arm.desc(flags);
        desc.clips = &clip, desc.clip_count = 1;
        const kakan::Model model(scene.context, desc);
        kakan::Figure figure(model);
        // A tick refuses an animation that the one before has left a NaN in.
        kakan_animation animation = playing(0, 0, 1);
        for (int tick = 0; tick < 15; tick++) model.tick(animation, 0.1f);
        CHECK(model.bone(animation, 1) == (Matrix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 1, 0, 1}));
        figure.set_pose(animation);
        scene.target();
        scene.recorder.draw(figure);
        CHECK_SAME(scene.frame(), Picture(16, 8, black).fill(0, 0, 4, 2, white), 2);
    }
}

CASE(null, a_gravity_of_negative_zero_is_none) {
    Scene scene(1, 1);
    Arm arm;
    arm.rags.push_back({1, {4, 0, 0}, 0, 3, 0});
    const auto slope = [&](float gravity) {
        kakan_model_desc desc = arm.desc();
        desc.gravity[1] = gravity;
        const kakan::Model model(scene.context, desc);
        kakan_animation animation{};
        for (int tick = 0; tick < 10; tick++) model.tick(animation, 0.1f);
        return model.bone(animation, 1)[1];
    };
    CHECK(slope(0) < -0.1f && std::abs(slope(-0.0f)) < 1e-5f);
}

CASE(null, steady_figures_allocate_nothing) {
    for (const uint32_t context_flags : {0u, uint32_t(KAKAN_CONTEXT_RETAIN)})
        for (const auto& [flags, slack] : skinnings) {
            Scene scene(16, 8, context_flags);
            Arm arm;
            arm.add_quad(4, 2, 4, 2, 1, slack);
            arm.rags.push_back({1, {4, 0, 0}, 0, 3, 0.1f});
            arm.colliders.push_back({KAKAN_COLLIDER_SPHERE, 0, {4, 3, 0}, {}, 1});
            Panel flipping(slack);
            flipping.scale = {-1, 1, 1};
            const kakan::Model model(scene.context, arm.desc(flags));
            const kakan::Model flipping_model = flipping.model(scene, flags);
            kakan::Figure flipper(flipping_model);
            std::vector<kakan::Figure> figures;
            for (int count = 0; count < 400; count++) figures.emplace_back(model);
            kakan_animation animation = playing(0, 0, 1);
            uint64_t before = 0;
            for (int frame = 0; frame < 20; frame++) {
                if (frame == 10) before = scene.stats().heap_allocations;
                model.tick(animation, 0.02f);
                CHECK(model.bone(animation, 1)[12] == 4 && model.info().high[0] == 8);
                scene.target();
                for (kakan::Figure& figure : figures) {
                    figure.set_pose(animation);
                    scene.recorder.draw(figure);
                }
                flipper.set_pose(frame % 2 ? playing(0, 0) : kakan_animation{});
                scene.recorder.draw(flipper);
                scene.context.submit({scene.recorder});
                scene.context.render();
            }
            CHECK_EQ(scene.stats().prepared_jobs, 401);
            CHECK_EQ(scene.stats().heap_allocations - before, 0);
        }
}

#ifdef __linux__
CASE(null, models_and_figures_that_do_not_fit_in_memory_are_refused) {
    Scene scene(1, 1);
    Arm arm;
    for (int count = 0; count < 60000; count++) arm.add_quad(float(count), 0, 1, 1, 0, float(count % 2));
    const kakan_model_desc desc = arm.desc(KAKAN_MODEL_CPU_SKINNING);
    const kakan::Model model(scene.context, desc);
    std::vector<kakan::Figure> figures;
    for (int count = 0; count < 20; count++) figures.emplace_back(model);
    scene.context.flush();

    // With each cap, memory runs out at another step.
    int refusals = 0;
    for (uint64_t mebibytes = 1; mebibytes < 60; mebibytes += 6) {
        cap_memory(mebibytes);
        kakan_model another{};
        const kakan_status status = kakan_model_create(scene.context, &desc, &another);
        CHECK(status == KAKAN_OK || status == KAKAN_ERROR_OUT_OF_MEMORY);
        refusals += status != KAKAN_OK;
        if (status != KAKAN_OK) continue;
        kakan_model_destroy(another);
        scene.context.flush();
    }
    CHECK(refusals > 0);
    cap_memory(8);
    scene.target();
    for (const kakan::Figure& figure : figures) scene.recorder.draw(figure);
    scene.frame();
    const std::vector<kakan_event> faults = scene.take_faults();
    CHECK(!faults.empty() && faults[0].status == KAKAN_ERROR_OUT_OF_MEMORY);
    CHECK(scene.stats().dropped_jobs > 0);
}
#endif
