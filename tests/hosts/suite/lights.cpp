// The one lighting model: the sun, the sky, lamps and fog.

#include "lighting.hpp"
#include "swap.hpp"

namespace {

constexpr uint32_t linear = KAKAN_LIGHT_LINEAR;

// The half of a unit ball that faces up.
kakan::Mesh dome(Scene& scene) {
    std::vector<float> vertices;
    for (int quad = 0; quad < 32 * 16; quad++)
        for (const int corner : {0, 1, 2, 2, 1, 3}) {
            const double around = (quad % 32 + corner % 2) * M_PI / 16,
                         down = (quad / 32 + 1 - corner / 2) * M_PI / 32;
            for (int twice = 0; twice < 2; twice++)
                for (const double part :
                     {std::sin(around) * std::sin(down), std::cos(down), std::cos(around) * std::sin(down)})
                    vertices.push_back(float(part));
        }
    return mesh_with_normals(scene, vertices);
}

Picture show_dome(Scene& scene, const kakan::Mesh& mesh, const kakan_light& light, float metalness,
                  float roughness) {
    auto material = kakan::desc<kakan_material>();
    material.metalness = metalness, material.roughness = roughness;
    from_above(scene, light), scene.recorder.set_material(material);
    scene.recorder.draw(mesh, Matrix{8, 0, 0, 0, 0, 8, 0, 0, 0, 0, 8, 0, 8, 0, 8, 1}.data());
    return scene.frame();
}

// The dome's normal at a pixel, unless that is outside `radius`.
std::optional<Vector> dome_normal(int x, int y, double radius = 0.97) {
    const double across = place_of(x) / 8 - 1, down = place_of(y) / 8 - 1,
                 square = across * across + down * down;
    return square < radius * radius ? std::optional(Vector{across, std::sqrt(1 - square), down})
                                    : std::nullopt;
}

// A panorama of 128×64, as floats if the device has them.
kakan::Texture panorama(Scene& scene, const std::function<double(Vector)>& light) {
    std::vector<float> floats;
    Picture bytes(128, 64);
    for (int y = 0; y < 64; y++)
        for (int x = 0; x < 128; x++) {
            const double around = ((x + 0.5) / 128 - 0.5) * 2 * M_PI, down = (y + 0.5) / 64 * M_PI;
            const auto value = float(light(
                {std::cos(around) * std::sin(down), std::cos(down), std::sin(around) * std::sin(down)}));
            floats.insert(floats.end(), {value, value, value, 1});
            bytes.at(x, y) = grey_of(to_srgb(value));
        }
    if (!scene.samples(KAKAN_FORMAT_RGBA32F)) return scene.make_texture(bytes);
    return {scene.context, texture_desc(128, 64, KAKAN_FORMAT_RGBA32F, bytes_of(floats))};
}

// What a white floor at Y = 0 gets of a lamp, by the formulas of KHR_lights_punctual.
double lamplight(const kakan_lamp& lamp, double x, double z, double base = 1) {
    const Vector way{lamp.position[0] - x, lamp.position[1], lamp.position[2] - z};
    const double square = dot(way, way);
    double share = lamp.range > 0 ? std::max(1 - square * square / std::pow(lamp.range, 4), 0.0) : 1;
    if (lamp.outer_angle > 0) {
        const double cosine =
            -dot(unit(way), unit({lamp.direction[0], lamp.direction[1], lamp.direction[2]}));
        const double part =
            (cosine - std::cos(lamp.outer_angle)) / (std::cos(lamp.inner_angle) - std::cos(lamp.outer_angle));
        share *= std::pow(std::clamp(part, 0.0, 1.0), 2);
    }
    return lamp.color[0] / square * share * brdf(base, upward, unit(way), upward);
}

Picture floor_under(Scene& scene, const kakan::Mesh& floor, const std::vector<kakan_lamp>& lamps) {
    from_above(scene, with_lamps(white_light({}, 0, 0, linear), lamps));
    scene.recorder.draw(floor, slab(0, 0, 0, 16, 16).data());
    return scene.frame();
}

// A frame with all that a light can have, of which half is recorded before `change`.
void light_through(Scene& scene, const std::function<void()>& change) {
    const kakan::Mesh square = level_square(scene);
    const kakan::Texture sky = panorama(scene, [](Vector toward) { return 0.2 + 0.2 * toward[0]; });
    const std::vector<kakan_lamp> lamps{
        {0, {3, 1, 12}, {2, 0, 0}, 5, {}, 0, 0},
        {KAKAN_LAMP_SHADOWS, {6, 6, 6}, {0, 30, 0}, 20, {0, -1, 0}, 0.5f, 0.9f}};
    kakan_light light =
        with_lamps(white_light({-1, 1, 0}, 0.5f, 0, KAKAN_LIGHT_SHADOWS | KAKAN_LIGHT_BACKGROUND), lamps);
    light.sky_picture = sky, light.fog_density = 0.01f, light.fog_color[2] = 1, light.shadow_size = 128;
    const auto frame = [&](const std::function<void()>& between) {
        kakan_target_desc target = target_desc({});
        target.exposure = 0.5f, target.tone_mapping = KAKAN_TONE_MAPPING_FILMIC,
        target.flags |= KAKAN_TARGET_FXAA;
        scene.recorder.new_target(target), look_from_above(scene), scene.recorder.set_light(light);
        scene.recorder.draw(square, slab(0, 0, 0, 14, 16).data());
        between();
        scene.recorder.draw(square, slab(4, 2, 4, 3, 3).data());
        return scene.frame();
    };
    const Picture before = frame([] {});
    CHECK(before.at(63, 0).r > 30 && before.at(12, 48).r > before.at(40, 48).r + 30);
    CHECK_SAME(frame(change), before);
}

} // namespace

