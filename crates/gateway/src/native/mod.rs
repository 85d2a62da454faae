//! All that only Statute's own filter needs.

pub(crate) mod action;
pub(crate) mod compose;
pub(crate) mod fragment;
pub(crate) mod module;
pub(crate) mod proof;
pub(crate) mod routing;
pub(crate) mod table;
