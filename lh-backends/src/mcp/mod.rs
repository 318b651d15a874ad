//! Model Context Protocol servers.

mod server;

pub use server::McpServer;
pub(crate) use server::McpTransport;
