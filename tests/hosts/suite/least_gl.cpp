// Drivers that keep to the least that the specifications allow. Mesa poses as them, through the loader.

#include <filesystem>

#include "host_gl.hpp"
#include "lighting.hpp"
#include "world.hpp"

namespace {

int count_of(const std::string& whole, const std::string& part) {
    int count = 0;
    for (size_t at = 0; (at = whole.find(part, at)) != std::string::npos; at++) count++;
    return count;
}

// Each stage that is compiled is also written to the folder `stages`. ES 2.0 gets no highp in fragments.
void record_stages() {
    std::filesystem::remove_all("stages"), std::filesystem::create_directory("stages");
    STAND_IN(ShaderSource, [](GLuint shader, GLsizei, const GLchar* const* parts, const GLint* lengths) {
        std::string source(parts[0], size_t(lengths[0]));
        for (size_t at; (at = source.find("GL_FRAGMENT_PRECISION_HIGH")) != std::string::npos;)
            source[at] = 'X';
        GLint kind = 0;
        GL(GetShaderiv)(shader, GL_SHADER_TYPE, &kind);
        write_file(text("stages/", count_files("stages"), kind == GL_VERTEX_SHADER ? ".vert" : ".frag"),
                   source);
        const GLchar* start = source.c_str();
        GL(ShaderSource)(shader, 1, &start, nullptr);
    });
}

// Has the reference compiler check them, with only the loops and indices that GLSL ES 1.00 promises.
void check_stages() {
    CHECK(count_files("stages") > 0);
    const char* strict = "glslangValidator -c | sed -E 's/^([a-z][A-Za-z]*) 1$/\\1 0/' > least.conf && "
                         "grep -q 'whileLoops 0' least.conf && "
                         "glslangValidator --quiet least.conf stages/*";
    CHECK_EQ(std::system(backend == KAKAN_BACKEND_GLES2 ? strict : "glslangValidator --quiet stages/*"), 0);
    if (backend == KAKAN_BACKEND_GLES2)
        CHECK_EQ(std::system("glslangValidator -E stages/*.frag > fragments && ! grep highp fragments"), 0);
}

// To the least that any tier allows.
void lower_limits() {
    STAND_IN(GetIntegerv, [](GLenum name, GLint* value) {
        static const std::map<GLenum, GLint> least = {
            {GL_MAX_VERTEX_ATTRIBS, 8},        {GL_MAX_VERTEX_UNIFORM_VECTORS, 128},
            {GL_MAX_TEXTURE_IMAGE_UNITS, 8},   {GL_MAX_VERTEX_UNIFORM_COMPONENTS, 512},
            {GL_MAX_DRAW_BUFFERS, 4},          {GL_MAX_COLOR_ATTACHMENTS, 1},
            {GL_MAX_CUBE_MAP_TEXTURE_SIZE, 16}};
        GL(GetIntegerv)(name, value);
        if (least.count(name)) *value = least.at(name);
    });
}

void pose_as_es2_with(const char* extension) {
    static const char* named;
    named = extension;
    STAND_IN(GetString, [](GLenum name) {
        return reinterpret_cast<const GLubyte*>(name == GL_EXTENSIONS ? named : "OpenGL ES 2.0");
    });
}

// Fails for a program that is over the least limits. It counts generously: whole vectors for each
// variable, all uniforms for the vertex stage, and the varyings under every `#if`.
void check_size(GLuint program) {
    GLuint shaders[2];
    GLint count = 0;
    GL(GetAttachedShaders)(program, 2, nullptr, shaders);
    GL(GetProgramiv)(program, GL_ACTIVE_UNIFORMS, &count);
    for (const GLuint shader : shaders) {
        std::string source(1 << 16, 0);
        GLint kind = 0, vectors = 0, samplers = 0;
        GL(GetShaderiv)(shader, GL_SHADER_TYPE, &kind);
        GL(GetShaderSource)(shader, GLsizei(source.size()), nullptr, source.data());
        source.erase(0, source.find("#line"));
        for (GLint index = 0; index < count; index++) {
            char name[64];
            GLint size = 0;
            GLenum type = 0;
            GL(GetActiveUniform)(program, GLuint(index), sizeof name, nullptr, &size, &type, name);
            const bool is_named = count_of(source, std::string(name, std::strcspn(name, "["))) > 0;
            if (type == GL_SAMPLER_2D)
                samplers += is_named;
            else if (is_named || kind == GL_VERTEX_SHADER)
                vectors += size * (type == GL_FLOAT_MAT4 ? 4 : 1);
        }
        CHECK(kind == GL_VERTEX_SHADER ? vectors <= 128 && samplers == 0 : vectors <= 16 && samplers <= 8);
        CHECK(count_of(source, "varying ") <= 8);
    }
}

// A square from -1 to 1 that faces +Z, with every component.
kakan::Mesh full_mesh(Scene& scene) {
    std::vector<float> vertices;
    for (const int corner : {0, 1, 2, 2, 1, 3}) {
        const float u = float(corner / 2), v = float(corner % 2);
        vertices.insert(vertices.end(), {u * 2 - 1, 1 - v * 2, 0, 0, 0, 1, u, v, 1, 1, 1, 1});
    }
    const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                          {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, 12},
                                          {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 24},
                                          {"a_color", KAKAN_ATTRIBUTE_FLOAT4, 32}};
    auto desc = kakan::desc<kakan_mesh_desc>();
    desc.vertices = vertices.data(), desc.vertex_count = 6, desc.vertex_stride = 48;
    desc.attributes = attributes, desc.attribute_count = 4, desc.attribute_stride = sizeof *attributes;
    return {scene.context, desc};
}

