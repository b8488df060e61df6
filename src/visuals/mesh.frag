varying vec4 v_color;

#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
uniform sampler2D u_texture;
varying vec2 v_texcoord;
#endif

void main() {
    gl_FragColor = v_color;
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
    gl_FragColor *= texture2D(u_texture, v_texcoord);
#endif
}
