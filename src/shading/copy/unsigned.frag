#version 330
uniform usampler2D u_source;
out uvec4 color;

void main() { color = texture(u_source, place()); }
