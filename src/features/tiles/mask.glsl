// `#include <kakan/mask.glsl>`: what a shader can do with a tile's mask, once it is unpacked.
#ifndef KAKAN_MASK_GLSL
#define KAKAN_MASK_GLSL

// 1.0 or 0.0 for each of N, E, S and W.
vec4 kakan_mask_edges(float mask) { return step(0.5, fract((mask + 0.5) / vec4(2.0, 8.0, 32.0, 128.0))); }
// 1.0 or 0.0 for each of NE, SE, SW and NW.
vec4 kakan_mask_corners(float mask) { return step(0.5, fract((mask + 0.5) / vec4(4.0, 16.0, 64.0, 256.0))); }

// How much of a soft spot around `at`, a place within the tile, lies in the marked neighbours.
float kakan_mask_cover(vec2 at, float radius, vec4 edges, vec4 corners) {
    vec4 over = smoothstep(-radius, radius, vec4(-at.y, at.x - 1.0, at.y - 1.0, -at.x));
    vec2 within = 1.0 - over.yx - over.wz;
    return dot(edges, over * within.xyxy) + dot(corners, over * over.yzwx);
}

#endif
