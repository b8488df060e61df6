// Copies what a shader has written, within bounds. With option 0 the items are the arguments of draws, and
// without it they are plain numbers.
layout(local_size_x = 64) in;

layout(std430) readonly buffer Given { uint given[]; };
layout(std430) writeonly buffer Checked { uint checked[]; };

uniform uvec4 u_items; // the first word, how many items there are, and the words of each
uniform uvec4 u_bounds; // the greatest number; or the first element, how many there are, and the most instances

void check(uint item) {
    uint from = u_items.x + item * u_items.z;
#ifdef KAKAN_OPTION_0
    // A base vertex or a first instance would reach past the end, and ES has no first instance.
    bool has_base = (given[from + 3u] | given[from + u_items.z - 1u]) != 0u;
    uint first = min(given[from + 2u], u_bounds.y);
    uint count = has_base ? 0u : min(given[from], u_bounds.y - first);
    uint to = item * 5u;
    checked[to] = count;
    checked[to + 1u] = count == 0u ? 0u : min(given[from + 1u], u_bounds.z);
    checked[to + 2u] = u_bounds.x + (count == 0u ? 0u : first);
    checked[to + 3u] = 0u;
    checked[to + 4u] = 0u;
#else
    checked[item] = min(given[from], u_bounds.x);
#endif
}

void main() {
    for (uint item = gl_GlobalInvocationID.x; item < u_items.y; item += gl_NumWorkGroups.x * 64u) check(item);
}
