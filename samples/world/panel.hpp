// What is drawn over the world, in pixels: the mini-map and the loading screen.

#ifndef WORLD_PANEL_HPP
#define WORLD_PANEL_HPP

#include <string>

#include "flight.hpp"
#include "overlay.hpp"
#include "shapes.hpp"

class Panel {
public:
    explicit Panel(const App& app)
        : app_(app),
          square_(make_flat(app.context, {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}})),
          arrow_(make_flat(app.context,
                           {{0, -1.2f}, {0.8f, 1}, {0, 0.5f}, {0, -1.2f}, {0, 0.5f}, {-0.8f, 1}})) {}

    void record_progress(kakan::Recorder& recorder, const kakan_world_progress& progress) const {
        const int width = app_.pixels_x / 2;
        const int left = width / 2;
        const int top = app_.pixels_y / 2;
        use_pixels(recorder);
        fill(recorder, left - 2, top - 2, width + 4, 14, dark);
        fill(recorder, left, top, width * int(progress.ready) / int(progress.wanted), 10, keys[0].color);
        draw_text(
            recorder, left - 2, top - 22,
            "Loading " + std::to_string(progress.ready) + " of " + std::to_string(progress.wanted) + " cells",
            dark);
    }

    // The map is in the bottom right corner, with north up and the observer's cell in the middle.
    void record_map(kakan::Recorder& recorder, const kakan::World& world, const Flight& flight,
                    int radius) const {
        const int count = 2 * radius + 1;
        const int pitch = std::max(std::min(app_.pixels_x, app_.pixels_y) * 3 / 10 / count, 1);
        const int side = count * pitch;
        const int left = app_.pixels_x - side - 8;
        const int top = app_.pixels_y - side - 8;
        const int tile = pitch > 3 ? pitch - 1 : pitch;
        use_pixels(recorder);
        fill(recorder, left - 2, top - 2, side - pitch + tile + 4, side - pitch + tile + 4, dark);
        for (int row = 0; row < count; row++)
            for (int column = 0; column < count; column++) {
                const kakan_place place = middle_of(flight.place.cell, column - radius, row - radius);
                const kakan_cell_info info = world.info(world.rebased(place).cell);
                for (const Key& key : keys)
                    if (key.state == info.state && key.lod == info.lod)
                        fill(recorder, left + column * pitch, top + row * pitch, tile, tile, key.color);
            }

        const float x = float(left + (radius + flight.place.x / cell_size) * pitch);
        const float y = float(top + (radius + flight.place.z / cell_size) * pitch);
        const float sine = float(std::sin(flight.heading) * side / 20);
        const float cosine = float(std::cos(flight.heading) * side / 20);
        const Matrix pose = {cosine, sine, 0, 0, -sine, cosine, 0, 0, 0, 0, 1, 0, x, y, 0, 1};
        recorder.draw(arrow_, pose.data(), white.data());
        if (app_.pixels_x >= 640) record_legend(recorder, flight.place.cell);
    }

private:
    struct Key {
        uint32_t state, lod;
        const char* name;
        Color color;
    };

    static constexpr Color dark = {0.06f, 0.08f, 0.12f, 1};
    static constexpr Color white = {1, 1, 1, 1};
    static constexpr Key keys[] = {
        {KAKAN_CELL_RESIDENT, 0, "LOD 0", {0.4f, 0.8f, 0.4f, 1}},
        {KAKAN_CELL_RESIDENT, 1, "LOD 1", {0.2f, 0.6f, 0.4f, 1}},
        {KAKAN_CELL_RESIDENT, 2, "LOD 2", {0.2f, 0.4f, 0.4f, 1}},
        {KAKAN_CELL_WAITING, 0, "waiting", {0.4f, 0.6f, 1.0f, 1}},
        {KAKAN_CELL_LOADING, 0, "loading", {1.0f, 0.8f, 0.2f, 1}},
        {KAKAN_CELL_ABSENT, 0, "absent", {0.4f, 0.4f, 0.4f, 1}},
        {KAKAN_CELL_FAILED, 0, "failed", {1.0f, 0.2f, 0.2f, 1}},
    };

    static kakan::Mesh make_flat(kakan_context context, std::initializer_list<std::array<float, 2>> corners) {
        std::vector<Vertex> vertices;
        for (const auto& [x, y] : corners) vertices.push_back({{x, y, 0}, {1, 1, 1}, {}});
        return make_shape(context, vertices, false);
    }

    void record_legend(kakan::Recorder& recorder, kakan_cell cell) const {
        draw_text(recorder, 8, 6, "Cell " + std::to_string(cell.column) + ", " + std::to_string(cell.row),
                  dark);
        int x = 6;
        for (const Key& key : keys) {
            const std::string name = key.name;
            const int width = 8 * int(name.size()) + 22;
            const int y = app_.pixels_y - 24;
            fill(recorder, x, y - 1, width, 18, dark);
            fill(recorder, x + 5, y + 4, 8, 8, key.color);
            draw_text(recorder, x + 17, y, name, white);
            x += width;
        }
    }

    void use_pixels(kakan::Recorder& recorder) const {
        recorder.reset_state();
        set_pixel_camera(recorder, app_.pixels_x, app_.pixels_y);
    }

    void fill(kakan::Recorder& recorder, int x, int y, int width, int height, const Color& color) const {
        const Matrix place = scale_and_move({float(width), float(height), 1}, {float(x), float(y), 0});
        recorder.draw(square_, place.data(), color.data());
    }

    const App& app_;
    kakan::Mesh square_, arrow_;
};

#endif
