// What the cases about integers, volumes and compressed formats share.

#ifndef FORMATS_HPP
#define FORMATS_HPP

#include "texturing.hpp"

using Words = std::vector<uint32_t>;

inline bool supports(const Scene& scene, uint32_t format, uint32_t flag) {
    return scene.context.format_info(format).support & flag;
}

// A shader of modern GLSL with these declarations and this `main`. `at` runs from 0 to 1.
inline kakan::Shader modern(Scene& scene, const std::string& declarations, const std::string& body) {
    return scene.make_shader(
        quad_vertex, text("#version 330\nin vec2 at;\n", declarations, "\nvoid main() { ", body, " }"));
}

// Like `sampling`, in modern GLSL.
inline kakan::Shader looking_up(Scene& scene, const std::string& type, const std::string& color) {
    return modern(scene, text("uniform highp ", type, " u_texture; out vec4 color;"),
                  text("color = ", color, ";"));
}

inline Bytes read_level(const kakan::Texture& texture, size_t size, kakan::Level level = {}) {
    Bytes pixels(size);
    texture.read(pixels.data(), size, 0, level);
    return pixels;
}

// A KTX2 file of these mips. With a `vulkan_format` of 0 they are UASTC blocks with alpha.
inline Bytes ktx2_file(uint32_t vulkan_format, std::array<uint32_t, 3> size, const std::vector<Bytes>& mips) {
    const uint32_t count = uint32_t(mips.size()), descriptor_at = 80 + 24 * count;
    const Words descriptor = {44, 0, 2 | 40 << 16, 166 | 1 << 8 | 1 << 16, 0x303, 16, 0, 0x37F0000,
                              0,  0, ~0u};
    Words words = {0x58544BAB,
                   0xBB303220,
                   0x0A1A0A0D,
                   vulkan_format,
                   1,
                   size[0],
                   size[1],
                   size[2],
                   0,
                   1,
                   count,
                   0,
                   descriptor_at,
                   vulkan_format ? 0u : 44u,
                   0,
                   0,
                   0,
                   0,
                   0,
                   0};
    Bytes data;
    for (const Bytes& mip : mips) {
        const uint32_t length = uint32_t(mip.size());
        words.insert(words.end(), {descriptor_at + 44 + uint32_t(data.size()), 0, length, 0, length, 0});
        data.insert(data.end(), mip.begin(), mip.end());
    }
    words.insert(words.end(), descriptor.begin(), descriptor.end());
    Bytes file = bytes_of(words);
    file.insert(file.end(), data.begin(), data.end());
    return file;
}

inline kakan_image_file_desc data_desc(const Bytes& file, uint32_t flags = 0) {
    auto desc = file_desc(nullptr, flags);
    desc.data = file.data(), desc.data_size = file.size();
    return desc;
}

// A UASTC block of one colour, whose channels are 0 or 255, with its hints for ETC.
inline Bytes uastc_block(Color color) {
    uint64_t bits = 0x17 | uint64_t(1) << 37 | uint64_t(1) << 41;
    const uint8_t channels[] = {color.r, color.g, color.b, color.a};
    for (int i = 0; i < 4; i++) bits |= uint64_t(channels[i]) << (5 + 8 * i);
    for (int i = 0; i < 3; i++) bits |= uint64_t(channels[i] >> 3) << (43 + 5 * i);
    return bytes_of(std::vector<uint64_t>{bits, 0});
}

inline Bytes joined(std::initializer_list<Bytes> parts) {
    Bytes all;
    for (const Bytes& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
}

#endif
