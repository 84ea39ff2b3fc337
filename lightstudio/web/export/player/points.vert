// A point, or with STARS a star, as a sprite on one level of the pyramid. The steps and their
// numbers follow kernels/shared, and the tests compare the two. Lengths are in pixels, y down.
// The painter defines the style, the counts, and a macro for each field of a record.
in uvec3 record;
flat out vec4 light;
flat out vec4 shape;
flat out vec4 bounds;

uniform uint seed;
uniform float time, period, eye, aspect;
uniform vec3 position, right, down, forward;
uniform vec2 centre;
uniform float focal, focus, aperture, near, fading, pivot;
uniform float deviation, area, starPower, sparkle, twinkle, dust, occlusion, drift, turbulence, visible, rounded;
uniform vec3 ambient, exposure, lampPositions[8], lampColours[8];
uniform vec4 turns[9], pushes[9];
uniform float sights[8];
// Three rows each: u, v, share and salt; glow and tightness; gain, swell and scatter.
uniform vec4 pulses[144];
uniform int pulseCount;
// Where the film's middle lies, its height, and half its shorter side.
uniform vec4 frame;
// The pointer's place and presence, and how far the light leans.
uniform vec3 pointer;
uniform vec2 lean;
uniform float drawn, haze;
uniform vec4 levels[13];
uniform int top;
uniform vec2 atlas;
// Where a picture's middle lies before the camera moves, and its half-height. 0 for no border.
uniform vec3 atRest;
uniform vec4 subjectFeather;

const float DEEPEST = 200.0;
const uint SPARKLE = 0u, TWINKLE = 1u, STAR = 2u, LOOSE = 3u, DUST = 4u, FRAY = 7u, DRIFT = 8u, CHOSEN = 9u, STIR = 10u, GRAIN = 20u;

float field(int first, int bits, float low, float high) {
  int word = first / 32, shift = first % 32;
  uint value = record[word] >> shift;
  if (shift + bits > 32) value |= record[min(word + 1, 2)] << (32 - shift);
  uint most = (1u << bits) - 1u;
  return mix(low, high, float(value & most) / float(most));
}

uint scramble(uint word) {
  word = (word ^ word >> 16) * 0x7feb352du;
  word = (word ^ word >> 15) * 0x846ca68bu;
  return word ^ word >> 16;
}
uint random(uint salt, uint stream) {
  return scramble(uint(gl_VertexID) * 0x9e3779b1u + scramble(seed + salt + stream * 0x632be5abu));
}
float chance(uint word) { return (float(word >> 9) + 0.5) / 8388608.0; }
float bell(uint word) {
  uint pairs = (word & 0xff00ffu) + (word >> 8 & 0xff00ffu);
  return (float((pairs & 0xffffu) + (pairs >> 16)) - 510.0) / 147.8;
}
vec3 inCube(uint word) { return vec3(chance(word), chance(word << 11), chance(word << 22)) - 0.5; }
float wave(float turn) { return sin(6.2831853 * fract(turn)); }
float closed(float rate) { return period > 0.0 ? max(floor(rate * period + 0.5), 1.0) / period : rate; }
float square(float x) { return x * x; }
float largest(vec3 a) { return max(a.x, max(a.y, a.z)); }

vec3 lamplight(vec3 place) {
  vec3 normal = vec3(NX, NY, 1.0 - abs(NX) - abs(NY)), sum = ambient;
  if (normal.z < 0.0) normal.xy = (1.0 - abs(normal.yx)) * sign(normal.xy);
  normal = normalize(normal);
  for (int i = 0; i < LAMPS; i++) {
    vec3 towards = lampPositions[i] - place;
    float far = dot(towards, towards) + 1e-6;
    float facing = 0.5 + 0.5 * dot(normal, towards) * inversesqrt(far);
    sum += lampColours[i] * facing * facing * 4.0 / (1.0 + far * (1.0 + 0.25 * far));
  }
  return sum;
}

