// What is going on with a run that its status does not say. Each stays for as long as it holds.

import { post, saved } from "#page/api.js";
import { button, draw, h } from "#page/dom.js";
import { firstLine, shellWord } from "#page/format.js";
import { engineText, word } from "#page/language.js";
import { recoveryCommand } from "#page/looks.js";
import { providerWait } from "#page/transcript.js";
import { awaitedLine } from "#page/waits.js";

const MAX_QUOTE = 200;

export function noticesView() {
  const notice = (name, tone) =>
    h("div", { id: name, class: `notice row ${tone}`, role: "status" });
  const halting = notice("halting", "waiting");
  const queued = notice("queued", "waiting");
  const provider = notice("provider", "waiting");
  const awaiting = notice("awaiting", "running");
  const restored = notice("restored", "waiting");
  const warnings = notice("warnings", "waiting");
  const parent = notice("parent", "running");

  function update({ run, call }, tab) {
    const lastEntry = call?.entries.at(-1);
    const { messages, halt } = run.queued;
    draw(halting, halt, () => halt && word(halt === "paused" ? "pausing" : "stopping"));
    draw(queued, [messages, run.live], () => queuedMessages(messages, run));
    draw(
      provider,
      lastEntry?.kind === "waiting" && lastEntry,
      (wait) => wait && providerWait(wait),
    );
    draw(awaiting, [run.awaiting, run.status], () => run.awaiting && awaitedLine(run));
    draw(restored, [run.restored_to, run.replaced, run.status, run.live], () => restoreNotice(run));
    // The review has these among what needs a look.
    draw(warnings, tab === "review" ? [] : run.warnings, warningLines);
    draw(parent, run.parent, parentLine);
  }
  const all = [halting, queued, provider, awaiting, restored, warnings, parent];
  return { element: h("div", { class: "contents" }, all), update };
}

function queuedMessages(messages, { run, live: isLive }) {
  if (messages.length === 0) return null;
  const quotes = messages.map((text) => `“${firstLine(text, MAX_QUOTE)}”`).join(", ");
  return [
    h("span", { class: "grow" }, word(isLive ? "queuedLive" : "queuedIdle", quotes)),
    !isLive && !saved && button(word("resumeNow"), () => post(`runs/${run}/resume`)),
  ];
}

function restoreNotice({ run, status, restored_to, replaced, live }) {
  if (replaced === null) return null;
  if (restored_to === null) {
    const command = h("code", {}, recoveryCommand(run, replaced));
    const advice = status === "paused" && word("resumeToVerify");
    return h("span", {}, word("replaced"), " ", command, " ", advice);
  }
  async function undo() {
    if (confirm(word("undoAsk"))) await post(`runs/${run}/undo`);
  }
  const command = h("code", {}, `lh restore ${shellWord(run)} --undo`);
  return [
    h("span", { class: "grow" }, word("restored", restored_to), " ", command),
    !live && !saved && button(word("undo", run), undo),
  ];
}

function warningLines(warnings) {
  return warnings.map((text) => h("div", { class: "line" }, word("warningLine", engineText(text))));
}

function parentLine(parent) {
  if (parent === null) return null;
  const link = h("a", { href: !saved && `#/runs/${parent.run}` }, parent.run);
  return h("span", {}, word("forkedFrom", parent.round), " ", link);
}
