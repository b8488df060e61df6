// Uniform blocks, blocks between the stages, and the other things that GLSL from elsewhere has.

#include "merging.hpp"
#include "texturing.hpp"

namespace {

const std::string placing = "#version 330 core\nin vec3 a_position;\n";
const std::string plain_vertex = placing + "void main() { gl_Position = kakan_clip(a_position); }";

// The members of a block of 104 words, and where std140 puts some of their numbers.
const std::string members = R"(
    float a; mediump vec2 b; vec3 c; uint u; bool flag; ivec2 pair; float list[COUNT + 1];
    mat3 m; layout(row_major) mat4 r; mat2x3 narrow[2]; layout(row_major) mat4x3 wide;
#if COUNT > 2
    vec4 absent;
#endif
    layout(row_major) Lamp lamps[TWO];
)";
const std::string before_block =
    "#define COUNT 2\nconst int TWO = 2; struct Lamp { vec3 at; float power; mat2 turn; };\n";
constexpr int block_words = 104;
const std::vector<std::pair<std::string, int>> numbers{{"a", 0},
                                                       {"b.y", 3},
                                                       {"c.z", 6},
                                                       {"u", 7},
                                                       {"pair.y", 11},
                                                       {"list[0]", 12},
                                                       {"list[2]", 20},
                                                       {"m[2][1]", 33},
                                                       {"r[3][1]", 43},
                                                       {"narrow[1][0][2]", 62},
                                                       {"narrow[0][1][1]", 57},
                                                       {"wide[3][1]", 75},
                                                       {"lamps[0].at.y", 81},
                                                       {"lamps[1].power", 95},
                                                       {"lamps[1].turn[1][0]", 97}};
constexpr int rows = 20;

// Each word is its own index plus the row, but for the flag, which is set in odd rows.
std::vector<float> block_of(int row) {
    std::vector<float> words(block_words);
    for (int at = 0; at < block_words; at++) {
        const int number = at == 8 ? row % 2 * 7 : at + row;
        words[at] = float(number);
        if (at >= 7 && at <= 11) std::memcpy(&words[at], &number, 4);
    }
    return words;
}

// A column for each of those numbers. Red is what the vertex stage reads, and green what the other does.
struct Table {
    Scene scene;
    kakan::Shader shader;

    Table(const std::string& in_vertex, const std::string& in_fragment, uint32_t flags = 0)
        : scene(int(numbers.size()), rows, flags) {
        const auto stage = [](const std::string& instance) {
            const std::string dot = instance.empty() ? "" : instance + ".";
            std::string source = text(before_block, "layout(std140, binding = 2) uniform Things {", members,
                                      "} ", instance, ";\nfloat number(int column) {\n");
            for (size_t at = 0; at < numbers.size(); at++)
                source +=
                    text("if (column == ", at, ") return float(", dot, numbers[at].first, ") / 255.0;\n");
            return text(source, "return 0.0; }\nbool is_flagged() { return ", dot, "flag; }\n");
        };
        shader = scene.make_shader(
            text(placing, stage(in_vertex), "flat out vec2 v; void main() { int at = int(kakan_value().x);",
                 "v = vec2(number(at), at); gl_Position = kakan_clip(a_position); }"),
            text("#version 330\n", stage(in_fragment), "flat in vec2 v; out vec4 color;",
                 "void main() { color = vec4(v.x, number(int(v.y)), is_flagged(), 1.0).rgba; }"));
    }

    void set_block(int row, uint32_t size = block_words / 4) {
        scene.recorder.set_uniform(scene.context.uniform("Things"), KAKAN_UNIFORM_VEC4, block_of(row).data(),
                                   size);
    }
    void record(const std::function<void(int row)>& set) {
        scene.target(), scene.recorder.set_shader(shader);
        scene.recorder.set_order(KAKAN_ORDER_FREE);
        for (int row = 0; row < rows; row++) {
            set(row);
            for (int column = 0; column < scene.width; column++)
                scene.recorder.draw(scene.quad, place(float(column), float(row), 1, 1).data(),
                                    Vec4{float(column)}.data());
        }
    }
    // `value` gives the number in each word of a row's block.
    Picture expected(const std::function<int(int word, int row)>& value) const {
        Picture picture(scene.width, rows);
        for (int row = 0; row < rows; row++)
            for (int column = 0; column < scene.width; column++) {
                const auto byte = uint8_t(value(numbers[column].second, row));
                picture.at(column, row) = {byte, byte, uint8_t(row % 2 * 255), 255};
            }
        return picture;
    }
};

