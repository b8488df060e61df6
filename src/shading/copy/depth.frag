#ifdef GL_ES
#define COPIED_DEPTH gl_FragDepthEXT
#else
#define COPIED_DEPTH gl_FragDepth
#endif
#extension GL_EXT_frag_depth : enable

uniform sampler2D u_source;

void main() {
    COPIED_DEPTH = texture2D(u_source, place()).r;
    gl_FragColor = vec4(0.0);
}
