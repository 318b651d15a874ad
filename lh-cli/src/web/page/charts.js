// Bar charts by round.

import { svg, title } from "#page/dom.js";
import { count, dollars } from "#page/format.js";
import { word } from "#page/language.js";

const MAX_BARS = 60;
const MAX_LABELS = 8;
const PLOT = { left: 46, right: 356, floor: 92, height: 82, widestStep: 44 };

// What has happened since the latest round has a bar of its own, so that no past bar changes.
function nameOf(round, latest) {
  return round > latest ? word("now") : String(round);
}

export function verifiedChart({ points, latest, now, total }) {
  const hasMoved = points.at(-1)?.[1] !== now;
  return barChart({
    key: "verifiedByRound",
    points: hasMoved ? [...points, [latest + 1, now]] : points,
    latest,
    top: total,
    tone: "pass",
    format: count,
    join: (_, later) => later,
  });
}

export function spendChart({ spend, latest }) {
  if (spend.length === 0) return null;
  const isPriced = spend.every(([, , usd]) => usd !== null);
  return barChart({
    key: isPriced ? "costByRound" : "tokensByRound",
    points: spend.map(([round, tokens, usd]) => [round, isPriced ? usd : tokens]),
    latest,
    top: 0,
    tone: "running",
    format: isPriced ? dollars : count,
    join: (sum, more) => sum + more,
  });
}

// Past MAX_BARS, neighbours become one by `join`.
function barsOf(points, join) {
  const width = Math.ceil(points.length / MAX_BARS);
  const bars = [];
  for (let start = 0; start < points.length; start += width) {
    const group = points.slice(start, start + width);
    bars.push({ round: group.at(-1)[0], value: group.map(([, value]) => value).reduce(join) });
  }
  return bars;
}

function barChart({ key, points, latest, top, tone, format, join }) {
  const { left, right, floor, height, widestStep } = PLOT;
  const bars = barsOf(points, join);
  const most = Math.max(top, ...bars.map(({ value }) => value)) || 1;
  const step = Math.min((right - left) / bars.length, widestStep);
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);

  function bar({ round, value }, index) {
    const x = left + index * step;
    const tall = (height * value) / most;
    const shape = { x: x + step * 0.15, y: floor - tall, width: step * 0.7, height: tall, rx: 1.5 };
    const name = nameOf(round, latest);
    const isLabelled = index % Math.ceil(bars.length / MAX_LABELS) === 0;
    return [
      svg("rect", shape, svg("title", {}, `${name}: ${format(value)}`)),
      isLabelled && label(x + step / 2, floor + 14, name, "middle"),
    ];
  }
  const rule = (y, value) => [
    svg("line", { x1: left, x2: right, y1: y, y2: y }),
    label(left - 6, y + 4, format(value), "end"),
  ];

  const frame = {
    class: `chart ${tone}`,
    viewBox: "0 0 360 110",
    role: "img",
    "aria-label": word(key),
  };
  return [title(key), svg("svg", frame, rule(floor, 0), rule(floor - height, most), bars.map(bar))];
}
