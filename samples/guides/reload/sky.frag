// Save this while the engine runs. A mistake shows on screen, and the old version goes on drawing.

varying float v_height;

void main() {
    vec3 horizon = vec3(0.85, 0.93, 1.0);
    vec3 zenith = vec3(0.3, 0.55, 0.9);
    gl_FragColor = vec4(mix(horizon, zenith, v_height), 1.0);
}