CASE(draws, white_stays_white_in_even_light_whatever_its_roughness_and_metalness) {
    Scene scene(64, 64);
    const kakan::Mesh mesh = dome(scene);
    const kakan::Texture even = panorama(scene, [](Vector) { return 0.6; });
    kakan_light of_picture = white_light({}, 0, 0, linear);
    of_picture.sky_picture = even;
    for (const kakan_light& light : {white_light({}, 0, 0.6f, linear), of_picture})
        for (const float metalness : {0.0f, 0.5f, 1.0f})
            for (const float roughness : {0.0f, 0.4f, 1.0f})
                check_pixels(show_dome(scene, mesh, light, metalness, roughness),
                             text(metalness, " ", roughness), 3, [](int x, int y) {
                                 return dome_normal(x, y) ? std::optional(grey_of(0.6)) : std::nullopt;
                             });
}

CASE(draws, every_kind_of_visual_has_the_same_grey_under_sun_sky_lamp_and_fog) {
    Scene scene(64, 64);
    const Squares squares(scene);
    const Vector sun = unit({0.5, 0.8, -0.3});
    const std::vector<kakan_lamp> lamps{{0, {6, 3, 9}, {7, 7, 7}, 12, {}, 0, 0}};
    kakan_light light = with_lamps(white_light(sun, 0.7f, 0.2f), lamps);
    light.fog_density = 0.01f;
    std::fill_n(light.fog_color, 3, 0.3f);
    const double base = from_srgb(Squares::grey.r / 255.0);
    for (const auto& [kind, draw] : squares.kinds) {
        from_above(scene, light), draw(slab(-1, 0, -1, 18, 18));
        check_pixels(scene.frame(), kind, 2, [&](int x, int y) {
            const double lit = 0.7 * brdf(base, upward, sun, upward) + 0.2 * (0.96 * base + 0.04) +
                               lamplight(lamps[0], place_of(x), place_of(y), base);
            const double clear = std::exp(-0.01 * std::hypot(place_of(x) - 8, 20, place_of(y) - 8));
            return grey_of(to_srgb(lit * clear + from_srgb(0.3) * (1 - clear)));
        });
    }
}

CASE(draws, a_light_that_is_taken_away_leaves_each_visual_its_own) {
    Scene scene(64, 64);
    const Squares squares(scene);
    const double sun = 0.66 / std::hypot(0.66, 0.66, 0.36);
    for (const auto& [kind, factor] :
         {std::pair{"mesh", 0.65 + 0.35 * 0.8}, {"terrain", 0.36 + 0.92 * sun}, {"tile", 0.52 + 0.8 * sun}}) {
        from_above(scene, white_light({}, 0)), scene.recorder.remove_light();
        squares.kinds.at(kind)(slab(0, 0, 0, 16, 16));
        CHECK(std::abs(scene.frame().at(32, 32).r - Squares::grey.r * factor) < 2);
    }
}

