// What the cases about compute shaders and buffers share.

#ifndef COMPUTE_HPP
#define COMPUTE_HPP

#include "limits.hpp"

using Words = std::vector<uint32_t>;

inline std::string listed(const Words& words) {
    std::string all;
    for (const uint32_t word : words) all += text(word, " ");
    return all;
}
#define CHECK_WORDS(buffer, ...) \
    CHECK_EQ(listed(words_of(buffer, Words{__VA_ARGS__}.size())), listed({__VA_ARGS__}))

template <class Item = uint32_t>
kakan::Buffer make_buffer(Scene& scene, const std::vector<Item>& items, const char* label = nullptr) {
    return {scene.context, with<kakan_buffer_desc>([&](auto& d) {
                d.data = items.data(), d.data_size = items.size() * sizeof(Item), d.debug_label = label;
            })};
}

inline Words words_of(const kakan::Buffer& buffer, size_t count) {
    Words words(count);
    return buffer.read(0, words.data(), count * 4), words;
}

inline kakan::Shader make_compute(Scene& scene, const std::string& source) {
    return {scene.context, with<kakan_shader_desc>([&](auto& d) { d.compute_source = source.c_str(); })};
}

inline kakan::Texture make_image(Scene& scene, uint32_t width, uint32_t height,
                                 uint32_t format = KAKAN_FORMAT_RGBA8, uint32_t flags = 0) {
    return {scene.context, with<kakan_texture_desc>([&](auto& d) {
                d.width = width, d.height = height, d.format = format,
                d.flags = KAKAN_TEXTURE_STORAGE | flags;
            })};
}

inline void start_compute(Scene& scene, uint32_t flags = 0) {
    scene.recorder.new_target(
        with<kakan_target_desc>([&](auto& d) { d.flags = KAKAN_TARGET_COMPUTE | flags; }));
}

inline void give(Scene& scene, const char* block, kakan_buffer buffer) {
    scene.recorder.set_buffer(scene.context.uniform(block), buffer);
}

template <class Fill>
void add_job_with(Scene& scene, kakan_visual visual, Fill fill) {
    scene.recorder.new_job(with<kakan_job_desc>([&](auto& d) { d.visual = visual, fill(d); }));
}

inline void dispatch(Scene& scene, const kakan::Shader& shader, uint32_t x = 1, uint32_t y = 1,
                     uint32_t z = 1) {
    add_job_with(scene, shader, [&](auto& d) { d.groups_x = x, d.groups_y = y, d.groups_z = z; });
}

// A counter that each frame raises, and a bar as long as the count, which the same shader works out.
class Simulation {
public:
    kakan::Buffer count, arguments;
    kakan::Texture paint;

    explicit Simulation(Scene& scene)
        : count(make_buffer(scene, {0}, "count")),
          arguments(make_buffer(scene, {0, 0, 0, 0, 0}, "arguments")),
          paint(make_image(scene, 1, 1)),
          scene_(scene),
          step_(make_compute(scene, R"(
              layout(local_size_x = 1) in;
              buffer Count { uint count; };
              buffer Arguments { uint indices, instances; };
              layout(rgba8) uniform image2D u_paint;
              void main() {
                  indices = 6u, instances = ++count;
                  imageStore(u_paint, ivec2(0), vec4(0.0, 1.0, 0.2 * float(count), 1.0));
              })")),
          bar_(scene.make_shader(
              R"(#version 330
              in vec2 a_position;
              void main() { gl_Position = kakan_clip(vec3(a_position + vec2(gl_InstanceID, 0), 0)); })",
              "uniform sampler2D u_texture; void main() { gl_FragColor = texture2D(u_texture, vec2(0.5)); }")) {
    }

    void record() {
        scene_.target();
        scene_.recorder.set_shader(bar_), scene_.recorder.set_texture(scene_.u_texture, paint);
        add_job_with(scene_, scene_.quad, [&](auto& d) { d.argument_buffer = arguments; });
        start_compute(scene_);
        give(scene_, "Count", count), give(scene_, "Arguments", arguments);
        scene_.recorder.set_image(scene_.context.uniform("u_paint"), paint);
        dispatch(scene_, step_);
    }
    Picture frame() { return record(), scene_.frame(); }
    // The picture after so many steps, up to five.
    Picture after(int steps) const {
        return Picture(scene_.width, 1, black).fill(0, 0, steps, 1, {0, 255, uint8_t(51 * steps), 255});
    }

private:
    Scene& scene_;
    kakan::Shader step_, bar_;
};

#endif
