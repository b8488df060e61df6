// The debug checks.

#include <EGL/egl.h>
#include <dlfcn.h>

#include "merging.hpp"
#include "world.hpp"

CASE(null, leaks_are_named_when_the_context_goes) {
    Scene scene(8, 8);
    const kakan_shader leaked =
        scene.make_shader("void main() { gl_Position = vec4(0.0); }", "void main() {}", "forgotten")
            .release();
    scene.quad = {};
    scene.other = {};
    scene.context = {};
    CHECK_EQ(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_LEAK),
             "shader \"forgotten\" was never destroyed");
    CHECK_EQ(kakan_shader_destroy(leaked), KAKAN_ERROR_STALE_HANDLE);
}

CASE(null, a_read_off_the_render_thread_is_reported_once) {
    Scene scene(8, 8);
    scene.frame();
    std::thread([&] { scene.read(), scene.read(); }).join();
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_WRONG_THREAD),
              "another thread than the render thread");
}

CASE(null, threads_that_share_a_recorder_are_reported) {
    Scene scene(8, 8);
    const auto take_turns = [&](int turns) {
        scene.target();
        for (int turn = 0; turn < turns; turn++) {
            std::thread([&] { scene.rect(0, 0, 1, 1, red); }).join();
            scene.rect(0, 0, 1, 1, red);
        }
        scene.frame();
    };
    take_turns(1);
    CHECK(scene.take_faults().empty());
    take_turns(3);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_WRONG_THREAD), "give each thread its own");
}

CASE(faulty, vulkan_objects_and_passes_carry_their_labels) {
    Scene scene(64, 48);
    World(scene).first_frame();
    // That gives the mesh buffers of its own.
    const std::vector<float> corners = square_at(0, 0);
    scene.quad.replace(flat_mesh_desc(corners, square_indices));
    scene.context.flush();
    const std::string labels = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "seen_labels"))();
    for (const char* label :
         {"shared meshes\n", "quad\n", "tinted\n", "west\n", "tile\n", "painting\n", "screen\n"})
        CHECK_HAS(labels, label);
}

CASE(gl, gl_objects_carry_their_labels) {
    Scene scene(8, 8);
    auto desc = kakan::desc<kakan_texture_desc>();
    desc.width = desc.height = 1, desc.debug_label = "трава";
    const kakan::Texture texture(scene.context, desc);
    using GetLabel = void (*)(unsigned, unsigned, int, int*, char*);
    char label[64] = "";
    const unsigned gl_texture = 0x1702;
    reinterpret_cast<GetLabel>(eglGetProcAddress("glGetObjectLabel"))(gl_texture, texture.gl_name(), 64,
                                                                      nullptr, label);
    // The test's loader has no such functions for GL 2.1.
    CHECK_EQ(std::string(label), backend == KAKAN_BACKEND_GL21 ? "" : "трава");
}
