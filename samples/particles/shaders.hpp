// The shaders of kakan-particles.

#ifndef PARTICLES_SHADERS_HPP
#define PARTICLES_SHADERS_HPP

const char* const stars_glsl = R"(
layout(local_size_x = 128) in;

struct Star {
    vec3 position;
    // Radians a second.
    float pace;
    vec3 velocity;
    // Red, green and blue: whole numbers from 0 to 15.
    uint light;
};
buffer Stars { Star stars[]; };
)";

// Each star circles on an ellipse, and a larger ellipse is turned further. Arms stand where the ellipses
// crowd.
const char* const scatter_compute = R"(
#include "stars.glsl"

uint seed;

float chance() {
    seed = seed * 747796405u + 2891336453u;
    uint bits = ((seed >> ((seed >> 28) + 4u)) ^ seed) * 277803737u;
    return (float((bits ^ (bits >> 22)) >> 9) + 0.5) / 8388608.0;
}

float bell() { return chance() + chance() + chance() - 1.5; }

void main() {
    uint own = gl_GlobalInvocationID.x;
    if (own >= uint(stars.length())) return;
    seed = own * 2654435761u;
    bool is_old = chance() < 0.22;
    float radius = is_old ? -0.07 * log(chance() * chance()) : 0.12 + 0.8 * sqrt(chance()) * (0.8 + 0.5 * bell());
    float turn = 6.5 * radius + 0.25 * bell();
    vec3 long_axis = radius * vec3(cos(turn), 0.0, sin(turn));
    vec3 short_axis = radius * 0.72 * vec3(-sin(turn), 0.0, cos(turn));
    long_axis.y = (is_old ? 0.7 * radius : 0.02) * bell();
    short_axis.y = (is_old ? 0.7 * radius : 0.02) * bell();
    float phase = 6.2831853 * chance(), pace = 0.16 / (radius + 0.15);

    vec3 color = is_old ? vec3(4.0, 3.0, 2.0) : mix(vec3(4.0, 3.0, 3.0), vec3(2.0, 3.0, 6.0), min(2.0 * radius, 1.0));
    if (!is_old && chance() < 0.04) color = chance() < 0.4 ? vec3(15.0, 5.0, 9.0) : vec3(9.0, 12.0, 15.0);
    uvec3 light = uvec3(color + 0.5);
    stars[own] = Star(cos(phase) * long_axis + sin(phase) * short_axis, pace,
                      pace * (cos(phase) * short_axis - sin(phase) * long_axis),
                      light.r | light.g << 4 | light.b << 8);
}
)";

const char* const reset_compute = R"(
layout(local_size_x = 1) in;
buffer Arguments { uint count, instance_count, first, first_instance; };

void main() { count = 0u, instance_count = 1u; }
)";

const char* const move_compute = R"(
#include "stars.glsl"
buffer Arguments { uint count; };
writeonly buffer Visible { vec4 visible[]; };
uniform float u_seconds;
uniform bool u_backward;

void main() {
    uint own = gl_GlobalInvocationID.x, total = uint(stars.length());
    if (own >= total) return;
    if (u_backward) own = total - 1u - own;
    Star star = stars[own];
    star.velocity -= star.pace * star.pace * u_seconds * star.position;
    star.position += u_seconds * star.velocity;
    stars[own] = star;

    vec4 clip = kakan_clip(star.position);
    if (max(abs(clip.x), abs(clip.y)) < clip.w) visible[atomicAdd(count, 1u)] = vec4(star.position, star.light);
}
)";

const char* const star_vertex = R"(#version 330
in vec4 a_star;
flat out vec3 v_light;

void main() {
    gl_Position = kakan_clip(a_star.xyz);
    v_light = vec3(uvec3(a_star.w) >> uvec3(0, 4, 8) & 15u);
}
)";

const char* const star_fragment = R"(#version 330
flat in vec3 v_light;
out vec4 color;

void main() { color = vec4(v_light, 0.0); }
)";

const char* const screen_vertex = R"(
attribute vec2 a_position;

void main() { gl_Position = kakan_clip(vec3(a_position, 0.0)); }
)";

// A half float adds whole numbers exactly up to 2,048, and any order that passes that stays past it. So this
// picture does not depend on the order in which the stars were appended.
const char* const expose_fragment = R"(#version 330
uniform sampler2D u_sums;
uniform float u_gain;
out vec4 color;

void main() { color = vec4(min(texelFetch(u_sums, ivec2(gl_FragCoord.xy), 0).rgb, 2048.0) * u_gain, 1.0); }
)";

#endif
