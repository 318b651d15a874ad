//! Each parser that we wrote gets damaged input, and must neither panic nor hoard memory.
//!
//! These have a binary of their own because they count the whole process's memory.
#![cfg(test)]

mod agent_events;
mod damage;
mod documents;
mod plans;
mod replies;
mod streams;