int as_given(int word, int row) { return word + row; }

// Checks that the scene's last shader was refused by name, if the device lacks the feature.
bool is_refused(Scene& scene, uint32_t feature, const char* words) {
    if (scene.has(feature)) return false;
    scene.context.flush();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_UNSUPPORTED), words);
    return true;
}

bool lacks_blocks(Scene& scene) {
    return is_refused(scene, KAKAN_FEATURE_UNIFORM_BLOCKS,
                      "block `Things`, but this device lacks KAKAN_FEATURE_UNIFORM_BLOCKS");
}

std::string listed(Scene& scene, const kakan::Shader& shader, uint32_t kind) {
    scene.context.flush();
    std::string list;
    for (const kakan_shader_variable& each : shader.variables())
        if (each.kind == kind) list += text(each.name, " ", each.value_type, " ", each.count, "; ");
    return list;
}

Color painted(Scene& scene, kakan_shader shader, const std::function<void()>& set = [] {}) {
    scene.target(), scene.recorder.set_shader(shader), set();
    scene.rect(0, 0, 1, 1, white);
    return scene.frame().at(0, 0);
}

} // namespace

CASE(draws, a_uniform_block_is_set_whole_from_its_std140_bytes) {
    // `b` is also a member and a swizzle.
    for (const auto& [in_vertex, in_fragment] : {std::pair{"", ""}, {"things", "rgba"}, {"b", "b"}}) {
        Table table(in_vertex, in_fragment);
        if (lacks_blocks(table.scene)) return;
        table.record([&](int row) { table.set_block(row); });
        CHECK_SAME(table.scene.frame(), table.expected(as_given));
        CHECK_DRAWS(table.scene, rows);
        table.record([&](int row) { table.set_block(row, 10); });
        CHECK_SAME(table.scene.frame(),
                   table.expected([](int word, int row) { return word < 40 ? word + row : 0; }));
    }
}

CASE(draws, a_member_that_is_set_by_name_wins_over_its_block) {
    for (const std::string instance : {"", "things"}) {
        Table table(instance, instance);
        Scene& scene = table.scene;
        if (lacks_blocks(scene)) return;
        const auto set = [&](const char* member, uint32_t type, const void* values, uint32_t count = 1) {
            const std::string name = text(instance.empty() ? "" : "Things.", member);
            scene.recorder.set_uniform(scene.context.uniform(name.c_str()), type, values, count);
        };
        // The members change in rows where the block does not, and the other way round.
        table.record([&](int row) {
            const int base = 200 + row / 3;
            std::array<float, 16> values;
            for (int at = 0; at < 16; at++) values[at] = float(base + at);
            set("u", KAKAN_UNIFORM_INT, &base), set("r", KAKAN_UNIFORM_MAT4, values.data());
            table.set_block(row / 2 * 2);
            set("wide", KAKAN_UNIFORM_VEC3, values.data(), 4),
                set("narrow", KAKAN_UNIFORM_VEC3, values.data(), 4);
            set("lamps[1].power", KAKAN_UNIFORM_FLOAT, values.data());
            const int flag = row % 2;
            set("flag", KAKAN_UNIFORM_INT, &flag);
        });
        const std::map<int, int> named{{7, 0}, {43, 13}, {75, 10}, {62, 8}, {57, 4}, {95, 0}};
        CHECK_SAME(scene.frame(), table.expected([&](int word, int row) {
            return named.count(word) ? 200 + row / 3 + named.at(word) : word + row / 2 * 2;
        }));
    }
}

