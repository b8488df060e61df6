// The job's value, times each component that is in use.

#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1

attribute vec3 a_position;
varying vec4 v_color;
#ifdef KAKAN_LIGHT
varying vec3 v_place;
#ifdef KAKAN_HAS_NORMAL
varying vec3 v_normal;
#endif
#elif defined(MESH_OUTDOORS)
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

#ifndef KAKAN_LIGHT
kakan_Daylight default_light() {
#ifdef MESH_OUTDOORS
    return outdoor_light();
#else
    // A white sky that leans, with no sun, so that no side of a thing is as dark as another.
    vec3 up = vec3(-0.48, 0.8, 0.36);
    return kakan_Daylight(up, vec3(0.0), vec3(1.0), vec3(0.3), up);
#endif
}
#endif

void main() {
    gl_Position = kakan_clip(a_position);
#if !defined(KAKAN_CASTING) || defined(KAKAN_CASTING_BY_ALPHA)
    v_color = kakan_value();
#ifdef KAKAN_HAS_COLOR
    v_color *= a_color;
#endif
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
    v_texcoord = a_texcoord;
#endif

#ifdef KAKAN_LIGHT
    v_place = kakan_lit_place(a_position);
#ifdef KAKAN_HAS_NORMAL
    v_normal = kakan_world_normal(a_normal);
#endif
#else
#ifdef MESH_OUTDOORS
    v_fog = outdoor_fog(a_position);
#endif
#ifdef KAKAN_HAS_NORMAL
    v_color.rgb *= kakan_matte(default_light(), kakan_world_normal(a_normal));
#endif
#endif
#endif
}
