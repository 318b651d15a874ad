//! Makes the web tools, and the browser.

use crate::mcp::McpServer;
use crate::react::ReactAgent;
use crate::tools::web::{Brave, Download, Fetch, Searxng, WebAccess, WebSearch};
use crate::{Error, GuiSettings, Model, Result, WebSettings, find_program};

const PLAYWRIGHT_PACKAGE: &str = "@playwright/mcp@0.0.86";

impl WebSettings {
    pub(super) fn equip<M: Model>(&self, agent: ReactAgent<M>) -> ReactAgent<M> {
        let access = self.allow.iter().fold(WebAccess::new(), WebAccess::allowing);
        agent.with_tool(Fetch::new(access.clone())).with_tool(Download::new(access))
    }

    pub(super) fn equip_search<M: Model>(&self, agent: ReactAgent<M>) -> Result<ReactAgent<M>> {
        Ok(match self.search.as_deref() {
            None => agent,
            Some("brave") => {
                let key = std::env::var(Brave::KEY_VARIABLE).ok().filter(|key| !key.is_empty());
                let missing = || Error::invalid(format!("to search, set {}", Brave::KEY_VARIABLE));
                agent.with_tool(WebSearch::new(Brave::new(key.ok_or_else(missing)?)?))
            }
            Some(url) => agent.with_tool(WebSearch::new(Searxng::new(url).map_err(|_| {
                Error::invalid("the search engine must be `brave`, or the URL of a SearXNG server")
            })?)),
        })
    }
}

impl GuiSettings {
    pub(super) fn browser_server(&self) -> Result<McpServer> {
        let program = match (find_program("playwright-mcp"), find_program("npx")) {
            (Some(installed), _) => vec![installed.display().to_string()],
            (_, Some(npx)) => {
                vec![npx.display().to_string(), "-y".into(), PLAYWRIGHT_PACKAGE.into()]
            }
            _ => return Err(Error::invalid("the browser needs Node.js: put `npx` on PATH")),
        };
        let chromium = find_program("chromium").or_else(|| find_program("chromium-browser"));
        // Left to itself, it would keep its logs in the workspace, and notes where it may not write.
        let script =
            r#"XDG_CACHE_HOME=$TMPDIR exec "$@" --isolated --output-dir "$TMPDIR/browser""#;
        Ok(McpServer::stdio("sh")
            .with_args(["-c", script, "sh"])
            .with_args(program)
            .with_args(self.display.is_none().then_some("--headless"))
            .with_args(chromium.map(|path| format!("--executable-path={}", path.display()))))
    }
}
