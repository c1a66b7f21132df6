// Refills a projection figure of scatter.py with another head's points.

const GRID = 48;

function unpacked(text) {
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function gridOver(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = 0.08 * (high - low) + 1e-6;
  const step = (high - low + 2 * margin) / (GRID - 1);
  return Array.from({ length: GRID }, (_, i) => low - margin + i * step);
}

// (grid, example): Gaussian kernels with Scott's bandwidth.
function kernels(values, grid) {
  const centre = mean(values);
  const spread = Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
  const width = Math.max(spread * values.length ** (-1 / 6), grid[1] - grid[0]);
  return grid.map((at) => {
    const row = new Float64Array(values.length);
    for (let i = 0; i < row.length; i++) row[i] = Math.exp(-0.5 * ((at - values[i]) / width) ** 2) / width;
    return row;
  });
}

function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

// `points` is flat (example, 2). `move` is the shift's [x, y], drawn from the rows that `isFalse`.
function refilled(figure, { points, boundary, move, isFalse }) {
  const [x, y] = [0, 1].map((axis) => isFalse.map((_, row) => points[2 * row + axis]));
  const [gridX, gridY] = [x, y].map(gridOver);
  const groups = new Map();
  for (const { legendgroup, customdata } of figure.data.filter((trace) => trace.customdata)) {
    const [ownX, ownY] = [x, y].map((all) => customdata.map((row) => all[row]));
    const [across, up] = [kernels(ownX, gridX), kernels(ownY, gridY)];
    groups.set(legendgroup, { x: ownX, y: ownY, across, up });
  }
  const [fromX, fromY] = [x, y].map((all) => mean(all.filter((_, row) => isFalse[row])));
  const [toX, toY] = [fromX + move[0], fromY + move[1]];
  const data = figure.data.map((trace) => {
    const group = groups.get(trace.legendgroup);
    if (!group) return { ...trace, x: [fromX, toX], y: [fromY, toY] };
    if (trace.customdata) return { ...trace, x: group.x, y: group.y };
    if (trace.yaxis === "y2") return { ...trace, x: gridX, y: group.across.map(mean) };
    if (trace.xaxis === "x2") return { ...trace, y: gridY, x: group.up.map(mean) };
    const z = group.up.map((row) => group.across.map((column) => dot(row, column)));
    const top = Math.max(...z.flat());
    const contours = { ...trace.contours, start: 0.2 * top, end: top, size: 0.3 * top };
    return { ...trace, x: gridX, y: gridY, z, contours };
  });
  const visible = gridX[0] < boundary && boundary < gridX.at(-1);
  const { shapes = [] } = figure.layout;
  const layout = {
    ...figure.layout,
    shapes: shapes.map((line) => ({ ...line, x0: boundary, x1: boundary, visible })),
  };
  return { data, layout };
}

// A trace of points, with only its place in the legend left.
function keyOf({ name, legendgroup, mode, marker }) {
  const symbol = typeof marker.symbol === "string" ? marker.symbol : "circle";
  return { name, legendgroup, mode, marker: { ...marker, symbol }, x: [null], y: [null] };
}

// Draws traces of points where Plotly would.
function paint(canvas, { width, height, xaxis, yaxis }, traces) {
  canvas.hidden = !traces.length;
  if (canvas.hidden) return;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const { x, y, marker: { color, opacity, size, symbol } } of traces) {
    Object.assign(pen, { fillStyle: color, strokeStyle: color, globalAlpha: opacity, lineWidth: 1.8 });
    x.forEach((_, i) => {
      const [left, top, r] = [xaxis._offset + xaxis.l2p(x[i]), yaxis._offset + yaxis.l2p(y[i]), size / 2];
      pen.beginPath();
      if ((typeof symbol === "string" ? symbol : symbol[i]) === "circle") {
        pen.arc(left, top, r, 0, 2 * Math.PI);
        return pen.fill();
      }
      for (const rise of [r, -r]) {
        pen.moveTo(left - r, top - rise);
        pen.lineTo(left + r, top + rise);
      }
      pen.stroke();
    });
  }
}
