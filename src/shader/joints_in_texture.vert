// Skinning, with the matrices of all the frame's poses in one texture.

#define KAKAN_SKINS
attribute vec4 kakan_a_joints, kakan_a_weights, kakan_i_first_joint;
#if KAKAN_WEIGHTS > 4
attribute vec4 kakan_a_more_joints, kakan_a_more_weights;
#endif
uniform highp sampler2D kakan_u_joint_rows;

vec4 kakan_joint_row(int joint, int row) {
    return kakan_fetch(kakan_u_joint_rows, ivec2(joint % KAKAN_JOINTS_IN_ROW * 3 + row, joint / KAKAN_JOINTS_IN_ROW), 0);
}

vec4 kakan_weighted_row(vec4 joints, vec4 weights, int row) {
    ivec4 at = ivec4(joints + 0.5) + int(kakan_i_first_joint.x);
    return kakan_joint_row(at.x, row) * weights.x + kakan_joint_row(at.y, row) * weights.y
         + kakan_joint_row(at.z, row) * weights.z + kakan_joint_row(at.w, row) * weights.w;
}

vec4 kakan_skin_row(int row) {
    vec4 sum = kakan_weighted_row(kakan_a_joints, kakan_a_weights, row);
#if KAKAN_WEIGHTS > 4
    sum += kakan_weighted_row(kakan_a_more_joints, kakan_a_more_weights, row);
#endif
    return sum;
}
