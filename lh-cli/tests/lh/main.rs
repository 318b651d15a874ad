//! Tests of the `lh` program, with scripted `command:` agents and real files and processes.
#![cfg(test)]

mod advice;
mod audits;
mod background;
mod backlog;
mod bad_input;
mod branches;
mod briefs;
mod commits;
mod compatibility;
mod confinement;
mod consent;
mod copies;
mod decompose;
mod delivered;
mod doctor;
mod endurance;
mod eval;
mod evidence;
mod evolve;
mod false_completion;
mod gc;
mod hooks;
mod inspecting;
mod judges;
mod kills;
mod lessons;
mod lost_work;
mod model_api;
mod money;
mod morning;
mod named_runs;
mod outside_contract;
mod plans;
mod processes;
mod project;
mod real_acp;
mod real_clis;
mod real_everyday;
#[cfg(feature = "postgres")]
mod real_postgres;
mod real_projects;
#[cfg(feature = "temporal")]
mod real_temporal;
mod rechecks;
mod remedies;
mod requirements;
mod resume;
mod rollback;
mod services;
mod settings;
mod simulation;
#[path = "../../../lh-backends/tests/backends/skip.rs"]
mod skip;
mod stalls;
mod steering;
mod storage;
mod surface;
mod telemetry;
mod terminal;
mod time_travel;
mod toolchains;
mod unheld;
mod votes;
mod web;
mod worktrees;
