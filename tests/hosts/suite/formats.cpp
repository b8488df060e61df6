// Packed HDR, BC6H, ETC2, ASTC and Basis Universal, and what a context says of each format.

#include "formats.hpp"

#include "gltf.hpp"
#include "swap.hpp"
#include "world.hpp"

namespace {

using Long = std::vector<uint64_t>;
constexpr uint32_t format_count = KAKAN_FORMAT_ASTC_12X10_SRGB + 1;

bool is_srgb(uint32_t format) {
    return format >= KAKAN_FORMAT_ETC2_RGB && format % 2 == 1 &&
           (format < KAKAN_FORMAT_EAC_R11 || format >= KAKAN_FORMAT_ASTC_4X4);
}

kakan::Image image_in(uint32_t format, uint32_t width, uint32_t height, const Bytes& pixels) {
    kakan::Image image;
    image.info.width = width, image.info.height = height, image.info.format = format;
    image.pixels = pixels;
    return image;
}

std::vector<float> floats_of(const kakan::Image& image) {
    const Bytes bytes = image.converted(KAKAN_FORMAT_RGBA32F).pixels;
    std::vector<float> values(bytes.size() / 4);
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
}

// Random bits are a valid block, but in ASTC mostly they are not. There the endpoints are made LDR, and
// blocks are tried until one is not in the colour of errors.
Bytes random_block(uint32_t format, const kakan_format_info& info, std::mt19937_64& random) {
    for (;;) {
        Long words = {random(), random()};
        words.resize(info.block_bytes / 8);
        if (format < KAKAN_FORMAT_ASTC_4X4) return bytes_of(words);
        const uint64_t modes[] = {0, 1, 4, 5, 6, 8, 9, 10, 12, 13};
        const uint64_t mode = modes[random() % 10];
        if (words[0] >> 11 & 3)
            words[0] = (words[0] & ~(uint64_t(63) << 23)) | mode << 25;
        else
            words[0] = (words[0] & ~(uint64_t(15) << 13)) | mode << 13;
        const Bytes pixel = image_in(format, 1, 1, bytes_of(words)).converted(KAKAN_FORMAT_RGBA8).pixels;
        if (pixel != bytes_of(std::vector{magenta})) return bytes_of(words);
    }
}

// Draws random blocks, and compares them with what the CPU decodes. `shown` is GLSL that brings the texel `t`
// to 0 to 1, and `show` does the same to one channel.
void check_random_blocks(uint32_t first, uint32_t last, const char* shown, float (*show)(float)) {
    // The last blocks are only partly there.
    Scene scene(59, 47);
    const kakan::Shader shader = scene.make_shader(
        quad_vertex, text("uniform highp sampler2D u_texture; varying vec2 at; void main() { ",
                          "highp vec4 t = texture2D(u_texture, at); gl_FragColor = ", shown, "; }"));
    std::mt19937_64 random(first);
    for (uint32_t format = first; format <= last; format++) {
        const kakan_format_info info = scene.context.format_info(format);
        if (!(info.support & KAKAN_SUPPORT_SAMPLED)) {
            CHECK(!scene.samples(is_srgb(format) ? KAKAN_FORMAT_RGBA8_SRGB : KAKAN_FORMAT_RGBA16F));
            CHECK_THROWS(kakan::Texture(scene.context, texture_desc(4, 4, format)), KAKAN_ERROR_UNSUPPORTED,
                         "cannot sample");
            continue;
        }
        kakan::Image image = image_in(format, 59, 47, {});
        for (uint32_t i = 0; i < (58 / info.block_width + 1) * (46 / info.block_height + 1); i++)
            for (const uint8_t byte : random_block(format, info, random)) image.pixels.push_back(byte);
        const kakan::Texture texture(scene.context, texture_desc(59, 47, format, image.pixels));
        Bytes expected;
        for (float value : floats_of(image)) {
            if (is_srgb(format) && expected.size() % 4 != 3)
                value = value <= 0.04045f ? value / 12.92f : std::pow((value + 0.055f) / 1.055f, 2.4f);
            expected.push_back(uint8_t(std::lround(255 * show(value))));
        }
        Picture wanted(59, 47);
        std::memcpy(wanted.pixels.data(), expected.data(), expected.size());
        scene.target();
        sample(scene, shader, texture, {0, 0, 59, 47});
        const std::string difference = scene.frame().difference(wanted, is_srgb(format) ? 3 : 1);
        if (!difference.empty()) fail(__FILE__, __LINE__, text("format ", format, ": ", difference));
    }
}

// Red and green, and a mip of blue.
Bytes basis_file() {
    return ktx2_file(0, {8, 4, 0}, {joined({uastc_block(red), uastc_block(green)}), uastc_block(blue)});
}

// One texture of each newer kind. The scene is 6 by 1.
struct Stock {
    Scene& scene;
    kakan::Texture basis, astc, packed, ids, volume;
    kakan::Shader by_id, beyond;

