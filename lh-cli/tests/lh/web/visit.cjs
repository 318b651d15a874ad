// What the browser tests share: a server, a browser, and words for what a person does there.
// With LH_SHOTS set, `shot` saves screenshots in that folder.

const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const { writeFileSync } = require("node:fs");
const { chromium } = require("playwright-core");

const program = process.argv[2];
const { NOTES, LH_SHOTS } = process.env;
const agent = `command:. ${NOTES}/../agent.sh`;
const children = [];

function lh(...args) {
  const { stdout, stderr } = spawnSync(program, [...args, "--json"], { encoding: "utf8" });
  assert.ok(stdout, stderr);
  const lines = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return args[0] === "log" ? lines : lines[0];
}

function start(...args) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  return child;
}

async function serve(port = "0") {
  const server = start("web", "--no-open", "--port", port);
  const [link] = await once(server.stdout, "data");
  return { server, link: String(link).trim() };
}

function tabOf(page, link) {
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).click();
  return {
    page,
    press,
    go: (hash) => page.goto(`${link}#/${hash}`),
    follow: (name) => page.getByRole("link", { name, exact: true }).click(),
    fill: (label, text) => page.getByLabel(label).fill(text),
    unfold: (where) => page.locator(`${where} > summary`).first().click(),
    sees: (where, text) => page.locator(where).getByText(text).first().waitFor(),
    lacks: (where) => page.locator(where).first().waitFor({ state: "hidden" }),
    texts: (where) => page.locator(where).allTextContents(),
    shot: (name) =>
      LH_SHOTS && page.screenshot({ path: `${LH_SHOTS}/${name}.png`, fullPage: true }),
  };
}

// Plays `story`, and fails if it does or if any page throws.
async function visit(story) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    const { server, link } = await serve();
    const context = await browser.newContext({ viewport: { width: 1200, height: 860 } });
    const faults = [];
    context.setDefaultTimeout(60_000);
    context.on("weberror", (fault) => faults.push(fault.error()));
    context.on("dialog", (dialog) => dialog.accept(dialog.defaultValue()));
    const newTab = async () => tabOf(await context.newPage(), link);
    try {
      await story(await newTab(), { server, link, context, newTab });
    } catch (error) {
      console.error(faults, (await context.pages()[0].innerText("body")).slice(0, 3000));
      throw error;
    }
    assert.deepEqual(faults, []);
  } finally {
    writeFileSync(`${NOTES}/released`, "");
    for (const child of children) child.kill();
    await browser.close();
  }
}

module.exports = { NOTES, agent, lh, serve, start, visit };
