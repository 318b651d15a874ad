// Follows a run on a scripted model API through its dollar budget and the provider's limit.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { NOTES, lh, visit } = require("./visit.cjs");

visit(async ({ page, go, sees, lacks, press, follow, fill, unfold, shot }) => {
  const model = ["--agent", "compat:m", "--base-url", readFileSync(`${NOTES}/url`, "utf8")];
  const terms = ["--preset", "retry", "--check", "test -e made", "--max-cost", "0.3"];
  const { run } = lh("run", "Make it", ...model, ...terms);

  await go(`runs/${run}`);
  await sees("#reason", "the cost budget is spent");
  await sees("#figures", "$0.400");
  await sees("#figures", "of $0.300");
  await follow("Activity");
  await sees("#spend", "US dollars by round");
  await unfold("#round-1");
  await unfold("#round-1 .call");
  await sees("#round-1 .entry.call", "Tool call: shell");
  await sees("#round-1 .entry.call", "echo first");
  await sees("#round-1 .entry.result", "first");

  const { position } = lh("log", run).at(-1);
  await fill("Rounds in all", "99");
  await press("Resume");
  await sees("#message", "the cost budget is spent: give more than $0.4");
  await shot("budget");
  assert.equal(lh("log", run).at(-1).position, position);
  await fill("US dollars in all", "5 ");
  await press("Resume");

  await sees("#provider", /Waiting 1:00:00 for the provider.*Come back later/);
  await shot("limit");
  await press("Stop");
  await sees("#status", "interrupted");
  await lacks("#provider");

  // This time the limit lasts too long to wait for.
  await press("Resume", page.locator("#head"));
  await sees("#status", "paused");
  await sees("#reason", "reached a usage limit");
  // Only the box's own button sends a draft.
  await fill("Message", "Half a thought");
  await press("Resume", page.locator("#head"));
  await sees("#status", "complete");
  assert.equal(await page.getByLabel("Message").inputValue(), "Half a thought");
  await sees("#figures", "$0.800");
});
