// Formats, mips, cubes, arrays and depth.

#include "texturing.hpp"
#include "world.hpp"

namespace {

constexpr Color six[] = {red, green, blue, yellow, magenta, white};

} // namespace

CASE(draws, every_format_samples_as_given_and_a_plain_one_reads_back) {
    Scene scene(2, 1, KAKAN_CONTEXT_RETAIN), plain(1, 1);
    using Halves = std::vector<uint16_t>;
    using Floats = std::vector<float>;
    using Words = std::vector<uint64_t>;
    const Color one{64, 0, 0, 255}, two{64, 128, 0, 255}, four{64, 128, 191, 255};
    const std::tuple<uint32_t, Bytes, Color> formats[] = {
        {KAKAN_FORMAT_R8, {64}, one},
        {KAKAN_FORMAT_RG8, {64, 128}, two},
        {KAKAN_FORMAT_RGBA8, {64, 128, 191, 255}, four},
        {KAKAN_FORMAT_R16, bytes_of(Halves{0x4000}), one},
        {KAKAN_FORMAT_R8_SIGNED, {32}, one},
        {KAKAN_FORMAT_RG8_SIGNED, {32, 64}, two},
        {KAKAN_FORMAT_R16F, bytes_of(Halves{0x3400}), one},
        {KAKAN_FORMAT_RG16F, bytes_of(Halves{0x3400, 0x3800}), two},
        {KAKAN_FORMAT_RGBA16F, bytes_of(Halves{0x3400, 0x3800, 0x3A00, 0x3C00}), four},
        {KAKAN_FORMAT_R32F, bytes_of(Floats{0.25f}), one},
        {KAKAN_FORMAT_RG32F, bytes_of(Floats{0.25f, 0.5f}), two},
        {KAKAN_FORMAT_RGBA32F, bytes_of(Floats{0.25f, 0.5f, 0.75f, 1}), four},
    };
    for (const auto& [format, texel, expected] : formats) {
        if (!scene.samples(format)) {
            CHECK_THROWS(kakan::Texture(scene.context, texture_desc(1, 1, format)), KAKAN_ERROR_UNSUPPORTED,
                         "cannot sample");
            continue;
        }
        // One pixel of three, with rows of an odd length.
        Bytes all(texel.size() * 6), back(all.size());
        std::copy(texel.begin(), texel.end(), all.end() - long(texel.size()));
        for (Scene* each : {&scene, &plain}) {
            kakan::Texture texture(each->context, texture_desc(3, 2, format));
            const kakan_rect corner = {2, 1, 1, 1};
            texture.write(&corner, texel.data(), texel.size());
            if (each == &scene || each->draws_into(format)) {
                texture.read(back.data(), back.size());
                CHECK(back == all);
            }
            if (each == &plain) continue;
            scene.target();
            sample(scene, {}, texture, {-1, -1, 3, 2});
            const Picture picture = scene.frame();
            CHECK_NEAR(picture.at(1, 0), expected);
            CHECK_EQ(picture.at(0, 0).r, 0);
        }
    }
    CHECK(scene.samples(KAKAN_FORMAT_R8) && scene.samples(KAKAN_FORMAT_BC7));

    // Blocks of 132, 130, 132, with an alpha of 136 but in BC1. That of BC7 is in mode 6.
    const std::tuple<uint32_t, uint32_t, Bytes> blocks[] = {
        {KAKAN_FORMAT_BC1, KAKAN_FORMAT_BC1_SRGB, bytes_of(Words{0x84108410})},
        {KAKAN_FORMAT_BC2, KAKAN_FORMAT_BC2_SRGB, bytes_of(Words{0x8888888888888888, 0x84108410})},
        {KAKAN_FORMAT_BC3, KAKAN_FORMAT_BC3_SRGB, bytes_of(Words{0x8888, 0x84108410})},
        {KAKAN_FORMAT_BC7, KAKAN_FORMAT_BC7_SRGB, bytes_of(Words{0x44890A141830A140, 0})}};
    for (const auto& [linear, srgb, block] : blocks) {
        const uint8_t alpha = linear == KAKAN_FORMAT_BC1 ? 255 : 136;
        for (const auto& [format, expected] :
             {std::pair(linear, Color{132, 130, 132, alpha}), {srgb, {59, 57, 59, alpha}}}) {
            if (!scene.samples(format)) {
                CHECK(format == srgb && !scene.samples(KAKAN_FORMAT_RGBA8_SRGB));
                continue;
            }
            const kakan::Texture texture(scene.context, texture_desc(4, 4, format, block));
            scene.target(), scene.show(texture);
            CHECK_NEAR(scene.frame().at(0, 0), expected);
        }
    }
}

