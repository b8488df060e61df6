#version 330
uniform isampler2D u_source;
out ivec4 color;

void main() { color = texture(u_source, place()); }
