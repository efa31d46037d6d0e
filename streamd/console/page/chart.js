// Axes, lines, points and bands on a canvas, in the data's own units.

const MARGIN = { left: 34, right: 10, top: 8, bottom: 20 };

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function ticks([low, high], most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= most);
  const found = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) found.push(+(count * step).toPrecision(6));
  return found;
}

/** The range of `values`, with a margin, and at least that of `least`. */
export function span(values, least) {
  const known = [...values.filter(Number.isFinite), ...least];
  const [low, high] = [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
  return [low - 0.06 * (high - low), high + 0.06 * (high - low)];
}

export class Chart {
  constructor(canvas, xRange, yRange, xUnit) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = (this.pen = canvas.getContext("2d"));
    const box = (this.box = { ...MARGIN, right: width - MARGIN.right, bottom: height - MARGIN.bottom });
    this.x = (value) => box.left + ((value - xRange[0]) / (xRange[1] - xRange[0])) * (box.right - box.left);
    this.y = (value) => box.bottom - ((value - yRange[0]) / (yRange[1] - yRange[0])) * (box.bottom - box.top);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui", textAlign: "right", textBaseline: "middle", lineJoin: "round" });
    for (const value of ticks(yRange, 6)) {
      this.line(xRange.map((x) => [x, value]), "line", 1);
      this.text(value, box.left - 6, this.y(value));
    }
    pen.textAlign = "center";
    for (const value of ticks(xRange, Math.max(width / 60, 2))) this.text(value + xUnit, this.x(value), height - 8);
    pen.beginPath();
    pen.rect(box.left, 0, width - box.left, box.bottom + 3);
    pen.clip();
  }

  text(words, left, top, name = "quiet") {
    this.pen.fillStyle = colour(name);
    this.pen.fillText(words, left, top);
  }

  /** A null breaks the line. */
  line(points, name, width = 1.5, dashes = []) {
    const pen = Object.assign(this.pen, { strokeStyle: colour(name), lineWidth: width });
    pen.setLineDash(dashes);
    pen.beginPath();
    points.forEach(([x, y], index) => {
      if (y !== null) pen[points[index - 1]?.[1] === null ? "moveTo" : "lineTo"](this.x(x), this.y(y));
    });
    pen.stroke();
  }

  points(points) {
    this.pen.fillStyle = colour("total");
    for (const [x, y] of points.filter((point) => point[1] !== null)) {
      this.pen.beginPath();
      this.pen.arc(this.x(x), this.y(y), 1.8, 0, 2 * Math.PI);
      this.pen.fill();
    }
  }

  band(from, to, name, height = this.box.bottom - this.box.top) {
    this.pen.fillStyle = colour(name);
    this.pen.fillRect(this.x(from), this.box.bottom - height, this.x(to) - this.x(from) + 0.5, height);
  }

  /** A threshold that may have moved over time, named at the left. */
  level(points, name, words) {
    const known = points.filter((point) => point[1] !== null);
    if (!known.length) return;
    this.line([[-1e3, known[0][1]], ...known], name, 1, [5, 4]);
    Object.assign(this.pen, { textAlign: "left", strokeStyle: colour("panel"), lineWidth: 5 }).setLineDash([]);
    this.pen.strokeText(words, this.box.left + 4, this.y(known[0][1]) - 8);
    this.text(words, this.box.left + 4, this.y(known[0][1]) - 8, name);
  }
}
