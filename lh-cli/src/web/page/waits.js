// What a run is waiting for, and since when.

function awaitedLine({ reason, command, event, job, since, until }) {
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
