const SHARE_AXIS = { range: [-0.02, 1.03], tickformat: ".0%" };

views.binary = (winner) => {
  const { cuts, saved, tp, fp, positives, negatives, rates } = winner;
  const nearest = (cut) => range(cuts.length).reduce((best, place) => (Math.abs(cuts[place] - cut) < Math.abs(cuts[best] - cut) ? place : best));
  let frame;

  function cutAt(place) {
    chosen.cut = place === saved ? undefined : cuts[place];
    const counts = { tp: tp[place], fn: positives - tp[place], fp: fp[place], tn: negatives - fp[place] };
    for (const [id, rows] of Object.entries(counts)) byId(id).textContent = count(rows);
    for (const [name, values] of Object.entries(rates)) byId(`at-${name}`).textContent = values[place];
    byId("cut").value = cuts[place];
    byId("cut-value").textContent = winner.cut_texts[place];
    byId("saved-cut").disabled = place === saved;
    const command = ["To use it: ", element("code", {}, `predict --cut ${Math.min(1, cuts[place])}`)];
    byId("cut-command").replaceChildren(...(place === saved ? ["The decision threshold saved with the model."] : command));
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => showCurves(winner, place, cutAt));
  }

  byId("cut").oninput = (event) => cutAt(nearest(Number(event.target.value)));
  byId("saved-cut").onclick = () => cutAt(saved);
  const scores = byId("scores");
  scores.onpointerdown = scores.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    scores.setPointerCapture(event.pointerId);
    const box = scores.getBoundingClientRect();
    const share = (event.clientX - box.left - SCORES_MARGIN.l) / (box.width - SCORES_MARGIN.l - SCORES_MARGIN.r);
    cutAt(nearest(Math.round(1000 * Math.min(1, Math.max(0, share))) / 1000));
  };
  cutAt(chosen.cut === undefined ? saved : nearest(chosen.cut));
  followGoal(winner, nearest, cutAt);
  showCalibration(winner.calibration);
};

// Cuts fall, so each place flags more rows than the one before. A goal gives the place that meets it best, or -1.
function followGoal({ cuts, tp, fp, positives, negatives }, nearest, cutAt) {
  const places = range(cuts.length);
  const mostCaught = (allowed) => allowed.find((place) => tp[place] === tp[allowed.at(-1)]) ?? -1;
  const goals = {
    "the threshold itself": nearest,
    "false positive rate at most": (rate) => mostCaught(places.filter((place) => fp[place] / negatives <= rate)),
    "precision at least": (rate) => mostCaught(places.filter((place) => tp[place] / (tp[place] + fp[place]) >= rate)),
    "recall at least": (rate) => places.findIndex((place) => tp[place] / positives >= rate),
  };
  const box = byId("goal-value");
  const meet = () => {
    const text = (chosen.goalValue = box.value).trim().replace(",", ".");
    const value = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : Number(text);
    const isShare = value >= 0 && value <= 1;
    const place = text && isShare ? goals[byId("goal").value](value) : -1;
    byId("goal-problem").textContent = !text || place >= 0 ? "" : isShare ? "No threshold gives that." : "Give a share from 0 to 1, or a percentage such as 5%.";
    if (place >= 0) cutAt(place);
  };
  if (box.value !== (chosen.goalValue ?? "")) box.value = chosen.goalValue ?? "";
  choose("goal", Object.keys(goals), () => {});
  byId("goal").oninput = box.oninput = meet;
}

// Fixed, so that the slider below lines up with the axis.
const SCORES_MARGIN = { l: 52, r: 12, t: 28, b: 40, autoexpand: false };

