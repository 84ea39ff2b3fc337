const FIRST_UNIT = 3; // the painter has those below

/** A warp's textures, and the passes from some of them to another. */
export class Textures {
  #gl;
  #targets = new Map();

  constructor(gl) {
    this.#gl = gl;
  }

  /** `data` is an image for RGBA8, and words for RG32UI. */
  upload(format, size, data) {
    const gl = this.#gl;
    const made = this.#empty(format, size);
    const kind =
      format === gl.RGBA8 ? [gl.RGBA, gl.UNSIGNED_BYTE] : [gl.RG_INTEGER, gl.UNSIGNED_INT];
    gl.texSubImage2D(gl.TEXTURE_2D, 0, ...made.box, ...kind, data);
    return made;
  }

  /** A texture to draw into, and whether it is new. It is kept until its size changes. */
  target(name, format, size) {
    const [gl, old] = [this.#gl, this.#targets.get(name)];
    if (old?.box[2] === size[0] && old.box[3] === size[1]) return [old, false];
    if (old) this.drop(name);
    const made = { ...this.#empty(format, size), buffer: gl.createFramebuffer() };
    gl.bindFramebuffer(gl.FRAMEBUFFER, made.buffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, made.texture, 0);
    this.#targets.set(name, made);
    return [made, true];
  }

  drop(name) {
    const { texture, buffer } = this.#targets.get(name);
    this.#gl.deleteTexture(texture);
    this.#gl.deleteFramebuffer(buffer);
    this.#targets.delete(name);
  }

  /** Gives the uniforms of their samplers. */
  bind(inputs) {
    const gl = this.#gl;
    const units = Object.entries(inputs).map(([name, { texture }], index) => {
      gl.activeTexture(gl.TEXTURE0 + FIRST_UNIT + index);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      return [name, [FIRST_UNIT + index]];
    });
    return Object.fromEntries(units);
  }

  run(program, { buffer, box }, inputs, values) {
    const gl = this.#gl;
    gl.bindFramebuffer(gl.FRAMEBUFFER, buffer);
    gl.viewport(...box);
    program({ ...values, ...this.bind(inputs) });
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  #empty(format, size) {
    const [gl, texture] = [this.#gl, this.#gl.createTexture()];
    const filter = format === gl.RGBA8 ? gl.LINEAR : gl.NEAREST;
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, format, ...size);
    for (const name of ["MIN_FILTER", "MAG_FILTER", "WRAP_S", "WRAP_T"]) {
      const value = name.startsWith("WRAP") ? gl.CLAMP_TO_EDGE : filter;
      gl.texParameteri(gl.TEXTURE_2D, gl[`TEXTURE_${name}`], value);
    }
    return { texture, box: [0, 0, ...size] };
  }
}
