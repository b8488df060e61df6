#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1

varying vec4 v_color;
#ifdef KAKAN_LIGHT
varying vec3 v_place;
#elif defined(MESH_OUTDOORS)
varying float v_fog;
#endif

#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
uniform sampler2D u_texture;
uniform float kakan_blended_color_u_texture;
varying vec2 v_texcoord;
#endif

#if defined(KAKAN_LIGHT) && defined(KAKAN_HAS_NORMAL)
varying vec3 v_normal;

// Both sides are lit, as cloth needs. A mesh that is never culled may be wound either way, so that cannot tell them.
vec3 normal_of_seen_side() {
    vec3 eye = kakan_to_eye(v_place), seen = eye;
#if __VERSION__ > 100 || (defined(GL_OES_standard_derivatives) && defined(GL_FRAGMENT_PRECISION_HIGH))
    vec3 across = dFdx(v_place), down = dFdy(v_place);
    vec3 plane = cross(across / max(length(across), 1e-18), down / max(length(down), 1e-18));
    if (dot(plane, plane) > 1e-12) seen = normalize(plane) * (dot(plane, eye) < 0.0 ? -1.0 : 1.0);
#endif
    return dot(seen, v_normal) < -0.2 ? -v_normal : v_normal;
}
#endif

void main() {
    vec4 color = v_color;
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
    color *= kakan_straight(texture2D(u_texture, v_texcoord), kakan_blended_color_u_texture);
#endif
#if defined(KAKAN_LIGHT) && defined(KAKAN_HAS_NORMAL)
    color.rgb = kakan_shade(kakan_surface(v_place, normal_of_seen_side(), kakan_decode(color.rgb), 0.0, 1.0));
#elif defined(KAKAN_LIGHT)
    color.rgb = kakan_finish(kakan_decode(color.rgb), v_place);
#elif defined(MESH_OUTDOORS)
    color.rgb = mix(color.rgb, u_fog_color.rgb, v_fog);
#endif
    gl_FragColor = color;
}
