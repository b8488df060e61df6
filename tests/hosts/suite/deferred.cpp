// Deferring a job changes when it is drawn, and not what it draws.

#include "cells.hpp"
#include "loop.hpp"
#include "world.hpp"

namespace {

constexpr uint32_t deferred = KAKAN_JOB_DEFERRED;

std::vector<uint64_t> done_tickets(Scene& scene) {
    std::vector<uint64_t> tickets;
    for (const kakan_event& event : take_events(scene, KAKAN_EVENT_DEFERRED_DONE))
        tickets.push_back(event.number);
    return tickets;
}

void add_copy(Scene& scene, kakan_texture from, kakan_texture to, uint32_t flags, uint64_t ticket = 0) {
    scene.target(black, to);
    scene.recorder.set_texture(scene.u_texture, from);
    add_job(scene, scene.quad, flags, ticket);
}

// Frames of targets that fill or copy parts of a few textures, with writes between them. What is drawn at
// once never samples, since it is meant to see deferred work unfinished.
std::vector<Picture> random_frames(unsigned seed, bool defers) {
    std::mt19937 random(seed);
    const auto below = [&](int count) { return int(random() % unsigned(count)); };
    Scene scene(4, 1);
    std::vector<kakan::Texture> textures;
    for (int at = 0; at < 4; at++) textures.push_back(scene.make_target(4, 1));
    for (int frame = 0; frame < 4; frame++) {
        // Each is written before it is sampled, so that there is no cycle.
        std::vector<int> written;
        for (int target = 0; target < 6; target++) {
            const int to = below(4), left = below(4), priority = below(3);
            const Color color{uint8_t(below(256)), uint8_t(below(256)), 255, 255};
            const bool is_deferred = below(4) > 0;
            scene.target(below(4) == 0 ? std::optional(black) : std::nullopt, textures[size_t(to)]);
            scene.recorder.set_scissor({{left, 0, uint32_t(1 + below(4 - left)), 1}});
            const int from = written.empty() ? to : written[size_t(below(int(written.size())))];
            if (is_deferred && from != to)
                scene.recorder.set_texture(scene.u_texture, textures[size_t(from)]);
            add_job(scene, scene.quad, defers && is_deferred ? deferred : 0, uint64_t(target), priority, 0,
                    {0, 0, 4, 1}, color);
            written.push_back(to);
        }
        scene.frame();
        const kakan_rect texel{below(4), 0, 1, 1};
        textures[size_t(below(4))].write(&texel, &yellow, sizeof yellow);
    }
    scene.context.flush();
    scene.context.run_deferred();
    CHECK_EQ(scene.stats().deferred_groups, 0);
    std::vector<Picture> pictures;
    for (const kakan::Texture& texture : textures) pictures.push_back(scene.read(texture, 4, 1));
    return pictures;
}

} // namespace

CASE(draws, deferred_targets_run_in_the_order_that_their_textures_demand) {
    Scene scene(1, 1, KAKAN_CONTEXT_RETAIN);
    const kakan::Texture a = scene.make_target(1, 1), b = scene.make_target(1, 1),
                         c = scene.make_target(1, 1);
    scene.target(black, c);
    scene.recorder.set_texture(scene.u_texture, b);
    add_job(scene, scene.quad, deferred, 3, 9);
    add_copy(scene, a, b, deferred, 2);
    scene.target(black, a);
    add_job(scene, scene.quad, deferred, 1, -9, 0, {0, 0, 1, 1}, red);
    scene.frame();
    scene.context.save("order.kakan");
    scene.reopen("order.kakan");
    scene.context.set_event_callback(nullptr, nullptr);
    scene.context.run_deferred();
    CHECK((done_tickets(scene) == std::vector<uint64_t>{1, 2, 3}));
    CHECK_EQ(scene.read(c, 1, 1).at(0, 0), red);
}

CASE(vulkan, random_frames_give_the_same_textures_deferred_as_at_once) {
    for (unsigned seed = 0; seed < 25; seed++) {
        const std::vector<Picture> expected = random_frames(seed, false), got = random_frames(seed, true);
        for (size_t at = 0; at < got.size(); at++)
            CHECK_EQ(text(seed, got[at].difference(expected[at])), text(seed));
    }
}

