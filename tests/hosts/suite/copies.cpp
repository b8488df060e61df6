// Jobs that copy a part of one picture into their target.

#include "limits.hpp"

namespace {

// Each pixel has a colour of its own.
Picture numbered(int width, int height) {
    Picture picture(width, height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            picture.at(x, y) = {uint8_t(x * 30), uint8_t(y * 30), 77, uint8_t(255 - x)};
    return picture;
}

void copy(Scene& scene, kakan_visual source, kakan_rect from = {}, kakan_rect to = {}, uint32_t flags = 0) {
    scene.recorder.copy(with<kakan_copy_desc>([&](auto& d) {
        d.source = source, d.source_area = from, d.area = to, d.flags = flags,
        d.filter = KAKAN_FILTER_NEAREST;
    }));
}

// What a copy with the nearest filter makes of `under`.
Picture copied(const Picture& source, kakan_rect from, kakan_rect to, Picture under) {
    for (int y = 0; y < under.height; y++) {
        for (int x = 0; x < under.width; x++) {
            const double u = (x + 0.5 - to.x) / to.width, v = (y + 0.5 - to.y) / to.height;
            if (u > 0 && u < 1 && v > 0 && v < 1)
                under.at(x, y) = source.at(from.x + int(u * from.width), from.y + int(v * from.height));
        }
    }
    return under;
}

void start_target(Scene& scene, kakan_attachment color, kakan_texture depth, uint32_t flags) {
    scene.recorder.new_target(with<kakan_target_desc>(
        [&](auto& d) { d.colors[0] = color, d.depth.texture = depth, d.flags = flags; }));
    scene.recorder.set_camera(nullptr, pixels(scene.width, scene.height).data());
}

kakan_attachment attachment(kakan_texture texture, uint32_t mip = 0, uint32_t layer = 0) {
    kakan_attachment attached{};
    attached.texture = texture, attached.mip = mip, attached.layer = layer;
    return attached;
}

} // namespace

CASE(draws, a_part_is_copied_upright_between_textures_and_surfaces_whatever_the_state) {
    Scene scene(8, 8);
    const Picture original = numbered(8, 8);
    const kakan::Texture uploaded = scene.make_texture(original);
    const kakan::Texture drawn = scene.make_target(8, 8), last = scene.make_target(8, 8);
    const kakan_rect from{1, 2, 3, 4}, moved{4, 1, 3, 4}, doubled{-2, 2, 6, 8}, all{0, 0, 8, 8};
    // The targets come in the reverse of the order that their copies need.
    scene.target(black, last), copy(scene, scene.context.surface());
    scene.target(blue), copy(scene, drawn, moved, doubled);
    scene.target(red, drawn);
    scene.recorder.set_blend(KAKAN_BLEND_ADD), scene.recorder.set_scissor(kakan_rect{0, 0, 1, 1});
    scene.recorder.set_color_mask(KAKAN_KEEP_RED), scene.recorder.set_viewport(kakan_rect{0, 0, 2, 2});
    copy(scene, uploaded, from, moved);
    const Picture first = copied(original, from, moved, Picture(8, 8, red));
    const Picture second = copied(first, moved, doubled, Picture(8, 8, blue));
    CHECK_SAME(scene.frame(), second);
    CHECK_SAME(scene.read(drawn, 8, 8), first);
    CHECK_SAME(scene.read(last, 8, 8), copied(second, all, all, second));
    CHECK_SAME(scene.redraw(), second);
}

CASE(draws, a_copy_keeps_its_place_among_the_jobs) {
    Scene scene(3, 1);
    const kakan::Texture source = scene.make_texture(Picture(1, 1, green));
    scene.target();
    scene.rect(0, 0, 3, 1, red), copy(scene, source, {}, {1, 0, 2, 1}), scene.rect(2, 0, 1, 1, blue);
    CHECK_SAME(scene.frame(), Picture(3, 1, red).fill(1, 0, 1, 1, green).fill(2, 0, 1, 1, blue));
}

CASE(draws, a_linear_copy_takes_nothing_from_outside_its_part) {
    Scene scene(4, 1);
    const kakan::Texture source =
        scene.make_texture(Picture(4, 1, blue).fill(1, 0, 1, 1, black).fill(2, 0, 1, 1, red));
    scene.target();
    scene.recorder.copy(with<kakan_copy_desc>(
        [&](auto& d) { d.source = source, d.source_area = {1, 0, 2, 1}, d.filter = KAKAN_FILTER_LINEAR; }));
    Picture expected(4, 1);
    expected.pixels = {black, {64, 0, 0, 255}, {191, 0, 0, 255}, red};
    CHECK_SAME(scene.frame(), expected, 2);
}

CASE(draws, a_picture_scrolls_by_a_copy_from_itself_and_a_redrawn_frame_does_not_scroll_it_again) {
    Scene scene(8, 8);
    Picture expected = numbered(8, 8);
    const kakan::Texture uploaded = scene.make_texture(expected), scrolled = scene.make_target(8, 8);
    scene.target(black, scrolled), copy(scene, uploaded), scene.frame();
    const kakan_rect from{0, 0, 7, 6}, to{1, 2, 7, 6};
    for (int step = 0; step < 2; step++) {
        scene.target(std::nullopt, scrolled), copy(scene, scrolled, from, to);
        scene.target(), copy(scene, scrolled);
        expected = copied(expected, from, to, expected);
        CHECK_SAME(scene.frame(), expected);
        CHECK_SAME(scene.redraw(), expected);
    }
    scene.target(std::nullopt), copy(scene, scene.context.surface(), from, to);
    CHECK_SAME(scene.frame(), copied(expected, from, to, expected));
}

CASE(draws, a_face_or_a_mip_is_copied_from_and_into) {
    Scene scene(4, 4);
    const bool has_mips = scene.has(KAKAN_FEATURE_DRAWN_MIPS);
    const Picture original = numbered(4, 4);
    const kakan::Texture uploaded = scene.make_texture(original);
    const kakan::Texture cube(scene.context, with<kakan_texture_desc>([&](auto& d) {
                                  d.width = d.height = has_mips ? 8 : 4, d.kind = KAKAN_TEXTURE_KIND_CUBE;
                                  d.mips = has_mips ? 4 : 1, d.flags = KAKAN_TEXTURE_TARGET;
                              }));
    const uint32_t mip = has_mips ? 1 : 0;
    start_target(scene, attachment(cube, mip, 3), {}, 0), copy(scene, uploaded);
    scene.target();
    scene.recorder.copy(with<kakan_copy_desc>([&](auto& d) { d.source = cube, d.mip = mip, d.layer = 3; }));
    CHECK_SAME(scene.frame(), original);
    Picture face(4, 4);
    cube.read(face.pixels.data(), 64, 0, {mip, 3});
    CHECK_SAME(face, original);
}

CASE(draws, depth_is_copied_and_scaled_between_a_surface_and_textures) {
    Scene scene(4, 2);
    if (!scene.has(KAKAN_FEATURE_DEPTH_COPIES)) {
        scene.target();
        CHECK_THROWS(copy(scene, scene.context.surface(), {}, {}, KAKAN_COPY_DEPTH), KAKAN_ERROR_UNSUPPORTED,
                     "KAKAN_FEATURE_DEPTH_COPIES");
        return;
    }
    const kakan::Texture color = scene.make_target(4, 2), depth = scene.make_target(4, 2, KAKAN_FORMAT_DEPTH);
    const uint32_t clears = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
    scene.target(), scene.rect(0, 0, 1, 1, red, -0.5f);
    start_target(scene, attachment(color), depth, clears);
    copy(scene, scene.context.surface(), {0, 0, 2, 2}, {}, KAKAN_COPY_DEPTH);
    scene.rect(0, 0, 4, 2, green, -0.49f), scene.rect(1, 0, 1, 1, blue, -0.51f);
    scene.frame();
    const Picture expected = Picture(4, 2, green).fill(0, 0, 1, 1, nothing).fill(1, 0, 1, 1, blue);
    CHECK_SAME(scene.read(color, 4, 2), expected);

    start_target(scene, {}, {}, clears);
    copy(scene, depth), scene.rect(0, 0, 4, 2, yellow, -0.495f);
    CHECK_SAME(scene.frame(), Picture(4, 2, yellow).fill(0, 0, 2, 1, nothing));
}

CASE(draws, a_copy_converts_formats_and_keeps_integers_exact) {
    Scene scene(1, 1);
    const Color grey{128, 128, 128, 255};
    if (scene.draws_into(KAKAN_FORMAT_RGBA8_SRGB)) {
        const kakan::Texture encoded = scene.make_texture(Picture(1, 1, grey), KAKAN_FORMAT_RGBA8_SRGB);
        const kakan::Texture same = scene.make_target(1, 1, KAKAN_FORMAT_RGBA8_SRGB),
                             linear = scene.make_target(1, 1);
        scene.target(black, same), copy(scene, encoded);
        scene.target(black, linear), copy(scene, encoded), scene.frame();
        CHECK_SAME(scene.read(same, 1, 1), Picture(1, 1, grey));
        CHECK_NEAR(scene.read(linear, 1, 1).at(0, 0), (Color{55, 55, 55, 255}));
    }
    if (!scene.has(KAKAN_FEATURE_INTEGER_TEXTURES)) return;
    const Color bits{0xfd, 0xff, 0xff, 0x81};
    for (const uint32_t format : {KAKAN_FORMAT_R32_UINT, KAKAN_FORMAT_R32_INT}) {
        const kakan::Texture from = scene.make_texture(Picture(1, 1, bits), format);
        const kakan::Texture to = scene.make_target(2, 2, format);
        start_target(scene, attachment(to), {}, 0), copy(scene, from), scene.frame();
        CHECK_SAME(scene.read(to, 2, 2), Picture(2, 2, bits));
        scene.target(), copy(scene, from), scene.frame();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_ATTACHMENT),
                  "cannot be copied into");
    }
}

