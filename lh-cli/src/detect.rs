//! Finds out which backends this machine can use. It starts no episode and sends no request.

use std::time::Duration;

use longhorizon::api::{ApiModel, Provider};
use longhorizon::cli::Cli;
use longhorizon::local::Local;
use longhorizon::{AgentSpec, Command, Environment, Error, Result, excerpt, find_program};

const VERSION_TIMEOUT: Duration = Duration::from_mins(1);
const MAX_VERSION_BYTES: usize = 200;

pub(crate) struct Backend {
    pub(crate) name: String,
    pub(crate) state: Readiness,
}

pub(crate) enum Readiness {
    /// Its SPEC, and its version or where its key is.
    Usable(AgentSpec, String),
    /// It is not set up. This says how to get it.
    Absent(String),
    /// It is set up, and does not work. This says why, and what to do.
    Broken(String),
}

/// Every agent CLI, and then every model API, in the order of preference.
pub(crate) async fn all() -> Vec<Backend> {
    let mut backends = Vec::new();
    for cli in Cli::ALL {
        backends.push(probe_cli(*cli).await);
    }
    backends.into_iter().chain(apis()).collect()
}

/// The first usable backend, and how it was found.
pub(crate) async fn first() -> Result<(AgentSpec, String)> {
    for cli in Cli::ALL {
        if let Readiness::Usable(spec, found) = probe_cli(*cli).await.state {
            return Ok((spec, found));
        }
    }
    let usable = |backend: Backend| match backend.state {
        Readiness::Usable(spec, found) => Some((spec, found)),
        _ => None,
    };
    apis().find_map(usable).ok_or_else(|| {
        Error::invalid(format!(
            "no agent is set, and none was found. Either:\n  \
             install an agent CLI, such as `{}`;\n  \
             set a key, such as ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or DEEPSEEK_API_KEY;\n  \
             or pass --agent SPEC, such as ollama:MODEL or command:COMMAND.\n\
             `lh doctor` lists every backend",
            Cli::Claude.install_hint()
        ))
    })
}

async fn probe_cli(cli: Cli) -> Backend {
    let (name, install) = (cli.to_string(), cli.install_hint());
    let Some(program) = find_program(&name) else {
        return Backend { name, state: Readiness::Absent(format!("not on PATH. Run `{install}`")) };
    };
    let command = Command::new(&program).with_args(["--version"]).with_timeout(VERSION_TIMEOUT);
    // Some write to their state folders even for this.
    let ran = Local::new().without_sandbox().run(command).await;
    let brief = |text: &str| excerpt(text.trim(), MAX_VERSION_BYTES).replace('\n', " ");
    let state = match ran {
        Ok(output) if output.is_success() => {
            let found = format!("{} at {}", brief(output.stdout()), program.display());
            Readiness::Usable(AgentSpec::Cli(cli, None), found)
        }
        failure => {
            let why = failure.map_or_else(|error| error.to_string(), |output| output.to_string());
            let (program, why) = (program.display(), brief(&why));
            Readiness::Broken(format!("`{program} --version` failed: {why}. Run `{install}`"))
        }
    };
    Backend { name, state }
}

fn apis() -> impl Iterator<Item = Backend> {
    Provider::ALL.iter().map(|provider| {
        let names = provider.key_variables();
        let Some(model) = provider.default_model() else {
            let how = format!("never chosen by itself. Pass --agent {provider}:MODEL");
            let key = names.first().map(|name| format!(", with any key in {name}"));
            let state = Readiness::Absent(how + &key.unwrap_or_default());
            return Backend { name: provider.to_string(), state };
        };
        let is_set = |name: &&&str| std::env::var(name).is_ok_and(|key| !key.trim().is_empty());
        let state = match (names.iter().find(is_set), ApiModel::builder(*provider, model).build()) {
            (None, _) => Readiness::Absent(format!("no key. Set {}", names.join(" or "))),
            (Some(_), Err(error)) => Readiness::Broken(error.to_string()),
            (Some(name), Ok(_)) => Readiness::Usable(
                AgentSpec::Api(*provider, model.to_owned()),
                format!("{name} is set"),
            ),
        };
        Backend { name: provider.to_string(), state }
    })
}

/// Gives a role that has no agent the first usable one.
pub(crate) async fn fill(settings: &mut longhorizon::Settings) -> Result<()> {
    if let Some(role) = settings.unfilled_role().filter(|_| settings.agent.is_none()) {
        let (spec, found) = first().await?;
        crate::terminal::note(format_args!(
            "No agent is set for the {role}, so using {spec}: {found}"
        ));
        settings.agent = Some(vec![spec]);
    }
    Ok(())
}
