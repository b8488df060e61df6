uniform sampler2D u_texture;
uniform float kakan_color_u_texture;
varying vec2 v_texcoord;
varying vec4 v_ink;
varying vec4 v_paper;

void main() {
    vec4 texel = texture2D(u_texture, v_texcoord);
    vec4 ink = v_ink * vec4(texel.rgb * mix(texel.a, 1.0, kakan_color_u_texture), texel.a);
    gl_FragColor = ink + v_paper * (1.0 - ink.a);
}
