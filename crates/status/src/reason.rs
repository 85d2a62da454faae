//! The condition types and their reasons. `conditions.rs` decides which reason a policy gets.

use crate::named_enum::named_enum;

named_enum! {
    /// The conditions that we own. Ancestor entries carry the first four.
    ConditionType {
        /// Whether the policy takes part at all.
        Accepted,
        /// Whether it is in force.
        Programmed,
        /// Whether it lost rules to other policies.
        Overridden,
        /// Whether other policies lost to it.
        Overriding,
        /// Whether all that it refers to exists.
        ResolvedRefs,
        /// Whether the backend objects report its current content.
        ConfigurationUpToDate,
        /// Whether every replica of the backend serves that content.
        UniquelyReachable,
    }
}

named_enum! {
    /// Why a condition is as it is. A reason implies the condition's status.
    Reason {
        /// The spec cannot work.
        Invalid,
        /// The target, or its section, does not exist.
        TargetNotFound,
        /// An older policy holds the target.
        Conflicted,
        /// The policy takes part.
        Accepted,
        /// There is no scope, every kept rule is blocked, or a backend has not confirmed.
        Reconciling,
        /// No rule is kept in any scope.
        Overridden,
        /// Some rule is lost or blocked, or some target is not accepted.
        PartiallyProgrammed,
        /// Every rule is confirmed in every scope.
        Programmed,
        /// No rule is lost.
        NotOverridden,
        /// Some rule is lost, and some is kept.
        PartiallyOverridden,
        /// Nothing is kept, and every loss was at an atomic step.
        AtomicallyReplaced,
        /// Nothing is kept.
        FullyOverridden,
        /// Another policy is `Conflicted` because of this one.
        WonConflict,
        /// The policy is blamed for no loss.
        NotOverriding,
        /// In a scope where it is blamed, the loser keeps a rule.
        PartiallyOverriding,
        /// Every loss that it is blamed for was at an atomic step.
        AtomicallyReplacing,
        /// The losers keep nothing where it is blamed.
        FullyOverriding,
        /// `missingRefs` is not empty.
        RefNotFound,
        /// `missingRefs` is empty.
        ResolvedRefs,
        /// The API server or a backend refused what we wrote.
        ConfigurationRejected,
        /// A backend object does not report the current content yet.
        ConfigurationVersionMismatch,
        /// Every backend object does.
        ConfigurationVersionMatch,
        /// A replica may still serve without the current content.
        LatestReplicaSetIsNotUniquelyReachable,
        /// None can.
        LatestReplicaSetIsUniquelyReachable,
    }
}

impl Reason {
    /// The condition that has this reason, and whether it is then `True`.
    pub fn condition(self) -> (ConditionType, bool) {
        use ConditionType as Type;
        match self {
            Self::Invalid | Self::TargetNotFound | Self::Conflicted => (Type::Accepted, false),
            Self::Accepted => (Type::Accepted, true),
            Self::Reconciling | Self::Overridden => (Type::Programmed, false),
            Self::PartiallyProgrammed | Self::Programmed => (Type::Programmed, true),
            Self::NotOverridden => (Type::Overridden, false),
            Self::PartiallyOverridden | Self::AtomicallyReplaced | Self::FullyOverridden => (Type::Overridden, true),
            Self::NotOverriding => (Type::Overriding, false),
            Self::WonConflict | Self::PartiallyOverriding | Self::AtomicallyReplacing | Self::FullyOverriding => {
                (Type::Overriding, true)
            }
            Self::RefNotFound => (Type::ResolvedRefs, false),
            Self::ResolvedRefs => (Type::ResolvedRefs, true),
            Self::ConfigurationRejected | Self::ConfigurationVersionMismatch => (Type::ConfigurationUpToDate, false),
            Self::ConfigurationVersionMatch => (Type::ConfigurationUpToDate, true),
            Self::LatestReplicaSetIsNotUniquelyReachable => (Type::UniquelyReachable, false),
            Self::LatestReplicaSetIsUniquelyReachable => (Type::UniquelyReachable, true),
        }
    }
}
