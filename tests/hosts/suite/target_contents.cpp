// Depth, stencil and samples through a snapshot, a capture, a swap and a change of device; and the
// precision of reversed depth.

#include "host_gl.hpp"
#include "swap.hpp"
#include "texturing.hpp"
#include "world.hpp"

namespace {

constexpr int side = 16;
constexpr uint32_t all_clears =
    KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH | KAKAN_TARGET_CLEAR_STENCIL;

void change_to(Scene& scene, uint32_t next) {
    auto desc = kakan::desc<kakan_device_desc>();
    desc.backend = next;
    desc.gl = lends_gl ? lent_gl() : nullptr;
    scene.context.change_device(desc);
}

void save_and_load(Scene& scene) {
    scene.context.save("saved.kakan");
    scene.reopen("saved.kakan");
}

bool keeps_each_sample() { return backend == KAKAN_BACKEND_VULKAN || backend == KAKAN_BACKEND_GL; }

// A surface, or a colour and a depth texture, that is drawn into twice without a clear in between.
struct Canvas {
    kakan::Texture color, depth;
    Scene& scene;
    uint32_t layer = 0;
    // Whether its shapes cut through pixels.
    bool is_slanted = false;

    explicit Canvas(Scene& in) : scene(in) {}

    Canvas(Scene& in, uint32_t samples, uint32_t kind, uint32_t flags = 0) : scene(in) {
        auto desc = texture_desc(side, side, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET | flags);
        desc.samples = samples;
        color = kakan::Texture(scene.context, desc);
        desc.format = KAKAN_FORMAT_DEPTH_STENCIL;
        desc.kind = kind;
        desc.layers = kind == KAKAN_TEXTURE_KIND_ARRAY ? 3 : 0;
        depth = kakan::Texture(scene.context, desc);
        layer = kind == KAKAN_TEXTURE_KIND_2D ? 0 : 2;
    }

    void begin(uint32_t flags) {
        auto desc = target_desc({{color, 0, 0}}, {depth, 0, layer});
        desc.flags = flags;
        std::copy_n(black.floats().data(), 4, desc.clear_color);
        start(scene, desc);
    }

    void set_stencil(uint32_t test, uint32_t reference, uint32_t action) {
        scene.recorder.set_stencil(kakan_stencil{test, reference, 0, 0, action, action, action});
    }

    // Its depth changes from each pixel to the next.
    void ramp(Color tint) {
        Matrix matrix = place(8, 0, 4, 8, 0.1f);
        matrix[2] = 0.31f;
        matrix[6] = 0.47f;
        scene.recorder.draw(scene.quad, matrix.data(), tint.floats().data());
    }

    void slanted(Color tint, float z) {
        Matrix matrix = place(1.3f, 12.2f, 9, 2, z);
        matrix[1] = 1.4f;
        matrix[4] = 2.7f;
        scene.recorder.draw(scene.quad, matrix.data(), tint.floats().data());
    }

    void record_first() {
        begin(all_clears);
        scene.rect(0, 0, 4, 8, red, 0.25f);
        ramp(magenta);
        set_stencil(KAKAN_STENCIL_TEST_ALWAYS, 0xA5, KAKAN_STENCIL_REPLACE);
        scene.rect(0, 8, 4, 2, white, 0.75f);
        if (is_slanted) slanted(white, 0.25f);
        set_stencil(KAKAN_STENCIL_TEST_ALWAYS, 0x5A, KAKAN_STENCIL_REPLACE);
        scene.rect(4, 8, 4, 2, white, 0.75f);
    }

    void record_second(uint32_t flags = 0) {
        begin(flags);
        scene.rect(2, 2, 4, 2, green, 0.5f);
        if (is_slanted) scene.rect(0, 12, 8, 4, green, 0.5f);
        scene.recorder.set_depth(KAKAN_DEPTH_TEST_EQUAL, KAKAN_DEPTH_WRITE_OFF);
        ramp(yellow);
        scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
        set_stencil(KAKAN_STENCIL_TEST_EQUAL, 0xA5, KAKAN_STENCIL_KEEP);
        scene.rect(0, 9, side, 1, blue);
        if (is_slanted) scene.rect(9, 12, 7, 4, blue);
    }

    Picture read() const { return color.handle().id ? scene.read(color, side, side) : scene.read(); }

