// Animated models, and the lit material.

#include "lighting.hpp"

#include "loop.hpp"
#include "swap.hpp"
#include "world.hpp"

namespace {

const Picture straight = Picture(16, 8, black).fill(0, 0, 8, 2, white);
const Picture bent = Picture(16, 8, black).fill(0, 0, 4, 2, white).fill(3, 1, 2, 4, white);

kakan::Shader flat_shader(Scene& scene) {
    return scene.make_shader(
        "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
        "void main() { gl_FragColor = vec4(1.0); }");
}

Picture show(Scene& scene, kakan_visual visual, kakan_shader shader) {
    return scene.target(), scene.recorder.set_shader(shader), scene.recorder.draw(visual), scene.frame();
}

// One channel, seen from +Z.
double formula(double base, const kakan_material& material, Vector n, Vector l) {
    return brdf(base, n, l, {0, 0, 1}, material.metalness, material.roughness, material.subsurface);
}

// The middle of a square that faces +Z with U to the right and V down, and has this normal.
Color shade(Scene& scene, const kakan_material& material, Vector normal, Vector sun,
            uint32_t flags = KAKAN_LIGHT_LINEAR, float sky = 0) {
    std::vector<float> vertices;
    for (const int corner : {0, 1, 2, 2, 1, 3})
        for (const double value : {corner / 2 * 2 - 1.0, 1.0 - corner % 2 * 2, 0.0, normal[0], normal[1],
                                   normal[2], double(corner / 2), double(corner % 2)})
            vertices.push_back(float(value));
    const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                          {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, 12},
                                          {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 24}};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = vertices.data(), desc.vertex_count = 6, desc.vertex_stride = 32;
    desc.attributes = attributes, desc.attribute_count = 3, desc.attribute_stride = sizeof *attributes;
    const kakan::Mesh mesh(scene.context, desc);
    scene.target(),
        scene.recorder.set_camera(nullptr, Matrix{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1}.data());
    kakan_light light = white_light(sun, 1, 0, flags);
    std::fill_n(light.sky_color, 3, sky);
    scene.recorder.set_light(light);
    scene.recorder.set_material(material);
    const float color[] = {0.6f, 0.4f, 0.2f, 1};
    return scene.recorder.draw(mesh, nullptr, color), scene.frame().at(2, 2);
}

Color by_channel(const std::function<double(double)>& light) {
    const auto byte = [&](double base) { return uint8_t(std::min(light(base), 1.0) * 255 + 0.5); };
    return {byte(0.6), byte(0.4), byte(0.2), 255};
}

} // namespace

CASE(draws, a_figure_is_skinned_alike_on_the_gpu_and_the_cpu_also_under_the_hosts_shader) {
    Scene scene(16, 8);
    const kakan::Shader flat = flat_shader(scene);
    Arm many;
    // Too many for any device's uniforms. They move nothing that shows.
    for (uint32_t bone = 2; bone < 300; bone++)
        many.bones.push_back(many.bones[0]), many.add_quad(-9, 0, 1, 1, bone);
    std::optional<Picture> shaded;
    const Arm arm;
    const bool has_joint_texture =
        scene.has(KAKAN_FEATURE_MODERN_GLSL) && (scene.merges() || backend == KAKAN_BACKEND_VULKAN);
    for (const auto& [desc, on_gpu] :
         {std::pair(arm.desc(), 1), std::pair(arm.desc(KAKAN_MODEL_CPU_SKINNING), 0),
          std::pair(many.desc(), int(has_joint_texture))}) {
        const kakan::Model model(scene.context, desc);
        kakan::Figure figure(model);
        CHECK_EQ(model.info().gpu_skinning, on_gpu);
        CHECK_SAME(show(scene, figure, flat), straight);
        figure.set_pose(playing(0, 0.75f, 1), 0.25f);
        CHECK_SAME(show(scene, figure, flat), bent);
        CHECK_EQ(scene.stats().prepared_jobs, 1);
        // The normals turn with their bone.
        const Picture picture = show(scene, figure, {});
        CHECK(scene.stats().prepared_jobs == 0 && picture.at(0, 0).near(white, 2) &&
              picture.at(4, 4).near({177, 177, 177, 255}, 2));
        CHECK_SAME(picture, *(shaded = shaded.value_or(picture)), 1);

        kakan_animation blend = playing(1, 1);
        blend.layers[1] = {1, 0, 0, 1, 0};
        figure.set_pose(blend);
        scene.target(), scene.recorder.set_shader(flat), scene.recorder.set_matrix(place(0, 3, 1, 1).data());
        scene.recorder.draw(figure), scene.recorder.draw(figure, place(4, 3, 1, 1).data());
        CHECK_SAME(scene.frame(), Picture(16, 8, black).fill(2, 3, 8, 2, white).fill(6, 6, 8, 2, white));
    }
}

