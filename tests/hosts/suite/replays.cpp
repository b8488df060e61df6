// A frame that is shown again is the same picture, whatever has happened since.

#include "host_gl.hpp"
#include "loop.hpp"
#include "world.hpp"

namespace {

// Draws a texture, a mesh and an instance side by side, each of which logic can edit.
struct Editable {
    Scene& scene;
    kakan::Texture texture = scene.make_texture(Picture(1, 1, red));
    kakan::Mesh mesh = scene.make_quad();
    kakan::Instances instances{scene.context,
                               instances_desc(scene.quad, {place(4, 0, 2, 8)}, {blue.floats()})};

    const Picture before =
        Picture(8, 8, black).fill(0, 0, 2, 8, red).fill(2, 0, 2, 8, white).fill(4, 0, 2, 8, blue);
    const Picture after = Picture(8, 8, black).fill(0, 0, 2, 8, green).fill(6, 0, 2, 8, yellow);

    void submit() {
        scene.target();
        sample(scene, {}, texture, {0, 0, 2, 8});
        scene.rect(mesh, 2, 0, 2, 8, white);
        scene.recorder.draw(instances);
        scene.context.submit({scene.recorder});
    }

    void edit() {
        const float nowhere[8] = {};
        texture.write(nullptr, &green, sizeof green);
        mesh.write_vertices(0, 4, nowhere, sizeof nowhere);
        instances.write(0, instances_desc(scene.quad, {place(6, 0, 2, 8)}, {yellow.floats()}));
    }
};

void replay_at_once(Scene& scene, float blue_screen_ms = -1) {
    kakan_pacing_desc desc = pacing(1000);
    desc.replay_ms = 1;
    desc.blue_screen_ms = blue_screen_ms;
    scene.context.configure_pacing(desc);
}

void to_framebuffer(kakan_context_desc&, kakan_surface_desc& surface) {
    surface.window_system = KAKAN_WINDOW_GL_FRAMEBUFFER;
}

// Each half of the surface shows the same texture, which is drawn anew for each.
void record_two_views(Scene& scene, const kakan::Texture& first, const kakan::Texture& scratch) {
    for (const int view : {0, 1}) {
        scene.target(black, first);
        scene.rect(0, 0, 8, 8, view ? green : red);
        scene.target(black, scratch);
        scene.show(first);
        scene.target(view ? std::nullopt : std::optional(black));
        sample(scene, {}, scratch, {4 * view, 0, 4, 8});
    }
}

const Picture two_views = Picture(8, 8, red).fill(4, 0, 4, 8, green);

} // namespace

CASE(draws, a_replay_shows_no_later_edit_even_after_a_flush) {
    Scene scene(8, 8);
    replay_at_once(scene);
    Editable things{scene};
    things.submit();
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_FRAME);
    things.edit();
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_REPLAY);
    CHECK_SAME(scene.read(), things.before);
    scene.context.flush();
    CHECK(scene.context.repeat());
    CHECK_SAME(scene.read(), things.before);
    things.submit();
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_FRAME);
    CHECK_SAME(scene.read(), things.after);
}

CASE(gl, a_replay_into_the_hosts_framebuffer_shows_no_later_edit_and_holds_up_no_create) {
    Scene scene(8, 8, KAKAN_CONTEXT_RETAIN, to_framebuffer);
    replay_at_once(scene);
    Editable things{scene};
    things.submit();
    turn(scene);
    things.edit();
    const kakan::Mesh later = scene.make_quad();
    for (int replay = 0; replay < 2; replay++) {
        GL(Clear)(GL_COLOR_BUFFER_BIT);
        CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_REPLAY);
        CHECK_SAME(scene.read(), things.before);
    }
    CHECK_EQ(later.state(), KAKAN_RESOURCE_READY);
    // The edits that wait are in a snapshot too.
    scene.context.save("waiting.kakan");
    scene.reopen("waiting.kakan");
    things.submit();
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), things.after);
}

CASE(draws, a_read_back_sees_an_edit_that_a_replay_must_not) {
    Scene scene(8, 8);
    replay_at_once(scene);
    Editable things{scene};
    things.submit();
    turn(scene);
    things.edit();
    turn(scene);
    const kakan::Readback texel(things.texture);
    eventually([&] { return turn(scene), texel.get().has_value(); });
    CHECK(texel.get()->pixels == bytes_of(std::vector{green}));
    CHECK_SAME(scene.read(), things.before);
}

