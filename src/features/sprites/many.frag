
uniform sampler2D kakan_u_texture1;
uniform vec4 kakan_picture_kakan_u_texture1;
uniform sampler2D kakan_u_texture2;
uniform vec4 kakan_picture_kakan_u_texture2;
uniform sampler2D kakan_u_texture3;
uniform vec4 kakan_picture_kakan_u_texture3;
uniform sampler2D kakan_u_texture4;
uniform vec4 kakan_picture_kakan_u_texture4;
uniform sampler2D kakan_u_texture5;
uniform vec4 kakan_picture_kakan_u_texture5;
uniform sampler2D kakan_u_texture6;
uniform vec4 kakan_picture_kakan_u_texture6;
uniform sampler2D kakan_u_texture7;
uniform vec4 kakan_picture_kakan_u_texture7;
varying vec2 v_choice;

#define TEXEL(slot, picture) kakan_sprite_straight(texture2D(slot, kakan_sprite_texcoord(v_corner, v_part, picture)), picture)

// All the pixels of a triangle take the same branch, so the choice of a mip still works.
void main() {
    float slot = v_choice.x;
    vec4 texel;
    if (slot < 3.5) {
        if (slot < 0.5) texel = kakan_sprite_texel(v_corner, v_part);
        else if (slot < 1.5) texel = TEXEL(kakan_u_texture1, kakan_picture_kakan_u_texture1);
        else if (slot < 2.5) texel = TEXEL(kakan_u_texture2, kakan_picture_kakan_u_texture2);
        else texel = TEXEL(kakan_u_texture3, kakan_picture_kakan_u_texture3);
    } else {
        if (slot < 4.5) texel = TEXEL(kakan_u_texture4, kakan_picture_kakan_u_texture4);
        else if (slot < 5.5) texel = TEXEL(kakan_u_texture5, kakan_picture_kakan_u_texture5);
        else if (slot < 6.5) texel = TEXEL(kakan_u_texture6, kakan_picture_kakan_u_texture6);
        else texel = TEXEL(kakan_u_texture7, kakan_picture_kakan_u_texture7);
    }
    // Tiled tints a picture as if it lay on white.
    if (v_choice.y > 0.5) texel.rgb = mix(vec3(1.0), texel.rgb, texel.a);
    paint(texel);
}
