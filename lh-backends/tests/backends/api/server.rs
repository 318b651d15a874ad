//! A scripted HTTP server on loopback that refuses requests which a real provider would.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

/// A dialect's rules for a request, given the earlier ones. The error says which one is broken.
pub(super) type Rules = fn(&Request, &[Request]) -> Result<(), String>;

#[derive(Clone, Debug)]
pub(super) struct Request {
    pub(super) target: String,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) text: String,
    pub(super) body: Value,
}

/// What the server does once it has sent a reply's pieces.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Clean,
    HangUp,
    Stall,
}

#[derive(Clone)]
pub(super) struct Reply {
    head: Option<String>,
    /// Each is one HTTP chunk, so the client reads it apart from the others.
    pieces: Vec<Vec<u8>>,
    pause: Duration,
    ending: Ending,
}

impl Reply {
    pub(super) fn new(status: u16, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let head = format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {media_type}\r\n");
        Self { head: Some(head), pieces: vec![body.into()], ..Self::nothing(Ending::Clean) }
    }

    pub(super) fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub(super) fn stream(pieces: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let pieces = pieces.into_iter().map(Into::into).collect();
        Self { pieces, ..Self::new(200, "text/event-stream", "") }
    }

    pub(super) fn nothing(ending: Ending) -> Self {
        Self { head: None, pieces: Vec::new(), pause: Duration::ZERO, ending }
    }

    pub(super) fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.map(|head| format!("{head}{name}: {value}\r\n")), ..self }
    }

    pub(super) fn pausing(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    pub(super) fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    async fn send(self, socket: &mut TcpStream) -> io::Result<()> {
        if let Some(head) = self.head {
            let head = format!("{head}connection: close\r\ntransfer-encoding: chunked\r\n\r\n");
            socket.write_all(head.as_bytes()).await?;
        }
        for piece in self.pieces.iter().filter(|piece| !piece.is_empty()) {
            let size = format!("{:x}\r\n", piece.len());
            socket.write_all(&[size.as_bytes(), piece, b"\r\n"].concat()).await?;
            if !self.pause.is_zero() {
                tokio::time::sleep(self.pause).await;
            }
        }
        match self.ending {
            Ending::Clean => socket.write_all(b"0\r\n\r\n").await,
            Ending::HangUp => Ok(()),
            Ending::Stall => std::future::pending().await,
        }
    }
}

pub(super) struct Server {
    pub(super) address: String,
    script: Arc<Mutex<Script>>,
    accepting: JoinHandle<()>,
}

struct Script {
    rules: Rules,
    replies: VecDeque<Reply>,
    requests: Vec<Request>,
    complaints: Vec<String>,
    /// What Ollama's and LM Studio's own routes answer, by path, and which were asked.
    own_routes: Value,
    own_requests: Vec<String>,
}

impl Server {
    pub(super) async fn start(rules: Rules, replies: impl IntoIterator<Item = Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let replies = replies.into_iter().collect();
        let script = Script {
            rules,
            replies,
            requests: Vec::new(),
            complaints: Vec::new(),
            own_routes: json!({}),
            own_requests: Vec::new(),
        };
        let script = Arc::new(Mutex::new(script));
        let shared = script.clone();
        let accepting = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.spawn(serve(socket, shared.clone()));
            }
        });
        Self { address, script, accepting }
    }

    pub(super) fn with_own_routes(self, routes: Value) -> Self {
        self.script.lock().unwrap().own_routes = routes;
        self
    }

    pub(super) fn own_requests(&self) -> Vec<String> {
        self.script.lock().unwrap().own_requests.clone()
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub(super) fn requests(&self) -> Vec<Request> {
        self.script.lock().unwrap().requests.clone()
    }

    /// One field of each request's body.
    pub(super) fn sent(&self, field: &str) -> Vec<Value> {
        self.requests().iter().map(|request| request.body[field].clone()).collect()
    }
}

/// A broken rule fails the test, even one that expects an error.
impl Drop for Server {
    fn drop(&mut self) {
        self.accepting.abort();
        if !std::thread::panicking() {
            assert_eq!(self.script.lock().unwrap().complaints, Vec::<String>::new());
        }
    }
}

impl Script {
    fn answer(&mut self, request: Result<Request, String>) -> Reply {
        if let Ok(Request { target, .. }) = &request
            && is_own_route(target)
        {
            self.own_requests.push(target.clone());
            let answer = self.own_routes.get(target).cloned();
            return Reply::json(
                if answer.is_some() { 200 } else { 404 },
                answer.unwrap_or_default(),
            );
        }
        let reply = request.and_then(|request| {
            self.requests.push(request.clone());
            (self.rules)(&request, &self.requests[..self.requests.len() - 1])?;
            self.replies.pop_front().ok_or_else(|| "one request too many".to_owned())
        });
        reply.unwrap_or_else(|complaint| {
            self.complaints.push(complaint.clone());
            Reply::json(400, json!({ "error": complaint }))
        })
    }
}

fn is_own_route(target: &str) -> bool {
    ["/api/show", "/api/generate", "/api/ps", "/api/v1/models"].contains(&target)
}

async fn serve(mut socket: TcpStream, script: Arc<Mutex<Script>>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let request = read_request(&mut socket).await?;
    let reply = script.lock().unwrap().answer(request);
    reply.send(&mut socket).await
}

async fn read_request(socket: &mut TcpStream) -> io::Result<Result<Request, String>> {
    let mut lines = BufReader::new(socket).lines();
    let first = lines.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = lines.next_line().await?.unwrap_or_default().split_once(": ") {
        if headers.insert(name.to_owned(), value.to_owned()).is_some() {
            return Ok(Err(format!("`{name}` was sent twice")));
        }
    }
    let mut bytes = vec![0; headers.get("content-length").map_or(0, |size| size.parse().unwrap())];
    lines.into_inner().read_exact(&mut bytes).await?;
    if let Some(target) = first.split(' ').nth(1).filter(|target| is_own_route(target)) {
        return Ok(Ok(Request {
            target: target.into(),
            headers,
            text: String::new(),
            body: Value::Null,
        }));
    }
    let target = first.strip_prefix("POST ").and_then(|rest| rest.strip_suffix(" HTTP/1.1"));
    let is_json = headers.get("content-type").is_some_and(|label| label == "application/json");
    Ok(match (target, serde_json::from_slice(&bytes)) {
        (Some(target), Ok(body)) if is_json => {
            let text = String::from_utf8(bytes).unwrap();
            Ok(Request { target: target.to_owned(), headers, text, body })
        }
        _ => Err(format!("`{first}` is not a POST of JSON")),
    })
}
