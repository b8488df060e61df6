// Shadows of the sun and of spot lamps.

#include "lighting.hpp"
#include "loop.hpp"
#include "merging.hpp"

namespace {

constexpr float sky = 0.2f;

kakan_light shadowing(Vector sun, uint32_t size = 512) {
    kakan_light light = white_light(sun, 0.8f, sky, KAKAN_LIGHT_LINEAR | KAKAN_LIGHT_SHADOWS);
    light.shadow_size = size;
    return light;
}

// How far a point is inside a rectangle of X and Z, or if negative, outside it.
double inside(double x, double z, const std::array<double, 4>& area) {
    return std::min({x - area[0], z - area[1], area[0] + area[2] - x, area[1] + area[3] - z});
}

// Checks a floor of this base colour that is seen from above, but for a margin around the shadow's edge.
void check_shadow(const Picture& picture, const std::string& what, Vector sun,
                  const std::array<double, 4>& area, double base = 1) {
    const double ambient = sky * (0.96 * base + 0.04), direct = 0.8 * brdf(base, upward, unit(sun), upward);
    check_pixels(picture, what, 2, [&](int x, int y) -> std::optional<Color> {
        const double depth = inside(place_of(x), place_of(y), area);
        if (std::abs(depth) < 0.3) return std::nullopt;
        return grey_of(ambient + (depth > 0 ? 0 : direct));
    });
}

// What is drawn at `beyond_view` is out of the view and past its near plane, and shades `under_it`.
constexpr Vector slanted{-1, 1, 0.5};
const Matrix beyond_view = slab(-26, 30, 20, 6, 5);
constexpr std::array<double, 4> under_it{4, 5, 6, 5}, nowhere{99, 99, 1, 1};
const Matrix all_floor = slab(-1, 0, -1, 18, 18);

} // namespace

CASE(draws, every_kind_of_visual_casts_a_shadow_from_outside_the_view_and_takes_one) {
    Scene scene(64, 64);
    const Squares squares(scene);
    for (const auto& [kind, draw] : squares.kinds) {
        from_above(scene, shadowing(slanted));
        draw(all_floor), draw(beyond_view);
        check_shadow(scene.frame(), kind, slanted, under_it, Squares::grey.r / 255.0);
    }
}

CASE(draws, a_shadow_has_the_holes_and_the_pose_of_what_casts_it) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    const Matrix lying = beyond_view * Matrix{1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1};
    const auto check = [&](const char* what, const std::array<double, 4>& area,
                           const std::function<void()>& cast) {
        from_above(scene, shadowing(slanted)), scene.recorder.draw(floor, all_floor.data()), cast();
        check_shadow(scene.frame(), what, slanted, area);
    };
    for (const char* mode : {"MASK", "BLEND"}) {
        Gltf file;
        const std::string square = file.square(0);
        const std::string leaf =
            paint("1,1,1,1", text(",'alphaMode':'", mode, "'"), ",'baseColorTexture':{'index':0}");
        const kakan::Model model =
            file.load(scene, text(list("meshes", {mesh_of(square)}), ",'nodes':[{'mesh':0}],",
                                  list("materials", {leaf}), ",",
                                  textures_of({Picture(2, 1, green).fill(1, 0, 1, 1, nothing)})));
        check(mode, {4, 5, 3, 5}, [&] { scene.recorder.draw(model, lying.data()); });
    }
    const kakan::Shader cutting = scene.make_shader(
        "attribute vec3 a_position; varying float z; void main() { gl_Position = kakan_clip(a_position); z = a_position.z; }",
        "varying float z; void main() { if (z < 0.4) discard; gl_FragColor = vec4(1.0); }");
    check("discard", {4, 7, 6, 3},
          [&] { scene.recorder.set_shader(cutting), scene.recorder.draw(floor, beyond_view.data()); });
    const kakan::Shader moving = scene.make_shader(
        "attribute vec3 a_position; uniform vec4 u_wind; void main() { gl_Position = kakan_clip(a_position + u_wind.xyz); }",
        "uniform sampler2D u_texture; void main() { gl_FragColor = texture2D(u_texture, vec2(0.5)); }");
    const kakan::Texture texture = scene.make_texture(Picture(1, 1));
    check("wind", {7, 5, 6, 5}, [&] {
        scene.recorder.set_shader(moving), scene.recorder.set_texture(scene.u_texture, texture);
        scene.recorder.set_uniform(scene.context.uniform("u_wind"), KAKAN_UNIFORM_VEC4,
                                   std::array{0.5f, 0.f, 0.f, 0.f}.data());
        scene.recorder.draw(floor, beyond_view.data());
    });

    const kakan::Texture glass = scene.make_texture(Picture(2, 1, green).fill(0, 0, 1, 1, {255, 0, 0, 60}));
    const kakan_sampler_desc sharp = sampler(KAKAN_FILTER_NEAREST);
    check("blending", {7, 5, 3, 5}, [&] {
        scene.recorder.set_blend(KAKAN_BLEND_ALPHA),
            scene.recorder.set_texture(scene.u_texture, glass, &sharp);
        scene.recorder.draw(scene.quad, lying.data());
    });
    const kakan::Shader own_camera =
        scene.make_shader("attribute vec3 a_position; void main() { gl_Position = vec4(a_position, 0.0); }",
                          "void main() {}", "own");
    check("own camera", nowhere, [&] { scene.recorder.set_shader(own_camera), scene.recorder.draw(floor); });
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_UNSUPPORTED), "\"own\" casts no shadow");

    // The puppet is 2 by 3. Its clip moves it 4 along, and its morph target makes it 2 longer.
    save_puppet("puppet.gltf");
    const kakan::Model puppet(scene.context, Gltf::file_model("puppet.gltf"));
    kakan::Figure figure(puppet);
    figure.set_pose(playing(0, 1)), figure.set_morph(0, 1);
    check("figure", {8, 3, 2, 5},
          [&] { scene.recorder.draw(figure, (lying * place(0, 0, 1 / 6.0f, 1 / 5.0f)).data()); });
}

