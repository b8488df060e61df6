// Textures and targets of whole numbers.

#include "flat.hpp"
#include "formats.hpp"
#include "world.hpp"

namespace {

struct Kind {
    uint32_t format, channels, channel_bytes;

    bool is_signed() const { return format == KAKAN_FORMAT_R32_INT; }
    // A pixel of the low bytes of these numbers.
    Bytes pixel(const Words& numbers) const {
        Bytes bytes;
        for (uint32_t at = 0; at < channels * channel_bytes; at++)
            bytes.push_back(uint8_t(numbers[at / channel_bytes] >> at % channel_bytes * 8));
        return bytes;
    }
};

const Kind kinds[] = {{KAKAN_FORMAT_R8_UINT, 1, 1},     {KAKAN_FORMAT_R16_UINT, 1, 2},
                      {KAKAN_FORMAT_R32_UINT, 1, 4},    {KAKAN_FORMAT_R32_INT, 1, 4},
                      {KAKAN_FORMAT_RG32_UINT, 2, 4},   {KAKAN_FORMAT_RGBA8_UINT, 4, 1},
                      {KAKAN_FORMAT_RGBA16_UINT, 4, 2}, {KAKAN_FORMAT_RGBA32_UINT, 4, 4}};

// Checks that a device without integers refuses them by name.
bool lacks_integers(Scene& scene) {
    if (scene.has(KAKAN_FEATURE_INTEGER_TEXTURES)) return false;
    for (const Kind& kind : kinds) {
        CHECK_EQ(scene.context.format_info(kind.format).support, 0);
        for (const uint32_t flags : {0u, uint32_t(KAKAN_TEXTURE_TARGET)})
            CHECK_THROWS(kakan::Texture(scene.context, texture_desc(1, 1, kind.format, {}, flags)),
                         KAKAN_ERROR_UNSUPPORTED, "KAKAN_FEATURE_INTEGER_TEXTURES");
    }
    return true;
}

} // namespace

CASE(draws, every_integer_format_is_written_sampled_drawn_and_read_exactly) {
    Scene scene(3, 1);
    if (lacks_integers(scene)) return;
    const Words numbers = {0xFEDCBA97, 0x01000001, 0x89ABCDEF, 0x7FFFFF7F};
    const Words less = {numbers[0] - 1, numbers[1] - 1, numbers[2] - 1, numbers[3] - 1};
    const kakan::Shader shaders[] = {modern(scene, "uniform highp usampler2D u_texture; out highp uvec4 id;",
                                            "id = max(texture(u_texture, at), 1u) - 1u;"),
                                     modern(scene, "uniform highp isampler2D u_texture; out highp ivec4 id;",
                                            "id = texture(u_texture, at); if (id.r < 0) id -= 1;")};
    for (const Kind& kind : kinds) {
        CHECK_EQ(scene.context.format_info(kind.format).support,
                 KAKAN_SUPPORT_SAMPLED | KAKAN_SUPPORT_NATIVE | KAKAN_SUPPORT_TARGET);
        const Bytes pixel = kind.pixel(numbers), zero(pixel.size());
        kakan::Texture source(scene.context, texture_desc(2, 1, kind.format));
        const kakan_rect right = {1, 0, 1, 1};
        source.write(&right, pixel.data(), pixel.size());
        CHECK(read_level(source, 2 * pixel.size()) == joined({zero, pixel}));

        const kakan::Texture drawn = scene.make_target(3, 1, kind.format);
        CHECK(read_level(drawn, 3 * pixel.size()) == joined({zero, zero, zero}));
        auto desc = target_desc({{drawn, 0, 0}});
        const float clear[] = {kind.is_signed() ? -6.6f : 6.6f, 200, -1, 1e20f};
        std::copy_n(clear, 4, desc.clear_color);
        start(scene, desc);
        // Neither the filter nor the blend may have any say.
        scene.recorder.set_blend(KAKAN_BLEND_ADD);
        sample(scene, shaders[kind.is_signed()], source, {-1, 0, 3, 1}, sampler(KAKAN_FILTER_LINEAR));
        scene.frame();
        const Bytes cleared = kind.pixel({kind.is_signed() ? uint32_t(-7) : 7, 200, 0, ~0u});
        const Bytes found = read_level(drawn, 3 * pixel.size());
        const Bytes rest(found.begin() + long(pixel.size()), found.end());
        CHECK(rest == joined({kind.pixel(less), cleared}));
    }
}

CASE(draws, picking_gives_back_ids_that_no_float_holds) {
    Scene scene(4, 1);
    if (lacks_integers(scene)) return;
    const kakan::Texture colors = scene.make_target(4, 1),
                         ids = scene.make_target(4, 1, KAKAN_FORMAT_R32_UINT),
                         depth = scene.make_target(4, 1, KAKAN_FORMAT_DEPTH);
    // The job's value has the two halves of its id.
    const kakan::Shader shader = scene.make_shader(R"(#version 330
        in vec2 a_position;
        flat out highp uint v_id;
        void main() {
            v_id = uint(kakan_value().x) << 16 | uint(kakan_value().y);
            gl_Position = kakan_clip(vec3(a_position, 0.0));
        })",
                                                   R"(#version 330
        flat in highp uint v_id;
        layout(location = 0) out vec4 color;
        layout(location = 1) out highp uint id;
        void main() { color = vec4(0.25, 0.0, 0.0, 1.0); id = v_id; })");
    auto desc = target_desc({{colors, 0, 0}, {ids, 0, 0}}, {depth, 0, 0});
    desc.clear_color[2] = 1;
    start(scene, desc);
    scene.recorder.set_shader(shader);
    scene.recorder.set_blend(KAKAN_BLEND_ADD);
    const Words wanted = {(1 << 24) + 1, 0xFFFFFFFF, 0x80000003, 0};
    for (int x = 0; x < 3; x++) {
        const float halves[4] = {float(wanted[x] >> 16), float(wanted[x] & 0xFFFF)};
        scene.recorder.draw(scene.quad, place(float(x), 0, float(3 - x), 1, -0.1f * float(x)).data(), halves);
    }
    scene.frame();
    const kakan::Readback picked(ids);
    eventually([&] { return scene.context.flush(), picked.get().has_value(); });
    CHECK_EQ(picked.get()->info.format, KAKAN_FORMAT_R32_UINT);
    CHECK(picked.get()->pixels == bytes_of(wanted));
    // The colour beside them blends.
    const Picture picture = scene.read(colors, 4, 1);
    CHECK_NEAR(picture.at(0, 0), (Color{64, 0, 255, 0}));
    CHECK_NEAR(picture.at(3, 0), (Color{0, 0, 255, 0}));
}

