// Elements are built from text nodes, so nothing that an agent wrote is ever parsed as markup.

import { engineText, word } from "#page/language.js";

// Children may be nested in lists, and those that are false or null are left out.
export function append(element, ...children) {
  // One by one, since a spread of a long list overflows the stack.
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
}

export function put(element, ...children) {
  element.replaceChildren();
  append(element, children);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  append(element, children);
  return element;
}

export function h(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const drawn = new WeakMap();

// Redraws only when `data` has changed, so that focus, selection and scrolling last.
// An element that is left empty is hidden by the style sheet.
export function draw(element, data, render) {
  const key = JSON.stringify([data]);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  put(element, render(data));
}

export function badge(kind, text = word(kind)) {
  return h("span", { class: `badge ${kind}` }, text);
}

export function title(key) {
  return h("h2", {}, word(key));
}

export function card(id, ...children) {
  return h("section", { id, class: "card" }, children);
}

export function row(...children) {
  return h("div", { class: "row" }, children);
}

export function stack(...children) {
  return h("div", { class: "stack" }, children);
}

export function field(name, control) {
  return h("label", {}, word(name), control);
}

// A <details> whose body is made only when it is first opened.
export function folded(attributes, summary, makeBody) {
  const element = h("details", attributes, h("summary", {}, summary));
  const make = () => append(element, makeBody());
  if (element.open) make();
  else element.addEventListener("toggle", make, { once: true });
  return element;
}

// Puts the `first` items into `list`. It gives a button that adds as many again, until all are there.
export function showInParts(list, items, first, render) {
  let shown = 0;
  const more = h("button", { type: "button", class: "quiet", onclick: addPart });
  function addPart() {
    const part = items.slice(shown, Math.max(first, 2 * shown));
    append(
      list,
      part.map((item, index) => render(item, shown + index)),
    );
    shown += part.length;
    more.textContent = word("showMore", items.length - shown);
    more.hidden = shown === items.length;
  }
  addPart();
  return more;
}

let toastTimer;

export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(box), 6000 + 60 * text.length);
}

export function problemLine(error) {
  return h("p", { class: "entry fail", role: "alert" }, engineText(error.message));
}

// A button that is disabled while it works. If that fails, it says why: in `problem`, if given.
export function button(label, work, { style, problem } = {}) {
  async function onclick({ currentTarget }) {
    currentTarget.disabled = true;
    if (problem) put(problem);
    try {
      await work();
    } catch (error) {
      if (problem) put(problem, problemLine(error));
      else toast(engineText(error.message));
    }
    currentTarget.disabled = false;
  }
  return h("button", { type: "button", class: style, onclick }, label);
}
