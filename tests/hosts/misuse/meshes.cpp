// Meshes, instances and shaders.

#include <algorithm>

#include "misuse.hpp"

namespace {

constexpr uint32_t widest_vertex = 2048;

// A good number suits every topology.
uint32_t elements() { return slips() ? count(0, 12) : one_of({6u, 12u}); }

// Bad ones point past the last vertex.
const void* indices(uint32_t total, uint32_t format, uint32_t vertices) {
    const uint32_t bad_at = slips() ? below(total) : ~0u;
    const auto index = [&](uint32_t at) { return at == bad_at ? one_of({vertices, ~0u}) : below(vertices); };
    if (format == KAKAN_INDEX_UINT32) return array(total, 4, index);
    return array(total, 2, [&](uint32_t at) { return uint16_t(index(at)); });
}

const float* vertices(uint32_t total, uint32_t size) {
    return maybe(reals((uint64_t(total) * size + 3) / 4, -1, 1));
}

kakan_mesh_desc mesh_desc() {
    kakan_mesh_desc mesh{};
    mesh.topology = one_in(2) ? choice(5) : 0;
    mesh.vertex_count = elements();
    mesh.vertex_stride =
        slips() ? one_of({0u, 4u, 30u, widest_vertex, widest_vertex + 4, ~3u}) : one_of({32u, 48u});
    mesh.index_count = one_in(3) ? 0 : elements(), mesh.index_format = choice(2);
    mesh.vertices = vertices(mesh.vertex_count, mesh.vertex_stride);
    mesh.indices = indices(mesh.index_count, mesh.index_format, mesh.vertex_count);
    mesh.attribute_count = slips() ? number(0, 64) : one_of({1u, 2u, 4u, 4u, 5u});
    mesh.attribute_stride = stride(sizeof(kakan_attribute));
    mesh.attributes = array(std::min(mesh.attribute_count, 65u), mesh.attribute_stride, [](uint32_t index) {
        const char* names[] = {"a_position", "a_texcoord", "a_normal", "a_color", "a_other"};
        return kakan_attribute{index < 5 ? word({names[index]}) : string("a_" + std::to_string(index)),
                               one_in(4) ? choice(10) : 0, 4 * number(0, 4)};
    });
    mesh.detail = detail_desc(mesh.vertex_count);
    mesh.debug_label = label();
    return mesh;
}

void describe(Thing& hints, const kakan_mesh_desc& mesh) {
    hints.width = mesh.vertex_count, hints.height = mesh.index_count, hints.format = mesh.vertex_stride;
}

void create_mesh() {
    const kakan_mesh_desc mesh = mesh_desc();
    Thing hints;
    describe(hints, mesh);
    auto* made = out<kakan_mesh>();
    if (CALL(mesh_create, context(), desc(mesh), made)) keep(Mesh, made->id, hints);
}

void replace_mesh() {
    const kakan_mesh_desc mesh = mesh_desc();
    const Thing old = subject(Mesh);
    if (CALL(mesh_replace, old, desc(mesh)) && find(old.id)) describe(*find(old.id), mesh);
}

void write_vertices() {
    const Thing mesh = subject(Mesh);
    const uint32_t first = below(mesh.width), total = std::min(mesh.width - first + slips(), 12u);
    const size_t size = slips() ? below(32) : total * mesh.format;
    CALL(mesh_write_vertices, mesh, number(first, first), count(total, total), maybe(noise(size, 63)), size);
}

// To a mesh with narrow indices, these are twice as many.
void write_indices() {
    const Thing mesh = subject(Mesh);
    const uint32_t first = below(mesh.height), total = std::min(mesh.height - first + slips(), 12u);
    const uint32_t given = slips() ? below(total) : total;
    CALL(mesh_write_indices, mesh, number(first, first), count(total, total),
         indices(given, KAKAN_INDEX_UINT32, mesh.width), size_t(given) * 4);
}

void add_transient() {
    const Thing like = pick(Mesh), owner = recorder();
    kakan_transient_desc mesh{};
    mesh.like = like, mesh.index_format = choice(2), mesh.padding = padding();
    mesh.vertex_count = elements(), mesh.vertex_stride = slips() ? count(0, 64) : like.format;
    mesh.index_count = one_in(3) ? 0 : elements();
    mesh.vertices = vertices(mesh.vertex_count, mesh.vertex_stride);
    mesh.indices = indices(mesh.index_count, mesh.index_format, mesh.vertex_count);
    Thing hints;
    hints.parent = owner.id, hints.width = mesh.vertex_count, hints.height = mesh.index_count;
    auto* made = out<kakan_visual>();
    if (CALL(mesh_transient, owner, desc(mesh), made)) keep(Transient, made->id, hints);
}

kakan_instances_desc instances_with(uint32_t most, uint32_t values) {
    kakan_instances_desc set{};
    set.count = count(1, most), set.mesh = pick(Mesh), set.value_count = number(values, values);
    if (any(Model).id ? one_in(4) : slips())
        set.model = pick(Model), set.mesh = slips() ? set.mesh : kakan_mesh{};
    set.transform_stride = one_in(2) ? 0 : stride(64), set.value_stride = one_in(2) ? 0 : stride(64);
    set.transforms = matrices(set.count, set.transform_stride);
    set.values = maybe(reals(real_count(set.count) * 32, 0, 1));
    set.padding = padding(), set.more_padding = padding(), set.debug_label = label();
    return set;
}

void create_instances() {
    const kakan_instances_desc set = instances_desc();
    Thing hints;
    hints.parent = set.model.id ? set.model.id : set.mesh.id, hints.width = set.count,
    hints.format = set.value_count;
    auto* made = out<kakan_instances>();
    if (CALL(instances_create, context(), desc(set), made)) keep(Instances, made->id, hints);
}

void write_instances() {
    const Thing set = subject(Instances);
    const uint32_t first = below(set.width);
    CALL(instances_write, set, number(first, first),
         desc(instances_with(std::clamp(set.width - first, 1u, 8u), set.format)));
}

// Each pair is a shader.
const char* const sources[][2] = {
    {"attribute vec3 a_position; varying vec4 v;\n"
     "void main() { gl_Position = kakan_clip(a_position); gl_PointSize = 2.0; v = kakan_value(); }",
     "#include \"tint.glsl\"\nvarying vec4 v; void main() { gl_FragColor = tint(v) * GAIN; }"},
    {"attribute vec3 a_position; attribute vec2 a_texcoord; varying vec2 v; uniform mat4 u_bend;\n"
     "void main() { gl_Position = u_bend * kakan_clip(a_position); v = a_texcoord + kakan_value3().xy; }",
     "uniform sampler2D u_texture, u_other; uniform vec4 u_many[4]; varying vec2 v;\n"
     "void main() { gl_FragColor = texture2D(u_texture, v) + texture2D(u_other, v) + u_many[3]; }"},
    {"attribute vec3 a_position, a_normal; varying vec3 v;\n"
     "void main() { gl_Position = kakan_clip(a_position); v = kakan_world_normal(a_normal); }",
     "uniform samplerCube u_other; uniform int u_mode; varying vec3 v;\n"
     "void main() { gl_FragData[0] = textureCube(u_other, v); gl_FragData[1] = vec4(float(u_mode)); }"},
    {"#version 330\nin vec3 a_position; out vec3 v; void main() { gl_Position = kakan_clip(v = a_position); }",
     "#version 330\nuniform sampler2DArray u_other; in vec3 v; out vec4 color;\n"
     "void main() { color = texture(u_other, v); }"},
    {"#version 330\nin vec3 a_position; out vec3 v; void main() { gl_Position = kakan_clip(v = a_position); }",
     "#version 330\nuniform sampler2DShadow u_other; in vec3 v; out vec4 color;\n"
     "void main() { color = vec4(texture(u_other, v)); gl_FragDepth = v.z; }"},
    {"#version 330\nin vec3 a_position; out Passed { vec3 v; } o; uniform u_many { mat3x2 m; uint u; } b;\n"
     "void main() { o.v = vec3(b.m[2], gl_InstanceID); gl_Position = kakan_clip(a_position); }",
     "#version 330\nin Passed { vec3 v; }; layout(row_major) uniform Turn { mat4 u_bend; }; out vec4 color;\n"
     "uniform int u_mode = 2; void main() { color = u_bend * vec4(v, u_mode); }"},
};

kakan_shader_desc shader_desc() {
    const auto& pair = sources[one_in(2) ? 0 : below(6)];
    kakan_shader_desc shader{};
    shader.vertex_source = maybe(string(damaged(slips() ? sources[below(6)][0] : pair[0])));
    if (one_in(4)) {
        write_file("shader.frag", damaged(pair[1]));
        shader.fragment_path = path({"shader.frag"});
    }
    if (!shader.fragment_path || slips()) shader.fragment_source = maybe(string(damaged(pair[1])));
    shader.text_stride = stride(sizeof(kakan_named_text));
    shader.define_count = count(1, 1), shader.include_count = count(1, 1);
    shader.defines = array(shader.define_count, shader.text_stride,
                           [](uint32_t) { return kakan_named_text{word({"GAIN"}), word({"0.5"})}; });
    shader.includes = array(shader.include_count, shader.text_stride, [](uint32_t) {
        const char* text = slips() ? "#include \"tint.glsl\"\n"
                                   : "uniform vec4 u_tint; vec4 tint(vec4 c) { return c + u_tint; }";
        return kakan_named_text{word({"tint.glsl"}), word({text})};
    });
    shader.debug_label = label();
    return shader;
}

void intern_uniform() {
    // A sampler's type is past the last.
    const auto [name, type] = one_of<std::pair<const char*, uint32_t>>({{"u_texture", 99},
                                                                        {"u_other", 99},
                                                                        {"u_tile_atlas", 99},
                                                                        {"u_tint", KAKAN_UNIFORM_VEC4},
                                                                        {"u_many", KAKAN_UNIFORM_VEC4},
                                                                        {"u_bend", KAKAN_UNIFORM_MAT4},
                                                                        {"u_mode", KAKAN_UNIFORM_INT},
                                                                        {"u_fog_color", KAKAN_UNIFORM_VEC4}});
    Thing hints;
    hints.format = type;
    auto* made = out<kakan_uniform>();
    if (CALL(uniform_intern, context(), word({name}), made)) keep(Uniform, made->id, hints);
}

const Move table[] = {
    {"mesh_create", 25, create_mesh},
    {"mesh_replace", 20, replace_mesh},
    {"mesh_write_vertices", 20, write_vertices},
    {"mesh_write_indices", 20, write_indices},
    DESTROY(5, mesh_destroy, Mesh),
    {"instances_create", 25, create_instances},
    {"instances_write", 20, write_instances},
    DESTROY(5, instances_destroy, Instances),
    {"shader_create", 12,
     [] {
         auto* made = out<kakan_shader>();
         if (CALL(shader_create, context(), desc(shader_desc()), made)) keep(Shader, made->id);
     }},
    MOVE(6, shader_replace, subject(Shader), desc(shader_desc())),
    MOVE(8, shader_get_variable, subject(Shader), number(0, 3), record<kakan_shader_variable>()),
    DESTROY(3, shader_destroy, Shader),
    {"uniform_intern", 40, intern_uniform},
};
const Moves moves(General, table);

const Move recording_table[] = {
    {"mesh_transient", 6, add_transient},
};
const Moves recording(Recording, recording_table);

} // namespace

const kakan_detail_desc* detail_desc(uint32_t vertex_count) {
    if (!one_in(4)) return nullptr;
    kakan_detail_desc detail{};
    detail.level_count = vertex_count == 0 && !slips() ? 0 : count(0, 2);
    detail.level_stride = stride(sizeof(kakan_detail_level));
    detail.levels = array(detail.level_count, detail.level_stride, [&](uint32_t index) {
        const uint32_t total = elements();
        const void* corners = indices(total, KAKAN_INDEX_UINT32, vertex_count);
        return kakan_detail_level{real(40, 60) / float(index + 1) / float(index + 1), total,
                                  static_cast<const uint32_t*>(corners)};
    });
    detail.tolerance = real(0, 4), detail.least_size = real(0, 4), detail.padding = padding();
    return inner(detail);
}

kakan_instances_desc instances_desc() { return instances_with(8, one_of({1u, 1u, 2u, 4u})); }
