// What a new run gets for the fields that the form leaves empty.

import { h, title } from "#page/dom.js";
import { engineText, word } from "#page/language.js";

const ROLES = ["planner", "executor", "auditor"];
const LISTED = ["check", "protect", "branch", "setup", "plan", "minimize", "maximize"];

function inWords(value) {
  return Array.isArray(value) ? value.join(", ") : String(value ?? "");
}

// A placeholder for each field that has a value in force. `detected` is null until it is known.
export function placeholdersOf(settings, detected, hasOwnAgent) {
  const placeholders = {};
  for (const [name, value] of Object.entries(settings)) placeholders[name] = inWords(value);
  if (settings.agent === null && detected !== null) {
    placeholders.agent = detected[0]?.agent ?? word("noAgent");
  }
  for (const role of ROLES) {
    // An agent that is typed for every role beats a file's choice for one, unless that is none.
    if (settings[role]?.length === 0) placeholders[role] = "none";
    else if (settings[role] === null || hasOwnAgent) placeholders[role] = word("asEveryRole");
  }
  placeholders.score = settings.minimize ?? settings.maximize ?? "";
  placeholders.max_tokens ||= word("usualTokens");
  placeholders.max_cost ||= word("noLimit");
  // The form's own are added to these, so they are no placeholders.
  placeholders.check = "";
  placeholders.protect = "";
  return placeholders;
}

export function settingsCard({ settings, problem }) {
  if (problem) return [title("inForce"), h("p", { class: "entry fail" }, engineText(problem))];
  const line = (key, value) => h("div", {}, h("small", {}, `${word(key)} `), h("code", {}, value));
  const given = LISTED.filter((name) => inWords(settings[name]) !== "");
  return [
    title("inForce"),
    settings.files.length > 0
      ? line("settingsFiles", inWords(settings.files))
      : h("div", {}, word("noFiles")),
    given.map((name) => line(`${name}InForce`, inWords(settings[name]))),
    settings.keep_going && h("div", {}, word("keep_going")),
    settings.withheld && h("p", { class: "entry inconclusive" }, engineText(settings.withheld)),
    h("small", {}, word("inForceHint")),
  ];
}

export function detectedLine(detected) {
  if (detected.length === 0) return word("noneDetected");
  const named = detected.map(({ agent, detail }) => `${agent} (${engineText(detail)})`);
  return word("detected", named.join(", "));
}
