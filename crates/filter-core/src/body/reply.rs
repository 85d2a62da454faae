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
    template::{NULL_USAGE, Template},
    usage::{Event, Tally},
};
use crate::{Replacement, ResponseHead, table::Extraction};

/// The most bytes of an unfinished event that are held back. A longer one passes as it is.
const MAX_HELD: usize = 64 * 1024;

/// A stream's events come one by one, each to cold caches. So those that need scanning pass at once, and are read when there
/// are so many bytes.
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
    is_in_event: bool,
    /// The last event that was read, if nothing has been read since.
    template: Option<Template>,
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
            is_in_event: false,
            template: None,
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
        let repeat = self.template.as_ref().and_then(|template| template.repeat(chunk));
        let Some(repeat) = repeat.filter(|repeat| repeat.length == chunk.len() && self.unread.is_empty()) else {
            return self.pass_other(chunk, is_end);
        };
        self.tally.count_text(repeat.text_length);
        let before = chunk.get(..repeat.null_usage.filter(|_| self.edit.is_some())?)?;
        // Since the end stays, Envoy keeps the chunk's memory.
        Some(Replacement { length: before.len() + NULL_USAGE.len(), with: Cow::Borrowed(before) })
    }

    /// Any chunk but one event that fits the template. Kept apart, this leaves those few lines of code to load.
    #[inline(never)]
    fn pass_other<'a>(&mut self, chunk: &[u8], is_end: bool) -> Option<Replacement<'a>> {
        if self.edit.is_none() {
            self.unread.extend_from_slice(chunk);
            if self.unread.len() >= BATCH {
                self.catch_up();
            }
            return None;
        }
        self.read(chunk);
        let Edit { passed, event, .. } = self.edit.as_mut()?;
        if is_end {
            passed.append(event);
        }
        let passed = std::mem::take(passed);
        (passed != chunk).then(|| Replacement { length: chunk.len(), with: passed.into() })
    }

    fn catch_up(&mut self) {
        let mut unread = std::mem::take(&mut self.unread);
        self.read(&unread);
        unread.clear();
        self.unread = unread;
    }

    fn read(&mut self, mut chunk: &[u8]) {
        if self.line.is_none() {
            return self.tally.read(chunk);
        }
        while !chunk.is_empty() {
            match self.template.as_ref().and_then(|template| template.repeat(chunk)) {
                Some(repeat) => {
                    let event = chunk.split_off(..repeat.length).unwrap_or_default();
                    self.tally.count_text(repeat.text_length);
                    self.edit.iter_mut().for_each(|edit| edit.pass(event, repeat.null_usage));
                }
                None => self.template = self.scan_event(&mut chunk),
            }
        }
    }

    /// Takes the rest of an event off `chunk`. If that is all of it, and it has only a text, it is the next template.
    fn scan_event(&mut self, chunk: &mut &[u8]) -> Option<Template> {
        let (line, start) = (self.line.as_mut()?, *chunk);
        let (is_whole, mut data_end) = (*line == Line::START && !self.is_in_event, 0);
        while let Some((part, bytes)) = line.next(chunk) {
            let taken = start.len() - chunk.len();
            if part == Part::Data {
                self.tally.read(bytes);
                data_end = taken;
            }
            self.is_in_event = !matches!(part, Part::End | Part::AfterEnd);
            let event = (part == Part::End).then(|| self.tally.end_event());
            if let Some(edit) = &mut self.edit {
                edit.take(part, bytes, event.is_some_and(Event::is_only_usage));
            }
            if let Some(event) = event {
                let text = event.only_text(data_end).filter(|_| is_whole && *line == Line::START)?;
                return Template::new(start.get(..taken)?, text);
            }
        }
        None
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
            let event = std::mem::take(&mut self.event);
            if !self.has_dropped_last {
                self.pass(&event, memmem::find(&event, NULL_USAGE));
            }
        }
    }

    /// Passes a whole event on, without the [`NULL_USAGE`] at a position.
    fn pass(&mut self, event: &[u8], null_usage: Option<usize>) {
        let (before, after) = null_usage.and_then(|position| event.split_at_checked(position)).unwrap_or((event, &[]));
        self.passed.extend(before);
        self.passed.extend(after.get(NULL_USAGE.len()..).unwrap_or_default());
    }
}
