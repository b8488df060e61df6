// The sun, and a sky of two colours. Both stages have this part.

struct kakan_Daylight {
    vec3 sun; // the direction toward it
    vec3 sun_color;
    vec3 sky_color;
    vec3 ground_color;
    vec3 up;
};

vec3 kakan_hemisphere(kakan_Daylight daylight, vec3 toward) {
    return mix(daylight.ground_color, daylight.sky_color, 0.5 + 0.5 * dot(toward, daylight.up));
}

// The light on a surface that has no highlights.
vec3 kakan_matte(kakan_Daylight daylight, vec3 normal) {
    return kakan_hemisphere(daylight, normal) + daylight.sun_color * max(dot(normal, daylight.sun), 0.0);
}

// A shader that defines KAKAN_LIGHTING_MATTE needs nothing more than that while the state sets no light.
// It is spared the uniforms of the rest, which Vulkan would have filled for each draw.
#if defined(KAKAN_LIGHT) || !defined(KAKAN_USES_KAKAN_LIGHTING_MATTE)
#define KAKAN_SHADES
#endif

#if defined(KAKAN_SHADES) && defined(KAKAN_VERTEX_STAGE)
uniform vec4 kakan_u_origin; // the camera's position; w: 1 if the host's colours are sRGB

// Light is worked out in the world's axes, from the camera, where the numbers of near things are small.
vec3 kakan_lit_place(vec3 position) { return kakan_world(position).xyz - kakan_u_origin.xyz; }
#endif
