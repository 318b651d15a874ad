// The answer to "can I merge it?", and the command that does so.

import { h } from "#page/dom.js";
import { shellWord } from "#page/format.js";
import { word } from "#page/language.js";
import { hasChangedSince } from "#page/watch.js";

// `looks` is how many things need a look. Only the last two answers are a yes.
export function mergeAnswerOf({ run, outside }, looks) {
  const no = (key, tone = "fail") => ({ tone, text: word(key) });
  if (run.status === "running") return no("mergeRunning", "running");
  if (run.status === "unverified") return no("mergeUnverified", "inconclusive");
  if (run.status !== "complete") {
    const hasCommits = outside?.branch?.commits.length > 0;
    return { ...no("mergeUnfinished"), where: hasCommits && word("passedOnBranch", run.branch) };
  }
  if (outside === null) return no("mergeChecking", "running");
  if (hasChangedSince(outside)) return no("mergeChanged");
  const { branch } = outside;
  if (outside.changed_since === null || (run.branch !== null && branch === null)) {
    return no("mergeUnknown", "inconclusive");
  }
  if (branch?.is_merged) return { tone: "pass", text: word("merged", branch.checked_out) };
  if (branch && branch.tip !== run.commit)
    return no(branch.tip === null ? "branchGone" : "branchMoved");
  if (run.caveats.some(({ kind }) => kind === "not_on_branch")) return no("branchLacks");

  const way = wayToMerge(run, outside);
  if (looks > 0) return { tone: "inconclusive", text: word("mergeAfterLook", looks), ...way };
  return { tone: "pass", text: word("mergeReady"), ...way };
}

function wayToMerge(run, { branch, has_repository, is_committed }) {
  if (branch?.commits.length === 0) return { where: word("noCommits") };
  if (branch) {
    const where = word(branch.checked_out === null ? "switchFirst" : "onBranch", run.branch);
    return { where, command: `git merge ${shellWord(run.branch)}` };
  }
  if (has_repository && is_committed === false) {
    return {
      where: word("notCommitted"),
      command: `lh export ${shellWord(run.run)} --branch NAME`,
    };
  }
  return { where: run.folder !== null && word("inFolder") };
}

export function mergeCard({ tone, text, where, command }) {
  return h(
    "div",
    { class: `answer ${tone}` },
    h("strong", {}, text),
    where && h("span", {}, where, command && [" ", h("code", {}, command)]),
  );
}
