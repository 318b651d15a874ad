// The box in which to steer a run, follow it up, or give it a higher budget.

import { post } from "#page/api.js";
import { button, card, draw, field, h, row, stack, title, toast } from "#page/dom.js";
import { word } from "#page/language.js";
import { type, withDraft } from "#page/storage.js";

export const BUDGETS = ["max_rounds", "max_time", "max_tokens", "max_cost"];

export function composer(id) {
  const box = withDraft(`${id}:message`, h("textarea", { rows: 3, "aria-label": word("message") }));
  const limits = BUDGETS.map((name) => withDraft(`${id}:${name}`, h("input", { name })));
  const budgets = h(
    "div",
    { class: "fields" },
    limits.map((input) => field(input.name, input)),
  );
  const scoreHint = h("small", {}, word("scoreHint"));
  const problem = h("div", {});
  const buttons = row();
  const element = card(
    "message",
    title("message"),
    stack(box, scoreHint, budgets, problem, buttons),
  );
  let hasQuestion = false;

  function typedMessage() {
    const text = box.value.trim();
    if (text === "") throw new Error(word("writeFirst"));
    return text;
  }

  async function tell() {
    await post(`runs/${id}/message`, { text: typedMessage() });
    type(box, "");
    toast(word("sent"));
  }

  async function resume() {
    const body = {};
    // The run would take a message for its answer, so one that is out of sight stays here.
    const hasMessage = !hasQuestion && box.value.trim() !== "";
    if (hasMessage) body.message = typedMessage();
    for (const { name, value } of budgets.hidden ? [] : limits) {
      if (value.trim()) body[name] = value.trim();
    }
    await post(`runs/${id}/resume`, body);
    if (hasMessage) type(box, "");
    for (const input of limits) type(input, "");
  }

  function followUp() {
    typedMessage();
    return resume();
  }

  function actionFor({ status }) {
    if (status === "running") return ["send", tell];
    if (["complete", "unverified"].includes(status)) return ["followUp", followUp];
    return ["resume", resume];
  }

  function update({ run }) {
    hasQuestion = run.question !== null && run.status !== "running";
    element.hidden = hasQuestion && run.status !== "exhausted";
    scoreHint.hidden = run.score === null;
    budgets.hidden = run.status !== "exhausted";
    for (const input of limits) {
      input.placeholder = run.limits[input.name] ?? word("noLimit");
      input.setAttribute("aria-invalid", input.name === run.spent_limit);
    }
    const [key, work] = actionFor(run);
    draw(buttons, key, () => button(word(key), work, { problem }));
  }

  // Begins a message about one file or requirement, after whatever is there.
  function askAbout(opening) {
    if (element.hidden) throw new Error(word("answerFirst"));
    type(box, box.value.trim() ? `${box.value.trimEnd()}\n${opening}` : opening);
    box.focus();
    box.scrollIntoView({ block: "center" });
  }

  return { element, update, askAbout };
}
