varying vec2 v_at;
uniform vec4 u_from; // the top left corner of the part that is copied, and its size
uniform vec4 u_inside; // the middles of its first and its last pixel, so that nothing around it is mixed in

vec2 place() { return clamp(u_from.xy + v_at * u_from.zw, u_inside.xy, u_inside.zw); }
