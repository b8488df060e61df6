// Sprites, shapes and the 2D camera.

#include "flat.hpp"

namespace {

constexpr float quarter_turn = 1.57079633f;

Picture four(Color a, Color b, Color c, Color d) {
    return Picture(4, 4, a).fill(2, 0, 2, 2, b).fill(0, 2, 2, 2, c).fill(2, 2, 2, 2, d);
}

} // namespace

CASE(draws, a_sprite_has_its_part_origin_rotation_flips_and_tint) {
    Scene scene(40, 8);
    const kakan::Texture texture = scene.make_texture(quarters(4));
    start_flat(scene);
    scene.recorder.set_cull(KAKAN_CULL_BACK);
    scene.recorder.sprite(sprite_at(texture, 0, 0));
    kakan_sprite flipped = sprite_at(texture, 5, 0);
    flipped.flags |= KAKAN_SPRITE_FLIP_X;
    scene.recorder.sprite(flipped);
    flipped.flags ^= KAKAN_SPRITE_FLIP_X | KAKAN_SPRITE_FLIP_Y, flipped.position[0] = 10;
    scene.recorder.sprite(flipped);
    kakan_sprite turned = sprite_at(texture, 17, 2);
    turned.origin[0] = turned.origin[1] = 0.5f, turned.rotation = quarter_turn;
    scene.recorder.sprite(turned);
    kakan_sprite part = sprite_at(texture, 20, 0, 6, 3);
    part.part[0] = part.part[1] = part.part[2] = part.part[3] = 2;
    const auto tint = Color{255, 0, 255, 255}.floats();
    part.tint = tint.data();
    scene.recorder.sprite(part);
    kakan_sprite plain = sprite_at({}, 30, 1, 3, 5);
    const float half_white[] = {1, 1, 1, 0.5f};
    plain.tint = half_white;
    scene.recorder.sprite(plain);
    CHECK_EQ(scene.recorder.state().cull, KAKAN_CULL_BACK);
    CHECK_EQ(scene.recorder.state().blend, KAKAN_BLEND_OFF);

    Picture expected(40, 8, black);
    paste(expected, 0, 0, quarters(4));
    paste(expected, 5, 0, four(green, red, yellow, blue));
    paste(expected, 10, 0, four(blue, yellow, red, green));
    paste(expected, 15, 0, four(blue, red, yellow, green));
    expected.fill(20, 0, 6, 3, red).fill(30, 1, 3, 5, {128, 128, 128, 255});
    CHECK_SAME(scene.frame(), expected, 1);
}

CASE(draws, a_filtered_sprite_takes_nothing_from_beside_its_part_or_from_clear_texels) {
    Scene scene(64, 32);
    const kakan::Texture sheet = scene.make_texture(quarters(8));
    const kakan::Texture dot = scene.make_texture(Picture(4, 4, {255, 0, 0, 0}).fill(1, 1, 2, 2, green));
    start_flat(scene);
    kakan_sprite part = sprite_at(sheet, 1.3f, 1.7f, 27.1f, 27.4f);
    part.flags = 0, part.part[0] = part.part[2] = part.part[3] = 4;
    scene.recorder.sprite(part);
    kakan_sprite soft = sprite_at(dot, 32, 0, 32, 32);
    soft.flags = 0;
    scene.recorder.sprite(soft);
    const Picture drawn = scene.frame();
    for (const Color pixel : drawn.pixels) CHECK(pixel.r <= 1 && pixel.b == 0);
    CHECK(drawn.at(2, 2) == green && drawn.at(48, 16) == green && drawn.at(40, 16).g > 100 &&
          drawn.at(40, 16).g < 180);
}

CASE(draws, sprites_of_many_textures_keep_their_order_and_share_draws) {
    for (const int count : {8, 20}) {
        Scene scene(48, 48);
        std::vector<Color> colors;
        std::vector<kakan::Texture> textures;
        for (int at = 0; at < count; at++) {
            colors.push_back({uint8_t(12 * at), uint8_t(255 - 9 * at), uint8_t(at % 3 * 100), 255});
            textures.push_back(scene.make_texture(Picture(1 + at, 3, colors.back())));
        }
        for (const uint32_t order : {KAKAN_ORDER_BY_KEY, KAKAN_ORDER_RECORDED}) {
            std::mt19937 random(order);
            std::vector<kakan_sprite> sprites;
            for (int at = 0; at < 300; at++) {
                const auto x = float(random() % 42), y = float(random() % 42);
                sprites.push_back(sprite_at(textures[random() % textures.size()], x, y, 6, 6));
                sprites.back().sort_key = y;
            }
            start_flat(scene);
            scene.recorder.set_order(order);
            scene.recorder.sprites(sprites.data(), 200);
            for (size_t at = 200; at < 300; at++) scene.recorder.sprite(sprites[at]);
            if (order == KAKAN_ORDER_BY_KEY)
                std::stable_sort(sprites.begin(), sprites.end(),
                                 [](auto& a, auto& b) { return a.sort_key < b.sort_key; });
            Picture expected(48, 48, black);
            for (const kakan_sprite& sprite : sprites)
                for (size_t at = 0; at < textures.size(); at++)
                    if (textures[at].handle().id == sprite.texture.id)
                        expected.fill(int(sprite.position[0]), int(sprite.position[1]), 6, 6, colors[at]);
            CHECK_SAME(scene.frame(), expected);
            if (count == 8) CHECK_DRAWS(scene, order == KAKAN_ORDER_BY_KEY ? 1 : 2);
        }
    }
}

