// Looks places up in the shadow map, which frame/lighting/shadow_layout.rs lays out.

#ifdef KAKAN_SHADOWS
// 0 and 1: the sun's X and Y axes, with the bias and the X of the first lamp's square.
// 2: the plane of the sun's depths. 3: the size of a texel, and the side of a cascade in texels.
// 4: a plane that falls from 1 to 0 as the sun's shadows fade with the distance.
uniform vec4 kakan_u_shadow_map[5];
uniform vec4 kakan_u_cascades[4]; // the middle, 1 / the half side, and the size of a texel in the world

// Both forms weigh three texels by three alike. `at` is in texels.
#if __VERSION__ > 120
uniform sampler2DShadow kakan_u_shadows;

float kakan_filter_shadow(vec2 at, float depth) {
    float lit = 0.0;
    for (int tap = 0; tap < 4; tap++) {
        vec2 corner = vec2(tap & 1, tap >> 1) - 0.5;
        lit += textureLod(kakan_u_shadows, vec3((at + corner) * kakan_u_shadow_map[3].xy, depth), 0.0);
    }
    return lit / 4.0;
}
#else
uniform sampler2D kakan_u_shadows; // of depths in three bytes

float kakan_shadow_texel(vec2 at, float depth) {
    vec3 bytes = texture2D(kakan_u_shadows, at * kakan_u_shadow_map[3].xy).rgb;
    return step(depth, dot(bytes, vec3(1.0, 1.0 / 255.0, 1.0 / 65025.0)));
}

float kakan_shadow_row(vec2 at, float depth, float right) {
    float before = kakan_shadow_texel(at - vec2(1.0, 0.0), depth), after = kakan_shadow_texel(at + vec2(1.0, 0.0), depth);
    return kakan_shadow_texel(at, depth) + mix(before, after, right);
}

float kakan_filter_shadow(vec2 at, float depth) {
    vec2 middle = floor(at) + 0.5, within = at - floor(at);
    float above = kakan_shadow_row(middle - vec2(0.0, 1.0), depth, within.x);
    float below = kakan_shadow_row(middle + vec2(0.0, 1.0), depth, within.x);
    return (kakan_shadow_row(middle, depth, within.x) + mix(above, below, within.y)) / 4.0;
}
#endif

// How far to lift a place off its surface, for each unit of a texel's size. The filter reaches two texels,
// over which a surface that the light grazes rises past its own depth.
vec3 kakan_shadow_lift(vec3 normal, vec3 light) {
    float facing = dot(normal, light);
    float sine = sqrt(max(1.0 - facing * facing, 0.0));
    return normal * ((facing < 0.0 ? -1.0 : 1.0) * (0.25 + 1.75 * sine) * kakan_u_shadow_map[0].w);
}

vec2 kakan_across_sun(vec3 place) {
    return vec2(dot(kakan_u_shadow_map[0].xyz, place), dot(kakan_u_shadow_map[1].xyz, place));
}

float kakan_cascade_shadow(vec4 cascade, float index, vec3 place, vec3 lift) {
    place += lift * cascade.w;
    vec2 within = (kakan_across_sun(place) - cascade.xy) * cascade.z;
    vec2 corner = vec2(floor(index / 2.0), mod(index, 2.0));
    float side = kakan_u_shadow_map[3].z;
    vec2 at = corner * side + clamp((0.5 + vec2(0.5, -0.5) * within) * side, 1.5, side - 1.5);
    return kakan_filter_shadow(at, dot(kakan_u_shadow_map[2], vec4(place, 1.0)));
}

// The finest cascade that has the place decides. Toward its rim it gives way to the next, or to full light.
float kakan_shadow_of_sun(vec3 place, vec3 normal, vec3 sun) {
    float strength = min(dot(kakan_u_shadow_map[4], vec4(place, 1.0)), 1.0);
    if (strength <= 0.0) return 1.0;
    vec2 across = kakan_across_sun(place);
    vec4 first = vec4(0.0), second = vec4(0.0);
    vec2 indices = vec2(0.0), shares = vec2(0.0);
    for (int index = 3; index >= 0; index--) {
        vec4 cascade = kakan_u_cascades[index];
        vec2 off = abs(across - cascade.xy) * cascade.z;
        float share = clamp((0.98 - max(off.x, off.y)) * 10.0, 0.0, 1.0);
        if (share > 0.0 && cascade.z > 0.0) {
            second = first;
            first = cascade;
            indices = vec2(float(index), indices.x);
            shares = vec2(share, shares.x);
        }
    }
    if (shares.x == 0.0) return 1.0;
    vec3 lift = kakan_shadow_lift(normal, sun);
    float outer = 1.0;
    if (shares.x < 1.0 && shares.y > 0.0) outer = mix(1.0, kakan_cascade_shadow(second, indices.y, place, lift), shares.y);
    return mix(1.0, mix(outer, kakan_cascade_shadow(first, indices.x, place, lift), shares.x), strength);
}

// `from_lamp` leads to the place. `right` is the X axis of the lamp's square, over the tangent of its half
// angle, and in w its number.
float kakan_shadow_of_lamp(vec3 from_lamp, vec3 normal, vec3 axis, vec4 right, float inverse_range) {
    float side = floor(kakan_u_shadow_map[3].z / 2.0);
    float texel = 2.0 * dot(from_lamp, axis) / (length(right.xyz) * side);
    from_lamp += kakan_shadow_lift(normal, -normalize(from_lamp)) * texel;
    float along = max(dot(from_lamp, axis), 1e-9);
    vec2 within = vec2(dot(from_lamp, right.xyz), dot(from_lamp, cross(right.xyz, axis))) / along;
    if (max(abs(within.x), abs(within.y)) > 1.0) return 1.0;
    vec2 corner = vec2(kakan_u_shadow_map[1].w + floor(right.w / 4.0) * side, mod(right.w, 4.0) * side);
    vec2 at = corner + clamp((0.5 + vec2(0.5, -0.5) * within) * side, 1.5, side - 1.5);
    // The near plane is at 1 / 256 of the range.
    return kakan_filter_shadow(at, (256.0 - 1.0 / (along * inverse_range)) / 255.0);
}
#endif
