#define KAKAN_LIGHTING 1
#define KAKAN_LIGHTING_MATTE 1

attribute vec3 a_position; // X and Z in cells
attribute vec3 a_normal;
attribute vec4 a_color; // the weights of the layers

uniform float u_world_cell_size;

#ifdef KAKAN_LIGHT
varying vec3 v_place;
#endif
varying vec4 v_normal; // and the look's fog
varying vec4 v_ground; // X and Z in the cell, the height, and the slope
varying vec4 v_splat;
varying vec4 v_tint;
#if defined(TERRAIN_TEXTURES) && !defined(KAKAN_SPARING)
varying vec4 v_east; // and -1 if the ground is mirrored
#endif

void main() {
    gl_Position = kakan_clip(a_position);
    v_normal = vec4(kakan_world_normal(a_normal), 0.0);
#ifdef KAKAN_LIGHT
    v_place = kakan_lit_place(a_position);
#else
    v_normal.w = outdoor_fog(a_position);
#endif
    v_ground = vec4(a_position.xzy, length(a_normal.xz) / u_world_cell_size);
    v_splat = a_color;
    v_tint = kakan_value();
#if defined(TERRAIN_TEXTURES) && !defined(KAKAN_SPARING)
    mat4 model = kakan_model();
    v_east = vec4(normalize(model[0].xyz), sign(dot(cross(model[0].xyz, model[1].xyz), model[2].xyz)));
#endif
}
