//! The standard tools: a shell, four file tools, and a way into folded history.
//!
//! [`Shell`] is confined by the harness's [`Environment`](lh_core::Environment). The file tools run
//! in this process, so they confine themselves:
//!
//! - They reach the workspace and the folders given to `with_folder`. A path that leads anywhere
//!   else, by `..`, by a link or from the root, is denied.
//! - They never write into a `.git`, and never write for a role that may only read.

/// Defines a tool that works on files, from its name, its description and the type of its
/// arguments. That type has a blocking method `run(self, &Reach)`.
macro_rules! file_tool {
    ($(#[$doc:meta])* $tool:ident($arguments:ty), $name:expr, $description:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $tool {
            spec: lh_core::ToolSpec,
            pub(super) folders: Vec<std::path::PathBuf>,
        }

        impl $tool {
            /// The tool, confined to the workspace.
            pub fn new() -> Self {
                let spec = lh_core::ToolSpec::new::<$arguments>($name, $description);
                Self { spec, folders: Vec::new() }
            }

            /// Lets it reach one more folder.
            #[must_use]
            pub fn with_folder(mut self, folder: impl Into<std::path::PathBuf>) -> Self {
                self.folders.push(folder.into());
                self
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
                let args: $arguments = serde_json::from_value(args)?;
                Reach::enter(cx, &self.folders, |reach| args.run(reach)).await.map(Into::into)
            }
        }
    };
}

mod edit_file;
mod lines;
mod place;
mod reach;
mod read_file;
mod recall;
mod search;
mod shell;
mod write_file;

use std::any::Any;
use std::path::PathBuf;

use lh_core::{ToolError, ToolErrorKind};

pub use edit_file::EditFile;
pub use read_file::ReadFile;
pub use recall::Recall;
pub use search::Search;
pub use shell::Shell;
pub use write_file::WriteFile;

/// The names of the tools that do nothing but write.
pub(crate) const WRITERS: [&str; 2] = [write_file::NAME, edit_file::NAME];

/// How much text one call gives before it asks the model to page.
pub(crate) const PAGE_BYTES: usize = 24_000;

/// Whether `tool` is one of this module's, which all keep to their call's access.
pub(crate) fn is_standard(tool: &dyn Any) -> bool {
    tool.is::<Shell>()
        || tool.is::<ReadFile>()
        || tool.is::<WriteFile>()
        || tool.is::<EditFile>()
        || tool.is::<Search>()
        || tool.is::<Recall>()
}

/// Lets `tool` reach these folders, if it is one of this module's file tools.
pub(crate) fn add_folders(tool: &mut dyn Any, folders: &[PathBuf]) {
    if let Some(tool) = tool.downcast_mut::<ReadFile>() {
        tool.folders.extend_from_slice(folders);
    } else if let Some(tool) = tool.downcast_mut::<WriteFile>() {
        tool.folders.extend_from_slice(folders);
    } else if let Some(tool) = tool.downcast_mut::<EditFile>() {
        tool.folders.extend_from_slice(folders);
    } else if let Some(tool) = tool.downcast_mut::<Search>() {
        tool.folders.extend_from_slice(folders);
    }
}

pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> ToolError {
    ToolError::new(ToolErrorKind::InvalidArguments, message).with_hint(hint)
}

/// An optional argument. Models often send an empty text for one that they mean to leave out.
fn given(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}
