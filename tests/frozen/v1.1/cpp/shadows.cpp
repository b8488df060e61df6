// An island in the evening sun, with shadows and a lamp, saved as light.png. See docs/guides/light.md.

#include <cmath>
#include <iostream>
#include <kakan.hpp>

int main() try {
    kakan::Context context(720, 480, 4);
    const kakan::Model island(context, "models/island.glb");
    const kakan::Model windmill(context, "models/windmill.glb");
    const kakan::Model pine(context, "models/pine.glb");
    kakan::Recorder recorder(context);

    auto light = kakan::desc<kakan_light>();
    light.flags = KAKAN_LIGHT_SHADOWS | KAKAN_LIGHT_BACKGROUND;
    kakan::set(light.sun, {-0.9f, 0.42f, 0.1f}); // Toward the sun.
    kakan::set(light.sun_color, {2.6f, 1.5f, 0.7f});
    kakan::set(light.sky_color, {0.1f, 0.15f, 0.36f});
    kakan::set(light.ground_color, {0.3f, 0.16f, 0.17f});
    kakan::set(light.fog_color, {0.95f, 0.66f, 0.52f}); // The horizon has this colour too.
    light.fog_start = 22;
    light.fog_end = 150;
    light.shadow_distance = 45;

    kakan_lamp lantern{};
    kakan::set(lantern.position, {0.6f, 1.6f, 3.2f});
    kakan::set(lantern.color, {4, 2, 0.5f});
    lantern.range = 7;
    light.lamps = &lantern;
    light.lamp_count = 1;
    light.lamp_stride = sizeof lantern;

    auto target = kakan::cleared({0, 0, 0, 1});
    target.tone_mapping = KAKAN_TONE_MAPPING_NEUTRAL;
    target.bloom = 0.3f;
    recorder.new_target(target);
    recorder.set_light(light);
    recorder.set_camera(kakan::look_at({5, 6.5f, 25}, {0, 2.4f, 0}),
                        kakan::perspective(0.62, 720.0 / 480, 1, 100));
    recorder.draw(island);
    recorder.draw(windmill);
    for (int i = 0; i < 13; i++) {
        const float angle = 0.9f + 0.37f * float(i), reach = i % 2 ? 6.5f : 8.7f;
        const float size = 0.8f + 0.2f * float(i % 3);
        recorder.draw(pine, kakan::placement({reach * std::sin(angle), 0, reach * std::cos(angle)}, 0, size));
    }
    context.show(recorder);

    context.surface().save_png("light.png");
    std::cout << "Wrote light.png\n";
} catch (const kakan::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
