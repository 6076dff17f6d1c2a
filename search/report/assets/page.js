const SERVED = "served" in document.body.dataset;
// Each section of a page names a view, and holds the figures for it as JSON.
const views = {};
// What the reader has chosen, by control. It outlives a section that a live update replaces.
const chosen = {};

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const numberOf = (text) => (text === "" ? NaN : Number(text.replaceAll(",", "")));
function brief(number, digits = 3) {
  if (number === null) return "";
  const rounded = Number(number.toPrecision(digits));
  return Math.abs(rounded) >= 1000 && Math.abs(rounded) < 1e15 ? count(rounded) : String(rounded);
}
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
  const held = new Set([...select.options].map((option) => option.value));
  // Replacing the options would close the list under the reader's pointer.
  if (held.size !== labels.length || !labels.every((label) => held.has(label))) {
    select.replaceChildren(...labels.map((label) => new Option(label, label)));
  }
  const wanted = labels.includes(chosen[id]) ? chosen[id] : labels[first];
  if (select.value !== wanted) select.value = wanted;
  select.onchange = () => show(labels.indexOf((chosen[id] = select.value)));
  show(labels.indexOf(wanted));
}

// Makes a choice as the reader would.
const pick = (id, label) => Object.assign(byId(id), { value: label }).onchange();

function keepingFocus(replace) {
  const { id, selectionStart, selectionEnd } = document.activeElement ?? {};
  replace();
  const focused = id && byId(id);
  if (!focused || focused === document.activeElement) return;
  focused.focus({ preventScroll: true });
  if (Number.isInteger(selectionStart)) focused.setSelectionRange(selectionStart, selectionEnd);
}

const figuresOf = (section) => section.querySelector("script[type='application/json']");

function mount(section) {
  const figures = figuresOf(section);
  views[section.dataset.view]?.(figures && JSON.parse(figures.textContent), section);
}
