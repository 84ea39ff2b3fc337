const COVER =
  "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }";
const SETTERS = {
  0x1404: "1iv",
  0x1405: "1uiv",
  0x1406: "1fv",
  0x8b50: "2fv",
  0x8b51: "3fv",
  0x8b52: "4fv",
  0x8b5e: "1iv",
  0x8dd2: "1iv",
};

/** Gives a function that selects the program and sets the uniforms that it has, by name. */
export function compile(gl, macros, fragment, vertex = COVER) {
  const program = gl.createProgram();
  const head = [
    "#version 300 es",
    "precision highp float; precision highp int; precision highp sampler2D;",
    ...Object.entries(macros).map(([name, value]) => `#define ${name} ${value}`),
  ];
  const shaders = [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].map((kind, index) => {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, [...head, index ? fragment : vertex].join("\n"));
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return shader;
  });
  gl.bindAttribLocation(program, 0, "record");
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    throw new Error(shaders.map((one) => gl.getShaderInfoLog(one)) + gl.getProgramInfoLog(program));
  }
  const uniforms = [];
  for (let index = gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index--;) {
    const { name, type } = gl.getActiveUniform(program, index);
    uniforms.push([
      name.split("[")[0],
      `uniform${SETTERS[type]}`,
      gl.getUniformLocation(program, name),
    ]);
  }
  return (values) => {
    gl.useProgram(program);
    for (const [name, setter, location] of uniforms) {
      if (values[name]?.length) gl[setter](location, values[name]);
    }
  };
}

/** A texture of half floats that can be drawn into. */
export function surface(gl, width, height) {
  const [texture, buffer] = [gl.createTexture(), gl.createFramebuffer()];
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA16F, width, height);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
  gl.bindFramebuffer(gl.FRAMEBUFFER, buffer);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  return { texture, buffer, box: [0, 0, width, height] };
}
