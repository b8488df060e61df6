#include "swap.hpp"
#include "world.hpp"

bool is_other_build(Scene& scene) {
    const kakan::Recorder recorder(scene.context);
    CHECK_EQ(kakan_state_pop(recorder), KAKAN_ERROR_POP_WITHOUT_PUSH);
    const std::string said = text(kakan_error_message(), kakan_status_name(KAKAN_ERROR_POP_WITHOUT_PUSH));
    return said.find("the other build") != std::string::npos;
}

void swap_builds(Scene& scene) {
    const bool was_other = is_other_build(scene);
    const int swaps = scene.count_events(KAKAN_EVENT_SWAPPED);
    write_file("libkakan.so", read_file(std::getenv(was_other ? "THIS_BUILD" : "OTHER_BUILD")));
    eventually([&] { return scene.context.flush(), scene.count_events(KAKAN_EVENT_SWAPPED) > swaps; });
    for (const kakan_event& fault : scene.take_faults()) fail(__FILE__, __LINE__, fault.message);
    CHECK(is_other_build(scene) != was_other);
}
