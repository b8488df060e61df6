// For the fragment stage of a shader that draws sprites, levels or text.

uniform sampler2D u_texture;
// The texture's width and height, whether it is premultiplied, and whether it could be had.
uniform vec4 kakan_picture_u_texture;

// The filter stays half a texel inside the part, so that nothing beside that bleeds in.
vec2 kakan_sprite_texcoord(vec2 corner, vec4 part, vec4 picture) {
    vec2 size = part.z + part.w == 0.0 ? picture.xy : part.zw;
    vec2 inset = min(size * 0.5, 0.5);
    return (part.xy + clamp(corner * size, inset, size - inset)) / picture.xy;
}

vec4 kakan_sprite_straight(vec4 texel, vec4 picture) {
    return vec4(texel.rgb / mix(1.0, max(texel.a, 1e-4), picture.z), texel.a) * picture.w;
}

// The texture's colour with straight alpha. `corner` is a_texcoord, and `part` is kakan_value1().
vec4 kakan_sprite_texel(vec2 corner, vec4 part) {
    vec4 picture = kakan_picture_u_texture;
    return kakan_sprite_straight(texture2D(u_texture, kakan_sprite_texcoord(corner, part, picture)), picture);
}
