//! `--config`, and the question whether to trust a folder.

use std::path::Path;

use longhorizon::{Home, Result, SettingsLayers, SettingsSources};

use crate::output::terminal;

pub(crate) fn sources(config: Option<&Path>) -> SettingsSources {
    match config {
        Some(path) => SettingsSources::new().with_file(path),
        None => SettingsSources::new(),
    }
}

/// Loads the folder's settings. If they need trust, a person at the terminal is asked for it.
pub(crate) fn load_or_ask(
    config: Option<&Path>,
    folder: &Path,
    home: &Home,
) -> Result<SettingsLayers> {
    let sources = sources(config);
    let layers = sources.load(folder, home)?;
    if let Some(withheld) = layers.withheld()
        && terminal::confirm(&format!("{withheld}. Trust this folder?"))
    {
        home.trust(folder)?;
        return sources.load(folder, home);
    }
    Ok(layers)
}
