attribute vec3 a_position;
varying vec2 v_corner;
varying vec4 v_tint;
varying vec4 v_part;

void place() {
    gl_Position = kakan_clip(a_position);
    v_corner = a_position.xy;
    v_tint = kakan_value();
    v_part = kakan_value1();
}