CASE(draws, an_integer_target_can_sample_its_previous_frame) {
    Scene scene(1, 1);
    if (lacks_integers(scene)) return;
    const Bytes first = bytes_of(Words{1 << 30});
    const kakan::Texture count(scene.context,
                               texture_desc(1, 1, KAKAN_FORMAT_R32_UINT, first, KAKAN_TEXTURE_TARGET));
    const kakan::Shader next = modern(scene, "uniform highp usampler2D u_texture; out highp uint count;",
                                      "count = texture(u_texture, at).r + 1u;");
    for (int frame = 0; frame < 3; frame++) {
        start(scene, target_desc({{count, 0, 0}}));
        sample(scene, next, count, {0, 0, 1, 1},
               sampler(KAKAN_FILTER_LINEAR, KAKAN_WRAP_CLAMP, KAKAN_SAMPLER_PREVIOUS_FRAME));
        scene.frame();
    }
    CHECK(read_level(count, 4) == bytes_of(Words{(1 << 30) + 3}));
}

CASE(draws, the_wrong_kind_of_number_drops_the_job) {
    Scene scene(1, 1);
    if (lacks_integers(scene)) return;
    const kakan::Texture ids = scene.make_target(1, 1, KAKAN_FORMAT_R32_UINT),
                         colors = scene.make_texture(Picture(1, 1, red));
    const std::tuple<const char*, kakan_texture, const char*> samplers[] = {
        {"sampler2D", ids, "R32_UINT"}, {"isampler2D", ids, "R32_UINT"}, {"usampler2D", colors, "RGBA8"}};
    for (const auto& [type, texture, format] : samplers) {
        const kakan::Shader shader = looking_up(scene, type, "vec4(texture(u_texture, at))");
        scene.target(blue);
        sample(scene, shader, texture, {0, 0, 1, 1});
        CHECK_EQ(scene.frame().at(0, 0), blue);
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE), format);
    }
    const std::tuple<const char*, kakan_texture, const char*> outputs[] = {
        {"vec4", ids, "floats or nothing to colour 0, which is KAKAN_FORMAT_R32_UINT"},
        {"ivec4", ids, " signed integers to colour 0"},
        {"uvec4", {}, "unsigned integers to colour 0, which is KAKAN_FORMAT_RGBA8"}};
    for (const auto& [type, texture, words] : outputs) {
        const kakan::Shader shader = modern(scene, text("out ", type, " o;"), text("o = ", type, "(1);"));
        scene.target(nothing, texture);
        scene.recorder.set_shader(shader);
        scene.rect(0, 0, 1, 1, white);
        scene.frame();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_ATTACHMENT), words);
    }
    CHECK(read_level(ids, 4) == Bytes(4));
}

CASE(draws, sprites_that_all_have_the_wrong_texture_leave_the_rest_of_the_frame) {
    Scene scene(3, 1);
    if (lacks_integers(scene)) return;
    const kakan::Texture first = scene.make_target(1, 1, KAKAN_FORMAT_R8_UINT),
                         second = scene.make_target(1, 1, KAKAN_FORMAT_R8_UINT);
    start_flat(scene);
    scene.recorder.sprite(sprite_at(first, 0, 0));
    scene.recorder.sprite(sprite_at(second, 1, 0));
    scene.rect(2, 0, 1, 1, red);
    CHECK_SAME(scene.frame(), Picture(3, 1, black).fill(2, 0, 1, 1, red));
    const std::vector<kakan_event> faults = scene.take_faults();
    CHECK(!faults.empty());
    for (const kakan_event& fault : faults) CHECK_EQ(fault.status, KAKAN_ERROR_UNIFORM_TYPE);
}

CASE(null, integers_are_never_averaged) {
    Scene scene(1, 1);
    CHECK_THROWS(scene.make_target(4, 4, KAKAN_FORMAT_R32_UINT, 4), KAKAN_ERROR_INVALID_VALUE, "one sample");
    CHECK_THROWS(kakan::Texture(scene.context,
                                texture_desc(4, 4, KAKAN_FORMAT_R8_UINT, {}, KAKAN_TEXTURE_GENERATE_MIPS)),
                 KAKAN_ERROR_INVALID_VALUE, "no mips generated");
    const Bytes file = ktx2_file(74, {2, 1, 0}, {{1, 2, 3, 4}});
    const kakan_image info =
        kakan::Texture(scene.context, data_desc(file, KAKAN_TEXTURE_GENERATE_MIPS)).info();
    CHECK(info.format == KAKAN_FORMAT_R16_UINT && info.mips == 1);
}
