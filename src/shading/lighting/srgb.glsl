vec3 kakan_from_srgb(vec3 color) {
    return mix(color / 12.92, pow(max(color + 0.055, 0.0) / 1.055, vec3(2.4)), step(0.04045, color));
}

vec3 kakan_to_srgb(vec3 light) {
    return mix(light * 12.92, 1.055 * pow(max(light, 1e-4), vec3(1.0 / 2.4)) - 0.055, step(0.0031308, light));
}
