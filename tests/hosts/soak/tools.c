// Cameras, meshes, textures and files that several parts need.

#include <kakan_camera.h>
#include <math.h>

#include "soak.h"

bool is_at(int when) { return frame % PERIOD == when; }

void start_3d(float distance) {
    const kakan_target_desc target = {.struct_size = sizeof target, .flags = KAKAN_TARGET_CLEAR_DEPTH};
    float view[16], projection[16];
    kakan_look_at(view, (float[]){0, 0.6f * distance, 0.8f * distance}, (float[]){0, 0, 0},
                  (float[]){0, 1, 0});
    kakan_perspective(projection, 1, 1, 0.1, 1000, KAKAN_DEPTH_MINUS_ONE_TO_ONE);
    OK(kakan_target_new(recorder, &target, NULL));
    OK(kakan_state_set_camera(recorder, view, projection));
}

void start_2d(float x) {
    const kakan_camera2d camera = {sizeof camera, .width = 32, .height = 32, .position = {x, 0}};
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_state_set_camera2d(recorder, &camera));
}

const float* moved(float x, float y, float z) {
    static float matrix[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    matrix[12] = x;
    matrix[13] = y;
    matrix[14] = z;
    return matrix;
}

kakan_mesh make_dome(uint32_t side, const kakan_detail_desc* detail) {
    // A position is its own normal.
    static const kakan_attribute attributes[] = {{"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0},
                                                 {"a_normal", KAKAN_ATTRIBUTE_FLOAT3, 0}};
    float vertices[side * side][3];
    uint16_t indices[6 * side * side];
    uint32_t index_count = 0;
    for (uint32_t at = 0; at < side * side; at++) {
        const float x = (float)(at % side) / (float)(side - 1) * 2 - 1;
        const float z = (float)(at / side) / (float)(side - 1) * 2 - 1;
        const float length = sqrtf(x * x + 1 + z * z);
        vertices[at][0] = x / length;
        vertices[at][1] = 1 / length;
        vertices[at][2] = z / length;
        if (at % side == side - 1 || at / side == side - 1) continue;
        const uint32_t corners[] = {at, at + side, at + 1, at + 1, at + side, at + side + 1};
        for (int corner = 0; corner < 6; corner++) indices[index_count++] = (uint16_t)corners[corner];
    }
    const kakan_mesh_desc desc = {.struct_size = sizeof desc,
                                  .vertex_count = side * side,
                                  .vertex_stride = sizeof *vertices,
                                  .index_count = index_count,
                                  .attribute_count = 2,
                                  .attribute_stride = sizeof *attributes,
                                  .vertices = vertices,
                                  .indices = indices,
                                  .attributes = attributes,
                                  .detail = detail};
    kakan_mesh mesh;
    OK(kakan_mesh_create(context, &desc, &mesh));
    return mesh;
}

kakan_texture make_texture(uint32_t side, uint32_t format, uint32_t flags) {
    const kakan_texture_desc desc = {sizeof desc, side, side, format, .flags = flags};
    kakan_texture texture;
    OK(kakan_texture_create(context, &desc, &texture));
    return texture;
}

void write_file(const char* path, const void* bytes, size_t size) {
    char partial[4096];
    snprintf(partial, sizeof partial, "%s.partial", path);
    FILE* file = fopen(partial, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    CHECK(rename(partial, path) == 0);
}

void copy_file(const char* from, const char* to) {
    FILE* file = fopen(from, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    const size_t size = (size_t)ftell(file);
    char* bytes = malloc(size);
    rewind(file);
    CHECK(bytes && fread(bytes, 1, size, file) == size && fclose(file) == 0);
    write_file(to, bytes, size);
    free(bytes);
}