CASE(draws, sprites_follow_the_scissor_the_blend_the_matrix_and_other_jobs) {
    Scene scene(16, 4);
    const kakan::Texture texture = scene.make_texture(Picture(2, 1, red).fill(1, 0, 1, 1, nothing));
    start_flat(scene);
    scene.rect(0, 0, 16, 4, yellow);
    scene.recorder.set_blend(KAKAN_BLEND_MULTIPLY);
    scene.recorder.sprite(sprite_at(texture, 0, 0, 4, 4));
    scene.recorder.set_blend(KAKAN_BLEND_OFF);
    scene.rect(4, 0, 4, 4, blue);
    scene.recorder.set_blend(KAKAN_BLEND_ADD);
    scene.recorder.sprite(sprite_at(texture, 4, 0, 4, 4));
    scene.recorder.set_blend(KAKAN_BLEND_OFF);
    scene.recorder.set_scissor(kakan_rect{8, 0, 8, 2});
    scene.recorder.set_matrix(place(8, 0, 2, 1).data());
    scene.recorder.sprite(sprite_at(texture, 0, 0, 4, 4));
    CHECK_SAME(scene.frame(), Picture(16, 4, yellow)
                                  .fill(0, 0, 2, 4, red)
                                  .fill(4, 0, 4, 4, blue)
                                  .fill(4, 0, 2, 4, magenta)
                                  .fill(8, 0, 4, 2, red));
}

CASE(draws, a_shader_of_the_hosts_draws_sprites) {
    Scene scene(8, 4);
    const kakan::Texture texture = scene.make_texture(quarters(4)),
                         other = scene.make_texture(Picture(1, 1, red));
    const char* vertex = R"(
        attribute vec3 a_position;
        attribute vec2 a_texcoord;
        varying vec2 v_corner;
        varying vec4 v_tint, v_part;
        void main() {
            gl_Position = kakan_clip(a_position);
            v_corner = a_texcoord;
            v_tint = kakan_value();
            v_part = kakan_value1();
        })";
    const char* fragment = R"(
        #include <kakan/sprites.glsl>
        varying vec2 v_corner;
        varying vec4 v_tint, v_part;
        void main() { gl_FragColor = kakan_sprite_texel(v_corner, v_part).bgra * v_tint; })";
    const kakan::Shader swapping = scene.make_shader(vertex, fragment);
    start_flat(scene);
    scene.recorder.set_shader(swapping);
    scene.recorder.sprite(sprite_at(texture, 0, 0));
    scene.recorder.sprite(sprite_at(other, 4, 0, 4, 4));
    Picture expected(8, 4, blue);
    CHECK_SAME(scene.frame(), paste(expected, 0, 0, four(blue, green, red, {0, 255, 255, 255})));
}

CASE(draws, a_texture_that_is_drawn_into_is_a_sprite_of_another_target) {
    Scene scene(8, 4);
    const kakan::Texture texture = scene.make_texture(quarters(4)), canvas = scene.make_target(8, 4);
    const auto two_sprites = [&](kakan_texture second) {
        scene.recorder.set_order(KAKAN_ORDER_BY_KEY);
        scene.recorder.sprite(sprite_at(texture, 4, 0));
        scene.recorder.sprite(sprite_at(second, -4, 0, 8, 4));
    };
    scene.target(black, canvas);
    two_sprites({});
    scene.target();
    two_sprites(canvas);
    Picture expected(8, 4);
    CHECK_SAME(scene.frame(), paste(paste(expected, 0, 0, quarters(4)), 4, 0, quarters(4)));
}

CASE(draws, a_texture_that_failed_costs_only_its_own_sprites) {
    Scene scene(8, 4);
    auto file = kakan::desc<kakan_image_file_desc>();
    file.path = "absent.png", file.flags = KAKAN_TEXTURE_IN_BACKGROUND;
    const kakan::Texture absent(scene.context, file), texture = scene.make_texture(quarters(4));
    while (absent.state() == KAKAN_RESOURCE_PENDING) scene.context.flush();
    start_flat(scene);
    scene.recorder.set_order(KAKAN_ORDER_BY_KEY);
    scene.recorder.sprite(sprite_at(absent, 4, 0, 4, 4));
    scene.recorder.sprite(sprite_at(texture, 0, 0));
    Picture expected(8, 4, black);
    CHECK_SAME(scene.frame(), paste(expected, 0, 0, quarters(4)));
    const auto faults = scene.take_faults();
    CHECK(std::any_of(faults.begin(), faults.end(), [](const kakan_event& fault) {
        return fault.kind == KAKAN_EVENT_WARNING && std::strstr(fault.message, "absent.png");
    }));
}

