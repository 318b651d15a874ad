// The list of rounds, newest first. A round's detail is loaded only once it is opened.

import { post, saved } from "#page/api.js";
import { badge, button, card, draw, h, problemLine, put, row, title } from "#page/dom.js";
import { word } from "#page/language.js";
import { roundDetail } from "#page/round.js";

const FIRST_ROUNDS = 50;

export function roundsCard(id) {
  const list = h("div", { class: "rows" });
  const rows = new Map();
  let shown = FIRST_ROUNDS;
  let latest;

  function showEarlier() {
    shown *= 4;
    update(latest);
  }
  const earlier = button(word("earlier"), showEarlier, { style: "quiet" });

  function update(run) {
    latest = run;
    earlier.hidden = run.timeline.length <= shown;
    let below = null;
    for (const outline of run.timeline.slice(-shown)) {
      let roundRow = rows.get(outline.round);
      if (!roundRow) {
        roundRow = newRow(id, outline.round);
        rows.set(outline.round, roundRow);
        list.insertBefore(roundRow.element, below);
      }
      roundRow.update(outline, run);
      below = roundRow.element;
    }
  }
  return { element: card("rounds", title("rounds"), list, earlier), update };
}

function newRow(id, number) {
  const summary = h("summary", {});
  const detail = h("div", {});
  const actions = row();
  const body = h("div", { class: "detail" }, detail, actions);
  const element = h("details", { id: `round-${number}`, ontoggle: load }, summary, body);
  // The position of the round's last record, and of the last that is shown.
  let last;
  let loadedTo;

  async function load() {
    if (!element.open || loadedTo === last) return;
    const wanted = last;
    loadedTo = wanted;
    try {
      const content = await roundDetail(id, number);
      if (loadedTo === wanted) put(detail, content);
    } catch (error) {
      loadedTo = undefined;
      put(detail, problemLine(error));
    }
  }

  function update({ span, verified, ...outline }, run) {
    last = span[1];
    element.classList.toggle("discarded", Boolean(outline.discarded));
    draw(summary, outline, summaryOf);
    const hasBegun = number <= run.rounds;
    const mayTravel = !saved && !run.live && run.folder !== null && hasBegun;
    draw(actions, mayTravel, () => mayTravel && travelButtons(run, number));
    load();
  }
  return { element, update };
}

function summaryOf(outline) {
  const { round, step } = outline;
  const text = step || h("span", { class: "soft" }, word(round > 0 ? "planned" : "opening"));
  return [
    h("span", { class: "number" }, round),
    h("span", { class: "text" }, text),
    h("span", { class: "badges" }, badgesOf(outline)),
  ];
}

function badgesOf(outline) {
  const { verdict, goal, discarded } = outline;
  // A pass is no news of work that is gone.
  const isWorthShowing = (outcome) => outcome !== null && !(discarded && outcome === "pass");
  return [
    outline.job && badge("job"),
    outline.repair && badge("repair"),
    outline.try && outline.try.score !== null && badge("score", String(outline.try.score)),
    outline.flaky && badge("flaky"),
    isWorthShowing(verdict) && badge(verdict),
    isWorthShowing(goal) && !outline.goal_after_rollback && goalBadge(goal),
    discarded && badge("rollback", word(outline.rollback ? "rollback" : "discarded")),
    outline.goal_after_rollback && goalBadge(goal),
  ];
}

function goalBadge(outcome) {
  return badge(outcome, word("goalVerdict", word(outcome)));
}

function travelButtons({ run, folder, branch }, round) {
  async function restore() {
    if (confirm(word("restoreAsk", round))) await post(`runs/${run}/restore`, { round });
  }
  async function fork() {
    // The fork of a run on a branch gets a worktree of its own.
    const into = branch ? undefined : prompt(word("forkAsk"), `${folder}-round-${round}`)?.trim();
    if (branch ? !confirm(word("forkBranchAsk")) : !into) return;
    const made = await post(`runs/${run}/fork`, { round, into });
    location.hash = `#/runs/${made.run}`;
  }
  return [button(word("restore"), restore), button(word("fork"), fork)];
}
