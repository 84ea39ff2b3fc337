import DEFOCUS_STEP from "./defocus.frag";
import DEFOCUS from "./defocus.glsl";
import { compile } from "./gl.js";
import OVER_WARP from "./over_warp.glsl";
import PROBES from "./probes.glsl";
import RAYS from "./rays.glsl";
import RESAMPLE from "./resample.frag";
import SHADE from "./shade.frag";
import { Textures } from "./textures.js";
import { clamp } from "./tracks.js";
import MARCH from "./warp.frag";

// As in lightstudio/render/photo/warp.py.
const TEXTURES_PER_OCTAVE = 4;
const PROBE_SPACING = 2; // at most, in cells
const WIDEST_SHIFT = 3;

/** What points.vert needs after it, for the points of a photo. */
export const POINTS_OVER_WARP = PROBES + OVER_WARP;

/**
 * The uniforms for a photo. It leans by moving the camera and shifting the lens, which holds the
 * subject and the border still.
 */
export function asPhoto(values) {
  const { position, right, down, centre, focal, pivot, lean, frame, border, pointer } = values;
  const sides = [0, 3, 6, 9].flatMap((first) => {
    const [x, y, offset] = border.slice(first);
    return [x, y, offset * frame[2] - x * frame[0] - y * frame[1]];
  });
  return {
    ...values,
    position: position.map((at, i) => at - pivot[0] * (lean[0] * right[i] + lean[1] * down[i])),
    centre: centre.map((at, i) => at - focal[0] * lean[i]),
    lean: [0, 0],
    border: sides,
    // Only loose points gather under the pointer.
    pointer: [pointer[0], pointer[1], pointer[2] * (1 - values.settle[0])],
  };
}

/** Draws a photo from its own pixels, through its layered depth image. */
export class Warp {
  #gl;
  #photo;
  #programs;
  #textures;
  #layers = null;

  constructor(gl, scene) {
    [this.#gl, this.#photo, this.#textures] = [gl, scene.photo, new Textures(gl)];
    const look = { LAMPS: scene.lamps, CUT_OUT: scene.photo.cutOut };
    const shade = (TO_DEFOCUS, FROM_DEFOCUS) =>
      compile(gl, { ...look, TO_DEFOCUS, FROM_DEFOCUS }, PROBES + RAYS + DEFOCUS + SHADE);
    const step = (PASS_ON) => compile(gl, { PASS_ON }, DEFOCUS + DEFOCUS_STEP);
    const isEverBlurred = scene.tracks.aperture[0] !== 0;
    this.#programs = {
      resample: compile(gl, {}, RESAMPLE),
      march: compile(gl, {}, PROBES + RAYS + MARCH),
      whole: shade(0, 0),
      ...(isEverBlurred && {
        toDefocus: shade(1, 0),
        passOn: step(true),
        bringBack: step(false),
        fromDefocus: shade(0, 1),
      }),
    };
  }

  /** Fills the first of `levels` in the buffer of sums, and gives the uniforms that points need. */
  draw(files, values, buffer, levels) {
    const [gl, textures, programs] = [this.#gl, this.#textures, this.#programs];
    this.#layers ??= {
      cells: textures.upload(gl.RG32UI, this.#photo.cells, files.cells),
      ...Object.fromEntries(
        ["front", "back", "middle"].map((name) => {
          const image = files[name];
          return [name, textures.upload(gl.RGBA8, [image.width, image.height], image)];
        }),
      ),
    };
    const { box } = levels[0];
    const high = values.pictureHeight[0] * values.frame[2];
    const spacing = (PROBE_SPACING * high) / this.#photo.cells[1];
    const side = 2 ** clamp(Math.floor(Math.log2(spacing)), 1, WIDEST_SHIFT);
    const grid = box.slice(2).map((pixels) => Math.floor(pixels / side) + 2);
    const [probes] = textures.target("probes", gl.RG32UI, grid);
    const own = { probeSide: [side], relief: this.#photo.relief, peak: [this.#photo.peak] };
    const all = { ...values, ...own };
    textures.run(programs.march, probes, this.#layers, all);

    // A driver may keep a sampler that a pass never reads, and then wants its kind of texture.
    const unread = { level: probes, coarser: probes };
    const inputs = { ...this.#layers, front: this.#front(high), probes, ...unread };
    const placed = { ...all, corner: box.slice(0, 2) };
    if (values.aperture[0]) {
      const { variances, ...blurred } = this.#defocus(inputs, all, levels);
      const rest = { ...placed, variances };
      textures.run(programs.fromDefocus, { buffer, box }, { ...inputs, ...blurred }, rest);
    } else {
      textures.run(programs.whole, { buffer, box }, inputs, placed);
    }
    return { ...own, ...textures.bind({ probes }) };
  }

  /** The picture with about one texel to a pixel, since the filter that reads it would alias. */
  #front(high) {
    const [textures, whole] = [this.#textures, this.#layers.front];
    const full = whole.box.slice(2);
    const steps = Math.floor(TEXTURES_PER_OCTAVE * Math.log2(Math.max(full[1] / high, 1)));
    if (!steps) return whole;
    const size = full.map((side) => Math.round(side / 2 ** (steps / TEXTURES_PER_OCTAVE)) || 1);
    const [small, isNew] = textures.target("small", this.#gl.RGBA8, size);
    if (!isNew) return small;
    const [narrow] = textures.target("narrow", this.#gl.RGBA8, [size[0], full[1]]);
    const along = (i) => ({ axis: [1 - i, i], scale: [full[i] / size[i]] });
    textures.run(this.#programs.resample, narrow, { source: whole }, along(0));
    textures.run(this.#programs.resample, small, { source: narrow }, along(1));
    textures.drop("narrow");
    return small;
  }

  /** Stops at level 1: the last doubling is in the pass that reads it. */
  #defocus(inputs, values, levels) {
    const [textures, programs] = [this.#textures, this.#programs];
    const target = (way, index) =>
      textures.target(way + index, this.#gl.RGBA32UI, levels[index].box.slice(2))[0];
    const of = (index) => ({ variances: [(4 ** index - 1) / 2, 4 ** -index / 1.5] });
    const passed = levels.map((_, index) => target("passed", index));
    textures.run(programs.toDefocus, passed[0], inputs, values);
    for (let index = 1; index < levels.length; index++) {
      const level = passed[index - 1];
      textures.run(programs.passOn, passed[index], { ...inputs, level }, of(index - 1));
    }
    let coarser = passed.at(-1);
    for (let index = levels.length - 2; index > 0; index--) {
      const gathered = target("gathered", index);
      textures.run(programs.bringBack, gathered, { level: passed[index], coarser }, of(index));
      coarser = gathered;
    }
    return { level: passed[0], coarser, ...of(0) };
  }
}
