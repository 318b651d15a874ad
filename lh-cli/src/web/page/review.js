// The view for the morning: what happened, and can it be merged?

import { commitsCard, replyCard, replyOf, tasksCard } from "#page/delivery.js";
import { diffView } from "#page/diff.js";
import { card, draw, h, problemLine, put, stack, title } from "#page/dom.js";
import { word } from "#page/language.js";
import { looksCard, looksOf } from "#page/looks.js";
import { mergeAnswerOf, mergeCard } from "#page/merge.js";
import { requirementsCard, standingsOf } from "#page/requirements.js";
import { scoreChart, scoreOf } from "#page/scores.js";

export function reviewView(id, askAbout) {
  const merge = h("section", { id: "merge", role: "status" });
  const requirements = card("contract");
  const changes = card("changes");
  const looks = card("looks");
  const tasks = card("tasks");
  const commits = card("commits");
  const score = card("review-score");
  const reply = card("reply");
  const composerPlace = stack();
  let shownSnapshot = null;

  async function showChanges(snapshot) {
    if (snapshot === shownSnapshot) return;
    shownSnapshot = snapshot;
    try {
      const { count, element } = await diffView({ run: id, askAbout });
      if (snapshot === shownSnapshot)
        put(changes, h("h2", {}, word("changedFiles", count)), element);
    } catch (error) {
      put(changes, title("diff"), problemLine(error));
    }
  }

  function update(known) {
    const { run, outside } = known;
    const toLookAt = looksOf(known);
    draw(merge, mergeAnswerOf(known, toLookAt.length), mergeCard);
    draw(requirements, standingsOf(known), (all) => requirementsCard(id, all, askAbout));
    draw(looks, toLookAt, looksCard);
    draw(tasks, run.tasks, (all) => tasksCard(id, all));
    draw(commits, outside?.branch?.commits ?? [], commitsCard);
    draw(score, scoreOf(run), scoreChart);
    draw(reply, replyOf(run), replyCard);
    showChanges(run.snapshot);
  }

  // On a narrow screen, the style sheet puts these cards in one column, by their ids.
  const left = stack(requirements, changes);
  const right = stack(looks, tasks, commits, score, reply, composerPlace);
  const element = h(
    "div",
    { id: "review", class: "stack" },
    merge,
    h("div", { class: "columns" }, left, right),
  );
  return { element, composerPlace, update };
}
