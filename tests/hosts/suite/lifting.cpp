// Uniforms that change from job to job go into the instances, and keep their exact values.

#include "merging.hpp"

namespace {

constexpr int columns = 16;
constexpr int rows = 4;
constexpr uint32_t jobs = columns * rows;

enum class Stage { Vertex, Fragment, Both };

// The sources of a shader that writes a vec4, which may depend on the float `row`.
struct Sources {
    std::string vertex, fragment;

    Sources(Stage stage, const std::string& declarations, const std::string& result, bool is_330 = false) {
        const char* version = is_330 ? "#version 330\n" : "";
        const std::string function =
            text(declarations, "\nvec4 result(float row) { return ", result, "; }\n");
        const char* none = "vec4 result(float row) { return vec4(0.0); }\n";
        const char* out = is_330 ? "out" : "varying";
        const char* in = is_330 ? "in" : "varying";
        vertex = text(version, stage == Stage::Fragment ? none : function, is_330 ? "in" : "attribute",
                      " vec3 a_position; ", out, " vec4 v_result; ", out, " float v_row;\n",
                      "void main() { gl_Position = kakan_clip(a_position); v_row = kakan_value().x;"
                      " v_result = result(v_row); }");
        fragment = text(version, stage == Stage::Vertex ? none : function, in, " vec4 v_result; ", in,
                        " float v_row;\n", is_330 ? "out vec4 color;" : "", "void main() { ",
                        is_330 ? "color" : "gl_FragColor", " = (v_result + result(v_row)) * ",
                        stage == Stage::Both ? "0.5" : "1.0", "; }");
    }
    kakan_shader_desc desc() const { return shader_desc(vertex, fragment); }
};

// Has a job for each pixel, and new uniforms for each column. It holds floats where the device can.
class Grid {
public:
    Scene scene;
    const bool has_floats;
    kakan::Texture texture;
    kakan::Shader shader;
    uint32_t job_flags = 0;

    using Setter = std::function<void(int column)>;
    using Expected = std::function<Vec4(int column, int row)>;

    explicit Grid(uint32_t flags = 0)
        : scene(columns, rows, flags),
          has_floats(scene.draws_into(KAKAN_FORMAT_RGBA32F)),
          texture(scene.make_target(columns, rows, has_floats ? KAKAN_FORMAT_RGBA32F : KAKAN_FORMAT_RGBA8)) {}

    void use(const Sources& sources) { shader = kakan::Shader(scene.context, sources.desc()); }
    bool is_modern() const { return scene.has(KAKAN_FEATURE_MODERN_GLSL); }
    bool lifts(Stage stage) const { return scene.merges() && (stage == Stage::Vertex || is_modern()); }

    // One of a column's numbers, which needs all the bits that the target has.
    float number(int column, int at) const {
        const int byte = (column * 13 + at * 7) % 255 + 1;
        return has_floats ? float(byte - 100) * 1234.567f / 7 : float(byte) / 255;
    }
    Vec4 numbers(int column, int first = 0) const {
        return {number(column, first), number(column, first + 1), number(column, first + 2),
                number(column, first + 3)};
    }

    // Gives a uniform the column's numbers from `first` on.
    void set(const std::string& name, uint32_t type, int column, int first = 0) {
        float values[16];
        for (int at = 0; at < 16; at++) values[at] = number(column, first + at);
        scene.recorder.set_uniform(scene.context.uniform(name.c_str()), type, values);
    }
    void set_int(const char* name, int32_t value) {
        scene.recorder.set_uniform(scene.context.uniform(name), KAKAN_UNIFORM_INT, &value);
    }

