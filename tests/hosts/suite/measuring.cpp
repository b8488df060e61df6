// Occlusion queries, and the GPU's time for each target.

#include "limits.hpp"
#include "world.hpp"

namespace {

// False, once the refusal has been checked, on a device that has none.
bool has_queries(Scene& scene) {
    if (scene.has(KAKAN_FEATURE_OCCLUSION_QUERIES)) return true;
    CHECK_THROWS(kakan::Query{scene.context}, KAKAN_ERROR_UNSUPPORTED, "KAKAN_FEATURE_OCCLUSION_QUERIES");
    return false;
}

// The last frame has been read, so the GPU is done with it.
void check_count(Scene& scene, const kakan::Query& query, uint64_t expected, uint64_t frame) {
    scene.context.flush();
    const kakan_query_result result = query.get().value();
    CHECK_EQ(result.frame, frame);
    CHECK_EQ(result.samples > 0, expected > 0);
    if (scene.has(KAKAN_FEATURE_OCCLUSION_COUNTS)) CHECK_EQ(result.samples, expected);
}

void start_timed(Scene& scene, kakan_texture color, const char* label) {
    scene.recorder.new_target(with<kakan_target_desc>(
        [&](auto& d) { d.flags = KAKAN_TARGET_TIMED, d.colors[0].texture = color, d.debug_label = label; }));
    scene.recorder.set_camera(nullptr, pixels(scene.width, scene.height).data());
}

std::map<std::string, uint64_t> times_by_label(Scene& scene) {
    scene.context.flush();
    std::map<std::string, uint64_t> times;
    for (const kakan_target_time& time : scene.context.target_times()) {
        CHECK_EQ(time.frame, scene.stats().frames);
        CHECK(times.emplace(time.debug_label, time.duration).second);
    }
    return times;
}

} // namespace

CASE(draws, a_query_counts_the_visible_samples_of_its_jobs_in_all_targets) {
    Scene scene(8, 8);
    if (!has_queries(scene)) return;
    const kakan::Query partly(scene.context, "partly"), hidden(scene.context), twice(scene.context);
    const kakan::Texture mirror = scene.make_target(8, 8);
    CHECK(!partly.get());
    scene.target(), scene.rect(0, 0, 4, 8, red);
    scene.recorder.set_query(partly), scene.rect(2, 0, 4, 3, green, 0.5f);
    scene.recorder.set_query(hidden), scene.rect(0, 4, 4, 4, green, 0.5f);
    scene.recorder.set_query(twice), scene.rect(7, 7, 1, 1, green),
        scene.rect(scene.other, 6, 7, 1, 1, green);
    // Only what is drawn before a job hides it from its query.
    scene.recorder.set_query({}), scene.rect(7, 7, 1, 1, red, -0.5f);
    scene.target(black, mirror), scene.recorder.set_query(twice), scene.rect(0, 0, 5, 1, blue);
    CHECK_EQ(scene.frame().count(green), 7);
    check_count(scene, partly, 6, 1), check_count(scene, hidden, 0, 1), check_count(scene, twice, 7, 1);

    // Drawing a frame again counts nothing, and a query that a frame lacks keeps its result.
    scene.redraw(), check_count(scene, twice, 7, 1);
    scene.target(), scene.recorder.set_query(hidden), scene.rect(0, 0, 3, 3, green), scene.frame();
    check_count(scene, hidden, 9, 3), check_count(scene, partly, 6, 1);
}

CASE(draws, a_query_whose_jobs_are_all_culled_counts_zero) {
    Scene scene(4, 4);
    if (!has_queries(scene)) return;
    const kakan::Query query(scene.context);
    uint64_t frame = 0;
    for (const int x : {0, 100}) {
        scene.target(), scene.recorder.set_query(query), scene.rect(x, 0, 2, 2, green), scene.frame();
        check_count(scene, query, x ? 0 : 4, ++frame);
    }
}

CASE(draws, a_thousand_queries_a_frame_come_back_without_a_wait_and_may_die_on_the_way) {
    Scene scene(40, 25);
    if (!has_queries(scene)) return;
    std::vector<kakan::Query> queries;
    while (queries.size() < 1000) queries.emplace_back(scene.context);
    const auto draw = [&] {
        scene.target();
        for (int at = 0; at < int(queries.size()); at++)
            scene.recorder.set_query(queries[size_t(at)]), scene.rect(at % 40, at / 40, 1, at % 2, green);
        scene.context.submit({scene.recorder});
        queries.pop_back();
        CHECK(scene.context.render());
    };
    // Nothing here waits for the GPU.
    while (!queries[1].get()) draw();
    draw(), scene.read();
    for (size_t at = 0; at < queries.size(); at++)
        check_count(scene, queries[at], at % 2, scene.stats().frames);
}

CASE(draws, each_label_has_its_time_on_the_gpu) {
    Scene scene(256, 256);
    const kakan::Texture small = scene.make_target(1, 1);
    if (!scene.has(KAKAN_FEATURE_TIMERS)) {
        CHECK_THROWS(start_timed(scene, {}, "world"), KAKAN_ERROR_UNSUPPORTED, "KAKAN_FEATURE_TIMERS");
        return;
    }
    scene.target(black, {}, "untimed"), scene.rect(0, 0, 1, 1, red), scene.frame();
    CHECK(times_by_label(scene).empty());
    start_timed(scene, small, "map"), scene.rect(0, 0, 256, 256, red);
    // These three share a pass, and two of them a label.
    for (const char* label : {"world", "hud \"1\"", "world"})
        start_timed(scene, {}, label), scene.rect(0, 0, 256, 256, red);
    const uint64_t start = kakan::now();
    scene.frame();
    const auto times = times_by_label(scene);
    const uint64_t elapsed = kakan::now() - start;
    CHECK_EQ(times.size(), 3);
    // Software drivers put off a pass's work, so only the sum must be above zero. No part takes longer than
    // the whole.
    const uint64_t sum = times.at("map") + times.at("world") + times.at("hud \"1\"");
    CHECK(sum > 0 && sum < elapsed);
}

CASE(own, the_trace_and_the_overlay_show_the_times_of_targets) {
    Scene scene(320, 200);
    const auto draw = [&](const char* label) {
        Picture picture(0, 0);
        for (int frame = 0; frame < 3; frame++)
            scene.target(black, {}, label), scene.rect(0, 0, 1, 1, red), picture = scene.frame();
        return picture;
    };
    scene.context.trace("trace.json");
    draw("a \"quoted\" label");
    scene.context.trace(nullptr);
    const std::string trace = read_file("trace.json");
    // ES has no timers, and a trace there goes without them.
    if (backend == KAKAN_BACKEND_GLES2) return CHECK(trace.find("quoted") == std::string::npos);
    CHECK_HAS(trace, "GPU by target");
    CHECK_HAS(trace, R"(a \"quoted\" label)");

    // A line more for each label.
    scene.context.set_overlay(KAKAN_OVERLAY_STATS);
    const auto lowest_text = [](const Picture& picture) {
        const auto last = std::find(picture.pixels.rbegin(), picture.pixels.rend(), white);
        return (picture.pixels.rend() - last) / picture.width;
    };
    const auto one = lowest_text(draw("world"));
    const kakan::Texture map = scene.make_target(1, 1);
    for (int frame = 0; frame < 3; frame++) {
        scene.target(black, map, "map"), scene.rect(0, 0, 320, 200, red);
        scene.target(black, {}, "world"), scene.rect(0, 0, 1, 1, red), scene.frame();
    }
    scene.context.surface().save_png("overlay.png");
    CHECK(lowest_text(scene.read()) > one);
}
