//! The planner and the executor, over scripted agents.

mod list;

use lh_backends::roles::{AgentExecutor, AgentPlanner};
use lh_core::testing::{Fixture, ScriptedAgent};
use lh_core::{
    Agent, Amendment, Claim, Contract, Decision, Episode, Error, ErrorKind, Executor, Planner,
    Requirement, Result, Role, Service, Source, Step, async_trait, read_json_reply,
};
use serde_json::{Value, json};

fn fixture() -> Fixture {
    Fixture::new("Port the parser").step(Step::new("Write the lexer").with_check("make lexer"))
}

fn planner(reply: impl ToString) -> AgentPlanner<ScriptedAgent> {
    AgentPlanner::new(ScriptedAgent::replying([reply.to_string()]))
}

async fn plan(reply: impl ToString) -> Result<Decision> {
    planner(reply).plan(&fixture().plan_context()).await
}

async fn contract(reply: impl ToString) -> Result<Contract> {
    planner(reply).contract(&fixture().plan_context_as(Role::Contract)).await
}

async fn call_thrice(planner: &impl Planner) {
    let fixture = fixture();
    planner.contract(&fixture.plan_context_as(Role::Contract)).await.unwrap();
    planner.plan(&fixture.plan_context()).await.unwrap();
    planner.reply(&fixture.plan_context_as(Role::Reply)).await.unwrap();
}

fn agreeable() -> ScriptedAgent {
    ScriptedAgent::new(|_| Ok(json!({"action": "done", "requirements": []}).to_string()))
}

#[tokio::test]
async fn reads_every_action() {
    let steps = vec![Step::new("a").with_check("true"), Step::new("b")];
    let added = Requirement::new("t").with_check("c");
    for (reply, decision) in [
        (
            json!({"action": "work", "steps": [{"instruction": "a", "check": "true"}, {"instruction": "b"}]}),
            Decision::Work(steps),
        ),
        (json!({"action": "done"}), Decision::Done),
        (json!({"action": "ask", "question": "Which?"}), Decision::Ask("Which?".to_owned())),
        (json!({"action": "blocked", "reason": "why"}), Decision::Blocked("why".to_owned())),
        (
            json!({"action": "amend", "reason": "why", "remove": [2], "add": [{"text": "t", "check": "c"}]}),
            Decision::Amend(Amendment::new("why").removing(2).adding(added)),
        ),
    ] {
        assert_eq!(plan(format!("Here it is:\n```json\n{reply}\n```")).await, Ok(decision));
    }
}

#[tokio::test]
async fn reads_a_steps_extras() {
    let reply = json!({"action": "work", "steps": [{
        "instruction": "a", "criteria": ["x", " ", "y"], "outside_effects": true,
        "service": {"command": "serve", "writes": ["*.log", ""], "ready": "ping"},
    }]});
    let service = Service::new("serve").writing("*.log").ready_when("ping");
    let step = Step::new("a").with_criterion("x").with_criterion("y").with_service(service);
    assert_eq!(plan(reply).await, Ok(Decision::step(step.with_outside_effects())));
}

#[tokio::test]
async fn unknown_null_and_blank_fields_count_as_absent() {
    for blank in [json!(null), json!(" "), json!([]), json!({"command": "", "writes": []})] {
        let step = json!({
            "instruction": "a", "mood": 1,
            "check": blank, "criteria": blank, "service": blank, "outside_effects": blank,
        });
        let reply = json!({
            "action": "work", "steps": [step], "thought": {"a": 1},
            "question": blank, "reason": blank, "remove": blank, "add": blank,
        });
        assert_eq!(plan(reply).await, Ok(Decision::step("a")), "{blank}");
    }
}

