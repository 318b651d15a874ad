// The top of a run's page: its goal, its status and why, and the buttons that stop or resume it.

import { post, saved } from "#page/api.js";
import { badge, button, draw, folded, h, row } from "#page/dom.js";
import { date, firstLine } from "#page/format.js";
import { word } from "#page/language.js";
import { readable, wholeTexts } from "#page/texts.js";
import { hasChangedSince } from "#page/watch.js";

const MAX_TITLE = 140;
// These need an answer, a message or a budget first.
const NOT_RESUMABLE = ["complete", "unverified", "waiting", "exhausted"];

export function headingView() {
  const about = h("div", { class: "grow" });
  const controls = row();

  function update({ run, outside }) {
    const { status, reason, live } = run;
    const hasChanged = hasChangedSince(outside);
    draw(about, [status, reason, hasChanged], () => aboutRun(run, hasChanged));
    draw(controls, [status, live], () => !saved && controlsOf(run));
  }
  return { element: h("section", { id: "head", class: "row" }, about, controls), update };
}

function aboutRun({ run, goal, status, folder, origin, branch, started, reason }, hasChanged) {
  const title = firstLine(goal, MAX_TITLE);
  const place = [origin ?? folder, branch && word("branchName", branch)];
  const details = [run, ...place, date(started)].filter(Boolean).join(" · ");
  // A live page asks the question in a form of its own.
  const hasReason = status === "waiting" ? saved !== null : status !== "running";
  const why = reason === "the run has not ended" ? word("processGone") : readable(reason);
  return [
    h("h1", {}, title),
    row(
      h(
        "span",
        { id: "status", role: "status" },
        badge(status),
        hasChanged && [" ", badge("changedSince")],
      ),
      h("small", {}, details),
    ),
    hasReason && h("div", { id: "reason", class: `entry ${status}` }, why, wholeTexts(run, reason)),
    title !== goal.trim() && folded({}, word("goal"), () => h("p", { class: "goal" }, goal)),
  ];
}

function controlsOf({ run, status, live }) {
  const ask = (action) => () => post(`runs/${run}/${action}`);
  if (status === "waiting") return button(word("dismiss"), ask("stop"));
  if (status === "running") {
    return [button(word("pause"), ask("pause")), button(word("stop"), ask("stop"))];
  }
  const canResume = !live && !NOT_RESUMABLE.includes(status);
  return canResume && button(word("resume"), ask("resume"), { style: "primary" });
}
