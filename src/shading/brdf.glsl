// The BRDF of glTF 2.0's Appendix B: Lambert under a GGX lobe with height-correlated Smith visibility.
// It needs vectors.glsl. All directions have a length of 1, and point away from the surface.

struct Surface {
    vec3 normal;
    vec3 diffuse; // less what the specular lobe takes, straight on
    vec3 reflectance; // of the specular lobe, straight on
    float roughness;
};

// What the surface sends to the eye, of a light that makes a white Lambert surface that faces it 1.
vec3 reflect_light(Surface surface, vec3 light, vec3 eye) {
    vec3 halfway = direction(light + eye + vec3(0.0, 0.0, 1e-4));
    float nl = clamp(dot(surface.normal, light), 0.0, 1.0), nv = clamp(dot(surface.normal, eye), 1e-3, 1.0);
    float nh = clamp(dot(surface.normal, halfway), 0.0, 1.0);
    float alpha = max(surface.roughness * surface.roughness, 0.008), square = alpha * alpha;

    // The square of `off` is 1 - nh * nh, which half precision would round to nothing in a highlight.
    vec3 off = cross(surface.normal, halfway);
    float peak = alpha / max(dot(off, off) + square * nh * nh, square);
    float shadowing = nl * sqrt(square + nv * nv * (1.0 - square)) + nv * sqrt(square + nl * nl * (1.0 - square));
    float lobe = min(0.5 * nl / max(shadowing, 1e-4) * peak * peak, 16384.0);

    float grazing = schlick(clamp(dot(eye, halfway), 0.0, 1.0));
    return (1.0 - grazing) * surface.diffuse * nl + mix(surface.reflectance, vec3(1.0), grazing) * lobe;
}

// The share of light from all around that the specular lobe sends to the eye.
vec3 reflect_surroundings(Surface surface, vec3 eye) {
    vec3 grazing = max(vec3(1.0 - surface.roughness), surface.reflectance);
    return mix(surface.reflectance, grazing, schlick(clamp(dot(surface.normal, eye), 0.0, 1.0)));
}