// Each with all that it can have, in a frame of its own that drops no job.
void draw_built_ins(Scene& scene) {
    const kakan::Texture texture = scene.make_texture(Picture(4, 4, white));
    const kakan::Mesh mesh = full_mesh(scene);
    const auto frame = [&](const std::function<void()>& record) {
        const long before = count_files("stages");
        scene.target(), scene.recorder.set_texture(scene.u_texture, texture);
        record(), scene.frame();
        CHECK(count_files("stages") > before && scene.stats().dropped_jobs == 0);
    };
    frame([&] { scene.recorder.draw(mesh), scene.recorder.draw(mesh); });
    frame([&] { scene.recorder.text({sizeof(kakan_text_desc), 0, 0, 0, 0, 0, nullptr, nullptr, "Hi"}); });
    auto material = kakan::desc<kakan_material>();
    for (const kakan_texture normals : {kakan_texture{}, texture.handle()})
        frame([&] {
            material.texture = texture, material.normals = normals;
            scene.recorder.set_material(material), scene.recorder.draw(mesh);
        });

    // Instances take four of the eight attributes.
    Gltf file;
    const std::string square =
        file.square(0, scene.merges() ? "" : ",'COLOR_0':" + file.same({1.f, 1.f, 1.f}));
    const kakan::Model model =
        file.load(scene, text(list("meshes", {mesh_of(square)}), ",'nodes':[{'mesh':0}],",
                              list("materials", {with_every_map(!scene.merges())}), ",",
                              textures_of(std::vector(5, Picture(1, 1)))));
    frame([&] { scene.recorder.draw(model); });

    const uint32_t kinds[] = {1};
    const kakan_tile_atlas atlas = {sizeof atlas, 4, 4, 2, 2, 0, 0, 0, 0, 0, nullptr};
    auto style = kakan::desc<kakan_tile_style>();
    auto tiles = kakan::desc<kakan_tilemap_desc>();
    tiles.width = tiles.height = 1, tiles.kinds = kinds, tiles.style = &style;
    for (int variant = 0; variant < 4; variant++) {
        style.atlas = variant % 2 ? &atlas : nullptr, style.flags = variant / 2 ? KAKAN_TILE_STYLE_FLAT : 0;
        const kakan::Tilemap map(scene.context, tiles);
        frame([&] {
            scene.recorder.set_texture(scene.context.uniform("u_tile_atlas"), texture);
            scene.recorder.draw(map);
        });
    }

    kakan::World world(scene.context, world_desc(10, rings({0})));
    const std::vector<Matrix> places{place(4, 0, 1, 1, 0)};
    const std::vector<std::array<float, 4>> colors{red.floats()};
    const kakan_instances_desc instances = instances_desc(mesh, places, colors);
    const kakan_props props{{}, {}, 4, 0, &instances, 0};
    auto cell = cell_desc();
    cell.props = &props, cell.props_count = 1, cell.props_stride = sizeof props;
    const kakan_place eye = world.observe({{}, 5, 5, 9});
    serve(world, [&](auto& request) { answer_hills(request, {}, cell); });
    frame([&] { view(scene, world, eye, 0, 0.6f); });
    kakan_terrain_layer layer{};
    auto look = kakan::desc<kakan_world_look>();
    layer.texture = layer.normals = texture;
    look.layers = &layer, look.layer_count = 1, look.layer_stride = sizeof layer;
    world.set_look(look);
    frame([&] { view(scene, world, eye, 0, 0.6f); });
}

} // namespace