CASE(draws, a_snapshot_and_a_capture_have_the_uniform_blocks) {
    Table table("things", "things", KAKAN_CONTEXT_RETAIN);
    Scene& scene = table.scene;
    if (lacks_blocks(scene)) return;
    table.record([&](int row) { table.set_block(row); });
    scene.context.save("blocks.snapshot");
    scene.reopen("blocks.snapshot");
    scene.context.capture("blocks.capture");
    CHECK_SAME(scene.frame(), table.expected(as_given));
    scene.reopen("blocks.capture");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), table.expected(as_given));
}

CASE(draws, a_shader_lists_its_blocks_and_all_their_members) {
    Scene scene(1, 1);
    const kakan::Shader shader = scene.make_shader(plain_vertex, R"(#version 300 es
        layout(row_major) uniform;
        uniform Things { vec4 tint; mat3x2 unread[2]; } things;
        layout(shared) uniform Bare { uvec2 bits; mat2 turn; };
        out vec4 color; void main() { color = things.tint + turn[1][0]; })");
    if (lacks_blocks(scene)) return;
    CHECK_EQ(listed(scene, shader, KAKAN_VARIABLE_UNIFORM),
             text("Bare ", KAKAN_UNIFORM_VEC4, " 3; Things ", KAKAN_UNIFORM_VEC4, " 5; Things.tint ",
                  KAKAN_UNIFORM_VEC4, " 1; Things.unread ", KAKAN_UNIFORM_VEC2, " 6; bits ",
                  KAKAN_UNIFORM_IVEC2, " 1; turn ", KAKAN_UNIFORM_MAT2, " 1; "));
    const float bare[12] = {0, 0, 0, 0, 0, 1};
    const auto give = [&](uint32_t type) {
        return painted(scene, shader,
                       [&] { scene.recorder.set_uniform(scene.context.uniform("Bare"), type, bare, 3); });
    };
    CHECK_EQ(give(KAKAN_UNIFORM_VEC4), white);
    CHECK_EQ(give(KAKAN_UNIFORM_FLOAT), black);
    CHECK_HAS(scene.take_faults().at(0).message,
              "the block `Bare` takes an array of vec4, but is given a float");
}

CASE(draws, plain_uniforms_are_lifted_beside_a_block_that_is_in_an_include_and_under_an_if) {
    Scene scene(32, 1);
    const kakan_named_text include{"things", R"(
        #if __VERSION__ >= 300
        uniform Things { float green; } u;
        #else
        struct S { float green; }; uniform S u;
        #endif
        #define GREEN u.green)"};
    const std::string vertex = R"(#include <things>
        attribute vec3 a_position; uniform float u_red; varying vec4 v;
        void main() { gl_Position = kakan_clip(a_position); v = vec4(u_red, GREEN, 0.0, 1.0); })";
    const std::string fragment = "varying vec4 v; void main() { gl_FragColor = v; }";
    auto desc = shader_desc(vertex, fragment);
    desc.includes = &include, desc.include_count = 1, desc.text_stride = sizeof include;
    const kakan::Shader shader(scene.context, desc);
    scene.target(), scene.recorder.set_shader(shader);
    Picture expected(32, 1);
    for (int x = 0; x < 32; x++) {
        const Color color = expected.at(x, 0) = {uint8_t(x * 5), uint8_t(x < 16 ? 51 : 204), 0, 255};
        const Vec4 greens{color.floats()[1]};
        scene.recorder.set_uniform(scene.context.uniform("u_red"), KAKAN_UNIFORM_FLOAT,
                                   color.floats().data());
        scene.recorder.set_uniform(scene.context.uniform("Things"), KAKAN_UNIFORM_VEC4, greens.data());
        if (!scene.has(KAKAN_FEATURE_UNIFORM_BLOCKS))
            scene.recorder.set_uniform(scene.context.uniform("u.green"), KAKAN_UNIFORM_FLOAT, greens.data());
        scene.rect(x, 0, 1, 1, white);
    }
    CHECK_SAME(scene.frame(), expected);
    if (scene.has(KAKAN_FEATURE_INSTANCING)) CHECK_DRAWS(scene, 2);
}

