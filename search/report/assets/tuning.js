views.tuning = ({ metric, total, points, progress, frontier, families }) => {
  const names = families.map((family) => family.name);
  const cloud = (along) =>
    names.map((name, place) => {
      const own = range(points.rank.length).filter((point) => points.family[point] === name);
      return {
        name, mode: "markers", marker: marker(place, { opacity: own.length > 100 ? 0.4 : 0.8 }), hoverinfo: "text",
        x: own.map((point) => along[point]),
        y: own.map((point) => points.score[point]),
        hovertext: own.map((point) => `${name}, rank ${count(points.rank[point])}\n${metric} ${brief(points.score[point], 4)}\n${brief(along[point])} s`),
      };
    });
  const steps = ({ x, score }) => ({ x, y: score, mode: "lines", line: { shape: "hv", color: SLATE, width: 2 }, showlegend: false, hoverinfo: "x+y" });
  const score = scoreAxis(metric, points.score);
  chart("progress", () => ({ traces: [...cloud(points.ended), steps(progress)], x: { title: "seconds into the run", rangemode: "tozero" }, ...score }));
  const costs = { title: "seconds to cross-validate", ...fittingAxis(points.cost.filter(Boolean)) };
  chart("cost", () => ({ traces: [...cloud(points.cost), steps(frontier)], x: costs, ...score }));
  byId("drawn").textContent = points.rank.length < total ? `${count(points.rank.length)} of ${count(total)} candidates are drawn.` : "";
  choose("tuned", names, (place) => showFamily(families[place], metric, points.score[0] >= points.score.at(-1)));
};

// `scores` are best first. A few far worse than the rest are left off the scale, which they would flatten.
function scoreAxis(metric, scores) {
  const [best, most, worst] = [scores[0], scores[Math.floor(0.9 * (scores.length - 1))], scores.at(-1)];
  if (best === most || Math.abs(worst - best) < 3 * Math.abs(most - best)) return { y: { title: metric } };
  const ends = [best + (best - most) / 10, most - (best - most) / 2].sort((a, b) => a - b);
  const off = scores.filter((score) => score < ends[0] || score > ends[1]).length;
  const note = { text: `${count(off)} worse, off the scale`, xref: "paper", yref: "paper", x: 1, y: Number(best < most), showarrow: false, font: { size: 11 } };
  return { y: { title: metric, range: ends }, annotations: [note] };
}

function showFamily({ name, recipes, pruned, score, parameters, importance, heat, stops }, metric, higherIsBetter) {
  const names = parameters.map((parameter) => parameter.name);
  const each = stops && !names.includes(stops.name) ? `, taken at the best ${stops.name}` : "";
  byId("recipes").textContent = `${counted(recipes, "setting")} finished${each}.${pruned ? ` ${count(pruned)} more were pruned.` : ""}`;
  byId("no-importance").hidden = importance.length > 0;
  byId("why-no-importance").textContent = `with ${counted(recipes + pruned, "setting")} tried, none stands out from chance.`;
  byId("importance-space").textContent = name;
  const [mattered, shares] = [0, 1].map((side) => importance.map((pair) => pair[side]));
  if (importance.length) bars("importance", mattered, shares, undefined, (share) => `${Math.round(100 * share)}%`);
  else chart("importance", null);
  showStops(stops, metric);
  if (names.length) choose("one", names, (place) => showParameter(parameters[place], score, metric));
  else chart("parameter", null);
  pairMap("pair", heat, (mean) => brief(mean, 4), { reversescale: !higherIsBetter });
}

function showParameter({ name, values }, scores, metric) {
  const distinct = [...new Set(values)].sort((a, b) => (a > b) - (a < b));
  const isListed = typeof values[0] === "string" || distinct.length <= 6;
  // Marks on one value are fanned out, by the golden ratio, so that they do not hide each other.
  const x = isListed ? values.map((value, point) => distinct.indexOf(value) + 0.4 * (((0.5 + point * 0.618) % 1) - 0.5)) : values;
  const hovertext = values.map((value, point) => `${name} ${value}\n${metric} ${brief(scores[point], 4)}`);
  const traces = [
    { x, y: scores, hovertext, hoverinfo: "text", mode: "markers", marker: marker(0, { opacity: 0.55 }) },
    { x: [x[0]], y: [scores[0]], hovertext, hoverinfo: "text", mode: "markers", marker: marker(1, { symbol: "star", size: 14 }) },
  ];
  const along = isListed ? labelled(distinct.map(String), 20, { range: [-0.5, distinct.length - 0.5] }) : fittingAxis(values);
  chart("parameter", () => ({ traces, x: { title: name, ...along }, ...scoreAxis(metric, scores), showlegend: false }));
}

function showStops(stops, metric) {
  if (!stops) return chart("stops", null);
  const { name, verdict, curves } = stops;
  byId("stops-caption").textContent = `The leading settings. ${verdict}`;
  const traces = curves.map(({ rank, x, y }, place) => ({
    x, y, name: `rank ${rank}`, mode: "lines+markers", line: stroke(place), marker: marker(place), opacity: place ? 0.6 : 1,
  }));
  chart("stops", () => ({ traces, x: { title: name, ...fittingAxis(curves.flatMap((curve) => curve.x)) }, y: { title: metric }, showlegend: true }));
}
