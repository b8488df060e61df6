uniform vec4 kakan_pbr_kind; // 1 if unlit, 1 if its file has no normals, 1 if blended; the cutoff
uniform vec4 u_fog_color;
uniform float kakan_u_target_encodes;

#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
#define PBR_BASE_MAP
uniform sampler2D u_texture;
uniform float kakan_blended_color_u_texture, kakan_linear_u_texture;
#endif

#ifdef PBR_LIT
uniform vec4 kakan_pbr_surface; // the metalness, the roughness, the scale of normals and the strength of occlusion
uniform vec4 kakan_pbr_specular; // w: 1 if this colour and a glossiness stand in for the metalness
uniform vec4 kakan_pbr_emissive; // w: 1 if it has two sides
uniform vec4 kakan_u_eye;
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
    vec3 across = dFdx(v_eye.xyz), down = dFdy(v_eye.xyz);
    vec3 plane = cross(across / max(length(across), 1e-18), down / max(length(down), 1e-18));
    if (kakan_pbr_kind.y > 0.5 && dot(plane, plane) > 1e-12) return normalize(plane) * (dot(plane, eye) < 0.0 ? -side : side);
#endif
    return direction(v_normal.xyz);
}

Surface surface_of(vec3 base, vec3 eye) {
    float side = kakan_pbr_emissive.w < 0.5 || gl_FrontFacing == (v_texcoord.w > 0.0) ? 1.0 : -1.0;
    vec3 normal = front_normal(eye, side);
#ifdef PBR_NORMAL_MAP
    vec3 bump = texture2D(kakan_pbr_normal_map, TEXCOORD(1)).rgb * 2.0 - 1.0;
    // A map of two channels has no blue.
    if (bump.z < -0.99) bump.z = sqrt(max(1.0 - dot(bump.xy, bump.xy), 0.0));
    bump.xy *= kakan_pbr_surface.z;
    vec3 tangent = v_tangent.xyz / max(length(v_tangent.xyz), 1e-3);
    normal = direction(tangent * bump.x + cross(normal, tangent) * (v_tangent.w * bump.y) + normal * bump.z);
#endif
    normal *= side;

    vec4 texel = vec4(1.0);
#ifdef PBR_SURFACE_MAP
    texel = texture2D(kakan_pbr_surface_map, TEXCOORD(0));
#endif
    if (kakan_pbr_specular.w > 0.5) {
        vec3 specular = kakan_pbr_specular.rgb * from_srgb(texel.rgb);
        return Surface(normal, base * (1.0 - largest(specular)), specular, 1.0 - (1.0 - kakan_pbr_surface.y) * texel.a);
    }
    float metalness = kakan_pbr_surface.x * texel.b;
    return Surface(normal, base * (0.96 - 0.96 * metalness), mix(vec3(0.04), base, metalness), kakan_pbr_surface.y * texel.g);
}

vec3 surroundings(vec3 toward) {
    vec3 sky = mix(DAYLIGHT_SKY, u_light[2].rgb, kakan_has_u_light);
    vec3 ground = mix(DAYLIGHT_GROUND, u_light[3].rgb, kakan_has_u_light);
    return mix(ground, sky, 0.5 + 0.5 * dot(toward, vec3(v_normal.w, v_eye.w, v_sun.w)));
}

vec3 lit(vec3 base) {
    vec3 eye = direction(kakan_u_eye.w > 0.5 ? v_eye.xyz : kakan_u_eye.xyz);
    Surface surface = surface_of(base, eye);
    vec3 mirrored = mix(reflect(-eye, surface.normal), surface.normal, surface.roughness);
    vec3 shine = reflect_surroundings(surface, eye);
    vec3 around = surface.diffuse * surroundings(surface.normal) + shine * surroundings(mirrored);
#ifdef PBR_OCCLUSION_MAP
    around *= mix(1.0, texture2D(kakan_pbr_occlusion_map, TEXCOORD(2)).r, kakan_pbr_surface.w);
#endif
    vec3 emitted = kakan_pbr_emissive.rgb;
#ifdef PBR_EMISSIVE_MAP
    vec3 glow = texture2D(kakan_pbr_emissive_map, TEXCOORD(3)).rgb;
    emitted *= mix(from_srgb(glow), glow, kakan_linear_kakan_pbr_emissive_map);
#endif
    vec3 sun = mix(DAYLIGHT_SUN_COLOR, u_light[1].rgb, kakan_has_u_light);
    return reflect_light(surface, v_sun.xyz, eye) * sun + around + emitted;
}
#endif

void main() {
    vec4 color = v_color;
#ifdef PBR_BASE_MAP
    vec4 texel = kakan_straight(texture2D(u_texture, v_texcoord.xy), kakan_blended_color_u_texture);
    color *= vec4(mix(from_srgb(texel.rgb), texel.rgb, kakan_linear_u_texture), texel.a);
#endif
#ifdef PBR_LIT
    if (kakan_pbr_kind.x + kakan_pbr_kind.y * (1.0 - kakan_has_u_light) < 0.5) color.rgb = lit(color.rgb);
#endif
    float job_alpha = abs(v_texcoord.w) - 1.0;
#ifdef PBR_MASKED
    if (color.a < kakan_pbr_kind.w * job_alpha) discard;
#endif
    color.a = mix(job_alpha, color.a, kakan_pbr_kind.z);
    // The fog's colour is the host's, and so is encoded unless the light says that colours are linear.
    bool is_linear = u_light[0].w * kakan_has_u_light > 0.5;
    if (!is_linear) color.rgb = to_srgb(color.rgb);
    color.rgb = mix(color.rgb, u_fog_color.rgb, v_texcoord.z);
    if (!is_linear && kakan_u_target_encodes > 0.5) color.rgb = from_srgb(color.rgb);
    gl_FragColor = color;
}