// As render/feather.py finds it, for this page's own frame. Sides are left, top, right and bottom.
float insideFeather(vec2 uv, float emphasis) {
  vec2 middle = frame.xy + frame.z * atRest.xy;
  vec4 halves = vec2(aspect, 1).xyxy / min(aspect, 1.0), room = vec4(middle, levels[0].zw - middle);
  vec4 t = clamp((room / (frame.z * atRest.z * min(aspect, 1.0)) - halves) / 0.16, 0.0, 1.0);
  vec4 shown = t * t * t * (t * (6.0 * t - 15.0) + 10.0);
  vec4 faint = halves / mix(vec4(0.1), vec4(0.34), max(shown, 0.6 * max(largest(shown.xyz), shown.w)));
  float strength = square(clamp(1.25 * emphasis - 0.25, 0.0, 1.0));
  vec4 sides = smoothstep(0.0, 1.0, vec4(uv, 1.0 - uv) * mix(faint, faint / subjectFeather, strength));
  return sides.x * sides.y * sides.z * sides.w;
}

float dustOffset(uint axis, float reach) {
  uint word = random(0u, DUST + axis), pace = scramble(word);
  float rate = 0.015 + 0.03 * chance(pace << 16);
  return reach * bell(word) + 0.07 * rate / closed(rate) * wave(chance(pace) + closed(rate) * time);
}

vec3 stirred(vec3 place, float freedom) {
  if (drift != 0.0) {
    uint one = random(0u, DRIFT), other = scramble(one);
    float turn = closed(0.08 + 0.2 * chance(scramble(other))) * time;
    place += (inCube(one) * wave(turn) + inCube(other) * wave(turn + 0.25)) * drift * freedom;
  }
  if (turbulence != 0.0) {
    vec3 flow = vec3(0);
    for (int i = 0; i < 9; i++)
      flow += pushes[i].xyz * wave(dot(place, turns[i].xyz) + turns[i].w + pushes[i].w * time);
    place += flow * turbulence * freedom * (0.2 + 3.0 * pow(chance(random(0u, STIR)), 8.0));
  }
  return place;
}

// The glow, and the gain, swell and scatter, of the notes that have chosen this point.
void hear(vec2 uv, out vec3 glow, out vec3 effects) {
  glow = effects = vec3(0);
  for (int i = 0; i < pulseCount; i++) {
    vec4 note = pulses[3 * i], colour = pulses[3 * i + 1];
    vec2 offset = (uv - note.xy) * vec2(aspect, 1) * colour.w;
    float close = square(max(1.0 - dot(offset, offset), 0.0));
    if (close > 0.0 && chance(random(uint(note.w), CHOSEN)) < note.z * close) {
      glow += colour.rgb * (0.3 + 0.7 * close);
      effects += pulses[3 * i + 2].xyz * (0.3 + 0.7 * close);
    }
  }
}

void flare(inout vec3 power, inout float blur, vec3 colour, vec3 glow, vec3 effects) {
  float luck = chance(random(2u, STIR)), peak = largest(power);
  float rare = STARS ? 0.3 + 0.5 * luck : 0.015 / (luck + 0.015);
  float unlit = STARS ? 0.0 : 0.15 / (largest(colour) + 0.002);
  float taken = STARS ? 0.4 : PHOTO ? 0.08 : 0.4 + 9.0 * rare;
  float radius = min(effects.y, 2.0) * (STARS || PHOTO ? rare : rare * (0.15 + 0.85 * rare * rare));
  float orb = STARS ? 22.0 : PHOTO ? 0.0 : 200.0 / (peak + 1.0);
  blur += (STARS ? 0.035 : 0.02) * frame.w * radius;
  power = power * (max(1.0 + (PHOTO ? 0.25 : 1.0) * effects.x, 0.0) + orb * radius * radius) +
          glow * peak * (1.0 + unlit) * taken / (1.0 + 4.0 * radius);
}

