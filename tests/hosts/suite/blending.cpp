// Blending by factors and equations, a stencil test for each face, and the flags of the rasteriser.

#include "limits.hpp"

namespace {

using Floats = std::array<float, 4>;

kakan_color_blending blend_by(uint32_t source, uint32_t destination, uint32_t equation = KAKAN_EQUATION_ADD) {
    return {source, destination, equation, source, destination, equation, 0};
}

kakan_blending blending_of(const std::vector<kakan_color_blending>& colors, Floats constant = {}) {
    kakan_blending blending{};
    blending.color_count = uint32_t(colors.size());
    std::copy(colors.begin(), colors.end(), blending.colors);
    std::copy(constant.begin(), constant.end(), blending.constant);
    return blending;
}

// The blend of two colours as the specifications of GL and Vulkan give it.
Color blended(Color above, Color below, const kakan_blending& blending) {
    const Floats source = above.floats(), destination = below.floats();
    const kakan_color_blending& by = blending.colors[0];
    std::array<uint8_t, 4> result{};
    for (size_t channel = 0; channel < 4; channel++) {
        const bool is_alpha = channel == 3;
        const float s = source[channel], d = destination[channel], c = blending.constant[channel];
        const float saturated = is_alpha ? 1 : std::min(source[3], 1 - destination[3]);
        const float factors[] = {
            0, 1,     s,        1 - s, source[3], 1 - source[3], d, 1 - d, destination[3], 1 - destination[3],
            c, 1 - c, saturated};
        const float left = s * factors[is_alpha ? by.source_alpha : by.source];
        const float right = d * factors[is_alpha ? by.destination_alpha : by.destination];
        const float by_equation[] = {left + right, left - right, right - left, std::min(s, d),
                                     std::max(s, d)};
        const float value = by_equation[is_alpha ? by.alpha_equation : by.equation];
        result[channel] = uint8_t(std::lround(std::clamp(value, 0.0f, 1.0f) * 255));
    }
    return {result[0], result[1], result[2], result[3]};
}

const char* const placed = R"(
attribute vec2 a_position;
void main() { gl_Position = kakan_clip(vec3(a_position, 0.0)); })";

kakan_stencil stencil_of(uint32_t test, uint32_t reference, uint32_t on_pass) {
    kakan_stencil stencil{};
    stencil.test = test, stencil.reference = reference, stencil.on_pass = on_pass;
    return stencil;
}

// False, once the refusal has been checked, on a device that lacks the feature.
bool takes_raster(Scene& scene, uint32_t flag, uint32_t feature, const char* name) {
    if (scene.has(feature)) return scene.recorder.set_raster(flag), true;
    CHECK_THROWS(scene.recorder.set_raster(flag), KAKAN_ERROR_UNSUPPORTED, name);
    auto state = scene.recorder.state();
    state.raster = flag;
    CHECK_THROWS(scene.recorder.new_state(state), KAKAN_ERROR_UNSUPPORTED, name);
    return false;
}

} // namespace

CASE(draws, every_factor_and_equation_blends_as_the_specifications_say) {
    Scene scene(13, 5);
    const Color below{200, 90, 30, 160}, above{60, 180, 120, 110};
    const uint32_t equations = scene.has(KAKAN_FEATURE_BLEND_MIN_MAX) ? 5 : 3;
    Picture expected(13, 5, below);
    scene.target(below);
    scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
    for (uint32_t equation = 0; equation < equations; equation++) {
        for (uint32_t factor = 0; factor <= KAKAN_FACTOR_SOURCE_ALPHA_SATURATED; factor++) {
            // Alpha has other factors and another equation than colour.
            const kakan_color_blending by = {factor,
                                             (factor + 5 + equation) % 12,
                                             equation,
                                             (factor + 3) % 13,
                                             (factor + 8) % 12,
                                             (equation + 1) % equations,
                                             0};
            const kakan_blending blending = blending_of({by}, {0.25f, 0.5f, 0.1f * float(equation), 0.75f});
            scene.recorder.set_blending(blending);
            scene.rect(int(factor), int(equation), 1, 1, above);
            expected.at(int(factor), int(equation)) = blended(above, below, blending);
        }
    }
    CHECK_SAME(scene.frame(), expected, 2);
    CHECK_SAME(scene.redraw(), expected, 2);
    if (equations == 5) return;
    scene.target();
    CHECK_THROWS(scene.recorder.set_blending(blending_of({blend_by(0, 0, KAKAN_EQUATION_MAX)})),
                 KAKAN_ERROR_UNSUPPORTED, "KAKAN_FEATURE_BLEND_MIN_MAX");
}

