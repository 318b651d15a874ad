// One round in full: what happened, its diff, its checks, its pictures and its transcripts.

import { address, get } from "#page/api.js";
import { diffView } from "#page/diff.js";
import { badge, folded, h, problemLine } from "#page/dom.js";
import { word } from "#page/language.js";
import { recordLine, storedText } from "#page/texts.js";
import { transcript } from "#page/transcript.js";

export async function roundDetail(run, round) {
  const [{ records, calls }, changes] = await Promise.all([
    get(`runs/${run}/rounds/${round}?patch=false`),
    changesOf(run, round),
  ]);
  const eventsOf = (kind) => records.map(({ event }) => event[kind]).filter(Boolean);
  const checks = eventsOf("checked").flatMap(({ checks }) => Object.values(checks).flat());
  const pictures = eventsOf("pictured").flatMap(({ pictures }) => pictures);
  const told = records.filter(({ text, event }) => text && !event.checked);
  return [
    told.map((record) => recordLine(run, record)),
    section("diff", changes),
    section(
      "checks",
      checks.map((check) => checkView(run, check)),
    ),
    section(
      "pictures",
      pictures.map((picture) => pictureView(run, picture)),
    ),
    section("transcripts", calls.map(transcript)),
  ];
}

// The rest of a round is worth showing even if its snapshots have been freed.
async function changesOf(run, round) {
  try {
    const { count, element } = await diffView({ run, round });
    return count > 0 ? [element] : [];
  } catch (error) {
    return [problemLine(error)];
  }
}

function section(key, items) {
  return items.length > 0 && [h("h3", {}, word(key)), items];
}

function checkView(run, { command, outcome, output, flaky }) {
  const summary = [
    h("code", { class: "text" }, command),
    flaky ? badge("flaky", word("flakyPass")) : badge(outcome),
  ];
  return folded({ class: "check", open: outcome !== "pass" }, summary, () =>
    storedText(run, output),
  );
}

function pictureView(run, { blob }) {
  const src = address(`runs/${run}/blobs/${blob}`);
  return h("img", { src, alt: word("pictures"), loading: "lazy" });
}
