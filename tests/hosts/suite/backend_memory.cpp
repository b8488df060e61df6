// The backends' memory after a peak.

#include "host_gl.hpp"
#include "texturing.hpp"

namespace {

// The jobs are in view, but have no area. Nothing is read back, which would take memory of its own.
void draw_jobs(Scene& scene, int count) {
    scene.target();
    for (int job = 0; job < count; job++) scene.rect(0, 0, 1, 0, red);
    scene.context.submit({scene.recorder});
    CHECK(scene.context.render());
}

void draw_small_frames(Scene& scene, int count) {
    for (int frame = 0; frame < count; frame++) draw_jobs(scene, 1);
}

} // namespace

CASE(vulkan, the_gpus_memory_falls_back_after_one_large_frame) {
    Scene scene(1, 1);
    draw_small_frames(scene, 8);
    const uint64_t before = scene.stats().gpu_bytes;
    draw_jobs(scene, 20'000);
    CHECK(scene.stats().gpu_bytes > before + 20'000 * 64);
    draw_small_frames(scene, 490);
    CHECK_EQ(scene.stats().gpu_bytes, before);
}

CASE(vulkan, a_large_frame_with_an_upload_every_second_keeps_its_buffers) {
    Scene scene(1, 1);
    const Picture picture(256, 256, red);
    kakan::Texture texture = scene.make_texture(picture);
    const auto large_frame = [&] {
        texture.write(nullptr, picture.pixels.data(), picture.pixels.size() * 4);
        draw_jobs(scene, 5000);
    };
    for (int second = 0; second < 3; second++) {
        large_frame();
        draw_small_frames(scene, 60);
    }
    const uint64_t held = scene.stats().gpu_bytes;
    for (int second = 0; second < 6; second++) {
        large_frame();
        CHECK_EQ(scene.stats().gpu_bytes, held);
        draw_small_frames(scene, 60);
        CHECK_EQ(scene.stats().gpu_bytes, held);
    }
    draw_small_frames(scene, 490);
    CHECK(scene.stats().gpu_bytes < 512 << 10);
}

CASE(gl, the_drivers_buffers_fall_back_after_one_large_frame) {
    Scene scene(1, 1);
    const auto largest_buffer = [] {
        GLint largest = 0;
        for (GLuint name = 1; name < 64; name++) {
            if (!GL(IsBuffer)(name)) continue;
            GLint size = 0;
            GL(BindBuffer)(GL_ARRAY_BUFFER, name);
            GL(GetBufferParameteriv)(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
            largest = std::max(largest, size);
        }
        GL(BindBuffer)(GL_ARRAY_BUFFER, 0);
        return largest;
    };
    draw_jobs(scene, 20'000);
    CHECK_EQ(largest_buffer() >= 20'000 * 64, scene.merges());
    draw_small_frames(scene, 490);
    CHECK(largest_buffer() <= 64 << 10);
}