CASE(draws, a_job_casts_no_shadow_if_it_opts_out_or_hides_nothing_or_has_another_camera) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    const auto cast = [&] { scene.recorder.draw(floor, beyond_view.data()); };
    const std::map<std::string, std::function<void()>> ways{
        {"flag",
         [&] {
             kakan_job_desc job = job_desc(floor, 0, 0);
             job.transform = beyond_view.data(), job.flags = KAKAN_JOB_NO_SHADOW;
             scene.recorder.new_job(job);
         }},
        {"depth", [&] { scene.recorder.set_depth(KAKAN_DEPTH_TEST_LESS, KAKAN_DEPTH_WRITE_OFF), cast(); }},
        {"light", [&] { scene.recorder.remove_light(), cast(); }},
        {"camera", [&] { look_from_above(scene, 100, 0), cast(); }}};
    for (const auto& [way, record] : ways) {
        from_above(scene, shadowing(slanted)), scene.recorder.draw(floor, all_floor.data()), record();
        check_shadow(scene.frame(), way, slanted, nowhere);
    }
}

CASE(draws, under_perspective_a_shadow_lies_where_geometry_puts_it_with_no_acne_and_no_gap) {
    for (const uint32_t range : {KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE, KAKAN_CLIP_DEPTH_ZERO_TO_ONE}) {
        Scene scene(96, 96, 0, with_clip_depth(range));
        const kakan::Mesh square = level_square(scene);
        const bool is_reversed = range == KAKAN_CLIP_DEPTH_ZERO_TO_ONE;
        for (const Vector sun : {unit({-1, 1, 0}), unit({-1, 0.25, 0.3}), unit({-0.2, 1, -0.4})}) {
            kakan_target_desc target = target_desc({});
            target.flags |= is_reversed ? KAKAN_TARGET_REVERSED_DEPTH : 0;
            scene.recorder.new_target(target), scene.recorder.set_light(shadowing(sun, 0));
            scene.recorder.set_depth(is_reversed ? KAKAN_DEPTH_TEST_GREATER : KAKAN_DEPTH_TEST_LESS,
                                     KAKAN_DEPTH_WRITE_ON);
            const double pitch = 0.45;
            scene.recorder.set_camera(
                look({0, 2, 0}, 0, float(pitch)).data(),
                (is_reversed ? perspective_between(0.1f, 300, 1, 0) : perspective(0.5f, 0.1f, 300)).data());
            const double spread = 1 / (is_reversed ? perspective_between(0.1f, 300, 1, 0)[0] : 2);
            // A wall of height 1 runs away from the camera through all the cascades, which sees only its
            // edge.
            scene.recorder.draw(square, slab(-200, 0, -200, 400, 400).data());
            scene.recorder.draw(square, Matrix{0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 400, 0, 0, 0, -200, 1}.data());
            const double width = -sun[0] / sun[1];
            int shaded = 0;
            check_pixels(
                scene.frame(), text("sun at ", sun[1]), 2, [&](int x, int y) -> std::optional<Color> {
                    const double right = ((x + 0.5) / 48 - 1) * spread, up = (1 - (y + 0.5) / 48) * spread;
                    const Vector ray{right, up * std::cos(pitch) - std::sin(pitch),
                                     -up * std::sin(pitch) - std::cos(pitch)};
                    const double depth = -2 / ray[1], across = depth * right;
                    // A texel is a few thousandths of the view's width, and a low sun stretches it.
                    const double margin = (0.04 + depth / 60) * spread / sun[1];
                    if (depth < 0 || depth > 90 || std::abs(across - width) < margin) return std::nullopt;
                    // At the wall's foot the filter blurs by two texels. A shadow that floated would start
                    // farther out.
                    if (across > -margin && across < margin / 2) return std::nullopt;
                    const bool is_shaded = across > 0 && across < width;
                    shaded += is_shaded;
                    return grey_of(
                        sky +
                        (is_shaded ? 0 : 0.8 * brdf(1, upward, sun, unit({-ray[0], -ray[1], -ray[2]}))));
                });
            CHECK(shaded > 50);
        }
    }
}