CASE(draws, a_flattened_tile_keeps_its_light_and_a_sky_fills_all_colours_of_a_target) {
    Scene scene(64, 64);
    const Squares squares(scene);
    Matrix flat = slab(0, 0, 0, 8, 16);
    flat[5] = 0;
    const kakan::Texture first = scene.make_target(64, 64), second = scene.make_target(64, 64);
    const bool has_two = scene.context.info().max_colors > 1;
    scene.recorder.new_target(has_two ? target_desc({{first, 0, 0}, {second, 0, 0}})
                                      : target_desc({{second, 0, 0}}));
    look_from_above(scene),
        scene.recorder.set_light(white_light({}, 0, 0.5f, linear | KAKAN_LIGHT_BACKGROUND));
    squares.kinds.at("tile")(flat), scene.frame();
    check_pixels(scene.read(second, 64, 64), "the second colour", 2,
                 [](int x, int) { return grey_of(x < 32 ? 0.5 * (0.96 * 150 / 255 + 0.04) : 0.5); });
}

CASE(draws, lit_colours_are_encoded_once_in_a_target_of_srgb) {
    Scene scene(64, 64);
    if (!scene.draws_into(KAKAN_FORMAT_RGBA8_SRGB)) return CHECK(!scene.has(KAKAN_FEATURE_MODERN_GLSL));
    const Squares squares(scene);
    const kakan::Texture target = scene.make_target(64, 64, KAKAN_FORMAT_RGBA8_SRGB);
    for (const char* kind : {"mesh", "material", "model", "terrain"}) {
        scene.target(black, target), look_from_above(scene),
            scene.recorder.set_light(white_light({}, 0, 0.5f));
        squares.kinds.at(kind)(slab(0, 0, 0, 16, 16)), scene.frame();
        CHECK_NEAR(scene.read(target, 64, 64).at(32, 32),
                   grey_of(to_srgb(0.5 * (0.96 * from_srgb(150 / 255.0) + 0.04))));
    }
}

CASE(draws, a_lamp_falls_with_the_square_of_the_distance_and_a_spot_keeps_to_its_cone) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    for (const kakan_lamp& lamp : {kakan_lamp{0, {8, 2, 8}, {4, 4, 4}, 0, {}, 0, 0},
                                   {0, {-2, 3, 5}, {12, 12, 12}, 9, {}, 0, 0},
                                   {0, {8, 6, 8}, {30, 30, 30}, 50, {0, -2, 0}, 0.3f, 0.6f},
                                   {0, {-3, 4, 2}, {90, 90, 90}, 30, {1, -0.4f, 0.5f}, 0, 0.4f}}) {
        const Picture picture = floor_under(scene, floor, {lamp});
        check_pixels(picture, text("from ", lamp.position[0]), 2,
                     [&](int x, int y) { return grey_of(lamplight(lamp, place_of(x), place_of(y))); });
        CHECK(picture.count(black) < 64 * 60);
    }
}

CASE(draws, hundreds_of_lamps_each_light_their_own_spot_and_old_tiers_have_the_nearest) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    std::mt19937 random(3);
    const auto up_to = [&](float most) { return most * float(random() % 1000) / 1000; };
    std::vector<kakan_lamp> lamps;
    for (int index = 0; index < 400; index++)
        lamps.push_back({0,
                         {up_to(20) - 2, 0.5f, up_to(20) - 2},
                         {0.05f, 0.05f, 0.05f},
                         0.7f + up_to(1),
                         {0.3f, -1, 0},
                         0.2f,
                         float(index % 2)});
    for (kakan_lamp& lamp : lamps) lamp.inner_angle *= lamp.outer_angle;
    // Far more that are out of view change nothing.
    for (float x = 100; lamps.size() < KAKAN_MAX_LAMPS; x++)
        lamps.push_back({0, {x, 1, 0}, {1, 1, 1}, 3, {}, 0, 0});
    // These are nearer to the camera than all others.
    for (int index = 0; index < 8; index++)
        lamps[size_t(index * 50)] = {0, {1 + 2.0f * index, 8, 8}, {5, 5, 5}, 8.6f, {}, 0, 0};
    const Picture picture = floor_under(scene, floor, lamps);
    const size_t step = scene.has(KAKAN_FEATURE_MODERN_GLSL) ? 1 : 50;
    check_pixels(picture, "the floor", 2, [&](int x, int y) {
        double sum = 0;
        for (size_t index = 0; index < 400; index += step)
            sum += lamplight(lamps[index], place_of(x), place_of(y));
        return grey_of(sum);
    });
    CHECK(picture.at(32, 32).r > 8);
}