CASE(draws, a_nine_slice_keeps_its_corners) {
    Scene scene(32, 16);
    const kakan::Texture frame = scene.make_texture(
        Picture(5, 5, green).fill(1, 1, 3, 3, blue).fill(0, 0, 1, 1, red).fill(4, 4, 1, 1, yellow));
    start_flat(scene);
    scene.recorder.nine_slice(sprite_at(frame, 0, 0, 24, 16), {1, 1, 1, 1}, 2);
    scene.recorder.nine_slice(sprite_at(frame, 26, 0, 2, 2), {1, 1, 1, 1}, 3);
    scene.recorder.nine_slice(sprite_at({}, 26, 4, 5, 7), {1, 1, 1, 1});
    Picture expected = Picture(32, 16, black).fill(26, 4, 5, 7, white);
    expected.fill(0, 0, 24, 16, green)
        .fill(2, 2, 20, 12, blue)
        .fill(0, 0, 2, 2, red)
        .fill(22, 14, 2, 2, yellow);
    CHECK_SAME(scene.frame(),
               expected.fill(26, 0, 2, 2, green).fill(26, 0, 1, 1, red).fill(27, 1, 1, 1, yellow));
    start_flat(scene);
    CHECK_THROWS(scene.recorder.nine_slice(sprite_at(frame, 0, 0, 9, 9), {3, 0, 3, 0}),
                 KAKAN_ERROR_INVALID_VALUE, "borders");
}

CASE(draws, shapes_cover_each_of_their_pixels_once) {
    Scene scene(96, 48);
    const float half_white[] = {1, 1, 1, 0.5f};
    const float corner[] = {2, 4, 20, 4, 20, 14}, concave[] = {2, 20, 22, 20, 22, 40, 16, 40, 16, 26, 2, 26};
    const float square[] = {28, 4, 44, 4, 44, 20, 28, 20};
    start_flat(scene);
    scene.recorder.line(corner, 3, 4, half_white);
    scene.recorder.polygon(concave, 6, 0, half_white);
    scene.recorder.polygon(square, 4, 2, half_white);
    scene.recorder.circle(72, 24, 20, 4, half_white);
    scene.recorder.circle(72, 24, 10, 0, half_white);
    Picture drawn = scene.frame();
    CHECK_DRAWS(scene, 1);
    const Color grey{128, 128, 128, 255};
    Picture expected(96, 48, black);
    expected.fill(2, 2, 20, 4, grey)
        .fill(18, 2, 4, 12, grey)
        .fill(2, 20, 20, 6, grey)
        .fill(16, 20, 6, 20, grey);
    expected.fill(27, 3, 18, 18, grey).fill(29, 5, 14, 14, black);
    for (int y = 0; y < 48; y++) {
        for (int x = 48; x < 96; x++) {
            const double away = std::hypot(x + 0.5 - 72, y + 0.5 - 24);
            const double inside = std::max(10 - away, 2 - std::abs(away - 20));
            if (inside > 0) expected.at(x, y) = grey;
            if (std::abs(inside) < 0.15) drawn.at(x, y) = expected.at(x, y);
        }
    }
    CHECK_SAME(drawn, expected, 1);
}

CASE(draws, the_2d_camera_zooms_turns_and_snaps) {
    Scene scene(32, 32);
    const kakan::Texture texture = scene.make_texture(quarters(2));
    kakan_camera2d camera = camera_of(scene);
    camera.position[0] = 1001, camera.position[1] = -49, camera.anchor[0] = camera.anchor[1] = 16;
    camera.zoom = 2, camera.rotation = quarter_turn;
    start_flat(scene, camera);
    scene.recorder.sprite(sprite_at(texture, 1000, -50));
    Picture expected(32, 32, black);
    CHECK_SAME(scene.frame(), paste(expected, 14, 14, four(green, yellow, red, blue)));
    const auto pixel = kakan::to_screen(camera, 1004, -49), place = kakan::to_world(camera, 20, 16);
    CHECK(std::hypot(pixel[0] - 16, pixel[1] - 10) < 1e-3 &&
          std::hypot(place[0] - 1001, place[1] + 47) < 1e-3);

    camera.rotation = 0, camera.position[0] += 0.2f, camera.flags = KAKAN_CAMERA_SNAP;
    CHECK_EQ(kakan::to_screen(camera, 1000, 0)[0], 14);
    camera.width = 0;
    CHECK_THROWS(kakan::to_world(camera, 0, 0), KAKAN_ERROR_INVALID_VALUE, "0x32");
}
