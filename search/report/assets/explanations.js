const LABEL_PIXELS = 50;
const signed = (value) => (value === null ? "" : `${value > 0 ? "+" : ""}${brief(value, 2)}`.replace("-", "−"));

views.explanations = ({ overall, outcomes, singles, own, boundary }) => {
  if (overall) bars("shap", overall.names, overall.sizes, overall.unit);
  if (own) bars("own-importance", own.names, own.values);
  if (outcomes) showOutcomes(outcomes);
  if (singles) showSingles(singles);
  if (boundary) showBoundary(boundary);
};

function showOutcomes(outcomes) {
  const { names, groups, means, swarm } = outcomes;
  const step = 10 ** (Math.floor(Math.log10(Math.max(0, ...means.flat().map(Math.abs)) || 1)) - 2);
  heatMap("outcomes", {
    z: means, text: means.map((own) => own.map((mean) => signed(Math.round(mean / step) * step))),
    down: names, across: groups.map((group) => group.replace(" ", "\n")),
    trace: { colorscale: DIVERGING, zmid: 0 }, height: heightFor(names.length) + 40,
  });
  if (!swarm) return;
  const drawn = [...new Set(swarm.outcomes)];
  choose("swarm-group", ["Every outcome", ...drawn], (place) => showSwarm(outcomes, drawn[place - 1]));
}

function showSwarm({ names, swarm, unit }, outcome) {
  const rows = range(swarm.outcomes.length).filter((row) => [undefined, swarm.outcomes[row]].includes(outcome)).slice(0, 120);
  const thirds = [{ symbol: "triangle-down", color: BLUE }, { symbol: "circle", color: GREY }, { symbol: "triangle-up", color: ORANGE }];
  const annotations = [];
  const traces = swarm.columns.flatMap(({ shares, cells, kinds, levels }, column) =>
    (levels ?? thirds).map((_, kind) => {
      const own = rows.filter((row) => kinds[row] === kind);
      const style = levels ? { symbol: "square", color: nth(COLOURS, kind) } : thirds[kind];
      const x = own.map((row) => shares[row]);
      if (levels && x.length) annotations.push({ x: x.reduce((sum, one) => sum + one) / x.length, y: column - 0.45, text: clipped(levels[kind], 14), font: { size: 10, color: style.color }, showarrow: false });
      return {
        x, y: own.map((row) => column + 0.5 * (((row * 0.618) % 1) - 0.5)), mode: "markers", marker: { ...style, size: 6, opacity: 0.6 },
        hovertext: own.map((row) => `${names[column]} = ${cells[row]}\n${signed(shares[row])}`), hoverinfo: "text",
      };
    }),
  );
  const x = { title: unit, zeroline: true, zerolinecolor: GREY };
  const span = Math.max(...traces.flatMap((trace) => trace.x)) - Math.min(...traces.flatMap((trace) => trace.x));
  const describe = (width) => ({
    traces, x, y: listed(names, width, { range: [names.length - 0.5, -0.8] }), showlegend: false, annotations: apart(annotations, span / (0.6 * width)),
  });
  chart("swarm", describe, 1.3 * heightFor(names.length));
}

// Leaves out each label that would cover an earlier one on its line.
function apart(labels, unitsAPixel) {
  const covers = (a, b) => a.y === b.y && Math.abs(a.x - b.x) < 3 * (a.text.length + b.text.length + 1) * unitsAPixel;
  return labels.reduce((kept, label) => (kept.some((other) => covers(label, other)) ? kept : [...kept, label]), []);
}

// The label in the list of single rows, by position in the sample, so that the worst rows can point to theirs.
let singleLabels = new Map();

function showSingles(singles) {
  const rows = singles.toSorted((a, b) => b.group.localeCompare(a.group));
  const labels = rows.map((row) => `${row.group}: row ${row.number}${row.id && ` (${row.id})`}, true ${row.actual}, predicted ${row.called}`);
  singleLabels = new Map(rows.map((row, place) => [row.position, labels[place]]));
  async function show(place) {
    const row = rows[place];
    if (!row.steps) {
      byId("single").style.visibility = "hidden";
      byId("single-caption").textContent = "Fitting a model that has not seen this row…";
    }
    const steps = row.steps ?? (await ask("/explain", { position: row.position }));
    if (byId("single-row")?.value !== labels[place]) return;
    if (steps.problem) return void (byId("single-caption").textContent = steps.problem);
    showSteps("single", (row.steps = steps));
  }
  choose("single-row", labels, show, rows.indexOf(singles[0]));
}

function showSteps(id, { base, names, shares, unit, caption, method = "" }) {
  byId(`${id}-caption`).textContent = `${caption} ${method}`;
  byId(id).style.visibility = "";
  const totals = shares.reduce((own, share) => [...own, own.at(-1) + share], [base]);
  const [low, high] = [Math.min(...totals), Math.max(...totals)];
  const trace = {
    type: "bar", orientation: "h", base: totals.slice(0, -1), x: shares, y: range(names.length), width: 0.65,
    marker: { color: shares.map((share) => (share > 0 ? ORANGE : BLUE)) },
    text: shares.map(signed), textposition: "outside", cliponaxis: false, hovertext: names, hoverinfo: "text",
  };
  const describe = (width) => {
    const y = listed(names, width);
    const forBars = width - 7 * Math.max(...y.ticktext.flatMap((text) => text.split("\n")).map((line) => line.length)) - 2 * LABEL_PIXELS - 30;
    const room = ((high - low || 1) * LABEL_PIXELS) / Math.max(40, forBars);
    const traces = [guide([base, base], [-1, names.length]), trace];
    return { traces, x: { title: unit, range: [low - room, high + room] }, y, showlegend: false };
  };
  chart(id, describe, heightFor(names.length));
}

