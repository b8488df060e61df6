uniform sampler2D u_source;
uniform vec4 u_source_area; // the far corner of the part that was drawn, and the size of a texel
varying vec2 v_at;

// `off` is in texels.
vec4 source_texel(vec2 off) {
    vec2 at = v_at * u_source_area.xy + off * u_source_area.zw;
    return texture2D(u_source, min(at, u_source_area.xy - 0.5 * u_source_area.zw));
}
