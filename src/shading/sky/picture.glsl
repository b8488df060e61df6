// Reads a sky's picture, which option 0 says is a cube.

#ifdef KAKAN_OPTION_0
uniform samplerCube u_picture;
#define PICTURE_TEXEL(at) textureCube(u_picture, kakan_panorama_direction(at))
#else
uniform sampler2D u_picture;
#define PICTURE_TEXEL(at) texture2D(u_picture, vec2(fract(at.x), at.y))
#endif

// `encoding` is 0 for linear light, 1 for sRGB, and 2 for a blurred sky.
vec3 picture_light(vec2 at, float encoding) {
    vec4 texel = PICTURE_TEXEL(at);
    vec3 light = encoding < 0.5 ? texel.rgb : encoding < 1.5 ? kakan_from_srgb(texel.rgb) : kakan_unpack_sky(texel);
    return clamp(light, 0.0, 60000.0);
}
