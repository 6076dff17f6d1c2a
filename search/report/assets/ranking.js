const PAGE = 10;
const EVERY_FAMILY = "every family";

views.ranking = (figures) => {
  const view = (chosen.ranking ??= { sort: "Rank", falling: false, most: PAGE, opened: new Set(), find: "", tied: false });
  const rankings = new Map(unpacked(figures));
  let ranking = rankings.values().next().value;
  let family = EVERY_FAMILY;

  const show = () => showCandidates(ranking, family, view, show);
  async function rankBy(metric) {
    if (!rankings.has(metric)) {
      byId("words").textContent = `Ranking by ${metric}…`;
      const answer = await ask("/ranking", { metric });
      if (answer.problem) return void (byId("words").textContent = answer.problem);
      rankings.set(metric, unpacked(answer)[0][1]);
      if (byId("metric").value !== metric) return;
    }
    ranking = rankings.get(metric);
    byId("words").textContent = `${metric}: ${ranking.words}. Open a row for its parameters and folds.`;
    const isOwn = metric === figures.rankings[0].metric;
    const saidAbove = "saidAbove" in byId("verdict").dataset;
    const scope = saidAbove ? [`By ${metric}. The rest of this page is about the winner by ${figures.rankings[0].metric}.`] : [];
    byId("verdict").hidden = isOwn && saidAbove;
    byId("verdict").replaceChildren(...[...scope, ...ranking.verdict].map((line) => element("li", {}, line)));
    show();
  }

  const metrics = [...rankings.keys(), ...(SERVED ? figures.unranked : [])];
  const families = [EVERY_FAMILY, ...new Set(Object.values(figures.candidates).map(([name]) => name))];
  choose("family", families, (place) => ((family = families[place]), show()));
  choose("metric", metrics, (place) => rankBy(metrics[place]));
  Object.assign(byId("find"), { value: view.find, oninput: (event) => ((view.find = event.target.value), show()) });
  Object.assign(byId("tied"), { checked: view.tied, onchange: (event) => ((view.tied = event.target.checked), show()) });
  byId("more").onclick = () => ((view.most += 5 * PAGE), show());
};

function unpacked({ rankings, candidates, parameters }) {
  const unpack = ([id, score, low, high, tied, others, folds], place) => {
    const [family, seconds, layout, values] = candidates[id];
    const params = parameters[layout].map((name, own) => [name, String(values[own])]);
    const text = params.map((pair) => pair.join("=")).join(" ") || "(defaults)";
    return { rank: place + 1, id, score, low, high, tied, others, folds, family, seconds, params, text };
  };
  return rankings.map((ranking) => {
    let rows;
    return [ranking.metric, { ...ranking, candidates: () => (rows ??= ranking.rows.map(unpack)) }];
  });
}

// Each has a heading, a class, the value to sort by and the content of its cell.
function columnsOf(ranking, view, scale) {
  const figure = (name, kind, read) => ({ name, kind: `number ${kind}`, key: (row) => numberOf(read(row)), cell: read });
  const words = (name, kind, read) => ({ name, kind, key: read, cell: read });
  const opener = (row) => element("button", { class: "link", id: `open-${row.id}`, "aria-expanded": view.opened.has(row.id) }, count(row.rank));
  return [
    { name: "Rank", kind: "rank", key: (row) => row.rank, cell: opener },
    words("Family", "family", (row) => row.family),
    figure("Score", "score", (row) => row.score),
    { name: "95% interval", kind: "range", key: (row) => numberOf(row.low), cell: (row) => interval(row, scale) },
    words("Tied", "tied", (row) => row.tied),
    ...ranking.columns.map((name, place) => figure(name, "other", (row) => row.others[place])),
    figure("Seconds", "seconds", (row) => row.seconds),
    words("Parameters", "parameters", (row) => row.text),
  ];
}

function showCandidates(ranking, family, view, show) {
  const sought = view.find.toLowerCase().split(/\s+/).filter(Boolean);
  const isFound = (row) => sought.every((word) => `${row.id} ${row.text}`.toLowerCase().includes(word));
  const rows = ranking.candidates().filter(
    (row) => [EVERY_FAMILY, row.family].includes(family) && (!view.tied || row.tied === "yes") && isFound(row),
  );
  const scale = {};
  const columns = columnsOf(ranking, view, scale);
  const sorter = columns.find((column) => column.name === view.sort) ?? columns[0];
  const shown = sortedBy(rows, sorter.key, view.falling).slice(0, view.most);
  const ends = shown.flatMap((row) => [numberOf(row.low), numberOf(row.high)]).filter(Number.isFinite);
  Object.assign(scale, { low: Math.min(...ends), high: Math.max(...ends) });

  const heading = (column, place) => {
    const click = () => (Object.assign(view, { sort: column.name, falling: column === sorter && !view.falling }), show());
    const sorted = column === sorter ? (view.falling ? "descending" : "ascending") : undefined;
    return element("th", { class: column.kind, "aria-sort": sorted }, element("button", { id: `sort-${place}`, click }, column.name));
  };
  const line = (row) => {
    const click = () => (view.opened.delete(row.id) || view.opened.add(row.id), show());
    const cells = columns.map((column) => element("td", { class: column.kind }, column.cell(row)));
    return [element("tr", { class: "candidate", "data-id": row.id, click }, cells), ...(view.opened.has(row.id) ? [opened(row, cells.length)] : [])];
  };
  keepingFocus(() => {
    byId("candidates").tHead.replaceChildren(element("tr", {}, columns.map(heading)));
    byId("candidates").tBodies[0].replaceChildren(...shown.flatMap(line));
  });
  const held = ranking.rows.length < ranking.total ? ` This page holds the best ${count(ranking.rows.length)} of ${count(ranking.total)}; the leaderboard command lists them all.` : "";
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

function opened(row, span) {
  const folds = row.folds.split(" ").map((score, fold) => [`fold ${fold + 1}`, score || "not scored"]);
  const command = element("code", {}, `python -m search export RUN --model ${row.id} --out DIR`);
  const lists = [[["id", row.id], ...row.params], folds].map((pairs) => element("dl", {}, terms(pairs)));
  return element("tr", { class: "opened" }, element("td", { colspan: span }, element("div", {}, lists, command)));
}

function keepingFocus(replace) {
  const focused = document.activeElement?.id;
  replace();
  if (focused) byId(focused)?.focus({ preventScroll: true });
}