CASE(draws, a_float_target_keeps_values_over_one) {
    Scene scene(2, 2);
    for (const uint32_t format : {KAKAN_FORMAT_RGBA16F, KAKAN_FORMAT_R32F}) {
        if (!scene.draws_into(format)) {
            CHECK_THROWS(scene.make_target(2, 2, format), KAKAN_ERROR_UNSUPPORTED, "cannot draw into");
            continue;
        }
        const kakan::Texture bright = scene.make_target(2, 2, format);
        const kakan::Shader dim =
            sampling(scene, "sampler2D", "vec4(texture2D(u_texture, at).r / 8.0, 0.0, 0.0, 1.0)");
        scene.target(black, bright);
        const float four[] = {4, 0, 0, 1};
        scene.recorder.draw(scene.quad, place(0, 0, 2, 2).data(), four);
        scene.target();
        sample(scene, dim, bright, {0, 0, 2, 2});
        CHECK_NEAR(scene.frame().at(1, 1), (Color{128, 0, 0, 255}));
    }
}

CASE(draws, signed_endpoints_are_the_same_on_the_cpu_and_the_gpu) {
    Scene scene(4, 1);
    kakan::Image image;
    image.info.width = 16, image.info.height = 4, image.info.format = KAKAN_FORMAT_BC4_SIGNED;
    for (const int value : {-128, -127, 0, 127})
        for (const uint8_t byte : flat_block(value)) image.pixels.push_back(byte);
    const Bytes decoded = image.converted(KAKAN_FORMAT_R32F).pixels;
    const float expected[] = {-1, -1, 0, 1};
    for (int i = 0; i < 4; i++) CHECK(std::memcmp(&decoded[size_t(i) * 16], &expected[i], 4) == 0);

    const auto desc = texture_desc(16, 4, KAKAN_FORMAT_BC4_SIGNED, image.pixels);
    if (!scene.samples(desc.format))
        return CHECK_THROWS(kakan::Texture(scene.context, desc), KAKAN_ERROR_UNSUPPORTED, "BC4");
    const kakan::Texture texture(scene.context, desc);
    const kakan::Shader shader =
        sampling(scene, "sampler2D", "vec4(vec3(texture2D(u_texture, at).r * 0.25 + 0.5), 1.0)");
    scene.target();
    sample(scene, shader, texture, {0, 0, 4, 1});
    Picture wanted(4, 1, {64, 64, 64, 255});
    wanted.at(2, 0) = {128, 128, 128, 255}, wanted.at(3, 0) = {191, 191, 191, 255};
    CHECK_SAME(scene.frame(), wanted, 1);
}

CASE(draws, every_mip_of_a_compressed_texture_of_250_is_right) {
    Scene scene(8, 1);
    Bytes all;
    for (int mip = 0; mip < 8; mip++) {
        const int blocks = ((250 >> mip) + 3) / 4;
        for (int block = 0; block < blocks * blocks; block++)
            for (const uint8_t byte : flat_block(30 * (mip + 1))) all.push_back(byte);
    }
    auto desc = texture_desc(250, 250, KAKAN_FORMAT_BC4, all);
    desc.mips = 8;
    kakan::Texture texture(scene.context, desc);
    // The last block of a mip of 7x7 is only partly there.
    const kakan_rect corner = {4, 4, 3, 3}, crooked = {2, 0, 4, 4};
    texture.write(&corner, flat_block(180).data(), 8, 0, {5, 0});
    CHECK_THROWS(texture.write(&crooked, all.data(), 16), KAKAN_ERROR_INVALID_VALUE, "cuts through blocks");
    CHECK_THROWS(texture.write(nullptr, all.data(), 8, 0, {8, 0}), KAKAN_ERROR_OUT_OF_RANGE, "no mip 8");
    auto how = sampler(KAKAN_FILTER_NEAREST);
    how.mip_filter = KAKAN_MIP_FILTER_NEAREST;
    // Each pixel covers as many texels as its job's value says, up to the far corner.
    const kakan::Shader shader = scene.make_shader(
        "attribute vec2 a_position; varying vec2 at; void main() { at = 1.0 - a_position * kakan_value().x; gl_Position = kakan_clip(vec3(a_position, 0.0)); }",
        "uniform sampler2D u_texture; varying vec2 at; void main() { gl_FragColor = texture2D(u_texture, at); }");
    scene.target();
    scene.recorder.set_shader(shader);
    scene.recorder.set_texture(scene.u_texture, texture, &how);
    for (int mip = 0; mip < 8; mip++) {
        const float span[4] = {float(1 << mip) / 250};
        scene.recorder.draw(scene.quad, place(float(mip), 0, 1, 1).data(), span);
    }
    const Picture picture = scene.frame();
    const bool has_mips = scene.has(KAKAN_FEATURE_NPOT_WRAP);
    for (int mip = 0; mip < 8; mip++)
        CHECK_NEAR(picture.at(mip, 0), (Color{uint8_t(has_mips ? 30 * (mip + 1) : 30), 0, 0, 255}));
}

