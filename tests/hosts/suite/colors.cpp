// Pictures as their makers meant them: grey is grey, and hidden texels tint nothing.

#include "levels.hpp"
#include "texturing.hpp"
#include "world.hpp"

namespace {

void put(Bytes& file, size_t at, uint32_t word) {
    file.resize(std::max(file.size(), at + 4));
    std::memcpy(&file[at], &word, 4);
}

Bytes ktx2(uint32_t vulkan_format, uint32_t width, const char* swizzle, const Bytes& pixels) {
    const std::string pair = text("KTXswizzle", '\0', swizzle, '\0');
    Bytes file = {0xAB, 'K', 'T', 'X', ' ', '2', '0', 0xBB, '\r', '\n', 0x1A, '\n'};
    const std::pair<size_t, size_t> fields[] = {{12, vulkan_format},
                                                {20, width},
                                                {24, 1},
                                                {36, 1},
                                                {40, 1},
                                                {56, 104},
                                                {60, 4 + pair.size()},
                                                {80, 108 + pair.size()},
                                                {88, pixels.size()},
                                                {104, pair.size()}};
    for (const auto& [at, word] : fields) put(file, at, uint32_t(word));
    file.insert(file.end(), pair.begin(), pair.end());
    file.insert(file.end(), pixels.begin(), pixels.end());
    return file;
}

Bytes dds_of_16_bit_luminance(uint32_t width, const Bytes& pixels) {
    Bytes file = {'D', 'D', 'S', ' '};
    const std::pair<size_t, uint32_t> fields[] = {{4, 124},    {8, 0x1007},  {12, 1},
                                                  {16, width}, {76, 32},     {80, 0x20000},
                                                  {88, 16},    {92, 0xFFFF}, {124, 0}};
    for (const auto& [at, word] : fields) put(file, at, word);
    file.insert(file.end(), pixels.begin(), pixels.end());
    return file;
}

Bytes dds_of_dxgi(uint32_t format, uint32_t alpha_mode, uint32_t side, const Bytes& pixels) {
    Bytes file = {'D', 'D', 'S', ' '};
    const std::pair<size_t, uint32_t> fields[] = {{4, 124}, {8, 0x1007}, {12, side},       {16, side},
                                                  {76, 32}, {80, 4},     {84, 0x30315844}, {128, format},
                                                  {132, 3}, {140, 1},    {144, alpha_mode}};
    for (const auto& [at, word] : fields) put(file, at, word);
    file.insert(file.end(), pixels.begin(), pixels.end());
    return file;
}

kakan::Texture load(Scene& scene, const Bytes& file) {
    kakan_image_file_desc desc = file_desc(nullptr);
    desc.data = file.data();
    desc.data_size = file.size();
    return {scene.context, desc};
}

void add_rect(Scene& scene, kakan_texture texture) {
    auto rect = kakan::desc<kakan_rect_desc>();
    rect.area = {0, 0, uint32_t(scene.width), uint32_t(scene.height)};
    rect.texture = texture;
    scene.recorder.rect(rect);
}

// Stripes of `color`, with black that cannot be seen between them.
Picture stripes(int side, Color color) {
    Picture picture(side, side, nothing);
    for (int x = 0; x < side; x += 2) picture.fill(x, 0, 1, side, color);
    return picture;
}

} // namespace

CASE(draws, grey_is_drawn_grey_and_a_swizzle_counts) {
    Scene scene(1, 1, KAKAN_CONTEXT_RETAIN);
    constexpr uint32_t r8 = 9, rg8 = 16, rgba8 = 37, r16 = 70, bc4 = 139;
    const Color grey{100, 100, 100, 255};
    const std::pair<Bytes, Color> files[] = {
        {dds_of_16_bit_luminance(1, {100, 100}), grey},
        {ktx2(r16, 1, "rrr1", {100, 100}), grey},
        {ktx2(r8, 1, "rrra", {100}), grey},
        {ktx2(bc4, 1, "rrr1", flat_block(100)), grey},
        {ktx2(r8, 1, "111r", {100}), {255, 255, 255, 100}},
        {ktx2(r8, 1, "r001", {100}), {100, 0, 0, 255}},
        {ktx2(rg8, 1, "g0r1", {1, 2}), {2, 0, 1, 255}},
        {ktx2(rgba8, 1, "abgr", {1, 2, 3, 4}), {4, 3, 2, 1}},
    };
    std::vector<kakan::Texture> textures;
    for (const auto& file : files) textures.push_back(load(scene, file.first));
    for (int round = 0; round < 2; round++) {
        for (size_t at = 0; at < textures.size(); at++) {
            scene.target();
            scene.show(textures[at]);
            CHECK_EQ(scene.frame().at(0, 0), files[at].second);
        }
        scene.context.save("grey.kakan");
        scene.reopen("grey.kakan");
    }
    CHECK_THROWS(load(scene, ktx2(r8, 1, "rgbx", {1})), KAKAN_ERROR_IMAGE_BROKEN, "KTXswizzle is \"rgbx\"");
}

