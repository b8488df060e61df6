// A job is a glyph or a rectangle, in pixels. Its values are the ink, the paper and its part of the texture.

attribute vec2 a_position;
varying vec2 v_texcoord;
varying vec4 v_ink;
varying vec4 v_paper;

void main() {
    vec2 place = kakan_place(vec3(a_position, 0.0)).xy / kakan_viewport.zw;
    gl_Position = vec4(place.x * 2.0 - 1.0, 1.0 - place.y * 2.0, 0.0, 1.0);
    v_texcoord = kakan_value2().xy + a_position * kakan_value2().zw;
    v_ink = vec4(kakan_value().rgb * kakan_value().a, kakan_value().a);
    v_paper = vec4(kakan_value1().rgb * kakan_value1().a, kakan_value1().a);
}