CASE(draws, a_texture_of_several_samples_is_copied_resolved) {
    Scene scene(2, 1);
    const uint32_t samples = std::min(scene.context.info().max_samples, 4u);
    const kakan::Texture smooth = scene.make_target(2, 1, KAKAN_FORMAT_RGBA8, samples);
    scene.target(black, smooth),
        scene.recorder.draw(scene.quad, place(0, 0, 1.5f, 1).data(), red.floats().data());
    scene.target(), copy(scene, smooth);
    const Picture picture = scene.frame();
    CHECK_SAME(picture, scene.read(smooth, 2, 1));
    CHECK(picture.at(0, 0) == red && (samples == 1 || picture.at(1, 0).near({128, 0, 0, 255}, 2)));
}

CASE(null, a_wrong_copy_is_named_and_the_other_jobs_are_drawn) {
    Scene scene(4, 4);
    const kakan::Texture source = scene.make_texture(Picture(2, 2));
    scene.target(), copy(scene, source, {1, 1, 2, 1}), scene.rect(0, 0, 1, 1, red), scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_OUT_OF_RANGE), "source_area");
    CHECK_EQ(scene.stats().draw_calls, 1);
    scene.target(), copy(scene, source, {}, {}, KAKAN_COPY_DEPTH), scene.frame();
    CHECK_HAS(scene.take_fault(KAKAN_EVENT_JOBS_DROPPED, KAKAN_ERROR_INVALID_VALUE), "no depth to copy");
    scene.target(), copy(scene, scene.quad);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_WRONG_KIND, "a texture or surface is needed");
    scene.recorder.reset(), check_still_works(scene);
}
