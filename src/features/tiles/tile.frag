#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1

uniform vec4 u_tile_tint;
#ifdef KAKAN_LIGHT
uniform mat3 kakan_u_normal_matrix; // from the map's axes to the world's
varying vec3 v_lit_place;
#ifdef KAKAN_OPTION_0
uniform vec4 u_material; // of the lit material: the metalness, the roughness and the subsurface
#else
const vec4 u_material = vec4(0.0, 1.0, 0.0, 0.0);
#endif
#else
uniform vec4 u_tile_sun;
#endif

varying vec4 v_place;
varying vec4 v_normal;
varying vec4 v_pattern;
varying vec4 v_color;
KAKAN_FLAT varying vec4 v_masks;

const float TURN = 6.2831853;

// A point of a tile, in the map's axes.
struct Spot {
    vec3 color;
    vec3 normal;
    float sky_share;
    float sun_share;
};

// A block shades the sand if the way to the sun meets it. The masks know only the next tiles,
// so no shadow is longer than one.
float mask_shadow(vec2 at, vec4 edges, vec4 corners) {
#ifdef KAKAN_LIGHT
    vec3 sun = kakan_direction(kakan_daylight().sun * kakan_u_normal_matrix + vec3(0.0, 1e-4, 0.0));
#else
    vec3 sun = u_tile_sun.xyz;
#endif
    vec2 reach = sun.xz * (v_place.w / max(sun.y, 0.05));
    reach *= min(1.0, 0.85 / max(max(abs(reach.x), abs(reach.y)), 0.01));
    return max(max(kakan_mask_cover(at + reach, 0.1, edges, corners), kakan_mask_cover(at + reach * 0.75, 0.09, edges, corners)),
               max(kakan_mask_cover(at + reach * 0.5, 0.08, edges, corners), kakan_mask_cover(at + reach * 0.25, 0.07, edges, corners)));
}

Spot sand(vec3 paint, vec3 normal) {
    float walls = kakan_mask_unpack(v_masks.zw);
    vec4 edges = kakan_mask_edges(walls), corners = kakan_mask_corners(walls);
    vec2 at = v_place.xy;

    float sun_share = 1.0;
#ifndef KAKAN_SUN_SHADOWS
    sun_share -= mask_shadow(at, edges, corners);
#endif
    float occlusion = 1.0 - 0.62 * kakan_mask_cover(at, 0.45, edges, corners);

    vec2 spot = (v_pattern.xy + at) / 8.0;
    float ripple = sin(TURN * fract(dot(spot, vec2(19.0, 10.0))) + 5.0 * v_normal.w + 1.5 * sin(TURN * fract(dot(spot, vec2(-3.0, 7.0)))));
    vec3 color = paint * (0.93 + 0.09 * v_normal.w + 0.018 * ripple);
    return Spot(color * occlusion, normal, 1.0, sun_share);
}

// A top is bevelled along the edges where it does not connect.
Spot top(vec3 paint) {
#ifdef TILE_ATLAS
    // The picture has edges of its own.
    return Spot(paint, vec3(0.0, 1.0, 0.0), 1.0, 1.0);
#else
    float connected = kakan_mask_unpack(v_masks.xy);
    vec4 edges = 1.0 - kakan_mask_edges(connected), corners = 1.0 - kakan_mask_corners(connected);
    vec2 at = v_place.xy;
    vec2 step_x = vec2(0.06, 0.0), step_z = vec2(0.0, 0.06);
    vec2 slope = vec2(kakan_mask_cover(at + step_x, 0.1, edges, corners) - kakan_mask_cover(at - step_x, 0.1, edges, corners),
                      kakan_mask_cover(at + step_z, 0.1, edges, corners) - kakan_mask_cover(at - step_z, 0.1, edges, corners));
    vec3 normal = normalize(vec3(slope.x, 1.1, slope.y));

    vec2 inset = min(at, 1.0 - at);
    float joint = smoothstep(0.0, 0.07, min(inset.x, inset.y));
    vec3 color = paint * (0.95 + 0.08 * v_pattern.z) * (0.93 + 0.07 * joint);
    return Spot(color, normal, 1.0, 1.0);
#endif
}

// Courses of masonry, darker toward the ground.
Spot side(vec3 normal) {
    float course = v_place.w * 5.0;
    float along = (v_place.x + v_place.y) * 2.0 + 0.5 * floor(course);
    vec2 inset = 0.5 - abs(fract(vec2(along, course)) - 0.5);
    float mortar = smoothstep(0.0, 0.2, min(inset.x * 2.5, inset.y));
    float height = v_place.z / (v_place.z + v_place.w);
    vec3 color = v_color.rgb * (0.86 + 0.14 * mortar) * (0.70 + 0.30 * height);
    return Spot(color, normal, 1.15, 1.0);
}

vec3 shade(Spot spot) {
#ifdef KAKAN_LIGHT
    vec3 amounts = clamp(u_material.xyz, 0.0, 1.0), color = kakan_decode(spot.color * u_tile_tint.rgb);
    kakan_Surface surface = kakan_surface(v_lit_place, kakan_u_normal_matrix * spot.normal, color, amounts.x, amounts.y);
    surface.plain_normal = kakan_direction(kakan_u_normal_matrix * v_normal.xyz);
    surface.subsurface = amounts.z;
    surface.sky_share = min(spot.sky_share, 1.0);
    surface.sun_share = spot.sun_share;
    return kakan_shade(surface);
#else
    // These values work on sRGB colours as they are.
    vec3 sky = vec3(0.52, 0.55, 0.68) * spot.sky_share, sun = vec3(0.80, 0.68, 0.50) * spot.sun_share;
    kakan_Daylight daylight = kakan_Daylight(u_tile_sun.xyz, sun, sky, sky, vec3(0.0, 1.0, 0.0));
    return spot.color * u_tile_tint.rgb * kakan_matte(daylight, spot.normal);
#endif
}

void main() {
#if defined(TILE_ATLAS) && (defined(TILE_FLAT) || !defined(KAKAN_CASTING))
    vec4 paint = cell_texel();
    if (v_texcoord.z < 0.5) paint = vec4(v_color.rgb, 1.0);
#else
    vec4 paint = vec4(v_color.rgb, 1.0);
#endif
#ifdef TILE_FLAT
#ifdef TILE_ATLAS
    // What cannot be seen must hide nothing, neither with blending off nor in the depth buffer.
    if (paint.a < 0.5 / 255.0) discard;
#endif
    vec4 color = paint * u_tile_tint;
#ifdef KAKAN_LIGHT
    color.rgb = kakan_finish(kakan_decode(color.rgb), v_lit_place);
#endif
#else
    vec3 normal = normalize(v_normal.xyz);
    Spot spot;
    if (v_pattern.w < 1.5) spot = sand(paint.rgb, normal);
    else if (v_pattern.w < 2.5) spot = top(paint.rgb);
    else spot = side(normal);
    vec4 color = vec4(shade(spot), u_tile_tint.a);
#endif
#ifndef KAKAN_LIGHT
    color.rgb = mix(color.rgb, u_fog_color.rgb, v_color.w);
#endif
    gl_FragColor = color;
}
