// An endless plane whose cells have all kinds of content. The player walks east, casts rays, edits each cell,
// and saves.

#include "soak.h"

#define CELL_SIZE 4
#define FRAMES_PER_CELL 10

static kakan_world world;
static kakan_mesh rock;
static kakan_model tree;
static kakan_place player;
static uint8_t bytes[1024] = {1, 2, 3, 200, 5, 6};

static void load_cell(const kakan_cell_request* request, void* user) {
    static const uint32_t kinds[16] = {1, 1, 2, 0, 1, 2, 2, 0, 1, 1};
    const uint32_t side = request->lod == 0 ? 9 : 5;
    const kakan_image heights = {sizeof heights,   side, side, KAKAN_FORMAT_R8, .pixels = bytes,
                                 .pixels_size = 81};
    const kakan_tilemap_desc tiles = {.struct_size = sizeof tiles, .width = 4, .height = 4, .kinds = kinds};
    const kakan_voxels_desc blocks = {sizeof blocks, .area = {0, 0, 0, 32, 1, 32}, .kinds = bytes};
    const kakan_instances_desc rocks = {.struct_size = sizeof rocks, .count = 3, .mesh = rock};
    const kakan_instances_desc trees = {.struct_size = sizeof trees, .count = 1, .model = tree};
    const kakan_props props[] = {{.instances = &rocks}, {.instances = &trees}};
    const kakan_cell_desc cell = {.struct_size = sizeof cell,
                                  .heights = &heights,
                                  .tiles = &tiles,
                                  .voxels = request->cell.row == 0 ? &blocks : NULL,
                                  .props = props,
                                  .props_count = 2,
                                  .props_stride = sizeof *props,
                                  .data = bytes,
                                  .data_size = 100};
    CHECK(kakan_cell_answer(request, &cell) <= KAKAN_EMPTY);
    (void)user;
}

static void open_terrain(void) {
    const kakan_loader_desc loader = {.struct_size = sizeof loader, .threads = 2, .callback = load_cell};
    const kakan_residency rings = {
        .struct_size = sizeof rings, .ring_count = 2, .radii = {0, 1}, .hysteresis = -1};
    const kakan_world_desc land = {sizeof land, CELL_SIZE, .residency = &rings, .loader = &loader};
    const kakan_model_desc file = {.struct_size = sizeof file, .path = INPUTS "/gltf/good-detail.gltf"};
    // Each context has a folder of its own, so that it finds no edits.
    char folder[] = "saves-XXXXXX";
    CHECK(mkdtemp(folder));
    rock = make_dome(3, NULL);
    OK(kakan_model_create(context, &file, &tree));
    OK(kakan_world_create(context, &land, &world));
    OK(kakan_world_set_save_folder(world, folder));
    player = (kakan_place){.x = -0.2, .z = 2};
}

static const kakan_rect spot = {4, 4, 1, 1};
static const float mound = 1.5f;

static void edit_cell(const kakan_cell* cell) {
    const kakan_instances_desc planted = {sizeof planted, 1, .transforms = moved(1, 0, 3)};
    const kakan_voxel_box block = {5, 0, 5, 1, 1, 1};
    const uint32_t weights = 0xFF00;
    kakan_cell_info info = {.struct_size = sizeof info};
    OK(kakan_cell_get_info(world, cell, &info));
    OK(kakan_tilemap_set_tile(info.tiles, 3, 3, 2));
    OK(kakan_voxels_write(info.voxels, &block, bytes, 1));
    OK(kakan_cell_write_heights(world, cell, &spot, &mound, 1));
    OK(kakan_cell_write_splat(world, cell, &spot, &weights, 1));
    OK(kakan_cell_remove_props(world, cell, 0, 1, 1));
    OK(kakan_cell_write_props(world, cell, 1, 1, &planted));
}

static void check_edits(const kakan_cell* cell) {
    float height;
    uint32_t rocks;
    OK(kakan_cell_read_heights(world, cell, &spot, &height, 1));
    OK(kakan_cell_count_props(world, cell, 0, &rocks));
    CHECK(height == mound && rocks == 2);
}

static void wait_for_cells(void) {
    kakan_world_progress progress = {.struct_size = sizeof progress};
    OK(kakan_world_get_progress(world, NULL, KAKAN_WAIT_FOREVER, &progress));
    CHECK(progress.ready == 9);
}

static void cast_rays(void) {
    kakan_ray ray = {sizeof ray, .start = player, .direction = {0, -1, 0}};
    kakan_hit hit = {.struct_size = sizeof hit};
    ray.start.y = 9;
    OK(kakan_world_cast_ray(world, &ray, &hit));
    // This one is aimed at the rocks.
    ray.start.x = ray.start.z = 0.1;
    ray.flags = KAKAN_RAY_SKIP_TERRAIN | KAKAN_RAY_SKIP_TILES | KAKAN_RAY_SKIP_VOXELS;
    OK(kakan_world_cast_ray(world, &ray, &hit));
    CHECK(hit.what == KAKAN_HIT_PROP);
}

// The loader and the writer run free for some frames, but are done before a measure.
static void record(void) {
    player.x += (double)CELL_SIZE / FRAMES_PER_CELL;
    OK(kakan_world_observe(world, 0, &player, NULL));
    if (frame == 0) wait_for_cells();
    switch (frame % FRAMES_PER_CELL) {
        case 2:
            wait_for_cells();
            edit_cell(&player.cell);
            break;
        case 3: cast_rays(); break;
        case 4: OK(kakan_cell_reload(world, &player.cell)); break;
        case 6:
            wait_for_cells();
            check_edits(&player.cell);
            break;
    }
    if (is_at(17)) OK(kakan_cell_discard_edits(world, &player.cell));
    if (is_at(27)) CHECK(kakan_world_save(world, 0) <= KAKAN_EMPTY);
    if (is_at(PERIOD - 2)) OK(kakan_world_save(world, KAKAN_WAIT_FOREVER));

    const kakan_light sun = {sizeof sun,
                             KAKAN_LIGHT_SHADOWS,
                             .sun = {1, 2, 1},
                             .sun_color = {1, 1, 1},
                             .shadow_distance = 20,
                             .shadow_cascades = 1,
                             .shadow_size = 64};
    start_3d(8);
    if (frame % 3 == 0) OK(kakan_state_set_light(recorder, &sun));
    OK(kakan_job_draw(recorder, KAKAN_VISUAL(world), NULL, NULL));
}

const Part terrain = {"terrain", open_terrain, record, NULL, NULL};
