#define KAKAN_LIGHTING 1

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

#ifdef LIT_BUMPS
// The directions of U and V follow from how they and the place change on the screen, so a mesh
// needs no tangents.
vec3 bumped(vec3 normal) {
    vec2 bump = texture2D(u_normal_map, v_texcoord).rg;
    bump = mix(bump * 2.0 - 1.0, bump, u_material.w);
    vec3 across = dFdx(v_place), down = dFdy(v_place) / kakan_largest(across);
    across /= kakan_largest(across);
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
    color *= vec4(mix(texel.rgb, kakan_from_srgb(texel.rgb), kakan_encoded.x * (1.0 - kakan_u_colors.x) * (1.0 - kakan_has_u_texture)), texel.a);
#endif
    // Cloth is seen from both sides.
    float side = gl_FrontFacing == (v_normal.w > 0.0) ? 1.0 : -1.0;
    vec3 amounts = clamp(u_material.xyz, 0.0, 1.0);
    kakan_Surface surface = kakan_surface(v_place, v_normal.xyz * side, kakan_decode(max(color.rgb, 0.0)), amounts.x, amounts.y);
    surface.subsurface = amounts.z;
#ifdef LIT_BUMPS
    surface.normal = bumped(surface.normal * side) * side;
#endif
    gl_FragColor = vec4(kakan_shade(surface), color.a);
}
