varying vec4 v_color;
#ifdef MESH_OUTDOORS
uniform vec4 u_fog_color;
varying float v_fog;
#endif

#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
uniform sampler2D u_texture;
uniform float kakan_blended_color_u_texture;
varying vec2 v_texcoord;
#endif

void main() {
    gl_FragColor = v_color;
#if defined(KAKAN_HAS_TEXCOORD) && defined(KAKAN_HAS_TEXTURE)
    gl_FragColor *= kakan_straight(texture2D(u_texture, v_texcoord), kakan_blended_color_u_texture);
#endif
#ifdef MESH_OUTDOORS
    gl_FragColor.rgb = mix(gl_FragColor.rgb, u_fog_color.rgb, v_fog);
#endif
}
