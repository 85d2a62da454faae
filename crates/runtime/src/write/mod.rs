//! Sends writes to the API server, and spaces out those that fail.

pub(crate) mod backoff;
pub(crate) mod expectations;
pub(crate) mod outcome;
pub(crate) mod writer;