CASE(draws, the_nearest_lamps_stay_bright_under_a_distant_camera_and_many_lights_share_their_lamps) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    std::vector<kakan_lamp> lamps;
    for (int index = 0; index < 9; index++)
        lamps.push_back({0, {8, 1, 8.0f + index}, {0.5f, 0.5f, 0.5f}, 1.2f, {}, 0, 0});
    CHECK_NEAR(floor_under(scene, floor, lamps).at(31, 31),
               grey_of(lamplight(lamps[0], place_of(31), place_of(31))));

    // Each light would fill a hundredth of the frame's room for lamps.
    lamps.resize(KAKAN_MAX_LAMPS, lamps[8]);
    scene.target(), look_from_above(scene);
    for (int light = 0; light < 120; light++) {
        scene.recorder.set_light(with_lamps(white_light({}, 0, float(light) / 1e5f, linear), lamps));
        scene.recorder.draw(floor, slab(7.5f, 0, 7.5f, 0.5f, 0.5f).data());
    }
    CHECK(scene.frame().at(31, 31).r > 50);
}

CASE(draws, fog_thickens_with_the_distance_and_thins_with_the_height) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    const auto fogged = [&](const kakan_light& light, float height) {
        scene.target(), scene.recorder.set_light(light);
        scene.recorder.set_camera(look({0, 20, 0}, 0, float(M_PI / 2)).data(),
                                  perspective(0.01f, 1, 100).data());
        scene.recorder.draw(floor, slab(-8, height, -8, 16, 16).data());
        return scene.frame().at(32, 32);
    };
    kakan_light light = white_light({}, 0, 0, linear);
    std::fill_n(light.fog_color, 3, 1.0f);
    light.fog_start = 10, light.fog_end = 30;
    CHECK_NEAR(fogged(light, 12), black);
    CHECK_NEAR(fogged(light, 5), grey_of(0.25 * 0.25 * (3 - 2 * 0.25)));
    CHECK_NEAR(fogged(light, -15), white);
    light.fog_start = light.fog_end = 0, light.fog_density = 0.1f, light.fog_height = 2,
    light.fog_thickness = 4;
    for (const float height : {10.0f, 2.0f, -3.0f}) {
        const double depth = 0.1 * 4 * (std::exp((2 - height) / 4) - std::exp((2 - 20) / 4.0));
        CHECK_NEAR(fogged(light, height), grey_of(1 - std::exp(-depth)));
    }
}

