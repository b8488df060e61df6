// The paced loop in an X11 window.

#include <dlfcn.h>

#include "loop.hpp"
#include "world.hpp"

#include "window.hpp"

namespace {

constexpr uint64_t refresh = 13333333;

bool is_on_grid(uint64_t time, uint64_t within) { return (time + within) % refresh < 2 * within; }

// Has the stand-in for the Vulkan loader add its display of 75 Hz. Gives how often a present has been waited
// for.
auto add_display(int lead_ms, bool is_second) {
    const auto add = reinterpret_cast<void (*)(int, int)>(dlsym(RTLD_DEFAULT, "add_display"));
    const auto present_waits = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "present_waits"));
    CHECK(add && present_waits), add(lead_ms, is_second);
    return present_waits;
}

// A busy machine blurs the vblanks, so it may take many frames until ten in a row pass.
void turn_until_steady(Scene& scene, const std::function<bool(const kakan_timing&)>& passes) {
    for (int frame = 0, in_a_row = 0; in_a_row < 10; frame++) {
        CHECK(frame < 5000);
        in_a_row = passes(turn(scene)) ? in_a_row + 1 : 0;
    }
}

bool is_at_full_rate(const kakan_timing& timing) {
    return timing.period < refresh + 400000 && timing.period > refresh - 400000;
}

} // namespace

CASE(window, the_paced_loop_shows_its_frames_and_finds_that_this_display_has_no_vsync) {
    const HostWindow window(0, 40, 30);
    Scene scene(40, 30, 0, [&](auto&, auto& surface) { window.describe(surface); });
    scene.context.configure_pacing(pacing(25));
    const Logic logic(scene, [&](auto&) { return scene.target(green), scene.rect(0, 0, 5, 3, red), true; });
    for (int frame = 0; frame < 32; frame++) turn(scene);
    eventually([&] { return (turn(scene).period + 1000) / 2000 == 20000; });
    CHECK_EQ(window.difference(Picture(40, 30, green).fill(0, 0, 5, 3, red)), "");
}

CASE(faulty_window,
     the_display_is_learned_from_the_drivers_word_though_the_compositor_takes_most_of_a_period) {
    add_display(11, false);
    const HostWindow window(0, 40, 30);
    Scene scene(40, 30, 0, [&](auto&, auto& surface) { window.describe(surface); });
    scene.context.configure_pacing(pacing(60));
    // With the lead, this is more than a period, so the frame is drawn while the last one waits.
    const Task task(scene, [](auto&) { std::this_thread::sleep_for(4ms); });
    const Logic logic(scene, [&](auto&) {
        return scene.target(green), scene.rect(0, 0, 5, 3, red), scene.recorder.draw(task), true;
    });
    turn_until_steady(scene, [](const kakan_timing& timing) {
        return is_at_full_rate(timing) && is_on_grid(timing.predicted_time, 1000000) && !timing.missed;
    });
    CHECK_EQ(window.difference(Picture(40, 30, green).fill(0, 0, 5, 3, red)), "");
}

CASE(faulty_window, waits_that_follow_another_monitor_are_given_up) {
    const auto present_waits = add_display(0, true);
    const HostWindow window(0, 40, 30);
    Scene scene(40, 30, 0, [&](auto&, auto& surface) { window.describe(surface); });
    scene.context.configure_pacing(pacing(60));
    const Logic logic(scene, [&](auto&) { return scene.target(green), scene.rect(0, 0, 5, 3, red), true; });
    int waits = 0;
    turn_until_steady(scene, [&](const kakan_timing& timing) {
        return std::exchange(waits, present_waits()) == present_waits() && waits > 0 &&
               is_at_full_rate(timing);
    });
}
