//! Scripts that executors save as tools, for later steps and runs.
//!
//! Wrap an executor in [`ToolMaker`], or switch on [`Settings::make_tools`](crate::Settings::make_tools).
//! A tool is only files in the step's `$TMPDIR`, so it serves every backend, and runs as any other
//! command of the executor does.

mod bench;
mod shelf;

use bench::Bench;
pub use shelf::{MadeTool, ToolShelf, ToolStanding};

use crate::{Claim, Executor, Result, StepContext, async_trait, untrusted};

/// Offers an executor the tools that have been made, and takes those that it makes.
///
/// A tool is offered once its test and the step that made it have passed. Its test is run again
/// before each step. It is retired when that fails, or after 20 steps in a row that did not use it.
#[derive(Clone, Debug)]
pub struct ToolMaker<E> {
    executor: E,
    shelf: ToolShelf,
}

impl<E: Executor> ToolMaker<E> {
    /// Wraps an executor.
    pub fn new(executor: E, shelf: ToolShelf) -> Self {
        Self { executor, shelf }
    }

    /// Puts out each tool whose test still passes, and gives them.
    async fn put_out(&self, cx: &StepContext<'_>, bench: &Bench<'_>) -> Result<Vec<MadeTool>> {
        let mut offered = Vec::new();
        for tool in self.shelf.ready_for(cx.run(), cx.round()).await? {
            match bench.fault_of(&tool).await? {
                None => {
                    bench.put_out(&tool).await?;
                    offered.push(tool);
                }
                Some(fault) => {
                    cx.note(&format!("The tool `{}` is retired: {fault}", tool.name));
                    self.shelf.retire(cx.run(), &tool, &fault)?;
                }
            }
        }
        Ok(offered)
    }

    async fn take_back(
        &self,
        cx: &StepContext<'_>,
        bench: &Bench<'_>,
        offered: &[MadeTool],
    ) -> Result<()> {
        self.shelf.count_step(cx.run(), offered, &bench.used().await?)?;
        if !may_make_tools(cx) {
            return Ok(());
        }
        for name in bench.new_names().await? {
            let tool = match bench.read(&name).await {
                Ok(tool) => tool,
                Err(error) => {
                    cx.note_for_roles(&format!("The tool `{name}` was not saved: {error}"));
                    continue;
                }
            };
            match bench.fault_of_new(&tool).await? {
                Some(fault) => {
                    cx.note_for_roles(&format!("The tool `{name}` was not saved: {fault}"))
                }
                None => {
                    cx.note(&format!(
                        "The tool `{name}` passed its test, and awaits the step's verdict."
                    ));
                    self.shelf.add(cx.run(), tool)?;
                }
            }
        }
        Ok(())
    }
}

#[async_trait]
impl<E: Executor> Executor for ToolMaker<E> {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let prepared = async {
            let bench = Bench::clear(cx).await?;
            let offered = self.put_out(cx, &bench).await?;
            Ok::<_, crate::Error>((bench, offered))
        };
        let (bench, offered) = match prepared.await {
            Ok(prepared) => prepared,
            Err(error) => {
                // Work goes on without them.
                cx.note(&format!("No tools are offered: {error}"));
                return self.executor.execute(cx).await;
            }
        };
        let mut brief = cx.brief().clone();
        if !offered.is_empty() {
            brief = brief.with_notice(listing(&bench, &offered));
        }
        if may_make_tools(cx) {
            brief =
                brief.with_notice(include_str!("making.md").trim().replace("{new}", &bench.new));
        }
        let claim = self.executor.execute(&cx.with_brief(&brief)).await;
        if let Err(error) = self.take_back(cx, &bench, &offered).await {
            cx.note(&format!("The step's tools were not kept: {error}"));
        }
        claim
    }
}

/// A round's verdict says nothing of a branch whose work was not kept.
fn may_make_tools(cx: &StepContext<'_>) -> bool {
    cx.original_folder().is_none()
}

fn listing(bench: &Bench<'_>, offered: &[MadeTool]) -> String {
    let line = |tool: &MadeTool| format!("{}/{}: {}", bench.ready, tool.name, tool.description);
    let lines: Vec<String> = offered.iter().map(line).collect();
    format!(
        "Earlier steps made these tools, and their tests pass. Run one by its path if it fits your step. It is gone afterwards, so leave nothing that needs it.\n{}",
        untrusted(&lines.join("\n"))
    )
}
