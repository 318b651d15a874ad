// Keeps a review open while its run ends, and stays live for a slow notifier.

const assert = require("node:assert/strict");
const { writeFileSync } = require("node:fs");
const { NOTES, agent, lh, start, visit } = require("./visit.cjs");

visit(async ({ go, sees }) => {
  const notify = `until [ -e ${NOTES}/told ]; do sleep 0.1; done`;
  await go("");
  start("run", "Make it", "--id", "slow", "--agent", agent, "--notify", notify);
  await sees("#runs", "running");
  await go("runs/slow/review");
  await sees("#merge", "still working");
  writeFileSync(`${NOTES}/released`, "");
  // Only a fresh look at git can tell this.
  await sees("#merge", "lh export slow --branch");
  assert.equal(lh("show", "slow").live, true);
  writeFileSync(`${NOTES}/told`, "");
});
