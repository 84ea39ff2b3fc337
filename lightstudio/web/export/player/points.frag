flat in vec4 light;
flat in vec4 shape;
flat in vec4 bounds;
out vec4 sum;

void main() {
  vec2 cell = gl_FragCoord.xy, offset = cell - shape.xy;
  float far = dot(offset, offset), weight;
  if (shape.w >= 0.0) {
    float rim = min(far / shape.z, 1.0);
    weight = (1.0 - smoothstep(shape.w, shape.z, far)) * (0.75 + 0.45 * rim * rim);
  } else {
    // Lowered to reach 0 at the sprite's edge, so that no square shows.
    weight = max(exp(-far * shape.z) - 0.026, 0.0);
  }
  // The levels lie side by side in one texture.
  bool inside = all(greaterThan(cell, bounds.xy)) && all(lessThan(cell, bounds.zw));
  sum = inside ? light * weight : vec4(0);
}
