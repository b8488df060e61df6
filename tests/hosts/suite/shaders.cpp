// Host shaders, vertex layouts and samplers.

#include "harness.hpp"

namespace {

const std::string plain_vertex =
    "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }";
const std::string green_fragment = "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }";

Picture cover(Scene& scene, const kakan::Shader& shader, const std::function<void()>& setup = [] {}) {
    scene.target(black);
    scene.recorder.set_shader(shader);
    setup();
    scene.rect(0, 0, scene.width, scene.height, white);
    return scene.frame();
}

} // namespace

CASE(draws, uniforms_of_every_type_arrive) {
    Scene scene(1, 1);
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; uniform vec2 v2; uniform mat4 m4; varying float v_good;"
        "void main() { gl_Position = kakan_clip(a_position); v_good = float(v2.y == 2.0 && m4[3][1] == 14.0); }",
        "struct Light { vec3 color; float reach; }; uniform Light lights[2];"
        "uniform float f, unset, list[3]; uniform vec3 v3; uniform vec4 v4; uniform mat2 m2; uniform mat3 m3[2];"
        "uniform int i; uniform ivec2 i2; uniform ivec3 i3; uniform ivec4 i4; uniform bool yes; varying float v_good;"
        "void main() { gl_FragColor = vec4(v_good,"
        "  f == 1.0 && unset == 0.0 && list[1] == 2.0 && list[2] == 0.0 && v3.z == 3.0 && v4.w == 4.0 && lights[1].reach == 1.0,"
        "  m2[1][0] == 3.0 && m3[0][2][1] == 8.0 && m3[1][1][0] == 13.0,"
        "  i == 5 && i2.y == -6 && i3.z == 7 && i4.w == 8 && yes); }");
    float floats[18];
    for (int i = 0; i < 18; i++) floats[i] = float(i + 1);
    const int32_t ints[] = {5, -6, 7, 8};
    const auto set = [&](const char* name, uint32_t type, uint32_t count = 1) {
        const bool is_int = type >= KAKAN_UNIFORM_INT && type <= KAKAN_UNIFORM_IVEC4;
        scene.recorder.set_uniform(scene.context.uniform(name), type,
                                   is_int ? static_cast<const void*>(ints) : floats, count);
    };
    CHECK_EQ(cover(scene, shader,
                   [&] {
                       set("f", KAKAN_UNIFORM_FLOAT), set("v2", KAKAN_UNIFORM_VEC2),
                           set("v3", KAKAN_UNIFORM_VEC3), set("v4", KAKAN_UNIFORM_VEC4);
                       set("i", KAKAN_UNIFORM_INT), set("i2", KAKAN_UNIFORM_IVEC2),
                           set("i3", KAKAN_UNIFORM_IVEC3), set("i4", KAKAN_UNIFORM_IVEC4);
                       set("m2", KAKAN_UNIFORM_MAT2), set("m3", KAKAN_UNIFORM_MAT3, 2),
                           set("m4", KAKAN_UNIFORM_MAT4), set("yes", KAKAN_UNIFORM_INT);
                       set("list", KAKAN_UNIFORM_FLOAT, 2), set("lights[1].reach", KAKAN_UNIFORM_FLOAT),
                           set("undeclared", KAKAN_UNIFORM_MAT4);
                       set("unset", KAKAN_UNIFORM_FLOAT), set("unset", KAKAN_UNIFORM_FLOAT, 0);
                   })
                 .at(0, 0),
             white);
    CHECK_EQ(cover(scene, shader).at(0, 0), nothing);
}

CASE(draws, the_prelude_gives_the_standard_matrices_and_a_jobs_values) {
    Scene scene(4, 1);
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; varying vec4 v_color; void main() {"
        "  gl_Position = kakan_projection * kakan_view * kakan_model() * vec4(a_position, 1.0);"
        "  v_color = kakan_value() * kakan_value2() + kakan_value1();"
        "  v_color.a = float(kakan_world(vec3(0.0)).y == 5.0 && kakan_viewport.z == 4.0); }",
        "varying vec4 v_color; void main() { gl_FragColor = v_color; }");
    scene.target(black);
    scene.recorder.set_shader(shader);
    scene.recorder.set_camera(place(0, -5, 1, 1).data(), pixels(4, 1).data());
    scene.recorder.set_matrix(place(0, 5, 1, 1).data());
    const float values[16] = {1, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 9, 9, 9, 9};
    for (uint32_t count = 1; count <= 4; count++) {
        const Matrix transform = place(float(count - 1), 0, 1, 1);
        auto job = kakan::desc<kakan_job_desc>();
        job.visual = scene.quad, job.transform = transform.data(), job.values = values,
        job.value_count = count;
        scene.recorder.new_job(job);
    }
    CHECK_SAME(scene.frame(), Picture(4, 1, magenta).fill(0, 0, 1, 1, black).fill(1, 0, 1, 1, blue));
    CHECK_DRAWS(scene, 1);
}