    void record(const Setter& setter, uint32_t target_flags = KAKAN_TARGET_CLEAR_COLOR) {
        auto target = kakan::desc<kakan_target_desc>();
        target.flags = target_flags;
        target.colors[0].texture = texture;
        scene.recorder.new_target(target);
        scene.recorder.set_camera(nullptr, pixels(columns, rows).data());
        scene.recorder.set_shader(shader);
        for (int column = 0; column < columns; column++) {
            setter(column);
            for (int row = 0; row < rows; row++) {
                const Matrix pixel = place(float(column), float(row), 1, 1);
                const Vec4 value{float(row), 0, 0, 0};
                auto job = kakan::desc<kakan_job_desc>();
                job.visual = scene.quad;
                job.transform = pixel.data();
                job.values = value.data();
                job.value_count = 1;
                job.flags = job_flags;
                scene.recorder.new_job(job);
            }
        }
    }

    void draw(const Setter& setter, uint32_t target_flags = KAKAN_TARGET_CLEAR_COLOR) {
        record(setter, target_flags);
        scene.context.submit({scene.recorder});
        CHECK(scene.context.render());
    }

    // Empty if every pixel is exactly as expected.
    std::string difference(const Expected& expected) const {
        std::vector<Vec4> actual(jobs);
        if (has_floats) {
            texture.read(actual.data(), actual.size() * sizeof(Vec4));
        } else {
            const Picture picture = scene.read(texture, columns, rows);
            for (uint32_t at = 0; at < jobs; at++) actual[at] = picture.pixels[at].floats();
        }
        for (int at = 0; at < columns * rows; at++) {
            const Vec4 wanted = expected(at % columns, at / columns);
            for (int part = 0; part < 4; part++)
                if (actual[at][part] != wanted[part])
                    return text(std::hexfloat, actual[at][part], " for ", wanted[part], " in part ", part,
                                " at ", at % columns, ", ", at / columns);
        }
        return "";
    }

    // Most cases have one vec4, `u_value`, that the shader writes as it is.
    void draw_values() {
        draw([&](int column) { set("u_value", KAKAN_UNIFORM_VEC4, column); });
    }
    std::string difference_from_values() const {
        return difference([&](int column, int) { return numbers(column); });
    }
};

#define CHECK_LIFTED(grid, is_lifted)                                       \
    do {                                                                    \
        CHECK_EQ((grid).scene.stats().lifted_jobs, (is_lifted) ? jobs : 0); \
        if (is_lifted) CHECK_EQ((grid).scene.stats().draw_calls, 1);        \
    } while (0)

const Sources plain_value(Stage::Vertex, "uniform vec4 u_value;", "u_value");

// Row by row, it writes a float and a vec3, a vec2 and zeros, a vec4, and a mat2.
void check_small_types(Stage stage, bool is_330) {
    Grid grid;
    if (is_330 && !grid.is_modern()) return;
    grid.use(
        {stage, "uniform float f; uniform vec2 v2; uniform vec3 v3; uniform vec4 v4; uniform mat2 m2;",
         "row < 0.5 ? vec4(f, v3) : row < 1.5 ? vec4(v2, 0.0, 0.0) : row < 2.5 ? v4 : vec4(m2[0], m2[1])",
         is_330});
    grid.draw([&](int column) {
        grid.set("f", KAKAN_UNIFORM_FLOAT, column, 0);
        grid.set("v3", KAKAN_UNIFORM_VEC3, column, 1);
        grid.set("v2", KAKAN_UNIFORM_VEC2, column, 4);
        grid.set("v4", KAKAN_UNIFORM_VEC4, column, 8);
        grid.set("m2", KAKAN_UNIFORM_MAT2, column, 12);
    });
    const auto expected = [&](int column, int row) {
        const Vec4 all = grid.numbers(column, row * 4);
        return row == 1 ? Vec4{all[0], all[1], 0, 0} : all;
    };
    CHECK_EQ(grid.difference(expected), "");
    CHECK_LIFTED(grid, grid.lifts(stage));
}

// Declares `u_value` in some way, and writes it.
void check_value(Stage stage, const std::string& declarations, const std::string& result, bool is_liftable) {
    Grid grid;
    grid.use({stage, declarations, result});
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    CHECK_LIFTED(grid, is_liftable && grid.lifts(stage));
}

bool has_only_constant_initialisers() {
    return backend == KAKAN_BACKEND_GLES || backend == KAKAN_BACKEND_GLES2;
}

} // namespace

