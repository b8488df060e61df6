uniform sampler2D u_source;

void main() { gl_FragColor = texture2D(u_source, place()); }
