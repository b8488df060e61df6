attribute vec2 a_position;
varying vec2 v_at; // from 0 to 1, from the viewport's top left

void main() {
    gl_Position = vec4(a_position.x * 2.0 - 1.0, 1.0 - a_position.y * 2.0, 0.5, 1.0);
    v_at = a_position;
}
