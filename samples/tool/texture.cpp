// kakan-tool texture: decodes image files, and encodes them as BC4 or BC5.

#include <algorithm>
#include <filesystem>
#include <kakan.hpp>
#include <map>
#include <string>

#include "make.hpp"
#include "tool.hpp"

namespace {

bool is_among(uint32_t format, std::initializer_list<uint32_t> formats) {
    return std::find(formats.begin(), formats.end(), format) != formats.end();
}

// The first picture, with sRGB taken for plain values, so that they come out as they are stored.
kakan::Image first_picture(const char* path) {
    kakan::Image image = kakan::Image::read(image_file(path));
    image.info.kind = KAKAN_TEXTURE_KIND_2D;
    image.info.layers = image.info.mips = 1;
    const std::map<uint32_t, uint32_t> plain = {{KAKAN_FORMAT_RGBA8_SRGB, KAKAN_FORMAT_RGBA8},
                                                {KAKAN_FORMAT_BC1_SRGB, KAKAN_FORMAT_BC1},
                                                {KAKAN_FORMAT_BC2_SRGB, KAKAN_FORMAT_BC2},
                                                {KAKAN_FORMAT_BC3_SRGB, KAKAN_FORMAT_BC3},
                                                {KAKAN_FORMAT_BC7_SRGB, KAKAN_FORMAT_BC7}};
    if (plain.count(image.info.format)) image.info.format = plain.at(image.info.format);
    // In ETC2 and ASTC, each sRGB form follows its plain one.
    uint32_t& format = image.info.format;
    if (format >= KAKAN_FORMAT_ETC2_RGB && format <= KAKAN_FORMAT_ETC2_RGBA_SRGB)
        format -= (format - KAKAN_FORMAT_ETC2_RGB) % 2;
    if (format >= KAKAN_FORMAT_ASTC_4X4 && format <= KAKAN_FORMAT_ASTC_12X10_SRGB)
        format -= (format - KAKAN_FORMAT_ASTC_4X4) % 2;
    return image;
}

kakan::Shader preview_shader(const kakan::Context& context, uint32_t format, const char* channels) {
    const bool is_signed = is_among(
        format, {KAKAN_FORMAT_R8_SIGNED, KAKAN_FORMAT_RG8_SIGNED, KAKAN_FORMAT_BC4_SIGNED,
                 KAKAN_FORMAT_BC5_SIGNED, KAKAN_FORMAT_EAC_R11_SIGNED, KAKAN_FORMAT_EAC_RG11_SIGNED});
    const char* vertex = R"(
        attribute vec2 a_position;
        varying vec2 v_at;
        void main() { v_at = a_position; gl_Position = vec4(v_at.x * 2.0 - 1.0, 1.0 - v_at.y * 2.0, 0.0, 1.0); })";
    const char* fragment = R"(
        uniform highp sampler2D u_texture;
        varying vec2 v_at;
        void main() { vec4 texel = texture2D(u_texture, v_at); texel = UNSIGNED; gl_FragColor = SHOWN; })";
    return make_shader(context, nullptr, vertex, fragment,
                       {{"UNSIGNED", is_signed ? "texel * 0.5 + 0.5" : "texel"}, {"SHOWN", channels}});
}

