uniform vec4 u_world_sun;

vec3 daylight(vec3 normal) {
    return vec3(0.36, 0.40, 0.48) * (0.75 + 0.25 * normal.y) + vec3(0.92, 0.84, 0.70) * max(dot(normal, u_world_sun.xyz), 0.0);
}
