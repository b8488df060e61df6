// A valley with a village in it, by day and by night. All of it is in one light, and no shader is its own.

#include "../crowd/cast.hpp"
#include "daylight.hpp"
#include "land.hpp"
#include "village.hpp"
#include "window.hpp"

namespace {

const char *hour_text = "15.7", *no_shadows, *model_path, *lamps_text;
const Flags flags = {
    {"--hour", "H", "the time of day to start at, from 0 to 24 (15.7)", &hour_text},
    {"--no-shadows", nullptr, "let nothing cast a shadow", &no_shadows},
    {"--model", "FILE", "a glTF model to stand in the square", &model_path},
    {"--lamps", "N", "how many lamps burn at night; those beyond the lanterns are fireflies", &lamps_text},
};

Matrix stand(float x, float z, float heading, float size = 1, const Vector& foot = {}) {
    const float sine = size * std::sin(heading), cosine = size * std::cos(heading);
    return {cosine,
            0,
            -sine,
            0,
            0,
            size,
            0,
            0,
            sine,
            0,
            cosine,
            0, //
            x - cosine * foot[0] - sine * foot[2],
            0.06f - size * foot[1],
            z + sine * foot[0] - cosine * foot[2],
            1};
}

// Villagers who walk around the well, and the user's model.
class People {
public:
    explicit People(kakan_context context) : pilgrims_(make_pilgrims(context)) {
        for (size_t index = 0; index < 9; index++) add(pilgrims_.models[index % 5], 0, 0.37f * float(index));
        if (!model_path) return;
        guest_ = load_cast(context, model_path);
        add(guest_.models[0], guest_.walk, 0);
    }

    void record(kakan::Recorder& recorder, double time, float seconds) {
        for (size_t index = 0; index < all_.size(); index++) {
            const float radius = 3.2f + 1.4f * float(index % 4), way = index % 2 ? 1 : -1;
            const auto angle = float(2.4 * double(index) + way * 1.2 * time / radius);
            const Matrix place = index < 9 ? stand(radius * std::sin(angle), radius * std::cos(angle) - 1,
                                                   angle + way * full_turn / 4)
                                           : stand(3.5f, 10, 0.1f, 1.8f * guest_.scale, guest_.foot);
            auto& [model, figure, animation] = all_[index];
            model->tick(animation, seconds, place.data());
            figure.set_pose(animation);
            recorder.draw(figure, place.data());
        }
    }

private:
    struct Person {
        const kakan::Model* model;
        kakan::Figure figure;
        kakan_animation animation;
    };

    void add(const kakan::Model& model, std::optional<uint32_t> clip, float time) {
        Person& person = all_.emplace_back(Person{&model, kakan::Figure(model), {}});
        if (clip) person.animation.layers[0] = {*clip, time, 1, 1, 0};
    }

