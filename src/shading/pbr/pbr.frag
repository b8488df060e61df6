uniform vec4 kakan_pbr_kind; // 1 if unlit, 1 if its file has no normals, 1 if blended; the cutoff

#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE) && (defined(PBR_MASKED) || !defined(KAKAN_CASTING))
#define PBR_BASE_MAP
uniform sampler2D u_texture;
uniform float kakan_blended_color_u_texture, kakan_linear_u_texture;
#endif

#ifdef PBR_LIT
uniform vec4 kakan_pbr_surface; // the metalness, the roughness, the scale of normals and the strength of occlusion
uniform vec4 kakan_pbr_specular; // w: 1 if this colour and a glossiness stand in for the metalness
uniform vec4 kakan_pbr_emissive; // w: 1 if it has two sides
#ifdef PBR_SURFACE_MAP
uniform sampler2D kakan_pbr_surface_map;
#endif
#ifdef PBR_NORMAL_MAP
uniform sampler2D kakan_pbr_normal_map;
#endif
#ifdef PBR_OCCLUSION_MAP
uniform sampler2D kakan_pbr_occlusion_map;
#endif
#ifdef PBR_EMISSIVE_MAP
uniform sampler2D kakan_pbr_emissive_map;
uniform float kakan_linear_kakan_pbr_emissive_map;
#endif

#ifdef PBR_MORE_TEXCOORDS
uniform vec4 kakan_pbr_sets; // which coordinates each of those four maps has

vec2 texcoord_of(float set) {
    vec2 found = set < 0.5 ? v_texcoord.xy : set < 1.5 ? v_texcoords12.xy : v_texcoords12.zw;
#ifdef PBR_ALL_TEXCOORDS
    found = set < 2.5 ? found : set < 3.5 ? v_texcoords34.xy : v_texcoords34.zw;
#endif
    return found;
}
#define TEXCOORD(map) texcoord_of(kakan_pbr_sets[map])
#else
#define TEXCOORD(map) v_texcoord.xy
#endif

// Of the triangle's front. Skinning bends the flat normals that a mesh was given for those that its file lacks.
vec3 front_normal(vec3 eye, float side) {
#if __VERSION__ > 100 || (defined(GL_OES_standard_derivatives) && defined(GL_FRAGMENT_PRECISION_HIGH))
    vec3 across = dFdx(v_place), down = dFdy(v_place);
    vec3 plane = cross(across / max(length(across), 1e-18), down / max(length(down), 1e-18));
    if (kakan_pbr_kind.y > 0.5 && dot(plane, plane) > 1e-12) return normalize(plane) * (dot(plane, eye) < 0.0 ? -side : side);
#endif
    return kakan_direction(v_normal);
}

kakan_Surface surface_of(vec3 base) {
    float side = kakan_pbr_emissive.w < 0.5 || gl_FrontFacing == (v_texcoord.w > 0.0) ? 1.0 : -1.0;
    vec3 plain_normal = front_normal(kakan_to_eye(v_place), side), normal = plain_normal;
#ifdef PBR_NORMAL_MAP
    vec3 bump = texture2D(kakan_pbr_normal_map, TEXCOORD(1)).rgb * 2.0 - 1.0;
    // A map of two channels has no blue.
    if (bump.z < -0.99) bump.z = sqrt(max(1.0 - dot(bump.xy, bump.xy), 0.0));
    bump.xy *= kakan_pbr_surface.z;
    vec3 tangent = v_tangent.xyz / max(length(v_tangent.xyz), 1e-3);
    normal = kakan_direction(tangent * bump.x + cross(normal, tangent) * (v_tangent.w * bump.y) + normal * bump.z);
#endif

    vec4 texel = vec4(1.0);
#ifdef PBR_SURFACE_MAP
    texel = texture2D(kakan_pbr_surface_map, TEXCOORD(0));
#endif
    kakan_Surface surface = kakan_surface(v_place, normal * side, base, kakan_pbr_surface.x * texel.b, kakan_pbr_surface.y * texel.g);
    surface.plain_normal = plain_normal;
    if (kakan_pbr_specular.w > 0.5) {
        surface.reflectance = kakan_pbr_specular.rgb * kakan_from_srgb(texel.rgb);
        surface.diffuse = base * (1.0 - kakan_largest(surface.reflectance));
        surface.roughness = 1.0 - (1.0 - kakan_pbr_surface.y) * texel.a;
    }
#ifdef PBR_OCCLUSION_MAP
    surface.sky_share = mix(1.0, texture2D(kakan_pbr_occlusion_map, TEXCOORD(2)).r, kakan_pbr_surface.w);
#endif
    return surface;
}

#ifdef KAKAN_LIGHT
const float has_light = 1.0;
kakan_Daylight daylight() { return kakan_daylight(); }
#else
uniform vec4 u_world_sun;
uniform float kakan_has_u_world_sun;
#define has_light kakan_has_u_world_sun

// In a world, the linear light that matches what the look gives its other pieces.
kakan_Daylight daylight() {
    if (has_light < 0.5) return kakan_daylight();
    vec3 sky = vec3(0.105, 0.133, 0.2);
    return kakan_Daylight(u_world_sun.xyz, vec3(1.3, 1.2, 1.0), sky, sky * 0.22, vec3(0.0, 1.0, 0.0));
}
#endif

vec3 lit(vec3 base) {
    vec3 emitted = kakan_pbr_emissive.rgb;
#ifdef PBR_EMISSIVE_MAP
    vec3 glow = texture2D(kakan_pbr_emissive_map, TEXCOORD(3)).rgb;
    emitted *= mix(kakan_from_srgb(glow), glow, kakan_linear_kakan_pbr_emissive_map);
#endif
    return kakan_light_under(daylight(), surface_of(base)) + emitted;
}
#endif

void main() {
    vec4 color = v_color;
#ifdef PBR_BASE_MAP
    vec4 texel = kakan_straight(texture2D(u_texture, v_texcoord.xy), kakan_blended_color_u_texture);
    color *= vec4(mix(kakan_from_srgb(texel.rgb), texel.rgb, kakan_linear_u_texture), texel.a);
#endif
#ifdef PBR_LIT
    if (kakan_pbr_kind.x + kakan_pbr_kind.y * (1.0 - has_light) < 0.5) color.rgb = lit(color.rgb);
#endif
    float job_alpha = abs(v_texcoord.w) - 1.0;
#ifdef PBR_MASKED
    if (color.a < kakan_pbr_kind.w * job_alpha) discard;
#endif
    color.a = mix(job_alpha, color.a, kakan_pbr_kind.z);
    color.rgb = kakan_finish(color.rgb, v_place);
#ifndef KAKAN_LIGHT
    color.rgb = mix(color.rgb, kakan_u_colors.y > 0.5 ? u_fog_color.rgb : kakan_from_srgb(u_fog_color.rgb), v_texcoord.z);
#endif
    gl_FragColor = color;
}
