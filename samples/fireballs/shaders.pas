// The GLSL. Each object is a square that lies flat, in which v_place goes from -1 to 1.
unit shaders;

{$MODE OBJFPC}{$H+}

interface

const
  Varyings = 'varying vec2 v_place; varying vec4 v_value;'#10;
  Flat = Varyings +
    'attribute vec2 a_position;'#10 +
    'void lay(vec2 corner) {'#10 +
    '    gl_Position = kakan_clip(vec3(corner.x, 0.0, corner.y));'#10 +
    '    v_place = a_position;'#10 +
    '}'#10;

  // The value is how far out its lane is, how hard it was thrown, and a number that varies its size.
  FlameVertexSource = Flat +
    'void main() {'#10 +
    '    vec4 value = kakan_value();'#10 +
    '    float size = fract(value.z * 7.0);'#10 +
    '    lay((a_position * vec2(1.8, 0.8) - vec2(1.0, 0.0)) * (0.7 + 0.8 * size * size * size));'#10 +
    '    vec3 fire = mix(vec3(1.0, 0.5, 0.14), vec3(0.9, 0.16, 0.07), value.x);'#10 +
    '    v_value = vec4(mix(fire, vec3(0.15, 0.45, 1.0), value.y), 1.0);'#10 +
    '}';

  // A hot head, and a tail.
  FlameFragmentSource = Varyings +
    'void main() {'#10 +
    '    float along = v_place.x - 0.55;'#10 +
    '    float heat = max(1.0 - length(vec2(max(along / 0.45, along / -1.55), v_place.y)), 0.0);'#10 +
    '    gl_FragColor = vec4(v_value.rgb + 0.4 * heat * heat, heat * heat * 1.2);'#10 +
    '}';

  // The value is a colour and the ring's full size. Its plan makes it grow, and that gives its age.
  RingVertexSource = Flat +
    'void main() {'#10 +
    '    lay(a_position);'#10 +
    '    v_value = vec4(kakan_value().rgb, length(kakan_model()[0].xyz) / kakan_value().w);'#10 +
    '}';

  // A flash, which turns into a fading ring.
  RingFragmentSource = Varyings +
    'void main() {'#10 +
    '    float far = length(v_place), young = 1.0 - v_value.a, inside = max(1.0 - far, 0.0);'#10 +
    '    float rim = min(inside * 14.0, 1.0) * far * far * far * far, flash = 3.0 * inside * inside * young * young;'#10 +
    '    gl_FragColor = vec4(v_value.rgb + 0.6 * flash, min((1.6 * rim + flash) * young, 1.0));'#10 +
    '}';

implementation

end.
