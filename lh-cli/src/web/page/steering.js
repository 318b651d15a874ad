// Everything on a run's page that changes the run.

function controls(run, resume) {
  const act = (action, said) => async () => {
    await post(`runs/${run.run}/${action}`);
    if (said) toast(word(said));
  };
  if (run.live) return [button("pause", act("pause", "pausing")), button("stop", act("stop"))];
  return !["complete", "unverified", "waiting", "exhausted"].includes(run.status) && button("resume", resume, "primary");
}

function questionForm({ run, question, question_topic }) {
  const isFree = question_topic === null;
  const box = h("textarea", { rows: 2 });
  const send = (text) => post(`runs/${run}/answer`, { text, question });
  const buttons = isFree
    ? button("answer", () => send(box.value), "primary")
    : [
        button("approve", () => send("yes"), "primary"),
        question_topic === "approval" && button("always", () => send("always")),
        button("deny", () => send(box.value.trim() ? `no. ${box.value}` : "no")),
      ];
  const form = h("div", { class: "stack" }, h("p", {}, question), field(isFree ? "yourAnswer" : "denyReason", box), h("div", { class: "row" }, buttons));
  return [h("h2", {}, word("question")), form];
}

const BUDGETS = ["max_rounds", "max_time", "max_tokens", "max_cost"];

// The named fields of a form that are not empty.
const filled = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

function composer(id) {
  const box = h("textarea", { name: "message", rows: 3, "aria-label": word("message") });
  const [budgets, buttons] = [h("div", { class: "fields" }, BUDGETS.map((name) => field(name, h("input", { name })))), h("div", { class: "row" })];
  const form = h("form", { class: "stack", onsubmit: (event) => event.preventDefault() }, box, budgets, buttons);
  const then = (work) => async () => {
    await work();
    form.reset();
  };
  const tell = then(() => post(`runs/${id}/message`, { text: box.value }).then(() => toast(word("sent"))));
  const resume = then(() => post(`runs/${id}/resume`, filled(form)));
  const element = card("message", "message", form);

  function update({ live, status, question }) {
    element.hidden = question !== null && !live;
    budgets.hidden = status !== "exhausted";
    const label = live ? "send" : ["complete", "unverified"].includes(status) ? "followUp" : "resume";
    draw(buttons, label, () => button(label, live ? tell : resume));
  }
  return { element, update, resume };
}

function travelButtons({ run, folder }, round) {
  const restore = async () => {
    if (!confirm(word("restoreAsk"))) return;
    await post(`runs/${run}/restore`, { round });
    toast(word("restored"));
  };
  const fork = async () => {
    const into = prompt(word("forkAsk"), `${folder}-round-${round}`);
    if (into) location.hash = `#/runs/${(await post(`runs/${run}/fork`, { round, into })).run}`;
  };
  return [button("restore", restore), button("fork", fork)];
}
