#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1

attribute vec3 a_position; // on a plane, X and Z are in cells
attribute vec3 a_normal;
attribute vec4 a_color; // the weights of the layers

#ifdef TERRAIN_BAKED
attribute vec4 a_ground; // as v_ground
attribute vec4 a_east;
// The vertex as the next level has it.
attribute vec3 a_coarse_position, a_coarse_normal;
attribute vec4 a_coarse_color, a_coarse_ground;
// The observer, with the length of a unit along X and Z; a sphere's centre, with 1 if there is one; and the
// distance at which this level starts to morph, with 1 / (end - start).
uniform vec4 u_terrain_view[3];
#else
uniform float u_world_cell_size;
#endif

#ifdef KAKAN_LIGHT
varying vec3 v_place;
#elif defined(TERRAIN_BAKED)
varying vec4 v_up; // and 1 on a sphere
#endif
varying vec4 v_normal; // and the look's fog
varying vec4 v_ground; // X and Z in the cell, the height, and the slope
varying vec4 v_splat;
varying vec4 v_tint;
#if defined(TERRAIN_TEXTURES) && !defined(KAKAN_SPARING)
varying vec4 v_east; // and -1 if the ground is mirrored
#endif

void main() {
#ifdef TERRAIN_BAKED
    vec3 placed = kakan_place(a_position).xyz;
    float away = length((placed - u_terrain_view[0].xyz) * vec3(u_terrain_view[0].w, 1.0, u_terrain_view[0].w));
    float morph = clamp((away - u_terrain_view[2].x) * u_terrain_view[2].y, 0.0, 1.0);
    vec3 position = a_position + (a_coarse_position - a_position) * morph;
    vec3 normal = mix(a_normal, a_coarse_normal, morph);
    vec3 east = a_east.xyz;
    v_ground = mix(a_ground, a_coarse_ground, morph);
    v_splat = mix(a_color, a_coarse_color, morph);
#else
    vec3 position = a_position;
    vec3 normal = a_normal;
    vec3 east = vec3(1.0, 0.0, 0.0);
    v_ground = vec4(a_position.xzy, length(a_normal.xz) / u_world_cell_size);
    v_splat = a_color;
#endif
    gl_Position = kakan_clip(position);
    v_normal = vec4(kakan_world_normal(normal), 0.0);
#ifdef KAKAN_LIGHT
    v_place = kakan_lit_place(position);
#else
    v_normal.w = outdoor_fog(position);
#ifdef TERRAIN_BAKED
    v_up = vec4(0.0, 1.0, 0.0, 0.0);
    if (u_terrain_view[1].w > 0.0) v_up = vec4(kakan_world_normal(placed - u_terrain_view[1].xyz), 1.0);
#endif
#endif
    v_tint = kakan_value();
#if defined(TERRAIN_TEXTURES) && !defined(KAKAN_SPARING)
    mat4 model = kakan_model();
    v_east = vec4(normalize((model * vec4(east, 0.0)).xyz), sign(dot(cross(model[0].xyz, model[1].xyz), model[2].xyz)));
#endif
}