// Puts a Gaussian, or a disc with a soft edge, on the level where it is a few cells wide.
void place(vec2 at, float variance, float blur, vec4 power) {
  float radius = 0.0;
  bool isDisc = STARS || chance(random(1u, STAR)) < rounded;
  if (isDisc) {
    if (!STARS) blur = sqrt(blur * blur + 3.72 * variance), variance *= 0.07;
    variance = max(variance, 0.62);
    radius = min(sqrt(blur * blur + variance), 8.0 * exp2(float(top)));
    variance += square(radius / 16.0);
  } else {
    variance += 0.25 * blur * blur;
  }
  // Doubling a level adds a variance of its own, which this allows for.
  float scaled = max(variance + 0.25, 0.5);
  int level = clamp(int(0.5 * log2(2.0 * scaled)), 0, top);
  float shrink = exp2(-float(level)), own = clamp(scaled * shrink * shrink - 0.25, 0.25, 1.75);
  // A sprite cuts the Gaussian's tail off, which narrows it and takes some of its light.
  float wide = 1.28 * own, reach = 2.7 * sqrt(wide), total = 6.2832 * wide * 0.88;
  vec2 form = vec2(0.5 / wide, -1);
  if (isDisc) {
    float edge = sqrt(5.0 * own), r = radius * shrink, inner = square(max(r - edge, 0.0));
    float outer = r * r + edge * edge + 2.0 * r * r * edge / (r + edge);
    reach = sqrt(outer);
    form = vec2(outer, inner);
    total = 0.0;
    for (float share = 1.0 / 32.0; share < 1.0; share += 1.0 / 16.0)
      total += (1.0 - smoothstep(inner, outer, share * outer)) * (0.75 + 0.45 * share * share);
    total *= 3.1416 * outer / 16.0;
  }
  vec4 box = levels[level];
  at *= shrink;
  bool shows = all(lessThan(abs(at - 0.5 * box.zw), 0.5 * box.zw + reach)) && largest(power.rgb) + power.a > 0.0;
  at += box.xy;
  light = min(power * shrink * shrink / total, 2000.0);
  shape = vec4(at, form);
  bounds = vec4(box.xy, box.xy + box.zw);
  gl_PointSize = 2.0 * reach + 0.2;
  gl_Position = shows ? vec4(2.0 * at / atlas - 1.0, 0, 1) : vec4(2, 2, 2, 1);
}

vec4 overWarp(vec4 power, vec4 unheard, vec3 rest, vec3 effects);

