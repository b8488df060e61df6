layout(local_size_x = 8, local_size_y = 2) in;
struct Pair { uint words[COUNT]; };
layout(std430, binding = 1) readonly buffer Indices { int indices[]; };
buffer Pairs { layout(row_major) mat4 turn; Pair all_of[]; } pairs;
layout(rgba8) uniform image2D u_image;
shared uint sum;
#define FIRST(at) pairs.all_of[at].words[0]
void main() {
    FIRST(indices[indices[0]]) = atomicAdd(sum, 1u);
    imageStore(u_image, ivec2(gl_GlobalInvocationID.xy), pairs.turn[1] * kakan_value());
}
