// Text that is never the same twice, in sizes that are never the same either, so that the atlas keeps turning
// over.

#include "soak.h"

static kakan_font font, emoji;
// It lives for a part of each period.
static kakan_font title;

static kakan_font load(const char* path, uint32_t fallback_count) {
    const kakan_font_desc desc = {sizeof desc, .fallback_count = fallback_count, .fallbacks = &emoji,
                                  .path = path};
    kakan_font loaded;
    OK(kakan_font_load(context, &desc, &loaded));
    return loaded;
}

static void open_fonts(void) {
    emoji = load("/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf", 0);
    font = load("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf", 1);
}

static void record(void) {
    char score[64];
    snprintf(score, sizeof score, "Score %07ld\nשלום سلام 😀", frame);
    const kakan_paragraph counter = {sizeof counter, .font = font,       .size = 9,
                                     .width = 40,    .outline_width = 1, .text = score};
    // Its glyph fills a page of the atlas in less than two periods.
    const kakan_paragraph growing = {sizeof growing, .font = font, .position = {0, -60},
                                     .size = 140 + (float)(frame % 100003) / 100003, .text = "W"};
    kakan_caret caret = {.struct_size = sizeof caret};
    OK(kakan_paragraph_find_caret(&counter, (float)(frame % 32), 4, &caret));
    start_2d(0);
    OK(kakan_job_paragraph(recorder, &counter));
    OK(kakan_job_paragraph(recorder, &growing));

    if (is_at(10)) title = load(INPUTS "/font/good-wedges.otf", 1);
    if (frame % PERIOD >= 10 && frame % PERIOD <= 15) {
        const kakan_paragraph heading = {sizeof heading, .font = title, .text = "AV"};
        OK(kakan_job_paragraph(recorder, &heading));
    }
}

static void after_submit(void) {
    if (is_at(15)) OK(kakan_font_destroy(title));
}

const Part fonts = {"fonts", open_fonts, record, after_submit, NULL};
