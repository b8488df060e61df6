// Buffers, compute shaders and queries.

#include "misuse.hpp"

namespace {

// A shader's flag in the model.
constexpr uint32_t is_compute = 1;

// It scatters by what it reads, so that noise in a buffer becomes wild indices and arguments.
const char* const scatter = R"(layout(local_size_x = 4) in;
buffer Words { uint words[]; };
#ifdef PAINTS
layout(rgba8) uniform image2D u_image;
#endif
void main() {
    uint at = gl_GlobalInvocationID.x;
    words[words[at]] = at & 3u;
#ifdef PAINTS
    imageStore(u_image, ivec2(words[at], at), kakan_value());
#endif
})";

void create_buffer() {
    kakan_buffer_desc buffer{};
    buffer.size = slips() ? one_of({0u, 6u, (1u << 30) + 4}) : 4 * between(1, 64);
    if (one_in(2)) buffer.data_size = number(1, 4) * 4 % 512, buffer.data = maybe(noise(buffer.data_size));
    buffer.debug_label = label(), buffer.padding = padding();
    Thing hints;
    hints.width = buffer.size % 512;
    auto* made = out<kakan_buffer>();
    if (CALL(buffer_create, context(), desc(buffer), made)) keep(Buffer, made->id, hints);
}

void create_compute_shader() {
    kakan_shader_desc shader{};
    shader.compute_source = string(damaged(std::string(one_in(2) ? "#define PAINTS\n" : "") + scatter));
    if (slips()) shader.vertex_source = shader.compute_source;
    if (slips()) shader.compute_path = path({"shader.frag"});
    Thing hints;
    hints.flags = is_compute;
    auto* made = out<kakan_shader>();
    if (CALL(shader_create, context(), desc(shader), made)) keep(Shader, made->id, hints);
}

void create_query() {
    auto* made = out<kakan_query>();
    if (CALL(query_create, context(), label(), made)) keep(Query, made->id);
}

struct Part {
    Thing buffer = subject(Buffer);
    uint32_t offset = number(0, buffer.width / 2), size = number(1, buffer.width / 2 + 1) % 1024;
};

void write_buffer() {
    const Part part;
    CALL(buffer_write, part.buffer, part.offset, maybe(noise(part.size)), part.size);
}

void read_buffer() {
    const Part part;
    CALL(buffer_read, part.buffer, part.offset, maybe(output(part.size)), part.size);
}

void start_readback() {
    const Part part;
    auto* made = out<kakan_readback>();
    if (CALL(buffer_start_readback, part.buffer, part.offset, part.size, made)) keep(Readback, made->id);
}

Thing name_of(const char* name) {
    kakan_uniform uniform{};
    CALL(uniform_intern, kakan_context{turn->context}, name, &uniform);
    Thing thing;
    return thing.id = uniform.id, or_bad(thing, Uniform);
}

void set_buffer() {
    const Thing name = name_of("Words");
    CALL(state_set_buffer, recorder(), name, pick(Buffer));
}

void set_image() {
    const Thing name = name_of("u_image");
    const Thing image =
        pick(Texture, [](const Thing& each) { return bool(each.flags & KAKAN_TEXTURE_STORAGE); });
    CALL(state_set_image, recorder(), name, image, number(0, 0));
}

Thing some_buffer() { return one_in(2) ? pick(Buffer) : Thing{}; }

// Arguments from noise could ask for 65,535 groups along each axis, which a driver would dutifully run.
bool may_have_wild_counts() { return backend == KAKAN_BACKEND_NULL; }

void add_dispatch() {
    kakan_target_desc target{};
    target.flags = KAKAN_TARGET_COMPUTE | flags(0);
    if (slips()) target.colors[0].texture = pick(Texture);
    CALL(target_new, recorder(), optional_desc(target), nullptr);
    set_buffer(), set_image();
    kakan_job_desc job{};
    job.visual = pick(Shader, [](const Thing& each) { return each.flags == is_compute; });
    job.groups_x = slips() ? KAKAN_MAX_GROUPS + 1 : below(4), job.groups_z = below(3);
    if (may_have_wild_counts()) job.argument_buffer = some_buffer(), job.argument_offset = number(0, 0);
    job.more_padding = padding();
    CALL(job_new, recorder(), desc(job), nullptr);
    if (!slips()) play("target_new");
}

void add_buffer_draw() {
    kakan_job_desc job{};
    job.visual = pick(Mesh), job.transform = matrix();
    job.vertex_buffer = some_buffer(), job.index_buffer = some_buffer();
    job.instance_buffer = some_buffer(), job.argument_buffer = some_buffer();
    job.argument_offset = number(0, 0), job.argument_count = number(0, 2),
    job.instance_value_count = number(0, 2);
    job.instance_count = may_have_wild_counts() ? number(0, 3) : between(1, 3);
    job.first = number(0, 1), job.count = number(0, 0);
    CALL(job_new, recorder(), desc(job), nullptr);
}

const Move general[] = {
    {"buffer_create", 10, create_buffer},
    {"buffer_write", 5, write_buffer},
    {"buffer_read", 3, read_buffer},
    {"buffer_start_readback", 3, start_readback},
    DESTROY(2, buffer_destroy, Buffer),
    {"shader_create", 3, create_compute_shader},
    {"query_create", 4, create_query},
    MOVE(4, query_get, subject(Query), record<kakan_query_result>()),
    DESTROY(1, query_destroy, Query),
    MOVE(2, frame_get_target_time, context(), number(0, 1), record<kakan_target_time>()),
};
const Moves general_moves(General, general);

const Move recording[] = {
    {"state_set_buffer", 1, set_buffer},
    {"state_set_image", 1, set_image},
    {"job_new", 3, add_dispatch},
    {"job_new", 4, add_buffer_draw},
};
const Moves recording_moves(Recording, recording);

} // namespace