function showBoundary({ task, labels, cut, axes, output, points }) {
  const plane = { x: axes[0].values, y: axes[1].values, z: output, hoverinfo: "x+y+z" };
  const classes = labels.flatMap((_, label) => [label, label + 1].map((end) => [end / labels.length, nth(COLOURS, label)]));
  const shading = {
    binary: { colorscale: [[0, "#b5d6ee"], [0.5, "#fafafa"], [1, "#f6cba8"]], zmin: 0, zmax: 1, colorbar: { thickness: 10, outlinewidth: 0, tickformat: ".0%" } },
    multiclass: { colorscale: classes, zmin: -0.5, zmax: labels.length - 0.5, opacity: 0.25, showscale: false, hoverinfo: "text", text: output.map((row) => row.map((label) => labels[label] ?? "")) },
    regression: { colorscale: BLUES, colorbar: { thickness: 10, outlinewidth: 0 } },
  };
  const traces = [{ ...plane, type: "heatmap", ...shading[task] }];
  const lines = { ...plane, type: "contour", showscale: false, hoverinfo: "skip", line: { color: INK, width: task === "binary" ? 2 : 0.5 } };
  if (task === "binary") traces.push({ ...lines, name: "the threshold", showlegend: true, contours: { coloring: "none", start: cut, end: cut + 1, size: 2 } });
  if (task === "regression") traces.push({ ...lines, showlegend: false, contours: { coloring: "none", showlabels: true } });
  labels.slice(0, 24).forEach((name, label) => {
    if (name === null) return;
    const [x, y] = points.map((values) => values.filter((_, row) => points[2][row] === label));
    traces.push({ x: x.length ? x : [null], y: y.length ? y : [null], name: clipped(name, 20), mode: "markers", marker: marker(label), hoverinfo: "x+y+name" });
  });
  const [x, y] = axes.map(({ name, values, levels }) => ({
    title: name, showgrid: false, ...(levels.length ? labelled(levels, 16, { tickvals: values }) : { range: [values[0], values.at(-1)] }),
  }));
  chart("boundary", () => ({ traces, x, y }), Math.min(520, innerWidth + 20));
}

views.mistakes = ({ heat, is_rate }, section) => {
  for (const row of section.querySelectorAll("#worst tbody tr")) {
    row.onclick = () => {
      const label = singleLabels.get(Number(row.dataset.position));
      if (label) pick("single-row", label);
      byId(label ? "single" : "explanations").closest("figure, section").scrollIntoView();
    };
  }
  const cell = (mean, rows) => `${is_rate ? `${Math.round(100 * mean)}%` : brief(mean)}\n(${count(rows)})`;
  pairMap("errors", heat, cell, { colorscale: ORANGES, zmin: 0 }, 400);
};

views.columns = ({ classes, class_rows, columns, correlated, correlations }, section) => {
  choose("column", columns.map((column) => column.name), (place) => showHistogram(columns[place], classes, class_rows));
  section.querySelectorAll("#means button").forEach((button, place) => {
    button.onclick = () => pick("column", columns[place].name);
  });
  const below = correlations.slice(1).map((row, down) => row.slice(0, -1).map((value, across) => (across <= down ? value : null)));
  heatMap("correlations", {
    z: below, text: below.map((row) => row.map((value) => value?.toFixed(2).replace("0.", ".").replace("-.00", ".00") ?? "")),
    down: correlated.slice(1), across: correlated.slice(0, -1),
    trace: { colorscale: DIVERGING, zmin: -1, zmax: 1 }, height: heightFor(below.length) + 90,
  });
};

// One row of bars for each class.
function showHistogram({ name, is_category, bins, counts }, classes, classRows) {
  const traces = counts.map((own, label) => {
    const rows = classRows[label];
    return {
      type: "bar", x: range(bins.length), base: -label, y: own.map((one) => (0.85 * one) / Math.max(1, ...own)),
      marker: { color: nth(COLOURS, label) }, hoverinfo: "text",
      text: is_category ? own.map((one) => (one ? `${Math.round((100 * one) / rows)}%` : "")) : undefined, textangle: 0,
      hovertext: own.map((one, bin) => `${bins[bin]}\n${classes[label]}: ${one ? `${counted(one, "row")}, ${percent(one / rows)}` : "fewer than five rows"}`),
    };
  });
  const every = is_category ? 1 : Math.ceil((bins.length - 1) / 5);
  const ticks = range(bins.length).filter((bin) => bin % every === 0 || bins[bin] === "(missing)");
  const x = labelled(ticks.map((bin) => bins[bin]), 18, { title: name, tickvals: ticks, ticks: "outside" });
  const y = labelled(classes, 16, { tickvals: classes.map((_, label) => 0.3 - label) });
  chart("histogram", () => ({ traces, x, y, barmode: "overlay", bargap: is_category ? 0.3 : 0.06, showlegend: false }), 340);
}
