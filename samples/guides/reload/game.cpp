// The game. Change it and build it while the engine runs. See docs/guides/reload.md.

#include <cmath>

#include "state.hpp"

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C"
#endif

EXPORT kakan_status game_frame(State* state) try {
    kakan::check(kakan_attach(&state->api)); // From here on, this build calls the engine's kakan.
    kakan::Recorder& recorder = state->recorder;
    state->frames++;

    recorder.new_target(kakan::cleared({0, 0, 0, 1}));
    recorder.set_shader(state->sky);
    recorder.draw(state->screen);
    recorder.reset_state();
    recorder.set_camera(kakan::look_at({4, 7, 27}, {0, 1.5f, 0}), kakan::perspective(0.62, 1.5, 1, 100));
    recorder.draw(state->island);
    recorder.draw(state->windmill);
    for (int i = 1; i <= 9; i++) {
        const float angle = 0.63f * float(i);
        recorder.draw(state->pine, kakan::placement({8 * std::sin(angle), 0, 8 * std::cos(angle)}));
    }
    return KAKAN_OK;
} catch (const kakan::Error& error) {
    return error.status(); // No exception may leave the library.
}
