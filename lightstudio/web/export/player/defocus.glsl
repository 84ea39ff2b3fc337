// The pyramid of a warp's depth of field, as in kernels/shared/photo/defocus.h.
uniform highp usampler2D level, coarser;
// The level's own blur, and 1 / the next level's further blur.
uniform vec2 variances;

// Its colour is premultiplied, and times the weight.
struct Blur {
  vec4 colour;
  float weight, deviation;
};

// A small weight would be lost in a half float, so the colour is stored without it.
uvec4 packedBlur(Blur blur) {
  vec4 colour = blur.colour / max(blur.weight, 1e-20);
  return uvec4(packHalf2x16(colour.rg), packHalf2x16(colour.ba), floatBitsToUint(vec2(blur.weight, blur.deviation)));
}

Blur blurAt(highp usampler2D from, ivec2 at) {
  uvec4 words = texelFetch(from, clamp(at, ivec2(0), textureSize(from, 0) - 1), 0);
  vec2 rest = uintBitsToFloat(words.zw);
  return Blur(vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y)) * rest.x, rest.x, rest.y);
}

void addBlur(inout Blur sum, Blur cell, float share) {
  sum.colour += cell.colour * share;
  sum.weight += cell.weight * share;
}

float passedOn(Blur cell) {
  return clamp((cell.deviation * cell.deviation - variances.x) * variances.y, 0.0, 1.0);
}

// What a cell keeps, and what the coarser level brings back to it.
Blur gathered(ivec2 at) {
  Blur own = blurAt(level, at), sum = Blur(vec4(0), 0.0, 0.0);
  ivec2 over = at >> 1, beside = over + (at & 1) * 2 - 1;
  addBlur(sum, own, 1.0 - passedOn(own));
  addBlur(sum, blurAt(coarser, over), 9.0 / 16.0);
  addBlur(sum, blurAt(coarser, ivec2(beside.x, over.y)), 3.0 / 16.0);
  addBlur(sum, blurAt(coarser, ivec2(over.x, beside.y)), 3.0 / 16.0);
  addBlur(sum, blurAt(coarser, beside), 1.0 / 16.0);
  return sum;
}
