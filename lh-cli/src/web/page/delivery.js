// What a run has to show besides its diff: its tasks, its commits and its reply.

import { badge, folded, h, showInParts, title } from "#page/dom.js";
import { engineText, word } from "#page/language.js";
import { recoveryCommand } from "#page/looks.js";
import { evidence, output } from "#page/texts.js";

const FIRST_ITEMS = 12;
const SHORT_COMMIT_LETTERS = 8;
const TASK_TONES = { done: "pass", failed: "fail", blocked: "fail", skipped: "inconclusive" };

export function tasksCard(run, tasks) {
  if (tasks.length === 0) return null;
  function taskView({ name, status, evidence: proof, snapshot }) {
    const summary = [
      h("span", { class: "text" }, name),
      badge(TASK_TONES[status] ?? "open", word(status)),
    ];
    return folded({ class: "task" }, summary, () => [
      proof ? evidence(run, proof) : h("small", {}, word("noEvidence")),
      snapshot && h("small", {}, word("getBack"), h("code", {}, recoveryCommand(run, snapshot))),
    ]);
  }
  const done = tasks.filter(({ status }) => status === "done").length;
  const list = h("div", { class: "rows" });
  return [
    h("h2", {}, word("tasks", done, tasks.length)),
    list,
    showInParts(list, tasks, FIRST_ITEMS, taskView),
  ];
}

export function commitsCard(commits) {
  if (commits.length === 0) return null;
  const commitView = ({ id, subject }) =>
    h(
      "div",
      { class: "commit" },
      h("code", { title: id }, id.slice(0, SHORT_COMMIT_LETTERS)),
      h("span", {}, subject),
    );
  const list = h("div", {});
  return [
    h("h2", {}, word("commits", commits.length)),
    list,
    showInParts(list, commits, FIRST_ITEMS, commitView),
  ];
}

export function replyOf({ status, tasks, reply, reply_html }) {
  if (["running", "waiting"].includes(status)) return null;
  // With a fixed plan, or until a run is done, its reply is the engine's own account.
  const isAgents = ["complete", "unverified"].includes(status) && tasks.length === 0;
  return isAgents || engineText(reply) === reply
    ? { html: reply_html }
    : { text: engineText(reply) };
}

export function replyCard(reply) {
  if (reply === null) return null;
  if (reply.text) return [title("reply"), output(reply.text)];
  const rendered = h("div", { class: "markdown" });
  // The one place where markup is parsed: the server made it, and escaped the agent's own.
  rendered.innerHTML = reply.html;
  for (const link of rendered.querySelectorAll("a")) {
    link.target = "_blank";
    link.rel = "noreferrer";
  }
  // The page's policy allows no style attribute, but it does allow this.
  for (const cell of rendered.querySelectorAll("[style]")) {
    cell.style.cssText = cell.getAttribute("style");
  }
  return [title("reply"), rendered];
}
