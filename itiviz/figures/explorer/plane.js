// Refills a projection figure from scatter.py with another head's points. The density estimates
// here repeat those of `_densities` there, so change both together.

const GRID = 48;

// Decodes a base64 array of float32 from content.py.
function unpacked(text) {
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// GRID evenly spaced values that span these, with a margin.
function gridOver(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = 0.08 * (high - low) + 1e-6;
  const step = (high - low + 2 * margin) / (GRID - 1);
  return Array.from({ length: GRID }, (_, i) => low - margin + i * step);
}

// Each value's Gaussian kernel at each grid point, as (grid, example), with Scott's bandwidth.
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

// The dot product of two arrays.
function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

// The figure's traces for another head, with the grid and any visible probe boundary. `points` is
// flat (example, 2). `move` is what steering adds, as [x, y], and is drawn from the mean of the
// rows that `isFalse`.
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
  return { data, gridX, gridY, boundary: visible ? boundary : null };
}
