// The manual's listings that no sample has in so few lines. `cargo xtask generate` copies them from here.
// They are compiled but not linked, since the functions that stand for a game's own have no body.

#include <kakan.h>
#include <stdbool.h>
#include <stdio.h>

void gather_input(void);
bool apply_input(void);
void advance_to(uint64_t time);
void record(kakan_recorder recorder);
void move_particles_on_the_cpu(void);
const float* view_from(double x, double y, double z);
void play(kakan_timeline timeline, uint32_t layer, int64_t until);

void draw_rocks(kakan_context context, kakan_recorder recorder, kakan_target_desc target, const float* view,
                const float* projection, kakan_mesh rock, const float (*transforms)[16], int count) {
    kakan_target_new(recorder, &target, NULL);
    kakan_state_set_camera(recorder, view, projection);
    for (int i = 0; i < count; i++) // One draw call in all.
        kakan_job_draw(recorder, KAKAN_VISUAL(rock), transforms[i], NULL);
    kakan_frame_submit(context, &recorder, 1, KAKAN_WAIT_FOREVER);
    kakan_frame_render(context, 0);
}

void render_thread(kakan_context context) {
    do {
        gather_input();
    } while (kakan_frame_turn(context) != KAKAN_STOPPED);
}

void logic_thread(kakan_context context, kakan_recorder recorder) {
    kakan_wake wake = {.struct_size = sizeof wake};
    while (kakan_frame_wait(context, KAKAN_WAIT_FOREVER, &wake) == KAKAN_OK) {
        if (!apply_input()) break; // The player quits.
        advance_to(wake.display_time);
        record(recorder);
        kakan_frame_submit(context, &recorder, 1, KAKAN_WAIT_FOREVER);
        advance_to(wake.advance_time);
    }
    kakan_pacing_set_stopped(context, 1);
}

void draw_house(kakan_context context, kakan_recorder recorder, const float* placement) {
    kakan_model house = {0};
    const kakan_model_desc file = {.struct_size = sizeof file, .path = "house.glb"};
    kakan_model_create(context, &file, &house);
    kakan_job_draw(recorder, KAKAN_VISUAL(house), placement, NULL);
}

void light_scene(kakan_recorder recorder) {
    const kakan_lamp torch = {.position = {2, 1.5f, 0}, .color = {6, 3, 1}, .range = 12};
    const kakan_light light = {.struct_size = sizeof light,
                               .flags = KAKAN_LIGHT_SHADOWS | KAKAN_LIGHT_BACKGROUND,
                               .sun = {-0.5f, 0.6f, 0.4f},
                               .sun_color = {2, 1.8f, 1.4f},
                               .sky_color = {0.25f, 0.4f, 0.85f},
                               .ground_color = {0.2f, 0.2f, 0.1f},
                               .lamps = &torch,
                               .lamp_count = 1,
                               .lamp_stride = sizeof torch};
    const kakan_target_desc target = {.struct_size = sizeof target,
                                      .flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH,
                                      .tone_mapping = KAKAN_TONE_MAPPING_NEUTRAL,
                                      .bloom = 0.3f};
    kakan_target_new(recorder, &target, NULL);
    kakan_state_set_light(recorder, &light); // Now set the camera, and draw the scene once.
}

typedef struct Character {
    kakan_animation animation;
    kakan_figure figure;
    float since_tick, placement[16];
} Character;

void draw_character(kakan_recorder recorder, kakan_model model, Character* it, float seconds) {
    it->since_tick += seconds;
    if (it->since_tick >= 0.05f) { // An animation ticks at its own rate, here 20 Hz.
        kakan_animation_tick(model, &it->animation, it->since_tick, it->placement);
        it->since_tick = 0;
    }
    kakan_figure_set_pose(it->figure, &it->animation, it->since_tick); // Samples the clips for this moment.
    kakan_job_draw(recorder, KAKAN_VISUAL(it->figure), it->placement, NULL);
}

kakan_place walk(kakan_recorder recorder, kakan_world world, kakan_place player, const float* velocity,
                 float seconds, const float* projection) {
    player.x += velocity[0] * seconds; // A kakan_place.
    player.z += velocity[2] * seconds;
    kakan_world_observe(world, 0, &player, velocity); // Rebases it to the cell that it is in.
    kakan_state_set_camera(recorder, view_from(player.x, player.y, player.z), projection);
    kakan_job_draw(recorder, KAKAN_VISUAL(world), NULL, NULL);
    return player;
}

