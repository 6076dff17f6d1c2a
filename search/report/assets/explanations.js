const LABEL_PIXELS = 50;
const signed = (value) => (value === null ? "" : `${value > 0 ? "+" : ""}${brief(value, 2)}`.replace("-", "−"));

views.explanations = ({ shap, own, boundary }) => {
  if (own) bars("own-importance", own.names, own.values);
  if (boundary) showBoundary(boundary);
  if (!shap) return;
  bars("shap", shap.names, shap.sizes, shap.unit);
  const held = range(shap.groups.length).filter((group) => shap.group_rows[group]);
  const z = shap.group_means.map((means) => held.map((group) => means[group]));
  const largest = Math.max(...z.flat().map(Math.abs));
  const step = 10 ** (Math.floor(Math.log10(largest || 1)) - 2);
  heatMap("outcomes", {
    z, text: z.map((means) => means.map((mean) => signed(Math.round(mean / step) * step))),
    down: shap.names, across: held.map((group) => shap.groups[group].replace(" ", "\n")),
    trace: { colorscale: DIVERGING, zmid: 0 }, height: heightFor(shap.names.length) + 40,
  });
  if (!shap.swarm) return;
  choose("swarm-group", ["Every outcome", ...held.map((group) => shap.groups[group])], (place) => showSwarm(shap, held[place - 1]));
  const rows = shap.rows.toSorted((a, b) => b.group.localeCompare(a.group));
  const labels = rows.map((row) => `${row.group}: row ${row.number}, true ${row.actual}, ${row.called} in cross-validation`);
  choose("single-row", labels, (place) => showSteps("single", rows[place], shap.unit), rows.indexOf(shap.rows[0]));
};

function showSwarm({ names, swarm, unit }, group) {
  const rows = range(swarm.group.length).filter((row) => group === undefined || swarm.group[row] === group).slice(0, 120);
  const kinds = [["triangle-down", BLUE], ["circle", GREY], ["triangle-up", ORANGE]];
  const traces = kinds.map(([symbol, color]) => ({ x: [], y: [], hovertext: [], hoverinfo: "text", mode: "markers", marker: { symbol, color, size: 6, opacity: 0.6 } }));
  names.forEach((name, column) =>
    rows.forEach((row, turn) => {
      const [trace, share] = [traces[Math.min(2, Math.floor(3 * (swarm.heights[column][row] ?? 0.5)))], swarm.shares[column][row]];
      trace.x.push(share);
      trace.y.push(column + 0.6 * (((turn * 0.618) % 1) - 0.5));
      trace.hovertext.push(`${name} = ${swarm.cells[column][row]}\n${signed(share)}`);
    }),
  );
  const x = { title: unit, zeroline: true, zerolinecolor: GREY };
  chart("swarm", (width) => ({ traces, x, y: listed(names, width), showlegend: false }), heightFor(names.length));
}

function showSteps(id, { base, output, names, shares }, unit) {
  byId(`${id}-caption`).textContent = `The saved model goes from a base of ${brief(base, 4)} to ${output}, in ${unit}.`;
  const totals = shares.reduce((own, share) => [...own, own.at(-1) + share], [base]);
  const [low, high] = [Math.min(...totals), Math.max(...totals)];
  const trace = {
    type: "bar", orientation: "h", base: totals.slice(0, -1), x: shares, y: range(names.length), width: 0.65,
    marker: { color: shares.map((share) => (share > 0 ? ORANGE : BLUE)) },
    text: shares.map(signed), textposition: "outside", cliponaxis: false, hovertext: names, hoverinfo: "text",
  };
  const describe = (width) => {
    const y = listed(names, width);
    const forBars = width - 7 * Math.max(...y.ticktext.map((text) => text.length)) - 2 * LABEL_PIXELS - 30;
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
    multiclass: { colorscale: classes, zmin: -0.5, zmax: labels.length - 0.5, opacity: 0.25, showscale: false, hoverinfo: "text", text: output.map((row) => row.map((label) => labels[label])) },
    regression: { colorscale: BLUES, colorbar: { thickness: 10, outlinewidth: 0 } },
  };
  const traces = [{ ...plane, type: "heatmap", ...shading[task] }];
  const lines = { ...plane, type: "contour", showscale: false, hoverinfo: "skip", line: { color: INK, width: task === "binary" ? 2 : 0.5 } };
  if (task === "binary") traces.push({ ...lines, name: "the cut", showlegend: true, contours: { coloring: "none", start: cut, end: cut + 1, size: 2 } });
  if (task === "regression") traces.push({ ...lines, showlegend: false, contours: { coloring: "none", showlabels: true } });
  labels.slice(0, 24).forEach((name, label) => {
    const [x, y] = points.map((values) => values.filter((_, row) => points[2][row] === label));
    traces.push({ x: x.length ? x : [null], y: y.length ? y : [null], name: clipped(name, 20), mode: "markers", marker: marker(label), hoverinfo: "x+y+name" });
  });
  const [x, y] = axes.map(({ name, values, levels }) => ({
    title: name, showgrid: false, ...(levels.length ? labelled(levels, 16) : { range: [values[0], values.at(-1)] }),
  }));
  chart("boundary", () => ({ traces, x, y }), Math.min(520, innerWidth + 20));
}

views.mistakes = ({ heat, is_rate }) => {
  const cell = (mean, rows) => `${is_rate ? `${Math.round(100 * mean)}%` : brief(mean)}\n(${count(rows)})`;
  pairMap("errors", heat, cell, { colorscale: ORANGES, zmin: 0 }, 400);
};

views.columns = ({ classes, columns, correlated, correlations }, section) => {
  choose("column", columns.map((column) => column.name), (place) => showHistogram(columns[place], classes));
  section.querySelectorAll("#means button").forEach((button, place) => {
    button.onclick = () => Object.assign(byId("column"), { selectedIndex: place }).onchange();
  });
  const below = correlations.slice(1).map((row, down) => row.slice(0, -1).map((value, across) => (across <= down ? value : null)));
  heatMap("correlations", {
    z: below, text: below.map((row) => row.map((value) => value?.toFixed(2).replace("0.", ".").replace("-.00", ".00") ?? "")),
    down: correlated.slice(1), across: correlated.slice(0, -1),
    trace: { colorscale: DIVERGING, zmin: -1, zmax: 1 }, height: heightFor(below.length) + 90,
  });
};

// One row of bars for each class.
function showHistogram({ name, is_category, bins, counts }, classes) {
  const traces = counts.map((own, label) => {
    const rows = own.reduce((sum, one) => sum + one) || 1;
    return {
      type: "bar", x: range(bins.length), base: -label, y: own.map((one) => (0.85 * one) / Math.max(1, ...own)),
      marker: { color: nth(COLOURS, label) }, hoverinfo: "text",
      text: is_category ? own.map((one) => `${Math.round((100 * one) / rows)}%`) : undefined, textangle: 0,
      hovertext: own.map((one, bin) => `${bins[bin]}\n${classes[label]}: ${counted(one, "row")}, ${percent(one / rows)}`),
    };
  });
  const every = is_category ? 1 : Math.ceil((bins.length - 1) / 5);
  const ticks = range(bins.length).filter((bin) => bin % every === 0 || bins[bin] === "(missing)");
  const x = labelled(ticks.map((bin) => bins[bin]), 18, { title: name, tickvals: ticks, ticks: "outside" });
  const y = labelled(classes, 16, { tickvals: classes.map((_, label) => 0.3 - label) });
  chart("histogram", () => ({ traces, x, y, barmode: "overlay", bargap: is_category ? 0.3 : 0.06, showlegend: false }), 340);
}
