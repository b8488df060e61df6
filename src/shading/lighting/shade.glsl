// From a surface to the colour that the target wants.

uniform vec4 kakan_u_gaze; // w: 1 under perspective. Otherwise the rest is the direction toward the camera.
// 1 if the host's colours are sRGB, 1 if the target wants sRGB values, the exposure, and the tone mapping.
uniform vec4 kakan_u_colors;

#ifdef KAKAN_LIGHT
// The fields of `kakan_Daylight`, and the fog's colour. Their w are the fog's start, 1 / (end - start), density,
// 1 / thickness, and the logarithm of how much thicker it is at the camera.
uniform vec4 kakan_u_light[6];

kakan_Daylight kakan_daylight() {
    return kakan_Daylight(kakan_u_light[0].xyz, kakan_u_light[1].rgb, kakan_u_light[2].rgb, kakan_u_light[3].rgb, kakan_u_light[4].xyz);
}

float kakan_fog(vec3 place) {
    float away = kakan_length(place);
    float clear = 1.0 - smoothstep(0.0, 1.0, (away - kakan_u_light[0].w) * kakan_u_light[1].w);
    // The mean of an exponential between the camera's height and the place's.
    float rise = dot(place, kakan_u_light[4].xyz) * kakan_u_light[3].w;
    float thickest = min(kakan_u_light[4].w - min(rise, 0.0), 10.0), span = max(abs(rise), 0.01);
    return 1.0 - clear * exp(-kakan_u_light[2].w * away * exp(thickest) * (1.0 - exp(-span)) / span);
}
#else
kakan_Daylight kakan_daylight() {
    return kakan_Daylight(vec3(-0.48, 0.8, 0.36), vec3(0.9, 0.84, 0.72), vec3(0.22, 0.27, 0.36), vec3(0.12, 0.1, 0.08), vec3(0.0, 1.0, 0.0));
}

float kakan_fog(vec3 place) { return 0.0; }
#endif

#ifdef KAKAN_SKY_PICTURE
uniform vec4 kakan_u_sky_axes[2]; // the panorama's X and Z
uniform sampler2D kakan_u_sky; // laid out by frame/lighting/sky.rs

vec3 kakan_sky_level(vec2 at, float level) {
    vec4 area = level < 0.5 ? vec4(0.5, 0.5, 255.0, 127.0) : vec4(level * 64.0 - 63.5, 128.5, 63.0, 31.0);
    return kakan_unpack_sky(texture2D(kakan_u_sky, (area.xy + at * area.zw) / vec2(256.0, 160.0)));
}

vec3 kakan_sky(kakan_Daylight daylight, vec3 toward, float roughness) {
    vec3 turned = vec3(dot(toward, kakan_u_sky_axes[0].xyz), dot(toward, daylight.up), dot(toward, kakan_u_sky_axes[1].xyz));
    vec2 at = kakan_panorama_place(turned);
    float level = min(floor(roughness * 4.0), 3.0);
    return daylight.sky_color * mix(kakan_sky_level(at, level), kakan_sky_level(at, level + 1.0), roughness * 4.0 - level);
}
#else
vec3 kakan_sky(kakan_Daylight daylight, vec3 toward, float roughness) { return kakan_hemisphere(daylight, toward); }
#endif

// How much of the sun's light reaches a place, from 0 to 1.
float kakan_sunlit(vec3 place, vec3 normal) {
#ifdef KAKAN_SUN_SHADOWS
    return kakan_shadow_of_sun(place, normal, kakan_u_light[0].xyz);
#else
    return 1.0;
#endif
}

vec3 kakan_to_eye(vec3 place) { return kakan_u_gaze.w > 0.5 ? kakan_direction(-place) : kakan_u_gaze.xyz; }

vec3 kakan_light_under(kakan_Daylight daylight, kakan_Surface surface) {
    vec3 eye = kakan_to_eye(surface.place);
    vec3 lobe = mix(reflect(-eye, surface.normal), surface.normal, surface.roughness);
#ifdef KAKAN_SKY_PICTURE
    lobe = kakan_direction(mix(reflect(-eye, surface.normal), surface.normal, surface.roughness * surface.roughness));
#endif
    vec3 spread = kakan_sky(daylight, surface.normal, 1.0), mirrored = kakan_sky(daylight, lobe, surface.roughness);
    vec3 light = kakan_reflect_surroundings(surface, spread, mirrored, eye) * surface.sky_share;
    if (dot(surface.normal, daylight.sun) > 0.0) {
        float share = surface.sun_share * kakan_sunlit(surface.place, surface.plain_normal);
        light += kakan_reflect_light(surface, daylight.sun, eye) * daylight.sun_color * share;
    }
#ifdef KAKAN_LAMPS
    light += kakan_reflect_lamps(surface, eye);
#endif
    return light;
}

// The linear light that the surface sends to the eye.
vec3 kakan_light(kakan_Surface surface) { return kakan_light_under(kakan_daylight(), surface); }

// A colour of the host's, as linear light.
vec3 kakan_decode(vec3 color) { return kakan_u_colors.x > 0.5 ? kakan_from_srgb(color) : color; }

vec3 kakan_encode(vec3 light) {
#ifdef KAKAN_MAPS_TONES
    light = kakan_map_tones(light * kakan_u_colors.z, kakan_u_colors.w);
#endif
    // The greatest value of a target of half floats is 65504.
    light = min(light, 60000.0);
    return kakan_u_colors.y > 0.5 ? kakan_to_srgb(light) : light;
}

// What to draw for the linear light that leaves a place.
vec3 kakan_finish(vec3 light, vec3 place) {
#ifdef KAKAN_LIGHT
    light = mix(light, kakan_u_light[5].rgb, kakan_fog(place));
#endif
    return kakan_encode(light);
}

vec3 kakan_shade(kakan_Surface surface) { return kakan_finish(kakan_light(surface), surface.place); }
