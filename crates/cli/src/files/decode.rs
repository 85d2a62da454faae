//! Turns an input's bytes into text.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// The most bytes of one input.
pub(super) const MAX_BYTES: usize = 64 << 20;

pub(crate) struct Unreadable {
    pub(crate) line: Option<u64>,
    pub(crate) cause: String,
    /// As much of the text as can be made out.
    pub(super) lossy: String,
}

/// A byte order mark selects UTF-16. Anything else must be UTF-8.
pub(crate) fn text(input: io::Result<impl Read>) -> Result<String, Unreadable> {
    let (mut bytes, whole) = (Vec::new(), |cause| Unreadable { line: None, cause, lossy: String::new() });
    let decode = |input| {
        let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        decoder.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)
    };
    if input.and_then(decode).map_err(|error| whole(error.to_string()))? > MAX_BYTES {
        return Err(whole(format!("it is larger than {} MiB, which is the most", MAX_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().get(..error.utf8_error().valid_up_to()).unwrap_or_default();
        Unreadable {
            line: Some(valid.split(|byte| *byte == b'\n').count() as u64),
            cause: "this is not UTF-8; save the file as UTF-8".into(),
            lossy: String::from_utf8_lossy(error.as_bytes()).into(),
        }
    })
}