CASE(draws, lifted_vectors_are_exact_in_the_vertex_stage) { check_small_types(Stage::Vertex, false); }
CASE(draws, lifted_vectors_are_exact_in_the_fragment_stage) { check_small_types(Stage::Fragment, false); }
CASE(draws, lifted_vectors_are_exact_in_both_stages) { check_small_types(Stage::Both, false); }
CASE(draws, lifted_vectors_are_exact_in_glsl_330) { check_small_types(Stage::Both, true); }

CASE(draws, lifted_matrices_are_exact) {
    Grid grid;
    for (const Stage stage : {Stage::Vertex, Stage::Fragment}) {
        grid.use({stage, "uniform mat3 m3; uniform mat4 m4;",
                  "row < 0.5 ? vec4(m3[0], m4[0].w) : row < 1.5 ? vec4(m3[1].x, m4[1].yzw)"
                  " : row < 2.5 ? vec4(m4[2].x, m3[2]) : m4[3]"});
        grid.draw([&](int column) {
            grid.set("m3", KAKAN_UNIFORM_MAT3, column, 16);
            grid.set("m4", KAKAN_UNIFORM_MAT4, column, 0);
        });
        const auto expected = [&](int column, int row) {
            const int places[rows][4] = {{16, 17, 18, 3}, {19, 5, 6, 7}, {8, 22, 23, 24}, {12, 13, 14, 15}};
            Vec4 all;
            for (int part = 0; part < 4; part++) all[part] = grid.number(column, places[row][part]);
            return all;
        };
        CHECK_EQ(grid.difference(expected), "");
        CHECK_LIFTED(grid, grid.lifts(stage));
    }
}

CASE(draws, lifted_integers_keep_all_32_bits) {
    Grid grid;
    if (!grid.is_modern()) return;
    const int32_t values[columns] = {0,          1,          -1,         65535,      65536,     -65536,
                                     -65537,     16777217,   -16777217,  INT32_MAX,  INT32_MIN, 0x7FC00001,
                                     0x7F800000, 0x00400001, 0x12345678, -0x12345678};
    for (const Stage stage : {Stage::Vertex, Stage::Fragment}) {
        grid.use({stage, "uniform int i;", "vec4(ivec4(i, i >> 8, i >> 16, i >> 24) & 255) / 256.0", true});
        grid.draw([&](int column) { grid.set_int("i", values[column]); });
        const auto expected = [&](int column, int) {
            Vec4 bytes;
            for (int at = 0; at < 4; at++) bytes[at] = float(uint32_t(values[column]) >> at * 8 & 255) / 256;
            return bytes;
        };
        CHECK(grid.has_floats);
        CHECK_EQ(grid.difference(expected), "");
        CHECK_LIFTED(grid, grid.lifts(stage));
    }
}

CASE(draws, a_bool_and_an_int_are_lifted_only_under_modern_glsl_and_are_right_everywhere) {
    Grid grid;
    grid.use({Stage::Vertex, "uniform bool yes; uniform int i;", "vec4(yes, !yes, i == -3, i > 0)"});
    const int32_t truths[] = {0, 1, 0, 65536, 0, -1};
    grid.draw([&](int column) {
        grid.set_int("yes", truths[column % 6]);
        grid.set_int("i", column - 8);
    });
    const auto expected = [](int column, int) {
        return Vec4{float(column % 2), float(1 - column % 2), float(column == 5), float(column > 8)};
    };
    CHECK_EQ(grid.difference(expected), "");
    CHECK_LIFTED(grid, grid.scene.merges() && grid.is_modern());
}

