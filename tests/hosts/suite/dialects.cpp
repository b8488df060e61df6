// Defines, includes, GLSL 3.30, reflection and the cache folder.

#include <filesystem>

#include "texturing.hpp"
#include "world.hpp"

namespace {

Color painted(Scene& scene, kakan_shader shader) {
    scene.target();
    scene.recorder.set_shader(shader);
    scene.rect(0, 0, scene.width, scene.height, white);
    return scene.frame().at(0, 0);
}

} // namespace

CASE(draws, defines_and_includes_are_put_in_and_errors_name_their_own_file) {
    Scene scene(1, 1, KAKAN_CONTEXT_WATCH_FILES);
    std::filesystem::create_directory("lib");
    write_file(
        "main.frag",
        "#if 0\r\n#include \"lib/color.glsl\"\r\n#endif\r\n#include \"lib/color.glsl\"\r\n#include \"lib/color.glsl\"\r\n#ifdef NEVER\r\n#include \"none\"\r\n#endif\r\nvoid main() { gl_FragColor = color(); }");
    const auto library = [](const char* blue_part) {
        write_file(
            "lib/color.glsl",
            text("\xEF\xBB\xBF#pragma once\n#include <given>\nvec4 color() { return vec4(RED, green(), ",
                 blue_part, ", 1.0); }"));
    };
    library("0.0");
    const kakan_named_text define = {"RED", "1.0"}, given = {"given", "float green() { return 1.0; }"};
    auto desc = kakan::desc<kakan_shader_desc>();
    desc.vertex_source = quad_vertex.c_str(), desc.fragment_path = "main.frag",
    desc.text_stride = sizeof define;
    desc.defines = &define, desc.includes = &given, desc.define_count = desc.include_count = 1;
    kakan::Shader shader(scene.context, desc);
    CHECK_EQ(painted(scene, shader), yellow);
    library("1.0");
    eventually([&] { return painted(scene, shader) == white; });

    const auto error = [&](const char* fragment) {
        desc.fragment_path = nullptr, desc.fragment_source = fragment;
        const kakan::Shader broken(scene.context, desc);
        scene.context.flush();
        return scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_SHADER);
    };
    CHECK_HAS(error("#include <given>\n#include <kakan/mask.glsl>\nvoid main() { nonsense; }"),
              "fragment_source, line 3");
    const std::string missing = error("\n#include \"none.glsl\"\nvoid main() {}");
    CHECK_HAS(missing, "fragment_source, line 2"), CHECK_HAS(missing, "none.glsl");
    library("nonsense");
    std::vector<kakan_event> faults;
    eventually([&] { return scene.context.repeat(), !(faults = scene.take_faults()).empty(); });
    CHECK_HAS(faults[0].message, "lib/color.glsl, line 3");
}

CASE(draws, modern_glsl_compiles_or_is_refused_by_name) {
    Scene scene(1, 1);
    const kakan::Texture texture = scene.make_texture(Picture(3, 1, red).fill(2, 0, 1, 1, green));
    for (const char* version : {"#version 330 core\n", "#version 300 es\nprecision highp float;\n"}) {
        const kakan::Shader shader = scene.make_shader(
            text(version,
                 "layout(location = 3) in vec3 a_position; flat out int v_bits;\n"
                 "void main() { v_bits = 1 << int(kakan_value().x); gl_Position = kakan_clip(a_position); }"),
            text(
                version,
                "uniform sampler2D u_texture; uniform vec4 u_add[2]; flat in int v_bits; out vec4 color;\n"
                "void main() { color = texelFetch(u_texture, ivec2(v_bits, 0), 0) + u_add[textureSize(u_texture, 0).y]; }"));
        if (!scene.has(KAKAN_FEATURE_MODERN_GLSL)) {
            scene.context.flush();
            const kakan_event fault = scene.take_faults().at(0);
            CHECK_HAS(fault.message, "KAKAN_FEATURE_MODERN_GLSL");
            continue;
        }
        scene.target();
        const float add[8] = {0, 0, 1, 0, 1, 0, 0, 0};
        scene.recorder.set_uniform(scene.context.uniform("u_add"), KAKAN_UNIFORM_VEC4, add, 2);
        sample(scene, shader, texture, {0, 0, 1, 1});
        CHECK_EQ(scene.frame().at(0, 0), yellow);
    }
}

