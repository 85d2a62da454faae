//! Tells the defaults that the API server adds to a spec of ours from an edit by hand.
//!
//! Both leave a stored spec that differs from the one that we wrote. Writing it again undoes an edit, and so raises the
//! generation. It leaves defaults, and the generation, as they are. So that write carries a note which holds only for
//! the generation and the spec that it found. If the note still holds afterwards, the difference is the server's.

use crate::{Canonical, Digest, Meta};

const NOTE: &str = "statute.kuadrant.io/defaulted";

impl Meta {
    /// Whether the spec that is `stored` under this metadata is the `written` one, as the API server keeps that.
    pub fn stores(&self, written: Digest, stored: Digest) -> bool {
        written == stored || self.annotations.get(NOTE) == Some(&self.note(written, stored))
    }

    /// The metadata with which to write a spec over the `stored` one.
    ///
    /// Only added fields can pass for defaults. A webhook that changes or drops one has changed what is enforced.
    pub fn noting_defaults(mut self, written: &Canonical, stored: Option<&Canonical>) -> Self {
        match stored.filter(|stored| written != *stored && written.is_within(stored)) {
            Some(stored) => {
                let note = self.note(written.digest(), stored.digest());
                self.annotations.insert(NOTE.into(), note)
            }
            None => self.annotations.remove(NOTE),
        };
        self
    }

    fn note(&self, written: Digest, stored: Digest) -> String {
        Digest::of(&(self.generation, written, stored)).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_additions_that_survive_a_second_write_are_defaults() {
        let written: Canonical = serde_json::from_str(r#"{"rules": [{"rego": "x"}]}"#).unwrap();
        for (stored, generation_after, expected) in [
            (r#"{"rules": [{"rego": "x"}]}"#, 1, true),
            (r#"{"rules": [{"rego": "x", "version": "v0"}]}"#, 1, true),
            // The write undid an edit, which was then made again.
            (r#"{"rules": [{"rego": "x", "version": "v0"}]}"#, 3, false),
            (r#"{"rules": [{"rego": "y"}]}"#, 1, false),
            (r#"{"rules": [{"rego": "x"}, {}]}"#, 1, false),
            (r#"{"other": 1}"#, 1, false),
        ] {
            let stored: Canonical = serde_json::from_str(stored).unwrap();
            let sent = Meta { generation: 1, ..Meta::default() }.noting_defaults(&written, Some(&stored));
            let after = Meta { generation: generation_after, ..sent };
            assert_eq!(after.stores(written.digest(), stored.digest()), expected, "{stored:?}");
        }
    }
}
