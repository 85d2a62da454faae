//! What the backends have confirmed.

use std::sync::Arc;

use statute_object::{Address, Pass};

/// What the backends say of one policy's rules in one scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// What is lacking before the backend objects report the rules, if anything.
    pub configuration: Option<Gap>,
    /// Whether every replica serves them.
    pub replicas: Replicas,
}

/// Whether every replica of a backend serves some rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replicas {
    /// The backend has none, so `UniquelyReachable` is left out.
    NotApplicable,
    /// None can serve without the rules.
    Current,
    /// One may.
    Behind(Gap),
}

/// A reason why some rules are not confirmed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    pub(crate) message: Arc<str>,
    pub(crate) refused: bool,
    revokes: bool,
}

impl Gap {
    /// The backend is catching up, perhaps on a neighbour's account. Rules that were confirmed stay so.
    pub fn lag(message: impl Into<Arc<str>>) -> Self {
        Self { message: message.into(), refused: false, revokes: false }
    }

    /// The rules are known not to be served, even if they once were.
    pub fn absence(message: impl Into<Arc<str>>) -> Self {
        Self { revokes: true, ..Self::lag(message) }
    }

    /// An object has yet to be written, or the API server has refused that.
    pub fn unwritten(address: &Address, pass: &Pass<'_>) -> Self {
        match pass.refusal(address) {
            Some(refusal) => Self::absence(format!("the API server refused {address}: {refusal}")).refused(),
            None => Self::absence(format!("waiting for {address} to be written")),
        }
    }

    /// An object that is neither Statute's nor Kuadrant's has the name of one that is needed.
    pub fn foreign(address: &Address) -> Self {
        Self::absence(format!(
            "{address} is neither Statute's nor Kuadrant's, and holds the name that is needed; rename or delete it"
        ))
        .refused()
    }

    /// Marks a gap whose cause is that the API server or the backend refused what we wrote.
    pub fn refused(self) -> Self {
        Self { refused: true, ..self }
    }

    /// Two gaps as one. It is an absence if either is, and has the words of a refusal, else of an absence, else of the first.
    pub fn worse(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) => {
                let revokes = first.revokes || second.revokes;
                let louder =
                    if (second.refused, second.revokes) > (first.refused, first.revokes) { second } else { first };
                Some(Self { revokes, ..louder })
            }
            (first, second) => first.or(second),
        }
    }
}

impl Evidence {
    /// A backend without replicas reports the rules.
    pub fn confirmed() -> Self {
        Self { configuration: None, replicas: Replicas::NotApplicable }
    }

    /// A backend with replicas reports the rules, and every replica serves them.
    pub fn served() -> Self {
        Self { configuration: None, replicas: Replicas::Current }
    }

    /// A backend with replicas lacks the rules altogether, if there is a gap.
    pub fn everywhere(gap: Option<Gap>) -> Self {
        Self { replicas: gap.clone().map_or(Replicas::Current, Replicas::Behind), configuration: gap }
    }

    /// What two backends say together.
    pub fn and(self, other: Self) -> Self {
        let replicas = match (self.replicas, other.replicas) {
            (Replicas::Behind(one), Replicas::Behind(other)) => {
                Gap::worse(Some(one), Some(other)).map_or(Replicas::Current, Replicas::Behind)
            }
            (behind @ Replicas::Behind(_), _) | (behind, Replicas::NotApplicable) | (_, behind) => behind,
        };
        Self { configuration: Gap::worse(self.configuration, other.configuration), replicas }
    }

    pub(crate) fn is_confirmed(&self) -> bool {
        self.configuration.is_none() && !matches!(self.replicas, Replicas::Behind(_))
    }

    pub(crate) fn excuse_lag(&mut self) {
        self.configuration.take_if(|gap| !gap.revokes);
        if matches!(&self.replicas, Replicas::Behind(gap) if !gap.revokes) {
            self.replicas = Replicas::Current;
        }
    }
}
