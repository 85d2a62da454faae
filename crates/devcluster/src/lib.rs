//! A local cluster for the demo and the tests. No container runtime is needed.
//!
//! ```text
//! real:       etcd, kube-apiserver, kube-controller-manager, Prometheus, Envoy, the controllers   (processes on loopback)
//! stand-ins:  Authorino, Limitador, cert-manager, dns-operator, the gateways' controllers          (tasks in this process)
//! ```
//!
//! A stand-in writes the status that the real one would, and those on the path of a request answer it. No controller links this crate.

pub mod client;
pub mod envoy;
pub mod llm;

mod backend;
mod binaries;
mod chart;
mod cluster;
mod compat;
mod control_plane;
mod controller;
mod crds;
mod etcd;
mod micromamba;
mod port;
mod process;
mod progress;
mod prometheus;
mod proxy;
mod servers;
mod stand_ins;
mod tools;
mod wait;
mod watches;

pub use backend::echo;
pub use binaries::{build, real_program, workspace};
pub use chart::render;
pub use cluster::{Cluster, text};
pub use compat::*;
pub use controller::{Controller, Launch, http_get};
pub use crds::minimal as permissive_crd;
pub use envoy::Envoy;
pub use port::Port;
pub use process::{Process, Signal};
pub use prometheus::Prometheus;
pub use proxy::{Call, Proxy};
pub use servers::Server;
pub use stand_ins::{Gateways, IdentityProvider, PromptProxies, Quirks, StandInMode, StandIns, Switch, token};
pub use tools::tool;
pub use wait::eventually;
