// Draws the atoms of the chosen recording from the data that gallery.py embeds.
// Users' text enters the page only through textContent.
"use strict";
const WIDTH = 176;

const unpack = (text) => Array.from(atob(text), (c) => ((c.charCodeAt(0) << 24) >> 24) / 127);
const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);
const short = (value) => String(Number(value.toPrecision(3)));

function add(parent, tag, attributes = {}, text = "") {
  const space = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const node = parent.appendChild(document.createElementNS(space, tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

function points(values, left, right, base, height) {
  const step = (right - left) / Math.max(values.length - 1, 1);
  return values.map((v, i) => `${(left + i * step).toFixed(1)},${(base - v * height).toFixed(1)}`).join(" ");
}

function axis(svg, left, right, y, start, end) {
  add(svg, "path", { class: "rule", d: `M${left},${y}H${right}` });
  add(svg, "text", { x: left, y: y + 10 }, start);
  add(svg, "text", { x: right, y: y + 10, "text-anchor": "end" }, end);
}

function waveform(svg, atom, names, seconds) {
  const values = unpack(atom.waveform);
  const length = values.length / names.length;
  const gap = Math.max(6, 84 / (names.length + 1));
  names.forEach((name, row) => {
    const base = gap * (row + 1);
    const trace = values.slice(row * length, (row + 1) * length);
    add(svg, "polyline", { class: "trace", points: points(trace, 28, WIDTH, base, gap) });
    if (gap >= 8 || row % 2 === 0) add(svg, "text", { x: 25, y: base + 3, "text-anchor": "end" }, name.slice(-6));
  });
  const bottom = gap * (names.length + 1);
  axis(svg, 28, WIDTH, bottom, "0", `${short(seconds)} s`);
  return bottom + 16;
}

function spectrum(svg, atom, ownHz, topHz, top) {
  const [right, base] = [WIDTH - 74, top + 56];
  const end = (right * ownHz) / topHz;
  const outline = points(unpack(atom.spectrum), 0, end, base, 42);
  add(svg, "polygon", { class: "area", points: `0,${base} ${outline} ${end},${base}` });
  add(svg, "text", { x: 0, y: top + 9 }, `peak ${short(atom.peakHz)} Hz`);
  axis(svg, 0, right, base, "0", `${short(topHz)} Hz`);
}

function scalpPicture(values, scalp) {
  const canvas = Object.assign(document.createElement("canvas"), { width: scalp.side, height: scalp.side });
  const image = new ImageData(scalp.side, scalp.side);
  const count = scalp.channels.length;
  scalp.opacity.forEach((opacity, pixel) => {
    const sum = scalp.channels.reduce((s, channel, i) => s + values[channel] * scalp.weights[pixel * count + i], 0);
    const level = (Math.max(-1, Math.min(1, sum * scalp.scale)) + 1) / 2;
    image.data.set([...scalp.colours[Math.round(level * (scalp.colours.length - 1))], 255 * opacity], 4 * pixel);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function spatialPattern(svg, atom, scalp, top) {
  const values = unpack(atom.map);
  const group = add(svg, "g", { transform: `translate(${WIDTH - 34},${top + 34})` });
  if (!scalp) {
    const width = 64 / values.length;
    values.forEach((value, i) => {
      const box = { x: i * width - 32, y: -28 * Math.max(value, 0), width: 0.8 * width, height: 28 * Math.abs(value) };
      add(group, "rect", { class: "area", ...box });
    });
    return;
  }
  const r = 35 / scalp.extent;
  add(group, "image", { href: scalpPicture(values, scalp), x: -35, y: -35, width: 70, height: 70 });
  add(group, "circle", { class: "rule", r });
  add(group, "path", { class: "rule", d: `M-4,${-r}l4,-4.5l4,4.5` });
  for (const [x, y] of scalp.positions) add(group, "circle", { cx: r * x, cy: -r * y, r: 0.6 });
}

function latency(svg, quantiles, [first, last], top) {
  const [low, lower, median, upper, high] = quantiles.map((t) => (WIDTH * (t - first)) / (last - first || 1));
  add(svg, "rect", { class: "area", x: low, y: top + 4.5, width: high - low, height: 1 });
  add(svg, "rect", { class: "area", x: lower, y: top + 2, width: upper - lower, height: 6, opacity: 0.5 });
  add(svg, "rect", { class: "area", x: median - 1, y: top, width: 2, height: 10 });
  axis(svg, 0, WIDTH, top + 12, first.toFixed(1), `${last.toFixed(1)} s`);
  add(svg, "text", { x: WIDTH / 2, y: top + 22, "text-anchor": "middle" }, `median ${quantiles[2].toFixed(2)} s`);
}

function drawAtom(parent, atom, dictionary, data) {
  const card = add(parent, "div", { class: "atom" });
  add(card, "b", {}, `Atom ${atom.number} `);
  add(card, "small", {}, `${percent(atom.usage)} of use`);
  const svg = add(card, "svg", { role: "img", "aria-label": `Atom ${atom.number}` });
  const top = waveform(svg, atom, dictionary.channels.map((i) => data.channels[i]), data.seconds);
  spectrum(svg, atom, dictionary.topHz, data.topHz, top);
  spatialPattern(svg, atom, data.scalp, top);
  if (atom.latency) latency(svg, atom.latency, data.latencyRange, top + 74);
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${top + (data.latencyRange ? 98 : 70)}`);
}

for (const gallery of document.querySelectorAll(".gallery")) {
  const data = JSON.parse(gallery.querySelector("script").textContent);
  if (data.scalp) for (const name of ["weights", "opacity"]) data.scalp[name] = unpack(data.scalp[name]);
  data.topHz = Math.max(...data.recordings.flatMap((one) => one.dictionaries.map((d) => d.topHz)));
  const select = gallery.querySelector("select");
  const holder = gallery.querySelector(".dictionaries");
  for (const { subject, session } of data.recordings) {
    add(select, "option", {}, `Subject ${subject}${session ? `, session ${session}` : ""}`);
  }
  const show = () => {
    holder.replaceChildren();
    for (const dictionary of data.recordings[select.selectedIndex].dictionaries) {
      const { label, n_trials, n_dropped, explained } = dictionary;
      const facts = `${n_trials} trials kept, ${n_dropped} dropped; ${percent(explained)} of the energy explained`;
      add(add(holder, "h3", {}, `${label} `), "small", {}, facts);
      const row = add(holder, "div", { class: "atoms", style: `--count: ${dictionary.atoms.length}` });
      for (const atom of dictionary.atoms) drawAtom(row, atom, dictionary, data);
    }
  };
  select.addEventListener("change", show);
  for (const button of gallery.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      select.selectedIndex = (select.selectedIndex + Number(button.dataset.step) + select.length) % select.length;
      show();
    });
  }
  show();
}
