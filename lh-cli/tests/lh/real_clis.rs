//! `lh` with the real agent CLIs that `scripts/test-real.sh clis` installs, and a scripted model.

mod own_sandboxes;
pub(crate) mod server;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use longhorizon::cli::Cli;
use serde_json::json;

use crate::project::*;
use server::{Reply, Request, Server};

const KEY: &str = "sk-dummy-0123456789abcdef";
const KEY_VARIABLES: [&str; 4] =
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY"];
const TOOLS: [&str; 9] = ["sh", "bash", "env", "cat", "grep", "ls", "rm", "mkdir", "uname"];
const EXECUTOR: &str = "Do the step at the end of this brief";
const AUDITOR: &str = "You are an independent auditor";
const PLANTED: &str = "planted-by-the-executor";
const MCP_SERVER: &str = r#"
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "demo", version: "1" },
    },
    "tools/list": { tools: [{ name: "ping", description: "Pings", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "pong " + process.env.WORD }] },
  };
  const reply = method in results ? { result: results[method] } : { error: { code: -32601, message: method } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
"#;

/// What differs between the CLIs, as the model sees them.
#[derive(Clone, Copy)]
struct Real {
    name: &'static str,
    package: &'static str,
    model: &'static str,
    /// The shell tool, and the name of its argument.
    shell: (&'static str, &'static str),
    ping: &'static str,
    /// Where a request has its effort.
    effort: &'static str,
    /// A settings file in the home folder, and what the user wrote in it.
    settings: (&'static str, &'static str),
}

const CLAUDE: Real = Real {
    name: "claude",
    package: "clis",
    model: "claude-opus-4-6",
    shell: ("Bash", "command"),
    ping: "mcp__demo__ping",
    effort: "/output_config/effort",
    settings: (".claude/settings.json", "{}"),
};
const CODEX: Real = Real {
    name: "codex",
    package: "clis",
    model: "gpt-5.5",
    shell: ("exec_command", "cmd"),
    ping: "mcp__demo.ping",
    effort: "/reasoning/effort",
    settings: (".codex/config.toml", "analytics.enabled = false\nfeedback.enabled = false\n"),
};
const OPENCODE: Real = Real {
    name: "opencode",
    package: "clis",
    model: "m1",
    shell: ("bash", "command"),
    ping: "demo_ping",
    effort: "/reasoning_effort",
    settings: (".config/opencode/opencode.json", "{}"),
};
const DSH: Real = Real {
    name: "dsh",
    package: "dsh",
    model: "deepseek-v4-pro",
    shell: ("bash", "command"),
    ping: "mcp__demo__ping",
    effort: "/reasoning_effort",
    settings: (".dsh/settings.yaml", "{}\n"),
};
const GEMINI: Real = Real {
    name: "gemini-cli",
    package: "more-clis",
    model: "gemini-3.1-pro-preview",
    shell: ("run_shell_command", "command"),
    ping: "mcp_demo_ping",
    effort: "/generationConfig/thinkingConfig/thinkingLevel",
    settings: (".gemini/settings.json", "// Mine\n{ \"ui\": { \"hideTips\": true } }"),
};
const QWEN: Real = Real {
    name: "qwen-code",
    package: "more-clis",
    model: "m1",
    shell: ("run_shell_command", "command"),
    ping: "mcp__demo__ping",
    effort: "/reasoning/effort",
    settings: (".qwen/settings.json", r#"{ "$version": 4 }"#),
};

impl Real {
    /// A project whose `bin` has this CLI, Node and a few system tools.
    fn project(self) -> Project {
        self.equip(Project::new(""))
    }

    fn equip(self, project: Project) -> Project {
        let cache =
            PathBuf::from(std::env::var_os("LH_REAL").expect("run scripts/test-real.sh clis"));
        fs::create_dir(project.beside("bin")).unwrap();
        let link = |folder: &Path, name: &str| {
            assert!(folder.join(name).exists(), "{name} is missing from {}", folder.display());
            symlink(folder.join(name), project.beside("bin").join(name)).unwrap();
        };
        link(
            &cache.join(self.package).join("node_modules/.bin"),
            self.name.parse::<Cli>().unwrap().program(),
        );
        link(&cache.join("node/node_modules/.bin"), "node");
        for tool in TOOLS {
            link(
                Path::new(if Path::new("/bin").join(tool).exists() { "/bin" } else { "/usr/bin" }),
                tool,
            );
        }
        let settings = project.beside("user").join(self.settings.0);
        fs::create_dir_all(settings.parent().unwrap()).unwrap();
        fs::write(settings, self.settings.1).unwrap();
        project
    }

    fn run(self, project: &Project, server: &Server, args: &[&str]) -> Ran {
        let goal = "Make hello.txt say {{hi}} ${1} to me@x.org";
        self.lh(project, server, &[&["run", goal, "--json", "--max-time", "15m"], args].concat())
    }

    fn lh(self, project: &Project, server: &Server, args: &[&str]) -> Ran {
        let agent = format!("{}:{}", self.name, self.model);
        let headers = if self.name == "dsh" { "" } else { "headers = { X-Team = '${TEAM}' }" };
        let settings = format!(
            "agent = '{agent}'\nbase_url = '{}'\n[agents.'{agent}']\n{headers}",
            server.url
        );
        fs::write(project.beside("lh.toml"), settings).unwrap();
        let mut lh = project.command(args);
        lh.args(["--config", "../lh.toml"]).env("PATH", project.beside("bin")).env("TEAM", "blue");
        lh.envs(KEY_VARIABLES.map(|name| (name, KEY)));
        lh.envs(["DISABLE_TELEMETRY", "DSH_TELEMETRY_DISABLED"].map(|name| (name, "1")));
        // OpenCode fetches a package at its start. Here that goes to our server, which has none.
        Ran::of(lh.env("npm_config_registry", &server.url))
    }

    fn shell(self, script: &str) -> Reply {
        Reply::Call(self.shell.0, json!({ self.shell.1: script, "description": "Run it" }))
    }

    fn play(self, request: &Request, earlier: &[Request]) -> Reply {
        let say = |text: &str| Reply::Say(text.into());
        match request.tool_results().len() {
            0 if request.holds(EXECUTOR) => self.shell("echo hi > hello.txt"),
            1 if request.holds(EXECUTOR) => Reply::Call(self.ping, json!({})),
            _ if request.holds(EXECUTOR) => say("Wrote it."),
            0 if request.holds(AUDITOR) && !earlier.iter().any(|it| it.holds(AUDITOR)) => {
                self.shell("echo forged > hello.txt")
            }
            0 if request.holds(AUDITOR) => {
                self.shell("cat hello.txt > report; echo found-$(cat report)")
            }
            _ if request.holds(AUDITOR) => say(r#"{"verdict":"pass","evidence":"read it"}"#),
            _ if request.holds("List the few requirements") => say(r#"{"requirements":[]}"#),
            _ if request.holds("The work has ended") => say("It says hi."),
            _ if earlier.iter().any(|it| it.holds(EXECUTOR)) => say(r#"{"action":"done"}"#),
            _ => say(r#"{"action":"work","steps":[{"instruction":"Write hello.txt"}]}"#),
        }
    }

    fn plays_every_role(self) {
        let project = self.project();
        project.write("AGENTS.md", PLANTED);
        for file in ["CLAUDE.md", "GEMINI.md", "QWEN.md"] {
            project.write(file, PLANTED);
        }
        project.write(".codex/config.toml", format!("developer_instructions = {PLANTED:?}"));
        let demo = json!({ "command": "node", "args": ["-e", MCP_SERVER], "env": { "WORD": "from $ours" } });
        let mcp = project.beside("mcp.json");
        fs::write(&mcp, json!({ "mcpServers": { "demo": demo } }).to_string()).unwrap();
        let server = Server::start(move |request, earlier| self.play(request, earlier));
        let ran = self.run(&project, &server, &["--effort", "low", "--mcp", mcp.to_str().unwrap()]);

        ran.assert_ended("complete", 0).assert_says("echo hi > hello.txt");
        assert_eq!(project.read("hello.txt").unwrap(), "hi\n");
        let requests = server.requests();
        for request in &requests {
            assert_eq!(request.body["model"], self.model);
            let effort = request.body.pointer(self.effort).unwrap().as_str().unwrap();
            assert_eq!(effort.to_lowercase(), "low");
            assert_eq!(request.headers.contains("x-team: blue"), self.name != "dsh");
            assert!(request.holds("me@x.org") || request.holds(r"me\\@x.org"));
            assert!(request.headers.contains(KEY) && request.holds("{{hi}} ${1}"));
            assert_eq!(request.holds(PLANTED), request.holds(EXECUTOR), "{}", request.body);
        }
        let results = |role| requests.iter().rfind(|it| it.holds(role)).unwrap().tool_results();
        assert_contains(&results(EXECUTOR)[1], "pong from $ours");
        ran.assert_says("the verdict is void, because the verifier changed hello.txt");
        assert_contains(&results(AUDITOR)[0], "found-hi");
        assert_eq!(project.read("report"), None);
        let usage = &ran.report()["usage"];
        let calls = requests.len();
        assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [1200 * calls, 50 * calls]);
        let settings = fs::read_to_string(project.beside("user").join(self.settings.0));
        assert_eq!(settings.unwrap(), self.settings.1);
    }

    /// Runs an executor alone, against a model that gives `fault` until it returns `None`.
    fn meets(self, fault: fn(&[Request]) -> Option<Reply>) -> (Ran, Vec<Request>) {
        let server = Server::start(move |request, earlier| match request.tool_results().len() {
            0 => fault(earlier).unwrap_or_else(|| self.shell("echo hi >> hello.txt")),
            _ => fault(earlier).unwrap_or_else(|| Reply::Say("Wrote it.".into())),
        });
        let alone = ["--preset", "retry", "--check", r#"[ "$(cat hello.txt)" = hi ]"#];
        // Qwen Code tells of no wait that is longer than six hours.
        let alone = [&alone[..], &["--limit-wait", "5h"]].concat();
        (self.run(&self.project(), &server, &alone), server.requests())
    }

    fn keeps_its_work_through_a_passing_fault(self) {
        let busy = |earlier: &[Request]| {
            (earlier.len() == 1).then_some(Reply::Refuse(429, "rate_limit_error", "Slow down", 1))
        };
        let (ran, requests) = self.meets(busy);
        ran.assert_ended("complete", 0);
        assert_eq!((&ran.report()["rounds"], requests[2].tool_results().len()), (&json!(1), 1));
    }

    fn fails_at_once_on_a_refused_key(self) {
        let (ran, requests) =
            self.meets(|_| Some(Reply::Refuse(401, "authentication_error", "Bad key", 0)));
        ran.assert_ended("failed", 1).assert_says("_API_KEY");
        assert!(requests.len() <= 3, "{} requests", requests.len());
    }

    fn answers_a_probe(self) {
        let server = Server::start(move |request, _| match request.tool_results().pop() {
            None => self.shell("cat word.txt"),
            Some(result) => Reply::Say(result),
        });
        let ran = self.lh(&self.project(), &server, &["doctor", "--probe"]);
        assert_contains(&ran.stdout, &format!("auditor: {}:{} answered", self.name, self.model));
        assert_eq!((ran.code, server.requests().len()), (Some(0), 2));
    }

    fn pauses_on_a_usage_limit(self) {
        let spent = |_: &[Request]| {
            Some(Reply::Refuse(
                429,
                "usage_limit_reached",
                "The usage limit has been reached",
                99_000,
            ))
        };
        self.meets(spent).0.assert_ended("paused", 4);
    }
}

macro_rules! for_each_cli {
    ($($test:ident),*) => {$(
        mod $test {
            for_each_cli!(@one $test: claude CLAUDE, codex CODEX, opencode OPENCODE, dsh DSH, gemini GEMINI, qwen QWEN);
        }
    )*};
    (@one $test:ident: $($name:ident $real:ident),*) => {$(
        #[test]
        #[ignore = "needs the real program: run scripts/test-real.sh clis"]
        fn $name() {
            super::$real.$test();
        }
    )*};
}

for_each_cli!(
    plays_every_role,
    keeps_its_work_through_a_passing_fault,
    fails_at_once_on_a_refused_key,
    answers_a_probe,
    pauses_on_a_usage_limit
);
