// kakan inside the host's GL context.

#include "compute.hpp"
#include "host_gl.hpp"
#include "merging.hpp"
#include "texturing.hpp"
#include "world.hpp"

namespace {

void to_framebuffer(kakan_context_desc& context, kakan_surface_desc& surface) {
    context.backend = KAKAN_BACKEND_AUTO;
    surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
}

// What is in the default framebuffer, as the host reads it, turned top row first.
Picture host_reads() {
    Picture picture(8, 8);
    for (int y = 0; y < 8; y++) GL(ReadPixels)(0, 7 - y, 8, 1, GL_RGBA, GL_UNSIGNED_BYTE, &picture.at(0, y));
    return picture;
}

// Sets up the host's own drawing: a quad, from an array in its own memory, that shows a texture.
void prepare_host_quad() {
    const char* sources[] = {
        "attribute vec2 p; varying vec2 v; void main() { gl_Position = vec4(p * 2.0 - 1.0, 0.0, 1.0); v = p; }",
        "#ifdef GL_ES\nprecision mediump float;\n#endif\nuniform sampler2D t; varying vec2 v; void main() { gl_FragColor = texture2D(t, v); }"};
    const GLuint program = GL(CreateProgram)();
    for (int i = 0; i < 2; i++) {
        const GLuint shader = GL(CreateShader)(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        GL(ShaderSource)(shader, 1, &sources[i], nullptr), GL(CompileShader)(shader),
            GL(AttachShader)(program, shader);
    }
    static const float corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
    GL(BindAttribLocation)(program, 0, "p"), GL(LinkProgram)(program), GL(UseProgram)(program);
    GL(VertexAttribPointer)(0, 2, GL_FLOAT, GL_FALSE, 0, corners), GL(EnableVertexAttribArray)(0);
}

void host_draws() { GL(DrawArrays)(GL_TRIANGLE_STRIP, 0, 4); }

// The rows go in as they are, so the first is at the bottom.
GLuint host_texture(const Picture& rows) {
    GLuint name;
    GL(GenTextures)(1, &name), GL(BindTexture)(GL_TEXTURE_2D, name);
    GL(TexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, rows.width, rows.height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                   rows.pixels.data());
    GL(TexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST),
        GL(TexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return name;
}

kakan::Texture borrow(Scene& scene, GLuint name, uint32_t flags) {
    return kakan::Texture::borrow(scene.context, {sizeof(kakan_native_texture_desc), 8, 8, KAKAN_FORMAT_RGBA8,
                                                  flags, 0, name, "lent", 0});
}

void drop_errors() {
    while (GL(GetError)() != GL_NO_ERROR) {
    }
}

// Asks for every name there could be, so that it owes nothing to kakan's own list.
std::map<std::string, std::string> whole_state() {
    std::map<std::string, std::string> state;
    const auto note = [&](const std::string& key, const auto& query) {
        std::array<float, 512> values{};
        query(values.data());
        if (GL(GetError)() != GL_NO_ERROR) return;
        for (size_t i = 0; i < 16; i++) state[key] += text(values[i], " ");
    };
    drop_errors();
    // Mesa crashes on the device's ids, which come next.
    for (GLenum name = 0; name < GL_DEVICE_UUID_EXT; name++)
        if (name != GL_TIMESTAMP)
            note(text("state ", std::hex, name), [&](float* out) { GL(GetFloatv)(name, out); });
    GLint active;
    GL(GetIntegerv)(GL_ACTIVE_TEXTURE, &active);
    for (GLuint i = 0; i < 16; i++) {
        GL(ActiveTexture)(GL_TEXTURE0 + i);
        for (GLenum name : {GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_CUBE_MAP, GL_TEXTURE_BINDING_2D_ARRAY,
                            GL_SAMPLER_BINDING})
            note(text("unit ", i, " ", name), [&](float* out) { GL(GetFloatv)(name, out); });
        for (GLenum name = GL_TEXTURE_MAG_FILTER; name <= GL_TEXTURE_WRAP_T; name++)
            note(text("texture ", i, " ", name),
                 [&](float* out) { GL(GetTexParameterfv)(GL_TEXTURE_2D, name, out); });
        for (GLenum name = 0x8620; name < 0x8900; name++)
            note(text("attribute ", i, " ", name), [&](float* out) { GL(GetVertexAttribfv)(i, name, out); });
        for (GLenum name :
             {GL_BLEND, GL_COLOR_WRITEMASK, GL_BLEND_SRC_RGB, GL_BLEND_EQUATION_ALPHA,
              GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START, GL_SHADER_STORAGE_BUFFER_SIZE,
              GL_IMAGE_BINDING_NAME, GL_IMAGE_BINDING_ACCESS, GL_IMAGE_BINDING_FORMAT}) {
            note(text("indexed ", i, " ", name), [&](float* out) {
                GLint values[4] = {};
                GL(GetIntegeri_v)(name, i, values);
                std::copy_n(values, 4, out);
            });
        }
        void* pointer = nullptr;
        GL(GetVertexAttribPointerv)(i, GL_VERTEX_ATTRIB_ARRAY_POINTER, &pointer);
        state[text("pointer ", i)] = text(pointer);
    }
    GL(ActiveTexture)(GLenum(active));
    return state;
}

// Whatever this context lacks is only an error, which is dropped.
void make_a_mess() {
    for (GLenum name :
         {GL_BLEND, GL_CULL_FACE, GL_DEPTH_TEST, GL_SCISSOR_TEST, GL_STENCIL_TEST, GL_POLYGON_OFFSET_FILL,
          GL_ALPHA_TEST, GL_COLOR_LOGIC_OP, GL_RASTERIZER_DISCARD, GL_FRAMEBUFFER_SRGB, GL_POLYGON_STIPPLE,
          GL_CLIP_PLANE0, GL_FOG, GL_LIGHTING, GL_PRIMITIVE_RESTART, GL_DEPTH_CLAMP})
        GL(Enable)(name);
    const GLubyte no_stipple[128] = {};
    const GLdouble nothing_passes[] = {0, 0, 0, -1};
    GL(PolygonStipple)(no_stipple), GL(ClipPlane)(GL_CLIP_PLANE0, nothing_passes), GL(AlphaFunc)(GL_NEVER, 0),
        GL(LogicOp)(GL_XOR);
    GL(StencilFunc)(GL_NEVER, 0, 0), GL(DepthFunc)(GL_NEVER), GL(DepthMask)(GL_FALSE),
        GL(ColorMask)(0, 1, 0, 0), GL(CullFace)(GL_FRONT_AND_BACK);
    GL(BlendEquationSeparate)(GL_FUNC_SUBTRACT, GL_FUNC_REVERSE_SUBTRACT),
        GL(BlendFuncSeparate)(GL_ZERO, GL_DST_COLOR, GL_ONE, GL_SRC_ALPHA);
    GL(FrontFace)(GL_CW), GL(Viewport)(1, 2, 3, 4), GL(Scissor)(7, 7, 0, 0), GL(LineWidth)(3),
        GL(PolygonMode)(GL_FRONT, GL_LINE);
    GL(ClearColor)(0.1f, 0.2f, 0.3f, 0.4f), GL(ClearDepthf)(0.25f), GL(DepthRangef)(0.75f, 0.5f),
        GL(ClipControl)(GL_UPPER_LEFT, GL_ZERO_TO_ONE);
    for (GLenum name : {GL_PACK_ALIGNMENT, GL_UNPACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_UNPACK_ROW_LENGTH,
                        GL_UNPACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS})
        GL(PixelStorei)(name, 8);
    GL(PixelStorei)(GL_PACK_INVERT_MESA, 1);
    GLuint buffers[4], framebuffer, renderbuffer;
    GL(GenBuffers)(4, buffers), GL(GenFramebuffers)(1, &framebuffer), GL(GenRenderbuffers)(1, &renderbuffer);
    GL(BindBuffer)(GL_ARRAY_BUFFER, buffers[0]), GL(BindBuffer)(GL_ELEMENT_ARRAY_BUFFER, buffers[1]);
    GL(BindBuffer)(GL_PIXEL_PACK_BUFFER, buffers[2]), GL(BindBuffer)(GL_PIXEL_UNPACK_BUFFER, buffers[3]);
    GL(BindFramebuffer)(GL_FRAMEBUFFER, framebuffer), GL(BindRenderbuffer)(GL_RENDERBUFFER, renderbuffer);
    // ES 2.0 has no separate one to read from, though Mesa takes it.
    if (backend != KAKAN_BACKEND_GLES2) GL(BindFramebuffer)(GL_READ_FRAMEBUFFER, 0);
    GL(VertexAttribPointer)(2, 3, GL_SHORT, GL_TRUE, 20, reinterpret_cast<void*>(4)),
        GL(EnableVertexAttribArray)(2);
    GL(PointParameteri)(GL_POINT_SPRITE_COORD_ORIGIN, GL_LOWER_LEFT);
    if (!HostGl::shared().is_old)
        GL(Disablei)(GL_BLEND, 1), GL(ColorMaski)(2, 1, 0, 1, 0), GL(BlendFunci)(3, GL_ONE, GL_ONE);
    GL(ActiveTexture)(GL_TEXTURE3);
    drop_errors();
}

} // namespace

CASE(gl, the_host_draws_then_kakan_then_the_host_again_and_all_share_its_depth) {
    Scene scene(8, 8, 0, to_framebuffer);
    prepare_host_quad();
    host_texture(Picture(1, 1, red));
    GL(Clear)(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT), GL(Enable)(GL_DEPTH_TEST), GL(Viewport)(0, 0, 4, 8);
    host_draws();
    host_texture(Picture(1, 1, blue));
    GL(Viewport)(6, 0, 2, 8);

    scene.target(std::nullopt);
    scene.recorder.set_cull(KAKAN_CULL_BACK);
    scene.rect(0, 0, 8, 1, green, -0.5f);
    scene.recorder.set_scissor(kakan_rect{0, 1, 8, 2});
    scene.rect(0, 0, 8, 8, yellow, 0.5f);
    scene.frame();
    // With nothing set again.
    host_draws();
    const Picture expected = Picture(8, 8)
                                 .fill(4, 1, 4, 2, yellow)
                                 .fill(0, 0, 4, 8, red)
                                 .fill(6, 0, 2, 8, blue)
                                 .fill(0, 0, 8, 1, green);
    CHECK_SAME(host_reads(), expected);
    CHECK_SAME(scene.read(), expected);
}

CASE(gl, kakan_works_in_any_state_and_leaves_all_of_it_as_it_was) {
    HostGl::shared();
    prepare_host_quad();
    const GLuint hosts = host_texture(Picture(8, 8, yellow));
    make_a_mess();
    const auto before = whole_state();
    const auto is_intact = [&] {
        CHECK_EQ(GL(GetError)(), GL_NO_ERROR);
        for (const auto& [key, value] : whole_state())
            CHECK_EQ(key + ": " + value, key + ": " + before.at(key));
    };
    CHECK(before.size() > 200);
    {
        Scene scene(8, 8, 0, to_framebuffer);
        const auto own = scene.make_texture(Picture(3, 3, green).fill(0, 0, 3, 1, red)),
                   between = scene.make_target(8, 8), lent = borrow(scene, hosts, 0);
        scene.target(blue, between);
        scene.recorder.set_texture(scene.u_texture, own);
        scene.rect(0, 0, 3, 3, white);
        scene.rect(4, 0, 3, 3, white);
        scene.target(black);
        scene.show(between);
        scene.recorder.set_blend(KAKAN_BLEND_ADD);
        scene.recorder.set_texture(scene.u_texture, lent);
        scene.rect(0, 7, 8, 1, white, -0.5f);
        Picture expected = Picture(8, 8, blue).fill(0, 7, 8, 1, white);
        for (int x : {0, 4}) expected.fill(x, 0, 3, 3, green).fill(x, 0, 3, 1, red);
        CHECK_SAME(scene.frame(), expected, 1);
        is_intact();

        // A cube with mips, drawn with a stencil, a bias and a mask, and read back later.
        auto desc =
            texture_desc(8, 8, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_GENERATE_MIPS);
        desc.kind = KAKAN_TEXTURE_KIND_CUBE;
        const kakan::Texture cube(scene.context, desc),
            stencil = scene.make_target(8, 8, KAKAN_FORMAT_DEPTH_STENCIL);
        const kakan::Texture blocks(scene.context, texture_desc(4, 4, KAKAN_FORMAT_BC4, flat_block(255)));
        const kakan::Shader east =
            sampling(scene, "samplerCube", "textureCube(u_texture, vec3(1.0, 0.0, 0.0))");
        start(scene, target_desc({{cube, 0, 0}}, {stencil, 0, 0}));
        scene.recorder.set_stencil(
            kakan_stencil{KAKAN_STENCIL_TEST_EQUAL, 0, 0, 2, 0, 0, KAKAN_STENCIL_INVERT});
        scene.recorder.set_depth_bias(1, 1), scene.recorder.set_color_mask(KAKAN_KEEP_BLUE);
        sample(scene, {}, blocks, {0, 0, 8, 8});
        scene.rect(0, 0, 8, 8, green);
        scene.target();
        sample(scene, east, cube, {0, 0, 8, 8});
        CHECK_SAME(scene.frame(), Picture(8, 8, red));
        const kakan::Readback later(cube);
        eventually([&] { return scene.context.flush(), later.get().has_value(); });
        CHECK(later.get()->pixels == bytes_of(Picture(8, 8, red).pixels));
        is_intact();
    }
    is_intact();
    // Its objects have gone with the context, and the host's have not.
    for (GLuint name = 1; name < 64; name++) CHECK_EQ(bool(GL(IsTexture)(name)), name == hosts);
}

CASE(gl, compute_copies_queries_and_custom_states_leave_the_hosts_state_as_it_was) {
    if (!HostGl::shared().is_old) {
        GLuint buffer, image;
        GL(GenBuffers)(1, &buffer), GL(BindBuffer)(GL_SHADER_STORAGE_BUFFER, buffer);
        GL(BufferData)(GL_SHADER_STORAGE_BUFFER, 1024, nullptr, GL_STATIC_DRAW);
        GL(BindBufferRange)(GL_SHADER_STORAGE_BUFFER, 1, buffer, 256, 64);
        GL(BindBufferBase)(GL_SHADER_STORAGE_BUFFER, 0, buffer),
            GL(BindBuffer)(GL_DISPATCH_INDIRECT_BUFFER, buffer);
        GL(GenTextures)(1, &image), GL(BindTexture)(GL_TEXTURE_2D, image),
            GL(TexStorage2D)(GL_TEXTURE_2D, 1, GL_R32F, 1, 1);
        GL(BindImageTexture)(0, image, 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32F);
    }
    GL(BlendColor)(0.1f, 0.2f, 0.3f, 0.4f), GL(Enable)(GL_SAMPLE_ALPHA_TO_COVERAGE);
    GL(StencilFuncSeparate)(GL_BACK, GL_LESS, 0, 6),
        GL(StencilOpSeparate)(GL_BACK, GL_INCR, GL_DECR, GL_INVERT);
    make_a_mess();
    const auto before = whole_state();
    Scene scene(8, 8, 0, [](kakan_context_desc& context, kakan_surface_desc& surface) {
        to_framebuffer(context, surface), surface.flags = KAKAN_SURFACE_STENCIL;
    });
    if (scene.has(KAKAN_FEATURE_COMPUTE)) {
        Simulation simulation(scene);
        CHECK_EQ(simulation.frame().at(0, 0), simulation.after(1).at(0, 0));
        CHECK_WORDS(simulation.count, 1);
    }
    const kakan::Query query =
        scene.has(KAKAN_FEATURE_OCCLUSION_QUERIES) ? kakan::Query(scene.context) : kakan::Query();
    const kakan::Texture copied = scene.make_target(8, 8);
    scene.target(blue), scene.recorder.set_query(query);
    kakan_blending scaled{};
    scaled.colors[0].source = scaled.colors[0].source_alpha = KAKAN_FACTOR_CONSTANT;
    scaled.constant[0] = scaled.constant[3] = 1;
    scene.recorder.set_blending(scaled);
    scene.recorder.set_stencil(kakan_stencil{KAKAN_STENCIL_TEST_ALWAYS, 0, 0, 0, 0, 0, 0});
    scene.recorder.set_back_stencil(kakan_stencil{KAKAN_STENCIL_TEST_NOT_EQUAL, 0, 0, 0, 0, 0, 0});
    scene.rect(0, 0, 8, 2, white);
    if (scene.has(KAKAN_FEATURE_WIREFRAME))
        scene.recorder.set_raster(KAKAN_RASTER_WIREFRAME), scene.rect(1, 1, 0, 0, red);
    scene.target(black, copied);
    scene.recorder.copy(with<kakan_copy_desc>([&](auto& d) { d.source = scene.context.surface(); }));
    const Picture expected = Picture(8, 8, blue).fill(0, 0, 8, 2, red);
    CHECK_SAME(scene.frame(), expected);
    CHECK_SAME(scene.read(copied, 8, 8), expected);
    CHECK_EQ(GL(GetError)(), GL_NO_ERROR);
    for (const auto& [key, value] : whole_state()) CHECK_EQ(key + ": " + value, key + ": " + before.at(key));
}

CASE(gl, the_hosts_stencil_reference_lasts_while_gl_would_give_it_as_zero) {
    Scene scene(8, 8, 0, [](kakan_context_desc&, kakan_surface_desc& surface) {
        surface.flags = KAKAN_SURFACE_STENCIL;
    });
    GLuint without_stencil;
    GL(GenFramebuffers)(1, &without_stencil), GL(StencilFunc)(GL_EQUAL, 5, 7);
    for (const uint32_t test : {KAKAN_STENCIL_TEST_OFF, KAKAN_STENCIL_TEST_ALWAYS}) {
        GL(BindFramebuffer)(GL_FRAMEBUFFER, without_stencil);
        scene.target();
        scene.recorder.set_stencil(kakan_stencil{test, 9, 0, 0, 0, 0, 0});
        scene.rect(0, 0, 1, 1, red), scene.frame();
        GLint reference = 0;
        GL(BindFramebuffer)(GL_FRAMEBUFFER, 0), GL(GetIntegerv)(GL_STENCIL_REF, &reference);
        CHECK_EQ(reference, 5);
    }
}

CASE(gl, effects_reach_the_hosts_framebuffer_and_leave_the_depth_there) {
    Scene scene(8, 8, 0, to_framebuffer);
    kakan_target_desc target = target_desc({});
    target.clear_color[3] = 1, target.exposure = -1;
    start(scene, target), scene.rect(0, 0, 8, 2, white);
    scene.target(std::nullopt), scene.rect(0, 0, 2, 8, red, 0.5f), scene.frame();
    CHECK_SAME(host_reads(),
               Picture(8, 8, black).fill(0, 0, 2, 8, red).fill(0, 0, 8, 2, {188, 188, 188, 255}), 1);
    target.flags = 0;
    start(scene, target), scene.rect(0, 0, 8, 2, white), scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNSUPPORTED), "cannot test the depth");
}