CASE(draws, a_picture_of_the_sky_lights_matte_and_mirror_and_is_the_background) {
    Scene scene(64, 64);
    const kakan::Mesh mesh = dome(scene);
    // Under half a sky, a matte surface gets (1 + the cosine to its middle) / 2.
    const kakan::Texture east = panorama(scene, [](Vector toward) { return toward[0] > 0 ? 0.8 : 0; });
    kakan_light light = white_light({}, 0, 0, linear);
    light.sky_picture = east;
    const auto check_matte = [&](Vector middle, double strength) {
        check_pixels(show_dome(scene, mesh, light, 0, 1), text("toward ", middle[0]), 5, [&](int x, int y) {
            const auto normal = dome_normal(x, y);
            return normal ? std::optional(grey_of(strength * (1 + dot(*normal, middle)) / 2)) : std::nullopt;
        });
    };
    check_matte({1, 0, 0}, 0.8);
    const Picture mirror = show_dome(scene, mesh, light, 1, 0),
                  rough = show_dome(scene, mesh, light, 1, 0.5f);
    CHECK_NEAR(mirror.at(29, 32), black);
    CHECK_NEAR(mirror.at(34, 32), grey_of(0.8));
    CHECK(rough.at(29, 32).r > 30 && rough.at(34, 32).r < 174 && rough.at(48, 32).r > 170);
    light.sky_turn = float(M_PI / 2);
    std::fill_n(light.sky_color, 3, 0.5f);
    check_matte({0, 0, -1}, 0.4);

    // A cube's faces are +X, -X, +Y, -Y, +Z and -Z. A write to one shows in the next frame.
    Bytes faces;
    for (const Color face : {red, green, blue, black, yellow, magenta})
        faces.insert(faces.end(), {face.r, face.g, face.b, 255});
    kakan_texture_desc desc = texture_desc(1, 1, KAKAN_FORMAT_RGBA8, faces);
    desc.kind = KAKAN_TEXTURE_KIND_CUBE;
    const kakan::Texture cube(scene.context, desc);
    light = white_light({}, 0, 0, KAKAN_LIGHT_BACKGROUND), light.sky_picture = cube;
    for (const auto& [yaw, face] : {std::pair{0.0, magenta}, {M_PI / 2, green}, {-M_PI / 2, red}}) {
        scene.target(), scene.recorder.set_light(light);
        scene.recorder.set_camera(look({5, 6, 7}, float(yaw), 0).data(), perspective(0.01f, 1, 100).data());
        scene.recorder.draw(mesh);
        CHECK(scene.frame().at(32, 32).near(face, 4));
    }
}

CASE(draws, a_sky_follows_writes_to_its_picture_and_lights_from_any_up) {
    Scene scene(64, 64);
    const kakan::Mesh mesh = dome(scene);
    kakan::Texture sky = scene.make_texture(Picture(2, 1, red));
    kakan_light light = white_light({}, 0);
    light.sky_picture = sky;
    CHECK(show_dome(scene, mesh, light, 0, 1).at(32, 32).near(red, 3));
    const Picture next(2, 1, green);
    sky.write(nullptr, next.pixels.data(), 8);
    CHECK(show_dome(scene, mesh, light, 0, 1).at(32, 32).near(green, 3));

    light = white_light({}, 0, 0, linear), light.up[2] = 3;
    std::fill_n(light.sky_color, 3, 1.0f);
    check_pixels(show_dome(scene, mesh, light, 0, 1), "with Z up", 3, [](int x, int y) {
        const auto normal = dome_normal(x, y);
        return normal ? std::optional(grey_of((1 + (*normal)[2]) / 2)) : std::nullopt;
    });
}

