// As in depth_cells.py, which describes the file.
const PLANES = 6;
const TOP_DEPTH = 4095;
const CEILING_STEP = 4;

function planeOf(bytes, index, width, count) {
  const [plane, first] = [new Int16Array(count), 2 * index * count];
  for (let row = 0; row < count; row += width) {
    let [left, corner] = [0, 0];
    for (let at = row; at < row + width; at++) {
      const above = row ? plane[at - width] : 0;
      const low = Math.min(left, above);
      const guess = Math.min(Math.max(left + above - corner, low), left + above - low);
      const zigzag = bytes[first + at] | (bytes[first + count + at] << 8);
      plane[at] = left = guess + ((zigzag >> 1) ^ -(zigzag & 1));
      corner = above;
    }
  }
  return plane;
}

/** The two words of each cell of a layered depth image, as rays.glsl reads them. */
export async function cellsOf(blob, [width, height]) {
  const inflated = blob.stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(inflated).arrayBuffer());
  const count = width * height;
  if (bytes.length !== 2 * PLANES * count) throw new Error("it has the wrong length");
  const [front, back, small, large, middle, opacity] = Array.from({ length: PLANES }, (_, index) =>
    planeOf(bytes, index, width, count),
  );
  const depth = (level) => Math.round((level * 65535) / TOP_DEPTH);
  const ceiling = (level) => Math.min(level * CEILING_STEP, 255);
  const words = new Uint32Array(2 * count);
  for (let at = 0; at < count; at++) {
    words[2 * at] = depth(front[at]) | (depth(back[at] ? back[at] - 1 : front[at]) << 16);
    words[2 * at + 1] =
      ceiling(small[at]) | (ceiling(large[at]) << 8) | (middle[at] << 16) | (opacity[at] << 24);
  }
  return words;
}
