// Opens what is too large to show at once, and gets to the end of it.

const assert = require("node:assert/strict");
const { agent, lh, visit } = require("./visit.cjs");

visit(async ({ page, go, sees, press, follow, unfold }) => {
  const check = "printf '\\033[31mred\\033[0m words'";
  const { run } = lh("run", "Write a lot", "--agent", agent, "--check", check);
  const fetched = [];
  page.on("request", (request) => fetched.push(request.url()));
  async function showAll(within) {
    const more = within.getByRole("button", { name: "Show more" }).first();
    while (await more.isVisible()) {
      const [before] = await more.allTextContents();
      await more.click();
      await within.getByRole("button", { name: before }).waitFor({ state: "hidden" });
    }
  }

  await go("");
  await sees("#runs", "Idle 324.");
  await showAll(page);
  await sees("#runs", "Idle 1.");
  assert.equal(await page.locator("#runs a").count(), 325);

  await go(`runs/${run}`);
  await sees("#changes", "Changed files: 705");
  await showAll(page.locator("#changes"));
  await page.getByText("many/802").click();
  await sees("#changes .file[open] .added", "+802");
  const link = page.locator("#changes .file", { hasText: "[link]" });
  await link.getByText("+big.txt").waitFor();
  assert.equal(await link.getByRole("link", { name: "Download" }).count(), 0);

  await unfold("#contract .requirement");
  await sees("#contract .detail", "The very end");
  assert.equal(await page.getByText("needle").count(), 0);
  await press("Show the whole text", page.locator("#contract"));
  await sees("#contract .detail", "5000 needle 1 2");

  await follow("Activity");
  await unfold("#round-1");
  await sees("#round-1 .file", "big.txt");
  assert.ok(!fetched.some((url) => url.includes("big.txt")));
  const big = page.locator("#round-1 .file").first();
  await big.locator("summary").click();
  await big.getByText("+Line 999 of").waitFor();
  await press("Show more (149001 left)", big);
  await big.getByText("+Line 1999 of").waitFor();

  await unfold("#round-1 .check");
  await sees("#round-1 .check pre", "red words");
});
