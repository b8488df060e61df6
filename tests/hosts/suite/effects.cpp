// From light to pixels: exposure, tone mapping, bloom, FXAA and dithering.

#include "lighting.hpp"
#include "loop.hpp"

namespace {

kakan_target_desc with_effects(float exposure, uint32_t tone_mapping = 0, float bloom = 0,
                               uint32_t flags = 0) {
    kakan_target_desc target = target_desc({});
    target.clear_color[3] = 1;
    target.exposure = exposure, target.tone_mapping = tone_mapping, target.bloom = bloom,
    target.flags |= flags;
    return target;
}

// A rectangle of pixels that sends out this linear light. Its mesh has no normals, and so is not shaded.
void glow(Scene& scene, float x, float y, float width, float height, const Vector& light, float z = 0) {
    const float color[] = {float(to_srgb(light[0])), float(to_srgb(light[1])), float(to_srgb(light[2])), 1};
    const kakan::Pushed pushed(scene.recorder);
    scene.recorder.set_light(white_light({}, 0));
    scene.recorder.draw(scene.quad, place(x, y, width, height, z).data(), color);
}

Color encoded(const Vector& light) {
    return {to_byte(to_srgb(light[0])), to_byte(to_srgb(light[1])), to_byte(to_srgb(light[2])), 255};
}

// As its specification has it.
Vector neutral(Vector light) {
    const double f90 = 0.04, start = 0.8 - f90, desaturation = 0.15;
    const double least = std::min({light[0], light[1], light[2]});
    for (double& part : light) part -= least <= 2 * f90 ? least - least * least / (4 * f90) : f90;
    const double peak = std::max({light[0], light[1], light[2]});
    if (peak <= start) return light;
    const double new_peak = 1 - (1 - start) * (1 - start) / (peak + 1 - 2 * start);
    const double kept = 1 / (desaturation * (peak - new_peak) + 1);
    for (double& part : light) part = part * new_peak / peak * kept + new_peak * (1 - kept);
    return light;
}

Vector filmic(Vector light) {
    for (double& x : light) x *= 0.6, x = x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14);
    return light;
}

// The share of each pixel that lies under a slanted edge.
double under_edge(int x, int y) { return std::clamp(y + 1 - (10 + (x + 0.5) / 6), 0.0, 1.0); }

void draw_edge(Scene& scene) {
    scene.recorder.draw(scene.quad, Matrix{120, 20, 0, 0, 0, 100, 0, 0, 0, 0, 1, 0, -24, 6, 0, 1}.data());
}

double error_of_edge(const Picture& picture) {
    double sum = 0;
    for (int x = 8; x < 56; x++)
        for (int y = 0; y < 32; y++) sum += std::abs(picture.at(x, y).r / 255.0 - under_edge(x, y));
    return sum / 48;
}

} // namespace

CASE(draws, exposure_and_tone_mapping_follow_their_formulas_for_light_far_above_white) {
    Scene scene(8, 1);
    const Vector lights[] = {{0.02, 0.03, 0.01}, {0.5, 0.3, 0.2}, {1, 1, 1},
                             {3, 1, 0.2},        {0, 9, 0},       {40, 30, 20}};
    for (const float exposure : {0.0f, -3.0f, 1.5f})
        for (const uint32_t curve :
             {KAKAN_TONE_MAPPING_OFF, KAKAN_TONE_MAPPING_NEUTRAL, KAKAN_TONE_MAPPING_FILMIC}) {
            if (exposure == 0 && curve == KAKAN_TONE_MAPPING_OFF) continue;
            start(scene, with_effects(exposure, curve));
            for (int x = 0; x < 6; x++) glow(scene, float(x), 0, 1, 1, lights[x]);
            check_pixels(scene.frame(), text(exposure, " stops, curve ", curve), 1, [&](int x, int) {
                Vector light = x < 6 ? lights[x] : Vector{};
                for (double& part : light) part *= std::exp2(exposure);
                return encoded(curve == KAKAN_TONE_MAPPING_OFF       ? light
                               : curve == KAKAN_TONE_MAPPING_NEUTRAL ? neutral(light)
                                                                     : filmic(light));
            });
        }
    // Colours that are in no light are sRGB, as they are without effects.
    start(scene, with_effects(-1)), scene.rect(0, 0, 8, 1, {200, 200, 200, 255});
    CHECK_NEAR(scene.frame().at(0, 0), grey_of(to_srgb(from_srgb(200 / 255.0) / 2)));
}

