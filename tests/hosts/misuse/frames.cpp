// Submitting and rendering, the paced loop, and tasks.

#include <unistd.h>

#include "misuse.hpp"

namespace {

// A job with this ticket takes longer than a turn has.
constexpr uint64_t slow_ticket = 77;

void submit() {
    std::vector<kakan_recorder> given;
    for (const Thing& each : living(Recorder, turn->context))
        if (given.empty() || one_in(4)) given.push_back(or_bad(each, Recorder));
    const uint32_t total = count(uint32_t(given.size()), uint32_t(given.size()));
    given.emplace_back();
    const auto* list = static_cast<const kakan_recorder*>(copy(given.data(), (given.size() - 1) * 8));
    if (CALL(frame_submit, context(), maybe(list), total, timeout()).status == KAKAN_BUSY) return;
    for (const kakan_recorder& each : given) forget_children(each.id);
}

void reset_recorder() {
    const Thing used = recorder();
    if (CALL(recorder_reset, used)) forget_children(used.id);
}

// Whatever of this is accepted has a turn end within milliseconds.
kakan_pacing_desc brisk_pacing() {
    return {sizeof(kakan_pacing_desc),
            flags(3),
            number(0, 3),
            real_or_absurd(one_of({1.0f, 1.0f, -1.0f})),
            one_in(5) ? -1 : real(1, 20),
            real(-1, 3),
            real_or_absurd(1000),
            real_or_absurd(one_of({0.0f, 1000.0f})),
            real(0.1f, 0.5f),
            real(0.5f, 1)};
}

void take_turn() {
    const Thing* own = find(turn->context);
    if (!own || !CALL(pacing_configure, Thing(*own), copy(brisk_pacing()))) return;
    if (!one_in(4)) CALL(pacing_set_stopped, context(), 0u);
    CALL(frame_turn, context());
    if (lends_gl && !slips()) play("frame_shown");
    if (one_in(2)) play("frame_wait");
}

void report_shown() {
    uint64_t now = 0;
    MUST(clock_read, &now);
    CALL(frame_shown, context(), one_in(2) ? 0 : uint64_t(wide_number(int64_t(now))));
}

void on_task(const kakan_task_call* call, void* user) {
    if (call->ticket == slow_ticket) usleep(3000);
    const Callback inside(reinterpret_cast<uintptr_t>(user), call->task.id);
    if (inside.may_play() && one_in(6)) play(General);
}

kakan_task_desc task_desc() {
    return {0, flags(KAKAN_TASK_ANY_THREAD), slips() ? nullptr : on_task,
            reinterpret_cast<void*>(turn->context), label()};
}

// More skippable work than fits, for as many turns as it takes kakan to see that.
void overload() {
    kakan_job_desc job{};
    job.visual = any(Task), job.flags = KAKAN_JOB_SKIPPABLE, job.ticket = slow_ticket,
    job.quality_drop = 0.1f;
    for (int turns = 0; job.visual.id && turns < 3; turns++) {
        reset_recorder();
        CALL(target_new, recorder(), nullptr, nullptr);
        for (int jobs = 0; jobs < 2; jobs++) CALL(job_new, recorder(), desc(job), nullptr);
        submit();
        take_turn();
        CALL(frame_get_skipped, context(), 0u, record<kakan_skipped>());
    }
}

void explain() {
    const size_t size = one_of({0u, 1u, 40u, 4000u});
    CALL(frame_explain, context(), optional_out<char>(size), size, optional_out<size_t>());
}

const Move table[] = {
    {"recorder_create", 8,
     [] {
         auto* made = out<kakan_recorder>();
         if (CALL(recorder_create, context(), made)) keep(Recorder, made->id);
     }},
    {"recorder_reset", 5, reset_recorder},
    DESTROY(2, recorder_destroy, Recorder),
    {"frame_submit", 200, play_frame},
    {"frame_submit", 10, submit},
    MOVE(30, frame_render, context(), timeout()),
    MOVE(20, frame_repeat, context()),
    {"frame_explain", 10, explain},
    MOVE(3, clock_read, out<uint64_t>()),
    MOVE(5, pacing_configure, context(), optional_desc(brisk_pacing())),
    {"frame_turn", 6, take_turn},
    {"frame_shown", 5, report_shown},
    MOVE(5, frame_wait, context(), timeout(), record<kakan_wake>()),
    MOVE(5, pacing_set_stopped, context(), one_in(3) ? choice(2) : 0),
    MOVE(3, pacing_set_suspended, context(), choice(2)),
    MOVE(5, frame_get_timing, context(), number(0, 239) >> below(8), record<kakan_timing>()),
    MOVE(3, frame_get_skipped, context(), number(0, 1), record<kakan_skipped>()),
    {"frame_get_skipped", 1, overload},
    MOVE(3, frame_trace, context(), one_in(2) ? nullptr : path({"trace.json"})),
    MOVE(8, visual_set_patience, subject(resources), number(0, 8)),
    MOVE(10, deferred_cancel, context(), uint64_t(wide_number(below(3)))),
    MOVE(15, deferred_run, context(), one_of<uint32_t>({0, 1, KAKAN_WAIT_FOREVER})),
    {"task_create", 10,
     [] {
         auto* made = out<kakan_task>();
         if (CALL(task_create, context(), desc(task_desc()), made)) keep(Task, made->id);
     }},
    MOVE(5, task_replace, subject(Task), desc(task_desc())),
    DESTROY(5, task_destroy, Task),
};
const Moves moves(General, table);

} // namespace

// Now and then, any move comes between two of the frame's.
void play_frame() {
    if (!any(Recorder).id) play("recorder_create");
    if (one_in(2)) play("recorder_reset");
    if (!slips()) play("target_new");
    for (uint32_t left = between(1, 24); left > 0; left--) play(one_in(40) ? General : Recording);
    submit();
    if (one_in(20))
        play("frame_turn");
    else if (!one_in(6))
        play("frame_render");
}