    Stock(Scene& in, bool is_modern) : scene(in) {
        basis = kakan::Texture(scene.context, data_desc(basis_file()));
        astc = kakan::Texture(scene.context, texture_desc(12, 10, KAKAN_FORMAT_ASTC_12X10));
        astc.write(nullptr, Long{0xFFFFFFFFFFFFFDFC, 0xFFFFFFFF00000000}.data(), 16);
        if (!is_modern) return;
        packed = scene.make_target(1, 1, KAKAN_FORMAT_RGB10A2),
        ids = scene.make_target(1, 1, KAKAN_FORMAT_R32_INT);
        auto desc = texture_desc(1, 1, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET);
        desc.kind = KAKAN_TEXTURE_KIND_3D, desc.layers = 4, desc.mips = 2;
        volume = kakan::Texture(scene.context, desc);
        const kakan::Shader id = modern(scene, "out highp int id;", "id = -16777217;");
        by_id = looking_up(scene, "isampler2D", "vec4(texture(u_texture, at).r == -16777217)");
        beyond = looking_up(scene, "sampler3D", "textureLod(u_texture, vec3(-0.25), 1.0)");
        scene.target(yellow, packed), scene.rect(0, 0, 0, 0, white);
        start(scene, target_desc({{volume, 1, 1}})), scene.rect(0, 0, 6, 1, magenta);
        scene.target(black, ids), scene.recorder.set_shader(id), scene.rect(0, 0, 6, 1, white);
        scene.frame();
    }

    Picture record() {
        Picture expected(6, 1);
        expected.pixels = {red, green, blue, yellow, white, magenta};
        auto how = sampler(KAKAN_FILTER_NEAREST);
        how.mip_filter = KAKAN_MIP_FILTER_OFF;
        scene.target();
        sample(scene, {}, basis, {0, 0, 2, 1}, how);
        sample(scene, {}, astc, {2, 0, 1, 1});
        if (!kakan_texture(ids).id) return expected.fill(3, 0, 3, 1, black);
        sample(scene, {}, packed, {3, 0, 1, 1});
        sample(scene, by_id, ids, {4, 0, 1, 1});
        how.mip_filter = KAKAN_MIP_FILTER_NEAREST, how.wrap_w = KAKAN_WRAP_REPEAT;
        sample(scene, beyond, volume, {5, 0, 1, 1}, how);
        return expected;
    }

    // `upheaval` comes with a frame half recorded.
    void survive(const std::function<void()>& upheaval) {
        const Picture expected = record();
        CHECK_SAME(scene.frame(), expected, 2);
        record();
        upheaval();
        CHECK_SAME(scene.frame(), expected, 2);
    }
};

} // namespace

CASE(draws, the_format_query_agrees_with_the_masks_and_goes_beyond_them) {
    Scene scene(1, 1);
    const kakan_context_info device = scene.context.info();
    for (uint32_t format = 0; format < 64; format++) {
        CHECK_EQ(supports(scene, format, KAKAN_SUPPORT_SAMPLED), device.texture_formats >> format & 1);
        CHECK_EQ(supports(scene, format, KAKAN_SUPPORT_NATIVE), device.native_formats >> format & 1);
        CHECK_EQ(supports(scene, format, KAKAN_SUPPORT_TARGET), device.target_formats >> format & 1);
    }
    const kakan_format_info info = scene.context.format_info(KAKAN_FORMAT_ASTC_10X6);
    CHECK(info.block_width == 10 && info.block_height == 6 && info.block_bytes == 16);
    CHECK_EQ(info.support & ~KAKAN_SUPPORT_NATIVE, KAKAN_SUPPORT_SAMPLED | KAKAN_SUPPORT_FILTERED);
    CHECK_THROWS(scene.context.format_info(format_count), KAKAN_ERROR_UNKNOWN_ENUM, "format");
}

