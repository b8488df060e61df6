// Khronos PBR Neutral: colours stay as they are up to 0.76, and fade to white above that.
vec3 kakan_neutral_tones(vec3 light) {
    float least = min(light.r, min(light.g, light.b));
    light -= least < 0.08 ? least - least * least / 0.16 : 0.04;
    float peak = max(light.r, max(light.g, light.b));
    if (peak <= 0.76) return light;
    float lowered = 1.0 - 0.24 * 0.24 / (peak - 0.52);
    return mix(vec3(lowered), light * (lowered / peak), 1.0 / (0.15 * (peak - lowered) + 1.0));
}

// Narkowicz's fit of the ACES curve (2016), at the exposure of ACES itself.
vec3 kakan_filmic_tones(vec3 light) {
    vec3 x = min(light * 0.6, 16.0);
    return min(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14), 1.0);
}

// `curve` is a KAKAN_TONE_MAPPING_ value.
vec3 kakan_map_tones(vec3 light, float curve) {
    light = max(light, 0.0);
    return curve < 0.5 ? light : curve < 1.5 ? kakan_neutral_tones(light) : kakan_filmic_tones(light);
}
