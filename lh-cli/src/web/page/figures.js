// What a run has verified and spent, beside its limits.

import { h } from "#page/dom.js";
import { clock, count, dollars } from "#page/format.js";
import { word } from "#page/language.js";
import { hasChangedSince } from "#page/watch.js";

export function figuresOf({ run, outside, call, secondsSinceRead }) {
  const { requirements, usage, limits } = run;
  const passed = requirements.filter(({ outcome }) => outcome === "pass").length;
  const hasChanged = hasChangedSince(outside);
  const tokens = (usage.input_tokens ?? 0) + (usage.output_tokens ?? 0) + usage.estimated_tokens;
  // A wait or a job uses none of the run's time.
  const isWaiting = run.awaiting !== null || call?.entries.at(-1)?.kind === "waiting";
  const isTicking = run.status === "running" && !isWaiting;
  const seconds =
    run.elapsed_seconds + (isTicking ? run.seconds_since_record + secondsSinceRead : 0);
  const outOf = (limit) => limit !== null && word("outOf", limit);
  return [
    ["verified", `${passed} / ${requirements.length}`, hasChanged && word("changedSince")],
    ["rounds", run.rounds, outOf(limits.max_rounds)],
    ["time", clock(seconds), outOf(limits.max_time)],
    [
      "tokens",
      (usage.estimated_tokens > 0 ? "≈ " : "") + count(tokens),
      limits.max_tokens !== null && word("uncachedLimit", count(limits.max_tokens)),
    ],
    [
      "cost",
      usage.cost_usd === null ? word("unknown") : dollars(usage.cost_usd),
      outOf(limits.max_cost === null ? null : dollars(limits.max_cost)),
    ],
  ];
}

export function figuresView(figures) {
  return figures.map(([key, value, note]) =>
    h("div", {}, h("small", {}, word(key)), h("strong", {}, value), note && h("small", {}, note)),
  );
}
