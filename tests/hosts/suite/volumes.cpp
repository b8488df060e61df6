// 3D textures.

#include "formats.hpp"

namespace {

kakan_texture_desc volume_desc(std::array<uint32_t, 3> size, uint32_t format, const Bytes& pixels = {},
                               uint32_t flags = 0) {
    auto desc = texture_desc(size[0], size[1], format, pixels, flags);
    desc.kind = KAKAN_TEXTURE_KIND_3D, desc.layers = size[2];
    return desc;
}

// Checks that a device without volumes refuses them by name.
bool lacks_volumes(Scene& scene) {
    if (scene.has(KAKAN_FEATURE_VOLUME_TEXTURES)) return false;
    CHECK_EQ(scene.context.info().max_volume_size, 0);
    CHECK_THROWS(kakan::Texture(scene.context, volume_desc({2, 2, 2}, KAKAN_FORMAT_RGBA8)),
                 KAKAN_ERROR_UNSUPPORTED, "KAKAN_FEATURE_VOLUME_TEXTURES");
    return true;
}

// What the scene's row of pixels sees of a mip, from the first slice to the one at `reach`.
Picture through(Scene& scene, const kakan::Texture& volume, int mip, float reach = 1,
                kakan_sampler_desc how = sampler(KAKAN_FILTER_NEAREST)) {
    const kakan::Shader shader =
        looking_up(scene, "sampler3D",
                   text("textureLod(u_texture, vec3(0.9, 0.9, at.x * float(", reach, ")), ", mip, ".0)"));
    scene.target();
    sample(scene, shader, volume, {0, 0, uint32_t(scene.width), 1}, how);
    return scene.frame();
}

Picture row(const std::vector<Color>& colors) {
    Picture picture(int(colors.size()), 1);
    picture.pixels = colors;
    return picture;
}

Bytes slice(int side, Color color) { return bytes_of(Picture(side, side, color).pixels); }

} // namespace

CASE(draws, a_colour_grading_table_is_filtered_along_all_three_axes) {
    Scene scene(16, 16);
    if (lacks_volumes(scene)) return;
    // Each result is linear in the colour, so that filtering between the entries is exact.
    const auto grade = [](int r, int g, int b) {
        return Color{uint8_t(255 - b), uint8_t((r + g) / 2), uint8_t((r + 2 * b) / 3), 255};
    };
    std::vector<Color> entries;
    for (int at = 0; at < 6 * 6 * 6; at++)
        entries.push_back(grade(at % 6 * 51, at / 6 % 6 * 51, at / 36 * 51));
    const kakan::Texture table(scene.context, volume_desc({6, 6, 6}, KAKAN_FORMAT_RGBA8, bytes_of(entries)));
    Picture photo(16, 16), expected(16, 16);
    std::mt19937 random(1);
    for (size_t at = 0; at < photo.pixels.size(); at++) {
        const Color color = photo.pixels[at] = {uint8_t(random()), uint8_t(random()), uint8_t(random()), 255};
        expected.pixels[at] = grade(color.r, color.g, color.b);
    }
    const kakan::Texture source = scene.make_texture(photo);
    const kakan::Shader shader =
        modern(scene, "uniform sampler2D u_texture; uniform highp sampler3D u_table; out vec4 color;",
               "color = texture(u_table, (texture(u_texture, at).rgb * 5.0 + 0.5) / 6.0);");
    scene.target();
    scene.recorder.set_texture(scene.context.uniform("u_table"), table, nullptr);
    sample(scene, shader, source, {0, 0, 16, 16});
    CHECK_SAME(scene.frame(), expected, 3);
}

