// Honest mistakes, from C. Each must give its own code, name its cause, and leave a context that
// still draws.

#include <kakan.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static kakan_context context;
static kakan_recorder recorder;
static kakan_mesh triangle;
// The null backend gives no pixels.
static int is_null;

static const float corners[] = {-1, -1, 3, -1, -1, 3};
static const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT2, 0};
static const kakan_mesh_desc good_mesh = {
    .struct_size = sizeof good_mesh,
    .vertex_count = 3,
    .vertex_stride = 8,
    .vertices = corners,
    .attribute_count = 1,
    .attribute_stride = sizeof position,
    .attributes = &position,
    .debug_label = "rock",
};
static const kakan_texture_desc good_texture = {
    .struct_size = sizeof good_texture,
    .width = 2,
    .height = 2,
    .flags = KAKAN_TEXTURE_TARGET,
    .debug_label = "moss",
};

static void expect(int line, kakan_status status, kakan_status expected, const char* words) {
    if (status == expected && (!words || strstr(kakan_error_message(), words))) return;
    fprintf(stderr, "line %d: %s (%s), not %s (%s)\n", line, kakan_status_name(status), kakan_error_message(),
            kakan_status_name(expected), words ? words : "");
    exit(1);
}

#define OK(call) expect(__LINE__, call, KAKAN_OK, NULL)
#define CHECK(condition) OK((condition) ? KAKAN_OK : KAKAN_EMPTY)

static kakan_status submit(void) { return kakan_frame_submit(context, &recorder, 1, 0); }

// Whatever the mistake left in the recorder goes into this frame too.
static void next_frame_draws(int line) {
    static uint8_t shade;
    const float color[4] = {++shade / 255.0f, 0, 1, 1};
    const kakan_target_desc target = {.struct_size = sizeof target, .flags = KAKAN_TARGET_CLEAR_DEPTH};
    uint8_t pixel[4];
    kakan_surface surface;
    expect(line, kakan_target_new(recorder, &target, NULL), KAKAN_OK, NULL);
    expect(line, kakan_job_draw(recorder, KAKAN_VISUAL(triangle), NULL, color), KAKAN_OK, NULL);
    expect(line, submit(), KAKAN_OK, NULL);
    expect(line, kakan_frame_render(context, 0), KAKAN_OK, NULL);
    OK(kakan_context_get_surface(context, &surface));
    OK(kakan_surface_read(surface, pixel, sizeof pixel, 0));
    expect(line, is_null || (pixel[0] == shade && pixel[2] == 255) ? KAKAN_OK : KAKAN_EMPTY, KAKAN_OK, NULL);
}

#define FAILS(call, code, words) \
    (expect(__LINE__, call, KAKAN_ERROR_##code, words), next_frame_draws(__LINE__))

// Each changes a good descriptor, and checks that the output is left alone.
#define BAD(type, create, good, change, code, words)       \
    do {                                                   \
        type##_desc desc = good;                           \
        type made = {77};                                  \
        change;                                            \
        FAILS(create(context, &desc, &made), code, words); \
        CHECK(made.id == 77);                              \
    } while (0)
#define BAD_MESH(change, code, words) BAD(kakan_mesh, kakan_mesh_create, good_mesh, change, code, words)
#define BAD_TEXTURE(change, code, words) \
    BAD(kakan_texture, kakan_texture_create, good_texture, change, code, words)

static void allow_only_leaks(const kakan_event* event, void* user) {
    (void)user;
    if (event->status != KAKAN_OK && event->status != KAKAN_ERROR_LEAK)
        fprintf(stderr, "%s\n", event->message);
}

static kakan_texture make_texture(uint32_t size, uint32_t format, uint32_t flags) {
    kakan_texture_desc desc = good_texture;
    kakan_texture texture;
    desc.width = size, desc.format = format, desc.flags = flags;
    OK(kakan_texture_create(context, &desc, &texture));
    return texture;
}

static void draw_into(kakan_texture color, kakan_texture depth, kakan_texture sampled, const char* label) {
    kakan_target_desc desc = {
        .struct_size = sizeof desc, .colors = {{.texture = color}}, .depth = {.texture = depth}};
    kakan_uniform name;
    desc.debug_label = label;
    OK(kakan_uniform_intern(context, "u_texture", &name));
    OK(kakan_target_new(recorder, &desc, NULL));
    OK(kakan_state_set_texture(recorder, name, sampled, NULL));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(triangle), NULL, NULL));
}

