#version 120
#extension GL_OES_standard_derivatives : enable
#include "a"
precision highp float;
attribute vec3 a_position, a_normal;
attribute mediump vec2 a_texcoord;
attribute vec4 a_unused;
struct Lamp { vec3 place; float reach[2]; };
uniform Lamp u_lamps[COUNT];
uniform mat3 u_turn;
uniform lowp vec4 u_tint, u_more[2];
uniform bool u_flag;
invariant varying vec2 v_uv;
KAKAN_FLAT varying vec2 v_mask;
varying vec4 v_unread[2];
const float sample = 0.5; /* a word of later versions */
void main() {
#ifdef KAKAN_HAS_NORMAL
    vec3 normal = kakan_world_normal(u_turn * a_normal);
#else
    vec3 normal = vec3(0.0);
#endif
    for (int i = 0; i < COUNT; i++) normal += u_lamps[i].place * u_lamps[i].reach[1];
    v_uv = twice(a_texcoord) * sample + u_more[1].xy; // a comment
    v_mask = kakan_mask_pack(kakan_value1().x);
    v_unread[0] = u_flag ? u_tint : kakan_viewport;
    gl_Position = kakan_clip(a_position + normal);
}
----
#include <kakan/mask.glsl>
#include "a"
#include "a"
uniform sampler2D u_texture;
uniform samplerCube u_sky;
uniform sampler2DShadow u_shadow;
uniform lowp vec4 u_tint;
uniform ivec2 u_pair;
invariant varying vec2 v_uv;
KAKAN_FLAT varying vec2 v_mask;
varying float v_unwritten;
void main() {
    vec4 texture = texture2D(u_texture, twice(v_uv), 1.0) * textureCube(u_sky, gl_FragCoord.xyz);
    if (kakan_mask_unpack(v_mask) > float(u_pair.y)) discard;
    gl_FragData[0] = texture * u_tint * dFdy(gl_PointCoord.y) * shadow2D(u_shadow, vec3(v_uv, 0.5)).r;
}
----
#pragma once
#define SCALE(x) ((x) * 2.0)
vec2 twice(in vec2 p) { return SCALE(p); }
