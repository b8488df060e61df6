// The manual's listings that no sample has in so few lines. `cargo xtask generate` copies them from here.
// They are compiled but not linked, since the functions that stand for a game's own have no body.

#include <kakan.h>
#include <stdbool.h>

void gather_input(void);
bool apply_input(void);
void advance_to(uint64_t time);
void record(kakan_recorder recorder);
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
    if (it->since_tick >= 0.05f) { // It ticks at its own rate, here 20 Hz.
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
