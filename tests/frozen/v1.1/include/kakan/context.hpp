// The context with its frame loop, and tasks. Licence: MIT OR Apache-2.0.

#ifndef KAKAN_CONTEXT_HPP
#define KAKAN_CONTEXT_HPP

#include <initializer_list>
#include <string>

#include "pictures.hpp"

namespace kakan {

class Task : public detail::Resource<kakan_task> {
public:
    Task() = default;
    Task(kakan_context context, const kakan_task_desc& desc)
        : Resource(detail::get(kakan_task{}, kakan_task_create, context, &desc), kakan_task_destroy) {}

    void replace(const kakan_task_desc& desc) { check(kakan_task_replace(handle_, &desc)); }
};

// In nanoseconds.
inline uint64_t now() { return detail::get(uint64_t{}, kakan_clock_read); }

class Context : public detail::Owner<kakan_context> {
public:
    Context() = default;
    explicit Context(const kakan_context_desc& desc)
        : Owner(detail::get(kakan_context{}, kakan_context_create, &desc), kakan_context_destroy) {}
    // With one surface off screen.
    Context(uint32_t width, uint32_t height, uint32_t samples = 0) {
        auto screen = desc<kakan_surface_desc>();
        screen.width = width;
        screen.height = height;
        screen.samples = samples;
        auto options = desc<kakan_context_desc>();
        options.surface = &screen;
        *this = Context(options);
    }
    // From a snapshot or a capture.
    Context(const kakan_context_desc& desc, const char* path)
        : Owner(detail::get(kakan_context{}, kakan_context_load, &desc, path), kakan_context_destroy) {}

    void change_device(const kakan_device_desc& desc) { check(kakan_context_change_device(handle_, &desc)); }
    void save(const char* path) const { check(kakan_context_save(handle_, path)); }
    void capture(const char* path) { check(kakan_frame_capture(handle_, path)); }
    void inject_fault(kakan_status status, uint32_t calls = 0) {
        check(kakan_context_inject_fault(handle_, status, calls));
    }
    // Empty if no frame was rendered.
    std::string explain() const {
        size_t size = 1;
        detail::unless(KAKAN_EMPTY, kakan_frame_explain(handle_, nullptr, 0, &size));
        std::string text(size, '\0');
        detail::unless(KAKAN_EMPTY, kakan_frame_explain(handle_, text.data(), size, nullptr));
        return text.c_str();
    }

    kakan_ray ray_from_pixel(const kakan_pixel_desc& pixel) const {
        return detail::get(desc<kakan_ray>(), kakan_ray_from_pixel, handle_, &pixel);
    }

    kakan_context_info info() const {
        return detail::get(desc<kakan_context_info>(), kakan_context_get_info, handle_);
    }
    kakan_format_info format_info(uint32_t format) const {
        return detail::get(desc<kakan_format_info>(), kakan_context_get_format_info, handle_, format);
    }
    kakan_stats stats() const { return detail::get(desc<kakan_stats>(), kakan_context_get_stats, handle_); }
    void set_overlay(uint32_t flags) { check(kakan_context_set_overlay(handle_, flags)); }
    Surface surface() const {
        return Surface(detail::get(kakan_surface{}, kakan_context_get_surface, handle_));
    }
    kakan_uniform uniform(const char* name) const {
        return detail::get(kakan_uniform{}, kakan_uniform_intern, handle_, name);
    }

    // False if the queue stayed full. The recorders are then as they were.
    [[nodiscard]] bool try_submit(const kakan_recorder* recorders, uint32_t count, uint32_t timeout_ms = 0) {
        return detail::unless(KAKAN_BUSY, kakan_frame_submit(handle_, recorders, count, timeout_ms));
    }
    void submit(std::initializer_list<kakan_recorder> recorders) {
        check(kakan_frame_submit(handle_, recorders.begin(), static_cast<uint32_t>(recorders.size()),
                                 KAKAN_WAIT_FOREVER));
    }
    // False if there was no frame.
    bool render(uint32_t timeout_ms = 0) {
        return detail::unless(KAKAN_EMPTY, kakan_frame_render(handle_, timeout_ms));
    }
    // Submits a frame and renders it, for a program with one thread.
    void show(kakan_recorder recorder) {
        submit({recorder});
        render();
    }
    bool repeat() { return detail::unless(KAKAN_EMPTY, kakan_frame_repeat(handle_)); }
    void flush() { check(kakan_context_flush(handle_)); }

    void configure_pacing(const kakan_pacing_desc& desc) { check(kakan_pacing_configure(handle_, &desc)); }
    // KAKAN_OK if it drew, KAKAN_EMPTY if it had nothing to draw, or KAKAN_STOPPED.
    kakan_status turn() {
        const kakan_status status = kakan_frame_turn(handle_);
        return status == KAKAN_STOPPED || !detail::unless(KAKAN_EMPTY, status) ? status : KAKAN_OK;
    }
    void shown(uint64_t time = 0) { check(kakan_frame_shown(handle_, time)); }
    // Nothing once the loop is stopped, or the time is up.
    std::optional<kakan_wake> wait(uint32_t timeout_ms = KAKAN_WAIT_FOREVER) {
        auto wake = desc<kakan_wake>();
        const kakan_status status = kakan_frame_wait(handle_, timeout_ms, &wake);
        return status != KAKAN_STOPPED && detail::unless(KAKAN_EMPTY, status) ? std::optional(wake)
                                                                              : std::nullopt;
    }
    void set_stopped(bool stopped) { check(kakan_pacing_set_stopped(handle_, stopped)); }
    void set_suspended(bool suspended) { check(kakan_pacing_set_suspended(handle_, suspended)); }
    std::optional<kakan_timing> timing(uint32_t age = 0) const {
        return detail::find(desc<kakan_timing>(), kakan_frame_get_timing, handle_, age);
    }
    std::vector<kakan_skipped> skipped() const {
        return detail::list<kakan_skipped>(kakan_frame_get_skipped, handle_);
    }
    std::vector<kakan_target_time> target_times() const {
        return detail::list<kakan_target_time>(kakan_frame_get_target_time, handle_);
    }
    void trace(const char* path) { check(kakan_frame_trace(handle_, path)); }
    // Each is false if no deferred job was waiting.
    bool cancel_deferred(uint64_t ticket) {
        return detail::unless(KAKAN_EMPTY, kakan_deferred_cancel(handle_, ticket));
    }
    bool run_deferred(uint32_t budget_ms = KAKAN_WAIT_FOREVER) {
        return detail::unless(KAKAN_EMPTY, kakan_deferred_run(handle_, budget_ms));
    }

    std::optional<kakan_event> poll() { return detail::find(desc<kakan_event>(), kakan_event_poll, handle_); }
    void set_event_callback(kakan_event_callback callback, void* user) {
        check(kakan_event_set_callback(handle_, callback, user));
    }
};

// Nothing past the last device.
inline std::optional<kakan_context_info> device(uint32_t backend, uint32_t index) {
    return detail::find(desc<kakan_context_info>(), kakan_backend_get_device, backend, index);
}

} // namespace kakan

#endif // KAKAN_CONTEXT_HPP
