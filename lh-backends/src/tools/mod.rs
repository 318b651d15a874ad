//! Tools: a shell, files, folded history, documents, pictures, the web and the desktop.
//!
//! [`Shell`] is confined by the harness's [`Environment`](lh_core::Environment). The file tools run
//! in this process, so they confine themselves:
//!
//! - They reach the workspace and what their [`ToolContext`](lh_core::ToolContext) names. A path
//!   that leads anywhere else, by `..`, by a link or from the root, is denied.
//! - They never write into a `.git`, and never write for a role that may only read.

/// Defines a tool that works on files, from the type of its arguments and its spec. That type has
/// a blocking method `run(self, &PathPolicy)`.
macro_rules! file_tool {
    ($(#[$doc:meta])* $tool:ident($arguments:ty), $name:literal, $description:literal $(, $mark:ident)?) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $tool {
            spec: lh_core::ToolSpec,
        }

        impl $tool {
            /// The tool.
            pub fn new() -> Self {
                let spec = lh_core::ToolSpec::new::<$arguments>($name, $description);
                Self { spec: spec.respecting_access()$(.$mark())? }
            }
        }

        impl Default for $tool {
            fn default() -> Self {
                Self::new()
            }
        }

        #[async_trait::async_trait]
        impl lh_core::Tool for $tool {
            fn spec(&self) -> &lh_core::ToolSpec {
                &self.spec
            }

            async fn call(
                &self,
                args: serde_json::Value,
                cx: &lh_core::ToolContext<'_>,
            ) -> Result<lh_core::ToolOutput, lh_core::ToolError> {
                let args: $arguments = self.spec().read_arguments(args)?;
                PathPolicy::enter(cx, |policy| args.run(policy)).await.map(Into::into)
            }
        }
    };
}

mod allowed_path;
mod desktop;
#[cfg(feature = "documents")]
mod documents;
mod edit_file;
mod lines;
mod path_policy;
mod read_file;
mod recall;
mod search;
mod shell;
mod text_form;
mod view_image;
#[cfg(feature = "web")]
pub mod web;
mod write_file;

use lh_core::{ToolError, ToolErrorKind};

pub use desktop::{Desktop, Screenshot};
#[cfg(feature = "documents")]
pub use documents::ReadDocument;
#[cfg(feature = "documents")]
pub(crate) use documents::{DOCUMENT_JOB, read_for_host};
pub use edit_file::EditFile;
pub use read_file::ReadFile;
pub use recall::Recall;
pub use search::Search;
pub use shell::Shell;
pub use view_image::ViewImage;
#[cfg(feature = "mcp")]
pub(crate) use view_image::image;
pub use write_file::WriteFile;

pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> ToolError {
    ToolError::new(ToolErrorKind::InvalidArguments, message).with_hint(hint)
}

pub(crate) fn failed(message: impl ToString) -> ToolError {
    ToolError::new(ToolErrorKind::Failed, message.to_string())
}

/// An optional argument. Models often send an empty text for one that they mean to leave out.
fn given(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}
