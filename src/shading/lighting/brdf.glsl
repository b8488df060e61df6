// The BRDF of glTF 2.0's Appendix B: Lambert under a GGX lobe with height-correlated Smith visibility.
// Its subsurface term is that of Burley's "Physically Based Shading at Disney" (2012).
// All directions have a length of 1, and point away from the surface.

struct kakan_Surface {
    vec3 place;
    vec3 normal;
    vec3 plain_normal; // before any bumps, for shadows
    vec3 diffuse; // less what the specular lobe takes, straight on
    vec3 reflectance; // of the specular lobe, straight on
    float roughness;
    float subsurface;
    float sky_share; // how much of the sky's light reaches it
    float sun_share;
};

// The colour is linear.
kakan_Surface kakan_surface(vec3 place, vec3 normal, vec3 color, float metalness, float roughness) {
    vec3 unit = kakan_direction(normal);
    vec3 diffuse = color * (0.96 - 0.96 * metalness), reflectance = mix(vec3(0.04), color, metalness);
    return kakan_Surface(place, unit, unit, diffuse, reflectance, roughness, 0.0, 1.0, 1.0);
}

float kakan_schlick(float cosine) {
    float rest = 1.0 - cosine;
    return rest * rest * rest * rest * rest;
}

// What the surface sends to the eye, of a light that makes a white Lambert surface that faces it 1.
vec3 kakan_reflect_light(kakan_Surface surface, vec3 light, vec3 eye) {
    vec3 halfway = kakan_direction(light + eye + vec3(0.0, 0.0, 1e-4));
    float nl = clamp(dot(surface.normal, light), 0.0, 1.0), nv = clamp(dot(surface.normal, eye), 1e-3, 1.0);
    float nh = clamp(dot(surface.normal, halfway), 0.0, 1.0), vh = clamp(dot(eye, halfway), 0.0, 1.0);
    float alpha = max(surface.roughness * surface.roughness, 0.008), square = alpha * alpha;

    // The square of `off` is 1 - nh * nh, which half precision would round to nothing in a highlight.
    vec3 off = cross(surface.normal, halfway);
    float peak = alpha / max(dot(off, off) + square * nh * nh, square);
    float shadowing = nl * sqrt(square + nv * nv * (1.0 - square)) + nv * sqrt(square + nl * nl * (1.0 - square));
    float lobe = min(0.5 * nl / max(shadowing, 1e-4) * peak * peak, 16384.0);

    float grazing = kakan_schlick(vh), diffuse = 1.0 - grazing;
    if (surface.subsurface > 0.0) {
        float retro = vh * vh * surface.roughness;
        float flattening = mix(1.0, retro, kakan_schlick(nl)) * mix(1.0, retro, kakan_schlick(nv));
        diffuse *= mix(1.0, 1.25 * (flattening * (1.0 / (nl + nv) - 0.5) + 0.5), surface.subsurface);
    }
    return diffuse * surface.diffuse * nl + mix(surface.reflectance, vec3(1.0), grazing) * lobe;
}

// What the surface sends to the eye, of the light from all around: `spread` as its normal sees that, and
// `mirrored` as its lobe does. The diffuse part loses what the lobe gains, so white stays white in even light.
vec3 kakan_reflect_surroundings(kakan_Surface surface, vec3 spread, vec3 mirrored, vec3 eye) {
    float grazing = kakan_schlick(clamp(dot(surface.normal, eye), 0.0, 1.0));
    vec3 shine = mix(surface.reflectance, max(vec3(1.0 - surface.roughness), surface.reflectance), grazing);
    return surface.diffuse * (1.0 - shine) / max(1.0 - surface.reflectance, 1e-3) * spread + shine * mirrored;
}
