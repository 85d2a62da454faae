//! The phase and the health, which sum up the conditions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::named_enum::named_enum;

named_enum! {
    /// The conditions in one word.
    #[derive(Serialize, Deserialize, JsonSchema)]
    Phase {
        /// Invalid or conflicted.
        Rejected,
        /// No target, or nothing under it to act on.
        Unscheduled,
        /// No rule is kept anywhere.
        Overridden,
        /// Every kept rule waits for something.
        Scheduled,
        /// Not confirmed yet.
        Pending,
        /// Evaluated on live traffic, denying nothing.
        ActiveMonitor,
        /// In force.
        ActiveProtect,
    }
}

named_enum! {
    /// Whether anything that the policy refers to is missing.
    #[derive(Serialize, Deserialize, JsonSchema)]
    Health {
        /// Nothing is.
        OK,
        /// See `missingRefs`.
        Warning,
    }
}

impl Phase {
    /// Whether the policy is being served.
    pub fn is_active(self) -> bool {
        matches!(self, Self::ActiveMonitor | Self::ActiveProtect)
    }
}
