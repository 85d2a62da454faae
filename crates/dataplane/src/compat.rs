//! Names that an earlier release made public.

#[deprecated = "moved to `statute_policy`"]
pub use statute_policy::Deployment;

/// Now [`statute_policy::api`].
#[deprecated = "moved to `statute_policy::api`"]
pub mod api {
    pub use statute_policy::api::{ByName, Credentials, Field, Prefixed, Strategy, When};
}

/// Now [`statute_expr`].
#[deprecated = "moved to `statute_expr`"]
pub mod cel {
    pub use statute_expr::{Budget, CelError, Expression, MAX_DEPTH, MAX_LENGTH, Yields, check_for_authorino, quote};
}

/// Now [`statute_gateway`].
#[deprecated = "moved to `statute_gateway`"]
pub mod filter {
    pub use statute_gateway::{
        Action, ActionSet, Backend, Call, Composed, ConditionalData, Config, Contribution, Datum, Entry, Exported,
        Exports, FilterCaches, Filters, Fragment, InUse, Layout, Predicate, Present, Provider, ProviderFlags, Record,
        Request, RouteRuleConditions, Router, Row, Service, Settings, Source, Table, Typed, compose, inexpressible,
        rows_of_listener, rows_of_rule,
    };

    /// The earlier name of [`statute_gateway::FilterOverride`].
    pub type SwitchedOff = statute_gateway::FilterOverride;
}

/// Now [`statute_limits`].
#[deprecated = "moved to `statute_limits`"]
pub mod limits {
    pub use statute_limits::{
        Assessment, Counter, Limit, LimitCaches, LimitController, LimitEntry, LimitFlags, LimitKind, LimitRule,
        LimitSpec, Rate, identifier, judge, read,
    };

    /// The earlier name of [`statute_limits::AssessmentInputs`].
    pub type Circumstances = statute_limits::AssessmentInputs;
}

/// Now [`statute_gateway::tiers`].
#[deprecated = "moved to `statute_gateway::tiers`"]
pub mod tiers {
    pub use statute_gateway::tiers::{AnswerMap, SharedMap, Tier, Tiers};
}
