// A fox runs, jumps and takes coins in a Tiled level, and the last frame is saved as 2d-game.png.
// See docs/guides/2d-game.md.

#include <algorithm>
#include <iostream>
#include <kakan.hpp>
#include <string>

uint32_t look_up(const kakan::TiledLevel& level, uint32_t item, const std::string& name) {
    if (const auto index = level.find(item, name.c_str())) return *index;
    throw std::runtime_error("the level has no " + name);
}

int main(int argc, char** argv) try {
    kakan::Context context(816, 544);
    kakan::Recorder recorder(context);

    kakan::TiledLevel level(context, argc > 1 ? argv[1] : "level/meadow.tmx");
    const uint32_t ground = look_up(level, KAKAN_LEVEL_ITEM_LAYER, "Ground");
    const uint32_t player_layer = look_up(level, KAKAN_LEVEL_ITEM_LAYER, "Player");
    const kakan_level_layer coins = level.layer(look_up(level, KAKAN_LEVEL_ITEM_LAYER, "Coins"));
    const uint32_t fox_tile = look_up(level, KAKAN_LEVEL_ITEM_TILE, "running");
    const kakan_level_object start = level.object(look_up(level, KAKAN_LEVEL_ITEM_OBJECT, "start"));

    float x = start.position[0], y = start.position[1]; // The middle of the fox's feet.
    float fall = 0;
    int score = 0;

    const auto is_solid = [&](float at_x, float at_y) {
        const auto [column, row] = level.pixel_to_cell(at_x, at_y);
        return level.cell(ground, column, row).tile != 0;
    };
    const auto step = [&](float run, bool jumps) {
        if (!is_solid(x + 4 * run, y - 1)) x += run;
        fall = jumps && is_solid(x, y) ? -5 : fall + 0.25f;
        if (fall > 0 && is_solid(x, y + fall)) {
            while (!is_solid(x, y)) y += 0.25f;
            fall = 0;
        }
        y += fall;
        for (uint32_t i = coins.first_object; i < coins.first_object + coins.object_count; i++) {
            const kakan_level_object coin = level.object(i);
            const float *box = coin.bounds, across = x - box[0], down = y - 8 - box[1];
            if (!coin.is_visible || across < 0 || across > box[2] || down < 0 || down > box[3]) continue;
            level.set_visible(KAKAN_LEVEL_ITEM_OBJECT, i, false);
            score++;
        }
    }; // The end of a step.

    const auto draw = [&](double seconds) {
        recorder.new_target(kakan::cleared({0, 0, 0, 1}));
        auto camera = kakan::camera2d(816, 544);
        camera.flags = KAKAN_CAMERA_SNAP; // Pixel art then does not shimmer.
        camera.zoom = 2;
        camera.position[0] = std::max(x - 160, 0.0f);
        recorder.set_camera(camera);

        auto behind = level.job(seconds);
        behind.layer_count = player_layer;
        recorder.level(behind);

        const kakan_level_tile tile = level.tile(fox_tile, seconds);
        auto fox = kakan::desc<kakan_sprite>();
        fox.flags = KAKAN_SPRITE_NEAREST;
        fox.texture = tile.texture;
        kakan::set(fox.part, tile.part);
        kakan::set(fox.position, {x, y});
        kakan::set(fox.origin, {0.5f, 1});
        recorder.sprite(fox);

        auto in_front = level.job(seconds);
        in_front.first_layer = player_layer;
        recorder.level(in_front);

        const std::string words = "Coins: " + std::to_string(score);
        auto text = kakan::desc<kakan_text_desc>();
        text.x = text.y = 16;
        text.scale = 2;
        text.text = words.c_str();
        recorder.text(text);
        context.show(recorder);
    };

    // In place of a keyboard: run right, and jump at each wall and gap.
    for (int frame = 0; frame < 128; frame++) {
        step(2, is_solid(x + 24, y - 1) || !is_solid(x + 8, y));
        draw(frame / 60.0);
    }
    context.surface().save_png("2d-game.png");
    std::cout << "Took " << score << " coins\nWrote 2d-game.png\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
