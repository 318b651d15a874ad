//! Hosts that are killed, or short of descriptors. Each test starts itself again, to be that host.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use reqwest::{Client, Method};
use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::examples::service;

#[path = "../../../benches/support/crowd.rs"]
mod crowd;

const ROLE: &str = "LH_TEST_HOST";

fn again(test: &str, role: &str) -> std::process::Command {
    let mut command = std::process::Command::new("/bin/sh");
    command
        .args(["-c", r#"ulimit -n 1024 && exec "$0" "$@""#])
        .arg(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("hosts::processes::{test}"), "--nocapture"]);
    command.env_clear().env("PATH", "/usr/bin:/bin").env(ROLE, role);
    command
}

#[tokio::test(flavor = "multi_thread")]
async fn under_1024_descriptors_250_runs_are_held_and_later_starts_are_refused() {
    if std::env::var(ROLE).is_ok() {
        let tally = crowd::run().await.unwrap();
        return assert!(
            tally.held >= 250 && tally.refused > 0 && tally.completed == tally.held,
            "{tally:?}"
        );
    }
    let output = again("under_1024_descriptors_250_runs_are_held_and_later_starts_are_refused", "")
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

struct Host {
    child: Child,
    address: String,
    client: Client,
}

impl Host {
    fn start(folder: &Path, thinking_seconds: u32) -> Self {
        let mut command = again(
            "the_service_finishes_each_run_once_through_sigterm_and_sigkill",
            &thinking_seconds.to_string(),
        );
        let mut child = command.current_dir(folder).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let address =
            lines.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned())).unwrap();
        Self {
            child,
            address,
            client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    async fn ask(&self, method: Method, path: &str, body: &str) -> (u16, String) {
        let request = self.client.request(method, format!("http://{}/{path}", self.address));
        let response = request.body(body.to_owned()).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_service_finishes_each_run_once_through_sigterm_and_sigkill() {
    if let Ok(seconds) = std::env::var(ROLE) {
        return service::serve(".".as_ref(), Duration::from_secs(seconds.parse().unwrap()))
            .await
            .unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let store = Home::at(folder.path().join("home")).unwrap().store().await.unwrap();
    let count = async |status: Option<Status>| {
        store.list().await.unwrap().iter().filter(|it| it.status() == status).count()
    };
    let path = |number: usize| format!("tenant{}/runs/{number}", number % 5);

    let mut host = Host::start(folder.path(), 3600);
    for number in 0..=201 {
        assert_eq!(host.ask(Method::PUT, &path(number), &"word ".repeat(number)).await.0, 202);
    }
    assert_eq!(host.ask(Method::PUT, &path(1), "word ").await.0, 202);
    assert_eq!(host.ask(Method::PUT, &path(1), "other words").await.0, 400);
    assert!(host.ask(Method::DELETE, &path(0), "").await.1.contains("interrupted"));
    assert_eq!(count(None).await, 201);
    kill_process(Pid::from_child(&host.child), Signal::TERM).unwrap();
    assert!(host.child.wait().unwrap().success());
    assert_eq!(count(Some(Status::Suspended)).await, 201);

    let host = Host::start(folder.path(), 3600);
    assert!(host.ask(Method::DELETE, &path(201), "").await.1.contains("interrupted"));
    assert_eq!(count(None).await, 200);
    drop(host);

    let host = Host::start(folder.path(), 0);
    for number in 1..=200 {
        let (_, events) = host.ask(Method::GET, &format!("{}/events", path(number)), "").await;
        let updates = events.lines().filter_map(|line| line.strip_prefix("data: "));
        let mut endings = Vec::new();
        for update in updates.map(|json| serde_json::from_str(json).unwrap()) {
            if let Update::Recorded(record) = update
                && let Event::Ended { status, .. } = record.event()
            {
                endings.push(*status);
            }
        }
        assert_eq!(endings, [Status::Suspended, Status::Complete], "{events}");
        let (_, report) = host.ask(Method::GET, &path(number), "").await;
        assert!(report.contains(&format!(r#""count":{{"words":{number}}}"#)), "{report}");
    }
    assert_eq!(
        (count(Some(Status::Complete)).await, count(Some(Status::Interrupted)).await),
        (200, 2)
    );
    let (_, listed) = host.ask(Method::GET, "tenant3/runs", "").await;
    assert_eq!((listed.matches("tenant3_").count(), listed.matches("tenant").count()), (40, 40));
}
