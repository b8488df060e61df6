// A panorama has +Y along its top edge, and +X in its middle. +Z is a quarter to the right of that.
vec2 kakan_panorama_place(vec3 toward) {
    return vec2(0.5 + atan(toward.z, toward.x + 1e-7) / 6.2831853, acos(clamp(toward.y, -1.0, 1.0)) / 3.1415927);
}

vec3 kakan_panorama_direction(vec2 at) {
    float around = (at.x - 0.5) * 6.2831853, down = at.y * 3.1415927;
    return vec3(cos(around) * sin(down), cos(down), sin(around) * sin(down));
}

// Blurred skies hold the square root of their light, times alpha, so that four bytes can hold up to 64.
vec3 kakan_unpack_sky(vec4 texel) {
    vec3 root = texel.rgb * texel.a * 8.0;
    return root * root;
}
