// A game's level browser: a list of thumbnails, beside the selected level with its shadows.

#include "list.hpp"
#include "preview.hpp"

namespace {

const char *first_selected, *shadows_name;
const sample_flag flags[] = {
    {"--select", "N", "the level to start at, from 1 to 500 (1)", &first_selected},
    {"--shadows", "HOW", "sampler, by-hand or none (the best that the device has)", &shadows_name},
};

// In the order of `Shadows`.
const std::string shadows_names[] = {"none", "by-hand", "sampler"};
const Color night = levels::rgb(0x171f30), panel = levels::rgb(0x0e131f), gold = levels::rgb(0xffcf5c),
            white = levels::rgb(0xe6ebf5), grey = levels::rgb(0x8a97b0);

Shadows choose_shadows(const kakan_context_info& info) {
    if (shadows_name) {
        for (int kind = 0; kind < 3; kind++)
            if (shadows_names[kind] == shadows_name) return Shadows(kind);
        sample_fail("--shadows needs sampler, by-hand or none, not \"%s\"", shadows_name);
    }
    if (!(info.texture_formats >> KAKAN_FORMAT_DEPTH & 1)) return Shadows::none;
    return info.features & KAKAN_FEATURE_SHADOW_SAMPLERS ? Shadows::sampler : Shadows::by_hand;
}

void write(kakan::Recorder& recorder, int x, int y, const std::string& words, const Color& color,
           uint32_t scale = 1) {
    auto text = kakan::desc<kakan_text_desc>();
    text.x = x;
    text.y = y;
    text.scale = scale;
    text.text = words.c_str();
    text.color = color.data();
    recorder.text(text);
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
        const float across = 2 / float(app.pixels_x), down = -2 / float(app.pixels_y);
        const Matrix from_pixels = {across, 0, 0, 0, 0, down, 0, 0, 0, 0, 1, 0, -1, 1, 0, 1};
        recorder.set_camera(nullptr, from_pixels.data());
        recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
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
            write(recorder, area.x + 3, area.y + 1, std::to_string(number + 1), white);
            write(recorder, area.x, area.y + Thumbnails::height + 3, level_name(number),
                  number == list.selected ? panel : white);
        }
    }

private:
    void fill(kakan::Recorder& recorder, const kakan_rect& area, const std::array<float, 4>& value) const {
        const float x = float(area.x), y = float(area.y), width = float(area.width),
                    height = float(area.height);
        const Matrix place = {width, 0, 0, 0, 0, height, 0, 0, 0, 0, 1, 0, x, y, 0, 1};
        recorder.draw(square_, place.data(), value.data());
    }

    kakan::Mesh square_;
    kakan::Shader shader_;
    kakan_uniform u_atlas_;
};

void write_caption(kakan::Recorder& recorder, const kakan_rect& area, int number, const Level& level) {
    const auto count = [](int amount, const char* thing) {
        return ", " + std::to_string(amount) + thing + (amount == 1 ? "" : "s");
    };
    const bool is_roomy = area.width >= 440;
    const int x = area.x + 24;
    write(recorder, x, 16, level_name(number), gold, 2);
    if (!is_roomy) return;
    write(recorder, x, 52,
          "Level " + std::to_string(number + 1) + " of " + std::to_string(level_count) + ": " +
              level.climate->name + count(level.towers, " tower") + count(level.trees, " tree"),
          white);
    write(recorder, x, int(area.height) - 30, "Wheel: scroll   Arrows, click: select   Drag: turn", grey);
}

void run(const sample_options& options, int selected) {
    App app("kakan-browser", options, false);
    const Shadows shadows = choose_shadows(app.context.info());
    const Scenery scenery(app.context);
    const ListPainter painter(app.context);
    Thumbnails thumbnails(app.context, scenery);
    Preview preview(app.context, scenery, shadows);
    List list(app, selected);
    auto screen = kakan::desc<kakan_target_desc>();
    screen.flags = KAKAN_TARGET_CLEAR_COLOR | KAKAN_TARGET_CLEAR_DEPTH;
    std::copy(night.begin(), night.end(), screen.clear_color);

    kakan::Recorder recorder(app.context);
    while (app.next_frame()) {
        // A few milliseconds a frame go to thumbnails. A headless run waits for all that it ordered.
        app.context.run_deferred(options.headless ? KAKAN_WAIT_FOREVER : 4);
        while (const auto event = app.next_event()) {
            if (event->kind == KAKAN_EVENT_DEVICE_LOST) thumbnails.forget();
            if (event->kind == KAKAN_EVENT_DEFERRED_DONE) thumbnails.arrive(event->number);
        }
        list.update(app);
        preview.show(list.selected);
        thumbnails.record(recorder, list.first(), list.end());
        preview.record_shadows(recorder);

        recorder.new_target(screen);
        const kakan_rect area = {list.width(), 0, uint32_t(std::max(app.pixels_x - list.width(), 1)),
                                 uint32_t(app.pixels_y)};
        preview.record(recorder, area, 0.5 + app.time * 0.1 - app.drag_x * 0.005,
                       std::clamp(0.62 + app.drag_y * 0.005, 0.15, 1.1));
        painter.record(recorder, app, list, thumbnails);
        write_caption(recorder, area, list.selected, preview.level());
        app.context.submit({recorder});
        app.context.render();
        app.exit_if_jobs_dropped();
    }
    app.finish((", \"targets\": " + std::to_string(app.context.stats().targets) + ", \"thumbnails_drawn\": " +
                std::to_string(thumbnails.drawn()) + ", \"selected\": " + std::to_string(list.selected + 1) +
                ", \"shadows\": \"" + shadows_names[int(shadows)] + "\"")
                   .c_str());
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "lists 500 levels. Scroll, and select one with a click or the arrow keys.";
    const sample_options options =
        sample_parse(argc, argv, "kakan-browser", purpose, flags, std::size(flags));
    const uint32_t selected = first_selected ? sample_number("--select", first_selected, 1) : 1;
    if (selected > level_count)
        sample_fail("--select needs a level up to %d, not %s", level_count, first_selected);
    run_sample(run, options, int(selected) - 1);
}
