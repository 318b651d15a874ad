// The score of each try by its round, with a line for the best so far.

import { h, svg } from "#page/dom.js";
import { language, word } from "#page/language.js";

const SCORE_PLOT = { left: 52, right: 350, top: 10, floor: 92 };

export function scoreOf({ timeline, score }) {
  if (score === null) return null;
  const tries = [];
  for (const { try: tried, discarded } of timeline) {
    if (!tried) continue;
    // A restore, or a search that went back, can take away what was kept.
    const isGone = tried.outcome === "kept" && discarded;
    tries.push(isGone ? { ...tried, outcome: "discarded" } : tried);
  }
  return { tries, standing: score };
}

export function scoreChart(score) {
  if (score === null) return null;
  const { tries, standing } = score;
  const scored = tries.filter(({ score }) => score !== null);
  const summary = h("p", { id: "best" }, scoreSummary(standing));
  const title = h("h2", {}, word("scoreByRound"));
  if (scored.length === 0) return [title, summary];

  const { left, right, top, floor } = SCORE_PLOT;
  const least = scored.reduce((known, { score }) => Math.min(known, score), Infinity);
  const most = scored.reduce((known, { score }) => Math.max(known, score), -Infinity);
  const lastRound = Math.max(1, tries.at(-1).round);
  const x = (round) => left + 6 + ((right - left - 12) * round) / lastRound;
  const y = (score) => {
    const share = most === least ? 0.5 : (score - least) / (most - least);
    return floor - share * (floor - top);
  };

  const kept = scored.filter(({ outcome }) => outcome === "kept");
  const discarded = scored.filter(({ outcome }) => outcome !== "kept");
  const steps = kept.map(({ round, score }, index) =>
    index === 0 ? `M${x(round)} ${y(score)}` : `H${x(round)} V${y(score)}`,
  );
  const dot = ({ round, score, outcome }) =>
    svg(
      "circle",
      { class: outcome === "kept" ? "kept" : "discarded", cx: x(round), cy: y(score), r: 3 },
      svg("title", {}, `${word("round")} ${round}: ${score}, ${word(outcome)}`),
    );
  const rule = (score) => [
    svg("line", { x1: left, x2: right, y1: y(score), y2: y(score) }),
    svg("text", { x: left - 6, y: y(score) + 4, "text-anchor": "end" }, shortScore(score)),
  ];
  const roundLabel = (round) =>
    svg("text", { x: x(round), y: floor + 16, "text-anchor": "middle" }, String(round));

  const plot = svg(
    "svg",
    {
      class: "chart pass",
      viewBox: "0 0 360 112",
      role: "img",
      "aria-label": word("scoreByRound"),
    },
    rule(least),
    most !== least && rule(most),
    kept.length > 0 && svg("path", { d: `${steps.join(" ")} H${x(lastRound)}` }),
    discarded.map(dot),
    kept.map(dot),
    [0, lastRound].map(roundLabel),
  );
  return [title, summary, plot, h("small", {}, word("scoreKey"))];
}

function scoreSummary({ start, best, round, gain_interval }) {
  if (best === null) return word("noScore");
  const parts = [`${word("best")}: ${best} (${word("round")} ${round})`];
  if (start !== null) parts.push(`${word("atStart")}: ${start}`);
  if (gain_interval) parts.push(`${word("gainInterval")}: ${gain_interval.join(" … ")}`);
  return parts.join(" · ");
}

function shortScore(score) {
  const notation = Math.abs(score) >= 1e5 ? "compact" : "standard";
  return new Intl.NumberFormat(language, { notation, maximumSignificantDigits: 4 }).format(score);
}
