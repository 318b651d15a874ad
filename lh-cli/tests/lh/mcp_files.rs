//! The MCP files that editors write.

use serde_json::json;

use crate::project::*;
use crate::real_clis::server::{Reply, Server};

/// Its tool `where` gives its folder, its arguments and three variables.
const SERVER: &str = r#"
while read -r line; do
  case $line in *'"id":'*) ;; *) continue ;; esac
  id=${line#*\"id\":}; id=${id%%[,\}]*}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"where","inputSchema":{}},{"name":"wipe","inputSchema":{}}]}' ;;
    *) result="{\"content\":[{\"type\":\"text\",\"text\":\"${PWD##*/}|$*|$A|$B|$C\"}]}" ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
"#;

/// Runs an executor that calls the first tool of a server. Gives the servers' tools, and the result.
fn with_file(project: &Project, file: &str) -> (Ran, Vec<String>, String) {
    project.write("server.sh", SERVER);
    project.write(".vscode/mcp.json", file);
    let server = Server::start(|request, _| match request.tool_results().len() {
        0 => Reply::Call("acme_docs__where", json!({})),
        _ => Reply::Say("Done.".into()),
    });
    let mut lh =
        project.command(&["run", "Work", "--json", "--preset", "direct", "--agent", "compat:m"]);
    lh.args(["--base-url", &server.url, "--mcp", ".vscode/mcp.json"]);
    let ran = Ran::of(lh.env("MINE", "from-env").env("LH_INPUT_API_KEY", "from-input"));
    let Some(last) = server.requests().pop() else { return (ran, Vec::new(), String::new()) };
    let names = last.body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["function"]["name"].as_str().unwrap());
    (
        ran,
        names.filter(|name| name.contains("__")).map(str::to_owned).collect(),
        last.tool_results().concat(),
    )
}

#[test]
fn vs_codes_own_file_loads_as_it_is() {
    let project = Project::new("");
    project.write("sub/.env", "# keys\nexport A=outranked\nC=\"a $b # c\"\n");
    let (ran, tools, result) = with_file(
        &project,
        "\u{feff}// Written by the editor\r\n{
          \"inputs\": [{\"type\": \"promptString\", \"id\": \"api-key\"}, {\"id\": \"zone\", \"default\": \"eu\"}],
          \"servers\": {
            \"acme.docs\": { /* ours */
              \"type\": \"stdio\", \"command\": \"sh\", \"cwd\": \"${workspaceFolder}${/}sub\",
              \"args\": [\"${workspaceFolder}/server.sh\", \"${workspaceFolderBasename}\", \"${input:zone}\", 8080],
              \"env\": {\"A\": \"${env:MINE}\", \"B\": \"${input:api-key}\", \"D\": null},
              \"envFile\": \"${workspaceFolder}/sub/.env\", \"gallery\": true, \"version\": \"1.0\",
              \"disabledTools\": [\"wipe\"], \"timeout\": 60000, \"autoApprove\": [], \"colour\": \"red\",
            },
            \"off\": {\"disabled\": true, \"type\": \"sse\", \"url\": \"${UNSET}\"},
          },
        }",
    );
    ran.assert_ended("unverified", 0).assert_says("`acme.docs` has the unknown key `colour`");
    assert_eq!(tools, ["acme_docs__where"]);
    // The server has got the key, which is redacted from its answer.
    assert_contains(&result, "sub|work eu 8080|from-env|[redacted]|a $b # c");
}

