// Approves, pauses, stops and dismisses, with ten tabs open.

const assert = require("node:assert/strict");
const { existsSync } = require("node:fs");
const { agent, lh, serve, start, visit } = require("./visit.cjs");

visit(async (tab, { server, link, context, newTab }) => {
  const { page, go, sees, lacks, press } = tab;
  const notified = [];
  await context.grantPermissions(["notifications"]);
  await context.exposeFunction("noteNotification", (text) => notified.push(text));
  await context.addInitScript(() => {
    window.Notification = class extends Notification {
      constructor(title, options) {
        super(title, options);
        window.noteNotification(`${title}: ${options.body}`);
      }
    };
  });
  const hears = async (text) => {
    for (let tries = 0; !notified.includes(text); tries++) {
      assert.ok(tries < 600, `${text} is not in ${notified}`);
      await page.waitForTimeout(100);
    }
  };

  await go("");
  const watching = page.waitForResponse(/api\/runs$/);
  await press("Notify me");
  await watching;
  const { run: asking } = lh("run", "Send the mail", "--agent", agent);
  await hears("The run needs you: Send the mail");

  // Another run takes the folder.
  start("run", "Hold the folder", "--id", "holder", "--preset", "direct", "--agent", agent);
  await sees("#runs", "running");
  const others = [];
  for (let count = 0; count < 9; count++) {
    const other = await newTab();
    await other.go("runs/holder");
    await other.sees("#live", "Executor");
    others.push(other);
  }

  await go(`runs/${asking}`);
  await press("Approve");
  await sees("#question [role=alert]", "holder");
  await page.reload();
  await sees("#question", "Approve this?");
  await lacks("#queued");

  // A pause waits for the call, and every tab says so. Stop does not wait.
  await others[0].press("Pause");
  await others[8].sees("#halting", "waits for the call under way");
  await others[4].press("Stop");
  for (const other of others) await other.sees("#status", "interrupted");
  await others[0].lacks("#halting");
  await hears("A run has ended: interrupted: Hold the folder");
  assert.equal(notified.filter((text) => text.includes("Hold the folder")).length, 1);
  for (const other of others) await other.page.close();

  // The yes that failed was not kept, so this ends the run with nothing sent.
  await press("Dismiss");
  await sees("#status", "interrupted");
  assert.ok(!existsSync("sent"));

  // An answer from elsewhere is shown as stored, and is not asked for again.
  lh("answer", asking, "yes");
  await sees("#queued", "Stored, and acted on when the run resumes: “yes”");
  await lacks("#question");
  await press("Resume now");
  await sees("#status", "complete");
  assert.ok(existsSync("sent"));

  await go("");
  await sees("#runs", "Hold the folder");
  server.kill();
  await sees("#offline", "cannot be reached");
  await serve(new URL(link).port);
  await lacks("#offline");
});
