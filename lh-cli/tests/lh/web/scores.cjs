// Watches a run that waits for an event and then improves a score.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const { chromium } = require("playwright-core");

const lh = process.argv[2];
const { LH_SHOTS } = process.env;

async function browse(page, link) {
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error));
  const shot = (name) => LH_SHOTS && page.screenshot({ path: `${LH_SHOTS}/${name}.png` });
  const sees = (where, text) => page.locator(where).getByText(text).first().waitFor();

  await page.goto(link);
  await sees("#runs .awaited", "<b>idle</b>");
  await shot("waiting-runs");
  await page.getByRole("link", { name: "Make it faster" }).click();
  await sees("#awaiting code", "quiet");
  await sees("#awaiting", /since .*\d/);
  await shot("waiting");

  execFileSync(lh, ["event", "quiet"]);
  await sees("#status", "complete");
  await sees("#best", "60 (Round 2)");
  const tries = (kind) => page.locator(`#score circle.${kind} title`).allTextContents();
  const scores = async (kind) => (await tries(kind)).map((title) => title.match(/: (\d+)/)[1]);
  assert.deepEqual(await scores("kept"), ["100", "80", "60"]);
  assert.deepEqual(await scores("discarded"), ["95", "120"]);
  await sees("#round-4 > summary", "goal: pass");
  assert.equal(await page.locator(".awaited").count(), 0);
  await shot("score");
  assert.deepEqual(faults, []);
}

(async () => {
  const server = spawn(lh, ["web", "--no-open", "--port", "0"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const link = String((await once(server.stdout, "data"))[0]).trim();
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    await browse(await browser.newPage({ viewport: { width: 1200, height: 860 } }), link);
  } finally {
    server.kill();
    await browser.close();
  }
})();
