// The light is worked out in the camera's space, where the numbers near it are small.

attribute vec3 a_position;
attribute vec3 a_normal;
#ifdef KAKAN_HAS_COLOR
attribute vec4 a_color;
#endif
#ifdef KAKAN_HAS_TEXCOORD
attribute vec2 a_texcoord;
varying vec2 v_texcoord;
#endif

uniform vec4 u_light[4]; // the sun with 1 if colours are linear; and its, the sky's and the ground's colour

varying vec4 v_color;
varying vec4 v_normal; // and how far it points up
varying vec3 v_place;
varying vec3 v_eye;
varying vec3 v_sun;

void main() {
    gl_Position = kakan_clip(a_position);
    vec3 normal = kakan_world_normal(a_normal);
    v_normal = vec4((kakan_view * vec4(normal, 0.0)).xyz, normal.y);
    v_place = (kakan_view * kakan_world(a_position)).xyz;
    v_eye = kakan_projection[2][3] == 0.0 ? vec3(0.0, 0.0, kakan_projection[2][2] > 0.0 ? -1.0 : 1.0) : -v_place;
    v_sun = (kakan_view * vec4(u_light[0].xyz, 0.0)).xyz;
    v_sun /= max(length(v_sun), 1e-6);
    v_color = kakan_value();
#ifdef KAKAN_HAS_COLOR
    v_color *= a_color;
#endif
#ifdef KAKAN_HAS_TEXCOORD
    v_texcoord = a_texcoord;
#endif
}
