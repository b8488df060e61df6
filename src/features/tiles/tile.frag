uniform vec4 u_tile_sun;
uniform vec4 u_tile_tint;
uniform vec4 u_fog_color;

varying vec4 v_place;
varying vec4 v_normal;
varying vec4 v_pattern;
varying vec4 v_color;
KAKAN_FLAT varying vec4 v_masks;

const float TURN = 6.2831853;
const vec3 SUNLIGHT = vec3(0.80, 0.68, 0.50);
const vec3 SKYLIGHT = vec3(0.52, 0.55, 0.68);

vec3 sand(vec3 paint, vec3 normal) {
    float walls = kakan_mask_unpack(v_masks.zw);
    vec4 edges = kakan_mask_edges(walls), corners = kakan_mask_corners(walls);
    vec2 at = v_place.xy;

    // A block shades the sand if the way to the sun meets it. The masks know only the next tiles,
    // so no shadow is longer than one.
    vec2 reach = u_tile_sun.xz * (v_place.w / max(u_tile_sun.y, 0.05));
    reach *= min(1.0, 0.85 / max(max(abs(reach.x), abs(reach.y)), 0.01));
    float shadow = max(max(kakan_mask_cover(at + reach, 0.1, edges, corners), kakan_mask_cover(at + reach * 0.75, 0.09, edges, corners)),
                       max(kakan_mask_cover(at + reach * 0.5, 0.08, edges, corners), kakan_mask_cover(at + reach * 0.25, 0.07, edges, corners)));
    float occlusion = 1.0 - 0.62 * kakan_mask_cover(at, 0.45, edges, corners);

    vec2 spot = (v_pattern.xy + at) / 8.0;
    float ripple = sin(TURN * fract(dot(spot, vec2(19.0, 10.0))) + 5.0 * v_normal.w + 1.5 * sin(TURN * fract(dot(spot, vec2(-3.0, 7.0)))));
    vec3 color = paint * (0.93 + 0.09 * v_normal.w + 0.018 * ripple);
    return color * occlusion * (SKYLIGHT + SUNLIGHT * max(dot(normal, u_tile_sun.xyz), 0.0) * (1.0 - shadow));
}

// A top is bevelled along the edges where it does not connect.
vec3 top(vec3 paint) {
#ifdef TILE_ATLAS
    // The picture has edges of its own.
    return paint * (SKYLIGHT + SUNLIGHT * u_tile_sun.y);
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
    return color * (SKYLIGHT + SUNLIGHT * max(dot(normal, u_tile_sun.xyz), 0.0));
#endif
}

// Courses of masonry, darker toward the ground.
vec3 side(vec3 normal) {
    float course = v_place.w * 5.0;
    float along = (v_place.x + v_place.y) * 2.0 + 0.5 * floor(course);
    vec2 inset = 0.5 - abs(fract(vec2(along, course)) - 0.5);
    float mortar = smoothstep(0.0, 0.2, min(inset.x * 2.5, inset.y));
    float height = v_place.z / (v_place.z + v_place.w);
    vec3 color = v_color.rgb * (0.86 + 0.14 * mortar) * (0.70 + 0.30 * height);
    return color * (SKYLIGHT * 1.15 + SUNLIGHT * max(dot(normal, u_tile_sun.xyz), 0.0));
}

void main() {
#ifdef TILE_ATLAS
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
    vec4 color = paint;
#else
    vec3 normal = normalize(v_normal.xyz);
    vec4 color = vec4(1.0);
    if (v_pattern.w < 1.5) color.rgb = sand(paint.rgb, normal);
    else if (v_pattern.w < 2.5) color.rgb = top(paint.rgb);
    else color.rgb = side(normal);
#endif
    color *= u_tile_tint;
    gl_FragColor = vec4(mix(color.rgb, u_fog_color.rgb, v_color.w), color.a);
}