CASE(draws, a_layout_qualifier_does_not_keep_uniforms_from_being_lifted) {
    Grid grid;
    if (!grid.is_modern()) return;
    grid.shader =
        grid.scene.make_shader("#version 330\nlayout(location = 0) in vec3 a_position;"
                               "void main() { gl_Position = kakan_clip(a_position); }",
                               "#version 330\nuniform vec4 u_value; layout(location = 0) out vec4 color;"
                               "void main() { color = u_value; }");
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    CHECK_LIFTED(grid, grid.scene.merges());
}

CASE(draws, a_uniform_is_lifted_out_of_a_comma_list) {
    check_value(Stage::Vertex, "uniform vec4 u_before, /* , */ u_value,\n u_unused; // The end.",
                "u_value + u_before", true);
}

CASE(draws, a_uniform_is_lifted_from_under_an_if) {
    check_value(Stage::Both, "#if 0\nuniform vec4 u_value, u_never;\n#else\nuniform vec4 u_value;\n#endif",
                "u_value", true);
}

CASE(draws, a_lifted_uniform_may_be_switched_off_in_one_stage) {
    Grid grid;
    Sources sources = plain_value;
    sources.fragment = "#ifdef NEVER\nuniform vec4 u_value;\n#endif\n" + sources.fragment;
    grid.use(sources);
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    if (grid.is_modern()) CHECK_LIFTED(grid, grid.scene.merges());
}

CASE(draws, a_local_variable_still_hides_a_lifted_uniform) {
    check_value(Stage::Vertex, "uniform vec4 u_value; float one() { float u_value = 1.0; return u_value; }",
                "u_value * one()", true);
}

CASE(draws, a_uniform_that_a_global_initialiser_reads_is_not_lifted) {
    if (has_only_constant_initialisers()) return;
    check_value(Stage::Vertex, "uniform vec4 u_value; vec4 copy = u_value;", "copy", false);
}

CASE(draws, a_uniform_that_a_global_initialiser_in_a_macro_reads_is_not_lifted) {
    if (has_only_constant_initialisers()) return;
    check_value(Stage::Vertex,
                "uniform vec4 u_value;\n#define DECLARE_COPY vec4 copy = u_value\nDECLARE_COPY;", "copy",
                false);
}

CASE(draws, an_array_of_one_is_not_lifted) {
    check_value(Stage::Vertex, "uniform vec4 u_value[1];", "u_value[0]", false);
}

CASE(draws, a_uniform_that_is_unset_between_lifted_values_is_zero) {
    Grid grid;
    grid.use({Stage::Vertex, "uniform vec4 u_value; uniform vec4 u_never_set;", "u_value + u_never_set"});
    const auto is_set = [](int column) { return column != 0 && column != 7; };
    grid.draw([&](int column) {
        const Vec4 value = grid.numbers(column);
        grid.scene.recorder.set_uniform(grid.scene.context.uniform("u_value"), KAKAN_UNIFORM_VEC4,
                                        value.data(), is_set(column) ? 1 : 0);
    });
    CHECK_EQ(grid.difference([&](int column, int) { return is_set(column) ? grid.numbers(column) : Vec4{}; }),
             "");
    CHECK_EQ(grid.scene.stats().lifted_jobs >= jobs - 2 * rows, grid.scene.merges());
}

CASE(draws, a_wrong_type_among_lifted_values_drops_only_its_own_jobs) {
    Grid grid;
    grid.use(plain_value);
    grid.draw([&](int column) {
        grid.set("u_value", column == 12 ? KAKAN_UNIFORM_MAT2 : KAKAN_UNIFORM_VEC4, column);
    });
    CHECK_HAS(grid.scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE), "`u_value` as vec4");
    CHECK_EQ(grid.scene.stats().dropped_jobs, rows);
    CHECK_EQ(grid.difference([&](int column, int) { return column == 12 ? Vec4{} : grid.numbers(column); }),
             "");
}

