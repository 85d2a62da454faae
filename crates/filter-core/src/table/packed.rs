//! The stored form of a table: JSON, in gzip, in base64. As plain JSON, 10,000 routes would not fit an object.

use std::io::{self, Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::de::DeserializeOwned;

/// The most bytes of a table's JSON.
pub const MAX_UNPACKED: usize = 32 << 20;

/// Why a table cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UnpackError {
    /// It is not base64.
    #[error("it is not base64: {0}")]
    Base64(#[from] base64::DecodeError),
    /// It is not gzip.
    #[error("it is not gzip: {0}")]
    Gzip(#[from] io::Error),
    /// It is too large.
    #[error("it unpacks to more than {MAX_UNPACKED} bytes")]
    TooLarge,
    /// It is not what was expected.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// Packs some JSON.
pub fn pack(json: &[u8]) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    // Writing to memory does not fail.
    BASE64_STANDARD.encode(encoder.write_all(json).and_then(|()| encoder.finish()).unwrap_or_default())
}

/// Reads what [`pack`] has made.
pub fn unpack<T: DeserializeOwned>(packed: &str) -> Result<T, UnpackError> {
    let mut json = Vec::new();
    inflate(packed, &mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

/// Whether it is undamaged, going by its checksum.
pub fn is_sound(packed: &str) -> bool {
    inflate(packed, &mut io::sink()).is_ok()
}

fn inflate(packed: &str, into: &mut impl Write) -> Result<(), UnpackError> {
    let gzip = BASE64_STANDARD.decode(packed)?;
    let most = MAX_UNPACKED as u64;
    if io::copy(&mut GzDecoder::new(gzip.as_slice()).take(most + 1), into)? > most {
        return Err(UnpackError::TooLarge);
    }
    Ok(())
}
