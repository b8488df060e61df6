// Save this while the sample runs. A mistake shows on screen, and the old version goes on drawing.

varying vec3 v_normal;
varying vec3 v_color;
varying float v_height;

void main() {
    float light = 0.6 + 0.4 * dot(v_normal, vec3(-0.66, 0.66, 0.36));
    float glow = pow(abs(v_height), 3.0);
    gl_FragColor = vec4(v_color * light + vec3(0.6, 0.7, 0.5) * glow, 1.0);
}
