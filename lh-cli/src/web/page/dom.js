// Elements are built from text nodes, so nothing that an agent wrote is ever parsed as markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  put(element, children);
  return element;
}

const put = (element, ...children) =>
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const badge = (kind, text = word(kind)) => h("span", { class: `badge ${kind}` }, text);
const card = (id, title, ...children) =>
  h("section", { id, class: "card" }, h("h2", {}, word(title)), children);
const field = (name, control) => h("label", {}, word(name), control);

// Redraws only on a change, so that focus, selection and scrolling last.
const drawn = new WeakMap();
function draw(element, data, render) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  put(element, render(data));
}

let toastTimer;
function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => put(box), 4000 + 60 * text.length);
}

// A button that is disabled while it works, and says why it failed.
function button(label, work, style = "") {
  const onclick = async ({ currentTarget }) => {
    currentTarget.disabled = true;
    await work().catch((error) => toast(error.message));
    currentTarget.disabled = false;
  };
  return h("button", { type: "button", class: style, onclick }, word(label));
}

const count = (number) => new Intl.NumberFormat(language, { notation: "compact" }).format(number);
const dollars = (usd) => `$${usd.toFixed(usd < 1 ? 3 : 2)}`;
const date = (time) => new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

function clock(seconds) {
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}
