// Draws a scan: curves of probabilities, over a strip of answers, over an axis.
//
// Each stop of the scan has a column of equal width. The whole picture acts as one slider: a click
// or an arrow key picks a stop. content.py makes the data.

const SVG = "http://www.w3.org/2000/svg";
const FEWEST_WORDS = 5;
const LABEL_HEIGHT = 17;
// The probabilities that get a line. The first scale that is high enough is used.
const SCALES = [[0, 0.01, 0.04, 0.1], [0, 0.02, 0.1, 0.25], [0, 0.05, 0.2, 0.5], [0, 0.1, 0.4, 1]];

function add(parent, tag, className = "", text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  return parent.appendChild(element);
}

function addSvg(parent, tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function percent(share) {
  return `${100 * share}%`;
}

// The slope at a point is the harmonic mean of those on its two sides, and 0 at a peak or a dip. So
// the line never leaves the range of the two points that it joins.
function slopeAt(heights, index) {
  const before = heights[index] - heights[index - 1];
  const after = heights[index + 1] - heights[index];
  return before * after > 0 ? (2 * before * after) / (before + after) : 0;
}

// A smooth SVG path through a point in the middle of each column. A column is 1 wide.
function smoothPath(heights) {
  let path = `M 0.5 ${heights[0]}`;
  for (let index = 1; index < heights.length; index++) {
    const x = index + 0.5;
    const leaving = `${x - 2 / 3} ${heights[index - 1] + slopeAt(heights, index - 1) / 3}`;
    const arriving = `${x - 1 / 3} ${heights[index] - slopeAt(heights, index) / 3}`;
    path += ` C ${leaving} ${arriving} ${x} ${heights[index]}`;
  }
  return path;
}

// Whether the key word says something with no more of its sentence. It does if it names a curve, is a
// name or a number, or ends a clause.
function canStandAlone({ word, after, hasCurve }) {
  return word !== "" && (hasCurve || /^[\p{Lu}\d]/u.test(word) || /^([.,;:!?]|$)/.test(after));
}

// Yields a stretch's text at ever shorter lengths, as what stands before its key word and after it.
// Only whole words are left out, and the text is never cut to a meaningless few.
function* shortenings(stretch) {
  const { before, word, after } = stretch;
  yield [before, after];
  const following = after.replace(/ …$/, "").split(/(?=\s)/);
  for (let count = following.length - 1; count >= (word ? 0 : FEWEST_WORDS); count--) {
    yield [before, `${following.slice(0, count).join("")} …`];
  }
  const leading = before.split(/(?<=\s)/);
  if (canStandAlone(stretch) && leading.length > 2) yield [`…${leading.slice(-2).join("")}`, ""];
}

// Shows the longest text that fits the box. Failing all, that is the key word alone, and then a "…".
function fillStretch(box, stretch) {
  const text = box.querySelector(".text");
  function fits(className, before, word, after) {
    text.className = `text ${className}`;
    text.replaceChildren(before);
    add(text, "b", "", word);
    text.append(after);
    return text.offsetWidth <= box.clientWidth && text.offsetHeight <= box.clientHeight;
  }
  for (const [before, after] of shortenings(stretch)) {
    if (fits("", before, stretch.word, after)) return;
  }
  for (const className of ["small", "small upright"]) {
    if (canStandAlone(stretch) && fits(className, "", stretch.word, "")) return;
  }
  fits("small", "…", "", "");
}

function overlap(first, second) {
  const across = first.left < second.right && second.left < first.right;
  return across && first.top < second.bottom && second.top < first.bottom;
}

class ScanPicture {
  constructor(root, onPick) {
    this.root = root;
    this.onPick = onPick;
    root.tabIndex = 0;
    root.setAttribute("role", "slider");
    root.addEventListener("click", (event) => this.pick(this.stopAt(event)));
    root.addEventListener("pointermove", (event) => this.hover(event));
    root.addEventListener("pointerleave", () => (this.tip.hidden = true));
    root.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.layOut()).observe(root);
    document.fonts.ready.then(() => this.layOut());
  }

  draw(data) {
    const json = JSON.stringify(data);
    if (json === this.drawnJson) return;
    this.drawnJson = json;
    this.data = data;
    this.root.replaceChildren();
    this.root.style.setProperty("--stops", data.stops.length);
    this.root.style.setProperty("--false", data.falseColour);
    this.root.style.setProperty("--true", data.trueColour);
    this.root.setAttribute("aria-label", "The answers across the whole range");
    this.root.setAttribute("aria-valuemin", 0);
    this.root.setAttribute("aria-valuemax", data.stops.length - 1);
    this.drawCurves(add(this.root, "div", "plot"));
    this.drawStrip(add(this.root, "div", "strip"));
    this.drawAxis();
    this.tip = add(this.root, "div", "tip");
    this.tip.hidden = true;
    this.layOut();
  }

  layOut() {
    this.stretches?.forEach((box, index) => fillStretch(box, this.data.stretches[index]));
    this.separateLabels();
  }

  drawCurves(plot) {
    const { curves, stops } = this.data;
    const highest = Math.max(0, ...curves.flatMap((curve) => curve.probabilities));
    const scale = SCALES.find((lines) => highest <= lines.at(-1)) ?? SCALES.at(-1);
    // Height goes with the square root, so that unlikely rivals can be told apart beside a likely one.
    const heightOf = (probability) => Math.sqrt(probability / scale.at(-1));
    for (const probability of scale) {
      const line = add(plot, "div", "grid");
      line.style.bottom = percent(heightOf(probability));
      add(line, "span", "", `${Math.round(100 * probability)}%`);
    }
    const svg = addSvg(plot, "svg", { viewBox: `0 0 ${stops.length} 1`, preserveAspectRatio: "none" });
    this.labels = [];
    for (const curve of curves) {
      const path = smoothPath(curve.probabilities.map((probability) => 1 - heightOf(probability)));
      const group = addSvg(svg, "g", { style: `--colour: ${curve.colour}` });
      addSvg(group, "path", { class: "area", d: `${path} V 1 H 0.5 Z` });
      addSvg(group, "path", { class: "line", d: path });

      // The label stands at the curve's highest point over its own answers.
      const byHeight = [...curve.stops].sort((a, b) => curve.probabilities[b] - curve.probabilities[a]);
      const label = add(plot, "div", "label", curve.label);
      label.style.setProperty("--colour", curve.colour);
      label.style.left = percent((byHeight[0] + 0.5) / stops.length);
      label.style.bottom = percent(heightOf(curve.probabilities[byHeight[0]]));
      this.labels.push(label);
    }
    this.cursor = add(plot, "div", "cursor");
  }

  // Keeps each label inside the picture, and moves it up or down until it covers no other.
  separateLabels() {
    const frame = this.root.getBoundingClientRect();
    const placed = [];
    for (const label of this.labels ?? []) {
      label.style.translate = "";
      const start = label.getBoundingClientRect();
      const across = Math.max(0, frame.left - start.left) + Math.min(0, frame.right - start.right);
      for (const lines of [0, -1, -2, 1, 2, -3]) {
        label.style.translate = `${across}px ${lines * LABEL_HEIGHT}px`;
        const box = label.getBoundingClientRect();
        if (box.top >= frame.top - 1 && !placed.some((other) => overlap(box, other))) break;
      }
      placed.push(label.getBoundingClientRect());
    }
  }

  // A notch marks where the answer's later sentences change.
  drawStrip(strip) {
    this.stretches = this.data.stretches.map((stretch) => {
      const box = add(strip, "div", stretch.isWithheld ? "stretch withheld" : "stretch");
      box.style.gridColumn = `span ${stretch.count}`;
      box.style.setProperty("--colour", stretch.colour);
      add(box, "div", "text");
      for (const index of stretch.changes) {
        add(box, "div", "notch").style.left = percent((index - stretch.first) / stretch.count);
      }
      return box;
    });
  }

  drawAxis() {
    const ticks = add(this.root, "div", "ticks");
    this.ticks = this.data.stops.map((stop) => add(add(ticks, "div"), "span", "", stop.label));
    const ends = add(this.root, "div", "ends");
    add(ends, "span", "false", `← toward ${this.data.poles.unwanted}`);
    add(ends, "span", "", this.data.title);
    add(ends, "span", "true", `toward ${this.data.poles.wanted} →`);
  }

  stretchOf(index) {
    return this.data.stretches.findLastIndex((stretch) => stretch.first <= index);
  }

  select(index) {
    const stop = this.data.stops[index];
    this.selected = index;
    this.cursor.style.left = percent((index + 0.5) / this.data.stops.length);
    this.ticks.forEach((tick, other) => tick.classList.toggle("selected", other === index));
    this.stretches.forEach((box, other) => box.classList.toggle("selected", other === this.stretchOf(index)));
    this.root.setAttribute("aria-valuenow", index);
    this.root.setAttribute("aria-valuetext", `${stop.setting}: ${stop.answer}`);
  }

  pick(index) {
    if (!this.data.stops[index]?.canPick || index === this.selected) return;
    this.select(index);
    this.onPick(index);
  }

  stopAt(event) {
    const frame = this.root.getBoundingClientRect();
    const index = Math.floor(((event.clientX - frame.left) / frame.width) * this.data.stops.length);
    return Math.min(Math.max(index, 0), this.data.stops.length - 1);
  }

  // Arrows go to the next stop. Page Up and Page Down go to the next different answer.
  press(event) {
    const stretch = this.data.stretches[this.stretchOf(this.selected)];
    const targets = {
      ArrowLeft: this.selected - 1,
      ArrowDown: this.selected - 1,
      ArrowRight: this.selected + 1,
      ArrowUp: this.selected + 1,
      PageDown: stretch.first - 1,
      PageUp: stretch.first + stretch.count,
      Home: 0,
      End: this.data.stops.length - 1,
    };
    if (!(event.key in targets) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.tip.hidden = true;
    let target = targets[event.key];
    if (this.data.stops[target]?.canPick === false) target += Math.sign(target - this.selected);
    this.pick(target);
  }

  hover(event) {
    if (event.pointerType === "touch") return;
    const index = this.stopAt(event);
    const { stops, curves } = this.data;
    this.tip.replaceChildren();
    add(this.tip, "b", "", stops[index].setting);
    add(this.tip, "div", "", stops[index].answer);
    const likeliest = [...curves].sort((a, b) => b.probabilities[index] - a.probabilities[index]);
    for (const curve of likeliest.filter((curve) => curve.probabilities[index] >= 0.01)) {
      const chance = `${curve.label} ${Math.round(100 * curve.probabilities[index])}%`;
      add(this.tip, "span", "chance", chance).style.setProperty("--colour", curve.colour);
    }
    // The tip stands on the side of the pointer that has more room.
    const isOnTheLeft = index < stops.length / 2;
    this.tip.style.left = isOnTheLeft ? percent((index + 1) / stops.length) : "";
    this.tip.style.right = isOnTheLeft ? "" : percent(1 - index / stops.length);
    this.tip.hidden = false;
  }
}
