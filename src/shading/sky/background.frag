// The sky behind a scene: its picture with option 1, or else its colours and its sun.

#define KAKAN_LIGHTING 1

// The direction of a pixel is the third, plus the others times its X and Y in clip space.
uniform vec4 u_ray_x, u_ray_y, u_ray;
uniform vec4 u_background; // the picture's encoding, and 1 if there is fog
uniform vec4 u_picture_x, u_picture_z;
varying vec2 v_at;

vec3 painted_sky(kakan_Daylight daylight, vec3 toward) {
    float height = dot(toward, daylight.up);
    // Land that the fog has hidden must meet the sky with no edge.
    vec3 horizon = mix(mix(daylight.sky_color, vec3(kakan_largest(daylight.sky_color)), 0.6), kakan_u_light[5].rgb, u_background.y);
    vec3 below = mix(daylight.ground_color, horizon, u_background.y);
    vec3 sky = mix(height < 0.0 ? below : daylight.sky_color, horizon, exp(-5.0 * abs(height)));

    float off = distance(toward, daylight.sun);
    float glow = 0.06 * exp(-4.0 * off) + 0.3 * exp(-24.0 * off) + 12.0 * (1.0 - smoothstep(0.011, 0.015, off));
    return sky + daylight.sun_color * glow * smoothstep(0.0, 0.05, height);
}

void main() {
    vec3 toward = kakan_direction(u_ray.xyz + u_ray_x.xyz * (v_at.x * 2.0 - 1.0) + u_ray_y.xyz * (1.0 - v_at.y * 2.0));
    kakan_Daylight daylight = kakan_daylight();
#ifdef KAKAN_OPTION_1
    vec3 turned = vec3(dot(toward, u_picture_x.xyz), dot(toward, daylight.up), dot(toward, u_picture_z.xyz));
    vec3 light = daylight.sky_color * picture_light(kakan_panorama_place(turned), u_background.x);
#else
    vec3 light = painted_sky(daylight, toward);
#endif
    gl_FragColor = vec4(kakan_encode(light), 1.0);
}