CASE(draws, deferred_jobs_see_neither_a_later_edit_nor_a_later_frames_drawing) {
    Scene scene(1, 1);
    kakan::Texture source = scene.make_texture(Picture(1, 1, red));
    const kakan::Texture scratch = scene.make_target(1, 1);
    std::vector<kakan::Texture> copies;
    for (int at = 0; at < 6; at++) copies.push_back(scene.make_target(1, 1));
    scene.target(blue, scratch);
    scene.rect(0, 0, 1, 1, blue);
    for (size_t at = 0; at < 6; at++) add_copy(scene, at < 3 ? source : scratch, copies[at], deferred, at);
    scene.frame();
    source.write(nullptr, &green, sizeof green);
    scene.target(green, scratch);
    scene.rect(0, 0, 1, 1, green);
    scene.frame();
    scene.context.run_deferred();
    for (size_t at = 0; at < 6; at++) CHECK_EQ(scene.read(copies[at], 1, 1).at(0, 0), at < 3 ? red : blue);
    CHECK_EQ(scene.count_events(KAKAN_EVENT_DEFERRED_DONE), 6);
}

CASE(draws, the_jobs_of_one_target_cover_each_other_as_if_none_were_deferred) {
    Scene scene(1, 1);
    const kakan::Texture canvas = scene.make_target(1, 1);
    const Color colors[] = {red, green, blue};
    for (int choices = 0; choices < 8; choices++) {
        scene.target(black, canvas);
        for (int job = 0; job < 3; job++)
            add_job(scene, scene.quad, choices >> job & 1 ? deferred : 0, 0, 0, 0, {0, 0, 1, 1}, colors[job]);
        scene.frame();
        // Those that come last do wait.
        if (choices == 6) CHECK_EQ(scene.read(canvas, 1, 1).at(0, 0), red);
        scene.context.run_deferred();
        CHECK_EQ(scene.read(canvas, 1, 1).at(0, 0), blue);
    }
}

CASE(draws, deferred_jobs_see_the_previous_frame_and_not_what_a_later_frames_task_writes) {
    Scene scene(1, 1);
    kakan::Texture source = scene.make_target(1, 1);
    const kakan::Texture copy = scene.make_target(1, 1);
    source.write(nullptr, &red, sizeof red);
    scene.target(black, source);
    scene.rect(0, 0, 1, 1, green);
    const kakan_sampler_desc previous =
        sampler(KAKAN_FILTER_NEAREST, KAKAN_WRAP_CLAMP, KAKAN_SAMPLER_PREVIOUS_FRAME);
    scene.target(black, copy);
    scene.recorder.set_texture(scene.u_texture, source, &previous);
    add_job(scene, scene.quad, deferred);
    scene.frame();
    scene.context.run_deferred();
    CHECK_EQ(scene.read(copy, 1, 1).at(0, 0), red);

    // Each render runs one group, so another goes first.
    const kakan::Texture other = scene.make_target(1, 1);
    scene.target(black, other);
    add_job(scene, scene.quad, deferred, 1, 5);
    add_copy(scene, source, copy, deferred);
    scene.frame();
    const Task paints(scene, [&](const kakan_task_call&) { source.write(nullptr, &blue, sizeof blue); });
    scene.target();
    scene.recorder.draw(paints);
    scene.frame();
    scene.context.run_deferred();
    CHECK(scene.read(copy, 1, 1).at(0, 0) == green && scene.read(source, 1, 1).at(0, 0) == blue);
}

