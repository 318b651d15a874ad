//! Keeps an AI agent working until a goal is verified done.
