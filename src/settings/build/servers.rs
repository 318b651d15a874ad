//! The MCP servers that settings name, in files and in tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::mcp::McpServer;
use crate::settings::load::McpFile;
use crate::{Notice, Result, Settings};

pub(super) type Servers = BTreeMap<String, McpServer>;

impl Settings {
    pub(super) fn servers(&self, workspace: &Path) -> Result<Servers> {
        gather(&self.mcp, &self.mcp_servers, workspace)
    }

    pub(super) fn gui_servers(&self, workspace: &Path) -> Result<Servers> {
        let mut servers = gather(&self.gui.mcp, &self.gui.mcp_servers, workspace)?;
        if self.gui.browser && !servers.contains_key("browser") {
            servers.insert("browser".to_owned(), self.gui.browser_server()?);
        }
        Ok(servers)
    }

    pub(super) fn mcp_key_variables(&self, workspace: &Path) -> Vec<String> {
        let own = self.servers(workspace).unwrap_or_default();
        let for_gui = gather(&self.gui.mcp, &self.gui.mcp_servers, workspace).unwrap_or_default();
        own.values().chain(for_gui.values()).flat_map(McpServer::key_variables).collect()
    }

    /// A file that cannot be read has none, since it stops the run anyway.
    pub(crate) fn unknown_mcp_keys(&self, workspace: &Path) -> Vec<Notice> {
        let paths = self.mcp.iter().chain(&self.gui.mcp);
        let files = paths.filter_map(|path| McpFile::read(path, workspace).ok());
        let keys = files.flat_map(|file| file.unknown_keys);
        keys.map(|(server, key)| Notice::UnknownMcpKey { server, key }).collect()
    }
}

fn gather(files: &[PathBuf], tables: &Servers, workspace: &Path) -> Result<Servers> {
    let workspace = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    let mut written = Servers::new();
    for path in files {
        written.extend(McpFile::read(path, &workspace)?.servers);
    }
    written.extend(tables.clone());

    let mut servers = Servers::new();
    for (name, server) in &written {
        // It becomes a part of its tools' names, in which providers allow little.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let mut plain = name.replace(|letter| !is_plain(letter), "_");
        while plain != *name && (written.contains_key(&plain) || servers.contains_key(&plain)) {
            plain.push('2');
        }
        server.check(&plain)?;
        servers.insert(plain, server.clone());
    }
    Ok(servers)
}