void pick(kakan_context context, kakan_world world, float mouse_x, float mouse_y, uint32_t width,
          uint32_t height, const float* view, const float* projection) {
    kakan_pixel_desc pixel = {.struct_size = sizeof pixel,
                              .x = mouse_x,
                              .y = mouse_y,
                              .viewport = {0, 0, width, height},
                              .world = world,
                              .view = view,
                              .projection = projection};
    kakan_ray ray = {.struct_size = sizeof ray};
    kakan_hit hit = {.struct_size = sizeof hit};
    kakan_ray_from_pixel(context, &pixel, &ray);
    if (kakan_world_cast_ray(world, &ray, &hit) == KAKAN_OK && hit.what == KAKAN_HIT_TILE)
        kakan_tilemap_set_tile((kakan_tilemap){hit.visual.id}, hit.x, hit.z, 0);
}

void dig(kakan_world world, kakan_cell cell) {
    kakan_world_set_save_folder(world, "saves/slot1"); // Once, after creating the world.

    const kakan_rect spot = {20, 31, 1, 1};
    float height = 0;
    if (kakan_cell_read_heights(world, &cell, &spot, &height, 1) == KAKAN_OK) {
        height -= 2;
        kakan_cell_write_heights(world, &cell, &spot, &height, 1); // Digs a hole.
        kakan_cell_remove_props(world, &cell, 0, 7, 1);            // Fells tree 7 of group 0.
    }

    kakan_world_save(world, 0); // Now and then. It writes in the background.
}

void think(const kakan_think* it, void* user) {
    (void)user;
    kakan_waypoint plan[2] = {{it->time, it->pose}, {it->time + 500, it->pose}};
    plan[1].pose.position[0] += 10;
    const kakan_object_desc desc = {.struct_size = sizeof desc,
                                    .fields = KAKAN_OBJECT_PLAN | KAKAN_OBJECT_WAKE_TIME,
                                    .wake_time = plan[1].time,
                                    .waypoints = plan,
                                    .waypoint_count = 2,
                                    .waypoint_stride = sizeof plan[0]};
    kakan_object_set(it->timeline, it->layer, it->id, &desc);
}

int64_t next_wake(const kakan_think* it, kakan_timeline_query_desc path) {
    kakan_timeline_contact first;
    uint32_t count = 0;
    kakan_timeline_find_contacts(it->timeline, it->layer, &path, &first, 1, sizeof first, &count);
    const int64_t wake_time = count > 0 ? first.tick : path.to_time;
    return wake_time;
}

void draw_objects(kakan_timeline timeline, kakan_recorder recorder, double now) {
    kakan_timeline_advance(timeline, 0, (int64_t)now); // `now` is a double, in milliseconds.
    kakan_timeline_draw(timeline, 0, recorder, now, 0);
}

void take_late_input(kakan_timeline timeline, int64_t confirmed_time, int64_t now) {
    kakan_timeline_drop_layer(timeline, 1);
    play(timeline, 0, confirmed_time); // Yours: advance to each input, apply it, and go on.
    kakan_timeline_fork_layer(timeline, 1);
    play(timeline, 1, now);
}

const char* choose_file(kakan_context context) {
    kakan_format_info astc = {.struct_size = sizeof astc};
    kakan_context_get_format_info(context, KAKAN_FORMAT_ASTC_6X6_SRGB, &astc);
    return astc.support & KAKAN_SUPPORT_NATIVE ? "rock.astc.ktx2" : "rock.bc7.ktx2";
}

void create_grading_table(kakan_context context, const uint8_t* entries, kakan_texture* texture) {
    const kakan_texture_desc table = {.struct_size = sizeof table,
                                      .kind = KAKAN_TEXTURE_KIND_3D,
                                      .width = 32,
                                      .height = 32,
                                      .layers = 32,
                                      .pixels = entries,
                                      .pixels_size = 32 * 32 * 32 * 4};
    kakan_texture_create(context, &table, texture);
}

kakan_context start(uint64_t hwnd, uint32_t width, uint32_t height) {
    const kakan_surface_desc window = {.struct_size = sizeof window,
                                       .window_system = KAKAN_WINDOW_WIN32, // Or X11, or Wayland.
                                       .window = hwnd,
                                       .width = width,
                                       .height = height};
    const kakan_context_desc desc = {.struct_size = sizeof desc, .surface = &window};
    kakan_context context = {0};
    if (kakan_context_create(&desc, &context) != KAKAN_OK) puts(kakan_error_message());
    return context;
}

