#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1
// The layers can take all of a device's samplers. Their normals then make way for the light's.
#if defined(TERRAIN_TEXTURES) && !defined(KAKAN_SPARING)
#define TERRAIN_BUMPS
#endif

#ifdef KAKAN_LIGHT
uniform vec4 u_material; // the metalness, the roughness and the subsurface
varying vec3 v_place;
#elif defined(TERRAIN_BAKED)
varying vec4 v_up;
#endif
uniform vec4 u_layer_colors[4]; // and how often the textures repeat
uniform vec4 u_layer_covers[4]; // how much it covers: by height, by slope, and in any case
#ifdef TERRAIN_TEXTURES
uniform sampler2D u_layer_texture0, u_layer_texture1, u_layer_texture2, u_layer_texture3;
#endif
#ifdef TERRAIN_BUMPS
uniform vec4 u_layer_bumps[4]; // the scale and the offset that make its normals signed
uniform sampler2D u_layer_normals0, u_layer_normals1, u_layer_normals2, u_layer_normals3;
varying vec4 v_east;
#endif

varying vec4 v_normal;
varying vec4 v_ground;
varying vec4 v_splat;
varying vec4 v_tint;

vec4 cover(vec4 under, vec4 layer, vec4 rule) {
    return mix(under, layer, smoothstep(0.0, 1.0, dot(rule.xyz, vec3(v_ground.zw, 1.0))));
}

#ifdef TERRAIN_TEXTURES
#define COLOR(at, picture) (u_layer_colors[at].rgb * texture2D(picture, v_ground.xy * u_layer_colors[at].w).rgb)
#define BUMP(at, picture) (texture2D(picture, v_ground.xy * u_layer_colors[at].w).rg * u_layer_bumps[at].x + u_layer_bumps[at].y)
#else
#define COLOR(at, picture) u_layer_colors[at].rgb
#endif

void main() {
    vec4 weights = cover(vec4(1.0, 0.0, 0.0, 0.0), vec4(0.0, 1.0, 0.0, 0.0), u_layer_covers[1]);
    weights = cover(weights, vec4(0.0, 0.0, 1.0, 0.0), u_layer_covers[2]);
    weights = cover(weights, vec4(0.0, 0.0, 0.0, 1.0), u_layer_covers[3]);
    float painted = dot(v_splat, vec4(1.0));
    weights = v_splat / max(painted, 1.0) + weights * max(1.0 - painted, 0.0);

    vec3 color = weights.x * COLOR(0, u_layer_texture0) + weights.y * COLOR(1, u_layer_texture1)
               + weights.z * COLOR(2, u_layer_texture2) + weights.w * COLOR(3, u_layer_texture3);
    vec3 normal = normalize(v_normal.xyz);
#ifdef TERRAIN_BUMPS
    vec2 bump = weights.x * BUMP(0, u_layer_normals0) + weights.y * BUMP(1, u_layer_normals1)
              + weights.z * BUMP(2, u_layer_normals2) + weights.w * BUMP(3, u_layer_normals3);
    vec3 south = normalize(cross(v_east.xyz, normal));
    normal = normalize(cross(normal, south) * bump.x + south * bump.y * v_east.w + normal * sqrt(max(1.0 - dot(bump, bump), 0.0)));
#endif
    color *= v_tint.rgb;
#ifdef KAKAN_LIGHT
    vec3 amounts = clamp(u_material.xyz, 0.0, 1.0);
    kakan_Surface surface = kakan_surface(v_place, v_normal.xyz, kakan_decode(color), amounts.x, amounts.y);
    surface.normal = normal;
    surface.subsurface = amounts.z;
    gl_FragColor = vec4(kakan_shade(surface), v_tint.a);
#else
    kakan_Daylight light = outdoor_light();
#ifdef TERRAIN_BAKED
    // On a sphere the sky is above each point, and the sun sets behind the planet.
    light.up = v_up.xyz;
    light.sun_color *= mix(1.0, smoothstep(-0.1, 0.05, dot(v_up.xyz, light.sun)), v_up.w);
#endif
    gl_FragColor = vec4(mix(color * kakan_matte(light, normal), u_fog_color.rgb, v_normal.w), v_tint.a);
#endif
}