CASE(gl, a_read_back_of_the_hosts_framebuffer_starts_before_the_host_has_it_again) {
    Scene scene(8, 8, 0, to_framebuffer);
    scene.target(green), scene.rect(0, 0, 8, 1, red);
    scene.context.submit({scene.recorder});
    const kakan::Readback shot(scene.context.surface());
    CHECK(scene.context.render());
    GL(Clear)(GL_COLOR_BUFFER_BIT);
    eventually([&] { return scene.context.flush(), shot.get().has_value(); });
    CHECK(shot.get()->pixels == bytes_of(Picture(8, 8, green).fill(0, 0, 8, 1, red).pixels));
}

CASE(gl, textures_pass_both_ways_without_a_copy) {
    Scene scene(8, 8, 0, to_framebuffer);
    prepare_host_quad();
    const Picture first_row_red = Picture(8, 8, blue).fill(0, 0, 8, 1, red),
                  last_row_red = Picture(8, 8, blue).fill(0, 7, 8, 1, red);
    const GLuint hosts = host_texture(first_row_red);
    for (uint32_t order : {0, KAKAN_TEXTURE_BOTTOM_UP}) {
        const auto lent = borrow(scene, hosts, order);
        scene.target(black);
        scene.show(lent);
        CHECK_SAME(scene.frame(), order ? last_row_red : first_row_red);
    }

    // The host changes its texture, and kakan draws into it; each sees what the other did.
    const auto lent = borrow(scene, hosts, KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_BOTTOM_UP);
    scene.context.flush();
    const uint64_t uploaded = scene.stats().uploaded_bytes;
    GL(TexSubImage2D)(GL_TEXTURE_2D, 0, 7, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &white);
    scene.target(std::nullopt, lent);
    scene.rect(0, 0, 2, 1, green);
    scene.frame();
    const Picture both = Picture(last_row_red).fill(7, 7, 1, 1, white).fill(0, 0, 2, 1, green);
    host_draws();
    CHECK_SAME(host_reads(), both);
    CHECK_SAME(scene.read(lent, 8, 8), both);
    CHECK_EQ(scene.stats().uploaded_bytes, uploaded);

    const kakan::Texture kakans(
        scene.context, {sizeof(kakan_texture_desc), 8, 8, 0, KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_BOTTOM_UP,
                        0, 0, 0, 0, 0, nullptr, 0, nullptr});
    GL(BindTexture)(GL_TEXTURE_2D, kakans.gl_name());
    scene.target(blue, kakans);
    scene.rect(0, 0, 8, 1, red);
    scene.frame();
    host_draws();
    CHECK_SAME(host_reads(), first_row_red, 1);
}

