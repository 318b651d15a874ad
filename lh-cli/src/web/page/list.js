// The list of runs, newest first.

import { get, repeat } from "#page/api.js";
import { badge, button, draw, h, row } from "#page/dom.js";
import { date, firstLine } from "#page/format.js";
import { engineText, word } from "#page/language.js";
import { withDraft } from "#page/storage.js";
import { awaitedLine } from "#page/waits.js";
import { STATUS_WORDS } from "#page/words.js";

const POLL_MILLISECONDS = 2000;
const FIRST_RUNS = 100;
const MAX_TITLE = 200;

export async function listPage(signal) {
  const list = h("div", { id: "runs", class: "card list" });
  const attributes = { type: "search", placeholder: word("search"), "aria-label": word("search") };
  const search = withDraft("search", h("input", attributes));
  let shown = FIRST_RUNS;

  async function load() {
    const query = search.value;
    const runs = await get(`runs?q=${encodeURIComponent(inEnglish(query))}`);
    if (query !== search.value) return;
    const none = h("p", { class: "soft" }, word(query.trim() ? "noMatch" : "noRuns"));
    const listed = runs.slice(0, shown);
    draw(list, [listed, none.textContent], () => (listed.length > 0 ? listed.map(runRow) : none));
    more.hidden = runs.length <= shown;
    more.textContent = word("showMore", runs.length - shown);
  }

  function showMore() {
    shown *= 4;
    return load();
  }
  const more = button("", showMore, { style: "quiet" });

  await load();
  // A failure shows in the banner, and the next poll tries again.
  search.addEventListener("input", () => load().catch(() => {}));
  repeat(POLL_MILLISECONDS, load, { signal });
  const start = h("a", { class: "button primary", href: "#/new" }, word("newRun"));
  return { content: [row(h("h1", { class: "grow" }, word("runs")), start), search, list, more] };
}

// A status is found by its name in either language.
function inEnglish(query) {
  const statuses = Object.entries(STATUS_WORDS);
  const english = (typed) => statuses.find(([, names]) => names.includes(typed))?.[0] ?? typed;
  return query.split(/\s+/).map(english).join(" ");
}

function runRow({ run, status, goal, folder, branch, updated, error, awaiting }) {
  const about = h(
    "span",
    { class: "grow" },
    h("strong", {}, firstLine(goal ?? engineText(error ?? ""), MAX_TITLE)),
    h("small", {}, [run, branch ?? folder].filter(Boolean).join(" · ")),
    awaiting && h("small", {}, awaitedLine({ awaiting, status })),
  );
  return h(
    "a",
    { href: `#/runs/${run}` },
    about,
    updated && h("small", {}, date(updated)),
    badge(status),
  );
}
