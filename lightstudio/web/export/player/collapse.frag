// One step of the pyramid. GATHER adds all finer light to a level's own, SPREAD brings the coarser
// levels back with a share of that as bloom, and FINISH is the last of those, with the tone curve.
uniform sampler2D sums, neighbour, glow;
uniform vec4 box, from;
uniform vec2 shares;
uniform vec3 background;
uniform float vignette, inkStops;
out vec4 result;

// Half floats can overflow, and one infinite cell would spread through the bloom.
vec4 bounded(vec4 light) { return min(light, 3e4); }

vec4 beside(vec2 cell) {
  vec2 inside = clamp(cell, vec2(0.5), from.zw - 0.5);
  return bounded(texture(neighbour, (from.xy + inside) / vec2(textureSize(neighbour, 0))));
}

vec3 encoded(vec3 light) {
  return mix(12.92 * light, 1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, light));
}

// In sRGB. Each stop of density halves the levels, and the least alpha that gives them over white
// lays them on the background.
vec3 inked(vec3 density) {
  vec3 levels = 1.0 - min((1.0 - exp2(-inkStops * density)) / (1.0 - exp2(-inkStops)), 1.0);
  return levels - min(levels.r, min(levels.g, levels.b)) * (1.0 - encoded(background));
}

void main() {
  vec2 cell = gl_FragCoord.xy;
  if (FINISH) cell.y = box.w - cell.y;
  vec4 own = bounded(texelFetch(sums, ivec2(box.xy + cell), 0));
  if (GATHER) {
    vec2 a = 2.0 * cell - 0.75, b = a + 1.5;
    result = own + 0.25 * (beside(a) + beside(b) + beside(vec2(a.x, b.y)) + beside(vec2(b.x, a.y)));
    return;
  }
  result = shares.x * own;
  if (from.z > 0.0) result += beside(0.5 * cell);
  if (shares.y > 0.0) result += shares.y * bounded(texelFetch(glow, ivec2(cell), 0));
  if (!FINISH) return;

  vec2 aside = 2.0 * cell / box.zw - 1.0;
  float shade = 1.0 - vignette * smoothstep(0.0, 1.6, dot(aside, aside));
  vec3 light = result.rgb * shade * shade;
  if (PHOTO) {
    light = encoded(mix(background, light / max(result.a, 1e-6), min(5.0 * result.a, 1.0)));
  } else if (INK) {
    light = inked(light);
  } else {
    light = min(light + 0.08 * max(max(light.r, max(light.g, light.b)) - 1.5, 0.0), 1e3);
    light = encoded(mix(background, vec3(1), 1.0 - 1.0 / (1.0 + light * (1.0 + light * (0.5 + light / 6.0)))));
  }
  float dither = fract(dot(floor(cell), vec2(0.7548777, 0.5698403))) - 0.5;
  result = vec4(light + dither * (0.9 / 255.0), 1);
}
