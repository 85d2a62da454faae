//! `serde_json` keeps one key for itself, and fails a whole list over one object that has it. Anybody can put that key
//! into a field that takes any JSON. So it is renamed in all that the client receives.

use bytes::{Bytes, BytesMut};
use statute_object::{RENAMED_KEY, RESERVED_KEY};

/// Holds back the end of a chunk that may be the start of the key. No JSON ends so.
#[derive(Default)]
pub(crate) struct Renamer(Bytes);

impl Renamer {
    /// The key counts only as the first of an object, and the API server writes no spaces.
    pub(crate) fn pass(&mut self, chunk: Bytes) -> Bytes {
        let [from, to] = [RESERVED_KEY, RENAMED_KEY].map(|key| format!("{{\"{key}\"").into_bytes());
        let mut data = if self.0.is_empty() { chunk } else { [&self.0[..], &chunk].concat().into() };
        if memchr::memmem::find(&data, &from).is_some() {
            let (mut renamed, mut rest) = (BytesMut::new(), &data[..]);
            while let Some((before, after)) = memchr::memmem::find(rest, &from).map(|at| rest.split_at(at)) {
                renamed.extend([before, &to].concat());
                rest = after.get(from.len()..).unwrap_or_default();
            }
            renamed.extend(rest);
            data = renamed.freeze();
        }
        let held = (1..from.len()).rev().find(|length| from.get(..*length).is_some_and(|start| data.ends_with(start)));
        self.0 = data.split_off(data.len() - held.unwrap_or(0));
        data
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_renamed_wherever_a_chunk_ends() {
        let json = |key| format!(r#"[{{"{key}":{{"{key}":1}}}},"{{\"{RESERVED_KEY}\""]"#);
        let given = json(RESERVED_KEY);
        for size in 1..=given.len() {
            let mut renamer = Renamer::default();
            let chunks = given.as_bytes().chunks(size).map(|chunk| renamer.pass(Bytes::copy_from_slice(chunk)));
            assert_eq!(chunks.collect::<Vec<_>>().concat(), json(RENAMED_KEY).as_bytes());
        }
    }
}
