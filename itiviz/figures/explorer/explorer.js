// The head explorer: a heatmap of a model's attention heads, and beside it the true and false rows
// as one head sees them. That projection follows the pointer over the heatmap, with no call to the
// server. A third plot has each head's accuracy against its effect.
//
// It draws what content.py gives it. A head is its flat index, layer * heads + head. Text from the
// data is only ever set as text, never as HTML.

const SKELETON = `
  <div class="heads">
    <div class="above">
      <div class="typed">
        <label>Layer <input class="layer" type="number" min="0"></label>
        <label>Head <input class="head" type="number" min="0"></label>
        <span class="hint" aria-live="polite"></span>
      </div>
      <div class="switch" role="group" aria-label="What the heatmap shows"></div>
    </div>
    <div class="heatmap" tabindex="0" role="application"
      aria-label="Heads. The arrow keys move, and Enter selects."><div class="plot"></div><canvas></canvas></div>
    <p class="about"></p>
  </div>
  <div class="inside">
    <div class="readout" aria-live="polite"></div>
    <div class="projection"><div class="plot"></div><canvas></canvas></div>
    <p class="about-projection"></p>
    <div class="lassoed"></div>
  </div>
  <div class="against"><div class="plot"></div></div>`;
const ARROWS = { ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const AXIS = { gridcolor: "#8A8F9833", zerolinecolor: "#8A8F9899", automargin: true, title: { standoff: 8 } };
const TEMPLATE = {
  layout: { font: { family: "sans-serif", size: 12 }, xaxis: AXIS, yaxis: AXIS, plot_bgcolor: "#0000", paper_bgcolor: "#0000" },
};

// A new DOM element with this text.
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A number to three decimals, with its sign. What rounds to zero has none.
function signed(value) {
  const digits = Math.abs(value).toFixed(3);
  if (Number(digits) === 0) return digits;
  return `${value > 0 ? "+" : "−"}${digits}`;
}

class Explorer {
  // Builds the explorer inside `root`. It calls `tell(what, value)` when the user chooses a "head",
  // a "typed head", a "row" or what to "show", and when it needs the points of a "layer".
  constructor(root, tell = () => {}) {
    root.classList.add("explorer");
    root.innerHTML = SKELETON;
    Object.assign(this, { root, tell, layers: new Map(), drawn: new Map(), lassoed: [] });
    const heatmap = this.part("heatmap");
    heatmap.onpointermove = (event) => this.point(this.under(event));
    heatmap.onpointerleave = heatmap.onblur = () => this.point(null);
    heatmap.onclick = (event) => {
      if (event.target.closest(".modebar")) return;
      heatmap.focus({ preventScroll: true }); // Plotly keeps the press from doing that.
      this.select(this.under(event));
    };
    heatmap.onkeydown = (event) => this.press(event);
    this.part("projection").onpointerenter = () => this.point(null);
    this.part("layer").onchange = this.part("head").onchange = () => this.selectTyped();
    new ResizeObserver(() => this.resize()).observe(root);
  }

  // The element of SKELETON that has this class.
  part(name) {
    return this.root.querySelector(`.${name}`);
  }

  // The element in that part that Plotly draws into.
  plot(name) {
    return this.part(name).firstElementChild;
  }

  // Draws a rough heatmap on a canvas, to stand in until Plotly has loaded.
  foreshadow({ maps, show, shape }) {
    this.part("about").textContent = maps[show].about;
    const box = this.part("heatmap");
    box.classList.add("sketched");
    sketchHeatmap(box.lastElementChild, box.clientWidth, maps[show], shape);
  }

  // Draws everything from the JSON that `content` in content.py returns. If that `isBehind` what the
  // user has chosen here since, their choices stand.
  update(content, isBehind = false) {
    this.part("heatmap").classList.remove("sketched");
    const isAnotherStudy = content.study !== this.content?.study;
    if (isAnotherStudy) this.layers.clear();
    if (isAnotherStudy || content.rows.length !== this.content.rows.length) this.lassoed = [];
    if (isAnotherStudy || !isBehind) Object.assign(this, { selected: content.selected, show: content.show });
    this.content = content;
    this.isFalse = content.rows.map(([, side]) => side === content.terms.false);
    this.part("about-projection").textContent = content.aboutProjection;
    this.fillBoxes();
    this.arrays = new Map();
    this.drawMaps();
    this.drawHead();
    this.list();
  }

  // Stores the points of some layers, as `layers` in content.py returns them.
  receive(study, layers) {
    if (study !== this.content?.study) return;
    for (const [layer, points] of Object.entries(layers)) this.layers.set(Number(layer), points);
    this.drawHead();
  }

  // A base64 array from content.py as a Float32Array, which is decoded only once.
  array(packed) {
    if (!this.arrays.has(packed)) this.arrays.set(packed, unpacked(packed));
    return this.arrays.get(packed);
  }

  // Draws a Plotly figure in a part, unless one with the same `key` is already there. Plotly writes
  // into what it is given, and redraws whatever is a new object, so it gets copies.
  draw(name, { data, layout }, key = JSON.stringify([data, layout])) {
    if (this.drawn.get(name) === key) return;
    const isFirst = !this.drawn.has(name);
    this.drawn.set(name, key);
    const config = structuredClone(this.content.toolbar);
    config.toImageButtonOptions.filename = `itiviz-${name === "against" ? "accuracy-and-effect" : name}`;
    const copy = { ...structuredClone(layout), template: TEMPLATE, width: this.part(name).clientWidth };
    Plotly.react(this.plot(name), data.map((trace) => ({ ...trace })), copy, config);
    if (isFirst) this.listen(name, this.plot(name));
  }

  // Subscribes to a plot's clicks, hovers and lasso selections.
  listen(name, plot) {
    const rows = (event) => (event?.points ?? []).map((point) => point.customdata).filter(Number.isInteger);
    if (name === "projection") {
      plot.on("plotly_click", (event) => rows(event).slice(0, 1).forEach((row) => this.tell("row", row)));
      plot.on("plotly_selected", (event) => rows(event).length && this.list(rows(event)));
      plot.on("plotly_deselect", () => this.clearLasso());
    } else if (name === "against") {
      plot.on("plotly_hover", (event) => this.point(event.points[0].pointIndex));
      plot.on("plotly_click", (event) => this.select(event.points[0].pointIndex));
      plot.onpointerleave = () => this.point(null);
    }
  }

  // Fits the plots to the width of `root`, if that has changed.
  resize() {
    if (!this.content || this.width === this.root.clientWidth) return;
    this.width = this.root.clientWidth;
    for (const name of this.drawn.keys()) {
      const width = this.part(name).clientWidth;
      if (width && width !== this.plot(name).layout.width) Plotly.relayout(this.plot(name), { width });
    }
    this.drawHead();
  }

  // Draws the heatmap, its caption, and the buttons that switch what it shows.
  drawMaps() {
    const { maps, against } = this.content;
    const buttons = Object.entries(maps).map(([name, { title }]) => {
      const button = element("button", title);
      button.setAttribute("aria-pressed", name === this.show);
      button.onclick = () => {
        this.tell("show", (this.show = name));
        this.drawMaps();
        this.drawHead();
      };
      return button;
    });
    const focused = [...this.part("switch").children].indexOf(document.activeElement);
    this.part("switch").replaceChildren(...buttons);
    buttons[focused]?.focus();
    this.part("switch").hidden = buttons.length < 2;
    this.part("about").textContent = maps[this.show].about;
    this.draw("heatmap", maps[this.show].figure);
    this.part("against").hidden = !against;
  }

  // The head that is pointed at, or else the selected one.
  get current() {
    return this.pointed ?? this.selected;
  }

  // A head's [layer, column] on the heatmap, whose columns may be sorted.
  cellOf(head) {
    const heads = this.content.shape[1];
    const layer = Math.floor(head / heads);
    const order = this.array(this.content.maps[this.show].order);
    return [layer, order.indexOf(head % heads, layer * heads) - layer * heads];
  }

  // The head in a cell of the heatmap, or null outside it.
  headAt(layer, column) {
    const [layers, heads] = this.content.shape;
    if (!(layer >= 0 && layer < layers && column >= 0 && column < heads)) return null;
    return layer * heads + this.array(this.content.maps[this.show].order)[layer * heads + column];
  }

  // The head under the pointer, or null.
  under({ clientX, clientY }) {
    if (!this.content) return null;
    const [layers, heads] = this.content.shape;
    const box = this.part("heatmap").querySelector(".nsewdrag").getBoundingClientRect();
    const up = (box.bottom - clientY) / box.height;
    return this.headAt(Math.floor(up * layers), Math.floor(((clientX - box.left) / box.width) * heads));
  }

  // Handles a key: the arrows move from head to head, and Enter selects.
  press(event) {
    const step = ARROWS[event.key];
    if (!this.content || (!step && event.key !== "Enter")) return;
    event.preventDefault();
    const [layer, column] = this.cellOf(this.current);
    if (step) this.point(this.headAt(layer + step[0], column + step[1]) ?? this.current);
    else this.select(this.current);
  }

  // Shows this head until another is pointed at. With null, the selected head is shown again. Moves
  // that come faster than frames are drawn once.
  point(head) {
    if (head === this.pointed || !this.content) return;
    this.pointed = head;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.drawHead();
    });
  }

  // Makes this the selected head, and tells the page.
  select(head, how = "head") {
    if (head === null) return;
    this.selected = head;
    this.tell(how, head);
    this.fillBoxes();
    this.drawHead();
  }

  // Selects the head that the two boxes name, or the nearest that the model has.
  selectTyped() {
    if (!this.content) return;
    const [layers, heads] = this.content.shape;
    const read = (name, count) => Math.min(Math.max(Math.round(this.part(name).value), 0), count - 1);
    const head = read("layer", layers) * heads + read("head", heads);
    this.pointed = null;
    this.boxed = null; // So that a number that was out of range is replaced.
    this.select(head, "typed head");
  }

  // Writes the selected head into the two boxes. They are left alone while it stays the same, since
  // the user may be typing in one.
  fillBoxes() {
    if (this.boxed === this.selected) return;
    this.boxed = this.selected;
    const [layers, heads] = this.content.shape;
    Object.assign(this.part("layer"), { max: layers - 1, value: Math.floor(this.selected / heads) });
    Object.assign(this.part("head"), { max: heads - 1, value: this.selected % heads });
  }

  // Shows the current head's projection. Plotly draws the selected head, whose points can be
  // hovered and clicked. Any other is sketched on a canvas over it, which is much faster.
  drawHead() {
    const { projection, against, follows, shape, selected } = this.content;
    const isNew = this.drawnFrom !== this.content;
    this.drawnFrom = this.content;
    if (isNew && against) this.draw("against", against);
    if (isNew && projection) this.drawSelected();
    const [head, layer] = [this.current, Math.floor(this.current / shape[1])];
    const isOwn = !follows || head === selected;
    const isKnown = isOwn || this.layers.has(layer);
    const box = this.part("projection");
    if (!isKnown) this.tell("layer", layer);
    this.mark();
    this.readOut(isOwn ? selected : head);
    this.hint();
    box.classList.toggle("waiting", !isKnown || !projection);
    if (!projection || !isKnown) return;
    box.classList.toggle("sketched", !isOwn);
    box.dataset.head = this.nameOf(isOwn ? selected : head);
    if (isOwn) return;
    this.sketched = refilled(projection, this.planeOf(head, layer));
    this.sketched.data.push(...this.starsOf(head));
    sketchPlane(box.lastElementChild, this.plot("projection")._fullLayout, this.sketched, this.titleOf(head));
  }

  // Draws the selected head's projection with Plotly.
  drawSelected() {
    const { projection, selected } = this.content;
    const xaxis = { ...projection.layout.xaxis, title: { text: this.titleOf(selected) } };
    const isTouch = matchMedia("(pointer: coarse)").matches; // There, a drag scrolls the page.
    const layout = { ...projection.layout, xaxis, dragmode: isTouch ? false : "lasso" };
    const data = projection.data.map((trace) => this.withLassoed(trace));
    this.draw("projection", { data: [...data, ...this.starsOf(selected)], layout }, Symbol());
  }

  // The trace with its lassoed rows highlighted, since the lasso's own outline goes with a redraw.
  withLassoed(trace) {
    if (!trace.customdata || !this.lassoed.length) return trace;
    const rows = new Set(this.lassoed);
    return { ...trace, selectedpoints: trace.customdata.flatMap((row, point) => (rows.has(row) ? [point] : [])) };
  }

  // The title of the projection's x axis for this head.
  titleOf(head) {
    const { projection, follows } = this.content;
    return `${projection.layout.xaxis.title.text}${follows ? `, in ${this.nameOf(head)}` : ""}`;
  }

  // A head's points, probe boundary and steering arrow, as `refilled` in plane.js takes them.
  planeOf(head, layer) {
    const { shape, boundaries, moves } = this.content;
    const [size, place] = [2 * this.isFalse.length, head % shape[1]];
    return {
      points: this.array(this.layers.get(layer)).subarray(place * size, (place + 1) * size),
      boundary: this.array(boundaries)[head],
      move: moves ? this.array(moves).subarray(2 * head, 2 * head + 2) : [0, 0],
      isFalse: this.isFalse,
    };
  }

  // The trace that marks where the user's own text falls in this head, in a list of one or none.
  starsOf(head) {
    if (!this.content.star || !this.content.follows) return [];
    const [x, y] = this.array(this.content.star).subarray(2 * head, 2 * head + 2);
    const marker = { symbol: "star", size: 18, color: this.content.highlight, line: { color: "white", width: 1 } };
    return [{ x: [x], y: [y], name: "the text below", mode: "markers", marker, hoverinfo: "name" }];
  }

  // A head's name, such as L15H8.
  nameOf(head) {
    const heads = this.content.shape[1];
    return `L${Math.floor(head / heads)}H${head % heads}`;
  }

  // Says in words, above the projection, which head it shows and how good that one is.
  readOut(head) {
    const { maps, shape, validation, test, ranks, terms, projectedHeads } = this.content;
    if (projectedHeads > 1) {
      this.part("readout").replaceChildren(element("b", `The ${projectedHeads} steered heads together`));
      return;
    }
    const percent = (packed) => `${this.array(packed)[head].toFixed(1)}%`;
    const sentences = [
      ` is head ${head % shape[1]} of layer ${Math.floor(head / shape[1])},`,
      `and ranks ${this.array(ranks)[head]} of ${shape[0] * shape[1]}.`,
      `It tells ${terms.true} from ${terms.false} in ${percent(validation)} of the ${terms.rows} used for ranking,`,
      `and in ${percent(test)} of fresh ones.`,
    ];
    const value = this.array(maps[this.show].values)[head];
    if (this.show !== "accuracy" && !Number.isNaN(value)) sentences.push(`${maps[this.show].title}: ${signed(value)}.`);
    this.part("readout").replaceChildren(element("b", this.nameOf(head)), sentences.join(" "));
  }

  // Names the head that is pointed at, above the heatmap, if the projection cannot follow it.
  hint() {
    const { follows, validation } = this.content;
    const head = this.pointed ?? null;
    let hint = "or point at a cell";
    if (head !== null && !follows) hint = `${this.nameOf(head)}: ${this.array(validation)[head].toFixed(1)}%`;
    if (this.part("hint").textContent !== hint) this.part("hint").textContent = hint;
  }

  // Outlines the current and the selected head. The outlines are HTML boxes over the plots, so they
  // cost no redraw.
  mark() {
    const { maps, against, highlight } = this.content;
    const boxes = [];
    const box = (name, kind, x, y, [wide, high]) => {
      const { xaxis, yaxis } = this.plot(name)._fullLayout;
      const [left, top] = [xaxis._offset + xaxis.l2p(x) - wide / 2, yaxis._offset + yaxis.l2p(y) - high / 2];
      const mark = element("div", "", `mark ${kind}`);
      mark.style.cssText = `left:${left}px;top:${top}px;width:${wide}px;height:${high}px;color:${highlight}`;
      boxes.push([name, mark]);
    };
    const { xaxis, yaxis } = this.plot("heatmap")._fullLayout;
    const cell = [xaxis.l2p(1) - xaxis.l2p(0), yaxis.l2p(0) - yaxis.l2p(1)];
    for (const [kind, head] of [["pointed", this.current], ["selected", this.selected]]) {
      const [layer, column] = this.cellOf(head);
      box("heatmap", kind, column, layer, cell);
      const [x, y] = against ? [maps.accuracy, maps.effect].map(({ values }) => this.array(values)[head]) : [];
      if (against) box("against", kind, x, y, [12, 12]);
    }
    this.root.querySelectorAll(".mark").forEach((mark) => mark.remove());
    for (const [name, mark] of boxes) this.part(name).append(mark);
  }

  // Forgets the rows that were selected with the lasso.
  clearLasso() {
    this.list([]);
    this.drawnFrom = null;
    this.drawHead();
  }

  // Lists the texts of the rows that were selected with the lasso.
  list(rows = this.lassoed) {
    this.lassoed = rows;
    const clear = element("button", "Clear");
    clear.onclick = () => this.clearLasso();
    const sides = Object.entries(Object.groupBy(rows, (row) => this.content.rows[row][1]));
    const heading = element("div", `Highlighted: ${sides.map(([side, own]) => `${own.length} ${side}`).join(", ")} `);
    heading.append(clear);
    const items = element("ul", "");
    for (const row of rows.toSorted((a, b) => a - b)) {
      const [text, side] = this.content.rows[row];
      const item = element("li", ` ${text}`);
      item.prepend(element("b", side));
      item.onclick = () => this.tell("row", row);
      items.append(item);
    }
    this.part("lassoed").replaceChildren(...(rows.length ? [heading, items] : []));
  }
}