CASE(draws, blocks_between_the_stages_are_matched_by_their_names) {
    Scene scene(1, 1);
    if (!scene.has(KAKAN_FEATURE_MODERN_GLSL)) return;
    const auto block = [](const char* keyword, const std::string& instance) {
        return text("layout(location = 1) ", keyword,
                    " Passed { vec2 a, b[2]; flat int bits; mat2 turn; vec3 unread; } ", instance, ";\nflat ",
                    keyword, " Other { uint a; } other;\n");
    };
    for (const std::string out : {"", "vs_out"})
        for (const std::string in : {"", "fs_in"}) {
            const std::string to = out.empty() ? "" : out + ".", from = in.empty() ? "" : in + " . ";
            const kakan::Shader shader = scene.make_shader(
                text("#version 450\nin vec3 a_position; out gl_PerVertex { vec4 gl_Position; };\n",
                     block("out", out), "void main() { gl_Position = kakan_clip(a_position);", to,
                     "a = vec2(0.2);", to, "b[1] = vec2(0.4);", to, "bits = 3;", to,
                     "turn = mat2(0.2); other.a = 4u; }"),
                text("#version 410 core\n", block("in", in), "#define BITS ", from, "bits\n",
                     "out vec4 color; void main() { color = vec4(", from, "a.x, ", from, "b[1].y, ", from,
                     "turn[1][1] * float(BITS), 0.0); color.a = float(other.a) * 0.2; }"));
            CHECK_EQ(painted(scene, shader), (Color{51, 102, 153, 204}));
        }
}

CASE(draws, mistakes_in_and_after_blocks_are_reported_at_their_lines) {
    Scene scene(1, 1);
    if (!scene.has(KAKAN_FEATURE_UNIFORM_BLOCKS)) return;
    const auto error = [&](const std::string& in_vertex, const std::string& in_fragment) {
        const kakan::Shader shader = scene.make_shader(
            text(placing, in_vertex, "\nvoid main() { gl_Position = kakan_clip(a_position) + VALUE; }"),
            text("#version 330\n", in_fragment, "\nout vec4 color; void main() { color = VALUE; }"));
        scene.context.flush();
        return scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_SHADER);
    };
    const std::string none = "#define VALUE vec4(0.0)", value = "\n#define VALUE b.a";
    CHECK_HAS(error(none, "uniform B {\nvec4 a;\n} b;\n#define VALUE b.wrong"), "fragment_source, line 6");
    CHECK_HAS(error("out B {\nvec4 a;\nwrong c;\n} b;\n" + none, none), "vertex_source, line 5");
    CHECK_HAS(error(none, "\nuniform B { vec4 a; } b[2];\n" + none), "line 3: block `B` is an array");
    CHECK_HAS(error("uniform B { vec4 a; } b;" + value, "uniform B { vec2 c; vec4 a; } b;" + value),
              "the stages");
    CHECK_HAS(error(none, "#define BLOCK uniform B\nBLOCK { vec4 a; } b;" + value),
              "block `B` must be declared");
    CHECK_HAS(error(none, "in B { vec4 a; } b; vec4 f() { return b.a; }\n" + none),
              "varying `B.a`, which vertex_source lacks");
}

