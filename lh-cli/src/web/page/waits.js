// What a run is waiting for, and since when.

import { h } from "#page/dom.js";
import { date, firstLine } from "#page/format.js";
import { word } from "#page/language.js";

const MAX_QUOTE = 200;

export function awaitedLine({ awaiting, status }) {
  const { reason, command, event, job, since, until } = awaiting;
  const subject = command ?? event ?? job;
  const isRunning = status === "running";
  let kind = "Time";
  if (command !== null) kind = "Command";
  if (event !== null) kind = "Event";
  if (job !== null) kind = "Job";
  return h(
    "span",
    { class: "awaited" },
    word(`${isRunning ? "awaits" : "awaited"}${kind}`),
    subject !== null && [" ", h("code", {}, firstLine(subject, MAX_QUOTE))],
    reason && ` (${firstLine(reason, MAX_QUOTE)})`,
    ` · ${word("since")} ${date(since)}`,
    isRunning && ` · ${word("atLatest")} ${date(until)}`,
  );
}
