// A map of points that can be moved and zoomed, and on which a box can be drawn.

const CLICK = 12, ZOOM = 1.6, TICKS = 6;

export class Chart {
  /** As the least x and y, then the greatest; or null. */
  selection = null;
  points = { x: [], y: [], values: [] };
  #frame;
  #view = { x: 0, y: 0, span: 1 };

  /** `isSelecting()` says what a plain drag does, and `onchange()` is told of a new box. */
  constructor(canvas, { colourOf, isSelecting, onchange }) {
    Object.assign(this, { canvas, colourOf, isSelecting, onchange });
    canvas.onpointerdown = (event) => this.#drag(event);
    canvas.onkeydown = (event) => this.#key(event);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(ZOOM ** -Math.max(-1, Math.min(event.deltaY / 100, 1)), [event.offsetX, event.offsetY]);
    }, { passive: false });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get #size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  /** Pixels for a unit of x, and of y. */
  get #scales() {
    const scale = Math.min(...this.#size) / this.#view.span;
    return [scale * this.#frame.stretch, -scale];
  }

  #toScreen(x, y) {
    const [across, up] = this.#scales, [width, height] = this.#size;
    return [width / 2 + (x - this.#view.x) * across, height / 2 + (y - this.#view.y) * up];
  }

  #fromScreen(left, top) {
    const [across, up] = this.#scales, [width, height] = this.#size;
    return [this.#view.x + (left - width / 2) / across, this.#view.y + (top - height / 2) / up];
  }

  #between(from, to) {
    const corners = [this.#fromScreen(...from), this.#fromScreen(...to)];
    return [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(corners[0][axis], corners[1][axis])));
  }

  get box() {
    return this.#between([0, 0], this.#size);
  }

  /** Show the whole of a map. */
  fit(frame = this.#frame) {
    const [left, bottom, right, top] = frame.box, [width, height] = this.#size;
    const needed = Math.max(Math.abs((right - left) * frame.stretch) / width, (top - bottom) / height);
    this.#frame = frame;
    this.#view = { x: (left + right) / 2, y: (bottom + top) / 2, span: 1.15 * needed * Math.min(width, height) || 1 };
    this.selection = null;
  }

  zoom(factor, at = this.#size.map((each) => each / 2)) {
    const [x, y] = this.#fromScreen(...at), view = this.#view;
    this.#view = { x: x + (view.x - x) / factor, y: y + (view.y - y) / factor, span: view.span / factor };
    this.#changed();
  }

  #pan(right, down) {
    const [across, up] = this.#scales;
    this.#view.x -= right / across;
    this.#view.y -= down / up;
  }

  #changed() {
    this.draw();
    this.onchange();
  }

  #key(event) {
    const step = Math.min(...this.#size) / 5;
    const steps = { ArrowLeft: [step, 0], ArrowRight: [-step, 0], ArrowUp: [0, step], ArrowDown: [0, -step] }[event.key];
    const factor = { "+": ZOOM, "=": ZOOM, "-": 1 / ZOOM }[event.key];
    if ((!steps && !factor) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#pan(...(steps ?? [0, 0]));
    this.zoom(factor ?? 1);
  }

  #drag(down) {
    const { canvas } = this, from = [down.offsetX, down.offsetY], selects = this.isSelecting() !== down.shiftKey;
    let last = from, hasMoved = false;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = ({ offsetX, offsetY }) => {
      hasMoved ||= Math.hypot(offsetX - from[0], offsetY - from[1]) > 4;
      if (selects) this.selection = this.#between(from, [offsetX, offsetY]);
      else this.#pan(offsetX - last[0], offsetY - last[1]);
      last = [offsetX, offsetY];
      this.draw();
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = null;
      if (!hasMoved) this.selection = this.#between(...[-CLICK, CLICK].map((reach) => from.map((each) => each + reach)));
      canvas.blur();
      this.#changed();
    };
  }

  draw() {
    const { canvas } = this, [width, height] = this.#size;
    if (!this.#frame || !width) return;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d"), { color, outlineColor, font } = getComputedStyle(canvas);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font, fillStyle: color, strokeStyle: color });
    if (this.#frame.axes.length) this.#drawGrid(pen);
    this.#drawPoints(pen, color);
    if (!this.selection) return;
    const [left, top] = this.#toScreen(...this.selection), [right, bottom] = this.#toScreen(...this.selection.slice(2));
    Object.assign(pen, { fillStyle: outlineColor, strokeStyle: outlineColor, lineWidth: 2, globalAlpha: 1 });
    pen.strokeRect(left, top, right - left, bottom - top);
    pen.globalAlpha = 0.1;
    pen.fillRect(left, top, right - left, bottom - top);
  }

  #drawPoints(pen, plain) {
    const { x, y, values } = this.points, [across, up] = this.#scales, [left, top] = this.#toScreen(0, 0);
    const radiusFor = (count) => Math.max(1.2, Math.min(90 / Math.sqrt(count), 4.5));
    const decided = values.filter((value) => value >= 0).length;
    for (const [value, rows] of [...Map.groupBy(x.keys(), (row) => values[row])].sort(([a], [b]) => a - b)) {
      const radius = radiusFor(value < 0 ? 1.5 * x.length : decided);
      Object.assign(pen, { fillStyle: value < 0 ? plain : this.colourOf(value), globalAlpha: value < 0 ? 0.45 : 0.9 });
      for (const row of rows) {
        pen.beginPath();
        pen.arc(left + x[row] * across, top + y[row] * up, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }

  #drawGrid(pen) {
    const [width, height] = this.#size, { box } = this, isSky = this.#frame.stretch < 0;
    for (const axis of [0, 1]) {
      const rough = (box[axis + 2] - box[axis]) / TICKS, power = Math.floor(Math.log10(rough));
      const steps = power > 0 ? [15, 30, 60, 90] : [1, 2, 5, 10].map((each) => each * 10 ** power);
      const step = steps.find((each) => each >= rough) ?? rough;
      for (let at = Math.ceil(box[axis] / step) * step; at < box[axis + 2]; at += step) {
        if (axis && Math.abs(at) > 90) continue;
        const place = this.#toScreen(at, at)[axis], west = isSky ? 0 : 180;
        const degrees = axis ? at : ((((at + west) % 360) + 360) % 360) - west;
        pen.globalAlpha = 0.18;
        pen.fillRect(...(axis ? [0, place, width, 1] : [place, 0, 1, height]));
        pen.globalAlpha = 1;
        pen.fillText(`${+degrees.toFixed(Math.min(Math.max(-power, 0), 9))}°`, ...(axis ? [4, place - 4] : [place + 4, height - 5]));
      }
    }
  }
}
