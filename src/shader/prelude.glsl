// What kakan puts before both stages. KAKAN_USES_x is defined if the source names x.

#ifdef KAKAN_USES_kakan_view
uniform mat4 kakan_view;
#endif
#ifdef KAKAN_USES_kakan_projection
uniform mat4 kakan_projection;
#endif
#ifdef KAKAN_USES_kakan_viewport
uniform vec4 kakan_viewport;
#endif

#ifdef KAKAN_USES_kakan_straight
// A texel with straight alpha, whether or not it came from a premultiplied copy of the texture.
vec4 kakan_straight(vec4 texel, float is_premultiplied) {
    return vec4(texel.rgb / mix(1.0, max(texel.a, 1e-4), is_premultiplied), texel.a);
}
#endif

float kakan_mask_unpack(vec2 nibbles) { return floor(nibbles.x) + floor(nibbles.y) * 16.0; }

// 1.0 if the whole number `mask` has the bit whose value is `bit`, else 0.0.
float kakan_mask_bit(float mask, float bit) { return step(0.5, fract((mask + 0.5) / (bit * 2.0))); }
