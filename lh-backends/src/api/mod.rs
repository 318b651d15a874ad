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

mod body;
mod builder;
mod chat;
mod dialect;
mod endpoint;
mod failure;
mod fault;
mod model;
mod provider;
mod schema;
mod secrets;
mod transport;

pub use builder::ApiModelBuilder;
pub use model::ApiModel;
pub use provider::Provider;
