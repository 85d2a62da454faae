//! A program against the public items of the last release. It must go on compiling, so nothing here is ever updated.
#![cfg(test)]
#![allow(deprecated, reason = "these are the released names")]

mod items;
mod kind;
