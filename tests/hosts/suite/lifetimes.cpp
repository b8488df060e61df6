// What lasts from pass to pass and from frame to frame, and what need not be stored. In a lent GL context the
// harness scribbles over all that kakan invalidates, so every case that runs there tests this too.

#include "../strict_vulkan.h"
#include "host_gl.hpp"
#include "texturing.hpp"

namespace {

Scene::Tweak transient(uint32_t samples) {
    return [=](kakan_context_desc&, kakan_surface_desc& surface) {
        surface.flags = KAKAN_SURFACE_TRANSIENT | KAKAN_SURFACE_STENCIL, surface.samples = samples;
    };
}

} // namespace

CASE(draws, a_transient_surface_has_its_depth_for_one_frame) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN, transient(1));
    const kakan::Texture between = scene.make_target(8, 8);
    scene.target(), scene.rect(0, 0, 4, 8, red, -0.5f);
    scene.target(blue, between), scene.rect(0, 0, 1, 1, blue);
    scene.target(std::nullopt), scene.show(between);
    const Picture first = Picture(8, 8, blue).fill(0, 0, 4, 8, red);
    CHECK_SAME(scene.frame(), first);
    scene.context.save("transient.kakan"), scene.reopen("transient.kakan");
    CHECK_SAME(scene.read(), first);
    CHECK_EQ(scene.context.surface().info().flags, KAKAN_SURFACE_TRANSIENT | KAKAN_SURFACE_STENCIL);
    // The colour lasts, and nothing is behind it any more, whichever way the depth runs.
    scene.target(std::nullopt), scene.rect(0, 0, 8, 2, green, 0.5f);
    CHECK_SAME(scene.frame(), Picture(first).fill(0, 0, 8, 2, green));
    kakan_target_desc reversed = target_desc({});
    reversed.flags = KAKAN_TARGET_REVERSED_DEPTH;
    scene.target(std::nullopt), scene.recorder.set_depth(KAKAN_DEPTH_TEST_OFF, KAKAN_DEPTH_WRITE_OFF);
    scene.rect(0, 0, 8, 2, white);
    start(scene, reversed), scene.recorder.set_depth(KAKAN_DEPTH_TEST_GREATER, KAKAN_DEPTH_WRITE_ON);
    scene.rect(0, 0, 8, 2, yellow, -0.9f);
    CHECK_SAME(scene.frame(), Picture(first).fill(0, 0, 8, 2, yellow));
}

CASE(draws, a_stencil_lasts_through_a_clear_of_the_depth) {
    Scene scene(8, 8, 0, [](auto&, auto& surface) { surface.flags = KAKAN_SURFACE_STENCIL; });
    kakan_target_desc target = target_desc({});
    start(scene, target);
    scene.recorder.set_stencil(
        kakan_stencil{KAKAN_STENCIL_TEST_ALWAYS, 1, 0, 0, 0, 0, KAKAN_STENCIL_REPLACE});
    scene.rect(0, 0, 4, 8, red);
    target.flags = KAKAN_TARGET_CLEAR_DEPTH;
    start(scene, target),
        scene.recorder.set_stencil(kakan_stencil{KAKAN_STENCIL_TEST_EQUAL, 1, 0, 0, 0, 0, 0});
    scene.rect(0, 0, 8, 8, green, 0.5f);
    CHECK_SAME(scene.frame(), Picture(8, 8).fill(0, 0, 4, 8, green));
}

CASE(draws, a_transient_surface_with_samples_starts_each_frame_clear) {
    if (Scene(1, 1).context.info().max_samples < 4) {
        CHECK_THROWS(Scene(8, 8, 0, transient(4)), KAKAN_ERROR_UNSUPPORTED, "max_samples");
        return;
    }
    Scene scene(8, 8, 0, transient(4));
    scene.target(red), scene.rect(0, 0, 4, 8, green);
    CHECK_SAME(scene.frame(), Picture(8, 8, red).fill(0, 0, 4, 8, green));
    CHECK(scene.context.repeat());
    CHECK_SAME(scene.read(), Picture(8, 8, red).fill(0, 0, 4, 8, green));
    scene.target(std::nullopt), scene.rect(0, 0, 8, 2, blue);
    CHECK_SAME(scene.frame(), Picture(8, 8).fill(0, 0, 8, 2, blue));
}

namespace {

// Gives how many attachments `count_discards` has seen for each of three frames.
std::array<int, 3> discards_of_frames(const std::function<int()>& count_discards) {
    const auto count = [&](uint32_t flags, uint32_t samples, int targets) {
        Scene scene(8, 8, 0, [&](auto&, auto& surface) { surface.flags = flags, surface.samples = samples; });
        const int before = count_discards();
        for (int target = 0; target < targets; target++) {
            kakan_target_desc desc = target_desc({});
            desc.flags = target == 0 ? desc.flags : KAKAN_TARGET_CLEAR_DEPTH;
            start(scene, desc), scene.rect(0, target, 8, 1, red);
        }
        CHECK_EQ(scene.frame().count(red), 8 * targets);
        return count_discards() - before;
    };
    return {count(0, 4, 1), count(0, 1, 2), count(KAKAN_SURFACE_TRANSIENT, 4, 1)};
}

// Nothing of a plain frame; the depth that the second target clears; and both the samples and the depth.
constexpr std::array<int, 3> expected_discards = {0, 1, 2};

} // namespace

CASE(strict, vulkan_does_not_store_what_nothing_reads) {
    CHECK(discards_of_frames([] { return strict_device().discards; }) == expected_discards);
}

CASE(gl_modern, gl_invalidates_what_nothing_reads) {
    CHECK(discards_of_frames([] { return HostGl::shared().invalidated; }) == expected_discards);
}
