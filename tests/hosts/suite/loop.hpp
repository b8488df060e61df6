// What the cases about the frame loop share. None of them fails because the machine is slow.

#ifndef LOOP_HPP
#define LOOP_HPP

#include "texturing.hpp"

using namespace std::chrono_literals;

inline kakan_pacing_desc pacing(float frame_cap, uint32_t threads = 0) {
    auto desc = kakan::desc<kakan_pacing_desc>();
    desc.frame_cap = frame_cap, desc.threads = threads, desc.replay_ms = desc.blue_screen_ms = 60000;
    return desc;
}

struct Task : kakan::Task {
    using Body = std::function<void(const kakan_task_call&)>;
    std::unique_ptr<Body> body;

    Task(Scene& scene, Body run, uint32_t flags = 0, const char* label = nullptr)
        : body(new Body(std::move(run))) {
        const auto call = [](const kakan_task_call* job, void* user) { (*static_cast<Body*>(user))(*job); };
        kakan::Task::operator=(
            kakan::Task(scene.context, {sizeof(kakan_task_desc), flags, call, body.get(), label}));
    }
    Task(Task&&) = default;
    ~Task() { kakan::Task::operator=({}); }
};

inline void add_job(Scene& scene, kakan_visual visual, uint32_t flags, uint64_t ticket = 0, int priority = 0,
                    float quality_drop = 0, kakan_rect area = {0, 0, 1, 1}, Color color = white) {
    const Matrix transform = place(float(area.x), float(area.y), float(area.width), float(area.height));
    const std::array<float, 4> value = color.floats();
    kakan_job_desc desc = job_desc(visual, 0, 0);
    desc.flags = flags, desc.ticket = ticket, desc.priority = priority, desc.quality_drop = quality_drop;
    desc.transform = transform.data(), desc.values = value.data(), desc.value_count = 1;
    scene.recorder.new_job(desc);
}

// A logic thread, which submits whatever `record` does unless that gives false.
class Logic {
public:
    Logic(Scene& scene, std::function<bool(const kakan_wake&)> record)
        : scene_(scene), thread_([&scene, record] {
              while (const auto wake = scene.context.wait())
                  if (record(*wake)) scene.context.submit({scene.recorder});
          }) {}
    ~Logic() { scene_.context.set_stopped(true), thread_.join(), scene_.context.set_stopped(false); }

private:
    Scene& scene_;
    std::thread thread_;
};

// Turns until one shows something, and gives how that went.
inline kakan_timing turn(Scene& scene) {
    while (scene.context.turn() == KAKAN_EMPTY) {
    }
    scene.context.shown();
    return scene.context.timing().value();
}

#endif
