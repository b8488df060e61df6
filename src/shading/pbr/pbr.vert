attribute vec3 a_position;
#ifdef PBR_LIT
attribute vec3 a_normal;
uniform float kakan_u_winding;
#endif
#ifdef KAKAN_HAS_TEXCOORD
attribute vec2 a_texcoord;
#endif
#ifdef PBR_NORMAL_MAP
attribute vec4 kakan_a_tangent;
#endif
#ifdef PBR_MORE_TEXCOORDS
attribute vec4 kakan_a_texcoords12;
#ifdef PBR_ALL_TEXCOORDS
attribute vec4 kakan_a_texcoords34;
#endif
#endif
#ifdef PBR_VERTEX_COLORS
attribute vec4 kakan_a_linear_color;
#endif

uniform vec4 kakan_pbr_base;
#ifndef KAKAN_LIGHT
uniform float kakan_has_u_fog_range, kakan_has_u_fog_color;
#endif

void main() {
    gl_Position = kakan_clip(a_position);
    v_color = kakan_value();
    v_color.rgb = mix(v_color.rgb, kakan_from_srgb(v_color.rgb), kakan_u_origin.w);
#ifdef KAKAN_HAS_COLOR
    v_color *= kakan_pbr_base;
#endif
#ifdef PBR_VERTEX_COLORS
    v_color *= kakan_a_linear_color;
#endif
    v_texcoord = vec4(0.0, 0.0, 0.0, 1.0 + max(kakan_value().a, 0.0));
    v_place = kakan_lit_place(a_position);
#ifndef KAKAN_LIGHT
    v_texcoord.z = outdoor_fog(a_position) * kakan_has_u_fog_range * kakan_has_u_fog_color;
#endif
#ifdef KAKAN_HAS_TEXCOORD
    v_texcoord.xy = a_texcoord;
#endif
#ifdef PBR_MORE_TEXCOORDS
    v_texcoords12 = kakan_a_texcoords12;
#ifdef PBR_ALL_TEXCOORDS
    v_texcoords34 = kakan_a_texcoords34;
#endif
#endif

#ifdef PBR_LIT
    mat4 placing = kakan_model();
    float handedness = dot(placing[0].xyz, cross(placing[1].xyz, placing[2].xyz)) < 0.0 ? -1.0 : 1.0;
    v_texcoord.w *= handedness * kakan_u_winding;
    v_normal = kakan_world_normal(a_normal);
#endif
#ifdef PBR_NORMAL_MAP
    vec3 tangent = (placing * vec4(kakan_a_tangent.xyz, 0.0)).xyz;
    v_tangent = vec4(tangent / max(length(tangent), 1e-20), kakan_a_tangent.w * handedness);
#endif
}