CASE(draws, a_shader_tells_the_host_what_it_wants) {
    Scene scene(1, 1);
    kakan::Shader shader = scene.make_shader(
        quad_vertex,
        "uniform samplerCube u_sky; uniform vec3 u_lights[3]; uniform mat4 u_turn; varying vec2 at;\n"
        "void main() { gl_FragColor = u_turn * textureCube(u_sky, u_lights[2] + at.xyx); }");
    CHECK_THROWS(shader.variables(), KAKAN_BUSY, "not ready");
    const auto listed = [&] {
        scene.context.flush();
        std::string list;
        for (const kakan_shader_variable& each : shader.variables())
            list += text(each.kind, " ", each.name, " ", each.value_type, " ", each.count, "; ");
        return list;
    };
    const std::string position = text(KAKAN_VARIABLE_ATTRIBUTE, " a_position ", KAKAN_UNIFORM_VEC2, " 1; ");
    CHECK_EQ(listed(), text(position, KAKAN_VARIABLE_UNIFORM, " u_lights ", KAKAN_UNIFORM_VEC3, " 3; ",
                            KAKAN_VARIABLE_UNIFORM, " u_turn ", KAKAN_UNIFORM_MAT4, " 1; ",
                            KAKAN_VARIABLE_SAMPLER, " u_sky ", KAKAN_SAMPLER_TYPE_CUBE, " 1; "));
    shader.replace(shader_desc(quad_vertex, "void main() { gl_FragColor = vec4(1.0); }"));
    CHECK_EQ(listed(), position);
    if (!scene.has(KAKAN_FEATURE_MODERN_GLSL)) return;
    shader.replace(shader_desc(quad_vertex, R"(#version 330
        uniform sampler2D a; uniform sampler2DArray b; uniform sampler2DShadow c;
        uniform samplerCubeShadow d; uniform sampler2DArrayShadow e; in vec2 at; out vec4 color;
        void main() {
            color = texture(a, at) + texture(b, at.xyx) + texture(c, at.xyx) + texture(d, at.xyxy) + texture(e, at.xyxy);
        })"));
    std::string wanted = position;
    char name = 'a';
    for (const int type : {KAKAN_SAMPLER_TYPE_2D, KAKAN_SAMPLER_TYPE_ARRAY, KAKAN_SAMPLER_TYPE_2D_SHADOW,
                           KAKAN_SAMPLER_TYPE_CUBE_SHADOW, KAKAN_SAMPLER_TYPE_ARRAY_SHADOW})
        wanted += text(KAKAN_VARIABLE_SAMPLER, " ", name++, " ", type, " 1; ");
    CHECK_EQ(listed(), wanted);
}

#ifndef _WIN32
CASE(own, the_cache_folder_is_filled_and_survives_corruption) {
    // Each run is a process of its own, since one remembers what it compiled.
    if (std::getenv("CACHED_RUN")) {
        Scene scene(1, 1, 0,
                    [](kakan_context_desc& desc, kakan_surface_desc&) { desc.cache_folder = "кэш/shaders"; });
        const kakan::Shader shader =
            scene.make_shader(quad_vertex, "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }");
        CHECK_EQ(painted(scene, shader), green);
        return;
    }
    const std::string command =
        text("CACHED_RUN=1 '", std::filesystem::read_symlink("/proc/self/exe").string(),
             "' the_cache_folder_is_filled_and_survives_corruption ", backend);
    const auto run = [&] {
        CHECK_EQ(std::system(command.c_str()), 0);
        std::map<std::string, std::string> files;
        std::error_code none;
        for (const auto& file : std::filesystem::directory_iterator("кэш/shaders", none))
            files[file.path()] = read_file(file.path());
        return files;
    };
    const auto good = run();
    CHECK(!good.empty() || backend != KAKAN_BACKEND_VULKAN);
    CHECK_EQ(run().size(), good.size());
    for (int way = 0; way < 3; way++) {
        for (auto [path, content] : good) {
            content[content.size() / 2] ^= 1;
            write_file(path, content.substr(0, way == 0   ? content.size()
                                               : way == 1 ? content.size() / 3
                                                          : 0));
        }
        for (const auto& [path, content] : run()) CHECK(content.size() >= good.at(path).size() / 2);
    }
    std::filesystem::remove_all("кэш");
    write_file("кэш", "a file is in the way");
    CHECK(run().empty());
}
#endif
