// The form for a new run. What is typed stays until the run has started.

import { get, post } from "#page/api.js";
import { BUDGETS } from "#page/composer.js";
import { card, draw, field, h, problemLine, put, row, stack, title } from "#page/dom.js";
import { word } from "#page/language.js";
import { detectedLine, placeholdersOf, settingsCard } from "#page/settings.js";
import { type, withDraft } from "#page/storage.js";

const AGENTS = ["agent", "planner", "executor", "auditor"];
const LISTS = ["check", "protect", "setup"];
const KINDS_OF_AGENT = [
  "anthropic:",
  "openai:",
  "gemini:",
  "deepseek:",
  "ollama:",
  "acp:",
  "command:",
];
const TYPING_MILLISECONDS = 300;

export async function newRunPage() {
  let defaults = await get("defaults");
  let detected = null;
  const usualPreset = h("option", { value: "" });
  const suggestions = h("datalist", { id: "backends" });
  const detectedPlace = h("small", { id: "detected" }, word("detecting"));
  const inForce = card("in-force");
  const problem = h("div", {});
  const start = h("button", { class: "primary" }, word("start"));
  const form = h(
    "form",
    { class: "stack", novalidate: true, onsubmit },
    taskCard(defaults, usualPreset),
    inForce,
    card("agents", title("agents"), agentFields(), detectedPlace, suggestions),
    overnightCard(),
    scoreCard(),
    card("budget", title("budget"), fields(BUDGETS.map((name) => input(name)))),
    problem,
    row(start),
  );
  const { elements } = form;

  function showSettings() {
    draw(inForce, defaults, settingsCard);
    const { settings } = defaults;
    const hasOwnAgent = elements.agent.value.trim() !== "";
    const placeholders = settings ? placeholdersOf(settings, detected, hasOwnAgent) : {};
    for (const control of form.querySelectorAll("input, textarea")) {
      control.placeholder = placeholders[control.name] ?? "";
    }
    showChoicesInForce(elements, settings);
    usualPreset.textContent = word("usual", settings?.preset ?? "…");
  }

  async function readSettings() {
    const folder = elements.folder.value;
    const read = await get(`defaults?folder=${encodeURIComponent(folder)}`);
    if (folder !== elements.folder.value) return;
    defaults = read;
    showSettings();
  }

  async function detect() {
    detected = await get("agents");
    const names = [...detected.map(({ agent }) => agent), ...KINDS_OF_AGENT];
    put(
      suggestions,
      names.map((value) => h("option", { value })),
    );
    put(detectedPlace, detectedLine(detected));
    showSettings();
  }

  async function onsubmit(event) {
    event.preventDefault();
    put(problem);
    start.disabled = true;
    start.textContent = word("starting");
    try {
      const { run } = await post("runs", bodyOf(elements));
      for (const control of form.querySelectorAll("[name]")) type(control, "");
      location.hash = `#/runs/${run}`;
    } catch (error) {
      put(problem, problemLine(error));
      elements[error.field]?.focus({ preventScroll: true });
      problem.scrollIntoView({ block: "nearest" });
      start.disabled = false;
      start.textContent = word("start");
    }
  }

  elements.agent.addEventListener("input", showSettings);
  elements.score.addEventListener("input", showSettings);
  let timer;
  elements.folder.addEventListener("input", () => {
    clearTimeout(timer);
    // A failure shows in the banner.
    timer = setTimeout(() => readSettings().catch(() => {}), TYPING_MILLISECONDS);
  });
  await readSettings();
  detect().catch((error) => put(detectedPlace, problemLine(error)));
  return { content: [h("h1", {}, word("newRun")), form] };
}

// These two can have no placeholder, so they show the files' choice and are locked while that holds.
function showChoicesInForce({ score, direction, keep_going }, settings) {
  const hasFilesScore = Boolean(settings?.minimize ?? settings?.maximize);
  direction.disabled = hasFilesScore && score.value.trim() === "";
  if (direction.disabled) direction.value = settings.maximize ? "maximize" : "minimize";
  const isForced = settings?.keep_going === true;
  if (isForced !== keep_going.disabled) keep_going.checked = isForced;
  keep_going.disabled = isForced;
}

function control(tag, name, attributes, ...children) {
  return withDraft(`new:${name}`, h(tag, { name, ...attributes }, children));
}

function input(name, attributes = {}) {
  return field(name, control("input", name, attributes));
}

function area(name, rows) {
  return field(name, control("textarea", name, { rows }));
}

function fields(...children) {
  return h("div", { class: "fields" }, children);
}

function taskCard({ folder, presets }, usualPreset) {
  const options = [usualPreset, presets.map((name) => h("option", {}, name))];
  const preset = field("preset", control("select", "preset", {}, options));
  const content = stack(
    area("goal", 4),
    fields(input("folder", { value: folder }), preset),
    fields(area("check", 2), area("protect", 2)),
  );
  return card("task", content);
}

function agentFields() {
  return fields(AGENTS.map((name) => input(name, { list: "backends" })));
}

function overnightCard() {
  const box = control("input", "keep_going", { type: "checkbox" });
  const keepGoing = h("label", { class: "switch" }, box, word("keep_going"));
  return card(
    "overnight",
    title("overnight"),
    stack(fields(input("branch"), area("setup", 1), input("plan")), keepGoing),
  );
}

function scoreCard() {
  const options = ["minimize", "maximize"].map((value) => h("option", { value }, word(value)));
  const direction = field("direction", control("select", "direction", {}, options));
  return card(
    "scoring",
    title("scoring"),
    fields(input("score"), direction, input("target"), input("patience")),
  );
}

function refuse(key, field) {
  return Object.assign(new Error(word(key)), { field });
}

function bodyOf(elements) {
  const body = {};
  for (const { name, value, type, checked } of elements) {
    if (!name) continue;
    if (type === "checkbox") {
      body[name] = checked;
    } else if (LISTS.includes(name)) {
      body[name] = value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
    } else if (value.trim()) {
      // A folder's name may end in a space, which only the server can tell.
      body[name] = name === "folder" ? value : value.trim();
    }
  }
  if (!body.goal) throw refuse("goalMissing", "goal");
  if (!body.folder) throw refuse("folderMissing", "folder");
  const { score, direction, ...rest } = body;
  return score ? { ...rest, [direction]: score } : rest;
}
