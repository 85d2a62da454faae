//! The rules of a limit policy.

use std::{collections::BTreeMap, fmt, sync::Arc};

use statute_expr::Expression;

/// One rule of a limit policy.
#[derive(Debug, PartialEq, Eq)]
pub enum LimitRule {
    /// The top-level predicates.
    When(Vec<Expression>),
    /// A named limit.
    Limit(Limit),
}

/// A limit that the gateway and Limitador can both use.
#[derive(Debug, PartialEq, Eq)]
pub struct Limit {
    pub(crate) name: Arc<str>,
    pub(crate) identifier: Arc<str>,
    /// The most requests, by the window's seconds.
    pub(crate) rates: BTreeMap<i64, i64>,
    pub(crate) when: Vec<Expression>,
    pub(crate) counters: Vec<Expression>,
}

impl LimitRule {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> + Clone {
        let (when, counters): (&[_], &[_]) = match self {
            Self::When(when) => (when, &[]),
            Self::Limit(limit) => (&limit.when, &limit.counters),
        };
        when.iter().chain(counters)
    }

    /// Whether it reads what authentication found.
    pub fn reads_auth(&self) -> bool {
        self.expressions().any(Expression::reads_auth)
    }

    /// The limit, if this is one that has a rate. One without only takes its name away from other policies.
    pub(crate) fn counted(&self) -> Option<&Limit> {
        match self {
            Self::Limit(limit) if !limit.rates.is_empty() => Some(limit),
            _ => None,
        }
    }
}

/// Such as `5 per 1m by source.address when request.method == 'POST'`.
impl fmt::Display for LimitRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |all: &[Expression], between| all.iter().map(Expression::text).collect::<Vec<_>>().join(between);
        let limit = match self {
            Self::When(when) => return f.write_str(&joined(when, " && ")),
            Self::Limit(limit) => limit,
        };
        let rates = limit.rates.iter().map(|(seconds, most)| {
            let (length, unit) =
                [(3600, 'h'), (60, 'm')].into_iter().find(|(length, _)| seconds % length == 0).unwrap_or((1, 's'));
            format!("{most} per {}{unit}", seconds / length)
        });
        f.write_str(&rates.reduce(|all, rate| format!("{all}, {rate}")).unwrap_or_else(|| "unlimited".into()))?;
        let parts = [(" by ", joined(&limit.counters, ", ")), (" when ", joined(&limit.when, " && "))];
        parts.iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(word, text)| write!(f, "{word}{text}"))
    }
}
