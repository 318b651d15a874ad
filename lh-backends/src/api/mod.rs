//! Models behind HTTP APIs.
//!
//! ```
//! use lh_backends::api::{ApiModel, Provider};
//!
//! let model = ApiModel::builder(Provider::LlamaCpp, "smollm2")
//!     .base_url("http://127.0.0.1:8080/v1")
//!     .max_output_tokens(1024)
//!     .build()?;
//! # Ok::<(), lh_core::Error>(())
//! ```

mod anthropic;
mod body;
mod builder;
mod chat;
mod delay;
mod dialect;
mod efforts;
mod endpoint;
mod failure;
mod gemini;
mod headers;
mod history;
mod loaded_window;
mod model;
mod pictures;
mod provider;
mod rates;
mod reply;
mod responses;
mod schema;
mod secrets;
mod server_error;
mod transport;

pub use builder::ApiModelBuilder;
pub use model::ApiModel;
pub use provider::Provider;
