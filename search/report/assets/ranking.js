const PAGE = 10;
const EVERY_FAMILY = "every family";

views.ranking = (figures) => {
  const view = (chosen.ranking ??= { sort: "Rank", falling: false, most: PAGE, opened: new Set(), find: "", tied: false });
  const rankings = new Map(unpacked(figures));
  const ownMetric = figures.rankings[0].metric;
  view.latest = rankings;

  // While a ranking is being fetched after a live update, the last one by the same metric stays on the page.
  const show = () => view.ranking && showCandidates(view, show);
  async function rankBy(metric) {
    if (!rankings.has(metric)) {
      if (view.ranking?.metric !== metric) showNoRanking(view, `Ranking by ${metric}…`);
      const answer = await ask("/ranking", { metric });
      if (view.latest !== rankings || byId("metric").value !== metric) return;
      if (answer.problem) return showNoRanking(view, answer.problem);
      rankings.set(metric, unpacked(answer)[0][1]);
    }
    view.ranking = rankings.get(metric);
    showVerdict(view.ranking, ownMetric);
    show();
  }

  const metrics = [...rankings.keys(), ...(SERVED ? figures.unranked : [])];
  const families = [EVERY_FAMILY, ...new Set(Object.values(figures.candidates).map(([name]) => name))];
  choose("family", families, (place) => ((view.family = families[place]), show()));
  choose("metric", metrics, (place) => rankBy(metrics[place]));
  if (byId("find").value !== view.find) byId("find").value = view.find;
  byId("find").oninput = (event) => ((view.find = event.target.value), show());
  Object.assign(byId("tied"), { checked: view.tied, onchange: (event) => ((view.tied = event.target.checked), show()) });
  byId("more").onclick = () => ((view.most += 5 * PAGE), show());
};

function showNoRanking(view, why) {
  view.ranking = undefined;
  byId("words").textContent = why;
  byId("verdict").hidden = byId("more").hidden = true;
  for (const part of [byId("candidates").tHead, byId("candidates").tBodies[0], byId("shown")]) part.replaceChildren();
}

function showVerdict({ metric, words, verdict }, ownMetric) {
  byId("words").textContent = `${metric}: ${words}. Open a row for its parameters and folds.`;
  const saidAbove = "saidAbove" in byId("verdict").dataset;
  const scope = saidAbove ? [`By ${metric}. The rest of this page follows ${ownMetric}.`] : [];
  byId("verdict").hidden = metric === ownMetric && saidAbove;
  byId("verdict").replaceChildren(...[...scope, ...verdict].map((line) => element("li", {}, line)));
}

function unpacked({ rankings, candidates, parameters, runs }) {
  const unpack = ([rank, id, score, low, high, tied, others, folds]) => {
    const [family, seconds, predictUs, layout, values, homes] = candidates[id];
    const params = parameters[layout].map((name, own) => [name, String(values[own])]);
    const text = params.map((pair) => pair.join("=")).join(" ") || "(defaults)";
    const from = runs.length > 1 ? homes.map((home) => runs[home]).join(", ") : "";
    return { rank, id, score, low, high, tied, others, folds, family, seconds, predictUs, params, text, home: homes[0], from };
  };
  return rankings.map((ranking) => {
    let rows;
    return [ranking.metric, { ...ranking, isJoint: runs.length > 1, candidates: () => (rows ??= ranking.rows.map(unpack)) }];
  });
}

// "name=value" matches that value whole. Any other word matches the start of an id, a value, or a part of a name.
function isFound(row, word) {
  const params = row.params.map((pair) => pair.map((text) => text.toLowerCase().replaceAll(" ", "")));
  const isValue = (value, sought) => value === sought || Number(value) === Number(sought);
  const [, name, value] = word.match(/^([^=]*)=(.*)$/) ?? [];
  if (name !== undefined) return params.some((own) => own[0] === name && (!value || isValue(own[1], value)));
  const names = [row.family, row.from].map((text) => text.toLowerCase());
  if (row.id.startsWith(word) || params.some((own) => isValue(own[1], word))) return true;
  return [...names, ...params.map((own) => own[0])].some((text) => text.includes(word));
}

