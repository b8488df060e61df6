// Random record trees, drawn three ways: optimised, with one draw for each job, and by a painter
// on the CPU that knows only the rules as the manual words them.

#include "harness.hpp"

namespace {

constexpr int size = 24, texture_count = 3;

struct State {
    int dx = 0, dy = 0;
    uint32_t blend = KAKAN_BLEND_OFF, order = KAKAN_ORDER_RECORDED;
    std::optional<kakan_rect> scissor;
    int texture = -1;
    float gain = 1;
};

struct Job {
    int x, y, w, h;
    Color color;
    float key;
    kakan_job handle;
};

struct Target {
    // The surface comes after the textures. A target samples only those before its own.
    int picture;
    std::optional<Color> clear;
    kakan_target handle;
    State state;
    std::vector<std::pair<State, Job>> jobs;
};

// Records one random frame, and keeps its own account of it.
struct Author {
    Scene& scene;
    const kakan::Shader& shader;
    const std::vector<kakan::Texture>& textures;
    std::mt19937 random;
    std::vector<Target> targets{};
    std::vector<std::pair<size_t, State>> stack{};
    std::vector<Job> shared{};
    size_t current = 0;

    int below(int limit) { return int(random() % uint32_t(limit)); }
    Color any_color() {
        return {uint8_t(below(256)), uint8_t(below(256)), uint8_t(below(256)), uint8_t(below(256))};
    }

    void set_gain(float gain) {
        targets[current].state.gain = gain;
        scene.recorder.set_uniform(scene.context.uniform("u_gain"), KAKAN_UNIFORM_FLOAT, &gain);
    }

    void new_target() {
        Target target{
            below(texture_count + 1), below(3) ? std::optional(any_color()) : std::nullopt, {}, {}, {}};
        target.handle =
            scene.target(target.clear, target.picture < texture_count ? textures[target.picture].handle()
                                                                      : kakan_texture{});
        current = targets.size();
        targets.push_back(target);
        scene.recorder.set_shader(shader);
        set_gain(1);
    }

    void new_job() {
        Job job{below(size), below(size), 1 + below(10), 1 + below(10), any_color(), float(below(4)), {}};
        const Matrix transform = place(float(job.x), float(job.y), float(job.w), float(job.h));
        const auto value = job.color.floats();
        const bool share = below(4) == 0;
        auto desc = kakan::desc<kakan_job_desc>();
        desc.visual = below(5) ? scene.quad : scene.other, desc.transform = transform.data();
        desc.values = value.data(), desc.value_count = 1, desc.sort_key = job.key;
        scene.recorder.new_job(desc, share ? &job.handle : nullptr);
        if (share) shared.push_back(job);
        targets[current].jobs.push_back({targets[current].state, job});
    }

    void change_state() {
        kakan::Recorder& recorder = scene.recorder;
        State& state = targets[current].state;
        switch (below(8)) {
            case 0: {
                // Order is waived only where it cannot show: sums are the same in any order.
                auto desc = kakan::desc<kakan_state_desc>();
                desc.fields = KAKAN_FIELD_BLEND | KAKAN_FIELD_ORDER;
                desc.order = state.order = std::array<uint32_t, 3>{KAKAN_ORDER_RECORDED, KAKAN_ORDER_FREE,
                                                                   KAKAN_ORDER_BY_KEY}[below(3)];
                desc.blend = state.blend = state.order == KAKAN_ORDER_FREE ? KAKAN_BLEND_ADD
                                           : below(2)                      ? KAKAN_BLEND_OFF
                                                                           : KAKAN_BLEND_ALPHA;
                return recorder.new_state(desc);
            }
            case 1:
                state.scissor = below(2)
                                    ? std::optional(kakan_rect{below(12) - 2, below(12) - 2,
                                                               uint32_t(below(size)), uint32_t(below(size))})
                                    : std::nullopt;
                return recorder.set_scissor(state.scissor);
            case 2:
                state.texture = below(targets[current].picture + 1) - 1;
                return recorder.set_texture(
                    scene.u_texture, state.texture < 0 ? kakan_texture{} : textures[state.texture].handle());
            case 3: return set_gain(below(2) ? 1.0f : 0.5f);
            default:
                state.dx = below(9) - 4, state.dy = below(9) - 4;
                return recorder.set_matrix(place(float(state.dx), float(state.dy), 1, 1).data());
        }
    }

