// One step of a warp's depth of field. With PASS_ON, a level takes what is too blurred for the
// finer one. Otherwise it gets the coarser levels back.
out uvec4 result;

Blur taken(ivec2 at) {
  Blur sum = Blur(vec4(0), 0.0, 0.0);
  for (int i = 0; i < 16; i++) {
    ivec2 tap = ivec2(i & 3, i >> 2);
    Blur cell = blurAt(level, 2 * at - 1 + tap);
    vec2 tent = 4.0 - abs(2.0 * vec2(tap) - 3.0);
    float share = passedOn(cell) * tent.x * tent.y / 64.0;
    addBlur(sum, cell, share);
    sum.deviation += cell.deviation * cell.weight * share;
  }
  sum.deviation /= max(sum.weight, 1e-20);
  return sum;
}

void main() {
  ivec2 at = ivec2(gl_FragCoord.xy);
  if (PASS_ON) result = packedBlur(taken(at));
  else result = packedBlur(gathered(at));
}
