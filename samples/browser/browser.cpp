// A game's level browser: a list of thumbnails, beside the selected level with its shadows.

#include "list.hpp"
#include "overlay.hpp"
#include "preview.hpp"

namespace {

const char *first_selected, *shadows_name;
const Flags flags = {
    {"--select", "N", "the level to start at, from 1 to 500 (1)", &first_selected},
    {"--shadows", "HOW", "sampler, by-hand or none (the best that the device has)", &shadows_name},
};

// In the order of `Shadows`.
const std::string shadows_names[] = {"none", "by-hand", "sampler"};
const Color night = levels::rgb(0x171f30);
const Color panel = levels::rgb(0x0e131f);
const Color gold = levels::rgb(0xffcf5c);
const Color white = levels::rgb(0xe6ebf5);
const Color grey = levels::rgb(0x8a97b0);

Shadows choose_shadows(const kakan_context_info& info) {
    if (shadows_name) {
        for (int kind = 0; kind < 3; kind++)
            if (shadows_names[kind] == shadows_name) return Shadows(kind);
        sample_fail("--shadows needs sampler, by-hand or none, not \"%s\"", shadows_name);
    }
    if (!(info.texture_formats >> KAKAN_FORMAT_DEPTH & 1)) return Shadows::none;
    return info.features & KAKAN_FEATURE_SHADOW_SAMPLERS ? Shadows::sampler : Shadows::by_hand;
}

class ListPainter {
public:
    explicit ListPainter(const kakan::Context& context)
        : square_(make_square(context)),
          shader_(make_shader(context, "thumbnail", thumbnail_vertex, thumbnail_fragment)),
          u_atlas_(context.uniform("u_atlas")) {}

    void record(kakan::Recorder& recorder, const App& app, const List& list,
                const Thumbnails& thumbnails) const {
        const kakan::Pushed pushed(recorder);
        set_pixel_camera(recorder, app.pixels_x, app.pixels_y);
        const kakan_rect chosen = list.thumbnail(list.selected);
        fill(recorder, {0, 0, uint32_t(list.width()), uint32_t(app.pixels_y)}, panel);
        fill(recorder, {chosen.x - 3, chosen.y - 3, chosen.width + 6, chosen.height + 24}, gold);
        fill(recorder, list.scroll_bar(), grey);

        recorder.set_shader(shader_);
        recorder.set_texture(u_atlas_, thumbnails.atlas());
        for (int number = list.first(); number < list.end(); number++)
            if (thumbnails.has(number)) fill(recorder, list.thumbnail(number), thumbnails.place(number));
        for (int number = list.first(); number < list.end(); number++) {
            const kakan_rect area = list.thumbnail(number);
            draw_text(recorder, area.x + 3, area.y + 1, std::to_string(number + 1), white);
            draw_text(recorder, area.x, area.y + Thumbnails::height + 3, level_name(number),
                      number == list.selected ? panel : white);
        }
    }

private:
    void fill(kakan::Recorder& recorder, const kakan_rect& area, const std::array<float, 4>& value) const {
        const Matrix place =
            scale_and_move({float(area.width), float(area.height), 1}, {float(area.x), float(area.y), 0});
        recorder.draw(square_, place.data(), value.data());
    }

    kakan::Mesh square_;
    kakan::Shader shader_;
    kakan_uniform u_atlas_;
};

void draw_caption(kakan::Recorder& recorder, const kakan_rect& area, int number, const Level& level) {
    const auto count = [](int amount, const char* thing) {
        return ", " + std::to_string(amount) + thing + (amount == 1 ? "" : "s");
    };
    const bool is_roomy = area.width >= 440;
    const int x = area.x + 24;
    draw_text(recorder, x, 16, level_name(number), gold, 2);
    if (!is_roomy) return;
    draw_text(recorder, x, 52,
              "Level " + std::to_string(number + 1) + " of " + std::to_string(level_count) + ": " +
                  level.climate->name + count(level.towers, " tower") + count(level.trees, " tree"),
              white);
    draw_text(recorder, x, int(area.height) - 30, "Wheel: scroll   Arrows, click: select   Drag: turn", grey);
}

void run(const sample_options& options) {
    const uint32_t selected = first_selected ? sample_number("--select", first_selected, 1) : 1;
    if (selected > level_count)
        sample_fail("--select needs a level up to %d, not %s", level_count, first_selected);

    App app(options);
    const Shadows shadows = choose_shadows(app.context.info());
    const Scenery scenery(app.context);
    const ListPainter painter(app.context);
    Thumbnails thumbnails(app.context, scenery);
    Preview preview(app.context, scenery, shadows);
    List list(app, int(selected) - 1);

    kakan::Recorder recorder(app.context);
    while (app.next_frame()) {
        // A few milliseconds a frame go to thumbnails. A headless run waits for all that it queued.
        app.context.run_deferred(options.headless ? KAKAN_WAIT_FOREVER : 4);
        while (const auto event = app.next_event()) {
            if (event->kind == KAKAN_EVENT_DEVICE_LOST) thumbnails.invalidate();
            if (event->kind == KAKAN_EVENT_DEFERRED_DONE) thumbnails.mark_drawn(event->number);
        }
        list.update(app);
        preview.show(list.selected);
        thumbnails.record(recorder, list.first(), list.end());
        preview.record_shadows(recorder);

        recorder.new_target(cleared_target(night));
        const kakan_rect area = {list.width(), 0, uint32_t(std::max(app.pixels_x - list.width(), 1)),
                                 uint32_t(app.pixels_y)};
        preview.record(recorder, area, 0.5 + app.time * 0.1 - app.drag_x * 0.005,
                       std::clamp(0.62 + app.drag_y * 0.005, 0.15, 1.1));
        painter.record(recorder, app, list, thumbnails);
        draw_caption(recorder, area, list.selected, preview.level());
        app.show(recorder);
    }
    app.finish(counter("targets", app.context.stats().targets) +
               counter("thumbnails_drawn", thumbnails.drawn()) + counter("selected", list.selected + 1) +
               ", \"shadows\": \"" + shadows_names[int(shadows)] + "\"");
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "lists 500 levels. Scroll, and select one with a click or the arrow keys.";
    run_sample(argc, argv, "kakan-browser", purpose, flags, run);
}
