//! The four dialects of model APIs, from a server on loopback.

use longhorizon::api::{ApiModel, Provider};
use longhorizon::{Message, Model, ModelRequest};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::damage::{alone, withstands};

const CHAT: &str = r#"{"choices":[{"index":0,"delta":{"reasoning_content":"Hm."}}]}
{"choices":[{"index":0,"delta":{"content":"<think>So.</think>Listing."}}]}
{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"shell","arguments":"{"}}]}}]}
{"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]}}]}
{"choices":[{"index":0,"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":9,"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":2}}}
[DONE]"#;
const RESPONSES: &str = r#"{"type":"response.output_item.added","output_index":0,"item":{"type":"message"}}
{"type":"response.output_text.delta","output_index":0,"delta":"Listing."}
{"type":"response.output_item.done","output_index":0,"item":{"type":"message","content":[{"type":"output_text","text":"Listing."}]}}
{"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","call_id":"a","name":"shell","arguments":"{}"}}
{"type":"response.completed","response":{"output":[],"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":2},"output_tokens":4}}}"#;
const ANTHROPIC: &str = r#"{"type":"message_start","message":{"usage":{"input_tokens":7,"cache_read_input_tokens":2,"cache_creation_input_tokens":1}}}
{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Listing."}}
{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"shell","input":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":4}}
{"type":"message_stop"}"#;
const GEMINI: &str = r#"{"candidates":[{"index":0,"content":{"parts":[{"text":"Hm.","thought":true},{"text":"Listing."}]}}]}
{"candidates":[{"index":0,"content":{"parts":[{"functionCall":{"name":"shell","args":{}},"thoughtSignature":"c2ln"}]}}]}
{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9,"cachedContentTokenCount":2,"candidatesTokenCount":1,"thoughtsTokenCount":3}}"#;
const HEAD: &[u8] =
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";

async fn answer_once(listener: &TcpListener, body: &[u8]) -> std::io::Result<()> {
    let (mut socket, _) = listener.accept().await?;
    socket.read_u8().await?;
    socket.write_all(&[HEAD, body].concat()).await?;
    socket.shutdown().await?;
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.map(drop)
}

#[test]
fn streams() {
    use Provider::{Anthropic, Compat, Gemini, OpenAi};

    for (provider, events) in
        [(Compat, CHAT), (OpenAi, RESPONSES), (Anthropic, ANTHROPIC), (Gemini, GEMINI)]
    {
        alone(|runtime| {
            let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
            let url = format!("http://{}/v1", listener.local_addr().unwrap());
            let model = ApiModel::builder(provider, "m").variables(|_| None);
            let model = model.base_url(url).key("dummy-key").build().unwrap();
            let sample: String = events.lines().map(|event| format!("data: {event}\n\n")).collect();
            let messages = [Message::user("Hi")];
            withstands(300, sample, |body| {
                let request = ModelRequest::new("", &messages);
                let both =
                    async { tokio::join!(model.complete(&request), answer_once(&listener, body)) };
                runtime.block_on(both).0.is_ok()
            });
        });
    }
}
