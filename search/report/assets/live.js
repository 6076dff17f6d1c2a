const LEAST_WAIT = 1500;
const NO_SERVER = "The server does not answer. Start it again with: python -m search serve";

// A question about the runs that this page shows.
async function ask(path, question) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(question) };
  try {
    return await (await fetch(path + location.search, request)).json();
  } catch {
    return { problem: NO_SERVER };
  }
}

views.whatIf = ({ features, last_row }) => {
  const inputs = features.map(({ levels }, place) => {
    const options = ["", ...levels].map((level) => new Option(level, level));
    return levels.length ? element("select", { id: `cell-${place}` }, options) : element("input", { id: `cell-${place}` });
  });
  byId("cells").replaceChildren(...features.map(({ name }, place) => element("label", {}, name, inputs[place])));
  let latest;

  async function predict(question) {
    const asked = (latest = ask("/what-if", question));
    const answer = await asked;
    if (asked !== latest) return;
    byId("prediction").replaceChildren(...terms(answer.prediction ?? []));
    byId("what-if-shares").style.visibility = answer.steps ? "" : "hidden";
    byId("what-if-shares-caption").textContent = answer.problem ?? "";
    if (answer.problem) return;
    if (answer.row) {
      byId("start-row").value = answer.row;
      inputs.forEach((input, place) => (input.value = answer.cells[place]));
    }
    if (answer.steps) showSteps("what-if-shares", answer.steps, answer.unit);
    byId("what-if-shares-caption").append(...answer.notes.map((note) => element("span", { class: "warning block" }, note)));
  }

  const typed = () => ({ cells: inputs.map((input) => input.value) });
  byId("cells").oninput = () => predict(typed());
  if (last_row) byId("start-row").onchange = (event) => predict({ row: Math.round(Number(event.target.value)) });
  predict(last_row ? { row: 1 } : typed());
};

views.runs = (_, section) => {
  const ticked = (chosen.runs ??= new Set());
  const boxes = [...section.querySelectorAll("input")];
  boxes.forEach((box) => (box.checked = ticked.has(box.value)));
  section.onchange = () => {
    boxes.forEach((box) => (box.checked ? ticked.add(box.value) : ticked.delete(box.value)));
    if (boxes.length) byId("compare").disabled = boxes.filter((box) => box.checked).length < 2;
  };
  section.onchange();
};

views.race = (runs) => {
  const [{ metric }] = runs;
  const traces = runs.map(({ name, progress }, place) => ({
    x: progress.x, y: progress.score, name: clipped(name, 30), mode: "lines+markers", line: { ...stroke(place), shape: "hv" }, marker: marker(place),
  }));
  chart("race-progress", () => ({ traces, x: { title: "seconds into the run", rangemode: "tozero" }, y: { title: metric } }));
  const intervals = runs.map(({ name, expected: { score, low, high } }, place) => ({
    x: [score], y: [place], name, mode: "markers", marker: marker(place, { size: 10 }), hoverinfo: "x+name",
    error_x: { array: [high - score], arrayminus: [score - low], color: nth(COLOURS, place) },
  }));
  const names = runs.map((run) => run.name);
  chart("race-expected", (width) => ({ traces: intervals, x: { title: metric }, y: listed(names, width), showlegend: false }));
};

const sectionsOf = (page) => [...page.querySelectorAll("main > section")];
// As the server sent them, before their views filled them in.
const sent = new Map();

function update(text) {
  const fresh = sectionsOf(new DOMParser().parseFromString(text, "text/html"));
  if (fresh.map((section) => section.id).join() !== [...sent.keys()].join()) return location.reload();
  for (const section of fresh.filter((own) => own.outerHTML !== sent.get(own.id))) {
    sent.set(section.id, section.outerHTML);
    keepingFocus(() => {
      byId(section.id).querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.purge(node));
      byId(section.id).replaceWith(section);
      mount(section);
    });
  }
}

// Ranking a long run takes processor time from it, so the slower the answer, the longer the wait for the next.
async function follow(last) {
  const started = performance.now();
  if (byId("follow").checked && !document.hidden) {
    const text = await fetch(location.href).then((response) => response.text(), () => null);
    byId("following").textContent = text === null ? "No server" : "Live";
    if (text !== null && text !== last && !document.querySelector("main:active")) update((last = text));
  }
  setTimeout(follow, Math.max(LEAST_WAIT, 5 * (performance.now() - started)), last);
}

for (const section of sectionsOf(document)) {
  if (SERVED) sent.set(section.id, section.outerHTML);
  mount(section);
}
if (SERVED) addEventListener("load", () => setTimeout(follow, LEAST_WAIT));
