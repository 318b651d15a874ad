// What was said in one call to an agent.

import { folded, h, showInParts } from "#page/dom.js";
import { clock, withoutColour } from "#page/format.js";
import { engineText, word } from "#page/language.js";
import { output } from "#page/texts.js";

const FIRST_ENTRIES = 200;

export function transcript(entries) {
  const prompts = entries.filter(({ kind }) => kind === "prompt");
  const roles = new Set(prompts.map(({ role }) => word(role)));
  const name =
    [...roles].join(", ") || word(entries[0]?.kind === "waiting" ? "provider" : "executor");
  return folded({ class: "call" }, name, () => {
    const list = h("div", {});
    return [list, showInParts(list, entries, FIRST_ENTRIES, transcriptLine)];
  });
}

export function providerWait({ seconds, text }) {
  return word("providerWait", clock(seconds), engineText(text));
}

export function transcriptLine(entry) {
  const { kind, name, ok, instructions, text } = entry;
  const block = (heading, body) =>
    h(
      "div",
      { class: `entry ${ok === false ? "fail" : kind}` },
      h("small", {}, heading),
      output(body),
    );
  switch (kind) {
    case "prompt":
      return block(word("prompt"), `${instructions.trimEnd()}\n\n${text}`);
    case "call":
      return block(word("toolCall", name), text);
    case "result":
      return block(word("toolResult", name), text);
    case "reply":
      return block(word("reply"), ok ? text : engineText(text));
    case "waiting":
      return h("p", { class: "entry waiting" }, providerWait(entry));
    default:
      return h("p", { class: "entry" }, withoutColour(text).trim());
  }
}