CASE(draws, fragment_coordinates_derivatives_and_facing_agree_everywhere) {
    Scene scene(4, 4);
    const auto shader = scene.make_shader(
        plain_vertex,
        "void main() { gl_FragColor = vec4(floor(gl_FragCoord.xy) / 255.0, dFdy(gl_FragCoord.y) > 0.5, gl_FrontFacing); }");
    const auto points = scene.make_shader(
        "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); gl_PointSize = 4.0; }",
        "void main() { gl_FragColor = vec4(floor(gl_PointCoord * 4.0) / 255.0, 1.0, 1.0); }");
    const float middle[] = {0.5f, 0.5f};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    const kakan::Mesh point(scene.context, {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_POINTS, 1, 8, 0, 0, 1,
                                            sizeof position, middle, nullptr, &position, nullptr, nullptr});
    const auto texture = scene.make_target(4, 4);
    const kakan::Texture bottom_up(
        scene.context, {sizeof(kakan_texture_desc), 4, 4, 0, KAKAN_TEXTURE_TARGET | KAKAN_TEXTURE_BOTTOM_UP,
                        0, 0, 0, 0, 0, nullptr, 0, nullptr});
    Picture expected(4, 4);
    for (int i = 0; i < 16; i++) expected.pixels[size_t(i)] = {uint8_t(i % 4), uint8_t(i / 4), 255, 255};
    for (bool as_point : {false, true}) {
        for (kakan_texture color : {kakan_texture{}, texture.handle(), bottom_up.handle()}) {
            scene.target(black, color);
            scene.recorder.set_shader(as_point ? points : shader);
            scene.rect(as_point ? point : scene.quad, 0, 0, 4, 4, white);
        }
        CHECK_SAME(scene.frame(), expected);
        CHECK_SAME(scene.read(texture, 4, 4), expected);
        CHECK_SAME(scene.read(bottom_up, 4, 4), expected);
    }
}

CASE(draws, sources_as_people_save_them_compile) {
    Scene scene(1, 1);
    const auto texture = scene.make_texture(Picture(1, 1, green));
    for (const char* head :
         {"", "#version 120\r\n", "\xEF\xBB\xBF#version 100\r\nprecision mediump float;\r\n",
          "// \xCF\xF0\xE8\xE2\xE5\xF2\r\n#ifdef GL_ES\r\nprecision highp float;\r\n#endif\r\n"
          "#extension GL_OES_standard_derivatives : enable\r\n",
          "#if !defined(GL_ES) && !defined(lowp)\r\n#define lowp\r\n#define highp\r\n#endif\r\n"}) {
        const auto shader = scene.make_shader(
            text(
                head,
                "attribute highp vec3 a_position; attribute vec4 a_unused; varying vec2 v_unread; varying lowp vec2 sample;\r\n"
                "void main(void) { gl_Position = kakan_clip(a_position); v_unread = sample = a_position.xy; }"),
            text(
                head,
                "uniform sampler2D texture, unused; varying lowp vec2 sample; varying vec3 v_unwritten;\r\n"
                "float round(float x) { return floor(x + 0.5); }\r\n"
                "void main() { vec4 buffer = texture2D(texture, sample); gl_FragData[0] = buffer * round(0.7); } // the end"));
        CHECK_EQ(cover(scene, shader,
                       [&] { scene.recorder.set_texture(scene.context.uniform("texture"), texture); })
                     .at(0, 0),
                 green);
    }
}

