// The light at each hour of the day.

#ifndef VALLEY_DAYLIGHT_HPP
#define VALLEY_DAYLIGHT_HPP

#include "../world/grid.hpp"

// The sine of the sun's height, which is 0 at six in the morning and at seven in the evening.
inline float sun_height(float hour) { return 0.72f * std::cos((hour - 12.5f) / 24 * 6.2831853f) + 0.09f; }

// From 0 by day to 1 by night.
inline float darkness(float hour) { return 1 - smoothstep(0.03f, 0.25f, sun_height(hour)); }

inline kakan_light light_at(float hour) {
    struct Mood {
        float height;
        Vector sun, sky, ground, fog;
    };
    static const Mood moods[] = {
        {-0.25f,
         {0.16f, 0.21f, 0.38f},
         {0.03f, 0.045f, 0.11f},
         {0.015f, 0.018f, 0.03f},
         {0.24f, 0.28f, 0.41f}},
        {-0.02f, {}, {0.09f, 0.11f, 0.28f}, {0.04f, 0.03f, 0.04f}, {0.62f, 0.46f, 0.5f}},
        {0.1f, {2.4f, 1.15f, 0.45f}, {0.18f, 0.27f, 0.56f}, {0.14f, 0.1f, 0.07f}, {0.95f, 0.76f, 0.62f}},
        {0.5f, {2.0f, 1.75f, 1.35f}, {0.24f, 0.43f, 0.85f}, {0.24f, 0.22f, 0.12f}, {0.76f, 0.85f, 0.95f}},
    };
    const float height = sun_height(hour), around = (hour - 12.5f) / 24 * 6.2831853f;
    const Mood* mood = moods;
    while (mood < moods + 2 && mood[1].height < height) mood++;
    const float part = smoothstep(mood[0].height, mood[1].height, height);

    auto light = kakan::desc<kakan_light>();
    // By night the moon takes the sun's place, from the other side of the sky.
    const float side = height < moods[1].height ? -1 : 1;
    const Vector sun = {-side * std::sin(around), std::max(side * height, 0.03f),
                        0.25f + 0.3f * side * std::cos(around)};
    for (size_t axis = 0; axis < 3; axis++) {
        const auto blend = [&](Vector Mood::* color) {
            return (mood[0].*color)[axis] * (1 - part) + (mood[1].*color)[axis] * part;
        };
        light.sun[axis] = sun[axis];
        light.sun_color[axis] = blend(&Mood::sun);
        light.sky_color[axis] = blend(&Mood::sky);
        light.ground_color[axis] = blend(&Mood::ground);
        light.fog_color[axis] = blend(&Mood::fog);
    }
    light.flags = KAKAN_LIGHT_BACKGROUND;
    // One fog hides the edge of what is loaded, and the other is haze that lies in the valley.
    light.fog_start = 700;
    light.fog_end = 1250;
    light.fog_density = 0.0004f;
    light.fog_thickness = 160;
    return light;
}

#endif
