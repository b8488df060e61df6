// Endless worlds and their cells. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_WORLDS_HPP
#define KAKAN_WORLDS_HPP

#include <array>

#include "core.hpp"

namespace kakan {

// Each is false if the request is no longer wanted, which does no harm.
inline bool is_wanted(const kakan_cell_request& request) {
    return detail::unless(KAKAN_EMPTY, kakan_cell_check_request(&request));
}
inline bool answer(const kakan_cell_request& request, const kakan_cell_desc& cell) {
    return detail::unless(KAKAN_EMPTY, kakan_cell_answer(&request, &cell));
}

using Direction = std::array<double, 3>;

// Of a sphere's cell. Empty if the request is no longer wanted.
inline std::vector<Direction> directions(const kakan_cell_request& request, uint32_t side) {
    // kakan refuses a side that is too large.
    std::vector<Direction> all(side <= 2049 ? side * side + 1 : 1);
    const bool is_wanted =
        detail::unless(KAKAN_EMPTY, kakan_cell_get_directions(&request, side, all[0].data()));
    return all.resize(is_wanted ? side * side : 0), all;
}

// A place, and a direction in the space of its cell.
struct Course {
    kakan_place place;
    Direction direction;
};

class World : public detail::Resource<kakan_world> {
public:
    World() = default;
    World(kakan_context context, const kakan_world_desc& desc)
        : Resource(detail::get(kakan_world{}, kakan_world_create, context, &desc), kakan_world_destroy) {}

    void set_residency(const kakan_residency& residency) {
        check(kakan_world_set_residency(handle_, &residency));
    }
    void set_look(const kakan_world_look& look) { check(kakan_world_set_look(handle_, &look)); }
    void set_loader(const kakan_loader_desc* loader) { check(kakan_world_set_loader(handle_, loader)); }

    // Gives the place as it is rebased.
    kakan_place observe(kakan_place place, const float* velocity = nullptr, uint32_t observer = 0) {
        return check(kakan_world_observe(handle_, observer, &place, velocity)), place;
    }
    void remove_observer(uint32_t observer) {
        check(kakan_world_observe(handle_, observer, nullptr, nullptr));
    }
    void prefetch(std::optional<kakan_place> place) {
        check(kakan_world_prefetch(handle_, place ? &*place : nullptr));
    }
    kakan_world_progress progress(uint32_t timeout_ms = 0, std::optional<kakan_place> place = {}) const {
        return detail::get(desc<kakan_world_progress>(), kakan_world_get_progress, handle_,
                           place ? &*place : nullptr, timeout_ms);
    }
    std::optional<float> height(const kakan_place& place, float* normal = nullptr) const {
        float y = 0;
        return detail::unless(KAKAN_EMPTY, kakan_world_get_height(handle_, &place, &y, normal))
                   ? std::optional(y)
                   : std::nullopt;
    }
    std::optional<float> tile_height(const kakan_place& place, float* normal = nullptr) const {
        float y = 0;
        return detail::unless(KAKAN_EMPTY, kakan_world_get_tile_height(handle_, &place, &y, normal))
                   ? std::optional(y)
                   : std::nullopt;
    }
    std::optional<kakan_hit> cast(const kakan_ray& ray) const {
        return detail::find(desc<kakan_hit>(), kakan_world_cast_ray, handle_, &ray);
    }

    kakan_place rebased(const kakan_place& place) const {
        return detail::get(place, kakan_world_rebase, handle_);
    }
    std::array<double, 3> measure(const kakan_place& start, const kakan_place& goal) const {
        std::array<double, 3> offset{};
        return check(kakan_world_measure(handle_, &start, &goal, offset.data())), offset;
    }
    std::array<float, 3> to_local(const kakan_place& place, uint32_t observer = 0) const {
        std::array<float, 3> position{};
        return check(kakan_world_to_local(handle_, observer, &place, position.data())), position;
    }
    kakan_place from_local(const std::array<float, 3>& position, uint32_t observer = 0) const {
        return detail::get(kakan_place{}, kakan_world_from_local, handle_, observer, position.data());
    }

