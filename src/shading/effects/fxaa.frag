// Smooths edges by the method of Lottes's FXAA (2009): find the step that a pixel is on, follow it to its
// nearer end, and blend across it by how far along the pixel is.

uniform vec4 u_fxaa; // x: 1 if the target is linear

float brightness(vec2 off) { return dot(source_texel(off).rgb, vec3(0.299, 0.587, 0.114)); }

// Follows an edge from `start`. Gives how far its end is, and how the brightness there differs from the edge's.
vec2 follow(vec2 start, vec2 along, float edge, float enough) {
    vec2 end = vec2(0.0);
    for (int pace = 0; pace < 8; pace++) {
        if (abs(end.y) < enough) {
            end.x += pace < 4 ? 1.0 : 3.0;
            end.y = brightness(start + along * end.x) - edge;
        }
    }
    return end;
}

// Where to sample in place of the pixel's middle.
vec2 shift() {
    float middle = brightness(vec2(0.0));
    vec4 sides = vec4(brightness(vec2(-1.0, 0.0)), brightness(vec2(1.0, 0.0)), brightness(vec2(0.0, -1.0)), brightness(vec2(0.0, 1.0)));
    float most = max(max(max(sides.x, sides.y), max(sides.z, sides.w)), middle);
    float least = min(min(min(sides.x, sides.y), min(sides.z, sides.w)), middle);
    if (most - least < max(0.04, most / 8.0)) return vec2(0.0);

    vec4 corners = vec4(brightness(vec2(-1.0, -1.0)), brightness(vec2(1.0, -1.0)), brightness(vec2(-1.0, 1.0)), brightness(vec2(1.0, 1.0)));
    vec3 bend_x = vec3(corners.x + corners.y, sides.x + sides.y, corners.z + corners.w) - 2.0 * vec3(sides.z, middle, sides.w);
    vec3 bend_y = vec3(corners.x + corners.z, sides.z + sides.w, corners.y + corners.w) - 2.0 * vec3(sides.x, middle, sides.y);
    bool is_level = dot(abs(bend_y) - abs(bend_x), vec3(1.0, 2.0, 1.0)) >= 0.0;
    vec2 along = is_level ? vec2(1.0, 0.0) : vec2(0.0, 1.0);
    vec2 changes = (is_level ? sides.zw : sides.xy) - middle;
    bool is_before = abs(changes.x) > abs(changes.y);
    float change = is_before ? changes.x : changes.y;
    vec2 across = is_before ? -along.yx : along.yx;

    vec2 one = follow(across / 2.0, along, middle + change / 2.0, abs(change) / 4.0);
    vec2 other = follow(across / 2.0, -along, middle + change / 2.0, abs(change) / 4.0);
    vec2 nearer = one.x < other.x ? one : other;
    // Only at an end where the other side takes over does the true edge cut into this pixel.
    bool is_cut = nearer.y * change > 0.0 && abs(nearer.y) >= abs(change) / 4.0;
    return is_cut ? across * (0.5 - (nearer.x - 0.5) / (one.x + other.x - 1.0)) : vec2(0.0);
}

void main() {
    vec4 color = source_texel(shift());
    gl_FragColor = vec4(mix(color.rgb, kakan_from_srgb(color.rgb), u_fxaa.x), color.a);
}