CASE(gl, built_in_shaders_fit_the_least_limits_and_pass_the_reference_compiler) {
    record_stages();
    // Drawing would take most of the time, and other cases check the pictures.
    for (const char* draw : {"glDrawArrays", "glDrawElements"})
        for (const char* suffix : {"", "Instanced", "InstancedARB"})
            HostGl::shared().stand_ins[text(draw, suffix)] = reinterpret_cast<void*>(+[] {});
    {
        // With the least limits, the CPU skins.
        Scene scene(8, 8);
        const kakan::Model model(scene.context, Arm().desc());
        const kakan::Figure figure(model);
        scene.target(), scene.recorder.draw(figure), scene.frame();
        CHECK(model.info().gpu_skinning);
    }
    lower_limits();
    STAND_IN(LinkProgram, [](GLuint program) { GL(LinkProgram)(program), check_size(program); });
    Scene scene(8, 8);
    CHECK(scene.context.info().max_attributes == 8 && scene.context.info().max_colors == 1);
    draw_built_ins(scene);
    check_stages();
}

CASE(gl, lit_shaders_pass_the_reference_compiler_and_leave_out_by_name_what_a_device_has_no_room_for) {
    record_stages();
    lower_limits();
    Scene scene(64, 64);
    const Squares squares(scene);
    const kakan::Texture texture = scene.make_texture(Picture(2, 2, white));
    const std::vector<kakan_lamp> lamps{{KAKAN_LAMP_SHADOWS, {8, 4, 8}, {1, 1, 1}, 9, {0, -1, 0}, 0, 1}};
    kakan_light light =
        with_lamps(white_light({-1, 1, 0}, 1, 0.1f, KAKAN_LIGHT_SHADOWS | KAKAN_LIGHT_BACKGROUND), lamps);
    light.sky_picture = texture, light.shadow_size = 128;
    kakan_target_desc target = target_desc({});
    target.flags |= KAKAN_TARGET_FXAA, target.bloom = 1;
    scene.recorder.new_target(target), look_from_above(scene), scene.recorder.set_light(light);
    for (const char* kind : {"mesh", "material", "model", "tile"})
        squares.kinds.at(kind)(slab(0, 0, 0, 16, 16));
    scene.frame();
    CHECK_EQ(scene.stats().dropped_jobs, 0);
    check_stages();

    // The layers of this terrain take all eight samplers.
    kakan::World world(scene.context, world_desc(16, rings({0})));
    kakan_terrain_layer layer{};
    layer.texture = layer.normals = texture;
    auto look = kakan::desc<kakan_world_look>();
    look.layers = &layer, look.layer_count = 1, look.layer_stride = sizeof layer;
    world.set_look(look), world.observe({{}, 8, 0, 8});
    serve(world,
          [](auto& request) { answer_with(request, heights_of(2, [](double, double) { return 0; })); });
    for (int frame = 0; frame < 2; frame++) {
        from_above(scene, light), scene.recorder.draw(world),
            squares.kinds.at("mesh")(slab(-30, 30, 0, 4, 16));
        const Picture picture = scene.frame();
        CHECK(picture.at(56, 4).r > picture.at(4, 4).r + 80);
    }
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_WARNING, KAKAN_ERROR_LIMIT), "gets no normal maps");
}

CASE(gl, a_hosts_shader_is_valid_where_fragments_have_no_highp_and_vertices_no_textures) {
    record_stages();
    Scene scene(1, 1);
    const std::string both = "struct Sun { vec4 color; }; uniform Sun u_sun; uniform highp vec4 u_add;"
                             "invariant varying highp vec4 v;\n";
    const kakan::Shader shader = scene.make_shader(
        both +
            "attribute vec3 a_position;"
            "void main() { gl_Position = kakan_clip(a_position) * kakan_viewport.z; v = u_sun.color + u_add; }",
        both +
            "uniform sampler2D u_texture; void main() {"
            "gl_FragColor = v + u_sun.color + u_add + texture2D(u_texture, gl_FragCoord.xy) * kakan_viewport.z; }");
    const kakan::Texture texture(
        scene.context, texture_desc(1, 1, KAKAN_FORMAT_RGBA8, {0, 255, 0, 255}, KAKAN_TEXTURE_BOTTOM_UP));
    scene.target(), sample(scene, shader, texture, {0, 0, 1, 1});
    CHECK_EQ(scene.frame().at(0, 0), green);
    check_stages();
    CHECK_EQ(std::system("! grep sampler2D stages/*.vert"), 0);
}

