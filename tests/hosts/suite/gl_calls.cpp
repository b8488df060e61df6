// What kakan asks of EGL and GL, as the stand-in for EGL sees it.

#include "../watched_egl.h"
#include "host_gl.hpp"
#include "loop.hpp"

#include "window.hpp"

namespace {

// The debug checks ask GL for its errors, so this has none.
struct PlainContext {
    kakan::Context context;
    kakan::Recorder recorder;
    kakan::Texture texture;
    kakan::Mesh triangle;

    explicit PlainContext(const HostWindow* window = nullptr) {
        unsetenv("KAKAN_DEBUG");
        auto surface = kakan::desc<kakan_surface_desc>();
        surface.width = surface.height = 8, surface.flags = KAKAN_SURFACE_STENCIL;
        if (window) window->describe(surface);
        auto desc = kakan::desc<kakan_context_desc>();
        desc.backend = backend, desc.surface = &surface, desc.gl = lends_gl ? lent_gl() : nullptr;
        context = kakan::Context(desc);
        recorder = kakan::Recorder(context);
        texture = kakan::Texture(context, texture_desc(1, 1, KAKAN_FORMAT_RGBA8, {0, 255, 0, 255}));
        const float corners[] = {-1, -1, 3, -1, -1, 3};
        const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0},
                                              {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 0}};
        triangle = {context,
                    {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLES, 3, 8, 0, 0, 2,
                     sizeof(kakan_attribute), corners, nullptr, attributes, nullptr, nullptr}};
    }

    // With `is_varied`, it touches all the state that a frame can.
    void frame(bool is_varied) {
        recorder.new_target(target_desc({}));
        if (is_varied) {
            recorder.set_blend(KAKAN_BLEND_ALPHA), recorder.set_depth_bias(1, 1);
            recorder.set_stencil(kakan_stencil{KAKAN_STENCIL_TEST_ALWAYS, 1, 0, 0, 0, 0, 0});
        }
        recorder.set_texture(context.uniform("u_texture"), texture);
        recorder.draw(triangle);
        context.submit({recorder});
        CHECK(context.render());
    }

    // Gives what so many steady frames ask for.
    Watched count(int frames, bool is_varied = true) {
        for (int frame = 0; frame < 3; frame++) this->frame(is_varied);
        watched_egl() = {};
        for (int frame = 0; frame < frames; frame++) this->frame(is_varied);
        const Watched counted = watched_egl();
        Picture picture(8, 8);
        context.surface().read(picture.pixels.data(), picture.pixels.size() * 4);
        CHECK_SAME(picture, Picture(8, 8, green));
        return counted;
    }
};

void check_asks_nothing(PlainContext& plain) {
    const uint64_t start = kakan::now();
    const Watched counted = plain.count(50);
    CHECK_EQ(counted.makes_current, 0);
    // But once a second, whether the GPU has been reset.
    CHECK(uint64_t(counted.queries) <= 1 + (kakan::now() - start) / 1000000000);
    if (counted.queries) CHECK_HAS(counted.last_query, "glGetGraphicsResetStatus");
}

} // namespace

CASE(watched_window, a_steady_frame_asks_gl_nothing_and_makes_no_context_current) {
    const HostWindow window(0, 8, 8);
    for (const HostWindow* shown : {&window, static_cast<const HostWindow*>(nullptr)}) {
        PlainContext plain(shown);
        check_asks_nothing(plain);
        plain.context.flush();
        CHECK(!eglGetCurrentContext());
        // A thread that comes later has the same, and so has the first again.
        std::thread([&] { check_asks_nothing(plain); }).join();
        check_asks_nothing(plain);
    }
    CHECK(!eglGetCurrentContext());
}

CASE(watched_window, a_context_of_the_hosts_is_current_again_after_each_frame) {
    PlainContext plain;
    plain.count(1);
    HostGl::shared();
    const EGLContext hosts = eglGetCurrentContext();
    const EGLSurface surface = eglGetCurrentSurface(EGL_DRAW);
    // To kakan's, to none, and back.
    CHECK_EQ(plain.count(10).makes_current, 30);
    CHECK(eglGetCurrentContext() == hosts && eglGetCurrentSurface(EGL_DRAW) == surface);
}

CASE(watched_window, a_context_that_kakan_left_current_does_not_pass_for_the_hosts) {
    lends_gl = true;
    auto lent = std::make_optional<PlainContext>();
    lent->frame(false);
    eglMakeCurrent(eglGetCurrentDisplay(), EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    lends_gl = false;
    PlainContext own;
    own.count(1);
    CHECK_THROWS(lent->context.flush(), KAKAN_ERROR_WRONG_THREAD, "not current");
    lent.reset();
    own.count(1);
}

CASE(watched_lent, in_a_lent_context_only_what_the_frame_touches_is_asked_for) {
    PlainContext plain;
    const int simple = plain.count(1, false).queries, varied = plain.count(1).queries;
    // All the state that kakan may change takes over 200 queries.
    CHECK(simple < 100 && simple < varied && varied < 170);
    CHECK_EQ(plain.count(1).makes_current, 0);
    watched_egl() = {};
    plain.context.flush();
    // Whether the context is current, its errors, and whether the GPU has been reset.
    CHECK(watched_egl().queries <= 3);
}

CASE(watched_window, each_window_gets_the_config_of_its_own_visual) {
    const HostWindow first(0, 32, 24, 24, DirectColor), second(100, 16, 8);
    Scene scene(32, 24, 0, [&](auto&, auto& surface) { first.describe(surface); });
    auto desc = kakan::desc<kakan_surface_desc>();
    desc.width = 16, desc.height = 8;
    second.describe(desc);
    const kakan::Surface surface(scene.context, desc);
    kakan_target_desc target = target_desc({});
    target.surface = surface;
    start(scene, target), scene.rect(0, 0, 32, 24, green);
    CHECK_SAME(first, draw_marked(scene, blue, 1));
    CHECK_SAME(second, Picture(16, 8, green));
}

CASE(watched_window, a_driver_with_no_es_is_reported_as_that) {
    watched_egl().lacks_es = true;
    for (const uint32_t tier : {KAKAN_BACKEND_GLES, KAKAN_BACKEND_GLES2}) {
        backend = tier;
        CHECK_THROWS(Scene(1, 1), KAKAN_ERROR_BACKEND_UNAVAILABLE, "this EGL driver has no OpenGL ES");
    }
}
