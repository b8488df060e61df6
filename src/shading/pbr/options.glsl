// The bits of the options in mod.rs, and what passes between the stages: eight vec4 at most.

#define KAKAN_LIGHTING 1

#if defined(KAKAN_HAS_NORMAL) && !defined(KAKAN_CASTING)
#define PBR_LIT
#ifdef KAKAN_HAS_TEXCOORD
#ifdef KAKAN_OPTION_0
#define PBR_SURFACE_MAP
#endif
#ifdef KAKAN_OPTION_1
#define PBR_NORMAL_MAP
#endif
#ifdef KAKAN_OPTION_2
#define PBR_OCCLUSION_MAP
#endif
#ifdef KAKAN_OPTION_3
#define PBR_EMISSIVE_MAP
#endif
#ifdef KAKAN_OPTION_4
#define PBR_MORE_TEXCOORDS
#endif
#endif
#endif
#if defined(KAKAN_OPTION_5) && defined(KAKAN_HAS_COLOR)
#define PBR_VERTEX_COLORS
#endif
#ifdef KAKAN_OPTION_6
#define PBR_MASKED
#endif
#ifdef KAKAN_OPTION_7
#define PBR_ALL_TEXCOORDS
#endif

varying vec4 v_color;
// z is a world's fog. w is 1 more than the job's alpha, and negative if the triangles that face the camera are clockwise.
varying vec4 v_texcoord;
varying vec3 v_place;
#ifdef PBR_LIT
varying vec3 v_normal;
#endif
#ifdef PBR_NORMAL_MAP
varying vec4 v_tangent;
#endif
#ifdef PBR_MORE_TEXCOORDS
varying vec4 v_texcoords12;
#ifdef PBR_ALL_TEXCOORDS
varying vec4 v_texcoords34;
#endif
#endif