CASE(draws, cloth_is_pushed_out_of_a_collider) {
    Scene scene(16, 8);
    const kakan::Shader flat = flat_shader(scene);
    Arm arm;
    arm.add_quad(10, 2, 4, 4, 0, 10);
    arm.colliders.push_back({KAKAN_COLLIDER_PLANE, 0, {15, 0, 0}, {-1, 0, 0}, 0});
    const kakan::Model model(scene.context, arm.desc());
    kakan::Figure figure(model);
    CHECK_SAME(show(scene, figure, flat), Picture(straight).fill(10, 2, 4, 4, white));
    arm.colliders[0].bone = -1, arm.colliders[0].a[0] = 13;
    const kakan::Model walled(scene.context, arm.desc());
    figure = kakan::Figure(walled);
    const Picture picture = show(scene, figure, flat);
    CHECK(picture.at(12, 4) == white && picture.at(13, 4) == black && picture.count(white) >= 16 + 12);
}

CASE(null, an_animation_is_a_value_that_rewinds_and_its_rag_bone_falls_onto_a_collider) {
    Scene scene(8, 8);
    Arm arm;
    arm.rags.push_back({1, {4, 0, 0}, 0, 3, 0});
    arm.colliders.push_back({KAKAN_COLLIDER_PLANE, -1, {0, -1, 0}, {0, 1, 0}, 0});
    const kakan::Model model(scene.context, arm.desc());
    CHECK(model.find_bone("lower") == 1u && !model.find_bone("tail") &&
          model.clip(1)->name == std::string("slide") && !model.clip(2));
    CHECK(model.clip(0)->seconds == 1 && model.info().high[0] == 8 && model.info().bone_count == 2);
    kakan_animation animation = playing(1, 0, 0.1f);
    const auto run = [&](kakan_animation from) {
        for (int tick = 0; tick < 50; tick++) model.tick(from, 0.1f);
        return from;
    };
    model.tick(animation, 0.1f);
    const kakan_animation later = run(animation), again = run(animation);
    CHECK(std::memcmp(&later, &again, sizeof later) == 0 && std::abs(later.layers[0].time - 0.51f) < 1e-4f);
    const Matrix bone = model.bone(later, 1);
    CHECK(std::abs(bone[12] - (4 + 4 * 0.51f)) < 1e-3f && std::abs(bone[13] + 4 * bone[1] + 1) < 0.05f);
    // The middle of a thick capsule holds it up as the plane does.
    arm.colliders[0] = {KAKAN_COLLIDER_CAPSULE, -1, {-99, -51, 0}, {99, -51, 0}, 50};
    const kakan::Model rounded(scene.context, arm.desc());
    for (int tick = 0; tick < 50; tick++) rounded.tick(animation, 0.1f);
    CHECK(std::abs(rounded.bone(animation, 1)[1] - bone[1]) < 0.02f);
}

CASE(null, a_channel_scales_its_bone_as_its_keys_say) {
    Scene scene(8, 8);
    const Arm arm;
    const float plain[] = {1, 1, 1, 3, 1, 1},
                sloped[] = {0, 0, 0, 1, 1, 1, 0, 0, 0, 0, 0, 0, 3, 1, 1, 0, 0, 0};
    for (const auto& [keys, scale] :
         {std::pair(KAKAN_KEYS_LINEAR, 1.5f), {KAKAN_KEYS_STEP, 1.0f}, {KAKAN_KEYS_CUBIC, 1.3125f}}) {
        const kakan_channel channel = {0, KAKAN_CHANNEL_SCALE, uint32_t(keys),
                                       2, arm.times,           keys == KAKAN_KEYS_CUBIC ? sloped : plain};
        const kakan_clip clip = {1, sizeof channel, &channel, nullptr};
        kakan_model_desc desc = arm.desc();
        desc.clips = &clip, desc.clip_count = 1;
        CHECK(std::abs(kakan::Model(scene.context, desc).bone(playing(0, 0.25f), 0)[0] - scale) < 1e-4f);
    }
}

