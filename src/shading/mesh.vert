// The job's value, times each component that is in use.

attribute vec3 a_position;
varying vec4 v_color;
#ifdef MESH_OUTDOORS
varying float v_fog;
#endif

#ifdef KAKAN_HAS_NORMAL
attribute vec3 a_normal;
#endif
#ifdef KAKAN_HAS_COLOR
attribute vec4 a_color;
#endif
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
attribute vec2 a_texcoord;
varying vec2 v_texcoord;
#endif

void main() {
    gl_Position = kakan_clip(a_position);
    v_color = kakan_value();
#ifdef KAKAN_HAS_COLOR
    v_color *= a_color;
#endif
#ifdef MESH_OUTDOORS
    v_fog = fog(a_position);
#endif
#if defined(KAKAN_HAS_NORMAL) && defined(MESH_OUTDOORS)
    v_color.rgb *= daylight(kakan_world_normal(a_normal));
#elif defined(KAKAN_HAS_NORMAL)
    const vec3 sun = vec3(-0.48, 0.8, 0.36);
    v_color.rgb *= 0.65 + 0.35 * dot(kakan_world_normal(a_normal), sun);
#endif
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
    v_texcoord = a_texcoord;
#endif
}
