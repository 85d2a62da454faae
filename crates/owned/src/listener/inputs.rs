//! The listeners and objects that a kind gives the reconciler.

use statute_object::{Body, Objects, Resource};
use statute_status::{PolicyIndex, Scope};
use statute_topology::{GatewayNode, Hostname, Topology};

/// A type of object that is made for listeners.
pub trait ListenerResource: Body {
    /// Whether it is for this hostname. Kuadrant's objects tell their listener in no other way.
    fn serves(&self, hostname: &Hostname) -> bool;

    /// Which of its listener's [`ListenerTarget::parts`] it is for.
    fn part(&self) -> &str;
}

/// A listener that needs objects.
pub struct ListenerTarget<'a> {
    /// Its Gateway.
    pub site: &'a GatewayNode,
    /// Its name.
    pub name: &'a str,
    /// Its hostname.
    pub hostname: &'a Hostname,
    /// It needs one object for each of these, such as its Secrets.
    pub parts: Vec<&'a str>,
    /// The listener as a scope.
    pub scope: Scope,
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
