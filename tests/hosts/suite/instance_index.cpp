// gl_InstanceID is an instance's index within its own job, however the jobs are drawn.

#include "figures.hpp"
#include "lighting.hpp"
#include "merging.hpp"

namespace {

constexpr int width = 24, height = 16;
constexpr int jobs_off_left = 5;

// Shows the index in red and green, and `u_blue` plus the job's value in blue.
struct Numbered {
    Scene scene;
    kakan::Shader shader;
    Picture expected{width, height, black};

    // A shader that is not plain has no known reach, and so is never culled.
    explicit Numbered(bool is_plain, uint32_t flags = 0) : scene(width, height, flags) {
        shader = scene.make_shader(
            text(
                "#version 330\nin vec3 a_position; uniform float u_blue; flat out vec3 v;\n"
                "void main() { v = vec3(gl_InstanceID % 256, gl_InstanceIndex / 256, u_blue + kakan_value().y);"
                "gl_Position = kakan_clip(a_position)",
                is_plain ? "" : " * 1.0", "; }"),
            "#version 330\nflat in vec3 v; out vec4 color; void main() { color = vec4(v / 255.0, 1.0); }");
    }

    bool is_refused() {
        if (scene.has(KAKAN_FEATURE_UNIFORM_BLOCKS)) return false;
        scene.context.flush();
        CHECK_HAS(scene.take_fault(KAKAN_EVENT_FAILED, KAKAN_ERROR_UNSUPPORTED),
                  "gl_InstanceID, but this device lacks KAKAN_FEATURE_UNIFORM_BLOCKS");
        return true;
    }
    void start(uint32_t order = KAKAN_ORDER_RECORDED) {
        scene.target(), scene.recorder.set_shader(shader), scene.recorder.set_order(order);
        expected = Picture(width, height, black);
    }
    void set_blue(int blue) {
        const float value = float(blue);
        scene.recorder.set_uniform(scene.context.uniform("u_blue"), KAKAN_UNIFORM_FLOAT, &value);
    }
    // Instances with the indices 0 and on are in this row, from `x` on. A job with no value is white.
    void expect(int x, int y, int count, int blue = 1) {
        for (int at = std::max(0, -x); at < count && x + at < width; at++)
            expected.at(x + at, y) = {uint8_t(at % 256), uint8_t(at / 256), uint8_t(blue), 255};
    }
};

std::vector<Matrix> row_of(int x, int y, int count) {
    std::vector<Matrix> places;
    for (int at = 0; at < count; at++)
        places.push_back(place(float(x + at), float(y), 1, 1, float(at * 7 % 10) / 20));
    return places;
}

// Plain and bulk jobs side by side, of two meshes, with and without sort keys. Each row has a `u_blue`.
void record_jobs(Numbered& it, uint32_t flags = 0) {
    Scene& scene = it.scene;
    for (int y = 0; y < height; y++) {
        const kakan_visual mesh = y % 3 ? scene.quad : scene.other;
        const auto bulk = [&](int x, int count, bool has_keys) {
            const std::vector<Matrix> places = row_of(x, y, count);
            auto desc = desc_of_places<kakan_bulk_desc>(places, {});
            desc.visual = mesh, desc.flags = flags;
            if (has_keys) desc.sort_keys = &places[0][14], desc.sort_key_stride = sizeof(Matrix);
            scene.recorder.new_jobs(desc), it.expect(x, y, count, y + 1);
        };
        const auto plain = [&](int x) {
            const Matrix at = place(float(x), float(y), 1, 1);
            auto desc = kakan::desc<kakan_job_desc>();
            desc.visual = mesh, desc.flags = flags, desc.transform = at.data();
            scene.recorder.new_job(desc), it.expect(x, y, 1, y + 1);
        };
        it.set_blue(y);
        bulk(y ? -jobs_off_left : -700, y ? jobs_off_left + 4 : 704, false), bulk(4, 3, false);
        plain(7), plain(8), bulk(9, 1, false), bulk(10, 6, true), plain(16), bulk(17, 10, y % 2);
    }
}

} // namespace

CASE(draws, bulk_jobs_keep_their_indices_when_merged_culled_sorted_and_lifted) {
    for (const bool is_plain : {true, false}) {
        Numbered it(is_plain);
        if (it.is_refused()) return;
        for (uint32_t order = KAKAN_ORDER_RECORDED; order <= KAKAN_ORDER_BY_KEY; order++) {
            it.start(order), record_jobs(it);
            CHECK_SAME(it.scene.frame(), it.expected);
            const kakan_stats stats = it.scene.stats();
            CHECK_EQ(stats.culled_jobs > 700, is_plain);
            if (order == KAKAN_ORDER_FREE && is_plain && it.scene.merges()) CHECK_EQ(stats.planned_draws, 2);
        }
    }
}

CASE(draws, the_instances_of_a_set_keep_their_indices_within_the_jobs_range) {
    for (const bool is_plain : {true, false}) {
        Numbered it(is_plain);
        if (it.is_refused()) return;
        Scene& scene = it.scene;
        std::vector<kakan::Instances> sets;
        it.start();
        int y = 0;
        for (const int count : {20, 60, 900})
            for (const int first : {0, 3}) {
                // The large set has more values than the shader reads.
                const std::vector<Matrix> places = row_of(-count / 2, y, count);
                const std::vector<std::array<float, 8>> values(count, {0, 9, 0, 0, 5, 5, 5, 5});
                auto desc = set_desc(scene.quad, places);
                desc.values = values[0].data(), desc.value_stride = sizeof values[0];
                desc.value_count = count > 100 ? 2 : 1;
                sets.emplace_back(scene.context, desc);
                for (int down = 0; down < 2; down++) {
                    scene.recorder.set_matrix(place(0, float(down), 1, 1).data());
                    draw_range(scene, sets.back(), first, count - first - 2);
                    it.expect(first - count / 2, y++, count - first - 2, 9);
                }
            }
        // Each job of a bulk of sets counts its own instances.
        scene.recorder.set_matrix(nullptr);
        sets.emplace_back(scene.context, set_desc(scene.quad, row_of(0, y, 4)));
        draw_in_bulk(scene, sets.back(), {place(0, 0, 1, 1), place(4, 0, 1, 1)});
        scene.recorder.draw(sets.back(), place(0, 1, 1, 1).data());
        it.expect(0, y, 4), it.expect(4, y, 4), it.expect(0, y + 1, 4);
        CHECK_SAME(scene.frame(), it.expected);
        CHECK_EQ(scene.stats().culled_instances > 3000, is_plain);
    }
}

