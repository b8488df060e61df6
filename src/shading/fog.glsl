uniform vec4 u_fog_range; // the distance at which fog starts, and 1 / (end - start)
uniform vec4 kakan_u_eye; // the camera in view space (world space if the projection includes the view)

// The amount of fog, from 0 to 1, by the distance from the camera.
float fog(vec3 position) {
    float away = length((kakan_view * kakan_world(position)).xyz - kakan_u_eye.xyz * kakan_u_eye.w);
    return smoothstep(0.0, 1.0, (away - u_fog_range.x) * u_fog_range.y);
}
