// Buffers and compute shaders, with indirect draws of what those write. A device must have them.

#include "soak.h"

static const kakan_shader_desc simulation = {.struct_size = sizeof simulation,
                                             .compute_source =
                                                 "layout(local_size_x = 1) in;\n"
                                                 "buffer Steps { uint steps; };\n"
                                                 "buffer Arguments { uint arguments[5]; };\n"
                                                 "layout(rgba8) writeonly uniform image2D u_image;\n"
                                                 "void main() {\n"
                                                 "    steps += 1u;\n"
                                                 "    arguments[0] = 6u;\n"
                                                 "    arguments[1] = 1u + steps % 2u;\n"
                                                 "    imageStore(u_image, ivec2(steps % 4u, 0), vec4(1.0));\n"
                                                 "}"};

static kakan_shader shader;
static kakan_buffer steps, instances;
static kakan_texture image;
static kakan_mesh mesh;
static kakan_uniform steps_name, arguments_name, image_name;
// These live for one frame.
static kakan_buffer arguments;
static kakan_readback readback;

static kakan_buffer make_buffer(uint32_t size) {
    const kakan_buffer_desc desc = {.struct_size = sizeof desc, .size = size};
    kakan_buffer buffer;
    OK(kakan_buffer_create(context, &desc, &buffer));
    return buffer;
}

static void open_compute(void) {
    OK(kakan_shader_create(context, &simulation, &shader));
    OK(kakan_uniform_intern(context, "Steps", &steps_name));
    OK(kakan_uniform_intern(context, "Arguments", &arguments_name));
    OK(kakan_uniform_intern(context, "u_image", &image_name));
    steps = make_buffer(16);
    instances = make_buffer(2 * 64);
    image = make_texture(4, KAKAN_FORMAT_RGBA8, KAKAN_TEXTURE_STORAGE);
    mesh = make_dome(2, NULL);
}

static void record(void) {
    const float instance[16] = {1, 0, 0, 0, 1, 0, 0, 0, 1, (float)(frame % 3), 0, 0, 1, 1, 1, 1};
    OK(kakan_buffer_write(instances, frame % 2 * sizeof instance, instance, sizeof instance));
    if (is_at(40)) OK(kakan_shader_replace(shader, &simulation));
    arguments = make_buffer(32 + frame % PERIOD * 16);

    const kakan_target_desc dispatches = {.struct_size = sizeof dispatches, .flags = KAKAN_TARGET_COMPUTE};
    OK(kakan_target_new(recorder, &dispatches, NULL));
    OK(kakan_state_set_buffer(recorder, steps_name, steps));
    OK(kakan_state_set_buffer(recorder, arguments_name, arguments));
    OK(kakan_state_set_image(recorder, image_name, image, 0));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(shader), NULL, NULL));

    const kakan_job_desc indirect = {sizeof indirect, .visual = {mesh.id}, .instance_buffer = instances,
                                     .argument_buffer = arguments};
    start_3d(5);
    OK(kakan_job_new(recorder, &indirect, NULL));
}

static void after_submit(void) {
    OK(kakan_buffer_start_readback(arguments, 0, 20, &readback));
    OK(kakan_buffer_destroy(arguments));
}

// The count of dispatches has come through every swap and every change of device.
static void after_render(void) {
    OK(kakan_readback_destroy(readback));
    if (!is_at(50)) return;
    kakan_context_info info = {.struct_size = sizeof info};
    uint32_t count;
    OK(kakan_context_get_info(context, &info));
    OK(kakan_buffer_read(steps, 0, &count, sizeof count));
    CHECK(info.backend == KAKAN_BACKEND_NULL || count == frame + 1);
}

const Part compute = {"compute", open_compute, record, after_submit, after_render};
