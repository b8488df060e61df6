// The level browser's shaders.

#ifndef BROWSER_SHADERS_HPP
#define BROWSER_SHADERS_HPP

// SHADOWS is 0 for none, 1 to compare depths by hand, and 2 to let a shadow sampler do it.
const char* const level_vertex = R"(
attribute vec3 a_position;
attribute vec3 a_normal;
varying vec3 v_normal;
varying vec3 v_color;
#if SHADOWS
uniform mat4 u_sun_view;
uniform mat4 u_sun_projection;
varying vec3 v_shadow;
#endif

void main() {
    v_normal = kakan_world_normal(a_normal);
    v_color = kakan_value().rgb;
#if SHADOWS
    // Y is up in clip space, but row 0 of a texture is its top one.
    v_shadow = (u_sun_projection * (u_sun_view * kakan_world(a_position))).xyz * vec3(0.5, -0.5, 0.5) + 0.5;
#endif
    gl_Position = kakan_clip(a_position);
}
)";

const char* const level_fragment = R"(
uniform vec3 u_sun;
varying vec3 v_normal;
varying vec3 v_color;

#if SHADOWS == 2
uniform sampler2DShadow u_shadow_map;

float tap(vec3 at) { return shadow2D(u_shadow_map, at).r; }
#elif SHADOWS == 1
uniform sampler2D u_shadow_map;

float passes(vec2 texel, float depth) {
    return step(depth, texture2D(u_shadow_map, (texel + 0.5) / SHADOW_SIZE).r);
}

// What a shadow sampler does: compare with the four nearest depths, and blend the answers.
float tap(vec3 at) {
    vec2 place = at.xy * SHADOW_SIZE - 0.5, texel = floor(place), part = place - texel;
    return mix(mix(passes(texel, at.z), passes(texel + vec2(1.0, 0.0), at.z), part.x),
               mix(passes(texel + vec2(0.0, 1.0), at.z), passes(texel + 1.0, at.z), part.x), part.y);
}
#endif

#if SHADOWS
varying vec3 v_shadow;

float sunshine() {
    vec3 by = vec3(0.7, -0.7, 0.0) / SHADOW_SIZE;
    return (tap(v_shadow + by.xxz) + tap(v_shadow + by.xyz)
          + tap(v_shadow + by.yxz) + tap(v_shadow + by.yyz)) / 4.0;
}
#else
float sunshine() { return 1.0; }
#endif

void main() {
    vec3 normal = normalize(v_normal);
    vec3 sky = vec3(0.50, 0.55, 0.68) * (0.9 + 0.1 * normal.y + 0.07 * normal.z);
    vec3 sun = vec3(0.90, 0.76, 0.52) * max(dot(normal, u_sun), 0.0);
    gl_FragColor = vec4(v_color * (sky + sun * sunshine()), 1.0);
}
)";

// The job's value is the corner and the size of a thumbnail in the atlas.
const char* const thumbnail_vertex = R"(
attribute vec3 a_position;
varying vec2 v_texcoord;

void main() {
    v_texcoord = kakan_value().xy + kakan_value().zw * a_position.xy;
    gl_Position = kakan_clip(a_position);
}
)";

const char* const thumbnail_fragment = R"(
uniform sampler2D u_atlas;
varying vec2 v_texcoord;

void main() { gl_FragColor = texture2D(u_atlas, v_texcoord); }
)";

#endif
