#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1

attribute vec3 a_position;
attribute vec4 a_tile; // the face, its neighbour's bit, and a side's normal: see meshes.rs

uniform vec4 u_tile_shape; // the blocks' height, the dunes' height, and the pattern's origin
uniform vec4 u_tile_period; // of the pattern, in tiles
uniform vec4 u_tile_side;
#ifdef TILE_ATLAS
uniform vec4 u_tile_sizes; // of the atlas and of a cell, in pixels
uniform vec4 u_tile_grid; // the margin, the spacing, the columns and the rows
varying vec4 v_cell; // the middles of its first and last pixel, so that no neighbour bleeds in
varying vec3 v_texcoord; // and 1, or 0 if the kind has no cell
#endif

varying vec4 v_place; // X and Z within the tile, the height, and how far a block's top is above
varying vec4 v_normal; // and how high a dune is, from 0 to 1
varying vec4 v_pattern; // the tile's place in the pattern, its own random number, and the face
varying vec4 v_color; // and a world's fog
#ifdef KAKAN_LIGHT
varying vec3 v_lit_place;
#endif
KAKAN_FLAT varying vec4 v_masks;

const float TURN = 6.2831853;

// The angle of a wave with about so many crests in 256 tiles, and a whole number in the period.
float wave(vec2 at, vec2 crests) { return TURN * dot(at, floor(crests * u_tile_period.xy / 256.0 + 0.5)); }

// From 0 to 1, with no seam where the pattern repeats. dunes.rs has the same heights, for rays.
float dunes(vec2 at) {
    at = fract(at / u_tile_period.xy);
    float bend = sin(wave(at, vec2(-19.0, 41.0))) + 0.5 * sin(wave(at, vec2(53.0, 67.0)));
    float phase = wave(at, vec2(79.0, 37.0)) + bend;
    float ridge = 0.5 + 0.5 * sin(phase + 0.6 * sin(phase));
    return ridge * (0.75 + 0.25 * sin(wave(at, vec2(23.0, -31.0))));
}

// Falls to 0 toward empty tiles. A point on an edge gets the same answer from both its tiles.
float shore(vec2 at, float present) {
    vec2 away = min(at, 1.0 - at);
    bool east = at.x > 0.5, south = at.y > 0.5;
    float corner = south ? (east ? 8.0 : 32.0) : (east ? 2.0 : 128.0);
    float nearest = min(away.x + kakan_mask_bit(present, east ? 4.0 : 64.0),
                        away.y + kakan_mask_bit(present, south ? 16.0 : 1.0));
    return smoothstep(0.0, 0.5, min(nearest, length(away) + kakan_mask_bit(present, corner)));
}

void main() {
    vec4 value = kakan_value();
    float face = a_tile.x, walls = floor(value.y), present = floor(value.x) + walls;
    vec2 tile = mod(kakan_place(vec3(0.0)).xz + u_tile_shape.zw + 0.5, u_tile_period.xy) - 0.5;
    vec3 position = vec3(a_position.x, a_position.y * u_tile_shape.x, a_position.z);

    v_normal = vec4(0.0, 1.0, 0.0, 0.5);
    // With an atlas, a negative value is the colour of a kind that has no cell.
    vec3 color = floor(max(value.w, -1.0 - value.w) / vec3(65536.0, 256.0, 1.0));
    v_color.rgb = (color - 256.0 * vec3(0.0, color.xy)) / 255.0;
#ifdef TILE_ATLAS
    // Division may be off in the last place, which the second step makes up for.
    float row = floor((value.w + 0.5) / u_tile_grid.z);
    row += floor((value.w - row * u_tile_grid.z + 0.5) / u_tile_grid.z);
    vec2 corner = u_tile_grid.x + vec2(value.w - row * u_tile_grid.z, row) * (u_tile_sizes.zw + u_tile_grid.y);
    vec4 flips = TILE_FLIPS;
    vec2 in_cell = 0.5 + flips.xy * (a_position.x - 0.5) + flips.zw * (a_position.z - 0.5);
    v_cell = vec4(corner + 0.5, corner + u_tile_sizes.zw - 0.5) / u_tile_sizes.xyxy;
    v_texcoord = vec3((corner + in_cell * u_tile_sizes.zw) / u_tile_sizes.xy, step(0.0, value.w));
#endif
    bool shown = true;
    if (face < 0.5) {
        vec2 at = position.xz;
        float here = dunes(tile + at), fade = shore(at, present);
        position.y = u_tile_shape.y * (0.1 + 0.9 * here) * fade;
        vec2 slope = vec2(dunes(tile + at + vec2(0.0625, 0.0)), dunes(tile + at + vec2(0.0, 0.0625))) - here;
        slope *= 16.0 * u_tile_shape.y * fade;
        v_normal = vec4(-slope.x, 1.0, -slope.y, here);
    } else if (face > 2.5) {
        v_normal.xyz = vec3(a_tile.z, 0.0, a_tile.w);
        v_color.rgb = u_tile_side.rgb;
        shown = face < 3.5 ? kakan_mask_bit(walls, a_tile.y) > 0.5 : kakan_mask_bit(present, a_tile.y) < 0.5;
    }

#ifdef KAKAN_LIGHT
    v_color.w = 0.0;
    v_lit_place = kakan_lit_place(position);
#else
    v_color.w = outdoor_fog(position);
#endif
    v_place = vec4(position.xz, position.y, u_tile_shape.x - position.y);
    // Whole numbers all the way, so that every GPU gets the same.
    float random = mod(mod(tile.x * 37.0 + tile.y * 101.0 + 0.5, 127.0) * mod(tile.x * 59.0 + tile.y * 17.0 + 0.5, 61.0), 32.0);
    v_pattern = vec4(mod(tile, 8.0), random / 32.0, face);
    v_masks = vec4(kakan_mask_pack(value.x), kakan_mask_pack(value.y));
    gl_Position = shown ? kakan_clip(position) : vec4(2.0, 2.0, 2.0, 1.0);
}
