// Asks the small build for each part that it lacks.

#include <kakan.h>
#include <stdio.h>
#include <string.h>

static int lacks(kakan_status status) {
    if (status == KAKAN_ERROR_UNSUPPORTED && strstr(kakan_error_message(), "not built in")) return 1;
    fprintf(stderr, "%s: %s\n", kakan_status_name(status), kakan_error_message());
    return 0;
}

int main(void) {
    kakan_context_desc desc = {.struct_size = sizeof desc, .backend = KAKAN_BACKEND_VULKAN};
    const kakan_tiled_desc map = {.struct_size = sizeof map, .data = "{}", .data_size = 2};
    const kakan_image_file_desc file = {.struct_size = sizeof file, .data = "DDS ", .data_size = 4};
    const kakan_model_desc model = {.struct_size = sizeof model, .data = "{}", .data_size = 2};
    const kakan_timeline_desc timeline = {.struct_size = sizeof timeline};
    kakan_context context;

    int count = lacks(kakan_context_create(&desc, &context));
    desc.backend = KAKAN_BACKEND_AUTO;
    if (kakan_context_create(&desc, &context) != KAKAN_OK) return 1;
    count += lacks(kakan_tilemap_load(context, &map, &(kakan_tilemap){0}));
    count += lacks(kakan_texture_load(context, &file, &(kakan_texture){0}));
    count += lacks(kakan_model_create(context, &model, &(kakan_model){0}));
    count += lacks(kakan_timeline_create(&timeline, &(kakan_timeline){0}));
    printf("%d parts are not built in\n", count);
    return kakan_context_destroy(context) != KAKAN_OK;
}