CASE(draws, a_volume_is_written_and_read_by_slice_and_halves_its_depth) {
    Scene scene(4, 1);
    if (lacks_volumes(scene)) return;
    const Bytes pixels = joined({slice(2, red), slice(2, green), slice(2, blue), slice(2, white),
                                 slice(1, yellow), slice(1, magenta), slice(1, black)});
    auto desc = volume_desc({2, 2, 4}, KAKAN_FORMAT_RGBA8, pixels);
    desc.mips = 3;
    kakan::Texture volume(scene.context, desc);
    CHECK_EQ(volume.info().pixels_size, pixels.size());
    CHECK_SAME(through(scene, volume, 0), row({red, green, blue, white}));
    CHECK_SAME(through(scene, volume, 2), row({black, black, black, black}));
    const kakan_rect corner = {1, 1, 1, 1};
    volume.write(&corner, &yellow, 4, 0, {0, 2});
    volume.write(nullptr, &green, 4, 0, {1, 1});
    CHECK_THROWS(volume.write(nullptr, &red, 4, 0, {1, 2}), KAKAN_ERROR_OUT_OF_RANGE, "no mip 1 of layer 2");
    CHECK_SAME(through(scene, volume, 0), row({red, green, yellow, white}));
    CHECK_SAME(through(scene, volume, 1), row({yellow, yellow, green, green}));
    CHECK(read_level(volume, 16, {0, 2}) == bytes_of(std::vector{blue, blue, blue, yellow}));
    CHECK(read_level(volume, 4, {1, 1}) == slice(1, green));

    const kakan::Shader flat = sampling(scene, "sampler2D", "texture2D(u_texture, at)");
    scene.target();
    sample(scene, flat, volume, {0, 0, 1, 1});
    scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE), "a 3D texture");
}

CASE(draws, the_third_axis_has_its_own_wrap) {
    Scene scene(4, 1);
    if (lacks_volumes(scene)) return;
    const kakan::Texture volume(
        scene.context, volume_desc({1, 1, 2}, KAKAN_FORMAT_RGBA8, bytes_of(std::vector{red, green})));
    auto how = sampler(KAKAN_FILTER_NEAREST, KAKAN_WRAP_REPEAT);
    CHECK_SAME(through(scene, volume, 0, 2, how), row({red, green, green, green}));
    how.wrap_w = KAKAN_WRAP_REPEAT;
    CHECK_SAME(through(scene, volume, 0, 2, how), row({red, green, red, green}));
    how.wrap_w = KAKAN_WRAP_MIRROR;
    CHECK_SAME(through(scene, volume, 0, 2, how), row({red, green, green, red}));
}

CASE(draws, the_mips_of_a_volume_average_its_slices) {
    Scene scene(2, 1);
    if (lacks_volumes(scene)) return;
    kakan::Image image = image_of(Picture(2, 8));
    image.pixels = joined({slice(2, red), slice(2, green), slice(2, blue), slice(2, blue)});
    // GL cannot draw into the second, so there its mips are made on the CPU.
    for (const uint32_t format : {KAKAN_FORMAT_RGBA8, KAKAN_FORMAT_RGB9E5}) {
        kakan::Texture volume(scene.context, volume_desc({2, 2, 4}, format, image.converted(format).pixels,
                                                         KAKAN_TEXTURE_GENERATE_MIPS));
        CHECK_EQ(volume.info().mips, 3);
        CHECK_SAME(through(scene, volume, 1), row({{128, 128, 0, 255}, blue}), 2);
        CHECK_NEAR(through(scene, volume, 2).at(0, 0), (Color{64, 64, 128, 255}));
        if (format != KAKAN_FORMAT_RGBA8) continue;
        volume.write(nullptr, slice(2, black).data(), 16, 0, {0, 3});
        CHECK_NEAR(through(scene, volume, 1).at(1, 0), (Color{0, 0, 128, 255}));
    }
}

CASE(draws, a_target_draws_into_one_slice) {
    Scene scene(4, 1);
    if (lacks_volumes(scene)) return;
    auto desc = volume_desc({4, 1, 4}, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET);
    desc.mips = 2;
    const kakan::Texture volume(scene.context, desc);
    start(scene, target_desc({{volume, 0, 1}})), scene.rect(0, 0, 4, 1, red);
    start(scene, target_desc({{volume, 0, 3}})), scene.rect(2, 0, 2, 1, green);
    start(scene, target_desc({{volume, 1, 1}})), scene.rect(0, 0, 4, 1, blue);
    CHECK_SAME(through(scene, volume, 0), row({nothing, red, nothing, green}));
    CHECK_SAME(through(scene, volume, 1), row({nothing, nothing, blue, blue}));
    CHECK(read_level(volume, 16, {0, 3}) == bytes_of(std::vector{nothing, nothing, green, green}));

    desc.mips = 0, desc.flags |= KAKAN_TEXTURE_GENERATE_MIPS;
    const kakan::Texture halved(scene.context, desc);
    start(scene, target_desc({{halved, 0, 2}})), scene.rect(0, 0, 4, 1, white);
    const Color half = {128, 128, 128, 128};
    CHECK_SAME(through(scene, halved, 1), row({nothing, nothing, half, half}), 2);
}

