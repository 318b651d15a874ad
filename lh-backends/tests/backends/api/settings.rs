//! Providers, addresses and keys. Nothing here contacts a server that the test did not start.

use std::time::Duration;

use lh_backends::api::Provider::{self, *};
use lh_backends::api::{ApiModel, ApiModelBuilder};
use lh_core::{Error, ErrorKind};

use super::chat::*;

fn assert_posts_to(builder: ApiModelBuilder, base: &str) {
    let shown = format!("{:?}", builder.build().unwrap());
    assert!(shown.contains(&format!("url: \"{base}/chat/completions\"")), "{shown}");
}

#[test]
fn providers_are_parsed_from_the_names_that_they_show() {
    let names = "openai, anthropic, gemini, deepseek, qwen, glm, openrouter, ollama, vllm, llamacpp, compat, azure, kimi, xai, groq, mistral, lmstudio";
    let parsed: Vec<Provider> = names.split(", ").map(|name| name.parse().unwrap()).collect();
    assert_eq!(parsed, Provider::ALL);
    assert_eq!(parsed.iter().map(Provider::to_string).collect::<Vec<_>>().join(", "), names);
    let message = format!("unknown provider `opnai`: use one of {names}");
    assert_eq!("opnai".parse::<Provider>(), Err(Error::invalid(message)));
}

#[test]
fn a_missing_or_blank_key_names_the_variable_to_set() {
    let needing: Vec<_> = Provider::ALL.iter().copied().filter(|one| one.needs_key()).collect();
    assert_eq!(
        needing,
        [
            OpenAi, Anthropic, Gemini, DeepSeek, Qwen, Glm, OpenRouter, Azure, Kimi, Xai, Groq,
            Mistral
        ]
    );
    for provider in needing {
        let name = provider.key_variables()[0];
        let blank = [(name, " ")];
        let names = provider.key_variables().join(" or ");
        let expected =
            Error::new(ErrorKind::Auth, format!("`{provider}` needs a key: set {names}"));
        let builder =
            |provider, variables| builder(provider, variables).base_url("http://127.0.0.1:1");
        assert_eq!(builder(provider, &[]).build().unwrap_err(), expected);
        assert_eq!(builder(provider, &blank).build().unwrap_err(), expected);
    }
}

#[test]
fn a_key_that_cannot_be_sent_is_named_and_not_shown() {
    let error = builder(OpenAi, &[("OPENAI_API_KEY", "sk-a\nb")]).build().unwrap_err();
    let message = "OPENAI_API_KEY holds a line break or a character outside ASCII: copy it again";
    assert_eq!(error, Error::new(ErrorKind::Auth, message));
}

#[test]
fn compat_without_an_address_asks_for_one() {
    let error = builder(Compat, &[]).build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(error.to_string().contains("give a base URL"), "{error}");
}

#[test]
fn empty_names_and_zero_limits_are_refused() {
    let builders = [
        ApiModel::builder(Vllm, " ").variables(|_| None),
        builder(Vllm, &[]).max_output_tokens(0),
        builder(Vllm, &[]).context_window(0),
        builder(Vllm, &[]).idle_timeout(Duration::ZERO),
    ];
    assert_eq!(builders.map(|one| one.build().unwrap_err().kind()), [ErrorKind::Invalid; 4]);
}

#[test]
fn the_base_url_is_the_setting_then_the_variable_then_the_default() {
    let variable = [("VLLM_BASE_URL", "http://127.0.0.1:1/v1/")];
    assert_posts_to(builder(Vllm, &[]), "http://localhost:8000/v1");
    assert_posts_to(builder(Vllm, &variable), "http://127.0.0.1:1/v1");
    let pasted = "http://[::1]:2/v4/chat/completions";
    assert_posts_to(builder(Vllm, &variable).base_url(pasted), "http://[::1]:2/v4");
}