CASE(draws, a_wrong_type_in_every_job_is_reported_and_not_lifted) {
    Grid grid;
    grid.use(plain_value);
    grid.draw([&](int column) { grid.set("u_value", KAKAN_UNIFORM_VEC3, column); });
    CHECK_HAS(grid.scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_UNIFORM_TYPE), "`u_value` as vec4");
    CHECK_EQ(grid.scene.stats().dropped_jobs, jobs);
    CHECK_LIFTED(grid, false);
}

CASE(draws, lifting_starts_at_eight_changes) {
    Grid grid;
    grid.use(plain_value);
    for (const int changes : {7, 8}) {
        grid.draw([&](int column) { grid.set("u_value", KAKAN_UNIFORM_VEC4, std::min(column, changes)); });
        CHECK_EQ(grid.difference([&](int column, int) { return grid.numbers(std::min(column, changes)); }),
                 "");
        CHECK_LIFTED(grid, changes == 8 && grid.scene.merges());
        CHECK_EQ(grid.scene.context.explain().find("changes too seldom") != std::string::npos,
                 changes == 7 && grid.scene.merges());
    }
}

CASE(draws, more_uniforms_than_an_instance_has_room_for_all_arrive) {
    Grid grid;
    grid.use({Stage::Vertex, "uniform mat4 m0, m1, m2, m3;",
              "row < 0.5 ? m0[0] : row < 1.5 ? m1[1] : row < 2.5 ? m2[2] : m3[3]"});
    grid.draw([&](int column) {
        for (int at = 0; at < 4; at++) grid.set(text("m", at), KAKAN_UNIFORM_MAT4, column, at);
    });
    CHECK_EQ(grid.difference([&](int column, int row) { return grid.numbers(column, row * 5); }), "");
    if (grid.scene.merges())
        CHECK_HAS(grid.scene.context.explain(), "m3 is not lifted, because the instances have no room");
}

CASE(draws, a_shader_with_every_attribute_in_use_is_silently_not_lifted) {
    Grid grid;
    // The instance takes four, and the position one.
    const uint32_t count = std::min(grid.scene.context.info().max_attributes, 16u) - 5;
    std::vector<std::string> names;
    std::string declarations = "uniform vec4 u_value;";
    std::string sum = "u_value";
    for (uint32_t at = 0; at < count; at++) {
        names.push_back(text("a_zero", at));
        declarations += text("attribute vec4 ", names.back(), ";");
        sum += text(" + vec4(", names.back(), ".x)");
    }
    std::vector<kakan_attribute> attributes{{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0}};
    for (const std::string& name : names) attributes.push_back({name.c_str(), KAKAN_ATTRIBUTE_FLOAT, 8});
    const std::vector<float> vertices{0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 0};
    kakan_mesh_desc desc = flat_mesh_desc(vertices, square_indices);
    desc.vertex_count = 4;
    desc.vertex_stride = 12;
    desc.attributes = attributes.data();
    desc.attribute_count = uint32_t(attributes.size());
    grid.scene.quad.replace(desc);
    grid.use({Stage::Vertex, declarations, sum});
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    CHECK_LIFTED(grid, grid.scene.merges() && grid.scene.context.info().max_attributes > 16);
}

CASE(draws, a_shader_with_every_varying_in_use_is_silently_not_lifted) {
    Grid grid;
    if (!grid.lifts(Stage::Fragment)) return;
    // Finds the most varyings that link on this device.
    for (int count = 33;; count--) {
        CHECK(count >= 8);
        std::string declarations;
        std::string writes;
        std::string sum = "u_value";
        for (int at = 0; at < count; at++) {
            declarations += text("varying vec4 v", at, ";");
            writes += text("v", at, " = kakan_value().yzwy * (a_position.xyxy + vec4(1, 2, 3, 4) * ", at + 1,
                           ".0);");
            sum += text(" + v", at, " * v", at);
        }
        grid.shader = grid.scene.make_shader(
            text(declarations,
                 "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position);", writes,
                 "}"),
            text(declarations, "uniform vec4 u_value; void main() { gl_FragColor = ", sum, "; }"));
        grid.scene.context.flush();
        if (grid.scene.take_faults().empty()) break;
    }
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    CHECK_LIFTED(grid, false);
    CHECK_HAS(grid.scene.context.explain(), "over a limit");
    const uint64_t compilations = grid.scene.stats().compilations;
    grid.draw_values();
    CHECK_EQ(grid.scene.stats().compilations, compilations);
}