CASE(draws, samplers_of_volumes_and_of_integers_are_listed_or_refused_by_name) {
    Scene scene(1, 1);
    kakan::Shader shader = scene.make_shader(
        quad_vertex, "uniform sampler3D s; void main() { gl_FragColor = texture3D(s, vec3(0.5)); }");
    if (!is_refused(scene, KAKAN_FEATURE_VOLUME_TEXTURES,
                    "sampler3D, but this device lacks KAKAN_FEATURE_VOLUME"))
        CHECK_EQ(listed(scene, shader, KAKAN_VARIABLE_SAMPLER), text("s ", KAKAN_SAMPLER_TYPE_3D, " 1; "));
    for (const auto& [name, type] :
         std::map<std::string, int>{{"usampler2D", KAKAN_SAMPLER_TYPE_2D_UINT},
                                    {"usamplerCube", KAKAN_SAMPLER_TYPE_CUBE_UINT},
                                    {"usampler2DArray", KAKAN_SAMPLER_TYPE_ARRAY_UINT},
                                    {"usampler3D", KAKAN_SAMPLER_TYPE_3D_UINT},
                                    {"isampler2D", KAKAN_SAMPLER_TYPE_2D_INT},
                                    {"isamplerCube", KAKAN_SAMPLER_TYPE_CUBE_INT},
                                    {"isampler2DArray", KAKAN_SAMPLER_TYPE_ARRAY_INT},
                                    {"isampler3D", KAKAN_SAMPLER_TYPE_3D_INT}}) {
        shader = scene.make_shader(plain_vertex, text("#version 330\nuniform ", name, " s; out ", name[0],
                                                      "vec2 color;", "void main() { color = texture(s, vec",
                                                      name.substr(8) == "2D" ? 2 : 3, "(0.5)).xy; }"));
        if (!is_refused(scene, KAKAN_FEATURE_INTEGER_TEXTURES, "KAKAN_FEATURE_INTEGER_TEXTURES"))
            CHECK_EQ(listed(scene, shader, KAKAN_VARIABLE_SAMPLER), text("s ", type, " 1; "));
    }
}

CASE(draws, a_uniform_has_its_initialiser_until_the_state_sets_it) {
    Scene scene(32, 1);
    const kakan::Shader shader = scene.make_shader(
        "attribute vec3 a_position; uniform float u_red = 0.2; uniform float u_blue; varying vec2 v;\n"
        "void main() { gl_Position = kakan_clip(a_position); v = vec2(u_red, u_blue); }",
        "uniform float u_red; uniform mediump vec2 u_list[2] = vec2[](vec2(0), vec2(0.4, 1.0f)); varying vec2 v;\n"
        "void main() { gl_FragColor = vec4((v.x + u_red) * 0.5, u_list[1].x, v.y, u_list[1].y); }");
    scene.target(), scene.recorder.set_shader(shader);
    Picture expected(32, 1);
    for (int x = 0; x < 32; x++) {
        const Color color = expected.at(x, 0) = {uint8_t(x < 16 ? 51 : x * 8), 102, uint8_t(x * 5), 255};
        const Vec4 floats = color.floats();
        if (x >= 16)
            scene.recorder.set_uniform(scene.context.uniform("u_red"), KAKAN_UNIFORM_FLOAT, &floats[0]);
        scene.recorder.set_uniform(scene.context.uniform("u_blue"), KAKAN_UNIFORM_FLOAT, &floats[2]);
        scene.rect(x, 0, 1, 1, white);
    }
    CHECK_SAME(scene.frame(), expected, 1);
}

// On ES this takes an extension, which the tests' driver has.
CASE(draws, a_desktop_shader_converts_integers_and_has_samplers_in_structs) {
    Scene scene(1, 1);
    if (!scene.has(KAKAN_FEATURE_MODERN_GLSL)) return;
    const kakan::Texture texture = scene.make_texture(Picture(1, 1, {20, 40, 60, 255}));
    const kakan::Shader shader = scene.make_shader(plain_vertex, R"(#version 330 core
        struct Material { sampler2D diffuse; float gain; }; uniform Material material; out vec4 color;
        void main() { color = texture(material.diffuse, vec2(0.5)) * material.gain * 2; })");
    const float gain = 2;
    const auto set = [&] {
        scene.recorder.set_texture(scene.context.uniform("material.diffuse"), texture);
        scene.recorder.set_uniform(scene.context.uniform("material.gain"), KAKAN_UNIFORM_FLOAT, &gain);
    };
    CHECK_NEAR(painted(scene, shader, set), (Color{80, 160, 240, 255}));
}