#[test]
fn ollama_host_is_read_as_ollama_reads_it() {
    let hosts = [
        ("127.0.0.1", "http://127.0.0.1:11434/v1"),
        ("localhost:9", "http://localhost:9/v1"),
        ("http://localhost:9/", "http://localhost:9/v1"),
    ];
    for (host, base) in hosts {
        assert_posts_to(builder(Ollama, &[("OLLAMA_HOST", host)]), base);
    }
}

#[test]
fn a_bad_url_is_invalid_and_is_not_quoted() {
    let urls =
        ["", "localhost:8080", "ftp://me:hunter2@h", "http://me:hunter2@", "http://me:1/hunter2@h"];
    for url in urls {
        let error = builder(Compat, &[]).base_url(url).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        let message = error.to_string();
        assert!(message.starts_with("the base URL is not usable") && !message.contains("hunter2"));
    }
}

#[tokio::test]
async fn compat_prefers_its_own_key_and_sends_none_if_there_is_none() {
    let server = serve(vec![says("ok"); 3]).await;
    let url = server.url();
    let variables =
        [("OPENAI_BASE_URL", &*url), ("OPENAI_API_KEY", "theirs\n"), ("LH_API_KEY", "ours")];
    for count in 1..=3 {
        ask(&builder(Compat, &variables[..count]).build().unwrap()).await.unwrap();
    }
    let sent = server.requests().into_iter().map(|mut sent| sent.headers.remove("authorization"));
    assert_eq!(
        sent.collect::<Vec<_>>(),
        [None, Some("Bearer theirs".into()), Some("Bearer ours".into())]
    );
}

#[tokio::test]
async fn credentials_in_a_url_are_sent_and_never_shown() {
    let server = serve([refuses(400, "bWU6aHVudC9lcjI= is hunt/er2; sesame"), says("ok")]).await;
    let url = format!("http://me:hunt%2Fer2@{}/v1?k=sesame", server.address);
    let error = ask(&builder(Compat, &[]).base_url(&url).build().unwrap()).await.unwrap_err();
    let shown = format!("{}/chat/completions", server.url());
    assert_eq!(error.to_string(), format!("{shown} answered 400: [hidden] is [hidden]; [hidden]"));

    let settings = builder(Compat, &[("LH_API_KEY", KEY)]).base_url(url).key(KEY);
    assert_eq!(format!("{settings:?}"), r#"ApiModelBuilder { provider: Compat, model: "m", .. }"#);
    let model = settings.build().unwrap();
    let expected = format!(r#"ApiModel {{ provider: Compat, model: "m", url: "{shown}", .. }}"#);
    assert_eq!(format!("{model:?}"), expected);

    ask(&model).await.unwrap();
    let sent = server.requests();
    assert_eq!(sent[0].target, "/v1/chat/completions?k=sesame");
    assert_eq!(sent[0].headers["authorization"], "Basic bWU6aHVudC9lcjI=");
    assert_eq!(sent[1].headers["authorization"], format!("Bearer {KEY}"));
}

/// Runs again in a process of its own, since both settings come from the real environment.
#[tokio::test]
async fn loopback_http_needs_no_certificates_and_bypasses_the_proxy() {
    const INSIDE: &str = "LH_TEST_BEHIND_A_PROXY";
    if std::env::var_os(INSIDE).is_some() {
        assert_eq!(outcome(Compat, says("ok")).await, Ok(answer("ok")));
        builder(Compat, &[]).base_url("http://never-contacted.invalid/v1").build().unwrap();
        return;
    }
    let (proxy, empty) = (serve([]).await, tempfile::tempdir().unwrap());
    let output = tokio::process::Command::new(std::env::current_exe().unwrap())
        .arg("loopback_http_needs_no_certificates_and_bypasses_the_proxy")
        .env_clear()
        .envs([(INSIDE, "1"), ("HTTP_PROXY", &format!("http://{}", proxy.address))])
        .envs([("SSL_CERT_FILE", empty.path().join("none")), ("SSL_CERT_DIR", empty.path().into())])
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
    assert_eq!(proxy.requests().len(), 0);
}
