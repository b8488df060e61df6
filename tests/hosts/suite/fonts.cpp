// Text in fonts. Sizes are worked out from the fonts' own units: DejaVu has 2048 to the em.

#include "fonts.hpp"

#include <fstream>

namespace {

// The left, top, right and bottom of what is not black.
std::array<int, 4> ink_of(const Picture& picture) {
    std::array<int, 4> box{picture.width, picture.height, 0, 0};
    for (int y = 0; y < picture.height; y++)
        for (int x = 0; x < picture.width; x++)
            if (!picture.at(x, y).near(black, 100))
                box = {std::min(box[0], x), std::min(box[1], y), std::max(box[2], x + 1),
                       std::max(box[3], y + 1)};
    return box;
}

bool is_near(double actual, double expected, double tolerance = 0.01) {
    return std::abs(actual - expected) <= tolerance;
}

float width_of(const kakan::Font& font, const char* words) {
    return kakan::measure(font.paragraph(words, 0, 0, 100)).text_width;
}

} // namespace

CASE(draws, a_glyph_has_the_size_and_place_that_its_font_gives_it) {
    Scene scene(128, 128);
    const kakan::Font font(scene.context, dejavu);
    // The H reaches from 201 to 1339 units, and is 1493 high. The baseline is 1901 below the top.
    for (const float size : {12.0f, 40.5f, 100.0f}) {
        const auto ink = ink_of(show_text(scene, font.paragraph("H", 10, 5, size)));
        const double unit = size / 2048;
        CHECK(is_near(ink[0], 10 + 201 * unit, 1.2) && is_near(ink[2], 10 + 1339 * unit, 1.2));
        CHECK(is_near(ink[1], 5 + 408 * unit, 1.2) && is_near(ink[3], 5 + 1901 * unit, 1.2));
    }
    // This dash is wider than a page of the atlas.
    const kakan::Font with_dash(scene.context, noto_sans);
    kakan_paragraph dash = with_dash.paragraph("⸺", 128, -450, 640);
    dash.origin[0] = 1;
    const auto end = ink_of(show_text(scene, dash))[2];
    CHECK(kakan::measure(dash).text_width > 1100 && end > 60 && end < 128);
    // Far beyond the size of any texture, the left stem covers the view.
    CHECK_SAME(show_text(scene, font.paragraph("H", -1400, -5000, 10000)), Picture(128, 128, white), 1);
}

CASE(draws, text_under_a_zoomed_camera_is_as_sharp_as_large_text) {
    Scene scene(160, 64);
    const kakan::Font font(scene.context, dejavu);
    const Picture large = show_text(scene, font.paragraph("Sharp", 8, 4, 40));
    CHECK(large.count(white) > 500);
    kakan_camera2d camera = camera_of(scene);
    for (const float zoom : {4.0f, 3.9f}) {
        camera.zoom = zoom;
        start_flat(scene, camera);
        scene.recorder.paragraph(font.paragraph("Sharp", 8 / zoom, 4 / zoom, 40 / zoom));
        const Picture zoomed = scene.frame();
        if (zoom == 4) CHECK_SAME(zoomed, large, 1);
        CHECK(zoomed.count(white) > large.count(white) / 2);
    }
}

CASE(draws, an_outline_lies_around_the_glyphs) {
    Scene scene(96, 96);
    const kakan::Font font(scene.context, dejavu);
    kakan_paragraph paragraph = font.paragraph("HH", 8, 8, 50);
    const Picture plain = show_text(scene, paragraph);
    const auto color = red.floats();
    paragraph.outline_width = 4, paragraph.outline_color = color.data();
    const Picture outlined = show_text(scene, paragraph);
    CHECK_EQ(outlined.count(white), plain.count(white));
    const auto inner = ink_of(plain), outer = ink_of(outlined);
    for (size_t side = 0; side < 4; side++) CHECK(is_near(outer[side] - inner[side], side < 2 ? -4 : 4, 1));
    CHECK(outlined.count(red) > 800);
    CHECK_DRAWS(scene, 1);
}

