uniform vec4 u_fog_range; // where it starts, and one over the way from there to its end

// From 0 to 1, by the distance from the camera.
float fog(vec3 position) {
    float away = length((kakan_view * kakan_world(position)).xyz);
    return smoothstep(0.0, 1.0, (away - u_fog_range.x) * u_fog_range.y);
}