CASE(draws, stages_link_however_they_qualify_what_they_share) {
    Scene scene(1, 1);
    const auto shader = scene.make_shader(
        "#define MEDIUM mediump\nstruct Sun { lowp vec4 color; }; struct Sky { Sun sun; }; uniform Sky u_sky;"
        "uniform mediump vec4 u_a; uniform MEDIUM int u_b; attribute vec3 a_position; invariant varying vec4 v;"
        "void main() { gl_Position = kakan_clip(a_position); v = u_a + float(u_b) + u_sky.sun.color; }",
        "precision mediump float; struct Sun { vec4 color; }; struct Sky { Sun sun; }; uniform Sky u_sky;"
        "uniform vec4 u_a; uniform int u_b; invariant varying vec4 v;"
        "void main() { gl_FragColor = v + u_a + float(u_b) + u_sky.sun.color; }");
    const auto set = [&] {
        scene.recorder.set_uniform(scene.context.uniform("u_a"), KAKAN_UNIFORM_VEC4, green.floats().data());
    };
    CHECK_EQ(cover(scene, shader, set).at(0, 0), green);
}

CASE(draws, a_broken_shader_names_the_hosts_line_and_drops_only_its_own_jobs) {
    Scene scene(2, 1);
    const struct {
        std::string vertex, fragment, message;
    } mistakes[] = {
        {plain_vertex, "#version 120\n/* two\nlines */\nvoid main() {\n  gl_FragColor = oops;\n}",
         "fragment_source, line 5"},
        {"\nvoid main() {\n  gl_Position = vec4(1.0)\n}", green_fragment, "vertex_source, line 4"},
        {plain_vertex, "\nuniform float u_gain = sin(1.0);\n" + green_fragment,
         "line 2: a uniform with an initialiser must"},
        {plain_vertex, "varying vec4 v_lost; void main() { gl_FragColor = v_lost; }", "v_lost"},
        {plain_vertex, "", "fragment_source, line 1: it ends with no function `main`"},
    };
    for (const auto& mistake : mistakes) {
        const auto shader = scene.make_shader(mistake.vertex, mistake.fragment, "water");
        CHECK_EQ(shader.state(), KAKAN_RESOURCE_PENDING);
        for (int frame = 0; frame < 2; frame++) {
            scene.target(black);
            scene.rect(0, 0, 1, 1, green);
            scene.recorder.set_shader(shader);
            scene.rect(1, 0, 1, 1, red);
            CHECK_SAME(scene.frame(), Picture(2, 1, black).fill(0, 0, 1, 1, green));
            CHECK_EQ(scene.stats().dropped_jobs, 1);
        }
        CHECK_EQ(shader.state(), KAKAN_RESOURCE_FAILED);
        CHECK_EQ(kakan_visual_check(shader), KAKAN_ERROR_SHADER);
        CHECK_HAS(kakan_error_message(), mistake.message);
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_SHADER), "shader \"water\"");
        // Once, though two frames dropped the job.
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_RESOURCE_FAILED),
                  "shader \"water\"");
    }
}

CASE(draws, a_state_or_mesh_that_does_not_fit_the_shader_is_named) {
    Scene scene(1, 1);
    const auto shader = scene.make_shader(
        plain_vertex,
        "uniform sampler2D u_sky; uniform vec4 u_fog; void main() { gl_FragColor = texture2D(u_sky, vec2(0.5)) + u_fog; }",
        "sky");
    const auto texture = scene.make_texture(Picture(1, 1, green));
    const auto bind = [&] { scene.recorder.set_texture(scene.context.uniform("u_sky"), texture); };
    CHECK_EQ(cover(scene, shader).at(0, 0), black);
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_MISSING_TEXTURE),
              "shader \"sky\": it samples `u_sky`");
    cover(scene, shader, [&] {
        bind(), scene.recorder.set_uniform(scene.context.uniform("u_fog"), KAKAN_UNIFORM_VEC3,
                                           red.floats().data());
    });
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE),
              "`u_fog` as vec4, but is given a vec3");
    cover(scene,
          scene.make_shader("attribute vec4 a_wind; void main() { gl_Position = a_wind; }", green_fragment));
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_MISSING_ATTRIBUTE), "`a_wind`");
    CHECK_EQ(cover(scene, shader, bind).at(0, 0), green);
}