CASE(draws, a_constant_parts_draws_and_a_preset_ends_custom_blending) {
    Scene scene(5, 1);
    scene.target(nothing);
    const auto scale_by = [&](float constant) {
        scene.recorder.set_blending(
            blending_of({blend_by(KAKAN_FACTOR_CONSTANT, KAKAN_FACTOR_ZERO)}, {constant, 1, 1, 1}));
    };
    scale_by(0.2f), scene.rect(0, 0, 1, 1, red);
    scale_by(0.2f), scene.rect(1, 0, 1, 1, red);
    scale_by(0.6f), scene.rect(2, 0, 1, 1, red);
    const kakan_state_desc custom = scene.recorder.state();
    CHECK(custom.blend == KAKAN_BLEND_CUSTOM && custom.blending.constant[0] == 0.6f);
    scene.recorder.set_blend(KAKAN_BLEND_OFF), scene.rect(3, 0, 1, 1, red);
    scene.recorder.new_state(custom), scene.rect(4, 0, 1, 1, red);
    const Color dim{51, 0, 0, 255}, bright{153, 0, 0, 255};
    CHECK_SAME(scene.frame(), Picture(5, 1, bright).fill(0, 0, 2, 1, dim).fill(3, 0, 1, 1, red), 1);
    CHECK_DRAWS(scene, 4);
}

CASE(draws, custom_blending_keeps_the_order_of_its_jobs) {
    Scene scene(1, 1);
    scene.target(black);
    scene.recorder.set_blending(blending_of(
        {blend_by(KAKAN_FACTOR_CONSTANT, KAKAN_FACTOR_ONE_MINUS_CONSTANT)}, {0.5f, 0.5f, 0.5f, 0.5f}));
    scene.rect(scene.quad, 0, 0, 1, 1, red);
    scene.rect(scene.other, 0, 0, 1, 1, green);
    scene.rect(scene.quad, 0, 0, 1, 1, blue);
    CHECK_NEAR(scene.frame().at(0, 0), (Color{32, 64, 128, 255}));
}

