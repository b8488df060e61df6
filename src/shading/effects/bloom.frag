// Blurs while it halves or doubles a picture. Option 0 says that the picture is the scene's, of which only what is
// brighter than white is kept.

uniform vec4 u_bloom; // 1 if the scene is sRGB, its exposure, what counts as white, and how far apart the taps are

vec3 tap(vec2 off) {
    vec3 light = source_texel(off * u_bloom.w).rgb;
#ifdef KAKAN_OPTION_0
    // One very bright texel would flicker as it comes and goes.
    light = clamp(mix(light, kakan_from_srgb(light), u_bloom.x) * u_bloom.y, 0.0, 64.0);
    float peak = max(max(light.r, light.g), max(light.b, 1e-3));
    light *= max(peak - u_bloom.z, 0.0) / peak;
#endif
    return light;
}

void main() {
    vec3 corners = tap(vec2(-1.0, -1.0)) + tap(vec2(1.0, -1.0)) + tap(vec2(-1.0, 1.0)) + tap(vec2(1.0, 1.0));
    gl_FragColor = vec4((corners + 2.0 * tap(vec2(0.0))) / 6.0, 1.0);
}
