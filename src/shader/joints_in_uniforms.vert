// Skinning, with the matrices of one pose in uniforms.

#define KAKAN_SKINS
attribute vec4 kakan_a_joints, kakan_a_weights;
uniform vec4 kakan_u_joints[KAKAN_JOINTS * 3];

vec4 kakan_skin_row(int row) {
    ivec4 at = ivec4(kakan_a_joints + 0.5) * 3 + row;
    return kakan_u_joints[at.x] * kakan_a_weights.x + kakan_u_joints[at.y] * kakan_a_weights.y
         + kakan_u_joints[at.z] * kakan_a_weights.z + kakan_u_joints[at.w] * kakan_a_weights.w;
}
