//! Reads the bodies of LLM requests and responses as they pass. A chunk may end anywhere, and memory is bounded.

mod events;
mod json;
mod prompt;
mod reply;
mod template;
mod usage;

pub(crate) use self::{
    prompt::{Prompt, model_in},
    reply::Reply,
    usage::Usage,
};
