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
uniform float kakan_has_u_fog_range, kakan_has_u_fog_color;

void main() {
    gl_Position = kakan_clip(a_position);
    v_color = kakan_value();
    v_color.rgb = mix(from_srgb(v_color.rgb), v_color.rgb, u_light[0].w * kakan_has_u_light);
#ifdef KAKAN_HAS_COLOR
    v_color *= kakan_pbr_base;
#endif
#ifdef PBR_VERTEX_COLORS
    v_color *= kakan_a_linear_color;
#endif
    v_texcoord = vec4(0.0, 0.0, fog(a_position) * kakan_has_u_fog_range * kakan_has_u_fog_color, 1.0 + max(kakan_value().a, 0.0));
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
    vec3 up = normalize(kakan_view[1].xyz);
    vec3 sun = (kakan_view * vec4(mix(DAYLIGHT_SUN, u_light[0].xyz, kakan_has_u_light), 0.0)).xyz;
    v_normal = vec4((kakan_view * vec4(kakan_world_normal(a_normal), 0.0)).xyz, up.x);
    v_eye = vec4(kakan_u_eye.xyz * kakan_u_eye.w - (kakan_view * kakan_world(a_position)).xyz, up.y);
    v_sun = vec4(sun / max(length(sun), 1e-6), up.z);
#endif
#ifdef PBR_NORMAL_MAP
    vec3 tangent = (kakan_view * (placing * vec4(kakan_a_tangent.xyz, 0.0))).xyz;
    float view_handedness = sign(dot(kakan_view[0].xyz, cross(kakan_view[1].xyz, kakan_view[2].xyz)));
    v_tangent = vec4(tangent / max(length(tangent), 1e-20), kakan_a_tangent.w * handedness * view_handedness);
#endif
}