CASE(draws, components_select_the_built_in_shaders_variant) {
    Scene scene(5, 1);
    struct Vertex {
        uint8_t color[4];
        float position[2];
        int16_t normal[4];
    } vertices[4];
    for (int i = 0; i < 4; i++)
        vertices[i] = {{255, 255, 0, 255}, {float(i / 2), float(i % 2)}, {0, -32767, 0, 0}};
    const kakan_attribute attributes[] = {{"a_color", KAKAN_ATTRIBUTE_UNORM8X4, 0},
                                          {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 4},
                                          {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 4},
                                          {"a_normal", KAKAN_ATTRIBUTE_SNORM16X4, 12}};
    const kakan::Mesh mesh(
        scene.context, {sizeof(kakan_mesh_desc), KAKAN_TOPOLOGY_TRIANGLE_STRIP, 4, sizeof(Vertex), 0, 0, 4,
                        sizeof(kakan_attribute), vertices, nullptr, attributes, nullptr, nullptr});
    const auto texture = scene.make_texture(Picture(1, 1, magenta));
    scene.target(black);
    scene.recorder.set_texture(scene.u_texture, texture);
    auto desc = kakan::desc<kakan_state_desc>();
    desc.fields = KAKAN_FIELD_COMPONENTS;
    int x = 0;
    for (uint32_t components :
         {KAKAN_COMPONENT_POSITION, KAKAN_COMPONENT_COLOR, KAKAN_COMPONENT_TEXCOORD | KAKAN_COMPONENT_TEXTURE,
          KAKAN_COMPONENT_NORMAL, KAKAN_COMPONENTS_ALL}) {
        desc.components = components;
        scene.recorder.new_state(desc);
        scene.rect(mesh, x++, 0, 1, 1, white);
    }
    Picture expected(5, 1);
    // A face that looks straight down gets 0.65 - 0.35 * 0.8 of the light.
    expected.pixels = {white, yellow, magenta, {94, 94, 94, 255}, {94, 0, 0, 255}};
    CHECK_SAME(scene.frame(), expected, 1);
}

CASE(draws, every_attribute_format_and_wide_indices_are_read) {
    Scene scene(1, 1);
    struct Vertex {
        float position[3], one, four[4];
        int8_t snorm8[4];
        uint16_t unorm16[4];
        int16_t snorm16[2];
    };
    std::vector<Vertex> vertices(70003);
    for (size_t i = 0; i < 3; i++)
        vertices[70000 + i] = {{float(i / 2 * 3), float(i % 2 * 3), 0},
                               0.2f,
                               {0, 0, 0, 0.4f},
                               {0, 0, -127, 0},
                               {0, 13107, 0, 65535},
                               {0, -32767}};
    const uint32_t indices[] = {70000, 70001, 70002};
    const auto shader = scene.make_shader(
        "attribute vec3 a_position; attribute vec4 a_it; varying vec4 v; void main() { gl_Position = kakan_clip(a_position); v = abs(a_it); }",
        "varying vec4 v; void main() { gl_FragColor = v; }");
    const struct {
        uint32_t format, offset;
        Color expected;
    } formats[] = {
        {KAKAN_ATTRIBUTE_FLOAT, offsetof(Vertex, one), {51, 0, 0, 255}},
        {KAKAN_ATTRIBUTE_FLOAT4, offsetof(Vertex, four), {0, 0, 0, 102}},
        {KAKAN_ATTRIBUTE_SNORM8X4, offsetof(Vertex, snorm8), {0, 0, 255, 0}},
        {KAKAN_ATTRIBUTE_UNORM16X2, offsetof(Vertex, unorm16), {0, 51, 0, 255}},
        {KAKAN_ATTRIBUTE_UNORM16X4, offsetof(Vertex, unorm16), {0, 51, 0, 255}},
        {KAKAN_ATTRIBUTE_SNORM16X2, offsetof(Vertex, snorm16), green},
    };
    for (const auto& each : formats) {
        const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                              {"a_it", each.format, each.offset}};
        const kakan::Mesh mesh(
            scene.context,
            {sizeof(kakan_mesh_desc), 0, uint32_t(vertices.size()), sizeof(Vertex), 3, KAKAN_INDEX_UINT32, 2,
             sizeof(kakan_attribute), vertices.data(), indices, attributes, nullptr, nullptr});
        scene.target(red);
        scene.recorder.set_shader(shader);
        scene.rect(mesh, 0, 0, 1, 1, white);
        CHECK_NEAR(scene.frame().at(0, 0), each.expected);
    }
}

