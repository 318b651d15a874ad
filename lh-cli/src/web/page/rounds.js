const ROUNDS_AT_A_TIME = 50;

// The list of rounds, newest first. A round's detail is loaded only once it is opened.
function timeline(id) {
  const [list, rows] = [h("div", { class: "rows" }), new Map()];
  let [shown, latest] = [ROUNDS_AT_A_TIME, null];
  const more = button("earlier", async () => {
    shown += 4 * ROUNDS_AT_A_TIME;
    update(latest);
  }, "quiet");

  function update(run) {
    latest = run;
    more.hidden = run.timeline.length <= shown;
    let below = null;
    for (const round of run.timeline.slice(-shown)) {
      if (!rows.has(round.round)) {
        rows.set(round.round, roundRow(id, round.round));
        list.insertBefore(rows.get(round.round).element, below);
      }
      rows.get(round.round).update(round, run);
      below = rows.get(round.round).element;
    }
  }
  return { element: card("rounds", "rounds", list, more), update };
}

function roundRow(id, number) {
  const [summary, detail, actions] = [h("summary", {}), h("div", {}), h("div", { class: "row" })];
  const element = h("details", { id: `round-${number}`, ontoggle: () => load() }, summary, h("div", { class: "detail" }, detail, actions));
  let [loadedTo, last] = [null, null];

  async function load() {
    if (!element.open || loadedTo === last) return;
    loadedTo = last;
    try {
      put(detail, roundDetail(id, await get(`runs/${id}/rounds/${number}`)));
    } catch (error) {
      loadedTo = null;
      put(detail, h("p", { class: "entry fail" }, error.message));
    }
  }

  function update({ span, step, verdict, goal, repair, rollback }, run) {
    last = span[1];
    draw(summary, [step, verdict, goal, repair, rollback], () => [
      h("span", { class: "number" }, number),
      h("span", { class: "text" }, step || h("span", { class: "soft" }, word(number ? "planned" : "opening"))),
      h("span", { class: "badges" }, repair && badge("repair"), verdict && badge(verdict), rollback && badge("rollback"),
        goal && badge(goal, `${word("goal")}: ${word(goal)}`)),
    ]);
    draw(actions, !saved && !run.live && run.folder, (mayTravel) => mayTravel && travelButtons(run, number));
    load();
  }
  return { element, update };
}

function roundDetail(id, { records, calls, patch, no_patch }) {
  const of = (kind) => records.map(({ event }) => event[kind]).filter(Boolean);
  const section = (title, items) => items.length > 0 && [h("h3", {}, word(title)), items];
  const checks = of("checked").flatMap(({ checks }) => [checks.user, checks.step, checks.contract].flat().filter(Boolean));
  const picture = ({ blob }) => h("img", { src: address(`runs/${id}/blobs/${blob}`), alt: word("pictures"), loading: "lazy" });
  const check = ({ command, outcome, output }) =>
    h("details", { open: outcome !== "pass" }, h("summary", {}, h("code", { class: "text" }, command), badge(outcome)), longText(id, output));
  return [
    records.filter(({ text, event }) => text && !event.checked).map(recordLine),
    section("diff", [patch && diffView(patch), no_patch].filter(Boolean)),
    section("checks", checks.map(check)),
    section("pictures", of("pictured").flatMap(({ pictures }) => pictures.map(picture))),
    section("transcripts", calls.map(transcript)),
  ];
}

function recordLine({ position, text, event }) {
  const tone = event.judged?.verdict.outcome ?? event.ended?.status ?? (event.restored ? "rollback" : "");
  return h("p", { class: `entry ${tone}`, "data-position": position, hidden: !text }, text?.trim());
}

function longText(id, text) {
  const shown = h("pre", { tabindex: 0 }, text.excerpt ?? text);
  return [shown, text.blob && button("wholeText", async () => put(shown, await get(`runs/${id}/blobs/${text.blob}`)), "quiet")];
}

function diffView(patch) {
  const kindOf = (line) => (/^(\+\+\+ b\/|--- a\/|(\+\+\+|---) \/dev\/null$|@@|\[)/.test(line) ? "header" : { "+": "added", "-": "removed" }[line[0]]);
  return h("pre", { class: "patch", tabindex: 0 }, patch.trimEnd().split("\n").map((line) => h("span", { class: kindOf(line) }, line || " ")));
}

function transcript(entries) {
  const roles = new Set(entries.filter(({ kind }) => kind === "prompt").map(({ role }) => word(role)));
  return h("details", { class: "call" }, h("summary", {}, [...roles].join(", ") || word("executor")), entries.map(transcriptLine));
}

function transcriptLine({ kind, name, ok, instructions, text }) {
  const block = (title, body) => h("div", { class: `entry ${ok === false ? "fail" : ""}` }, title && h("small", {}, title), h("pre", { tabindex: 0 }, body));
  if (kind === "prompt") return block(word("prompt"), `${instructions.trimEnd()}\n\n${text}`);
  if (kind === "text") return h("p", { class: "entry" }, text.trim());
  return block({ call: name, reply: word("reply") }[kind], text);
}
