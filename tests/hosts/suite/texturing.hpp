// What the cases about textures and shaders share.

#ifndef TEXTURING_HPP
#define TEXTURING_HPP

#include "harness.hpp"

using Bytes = std::vector<uint8_t>;

template <class Item>
Bytes bytes_of(const std::vector<Item>& items) {
    const auto* first = reinterpret_cast<const uint8_t*>(items.data());
    return {first, first + items.size() * sizeof(Item)};
}

inline kakan_texture_desc texture_desc(uint32_t width, uint32_t height, uint32_t format,
                                       const Bytes& pixels = {}, uint32_t flags = 0) {
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = width, desc.height = height, desc.format = format, desc.flags = flags;
    desc.pixels = pixels.empty() ? nullptr : pixels.data(), desc.pixels_size = pixels.size();
    return desc;
}

// A block of BC4 whose pixels are all `value`.
inline Bytes flat_block(int value) { return {uint8_t(value), uint8_t(value), 0, 0, 0, 0, 0, 0}; }

inline const std::string quad_vertex =
    "attribute vec2 a_position; varying vec2 at;\n"
    "void main() { at = a_position; gl_Position = kakan_clip(vec3(at, 0.0)); }";

// A shader that has `u_texture` as a `type`, and gives each pixel `color`. `at` runs from 0 to 1.
inline kakan::Shader sampling(Scene& scene, const std::string& type, const std::string& color) {
    return scene.make_shader(
        quad_vertex, text("uniform highp ", type,
                          " u_texture; varying vec2 at; void main() { gl_FragColor = ", color, "; }"));
}

// Records a rectangle of the texture, through the shader if there is one.
inline void sample(Scene& scene, kakan_shader shader, kakan_texture texture, kakan_rect area,
                   kakan_sampler_desc how = sampler(KAKAN_FILTER_NEAREST)) {
    const kakan::Pushed pushed(scene.recorder);
    scene.recorder.set_shader(shader);
    scene.recorder.set_texture(scene.u_texture, texture, &how);
    scene.rect(area.x, area.y, int(area.width), int(area.height), white);
}

inline kakan_target_desc target_desc(std::initializer_list<kakan_attachment> colors,
                                     kakan_attachment depth = {}) {
    auto desc = kakan::desc<kakan_target_desc>();
    desc.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH | KAKAN_TARGET_CLEAR_STENCIL;
    std::copy(colors.begin(), colors.end(), desc.colors);
    desc.depth = depth;
    return desc;
}

// Starts a target, under `pixels` of the scene's size.
inline void start(Scene& scene, const kakan_target_desc& desc) {
    scene.recorder.new_target(desc);
    scene.recorder.set_camera(nullptr, pixels(scene.width, scene.height).data());
}

inline kakan_image_file_desc file_desc(const char* path, uint32_t flags = 0) {
    auto desc = kakan::desc<kakan_image_file_desc>();
    desc.path = path, desc.flags = flags;
    return desc;
}

inline kakan::Image image_of(const Picture& picture) {
    kakan::Image image;
    image.info.width = uint32_t(picture.width), image.info.height = uint32_t(picture.height);
    image.pixels = bytes_of(picture.pixels);
    return image;
}

inline kakan_job_desc job_desc(kakan_visual visual, uint32_t first, uint32_t count,
                               uint32_t base_vertex = 0) {
    auto desc = kakan::desc<kakan_job_desc>();
    desc.visual = visual, desc.first = first, desc.count = count, desc.base_vertex = base_vertex;
    return desc;
}

template <class Index>
kakan_transient_desc transient_desc(kakan_mesh like, const std::vector<float>& corners,
                                    const std::vector<Index>& indices) {
    return {sizeof(kakan_transient_desc),
            sizeof(Index) == 2 ? KAKAN_INDEX_UINT16 : KAKAN_INDEX_UINT32,
            like,
            uint32_t(corners.size() / 2),
            8,
            uint32_t(indices.size()),
            0,
            corners.data(),
            indices.data()};
}

inline kakan_instances_desc instances_desc(kakan_mesh mesh, const std::vector<Matrix>& places,
                                           const std::vector<std::array<float, 4>>& colors) {
    auto desc = kakan::desc<kakan_instances_desc>();
    desc.mesh = mesh, desc.count = uint32_t(places.size()), desc.transforms = places[0].data(),
    desc.values = colors[0].data();
    return desc;
}

#endif