CASE(draws, skinned_models_in_a_bulk_or_a_set_have_their_indices) {
    Numbered it(true);
    if (it.is_refused()) return;
    const kakan::Model model(it.scene.context, Arm().desc());
    std::vector<Matrix> places;
    for (int at = 0; at < 4; at++) places.push_back(place(float(at - 1), 0, 0.125f, 0.5f));
    auto copies = set_desc({}, places);
    copies.model = model;
    const kakan::Instances set(it.scene.context, copies);
    const kakan::Figure figure(model);
    it.start();
    draw_in_bulk(it.scene, model, places), it.expect(-1, 0, 4);
    it.scene.recorder.draw(set, place(0, 1, 1, 1).data()), it.expect(-1, 1, 4);
    it.scene.recorder.set_matrix(place(0, 2, 1, 1).data());
    draw_in_bulk(it.scene, figure, places), it.expect(-1, 2, 4);
    CHECK_SAME(it.scene.frame(), it.expected);
}

CASE(draws, indices_survive_deferring_a_snapshot_and_a_capture) {
    Numbered it(true, KAKAN_CONTEXT_RETAIN);
    if (it.is_refused()) return;
    Scene& scene = it.scene;
    const kakan::Texture texture = scene.make_target(width, height);
    scene.target(black, texture), scene.recorder.set_shader(it.shader);
    record_jobs(it, KAKAN_JOB_DEFERRED);
    scene.context.submit({scene.recorder}), scene.context.render(), scene.context.run_deferred();
    CHECK_SAME(scene.read(texture, width, height), it.expected);

    it.start(), record_jobs(it);
    scene.context.save("indices.snapshot");
    scene.reopen("indices.snapshot");
    scene.context.capture("indices.capture");
    CHECK_SAME(scene.frame(), it.expected);
    scene.reopen("indices.capture");
    CHECK(scene.context.render());
    CHECK_SAME(scene.read(), it.expected);
}

CASE(draws, a_shadow_is_cast_by_the_same_index) {
    Scene scene(64, 64);
    if (!scene.has(KAKAN_FEATURE_UNIFORM_BLOCKS)) return;
    const kakan::Mesh square = level_square(scene);
    const kakan::Shader shader = scene.make_shader(
        "#version 330\nin vec3 a_position; out Passed { vec3 at; } passed; uniform Step { vec3 along; };\n"
        "void main() { passed.at = a_position + along * float(gl_InstanceID); gl_Position = kakan_clip(passed.at); }",
        "#version 330\nin Passed { vec3 at; } passed; out vec4 color; void main() { color = vec4(1.0); }");
    kakan_light light = white_light({-1, 1, 0.5}, 0.8f, 0.2f, KAKAN_LIGHT_LINEAR | KAKAN_LIGHT_SHADOWS);
    light.shadow_size = 512;
    const auto picture = [&](const std::function<void()>& cast) {
        from_above(scene, light), scene.recorder.draw(square, slab(-1, 0, -1, 18, 18).data());
        scene.recorder.set_shader(shader);
        scene.recorder.set_uniform(scene.context.uniform("Step"), KAKAN_UNIFORM_VEC4, Vec4{2}.data());
        cast();
        return scene.frame();
    };
    // All that casts is out of view.
    const auto at = [](int index, float z) { return slab(float(-28 + 4 * index), 30, z, 2, 2); };
    const kakan::Instances set(scene.context, set_desc(square, std::vector<Matrix>(3, at(0, 24))));
    const Picture expected = picture([&] {
        for (const float z : {18.0f, 24.0f})
            for (int index = 0; index < 3; index++) scene.recorder.draw(square, at(index, z).data());
    });
    CHECK(!picture([] {}).difference(expected, 50).empty());
    CHECK_SAME(picture([&] {
                   draw_in_bulk(scene, square, std::vector<Matrix>(3, at(0, 18))), scene.recorder.draw(set);
               }),
               expected, 2);
}

CASE(draws, the_pieces_of_a_tile_map_are_all_instance_zero) {
    Numbered it(false);
    if (it.is_refused()) return;
    const kakan_tile_kind kind{1, KAKAN_SHAPE_SAND, 0, {}};
    auto style = kakan::desc<kakan_tile_style>();
    style.kinds = &kind, style.kind_count = 1, style.kind_stride = sizeof kind;
    const std::vector<uint32_t> kinds(16, 1);
    auto desc = kakan::desc<kakan_tilemap_desc>();
    desc.width = desc.height = 4, desc.kinds = kinds.data(), desc.style = &style;
    const kakan::Tilemap map(it.scene.context, desc);
    const Matrix upright{2, 0, 0, 0, 0, 0, 0.1f, 0, 0, 2, 0, 0, 0, 0, 0, 1};
    it.start(), it.set_blue(1000), it.scene.recorder.draw(map, upright.data());
    CHECK_SAME(it.scene.frame(), it.expected.fill(0, 0, 8, 8, blue));
}