// llvmpipe works out `mediump` in half precision.
CASE(gl, a_warm_up_links_the_programs_for_one_instance_and_for_several) {
    record_stages();
    Scene scene(2, 1);
    auto desc = kakan::desc<kakan_target_desc>();
    desc.flags = KAKAN_TARGET_WARM_UP;
    scene.recorder.new_target(desc), scene.rect(0, 0, 1, 1, red), scene.rect(1, 0, 1, 1, red);
    CHECK_SAME(scene.frame(), Picture(2, 1));
    const long stages = count_files("stages");
    scene.target(), scene.rect(0, 0, 2, 1, green);
    CHECK_SAME(scene.frame(), Picture(2, 1, green));
    CHECK_EQ(count_files("stages"), stages);
}

CASE(gles2, the_lit_material_is_right_in_half_precision) {
    const auto pictures = [] {
        Scene scene(16, 16);
        const kakan::Mesh mesh = full_mesh(scene);
        const kakan::Texture normals = scene.make_texture(Picture(1, 1, {160, 128, 0, 255}));
        auto material = kakan::desc<kakan_material>();
        std::vector<Picture> all;
        for (const auto& [size, roughness, bumps] : {std::tuple(1000.0f, 0.6f, kakan_texture{}),
                                                     {1.0f, 0.15f, kakan_texture{}},
                                                     {0.001f, 0.6f, normals.handle()}}) {
            const float color[] = {0.6f, 0.4f, 0.2f, 1};
            material.roughness = roughness, material.normals = bumps;
            scene.target();
            scene.recorder.set_camera(nullptr, perspective(0.125f, size, size * 16).data());
            scene.recorder.set_light(white_light({0, 0, 1}, 0.1f));
            scene.recorder.set_material(material);
            scene.recorder.draw(mesh, place(0, 0, size, size, size * -8).data(), color);
            all.push_back(scene.frame());
        }
        return all;
    };
    const std::vector<Picture> full = pictures();
    record_stages();
    const std::vector<Picture> half = pictures();
    for (size_t i = 0; i < full.size(); i++) {
        CHECK_EQ(full[i].count(black), 0);
        CHECK_SAME(half[i], full[i], 3);
    }
}

CASE(gl, a_texture_that_the_driver_refuses_is_named_and_an_earlier_error_fails_no_other) {
    lower_limits();
    // Any call that GL refuses will do.
    STAND_IN(TexImage2D, [](GLenum target, GLint mip, GLint internal, GLsizei width, GLsizei height, GLint,
                            GLenum format, GLenum type, const void* pixels) {
        GL(TexImage2D)(target, mip, internal, width, height, width == 5 ? -1 : 0, format, type, pixels);
    });
    STAND_IN(GenerateMipmap, [](GLenum) { GL(Enable)(0); });
    HostGl::shared().stand_ins["glGenerateMipmapEXT"] = HostGl::shared().stand_ins["glGenerateMipmap"];
    Scene scene(1, 1);
    auto desc = texture_desc(32, 32, KAKAN_FORMAT_RGBA8);
    desc.kind = KAKAN_TEXTURE_KIND_CUBE;
    const kakan::Texture cube(scene.context, desc),
        refused = scene.make_texture(Picture(5, 1)),
        halved(scene.context, texture_desc(2, 2, KAKAN_FORMAT_RGBA8, {}, KAKAN_TEXTURE_GENERATE_MIPS)),
        next = scene.make_texture(Picture(1, 1, green));
    scene.target(), scene.show(next);
    CHECK_EQ(scene.frame().at(0, 0), green);
    std::string faults;
    for (const kakan_event& fault : scene.take_faults()) faults += text(fault.message, "\n");
    CHECK_HAS(faults, "side of 32 is over this device's limit of 16");
    CHECK_HAS(faults, "refuses 5x1 of");
    CHECK_HAS(faults, "0x0500");
}