CASE(null, an_animation_with_a_rag_bone_is_compensated_like_any_object) {
    Scene scene(8, 8);
    Arm arm;
    arm.rags.push_back({1, {4, 0, 0}, 0, 3, 0});
    const kakan::Model model(scene.context, arm.desc());
    const auto holding = [](const kakan_animation& animation, int64_t wake_time) {
        auto desc = kakan::desc<kakan_object_desc>();
        desc.fields = KAKAN_OBJECT_STATE | KAKAN_OBJECT_WAKE_TIME, desc.wake_time = wake_time;
        desc.state = &animation, desc.state_size = sizeof animation;
        return desc;
    };
    const auto rules = [&](const kakan_think& think) {
        const kakan::TimelineLayer layer(think);
        auto animation = layer.state<kakan_animation>(think.id);
        model.tick(animation, 0.05f), layer.set(think.id, holding(animation, think.time + 50));
    };
    kakan::Timeline timeline;
    timeline.set_rules(rules);
    const kakan::TimelineLayer past = timeline.layer(0);
    kakan_animation expected = playing(1, 0, 0.1f);
    const uint64_t id = past.spawn(holding(expected, 50));
    const auto ahead = [&] {
        const kakan::TimelineLayer layer = past.fork();
        layer.advance(500);
        const auto animation = layer.state<kakan_animation>(id);
        return layer.drop(), animation;
    };
    const kakan_animation guessed = ahead();
    // A late input speeds it up after its fourth tick.
    past.advance(200);
    auto confirmed = past.state<kakan_animation>(id);
    confirmed.layers[0].speed = 1, past.set(id, holding(confirmed, 250));
    const kakan_animation replayed = ahead();
    for (int tick = 0; tick < 10; tick++) {
        if (tick == 4) expected.layers[0].speed = 1;
        model.tick(expected, 0.05f);
    }
    CHECK(std::memcmp(&replayed, &expected, sizeof expected) == 0);
    CHECK(model.bone(replayed, 1) != model.bone(guessed, 1));
}

CASE(null, broken_skeletons_files_and_animations_are_named) {
    Scene scene(8, 8);
    const auto create = [&](const std::function<void(Arm&)>& spoil) {
        Arm arm;
        spoil(arm), kakan::Model(scene.context, arm.desc());
    };
    CHECK_THROWS(create([](Arm& arm) { arm.bones[0].parent = 1; }), KAKAN_ERROR_INVALID_VALUE,
                 "model \"arm\": bones[");
    CHECK_THROWS(create([](Arm& arm) { arm.bones[1].parent = 2; }), KAKAN_ERROR_OUT_OF_RANGE, "bones[1]");
    CHECK_THROWS(create([](Arm& arm) { arm.vertices[3].bones[0] = 65536; }), KAKAN_ERROR_OUT_OF_RANGE,
                 "vertices[3]");
    CHECK_THROWS(create([](Arm& arm) { arm.indices[2] = 8; }), KAKAN_ERROR_OUT_OF_RANGE, "indices[2]");
    auto file = kakan::desc<kakan_model_desc>();
    CHECK_THROWS(kakan::Model(scene.context, file), KAKAN_ERROR_INVALID_VALUE, "just one of");
    file.path = "none.glb";
    CHECK_THROWS(kakan::Model(scene.context, file), KAKAN_ERROR_FILE, "none.glb");
    write_file("none.glb", "glTF\2");
    CHECK_THROWS(kakan::Model(scene.context, file), KAKAN_ERROR_MODEL_BROKEN, "none.glb");

    kakan::Model model(scene.context, Arm().desc());
    kakan::Figure figure(model);
    kakan_animation animation = playing(2, 0);
    CHECK_THROWS(figure.set_pose(animation), KAKAN_ERROR_OUT_OF_RANGE, "clip is 2");
    CHECK_THROWS(figure.set_pose({}, NAN), KAKAN_ERROR_INVALID_VALUE, "ahead is NaN");
    CHECK_THROWS(model.tick(animation = playing(0, NAN), 0.1f), KAKAN_ERROR_INVALID_VALUE, "time");
    animation = playing(0, 0), animation.reserved[7] = 1;
    CHECK_THROWS(figure.set_pose(animation), KAKAN_ERROR_INVALID_VALUE, "reserved");
    CHECK_THROWS(model.bone({}, 2), KAKAN_ERROR_OUT_OF_RANGE, "bone is 2");
    model = {};
    CHECK_THROWS(show(scene, figure, {}), KAKAN_ERROR_STALE_HANDLE, "the model of");
}

