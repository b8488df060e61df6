#version 330 core
layout(location = 0) in vec3 a_position;
in vec4 a_color;
uniform mat4 u_bones[4];
uniform int u_index;
flat out int v_index;
smooth out vec4 v_color;
out mat2 v_matrix;
void main() {
    v_index = gl_VertexID & u_index;
    v_color = a_color * kakan_value();
    v_matrix = mat2(kakan_model());
    gl_Position = u_bones[u_index] * kakan_clip(a_position);
}
----
#version 300 es
precision mediump float;
uniform highp sampler2DArray u_layers;
uniform sampler2D u_texture;
flat in int v_index;
smooth in vec4 v_color;
in mat2 v_matrix;
layout(location = 0) out vec4 color;
layout(location = 1) out vec2 motion;
vec4 fetch(sampler2D from) { return texelFetch(from, ivec2(v_index), 0); }
void main() {
    switch (v_index) { case 1: motion = v_matrix[0]; break; default: motion = vec2(0); }
    color = v_color * texture(u_layers, vec3(motion, 1)) + texture(u_texture, motion);
    gl_FragDepth = 0.5;
}