CASE(draws, generated_mips_follow_writes_and_drawing) {
    Scene scene(8, 8);
    const Bytes halves = bytes_of(Picture(8, 8, red).fill(0, 0, 4, 8, blue).pixels);
    kakan::Texture given(scene.context,
                         texture_desc(8, 8, KAKAN_FORMAT_RGBA8, halves, KAKAN_TEXTURE_GENERATE_MIPS));
    const kakan::Texture drawn(
        scene.context,
        texture_desc(8, 8, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_GENERATE_MIPS | KAKAN_TEXTURE_TARGET));
    CHECK_EQ(given.info().mips, 4);
    const auto least = [&](kakan_texture texture, uint32_t mip_filter = KAKAN_MIP_FILTER_LINEAR,
                           uint32_t anisotropy = 0) {
        auto how = sampler(KAKAN_FILTER_LINEAR);
        how.mip_filter = mip_filter, how.anisotropy = anisotropy;
        scene.target();
        sample(scene, {}, texture, {0, 0, 2, 1}, how);
        return scene.frame().at(0, 0);
    };
    CHECK_NEAR(least(given), (Color{128, 0, 128, 255}));
    CHECK_NEAR(least(given, KAKAN_MIP_FILTER_OFF), blue);
    // Shrunk more in height than in width, it stays sharp across.
    const Color sharp = least(given, KAKAN_MIP_FILTER_LINEAR, 16);
    CHECK(scene.context.info().max_anisotropy < 2 ? sharp.b < 131 : sharp.b > 160);
    const kakan_rect right = {4, 0, 4, 8};
    given.write(&right, Picture(4, 8, green).pixels.data(), 128);
    CHECK_NEAR(least(given), (Color{0, 128, 128, 255}));
    CHECK_THROWS(given.write(nullptr, halves.data(), 64, 0, {1, 0}), KAKAN_ERROR_INVALID_VALUE, "generated");
    scene.target(black, drawn);
    scene.rect(0, 0, 8, 4, yellow);
    CHECK_NEAR(least(drawn), (Color{128, 128, 0, 255}));
    Color last{};
    if (!scene.has(KAKAN_FEATURE_DRAWN_MIPS))
        return CHECK_THROWS(drawn.read(&last, 4, 0, {3, 0}), KAKAN_ERROR_UNSUPPORTED, "DRAWN_MIPS");
    drawn.read(&last, 4, 0, {3, 0});
    CHECK_NEAR(last, (Color{128, 128, 0, 255}));
}

CASE(draws, a_cube_is_given_drawn_into_and_sampled_by_direction) {
    Scene scene(6, 2);
    Bytes faces;
    for (const Color color : six)
        for (const uint8_t byte : bytes_of(Picture(2, 2, color).pixels)) faces.push_back(byte);
    auto desc = texture_desc(2, 2, KAKAN_FORMAT_RGBA8, faces, KAKAN_TEXTURE_TARGET);
    desc.kind = KAKAN_TEXTURE_KIND_CUBE;
    const kakan::Texture cube(scene.context, desc);
    const kakan::Shader shader = scene.make_shader(
        quad_vertex,
        "uniform samplerCube u_texture; uniform vec3 u_way; void main() { gl_FragColor = textureCube(u_texture, u_way); }");
    // The top half of +Z, which is toward +Y.
    start(scene, target_desc({{cube, 0, 4}}));
    scene.rect(0, 0, 6, 1, red), scene.rect(0, 1, 6, 1, magenta);
    scene.target();
    const float ways[][3] = {{1, 0, 0},     {-1, 0, 0}, {0, 1, 0},   {0, -1, 0},
                             {0, -0.5f, 1}, {0, 0, -1}, {0, 0.5f, 1}};
    for (int i = 0; i < 7; i++) {
        scene.recorder.set_uniform(scene.context.uniform("u_way"), KAKAN_UNIFORM_VEC3, ways[i]);
        sample(scene, shader, cube, {i % 6, i / 6, 1, 1});
    }
    const Picture picture = scene.frame();
    for (int i = 0; i < 7; i++) CHECK_EQ(picture.at(i % 6, i / 6), six[i % 6]);
    Picture face(2, 2);
    cube.read(face.pixels.data(), 16, 0, {0, 4});
    CHECK_SAME(face, Picture(2, 2, red).fill(0, 1, 2, 1, magenta));

    scene.target();
    scene.show(cube);
    scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE), "is given a cube");
}

