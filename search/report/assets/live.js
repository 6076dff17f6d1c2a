const [LEAST_WAIT, MOST_WAIT] = [1500, 20000];
const NO_SERVER = `The server does not answer. Start it again with: ${document.body.dataset.restart}`;
// Whether a question went unanswered, so that the page must ask again when the server is back.
let wasUnanswered = false;

// A question about the runs that this page shows.
async function ask(path, question) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(question) };
  const response = await fetch(path + location.search, request).catch(() => null);
  if (!response) {
    wasUnanswered = true;
    return { problem: NO_SERVER };
  }
  return response.json().catch(() => ({ problem: `The server answered with ${response.status} ${response.statusText}.` }));
}

views.whatIf = ({ fields, last_row }) => {
  const inputs = fields.map(({ levels, hint }, place) => {
    const options = ["", ...levels].map((level) => new Option(level, level));
    return levels.length ? element("select", { id: `cell-${place}` }, options) : element("input", { id: `cell-${place}`, placeholder: hint });
  });
  const fill = (cells) => inputs.forEach((input, place) => (input.value = cells[place] ?? ""));
  byId("cells").replaceChildren(...fields.map(({ name }, place) => element("label", {}, name, inputs[place])));

  async function predict(question) {
    const answer = await ask("/what-if", (chosen.whatIf = question));
    if (chosen.whatIf !== question) return;
    byId("prediction").replaceChildren(...terms(answer.prediction ?? []));
    byId("what-if-shares").style.visibility = "hidden";
    byId("what-if-shares-caption").textContent = answer.problem ?? "";
    if (answer.problem) return;
    if (answer.row) {
      byId("start-row").value = answer.row;
      fill(answer.cells);
    }
    if (answer.steps) showSteps("what-if-shares", answer.steps);
    byId("what-if-shares-caption").append(...answer.notes.map((note) => element("span", { class: "warning block" }, note)));
  }

  const typed = () => ({ cells: inputs.map((input) => input.value) });
  byId("cells").oninput = () => predict(typed());
  if (last_row) byId("start-row").onchange = (event) => predict({ row: Math.round(Number(event.target.value)) });
  fill(chosen.whatIf?.cells ?? []);
  predict({ ...(chosen.whatIf ?? (last_row ? { row: 1 } : typed())) });
};

views.runs = (_, section) => {
  if (!byId("compare")) return;
  byId("compare").onclick = (event) => {
    const isTooFew = section.querySelectorAll("input:checked").length < 2;
    byId("tick-more").classList.toggle("warning", isTooFew);
    if (isTooFew) event.preventDefault();
  };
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
// Each section as the server sent it, before its view filled it in.
const sent = new Map();

function asSent(section) {
  const figures = figuresOf(section)?.textContent;
  return { figures, markup: figures ? section.outerHTML.split(figures).join("") : section.outerHTML };
}

function update(text) {
  const fresh = sectionsOf(new DOMParser().parseFromString(text, "text/html"));
  if (fresh.map((section) => section.id).join() !== [...sent.keys()].join()) return location.reload();
  for (const section of fresh) {
    const [before, now, old] = [sent.get(section.id), asSent(section), byId(section.id)];
    // Only a section whose own markup has changed is replaced, and not while the reader is choosing from its lists.
    if (now.markup !== before.markup) {
      if (old.querySelector("select:focus")) continue;
      keepingFocus(() => replaceSection(old, section));
    } else if (now.figures !== before.figures) {
      figuresOf(old).textContent = now.figures;
      keepingFocus(() => mount(old));
    }
    sent.set(section.id, now);
  }
}

function replaceSection(old, section) {
  const kept = new Map([...old.querySelectorAll("[data-key]")].map((node) => [node.dataset.key, node]));
  for (const node of section.querySelectorAll("[data-key]")) {
    const state = node.localName === "details" ? "open" : "checked";
    node[state] = kept.get(node.dataset.key)?.[state] ?? false;
  }
  old.querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.purge(node));
  old.replaceWith(section);
  mount(section);
}

// Ranking a long run takes processor time from it, so the slower the answer, the longer the wait for the next.
async function follow() {
  const started = performance.now();
  if ((byId("follow").checked || wasUnanswered) && !document.hidden) {
    const text = await fetch(location.href).then((response) => response.text()).catch(() => null);
    Object.assign(byId("no-server"), { hidden: text !== null, textContent: NO_SERVER });
    byId("following").textContent = text === null ? "No server" : "Live";
    if (text !== null && wasUnanswered) {
      wasUnanswered = false;
      sectionsOf(document).forEach((section) => keepingFocus(() => mount(section)));
    }
    if (text !== null && byId("follow").checked && !document.querySelector("main:active")) update(text);
  }
  setTimeout(follow, Math.min(MOST_WAIT, Math.max(LEAST_WAIT, 5 * (performance.now() - started))));
}

for (const section of sectionsOf(document)) {
  if (SERVED) sent.set(section.id, asSent(section));
  mount(section);
}
if (SERVED) addEventListener("load", () => setTimeout(follow, LEAST_WAIT));
