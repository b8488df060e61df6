attribute vec3 a_position;
varying float v_height;

void main() {
    gl_Position = kakan_clip(a_position);
    v_height = a_position.y * 0.5 + 0.5;
}