CASE(draws, each_sampler_has_its_own_filter_and_wrap) {
    Scene scene(1, 1);
    const Picture ramp = Picture(4, 1, black).fill(3, 0, 1, 1, white).fill(1, 0, 1, 1, {51, 51, 51, 255});
    const kakan::Texture copies[] = {scene.make_texture(ramp), scene.make_texture(ramp),
                                     scene.make_texture(ramp), scene.make_texture(ramp)};
    const auto shader = scene.make_shader(
        plain_vertex,
        "uniform sampler2D a, b, c, d; void main() { vec2 past = vec2(1.375, 0.5);"
        "gl_FragColor = vec4(texture2D(a, past).r, texture2D(b, past).r, texture2D(c, past).r, texture2D(d, vec2(0.75, 0.5)).r); }");
    const auto sample = [&](uint32_t first, uint32_t step) {
        return cover(scene, shader,
                     [&] {
                         uint32_t wrap = KAKAN_WRAP_CLAMP;
                         for (const char* name : {"a", "b", "c"}) {
                             const kakan_sampler_desc sampler = {
                                 sizeof sampler, 0, KAKAN_FILTER_NEAREST, wrap, 0, 0, 0, 0, 0};
                             scene.recorder.set_texture(scene.context.uniform(name),
                                                        copies[(first + step * wrap++) % 4], &sampler);
                         }
                         scene.recorder.set_texture(scene.context.uniform("d"),
                                                    copies[(first + step * 3) % 4]);
                     })
            .at(0, 0);
    };
    const Color expected = {255, 51, 0, 128};
    CHECK_NEAR(sample(0, 1), expected);
    CHECK_NEAR(sample(1, 1), expected);
    // One texture for all four.
    CHECK_NEAR(sample(0, 0), scene.has(KAKAN_FEATURE_SEPARATE_SAMPLERS) ? expected : black);
    if (!scene.has(KAKAN_FEATURE_SEPARATE_SAMPLERS))
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNSUPPORTED),
                  "KAKAN_FEATURE_SEPARATE_SAMPLERS");
}

CASE(draws, a_texture_of_any_size_repeats_or_is_refused_by_name) {
    Scene scene(1, 1);
    const auto texture = scene.make_texture(Picture(3, 1, red).fill(0, 0, 1, 1, green));
    const auto shader = scene.make_shader(
        plain_vertex,
        "uniform sampler2D u_texture; void main() { gl_FragColor = texture2D(u_texture, vec2(1.1, 0.5)); }");
    const kakan_sampler_desc sampler = {
        sizeof sampler, 0, KAKAN_FILTER_NEAREST, KAKAN_WRAP_REPEAT, 0, 0, 0, 0, 0};
    const bool can = scene.has(KAKAN_FEATURE_NPOT_WRAP);
    CHECK_EQ(cover(scene, shader, [&] { scene.recorder.set_texture(scene.u_texture, texture, &sampler); })
                 .at(0, 0),
             can ? green : black);
    if (!can)
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNSUPPORTED),
                  "KAKAN_FEATURE_NPOT_WRAP");
}

CASE(draws, lines_are_drawn_and_an_empty_mesh_is_no_error) {
    Scene scene(4, 4);
    const float ends[] = {-1, 1.5f, 5, 1.5f};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
    kakan_mesh_desc desc = {sizeof desc, KAKAN_TOPOLOGY_LINES, 2,    8,       0,         0,
                            1,           sizeof position,      ends, nullptr, &position, nullptr,
                            nullptr};
    const kakan::Mesh line(scene.context, desc);
    desc.vertex_count = 0;
    const kakan::Mesh empty(scene.context, desc);
    scene.target(black);
    scene.recorder.draw(empty);
    scene.recorder.draw(line);
    CHECK_SAME(scene.frame(), Picture(4, 4, black).fill(0, 1, 4, 1, white));
}

CASE(draws, thousands_of_states_with_their_own_uniforms_and_textures) {
    Scene scene(60, 50);
    const auto shader = scene.make_shader(
        plain_vertex,
        "uniform sampler2D u_texture; uniform vec4 u_add; void main() { gl_FragColor = texture2D(u_texture, vec2(0.5)) + u_add; }");
    const kakan::Texture textures[] = {scene.make_texture(Picture(1, 1, black)),
                                       scene.make_texture(Picture(1, 1, blue))};
    Picture expected(60, 50);
    scene.target(black);
    scene.recorder.set_shader(shader);
    for (int i = 0; i < 3000; i++) {
        const Color add = {uint8_t(i % 60), uint8_t(i / 60), 0, 0};
        scene.recorder.set_texture(scene.u_texture, textures[i % 2]);
        scene.recorder.set_uniform(scene.context.uniform("u_add"), KAKAN_UNIFORM_VEC4, add.floats().data());
        scene.rect(add.r, add.g, 1, 1, white);
        expected.at(add.r, add.g) = {add.r, add.g, uint8_t(i % 2 * 255), 255};
    }
    CHECK_SAME(scene.frame(), expected);
}
