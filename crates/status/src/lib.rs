//! Merging and status for Gateway API policies (GEP-713). It knows no policy kind and does no I/O.
//!
//! ```text
//! Policy --+--> PolicyIndex --> Outcome (per scope) --> Verdict (per policy) --> PolicyStatus
//! Scope ---+    who             which rule won,         what blocks it, what     conditions, phase,
//!               competes        and who is to blame     the backends confirm     messages
//! ```
//!
//! # A policy kind of your own
//!
//! You bring four things: your policies as lists of named [`Rule`]s, the [`Scope`]s where they can act, whatever
//! programs the kept rules, and the [`Evidence`] that it worked. Here a ColorPolicy on a Gateway overrides one rule of
//! another on a route.
//!
//! ```
//! use std::sync::Arc;
//! use statute_status::*;
//!
//! let gateway = Target::new("Gateway", Key::new("shop", "edge"));
//! let route = Target::new("HTTPRoute", Key::new("shop", "cart"));
//! let policy = |name: &str, target: &Target, strategy, colors: &[(&str, &'static str)]| {
//!     let meta = Meta { namespace: "shop".into(), name: name.into(), generation: 1, ..Meta::default() };
//!     let rules = colors.iter().map(|&(part, color)| Rule::new(RuleName::named("color", part), color));
//!     Arc::new(Policy::new(meta, vec![target.clone()], strategy, Digest::of(colors), Ok(rules.collect())))
//! };
//! let brand = policy("brand", &gateway, MergeStrategy::PatchOverrides, &[("logo", "red")]);
//! let theme = policy("theme", &route, MergeStrategy::AtomicDefaults, &[("logo", "blue"), ("text", "grey")]);
//!
//! // Every target exists here. A scope lists the targets that lead to it, the widest first.
//! let index = PolicyIndex::new([brand, theme.clone()], |_target| true);
//! let scope = Scope::new(vec![gateway, route], Digest::default());
//! let outcome = Arc::new(index.outcome(&scope));
//!
//! // This is what to program.
//! let colors: Vec<_> = outcome.kept().map(|kept| kept.rule.body).collect();
//! assert_eq!(colors, ["red", "grey"]);
//!
//! // Say what your backend reports, and get the status.
//! let verdicts = index.verdicts([&outcome], |_part| Evidence::confirmed());
//! let status = verdicts[&theme.key].status("ColorPolicy", None, jiff::Timestamp::now());
//!
//! assert_eq!(status.phase, Some(Phase::ActiveProtect));
//! assert_eq!(status.reason(ConditionType::Programmed), Some(Reason::PartiallyProgrammed));
//! assert_eq!(
//!     status.condition(ConditionType::Overridden).unwrap().message,
//!     r#"color "logo" is overridden by shop/brand (Patch overrides) on HTTPRoute shop/cart; 1 other color is in effect"#,
//! );
//! assert_eq!(invariants::check(&status), Ok(()));
//! ```
//!
//! In a controller, pass the stored status to [`Verdict::status`] and write the result only if it differs. Use
//! [`Outcome::block`] for a rule that waits for something, and keep a [`Confirmed`] for each policy, so that a
//! neighbour's change to a shared backend does not disturb it. If your kind has a [`Mode`], add each scope's
//! [`PolicyIndex::previews`] to the outcomes.

pub mod invariants;

mod api;
mod clip;
mod compat;
mod conditions;
mod confirmed;
mod evidence;
mod findings;
mod invalid;
mod merge;
mod message;
mod named_enum;
mod parent;
mod phase;
mod policy;
mod policy_index;
mod reason;
mod render;
mod scope;
mod tally;
mod target;
mod verdict;

pub use api::{
    AncestorRef, AncestorStatus, Condition, ConditionStatus, MissingRef, PolicyStatus, Rivalry, controller_name,
};
pub use compat::*;
pub use confirmed::Confirmed;
pub use evidence::{Evidence, Gap, Replicas};
pub use findings::{AllFindings, Findings};
pub use invalid::Invalid;
pub use merge::{Kept, Loss, Obstacle, Outcome, Part};
pub use message::list;
pub use phase::{Health, Phase};
pub use policy::{MergeStrategy, Mode, Policy, Rule, RuleName};
pub use policy_index::PolicyIndex;
pub use reason::{ConditionType, Reason};
pub use scope::{Scope, ScopePath};
pub use statute_object::{Digest, Key, Meta};
pub use target::{GATEWAY_API, MAX_TARGETS, Target, TargetRef, Targeting};
pub use verdict::{Verdict, Verdicts};