    // Without the slanted shapes.
    static Picture expected(bool clears_color = false) {
        Picture picture(side, side, black);
        if (!clears_color) picture.fill(0, 0, 4, 8, red).fill(0, 8, 8, 2, white);
        return picture.fill(4, 2, 2, 2, green).fill(8, 0, 4, 8, yellow).fill(0, 9, 4, 1, blue);
    }

    // Gives the picture that the second frame makes of the first, with `upheaval` in between.
    Picture survive(const std::function<void(Scene&)>& upheaval) {
        record_first();
        scene.frame();
        upheaval(scene);
        record_second();
        scene.frame();
        return read();
    }
};

Scene::Tweak with(uint32_t samples, uint32_t clip_depth = KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE) {
    return [=](kakan_context_desc& context, kakan_surface_desc& surface) {
        context.clip_depth = clip_depth;
        surface.flags = KAKAN_SURFACE_STENCIL;
        surface.samples = samples;
    };
}

uint32_t samples_to_try() { return std::min(Scene(1, 1).context.info().max_samples, 4u); }

// Draws into every kind of canvas that the device has, with one `upheaval` for them all.
void check_every_canvas(uint32_t clip_depth, const std::function<void(Scene&)>& upheaval) {
    const uint32_t samples = samples_to_try();
    Scene scene(side, side, KAKAN_CONTEXT_RETAIN, with(samples, clip_depth));
    std::vector<Canvas> canvases;
    canvases.reserve(7);
    canvases.emplace_back(scene);
    for (const uint32_t flags : {0, KAKAN_TEXTURE_BOTTOM_UP}) {
        canvases.emplace_back(scene, 1, KAKAN_TEXTURE_KIND_2D, flags);
        canvases.emplace_back(scene, samples, KAKAN_TEXTURE_KIND_2D, flags);
    }
    if (scene.has(KAKAN_FEATURE_ARRAYS)) {
        canvases.emplace_back(scene, 1, KAKAN_TEXTURE_KIND_ARRAY);
        canvases.emplace_back(scene, 1, KAKAN_TEXTURE_KIND_CUBE);
    }
    for (Canvas& canvas : canvases) canvas.record_first();
    scene.frame();
    upheaval(scene);
    for (Canvas& canvas : canvases) canvas.record_second();
    scene.frame();
    for (size_t index = 0; index < canvases.size(); index++) {
        Picture picture = canvases[index].read();
        Picture expected = Canvas::expected();
        // Only an exact depth passes the ramp's test. Several samples have that as floats, which are
        // read one by one; and a file turns a bottom-up picture over, which rounds the ramp anew.
        const bool is_multisampled = samples > 1 && (index == 0 || index == 2);
        const bool has_exact_samples = keeps_each_sample() && clip_depth == KAKAN_CLIP_DEPTH_ZERO_TO_ONE;
        if ((is_multisampled && !has_exact_samples) || index == 3 || index == 4)
            for (Picture* each : {&picture, &expected}) each->fill(8, 0, 4, 8, yellow);
        CHECK_EQ(text(index, picture.difference(expected)), text(index));
    }
}

} // namespace

CASE(draws, depth_stencil_and_samples_are_in_a_snapshot) {
    check_every_canvas(KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE, save_and_load);
}

CASE(draws, depth_stencil_and_samples_outlast_a_change_of_device) {
    check_every_canvas(KAKAN_CLIP_DEPTH_ZERO_TO_ONE, [](Scene& scene) { change_to(scene, backend); });
}

CASE(swaps, depth_stencil_and_samples_survive_a_swap) {
    check_every_canvas(KAKAN_CLIP_DEPTH_MINUS_ONE_TO_ONE, swap_builds);
}

CASE(own, each_sample_of_an_edge_is_kept) {
    const uint32_t samples = samples_to_try();
    const auto picture = [&](const std::function<void(Scene&)>& upheaval) {
        Scene scene(side, side, KAKAN_CONTEXT_RETAIN, with(samples, KAKAN_CLIP_DEPTH_ZERO_TO_ONE));
        Canvas canvas(scene);
        canvas.is_slanted = true;
        return canvas.survive(upheaval);
    };
    const Picture undisturbed = picture([](Scene&) {});
    CHECK(undisturbed.count(blue) > 4 && undisturbed.count(green) > 4);
    CHECK_SAME(picture(save_and_load), undisturbed);
}