void log_device(kakan_context context) {
    kakan_context_info info = {.struct_size = sizeof info};
    kakan_context_get_info(context, &info);
    printf("Drawing with %s on %s\n", info.backend_name, info.device_name);
    if (!(info.features & KAKAN_FEATURE_COMPUTE)) move_particles_on_the_cpu();
}

void draw_monitor(kakan_context context, kakan_recorder recorder, kakan_uniform u_texture, kakan_texture feed,
                  kakan_mesh monitor, kakan_mesh yard) {
    const kakan_target_desc screen = {.struct_size = sizeof screen,
                                      .flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH};
    kakan_target_new(recorder, &screen, NULL);
    kakan_state_set_texture(recorder, u_texture, feed, NULL);
    kakan_job_draw(recorder, KAKAN_VISUAL(monitor), NULL, NULL);

    // This target is recorded second but drawn first, because the other one samples its texture.
    const kakan_target_desc into_feed = {
        .struct_size = sizeof into_feed, .flags = KAKAN_TARGET_CLEAR_COLOR, .colors = {{.texture = feed}}};
    kakan_target_new(recorder, &into_feed, NULL);
    kakan_job_draw(recorder, KAKAN_VISUAL(yard), NULL, NULL);

    kakan_frame_submit(context, &recorder, 1, KAKAN_WAIT_FOREVER);
    kakan_frame_render(context, 0);
}

void draw_triangle(kakan_context context, kakan_recorder recorder) {
    const float corners[3][3] = {{-1, -1, 0}, {1, -1, 0}, {0, 1, 0}};
    const kakan_attribute position = {"a_position", KAKAN_ATTRIBUTE_FLOAT3, 0};
    const kakan_mesh_desc desc = {.struct_size = sizeof desc,
                                  .vertices = corners,
                                  .vertex_count = 3,
                                  .vertex_stride = sizeof corners[0],
                                  .attributes = &position,
                                  .attribute_count = 1,
                                  .attribute_stride = sizeof position};
    kakan_mesh triangle = {0};
    kakan_mesh_create(context, &desc, &triangle);

    const float orange[4] = {1, 0.5f, 0, 1};
    kakan_job_draw(recorder, KAKAN_VISUAL(triangle), NULL, orange); // In each frame.
}

typedef struct Object {
    kakan_material material;
    kakan_mesh mesh;
    float transform[16], tint[4];
} Object;

void draw_plainly(kakan_recorder recorder, const Object* objects, int count) {
    kakan_state_set_order(recorder, KAKAN_ORDER_FREE); // Opaque objects may be drawn in any order.
    for (int i = 0; i < count; i++) {
        kakan_state_set_material(recorder, &objects[i].material);
        kakan_job_draw(recorder, KAKAN_VISUAL(objects[i].mesh), objects[i].transform, objects[i].tint);
    }
}

void use_shader(kakan_context context, kakan_recorder recorder) {
    const kakan_shader_desc stages = {
        .struct_size = sizeof stages, .vertex_path = "glow.vert", .fragment_path = "glow.frag"};
    kakan_shader glow = {0};
    kakan_shader_create(context, &stages, &glow);

    kakan_state_set_shader(recorder, glow); // In each frame, before the jobs that use it.
}

typedef struct Camera {
    float view[16], eye[3], time;
} Camera;

void set_block(kakan_context context, kakan_recorder recorder, Camera camera, float now) {
    kakan_uniform block, seconds;
    kakan_uniform_intern(context, "Camera", &block);
    kakan_uniform_intern(context, "Camera.time", &seconds);

    kakan_state_set_uniform(recorder, block, KAKAN_UNIFORM_VEC4, &camera, sizeof camera / 16);
    kakan_state_set_uniform(recorder, seconds, KAKAN_UNIFORM_FLOAT, &now, 1);
}

void use_texture(kakan_context context, kakan_recorder recorder) {
    const kakan_image_file_desc file = {
        .struct_size = sizeof file, .path = "bricks.png", .flags = KAKAN_TEXTURE_GENERATE_MIPS};
    kakan_texture bricks = {0};
    kakan_uniform u_texture = {0};
    kakan_texture_load(context, &file, &bricks);
    kakan_uniform_intern(context, "u_texture", &u_texture); // The built-in shader's sampler.

    kakan_state_set_texture(recorder, u_texture, bricks, NULL); // In each frame, before the jobs.
}

