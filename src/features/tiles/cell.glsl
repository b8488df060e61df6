#ifdef TILE_ATLAS
uniform sampler2D u_tile_atlas;
#ifdef TILE_FLAT
uniform float kakan_color_u_tile_atlas;
#endif
uniform vec4 u_tile_mips; // the atlas's size in pixels, and the last mip with a whole texel in each cell
varying vec4 v_cell;
varying vec3 v_texcoord;

// The texel of the tile's cell, with nothing of its neighbours in it.
vec4 cell_texel() {
    vec2 at = clamp(v_texcoord.xy, v_cell.xy, v_cell.zw);
    vec4 texel = texture2D(u_tile_atlas, at);
#if __VERSION__ > 100 || defined(GL_OES_standard_derivatives)
    vec2 size = u_tile_mips.xy, across = dFdx(v_texcoord.xy), down = dFdy(v_texcoord.xy);
    float level = log2(max(max(length(across * size), length(down * size)), 1.0));
    if (level > 0.01) {
        // The middles of those texels of the coarser mip that lie wholly inside the cell.
        float allowed = min(level, u_tile_mips.z);
        vec2 count = max(floor(size / exp2(ceil(allowed - 0.01))), 1.0);
        vec2 first = ceil((v_cell.xy - 0.5 / size) * count - 0.01) + 0.5;
        vec2 last = floor((v_cell.zw + 0.5 / size) * count + 0.01) - 0.5;
        vec2 inside = clamp(at, first / count, max(first, last) / count);
        vec4 safe = texture2D(u_tile_atlas, inside, allowed - level);

        // If the first mip gives the same, the texture has no others, or they make no difference here.
        vec4 sharp = texture2D(u_tile_atlas, at, -16.0);
        bool has_mips = any(greaterThan(abs(texel - sharp), vec4(0.5 / 255.0)));
        bool reaches_out = level > allowed + 0.01 || length((inside - at) * count) > 0.002;
        if (has_mips && reaches_out) texel = safe;
    }
#endif
#ifdef TILE_FLAT
    texel = kakan_straight(texel, kakan_color_u_tile_atlas);
#endif
    return texel;
}
#endif