void sample_through(uint32_t backend, const kakan::Image& image, const char* path) {
    auto context_desc = kakan::desc<kakan_context_desc>();
    context_desc.backend = backend;
    kakan::Context context(context_desc);
    const uint32_t format = image.info.format;
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = image.info.width;
    desc.height = image.info.height;
    desc.flags = KAKAN_TEXTURE_TARGET;
    const kakan::Texture canvas(context, desc);
    desc.flags = 0;
    desc.format = format;
    desc.pixels = image.pixels.data();
    desc.pixels_size = image.pixels.size();
    const kakan::Texture texture(context, desc);

    const bool has_one =
        is_among(format, {KAKAN_FORMAT_R8, KAKAN_FORMAT_R8_SIGNED, KAKAN_FORMAT_R16, KAKAN_FORMAT_R16F,
                          KAKAN_FORMAT_R32F, KAKAN_FORMAT_BC4, KAKAN_FORMAT_BC4_SIGNED, KAKAN_FORMAT_EAC_R11,
                          KAKAN_FORMAT_EAC_R11_SIGNED});
    const bool has_two = is_among(format, {KAKAN_FORMAT_RG8, KAKAN_FORMAT_RG8_SIGNED, KAKAN_FORMAT_RG16F,
                                           KAKAN_FORMAT_RG32F, KAKAN_FORMAT_BC5, KAKAN_FORMAT_BC5_SIGNED,
                                           KAKAN_FORMAT_EAC_RG11, KAKAN_FORMAT_EAC_RG11_SIGNED});
    const kakan::Shader shader = preview_shader(context, format,
                                                has_one   ? "vec4(texel.rrr, 1.0)"
                                                : has_two ? "vec4(texel.rg, 0.0, 1.0)"
                                                          : "texel");
    const float corners[][2] = {{0, 0}, {2, 0}, {0, 2}};
    const kakan::Mesh triangle = make_mesh(context, corners, {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0}});

    kakan::Recorder recorder(context);
    auto target = kakan::desc<kakan_target_desc>();
    target.colors[0].texture = canvas;
    recorder.new_target(target);
    auto nearest = kakan::desc<kakan_sampler_desc>();
    nearest.filter = KAKAN_FILTER_NEAREST;
    recorder.set_shader(shader);
    recorder.set_texture(context.uniform("u_texture"), texture, &nearest);
    recorder.draw(triangle);
    context.submit({recorder});
    context.render();
    if (context.stats().dropped_jobs > 0) sample_fail("%s cannot sample it", context.info().backend_name);
    canvas.save_png(path);
}

void expect_ending(const char* path, const std::string& ending) {
    std::string own = std::filesystem::u8path(path).extension().u8string();
    for (char& letter : own) letter = letter >= 'A' && letter <= 'Z' ? char(letter - 'A' + 'a') : letter;
    if (own != ending) sample_fail("\"%s\" does not end in %s", path, ending.c_str());
}

void decode(Arguments arguments) {
    const char* backend = nullptr;
    const auto files = arguments.parse(
        "texture decode IN OUT.png", 2,
        {{"--backend", "NAME", "sample it through auto, vulkan, gl, gles, gl21 or gles2", &backend}});
    expect_ending(files[1], ".png");
    if (backend)
        sample_through(sample_backend(backend), first_picture(files[0]), files[1]);
    else
        first_picture(files[0]).write(files[1]);
    std::printf("Wrote %s\n", files[1]);
}

void encode(Arguments arguments) {
    const std::map<std::string, uint32_t> formats = {{"bc4", KAKAN_FORMAT_BC4},
                                                     {"bc4s", KAKAN_FORMAT_BC4_SIGNED},
                                                     {"bc5", KAKAN_FORMAT_BC5},
                                                     {"bc5s", KAKAN_FORMAT_BC5_SIGNED}};
    const char* format = "";
    const auto files =
        arguments.parse("texture encode IN.png OUT.dds --format NAME", 2,
                        {{"--format", "NAME",
                          "bc4 (red) or bc5 (red and green); bc4s and bc5s map 0..255 to -1..1", &format}});
    if (!formats.count(format)) sample_fail("--format is \"%s\", but must be bc4, bc4s, bc5 or bc5s", format);
    expect_ending(files[1], ".dds");
    kakan::Image::read(image_file(files[0])).converted(formats.at(format)).write(files[1]);
    std::printf("Wrote %s\n", files[1]);
}

} // namespace

void texture(Arguments arguments) {
    const std::string verb = arguments.count > 1 ? arguments.words[1] : "";
    const Arguments rest{arguments.count - 1, arguments.words + 1};
    if (verb == "decode")
        decode(rest);
    else if (verb == "encode")
        encode(rest);
    else if (verb == "--help")
        std::puts(
            "kakan-tool texture decode IN OUT.png [--backend NAME]\nkakan-tool texture encode IN.png OUT.dds --format NAME");
    else
        sample_fail("texture needs decode or encode, not \"%s\"; try --help", verb.c_str());
}