    Course travel(Course course, double distance) const {
        return check(kakan_world_travel(handle_, &course.place, course.direction.data(), distance)), course;
    }
    std::array<float, 16> pose(const kakan_place& place, const double* direction = nullptr,
                               uint32_t observer = 0) const {
        std::array<float, 16> matrix{};
        return check(kakan_world_get_pose(handle_, observer, &place, direction, matrix.data())), matrix;
    }
    kakan_geographic to_geographic(const kakan_place& place, const double* direction = nullptr) const {
        return detail::get(kakan_geographic{}, kakan_world_to_geographic, handle_, &place, direction);
    }
    Course from_geographic(const kakan_geographic& geographic) const {
        Course course{};
        return check(
                   kakan_world_from_geographic(handle_, &geographic, &course.place, course.direction.data())),
               course;
    }
    std::array<float, 4> rotation(kakan_cell cell) const {
        std::array<float, 4> quaternion{};
        return check(kakan_cell_get_rotation(handle_, &cell, quaternion.data())), quaternion;
    }

    std::optional<kakan_cell_request> take_request(uint32_t timeout_ms = 0) {
        return detail::find(desc<kakan_cell_request>(), kakan_cell_take_request, handle_, timeout_ms);
    }
    void reload(kakan_cell cell) { check(kakan_cell_reload(handle_, &cell)); }
    void discard_edits(kakan_cell cell) { check(kakan_cell_discard_edits(handle_, &cell)); }
    void discard_all_edits() { check(kakan_cell_discard_edits(handle_, nullptr)); }
    kakan_cell_info info(kakan_cell cell) const {
        return detail::get(desc<kakan_cell_info>(), kakan_cell_get_info, handle_, &cell);
    }
    // Empty if the cell is not resident.
    std::vector<uint8_t> data(kakan_cell cell) const {
        std::vector<uint8_t> bytes(info(cell).data_size);
        size_t size = 0;
        detail::unless(KAKAN_EMPTY, kakan_cell_read_data(handle_, &cell, bytes.data(), bytes.size(), &size));
        return bytes.resize(size), bytes;
    }

    // The readers give nothing if no terrain is resident there. A null area is all samples.
    std::vector<float> read_heights(kakan_cell cell, const kakan_rect* area = nullptr) const {
        return read_samples(kakan_cell_read_heights, cell, area);
    }
    std::vector<uint32_t> read_splat(kakan_cell cell, const kakan_rect* area = nullptr) const {
        return read_samples(kakan_cell_read_splat, cell, area);
    }
    void write_heights(kakan_cell cell, const kakan_rect& area, const std::vector<float>& heights) {
        check(kakan_cell_write_heights(handle_, &cell, &area, heights.data(), heights.size()));
    }
    void write_splat(kakan_cell cell, const kakan_rect& area, const std::vector<uint32_t>& weights) {
        check(kakan_cell_write_splat(handle_, &cell, &area, weights.data(), weights.size()));
    }

    // 0 if the cell is not resident.
    uint32_t count_props(kakan_cell cell, uint32_t group) const {
        uint32_t count = 0;
        detail::unless(KAKAN_EMPTY, kakan_cell_count_props(handle_, &cell, group, &count));
        return count;
    }
    std::optional<kakan_prop_info> prop(kakan_cell cell, uint32_t group, uint32_t index) const {
        return detail::find(desc<kakan_prop_info>(), kakan_cell_get_prop, handle_, &cell, group, index);
    }
    void write_props(kakan_cell cell, uint32_t group, uint32_t first, const kakan_instances_desc& props) {
        check(kakan_cell_write_props(handle_, &cell, group, first, &props));
    }
    void remove_props(kakan_cell cell, uint32_t group, uint32_t first, uint32_t count = 1) {
        check(kakan_cell_remove_props(handle_, &cell, group, first, count));
    }

    void set_save_folder(const char* folder) { check(kakan_world_set_save_folder(handle_, folder)); }
    // False if some edits are still being written.
    bool save(uint32_t timeout_ms = KAKAN_WAIT_FOREVER) {
        return detail::unless(KAKAN_EMPTY, kakan_world_save(handle_, timeout_ms));
    }

private:
    template <class Sample>
    std::vector<Sample> read_samples(kakan_status (*read)(kakan_world, const kakan_cell*, const kakan_rect*,
                                                          Sample*, size_t),
                                     kakan_cell cell, const kakan_rect* area) const {
        const kakan_cell_info all = info(cell);
        std::vector<Sample> samples(area ? size_t(area->width) * area->height
                                         : size_t(all.sample_columns) * all.sample_rows);
        if (!detail::unless(KAKAN_EMPTY, read(handle_, &cell, area, samples.data(), samples.size())))
            samples.clear();
        return samples;
    }
};

} // namespace kakan

#endif // KAKAN_WORLDS_HPP
