// Tiled levels: an infinite one whose ground is laid ahead of a runner and taken away behind, and a room that
// is loaded anew in each period, and whose file is watched and saved.

#include <string.h>

#include "soak.h"

#define TILE 4
// In cells.
#define SPEED 4
#define TRACK 16

static kakan_level endless, room;
static kakan_tilemap walls;

static void write_map(const char* path, bool is_infinite) {
    char text[1024];
    snprintf(text, sizeof text,
             "<map orientation='orthogonal' infinite='%d' width='2' height='2' tilewidth='4' tileheight='4'>"
             "<properties><property name='saved' type='int' value='%06ld'/></properties>"
             "<tileset firstgid='1' tilewidth='4' tileheight='4'><image source='tiles.png'/><tile id='0'>"
             "<animation><frame tileid='1' duration='50'/><frame tileid='2' duration='50'/></animation>"
             "</tile></tileset><layer width='2' height='2'><data encoding='csv'>%s</data></layer>"
             "<objectgroup><object gid='2' x='4' y='8' width='4' height='4'/></objectgroup>"
             "<imagelayer repeatx='1' parallaxx='0.5'><image source='tiles.png'/></imagelayer></map>",
             is_infinite, frame % 1000000,
             is_infinite ? "<chunk x='0' y='0' width='2' height='2'>1,2,0,3</chunk>" : "1,2,0,3");
    write_file(path, text, strlen(text));
}

static kakan_level load(const char* path, uint32_t flags) {
    const kakan_level_desc desc = {sizeof desc, flags, path, NULL};
    kakan_level level;
    OK(kakan_level_load(context, &desc, &level));
    return level;
}

static void open_levels(void) {
    uint8_t pixels[8 * 8 * 4];
    memset(pixels, 200, sizeof pixels);
    const kakan_image art = {sizeof art, 8, 8, .pixels = pixels, .pixels_size = sizeof pixels};
    OK(kakan_image_write(&art, "tiles.png"));
    write_map("endless.tmx", true);
    write_map("room.tmx", false);
    endless = load("endless.tmx", 0);
}

static void draw(kakan_level level) {
    const kakan_level_job_desc job = {.struct_size = sizeof job, .level = level, .time = (double)frame / 60};
    OK(kakan_job_level(recorder, &job));
}

static void run_on(void) {
    const int32_t runner = (int32_t)frame * SPEED;
    for (int32_t column = runner; column < runner + SPEED; column++) {
        OK(kakan_level_set_cell(endless, 0, column, 5, 1 + (uint32_t)column % 4));
        OK(kakan_level_set_cell(endless, 0, column - TRACK, 5, 0));
    }
    OK(kakan_level_set_visible(endless, KAKAN_LEVEL_ITEM_OBJECT, 0, frame % 2));
    start_2d((float)(runner * TILE - 16));
    draw(endless);
}

static void visit_room(void) {
    if (is_at(0)) {
        room = load("room.tmx", KAKAN_LEVEL_WATCH | KAKAN_LEVEL_SMOOTH);
        OK(kakan_level_create_tilemap(room, 0, NULL, &walls));
    }
    if (is_at(2)) write_map("room.tmx", false);
    if (frame % PERIOD < PERIOD - 10) {
        OK(kakan_level_set_cell(room, 0, 0, 1, frame % 5));
        start_2d(0);
        draw(room);
    }
    if (is_at(PERIOD - 10)) {
        OK(kakan_level_destroy(room));
        OK(kakan_tilemap_destroy(walls));
    }
}

static void record(void) {
    run_on();
    visit_room();
}

const Part levels = {"levels", open_levels, record, NULL, NULL};