CASE(own, any_number_of_workers_draws_the_same) {
    Scene scene(96, 96);
    Arm arm;
    arm.add_quad(0, 2, 8, 3, 1, 2);
    arm.colliders.push_back({KAKAN_COLLIDER_SPHERE, 0, {5, 5, 0.1f}, {}, 2});
    const kakan::Model model(scene.context, arm.desc(KAKAN_MODEL_CPU_SKINNING));
    std::optional<Picture> first;
    for (const uint32_t threads : {1, 2, 7, 3}) {
        scene.context.configure_pacing(pacing(60, threads));
        Bytes kinds(96 * 4 * 96);
        std::generate(kinds.begin(), kinds.end(),
                      [random = std::mt19937(1)]() mutable { return uint8_t(random() % 3); });
        const kakan::Voxels voxels(scene.context, voxels_desc({0, -9, 0, 96, 4, 96}, kinds));
        std::vector<kakan::Figure> figures;
        look_down(scene, 0, 0), scene.recorder.draw(voxels), scene.target(std::nullopt);
        for (int at = 0; at < 64; at++) {
            figures.emplace_back(model).set_pose(playing(0, float(at) / 64));
            scene.recorder.draw(figures.back(),
                                place(float(at % 8 * 12), float(at / 8 * 12), 1, 1, -0.5f).data());
        }
        const Picture picture = scene.frame();
        CHECK(scene.stats().prepared_jobs == 64 + 9 && picture.count(red) > 100 &&
              picture.at(1, 1).near(white, 2));
        CHECK_SAME(picture, *(first = first.value_or(picture)));
    }
}

CASE(own, a_skipped_figure_keeps_its_pose_and_a_skipped_chunk_its_mesh) {
    Scene scene(16, 8);
    scene.context.configure_pacing(pacing(1000));
    const kakan::Shader flat = flat_shader(scene);
    const kakan::Model model(scene.context, Arm().desc());
    kakan::Figure figure(model);
    kakan::Voxels voxels(scene.context, voxels_desc());
    // Each frame differs from the one before it. Logic's spread leaves no time for optional work.
    const Logic logic(scene, [&, frame = 0](auto&) mutable {
        frame++, figure.set_pose(playing(1, float(frame % 5) / 4)),
            voxels.write({15, 0, 7, 1, 1, 1}, {uint8_t(1 + frame % 2)});
        look_down(scene, 0, 0), add_job(scene, voxels, KAKAN_JOB_SKIPPABLE);
        scene.target(std::nullopt), scene.recorder.set_shader(flat),
            add_job(scene, figure, KAKAN_JOB_SKIPPABLE);
        return std::this_thread::sleep_for(std::chrono::milliseconds(std::rand() % 2 * 8)), true;
    });
    int left = -1, skips[2] = {};
    Color color = magenta;
    // Each turn shows the next frame. Under load, logic is a frame ahead by then.
    for (int frame = 1; skips[0] < 3 || skips[1] < 3; frame++) {
        turn(scene);
        bool is_skipped[2] = {};
        for (const kakan_skipped& each : scene.context.skipped())
            is_skipped[each.visual.id == voxels.handle().id] = true;
        left = is_skipped[0] ? left : frame % 5, color = is_skipped[1] ? color : frame % 2 ? green : red;
        CHECK_SAME(scene.read(), Picture(16, 8, magenta).fill(left, 0, 8, 2, white).fill(15, 7, 1, 1, color));
        skips[0] += is_skipped[0], skips[1] += is_skipped[1];
        CHECK(frame < 3000);
    }
    kakan_pacing_desc unbalanced = pacing(1000);
    unbalanced.flags = KAKAN_PACING_NO_BALANCING, scene.context.configure_pacing(unbalanced);
    // This one was planned before the change.
    turn(scene);
    for (int turns = 0; turns < 12; turns++) CHECK_EQ(turn(scene).skipped_jobs, 0);
}

