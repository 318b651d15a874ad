// Starts a plan on a branch from the form, reviews it, and then reviews runs that were rejected.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { mkdirSync, rmSync, writeFileSync } = require("node:fs");
const { NOTES, agent, lh, visit } = require("./visit.cjs");

const git = (...args) => String(execFileSync("git", args));
const GOAL = "Greet people, and see them off";

async function fillTheForm({ page, go, sees, press, follow, fill, shot }) {
  await go("");
  await follow("New run");
  await sees("#detected", "codex (codex-cli 9.9");
  await sees("#in-force", "work/lh.toml");
  const placeholder = (label) => page.getByLabel(label).getAttribute("placeholder");
  assert.equal(await placeholder("Rounds in all"), "17");
  assert.equal(await placeholder("Every role"), "codex");

  assert.ok(await page.getByLabel("Set aside a task").isChecked());

  await fill("Goal", " \n");
  await press("Start");
  await sees("form", "Write the goal first.");
  await fill("Goal", GOAL);
  await page.goBack();
  await follow("New run");
  assert.equal(await page.locator("form").getByLabel("Goal").inputValue(), GOAL);

  await page.getByLabel("Folder", { exact: true }).fill(`${process.cwd()} `);
  await fill("Every role", `${agent} `);
  // Once there is a farewell, it fails one time.
  await fill("Checks, one", `test ! -e farewell.txt || ! mkdir ${NOTES}/failed-once`);
  await fill("Protected paths", "tets/**");
  await fill("New git branch", "night ");
  await fill("Plan file", "plan.md");
  await fill("Rounds in all", "many");
  await press("Start");
  await sees("form", "“many” will not do for “Rounds in all”");
  await fill("Rounds in all", "");
  await shot("form");
  await press("Start");
}

async function reviewTheNight({ page, sees, lacks, press, follow, texts, shot }) {
  await sees("#status", "complete");
  await follow("Activity");
  await sees("#warnings", "tets/** matches nothing");
  await sees("#round-2 > summary", "flaky");
  await follow("Review");
  await page.reload();
  await sees("#merge", "git merge night");
  await sees("#merge", "Before you merge");
  await sees("#looks", "tets/** matches nothing");
  await sees("#looks", "Flaky check");
  await sees("#contract .badge", "flaky");
  await sees("#head", "branch night");
  await sees("#tasks", "2 of 2 done");
  assert.deepEqual(await texts(".commit span"), ["Write the greeting", "Write the farewell"]);
  await sees("#changes .added", "+Bye");
  for (const part of ["#merge", "#contract", "#looks", "#tasks", "#commits", "#changes"]) {
    assert.ok((await page.locator(part).boundingBox()).y < 860, `${part} is on the first screen`);
  }
  await shot("review");

  await press("Ask for a change", page.locator("#changes .file", { hasText: "farewell.txt" }));
  await page.keyboard.type("say Goodbye");
  await press("Follow up");
  await sees("#changes .added", "+Goodbye");
  await sees("#commits", "Commits: 3");
  await sees("#merge", "git merge night");

  await press("中文");
  await sees("#reason", "目标已");
  await sees("#looks", /tets\/\*\*.*没有|tets\/\*\*.*未匹配/);
  await page.emulateMedia({ colorScheme: "dark" });
  await shot("review-dark-chinese");
  await follow("动态");
  await sees("#events", "提交");
  // What is left in Latin letters is the agents' own words, names and ids.
  const events = (await texts("#events")).join();
  assert.doesNotMatch(events, /\b(Verdict|Claim|Check|Committed|Step|The run|The executor)\b/);
  await press("English");
  await follow("Review");
  await page.setViewportSize({ width: 375, height: 760 });
  await sees("#changes .added", "+Goodbye");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await shot("review-phone");
  await page.setViewportSize({ width: 1200, height: 860 });

  git("switch", "-q", "night");
  await page.reload();
  await sees("#merge", "Switch to your own branch");
  git("switch", "-q", "main");
  const verified = git("rev-parse", "night").trim();
  git("branch", "-f", "night", "night~");
  await page.reload();
  await sees("#merge", "the branch has been moved");
  await lacks("#merge code");
  git("merge", "-q", verified);
  await page.reload();
  await sees("#merge", "already merged into main");
}

async function reviewAContract({ page, go, sees, press }) {
  rmSync("lh.toml");
  const { run } = lh("run", GOAL, "--agent", agent);
  await go(`runs/${run}`);
  await sees("#contract", /By the audit of round 0 — It reads Hello/);
  await sees("#contract", /By the audit of round 0 — It reads Goodbye/);
  await page.locator("#contract summary").first().click();
  await press("Ask for a change", page.locator("#contract"));
  assert.equal(await page.getByLabel("Message").inputValue(), "About “R1: greeting.txt greets”: ");
}

async function reviewRejections({ go, sees, lacks }) {
  for (const [marker, expected] of [
    ["rejected", /Rejected by the auditor in round \d.* — It is rude/],
    ["doubted", /The goal as a whole was rejected in round \d — Nothing here will do/],
  ]) {
    const folder = `${NOTES}/../${marker}`;
    mkdirSync(folder);
    writeFileSync(`${folder}/${marker}`, "");
    const { run } = lh("run", GOAL, "-C", folder, "--agent", agent, "--max-rounds", "2");
    await go(`runs/${run}`);
    await sees("#contract", expected);
    await sees("#merge", "Not ready");
    await lacks("#contract .mark.unjudged");
  }
}

visit(async (tab) => {
  await fillTheForm(tab);
  await reviewTheNight(tab);
  await reviewAContract(tab);
  await reviewRejections(tab);
});
