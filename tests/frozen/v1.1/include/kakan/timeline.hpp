// Timelines, their layers and their objects. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_TIMELINE_HPP
#define KAKAN_TIMELINE_HPP

#include <type_traits>

#include "core.hpp"

namespace kakan {

// Names one layer of a timeline, and owns nothing.
class TimelineLayer {
public:
    TimelineLayer(kakan_timeline timeline, uint32_t layer) : timeline_(timeline), layer_(layer) {}
    // The one that is thinking.
    explicit TimelineLayer(const kakan_think& think) : TimelineLayer(think.timeline, think.layer) {}

    void advance(int64_t time) const { check(kakan_timeline_advance(timeline_, layer_, time)); }
    // Starts the layer above this one anew.
    TimelineLayer fork() const {
        check(kakan_timeline_fork_layer(timeline_, layer_ + 1));
        return {timeline_, layer_ + 1};
    }
    void drop() const { check(kakan_timeline_drop_layer(timeline_, layer_)); }
    kakan_timeline_info info() const {
        return detail::get(desc<kakan_timeline_info>(), kakan_timeline_get_info, timeline_, layer_);
    }
    std::vector<uint64_t> query(const kakan_timeline_query_desc& query) const {
        std::vector<uint64_t> ids;
        for (uint32_t room = 0, count = 16; count > room; ids.resize(count)) {
            ids.resize(room = count);
            check(kakan_timeline_query(timeline_, layer_, &query, ids.data(), room, &count));
        }
        return ids;
    }
    // The earliest first.
    std::vector<kakan_timeline_contact> contacts(const kakan_timeline_query_desc& query) const {
        std::vector<kakan_timeline_contact> all;
        for (uint32_t room = 0, count = 16; count > room; all.resize(count)) {
            all.resize(room = count);
            check(kakan_timeline_find_contacts(timeline_, layer_, &query, all.data(), room,
                                               uint32_t(sizeof(kakan_timeline_contact)), &count));
        }
        return all;
    }
    void draw(kakan_recorder recorder, double time, uint32_t kinds = 0) const {
        check(kakan_timeline_draw(timeline_, layer_, recorder, time, kinds));
    }

    uint64_t spawn(const kakan_object_desc& desc) const {
        return detail::get(uint64_t{}, kakan_object_spawn, timeline_, layer_, &desc);
    }
    void set(uint64_t id, const kakan_object_desc& desc) const {
        check(kakan_object_set(timeline_, layer_, id, &desc));
    }
    void wake(uint64_t id, int64_t time) const { check(kakan_object_wake(timeline_, layer_, id, time)); }
    void kill(uint64_t id) const { check(kakan_object_kill(timeline_, layer_, id)); }
    // Nothing if it is dead.
    std::optional<kakan_object_info> find(uint64_t id) const {
        auto info = desc<kakan_object_info>();
        const kakan_status status = kakan_object_get_info(timeline_, layer_, id, &info);
        return detail::unless(KAKAN_ERROR_OBJECT_DEAD, status) ? std::optional(info) : std::nullopt;
    }
    // Nothing if it has no plan.
    std::optional<kakan_object_pose> pose(uint64_t id, double time) const {
        return detail::find(kakan_object_pose{}, kakan_object_get_pose, timeline_, layer_, id, time);
    }
    std::vector<kakan_waypoint> plan(uint64_t id) const {
        std::vector<kakan_waypoint> all;
        const auto read = [&] {
            return detail::get(uint32_t{}, kakan_object_read_plan, timeline_, layer_, id, all.data(),
                               uint32_t(all.size()), uint32_t(sizeof(kakan_waypoint)));
        };
        return all.resize(read()), read(), all;
    }
    template <class State>
    State state(uint64_t id) const {
        static_assert(std::is_trivially_copyable_v<State>);
        State state{};
        check(kakan_object_read_state(timeline_, layer_, id, &state, sizeof state, nullptr));
        return state;
    }

private:
    kakan_timeline timeline_;
    uint32_t layer_;
};

class Timeline : public detail::Owner<kakan_timeline> {
public:
    explicit Timeline(const kakan_timeline_desc& desc = kakan::desc<kakan_timeline_desc>())
        : Owner(detail::get(kakan_timeline{}, kakan_timeline_create, &desc), kakan_timeline_destroy) {}

    TimelineLayer layer(uint32_t layer) const { return {handle_, layer}; }
    void set_callback(kakan_think_callback callback, void* user) {
        check(kakan_timeline_set_callback(handle_, callback, user));
    }
    // Has `rules(think)` called. They are not copied, and an exception from them ends the program.
    template <class Rules>
    void set_rules(Rules& rules) {
        set_callback(
            [](const kakan_think* think, void* user) noexcept { (*static_cast<Rules*>(user))(*think); },
            const_cast<std::remove_const_t<Rules>*>(&rules));
    }
};

} // namespace kakan

#endif // KAKAN_TIMELINE_HPP
