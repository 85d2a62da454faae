//! What must stay in a backend because a gateway may still ask for it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use statute_expr::quote;

use crate::{Action, Call, Typed};

/// What one controller's actions refer to, in its fragments and in the filters.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct InUse {
    /// By their scope.
    calls: HashMap<Arc<str>, HashSet<Call>>,
    /// A filter holds a monitor's call as CEL.
    messages: HashSet<String>,
}

impl InUse {
    /// Every call.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.values().flatten()
    }

    /// Those with this scope.
    pub fn calls_with(&self, scope: &str) -> impl Iterator<Item = &Call> + use<'_> {
        self.calls.get(scope).into_iter().flatten()
    }

    /// Whether any action has this scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.calls.contains_key(scope) || self.is_monitored(&[scope])
    }

    /// Whether one monitor's message has all of these texts.
    pub fn is_monitored(&self, texts: &[&str]) -> bool {
        self.messages.iter().any(|message| texts.iter().all(|text| message.contains(&quote(text))))
    }

    pub(crate) fn add(&mut self, action: &Action) {
        match action {
            Action::Call(call) => drop(self.calls.entry(call.scope.clone()).or_default().insert(call.clone())),
            Action::Typed(Typed::Grpc { message_builder, .. }) => drop(self.messages.insert(message_builder.clone())),
            Action::Typed(Typed::Deny { .. }) => {}
        }
    }
}
