import COLLAPSE from "./collapse.frag";
import { compile, surface } from "./gl.js";
import POINT_FRAGMENT from "./points.frag";
import POINT_VERTEX from "./points.vert";
import { STRIDE } from "./stream.js";
import { clamp } from "./tracks.js";
import { POINTS_OVER_WARP, Warp } from "./warp.js";

const STARS = 1024;
// Cells around the levels: a sprite whose middle leaves the texture is dropped whole.
const MARGIN = 28;
const TIGHTEST_BLOOM = 1 / 380;
const WIDEST_BLOOM = 1 / 8;

function macrosOf(scene) {
  const float = (value) => Number(value).toExponential();
  const macros = {
    PHOTO: scene.style === "photo",
    INK: scene.style === "ink",
    COUNT: float(scene.count),
    REACH: float(scene.reach),
    LAMPS: scene.lamps,
    ...(scene.photo && { WARPED: true }),
  };
  if (!scene.count) return macros;
  const showing = [];
  for (const [name, [first, bits, low, high]] of Object.entries(scene.fields)) {
    const value = `field(${first}, ${bits}, ${float(low)}, ${float(high)})`;
    if (name.startsWith("sight")) showing.push(`sights[${showing.length}] * ${value}`);
    else macros[name.toUpperCase()] = value;
  }
  const steps = [..."xyz"].map((axis) => {
    const [, bits, low, high] = scene.fields[axis];
    return float((high - low) / 2 ** bits);
  });
  return { ...macros, STEPS: `vec3(${steps})`, SHOWING: `(${showing.join("+") || "1.0"})` };
}

/** Draws as the film's renderer does: wide points go to coarse levels, so cost ignores size. */
export class Painter {
  #gl;
  #programs;
  #uploaded = 0;
  #levels = [];
  #surfaces = [];
  #sums;
  #warp;

  /** Throws where there is no WebGL 2 that can add up floats. */
  constructor(canvas, scene) {
    const options = { alpha: false, antialias: false, depth: false };
    const gl = (this.#gl = canvas.getContext("webgl2", options));
    if (!["float", "half_float"].some((kind) => gl?.getExtension(`EXT_color_buffer_${kind}`))) {
      throw new Error("this browser has no WebGL 2 with float buffers");
    }
    const macros = macrosOf(scene);
    const vertex = POINT_VERTEX + (scene.photo ? POINTS_OVER_WARP : "");
    const points = (STARS) => compile(gl, { ...macros, STARS }, POINT_FRAGMENT, vertex);
    const { PHOTO, INK } = macros;
    const pass = (GATHER, FINISH) => compile(gl, { PHOTO, INK, GATHER, FINISH }, COLLAPSE);
    this.#programs = {
      body: scene.count && points(false),
      stars: !macros.PHOTO && points(true),
      gather: pass(true, false),
      spread: pass(false, false),
      finish: pass(false, true),
    };
    this.#warp = scene.photo && new Warp(gl, scene);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, Math.max(scene.count, 3) * STRIDE, gl.STATIC_DRAW);
    gl.vertexAttribIPointer(0, 3, gl.UNSIGNED_INT, STRIDE, 0);
    gl.enableVertexAttribArray(0);
    gl.blendFunc(gl.ONE, gl.ONE);
  }

  release() {
    this.#gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  /** `values` has the uniforms, and `drawn` among them says how many of the points to take. */
  paint(stream, photo, values, width, height) {
    const gl = this.#gl;
    if (stream?.count > this.#uploaded) {
      const [from, to] = [this.#uploaded * STRIDE, stream.count * STRIDE];
      gl.bufferSubData(gl.ARRAY_BUFFER, from, stream.records.subarray(from, to));
      this.#uploaded = stream.count;
    }
    const [, , oldWidth, oldHeight] = this.#levels[0]?.box ?? [];
    if (width !== oldWidth || height !== oldHeight) this.#layOut(width, height);
    this.#target(this.#sums);
    gl.clear(gl.COLOR_BUFFER_BIT);
    const warped = photo && this.#warp.draw(photo, values, this.#sums.buffer, this.#levels);
    if (values.drawn[0]) this.#splat({ ...values, ...warped });
    this.#collapse(values);
  }

  #layOut(width, height) {
    const gl = this.#gl;
    [gl.canvas.width, gl.canvas.height] = [width, height];
    for (const { texture, buffer } of this.#surfaces.splice(0)) {
      gl.deleteTexture(texture);
      gl.deleteFramebuffer(buffer);
    }
    const make = (...size) => this.#surfaces[this.#surfaces.push(surface(gl, ...size)) - 1];
    this.#levels = [{ box: [MARGIN, MARGIN, width, height] }];
    let [across, down, y] = [width, height, MARGIN];
    do {
      [across, down] = [Math.ceil(across / 2), Math.ceil(down / 2)];
      const box = [MARGIN + width, y, across, down];
      this.#levels.push({ box, glow: make(across, down), light: make(across, down) });
      y += down;
    } while (Math.min(across, down) > 4 && this.#levels.length < 13);
    this.#sums = make(2 * MARGIN + Math.ceil(1.5 * width), MARGIN + Math.max(y, MARGIN + height));
  }

  #target({ buffer, box }, ...textures) {
    const gl = this.#gl;
    gl.bindFramebuffer(gl.FRAMEBUFFER, buffer);
    gl.viewport(0, 0, box[2], box[3]);
    for (const unit of [0, 1, 2]) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, (textures[unit] ?? textures[0])?.texture ?? null);
    }
  }

  #splat(values) {
    const gl = this.#gl;
    const { body, stars } = this.#programs;
    const all = {
      ...values,
      levels: this.#levels.flatMap((level) => level.box),
      top: [this.#levels.length - 1],
      atlas: this.#sums.box.slice(2),
    };
    this.#target(this.#sums);
    gl.enable(gl.BLEND);
    body(all);
    gl.drawArrays(gl.POINTS, 0, values.drawn[0]);
    if (stars && values.starPower[0]) {
      stars(all);
      gl.drawArrays(gl.POINTS, 0, Math.min(values.drawn[0], STARS));
    }
    gl.disable(gl.BLEND);
  }

  #collapse(values) {
    const [gl, sums] = [this.#gl, this.#sums];
    // Only points reach the coarser levels.
    const levels = values.drawn[0] ? this.#levels : this.#levels.slice(0, 1);
    const { gather, spread, finish } = this.#programs;
    const [low, high] = [TIGHTEST_BLOOM, WIDEST_BLOOM].map((cell) =>
      Math.log2(2 * values.frame[3] * cell),
    );
    const widerThan = (level) =>
      level < levels.length - 1
        ? values.bloom[0] * clamp((high - level - 0.5) / (high - low), 0, 1)
        : 0;
    const run = (program, target, inputs, own) => {
      this.#target(target, sums, ...inputs);
      program({ ...values, sums: [0], neighbour: [1], glow: [2], ...own });
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    };
    for (let level = 1; widerThan(level - 1); level++) {
      const finer = levels[level - 1];
      const from = (finer.glow ?? finer).box;
      run(gather, levels[level].glow, [finer.glow], { box: levels[level].box, from });
    }
    for (let level = levels.length - 1; level >= 0; level--) {
      const { box, glow, light = { buffer: null, box } } = levels[level];
      const coarser = levels[level + 1]?.light;
      const lost = widerThan(Math.max(level - 1, 0));
      const shares = [1 - lost, lost - widerThan(level)];
      const from = coarser?.box ?? [0, 0, 0, 0];
      run(level ? spread : finish, light, [coarser, glow], { box, from, shares });
    }
  }
}
