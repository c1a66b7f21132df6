// Draws rough copies of the Plotly figures on a canvas, for when Plotly would be late: it takes
// seconds to load, and too long over a redraw to follow a pointer.
//
// `pen` is a canvas's 2D context. `across` and `up` turn x and y values into pixels.

const GRID_COLOUR = "#8A8F9833";
const BOUNDARY_COLOUR = "#8A8F98";
const HEATMAP_MARGIN = { l: 41, r: 85, t: 8, b: 41 };

// A function from values to pixels along a Plotly axis. It spans the grid, and any `marks` with
// room to spare.
function scaleOf(axis, grid, marks) {
  const room = 0.05 * (grid.at(-1) - grid[0]);
  const low = Math.min(grid[0], ...marks.map((value) => value - room));
  const high = Math.max(grid.at(-1), ...marks.map((value) => value + room));
  const ends = [axis._offset, axis._offset + axis._length];
  const [from, to] = axis._id.startsWith("x") ? ends : ends.reverse();
  return Object.assign((value) => from + ((value - low) / (high - low)) * (to - from), { low, high, from, to });
}

// Up to about seven round values within a scale.
function ticksOf({ low, high }) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 7));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= (high - low) / 7);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(10)));
}

// Starts a path through these pixel positions.
function trail(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

// Draws the grid lines and their labels.
function drawAxes(pen, across, up) {
  const label = (value) => String(value).replace("-", "−");
  Object.assign(pen, { strokeStyle: GRID_COLOUR, textAlign: "center", textBaseline: "top" });
  for (const value of ticksOf(across)) {
    trail(pen, [[across(value), up.from], [across(value), up.to]]);
    pen.stroke();
    pen.fillText(label(value), across(value), up.from + 3);
  }
  Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
  for (const value of ticksOf(up)) {
    trail(pen, [[across.from, up(value)], [across.to, up(value)]]);
    pen.stroke();
    pen.fillText(label(value), across.from - 1, up(value));
  }
}

// Draws a contour trace's lines, by marching squares.
function drawContours(pen, { x, y, z, contours: { start, end, size } }, across, up) {
  pen.beginPath();
  for (let level = start; level < end; level += size) {
    for (let row = 1; row < y.length; row++) {
      for (let column = 1; column < x.length; column++) {
        const corners = [[row - 1, column - 1], [row - 1, column], [row, column], [row, column - 1]];
        let isDrawing = false;
        corners.forEach(([r, c], i) => {
          const [nextR, nextC] = corners[(i + 1) % 4];
          if (z[r][c] < level === z[nextR][nextC] < level) return;
          const share = (level - z[r][c]) / (z[nextR][nextC] - z[r][c]);
          const crossing = [across(x[c] + share * (x[nextC] - x[c])), up(y[r] + share * (y[nextR] - y[r]))];
          pen[isDrawing ? "lineTo" : "moveTo"](...crossing);
          isDrawing = !isDrawing;
        });
      }
    }
  }
  pen.stroke();
}

// Draws a filled marginal density, along the top or along the right.
function drawMarginal(pen, { x, y }, across, up, isOnTop) {
  const points = x.map((_, i) => [across(x[i]), up(y[i])]);
  const [first, last] = [points[0], points.at(-1)].map(([left, top]) => (isOnTop ? [left, up(0)] : [across(0), top]));
  trail(pen, points);
  pen.stroke();
  trail(pen, [first, ...points, last]);
  pen.globalAlpha = 0.5;
  pen.fill();
}

// Draws a scatter trace's circles and crosses.
function drawPoints(pen, { x, y, marker: { opacity, size, symbol } }, across, up) {
  Object.assign(pen, { globalAlpha: opacity, lineWidth: 1.8 });
  x.forEach((_, i) => {
    const [left, top, r] = [across(x[i]), up(y[i]), size / 2];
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

// Fills a polygon round a centre, with its corners at these distances in turn. That makes an
// arrow's head or a star.
function drawRosette(pen, [left, top], corners, radii, angle) {
  const corner = (_, i) => {
    const [r, turn] = [radii[i % radii.length], angle + (2 * Math.PI * i) / corners];
    return [left + r * Math.cos(turn), top + r * Math.sin(turn)];
  };
  trail(pen, Array.from({ length: corners }, corner));
  pen.fill();
}

// Draws an arrow between two pixel positions.
function drawArrow(pen, [from, to]) {
  trail(pen, [from, to]);
  pen.stroke();
  drawRosette(pen, to, 3, [8], Math.atan2(to[1] - from[1], to[0] - from[0]));
}

// Clears and sizes the canvas, and returns its context. Text takes the canvas's CSS colour.
function blank(canvas, { width, height }) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "12px sans-serif", fillStyle: getComputedStyle(canvas).color });
}

// Writes an axis's title, centred on this position.
function drawTitle(pen, text, left, top) {
  Object.assign(pen, { font: "14px sans-serif", textAlign: "center" }).fillText(text, left, top);
}

// The CSS colour at a share, from 0 to 1, of a Plotly colour scale.
function colourAt(scale, share) {
  const clamped = Math.min(Math.max(share, 0), 1);
  const next = Math.max(1, scale.findIndex(([at]) => at >= clamped));
  const [[from, below], [to, above]] = scale.slice(next - 1, next + 1);
  return `color-mix(in srgb, ${above} ${(100 * (clamped - from)) / (to - from)}%, ${below})`;
}

// Draws one of the heatmaps that content.py gives.
function sketchHeatmap(canvas, width, { figure: { data: [{ colorscale, zmin, zmax }], layout }, values, order }, [layers, heads]) {
  const pen = blank(canvas, { width, height: layout.height });
  const { l, r, t, b } = HEATMAP_MARGIN;
  const xaxis = { _id: "x", _offset: l, _length: width - l - r };
  const across = scaleOf(xaxis, [-0.5, heads - 0.5], []);
  const ranks = scaleOf(xaxis, [0.5, heads + 0.5], []); // Sorted columns are labelled from 1.
  const up = scaleOf({ _id: "y", _offset: t, _length: layout.height - t - b }, [-0.5, layers - 0.5], []);
  drawAxes(pen, layout.xaxis.ticktext ? ranks : across, up);
  drawTitle(pen, layout.xaxis.title.text, (across.from + across.to) / 2, up.from + 31);
  const all = unpacked(values);
  unpacked(order).forEach((head, cell) => {
    const [layer, column] = [Math.floor(cell / heads), cell % heads];
    const value = all[layer * heads + head];
    if (Number.isNaN(value)) return;
    pen.fillStyle = colourAt(colorscale, (value - zmin) / (zmax - zmin));
    pen.fillRect(across(column - 0.5), up(layer + 0.5), across(1) - across(0) - 1, up(0) - up(1) - 1);
  });
}

// Draws the projection that `refilled` in plane.js returns. `frame` is the full layout of Plotly's
// own figure, so that the two line up.
function sketchPlane(canvas, frame, { data, gridX, gridY, boundary }, title) {
  const pen = blank(canvas, frame);
  const marks = data.filter((trace) => !trace.legendgroup);
  const across = scaleOf(frame.xaxis, gridX, marks.flatMap((trace) => trace.x));
  const up = scaleOf(frame.yaxis, gridY, marks.flatMap((trace) => trace.y));
  const side = (axis, values) => {
    const own = data.filter((trace) => trace[`${values}axis`]).flatMap((trace) => trace[values]);
    return scaleOf(axis, [0, 1.05 * Math.max(...own)], []);
  };
  drawAxes(pen, across, up);
  drawTitle(pen, title, (across.from + across.to) / 2, up.from + 31);
  for (const trace of data) {
    const colour = trace.line?.color ?? trace.marker.color;
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, globalAlpha: 1, lineWidth: trace.line?.width ?? 1 });
    const pixels = () => trace.x.map((x, i) => [across(x), up(trace.y[i])]);
    if (trace.z) drawContours(pen, trace, across, up);
    else if (trace.yaxis) drawMarginal(pen, trace, across, side(frame.yaxis2, "y"), true);
    else if (trace.xaxis) drawMarginal(pen, trace, side(frame.xaxis2, "x"), up, false);
    else if (trace.customdata) drawPoints(pen, trace, across, up);
    else if (trace.line) drawArrow(pen, pixels());
    else drawRosette(pen, pixels()[0], 10, [12, 5], -Math.PI / 2);
  }
  if (boundary === null) return;
  Object.assign(pen, { strokeStyle: BOUNDARY_COLOUR, globalAlpha: 1, lineWidth: 1 });
  pen.setLineDash([9, 9]);
  trail(pen, [[across(boundary), up.from], [across(boundary), up.to]]);
  pen.stroke();
}