CASE(draws, the_lit_material_follows_the_published_formula) {
    Scene scene(4, 4);
    auto material = kakan::desc<kakan_material>();
    const Vector grazing = unit({1, 0, 0.25}), facing = unit({0.1, -0.2, 1});
    for (const auto& [normal, sun] :
         {std::pair(grazing, unit({0.3, 0.9, -0.2})), std::pair(facing, unit({0.5, 0.1, 0.8}))})
        for (const auto& [metalness, roughness, subsurface] :
             {std::tuple(0.f, 0.9f, 0.f), {0.f, 0.9f, 1.f}, {0.f, 0.4f, 0.6f}, {1.f, 0.6f, 0.f}}) {
            material.metalness = metalness, material.roughness = roughness, material.subsurface = subsurface;
            const Vector n = normal, l = sun;
            CHECK_NEAR(shade(scene, material, n, l),
                       by_channel([&](double base) { return formula(base, material, n, l); }));
        }
    material.metalness = 0;
    CHECK_NEAR(shade(scene, material, facing, grazing, 0), by_channel([&](double base) {
                   return to_srgb(formula(from_srgb(base), material, facing, grazing));
               }));
    CHECK_NEAR(shade(scene, material, {0, 0, 1}, {0, 0, -1}, KAKAN_LIGHT_LINEAR, 1),
               by_channel([](double base) { return (0.96 * base + 0.04) / 2; }));

    // The map leans the normal to the right and up.
    const kakan::Texture normals = scene.make_texture(Picture(1, 1, {204, 179, 0, 255})),
                         texture = scene.make_texture(Picture(1, 1, {128, 128, 128, 255}));
    material.normals = normals, material.texture = texture;
    for (const Vector sun : {unit({1, 0, 1}), unit({0, -0.5, 1})})
        CHECK_NEAR(shade(scene, material, {0, 0, 1}, sun), by_channel([&](double base) {
                       return formula(base * 128 / 255, material, {0.6, 0.404, 0.6905}, sun);
                   }));
    if (!scene.samples(KAKAN_FORMAT_RG8_SIGNED)) return;
    const kakan::Texture leftward(scene.context,
                                  texture_desc(1, 1, KAKAN_FORMAT_RG8_SIGNED, {uint8_t(-76), 51}));
    material.normals = leftward, material.flags = KAKAN_MATERIAL_SIGNED_NORMALS;
    CHECK_NEAR(shade(scene, material, {0, 0, 1}, facing), by_channel([&](double base) {
                   return formula(base * 128 / 255, material, unit({-76, 51, 88}), facing);
               }));
}

namespace {

// `upheaval` comes with a frame held, and a pose and an edit that no frame has had.
void pose_through(Scene& scene, const std::function<void()>& upheaval) {
    const kakan::Shader flat = flat_shader(scene);
    Arm arm;
    arm.rags.push_back({1, {4, 0, 0}, 0, 3, 0}),
        arm.colliders.push_back({KAKAN_COLLIDER_SPHERE, -1, {0, 99, 0}, {}, 1});
    const kakan::Model model(scene.context, arm.desc());
    kakan::Figure figure(model);
    kakan::Voxels voxels(scene.context, voxels_desc({-1, 0, 7, 2, 1, 1}, {1, 1}));
    const auto frame = [&] {
        look_down(scene, -14, 0), scene.recorder.draw(voxels);
        return scene.target(std::nullopt), scene.recorder.set_shader(flat), scene.recorder.draw(figure),
               scene.frame();
    };
    const auto over_magenta = [](Picture picture) {
        return std::replace(picture.pixels.begin(), picture.pixels.end(), black, magenta), picture;
    };
    figure.set_pose(playing(0, 1)), frame();
    scene.context.flush(), upheaval();
    CHECK_SAME(scene.redraw(), over_magenta(bent).fill(13, 7, 2, 1, red));
    figure.set_pose({}), voxels.write({0, 0, 7, 2, 1, 1}, {2, 2});
    upheaval();
    CHECK((voxels.read({-1, 0, 7, 4, 1, 1}) == Bytes{1, 2, 2, 0}));
    scene.context.capture("one.kakan");
    CHECK_SAME(frame(), over_magenta(straight).fill(13, 7, 1, 1, red).fill(14, 7, 2, 1, green));
}

} // namespace

CASE(swaps, figures_and_voxels_survive_a_swap) {
    Scene scene(16, 8);
    pose_through(scene, [&] { swap_builds(scene); });
}

CASE(own, figures_and_voxels_are_in_a_snapshot_and_a_capture_and_outlast_their_device) {
    Scene scene(16, 8, KAKAN_CONTEXT_RETAIN);
    pose_through(scene, [&] {
        scene.context.change_device({sizeof(kakan_device_desc), backend, nullptr, nullptr, nullptr});
    });
    pose_through(scene, [&] { scene.context.save("figures.kakan"), scene.reopen("figures.kakan"); });
    const Picture expected = scene.read();
    scene.reopen("one.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
}