CASE(gl, a_loader_that_lacks_functions_is_named_and_one_that_invents_them_is_not_believed) {
    HostGl& host = HostGl::shared();
    host.stand_ins["glUseProgram"] = nullptr;
    CHECK_THROWS(Scene(1, 1), KAKAN_ERROR_BACKEND_UNAVAILABLE, "the loader has no glUseProgram");
    host.stand_ins = {{"glDrawElementsInstancedARB", nullptr}};
    // The headers of desktop GL do not list all that its extensions bring.
    if (host.is_es) host.unknown = reinterpret_cast<void*>(+[] { CHECK(!"a function that GL lacks"); });
    Scene scene(1, 1);
    scene.target(black, {}, "labelled"), scene.rect(0, 0, 1, 1, green);
    CHECK_EQ(scene.frame().at(0, 0), green);
}

CASE(gles2, shadow_samplers_that_are_named_but_refused_are_not_offered) {
    pose_as_es2_with("GL_EXT_shadow_samplers");
    STAND_IN(TexParameteri, [](GLenum target, GLenum name, GLint value) {
        GL(TexParameteri)(target, name == GL_TEXTURE_COMPARE_MODE ? 0 : name, value);
    });
    Scene scene(1, 1);
    scene.target(), scene.rect(0, 0, 1, 1, green);
    CHECK(scene.frame().at(0, 0) == green && !scene.has(KAKAN_FEATURE_SHADOW_SAMPLERS));
}

CASE(gles2, an_srgb_targets_previous_frame_needs_no_copy_by_the_driver) {
    pose_as_es2_with("GL_EXT_sRGB");
    // Mesa has only ES 3.0's name for the format.
    STAND_IN(TexImage2D, [](GLenum target, GLint mip, GLint internal, GLsizei width, GLsizei height, GLint,
                            GLenum, GLenum type, const void* pixels) {
        internal = internal == GL_SRGB_ALPHA ? GL_SRGB8_ALPHA8 : internal;
        GL(TexImage2D)(target, mip, internal, width, height, 0, GL_RGBA, type, pixels);
    });
    STAND_IN(CopyTexSubImage2D, [](auto...) { CHECK(!"a copy that ES 2.0 need not make"); });
    Scene scene(2, 2);
    for (const uint32_t order : {0, KAKAN_TEXTURE_BOTTOM_UP}) {
        const kakan::Texture target(
            scene.context, texture_desc(2, 2, KAKAN_FORMAT_RGBA8_SRGB, {}, KAKAN_TEXTURE_TARGET | order));
        scene.target(blue, target), scene.rect(0, 0, 2, 1, {128, 0, 0, 64}), scene.frame();
        scene.target(black, target), scene.show(target, white, KAKAN_SAMPLER_PREVIOUS_FRAME), scene.frame();
        CHECK_SAME(scene.read(target, 2, 2), Picture(2, 2, blue).fill(0, 0, 2, 1, {188, 0, 0, 64}), 1);
    }
}

CASE(gl21, the_hosts_fixed_function_arrays_are_off_while_kakan_draws) {
    static int draws;
    static const auto count_arrays = [] {
        GLint unit = 0;
        GL(GetIntegerv)(GL_CLIENT_ACTIVE_TEXTURE, &unit), GL(ClientActiveTexture)(GL_TEXTURE2);
        const int count = GL(IsEnabled)(GL_COLOR_ARRAY) + GL(IsEnabled)(GL_TEXTURE_COORD_ARRAY);
        return GL(ClientActiveTexture)(GLenum(unit)), count;
    };
    STAND_IN(DrawElements, [](GLenum mode, GLsizei count, GLenum type, const void* start) {
        CHECK_EQ(count_arrays(), 0);
        draws++, GL(DrawElements)(mode, count, type, start);
    });
    GL(ClientActiveTexture)(GL_TEXTURE2);
    GL(EnableClientState)(GL_COLOR_ARRAY), GL(EnableClientState)(GL_TEXTURE_COORD_ARRAY);
    Scene scene(1, 1, KAKAN_CONTEXT_NO_INSTANCING);
    scene.target(), scene.rect(0, 0, 1, 1, green);
    CHECK_EQ(scene.frame().at(0, 0), green);
    CHECK(draws == 1 && count_arrays() == 2);
}
