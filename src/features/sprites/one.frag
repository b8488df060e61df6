
void main() { paint(kakan_sprite_texel(v_corner, v_part)); }
