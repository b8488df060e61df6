
uniform float kakan_u_blend;
varying vec2 v_corner;
varying vec4 v_tint;
varying vec4 v_part;

void paint(vec4 texel) {
    const float premultiplied = 2.0, multiply = 4.0;
    vec4 color = texel * v_tint;
    // What cannot be seen must write no depth.
    if (color.a <= 0.0 && kakan_u_blend != premultiplied) discard;
    gl_FragColor = kakan_u_blend == multiply ? vec4(mix(vec3(1.0), color.rgb, color.a), 1.0) : color;
}
