// Okabe and Ito's colours. A series also has a symbol or a dash of its own.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#666666"];
const SYMBOLS = ["circle", "diamond", "square", "triangle-up", "x", "cross", "triangle-down", "pentagon"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const [BLUE, ORANGE] = COLOURS;
// INK is for text on a heat map's pale cells. The other two show on both a light and a dark page.
const [INK, SLATE, GREY] = ["#1b2430", "#687a94", "#8793a3"];
const BLUES = [[0, "#f4f8fc"], [1, "#5aa5d8"]];
const ORANGES = [[0, "#fef8f2"], [1, "#ec9550"]];
const DIVERGING = [[0, "#5aa5d8"], [0.5, "#fafafa"], [1, "#ec9550"]];
const nth = (styles, place) => styles[place % styles.length];
const marker = (place, more) => ({ color: nth(COLOURS, place), symbol: nth(SYMBOLS, place), size: 6, ...more });
const stroke = (place) => ({ color: nth(COLOURS, place), dash: nth(DASHES, place), width: 2 });
const guide = (x, y) => ({ x, y, mode: "lines", line: { color: GREY, dash: "dot", width: 1 }, hoverinfo: "skip", showlegend: false });

// The library is large, so it starts only when a chart is wanted or the page has settled.
const NONCE = document.currentScript.nonce;
let library;
const withLibrary = (use) =>
  (library ??= new Promise((load) => {
    const src = SERVED ? "/plotly.js" : URL.createObjectURL(new Blob([byId("plotly").textContent], { type: "text/javascript;charset=utf-8" }));
    document.head.append(element("script", { nonce: NONCE, src, load }));
  })).then(use);
setTimeout(withLibrary, 3000);

// Charts are drawn as they come near the screen, and again when their width changes.
const descriptions = new WeakMap();
const undrawn = new Set();
const resized = new ResizeObserver((entries) =>
  entries.filter(({ target }) => target.layout?.width !== target.clientWidth).forEach(({ target }) => draw(target)),
);
const near = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => withLibrary(() => draw(entry.target))),
  { rootMargin: "200px" },
);
const drawAll = () => withLibrary(() => undrawn.forEach(draw));
addEventListener("beforeprint", drawAll);

// `describe` takes the chart's width and gives {traces, x, y, click, ...layout}. Null hides the chart.
function chart(id, describe, height) {
  const node = byId(id);
  if (!node) return;
  node.closest("figure").hidden = !describe;
  descriptions.set(node, describe);
  if (height) node.style.height = `${height}px`;
  undrawn.add(node);
  if (node.data) draw(node);
  else near.observe(node);
}

function draw(node) {
  const describe = descriptions.get(node);
  undrawn.delete(node);
  near.unobserve(node);
  if (!describe || !node.clientWidth) return resized.unobserve(node);
  const { traces, x, y, click, ...more } = describe(node.clientWidth);
  const layout = {
    margin: { l: 10, r: 16, t: 8, b: 10 },
    font: { family: getComputedStyle(node).fontFamily, size: 12, color: "#3d4857" },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    hovermode: "closest",
    hoverlabel: { namelength: -1 },
    dragmode: matchMedia("(pointer: fine)").matches && "zoom",
    xaxis: axis(x),
    yaxis: axis(y),
    width: node.clientWidth,
    height: node.clientHeight,
    ...more,
  };
  Plotly.react(node, asText(traces), asText(layout), { displayModeBar: false, showTips: false });
  resized.observe(node);
  node.removeAllListeners("plotly_click");
  if (click) node.on("plotly_click", (event) => click(event.points[0]));
}

const axis = ({ title, ...more } = {}) => ({
  title: { text: title && clipped(title, 44), standoff: 8, font: { size: 12 } },
  ticks: "",
  ticklabelstandoff: 4,
  automargin: true,
  zeroline: false,
  gridcolor: "rgba(135, 147, 163, 0.18)",
  exponentformat: "power",
  minexponent: 7,
  separatethousands: true,
  ...more,
});

