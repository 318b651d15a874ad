//! The JSON that roles answer with, and the diffs that the integrity checks read.

use longhorizon::roles::AgentPlanner;
use longhorizon::testing::{Fixture, ScriptedAgent};
use longhorizon::verify::{Auditor, integrity};
use longhorizon::{Planner, Role, Verifier};

use crate::damage::{alone, withstands};

fn saying(reply: &[u8]) -> ScriptedAgent {
    let reply = String::from_utf8_lossy(reply).into_owned();
    ScriptedAgent::new(move |_| Ok(reply.clone()))
}

#[test]
fn decisions() {
    let work = r#"I first thought {"action":"done"}, but:
```json
{"action":"work","steps":[
{"instruction":"Serve it","check":"true","criteria":["It answers"],"files":["src/**"]},
{"instruction":"Try it","service":{"command":"serve","writes":["*.db"],"ready":"true"}}]}
```"#;
    let amend = r#"{"action":"amend","reason":"Wrong","remove":[1,2],"add":[{"text":"Right"}]}"#;
    alone(|runtime| {
        for sample in [work, amend] {
            withstands(500, sample, |reply| {
                let (planner, fixture) = (AgentPlanner::new(saying(reply)), Fixture::new("goal"));
                runtime.block_on(planner.plan(&fixture.plan_context())).is_ok()
            });
        }
    });
}

#[test]
fn contracts() {
    let sample = r#"{"requirements":[
{"text":"It builds","check":"make"},
{"text":"It is quick","assumed":true}]}"#;
    alone(|runtime| {
        withstands(500, sample, |reply| {
            let (planner, fixture) = (AgentPlanner::new(saying(reply)), Fixture::new("goal"));
            runtime.block_on(planner.contract(&fixture.plan_context_as(Role::Contract))).is_ok()
        });
    });
}

#[test]
fn verdicts() {
    let sample = r#"{"verdict":"fail","evidence":"It printed 3","defects":[
{"kind":"unfinished","text":"No test","blocking":true},
"The name is wrong"]}"#;
    alone(|runtime| {
        withstands(500, sample, |reply| {
            let (auditor, fixture) = (Auditor::new(saying(reply)), Fixture::new("goal"));
            runtime.block_on(auditor.verify(&fixture.verify_context())).is_ok()
        });
    });
}

#[test]
fn diffs() {
    let sample = r#"--- a/tests/sum.rs
+++ b/tests/sum.rs
@@ -1,5 +1,6 @@
 #[test]
+#[ignore = "later"]
 fn adds() { /* 'a' */
-    assert_eq!(sum(1, 2), 3, r"wrong");
+    todo!("sum")
 }
"#;
    alone(|_| {
        withstands(500, sample, |diff| !integrity::scan(&String::from_utf8_lossy(diff)).is_empty());
    });
}