CASE(vulkan, depth_stencil_and_samples_pass_from_backend_to_backend) {
    Scene scene(side, side, KAKAN_CONTEXT_RETAIN, with(1, KAKAN_CLIP_DEPTH_ZERO_TO_ONE));
    Canvas surface(scene);
    Canvas smooth(scene, 4, KAKAN_TEXTURE_KIND_2D);
    surface.record_first();
    smooth.record_first();
    scene.frame();
    for (const uint32_t next :
         {KAKAN_BACKEND_GL, KAKAN_BACKEND_GLES, KAKAN_BACKEND_GL21, KAKAN_BACKEND_VULKAN})
        change_to(scene, next);
    surface.record_second();
    smooth.record_second();
    scene.frame();
    CHECK_SAME(surface.read(), Canvas::expected());
    CHECK_SAME(smooth.read().fill(8, 0, 4, 8, yellow), Canvas::expected());
    // ES takes one depth for all the samples of a pixel, and says so.
    CHECK(scene.count_events(KAKAN_EVENT_INFO) > 1);
}

CASE(draws, a_capture_has_the_depth_and_stencil_that_its_frame_does_not_clear) {
    for (const bool is_surface : {true, false}) {
        Scene scene(side, side, KAKAN_CONTEXT_RETAIN, with(1));
        Canvas canvas = is_surface ? Canvas(scene) : Canvas(scene, 1, KAKAN_TEXTURE_KIND_2D);
        canvas.record_first();
        scene.frame();
        scene.context.capture("uncleared.kakan");
        canvas.record_second(KAKAN_TARGET_CLEAR_COLOR);
        scene.context.submit({scene.recorder});
        CHECK(scene.context.render());
        scene.reopen("uncleared.kakan");
        CHECK(scene.context.render());
        CHECK_SAME(canvas.read(), Canvas::expected(true));
    }
}

CASE(gl, a_capture_has_the_depth_of_the_hosts_framebuffer) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN, [](kakan_context_desc&, kakan_surface_desc& surface) {
        surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
    });
    scene.target(black);
    scene.rect(0, 0, 8, 3, red, -0.5f);
    scene.frame();
    scene.context.capture("hosts.kakan");
    scene.target(std::nullopt);
    scene.rect(0, 0, 8, 8, green);
    scene.frame();
    scene.reopen("hosts.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), Picture(8, 8, green).fill(0, 0, 8, 3, red));
}

CASE(gl, a_capture_has_the_picture_of_a_multisampled_framebuffer_of_the_hosts) {
    if (Scene(1, 1).context.info().max_samples < 4) return CHECK(backend == KAKAN_BACKEND_GLES2);
    GLuint framebuffer, storage[2];
    GL(GenFramebuffers)(1, &framebuffer);
    GL(BindFramebuffer)(GL_FRAMEBUFFER, framebuffer);
    GL(GenRenderbuffers)(2, storage);
    for (const int is_depth : {0, 1}) {
        const GLenum place = is_depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0;
        const GLenum format = is_depth ? GL_DEPTH_COMPONENT24 : GL_RGBA8;
        GL(BindRenderbuffer)(GL_RENDERBUFFER, storage[is_depth]);
        GL(RenderbufferStorageMultisample)(GL_RENDERBUFFER, 4, format, 8, 8);
        GL(FramebufferRenderbuffer)(GL_FRAMEBUFFER, place, GL_RENDERBUFFER, storage[is_depth]);
    }
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN, [&](kakan_context_desc&, kakan_surface_desc& surface) {
        surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
        surface.window = framebuffer;
    });
    scene.target(black);
    scene.rect(0, 0, 8, 3, red, -0.5f);
    scene.frame();
    scene.context.capture("hosts.kakan");
    scene.target(std::nullopt);
    scene.rect(0, 0, 4, 8, green);
    scene.frame();
    scene.reopen("hosts.kakan");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), Picture(8, 8, black).fill(0, 0, 4, 8, green).fill(0, 0, 8, 3, red));
}