static kakan_status submit_job(kakan_visual visual) {
    OK(kakan_target_new(recorder, NULL, NULL));
    OK(kakan_job_draw(recorder, visual, NULL, NULL));
    return submit();
}

static void null_pointers(void) {
    kakan_mesh mesh;
    kakan_shader shader;
    kakan_uniform name;
    const kakan_shader_desc no_source = {.struct_size = sizeof no_source, .vertex_source = ""};
    FAILS(kakan_context_create(NULL, &context), NULL_POINTER, "desc is null");
    FAILS(kakan_mesh_create(context, NULL, &mesh), NULL_POINTER, "desc is null");
    FAILS(kakan_mesh_create(context, &good_mesh, NULL), NULL_POINTER, "mesh is null");
    BAD_MESH(desc.vertices = NULL, NULL_POINTER, "mesh \"rock\": vertices is null");
    BAD_MESH(desc.attributes = NULL, NULL_POINTER, "attributes is null");
    BAD_MESH(desc.index_count = 3, NULL_POINTER, "indices is null");
    BAD_TEXTURE(desc.pixels_size = 16, NULL_POINTER, "pixels is null");
    FAILS(kakan_shader_create(context, &no_source, &shader), NULL_POINTER, "fragment_source is null");
    FAILS(kakan_uniform_intern(context, NULL, &name), NULL_POINTER, "name is null");
    FAILS(kakan_uniform_intern(context, "u_\xFF", &name), INVALID_TEXT, "byte 2");
    FAILS(kakan_frame_submit(context, NULL, 1, 0), NULL_POINTER, "recorders is null");
    FAILS(kakan_context_get_stats(context, NULL), NULL_POINTER, "stats is null");
    FAILS(kakan_job_new(recorder, NULL, NULL), NULL_POINTER, "desc is null");
    FAILS(kakan_state_new(recorder, NULL), NULL_POINTER, "desc is null");
}

static void handles(void) {
    const kakan_context_desc desc = {.struct_size = sizeof desc, .backend = KAKAN_BACKEND_NULL};
    const kakan_texture texture = make_texture(2, 0, 0);
    kakan_context second;
    kakan_recorder foreign_recorder, twice[2];
    kakan_mesh stale, reborn, foreign;
    kakan_target old_target;
    kakan_job old_job;
    const kakan_job_desc job = {.struct_size = sizeof job, .visual = {triangle.id}};

    OK(kakan_mesh_create(context, &good_mesh, &stale));
    OK(kakan_mesh_destroy(stale));
    OK(kakan_context_flush(context));
    OK(kakan_mesh_create(context, &good_mesh, &reborn));
    FAILS(kakan_mesh_destroy(stale), STALE_HANDLE, "was destroyed");
    FAILS(submit_job(KAKAN_VISUAL(stale)), STALE_HANDLE, "a job's visual: mesh");
    FAILS(submit_job((kakan_visual){0}), NULL_HANDLE, "handle is zero");
    FAILS(submit_job((kakan_visual){~0ull}), WRONG_KIND, "unknown handle");
    FAILS(submit_job(KAKAN_VISUAL(texture)), WRONG_KIND, "level or font is needed, but texture");
    FAILS(kakan_texture_destroy((kakan_texture){triangle.id}), WRONG_KIND, "a texture is needed");
    FAILS(kakan_state_push((kakan_recorder){0}), NULL_HANDLE, "recorder");
    FAILS(kakan_state_push((kakan_recorder){context.id}), WRONG_KIND, "a recorder is needed");

    OK(kakan_context_create(&desc, &second));
    OK(kakan_mesh_create(second, &good_mesh, &foreign));
    OK(kakan_recorder_create(second, &foreign_recorder));
    FAILS(submit_job(KAKAN_VISUAL(foreign)), FOREIGN_HANDLE, "another context");
    FAILS(kakan_frame_submit(context, &foreign_recorder, 1, 0), FOREIGN_HANDLE, "recorders[0]");
    OK(kakan_target_new(foreign_recorder, NULL, NULL));
    OK(kakan_job_draw(foreign_recorder, KAKAN_VISUAL(foreign), NULL, NULL));
    FAILS(kakan_frame_submit(second, &foreign_recorder, 1, 0), ATTACHMENT, "has no surface");
    OK(kakan_event_set_callback(second, allow_only_leaks, NULL));
    OK(kakan_context_destroy(second));
    FAILS(kakan_context_destroy(second), STALE_HANDLE, "context");
    FAILS(kakan_mesh_destroy(foreign), STALE_HANDLE, "mesh");
    FAILS(kakan_state_pop(foreign_recorder), STALE_HANDLE, "recorder");
    twice[0] = twice[1] = recorder;
    FAILS(kakan_frame_submit(context, twice, 2, 0), INVALID_VALUE, "listed twice");

    OK(kakan_target_new(recorder, NULL, &old_target));
    OK(kakan_job_new(recorder, &job, &old_job));
    OK(kakan_recorder_reset(recorder));
    OK(kakan_target_new(recorder, NULL, NULL));
    FAILS(kakan_target_select(recorder, old_target), STALE_HANDLE, "earlier frame");
    FAILS(kakan_job_share(recorder, old_job), STALE_HANDLE, "earlier frame");
}

