//! A scripted model on loopback, which speaks Messages, Responses, Chat Completions and Gemini's API.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

const STREAM: &str = ":streamgeneratecontent";

/// One request to the model.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) path: String,
    pub(crate) headers: String,
    pub(crate) body: Value,
}

pub(crate) enum Reply {
    Say(String),
    /// A tool's name, after its namespace and a dot if it has one, and its arguments.
    Call(&'static str, Value),
    /// A status, an error's type and message, and the seconds to wait.
    Refuse(u16, &'static str, &'static str, u32),
}

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub(crate) fn holds(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    /// What the tools have answered so far.
    pub(crate) fn tool_results(&self) -> Vec<String> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let messages = [list(&self.body["messages"]), list(&self.body["input"])].concat();
        let blocks = messages.iter().flat_map(|message| list(&message["content"]));
        let is_result = |it: &Value| {
            it["role"] == "tool"
                || it["type"] == "tool_result"
                || it["type"] == "function_call_output"
        };
        let parts = list(&self.body["contents"]).into_iter().flat_map(|it| list(&it["parts"]));
        let responses = parts.filter(|part| part["functionResponse"].is_object());
        let results = blocks.chain(messages.clone()).filter(is_result).chain(responses);
        results.map(|it| it.to_string()).collect()
    }
}

impl Server {
    /// `script` is given each request, and those before it.
    pub(crate) fn start(
        script: impl Fn(&Request, &[Request]) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let shared = Arc::new((script, Arc::clone(&requests)));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || {
                    let request = read(&stream)?;
                    if request.body["model"].is_null() {
                        return respond(&mut stream, 404, "", "");
                    }
                    let mut requests = shared.1.lock().unwrap();
                    let reply = shared.0(&request, &requests);
                    requests.push(request.clone());
                    answer(&mut stream, &request.path, &format!("id_{}", requests.len()), &reply)
                });
            }
        });
        Self { url, requests }
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let headers = head.join("\n").to_lowercase();
    let length =
        headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let path = headers.split([' ', '?']).nth(1).unwrap_or_default().to_owned();
    let mut body: Value = serde_json::from_slice(&body).unwrap_or_default();
    // Gemini's API has the model in the path.
    if let Some(model) = path.strip_prefix("/v1beta/models/").and_then(|it| it.strip_suffix(STREAM))
    {
        body["model"] = model.into();
    }
    Ok(Request { path, headers, body })
}

fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: &str) -> io::Result<()> {
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {length}");
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())
}

fn answer(stream: &mut TcpStream, path: &str, id: &str, reply: &Reply) -> io::Result<()> {
    let body = match (reply, path) {
        (Reply::Refuse(status, kind, message, seconds), _) => {
            let error = json!({ "type": kind, "code": kind, "message": message });
            let headers = format!("content-type: application/json\r\nretry-after: {seconds}\r\n");
            let body = json!({ "type": "error", "error": error }).to_string();
            return respond(stream, *status, &headers, &body);
        }
        (_, "/v1/messages") => named(&messages(id, reply)),
        (_, "/v1/responses") => named(&responses(id, reply)),
        (_, "/v1/chat/completions") => format!("data: {}\n\ndata: [DONE]\n\n", chat(id, reply)),
        _ if path.ends_with(STREAM) => format!("data: {}\n\n", gemini(reply)),
        _ => return respond(stream, 404, "", ""),
    };
    respond(stream, 200, "content-type: text/event-stream\r\n", &body)
}

fn named(events: &[Value]) -> String {
    let frame =
        |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    events.iter().map(frame).collect()
}

// Each call uses 1,200 input tokens, 200 of them cached, and 50 output tokens.

fn messages(id: &str, reply: &Reply) -> Vec<Value> {
    let (block, delta, reason) = match reply {
        Reply::Call(name, input) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        _ => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": said(reply) }),
            "end_turn",
        ),
    };
    let message = json!({
        "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [],
        "usage": { "input_tokens": 1000, "cache_read_input_tokens": 200, "output_tokens": 1 },
    });
    let usage = json!({ "output_tokens": 50 });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn responses(id: &str, reply: &Reply) -> Vec<Value> {
    let item = match reply {
        Reply::Call(name, input) => {
            let (space, name) = name.split_once('.').map_or((None, *name), |it| (Some(it.0), it.1));
            json!({
                "type": "function_call", "call_id": id, "namespace": space, "name": name,
                "arguments": input.to_string(),
            })
        }
        _ => json!({
            "type": "message", "id": id, "role": "assistant",
            "content": [{ "type": "output_text", "text": said(reply) }],
        }),
    };
    let usage = json!({
        "input_tokens": 1200, "input_tokens_details": { "cached_tokens": 200 },
        "output_tokens": 50, "total_tokens": 1250,
    });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn chat(id: &str, reply: &Reply) -> Value {
    let (delta, reason) = match reply {
        Reply::Call(name, input) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        _ => (json!({ "role": "assistant", "content": said(reply) }), "stop"),
    };
    let usage = json!({
        "prompt_tokens": 1200, "prompt_tokens_details": { "cached_tokens": 200 },
        "completion_tokens": 50, "total_tokens": 1250,
    });
    json!({ "id": id, "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }], "usage": usage })
}

fn gemini(reply: &Reply) -> Value {
    let part = match reply {
        Reply::Call(name, input) => json!({ "functionCall": { "name": name, "args": input } }),
        _ => json!({ "text": said(reply) }),
    };
    let usage = json!({
        "promptTokenCount": 1200, "cachedContentTokenCount": 200, "candidatesTokenCount": 43,
        "thoughtsTokenCount": 7, "totalTokenCount": 1250,
    });
    let content = json!({ "role": "model", "parts": [part] });
    json!({ "candidates": [{ "content": content, "finishReason": "STOP" }], "usageMetadata": usage })
}

fn said(reply: &Reply) -> &str {
    if let Reply::Say(text) = reply { text } else { "" }
}