CASE(draws, an_array_has_layers_and_mips_of_its_own_or_is_refused_by_name) {
    Scene scene(3, 1);
    auto desc = texture_desc(2, 2, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET);
    desc.kind = KAKAN_TEXTURE_KIND_ARRAY, desc.layers = 3, desc.mips = 2;
    if (!scene.has(KAKAN_FEATURE_ARRAYS))
        return CHECK_THROWS(kakan::Texture(scene.context, desc), KAKAN_ERROR_UNSUPPORTED,
                            "KAKAN_FEATURE_ARRAYS");
    kakan::Texture array(scene.context, desc);
    array.write(nullptr, Picture(2, 2, red).pixels.data(), 16, 0, {0, 1});
    start(scene, target_desc({{array, 1, 2}}));
    scene.rect(0, 0, 3, 1, green);
    const kakan::Shader shader = scene.make_shader(quad_vertex, R"(#version 330
        uniform sampler2DArray u_texture; in vec2 at; out vec4 color;
        void main() { float layer = floor(at.x * 3.0); color = textureLod(u_texture, vec3(0.5, 0.5, layer), layer == 2.0 ? 1.0 : 0.0); })");
    scene.target();
    sample(scene, shader, array, {0, 0, 3, 1});
    CHECK_SAME(scene.frame(), Picture(3, 1).fill(1, 0, 1, 1, red).fill(2, 0, 1, 1, green));
    Color texel{};
    array.read(&texel, 4, 0, {1, 2});
    CHECK_EQ(texel, green);
}

CASE(draws, a_depth_only_target_is_sampled_and_compared) {
    Scene scene(4, 2);
    const kakan::Texture depth = scene.make_target(4, 2, KAKAN_FORMAT_DEPTH);
    const auto through = [&](kakan_shader shader, uint32_t compare = 0) {
        // Declared first, so it must be moved after the target that it samples.
        scene.target();
        auto how = sampler(KAKAN_FILTER_NEAREST);
        how.compare = compare;
        sample(scene, shader, depth, {0, 0, 4, 2}, how);
        start(scene, target_desc({}, {depth, 0, 0}));
        scene.rect(0, 0, 2, 1, white, -0.5f);
        return scene.frame();
    };
    CHECK(scene.samples(KAKAN_FORMAT_DEPTH));
    CHECK_SAME(through(sampling(scene, "sampler2D", "vec4(texture2D(u_texture, at).rrr, 1.0)")),
               Picture(4, 2, white).fill(0, 0, 2, 1, {64, 64, 64, 255}), 1);
    const kakan::Shader shadow =
        sampling(scene, "sampler2DShadow", "vec4(shadow2D(u_texture, vec3(at, 0.5)).rrr, 1.0)");
    if (!scene.has(KAKAN_FEATURE_SHADOW_SAMPLERS)) {
        scene.context.flush();
        return CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_UNSUPPORTED),
                         "KAKAN_FEATURE_SHADOW_SAMPLERS");
    }
    CHECK_SAME(through(shadow), Picture(4, 2, white).fill(0, 0, 2, 1, black));
    CHECK_SAME(through(shadow, KAKAN_DEPTH_TEST_GREATER), Picture(4, 2, black).fill(0, 0, 2, 1, white));
}

CASE(draws, three_hundred_thumbnails_in_one_frame_are_all_right) {
    Scene scene(40, 30);
    std::vector<kakan::Texture> thumbnails;
    const auto color = [](int i) { return Color{uint8_t(i), uint8_t(i / 2), uint8_t(255 - i % 7), 255}; };
    const kakan::Texture depth = scene.make_target(2, 2, KAKAN_FORMAT_DEPTH);
    const kakan_target screen = scene.target();
    Picture expected(40, 30);
    for (int i = 0; i < 300; i++) {
        thumbnails.push_back(scene.make_target(2, 2));
        start(scene, target_desc({{thumbnails.back(), 0, 0}}, {depth, 0, 0}));
        scene.rect(0, 0, 40, 15, color(i), -0.5f), scene.rect(0, 0, 40, 30, color(i + 1), 0.5f);
        scene.recorder.select_target(screen);
        const int x = i % 20 * 2, y = i / 20 * 2;
        sample(scene, {}, thumbnails.back(), {x, y, 2, 2});
        expected.fill(x, y, 2, 1, color(i)).fill(x, y + 1, 2, 1, color(i + 1));
    }
    CHECK_SAME(scene.frame(), expected);
}

