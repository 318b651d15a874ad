//! The rules that a user has adopted for a project, and those that their denials suggest.

use std::path::{Path, PathBuf};

use super::check_policy;
use crate::files::{file_of_project, read_json, update_json};
use crate::{ContextStore, Error, ErrorKind, Event, Home, HookSettings, Result, RunId};

const PAGE_RECORDS: usize = 1024;
const PAUSES: [char; 12] = [',', '.', ':', ';', '!', '-', '—', '，', '。', '：', '；', '！'];
/// Words that only say no. Chinese has no spaces, so its longer ones come first.
const REFUSALS: [&str; 12] = [
    "no thank you",
    "no thanks",
    "deny",
    "no",
    "n",
    "不同意",
    "不可以",
    "不批准",
    "不行",
    "不要",
    "拒绝",
    "否",
];

/// A project's standing rules. They are kept in the [`Home`], where no role can change them.
///
/// [`SettingsLayers::settle`](crate::SettingsLayers::settle) gives them to each new run, as a policy.
#[derive(Clone, Debug)]
pub struct StandingRules {
    /// The files of the folders above the project's, outermost first.
    outer_files: Vec<PathBuf>,
    file: PathBuf,
}

impl StandingRules {
    /// Those of the project in `folder`.
    ///
    /// # Errors
    /// If the folder is missing.
    pub fn of(home: &Home, folder: impl AsRef<Path>) -> Result<Self> {
        let rules = home.root().join("rules");
        let folder = crate::runs::resolve_folder(folder)?;
        let mut outer_files = Vec::new();
        for outer in folder.ancestors().skip(1) {
            outer_files.insert(0, file_of_project(&rules, outer)?);
        }
        Ok(Self { outer_files, file: file_of_project(&rules, &folder)? })
    }

    /// Each rule, oldest first.
    pub fn list(&self) -> Result<Vec<String>> {
        Ok(read_json(&self.file)?.unwrap_or_default())
    }

    /// The rules that a run here is held to: those of each folder above, and then its own.
    pub fn in_force(&self) -> Result<Vec<String>> {
        let mut rules = Vec::new();
        for file in self.outer_files.iter().chain([&self.file]) {
            rules.extend(read_json::<Vec<String>>(file)?.unwrap_or_default());
        }
        Ok(rules)
    }

    /// Adopts a rule. Call it only when the user has asked for that.
    ///
    /// # Errors
    /// If it is empty, or the rules would be over 16 KiB.
    pub fn add(&self, rule: &str) -> Result<()> {
        check_policy(rule)?;
        update_json(&self.file, |rules: &mut Vec<String>| {
            if !rules.iter().any(|known| known == rule.trim()) {
                rules.push(rule.trim().to_owned());
            }
            check_policy(&rules.join("\n"))
        })
    }

    /// Removes the rule with this number, counted from 1.
    pub fn remove(&self, number: usize) -> Result<()> {
        update_json(&self.file, |rules: &mut Vec<String>| {
            if !(1..=rules.len()).contains(&number) {
                let why = format!("this project has no rule {number}");
                return Err(Error::new(ErrorKind::NotFound, why));
            }
            rules.remove(number - 1);
            Ok(())
        })
    }

    /// One hook for all of them, so that they cost one call.
    pub(crate) fn as_hook(&self) -> Result<Option<HookSettings>> {
        let rules = self.in_force()?;
        if rules.is_empty() {
            return Ok(None);
        }
        Ok(Some(HookSettings { policy: Some(rules.join("\n")), ..HookSettings::default() }))
    }
}

/// The reasons that the user gave for denying steps of a run, each of which could be a rule.
pub async fn reasons_for_denials(store: &dyn ContextStore, run: &RunId) -> Result<Vec<String>> {
    let mut reasons = Vec::new();
    let mut answer: Option<String> = None;
    let mut position = 0;
    loop {
        let records = store.read(run, position, PAGE_RECORDS).await?;
        if records.is_empty() {
            return Ok(reasons);
        }
        position += records.len() as u64;
        for record in records {
            match record.event() {
                Event::Held { .. } => answer = None,
                // Only the first message after a question can answer it.
                Event::Message { text, .. } if answer.is_none() => answer = Some(text.to_string()),
                Event::Answered { approved: false, .. } => {
                    let reason = reason_in(answer.as_deref().unwrap_or_default());
                    if !reason.is_empty() && !reasons.iter().any(|known| known == reason) {
                        reasons.push(reason.to_owned());
                    }
                }
                _ => {}
            }
        }
    }
}

/// An answer without its opening no. In "no mail to customers" that word is part of the reason.
fn reason_in(answer: &str) -> &str {
    let answer = answer.trim();
    for refusal in REFUSALS.into_iter().chain(["不"]) {
        let Some((start, rest)) = answer.split_at_checked(refusal.len()) else { continue };
        let stands_alone = rest.is_empty() || rest.trim_start().starts_with(PAUSES);
        if start.eq_ignore_ascii_case(refusal) && stands_alone {
            let reason =
                rest.trim_start_matches(|it: char| it.is_whitespace() || PAUSES.contains(&it));
            let is_courtesy = ["thanks", "thank you", "谢谢"]
                .contains(&reason.trim_end_matches(PAUSES).to_lowercase().as_str());
            return if is_courtesy { "" } else { reason };
        }
    }
    answer
}
