// Meshes, textures, shaders, tile maps, voxels, tasks, deferred jobs, read-backs and the surface.

#include "soak.h"

static kakan_mesh mesh;
static kakan_texture canvas;
static kakan_tilemap map;
static kakan_voxels voxels;
static kakan_task task;
static kakan_uniform u_texture;
// These live for one frame.
static kakan_texture scratch;
static kakan_shader shader;
static kakan_readback readback;

static kakan_mesh_desc strip(uint32_t count) {
    static const float corners[] = {0, 0, 0, 1, 1, 0, 1, 1, 2, 0, 2, 1};
    static const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0},
                                                 {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 0}};
    return (kakan_mesh_desc){.struct_size = sizeof(kakan_mesh_desc),
                             .topology = KAKAN_TOPOLOGY_TRIANGLE_STRIP,
                             .vertex_count = count,
                             .vertex_stride = 8,
                             .attribute_count = 2,
                             .attribute_stride = sizeof *attributes,
                             .vertices = corners,
                             .attributes = attributes};
}

static void do_nothing(const kakan_task_call* call, void* user) { (void)call, (void)user; }

static void open_basics(void) {
    const uint32_t kinds[16] = {1, 1, 2, 0, 1, 2, 2, 0, 1, 1};
    const kakan_tilemap_desc tiles = {.struct_size = sizeof tiles, .width = 4, .height = 4, .kinds = kinds};
    const kakan_voxels_desc air = {.struct_size = sizeof air};
    const kakan_task_desc idle = {sizeof idle, KAKAN_TASK_ANY_THREAD, do_nothing, NULL, NULL};
    const kakan_mesh_desc quad = strip(4);
    canvas = make_texture(8, KAKAN_FORMAT_RGBA8, KAKAN_TEXTURE_TARGET);
    OK(kakan_uniform_intern(context, "u_texture", &u_texture));
    OK(kakan_mesh_create(context, &quad, &mesh));
    OK(kakan_tilemap_create(context, &tiles, &map));
    OK(kakan_voxels_create(context, &air, &voxels));
    OK(kakan_task_create(context, &idle, &task));
}

static void edit(void) {
    static const uint8_t pixels[256] = {1, 2, 3, 200, 5, 6};
    const kakan_mesh_desc other = strip(3 + frame % 2 * 3);
    const kakan_voxel_box dug = {(int32_t)(frame / 2 % 30000) * 32, 0, 0, 1, 1, 1};
    const kakan_rect tile = {0, 0, 1, 1};
    const uint8_t kind = frame % 2 == 0;
    const uint8_t flips = frame % 8;
    OK(kakan_mesh_replace(mesh, &other));
    OK(kakan_tilemap_set_tile(map, (int32_t)(frame % 4), 1, frame % 5));
    OK(kakan_tilemap_write_flips(map, &tile, &flips, 1));
    OK(kakan_voxels_write(voxels, &dug, &kind, 1));
    OK(kakan_texture_write(canvas, 0, 0, NULL, pixels, sizeof pixels, 0));
    if (frame % 5 == 0) OK(kakan_surface_resize(surface, 16 + frame % PERIOD, 32));

    const kakan_ray down = {sizeof down, .start = {.x = dug.x + 0.5, .y = 9, .z = 0.5},
                            .direction = {0, -1, 0}};
    kakan_hit hit = {.struct_size = sizeof hit};
    CHECK(kakan_voxels_cast_ray(voxels, &down, &hit) == (kind ? KAKAN_OK : KAKAN_EMPTY));
    if (frame < 2) OK(kakan_tilemap_cast_ray(map, &down, &hit));
}

static void record(void) {
    const float from_above[16] = {0.15f, 0, 0, 0, 0, 0, -0.1f, 0, 0, -0.15f, 0, 0, 0, 0, 0, 1};
    const kakan_shader_desc plain = {
        .struct_size = sizeof plain,
        .vertex_source = "attribute vec3 a_position; void main() { gl_Position = kakan_clip(a_position); }",
        .fragment_source = "void main() { gl_FragColor = vec4(1.0); }"};
    const kakan_job_desc later = {sizeof later, .visual = {mesh.id}, .flags = KAKAN_JOB_DEFERRED,
                                  .ticket = (uint64_t)frame};
    const kakan_text_desc text = {.struct_size = sizeof text, .text = "soak"};
    const kakan_visual visuals[] = {{map.id}, {voxels.id}, {task.id}};
    edit();
    scratch = make_texture(8, KAKAN_FORMAT_RGBA8, KAKAN_TEXTURE_TARGET);
    shader.id = 0;
    if (is_at(PERIOD / 2)) OK(kakan_shader_create(context, &plain, &shader));
    const kakan_target_desc target = {sizeof target, KAKAN_TARGET_CLEAR_COLOR,
                                      .colors = {{.texture = scratch}}};
    OK(kakan_target_new(recorder, &target, NULL));
    OK(kakan_state_set_shader(recorder, shader));
    OK(kakan_job_new(recorder, &later, NULL));
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_state_set_camera(recorder, from_above, NULL));
    for (int at = 0; at < 3; at++) OK(kakan_job_draw(recorder, visuals[at], NULL, NULL));
    OK(kakan_state_set_texture(recorder, u_texture, canvas, NULL));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(mesh), NULL, NULL));
    OK(kakan_job_text(recorder, &text));
}

static void after_submit(void) {
    OK(kakan_readback_start(KAKAN_VISUAL(surface), 0, 0, &readback));
    OK(kakan_texture_destroy(scratch));
    if (shader.id) OK(kakan_shader_destroy(shader));
}

static void after_render(void) { OK(kakan_readback_destroy(readback)); }

const Part basics = {"basics", open_basics, record, after_submit, after_render};
