//! A verifier of your own: the agent works until it passes. The model here is scripted.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["testing"] }
//! serde_json = "1"
//! tempfile = "3"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use longhorizon::local::Local;
use longhorizon::react::ReactAgent;
use longhorizon::testing::ScriptedModel;
use longhorizon::{Home, Preset, Report, Result, Verdict, Verifier, VerifyContext, async_trait};
use serde_json::{Value, json};

struct UnprivilegedPort;

#[async_trait]
impl Verifier for UnprivilegedPort {
    async fn verify(&self, cx: &VerifyContext<'_>) -> Result<Verdict> {
        let text = std::fs::read_to_string(cx.folder()?.join("server.json"))?;
        Ok(match serde_json::from_str::<Value>(&text)?["port"].as_u64() {
            Some(port @ 1024..=65535) => Verdict::pass(format!("the port is {port}")),
            _ => Verdict::fail("server.json needs a port from 1024 to 65535"),
        })
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let report = run().await?;
    println!("With a scripted model: {} after {} rounds", report.status(), report.rounds());
    Ok(())
}

pub(crate) async fn run() -> Result<Report> {
    let write = |port: u16| json!({ "path": "server.json", "content": json!({ "port": port }).to_string() });
    let model = ScriptedModel::new()
        .call("write_file", write(80))
        .say("Done.")
        .call("write_file", write(8080))
        .say("Done.");

    let (folder, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let builder = Preset::Retry
        .builder(ReactAgent::new(model).with_standard_tools())
        .verifier(UnprivilegedPort);
    let harness =
        Home::at(state.path())?.equip(builder, folder.path(), Local::new()).await?.build();
    harness.run("Write server.json, with a port that needs no root").await
}