CASE(null, thumbnails_that_share_an_atlas_or_a_depth_still_wait_and_go_by_priority) {
    for (const bool is_atlas : {false, true}) {
        Scene scene(3, 1);
        scene.context.set_event_callback(nullptr, nullptr);
        const kakan::Texture depth = scene.make_target(3, 1, KAKAN_FORMAT_DEPTH);
        std::vector<kakan::Texture> colors;
        for (int at = 0; at < 4; at++) colors.push_back(scene.make_target(3, 1));
        const auto record = [&](int at, uint32_t flags) {
            kakan_target_desc target =
                target_desc({{colors[is_atlas ? 0 : size_t(at)], 0, 0}}, {depth, 0, 0});
            if (is_atlas) target.flags = KAKAN_TARGET_CLEAR_DEPTH;
            start(scene, target);
            scene.recorder.set_viewport({{at, 0, 1, 1}});
            add_job(scene, scene.quad, flags, uint64_t(at), at);
        };
        for (int at = 0; at < 3; at++) record(at, deferred);
        record(3, 0);
        scene.target();
        scene.show(colors[0]);
        scene.frame();
        CHECK(done_tickets(scene).empty());
        record(3, 0);
        scene.frame();
        CHECK((done_tickets(scene) == std::vector<uint64_t>{2}));
        scene.context.run_deferred();
        CHECK((done_tickets(scene) == std::vector<uint64_t>{1, 0}));
    }
}

CASE(null, deferred_targets_in_a_cycle_are_refused_as_others_are) {
    Scene scene(1, 1);
    const kakan::Texture a = scene.make_target(1, 1), b = scene.make_target(1, 1);
    add_copy(scene, a, b, deferred);
    add_copy(scene, b, a, deferred);
    CHECK_THROWS(scene.frame(), KAKAN_ERROR_TARGET_CYCLE, "must run after");
    // What is drawn at once does not wait for deferred work, so this is none.
    add_copy(scene, a, b, 0);
    add_copy(scene, b, a, deferred);
    scene.frame();
    CHECK_EQ(scene.stats().deferred_groups, 1);
}

CASE(draws, the_groups_that_draw_a_transient_mesh_share_one_copy_of_it) {
    Scene scene(50, 1);
    const kakan::Texture atlas = scene.make_target(50, 1);
    std::vector<float> corners(400000);
    const float triangle[] = {0, 0, 0, 2, 1.4f, 0};
    std::copy_n(triangle, 6, corners.end() - 6);
    const auto record = [&](uint32_t flags) {
        scene.target(black, atlas);
        const kakan_visual small = scene.recorder.transient(
            transient_desc(scene.quad, {0, 0, 0, 2, 1.4f, 0}, std::vector<uint16_t>{0, 1, 2}));
        const kakan_visual large =
            scene.recorder.transient(transient_desc(scene.quad, corners, std::vector<uint16_t>{0, 0, 0}));
        for (int at = 0; at < 50; at++) {
            add_job(scene, large, flags, uint64_t(at));
            add_job(scene, small, flags, uint64_t(at), 0, 0, {at, 0, 1, 1}, red);
        }
    };
    record(deferred);
    const uint64_t before = scene.stats().heap_bytes;
    scene.context.submit({scene.recorder});
    CHECK(scene.stats().heap_bytes < before + 2 * corners.size() * sizeof(float));
    scene.context.render();
    scene.context.run_deferred();
    CHECK_SAME(scene.read(atlas, 50, 1), Picture(50, 1, red));
}

CASE(draws, a_job_that_is_left_out_for_a_loading_texture_is_reported) {
    Scene scene(1, 1, 0,
                [](kakan_context_desc& desc, kakan_surface_desc&) { desc.max_queued_mebibytes = 1; });
    // The first fills the queue, so the second cannot load until the frame has been submitted.
    image_of(Picture(600, 600, red)).write("large.png");
    const kakan::Texture first(scene.context, file_desc("large.png", KAKAN_TEXTURE_IN_BACKGROUND));
    const kakan::Texture second(scene.context, file_desc("large.png", KAKAN_TEXTURE_IN_BACKGROUND));
    const kakan::Texture baked = scene.make_target(1, 1);
    scene.context.set_event_callback(nullptr, nullptr);
    add_copy(scene, second, baked, 0);
    scene.frame();
    CHECK_EQ(scene.stats().dropped_jobs, 1);
    const kakan_event event = take_events(scene, KAKAN_EVENT_JOBS_DROPPED).at(0);
    CHECK_HAS(event.message, "large.png\" is still being loaded");
    CHECK_EQ(event.status, KAKAN_OK);
    CHECK_HAS(scene.context.explain(), "still being loaded");
}
