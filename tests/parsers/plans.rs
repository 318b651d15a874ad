//! Plan files.

use longhorizon::{Result, Workflow};

use crate::damage::{alone, within_bounds, withstands};

const CHECKLIST: &str = "# Plan\n\n- [x] Read \"it\"\n- [ ] Port\n  1. [ ] The `[ ]` lexer\n  2. [ ] The parser\n\n```\n- [ ] 3\n```\n";
const TABLES: &str = r#"check = ["make test"]

[[step]]
name = "lexer"
instruction = "Port the lexer"
files = ["src/lexer/**"]

[[step]]
name = "format"
command = "make format"
needs = ["lexer"]
milestone = true
"#;

fn read(name: &str, plan: &[u8]) -> Result<Workflow> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), plan)?;
    Workflow::read(folder.path().join(name))
}

#[test]
fn plans() {
    for (name, sample) in [("plan.md", CHECKLIST), ("plan.toml", TABLES)] {
        alone(|_| withstands(500, sample, |plan| read(name, plan).is_ok()));
    }
}

#[test]
fn a_long_or_deep_heading_is_not_copied_whole_into_each_step() {
    let long = format!("- {}\n{}", "word ".repeat(20_000), "  - [ ] Go\n".repeat(1000));
    let step = format!("{}- [ ] Go\n", "  ".repeat(50));
    let deep = format!("{}{}\n{}", "- ".repeat(50), "word ".repeat(2000), step.repeat(1000));
    alone(|_| {
        for plan in [long, deep] {
            let workflow = within_bounds(plan.len(), || read("plan.md", plan.as_bytes())).unwrap();
            assert_eq!(workflow.steps().len(), 1000);
        }
    });
}
