//! The listeners and objects that a kind gives the reconciler.

use statute_object::{Body, Canonical, Key, Objects, Resource};
use statute_status::{PolicyIndex, Scope};
use statute_topology::{GatewayNode, Hostname, Topology};

/// A type of object that is made for listeners.
pub trait ListenerResource: Body {
    /// Whether it must be in its policy's namespace. Otherwise it is in that of its listener's Gateway or ListenerSet.
    const IS_BESIDE_POLICY: bool = false;

    /// Whether it is for this hostname. Kuadrant's objects tell their listener in no other way.
    fn serves(&self, hostname: &Hostname) -> bool;

    /// Which of its listener's [`ListenerTarget::parts`] it is for.
    fn part(&self) -> &str;

    /// Whether its backend has taken it up, so that what another namespace's policy made for the listener can go.
    fn is_taken_up(&self) -> bool {
        true
    }

    /// Its whole spec. Without that, a default that admission adds cannot be told from an edit by hand.
    fn whole_spec(&self) -> Option<&Canonical> {
        None
    }
}

/// A listener that needs objects.
pub struct ListenerTarget<'a> {
    /// Its Gateway.
    pub site: &'a GatewayNode,
    /// Its [`statute_topology::Listener::name`].
    pub name: &'a str,
    /// Its hostname.
    pub hostname: &'a Hostname,
    /// It needs one object for each of these, such as its Secrets.
    pub parts: Vec<&'a str>,
    /// The listener as a scope.
    pub scope: Scope,
}

impl ListenerTarget<'_> {
    /// The Gateway or the ListenerSet that has it.
    pub fn parent(&self) -> &Key {
        self.scope.listener().map_or(self.site.key(), |listener| &listener.object)
    }

    /// Its name there.
    pub fn section(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or(self.name)
    }

    /// Whether that is a ListenerSet.
    pub fn is_of_set(&self) -> bool {
        self.name.contains('/')
    }
}

/// What one pass reads.
pub struct ListenerInputs<'a, R, W> {
    /// The type of the policies.
    pub kind: Resource,
    /// The policies.
    pub roster: &'a PolicyIndex<R>,
    /// The Gateways.
    pub topology: &'a Topology,
    /// The objects.
    pub stored: &'a Objects<W>,
}
