// One step of blurring a panorama: the mean of a box, or with option 1 the mean of all of it under a GGX lobe.

uniform vec4 u_grid; // the scale and the offset from the viewport to the panorama
uniform vec4 u_blur; // the size of the box, the picture's encoding, and the lobe's alpha
varying vec2 v_at;

// Option 2 says that the target has only bytes.
vec4 pack_sky(vec3 light) {
    vec3 root = sqrt(light) / 8.0;
#ifdef KAKAN_OPTION_2
    // Light up to 1 has one scale, since a filter of 8 bits mixes small ones badly.
    float scale = ceil(clamp(kakan_largest(root), 0.125, 1.0) * 255.0) / 255.0;
    return vec4(root / scale, scale);
#else
    return vec4(root, 1.0);
#endif
}

void main() {
    vec2 middle = v_at * u_grid.xy + u_grid.zw;
    vec4 sum = vec4(0.0);
#ifdef KAKAN_OPTION_1
    vec3 normal = kakan_panorama_direction(middle);
    for (int row = 0; row < 16; row++) {
        for (int column = 0; column < 32; column++) {
            vec2 at = (vec2(column, row) + 0.5) / vec2(32.0, 16.0);
            float cosine = max(dot(normal, kakan_panorama_direction(at)), 0.0);
            float peak = u_blur.w / mix(1.0, u_blur.w * u_blur.w, 0.5 + 0.5 * cosine);
            sum += vec4(picture_light(at, u_blur.z), 1.0) * (peak * peak * cosine * sin(at.y * 3.1415927));
        }
    }
#else
    for (int row = 0; row < 8; row++) {
        for (int column = 0; column < 8; column++) {
            vec2 at = middle + (vec2(column, row) - 3.5) / 8.0 * u_blur.xy;
            sum += vec4(picture_light(at, u_blur.z), 1.0) / 64.0;
        }
    }
#endif
    gl_FragColor = pack_sky(sum.rgb / sum.a);
}
