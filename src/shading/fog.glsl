uniform vec4 u_fog_range; // where it starts, and one over the way from there to its end
uniform vec4 kakan_u_eye; // in view space, which is the world's if the projection has the view in it

// From 0 to 1, by the distance from the camera.
float fog(vec3 position) {
    float away = length((kakan_view * kakan_world(position)).xyz - kakan_u_eye.xyz * kakan_u_eye.w);
    return smoothstep(0.0, 1.0, (away - u_fog_range.x) * u_fog_range.y);
}