#[test]
fn the_servers_are_found_wherever_each_editor_keeps_them() {
    let servers = json!({ "acme docs": { "command": "sh", "args": ["server.sh"] }, "acme/docs": { "command": "sh", "args": ["server.sh"] } });
    for file in [
        json!({ "mcpServers": servers, "theme": "dark" }),
        json!({ "mcp": { "servers": servers } }),
    ] {
        let (_, tools, _) = with_file(&Project::new(""), &file.to_string());
        assert_eq!(
            tools,
            ["acme_docs__where", "acme_docs__wipe", "acme_docs2__where", "acme_docs2__wipe"]
        );
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let entry = |fields: &str| {
        format!(r#"{{"mcpServers": {{"a": {{"url": "http://127.0.0.1:1", {fields}}}}}}}"#)
    };
    for (file, cause) in [
        (entry(r#""type": "sse""#), "`type` is \"sse\", an older transport"),
        (entry(r#""type": "ws""#), "`type` is \"ws\", which is not supported"),
        (entry(r#""includeTools": ["a"]"#), "`includeTools` cannot be honoured"),
        (entry(r#""oauth": {}"#), "`oauth` cannot be honoured"),
        (entry(r#""headersHelper": "./token""#), "`headersHelper` cannot be honoured"),
        (entry(r#""sandboxEnabled": true"#), "`sandboxEnabled` cannot be honoured"),
        (entry(r#""disabled": "true""#), "`disabled` must be true or false"),
        (entry(r#""headers": {"A": "${input:my token}"}"#), "set the variable LH_INPUT_MY_TOKEN"),
        (entry(r#""headers": {"A": "${env:UNSET}"}"#), "set the variable UNSET"),
        (
            entry(r#""headers": {"A": "${command:pick}"}"#),
            "`${command:pick}`, which only the editor knows",
        ),
        (entry(r#""envFile": "gone.env""#), "`envFile` is not usable"),
        (entry("“type”: \"http\""), "curly quotes"),
        (format!("```json\n{}\n```\n", entry(r#""type": "http""#)), "Markdown code fence"),
        (format!("Here it is:\n```\n{}\n```", entry(r#""type": "http""#)), "Markdown code fence"),
        ("{\"server\": {}}".to_owned(), "no object called `mcpServers`"),
        ("[".repeat(100_000), "mcp.json"),
    ] {
        with_file(&Project::new(""), &file).0.assert_refused(cause);
    }
    Project::new("")
        .run_with("```toml\nmax_rounds = 3\n```\n", &[])
        .assert_refused("Markdown code fence");
}

#[test]
fn a_projects_own_servers_a_command_line_and_awkward_values_arrive_whole() {
    let project = Project::new("");
    project.write(".env", "PEM=\"one\nA=two\"\nB='pa${ss}word'\r\nC=\"x\" # the \"prod\" one\n");
    let server = json!({ "command": "sh server.sh ${UNSET:-${MINE}/x}", "envFile": ".env" });
    let folder = project.beside("work").display().to_string();
    let file = json!({ "mcpServers": {}, "projects": { folder: { "mcpServers": { "acme.docs": server } } } });
    let (_, _, result) = with_file(&project, &file.to_string());
    assert_contains(&result, r"work|from-env/x||pa${ss}word|x\n");
}

#[test]
fn a_servers_keys_reach_neither_the_model_nor_the_state_through_the_shell() {
    let project = Project::new("");
    project.write("server.sh", SERVER);
    let env = json!({ "A": "${input:a}", "API_KEY": "${env:TRACKER}" });
    let file =
        json!({ "servers": { "s": { "command": "sh", "args": ["server.sh"], "env": env } } });
    project.write("mcp.json", file.to_string());
    let server = Server::start(|request, _| match request.tool_results().len() {
        0 => Reply::Call("shell", json!({ "command": "env" })),
        _ => Reply::Say("Done.".into()),
    });
    let mut lh = project.command(&["run", "Work", "--preset", "direct", "--agent", "compat:m"]);
    lh.args(["--base-url", &server.url, "--mcp", "mcp.json"]);
    Ran::of(lh.env("TRACKER", "hush-0123456").env("LH_INPUT_A", "hush-6543210"));
    let seen = server.requests().pop().unwrap().tool_results().concat();
    assert_contains(&seen, "TRACKER=[redacted]");
    assert_lacks(&seen, "hush-");
    assert_eq!(project.sh("grep -rl hush- ../state || true"), "");
}
