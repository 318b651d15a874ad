//! Model APIs, against scripted servers on loopback.

mod chat;
mod conformance;
mod errors;
mod hosts;
mod providers;
mod quirks;
mod refusals;
mod requests;
mod schemas;
mod server;
mod settings;
mod streams;
mod vendors;
mod windows;
mod wire;