CASE(gl, kakan_draws_into_a_framebuffer_object_of_the_hosts) {
    HostGl::shared();
    GLuint framebuffer;
    GL(GenFramebuffers)(1, &framebuffer), GL(BindFramebuffer)(GL_FRAMEBUFFER, framebuffer);
    GL(FramebufferTexture2D)(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D,
                             host_texture(Picture(8, 8, red)), 0);
    Scene scene(8, 8, 0, [&](auto& context, auto& surface) {
        to_framebuffer(context, surface), surface.window = framebuffer;
    });
    scene.target(std::nullopt);
    scene.rect(0, 0, 2, 1, green);
    scene.frame();
    CHECK_SAME(host_reads(), Picture(8, 8, red).fill(0, 0, 2, 1, green));
}

CASE(gl, mistakes_with_the_hosts_context_are_named_and_lose_nothing) {
    Scene scene(8, 8, 0, to_framebuffer);
    scene.target(green);
    scene.rect(0, 0, 1, 1, green);
    scene.context.submit({scene.recorder});
    std::thread([&] {
        CHECK_THROWS(scene.context.render(), KAKAN_ERROR_WRONG_THREAD, "not current");
        CHECK_THROWS(Scene(1, 1), KAKAN_ERROR_WRONG_THREAD, "not current");
    }).join();
    CHECK(scene.context.render());
    CHECK_SAME(host_reads(), Picture(8, 8, green));

    CHECK_THROWS(
        Scene(1, 1, 0,
              [](auto& context, auto& surface) { to_framebuffer(context, surface), surface.window = 999; }),
        KAKAN_ERROR_WINDOW, "no framebuffer");
    const uint32_t other_api = HostGl::shared().is_es ? KAKAN_BACKEND_GL21 : KAKAN_BACKEND_GLES2;
    CHECK_THROWS(Scene(1, 1, 0, [&](auto& context, auto&) { context.backend = other_api; }),
                 KAKAN_ERROR_BACKEND_UNAVAILABLE, "wrong kind");
    const auto unknown = borrow(scene, 999, 0),
               bottom_up = borrow(scene, host_texture(Picture(8, 8, red)), KAKAN_TEXTURE_BOTTOM_UP);
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
        "uniform sampler2D u_texture; vec4 at(sampler2D s) { return texture2D(s, vec2(0.0)); }\nvoid main() { gl_FragColor = at(u_texture); }");
    scene.target(black);
    scene.recorder.set_shader(shader);
    scene.show(bottom_up);
    CHECK_SAME(scene.frame(), Picture(8, 8, black));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_INVALID_VALUE), "native is 999");
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_SHADER),
              "line 2: `u_texture` has a bottom-up texture");
}

