const MAX_LISTED = 300;
const STATUSES = ["running", "complete", "unverified", "failed", "blocked", "stalled", "exhausted", "waiting", "paused", "suspended", "interrupted"];
const BACKENDS = ["claude", "codex", "opencode", "dsh", "anthropic:", "openai:", "gemini:", "deepseek:", "ollama:", "acp:", "command:"];

async function listPage(signal) {
  const list = h("div", { id: "runs", class: "card list" });
  const row = ({ run, status, goal, folder, updated, error, awaiting }) =>
    h("a", { href: `#/runs/${run}` },
      h("span", { class: "grow" }, h("strong", {}, (goal ?? error).split("\n")[0]), h("small", {}, [run, folder].filter(Boolean).join(" · ")),
        awaiting && h("small", {}, awaitedLine(awaiting))),
      updated && h("small", {}, date(updated)),
      badge(status));
  async function load() {
    const query = search.value;
    const words = query.split(/\s+/).map((it) => STATUSES.find((status) => word(status) === it) ?? it);
    const runs = await get(`runs?q=${encodeURIComponent(words.join(" "))}`);
    if (query !== search.value) return;
    const none = query ? "noMatch" : "noRuns";
    draw(list, [runs.slice(0, MAX_LISTED), none], ([runs]) => (runs.length ? runs.map(row) : h("p", { class: "soft" }, word(none))));
  }
  const search = h("input", { type: "search", placeholder: word("search"), "aria-label": word("search"), oninput: load });
  await load();
  repeat(signal, 2000, load);
  return [h("div", { class: "row" }, h("h1", { class: "grow" }, word("runs")), h("a", { class: "button primary", href: "#/new" }, word("newRun"))), search, list];
}

async function newRunPage() {
  const defaults = await get("defaults");
  const input = (name, attributes) => field(name, h("input", { name, ...attributes }));
  const area = (name, rows, attributes) => field(name, h("textarea", { name, rows, ...attributes }));
  const fields = (...children) => h("div", { class: "fields" }, children);
  const [problem, start] = [h("p", { class: "entry fail", role: "alert", hidden: true }), h("button", { class: "primary" }, word("start"))];

  async function onsubmit(event) {
    event.preventDefault();
    const settings = filled(event.target);
    for (const name of ["check", "protect"]) settings[name] = settings[name]?.split("\n").map((line) => line.trim()).filter(Boolean);
    start.disabled = true;
    try {
      location.hash = `#/runs/${(await post("runs", settings)).run}`;
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
      start.disabled = false;
    }
  }

  const presets = h("select", { name: "preset" }, h("option", { value: "" }, word("unset")), defaults.presets.map((name) => h("option", {}, name)));
  return [
    h("h1", {}, word("newRun")),
    h("form", { class: "stack", onsubmit },
      h("div", { class: "card stack" },
        area("goal", 4, { required: true }),
        fields(input("folder", { value: defaults.folder, required: true }), field("preset", presets)),
        fields(area("check", 2, { placeholder: "cargo test" }), area("protect", 2, { placeholder: "tests/**" }))),
      card("agents", "agents",
        fields(["agent", "planner", "executor", "auditor"].map((name) => input(name, { list: "backends", placeholder: word("unset") }))),
        h("small", {}, word("agentsHint")),
        h("datalist", { id: "backends" }, BACKENDS.map((value) => h("option", { value })))),
      card("budget", "budget", fields(BUDGETS.map((name) => input(name, { placeholder: defaults[name] })))),
      problem,
      h("div", { class: "row" }, start)),
  ];
}