CASE(draws, a_bad_light_is_refused_by_name_and_leaves_the_state_as_it_was) {
    Scene scene(64, 64);
    const kakan::Mesh floor = level_square(scene);
    from_above(scene, white_light({}, 0, 0.5f, linear));
    const auto refuses = [&](kakan_status status, const char* words,
                             const std::function<void(kakan_light&, kakan_lamp&)>& spoil) {
        std::vector<kakan_lamp> lamps(3, {0, {}, {1, 1, 1}, 5, {0, -1, 0}, 0.1f, 0.5f});
        kakan_light light = with_lamps(white_light(upward, 1), lamps);
        spoil(light, lamps[2]);
        CHECK_THROWS(scene.recorder.set_light(light), status, words);
    };
    const kakan_status invalid = KAKAN_ERROR_INVALID_VALUE;
    refuses(invalid, "sun is not finite", [](auto& light, auto&) { light.sun[1] = NAN; });
    refuses(invalid, "sky_color is not finite", [](auto& light, auto&) { light.sky_color[2] = INFINITY; });
    refuses(invalid, "origin is not finite", [](auto& light, auto&) { light.origin[0] = NAN; });
    refuses(invalid, "fog_end is not farther",
            [](auto& light, auto&) { light.fog_start = 5, light.fog_end = 4; });
    refuses(invalid, "fog_density is negative", [](auto& light, auto&) { light.fog_density = -1; });
    refuses(KAKAN_ERROR_LIMIT, "shadow_cascades is 5", [](auto& light, auto&) { light.shadow_cascades = 5; });
    refuses(KAKAN_ERROR_OUT_OF_RANGE, "shadow_size is 9000",
            [](auto& light, auto&) { light.shadow_size = 9000; });
    refuses(KAKAN_ERROR_LIMIT, "lamp_count is 4097",
            [](auto& light, auto&) { light.lamp_count = KAKAN_MAX_LAMPS + 1; });
    refuses(KAKAN_ERROR_NULL_POINTER, "lamps is null", [](auto& light, auto&) { light.lamps = nullptr; });
    refuses(invalid, "lamps[2]: range is negative", [](auto&, auto& lamp) { lamp.range = -1; });
    refuses(invalid, "lamps[2]: position is not finite", [](auto&, auto& lamp) { lamp.position[0] = NAN; });
    refuses(invalid, "outer_angle is over a right angle", [](auto&, auto& lamp) { lamp.outer_angle = 45; });
    refuses(invalid, "inner_angle is over outer_angle", [](auto&, auto& lamp) { lamp.inner_angle = 1; });
    refuses(invalid, "its direction is zero", [](auto&, auto& lamp) { lamp.direction[1] = 0; });
    refuses(KAKAN_ERROR_UNSUPPORTED, "point lamp",
            [](auto&, auto& lamp) { lamp = {KAKAN_LAMP_SHADOWS, {}, {}, 0, {}, 0, 0}; });
    scene.recorder.draw(floor, slab(0, 0, 0, 16, 16).data());
    CHECK_NEAR(scene.frame().at(9, 9), grey_of(0.5));

    kakan_light light = white_light({}, 0);
    light.sky_picture = scene.make_texture(Picture(1, 1));
    from_above(scene, light), scene.recorder.draw(floor);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_STALE_HANDLE, "sky_picture");
}

CASE(draws, a_light_that_is_set_again_for_each_job_breaks_no_batch_and_a_steady_frame_allocates_nothing) {
    Scene scene(64, 64);
    const kakan::Mesh square = level_square(scene);
    uint64_t allocations = 0;
    for (int frame = 0; frame < 12; frame++) {
        const std::vector<kakan_lamp> lamps(
            20, {KAKAN_LAMP_SHADOWS, {float(frame), 5, 8}, {1, 1, 1}, 30, {0, -1, 0}, 0, 1.5f});
        kakan_light light = with_lamps(white_light({float(frame), 9, 0}, 1, 0, KAKAN_LIGHT_SHADOWS), lamps);
        light.shadow_size = 64, light.shadow_cascades = 1;
        kakan_target_desc target = target_desc({});
        target.bloom = 0.5f;
        if (frame == 8) allocations = scene.stats().heap_allocations;
        scene.recorder.new_target(target), look_from_above(scene);
        for (int job = 0; job < 16; job++)
            scene.recorder.set_light(light), scene.recorder.draw(square, slab(float(job), 0, 8, 1, 1).data());
        scene.context.submit({scene.recorder}), scene.context.render();
    }
    CHECK_EQ(scene.stats().heap_allocations, allocations);
    CHECK_EQ(scene.stats().jobs, 16);
    // The cascade, eight lamps and the picture; then the bloom down and up, and the last pass.
    CHECK_DRAWS(scene, 10 + 4 + 3 + 1);
}

CASE(swaps, lights_shadows_and_effects_survive_a_swap) {
    Scene scene(64, 64);
    light_through(scene, [&] { swap_builds(scene); });
}

CASE(own, lights_shadows_and_effects_are_in_a_snapshot_and_a_capture_and_outlast_their_device) {
    Scene scene(64, 64, KAKAN_CONTEXT_RETAIN);
    light_through(scene, [&] {
        scene.context.change_device({sizeof(kakan_device_desc), backend, nullptr, nullptr, nullptr});
    });
    light_through(scene, [&] {
        scene.context.save("lights.kakan"), scene.reopen("lights.kakan"), scene.context.capture("one.kakan");
    });
    const Picture expected = scene.read();
    scene.reopen("one.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected);
}
