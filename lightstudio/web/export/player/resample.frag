// Shrinks a picture along one axis, as in kernels/shared/photo/resample.h.
uniform sampler2D source;
uniform vec2 axis;
uniform float scale;
out vec4 result;

void main() {
  vec2 size = vec2(textureSize(source, 0));
  float centre = dot(gl_FragCoord.xy, axis) * scale, total = 0.0;
  result = vec4(0);
  for (float at = floor(centre - 2.0 * scale) + 0.5; at < centre + 2.0 * scale; at++) {
    float off = min(abs(at - centre) / scale, 2.0);
    float weight = off < 1.0 ? 1.0 + off * off * (1.5 * off - 2.5) : 0.5 * (1.0 - off) * (2.0 - off) * (2.0 - off);
    result += weight * textureLod(source, mix(gl_FragCoord.xy, vec2(at), axis) / size, 0.0);
    total += weight;
  }
  result /= total;
}