CASE(draws, a_read_back_arrives_without_a_wait_and_shows_its_own_frame) {
    Scene scene(4, 4);
    const kakan::Texture canvas = scene.make_target(4, 4);
    scene.target(), scene.rect(0, 0, 1, 1, white), scene.frame();
    const uint64_t waits = scene.stats().device_waits;
    std::vector<kakan::Readback> readbacks;
    for (const Color color : six) {
        scene.target(color, canvas), scene.rect(0, 0, 1, 1, black);
        scene.target(), scene.show(canvas);
        scene.context.submit({scene.recorder});
        readbacks.emplace_back(canvas), readbacks.emplace_back(scene.context.surface());
        CHECK(!readbacks.back().get());
        // One that is dropped on its way does no harm.
        const kakan::Readback dropped(canvas);
        CHECK(scene.context.render());
    }
    eventually([&] { return scene.context.flush(), readbacks.back().get().has_value(); });
    for (size_t i = 0; i < readbacks.size(); i++)
        CHECK(readbacks[i].get()->pixels ==
              bytes_of(Picture(4, 4, six[i / 2]).fill(0, 0, 1, 1, black).pixels));
    if (scene.has(KAKAN_FEATURE_ASYNC_READ)) CHECK_EQ(scene.stats().device_waits, waits);
    CHECK_THROWS(kakan::Readback(canvas, {1, 0}), KAKAN_ERROR_OUT_OF_RANGE, "no mip 1");
}

CASE(own, ten_thousand_textures_and_meshes_leave_memory_flat) {
    Scene scene(10, 10);
    const Bytes texels = bytes_of(Picture(16, 16, green).pixels);
    kakan_stats early{};
    // The heap goes through a cycle of a few rounds, so its peaks are compared: one for each 25 rounds.
    uint64_t peaks[6] = {};
    // The first 5,000 grow kakan's tables to their size.
    for (int round = 0; round < 150; round++) {
        {
            std::vector<std::pair<kakan::Texture, kakan::Mesh>> alive;
            scene.target();
            for (int i = 0; i < 100; i++) {
                alive.emplace_back(
                    kakan::Texture(scene.context, texture_desc(16, 16, KAKAN_FORMAT_RGBA8, texels)),
                    scene.make_quad());
                scene.recorder.set_texture(scene.u_texture, alive.back().first);
                scene.rect(alive.back().second, i % 10, i / 10, 1, 1, white);
            }
            CHECK_EQ(scene.frame().count(green), 100);
        }
        if (round == 49) early = scene.stats();
        peaks[round / 25] = std::max(peaks[round / 25], scene.stats().heap_bytes);
    }
    const kakan_stats late = scene.stats();
    CHECK_EQ(late.resources, early.resources);
    CHECK_EQ(late.gpu_bytes, early.gpu_bytes);
    CHECK(early.heap_bytes > 0);
    CHECK_EQ(peaks[5], peaks[1]);
}

CASE(null, a_texture_that_cannot_be_is_refused_by_name) {
    Scene scene(1, 1);
    const auto make = [&](const std::function<void(kakan_texture_desc&)>& change) {
        auto desc = texture_desc(8, 4, KAKAN_FORMAT_RGBA8);
        change(desc);
        kakan::Texture(scene.context, desc);
    };
    const Bytes few(128);
    CHECK_THROWS(make([](auto& d) { d.kind = KAKAN_TEXTURE_KIND_CUBE; }), KAKAN_ERROR_INVALID_VALUE,
                 "not square");
    CHECK_THROWS(make([](auto& d) { d.mips = 5; }), KAKAN_ERROR_INVALID_VALUE, "can have 4");
    CHECK_THROWS(make([](auto& d) { d.layers = 2; }), KAKAN_ERROR_INVALID_VALUE, "a 2D texture has one");
    CHECK_THROWS(make([](auto& d) { d.kind = KAKAN_TEXTURE_KIND_ARRAY, d.layers = ~0u; }), KAKAN_ERROR_LIMIT,
                 "layers");
    CHECK_THROWS(make([](auto& d) { d.format = KAKAN_FORMAT_BC1, d.flags = KAKAN_TEXTURE_TARGET; }),
                 KAKAN_ERROR_INVALID_VALUE, "no target");
    CHECK_THROWS(make([&](auto& d) { d.mips = 2, d.pixels = few.data(), d.pixels_size = 128; }),
                 KAKAN_ERROR_OUT_OF_RANGE, "need 160 bytes");
}
