// The view of a run at work: the call under way, the rounds, the charts and the latest events.

import { saved } from "#page/api.js";
import { spendChart, verifiedChart } from "#page/charts.js";
import { card, draw, h, stack, title } from "#page/dom.js";
import { word } from "#page/language.js";
import { roundsCard } from "#page/rounds.js";
import { scoreChart, scoreOf } from "#page/scores.js";
import { recordLine } from "#page/texts.js";
import { transcriptLine } from "#page/transcript.js";

const KEPT_EVENTS = 400;

export function activityView(id) {
  const live = card("live");
  const rounds = roundsCard(id);
  const score = card("score");
  const verified = card("verified");
  const spend = card("spend");
  const events = h("div", { id: "events", role: "log", tabindex: 0 });
  const composerPlace = stack();

  function update({ run, call }) {
    draw(live, call, liveCall);
    rounds.update(run);
    draw(score, scoreOf(run), scoreChart);
    const latest = run.rounds;
    const begun = run.timeline.slice(0, latest + 1);
    const points = begun.map(({ round, verified }) => [round, verified]);
    const now = run.requirements.filter(({ outcome }) => outcome === "pass").length;
    draw(verified, { points, latest, now, total: run.requirements.length }, verifiedChart);
    draw(spend, { spend: run.spend, latest }, spendChart);
  }

  function log(records) {
    for (const record of records.slice(-KEPT_EVENTS)) events.prepend(recordLine(id, record));
    while (events.childElementCount > KEPT_EVENTS) events.lastChild.remove();
  }

  const element = h(
    "div",
    { id: "activity", class: "columns" },
    stack(live, rounds.element),
    stack(composerPlace, score, verified, spend, !saved && card("log", title("events"), events)),
  );
  return { element, composerPlace, update, log };
}

function liveCall(call) {
  if (call === null) return null;
  const { round, role, entries } = call;
  const heading = [word("now"), word("roundNumber", round), role && word(role)].filter(Boolean);
  return [
    h("h2", {}, heading.join(" · ")),
    h("div", { class: "lines", tabindex: 0 }, entries.toReversed().map(transcriptLine)),
  ];
}
