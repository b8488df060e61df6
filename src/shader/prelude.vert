// What kakan puts before a vertex shader. KAKAN_USES_x is defined if the source names x.

attribute vec4 kakan_i_row0;
attribute vec4 kakan_i_row1;
attribute vec4 kakan_i_row2;
attribute vec4 kakan_i_value0;
#if KAKAN_VALUES > 1
attribute vec4 kakan_i_value1;
#endif
#if KAKAN_VALUES > 2
attribute vec4 kakan_i_value2;
#endif
#if KAKAN_VALUES > 3
attribute vec4 kakan_i_value3;
#endif

vec4 kakan_value() { return kakan_i_value0; }
#if KAKAN_VALUES > 1
vec4 kakan_value1() { return kakan_i_value1; }
#endif
#if KAKAN_VALUES > 2
vec4 kakan_value2() { return kakan_i_value2; }
#endif
#if KAKAN_VALUES > 3
vec4 kakan_value3() { return kakan_i_value3; }
#endif

vec4 kakan_place(vec3 position) {
    vec4 p = vec4(position, 1.0);
    return vec4(dot(kakan_i_row0, p), dot(kakan_i_row1, p), dot(kakan_i_row2, p), 1.0);
}

#ifdef KAKAN_USES_kakan_clip
uniform mat4 kakan_u_clip;
vec4 kakan_clip(vec3 position) { return kakan_u_clip * kakan_place(position); }
#endif

#if defined(KAKAN_USES_kakan_world) || defined(KAKAN_USES_kakan_model) || defined(KAKAN_USES_kakan_world_normal)
uniform mat4 kakan_u_matrix;
vec4 kakan_world(vec3 position) { return kakan_u_matrix * kakan_place(position); }

mat4 kakan_model() {
    vec4 x = kakan_i_row0, y = kakan_i_row1, z = kakan_i_row2;
    return kakan_u_matrix * mat4(x.x, y.x, z.x, 0.0, x.y, y.y, z.y, 0.0,
                                 x.z, y.z, z.z, 0.0, x.w, y.w, z.w, 1.0);
}

// The cofactors keep a normal upright under any scale, and need no inverse.
vec3 kakan_world_normal(vec3 normal) {
    mat4 m = kakan_model();
    vec3 x = cross(m[1].xyz, m[2].xyz), y = cross(m[2].xyz, m[0].xyz), z = cross(m[0].xyz, m[1].xyz);
    return normalize(mat3(x, y, z) * normal) * sign(dot(m[0].xyz, x));
}
#endif

// Interpolating three equal values under perspective can turn 238 into 237.99999, so a mask
// travels + 0.5 and is floored. Half precision holds that only for small numbers: hence nibbles.
vec2 kakan_mask_pack(float mask_plus_half) {
    float high = floor(mask_plus_half / 16.0);
    return vec2(floor(mask_plus_half) - high * 16.0, high) + 0.5;
}