    Cast pilgrims_, guest_;
    std::vector<Person> all_;
};

// `home` is where the village is from the world's origin, which moves with the camera.
void light_lamps(std::vector<kakan_lamp>& lamps, const Village& village, const Vector& home, float glow,
                 double time) {
    for (size_t index = 0; index < lamps.size(); index++) {
        const auto chance = [&](int which) { return fraction(scramble(index), which); };
        Vector at = {48 * chance(0) - 24, 0.8f + chance(1) + 0.4f * float(std::sin(time + double(index))),
                     44 * chance(2) - 24};
        kakan_lamp lamp = {0, {}, {0.12f * glow, 0.2f * glow, 0.03f * glow}, 2.5f, {}, 0, 0};
        if (index == 0) {
            at = Village::beacon;
            const uint32_t casts = no_shadows ? 0 : KAKAN_LAMP_SHADOWS;
            lamp = {casts, {}, {130 * glow, 105 * glow, 70 * glow}, 32, {3, -11, 12}, 0.3f, 0.5f};
        } else if (index <= village.lanterns.size()) {
            at = village.lanterns[index - 1];
            // A little off the wall that it hangs on, which it would otherwise burn white.
            at[2] += 0.7f;
            lamp = {0, {}, {5 * glow, 2.7f * glow, 1.0f * glow}, 13, {}, 0, 0};
        }
        for (size_t axis = 0; axis < 3; axis++) lamp.position[axis] = home[axis] + at[axis];
        lamps[index] = lamp;
    }
}

float read_hour() {
    char* end;
    const float hour = std::strtof(hour_text, &end);
    if (end == hour_text || *end || !(hour >= 0 && hour <= 24))
        sample_fail("--hour needs a number from 0 to 24, not \"%s\"", hour_text);
    return hour;
}

void run(const sample_options& options) {
    float hour = read_hour();
    App app(options);
    People people(app.context);
    Land land(app.context);
    const Village village(app.context);
    const size_t lamp_count =
        lamps_text ? sample_number("--lamps", lamps_text, 0) : village.lanterns.size() + 1;
    if (lamp_count > KAKAN_MAX_LAMPS)
        sample_fail("--lamps needs %d or less, not \"%s\"", KAKAN_MAX_LAMPS, lamps_text);
    std::vector<kakan_lamp> lamps(lamp_count);
    const kakan::Mesh cube = make_cube(app.context);
    kakan::Recorder recorder(app.context);

    double x = 11, z = 31, time = 0;
    float yaw = 0.38f;
    while (app.next_frame()) {
        const auto seconds = float(std::min(app.time - std::exchange(time, app.time), 0.1));
        const auto held = [&](int key, int other) {
            return seconds * float(app.is_held(key) - app.is_held(other));
        };
        hour += seconds / 15 + 3 * held(GLFW_KEY_E, GLFW_KEY_Q);
        yaw += held(GLFW_KEY_LEFT, GLFW_KEY_RIGHT);
        x -= 30 * held(GLFW_KEY_UP, GLFW_KEY_DOWN) * std::sin(yaw);
        z -= 30 * held(GLFW_KEY_UP, GLFW_KEY_DOWN) * std::cos(yaw);
        const kakan_place eye = land.world.observe({{}, x, std::max(land_height(x, z), 0.0f) + 6.5, z});
        // The first frame waits for the cells around it, and without a window every frame does.
        if (!app.window() || app.context.stats().frames == 0) land.world.progress(60000);
        const Vector home = land.world.to_local({});

        auto target = cleared_target({0, 0, 0, 1});
        target.flags |= KAKAN_TARGET_FXAA | KAKAN_TARGET_DITHER;
        target.tone_mapping = KAKAN_TONE_MAPPING_NEUTRAL;
        target.bloom = 0.35f;
        recorder.new_target(target);
        const Matrix view = view_matrix(camera_axes(yaw, 0.0f), land.world.to_local(eye));
        recorder.set_camera(view.data(), perspective(2.0, app.aspect, 0.5f, 1500.0f).data());

        const float glow = darkness(hour);
        light_lamps(lamps, village, home, glow, time);
        kakan_light light = light_at(hour);
        light.flags |= no_shadows ? 0 : KAKAN_LIGHT_SHADOWS;
        light.shadow_distance = 330;
        light.shadow_size = 2048;
        light.lamps = lamps.data();
        light.lamp_count = uint32_t(lamps.size());
        light.lamp_stride = sizeof(kakan_lamp);
        recorder.set_light(light);
        recorder.set_order(KAKAN_ORDER_FREE);
        recorder.draw(land.world);

        recorder.set_matrix(scale_and_move({1, 1, 1}, home).data());
        village.record(recorder);
        people.record(recorder, time, seconds);

        auto water = kakan::desc<kakan_material>();
        water.metalness = 0.45f;
        water.roughness = 0.15f;
        recorder.set_material(water);
        recorder.draw(cube, scale_and_move({300, 1, 900}, {-150, water_level - 1, -450}).data(),
                      Color{0.3f, 0.5f, 0.55f, 1}.data());

        // With no normals a mesh is not lit, and a colour above 1 makes it bloom.
        auto unlit = kakan::desc<kakan_state_desc>();
        unlit.fields = KAKAN_FIELD_SHADER | KAKAN_FIELD_COMPONENTS;
        unlit.components = KAKAN_COMPONENT_POSITION;
        recorder.new_state(unlit);
        const Color glass = {0.24f + 1.45f * glow, 0.3f + 0.85f * glow, 0.38f + 0.15f * glow, 1};
        for (const Matrix& pane : village.panes) recorder.draw(cube, pane.data(), glass.data());
        app.show(recorder);
        while (app.next_event()) {
        }
    }
    app.finish(counter("lamps", lamps.size()));
}

} // namespace

int main(int argc, char** argv) {
    const char* purpose = "lights a valley by day and night. The arrows fly, and Q and E turn the clock.";
    run_sample(argc, argv, "kakan-valley", purpose, flags, run);
}
