// Watches a job, and what is said of it once its run has been killed.

const { agent, start, visit } = require("./visit.cjs");

visit(async ({ go, sees }) => {
  await go("");
  const running = start("run", "Train it", "--id", "training", "--agent", agent);
  await sees("#runs .awaited", "Waiting for the job");
  await go("runs/training");
  await sees("#awaiting", "Waiting for the job");
  await sees("#round-1 > summary", "Job");
  await sees("#live", "epoch 1");

  running.kill("SIGKILL");
  await sees("#status", "interrupted");
  await sees("#awaiting", "This job was cut short");
  await sees("#reason", "crash or a kill");
});