CASE(draws, only_tone_mapping_encodes_a_linear_light) {
    Scene scene(4, 4);
    const auto frame = [&](const kakan_target_desc& target) {
        start(scene, target), scene.recorder.set_light(white_light({}, 0, 0, KAKAN_LIGHT_LINEAR));
        scene.rect(0, 0, 4, 4, {51, 51, 51, 255});
        return scene.frame().at(1, 1);
    };
    CHECK_NEAR(frame(with_effects(0, 0, 0, KAKAN_TARGET_FXAA)), grey_of(0.2));
    CHECK_NEAR(frame(with_effects(1)), grey_of(0.4));
    CHECK_NEAR(frame(with_effects(0, KAKAN_TONE_MAPPING_NEUTRAL)), encoded(neutral({0.2, 0.2, 0.2})));
}

CASE(draws, bloom_spreads_evenly_from_what_is_brighter_than_white_and_from_nothing_else) {
    Scene scene(64, 64);
    const auto frame = [&](double light, float bloom) {
        start(scene, with_effects(0, 0, bloom)), glow(scene, 28, 28, 8, 8, {light, light, light});
        return scene.frame();
    };
    CHECK_SAME(frame(0.6, 1), Picture(64, 64, black).fill(28, 28, 8, 8, grey_of(to_srgb(0.6))), 1);
    const Picture strong = frame(8, 1), weak = frame(8, 0.2f);
    CHECK(strong.at(38, 32).r > strong.at(44, 32).r + 10 && strong.at(44, 32).r > 8);
    CHECK(strong.at(38, 32).r > weak.at(38, 32).r + 15);
    CHECK(weak.at(38, 32).r > 8 || !scene.draws_into(KAKAN_FORMAT_RGBA16F));
    for (const Color other : {strong.at(25, 32), strong.at(32, 25), strong.at(32, 38)})
        CHECK_NEAR(other, strong.at(38, 32));
}

CASE(draws, fxaa_brings_an_edge_nearer_to_its_true_coverage_and_leaves_level_edges) {
    Scene scene(64, 32);
    const auto frame = [&](uint32_t flags) {
        start(scene, with_effects(0, 0, 0, flags)), draw_edge(scene);
        return scene.frame();
    };
    const double jagged = error_of_edge(frame(0)), smooth = error_of_edge(frame(KAKAN_TARGET_FXAA));
    CHECK(jagged > 0.2 && smooth < jagged / 3);
    start(scene, with_effects(0, 0, 0, KAKAN_TARGET_FXAA)), scene.rect(0, 0, 64, 9, yellow),
        scene.rect(0, 20, 64, 1, white);
    CHECK_SAME(scene.frame(), Picture(64, 32, black).fill(0, 0, 64, 9, yellow).fill(0, 20, 64, 1, white), 1);
}

CASE(draws, dithering_keeps_the_mean_of_a_colour_between_two_steps) {
    Scene scene(32, 32);
    const double light = from_srgb(100.3 / 255);
    start(scene, with_effects(0, 0, 0, KAKAN_TARGET_DITHER)),
        glow(scene, 0, 0, 32, 32, {light, light, light});
    const Picture picture = scene.frame();
    const int above = picture.count({101, 101, 101, 255});
    CHECK_EQ(picture.count({100, 100, 100, 255}) + above, 32 * 32);
    // Without a target of floats the fraction is gone before the noise comes.
    CHECK(std::abs(above / 1024.0 - (scene.draws_into(KAKAN_FORMAT_RGBA16F) ? 0.3 : 0)) < 0.06);
}

