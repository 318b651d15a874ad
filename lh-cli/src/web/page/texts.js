// Output and evidence. The ledger has only the two ends of a long text, and a blob has all of it.

import { get } from "#page/api.js";
import { button, h, put } from "#page/dom.js";
import { withoutColour } from "#page/format.js";
import { engineText, word } from "#page/language.js";

const REFERENCE = /\n\(whole text: reference `blob-(\w+)`\)/g;

export function output(text) {
  return h("pre", { tabindex: 0 }, withoutColour(text));
}

// The engine's words without its references to blobs, which are for agents.
export function readable(text) {
  return engineText(withoutColour(text.replace(REFERENCE, ""))).trim();
}

function wholeText(run, blob) {
  const place = h("div", {});
  const show = async () => put(place, output(await get(`runs/${run}/blobs/${blob}`)));
  put(place, button(word("wholeText"), show, { style: "quiet" }));
  return place;
}

// A button for each long text that `text` refers to.
export function wholeTexts(run, text) {
  const blobs = new Set(Array.from(text.matchAll(REFERENCE), ([, blob]) => blob));
  return Array.from(blobs, (blob) => wholeText(run, blob));
}

export function evidence(run, text) {
  return [output(readable(text)), wholeTexts(run, text)];
}

// A text in an event, which is either a string or an excerpt with its blob.
export function storedText(run, text) {
  return [output(text.excerpt ?? text), text.blob && wholeText(run, text.blob)];
}

export function recordLine(run, { position, text, event }) {
  const tone =
    event.judged?.verdict.outcome ?? event.ended?.status ?? (event.restored && "rollback");
  const attributes = { class: `entry ${tone ?? ""}`, "data-position": position, hidden: !text };
  return h("div", attributes, text && [readable(text), wholeTexts(run, text)]);
}