static void descriptors(void) {
    struct {
        kakan_texture_desc desc;
        // As wide as a pointer, so that no padding comes before or after it.
        size_t newer;
    } longer = {good_texture, 0};
    struct {
        kakan_stats stats;
        uint64_t newer;
    } stats = {{.struct_size = sizeof stats}, 5};
    kakan_stats shorter = {.struct_size = 8, .jobs = 99};
    kakan_texture_desc older = good_texture;
    kakan_context_desc bad_context = {.struct_size = sizeof bad_context, .backend = 99};
    kakan_state_desc state = {.struct_size = sizeof state, .fields = KAKAN_FIELD_SCISSOR, .scissor_on = 2};
    kakan_texture texture;
    kakan_api api;
    const uint16_t past_the_end[] = {0, 1, 3};
    const kakan_attribute wide = {"a_position", KAKAN_ATTRIBUTE_FLOAT4, 0}, unknown = {"a_position", 99, 0};
    char too_few[15] = {0};

    older.struct_size = offsetof(kakan_texture_desc, pixels);
    older.pixels_size = 1;
    OK(kakan_texture_create(context, &older, &texture));
    longer.desc.struct_size = sizeof longer;
    OK(kakan_texture_create(context, &longer.desc, &texture));
    longer.newer = 1;
    FAILS(kakan_texture_create(context, &longer.desc, &texture), STRUCT_SIZE, "sets fields after");
    BAD_TEXTURE(desc.struct_size = 0, STRUCT_SIZE, "struct_size of desc is 0");
    BAD_MESH(desc.attribute_stride = 0, STRUCT_SIZE, "stride of attributes is 0");
    OK(kakan_context_get_stats(context, &shorter));
    OK(kakan_context_get_stats(context, &stats.stats));
    CHECK(shorter.struct_size == 8 && shorter.targets == 1 && shorter.jobs == 99 && stats.stats.jobs == 1 &&
          stats.newer == 0);

    FAILS(kakan_context_create(&bad_context, &context), UNKNOWN_ENUM, "backend is 99");
    BAD_TEXTURE(desc.format = 99, UNKNOWN_ENUM, "texture \"moss\": format is 99");
    BAD_TEXTURE(desc.flags = 0x80, UNKNOWN_ENUM, "0x80");
    BAD_MESH(desc.topology = 99, UNKNOWN_ENUM, "topology is 99");
    BAD_MESH(desc.attributes = &unknown, UNKNOWN_ENUM, "attributes[0]: format is 99");
    OK(kakan_target_new(recorder, NULL, NULL));
    FAILS(kakan_state_set_blend(recorder, 99), UNKNOWN_ENUM, "KAKAN_BLEND_ALPHA");
    OK(kakan_target_new(recorder, NULL, NULL));
    FAILS(kakan_state_new(recorder, &state), UNKNOWN_ENUM, "scissor_on is 2");

    BAD_TEXTURE(desc.width = 0, INVALID_VALUE, "0x2");
    BAD_TEXTURE(desc.width = 0xFFFFFFFF, LIMIT, "4294967295x2");
    BAD_TEXTURE((desc.pixels = too_few, desc.pixels_size = sizeof too_few), OUT_OF_RANGE, "need 16 bytes");
    FAILS(kakan_texture_write(texture, 0, 0, &(kakan_rect){1, 1, 2, 1}, too_few, 8, 0), OUT_OF_RANGE,
          "reaches outside 2x2");
    FAILS(kakan_texture_read(texture, 0, 0, too_few, sizeof too_few, 0), OUT_OF_RANGE,
          "texture \"moss\": pixels_size is 15");
    FAILS(kakan_visual_save_png(KAKAN_VISUAL(texture), "no such folder/a.png"), FILE, "no such folder");
    BAD_MESH((desc.indices = past_the_end, desc.index_count = 3), OUT_OF_RANGE, "indices[2] is 3");
    BAD_MESH(desc.attributes = &wide, OUT_OF_RANGE, "past the vertex_stride of 8");
    BAD_MESH(desc.vertex_count = 0xFFFFFFFF, LIMIT, "vertex_count");

    OK(kakan_get_api(KAKAN_API_VERSION, sizeof api, &api));
    CHECK(strcmp(api.status_name(KAKAN_ERROR_LIMIT), "KAKAN_ERROR_LIMIT") == 0);
    FAILS(kakan_get_api(KAKAN_API_VERSION + 1, sizeof api, &api), UNSUPPORTED, "major_version");
    FAILS(kakan_get_api(KAKAN_API_VERSION, sizeof api + sizeof(void*), &api), UNSUPPORTED, "older library");
}