CASE(draws, deep_grey_keeps_its_format_and_its_exact_values) {
    Scene scene(2, 1);
    const std::vector<uint16_t> heights = {40000, 40001};
    kakan::Texture texture = load(scene, dds_of_16_bit_luminance(2, Bytes(4)));
    texture.write(nullptr, heights.data(), 4);
    CHECK_EQ(texture.info().format, KAKAN_FORMAT_R16);
    const kakan::Shader steps =
        sampling(scene, "sampler2D", "vec4(texture2D(u_texture, at).rgb * 65535.0 - 40000.0, 1.0)");
    scene.target();
    sample(scene, steps, texture, {0, 0, 2, 1});
    CHECK_SAME(scene.frame(), Picture(2, 1, black).fill(1, 0, 1, 1, white), 4);
}

CASE(draws, hidden_texels_leave_no_fringe_in_rectangles_and_blended_meshes) {
    Scene scene(4, 4);
    // One is stretched, and the others are shrunk.
    for (const auto& [side, flags] :
         {std::pair(2, 0u), {16, KAKAN_TEXTURE_GENERATE_MIPS}, {12, KAKAN_TEXTURE_GENERATE_MIPS}}) {
        kakan::Texture texture(scene.context, texture_desc(uint32_t(side), uint32_t(side), KAKAN_FORMAT_RGBA8,
                                                           bytes_of(stripes(side, green).pixels), flags));
        for (const Color color : {green, yellow}) {
            if (color == yellow)
                texture.write(nullptr, stripes(side, yellow).pixels.data(), size_t(4 * side * side));
            scene.target(color);
            add_rect(scene, texture);
            CHECK_SAME(scene.frame(), Picture(4, 4, color), 1);
            CHECK_EQ(scene.stats().draw_calls, 1);
            scene.target(color);
            scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
            sample(scene, {}, texture, {0, 0, 4, 4}, sampler(KAKAN_FILTER_LINEAR));
            CHECK_SAME(scene.frame(), Picture(4, 4, color), 1);
        }
        // It still covers what it should, where the device has its mips.
        if (side == 12 && !scene.has(KAKAN_FEATURE_NPOT_WRAP)) continue;
        scene.target(blue);
        add_rect(scene, texture);
        const Color mixed = scene.frame().at(0, 0);
        CHECK(mixed.r >= 127 && mixed.near({mixed.r, mixed.r, uint8_t(255 - mixed.r), 255}, 1));
    }
}

CASE(draws, compressed_premultiplied_and_opaque_files_leave_no_fringe) {
    Scene scene(8, 8);
    constexpr uint32_t rgba8 = 28, bc1 = 71, bc3 = 77, straight = 1, premultiplied = 2, opaque = 3;
    // In both blocks the upper half is yellow, and the lower half is hidden and black.
    const Bytes with_holes = {0xE0, 0xFF, 0xE0, 0xFF, 0, 0, 0xFF, 0xFF};
    const Bytes with_alpha = {255, 0, 0, 0, 0, 0x49, 0x92, 0x24, 0xE0, 0xFF, 0, 0, 0, 0, 0x55, 0x55};
    for (const Bytes& file :
         {dds_of_dxgi(bc1, straight, 4, with_holes), dds_of_dxgi(bc3, straight, 4, with_alpha),
          dds_of_dxgi(rgba8, premultiplied, 1, {128, 128, 0, 128})}) {
        const kakan::Texture texture = load(scene, file);
        scene.target(yellow);
        add_rect(scene, texture);
        CHECK_SAME(scene.frame(), Picture(8, 8, yellow), 1);
    }
    const kakan::Texture solid = load(scene, dds_of_dxgi(rgba8, opaque, 1, {255, 0, 0, 0}));
    scene.target(yellow);
    add_rect(scene, solid);
    CHECK_SAME(scene.frame(), Picture(8, 8, red));
}

