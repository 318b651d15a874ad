// What a run's owner should look at before they rely on its status.

import { h, showInParts, title } from "#page/dom.js";
import { shellWord } from "#page/format.js";
import { engineText, word } from "#page/language.js";
import { readable } from "#page/texts.js";
import { hasChangedSince } from "#page/watch.js";

const FIRST_LOOKS = 8;
const FIRST_PATHS = 10;
const SHORT_ID_LETTERS = 12;

export function recoveryCommand(run, snapshot) {
  return `lh restore ${shellWord(run)} --snapshot ${snapshot.slice(0, SHORT_ID_LETTERS)}`;
}

// Each has a `kind`, a `text` and perhaps `paths` or a `command`. The gravest come first.
export function looksOf({ run, outside }) {
  const looks = [];
  if (hasChangedSince(outside)) {
    const paths = outside.changed_since.map(({ path, kind }) => `${path} (${word(kind)})`);
    looks.push({ kind: "changedSince", text: word("changedSinceText"), paths, isGrave: true });
  }
  for (const error of outside?.errors ?? []) {
    looks.push({ kind: "notCompared", text: engineText(error) });
  }
  for (const { kind, text, snapshot } of run.caveats) {
    const command = snapshot && recoveryCommand(run.run, snapshot);
    looks.push({ kind, text: readable(text), command, isGrave: kind === "lost" });
  }
  const branch = outside?.branch;
  if (branch?.behind > 0 && !branch.is_merged) {
    looks.push({ kind: "behind", text: word("behindText", branch.behind) });
  }
  for (const text of run.warnings) looks.push({ kind: "warning", text: engineText(text) });
  for (const { kind, text } of run.concerns) looks.push({ kind, text: readable(text) });
  return looks;
}

export function looksCard(looks) {
  if (looks.length === 0) return null;
  const list = h("div", {});
  return [title("needsALook"), list, showInParts(list, looks, FIRST_LOOKS, lookView)];
}

function lookView({ kind, text, paths, command, isGrave }) {
  const list = h("div", {});
  const pathView = (path) => h("div", {}, h("code", {}, path));
  return h(
    "div",
    { class: `entry ${isGrave ? "fail" : "inconclusive"}` },
    h("strong", {}, word(kind)),
    h("div", {}, text),
    paths && [list, showInParts(list, paths, FIRST_PATHS, pathView)],
    command && h("small", {}, word("getBack"), h("code", {}, command)),
  );
}
