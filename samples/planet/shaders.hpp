// The planet sample's shaders. The planet has a radius of 1, and its rings lie where Y is 0.

#ifndef PLANET_SHADERS_HPP
#define PLANET_SHADERS_HPP

// All three shaders share this stage: each draws a square, and follows the ray through each pixel.
const char* const square_vertex = R"(
attribute vec3 a_position;
varying vec3 v_place;

void main() {
    v_place = kakan_world(a_position).xyz;
    gl_Position = kakan_clip(a_position);
}
)";

const char* const space_glsl = R"(
uniform vec3 u_eye;
uniform vec3 u_sun;
uniform float u_pixel; // how wide a pixel is, at a distance of 1
uniform float u_shadows;
varying vec3 v_place;

// Whole numbers that a float holds exactly, so that every GPU gets the same.
vec4 scramble(vec4 n) {
    n = mod(n, 1024.0);
    return mod(floor(n * (n * 13.0 + 1789.0) / 4.0), 1024.0);
}

float noise(vec3 at) {
    vec3 cell = floor(at), part = smoothstep(0.0, 1.0, at - cell);
    vec4 column = scramble(scramble(cell.x + vec4(0.0, 1.0, 0.0, 1.0)) + cell.y + vec4(0.0, 0.0, 1.0, 1.0));
    vec4 square = mix(scramble(column + cell.z), scramble(column + cell.z + 1.0), part.z);
    vec2 line = mix(square.xy, square.zw, part.y);
    return mix(line.x, line.y, part.x) / 1024.0;
}

float clouds(vec3 at) {
    return 0.53 * noise(at) + 0.27 * noise(at * 2.1 + 7.3)
         + 0.13 * noise(at * 4.3 + 1.9) + 0.07 * noise(at * 8.9);
}

float ripple(float at) {
    vec2 ends = scramble(scramble(floor(at) + vec4(0.0, 1.0, 0.0, 0.0))).xy;
    return mix(ends.x, ends.y, smoothstep(0.0, 1.0, fract(at))) / 1024.0;
}

vec3 develop(vec3 light) { return pow(1.0 - exp(-1.5 * light), vec3(1.0 / 1.85)); }
)";

const char* const rings_glsl = R"(
float between(float from, float to, float radius, float blur) {
    return smoothstep(from - blur, from + blur, radius) - smoothstep(to - blur, to + blur, radius);
}

// Grooves that are finer than the blur fade out, so that they do not flicker.
float grooves(float radius, float count, float blur) {
    return (ripple(radius * count) - 0.5) * (1.0 - smoothstep(0.4, 1.2, count * blur));
}

// The optical depth of the rings, straight through.
float ring_depth(float radius, float blur) {
    float depth = 0.16 * between(1.28, 1.52, radius, blur) + 1.1 * between(1.52, 1.92, radius, blur)
                + 0.04 * between(1.92, 2.0, radius, blur) + 0.5 * between(2.0, 2.19, radius, blur)
                + 0.35 * between(2.21, 2.27, radius, blur) + 0.2 * between(2.35, 2.358, radius, blur);
    return depth * (1.0 + 0.8 * grooves(radius, 19.0, blur) + 0.7 * grooves(radius, 53.0, blur)
                        + 0.5 * grooves(radius, 140.0, blur));
}
)";

const char* const stars_fragment = R"(
#include "space.glsl"

