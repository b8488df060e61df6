// From light to the values of pixels. Option 0 adds the bloom.

uniform vec4 u_develop; // 1 if the scene is sRGB, the exposure, the tone mapping, and 1 if the target is linear
uniform vec4 u_extras; // the share of the bloom, and the size of the dither
#ifdef KAKAN_OPTION_0
uniform sampler2D u_glow;
#endif

void main() {
    vec4 scene = source_texel(vec2(0.0));
    vec3 light = clamp(scene.rgb, 0.0, mix(60000.0, 100.0, u_develop.x));
    light = mix(light, kakan_from_srgb(min(light, 100.0)), u_develop.x) * u_develop.y;
#ifdef KAKAN_OPTION_0
    light += texture2D(u_glow, v_at).rgb * u_extras.x;
#endif
    vec3 color = kakan_to_srgb(kakan_map_tones(light, u_develop.z));

    // The R2 sequence, which leaves no clumps. It repeats, so that half precision can follow it.
    float noise = fract(dot(mod(floor(gl_FragCoord.xy), 32.0), vec2(0.7548777, 0.5698403))) - 0.5;
    float alpha = clamp(scene.a, 0.0, 1.0);
    color = max(color + noise * u_extras.y * alpha, 0.0);
    gl_FragColor = vec4(u_develop.w > 0.5 ? kakan_from_srgb(color) : color, alpha);
}