CASE(draws, packed_formats_are_sampled_drawn_and_read_back) {
    Scene scene(1, 1);
    const kakan::Shader copy = sampling(scene, "sampler2D", "texture2D(u_texture, at)"),
                        dim = sampling(scene, "sampler2D", "texture2D(u_texture, at) / 4.0");
    // 1, 2 and 0.5; and 1, 0 and a third.
    const std::tuple<uint32_t, uint32_t, uint32_t, Color> formats[] = {
        {KAKAN_FORMAT_RG11B10F, 122, 0x3C0 | 0x400 << 11 | 0x1C0 << 22, {64, 128, 32, 64}},
        {KAKAN_FORMAT_RGB9E5, 123, 128 | 256 << 9 | 64 << 18 | 17u << 27, {64, 128, 32, 64}},
        {KAKAN_FORMAT_RGB10A2, 64, 1023 | 341 << 20 | 3u << 30, {64, 0, 21, 64}}};
    for (const auto& [format, vulkan_format, word, expected] : formats) {
        const Bytes pixel = bytes_of(Words{word}), file = ktx2_file(vulkan_format, {1, 1, 0}, {pixel});
        CHECK_EQ(kakan::Image::read(data_desc(file)).info.format, KAKAN_FORMAT_RGBA16F);
        const auto desc = data_desc(file, KAKAN_TEXTURE_KEEP_PACKED);
        if (!scene.samples(format)) {
            CHECK(!scene.samples(KAKAN_FORMAT_RGBA16F));
            CHECK_THROWS(kakan::Texture(scene.context, desc), KAKAN_ERROR_UNSUPPORTED, "cannot sample");
            continue;
        }
        const kakan::Texture texture(scene.context, desc);
        CHECK_EQ(texture.info().format, format);
        scene.target(), sample(scene, dim, texture, {0, 0, 1, 1});
        CHECK_NEAR(scene.frame().at(0, 0), expected);
        if (!scene.draws_into(format)) {
            CHECK(format == KAKAN_FORMAT_RGB9E5 || !scene.has(KAKAN_FEATURE_MODERN_GLSL));
            continue;
        }
        const kakan::Texture drawn = scene.make_target(1, 1, format);
        scene.target(black, drawn), sample(scene, copy, texture, {0, 0, 1, 1});
        scene.frame();
        CHECK(read_level(drawn, 4) == pixel);
    }
}

CASE(draws, etc2_is_the_same_on_the_cpu_and_the_gpu) {
    check_random_blocks(KAKAN_FORMAT_ETC2_RGB, KAKAN_FORMAT_ETC2_RGBA_SRGB, "t", [](float t) { return t; });
    check_random_blocks(KAKAN_FORMAT_EAC_R11, KAKAN_FORMAT_EAC_RG11_SIGNED, "t * 0.5 + 0.5",
                        [](float t) { return t * 0.5f + 0.5f; });
}

CASE(draws, astc_is_the_same_on_the_cpu_and_the_gpu) {
    check_random_blocks(KAKAN_FORMAT_ASTC_4X4, KAKAN_FORMAT_ASTC_12X10_SRGB, "t", [](float t) { return t; });
}

CASE(draws, bc6h_is_the_same_on_the_cpu_and_the_gpu) {
    check_random_blocks(KAKAN_FORMAT_BC6H, KAKAN_FORMAT_BC6H_SIGNED,
                        "0.5 + sign(t) * log2(1.0 + abs(t)) / 34.0",
                        [](float t) { return 0.5f + std::copysign(std::log2(1 + std::abs(t)), t) / 34; });
}

CASE(draws, a_write_keeps_to_the_blocks_of_its_format) {
    Scene scene(15, 6);
    const Long green_block = {0xFFFFFFFFFFFFFDFC, 0xFFFF0000FFFF0000},
               red_block = {green_block[0], 0xFFFF00000000FFFF};
    const Bytes one = bytes_of(red_block), file = ktx2_file(167, {15, 6, 0}, {joined({one, one, one, one})});
    kakan::Texture texture(scene.context, data_desc(file));
    CHECK_EQ(texture.info().format, KAKAN_FORMAT_ASTC_8X5);
    const kakan_rect corner = {8, 5, 7, 1}, crooked = {4, 0, 8, 5};
    texture.write(&corner, green_block.data(), 16);
    CHECK_THROWS(texture.write(&crooked, one.data(), 16), KAKAN_ERROR_INVALID_VALUE, "blocks of 8x5");
    scene.target(), scene.show(texture);
    CHECK_SAME(scene.frame(), Picture(15, 6, red).fill(8, 5, 7, 1, green));
}