CASE(draws, a_replaced_shader_is_lifted_anew) {
    Grid grid;
    grid.use({Stage::Vertex, "uniform vec4 u_value;", "u_value.wzyx"});
    grid.draw_values();
    grid.shader.replace(Sources(Stage::Vertex, "uniform vec4 u_other, u_value;", "u_other + u_value").desc());
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    CHECK_LIFTED(grid, grid.scene.merges());
}

CASE(draws, lifting_compiles_nothing_after_a_warm_up_in_which_no_uniform_changed) {
    Grid grid;
    grid.use(plain_value);
    grid.draw([](int) {}, KAKAN_TARGET_WARM_UP);
    const uint64_t compilations = grid.scene.stats().compilations;
    grid.draw_values();
    CHECK_EQ(grid.difference_from_values(), "");
    CHECK_LIFTED(grid, grid.scene.merges());
    grid.draw([](int) {});
    CHECK_EQ(grid.scene.stats().compilations, compilations);
}

CASE(draws, a_capture_has_the_lifted_values) {
    Grid grid(KAKAN_CONTEXT_RETAIN);
    grid.use(plain_value);
    grid.scene.context.capture("lifted.capture");
    grid.draw_values();
    grid.scene.reopen("lifted.capture");
    CHECK(grid.scene.context.render());
    CHECK_LIFTED(grid, grid.scene.merges());
    CHECK_EQ(grid.difference_from_values(), "");
}

CASE(draws, a_snapshot_has_the_values_that_a_recorder_is_yet_to_lift) {
    Grid grid(KAKAN_CONTEXT_RETAIN);
    grid.use(plain_value);
    grid.record([&](int column) { grid.set("u_value", KAKAN_UNIFORM_VEC4, column); });
    grid.scene.context.save("lifted.snapshot");
    grid.scene.reopen("lifted.snapshot");
    grid.scene.context.submit({grid.scene.recorder});
    CHECK(grid.scene.context.render());
    CHECK_LIFTED(grid, grid.scene.merges());
    CHECK_EQ(grid.difference_from_values(), "");
}

CASE(draws, deferred_jobs_keep_a_uniform_each) {
    Grid grid;
    grid.use(plain_value);
    grid.job_flags = KAKAN_JOB_DEFERRED;
    grid.draw_values();
    grid.scene.context.run_deferred();
    CHECK_EQ(grid.scene.stats().deferred_groups, 0);
    CHECK_EQ(grid.difference_from_values(), "");
}

CASE(draws, the_report_names_what_was_lifted_or_says_why_not) {
    Grid grid;
    grid.use(plain_value);
    grid.draw_values();
    const char* words = "lifted into the instances: u_value";
    if (!grid.scene.has(KAKAN_FEATURE_INSTANCING))
        words = "u_value is not lifted, because this device has no instancing";
    if (backend_flags & KAKAN_CONTEXT_NO_INSTANCING)
        words = "u_value is not lifted, because instancing is off";
    CHECK_HAS(grid.scene.context.explain(), words);
}

CASE(draws, a_steady_frame_with_lifting_allocates_nothing) {
    Grid grid;
    grid.use(plain_value);
    for (int frame = 0; frame < 10; frame++) grid.draw_values();
    const uint64_t allocations = grid.scene.stats().heap_allocations;
    for (int frame = 0; frame < 5; frame++) grid.draw_values();
    CHECK_EQ(grid.scene.stats().heap_allocations, allocations);
    CHECK_LIFTED(grid, grid.scene.merges());
}
