const SERVED = "served" in document.body.dataset;
// Each section of a page names a view, and holds the figures for it as JSON.
const views = {};
// What the reader has chosen, by control. It outlives a section that a live update replaces.
const chosen = {};

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const numberOf = (text) => (text === "" ? NaN : Number(text.replaceAll(",", "")));
const brief = (number, digits = 3) => (number === null ? "" : String(Number(number.toPrecision(digits))));
const percent = (share) => `${brief(100 * share, share < 0.1 ? 2 : 3)}%`;
const range = (length) => Array.from({ length }, (_, place) => place);

// Children are nodes or text, never markup.
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity));
  return node;
}

const terms = (pairs) =>
  pairs.map(([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value)));

// Fills a <select>, and calls `show` with the position of its choice now and after every change.
function choose(id, labels, show, first = 0) {
  const select = byId(id);
  select.replaceChildren(...labels.map((label) => new Option(label, label)));
  select.selectedIndex = labels.includes(chosen[id]) ? labels.indexOf(chosen[id]) : first;
  select.onchange = () => {
    chosen[id] = labels[select.selectedIndex];
    show(select.selectedIndex);
  };
  show(select.selectedIndex);
}

function mount(section) {
  const figures = section.querySelector("script[type='application/json']");
  views[section.dataset.view]?.(figures && JSON.parse(figures.textContent), section);
}
