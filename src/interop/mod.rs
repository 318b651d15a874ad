//! Lets other agents hand goals to a harness, over MCP or A2A.
//!
//! A [`Desk`] is all that a calling agent may do, in either protocol. It never approves a step,
//! changes protection or leaves its folders.
//!
//! ```no_run
//! use longhorizon::interop::Desk;
//! use longhorizon::{Home, Settings};
//!
//! # async fn example() -> longhorizon::Result<()> {
//! let home = Home::locate()?;
//! let harness = Settings::new("codex".parse()?).harness("./app", &home).await?;
//! let desk = Desk::open(&home, ["./app"], harness).await?;
//! # #[cfg(feature = "a2a-server")] {
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:7471").await?;
//! longhorizon::interop::serve_a2a(desk, listener, "a long random token").await?;
//! # }
//! # Ok(()) }
//! ```

#[cfg(feature = "a2a-server")]
mod a2a;
mod desk;
mod launcher;
#[cfg(feature = "mcp-server")]
mod mcp;
mod progress;

#[cfg(feature = "a2a-server")]
pub use a2a::serve_a2a;
pub use desk::Desk;
pub use launcher::{Errand, Launcher};
#[cfg(feature = "mcp-server")]
pub use mcp::serve_mcp;
pub use progress::{Progress, WaitsFor};