CASE(gl, draws_that_share_a_state_set_it_once) {
    Scene scene(8, 8);
    const auto texture = scene.make_texture(Picture(1, 1, green));
    const auto changes = [&](int draws) {
        scene.target(black);
        scene.recorder.set_blend(KAKAN_BLEND_ALPHA);
        scene.recorder.set_texture(scene.u_texture, texture);
        for (int i = 0; i < draws; i++) scene.rect(i % 2 ? scene.quad : scene.other, 0, 0, 8, 8, white);
        scene.context.submit({scene.recorder});
        const int before = HostGl::shared().state_changes;
        scene.context.render();
        CHECK_EQ(scene.stats().planned_draws, uint32_t(draws));
        return HostGl::shared().state_changes - before;
    };
    changes(2);
    CHECK(changes(2) > 0);
    CHECK_EQ(changes(200), changes(2));
}

CASE(gl, kakans_own_context_gives_the_hosts_back) {
    HostGl::shared();
    const EGLContext hosts = eglGetCurrentContext();
    Scene scene(2, 2, 0, [](auto& context, auto&) { context.gl = nullptr; });
    scene.target(red);
    scene.rect(0, 0, 1, 1, red);
    CHECK_SAME(scene.frame(), Picture(2, 2, red));
    CHECK(eglGetCurrentContext() == hosts);
    CHECK_THROWS(scene.make_target(1, 1).gl_name(), KAKAN_ERROR_UNSUPPORTED, "host's `gl`");
    CHECK_THROWS(borrow(scene, 1, 0), KAKAN_ERROR_UNSUPPORTED, "host's `gl`");
    GL(ClearColor)(0, 1, 0, 1), GL(Clear)(GL_COLOR_BUFFER_BIT);
    CHECK_SAME(host_reads(), Picture(8, 8, green));
}

CASE(gl, the_host_gets_its_indirect_buffer_back_after_a_multi_draw) {
    Scene scene(8, 1);
    std::vector<kakan::Mesh> meshes;
    for (int x = 0; x < 8; x++)
        meshes.emplace_back(scene.context, flat_mesh_desc(square_at(float(x), 0), square_indices));
    if (!has_multi_draw(scene)) return;
    GLuint buffer = 0;
    GL(GenBuffers)(1, &buffer);
    GL(BindBuffer)(GL_DRAW_INDIRECT_BUFFER, buffer);
    scene.target();
    for (const kakan::Mesh& mesh : meshes) scene.recorder.draw(mesh);
    CHECK_SAME(scene.frame(), Picture(8, 1, white));
    CHECK_EQ(scene.stats().draw_calls, 1);
    GLint bound = 0;
    GL(GetIntegerv)(GL_DRAW_INDIRECT_BUFFER_BINDING, &bound);
    CHECK_EQ(GLuint(bound), buffer);
}
