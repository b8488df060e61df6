// The light and the fog that a world's look gives its pieces, while the state sets no light.

#ifndef KAKAN_LIGHT
#ifdef OUTDOORS_SUN
uniform vec4 u_world_sun;

// These values work on sRGB colours as they are.
kakan_Daylight outdoor_light() {
    vec3 sky = vec3(0.36, 0.40, 0.48);
    return kakan_Daylight(u_world_sun.xyz, vec3(0.92, 0.84, 0.70), sky, sky / 2.0, vec3(0.0, 1.0, 0.0));
}
#endif

#ifdef KAKAN_VERTEX_STAGE
uniform vec4 u_fog_range; // the distance at which fog starts, and 1 / (end - start)
#ifndef KAKAN_SHADES
uniform vec4 kakan_u_origin;
#endif

// From 0 to 1, by the distance from the camera.
float outdoor_fog(vec3 position) {
    float away = distance(kakan_world(position).xyz, kakan_u_origin.xyz);
    return smoothstep(0.0, 1.0, (away - u_fog_range.x) * u_fog_range.y);
}
#else
uniform vec4 u_fog_color;
#endif
#endif