CASE(draws, each_colour_of_a_target_has_its_own_blending_and_mask) {
    Scene scene(1, 1);
    kakan_color_blending masked = blend_by(KAKAN_FACTOR_ONE, KAKAN_FACTOR_ZERO);
    masked.color_mask = KAKAN_KEEP_GREEN;
    const kakan_blending each =
        blending_of({blend_by(KAKAN_FACTOR_ONE, KAKAN_FACTOR_ONE),
                     blend_by(KAKAN_FACTOR_DESTINATION_COLOR, KAKAN_FACTOR_ZERO), masked});
    if (!scene.has(KAKAN_FEATURE_BLEND_EACH_COLOR)) {
        scene.target();
        CHECK_THROWS(scene.recorder.set_blending(each), KAKAN_ERROR_UNSUPPORTED,
                     "KAKAN_FEATURE_BLEND_EACH_COLOR");
        return;
    }
    const kakan::Shader four = scene.make_shader(placed, R"(void main() {
        gl_FragData[0] = gl_FragData[1] = gl_FragData[2] = gl_FragData[3] = vec4(0.2, 0.2, 0.2, 1.0); })");
    std::vector<kakan::Texture> colors;
    auto target = kakan::desc<kakan_target_desc>();
    for (auto& color : target.colors) color.texture = colors.emplace_back(scene.make_target(1, 1));
    target.flags = KAKAN_TARGET_CLEAR_COLOR;
    std::copy_n(Color{100, 100, 100, 255}.floats().data(), 4, target.clear_color);
    const auto greys_after = [&](const kakan_blending& blending) {
        scene.recorder.new_target(target);
        scene.recorder.set_camera(nullptr, pixels(1, 1).data());
        scene.recorder.set_shader(four), scene.recorder.set_blending(blending);
        scene.rect(0, 0, 1, 1, white), scene.frame();
        Picture all(4, 1);
        for (int at = 0; at < 4; at++) all.at(at, 0) = scene.read(colors[size_t(at)], 1, 1).at(0, 0);
        return all;
    };
    Picture expected(4, 1);
    expected.pixels = {{151, 151, 151, 255}, {20, 20, 20, 255}, {51, 100, 51, 255}, {51, 51, 51, 255}};
    CHECK_SAME(greys_after(each), expected, 1);
    // Nothing of that is left for the next frame.
    CHECK_SAME(greys_after(blending_of({each.colors[0]})), Picture(4, 1, expected.pixels[0]), 1);
}

CASE(draws, each_face_has_its_own_stencil_test_in_a_surface_and_in_a_texture) {
    Scene scene(4, 1, 0, [](auto&, kakan_surface_desc& surface) { surface.flags = KAKAN_SURFACE_STENCIL; });
    const kakan::Texture color = scene.make_target(4, 1);
    const kakan::Texture depth = scene.make_target(4, 1, KAKAN_FORMAT_DEPTH_STENCIL);
    for (const bool is_texture : {false, true}) {
        auto target = kakan::desc<kakan_target_desc>();
        target.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH | KAKAN_TARGET_CLEAR_STENCIL;
        if (is_texture) target.colors[0].texture = color, target.depth.texture = depth;
        scene.recorder.new_target(target);
        scene.recorder.set_camera(nullptr, pixels(4, 1).data());
        scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        scene.recorder.set_color_mask(KAKAN_KEEP_RED | KAKAN_KEEP_GREEN | KAKAN_KEEP_BLUE | KAKAN_KEEP_ALPHA);
        scene.recorder.set_stencil(stencil_of(KAKAN_STENCIL_TEST_ALWAYS, 3, KAKAN_STENCIL_REPLACE));
        scene.recorder.set_back_stencil(stencil_of(KAKAN_STENCIL_TEST_ALWAYS, 7, KAKAN_STENCIL_REPLACE));
        // A negative width turns the quad's back.
        scene.rect(0, 0, 1, 1, white), scene.rect(2, 0, -1, 1, white);
        scene.recorder.set_back_stencil(
            stencil_of(KAKAN_STENCIL_TEST_ALWAYS, 0, KAKAN_STENCIL_DECREMENT_WRAP));
        scene.rect(3, 0, -1, 1, white);
        scene.recorder.set_back_stencil(std::nullopt), scene.rect(4, 0, -1, 1, white);
        scene.recorder.set_color_mask(0);
        for (const auto& [value, shown] : {std::pair{3u, red}, {7u, green}, {255u, blue}}) {
            scene.recorder.set_stencil(stencil_of(KAKAN_STENCIL_TEST_EQUAL, value, KAKAN_STENCIL_KEEP));
            scene.rect(0, 0, 4, 1, shown);
        }
        const Picture surface = scene.frame();
        CHECK_SAME(is_texture ? scene.read(color, 4, 1) : surface,
                   Picture(4, 1, red).fill(1, 0, 1, 1, green).fill(2, 0, 1, 1, blue));
    }
}

