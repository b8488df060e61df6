// Levels: whole Tiled maps. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_LEVELS_HPP
#define KAKAN_LEVELS_HPP

#include <array>

#include "core.hpp"
#include "tiles.hpp"

namespace kakan {

class TiledLevel : public detail::Resource<kakan_level> {
public:
    using Point = std::array<float, 2>;

    TiledLevel() = default;
    TiledLevel(kakan_context context, const kakan_level_desc& desc)
        : Resource(detail::get(kakan_level{}, kakan_level_load, context, &desc), kakan_level_destroy) {}
    TiledLevel(kakan_context context, const char* path, uint32_t flags = 0)
        : TiledLevel(context, kakan_level_desc{sizeof(kakan_level_desc), flags, path, nullptr}) {}

    // A job of all its layers, for Recorder::level.
    kakan_level_job_desc job(double time = 0) const {
        auto made = desc<kakan_level_job_desc>();
        made.level = handle_;
        made.time = time;
        return made;
    }

    kakan_level_info info() const {
        return detail::get(desc<kakan_level_info>(), kakan_level_get_info, handle_);
    }
    std::optional<uint32_t> find(uint32_t item, const char* name, uint32_t start = 0) const {
        return detail::find(uint32_t{}, kakan_level_find, handle_, item, name, start);
    }
    kakan_level_layer layer(uint32_t index) const {
        return detail::get(desc<kakan_level_layer>(), kakan_level_get_layer, handle_, index);
    }
    kakan_level_object object(uint32_t index) const {
        return detail::get(desc<kakan_level_object>(), kakan_level_get_object, handle_, index);
    }
    std::vector<Point> points(uint32_t index) const {
        const uint32_t count = object(index).point_count;
        std::vector<Point> all(count);
        check(kakan_level_get_points(handle_, index, reinterpret_cast<float*>(all.data()), count));
        return all;
    }
    kakan_level_tile tile(uint32_t id, double time = 0) const {
        return detail::get(desc<kakan_level_tile>(), kakan_level_get_tile, handle_, id, time);
    }
    std::string text(uint32_t item, uint32_t index, uint32_t which) const {
        return *detail::text(kakan_level_get_text, handle_, item, index, which);
    }
    void set_visible(uint32_t item, uint32_t index, bool is_visible) {
        check(kakan_level_set_visible(handle_, item, index, is_visible));
    }

    std::optional<kakan_level_property> property(uint32_t item, uint32_t index, const char* name) const {
        return detail::find(desc<kakan_level_property>(), kakan_level_get_property, handle_, item, index,
                            name);
    }
    std::optional<std::string> property_text(uint32_t item, uint32_t index, const char* name) const {
        return detail::text(kakan_level_get_property_text, handle_, item, index, name);
    }
    std::vector<kakan_level_property> properties(uint32_t item, uint32_t index) const {
        const auto each = [=](kakan_level level, uint32_t number, kakan_level_property* found) {
            return kakan_level_list_property(level, item, index, number, found);
        };
        return detail::list<kakan_level_property>(each, handle_);
    }

    kakan_level_cell cell(uint32_t layer, int32_t column, int32_t row) const {
        return detail::get(desc<kakan_level_cell>(), kakan_level_get_cell, handle_, layer, column, row);
    }
    void set_cell(uint32_t layer, int32_t column, int32_t row, uint32_t tile) {
        check(kakan_level_set_cell(handle_, layer, column, row, tile));
    }
    Point cell_to_pixel(int32_t column, int32_t row) const {
        Point found{};
        return check(kakan_level_cell_to_pixel(handle_, column, row, found.data())), found;
    }
    std::array<int32_t, 2> pixel_to_cell(float x, float y) const {
        std::array<int32_t, 2> found{};
        return check(kakan_level_pixel_to_cell(handle_, x, y, &found[0], &found[1])), found;
    }
    Tilemap tilemap(uint32_t layer, const kakan_tile_style* style = nullptr) const {
        return {handle_, layer, style};
    }
};

} // namespace kakan

#endif // KAKAN_LEVELS_HPP
