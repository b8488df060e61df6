// What kakan puts before a vertex shader. KAKAN_USES_x is defined if the source names x.

// An instance is the transform's four columns of three floats, and then the job's values. Its index may follow.
#ifdef KAKAN_CARRIES_INDEX
#define KAKAN_INSTANCE_SIZE (4 + KAKAN_VALUES)
#define KAKAN_INSTANCE_ID (int(kakan_i_instance.x) * 65536 + int(kakan_i_instance.y))
#else
#define KAKAN_INSTANCE_SIZE (3 + KAKAN_VALUES)
#endif
#if KAKAN_BATCH == 0 && !defined(KAKAN_ONE_INSTANCE)
attribute vec4 kakan_i_place0, kakan_i_place1, kakan_i_place2, kakan_i_value0;
#if KAKAN_VALUES > 1
attribute vec4 kakan_i_value1;
#endif
#if KAKAN_VALUES > 2
attribute vec4 kakan_i_value2;
#endif
#if KAKAN_VALUES > 3
attribute vec4 kakan_i_value3;
#endif
#ifdef KAKAN_CARRIES_INDEX
attribute vec4 kakan_i_instance;
#endif
#else
#ifdef KAKAN_ONE_INSTANCE
uniform vec4 kakan_u_job[KAKAN_INSTANCE_SIZE];
#define KAKAN_FIELD(at) kakan_u_job[at]
#elif KAKAN_BATCH > 1
uniform vec4 kakan_u_instances[KAKAN_BATCH * KAKAN_INSTANCE_SIZE];
attribute float kakan_i_index;
#define KAKAN_FIELD(at) kakan_u_instances[int(kakan_i_index) * KAKAN_INSTANCE_SIZE + at]
#else
uniform vec4 kakan_u_instances[KAKAN_INSTANCE_SIZE];
#define KAKAN_FIELD(at) kakan_u_instances[at]
#endif
#define kakan_i_place0 KAKAN_FIELD(0)
#define kakan_i_place1 KAKAN_FIELD(1)
#define kakan_i_place2 KAKAN_FIELD(2)
#define kakan_i_value0 KAKAN_FIELD(3)
#define kakan_i_value1 KAKAN_FIELD(4)
#define kakan_i_value2 KAKAN_FIELD(5)
#define kakan_i_value3 KAKAN_FIELD(6)
#define kakan_i_instance KAKAN_FIELD(3 + KAKAN_VALUES)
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

#ifdef KAKAN_SKINS
mat4 kakan_skin() {
    vec4 a = kakan_skin_row(0), b = kakan_skin_row(1), c = kakan_skin_row(2);
    return mat4(a.x, b.x, c.x, 0.0, a.y, b.y, c.y, 0.0, a.z, b.z, c.z, 0.0, a.w, b.w, c.w, 1.0);
}
#endif

vec4 kakan_place(vec3 position) {
#ifdef KAKAN_SKINS
    position = (kakan_skin() * vec4(position, 1.0)).xyz;
#endif
    vec4 a = kakan_i_place0, b = kakan_i_place1, c = kakan_i_place2;
    return vec4(mat3(a, b, c.x) * position + c.yzw, 1.0);
}

#ifdef KAKAN_USES_kakan_clip
uniform mat4 kakan_u_clip;
vec4 kakan_clip(vec3 position) { return kakan_u_clip * kakan_place(position); }
#endif

#if defined(KAKAN_USES_kakan_world) || defined(KAKAN_USES_kakan_model) || defined(KAKAN_USES_kakan_world_normal)
uniform mat4 kakan_u_matrix;
vec4 kakan_world(vec3 position) { return kakan_u_matrix * kakan_place(position); }

mat4 kakan_model() {
    vec4 a = kakan_i_place0, b = kakan_i_place1, c = kakan_i_place2;
    mat4 model = kakan_u_matrix * mat4(a.xyz, 0.0, a.w, b.xy, 0.0, b.zw, c.x, 0.0, c.yzw, 1.0);
#ifdef KAKAN_SKINS
    model *= kakan_skin();
#endif
    return model;
}

// The cofactors keep a normal upright under any scale, and need no inverse.
vec3 kakan_world_normal(vec3 normal) {
    mat4 m = kakan_model();
    vec3 x = cross(m[1].xyz, m[2].xyz), y = cross(m[2].xyz, m[0].xyz), z = cross(m[0].xyz, m[1].xyz);
    return normalize(mat3(x, y, z) * normal) * (dot(m[0].xyz, x) < 0.0 ? -1.0 : 1.0);
}
#endif

// Interpolating three equal values under perspective can turn 238 into 237.99999, so a mask
// travels + 0.5 and is floored. Half precision holds that only for small numbers: hence nibbles.
vec2 kakan_mask_pack(float mask_plus_half) {
    float high = floor(mask_plus_half / 16.0);
    return vec2(floor(mask_plus_half) - high * 16.0, high) + 0.5;
}
