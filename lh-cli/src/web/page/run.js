const MAX_TITLE = 140;
const KEPT_EVENTS = 400;

async function runPage(id, signal) {
  const part = (id, style) => h("section", { id, class: style });
  const [head, figures, question, reply] = [part("head", "row"), part("figures", "card"), part("question", "card"), part("reply", "card")];
  const [live, verified, spend] = ["live", "verified", "spend"].map((id) => part(id, "card"));
  const score = part("score", "card");
  const awaiting = part("awaiting", "card");
  const [requirements, events] = [h("div", { class: "rows" }), h("div", { id: "events", role: "log", tabindex: 0 })];
  const [rounds, message] = [timeline(id), composer(id)];
  const offline = h("span", { hidden: true }, badge("waiting", word("offline")));
  let run = await get(`runs/${id}`);

  function update() {
    const { status, live: isLive, requirements: items } = run;
    document.title = `${word(status)} · ${run.goal.slice(0, 40)}`;
    draw(head, [status, isLive, run.reason], () => [heading(run), offline, !saved && controls(run, message.resume)]);
    draw(figures, [items.map(({ outcome }) => outcome), run.rounds, run.usage, timeSpent(run)], () => figuresOf(run));
    question.hidden = saved !== null || run.question === null;
    draw(question, run.question, (asked) => asked && questionForm(run));
    reply.hidden = isLive || status === "waiting";
    draw(reply, [run.reply_html, run.files], () => replyOf(run));
    draw(requirements, items, () => items.map(requirement));
    draw(verified, { points: run.timeline.map((round) => [round.round, round.verified]), total: items.length }, verifiedChart);
    draw(spend, run.spend, spendChart);
    awaiting.hidden = run.awaiting === null;
    draw(awaiting, run.awaiting, (awaited) => awaited && awaitedLine(awaited));
    score.hidden = run.score === null;
    if (run.score) {
      const tries = run.timeline.map((round) => round.try).filter(Boolean);
      draw(score, { tries, standing: run.score }, scoreChart);
    }
    live.hidden = saved !== null || status !== "running" || !live.hasChildNodes();
    rounds.update(run);
    message.update(run);
  }
  update();

  if (!saved) {
    // The browser reconnects by itself, and tells the server the last event that it had.
    const source = new EventSource(`${address(`runs/${id}/events`)}&after=${Math.max(0, run.position - 100)}`);
    let isStale = false;
    source.onopen = source.onerror = ({ type }) => (offline.hidden = type === "open");
    source.onmessage = ({ data }) => {
      const record = JSON.parse(data);
      events.prepend(recordLine(record));
      if (events.childElementCount > KEPT_EVENTS) events.lastChild.remove();
      isStale ||= record.position >= run.position;
    };
    signal.addEventListener("abort", () => source.close());
    let ticks = 0;
    repeat(signal, 300, async () => {
      // A process can end, or die, without a new record.
      if (!isStale && !(run.live && ++ticks % 3 === 0)) return;
      run = await get(`runs/${id}`);
      isStale = Number(events.firstChild?.dataset.position) >= run.position;
      if (run.live) draw(live, await get(`runs/${id}/live`), liveOf);
      if (!signal.aborted) update();
    });
  }

  const main = [reply, live, card("contract", "contract", requirements), rounds.element];
  const side = [!saved && message.element, score, verified, spend, !saved && card("log", "events", events)];
  return [head, figures, awaiting, question, h("div", { class: "columns" }, h("div", { class: "stack" }, main), h("div", { class: "stack" }, side))];
}

function heading({ run, goal, status, folder, started, reason }) {
  const title = goal.trim().split("\n")[0].slice(0, MAX_TITLE);
  // A live page asks the question in a form of its own.
  const hasReason = status === "waiting" ? saved !== null : !["running", "complete", "interrupted"].includes(status);
  return h("div", { class: "grow" },
    h("h1", {}, title),
    h("div", { class: "row" }, h("span", { id: "status", role: "status" }, badge(status)), h("small", {}, [run, folder, date(started)].filter(Boolean).join(" · "))),
    hasReason && h("p", { class: `entry ${status}` }, reason),
    title !== goal.trim() && h("details", {}, h("summary", {}, word("goal")), h("p", { class: "goal" }, goal)));
}

// A wait or a job uses none of the run's time.
function timeSpent({ elapsed_seconds, seconds_since_record, awaiting }) {
  return awaiting ? elapsed_seconds : elapsed_seconds + seconds_since_record;
}

function figuresOf(run) {
  const { requirements, rounds, usage, budget } = run;
  const passed = requirements.filter(({ outcome }) => outcome === "pass").length;
  const figure = (name, value) => h("div", {}, h("small", {}, word(name)), h("strong", {}, value));
  const tokens = (usage.input_tokens ?? 0) + (usage.output_tokens ?? 0) + usage.estimated_tokens;
  return [
    h("div", { class: "figures", title: `${word("budget")}: ${budget}` },
      figure("verified", `${passed} / ${requirements.length}`),
      figure("rounds", rounds),
      figure("time", clock(timeSpent(run))),
      figure("tokens", (usage.estimated_tokens ? "≈ " : "") + count(tokens)),
      figure("cost", usage.cost_usd === null ? word("unknown") : dollars(usage.cost_usd))),
    h("progress", { value: passed, max: requirements.length, "aria-label": word("verified") }),
  ];
}

function requirement({ number, text, check, outcome, evidence, basis }) {
  const isCommand = number === null && check !== null;
  const mark = h("span", { class: `mark ${outcome}`, role: "img", "aria-label": word(outcome ?? "unverified") }, { pass: "✓", fail: "✗" }[outcome] ?? "○");
  const title = isCommand ? h("code", { class: "text" }, check) : h("span", { class: "text" }, text.slice(0, 4 * MAX_TITLE));
  const body = outcome ? h("pre", { tabindex: 0 }, basis === "check" && check && `$ ${check}\n`, evidence) : h("small", {}, word("notVerified"));
  const caution = basis === "goal" && number !== null && h("small", {}, word("goalOnly"));
  return h("details", {}, h("summary", {}, mark, title), h("div", { class: "detail" }, caution, body));
}

function replyOf({ run, reply_html, files, more_files }) {
  const rendered = h("div", { class: "markdown" });
  // The one place where markup is parsed: the server made it, and escaped the agent's own.
  rendered.innerHTML = reply_html;
  for (const link of rendered.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  // The page's policy allows no style attribute, but it does allow this.
  for (const cell of rendered.querySelectorAll("[style]")) cell.style.cssText = cell.getAttribute("style");
  const file = (path) => {
    const href = !saved && address(`runs/${run}/files/${path.split("/").map(encodeURIComponent).join("/")}`);
    return h("a", { href, download: path.split("/").at(-1) }, h("code", {}, path));
  };
  return [h("h2", {}, word("reply")), rendered, files.length > 0 && h("div", { class: "row" }, h("small", {}, word("files")), files.map(file), more_files > 0 && h("small", {}, `+ ${more_files}`))];
}

function liveOf({ round, role, entries }) {
  const title = [word("now"), `${word("round")} ${round}`, role && word(role)].filter(Boolean).join(" · ");
  return [h("h2", {}, title), h("div", { class: "lines", tabindex: 0 }, entries.toReversed().map(transcriptLine))];
}