// At most one star in each cell of a grid on the faces of a cube.
vec3 stars(vec3 ray, float cells, float share, float brightness, float glow) {
    vec3 size = abs(ray);
    vec3 face = size.x > max(size.y, size.z) ? ray.yzx : size.y > size.z ? ray.zxy : ray;
    vec2 at = face.xy / face.z * cells, cell = floor(at);
    vec4 column = scramble(cell.x + vec4(0.0, 211.0, 467.0, 733.0));
    vec4 random = scramble(scramble(column + cell.y) + cells) / 1024.0;
    if (random.z > share) return vec3(0.0);
    vec2 away = (at - cell - 0.2 - 0.6 * random.xy) / cells;
    // Back from the face to the sphere, on which stars are round.
    vec3 step_on_face = vec3(away, 0.0) * face.z;
    float pixels = length(step_on_face - face * dot(step_on_face, face)) / u_pixel;
    vec2 inset = 0.5 - abs(at - cell - 0.5);
    float shine = exp(-1.3 * pixels * pixels) + glow / (1.0 + pixels * pixels * pixels);
    vec3 color = mix(vec3(1.0, 0.66, 0.42), vec3(0.5, 0.7, 1.0), random.w);
    shine *= smoothstep(0.0, 0.15, min(inset.x, inset.y));
    return color * shine * brightness * (0.08 + pow(random.z / share, 4.0));
}

void main() {
    vec3 ray = normalize(v_place - u_eye);
    float off_galaxy = dot(ray, vec3(0.62, 0.75, -0.23));
    float galaxy = exp(-110.0 * off_galaxy * off_galaxy);
    float gas = clouds(ray * 9.0), dust = clouds(ray * 17.0 + 3.0 * gas);
    vec3 light = vec3(0.0004, 0.0007, 0.002);
    light += mix(vec3(0.004, 0.022, 0.060), vec3(0.034, 0.018, 0.046), smoothstep(0.35, 0.7, dust))
           * (0.12 + 2.0 * galaxy) * gas * gas * smoothstep(0.15, 0.75, dust);
    light += stars(ray, 150.0, 0.12 + 0.4 * galaxy, 0.09, 0.0) + stars(ray, 55.0, 0.3, 0.6, 0.0)
           + stars(ray, 13.0, 0.5, 3.0, 0.12);
    gl_FragColor = vec4(develop(light), 1.0);
}
)";

const char* const planet_fragment = R"(
#include "space.glsl"
#include "rings.glsl"

uniform float u_spin;

const float TOP = 1.09; // where the air ends
const float THINNING = 0.013; // the height over which its density falls to 1 / e
const vec3 SCATTERING = vec3(0.7, 1.8, 4.2);
const int STEPS = 12;

vec3 paint(vec3 at) {
    float sine = sin(u_spin), cosine = cos(u_spin);
    at.xz = mat2(cosine, sine, -sine, cosine) * at.xz;

    // A storm winds the bands around itself.
    vec2 from_storm = vec2(at.x - 0.18, (at.y - 0.3) * 1.8);
    float storm = exp(-dot(from_storm, from_storm) * 42.0) * step(0.0, at.z);
    sine = sin(5.0 * storm);
    cosine = cos(5.0 * storm);
    at.xy += (mat2(cosine, sine, -sine, cosine) * from_storm - from_storm) * vec2(1.0, 1.0 / 1.8);

    float swirl = clouds(at * vec3(6.0, 13.0, 6.0));
    float latitude = at.y + 0.075 * (clouds(at * vec3(5.0, 17.0, 5.0) + 2.6 * swirl) - 0.5);
    float belt = 0.55 * ripple(latitude * 11.0 + 40.0) + 0.3 * ripple(latitude * 29.0)
               + 0.15 * ripple(latitude * 83.0);
    vec3 color = mix(vec3(0.30, 0.10, 0.04), vec3(0.72, 0.38, 0.15), smoothstep(0.2, 0.48, belt));
    color = mix(color, vec3(0.92, 0.78, 0.56), smoothstep(0.46, 0.7, belt));
    color = mix(color, vec3(0.62, 0.13, 0.04), 0.8 * smoothstep(0.35, 0.8, storm));
    color *= 0.72 + 0.45 * ripple(latitude * 130.0 + 6.0 * swirl);
    return mix(color, vec3(0.16, 0.24, 0.30), 0.8 * smoothstep(0.68, 0.98, abs(latitude)));
}

float density(vec3 at) { return exp(min(1.0 - length(at), 0.0) / THINNING); }