static void minimised_window(void) {
    const kakan_surface_desc desc = {.struct_size = sizeof desc, .width = 4};
    kakan_surface surface;
    OK(kakan_surface_create(context, &desc, &surface));
    FAILS(kakan_visual_save_png(KAKAN_VISUAL(surface), "no such folder/a.png"), INVALID_VALUE, "it is 4x0");
}

static void records(void) {
    const kakan_texture none = {0}, a = make_texture(2, 0, KAKAN_TEXTURE_TARGET),
                        b = make_texture(2, 0, KAKAN_TEXTURE_TARGET);
    const kakan_texture c = make_texture(2, 0, KAKAN_TEXTURE_TARGET),
                        depth = make_texture(3, KAKAN_FORMAT_DEPTH, 0);
    const kakan_bulk_desc endless = {
        .struct_size = sizeof endless, .count = 0xFFFFFFFF, .visual = {triangle.id}};
    FAILS(kakan_job_draw(recorder, KAKAN_VISUAL(triangle), NULL, NULL), NO_TARGET, "kakan_target_new");
    FAILS(kakan_state_set_matrix(recorder, NULL), NO_TARGET, "kakan_target_new");
    OK(kakan_target_new(recorder, NULL, NULL));
    FAILS(kakan_state_pop(recorder), POP_WITHOUT_PUSH, "no pushed state");
    OK(kakan_target_new(recorder, NULL, NULL));
    FAILS(kakan_job_new_bulk(recorder, &endless), LIMIT, "more jobs");

    draw_into(none, none, a, "bystander");
    draw_into(a, none, b, "mirror");
    draw_into(b, none, c, "water");
    draw_into(c, none, a, "sky");
    expect(__LINE__, submit(), KAKAN_ERROR_TARGET_CYCLE, "\"mirror\" must run after");
    CHECK(strstr(kakan_error_message(), "\"water\"") && strstr(kakan_error_message(), "\"sky\"") &&
          !strstr(kakan_error_message(), "bystander"));
    next_frame_draws(__LINE__);
    draw_into(a, none, a, "echo");
    FAILS(submit(), TARGET_CYCLE, "\"echo\" samples the texture that it draws into");
    draw_into(make_texture(2, 0, 0), none, none, "plain");
    FAILS(submit(), ATTACHMENT, "without KAKAN_TEXTURE_TARGET");
    draw_into(a, depth, none, "uneven");
    FAILS(submit(), ATTACHMENT, "3x2, but colors[0] is 2x2");
}