#[tokio::test]
async fn a_decision_that_lacks_its_substance_is_unreadable_and_says_why() {
    for (reply, words) in [
        ("", "no whole JSON object"),
        ("I am done", "no whole JSON object"),
        (r#"{"action": "finish"}"#, "unknown variant `finish`"),
        (r#"{"action": "work", "action": "done"}"#, "duplicate field"),
        (r#"{"steps": []}"#, "missing field `action`"),
        (r#"{"action": "work", "steps": []}"#, "needs \"steps\""),
        (r#"{"action": "work", "steps": [{"instruction": "", "check": "c"}]}"#, "\"instruction\""),
        (r#"{"action": "work", "steps": [{"instruction": "a", "check": 1}]}"#, "expected a string"),
        (r#"{"action": "ask", "question": " "}"#, "needs \"question\""),
        (r#"{"action": "blocked"}"#, "needs \"reason\""),
        (r#"{"action": "amend", "remove": [1]}"#, "needs \"reason\""),
    ] {
        let error = plan(reply).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unreadable);
        assert!(error.to_string().contains(words), "{reply}: {error}");
    }
}

#[tokio::test]
async fn a_contract_keeps_guesses_apart() {
    let reply = json!({"requirements": [
        {"text": "a", "check": "true", "assumed": false},
        {"text": "b", "check": "", "assumed": true},
    ]});
    let guess = Requirement::new("b").with_source(Source::Assumption);
    let expected = Contract::new([Requirement::new("a").with_check("true"), guess]);
    assert_eq!(contract(reply).await, Ok(expected.clone()));
    let quoted = json!({"requirements": [
        {"text": "a", "check": "true", "assumed": "false"},
        {"text": "b", "assumed": "true"},
    ]});
    assert_eq!(contract(quoted).await, Ok(expected));
    for reply in [json!({"action": "done"}), json!({"requirements": [{"text": " "}]})] {
        assert_eq!(contract(reply).await.unwrap_err().kind(), ErrorKind::Unreadable);
    }
}

#[tokio::test]
async fn an_empty_final_reply_is_an_error_and_an_empty_claim_is_not() {
    let fixture = fixture();
    let cx = fixture.plan_context_as(Role::Reply);
    assert_eq!(planner("Ported.\n").reply(&cx).await.as_deref(), Ok("Ported."));
    assert_eq!(planner(" \n").reply(&cx).await.unwrap_err().kind(), ErrorKind::Unreadable);
    let executor = AgentExecutor::new(ScriptedAgent::replying([""]));
    assert_eq!(executor.execute(&fixture.step_context()).await, Ok(Claim::new("")));
}

#[tokio::test]
async fn each_call_is_one_episode_of_its_instructions_and_the_brief() {
    let (agent, fixture) = (agreeable(), fixture());
    let planner = AgentPlanner::new(agent.clone())
        .with_contract_instructions("C")
        .with_plan_instructions("P")
        .with_reply_instructions("R");
    call_thrice(&planner).await;
    let executor = AgentExecutor::new(agent.clone()).with_instructions("E");
    executor.execute(&fixture.step_context()).await.unwrap();
    let brief = fixture.plan_context().brief().to_string();
    let step = "# Your step\n\nWrite the lexer\n- Checked by: `make lexer`\n";
    let seen = agent.seen().into_iter().map(|seen| (seen.role, seen.prompt, seen.schema.is_some()));
    let expected = [
        (Role::Contract, format!("C\n\n{brief}"), true),
        (Role::Planner, format!("P\n\n{brief}"), true),
        (Role::Reply, format!("R\n\n{brief}"), false),
        (Role::Executor, format!("E\n\n{brief}\n{step}"), false),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn schemas_are_plain_objects_that_require_only_the_deciding_field() {
    let agent = agreeable();
    call_thrice(&AgentPlanner::new(agent.clone())).await;
    let schemas: Vec<Value> = agent.seen().into_iter().filter_map(|seen| seen.schema).collect();
    let roots: Vec<_> =
        schemas.iter().map(|root| json!([root["type"], root["required"]])).collect();
    assert_eq!(roots, [json!(["object", ["requirements"]]), json!(["object", ["action"]])]);
    assert_eq!(schemas[1]["properties"]["steps"]["items"]["required"], json!(["instruction"]));
    assert!(!json!(schemas).to_string().contains("$ref"));
}

#[tokio::test]
async fn no_part_of_a_prompt_is_a_reply_yet_a_reply_after_it_is_read() {
    let agent = agreeable();
    call_thrice(&AgentPlanner::new(agent.clone())).await;
    for seen in agent.seen() {
        for (end, _) in seen.prompt.match_indices('}') {
            assert!(read_json_reply::<Value>(&seen.prompt[..=end]).is_err(), "{}", seen.prompt);
        }
        let echoed = format!("{} {}", seen.prompt, json!({"action": "done"}));
        assert_eq!(plan(echoed).await, Ok(Decision::Done));
    }
}

#[tokio::test]
async fn an_agents_error_and_its_respect_for_access_pass_through() {
    struct Confined;

    #[async_trait]
    impl Agent for Confined {
        async fn run(&self, _episode: &Episode<'_>) -> Result<String> {
            Err(Error::new(ErrorKind::Auth, "no key"))
        }

        fn respects_access(&self) -> bool {
            true
        }
    }

    let (fixture, error) = (fixture(), Error::new(ErrorKind::Auth, "no key"));
    let planner = AgentPlanner::new(Confined);
    assert_eq!(planner.plan(&fixture.plan_context()).await, Err(error.clone()));
    assert_eq!(AgentExecutor::new(Confined).execute(&fixture.step_context()).await, Err(error));
    assert!(planner.respects_access());
    assert!(!AgentPlanner::new(agreeable()).respects_access());
}
