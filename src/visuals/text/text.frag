uniform sampler2D u_texture;
varying vec2 v_texcoord;
varying vec4 v_ink;
varying vec4 v_paper;

void main() {
    vec4 ink = v_ink * texture2D(u_texture, v_texcoord).r;
    gl_FragColor = ink + v_paper * (1.0 - ink.a);
}