CASE(draws, a_frame_that_is_drawn_again_after_a_resize_draws_its_scratch_textures_again) {
    Scene scene(8, 8);
    replay_at_once(scene);
    const kakan::Texture first = scene.make_target(8, 8), scratch = scene.make_target(8, 8);
    const kakan::Texture counter = scene.make_target(8, 8);
    scene.target(std::nullopt, counter);
    scene.recorder.set_blend(KAKAN_BLEND_ADD);
    scene.rect(0, 0, 8, 8, {10, 0, 0, 255});
    record_two_views(scene, first, scratch);
    CHECK_SAME(scene.frame(), two_views);
    for (const uint32_t side : {0, 8}) scene.context.surface().resize(side, side);
    CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_REPLAY);
    CHECK_SAME(scene.read(), two_views);
    CHECK_EQ(+scene.read(counter, 8, 8).at(0, 0).r, 10);
    CHECK_EQ(scene.read(scratch, 8, 8).at(0, 0), green);
}

CASE(draws, the_blue_screen_leaves_a_surface_as_it_found_it) {
    for (const uint32_t samples : {1, 4}) {
        if (samples > Scene(1, 1).context.info().max_samples) continue;
        Scene scene(8, 8, 0,
                    [&](kakan_context_desc&, kakan_surface_desc& surface) { surface.samples = samples; });
        replay_at_once(scene, 1);
        const auto stall = [&] { eventually([&] { return turn(scene).kind == KAKAN_SHOWN_BLUE_SCREEN; }); };
        scene.target(black);
        scene.rect(0, 0, 2, 1, red);
        const Picture painted = scene.frame();
        stall();
        CHECK_EQ(scene.read().count(red), 0);
        scene.context.set_suspended(true);
        CHECK_EQ(turn(scene).kind, KAKAN_SHOWN_REPLAY);
        CHECK_SAME(scene.read(), painted);

        scene.context.set_suspended(false);
        stall();
        scene.target(std::nullopt);
        scene.rect(7, 7, 1, 1, green);
        CHECK_SAME(scene.frame(), Picture(painted).fill(7, 7, 1, 1, green));
    }
}

CASE(draws, a_blended_frame_does_not_build_up_under_the_overlay_or_out_of_a_snapshot) {
    Scene scene(200, 200, KAKAN_CONTEXT_RETAIN);
    scene.context.set_overlay(KAKAN_OVERLAY_STATS);
    scene.target(std::nullopt);
    scene.recorder.set_blend(KAKAN_BLEND_ADD);
    scene.rect(0, 0, 200, 200, {64, 0, 0, 255});
    const Picture picture = scene.frame();
    CHECK(scene.context.repeat());
    CHECK_SAME(scene.read(), picture);
    replay_at_once(scene, 1);
    eventually([&] { return turn(scene).kind == KAKAN_SHOWN_BLUE_SCREEN; });
    scene.context.save("stalled.kakan");
    scene.reopen("stalled.kakan");
    CHECK(scene.context.repeat());
    CHECK_SAME(scene.read(), picture);
}

CASE(draws, a_frame_that_is_drawn_again_adds_nothing_to_a_texture_that_it_builds_up) {
    Scene scene(1, 1);
    const kakan::Texture trail = scene.make_target(1, 1);
    const auto add_to_trail = [&] {
        scene.target(std::nullopt, trail);
        scene.recorder.set_blend(KAKAN_BLEND_ADD);
        scene.rect(0, 0, 1, 1, {16, 0, 0, 255});
    };
    add_to_trail();
    scene.target();
    scene.show(trail);
    add_to_trail();
    scene.frame();
    scene.redraw();
    CHECK_EQ(int(scene.read(trail, 1, 1).at(0, 0).r), 32);
}

CASE(own, a_replay_after_a_lost_device_draws_the_textures_that_it_samples) {
    Scene scene(1, 1, KAKAN_CONTEXT_RETAIN);
    const kakan::Texture canvas = scene.make_target(1, 1);
    scene.target(black, canvas);
    scene.rect(0, 0, 1, 1, green);
    scene.target();
    scene.show(canvas);
    scene.frame();
    scene.context.inject_fault(KAKAN_ERROR_DEVICE_LOST, 0);
    CHECK(scene.context.repeat());
    scene.take_fault(KAKAN_EVENT_DEVICE_LOST, KAKAN_ERROR_DEVICE_LOST);
    CHECK_EQ(scene.read().at(0, 0), green);
}