function showCurves({ labels, cuts, cut_texts, tp, fp, positives, negatives, histograms, break_even }, place, cutAt) {
  const histogram = (counts, label) => {
    const rows = counts.reduce((sum, own) => sum + own);
    return {
      type: "bar", name: clipped(labels[label], 20), x: counts.map((_, bin) => (bin + 0.5) / counts.length), y: counts.map((own) => own / rows),
      marker: { color: nth(COLOURS, label), opacity: 0.65, pattern: { shape: label ? "/" : "", size: 5, fillmode: "overlay" } },
    };
  };
  chart("scores", () => ({
    traces: histograms.map(histogram), barmode: "overlay", bargap: 0.05, margin: SCORES_MARGIN, hovermode: false, dragmode: false,
    x: { title: `probability of ${labels[1]}`, range: [0, 1], fixedrange: true, automargin: false },
    y: { title: "share of the class", tickformat: ".0%", fixedrange: true, automargin: false },
    shapes: [{ type: "line", x0: cuts[place], x1: cuts[place], y0: 0, y1: 1, yref: "paper", line: { color: SLATE, width: 2 } }],
  }));

  const recall = tp.map((caught) => caught / positives);
  const precision = tp.map((caught, own) => (caught + fp[own] ? caught / (caught + fp[own]) : null));
  // A log scale has no 0, so cuts with no false alarm stand at its left end.
  const least = Math.min(0.005, 0.5 / negatives);
  const fpr = fp.map((alarms) => Math.max(least, alarms / negatives));
  const hovertext = cuts.map((_, own) => `threshold ${cut_texts[own]}\n${count(tp[own])} caught\n${counted(fp[own], "false alarm")}`);
  const curve = (x, y, shape) => [
    { x, y, hovertext, hoverinfo: "text", mode: "lines", line: { color: BLUE, width: 2, shape }, showlegend: false },
    { x: [x[place]], y: [y[place]], name: "the threshold", mode: "markers", marker: { color: SLATE, size: 10 }, hoverinfo: "skip" },
  ];
  const click = (point) => cutAt(point.pointIndex);
  const ticks = [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1];
  chart("roc", () => ({
    traces: [...curve(fpr, recall, "hv"), guide([0.01, 0.01], [0, 1])], click, showlegend: true,
    x: { title: "false positive rate", type: "log", range: [Math.log10(least) - 0.05, 0.05], tickvals: ticks, ticktext: ticks.map(percent), ticklabeloverflow: "allow" },
    y: { title: "recall", ...SHARE_AXIS },
  }));
  const even = { x: [numberOf(break_even)], y: [numberOf(break_even)], name: "break-even", mode: "markers", marker: marker(1, { size: 10 }), hoverinfo: "skip" };
  chart("precision-recall", () => ({
    traces: [...curve(recall, precision, "linear"), even, guide([0, 1], [0, 1])], click,
    x: { title: "recall", ...SHARE_AXIS },
    y: { title: "precision", ...SHARE_AXIS },
  }));
}

function showCalibration({ claimed, happened, rows }) {
  const size = rows.map((own) => 5 + 9 * Math.sqrt(own / Math.max(...rows)));
  const hovertext = rows.map((own, bin) => `${counted(own, "row")}\nclaimed ${percent(claimed[bin])}, saw ${percent(happened[bin])}`);
  const trace = { x: claimed, y: happened, hovertext, hoverinfo: "text", name: "larger marks hold more rows", mode: "lines+markers", line: stroke(0), marker: marker(0, { size, opacity: 1 }) };
  chart("calibration", () => ({
    traces: [guide([0, 1], [0, 1]), trace], showlegend: true,
    x: { title: "probability claimed", ...SHARE_AXIS },
    y: { title: "share that came true", ...SHARE_AXIS },
  }));
}

views.multiclass = ({ labels, rows, matrix, calibration }) => {
  heatMap("matrix", {
    z: matrix.map((own, label) => own.map((cell) => Math.sqrt(cell / (rows[label] || 1)))),
    text: matrix.map((own) => own.map((cell) => (cell ? count(cell) : "·"))),
    down: labels, across: labels, titles: ["true class", "called"], trace: { zmin: 0, zmax: 1 }, height: 140 + 32 * labels.length,
  });
  showCalibration(calibration);
};

views.regression = ({ target, bands, histogram, points }) => {
  const dots = (y) => ({ x: points.predicted, y, mode: "markers", marker: marker(0, { size: 4, opacity: 0.35 }), hoverinfo: "x+y", showlegend: false });
  const predicted = { title: `predicted ${target}` };
  const ends = [Math.min(...points.predicted), Math.max(...points.predicted)];
  chart("actual", () => ({ traces: [dots(points.actual), guide(ends, ends)], x: predicted, y: { title: `true ${target}` } }));

  const [low, middle, high] = bands.spread;
  const edge = { x: bands.predicted, mode: "lines", line: { color: ORANGE, width: 1, dash: "dash" }, hoverinfo: "x+y" };
  const traces = [
    dots(points.actual.map((actual, row) => actual - points.predicted[row])),
    { ...edge, y: low, showlegend: false },
    { ...edge, y: high, name: "5% to 95%", fill: "tonexty", fillcolor: "rgba(213, 94, 0, 0.1)" },
    { ...edge, y: middle, name: "median", line: { color: ORANGE, width: 2.5 } },
  ];
  chart("residuals", () => ({ traces, x: predicted, y: { title: "residual", zeroline: true, zerolinecolor: GREY } }));
  const spread = { type: "bar", x: histogram.middles, y: histogram.counts, marker: { color: BLUE }, hoverinfo: "x+y" };
  chart("spread", () => ({ traces: [spread], bargap: 0.05, x: { title: "residual" }, y: { title: "rows" } }));
};