// The colour of the sun at a place, after the air and the rings.
vec3 sunlight(vec3 at) {
    float rise = dot(normalize(at), u_sun);
    // The way through the air grows quickly once the sun is below the horizon.
    float air = density(at) * THINNING * exp(-22.0 * min(rise, 0.0)) / (max(rise, 0.0) + 0.05);
    float to_rings = -at.y / u_sun.y;
    float rings = ring_depth(length(at + u_sun * to_rings), 0.012) * step(0.0, to_rings) * u_shadows;
    return exp(-SCATTERING * air - 2.5 * rings) * smoothstep(-0.22, 0.2, rise);
}

void main() {
    vec3 ray = normalize(v_place - u_eye);
    vec3 nearest = u_eye - ray * dot(u_eye, ray);
    float miss = length(nearest);
    if (miss >= TOP) discard;
    float cover = clamp((1.0 - miss) / (u_pixel * length(u_eye)) + 0.5, 0.0, 1.0);
    float enter = -sqrt(TOP * TOP - miss * miss), ground = -sqrt(max(1.0 - miss * miss, 0.0));
    float stride = (mix(-enter, ground, cover) - enter) / float(STEPS);

    // Each step adds the sunlight that its air turns toward the eye, and dims what lies behind.
    vec3 haze = vec3(0.0), clear = vec3(1.0);
    for (int i = 0; i < STEPS; i++) {
        vec3 at = nearest + ray * (enter + stride * (float(i) + 0.5));
        vec3 passed = exp(-SCATTERING * density(at) * stride);
        haze += clear * (1.0 - passed) * sunlight(at);
        clear *= passed;
    }
    float toward_sun = dot(ray, u_sun);
    haze *= 0.75 + 0.4 * toward_sun * toward_sun + 2.0 * pow(max(toward_sun, 0.0), 8.0);

    vec3 at = normalize(nearest + ray * ground);
    float rise = max(dot(at, u_sun), 0.0);
    vec3 ringshine = vec3(0.006, 0.006, 0.008) * (0.3 + abs(at.y));
    vec3 light = haze + cover * clear * paint(at) * (1.25 * sunlight(at) * rise + ringshine);
    vec3 color = develop(light) * (1.0 - smoothstep(1.03, TOP, miss));
    gl_FragColor = vec4(color, max(cover, max(color.r, color.b)));
}
)";

const char* const rings_fragment = R"(
#include "space.glsl"
#include "rings.glsl"

void main() {
    vec3 ray = normalize(v_place - u_eye);
    float radius = length(v_place), slant = max(abs(ray.y), 0.01);
    float pixel = u_pixel * distance(v_place, u_eye);
    float blur = pixel * length(vec2(1.0, dot(v_place, ray) / (radius * slant)));
    float depth = ring_depth(radius, blur);

    // The planet hides the sun where the way to it passes within a radius of the middle.
    float along = min(dot(v_place, u_sun), 0.0);
    float lit = mix(1.0, smoothstep(0.985, 1.03 + pixel, length(v_place - u_sun * along)), u_shadows);

    float purity = 0.5 + 0.7 * grooves(radius, 9.0, blur) + 0.5 * grooves(radius, 41.0, blur);
    vec3 ice = mix(vec3(0.36, 0.22, 0.12), vec3(0.92, 0.74, 0.50), purity);
    ice = mix(ice, vec3(0.46, 0.48, 0.54), 0.6 * smoothstep(1.9, 2.3, radius));
    ice *= 1.0 + 0.5 * grooves(radius, 97.0, blur);
    // From below, only the light that gets through is seen.
    float side = u_eye.y * u_sun.y > 0.0 ? 0.8 : 0.7 * exp(-1.5 * depth);
    float opacity = 1.0 - exp(-depth / sqrt(slant) * 1.3);
    gl_FragColor = vec4(develop(ice * (side * lit + 0.008)), 1.0) * opacity;
}
)";

#endif
