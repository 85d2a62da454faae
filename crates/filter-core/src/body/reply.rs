//! A response's body: it is inflated and split for the tally, and loses the usage that only we asked for.

use std::{
    borrow::Cow,
    io::{self, Write},
    sync::Arc,
};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use memchr::memmem;

use super::{
    Usage,
    events::{Line, Part},
    template::without_end,
    usage::Tally,
};
use crate::{Replacement, ResponseHead, table::Extraction};

/// The most bytes of an unfinished event that are held back. A longer one passes as it is.
const MAX_HELD: usize = 64 * 1024;

/// What OpenAI adds to every other event once it is asked for the usage. In a string, the quotes would be escaped.
const NULL_USAGE: &[u8] = br#","usage":null"#;

/// A stream's events come one by one, each to cold caches. So they pass at once, and are read when there are so many bytes.
const BATCH: usize = 16 * 1024;

#[derive(Debug)]
pub(crate) struct Reply(Decoder);

#[derive(Debug)]
enum Decoder {
    Identity(Plain),
    Gzip(Box<MultiGzDecoder<Plain>>),
    Deflate(Box<ZlibDecoder<Plain>>),
    Unknown(Plain),
}

#[derive(Debug)]
struct Plain {
    tally: Tally,
    /// Absent unless the body is a stream of events.
    line: Option<Line>,
    /// Absent unless the usage must be taken out.
    edit: Option<Edit>,
    /// What has been passed on, and not yet read.
    unread: Vec<u8>,
}

#[derive(Debug, Default)]
struct Edit {
    passed: Vec<u8>,
    event: Vec<u8>,
    is_too_long: bool,
    has_dropped_last: bool,
}

impl Reply {
    pub(crate) fn new<'a>(
        head: &ResponseHead,
        hides_usage: bool,
        extractions: impl Iterator<Item = &'a Arc<Extraction>>,
    ) -> Self {
        let is_stream = head.content_type.to_ascii_lowercase().starts_with(b"text/event-stream");
        let plain = Plain {
            tally: Tally::new(extractions),
            line: is_stream.then_some(Line::START),
            edit: None,
            unread: Vec::new(),
        };
        Self(match head.content_encoding.to_ascii_lowercase().trim_ascii() {
            // A WebSocket has many turns, in frames.
            _ if head.status == 101 => Decoder::Unknown(plain),
            b"" | b"identity" => {
                Decoder::Identity(Plain { edit: (is_stream && hides_usage).then(Edit::default), ..plain })
            }
            b"gzip" | b"x-gzip" => Decoder::Gzip(MultiGzDecoder::new(plain).into()),
            b"deflate" => Decoder::Deflate(ZlibDecoder::new(plain).into()),
            _ => Decoder::Unknown(plain),
        })
    }

    /// Whether the body's length may change.
    pub(crate) fn is_edited(&self) -> bool {
        self.plain().edit.is_some()
    }

    /// Reads the next chunk, and returns what to change in it.
    pub(crate) fn read<'a>(&mut self, chunk: &'a [u8], is_end: bool) -> Option<Replacement<'a>> {
        let inflate = |decoder: &mut dyn Write| decoder.write_all(chunk).and_then(|()| decoder.flush()).is_err();
        let unread = match &mut self.0 {
            Decoder::Identity(plain) => return plain.pass(chunk, is_end),
            Decoder::Gzip(decoder) => inflate(decoder).then(|| decoder.get_mut()),
            Decoder::Deflate(decoder) => inflate(decoder).then(|| decoder.get_mut()),
            Decoder::Unknown(plain) => Some(plain),
        };
        unread?.tally.skip(chunk.len());
        None
    }

    /// Reads what is left, before [`Self::usage`].
    pub(crate) fn finish(&mut self) {
        if let Decoder::Identity(plain) = &mut self.0 {
            plain.catch_up();
        }
    }

    pub(crate) fn usage(&self, extraction: Option<&Arc<Extraction>>, prompt: Option<u64>) -> Usage {
        self.plain().tally.usage(extraction, prompt)
    }

    fn plain(&self) -> &Plain {
        match &self.0 {
            Decoder::Identity(plain) | Decoder::Unknown(plain) => plain,
            Decoder::Gzip(decoder) => decoder.get_ref(),
            Decoder::Deflate(decoder) => decoder.get_ref(),
        }
    }
}

impl Plain {
    fn pass<'a>(&mut self, chunk: &'a [u8], is_end: bool) -> Option<Replacement<'a>> {
        let Some(edit) = &self.edit else {
            self.defer(chunk);
            return None;
        };
        let is_between_events = edit.event.is_empty() && self.line == Some(Line::START) && !edit.is_too_long;
        let is_one_line = |line: &&[u8]| line.len() < BATCH && memchr::memchr2(b'\r', b'\n', line).is_none();
        let line = chunk.strip_suffix(b"\n\n").and_then(without_end).and_then(|start| start.strip_suffix(NULL_USAGE));
        if let Some(line) = line.filter(|_| is_between_events).filter(is_one_line) {
            self.defer(chunk);
            // Since the end stays, Envoy keeps the chunk's memory.
            return Some(Replacement { length: line.len() + NULL_USAGE.len(), with: Cow::Borrowed(line) });
        }
        self.catch_up();
        self.read(chunk);
        let Edit { passed, event, .. } = self.edit.as_mut()?;
        if is_end {
            passed.append(event);
        }
        let passed = std::mem::take(passed);
        (passed != chunk).then(|| Replacement { length: chunk.len(), with: passed.into() })
    }

    fn defer(&mut self, chunk: &[u8]) {
        self.unread.extend_from_slice(chunk);
        if self.unread.len() >= BATCH {
            self.catch_up();
        }
    }

    fn catch_up(&mut self) {
        let (mut unread, edit) = (std::mem::take(&mut self.unread), self.edit.take());
        self.read(&unread);
        unread.clear();
        (self.unread, self.edit) = (unread, edit);
    }

    fn read(&mut self, mut chunk: &[u8]) {
        let Some(line) = &mut self.line else { return self.tally.read(chunk) };
        while let Some((part, bytes)) = line.next(&mut chunk) {
            if part == Part::Data {
                self.tally.read(bytes);
            }
            let is_only_usage = part == Part::End && self.tally.end_event();
            if let Some(edit) = &mut self.edit {
                edit.take(part, bytes, is_only_usage);
            }
        }
    }
}

impl Write for Plain {
    fn write(&mut self, inflated: &[u8]) -> io::Result<usize> {
        self.read(inflated);
        Ok(inflated.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Edit {
    fn take(&mut self, part: Part, bytes: &[u8], is_only_usage: bool) {
        if part == Part::AfterEnd {
            return self.passed.extend(if self.has_dropped_last { &[] } else { bytes });
        }
        self.event.extend(bytes);
        self.is_too_long |= self.event.len() > MAX_HELD;
        if self.is_too_long {
            self.passed.append(&mut self.event);
        }
        if part == Part::End {
            self.has_dropped_last = is_only_usage && !self.is_too_long;
            self.is_too_long = false;
            if !self.has_dropped_last {
                if let Some(start) = memmem::find(&self.event, NULL_USAGE) {
                    self.event.drain(start..start + NULL_USAGE.len());
                }
                self.passed.extend(&self.event);
            }
            self.event.clear();
        }
    }
}
