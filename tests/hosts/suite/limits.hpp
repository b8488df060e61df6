// What the cases about the limits in docs/limits.md share.

#ifndef LIMITS_HPP
#define LIMITS_HPP

#include "harness.hpp"

#include <fstream>

#ifdef __linux__
#include <sys/resource.h>
#endif

// From here on, a refusal that first allocates what it refuses runs out of memory. Only Linux has a cap.
inline void cap_memory([[maybe_unused]] uint64_t more_mebibytes = 256) {
#ifdef __linux__
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmData:") {
    }
    uint64_t kibibytes = 0;
    rlimit cap{};
    CHECK(status >> kibibytes && getrlimit(RLIMIT_DATA, &cap) == 0);
    cap.rlim_cur = rlim_t((kibibytes << 10) + (more_mebibytes << 20));
    CHECK(setrlimit(RLIMIT_DATA, &cap) == 0);
#endif
}

inline void check_no_fault(Scene& scene) {
    for (const kakan_event& fault : scene.take_faults()) fail(__FILE__, __LINE__, fault.message);
}

inline void check_still_works(Scene& scene) {
    const kakan::Mesh mesh = scene.make_quad();
    scene.target(), scene.rect(mesh, 0, 0, 1, 1, white), scene.frame();
    CHECK_EQ(scene.stats().jobs, 1);
    CHECK_EQ(scene.stats().draw_calls, 1);
    check_no_fault(scene);
}

struct Limit {
    uint32_t most;
    // Of the refusal.
    const char* words;
    // Asks for so many.
    std::function<void(uint32_t)> use;
    // The kind of event that brings the refusal, or 0 if the call does.
    uint32_t event = 0;
};

inline void check_refuses_one_more(Scene& scene, const std::vector<Limit>& limits) {
    for (const Limit& limit : limits) {
        if (limit.event) {
            limit.use(limit.most + 1), scene.context.flush();
            CHECK_HAS(scene.take_fault(limit.event, KAKAN_ERROR_LIMIT), limit.words);
        } else {
            // The words stand for the place, to tell the rows apart.
            check_throws(limit.words, 0, [&] { limit.use(limit.most + 1); }, KAKAN_ERROR_LIMIT, limit.words);
        }
        scene.recorder.reset(), check_still_works(scene);
    }
}

// Each is refused one past its limit, and then accepted at it.
inline void check_exact(Scene& scene, const std::vector<Limit>& limits) {
    for (const Limit& limit : limits) {
        check_refuses_one_more(scene, {limit});
        limit.use(limit.most), scene.recorder.reset(), scene.context.flush();
        check_no_fault(scene);
    }
}

// What `line` gives for each number below `count`, joined.
template <class Line>
std::string repeated(uint32_t count, Line line) {
    std::string all;
    for (uint32_t at = 0; at < count; at++) all += line(at);
    return all;
}

// A record of the API's, with what `fill` sets.
template <class Desc, class Fill>
Desc with(Fill fill) {
    auto desc = kakan::desc<Desc>();
    return fill(desc), desc;
}

#endif
