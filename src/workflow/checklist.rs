//! A plan in Markdown: each unticked item is a step.

use super::background::{Outline, is_task_heading};
use super::markdown::{Document, Item};
use super::needs::{self, Listed};
use super::{BoxKey, MAX_STEPS, Workflow, step_name, task_name};
use crate::toml_text::Problem;
use crate::{BacklogTask, Step, excerpt};

/// Each step repeats the items that it lies in, so only this much of them.
const MAX_HEADINGS: usize = 6;
const MAX_HEADING_BYTES: usize = 2000;

pub(super) fn read(text: &str) -> Result<Workflow, Problem> {
    let document = Document::parse(text);
    let mut items = Vec::new();
    let mut boxes = Vec::new();
    for (item, key) in document.items.iter().zip(document.keys()) {
        let (true, Some((line, repeat))) = (item.is_step(), key) else { continue };
        if line.is_empty() || items.len() == MAX_STEPS {
            let fault = format!("a plan has up to {MAX_STEPS} steps, and none may be empty");
            return Err(Problem::at(text, Some(item.whole.start), fault));
        }
        items.push(item);
        boxes.push(BoxKey { line: line.to_owned(), repeat });
    }
    if let Some(at) = document.mistyped_box() {
        let fault =
            "this looks like a step and is none: write `- [ ] What to do`, with those spaces";
        return Err(Problem::at(text, Some(at), fault.to_owned()));
    }
    if items.is_empty() {
        let cause = if document.items.iter().any(|item| item.checkbox.is_some()) {
            "the plan has no steps: every item is ticked"
        } else {
            "the plan has no steps: write each as `- [ ] What to do`, outside any code block"
        };
        return Err(Problem::at(text, Some(0), cause.to_owned()));
    }

    let listed = items.iter().map(|item| Listed {
        text: document.own_text(item),
        section: item.section,
        is_part_of_task: is_task_heading(document.slice(&document.sections[item.section].heading)),
        is_optional: item.is_optional,
        is_failing_test: asks_for_failing_test(document.own_text(item)),
    });
    let orders = needs::work_out(&listed.collect::<Vec<_>>());
    let mut steps = Vec::new();
    let mut tasks = Vec::new();
    for (index, (item, order)) in items.iter().zip(orders).enumerate() {
        let step = step_of(&document, item).named(step_name(index));
        let task = BacklogTask::new(step_name(index), task_name(&step)).needing(order.needs);
        steps.push(if order.is_alongside { step.alongside_previous() } else { step });
        tasks.push(if item.is_optional { task.optional() } else { task });
    }
    Ok(Workflow {
        steps,
        tasks,
        boxes,
        outline: Outline::of(&document, &items),
        ..Workflow::default()
    })
}

fn step_of(document: &Document<'_>, item: &Item) -> Step {
    let own = document.own_text(item);
    let mut instruction = own.to_owned();
    let around: Vec<&Item> = document.around(item).take(MAX_HEADINGS).collect();
    for outer in around.into_iter().rev() {
        let heading = document.own_text(outer).trim_start_matches(['-', '*', ' ']);
        instruction += &format!("\n(Part of: {})", excerpt(heading, MAX_HEADING_BYTES));
    }
    let step = Step::new(instruction);
    if asks_for_failing_test(own) { step.expecting_failure() } else { step }
}

/// Whether an item says to write a test that does not pass yet. A wrong guess costs little, since
/// the checks must pass by the end anyway.
fn asks_for_failing_test(item: &str) -> bool {
    const OUTRIGHT: [&str; 4] = ["expected to fail", "expects failure", "(red)", "预期失败"];
    const TESTS: [&str; 3] = ["test", "spec", "测试"];
    const WRITING: [&str; 6] = ["write", "add", "create", "写", "添加", "新增"];
    const MENDING: [&str; 5] = ["fix", "pass", "green", "修复", "通过"];

    let item = item.to_lowercase();
    let has_any = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    // It may as well be a wrong password that should fail.
    let is_test_to_fail = has_any(&item, &["should fail", "must fail"]) && has_any(&item, &TESTS);
    if has_any(&item, &OUTRIGHT) || is_test_to_fail {
        return true;
    }
    let Some(at) = item.find("fail").or_else(|| item.find("失败")) else { return false };
    let before = &item[..at];
    has_any(&item, &TESTS) && has_any(before, &WRITING) && !has_any(before, &MENDING)
}