// Each has a heading, a class, the value to sort by, the content of its cell, and whether the best is the highest.
function columnsOf(ranking, view, scale) {
  const figure = (name, kind, read, falling) => ({ name, kind: `number ${kind}`, key: (row) => numberOf(read(row)), cell: read, falling });
  const words = (name, kind, read) => ({ name, kind, key: read, cell: read });
  const opener = (row) => element("button", { class: "link", id: `open-${row.id}`, "aria-expanded": view.opened.has(row.id) }, count(row.rank));
  const falling = ranking.higher_is_better;
  return [
    { name: "Rank", kind: "rank", key: (row) => row.rank, cell: opener },
    ...(ranking.isJoint ? [words("Run", "run", (row) => row.from)] : []),
    words("Family", "family", (row) => row.family),
    figure("Score", "score", (row) => row.score, falling),
    { name: "95% interval", kind: "range", key: (row) => numberOf(row.low), cell: (row) => interval(row, scale), falling },
    { ...words("Tied", "tied", (row) => row.tied), falling: true },
    ...ranking.columns.map(([name, isHigherBetter], place) => figure(name, "other", (row) => row.others[place], isHigherBetter)),
    { name: "Seconds", kind: "number seconds", key: (row) => row.seconds, cell: (row) => row.seconds.toFixed(2) },
    { name: "Predict µs", kind: "number seconds", key: (row) => row.predictUs ?? NaN, cell: (row) => String(row.predictUs ?? "") },
    words("Parameters", "parameters", (row) => row.text),
  ];
}

function showCandidates(view, show) {
  const { ranking, family } = view;
  const sought = view.find.toLowerCase().replace(/\s*=\s*/g, "=").split(/\s+/).filter(Boolean);
  const rows = ranking.candidates().filter(
    (row) => [EVERY_FAMILY, row.family].includes(family) && (!view.tied || row.tied === "yes") && sought.every((word) => isFound(row, word)),
  );
  const scale = {};
  const columns = columnsOf(ranking, view, scale);
  const sorter = columns.find((column) => column.name === view.sort) ?? columns[0];
  const shown = sortedBy(rows, sorter.key, view.falling).slice(0, view.most);
  const ends = shown.flatMap((row) => [numberOf(row.low), numberOf(row.high)]).filter(Number.isFinite);
  Object.assign(scale, { low: Math.min(...ends), high: Math.max(...ends) });

  const heading = (column, place) => {
    const click = () => (Object.assign(view, { sort: column.name, falling: column === sorter ? !view.falling : Boolean(column.falling) }), show());
    const sorted = column === sorter ? (view.falling ? "descending" : "ascending") : undefined;
    return element("th", { class: column.kind, "aria-sort": sorted }, element("button", { id: `sort-${place}`, click }, column.name));
  };
  const line = (row) => {
    const click = () => (view.opened.delete(row.id) || view.opened.add(row.id), show());
    const cells = columns.map((column) => element("td", { class: column.kind }, column.cell(row)));
    return [element("tr", { class: "candidate", "data-id": row.id, click }, cells), ...(view.opened.has(row.id) ? [opened(row, ranking, cells.length)] : [])];
  };
  keepingFocus(() => {
    byId("candidates").tHead.replaceChildren(element("tr", {}, columns.map(heading)));
    byId("candidates").tBodies[0].replaceChildren(...shown.flatMap(line));
  });
  const held = ranking.rows.length < ranking.total ? ` This page holds ${count(ranking.rows.length)} of ${count(ranking.total)}, the best overall and of each family; the leaderboard command lists them all.` : "";
  byId("shown").textContent = `Showing ${count(shown.length)} of ${count(rows.length)}.${held}`;
  byId("more").hidden = shown.length === rows.length;
}

// Rows without the figure come last either way, and equal rows stay in the order of their ranks.
function sortedBy(rows, key, falling) {
  const keyed = rows.map((row) => [key(row), row]);
  const order = ([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || (falling ? -1 : 1) * ((a > b) - (a < b));
  return keyed.sort(order).map(([, row]) => row);
}

function interval(row, { low, high }) {
  if (!row.low) return "";
  const at = (text) => (100 * (numberOf(text) - low)) / (high - low || 1);
  const whisker = element("i", { style: `left: ${at(row.low)}%; right: ${100 - at(row.high)}%` });
  return [`${row.low} to ${row.high}`, element("span", { class: "interval" }, whisker, element("b", { style: `left: ${at(row.score)}%` }))];
}

function opened(row, { exports, saved_cut }, span) {
  const folds = row.folds.split(" ").map((score, fold) => [`fold ${fold + 1}`, score || "not scored"]);
  const command = element("code", {}, `${exports[row.home]} ${row.id}`);
  const lists = [[["id", row.id], ...row.params], folds].map((pairs) => element("dl", {}, terms(pairs)));
  const saved = `The exported model's decision threshold${row.rank === 1 ? `, ${saved_cut},` : ""} is chosen by this metric to hold on new rows.`;
  const note = saved_cut ? element("p", { class: "note" }, saved) : [];
  return element("tr", { class: "opened" }, element("td", { colspan: span }, element("div", {}, lists, command, note)));
}
