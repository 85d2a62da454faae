//! The real binaries against a real API server. Each test has a cluster of its own.
#![cfg(test)]

mod agreement;
mod alerts;
mod auth;
mod authorino;
mod cli;
mod commands;
mod crds;
mod dns;
mod faults;
mod filter;
mod gaps;
mod kuadrant;
mod lifecycle;
mod limitador;
mod manifests;
mod marks;
mod migration;
mod oidc;
mod packaging;
mod plan;
mod runtime;
mod scene;
#[path = "../../crates/dataplane/tests/dataplane/shim.rs"]
mod shim;
mod simulation;
mod sizes;
mod tape;
mod tls;
mod together;
