use std::{fmt, num::ParseIntError, str::FromStr};

use serde::Serialize;
use sha2::{Digest as _, Sha256};

/// The first 64 bits of a SHA-256: enough to notice that content changed. It is stored, so it must stay the same from
/// release to release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Digest(u64);

impl Digest {
    /// The digest of a value's JSON.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        // JSON fails only for a map whose keys are not strings, and none is digested.
        let hash: [u8; 32] = Sha256::digest(serde_json::to_vec(value).unwrap_or_default()).into();
        Self(hash.first_chunk().copied().map_or(0, u64::from_be_bytes))
    }

    /// The first eight hexadecimal digits, for use in a name.
    pub fn short(self) -> String {
        format!("{:08x}", self.0 >> 32)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Digest {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        u64::from_str_radix(text, 16).map(Self)
    }
}
