// Uses the workbench as a person would. With LH_SHOTS set, it saves screenshots in that folder.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const { writeFileSync } = require("node:fs");
const { chromium } = require("playwright-core");

const lh = process.argv[2];
const { NOTES, LH_SHOTS } = process.env;
let server;

async function serve(port) {
  server = spawn(lh, ["web", "--no-open", "--port", port], { stdio: ["ignore", "pipe", "inherit"] });
  return String((await once(server.stdout, "data"))[0]).trim();
}

async function browse(browser) {
  const link = await serve("0");
  const page = await browser.newPage({ viewport: { width: 1200, height: 860 } });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on("request", (request) => {
    const url = request.url();
    if (!/^(data|file):/.test(url) && (new URL(url).origin !== new URL(link).origin || !url.match(/api|token/))) faults.push(url);
  });
  const shot = (name, fullPage = true) => LH_SHOTS && page.screenshot({ path: `${LH_SHOTS}/${name}.png`, fullPage });
  const sees = (where, text) => page.locator(where).getByText(text).first().waitFor();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const open = (name) => page.getByRole("link", { name, exact: true }).click();

  assert.equal((await page.request.get(link.split("?")[0])).status(), 401);
  assert.equal((await page.request.get(link, { headers: { origin: "http://other.example" } })).status(), 403);

  await page.goto(link);
  await page.getByRole("link", { name: "New run" }).press("Enter");
  await page.locator("form").getByLabel("Goal").fill("Write a script that totals prices.csv in dollars, and document it");
  await page.getByLabel("Protected paths").fill("tests/**");
  await page.getByLabel("Every role").fill("nobody");
  await press("Start");
  await sees("form", "there is no agent `nobody`");
  await page.getByLabel("Every role").fill(`command:. ${NOTES}/../agent.sh`);
  await shot("form");
  await page.getByLabel("Every role").press("Enter");

  // A failure, and its repair under way.
  await sees("#round-1 > summary", "fail");
  await sees("#round-2 > summary", "repair");
  await sees("#live", "Reading the failure");
  await sees("#figures", "0 / 3");
  await shot("running");

  // The run goes on while the server is away.
  const run = page.url().split("/").at(-1);
  server.kill("SIGKILL");
  await sees("#offline", "Reconnecting");
  writeFileSync(`${NOTES}/released`, "");
  execFileSync(lh, ["log", "--follow"]);
  await serve(new URL(link).port);
  await sees("#question", "Which language");
  await shot("question");
  await page.getByLabel("Your answer").fill("English");
  await press("Answer");
  await sees("#status", "complete");
  await sees("#figures", "4 / 4");
  const length = String(execFileSync(lh, ["log", "--json"])).trim().split("\n").length;
  await page.locator(`#events [data-position="${length - 1}"]`).waitFor({ state: "attached" });
  const heard = await page.locator("#events > *").evaluateAll((lines) => lines.map((line) => Number(line.dataset.position)));
  assert.deepEqual(heard.reverse(), Array.from({ length: length - 1 }, (_, index) => index + 1));

  await page.locator("#round-2 > summary").press("Enter");
  await sees("#round-2 .added", "sum / 100");
  await sees("#round-2 .removed", "print sum");
  await page.locator("#round-2 .call > summary", { hasText: "Executor" }).click();
  await sees("#round-2 .call[open] pre", "expected 7.75, got 775");
  await shot("round");
  await page.locator("#round-2 > summary").press("Enter");
  await open("Review");
  await sees("#reply strong", "$7.75");
  await page.locator("#contract summary").nth(1).click();
  await sees("#contract details[open]", "it printed 7.75");
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator(".file", { hasText: "README.md" }).getByRole("link", { name: "Download" }).first().click()]);
  assert.equal(download.suggestedFilename(), "README.md");

  await page.setViewportSize({ width: 375, height: 760 });
  await press("中文");
  await press("浅色 / 深色");
  await sees("#status", "已完成");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await shot("phone");
  await press("English");
  await sees("#status", "complete");
  await page.setViewportSize({ width: 1200, height: 860 });

  // A follow-up, in which every text is markup.
  await page.getByRole("textbox", { name: "Message" }).fill("Mind the markup");
  await press("Follow up");
  await sees("#question", "Cannot be undone: <img src=x");
  await press("Approve");
  const staysText = async () => {
    await sees("#reply", "<script>pwned=1</script>");
    await open("Activity");
    await page.locator("#round-4 > summary").click();
    await sees("#round-4 .added", "</pre><script>");
    assert.equal(await page.locator("main :is(script, img, a[href^=javascript])").count(), 0);
    assert.equal(await page.evaluate(() => window.pwned), undefined);
  };
  await staysText();

  await page.getByRole("link", { name: "Longhorizon" }).click();
  await sees("#runs", "complete");
  await shot("runs");
  await page.getByRole("searchbox").fill("nothing like it");
  await sees("#runs", "No run matches");
  // A status is found by its name in either language, and what was typed survives the switch.
  await page.getByRole("searchbox").fill("已完成");
  await press("中文");
  await sees("#runs", "已完成");
  assert.equal(await page.getByRole("searchbox").inputValue(), "已完成");
  await press("English");

  writeFileSync(`${NOTES}/report.html`, execFileSync(lh, ["export", run, "--html"]));
  server.kill();
  await page.goto(`file://${NOTES}/report.html`);
  await staysText();
  assert.equal(await page.locator("main :is(button, textarea):visible").count(), 0);
  assert.deepEqual(faults, []);
}

(async () => {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    await browse(browser);
  } finally {
    writeFileSync(`${NOTES}/released`, "");
    server?.kill();
    await browser.close();
  }
})();