CASE(draws, fallbacks_give_chinese_and_emoji_in_colour) {
    Scene scene(128, 64);
    const kakan::Font alone(scene.context, dejavu);
    const kakan::Font font(scene.context, dejavu,
                           {kakan::Font(scene.context, noto_cjk), kakan::Font(scene.context, noto_emoji)});
    CHECK_EQ(kakan::measure(alone.paragraph("a漢字", 0, 0, 40)).missing_glyphs, 2);
    CHECK_EQ(kakan::measure(font.paragraph("a漢字", 0, 0, 40)).missing_glyphs, 0);
    CHECK(is_near(width_of(font, "漢字"), 200));
    // The character for "one" is a single level stroke.
    const auto stroke = ink_of(show_text(scene, font.paragraph("一", 0, 0, 50)));
    CHECK(stroke[2] - stroke[0] > 40 && stroke[3] - stroke[1] < 7);

    // DejaVu has this face too, in one colour.
    kakan_paragraph face = font.paragraph("😀", 4, 4, 40);
    const auto color = blue.floats();
    face.color = color.data();
    const Picture drawn = show_text(scene, face);
    CHECK(std::count_if(drawn.pixels.begin(), drawn.pixels.end(),
                        [](Color pixel) { return pixel.r > 220 && pixel.g > 160 && pixel.b < 110; }) > 700);
    CHECK(is_near(width_of(font, "⚡"), width_of(font, "😀")));
    CHECK(is_near(width_of(font, "👨‍👩‍👧"), width_of(font, "😀")));
}

CASE(null, text_is_kerned_joined_and_ordered_from_the_right) {
    Scene scene(4, 4);
    const kakan::Font font(scene.context, dejavu), arabic(scene.context, noto_arabic);
    CHECK(width_of(font, "AV") < width_of(font, "A") + width_of(font, "V") - 3);
    CHECK(width_of(arabic, "سسس") < 2.8 * width_of(arabic, "س"));

    // The Hebrew letters, of two bytes each, run from right to left between the Latin ones.
    const kakan_paragraph mixed = font.paragraph("a אבג z", 0, 0, 20);
    const auto x = [&](uint32_t offset) { return kakan::caret_at(mixed, offset).position[0]; };
    CHECK(x(1) < x(6) && x(6) < x(4) && x(4) < x(2) && x(2) < x(9));
    kakan_paragraph hebrew = font.paragraph("אבג", 0, 0, 20);
    hebrew.width = 300;
    CHECK(is_near(kakan::caret_at(hebrew, 0).position[0], 300));
}

CASE(null, lines_are_wrapped_aligned_and_measured_to_the_caret) {
    Scene scene(4, 4);
    const kakan::Font font(scene.context, dejavu_mono);
    const double advance = 1233 * 20.0 / 2048;
    kakan_paragraph paragraph = font.paragraph("one three\r\n<b>e\xCC\x81\n", 100, 50, 20);
    paragraph.width = 100, paragraph.line_height = 30;
    const kakan_paragraph_info info = kakan::measure(paragraph);
    CHECK(info.line_count == 4 && info.bounds[3] == 120 && is_near(info.text_width, 5 * advance));
    const auto is_at = [&](uint32_t offset, double x, uint32_t line) {
        const kakan_caret caret = kakan::caret_at(paragraph, offset);
        return is_near(caret.position[0], 100 + x) && caret.line == line &&
               caret.position[1] == 50 + 30 * float(line);
    };
    CHECK(is_at(0, 0, 0) && is_at(3, 3 * advance, 0) && is_at(4, 0, 1) && is_at(9, 5 * advance, 1));
    // Markup is text, and an accent goes with its letter.
    CHECK(is_at(14, 3 * advance, 2) && is_at(15, 3 * advance, 2) && is_at(17, 4 * advance, 2) &&
          is_at(99, 0, 3));
    const kakan_caret before_accented = kakan::caret_at(paragraph, 14);
    CHECK(before_accented.previous == 13 && before_accented.next == 17 &&
          kakan::caret_at(paragraph, 9).next == 11);
    CHECK_EQ(kakan::caret_near(paragraph, float(100 + 1.6 * advance), 95).offset, 6);
    CHECK_EQ(kakan::caret_near(paragraph, 999, -999).offset, 3);

    paragraph.align = KAKAN_ALIGN_CENTER;
    CHECK(is_at(0, 50 - 1.5 * advance, 0));
    paragraph.align = KAKAN_ALIGN_RIGHT;
    CHECK(is_at(3, 100, 0));
    paragraph.align = KAKAN_ALIGN_JUSTIFY, paragraph.text = "a bc defgh";
    CHECK(is_at(4, 100, 0));
    paragraph.align = KAKAN_ALIGN_LEFT, paragraph.text = "eighteen   x";
    for (uint32_t offset = 0; offset < 12; offset++)
        CHECK_EQ(kakan::caret_at(paragraph, offset).next, offset + 1);
    paragraph.origin[0] = 0.5f, paragraph.text = "";
    CHECK(is_at(0, -50, 0));
}

