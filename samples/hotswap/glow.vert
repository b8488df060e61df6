attribute vec3 a_position;
attribute vec3 a_normal;
varying vec3 v_normal;
varying vec3 v_color;
varying float v_height;

void main() {
    gl_Position = kakan_clip(a_position);
    v_normal = kakan_world_normal(a_normal);
    v_color = kakan_value().rgb;
    v_height = a_position.y;
}