void main() {
  // Jitter within a step hides the grid that the positions were rounded to.
  vec3 rest = vec3(X, Y, Z) + inCube(random(0u, GRAIN)) * STEPS;
  if (REACH > 0.0) rest /= max(1.0 - length(rest) / max(REACH, 1.0), 1e-3);
  vec2 uv = clamp(0.5 + 0.5 * rest.xy * vec2(1.0 / aspect, -1), 0.0, 1.0);
  float traced = REACH > 0.0 ? eye : max(eye - rest.z, 0.05);
  rest.xy *= traced / eye;
#ifdef CYAN
  // Ink is drawn as light is, with optical densities for colours.
  vec3 colour = vec3(CYAN, MAGENTA, YELLOW);
#else
  vec3 colour = vec3(RED, GREEN, BLUE);
#endif
  colour = mix(colour / 12.92, pow((colour + 0.055) / 1.055, vec3(2.4)), step(0.04045, colour));
  float emphasis = exp(EMPHASIS);

  vec3 now = rest, glow, effects;
  bool loose = STARS && chance(random(0u, LOOSE)) < dust;
  if (loose) now += vec3(dustOffset(0u, 0.42), dustOffset(1u, 0.22), dustOffset(2u, 0.55));
  float inside = STARS || atRest.z == 0.0 ? 1.0 : insideFeather(uv, emphasis);
  uint fray = random(0u, FRAY);
  now += (inCube(fray) + inCube(scramble(fray))) * vec3(0.9, 0.9, 2.0) * dust * square(square(1.0 - inside));
  now = stirred(now, 0.25 + 1.0 / (1.0 + 8.0 * emphasis));
  hear(uv, glow, effects);
  if (effects.z != 0.0) {
    uint word = random(1u, STIR);
    float far = 0.15 + 1.5 * pow(chance(word * 0x9e3779b1u), 4.0);
    now += (inCube(word) + inCube(scramble(word))) * vec3(1, 1, 2) * far * effects.z;
  }

  vec3 offset = now - position;
  float depth = dot(offset, forward), inverse = 1.0 / max(depth, near);
  vec2 seen = vec2(dot(offset, right), dot(offset, down)) * inverse;
  seen += lean * clamp(pivot * inverse - 1.0, -1.0, 1.0);
  vec2 at = frame.xy + frame.z * (centre + focal * seen);
  float blur = frame.z * aperture * abs(1.0 - focus * inverse);
  float magnified = square(traced * inverse), presence = clamp((depth - near) * fading, 0.0, 1.0);
  float variance = square(deviation * frame.z), cell = area * frame.z * frame.z;
  // A shorter prefix shares out the same light.
  float share = STARS ? 1.0 : COUNT / drawn, covered = exp(WEIGHT) * magnified;
  uint beat = random(0u, TWINKLE);
  float swell = 1.0 + twinkle * wave(chance(beat) + closed(0.15 + 0.45 * chance(beat << 16)) * time);

  // A sum of half floats stalls after some hundreds of terms. Where more points than that would
  // blur over one another, a prefix stands for them all.
  float footprint = 6.28 * (variance * (PHOTO ? covered * share : 1.0) + 0.25 * blur * blur);
  float kept = STARS ? 1.0 : clamp(DEEPEST * covered * share * cell / (footprint + 1e-6), 1e-4, 1.0);
  if (float(gl_VertexID) >= kept * drawn) presence = 0.0;

  vec4 power = vec4(0);
  if (STARS) {
    float rarity = pow(max(chance(random(0u, STAR)), 0.004), -0.75), brightest = largest(colour) + 0.02;
    float aside = smoothstep(0.3, 1.2, now.x * now.x + 0.5 * now.y * now.y);
    float shine = loose ? mix(0.3, 1.8, aside) : sqrt(brightest * min(emphasis, 1.0));
    power.rgb = (colour + vec3(0.02, 0.014, 0.008)) / brightest * starPower * rarity * shine * swell * min(magnified, 6.0) * presence;
  } else if (PHOTO) {
    colour *= lamplight(rest);
    float lead = occlusion * clamp(0.6 + 0.6 * rest.z, 0.0, 1.0);
    power = vec4(colour, 1) * min(covered * presence * exp2(lead), 512.0);
    variance *= covered * share;
  } else {
    colour *= lamplight(rest) * inside;
    float spread = sparkle * (0.55 + 0.5 / (1.0 + emphasis * emphasis)) * (1.0 - 0.8 * haze) * sqrt(kept), wide = spread * spread;
    float grain = exp(spread * bell(random(0u, SPARKLE)) - wide * (0.5 - wide * (0.0125 - 0.0005 * wide)));
    power.rgb = colour * covered * presence * emphasis * grain * swell * mix(0.02, 1.0, SHOWING);
    // The first few points are wide enough to touch, so the picture is whole, and comes into focus.
    variance += 0.3 * haze * haze * covered * share * cell;
  }
  vec4 unheard = power;
  if (pulseCount > 0) flare(power.rgb, blur, colour, glow, effects);
#ifdef WARPED
  power = overWarp(power, unheard, rest, effects);
#endif
  if (visible < 1.0) {
    float order = (float(gl_VertexID) + 0.5) / (STARS ? min(COUNT, 1024.0) : kept * drawn);
    power *= clamp(0.5 + (visible - order) / (0.5 * visible * (1.0 - visible) + 1e-9), 0.0, 1.0);
    if (!STARS && !PHOTO) power *= inversesqrt(max(visible, 0.002));
  }

  vec2 towards = pointer.xy - at;
  float pool = pointer.z * exp(-dot(towards, towards) / square(0.42 * frame.w));
  at += towards * pool * (STARS ? 0.3 : PHOTO ? 0.04 : 0.03 + 0.3 * pow(chance(beat << 8), 24.0));
  power.rgb *= exposure * (1.0 + pool * (PHOTO ? vec3(0.25) : INK ? vec3(0.4) : vec3(1.1, 0.8, 0.5)));
  place(at, variance, blur, power * cell * share / kept);
}