CASE(draws, volumes_load_from_dds_and_ktx2) {
    Scene scene(2, 1);
    const Color dark = {90, 0, 0, 255};
    const Bytes first = joined({flat_block(255), flat_block(0)}), second = flat_block(90);
    Words header(32);
    header[0] = 0x20534444, header[1] = 124, header[2] = 0x821007, header[3] = header[4] = 4;
    header[6] = header[7] = 2, header[19] = 32, header[20] = 4, header[28] = 0x200000;
    std::memcpy(&header[21], "BC4U", 4);
    for (const Bytes& file :
         {joined({bytes_of(header), first, second}), ktx2_file(139, {4, 4, 2}, {first, second})}) {
        const kakan::Image image = kakan::Image::read(data_desc(file));
        CHECK(image.info.kind == KAKAN_TEXTURE_KIND_3D && image.info.layers == 2 && image.info.mips == 2);
        CHECK(image.converted(KAKAN_FORMAT_R8).pixels ==
              joined({Bytes(16, 255), Bytes(16, 0), Bytes(4, 90)}));
        if (lacks_volumes(scene)) continue;
        const kakan::Texture volume(scene.context, data_desc(file));
        CHECK_SAME(through(scene, volume, 0), row({red, black}));
        CHECK_SAME(through(scene, volume, 1), row({dark, dark}), 1);
    }
}

CASE(draws, volumes_of_blocks_and_of_integers_are_sampled) {
    Scene scene(2, 1);
    if (lacks_volumes(scene)) return;
    using Long = std::vector<uint64_t>;
    // Of each, a grey block and a transparent one. Not every device holds them as blocks.
    const std::pair<uint32_t, Long> blocks[] = {
        {KAKAN_FORMAT_BC7, {0x44890A141830A140, 0, 0x40, 0}},
        {KAKAN_FORMAT_ASTC_6X6, {0xFFFFFFFFFFFFFDFC, 0x8888848482828484, 0xFFFFFFFFFFFFFDFC, 0}}};
    for (const auto& [format, words] : blocks) {
        const kakan::Texture volume(scene.context, volume_desc({4, 4, 2}, format, bytes_of(words)));
        CHECK_SAME(through(scene, volume, 0), row({{132, 130, 132, 136}, nothing}), 1);
    }
    const kakan::Texture numbers(scene.context, volume_desc({1, 1, 2}, KAKAN_FORMAT_R8_UINT, {255, 0}));
    const kakan::Shader shader =
        looking_up(scene, "usampler3D", "vec4(texture(u_texture, at.yyx)) / vec4(255.0, 1.0, 1.0, 1.0)");
    scene.target();
    sample(scene, shader, numbers, {0, 0, 2, 1});
    CHECK_SAME(scene.frame(), row({red, black}));
}

CASE(draws, a_volume_reaches_its_limit_and_no_further) {
    Scene scene(1, 1);
    if (lacks_volumes(scene)) return;
    const uint32_t most = scene.context.info().max_volume_size;
    CHECK(most >= 256);
    for (int axis = 0; axis < 3; axis++) {
        std::array<uint32_t, 3> size = {1, 1, 1};
        size[axis] = most;
        const kakan::Texture volume(scene.context, volume_desc(size, KAKAN_FORMAT_R8, Bytes(most, 255)));
        CHECK_EQ(through(scene, volume, 0, 2).at(0, 0), red);
        size[axis]++;
        CHECK_THROWS(kakan::Texture(scene.context, volume_desc(size, KAKAN_FORMAT_R8)), KAKAN_ERROR_LIMIT,
                     text(most).c_str());
    }
    CHECK_THROWS(kakan::Texture(scene.context, volume_desc({2, 2, 2}, KAKAN_FORMAT_DEPTH)),
                 KAKAN_ERROR_INVALID_VALUE, "no 3D texture");
}