    void step() {
        const int choice = below(100);
        if (targets.empty() || choice < 4) {
            new_target();
        } else if (choice < 8) {
            scene.recorder.select_target(targets[current = size_t(below(int(targets.size())))].handle);
        } else if (choice < 16) {
            scene.recorder.push();
            stack.push_back({current, targets[current].state});
        } else if (choice < 24 && !stack.empty()) {
            scene.recorder.pop();
            targets[current = stack.back().first].state = stack.back().second;
            stack.pop_back();
        } else if (choice < 28 && !shared.empty()) {
            const Job job = shared[size_t(below(int(shared.size())))];
            scene.recorder.share(job.handle);
            targets[current].jobs.push_back({targets[current].state, job});
        } else if (choice < 55) {
            change_state();
        } else {
            new_job();
        }
    }
};

void paint(const State& state, const Job& job, const Picture* texture, Picture& picture) {
    const kakan_rect clip = state.scissor.value_or(kakan_rect{0, 0, size, size});
    for (int y = std::max({job.y + state.dy, clip.y, 0});
         y < std::min({job.y + state.dy + job.h, clip.y + int(clip.height), size}); y++) {
        for (int x = std::max({job.x + state.dx, clip.x, 0});
             x < std::min({job.x + state.dx + job.w, clip.x + int(clip.width), size}); x++) {
            auto source = job.color.floats(), result = picture.at(x, y).floats();
            const auto texel = (texture ? texture->at(x, y) : white).floats();
            for (int i = 0; i < 3; i++) source[i] *= texel[i] * state.gain;
            if (state.blend == KAKAN_BLEND_ADD) source[3] = 1;
            for (int i = 0; i < 4; i++) {
                if (state.blend == KAKAN_BLEND_OFF) result[i] = source[i];
                if (state.blend == KAKAN_BLEND_ALPHA)
                    result[i] = (i < 3 ? source[i] : 1) * source[3] + result[i] * (1 - source[3]);
                if (state.blend == KAKAN_BLEND_ADD && i < 3)
                    result[i] = std::min(1.0f, result[i] + source[i] * job.color.floats()[3]);
            }
            const auto byte = [&](int i) { return uint8_t(std::lround(result[i] * 255)); };
            picture.at(x, y) = {byte(0), byte(1), byte(2), byte(3)};
        }
    }
}

// What a picture holds after the first `count` targets of the declaration have had their say.
Picture paint(const std::vector<Target>& targets, const std::vector<Picture>& before, int which,
              size_t count) {
    const auto writes = [](const Target& target, int picture) {
        return target.picture == picture && !target.jobs.empty();
    };
    Picture picture = before[size_t(which)];
    for (size_t at = 0; at < count; at++) {
        if (!writes(targets[at], which)) continue;
        if (targets[at].clear) picture = Picture(size, size, *targets[at].clear);
        auto jobs = targets[at].jobs;
        const auto is_keyed = [](const auto& job) { return job.first.order == KAKAN_ORDER_BY_KEY; };
        for (auto from = jobs.begin(); (from = std::find_if(from, jobs.end(), is_keyed)) != jobs.end();) {
            const auto to = std::find_if_not(from, jobs.end(), is_keyed);
            std::stable_sort(from, to,
                             [](const auto& a, const auto& b) { return a.second.key < b.second.key; });
            from = to;
        }
        std::map<int, Picture> seen;
        for (const auto& [state, job] : jobs) {
            const int texture = state.texture;
            if (texture >= 0 && !seen.count(texture)) {
                const bool has_earlier = std::any_of(targets.begin(), targets.begin() + long(at),
                                                     [&](auto& t) { return writes(t, texture); });
                seen.emplace(texture, paint(targets, before, texture, has_earlier ? at : targets.size()));
            }
            paint(state, job, texture < 0 ? nullptr : &seen.at(texture), picture);
        }
    }
    return picture;
}

struct Canvas {
    Scene scene;
    kakan::Shader shader = scene.make_shader(
        "attribute vec3 a_position; varying vec4 v_color;"
        "void main() { gl_Position = kakan_clip(a_position); v_color = kakan_value(); }",
        "varying vec4 v_color; uniform float u_gain; uniform sampler2D u_texture;\n"
        "void main() {\n gl_FragColor = vec4(v_color.rgb * u_gain, v_color.a);\n#ifdef KAKAN_HAS_TEXTURE\n"
        " gl_FragColor.rgb *= texture2D(u_texture, gl_FragCoord.xy / 24.0).rgb;\n#endif\n}");
    std::vector<kakan::Texture> textures;

    explicit Canvas(uint32_t flags) : scene(size, size, flags) {
        for (int i = 0; i < texture_count; i++) textures.push_back(scene.make_target(size, size));
    }

    std::vector<Picture> pictures() const {
        std::vector<Picture> all;
        for (const auto& texture : textures) all.push_back(scene.read(texture, size, size));
        all.push_back(scene.read());
        return all;
    }

    // Nothing if the frame has a cycle, which readers and writers of two textures can make.
    std::optional<std::vector<Target>> draw(uint32_t seed) {
        Author author{scene, shader, textures, std::mt19937(seed)};
        for (int step = 0; step < 150; step++) author.step();
        const kakan_recorder recorder = scene.recorder;
        const kakan_status status = kakan_frame_submit(scene.context, &recorder, 1, 0);
        if (status == KAKAN_ERROR_TARGET_CYCLE) return std::nullopt;
        kakan::check(status);
        CHECK(scene.context.render());
        return author.targets;
    }
};

} // namespace

CASE(draws, random_record_trees_match_one_draw_a_job_and_a_cpu_painter) {
    Canvas optimised(0), plain(KAKAN_CONTEXT_NO_INSTANCING);
    uint32_t frames = 0, jobs = 0, draws = 0;
    for (uint32_t seed = 1; seed <= 150; seed++) {
        const std::vector<Picture> before = optimised.pictures();
        const auto targets = optimised.draw(seed);
        CHECK_EQ(plain.draw(seed).has_value(), targets.has_value());
        if (!targets) continue;
        frames++, jobs += plain.scene.stats().draw_calls, draws += optimised.scene.stats().draw_calls;
        CHECK_EQ(plain.scene.stats().draw_calls, plain.scene.stats().instances);
        const std::vector<Picture> after = optimised.pictures(), reference = plain.pictures();
        for (int i = 0; i <= texture_count; i++) {
            const auto report = [&](const std::string& difference) {
                return difference.empty() ? "" : text("seed ", seed, ": ", difference);
            };
            CHECK_EQ(report(after[size_t(i)].difference(reference[size_t(i)])), "");
            CHECK_EQ(report(after[size_t(i)].difference(paint(*targets, before, i, targets->size()), 4)), "");
        }
    }
    CHECK(frames > 100);
    CHECK(!optimised.scene.merges() || draws * 4 < jobs * 3);
}
