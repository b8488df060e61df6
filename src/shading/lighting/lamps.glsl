// Point and spot lamps, as KHR_lights_punctual defines them. frame/lighting/lamps.rs writes their data.

#ifdef KAKAN_LAMPS
// `place` has 1 / the range in w. `color` and `axis` have the scale and the offset of the cone's cosine.
vec3 kakan_reflect_lamp(kakan_Surface surface, vec3 eye, vec4 place, vec4 color, vec4 axis, vec4 right) {
    vec3 to_lamp = place.xyz - surface.place;
    float away = max(kakan_length(to_lamp), 0.01), part = min(away * place.w, 1.0);
    vec3 toward = to_lamp / away;
    float cone = clamp(dot(axis.xyz, -toward) * color.w + axis.w, 0.0, 1.0);
    float strength = (1.0 - part * part * part * part) * cone * cone;
    if (strength <= 0.0 || dot(surface.normal, toward) <= 0.0) return vec3(0.0);
#ifdef KAKAN_SHADOWS
    if (right.w >= 0.0) strength *= kakan_shadow_of_lamp(-to_lamp, surface.plain_normal, axis.xyz, right, place.w);
#endif
    return kakan_reflect_light(surface, toward, eye) * (color.rgb / away * (strength / away));
}

#if __VERSION__ > 120
// Space is cut into slices along each axis, and each slice has a bit for each lamp that reaches into it.
// 0: the middle of the slicing, and 1 / the distance from which slices widen. 1 and 2: their scale and offset.
// 3: the first texel of the slices and of the lamps, the number of slices, and the texels of each.
uniform vec4 kakan_u_lamp_slices[4];
uniform sampler2D kakan_u_lamp_texels;

vec4 kakan_lamp_texel(int index) {
    int width = textureSize(kakan_u_lamp_texels, 0).x;
    return texelFetch(kakan_u_lamp_texels, ivec2(index % width, index / width), 0);
}

vec3 kakan_reflect_lamps(kakan_Surface surface, vec3 eye) {
    vec3 off = (surface.place - kakan_u_lamp_slices[0].xyz) * kakan_u_lamp_slices[0].w;
    vec3 slice = off * inversesqrt(1.0 + abs(off)) * kakan_u_lamp_slices[1].xyz + kakan_u_lamp_slices[2].xyz;
    ivec4 table = ivec4(kakan_u_lamp_slices[3]);
    vec3 light = vec3(0.0);
    if (!all(greaterThanEqual(slice, vec3(0.0))) || !all(lessThan(slice, vec3(table.z)))) return light;
    ivec3 starts = table.x + (ivec3(slice) + ivec3(0, 1, 2) * table.z) * table.w;
    for (int texel = 0; texel < table.w; texel++) {
        // A float holds 24 bits exactly.
        ivec4 words = ivec4(kakan_lamp_texel(starts.x + texel));
        if (words == ivec4(0)) continue;
        words &= ivec4(kakan_lamp_texel(starts.y + texel)) & ivec4(kakan_lamp_texel(starts.z + texel));
        while (words != ivec4(0)) {
            int word = words.x != 0 ? 0 : words.y != 0 ? 1 : words.z != 0 ? 2 : 3;
            int bit = words[word] & -words[word];
            words ^= ivec4(equal(ivec4(word), ivec4(0, 1, 2, 3))) * bit;
            int first = table.y + 4 * (texel * 96 + word * 24 + int(log2(float(bit)) + 0.5));
            light += kakan_reflect_lamp(surface, eye, kakan_lamp_texel(first), kakan_lamp_texel(first + 1),
                                        kakan_lamp_texel(first + 2), kakan_lamp_texel(first + 3));
        }
    }
    return light;
}
#else
uniform vec4 kakan_u_near_lamps[32];

vec3 kakan_reflect_lamps(kakan_Surface surface, vec3 eye) {
    vec3 light = vec3(0.0);
    for (int at = 0; at < 32; at += 4) {
        light += kakan_reflect_lamp(surface, eye, kakan_u_near_lamps[at], kakan_u_near_lamps[at + 1],
                                    kakan_u_near_lamps[at + 2], kakan_u_near_lamps[at + 3]);
    }
    return light;
}
#endif
#endif