CASE(gles2, depth_that_can_only_be_sampled_is_kept) {
    STAND_IN(GetString, [](GLenum name) {
        return reinterpret_cast<const GLubyte*>(name == GL_EXTENSIONS ? "GL_OES_depth_texture"
                                                                      : "OpenGL ES 2.0");
    });
    Scene scene(3, 1, KAKAN_CONTEXT_RETAIN);
    scene.target(black);
    scene.rect(0, 0, 1, 1, red, 0.299f);
    scene.rect(1, 0, 1, 1, red, 0.301f);
    scene.frame();
    save_and_load(scene);
    scene.target(std::nullopt);
    scene.rect(0, 0, 3, 1, green, 0.3f);
    CHECK_SAME(scene.frame(), Picture(3, 1, green).fill(0, 0, 1, 1, red));
}

CASE(gles2, depth_that_the_device_cannot_read_is_named) {
    STAND_IN(GetString, [](GLenum name) {
        return reinterpret_cast<const GLubyte*>(name == GL_EXTENSIONS ? "" : "OpenGL ES 2.0");
    });
    Scene scene(2, 2, KAKAN_CONTEXT_RETAIN,
                [](kakan_context_desc&, kakan_surface_desc& surface) { surface.debug_label = "screen"; });
    scene.target(red);
    scene.rect(0, 0, 1, 1, green);
    scene.frame();
    scene.context.save("saved.kakan");
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_UNSUPPORTED),
              "the depth of surface \"screen\" is not kept");
}

CASE(gl, pictures_in_a_context_that_the_host_has_left_are_named) {
    Scene scene(2, 2, KAKAN_CONTEXT_RETAIN,
                [](kakan_context_desc&, kakan_surface_desc& surface) { surface.debug_label = "screen"; });
    scene.target(red);
    scene.rect(0, 0, 1, 1, green);
    scene.frame();
    // It makes a new context current.
    const EGLDisplay display = eglGetCurrentDisplay();
    const EGLint version[] = {HostGl::shared().is_es ? EGL_CONTEXT_CLIENT_VERSION : EGL_NONE, 2, EGL_NONE};
    CHECK(eglMakeCurrent(display, nullptr, nullptr, eglCreateContext(display, nullptr, nullptr, version)));
    change_to(scene, backend);
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_DEVICE_LOST),
              "the picture of surface \"screen\" is not kept");
}

CASE(draws, reversed_depth_tells_apart_far_walls_that_are_close_together) {
    const uint32_t most_samples = samples_to_try();
    Scene scene(side, side, 0, with(most_samples, KAKAN_CLIP_DEPTH_ZERO_TO_ONE));
    // ES 2.0 has no float depth, so its walls are further apart.
    const float gap = backend == KAKAN_BACKEND_GLES2 ? 500 : 0.01f;
    const Matrix endless = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, -1, 0, 0, 0.1f, 0};
    const auto draw_walls = [&](kakan_texture color, kakan_texture depth) {
        auto desc = target_desc({{color, 0, 0}}, {depth, 0, 0});
        desc.flags |= KAKAN_TARGET_REVERSED_DEPTH;
        scene.recorder.new_target(desc);
        scene.recorder.set_camera(nullptr, endless.data());
        scene.recorder.set_depth(KAKAN_DEPTH_TEST_GREATER, KAKAN_DEPTH_WRITE_ON);
        for (int column = 0; column < side; column++) {
            const float distance = 3000 + 300 * float(column);
            const auto wall = [&](Color tint, float z) { scene.rect(-9000, -9000, 18000, 18000, tint, z); };
            scene.recorder.set_scissor(kakan_rect{column, 0, 1, side});
            scene.recorder.set_depth_bias(0, 0);
            wall(red, -distance - gap);
            wall(green, -distance);
            // A bias lifts a wall off its twin, but not through one that is nearer.
            scene.recorder.set_scissor(kakan_rect{column, 0, 1, 4});
            scene.recorder.set_depth_bias(4, 0);
            wall(blue, -distance);
            wall(red, -distance - gap);
        }
    };
    const Picture expected = Picture(side, side, green).fill(0, 0, side, 4, blue);
    draw_walls({}, {});
    CHECK_SAME(scene.frame(), expected);
    for (const uint32_t samples : {1u, most_samples})
        for (const uint32_t format : {KAKAN_FORMAT_DEPTH, KAKAN_FORMAT_DEPTH_STENCIL}) {
            const kakan::Texture color = scene.make_target(side, side, KAKAN_FORMAT_RGBA8, samples);
            const kakan::Texture depth = scene.make_target(side, side, format, samples);
            draw_walls(color, depth);
            scene.frame();
            CHECK_SAME(scene.read(color, side, side), expected);
        }
}