CASE(draws, a_shadow_keeps_still_when_the_camera_moves_or_the_origin_shifts) {
    Scene scene(64, 64);
    const kakan::Mesh square = level_square(scene);
    const Vector sun{-0.7, 1, 0.4};
    // With texels of two pixels, any move of theirs shows. `shift` is how far the origin has moved.
    const auto frame = [&](int pixels, float shift, const std::function<void(kakan_light&)>& tell,
                           const kakan::World* world = nullptr) {
        kakan_light light = shadowing(sun, 128);
        light.shadow_cascades = 1, tell(light);
        from_above(scene, light, float(pixels) / 4 - shift, 0);
        scene.recorder.draw(square, slab(-20 - shift, 0, -20, 60, 60).data());
        scene.recorder.draw(square,
                            Matrix{4, 0, 2, 0, 0, 1, 0, 0, -2, 0, 4, 0, -12 - shift, 30, 17, 1}.data());
        if (world) scene.recorder.draw(*world);
        const Picture picture = scene.frame();
        Picture common(48, 64);
        for (int at = 0; at < 48 * 64; at++)
            common.pixels[size_t(at)] = picture.at(at % 48 + 16 - pixels, at / 48);
        return common;
    };
    const auto say_nothing = [](kakan_light&) {};
    const Picture still = frame(0, 0, say_nothing);
    CHECK(still.count(grey_of(sky)) > 50);
    for (const int pixels : {1, 3, 10}) CHECK_SAME(frame(pixels, 0, say_nothing), still, 2);
    CHECK(!frame(0, 100, say_nothing).difference(still, 8).empty());
    CHECK_SAME(frame(0, 100, [](kakan_light& light) { light.origin[0] = 100; }), still, 2);
    kakan::World world(scene.context, world_desc(50, rings({0})));
    world.observe({{2, 0}, 25, 0, 25});
    CHECK_SAME(frame(0, 100, say_nothing, &world), still, 2);
}

CASE(draws, a_spot_lamp_with_the_flag_casts_a_shadow_that_grows_with_the_distance) {
    Scene scene(64, 64);
    const Squares squares(scene);
    // The others take squares of the map before and after the one that counts.
    std::vector<kakan_lamp> lamps(6, {KAKAN_LAMP_SHADOWS, {}, {0, 0, 0.001f}, 40, {0, -1, 0}, 0, 0.3f});
    for (size_t index = 0; index < 6; index++)
        std::copy_n(std::array{8.0f, 20.0f + 3 * index * index, 8.0f}.begin(), 3, lamps[index].position);
    lamps[5] = {KAKAN_LAMP_SHADOWS, {-2, 60, 4}, {3000, 3000, 3000}, 400, {0.15f, -1, 0.05f}, 0.4f, 0.45f};
    for (const uint32_t sun_flag : {0, KAKAN_LIGHT_SHADOWS})
        for (const char* kind : {"mesh", "model", "terrain", "tile", "voxel"}) {
            const auto frame = [&](uint32_t flags) {
                lamps[5].flags = flags;
                from_above(scene,
                           with_lamps(white_light(upward, 0, 0, KAKAN_LIGHT_LINEAR | sun_flag), lamps));
                squares.kinds.at(kind)(all_floor), squares.kinds.at(kind)(slab(1, 30, 4.5f, 3, 2.5f));
                return scene.frame();
            };
            const Picture lit = frame(0);
            CHECK(lit.at(28, 28).r > 100);
            check_pixels(frame(KAKAN_LAMP_SHADOWS), kind, 2, [&](int x, int y) -> std::optional<Color> {
                const double depth = inside(place_of(x), place_of(y), under_it);
                return std::abs(depth) < 0.3 ? std::nullopt : std::optional(depth > 0 ? black : lit.at(x, y));
            });
        }
}

