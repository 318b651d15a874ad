//! Model APIs, against scripted servers on loopback.

mod chat;
mod errors;
mod quirks;
mod requests;
mod schemas;
mod server;
mod settings;
mod streams;