CASE(draws, alpha_covers_its_share_of_the_samples) {
    Scene scene(12, 4);
    const bool has_samples = scene.context.info().max_samples >= 4;
    for (const uint32_t samples : {1u, has_samples ? 4u : 1u}) {
        const kakan::Texture color = scene.make_target(12, 4, KAKAN_FORMAT_RGBA8, samples);
        scene.target(black, color);
        scene.recorder.set_raster(KAKAN_RASTER_ALPHA_TO_COVERAGE);
        for (int at = 0; at < 3; at++) scene.rect(at * 4, 0, 4, 4, {255, 0, 0, uint8_t(at * 255 / 2)});
        scene.frame();
        // Devices may dither, so only the mean of an area counts.
        std::array<int, 3> sums{};
        const Picture picture = scene.read(color, 12, 4);
        for (int at = 0; at < 48; at++) sums[size_t(at % 12 / 4)] += picture.pixels[size_t(at)].r;
        CHECK_EQ(sums[0] / 16, samples == 1 ? 255 : 0);
        CHECK(std::abs(sums[1] / 16 - (samples == 1 ? 255 : 128)) <= 32);
        CHECK_EQ(sums[2] / 16, 255);
    }
}

CASE(draws, depth_clamp_draws_what_lies_beyond_the_planes) {
    Scene scene(3, 1);
    scene.target();
    scene.rect(0, 0, 1, 1, red, -3);
    if (!takes_raster(scene, KAKAN_RASTER_DEPTH_CLAMP, KAKAN_FEATURE_DEPTH_CLAMP,
                      "KAKAN_FEATURE_DEPTH_CLAMP"))
        return;
    scene.rect(1, 0, 1, 1, green, -3), scene.rect(2, 0, 1, 1, blue, 3);
    CHECK_SAME(scene.frame(), Picture(3, 1, black).fill(1, 0, 1, 1, green).fill(2, 0, 1, 1, blue));
}

CASE(draws, a_wireframe_has_edges_and_no_inside) {
    Scene scene(32, 16);
    scene.target();
    if (!takes_raster(scene, KAKAN_RASTER_WIREFRAME, KAKAN_FEATURE_WIREFRAME, "KAKAN_FEATURE_WIREFRAME"))
        return;
    scene.recorder.draw(scene.quad, place(1.5f, 1.5f, 12, 12).data(), green.floats().data());
    scene.recorder.set_raster(0), scene.rect(16, 0, 16, 16, red);
    const Picture picture = scene.frame();
    for (const auto& [x, y] : {std::pair{7, 1}, {1, 7}, {13, 7}, {7, 13}, {7, 7}})
        CHECK_EQ(picture.at(x, y), green);
    CHECK(picture.at(4, 4) == black && picture.at(10, 10) == black);
    CHECK_EQ(picture.count(red), 256);
}

CASE(null, a_wrong_blending_is_refused_by_its_field) {
    Scene scene(1, 1);
    scene.target();
    const auto refuses = [&](const kakan_blending& blending, const char* words) {
        CHECK(kakan_state_set_blending(scene.recorder, &blending) != KAKAN_OK);
        CHECK_HAS(kakan_error_message(), words);
    };
    refuses(blending_of({blend_by(13, 0)}), "source");
    refuses(blending_of({blend_by(0, KAKAN_FACTOR_SOURCE_ALPHA_SATURATED)}), "only for the source");
    refuses(blending_of({blend_by(0, 0, 5)}), "equation");
    refuses(blending_of({blend_by(0, 0)}, {NAN, 0, 0, 0}), "constant");
    kakan_blending five{};
    five.color_count = 5;
    refuses(five, "color_count");
    CHECK_THROWS(scene.recorder.set_raster(8), KAKAN_ERROR_UNKNOWN_ENUM, "raster");
    CHECK_EQ(scene.recorder.state().blend, KAKAN_BLEND_OFF);
}
