const MAX_BARS = 60;

// A bar for each [round, value]. Past MAX_BARS, neighbours are joined by `join`.
function chart({ title, points, top, tone, format, join }) {
  const width = Math.ceil(points.length / MAX_BARS);
  const bars = [];
  for (let at = 0; at < points.length; at += width) {
    const group = points.slice(at, at + width);
    bars.push([group.at(-1)[0], group.map(([, value]) => value).reduce(join)]);
  }
  const most = Math.max(top ?? 0, ...bars.map(([, value]) => value)) || 1;
  const [left, right, floor, height] = [46, 356, 92, 82];
  const step = Math.min((right - left) / bars.length, 44);
  const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
  const bar = ([round, value], index) => {
    const [x, tall] = [left + index * step, (height * value) / most];
    const isLabelled = index % Math.ceil(bars.length / 8) === 0;
    return [
      svg("rect", { x: x + step * 0.15, y: floor - tall, width: step * 0.7, height: tall, rx: 1.5 },
        svg("title", {}, `${word("round")} ${round}: ${format(value)}`)),
      isLabelled && label(x + step / 2, floor + 14, String(round), "middle"),
    ];
  };
  const rule = (y, value) => [svg("line", { x1: left, x2: right, y1: y, y2: y }), label(left - 6, y + 4, format(value), "end")];
  const attributes = { class: `chart ${tone}`, viewBox: "0 0 360 110", role: "img", "aria-label": word(title) };
  return [h("h2", {}, word(title)), svg("svg", attributes, rule(floor, 0), rule(floor - height, most), bars.map(bar))];
}

function verifiedChart({ points, total }) {
  return chart({ title: "verifiedByRound", points, top: total, tone: "pass", format: count, join: (_, last) => last });
}

function spendChart(spend) {
  const isPriced = spend.length > 0 && spend.every(([, , usd]) => usd !== null);
  return chart({
    title: isPriced ? "costByRound" : "tokensByRound",
    points: spend.map(([round, tokens, usd]) => [round, isPriced ? usd : tokens]),
    tone: "running",
    format: isPriced ? dollars : count,
    join: (sum, more) => sum + more,
  });
}