CASE(draws, shadows_reach_across_recorders_and_viewports_and_into_deferred_jobs) {
    Scene scene(64, 64);
    const kakan::Mesh square = level_square(scene);
    kakan::Recorder first(scene.context);
    from_above(scene, shadowing(slanted)), scene.recorder.draw(square, all_floor.data());
    std::swap(first, scene.recorder);
    const kakan::Texture texture = scene.make_target(64, 64);
    scene.target(black, texture), scene.rect(0, 0, 1, 1, red);
    scene.recorder.new_target(), look_from_above(scene), scene.recorder.set_light(shadowing(slanted));
    scene.recorder.draw(square, beyond_view.data());
    scene.context.submit({first, scene.recorder}), scene.context.render();
    check_shadow(scene.read(), "two recorders", slanted, under_it);
    CHECK_EQ(scene.stats().jobs, 3);
    CHECK_HAS(scene.context.explain(), "shadows: ");

    // The right half of the picture is from a second camera, which sees the same from far away.
    scene.target();
    for (const int half : {0, 1}) {
        const Matrix away = slab(1000.0f * float(half), 0, 0, 1, 1);
        look_from_above(scene, away[12], 0), scene.recorder.set_light(shadowing(slanted));
        scene.recorder.set_scissor(kakan_rect{32 * half, 0, 32, 64});
        for (const Matrix& where : {all_floor, beyond_view})
            scene.recorder.draw(square, (away * where).data());
    }
    check_shadow(scene.frame(), "two cameras", slanted, under_it);

    // With a second ticket the jobs cannot wait.
    for (const uint64_t tickets : {1, 2}) {
        scene.target(black, texture), look_from_above(scene), scene.recorder.set_light(shadowing(slanted));
        for (const uint64_t number : {0, 1}) {
            kakan_job_desc job = job_desc(square, 0, 0);
            job.transform = (number ? all_floor : beyond_view).data(), job.flags = KAKAN_JOB_DEFERRED,
            job.ticket = number % tickets;
            scene.recorder.new_job(job);
        }
        scene.frame(), scene.context.run_deferred();
        check_shadow(scene.read(texture, 64, 64), "deferred", slanted, under_it);
    }

    // The last target tests the depth, which each scaled one before it then draws a second time.
    kakan_pacing_desc pace = pacing(60);
    pace.least_scale = pace.most_scale = 0.75f;
    scene.context.configure_pacing(pace);
    kakan_target_desc target = target_desc({});
    for (const Matrix& where : {all_floor, beyond_view}) {
        target.flags |= KAKAN_TARGET_SCALED;
        scene.recorder.new_target(target), look_from_above(scene),
            scene.recorder.set_light(shadowing(slanted));
        scene.recorder.draw(square, where.data()), target.flags = 0;
    }
    scene.target(std::nullopt), scene.rect(0, 0, 1, 1, red);
    CHECK_NEAR(scene.frame().at(28, 30), grey_of(sky));
}

CASE(null, shadows_under_a_deep_parallel_view_cost_by_what_is_seen_and_not_by_the_map) {
    Scene scene(64, 64);
    const std::vector<uint32_t> kinds(2048 * 2048, 1);
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = desc.height = 2048, desc.kinds = kinds.data();
    const kakan::Tilemap map(scene.context, desc);
    scene.target(), scene.recorder.set_light(shadowing(slanted));
    const Matrix deep{0.125f, 0, 0, 0, 0, 0.125f, 0, 0, 0, 0, -0.0002f, 0, 0, 0, 0, 1};
    scene.recorder.set_camera(look({1024, 20, 1024}, 0.7f, 0.6f).data(), deep.data()),
        scene.recorder.draw(map);
    scene.context.submit({scene.recorder}), scene.context.render();
    CHECK(scene.stats().uploaded_bytes < 16 << 20);
}

CASE(draws, a_warm_up_compiles_the_shadows_the_sky_and_the_effects) {
    Scene scene(64, 64);
    const Squares squares(scene);
    const std::vector<kakan_lamp> lamps{{0, {8, 1, 8}, {1, 1, 1}, 3, {}, 0, 0}};
    const kakan::Texture picture = scene.make_texture(Picture(2, 1, blue));
    kakan_light light = with_lamps(shadowing(slanted), lamps);
    light.flags |= KAKAN_LIGHT_BACKGROUND, light.sky_picture = picture;
    const auto frame = [&](uint32_t flags) {
        kakan_target_desc target = target_desc({});
        target.flags |= flags | KAKAN_TARGET_FXAA, target.bloom = 0.2f;
        scene.recorder.new_target(target), look_from_above(scene), scene.recorder.set_light(light);
        for (const char* kind : {"mesh", "model"}) squares.kinds.at(kind)(all_floor);
        return scene.frame();
    };
    scene.target(red), scene.rect(0, 0, 1, 1, red), scene.frame();
    CHECK_SAME(frame(KAKAN_TARGET_WARM_UP), Picture(64, 64, red));
    const uint64_t compiled = scene.stats().compilations;
    const Color lit = frame(0).at(2, 2);
    CHECK(lit.b > lit.r + 15);
    CHECK_EQ(scene.stats().compilations, compiled);
}