// Plotly reads tags in any text that it is given, so every string is escaped on the way in.
function asText(value) {
  if (typeof value === "string") return value.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`).replaceAll("\n", "<br>");
  if (Array.isArray(value)) return value.map(asText);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).filter(([, own]) => own !== undefined).map(([key, own]) => [key, asText(own)]));
}

// From the middle, since long names tend to differ at their ends.
function clipped(text, most) {
  const end = Math.floor(most * 0.45);
  return text.length <= most ? text : `${text.slice(0, most - end - 1)}…${text.slice(-end)}`;
}

// A long label takes two lines, broken at a space near its middle if it has one.
function wrapped(label, most) {
  if (label.length <= most || label.includes("\n")) return label.split("\n").map((line) => clipped(line, most)).join("\n");
  const text = clipped(label, 2 * most);
  const space = Math.max(...[" ", "_"].map((sign) => text.lastIndexOf(sign, most))) + 1;
  const end = space > 0 && text.length - space <= most ? space : Math.ceil(text.length / 2);
  return `${text.slice(0, end)}\n${text.slice(end)}`;
}

// Labels stand at positions, so that two which look alike, or like numbers or dates, stay as they are.
const labelled = (labels, most, more) => ({
  tickvals: range(labels.length),
  ticktext: labels.map((label) => wrapped(label, most)),
  ticklabeloverflow: "allow",
  showgrid: false,
  fixedrange: true,
  ...more,
});
const listed = (labels, width, more) =>
  labelled(labels, Math.min(48, Math.round(width / 17)), { range: [labels.length - 0.5, -0.5], ...more });
const heightFor = (rows) => Math.max(150, 70 + (innerWidth < 820 ? 34 : 29) * rows);

// Values that span more than an order of magnitude get a log scale, with plain numbers for its ticks.
function fittingAxis(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (!(low > 0 && high / low >= 15)) return {};
  const [first, decades] = [Math.floor(Math.log10(low)), Math.log10(high / low)];
  const steps = decades > 3.5 ? [1] : decades > 2 ? [1, 3] : [1, 2, 5];
  const tickvals = range(Math.ceil(decades) + 2).flatMap((decade) => steps.map((step) => step * 10 ** (first + decade)));
  return { type: "log", tickvals, ticktext: tickvals.map((tick) => brief(tick)) };
}

function bars(id, names, values, title, format = brief) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const room = (high - low || 1) / 5;
  const trace = {
    type: "bar", orientation: "h", x: values, y: range(names.length), marker: { color: BLUE }, width: 0.65,
    text: values.map((value) => format(value)), textposition: "outside", cliponaxis: false,
    hovertext: names, hoverinfo: "text+x",
  };
  const x = { title, range: [low && low - room, high + room], showticklabels: false, showgrid: false, zeroline: true, zerolinecolor: GREY, fixedrange: true };
  chart(id, (width) => ({ traces: [trace], x, y: listed(names, width) }), heightFor(names.length));
}

// Every cell shows its value, so that the colour only repeats it.
function heatMap(id, { z, text, down, across, titles = [], trace, height }) {
  const hovertext = text.map((row, i) => row.map((cell, j) => `${down[i]}\n${across[j]}\n${cell}`));
  const describe = (width) => ({
    traces: [{
      type: "heatmap", z, text, hovertext, hoverinfo: "text", hoverongaps: false, texttemplate: "%{text}", xgap: 2, ygap: 2,
      textfont: { color: INK, size: Math.max(7, Math.min(12, (width - 130) / across.length / 3.7)) },
      showscale: false, colorscale: BLUES, ...trace,
    }],
    x: labelled(across, 22, { title: titles[1] }),
    y: listed(down, width * 0.85, { title: titles[0] }),
  });
  chart(id, describe, height);
}

// A heat map over any two of some variables. Each pair is stored once, and turned if it is asked for the other way.
function pairMap(id, { names, labels, maps }, cell, trace, height) {
  if (names.length < 2) return chart(id, null);
  const picked = [0, 1];
  const show = (side) => (place) => {
    if (place === picked[1 - side]) {
      const other = byId(`${id}-${side ? "down" : "across"}`);
      picked[1 - side] = picked[side];
      other.value = chosen[other.id] = names[picked[side]];
    }
    picked[side] = place;
    const [down, across] = picked;
    const map = maps[picked.toSorted((a, b) => a - b).join()];
    const cells = (read) => labels[down].map((_, i) => labels[across].map((_, j) => (down < across ? read(i, j) : read(j, i))));
    heatMap(id, {
      z: cells((i, j) => map.means[i][j]),
      text: cells((i, j) => (map.means[i][j] !== null ? cell(map.means[i][j], map.counts[i][j]) : "")),
      down: labels[down], across: labels[across], titles: [names[down], names[across]], trace, height,
    });
  };
  choose(`${id}-down`, names, show(0), 0);
  choose(`${id}-across`, names, show(1), picked[1]);
}
