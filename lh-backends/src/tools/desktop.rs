//! An X11 desktop, seen through ImageMagick's `import` and driven through `xdotool`.

use std::time::Duration;

use async_trait::async_trait;
use lh_core::{Command, Part, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::view_image::image;
use super::{failed, invalid};

const TIMEOUT: Duration = Duration::from_mins(2);
/// For the program to draw what an action did.
const SETTLING_TIME: Duration = Duration::from_millis(400);
const MAX_CLICKS: u32 = 50;
/// With no window manager, a click moves no focus. Window 1 means whichever is under the pointer.
const FOCUS: &str = "xdotool get_desktop || xdotool windowfocus 1; true";

/// `screenshot {}`: shows the whole of an X11 display. It needs ImageMagick.
#[derive(Clone, Debug)]
pub struct Screenshot {
    spec: ToolSpec,
    display: String,
}

/// `desktop {do, x?, y?, text?, amount?}`: clicks, types, presses keys or scrolls on an X11
/// display, and shows the result. It needs xdotool and ImageMagick, and only executors get it.
#[derive(Clone, Debug)]
pub struct Desktop {
    spec: ToolSpec,
    screen: Screenshot,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    #[serde(rename = "do")]
    action: Action,
    /// Pixels from the left. With `y`, the pointer moves there first.
    x: Option<u16>,
    /// Pixels from the top.
    y: Option<u16>,
    /// What to type; or keys to press, such as `ctrl+s Return`.
    text: Option<String>,
    /// Notches to scroll down, or up if negative.
    amount: Option<i32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Click,
    DoubleClick,
    RightClick,
    Move,
    Type,
    Keys,
    Scroll,
}

impl Screenshot {
    /// The tool for a display such as `:99`.
    pub fn new(display: impl Into<String>) -> Self {
        let spec = ToolSpec::new::<Nothing>("screenshot", "Look at the desktop.");
        Self { spec: spec.respecting_access().with_untrusted_results(), display: display.into() }
    }

    async fn take(&self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("screen.png");
        let import = cx.command("import").with_args(["-silent", "-window", "root"]);
        self.run(import.with_args([&file]).with_writable(folder.path()), cx).await?;
        let shot = image(tokio::fs::read(file).await?).ok_or_else(|| failed("no picture came"))?;
        Ok(ToolOutput::new([Part::Text(format!("Display {}", self.display)), Part::Image(shot)]))
    }

    async fn run(&self, command: Command, cx: &ToolContext<'_>) -> Result<(), ToolError> {
        let program = command.program().display().to_string();
        let command = command.with_env("DISPLAY", &self.display).with_timeout(TIMEOUT);
        let output = cx.environment()?.run(command).await.map_err(|error| {
            failed(error).with_hint("the desktop tools need xdotool and ImageMagick installed")
        })?;
        // xdotool exits 0 on a key that it does not know.
        if output.is_success() && !output.stderr().contains("No such key name") {
            return Ok(());
        }
        Err(failed(format!("{program} failed on display {}: {output}", self.display)))
    }
}

impl Desktop {
    /// The tool for a display such as `:99`.
    pub fn new(display: impl Into<String>) -> Self {
        let description = "Click, type, press keys or scroll on the desktop, and see the result. \
            Keys go to the focused window: click it first.";
        let spec = ToolSpec::new::<Arguments>("desktop", description).for_executors();
        Self { spec: spec.with_untrusted_results(), screen: Screenshot::new(display) }
    }
}

impl Arguments {
    /// The calls to xdotool, in order. It would take a word after a key for its next command.
    fn commands(self, cx: &ToolContext<'_>) -> Result<Vec<Command>, ToolError> {
        let xdotool = |args: &[&str]| cx.command("xdotool").with_args(args);
        let mut commands = match (self.x, self.y, self.action) {
            (Some(x), Some(y), _) => vec![xdotool(&["mousemove", &x.to_string(), &y.to_string()])],
            (None, None, Action::Type | Action::Keys | Action::Scroll) => Vec::new(),
            _ => return Err(invalid("it needs a position", "give both `x` and `y`")),
        };
        let text = self.text.filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| invalid("it needs a text", "give `text`"));
        match self.action {
            Action::Move => {}
            Action::Click => commands.push(xdotool(&["click", "1"])),
            Action::DoubleClick => commands.push(xdotool(&["click", "--repeat", "2", "1"])),
            Action::RightClick => commands.push(xdotool(&["click", "3"])),
            Action::Type => {
                commands
                    .extend([cx.shell(FOCUS), xdotool(&["type", "--file", "-"]).with_stdin(text?)]);
            }
            Action::Keys => {
                commands.push(cx.shell(FOCUS));
                commands.extend(text?.split_whitespace().map(|key| xdotool(&["key", "--", key])));
            }
            Action::Scroll => {
                let amount = self.amount.filter(|amount| *amount != 0).unwrap_or(3);
                let times = amount.unsigned_abs().min(MAX_CLICKS).to_string();
                let button = if amount < 0 { "4" } else { "5" };
                commands.push(xdotool(&["click", "--repeat", &times, button]));
            }
        }
        Ok(commands)
    }
}

#[async_trait]
impl Tool for Screenshot {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, _args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        self.take(cx).await
    }
}

#[async_trait]
impl Tool for Desktop {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, args: Value, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        for command in serde_json::from_value::<Arguments>(args)?.commands(cx)? {
            self.screen.run(command, cx).await?;
        }
        tokio::time::sleep(SETTLING_TIME).await;
        self.screen.take(cx).await
    }
}
