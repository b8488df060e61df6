// The light is worked out in the camera's space, where the numbers near it are small.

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

uniform vec4 u_light[4]; // the sun's direction (w: 1 if colours are linear); sun, sky and ground colours
uniform vec4 kakan_u_eye;
uniform float kakan_u_winding;

varying vec4 v_color;
varying vec4 v_normal; // w: how far the normal points up in world space
varying vec3 v_place;
varying vec3 v_eye;
varying vec4 v_sun; // w: -1 if the triangles that face the camera are clockwise

void main() {
    gl_Position = kakan_clip(a_position);
    vec3 normal = kakan_world_normal(a_normal);
    v_normal = vec4((kakan_view * vec4(normal, 0.0)).xyz, normal.y);
    v_place = (kakan_view * kakan_world(a_position)).xyz;
    v_eye = kakan_u_eye.xyz - v_place * kakan_u_eye.w;
    vec3 sun = (kakan_view * vec4(u_light[0].xyz, 0.0)).xyz;
    mat4 model = kakan_model();
    bool is_mirrored = dot(model[0].xyz, cross(model[1].xyz, model[2].xyz)) < 0.0;
    v_sun = vec4(sun / max(length(sun), 1e-6), is_mirrored ? -kakan_u_winding : kakan_u_winding);
    v_color = kakan_value();
#ifdef KAKAN_HAS_COLOR
    v_color *= vec4(mix(a_color.rgb, from_srgb(a_color.rgb), kakan_encoded.x * u_light[0].w), a_color.a);
#endif
#ifdef KAKAN_HAS_TEXCOORD
    v_texcoord = a_texcoord;
#endif
}