CASE(draws, steady_text_is_not_shaped_again_and_the_atlas_stays_small) {
    Scene scene(128, 128);
    const kakan::Font font(scene.context, dejavu);
    const kakan_paragraph steady = font.paragraph("Steady", 0, 0, 20);
    const Picture first = show_text(scene, steady);
    const kakan_font_info before = font.info();
    for (int frame = 0; frame < 130; frame++) show_text(scene, steady);
    CHECK(font.info().shaped_texts == before.shaped_texts && font.info().drawn_glyphs == before.drawn_glyphs);

    // These glyphs would fill 60 MB. They are out of view, but near enough to be drawn.
    uint64_t most = 0;
    for (int frame = 0; frame < 100; frame++) {
        start_flat(scene);
        scene.recorder.paragraph(font.paragraph("@W", 0, 200, float(300 + frame)));
        scene.recorder.paragraph(steady);
        CHECK_SAME(scene.frame(), first);
        most = std::max(most, font.info().atlas_bytes);
    }
    CHECK(most > before.atlas_bytes && most <= 16 << 20);
}

CASE(draws, fonts_and_recorded_text_survive_a_snapshot) {
    Scene scene(96, 32, KAKAN_CONTEXT_RETAIN);
    const kakan::Font font(scene.context, noto_arabic, {kakan::Font(scene.context, dejavu)});
    const kakan_paragraph paragraph = font.paragraph("Hi سلام", 2, 0, 16);
    const Picture expected = show_text(scene, paragraph);
    CHECK(ink_of(expected)[2] > 40);
    start_flat(scene);
    scene.recorder.paragraph(paragraph);
    scene.context.save("text.snapshot");
    scene.reopen("text.snapshot");
    CHECK_SAME(scene.redraw(), expected);
    CHECK_SAME(scene.frame(), expected);
}

CASE(null, bad_text_and_damaged_fonts_are_named_errors) {
    Scene scene(4, 4);
    std::ifstream file(dejavu, std::ios::binary);
    const std::string whole{std::istreambuf_iterator<char>(file), {}};
    auto desc = kakan::desc<kakan_font_desc>();
    desc.data = whole.data(), desc.data_size = whole.size() / 2, desc.debug_label = "half";
    CHECK_THROWS(kakan::Font(scene.context, desc), KAKAN_ERROR_FONT_BROKEN, "\"half\": not a whole TrueType");
    desc.data = whole.data() + 1;
    CHECK_THROWS(kakan::Font(scene.context, desc), KAKAN_ERROR_FONT_BROKEN, "does not start as one");
    desc.data = whole.data(), desc.data_size = whole.size(), desc.face = 1;
    CHECK_THROWS(kakan::Font(scene.context, desc), KAKAN_ERROR_OUT_OF_RANGE, "no face 1");

    // The range of characters from the space to the tilde is to start at an impossible glyph.
    std::string remapped = whole;
    remapped.at(remapped.find(std::string("\0\0\0 \0\0\0~\0\0\0\3", 12)) + 8) = 1;
    desc.data = remapped.data(), desc.face = 0;
    CHECK_THROWS(kakan::Font(scene.context, desc), KAKAN_ERROR_FONT_BROKEN, "glyphs that no font can have");
    // The hinting program is to be read as a table of pictures, with billions of sizes.
    std::string renamed = whole;
    renamed.replace(renamed.find("prep"), 4, "sbix");
    desc.data = renamed.data();
    CHECK_THROWS(kakan::Font(scene.context, desc), KAKAN_ERROR_FONT_BROKEN, "claims to have pictures in");

    const kakan::Font font(scene.context, dejavu);
    start_flat(scene);
    CHECK_THROWS(scene.recorder.paragraph(font.paragraph("ab\xFF", 0, 0, 9)), KAKAN_ERROR_INVALID_TEXT,
                 "from byte 2");
    CHECK_THROWS(scene.recorder.paragraph(font.paragraph("a", 0, 0, -1)), KAKAN_ERROR_INVALID_VALUE, "size");
    const std::string huge((1 << 20) + 1, 'a');
    CHECK_THROWS(kakan::measure(font.paragraph(huge.c_str(), 0, 0, 9)), KAKAN_ERROR_LIMIT, "1048577 bytes");
    CHECK_THROWS(kakan::measure(font.paragraph(huge.c_str() + 1, 0, 0, 9)), KAKAN_ERROR_LIMIT,
                 "no line break");
    CHECK_EQ(kakan::measure(font.paragraph("a\u2029א\x1C"
                                           "b\u0085c",
                                           0, 0, 9))
                 .line_count,
             4);
    scene.recorder.draw(font);
    CHECK_THROWS(scene.context.submit({scene.recorder}), KAKAN_ERROR_INVALID_VALUE, "kakan_job_paragraph");
}
