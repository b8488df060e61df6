// Views and projections in kakan's conventions: right-handed, with Y up and the camera looking along -Z.
// Each matrix is 16 floats, column by column. Pascal has the same in kakan_math.
// Licence: MIT OR Apache-2.0.

#ifndef KAKAN_CAMERA_H
#define KAKAN_CAMERA_H

#include <math.h>

// Where a projection puts the near and the far plane. The last two go with KAKAN_CLIP_DEPTH_ZERO_TO_ONE, and
// the last also with KAKAN_TARGET_REVERSED_DEPTH and a test for greater depth.
typedef enum kakan_depth_range {
    KAKAN_DEPTH_MINUS_ONE_TO_ONE,
    KAKAN_DEPTH_ZERO_TO_ONE,
    KAKAN_DEPTH_ONE_TO_ZERO
} kakan_depth_range;

// Names with `private` are not part of the API.
static inline double kakan_private_near_depth(kakan_depth_range range) {
    return range == KAKAN_DEPTH_ONE_TO_ZERO ? 1 : range == KAKAN_DEPTH_ZERO_TO_ONE ? 0 : -1;
}

static inline double kakan_private_far_depth(kakan_depth_range range) {
    return range == KAKAN_DEPTH_ONE_TO_ZERO ? 0 : 1;
}

// Gives the length that it had. Zero stays zero.
static inline double kakan_private_normalize(double vector[3]) {
    const double length = sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
    for (int axis = 0; axis < 3 && length > 0; axis++) vector[axis] /= length;
    return length;
}

// Gives the direction of the cross product, and says whether it has one.
static inline int kakan_private_across(double out[3], const double a[3], const double b[3]) {
    for (int axis = 0; axis < 3; axis++)
        out[axis] = a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
    return kakan_private_normalize(out) >= 1e-6;
}

// A view. One that looks along `up` gets another up, and one with `goal` at `eye` looks along -Z.
static inline void kakan_look_at(float matrix[16], const float eye[3], const float goal[3],
                                 const float up[3]) {
    const double y[3] = {0, 1, 0}, z[3] = {0, 0, 1};
    double upward[3], axes[3][3];
    for (int axis = 0; axis < 3; axis++) {
        upward[axis] = up[axis];
        axes[2][axis] = (double)eye[axis] - goal[axis];
    }
    kakan_private_normalize(upward);
    if (kakan_private_normalize(axes[2]) == 0) axes[2][2] = 1;
    if (!kakan_private_across(axes[0], upward, axes[2]) && !kakan_private_across(axes[0], axes[2], z))
        kakan_private_across(axes[0], y, axes[2]);
    kakan_private_across(axes[1], axes[2], axes[0]);
    for (int row = 0; row < 3; row++) {
        for (int axis = 0; axis < 3; axis++) matrix[axis * 4 + row] = (float)axes[row][axis];
        matrix[12 + row] = (float)-(axes[row][0] * eye[0] + axes[row][1] * eye[1] + axes[row][2] * eye[2]);
        matrix[row * 4 + 3] = 0;
    }
    matrix[15] = 1;
}

// `field_of_view` is from bottom to top in radians, and `aspect` is the width over the height. A `far_plane`
// of 0 is none.
static inline void kakan_perspective(float matrix[16], double field_of_view, double aspect, double near_plane,
                                     double far_plane, kakan_depth_range range) {
    // The depth at a distance D is some constant plus slope / D.
    double slope = (kakan_private_near_depth(range) - kakan_private_far_depth(range)) * near_plane;
    if (far_plane != 0) slope *= far_plane / (far_plane - near_plane);
    for (int at = 0; at < 16; at++) matrix[at] = 0;
    matrix[0] = (float)(1 / tan(field_of_view / 2) / aspect);
    matrix[5] = (float)(1 / tan(field_of_view / 2));
    matrix[10] = (float)(slope / near_plane - kakan_private_near_depth(range));
    matrix[11] = -1;
    matrix[14] = (float)slope;
}

static inline void kakan_orthographic(float matrix[16], double left, double right, double bottom, double top,
                                      double near_plane, double far_plane, kakan_depth_range range) {
    const double slope =
        (kakan_private_far_depth(range) - kakan_private_near_depth(range)) / (far_plane - near_plane);
    for (int at = 0; at < 16; at++) matrix[at] = 0;
    matrix[0] = (float)(2 / (right - left));
    matrix[5] = (float)(2 / (top - bottom));
    matrix[10] = (float)-slope;
    matrix[12] = (float)((left + right) / (left - right));
    matrix[13] = (float)((bottom + top) / (bottom - top));
    matrix[14] = (float)(kakan_private_near_depth(range) - slope * near_plane);
    matrix[15] = 1;
}

#endif // KAKAN_CAMERA_H