void move_stars(kakan_recorder recorder, kakan_shader mover, kakan_uniform block_name, kakan_buffer stars,
                uint32_t group_count) {
    const kakan_target_desc compute = {.struct_size = sizeof compute, .flags = KAKAN_TARGET_COMPUTE};
    kakan_target_new(recorder, &compute, NULL);
    kakan_state_set_buffer(recorder, block_name, stars);
    const kakan_job_desc dispatch = {
        .struct_size = sizeof dispatch, .visual = KAKAN_VISUAL(mover), .groups_x = group_count};
    kakan_job_new(recorder, &dispatch, NULL);
}

void load_oak(kakan_context context, kakan_model* oak) {
    const kakan_detail_desc automatic = {.struct_size = sizeof automatic};
    const kakan_model_desc desc = {.struct_size = sizeof desc, .path = "oak.glb", .detail = &automatic};
    kakan_model_create(context, &desc, oak);
}

void create_with_levels(kakan_context context, kakan_mesh_desc desc, uint32_t rough_count,
                        const uint32_t* rough_indices, uint32_t card_count, const uint32_t* card_indices,
                        kakan_mesh* tree) {
    const kakan_detail_level levels[] = {{120, rough_count, rough_indices}, {20, card_count, card_indices}};
    const kakan_detail_desc detail = {
        .struct_size = sizeof detail, .levels = levels, .level_count = 2, .level_stride = sizeof *levels};
    desc.detail = &detail; // Of the kakan_mesh_desc.
    kakan_mesh_create(context, &desc, tree);
}

void draw_cave(kakan_context context, kakan_recorder recorder, kakan_camera2d camera, double seconds) {
    const kakan_level_desc map = {.struct_size = sizeof map, .path = "maps/cave.tmx"};
    kakan_level cave = {0};
    kakan_level_load(context, &map, &cave);

    // In each frame:
    const kakan_level_job_desc job = {.struct_size = sizeof job, .level = cave, .time = seconds};
    kakan_state_set_camera2d(recorder, &camera);
    kakan_job_level(recorder, &job);
}

void draw_hero(kakan_recorder recorder, kakan_texture hero, kakan_font font, uint32_t width,
               uint32_t height) {
    const kakan_camera2d pixels = {.struct_size = sizeof pixels, .width = width, .height = height};
    kakan_state_set_camera2d(recorder, &pixels); // One unit is one pixel.

    const kakan_sprite sprite = {.struct_size = sizeof sprite, .texture = hero, .position = {40, 60}};
    kakan_job_sprite(recorder, &sprite);

    const kakan_paragraph title = {
        .struct_size = sizeof title, .font = font, .text = "Level 1", .position = {8, 8}, .size = 24};
    kakan_job_paragraph(recorder, &title);
}

void draw_tiles(kakan_context context, kakan_recorder recorder) {
    const uint32_t kinds[] = {1, 1, 0, 1, 2, 2}; // Two rows of three.
    const kakan_tilemap_desc grid = {.struct_size = sizeof grid, .width = 3, .height = 2, .kinds = kinds};
    kakan_tilemap map = {0};
    kakan_tilemap_create(context, &grid, &map);

    kakan_tilemap_set_tile(map, 2, 0, 1);                    // At any time.
    kakan_job_draw(recorder, KAKAN_VISUAL(map), NULL, NULL); // In each frame.
}

void defer_thumbnail(kakan_recorder recorder, const kakan_target_desc* into_atlas, kakan_rect slot,
                     kakan_model item, uint64_t item_number) {
    kakan_target_new(recorder, into_atlas, NULL);
    kakan_state_set_viewport(recorder, &slot);
    const kakan_job_desc thumbnail = {.struct_size = sizeof thumbnail,
                                      .visual = KAKAN_VISUAL(item),
                                      .flags = KAKAN_JOB_DEFERRED,
                                      .ticket = item_number};
    kakan_job_new(recorder, &thumbnail, NULL);
}

void* reload_game(kakan_module game, void* step) {
    if (kakan_module_poll(game, "game_step") == KAKAN_OK) { // A new build is ready.
        kakan_module_reload(game);
        kakan_module_find(game, "game_step", &step);
    }
    return step;
}

void save_and_load(kakan_context context) {
    kakan_context_save(context, "session.kakan"); // The context needs KAKAN_CONTEXT_RETAIN.
    kakan_context_destroy(context);
    kakan_context_load(NULL, "session.kakan", &context); // The handles of its resources work again.
}