CASE(draws, basis_becomes_the_best_format_that_the_device_has) {
    Scene scene(8, 4);
    uint32_t best = KAKAN_FORMAT_RGBA8;
    for (const uint32_t format :
         {KAKAN_FORMAT_BC3, KAKAN_FORMAT_ETC2_RGBA, KAKAN_FORMAT_ASTC_4X4, KAKAN_FORMAT_BC7})
        if (supports(scene, format, KAKAN_SUPPORT_NATIVE)) best = format;
    const Bytes file = basis_file();
    for (const uint32_t flags : {0u, uint32_t(KAKAN_TEXTURE_IN_BACKGROUND)}) {
        const kakan::Texture texture(scene.context, data_desc(file, flags));
        eventually([&] { return scene.context.flush(), texture.state() == KAKAN_RESOURCE_READY; });
        CHECK_EQ(texture.info().format, best);
        scene.target(), scene.show(texture);
        CHECK_SAME(scene.frame(), Picture(8, 4, red).fill(4, 0, 4, 4, green), 2);
    }
    CHECK_EQ(kakan::Image::read(data_desc(file)).info.format, KAKAN_FORMAT_RGBA8);
    const Bytes one_mip = ktx2_file(0, {4, 4, 0}, {uastc_block(red)});
    const kakan_image info =
        kakan::Texture(scene.context, data_desc(one_mip, KAKAN_TEXTURE_GENERATE_MIPS)).info();
    CHECK(info.format == KAKAN_FORMAT_RGBA8 && info.mips == 3);
}

CASE(draws, a_models_basis_texture_stays_compressed) {
    Scene scene(8, 4);
    const Bytes bytes = basis_file();
    write_file("map.ktx2", std::string(bytes.begin(), bytes.end()));
    Gltf file;
    const kakan::Model model = file.load(
        scene, text(list("meshes", {mesh_of(file.square(0))}), ",", list("nodes", {node_of(0, 0, 0, 8, 4)}),
                    ",", list("materials", {paint("1,1,1,1", "", ",'baseColorTexture':{'index':0}")}),
                    ",'images':[{'uri':'map.ktx2'}],'samplers':[{'magFilter':9728,'minFilter':9728}],",
                    "'textures':[{'sampler':0,'extensions':{'KHR_texture_basisu':{'source':0}}}]"));
    kakan_image map = kakan::desc<kakan_image>();
    kakan::check(kakan_texture_get_info(model.info().texture, &map));
    CHECK_EQ(map.format, kakan::Texture(scene.context, data_desc(bytes)).info().format);
    scene.target(), scene.recorder.draw(model);
    CHECK_SAME(scene.frame(), Picture(8, 4, red).fill(4, 0, 4, 4, green), 2);
}

CASE(null, an_image_converts_to_and_from_bgra) {
    const kakan::Image bgra = image_of(Picture(1, 1, {1, 2, 3, 4})).converted(KAKAN_FORMAT_BGRA8);
    CHECK(bgra.pixels == (Bytes{3, 2, 1, 4}));
    CHECK(bgra.converted(KAKAN_FORMAT_RG8).pixels == (Bytes{1, 2}));
    bgra.write("bgra.png");
    CHECK(kakan::Image::read(file_desc("bgra.png")).pixels == (Bytes{1, 2, 3, 4}));
    CHECK_THROWS(bgra.converted(KAKAN_FORMAT_DEPTH), KAKAN_ERROR_INVALID_VALUE, "depth");
}

CASE(draws, volumes_integers_and_blocks_are_in_a_snapshot_and_a_capture) {
    Scene scene(6, 1, KAKAN_CONTEXT_RETAIN);
    Stock stock(scene, scene.has(KAKAN_FEATURE_VOLUME_TEXTURES));
    stock.survive([&] { scene.context.save("all.kakan"), scene.reopen("all.kakan"); });
    scene.context.capture("one.kakan");
    const Picture expected = stock.record();
    scene.frame();
    scene.reopen("one.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), expected, 2);
}

CASE(swaps, volumes_integers_and_blocks_survive_a_swap) {
    Scene scene(6, 1);
    Stock(scene, scene.has(KAKAN_FEATURE_VOLUME_TEXTURES)).survive([&] { swap_builds(scene); });
}

CASE(vulkan, volumes_integers_and_blocks_survive_a_change_of_backend) {
    for (const bool is_modern : {true, false}) {
        Scene scene(6, 1, KAKAN_CONTEXT_RETAIN);
        Stock stock(scene, is_modern);
        // ES 2.0 lacks the format that the Basis file became.
        for (const uint32_t next :
             {is_modern ? KAKAN_BACKEND_GLES : KAKAN_BACKEND_GLES2, KAKAN_BACKEND_GL, KAKAN_BACKEND_VULKAN})
            stock.survive([&] {
                scene.context.change_device({sizeof(kakan_device_desc), next, nullptr, nullptr, nullptr});
            });
    }
}
