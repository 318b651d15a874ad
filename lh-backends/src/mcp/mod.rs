//! Model Context Protocol servers.

#[cfg(feature = "mcp")]
mod link;
mod server;
#[cfg(feature = "mcp")]
mod tools;

pub use server::McpServer;
pub(crate) use server::{IN_FOLDER, McpTransport};
#[cfg(feature = "mcp")]
pub use tools::McpTools;
