// The scene's GLSL. Each shader fills a square, in which v_place goes from -1 to 1.
unit shaders;

{$MODE OBJFPC}{$H+}

interface

const
  // GLSL ES 1.00 wants a constant bound on a loop: the one in AuroraSource.
  MostAuroraLayers = 4096;

  Varyings = 'varying vec2 v_place; varying vec4 v_value;'#10;

  SquareSource = Varyings +
    'attribute vec2 a_position;'#10 +
    'void main() {'#10 +
    '    gl_Position = kakan_clip(vec3(a_position, 0.0));'#10 +
    '    v_place = a_position;'#10 +
    '    v_value = kakan_value();'#10 +
    '}';

  // Bends the square's top edge. The value is a colour, and an angle that rolls the hills by.
  RidgeSource = Varyings +
    'attribute vec2 a_position;'#10 +
    'void main() {'#10 +
    '    v_value = kakan_value();'#10 +
    '    float x = a_position.x * 3.5 + v_value.w, top = 1.0 + 0.4 * sin(x) + 0.15 * sin(3.0 * x + 1.0);'#10 +
    '    v_place = a_position;'#10 +
    '    gl_Position = kakan_clip(vec3(a_position.x, min(a_position.y * 2.0 + 1.0, top), 0.0));'#10 +
    '}';

  HillSource = Varyings +
    'void main() { gl_FragColor = vec4(v_value.rgb, min((1.0 - v_place.y) * 20.0, 1.0)); }';

  SkySource = Varyings +
    'void main() {'#10 +
    '    float dusk = 0.55 - 0.55 * v_place.y, low = dusk * dusk;'#10 +
    '    gl_FragColor = vec4(vec3(0.03, 0.05, 0.15) + vec3(0.10, 0.08, 0.25) * dusk + vec3(0.95, 0.36, 0.0) * low * low, 1.0);'#10 +
    '}';

  // The GPU load. The value is the number of layers, and an angle that waves them.
  AuroraSource = Varyings +
    'void main() {'#10 +
    '    float layers = floor(v_value.x + 0.5), turn = v_value.y;'#10 +
    '    vec3 light = vec3(0.0);'#10 +
    '    for (int i = 0; i < 4096; i++) {'#10 +
    '        if (float(i) >= layers) break;'#10 +
    '        float depth = (float(i) + 0.5) / layers;'#10 +
    '        float wave = 0.16 * sin(v_place.x * 3.0 + depth * 3.0 + turn) + 0.05 * sin(v_place.x * 9.0 - depth * 7.0 - 2.0 * turn);'#10 +
    '        float above = v_place.y - 0.1 - 0.4 * depth - wave;'#10 +
    '        light += mix(vec3(0.0, 1.0, 0.45), vec3(0.5, 0.2, 0.9), depth) * exp(-90.0 * above * above);'#10 +
    '    }'#10 +
    '    gl_FragColor = vec4(light / layers, 0.7);'#10 +
    '}';

  ThreadSource = Varyings +
    'void main() { gl_FragColor = vec4(v_value.rgb, v_value.a * (1.0 - abs(v_place.x))); }';

  // A disc with a halo.
  GlowSource = Varyings +
    'void main() {'#10 +
    '    float inside = max(1.0 - length(v_place), 0.0), disc = smoothstep(0.45, 0.55, inside);'#10 +
    '    gl_FragColor = vec4(v_value.rgb + 0.5 * disc * inside * inside, v_value.a * min(disc + inside * inside * 1.5, 1.0));'#10 +
    '}';

implementation

end.
