// Times a page from its link to what a reader came for. The benchmark `workbench` runs it.

const { chromium } = require("playwright-core");

const [link, story] = process.argv.slice(2);

async function main() {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  const page = await browser.newPage();
  const began = performance.now();
  const times = [];
  async function reach(name, selector) {
    // Playwright's own waits look ever more seldom, which would add to the time.
    await page.waitForFunction((wanted) => document.querySelector(wanted)?.offsetHeight, selector);
    times.push(`${name} at ${Math.round(performance.now() - began)} ms`);
  }
  const open = (selector) => page.evaluate((it) => document.querySelector(it).click(), selector);

  await page.goto(link);
  if (story === "rounds") {
    await reach("the latest round", "#round-5000");
  } else {
    await reach("the run", "#round-1");
    await open("#round-1 > summary");
    await reach("the round", "#round-1 .file");
    await open("#round-1 .file > summary");
    await reach("the file's lines", "#round-1 .added");
  }
  console.log(`  ${times.join(", ")}`);
  await browser.close();
}

main();
