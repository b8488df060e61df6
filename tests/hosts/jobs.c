// `jobs FRAMES [unmerged]` records and plans 1,000 jobs a frame, for a count of their instructions. With
// `unmerged`, each has another texture than the one before, and so is a draw of its own, on GL.

#include <kakan.h>
#include <stdlib.h>

enum { jobs = 1000 };

int main(int argc, char** argv) {
    static const float corners[6] = {0, 0, 1, 0, 0, 1},
                       transform[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    const kakan_attribute attributes[2] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0},
                                           {"a_texcoord", KAKAN_ATTRIBUTE_FLOAT2, 0}};
    const kakan_texture_desc picture = {
        .struct_size = sizeof picture, .width = 1, .height = 1, .format = KAKAN_FORMAT_RGBA8};
    const int is_unmerged = argc == 3;
    const kakan_mesh_desc shape = {.struct_size = sizeof shape,
                                   .vertices = corners,
                                   .vertex_count = 3,
                                   .vertex_stride = 8,
                                   .attributes = attributes,
                                   .attribute_count = 2,
                                   .attribute_stride = sizeof *attributes};
    const kakan_surface_desc surface = {.struct_size = sizeof surface, .width = 1, .height = 1};
    const kakan_context_desc desc = {.struct_size = sizeof desc,
                                     .backend = is_unmerged ? KAKAN_BACKEND_GL : KAKAN_BACKEND_NULL,
                                     .surface = &surface};
    kakan_stats stats = {.struct_size = sizeof stats};
    kakan_context context;
    kakan_recorder recorder;
    kakan_mesh mesh;
    kakan_texture textures[2];
    kakan_uniform sampler;
    if (argc < 2 || kakan_context_create(&desc, &context) || kakan_recorder_create(context, &recorder) ||
        kakan_mesh_create(context, &shape, &mesh) || kakan_uniform_intern(context, "u_texture", &sampler) ||
        kakan_texture_create(context, &picture, &textures[0]) ||
        kakan_texture_create(context, &picture, &textures[1]))
        return 1;
    for (int frame = atoi(argv[1]); frame > 0; frame--) {
        kakan_target_new(recorder, NULL, NULL);
        for (int job = 0; job < jobs; job++) {
            if (is_unmerged) kakan_state_set_texture(recorder, sampler, textures[job % 2], NULL);
            kakan_job_draw(recorder, KAKAN_VISUAL(mesh), transform, NULL);
        }
        kakan_frame_submit(context, &recorder, 1, KAKAN_WAIT_FOREVER);
        kakan_frame_render(context, 0);
    }
    return kakan_context_get_stats(context, &stats) || stats.instances != jobs ||
           stats.draw_calls != (is_unmerged ? jobs : 1u) || kakan_context_destroy(context);
}
