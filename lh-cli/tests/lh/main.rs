//! Tests of the `lh` program, with scripted `command:` agents and real files and processes.
#![cfg(test)]

mod bad_input;
mod branches;
mod confinement;
mod decompose;
mod doctor;
mod endurance;
mod false_completion;
mod gc;
mod hooks;
mod inspecting;
mod judges;
mod kills;
mod model_api;
mod money;
mod outside_contract;
mod plans;
mod processes;
mod project;
mod real_acp;
mod real_clis;
mod real_everyday;
mod remedies;
mod resume;
mod rollback;
mod services;
mod settings;
mod stalls;
mod steering;
mod storage;
mod terminal;
mod time_travel;
mod web;
