#define KAKAN_LIGHTING 1

attribute vec3 a_position;
attribute vec3 a_normal;
#ifdef KAKAN_HAS_COLOR
attribute vec4 a_color;
uniform vec4 kakan_encoded; // x: 1 if the visual's own colours are sRGB, whatever the light says
#endif
#ifdef KAKAN_HAS_TEXCOORD
attribute vec2 a_texcoord;
varying vec2 v_texcoord;
#endif

uniform float kakan_u_winding;

varying vec4 v_color;
varying vec4 v_normal; // w: -1 if the triangles that face the camera are clockwise
varying vec3 v_place;

void main() {
    gl_Position = kakan_clip(a_position);
    v_place = kakan_lit_place(a_position);
    mat4 model = kakan_model();
    bool is_mirrored = dot(model[0].xyz, cross(model[1].xyz, model[2].xyz)) < 0.0;
    v_normal = vec4(kakan_world_normal(a_normal), is_mirrored ? -kakan_u_winding : kakan_u_winding);
    v_color = kakan_value();
#ifdef KAKAN_HAS_COLOR
    v_color *= vec4(mix(a_color.rgb, kakan_from_srgb(a_color.rgb), kakan_encoded.x * (1.0 - kakan_u_origin.w)), a_color.a);
#endif
#ifdef KAKAN_HAS_TEXCOORD
    v_texcoord = a_texcoord;
#endif
}
