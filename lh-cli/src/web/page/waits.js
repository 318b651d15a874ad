// What a run is waiting for, and since when.

import { h } from "#page/dom.js";
import { date } from "#page/format.js";
import { word } from "#page/language.js";

export function awaitedLine({ reason, command, event, job, since, until }) {
  let what = word("awaitsTime");
  if (command !== null) what = word("awaitsCommand");
  if (event !== null) what = word("awaitsEvent");
  if (job !== null) what = word("awaitsJob");
  const subject = command ?? event ?? job;
  return h(
    "span",
    { class: "awaited" },
    what,
    subject !== null && [" ", h("code", {}, subject.slice(0, 200))],
    reason && ` (${reason.slice(0, 200)})`,
    ` · ${word("since")} ${date(since)} · ${word("atLatest")} ${date(until)}`,
  );
}
