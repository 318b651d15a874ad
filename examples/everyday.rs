//! The case from the OneDayAgent paper: research a topic, then edit a slide deck. The editing
//! subtask crashes, the goal verdict finds the deck missing, and a repair builds it from what the
//! research saved.
//!
//! The model is scripted, and the pages are served on loopback. The tools, the files and the
//! ledger are real. It needs `python3` with python-pptx.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["documents", "testing", "web"] }
//! serde_json = "1"
//! tempfile = "3"
//! tokio = { version = "1", features = ["full"] }
//! ```

use longhorizon::local::Local;
use longhorizon::react::ReactAgent;
use longhorizon::testing::ScriptedModel;
use longhorizon::tools::web::{Download, Fetch, Searxng, WebAccess, WebSearch};
use longhorizon::tools::{ReadDocument, ViewImage};
use longhorizon::{Error, Goal, Home, Preset, Report, Result};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const GOAL: &str = "Research the language of flowers and find a picture. In the attached deck, drop \
    the slide on etymology and add a conclusion. Save it as final.pptx.";
const PAGE: &str = "<h1>Floriography</h1><p>In Victorian times, a red rose meant love.";
const PICTURE: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\0\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
const WRITE_DECK: &str = "import pptx, sys
deck = pptx.Presentation()
for title in ['Flowers', 'Etymology', 'Colours']:
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
deck.save(sys.argv[1])";
const EDIT_DECK: &str = "import pptx, sys
deck = pptx.Presentation(sys.argv[1])
slide = deck.slides.add_slide(deck.slide_layouts[1])
slide.shapes.title.text = 'Conclusion'
slide.placeholders[1].text = open('notes.md').read()
slide.shapes.add_picture('rose.gif', 0, 0)
deck.slides._sldIdLst.remove(deck.slides._sldIdLst[1])
deck.save('final.pptx')";

#[tokio::main]
async fn main() -> Result<()> {
    let (report, _) = run().await?;
    println!("With a scripted model: {} after {} rounds", report.status(), report.rounds());
    println!("{}", report.reply());
    Ok(())
}

pub(crate) async fn run() -> Result<(Report, ScriptedModel)> {
    let (state, work, given) = (tempfile::tempdir()?, tempfile::tempdir()?, tempfile::tempdir()?);
    let deck = given.path().join("flowers.pptx");
    if !std::process::Command::new("python3")
        .args(["-c", WRITE_DECK])
        .arg(&deck)
        .status()?
        .success()
    {
        return Err(Error::invalid("this example needs python-pptx: pip install python-pptx"));
    }
    let hits = json!({ "results": [{ "title": "Floriography", "url": "/flowers" }] }).to_string();
    let host = serve(vec![
        ("/search", "application/json", hits.into()),
        ("/flowers", "text/html", PAGE.into()),
        ("/rose.gif", "image/gif", PICTURE.into()),
    ])
    .await?;

    let model = script(&host, &deck.display().to_string());
    let access = WebAccess::new().allowing(&host);
    let agent = ReactAgent::new(model.clone())
        .with_standard_tools()
        .with_tool(WebSearch::new(Searxng::new(&format!("http://{host}"))?))
        .with_tool(Fetch::new(access.clone()))
        .with_tool(Download::new(access))
        .with_tool(ReadDocument::new())
        .with_tool(ViewImage::new());
    let builder = Preset::Decompose.builder(agent);
    let harness = Home::at(state.path())?.equip(builder, work.path(), Local::new()).await?.build();
    Ok((harness.run(Goal::new(GOAL).attach(deck)).await?, model))
}

fn script(host: &str, deck: &str) -> ScriptedModel {
    let subtasks = json!({ "action": "work", "steps": [
        { "instruction": "Research the topic. Save notes.md and a picture." },
        { "instruction": "Edit the deck, and save it as final.pptx." },
    ] });
    let defect = json!({ "kind": "unfinished", "blocking": true, "text": "final.pptx is missing" });
    let met = json!({ "number": 1, "verdict": "pass", "evidence": "Slide 3 is the conclusion." });
    ScriptedModel::new()
        .say(r#"{"requirements":[{"text":"final.pptx has a conclusion, and no etymology"}]}"#)
        .say(subtasks.to_string())
        // The research succeeds.
        .call("web_search", json!({ "query": "language of flowers" }))
        .call("fetch", json!({ "url": format!("http://{host}/flowers") }))
        .call("download", json!({ "url": format!("http://{host}/rose.gif"), "path": "rose.gif" }))
        .call("view_image", json!({ "path": "rose.gif" }))
        .call("write_file", json!({ "path": "notes.md", "content": "A red rose means love." }))
        .say("Saved notes.md and rose.gif.")
        // The editing crashes, and the synthesis says so.
        .call("read_document", json!({ "path": deck }))
        .then(Err(Error::other("the episode crashed")))
        .say("The research is in notes.md. Editing the deck failed, so there is no deck.")
        // The first verdict.
        .call("read_document", json!({ "path": "final.pptx" }))
        .say(json!({ "verdict": "fail", "evidence": "No deck.", "defects": [defect] }).to_string())
        // The repair, and the second verdict.
        .call(
            "shell",
            json!({ "command": format!("python3 - '{deck}' <<'END'\n{EDIT_DECK}\nEND") }),
        )
        .say("The deck is final.pptx, with a conclusion from notes.md and the picture.")
        .call("read_document", json!({ "path": "final.pptx" }))
        .say(
            json!({ "verdict": "pass", "evidence": "I read the deck.", "requirements": [met] })
                .to_string(),
        )
}

/// Serves each path with its media type and body, and gives the server's address.
pub(crate) async fn serve(pages: Vec<(&'static str, &'static str, Vec<u8>)>) -> Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let host = listener.local_addr()?.to_string();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut request = Vec::with_capacity(4096);
            let _ = socket.read_buf(&mut request).await;
            let is_asked = |path: &str| request.starts_with(format!("GET {path}").as_bytes());
            if let Some((_, kind, body)) = pages.iter().find(|(path, ..)| is_asked(path)) {
                let head = format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\n\r\n");
                let _ = socket.write_all(&[head.as_bytes(), body].concat()).await;
            }
        }
    });
    Ok(host)
}
