// Dots in WebGL. Points, colours and lists of rows stay on the GPU, so a frame costs nothing per point here.

export const SHAPES = { dot: 0, ring: 1, cross: 2 };

const VERTEX_SHADER = `
attribute float x, y, z;
attribute vec4 color;
uniform vec4 toX, toY, toNearness, tint;
uniform vec2 screen;
uniform float pixels, haze;
varying vec3 shade;
varying float width;
void main() {
  vec4 point = vec4(x, y, z, 1.0);
  float nearness = dot(toNearness, point);
  vec2 place = vec2(dot(toX, point), dot(toY, point)) / screen * 2.0 - 1.0;
  gl_Position = vec4(place.x, -place.y, haze > 0.0 ? -0.9 * nearness : 0.0, 1.0);
  gl_PointSize = width = pixels;
  shade = mix(mix(color.rgb, tint.rgb, tint.a), vec3(1.0), haze * smoothstep(-0.6, 1.0, -nearness));
}`;

const FRAGMENT_SHADER = `
precision mediump float;
uniform float opacity, shape, rim;
varying vec3 shade;
varying float width;
void main() {
  vec2 offset = abs(gl_PointCoord - 0.5) * width;
  float inside = width / 2.0 - length(offset);
  float cover = clamp(inside + 0.25, 0.0, 1.0);
  if (shape == ${SHAPES.ring}.0) cover *= clamp(0.27 * width - inside + 0.5, 0.0, 1.0);
  if (shape == ${SHAPES.cross}.0) cover *= clamp(0.09 * width - abs(offset.x - offset.y) + 0.5, 0.0, 1.0);
  if (cover < 0.1) discard;
  vec3 own = mix(shade, vec3(1.0), rim * clamp(1.6 - inside, 0.0, 1.0));
  gl_FragColor = vec4(own, 1.0) * cover * opacity;
}`;

export class Renderer {
  #buffers = new Map();

  constructor(canvas) {
    const gl = canvas.getContext("webgl", { alpha: false, antialias: false });
    if (!gl?.getExtension("OES_element_index_uint"))
      throw new Error("This browser has no WebGL, or has it turned off.");
    const program = gl.createProgram();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    ["x", "y", "z", "color"].forEach((name, place) => {
      gl.bindAttribLocation(program, place, name);
    });
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS))
      throw new Error(gl.getProgramInfoLog(program));
    gl.useProgram(program);
    gl.enable(gl.BLEND);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(1, 1, 1, 1);
    const names = [
      "toX",
      "toY",
      "toNearness",
      "tint",
      "screen",
      "pixels",
      "haze",
      "opacity",
      "shape",
      "rim",
    ];
    this.uniforms = Object.fromEntries(
      names.map((name) => [name, gl.getUniformLocation(program, name)]),
    );
    this.gl = gl;
  }

  /**
   * Each layer has `points` and their `colors`, and draws its `rows` or else all.
   * A `tint` is a colour and how much of it to mix in. In space, a layer `isOnTop` of the earlier
   * ones, or stands among them.
   */
  draw(camera, layers) {
    const { gl, uniforms } = this;
    const [width, height] = [camera.width, camera.height].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (gl.canvas.width !== width || gl.canvas.height !== height)
      Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const [toX, toY, toNearness] = camera.projection;
    gl.uniform4fv(uniforms.toX, toX);
    gl.uniform4fv(uniforms.toY, toY);
    gl.uniform4fv(uniforms.toNearness, toNearness);
    gl.uniform2f(uniforms.screen, camera.width, camera.height);
    const unused = new Set(this.#buffers.keys());
    for (const layer of layers) {
      this.#drawLayer(layer);
      for (const array of [...layer.points, layer.colors, layer.rows]) unused.delete(array);
    }
    for (const array of unused) {
      gl.deleteBuffer(this.#buffers.get(array));
      this.#buffers.delete(array);
    }
  }

  #drawLayer({
    points,
    colors,
    rows,
    size,
    opacity = 1,
    tint = [0, 0, 0, 0],
    shape = SHAPES.dot,
    haze = 0,
    rim = 0,
    isOnTop,
  }) {
    const { gl, uniforms } = this;
    if (isOnTop) gl.clear(gl.DEPTH_BUFFER_BIT);
    points.forEach((axis, place) => {
      this.#bind(gl.ARRAY_BUFFER, axis);
      gl.enableVertexAttribArray(place);
      gl.vertexAttribPointer(place, 1, gl.FLOAT, false, 0, 0);
    });
    if (colors) {
      this.#bind(gl.ARRAY_BUFFER, colors);
      gl.enableVertexAttribArray(3);
      gl.vertexAttribPointer(3, 4, gl.UNSIGNED_BYTE, true, 0, 0);
    } else gl.disableVertexAttribArray(3);
    gl.uniform4fv(uniforms.tint, tint);
    for (const [name, value] of Object.entries({
      pixels: size * devicePixelRatio,
      opacity,
      shape,
      haze,
      rim,
    }))
      gl.uniform1f(uniforms[name], value);
    if (rows) {
      this.#bind(gl.ELEMENT_ARRAY_BUFFER, rows);
      gl.drawElements(gl.POINTS, rows.length, gl.UNSIGNED_INT, 0);
    } else gl.drawArrays(gl.POINTS, 0, points[0].length);
  }

  /** An array goes to the GPU the first time that it is drawn. */
  #bind(target, array) {
    const isNew = !this.#buffers.has(array);
    if (isNew) this.#buffers.set(array, this.gl.createBuffer());
    this.gl.bindBuffer(target, this.#buffers.get(array));
    if (isNew) this.gl.bufferData(target, array, this.gl.STATIC_DRAW);
  }
}
