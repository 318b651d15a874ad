// The question that a run waits on.

import { post, saved } from "#page/api.js";
import { button, field, folded, h, row, stack, title } from "#page/dom.js";
import { engineText, word } from "#page/language.js";
import { type, withDraft } from "#page/storage.js";

// The question, unless it has its answer.
export function openQuestionOf({ run, status, question, question_topic, queued }) {
  if (saved || question === null || status === "running" || queued.messages.length > 0) return null;
  return { run, question, topic: question_topic, isPutOff: status !== "waiting" };
}

export function questionCard(asked) {
  if (asked === null) return null;
  if (asked.isPutOff) return folded({}, word("questionOpen"), () => questionForm(asked));
  return [title("question"), questionForm(asked)];
}

function questionForm({ run, question, topic }) {
  const isPlanners = topic === null;
  const box = withDraft(`${run}:${question}`, h("textarea", { rows: 2 }));
  const problem = h("div", {});

  function choice(key, answerOf, style) {
    async function send() {
      const text = answerOf(box.value.trim());
      if (text === "") throw new Error(word("writeFirst"));
      await post(`runs/${run}/answer`, { text, question });
      type(box, "");
    }
    return button(word(key), send, { style, problem });
  }

  const choices = isPlanners
    ? choice("answer", (typed) => typed, "primary")
    : [
        choice("approve", () => "yes", "primary"),
        topic === "approval" && choice("always", () => "always"),
        choice("deny", (reason) => (reason ? `no. ${reason}` : "no")),
      ];
  return stack(
    h("p", {}, isPlanners ? question : engineText(question)),
    field(isPlanners ? "yourAnswer" : "denyReason", box),
    problem,
    row(choices),
  );
}
