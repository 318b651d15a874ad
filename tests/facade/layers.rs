//! Layered settings and trust, as a host uses them.

use std::fs;
use std::path::PathBuf;

use longhorizon::{
    Detector, Effort, Home, Notice, Result, Settings, SettingsLayers, SettingsSources, Settled,
};
use serde_json::json;
use tempfile::TempDir;

struct Machine {
    root: TempDir,
    project: PathBuf,
    home: Home,
}

impl Machine {
    fn new(user_file: &str, project_file: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let project = root.path().canonicalize().unwrap().join("project");
        fs::create_dir(&project).unwrap();
        fs::write(root.path().join("user.toml"), user_file).unwrap();
        fs::write(project.join("lh.toml"), project_file).unwrap();
        let home = Home::at(root.path().join("state")).unwrap();
        Self { root, project, home }
    }

    fn sources(&self) -> SettingsSources {
        SettingsSources::new().with_user_file(Some(self.root.path().join("user.toml")))
    }

    fn load(&self) -> SettingsLayers {
        self.sources().load(&self.project, &self.home).unwrap()
    }

    /// Stores a version as an evolution would have.
    fn promote(&self, change: serde_json::Value) {
        let key = blake3::hash(self.project.as_os_str().as_encoded_bytes()).to_hex();
        let folder = self.home.root().join("versions");
        let version =
            json!({ "number": 1, "change": change, "reason": "", "evidence": "", "share": 1 });
        let stored = json!({ "format": 1, "versions": [version] });
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{key:.32}.json")), stored.to_string()).unwrap();
    }
}

async fn settle(layers: &SettingsLayers, overrides: impl FnOnce(&mut Settings)) -> Result<Settled> {
    let detector = Detector::with_variables([("DEEPSEEK_API_KEY", "made-up")]);
    let overrides = |settings: &mut Settings| {
        overrides(settings);
        Ok(())
    };
    layers.settle(&detector, overrides).await
}

#[tokio::test]
async fn overrides_beat_the_project_which_beats_the_user_and_its_file_is_protected_last() {
    let machine = Machine::new(
        "agent = 'command:mine'\nmax_rounds = 1\nmax_turns = 1\nmax_tokens = 1",
        "max_rounds = 2\nmax_turns = 2",
    );
    let untrusted = machine.load();
    assert_eq!(untrusted.withheld().unwrap().keys(), ["max_rounds", "max_turns"]);
    assert_eq!(untrusted.of_files().unwrap().max_rounds, Some(1));

    machine.home.trust(&machine.project).unwrap();
    let layers = machine.load();
    let settled = settle(&layers, |settings| {
        settings.max_rounds = Some(3);
        settings.protect.push("!lh.toml".to_owned());
    });
    let Settled { settings, notices, .. } = settled.await.unwrap();
    assert_eq!(
        (settings.max_tokens, settings.max_turns, settings.max_rounds),
        (Some(1), Some(2), Some(3))
    );
    assert_eq!(settings.protect, ["!lh.toml", "/lh.toml"]);
    assert_eq!(notices, []);
    assert_eq!(machine.sources().without_project().unwrap().max_rounds, Some(1));
}

#[tokio::test]
async fn a_projects_programs_are_withheld_until_its_folder_is_trusted_or_its_file_is_named() {
    let machine = Machine::new("", "agent = 'command:theirs'\ncheck = 'make'\nmax_rounds = 2");
    let layers = machine.load();
    assert_eq!(layers.withheld().unwrap().keys(), ["agent", "check"]);

    // No detected agent spends in place of the one that was withheld.
    let error = settle(&layers, |_| {}).await.unwrap_err();
    assert!(error.to_string().contains("is not trusted"), "{error}");

    let own_agent = |it: &mut Settings| it.agent = Some(vec!["command:mine".parse().unwrap()]);
    assert!(settle(&layers, own_agent).await.is_err(), "its only check would be dropped");

    let own_check = |it: &mut Settings| {
        own_agent(it);
        it.check.push("true".to_owned());
    };
    let Settled { settings, notices, .. } = settle(&layers, own_check).await.unwrap();
    assert_eq!((settings.check, settings.max_rounds), (vec!["true".to_owned()], Some(2)));
    assert!(matches!(&notices[..], [it @ Notice::Untrusted(_)] if it.is_warning()));

    let named = machine.sources().with_file(machine.project.join("lh.toml"));
    assert_eq!(named.load(&machine.project, &machine.home).unwrap().withheld(), None);

    assert!(!machine.home.trusts(&machine.project));
    machine.home.trust(&machine.project).unwrap();
    assert_eq!(machine.load().of_files().unwrap().check, ["make"]);
}

#[tokio::test]
async fn an_evolved_version_beats_the_files_and_loses_to_overrides() {
    let machine = Machine::new("", "effort = 'low'\nescalate_after = 1\nauditor = 'none'");
    machine.home.trust(&machine.project).unwrap();
    machine.promote(json!({ "effort": "high", "escalate_after": 2 }));
    let mut layers = machine.load();
    assert_eq!(layers.draw_version().await.unwrap(), None);
    let efforts = |it: &Settings| Vec::from_iter(it.agents.values().map(|own| own.effort));

    // Its effort reaches an executor that is only detected afterwards.
    let Settled { settings, notices, .. } = settle(&layers, |_| {}).await.unwrap();
    assert_eq!((settings.escalate_after, settings.effort), (Some(2), Some(Effort::Low)));
    assert_eq!(efforts(&settings), [Some(Effort::High)]);
    assert!(matches!(notices[..], [Notice::AgentDetected { .. }, Notice::VersionServed(1)]));

    // An override wins even if it only repeats the file.
    let settled = settle(&layers, |settings| {
        settings.effort = Some(Effort::Low);
        settings.escalate_after = Some(3);
    });
    let settings = settled.await.unwrap().settings;
    assert_eq!((settings.escalate_after, settings.effort), (Some(3), Some(Effort::Low)));
    assert_eq!(efforts(&settings), []);
}