CASE(draws, a_levels_premultiplied_picture_is_not_darkened) {
    Scene scene(4, 4);
    constexpr uint32_t rgba8 = 28, premultiplied = 2;
    Bytes pixels;
    for (int at = 0; at < 16; at++) pixels.insert(pixels.end(), {128, 0, 0, 128});
    const Bytes file = dds_of_dxgi(rgba8, premultiplied, 4, pixels);
    write_file("glass.dds", std::string(file.begin(), file.end()));
    const kakan::TiledLevel level(scene.context,
                                  write_map(1, 1,
                                            four_colors() + tile_layer(1, 1, "1") +
                                                "<imagelayer><image source='glass.dds'/></imagelayer>"));
    CHECK_SAME(show_level(scene, level), Picture(4, 4, red), 1);
}

CASE(draws, small_writes_reach_the_copy_that_is_filtered) {
    Scene scene(4, 4);
    Picture picture(4, 4, nothing);
    kakan::Texture texture = scene.make_texture(picture);
    for (const kakan_rect texel : {kakan_rect{0, 0, 1, 1}, kakan_rect{2, 3, 1, 1}, kakan_rect{3, 1, 1, 1}}) {
        texture.write(&texel, &green, sizeof green);
        picture.at(texel.x, texel.y) = green;
        scene.target(nothing);
        add_rect(scene, texture);
        CHECK_SAME(scene.frame(), picture);
    }
}

CASE(null, deep_grey_is_converted_as_grey) {
    const Bytes file = dds_of_16_bit_luminance(1, {100, 100});
    kakan_image_file_desc desc = file_desc(nullptr);
    desc.data = file.data();
    desc.data_size = file.size();
    const kakan::Image image = kakan::Image::read(desc);
    CHECK((image.converted(KAKAN_FORMAT_RGBA8).pixels == Bytes{100, 100, 100, 255}));
    CHECK_EQ(image.converted(KAKAN_FORMAT_R32F).info.flags, KAKAN_IMAGE_GREY);
}

CASE(draws, a_texture_that_was_drawn_as_a_colour_keeps_its_values_as_data) {
    Scene scene(1, 1);
    const Picture data = Picture(2, 2, {200, 0, 40, 0}).fill(0, 0, 1, 2, {0, 100, 40, 254});
    const kakan::Texture texture(scene.context, texture_desc(2, 2, KAKAN_FORMAT_RGBA8, bytes_of(data.pixels),
                                                             KAKAN_TEXTURE_GENERATE_MIPS));
    scene.target();
    add_rect(scene, texture);
    scene.frame();
    CHECK_SAME(scene.read(texture, 2, 2), data);
    const kakan::Shader own = sampling(scene, "sampler2D", "texture2D(u_texture, at)");
    for (const kakan_shader shader : {own.handle(), kakan_shader{}})
        for (const uint32_t blend : {KAKAN_BLEND_OFF, KAKAN_BLEND_PREMULTIPLIED}) {
            scene.target(nothing);
            scene.recorder.set_blend(blend);
            sample(scene, shader, texture, {0, 0, 1, 1}, sampler(KAKAN_FILTER_LINEAR));
            CHECK_NEAR(scene.frame().at(0, 0), (Color{100, 50, 40, 127}));
        }
}

CASE(draws, generated_mips_have_every_write_by_the_time_they_are_sampled) {
    Scene scene(1, 1);
    kakan::Texture texture(scene.context,
                           texture_desc(4, 4, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_GENERATE_MIPS));
    for (int at = 0; at < 16; at++) {
        const kakan_rect texel{at % 4, at / 4, 1, 1};
        texture.write(&texel, at < 4 ? &red : &blue, 4);
    }
    scene.target();
    scene.show(texture);
    CHECK_NEAR(scene.frame().at(0, 0), (Color{64, 0, 191, 255}));
    if (!scene.has(KAKAN_FEATURE_DRAWN_MIPS)) return;
    texture.write(nullptr, Picture(4, 4, green).pixels.data(), 64);
    Color smallest{};
    texture.read(&smallest, 4, 0, {2, 0});
    CHECK_EQ(smallest, green);
}
