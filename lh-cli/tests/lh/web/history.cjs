// Looks at a run of 31 rounds as it is followed up, restored, forked and edited.

const assert = require("node:assert/strict");
const { existsSync, rmSync, writeFileSync } = require("node:fs");
const { agent, lh, visit } = require("./visit.cjs");

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

visit(async ({ page, go, sees, lacks, press, follow, fill, unfold, texts, shot }) => {
  const { run, status } = lh("run", "Make the files", "--agent", agent);
  assert.equal(status, "complete");
  const discarded = async () => (await texts(".discarded > summary .number")).map(Number).reverse();
  const bars = async () => {
    const all = await texts("#verified rect title, #spend rect title");
    return all.filter((title) => !title.startsWith("Now"));
  };

  await go(`runs/${run}`);
  await sees("#merge", "Verified");
  rmSync("file-7");
  await page.reload();
  await sees("#merge", "files have changed since");
  await sees("#looks", "file-7 (deleted)");
  await sees("#contract", "changed since");
  await lacks("#contract .mark.pass");
  await shot("changed-since");
  writeFileSync("file-7", "");
  await page.reload();
  await sees("#contract .mark.pass", "✓");

  // One rollback took three rounds.
  await follow("Activity");
  await sees("#round-5 > summary", "rolled back");
  assert.deepEqual(await discarded(), [3, 4, 5]);
  const past = await bars();
  assert.ok(past.includes("31: 1"), past);

  await fill("Message", "And tell me about it");
  await press("Follow up");
  await sees("#figures", "2 / 2");
  await sees("#status", "complete");
  assert.deepEqual(await bars(), past);

  await unfold("#round-10");
  await press("Restore to here", page.locator("#round-10"));
  await sees("#restored", `lh restore ${run} --undo`);
  assert.deepEqual(await discarded(), [3, 4, 5, ...range(11, 31)]);
  await lacks(".discarded > summary .badge.pass");
  assert.deepEqual(await bars(), past);
  await shot("restored");
  assert.ok(!existsSync("file-31"));
  writeFileSync("mine", "kept");
  await press(`Undo for run ${run}`);
  await sees("#restored", "To get back what that replaced");
  assert.deepEqual(await discarded(), [3, 4, 5]);
  assert.ok(existsSync("file-31") && !existsSync("mine"));
  const [recovery] = await texts("#restored code");
  lh(...recovery.split(" ").slice(1), "--path", "mine");
  assert.ok(existsSync("mine"));

  await press("Fork from here", page.locator("#round-10"));
  await sees("#parent", "Forked from round 10");
  await lacks("#restored");
  await follow("Activity");
  await unfold("#round-2");
  await page.locator("#round-2 .call > summary", { hasText: "Executor" }).click();
  await sees("#round-2 .call[open]", "Made file 2");
  await page.locator("#parent").getByRole("link", { name: run }).click();
  await sees("#head", run);
});
