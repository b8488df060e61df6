// An atlas with a picture of each level. Each is drawn once, by deferred jobs, and the atlas keeps it.

#ifndef BROWSER_THUMBNAILS_HPP
#define BROWSER_THUMBNAILS_HPP

#include <bitset>

#include "scenery.hpp"

class Thumbnails {
public:
    // A thumbnail's size in an atlas of the full size, which has room for 18 by 28.
    static constexpr int width = 112, height = 72;

    Thumbnails(const kakan::Context& context, const Scenery& scenery)
        : scenery_(scenery),
          side_(std::min(context.info().max_texture_size, full_side)),
          atlas_(make_target(context, side_, KAKAN_FORMAT_RGBA8, "atlas")),
          depth_(make_target(context, side_, KAKAN_FORMAT_DEPTH, "atlas depth")),
          shader_(make_level_shader(context, Shadows::none)) {}

    kakan_texture atlas() const { return atlas_; }
    int drawn() const { return drawn_; }

    // Call this when the device is lost, and the atlas with it.
    void invalidate() {
        is_queued_ &= ~is_in_atlas_;
        is_in_atlas_.reset();
    }

    bool has(int number) const { return is_in_atlas_[size_t(number)]; }

    // Call this on KAKAN_EVENT_DEFERRED_DONE.
    void mark_drawn(uint64_t ticket) {
        is_in_atlas_.set(size_t(ticket));
        drawn_++;
    }

    // A thumbnail's corner and size, as texture coordinates.
    std::array<float, 4> place(int number) const {
        const kakan_rect area = cell(number);
        const float side = float(side_);
        return {float(area.x) / side, float(area.y) / side, float(area.width) / side,
                float(area.height) / side};
    }

    // Queues the missing thumbnails from `first` up to `end`, and at a lower priority a few more.
    void record(kakan::Recorder& recorder, int first, int end) {
        // Only the depth is cleared, so the earlier pictures stay. A target with no jobs is ignored.
        auto target = kakan::desc<kakan_target_desc>();
        target.flags = KAKAN_TARGET_CLEAR_DEPTH;
        target.colors[0].texture = atlas_;
        target.depth.texture = depth_;
        recorder.new_target(target);
        const Camera camera =
            Orbit(level_size, 0.5, 0.7).camera(8.6 / Orbit::tan_half_view, double(width) / height, false);
        recorder.set_camera(camera.view.data(), camera.projection.data());
        scenery_.set_light(recorder, shader_);

        int spare = backlog - int(is_queued_.count() - is_in_atlas_.count());
        for (int at = first; at < first + level_count && (at < end || spare > 0); at++) {
            if (is_queued_[size_t(at % level_count)]) continue;
            draw(recorder, at % level_count, at < end);
            spare--;
        }
    }

private:
    static constexpr uint32_t full_side = 2048;
    static constexpr int columns = full_side / width;
    static constexpr int backlog = 20;
    static_assert(columns * (full_side / height) >= level_count);

    kakan_rect cell(int number) const {
        const uint32_t across = width * side_ / full_side;
        const uint32_t down = height * side_ / full_side;
        return {number % columns * int(across), number / columns * int(down), across, down};
    }

    // Pieces that are drawn only once need no resource: they go as plain jobs.
    void draw(kakan::Recorder& recorder, int number, int priority) {
        const Level level = make_level(number);
        recorder.set_viewport(cell(number));
        recorder.set_scissor(cell(number));
        const Instance sea =
            levels::piece(level_side / 2, level_side / 2, 0, level_side * 2, 0.995f, level.climate->sea);
        const auto add = [&](kakan_visual mesh, const std::vector<Instance>& pieces) {
            auto jobs = describe<kakan_bulk_desc>(pieces);
            jobs.visual = mesh;
            jobs.flags = KAKAN_JOB_DEFERRED;
            jobs.ticket = uint64_t(number);
            jobs.priority = priority;
            recorder.new_jobs(jobs);
        };
        add(scenery_.box, {sea});
        add(scenery_.box, level.boxes);
        add(scenery_.spire, level.spires);
        is_queued_.set(size_t(number));
    }

    const Scenery& scenery_;
    uint32_t side_;
    kakan::Texture atlas_, depth_;
    kakan::Shader shader_;
    std::bitset<level_count> is_queued_, is_in_atlas_;
    int drawn_ = 0;
};

#endif
