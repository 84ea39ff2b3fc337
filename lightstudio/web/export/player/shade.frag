// Draws a photo's pixels between its probes, as in kernels/shared/photo/warp.h. With depth of
// field, TO_DEFOCUS puts them in its pyramid, and FROM_DEFOCUS takes them from there.
// The textures hold sRGB, premultiplied.
uniform sampler2D front, back, middle;
uniform float peak, settle, fill, focus, aperture;
uniform vec3 ambient, exposure, lampPositions[8], lampColours[8];
// Of the level among the sums.
uniform vec2 corner;
#if TO_DEFOCUS
out uvec4 result;
#else
out vec4 result;
#endif

const float SAME_SURFACE = 2.0 * SURFACE_STEP, OPAQUE_COVERAGE = 0.2;

// The hits of the four probes around a pixel, sorted into two fragments: the nearest surface, and
// the one that shows most beside or behind it.
Probe fragmentsAt(vec2 pixel) {
  vec2 at = pixel / probeSide, within = fract(at);
  Probe corners[4], found = Probe(vec2(0), vec2(0), ivec2(NOTHING));
  float nearest = -1.0, farther = 0.0, most = 0.0;
  for (int i = 0; i < 4; i++) {
    corners[i] = probeAt(ivec2(at) + ivec2(i & 1, i >> 1));
    nearest = max(nearest, corners[i].nearness.x);
  }
  for (int hit = 0; hit < 2; hit++) {
    for (int i = 0; i < 4; i++) {
      if (nearest - corners[i].nearness[hit] < SAME_SURFACE || corners[i].share[hit] <= most) continue;
      found.surface.y = corners[i].surface[hit];
      farther = corners[i].nearness[hit];
      most = corners[i].share[hit];
    }
  }
  for (int i = 0; i < 4; i++) {
    vec2 tent = mix(1.0 - within, within, vec2(i & 1, i >> 1));
    for (int hit = 0; hit < 2; hit++) {
      float own = corners[i].nearness[hit], whole = corners[i].share[hit];
      float close = nearest - own < SAME_SURFACE ? whole : 0.0;
      // A hidden layer has the right colours on both sides of its joint with the front.
      if (close > 0.0) found.surface.x = max(found.surface.x, corners[i].surface[hit]);
      vec2 share = vec2(close, whole - close) * tent.x * tent.y;
      found.share += share;
      found.nearness += share * vec2(own, abs(own - farther) < SAME_SURFACE ? own : farther);
    }
  }
  found.nearness /= max(found.share, 1e-9);
  return found;
}

// Catmull-Rom's filter. Its two middle weights have one sign, so one bilinear tap serves for both.
vec4 cubic(sampler2D from, vec2 uv) {
  vec2 size = vec2(textureSize(from, 0)), at = uv * size - 0.5, t = fract(at), s = 1.0 - t;
  // A tent draws no ring round a highlight.
  vec2 bend = (peak > 1.0 ? 0.0 : 0.5) * t * s;
  vec2 weights[3] = vec2[](-bend * s, 1.0 + bend, -bend * t);
  vec2 places[3] = vec2[](vec2(-0.5), 0.5 + (t + bend * (2.0 * t - s)) / (1.0 + bend), vec2(2.5));
  vec4 sum = vec4(0);
  for (int y = 0; y < 3; y++) {
    for (int x = 0; x < 3; x++)
      sum += weights[x].x * weights[y].y * textureLod(from, (floor(at) + vec2(places[x].x, places[y].y)) / size, 0.0);
  }
  return sum;
}

vec3 positionOf(vec2 at, float nearness) {
  float far = distanceAt(nearness);
  return vec3((2.0 * at / gridSize() - 1.0) * vec2(relief.y, -1) * far / relief.x, relief.x - far);
}

// From the sides that are not across a depth edge.
vec3 tangentAt(vec2 at, float here, ivec2 way) {
  vec2 steps = vec2(cellAt(ivec2(at) + way).front - here, here - cellAt(ivec2(at) - way).front);
  vec2 counts = vec2(lessThan(abs(steps), vec2(SAME_SURFACE)));
  return positionOf(at + vec2(way), here + dot(steps, counts) / max(counts.x + counts.y, 1.0)) - positionOf(at, here);
}

vec3 lamplight(vec2 at, float nearness, bool isFront) {
  vec3 normal = vec3(0, 0, 1), place = positionOf(at, nearness), sum = ambient;
  if (isFront) {
    float here = cellAt(ivec2(at)).front;
    normal = normalize(cross(tangentAt(at, here, ivec2(0, 4)), tangentAt(at, here, ivec2(4, 0))));
  }
  for (int i = 0; i < LAMPS; i++) {
    vec3 towards = lampPositions[i] - place;
    float far = dot(towards, towards) + 1e-6;
    float facing = 0.5 + 0.5 * dot(normal, towards) * inversesqrt(far);
    sum += lampColours[i] * facing * facing * 4.0 / (1.0 + far * (1.0 + 0.25 * far));
  }
  return sum;
}

// Linear and premultiplied.
vec4 colourOf(int surface, vec2 at, float nearness) {
  vec2 uv = at / gridSize();
  vec4 texel;
  if (surface == FRONT) texel = cubic(front, uv);
  else if (surface == BACK) texel = cubic(back, uv);
  else texel = cubic(middle, uv);
  vec3 light = clamp(texel.rgb / max(texel.a, 1e-4), 0.0, 1.0);
  light = mix(light / 12.92, pow((light + 0.055) / 1.055, vec3(2.4)), step(0.04045, light));
  if (surface == FRONT) light *= peak;
  if (LAMPS > 0) light *= lamplight(at, nearness, surface == FRONT);
  return vec4(light, 1) * clamp(texel.a, 0.0, 1.0);
}

void main() {
  vec2 pixel = gl_FragCoord.xy - corner;
  Probe found = fragmentsAt(pixel);
  Ray ray = rayThrough(pixel);
  vec4 colour = vec4(0);
  for (int i = 0; i < 2; i++) {
    vec2 at = ray.origin + ray.change * found.nearness[i];
    bool isInside = at == clamp(at, vec2(0), gridSize());
    if (found.share[i] == 0.0 || found.surface[i] == NOTHING || (CUT_OUT && !isInside)) continue;
    if (FROM_DEFOCUS == 0) colour += found.share[i] * colourOf(found.surface[i], mirrored(at), found.nearness[i]);
  }
#if TO_DEFOCUS
  float nearness = found.share.x >= 0.5 ? found.nearness.x : found.nearness.y;
  float depth = (distanceAt(nearness) - (relief.x - position.z)) * ray.slowness;
  // A disc of radius r has a deviation of r / 2.
  float behind = 0.5 * aperture * frame.z * (1.0 - focus / max(depth, near));
  // A blurred background must not spill over what is in front of it.
  float weight = 1.0 / (1.0 + 2.0 * max(behind, 0.0));
  result = packedBlur(Blur(colour * weight, weight, abs(behind)));
#else
  if (FROM_DEFOCUS == 1) {
    Blur blur = gathered(ivec2(pixel));
    colour = blur.colour / max(blur.weight, 1e-20);
  }
  // It fills the gaps between loose points.
  float weight = max(settle, OPAQUE_COVERAGE * fill), inside = shareInside(pixel);
  // The photo style counts OPAQUE_COVERAGE as opaque, so only what is opaque may have more.
  weight *= inside * (colour.a * inside > 0.998 ? 1.0 : OPAQUE_COVERAGE);
  result = colour * vec4(exposure, 1) * weight;
#endif
}