static kakan_status import(const char* text, const char* layer) {
    const kakan_tiled_desc desc = {.struct_size = sizeof desc,
                                   .data = text,
                                   .data_size = strlen(text),
                                   .layer = layer,
                                   .debug_label = "cave"};
    kakan_tilemap map;
    return kakan_tilemap_load(context, &desc, &map);
}

#define TMX(orientation, data)                                                                               \
    "<map orientation='" orientation "'><layer name='Floor' width='2' height='1'><data encoding='csv'>" data \
    "</data></layer></map>"
#define BAD_MAP(change, code, words) BAD(kakan_tilemap, kakan_tilemap_create, good, change, code, words)

static void tile_maps(void) {
    const kakan_tile_kind sand = {1, KAKAN_SHAPE_SAND, 0, {0}};
    const kakan_tile_connection to_sand = {2, 1};
    kakan_tile_style style = {
        .struct_size = sizeof style, .kinds = &sand, .kind_count = 1, .kind_stride = sizeof sand};
    const kakan_tilemap_desc good = {.struct_size = sizeof good, .width = 2, .height = 2, .style = &style};
    const kakan_tiled_desc missing = {.struct_size = sizeof missing, .path = "no such map.tmx"};
    kakan_tilemap map;
    uint32_t kinds[3];
    OK(import(TMX("orthogonal", "1,2"), "Floor"));
    FAILS(import(TMX("isometric", "1,2"), NULL), MAP_ORIENTATION,
          "tile map \"cave\": the map is \"isometric\"");
    FAILS(import(TMX("orthogonal", "1"), NULL), MAP_BROKEN, "layer \"Floor\"");
    FAILS(import("{\"orientation\": \"ortho", NULL), MAP_BROKEN, "line 1");
    FAILS(import(TMX("orthogonal", "1,2"), "Roof"), MAP_LAYER, "only [\"Floor\"]");
    FAILS(kakan_tilemap_load(context, &missing, &map), FILE, "no such map.tmx");

    OK(kakan_tilemap_create(context, &good, &map));
    FAILS(kakan_tilemap_set_tile(map, -1, 0, 1), OUT_OF_RANGE, "at -1, 0");
    FAILS(kakan_tilemap_read(map, NULL, kinds, NULL, NULL, 3), OUT_OF_RANGE, "capacity is 3");
    FAILS(kakan_tilemap_link(map, 3, map), UNKNOWN_ENUM, "side is 3");
    BAD_MAP(desc.width = desc.height = 65536, LIMIT, "65536x65536");
    BAD_MAP(style.block_height = NAN, INVALID_VALUE, "block_height is NaN");
    BAD_MAP((style.block_height = 0, style.connections = &to_sand, style.connection_count = 1,
             style.connection_stride = sizeof to_sand),
            INVALID_VALUE, "connections[0]");
}

int main(int argc, char** argv) {
    const kakan_surface_desc surface = {.struct_size = sizeof surface, .width = 1, .height = 1};
    kakan_context_desc desc = {.struct_size = sizeof desc, .surface = &surface};
    desc.backend = argc > 1 ? (uint32_t)atoi(argv[1]) : KAKAN_BACKEND_AUTO;
    is_null = desc.backend == KAKAN_BACKEND_NULL;
    OK(kakan_context_create(&desc, &context));
    OK(kakan_recorder_create(context, &recorder));
    OK(kakan_mesh_create(context, &good_mesh, &triangle));
    null_pointers();
    handles();
    descriptors();
    minimised_window();
    records();
    tile_maps();
    // What the cases have left is not what they are about.
    OK(kakan_event_set_callback(context, allow_only_leaks, NULL));
    OK(kakan_context_destroy(context));
    return 0;
}
