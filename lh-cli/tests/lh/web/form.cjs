// Starts a run with a score from the form.

const { agent, visit } = require("./visit.cjs");

visit(async ({ page, go, sees, press, fill }) => {
  await go("new");
  await fill("Goal", "Raise the count");
  await fill("Every role", agent);
  await fill("Command that prints the score", "cat count");
  await page.getByLabel("Better is").selectOption("maximize");
  await fill("Good enough at", "2");
  await press("Start");
  await sees("#status", "complete");
  await sees("#best:visible", "Best: 2 (Round 1)");
});