CASE(draws, effects_leave_later_targets_alone_keep_the_depth_and_go_over_an_earlier_picture) {
    for (const float scale : {1.0f, 0.5f}) {
        Scene scene(32, 32);
        kakan_pacing_desc pace = pacing(60);
        pace.least_scale = pace.most_scale = scale;
        scene.context.configure_pacing(pace);
        const Color dimmed = grey_of(to_srgb(0.5));
        start(scene, with_effects(-3, 0, 0, KAKAN_TARGET_SCALED | KAKAN_TARGET_FXAA)),
            glow(scene, 0, 0, 32, 16, {4, 4, 4});
        scene.target(std::nullopt), scene.rect(0, 0, 8, 32, red, 0.5f),
            scene.rect(24, 0, 8, 32, {9, 99, 199, 255}, -0.5f);
        const Picture expected = Picture(32, 32, black)
                                     .fill(0, 0, 32, 16, dimmed)
                                     .fill(0, 16, 8, 16, red)
                                     .fill(24, 0, 8, 32, {9, 99, 199, 255});
        check_pixels(scene.frame(), text("at a scale of ", scale), 1, [&](int x, int y) {
            return scale < 1 && std::abs(y - 15.5) < 2 && x < 24 ? std::nullopt
                                                                 : std::optional(expected.at(x, y));
        });

        scene.target(blue), scene.rect(0, 0, 1, 1, blue);
        kakan_target_desc over = with_effects(-3);
        over.flags = KAKAN_TARGET_CLEAR_DEPTH;
        start(scene, over), glow(scene, 8, 8, 8, 8, {4, 4, 4});
        scene.rect(0, 0, 4, 4, nothing);
        CHECK_SAME(scene.frame(), Picture(32, 32, blue).fill(8, 8, 8, 8, dimmed).fill(0, 0, 4, 4, black), 1);
    }
}

CASE(draws, effects_work_with_samples_and_in_textures_of_each_kind) {
    const uint32_t samples = std::min(Scene(1, 1).context.info().max_samples, 4u);
    Scene scene(64, 32, 0, [&](auto&, kakan_surface_desc& surface) { surface.samples = samples; });
    start(scene, with_effects(0.001f)), draw_edge(scene);
    const Picture picture = scene.frame();
    CHECK(error_of_edge(picture) < (samples > 1 ? 0.1 : 0.3));

    for (const uint32_t format : {KAKAN_FORMAT_RGBA8, KAKAN_FORMAT_RGBA8_SRGB})
        for (const uint32_t flags : {0, KAKAN_TEXTURE_BOTTOM_UP}) {
            if (!scene.draws_into(format)) continue;
            const kakan::Texture texture(scene.context,
                                         texture_desc(64, 32, format, {}, flags | KAKAN_TEXTURE_TARGET));
            kakan_target_desc target = with_effects(-2, 0, 0, flags ? KAKAN_TARGET_FXAA : 0);
            target.colors[0].texture = texture;
            start(scene, target), glow(scene, 0, 0, 64, 8, {2, 1, 0}), scene.frame();
            CHECK_SAME(scene.read(texture, 64, 32),
                       Picture(64, 32, black).fill(0, 0, 64, 8, encoded({0.5, 0.25, 0})), 1);
        }
}

CASE(draws, bad_effects_are_refused_by_name_and_their_textures_go_when_they_are_no_longer_used) {
    Scene scene(64, 64);
    const kakan_status invalid = KAKAN_ERROR_INVALID_VALUE;
    CHECK_THROWS(start(scene, with_effects(NAN)), invalid, "exposure is not finite");
    CHECK_THROWS(start(scene, with_effects(0, 0, -1)), invalid, "bloom is negative");
    CHECK_THROWS(start(scene, with_effects(0, 0, 2)), invalid, "bloom is over 1");
    CHECK_THROWS(start(scene, with_effects(0, 3)), KAKAN_ERROR_UNKNOWN_ENUM, "tone_mapping");
    const kakan::Texture depth = scene.make_target(64, 64, KAKAN_FORMAT_DEPTH);
    kakan_target_desc target = with_effects(1);
    target.depth.texture = depth;
    start(scene, target), scene.rect(0, 0, 1, 1, red);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_ATTACHMENT, "need it to have one colour");

    const auto bytes_after = [&](float bloom, int frames) {
        for (int frame = 0; frame < frames; frame++) {
            start(scene, with_effects(0, 0, bloom)), scene.rect(0, 0, 1, 1, red);
            scene.context.submit({scene.recorder}), scene.context.render();
        }
        return scene.read(), scene.stats().gpu_bytes;
    };
    const uint64_t with = bytes_after(1, 2);
    CHECK(bytes_after(0, 250) + 64 * 64 * 4 <= with);
}
