use std::time::Duration;

use lh_core::Outcome::{Fail, Inconclusive, Pass};
use lh_core::{ErrorKind, Verdict};
use lh_verify::HttpVerifier;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::{assert_says, goal, judge};

/// Starts a loopback server, and gives its origin.
async fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(BufReader::new(stream)));
        }
    });
    origin
}

async fn answer(mut stream: BufReader<TcpStream>) -> std::io::Result<()> {
    let mut request = String::new();
    while stream.read_line(&mut request).await? > 2 {}
    let path = request.split([' ', '?']).nth(1).unwrap();
    let reply = match path {
        "/ok" | "/endless" => "200 OK\r\n\r\nall ready",
        "/moved" => "302 Found\r\nlocation: /ok\r\n\r\n",
        "/silent" => std::future::pending().await,
        _ => "500 Oops\r\n\r\nbroken",
    };
    stream.write_all(format!("HTTP/1.1 {reply}").as_bytes()).await?;
    if path == "/endless" {
        loop {
            stream.write_all(&[b'.'; 4096]).await?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_status_and_the_body_decide() {
    let origin = serve().await;
    let get = |path| HttpVerifier::new(format!("{origin}/{path}")).unwrap();
    let endless = || get("endless").with_max_bytes(100);
    for (verifier, outcome, words) in [
        (get("ok").with_body_containing("ready"), Pass, r#"200 OK; its body contains "ready""#),
        (get("ok").with_body_containing("all").with_body_containing("x"), Fail, r#"contain "x""#),
        (get("ok").with_status(201), Fail, "to answer 201, but got 200"),
        (get("bad"), Fail, r#"2xx, but got 500 Internal Server Error with "broken""#),
        (get("bad").with_status(500), Pass, "answered 500"),
        (get("moved"), Fail, "got 302"),
        (endless().with_body_containing("ready"), Pass, "contains"),
        (endless().with_body_containing("x"), Inconclusive, "the 100 bytes"),
        (get("silent").with_timeout(Duration::from_millis(50)), Inconclusive, "within 50ms"),
    ] {
        assert_says(judge(verifier, &goal()).await, outcome, words);
    }
}

#[tokio::test]
async fn a_server_that_is_down_fails_without_showing_the_urls_secrets() {
    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = not_listening.local_addr().unwrap();
    let verifier = HttpVerifier::new(format!("http://me:secret@{address}/ok?key=secret")).unwrap();
    let verdict = judge(verifier.clone(), &goal()).await;
    assert!(!format!("{verifier:?} {verdict:?}").contains("secret"));
    assert_says(verdict, Fail, &format!("GET http://{address}/ok to answer 2xx, but the request"));
}

/// Runs itself again as a child, since the proxy is read from the process's variables.
#[tokio::test]
async fn loopback_bypasses_the_proxy() {
    if let Ok(url) = std::env::var("LH_TEST_URL") {
        let verdict = judge(HttpVerifier::new(&url).unwrap(), &goal()).await;
        return assert_eq!(verdict, Ok(Verdict::pass(format!("GET {url} answered 200 OK"))));
    }
    // As a proxy, the server answers 500 to everything.
    let origin = serve().await;
    let child = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "http::loopback_bypasses_the_proxy"])
        .env_clear()
        .envs([("LH_TEST_URL", format!("{origin}/ok")), ("http_proxy", origin)])
        .output();
    let output = String::from_utf8(child.await.unwrap().stdout).unwrap();
    assert!(output.contains("ok. 1 passed"), "{output}");
}

#[test]
fn a_bad_url_is_refused_at_construction() {
    for url in ["", "localhost:8080", "file:///report", "http://"] {
        assert_eq!(HttpVerifier::new(url).unwrap_err().kind(), ErrorKind::Invalid, "{url}");
    }
}
