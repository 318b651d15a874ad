// Each requirement, with its own evidence and what that rests on.

import { saved } from "#page/api.js";
import { badge, button, folded, h, showInParts, title } from "#page/dom.js";
import { firstLine } from "#page/format.js";
import { word } from "#page/language.js";
import { evidence, readable } from "#page/texts.js";
import { hasChangedSince } from "#page/watch.js";

const FIRST_REQUIREMENTS = 100;
const MAX_TITLE = 240;
const MAX_GIST = 160;
const MARKS = { pass: "✓", fail: "✗", changedSince: "!", flaky: "!", inconclusive: "?" };

// How each requirement stands, as data, so that an unchanged list is not drawn again.
export function standingsOf({ run, outside }) {
  const hasChanged = hasChangedSince(outside);
  return run.requirements.map((requirement) => {
    const finding = findingOf(requirement, run);
    if (finding.state === "pass" && hasChanged) finding.state = "changedSince";
    else if (finding.state === "pass" && run.flaky_checks.includes(requirement.check))
      finding.state = "flaky";
    const { number, text, check } = requirement;
    return { number, text, check, ...finding };
  });
}

// Its state, a sentence on what that rests on, and the evidence, most telling first.
function findingOf(requirement, run) {
  const { number, outcome, basis, round, audit_evidence } = requirement;
  if (outcome === null) return earlierFindingOf(requirement, run);
  const finding = { state: outcome, proofs: [requirement.evidence] };
  if (audit_evidence) {
    return {
      state: outcome,
      basis: word("byCheckAndAudit", round),
      proofs: [audit_evidence, requirement.evidence],
    };
  }
  if (basis === "check") return { ...finding, basis: word("byCheck"), isOutput: true };
  if (basis === "audit") {
    return { ...finding, basis: word(outcome === "fail" ? "rejected" : "byAudit", round) };
  }
  // The goal's evidence may be about some other requirement, so it is not given as this one's gist.
  return {
    ...finding,
    basis: word(number === null ? "byGoal" : "goalOnly"),
    isBorrowed: number !== null,
  };
}

function earlierFindingOf({ number, check }, run) {
  const own = run.rejections[number];
  if (own)
    return { state: "fail", basis: word("rejectedEarlier", own.round), proofs: [own.evidence] };
  const whole = run.goal_rejection;
  const isUsersCheck = number === null && check !== null;
  if (whole && whole.snapshot === run.snapshot && !isUsersCheck) {
    const basis = word(whole.outcome === "fail" ? "goalRejected" : "goalUndecided", whole.round);
    return {
      state: number === null ? whole.outcome : "inconclusive",
      basis,
      proofs: [whole.evidence],
    };
  }
  return { state: "unjudged", basis: word("notVerified"), proofs: [] };
}

export function requirementsCard(run, standings, askAbout) {
  const list = h("div", { class: "rows" });
  const render = (standing) => requirementView(run, standing, askAbout);
  return [title("requirements"), list, showInParts(list, standings, FIRST_REQUIREMENTS, render)];
}

function gistOf({ proofs, isBorrowed, isOutput }) {
  if (proofs.length === 0 || isBorrowed) return null;
  const lines = readable(proofs[0]).split("\n");
  // Test tools sum up at the end, before the engine's note on how they exited.
  const said = lines.filter((line) => line.trim() && !line.startsWith("["));
  return firstLine((isOutput ? said.at(-1) : null) ?? lines[0], MAX_GIST);
}

function requirementView(run, standing, askAbout) {
  const { number, text, check, state, basis, proofs } = standing;
  const isUsersCheck = number === null && check !== null;
  const short = firstLine(isUsersCheck ? check : text, MAX_TITLE);
  const name = number === null ? short : `R${number}: ${short}`;
  const gist = gistOf(standing);
  const summary = [
    h(
      "span",
      { class: `mark ${state}`, role: "img", "aria-label": word(state) },
      MARKS[state] ?? "○",
    ),
    h(
      "span",
      { class: "text" },
      isUsersCheck ? h("code", {}, name) : name,
      h("small", {}, basis, gist && ` — ${gist}`),
    ),
    ["changedSince", "flaky"].includes(state) && badge(state),
  ];
  const ask = () => askAbout(word("aboutRequirement", name));
  return folded({ class: "requirement" }, summary, () =>
    h(
      "div",
      { class: "detail" },
      short !== text.trim() && !isUsersCheck && h("p", { class: "goal" }, text),
      check !== null && h("pre", {}, `$ ${check}`),
      proofs.filter((proof) => proof.trim()).map((proof) => evidence(run, proof)),
      !saved && button(word("askForChange"), ask, { style: "quiet" }),
    ),
  );
}
