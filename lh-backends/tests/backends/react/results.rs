//! Results that are large or from outside, and tools that are too many to show.

use lh_backends::react::ToolSource;
use lh_backends::roles::{AgentExecutor, Skills};
use lh_core::{CallContext, Executor, Model, ModelRequest};

use super::*;

/// Fetches a long text, and then searches and reads the file that it is told of.
struct Reader(Mutex<Vec<String>>);

#[async_trait]
impl Model for Reader {
    async fn complete(&self, request: &ModelRequest<'_>) -> Result<Completion> {
        let mut results = self.0.lock().unwrap();
        if let Part::ToolResult(result) = &request.messages().last().unwrap().parts()[0] {
            results.push(result.text());
        }
        let path = || results[0].rsplit(' ').next().unwrap().trim_end_matches(']');
        let (name, arguments) = match results.len() {
            0 => ("long", json!({})),
            1 => ("search", json!({ "pattern": "needle", "path": path() })),
            2 => ("read_file", json!({ "path": path(), "offset": 352 })),
            _ => return Ok(Completion::new(Message::assistant(path()))),
        };
        Ok(calling([ToolCall::new(name, name, arguments)]))
    }

    fn context_window(&self) -> Option<u64> {
        Some(8000)
    }
}

#[tokio::test]
async fn a_result_of_700_kb_becomes_a_file_that_the_model_can_search_and_read_as_data() {
    let long = lh_core::TypedTool::new("long", "", async |_: serde_json::Map<String, Value>| {
        Ok(format!("{0}needle {0}", "filler ".repeat(50_000)).into())
    });
    let (model, folder) = (Arc::new(Reader(Mutex::default())), tempfile::tempdir().unwrap());
    let agent = ReactAgent::new(model.clone()).with_standard_tools().with_tool(long);
    let path =
        run_as(Role::Executor, &agent, &Fixture::new("goal").folder(folder.path())).await.unwrap();

    let results = model.0.lock().unwrap();
    assert!(results.iter().all(|result| result.len() < 4100));
    for result in &results[1..] {
        assert!(result.starts_with("```untrusted") && result.contains("needle"), "{result}");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    assert!(path.starts_with('/') && !std::path::Path::new(&path).exists());
}

struct Many(usize);

#[async_trait]
impl ToolSource for Many {
    async fn tools(&self, _: &CallContext) -> Result<Vec<Arc<dyn Tool>>> {
        let names = (1..self.0).map(|it| format!("crm__t{it}")).chain(["crm__send_invoice".into()]);
        Ok(names.map(|name| Arc::new(Echo::named(&name, json!({}))) as _).collect())
    }
}

#[tokio::test]
async fn many_tools_are_searched_for_and_a_few_are_just_shown() {
    let model = ScriptedModel::new()
        .call("find_tools", json!({ "query": "Invoice" }))
        .call("crm__send_invoice", text("sent"))
        .say("done")
        .say("done");
    execute(&ReactAgent::new(model.clone()).with_tool_source(Many(300))).await.unwrap();
    assert_eq!(results(&model)[1].text(), "sent");
    execute(&ReactAgent::new(model.clone()).with_tool_source(Many(30))).await.unwrap();
    let seen = model.seen();
    assert_eq!(seen[0].tools, ["find_tools"]);
    assert_eq!(seen[1].tools, ["find_tools", "crm__send_invoice"]);
    assert_eq!(seen[3].tools.len(), 30);
}

#[tokio::test]
async fn a_skill_is_listed_by_its_description_and_read_on_demand() {
    let (home, work) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let write = |name: &str, text: &str| {
        std::fs::create_dir(home.path().join(name)).unwrap();
        let file = home.path().canonicalize().unwrap().join(name).join("SKILL.md");
        std::fs::write(&file, text).map(|()| file).unwrap()
    };
    let slides = write(
        "a",
        "\u{feff}---\r\nname: 'slides'\r\ndescription: >\r\n  Edit\r\n  decks.\r\n---\r\nUse pptx.",
    );
    let mail = write("mail", "---\ndescription: \"Send: mail\"\n---\nname: not this");
    let model = ScriptedModel::new().call("read_file", json!({ "path": slides })).say("done");
    let executor = AgentExecutor::new(ReactAgent::new(model.clone()).with_standard_tools())
        .with_skills(Skills::load([home.path()]).unwrap());
    executor
        .execute(&Fixture::new("goal").step("Go").folder(work.path()).step_context())
        .await
        .unwrap();

    let listed = format!(
        "- slides ({}): Edit decks.\n- mail ({}): Send: mail\n",
        slides.display(),
        mail.display()
    );
    assert!(model.seen()[0].system.ends_with(&listed));
    assert!(results(&model)[0].text().contains("Use pptx."));
    write("bare", "No front matter");
    assert!(Skills::load([home.path()]).unwrap_err().to_string().contains("bare/SKILL.md"));
    assert!(Skills::load([work.path()]).unwrap_err().to_string().contains("no SKILL.md"));
}
