// The diffuse, subsurface and specular terms of Burley's "Physically Based Shading at Disney" (2012).

uniform vec4 u_light[4];
uniform vec4 u_material; // the metalness, the roughness, the subsurface, and 1 if the normals are signed
#ifdef KAKAN_HAS_TEXCOORD
varying vec2 v_texcoord;
#ifdef KAKAN_HAS_TEXTURE
uniform sampler2D u_texture;
uniform float kakan_blended_color_u_texture, kakan_has_u_texture;
uniform vec4 kakan_encoded; // x: 1 if the visual's own colours are sRGB, whatever the light says
#endif
#if defined(LIT_NORMALS) && (__VERSION__ > 100 || defined(GL_OES_standard_derivatives))
#define LIT_BUMPS
uniform sampler2D u_normal_map;
#endif
#endif

varying vec4 v_color;
varying vec4 v_normal;
varying vec3 v_place;
varying vec3 v_eye;
varying vec4 v_sun;

float smith(float cosine, float alpha) {
    return 1.0 / (cosine + sqrt(alpha * alpha + cosine * cosine * (1.0 - alpha * alpha)));
}

#ifdef LIT_BUMPS
// The directions of U and V follow from how they and the place change on the screen, so a mesh
// needs no tangents.
vec3 bumped(vec3 normal) {
    vec2 bump = texture2D(u_normal_map, v_texcoord).rg;
    bump = mix(bump * 2.0 - 1.0, bump, u_material.w);
    vec3 across = dFdx(v_place), down = dFdy(v_place) / largest(across);
    across /= largest(across);
    vec3 a = cross(down, normal), b = cross(normal, across);
    vec2 da = dFdx(v_texcoord) * 64.0, db = dFdy(v_texcoord) * 64.0;
    vec3 u = a * da.x + b * db.x, v = a * da.y + b * db.y;
    if (dot(u, u) * dot(v, v) == 0.0) return normal;
    vec3 lean = (normalize(u) * bump.x - normalize(v) * bump.y) * sign(dot(across, a));
    return normalize(lean + normal * sqrt(max(1.0 - dot(bump, bump), 0.0)));
}
#endif

void main() {
    vec4 color = v_color;
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
    vec4 texel = kakan_straight(texture2D(u_texture, v_texcoord), kakan_blended_color_u_texture);
    color *= vec4(mix(texel.rgb, from_srgb(texel.rgb), kakan_encoded.x * u_light[0].w * (1.0 - kakan_has_u_texture)), texel.a);
#endif
    float gamma = mix(2.2, 1.0, u_light[0].w);
    vec3 base = pow(max(color.rgb, 0.0), vec3(gamma)), eye = direction(v_eye), normal = normalize(v_normal.xyz);
#ifdef LIT_BUMPS
    normal = bumped(normal);
#endif
    // Cloth is seen from both sides.
    float side = gl_FrontFacing == (v_sun.w > 0.0) ? 1.0 : -1.0;
    normal *= side;
    vec3 amounts = clamp(u_material.xyz, 0.0, 1.0), halfway = direction(v_sun.xyz + eye + vec3(0.0, 0.0, 1e-4));
    float nl = clamp(dot(normal, v_sun.xyz), 0.0, 1.0), nv = clamp(dot(normal, eye), 1e-3, 1.0);
    float nh = clamp(dot(normal, halfway), 0.0, 1.0), lh = clamp(dot(v_sun.xyz, halfway), 0.0, 1.0);

    float fl = schlick(nl), fv = schlick(nv), retro = lh * lh * amounts.y;
    float diffuse = mix(1.0, 0.5 + 2.0 * retro, fl) * mix(1.0, 0.5 + 2.0 * retro, fv);
    float under = 1.25 * (mix(1.0, retro, fl) * mix(1.0, retro, fv) * (1.0 / (nl + nv) - 0.5) + 0.5);

    // The square of `off` is 1 - nh * nh, which half precision would round to nothing in a highlight.
    vec3 off = cross(normal, halfway);
    float alpha = max(amounts.y * amounts.y, 0.01);
    float peak = alpha / max(dot(off, off) + alpha * alpha * nh * nh, alpha * alpha);
    vec3 shine = mix(vec3(0.04), base, amounts.x), matte = base * (1.0 - amounts.x);
    vec3 specular = mix(shine, vec3(1.0), schlick(lh)) * (smith(nl, alpha) * nl) * smith(nv, alpha) * peak * peak;

    vec3 around = mix(u_light[3].rgb, u_light[2].rgb, 0.5 + 0.5 * v_normal.w * side);
    vec3 light = (matte * mix(diffuse, under, amounts.z) * nl + min(specular, 16384.0)) * u_light[1].rgb + (matte + shine) * around;
    gl_FragColor = vec4(pow(max(light, 0.0), vec3(1.0 / gamma)), color.a);
}
