//! A request's body: its model, its size in tokens, and the edit that makes a stream report its usage.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{
    json::{Found, Kind, Pointers, Scanner},
    usage::BYTES_PER_TOKEN,
};
use crate::Request;

/// The longest name of a model, in bytes.
const MAX_MODEL: usize = 256;

/// The longest `stream_options` that is edited.
const MAX_OPTIONS: usize = 1024;

/// An image or a file makes far fewer tokens than text of its size.
const ATTACHED_BYTES_PER_TOKEN: u64 = 256;

const OPTIONS: &[u8] = br#"{"include_usage":true}"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Root,
    Model,
    Stream,
    StreamOptions,
    Background,
    Attachment,
}

const NAMED: [(&str, Field); 4] = [
    ("/model", Field::Model),
    ("/stream", Field::Stream),
    ("/stream_options", Field::StreamOptions),
    ("/background", Field::Background),
];

static FIELDS: LazyLock<Pointers<Field>> = LazyLock::new(|| {
    let attachments = [
        "/messages/*/content/*/image_url/url",
        "/messages/*/content/*/input_audio/data",
        "/messages/*/content/*/file/file_data",
        "/messages/*/content/*/source/data",
        "/messages/*/content/*/content/*/source/data",
        "/input/*/output/image_url",
        "/input/*/output/*/image_url",
        "/input/*/output/*/file_data",
        "/input/*/content/*/image_url",
        "/input/*/content/*/file_data",
        "/contents/*/parts/*/inlineData/data",
        "/contents/*/parts/*/inline_data/data",
    ];
    let attachments = attachments.map(|pointer| (pointer, Field::Attachment));
    Pointers::patterns([("", Field::Root)].into_iter().chain(NAMED).chain(attachments)).ignoring_case()
});

/// The model of a request whose body cannot name another. Gemini has it in the path, and a WebSocket in the query.
/// One that names two has none, and so has a WebSocket that names none, since its frames may.
pub(crate) fn model_in(request: &Request) -> Option<String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let path = decoded(request.url_path());
    let last =
        path.rsplit_once('/').filter(|(parent, _)| parent.ends_with("/models") || parent.ends_with("/tunedModels"));
    if let Some((model, _)) = last.and_then(|(_, last)| last.rsplit_once(':')) {
        return Some(model.into());
    }
    let pairs = request.query().split('&').filter_map(|pair| pair.split_once('='));
    let mut named = pairs.filter(|(key, _)| decoded(key) == "model").map(|(_, model)| decoded(model));
    let first = named.next().or_else(|| request.header("upgrade").is_none().then(Default::default))?;
    (!request.has_prompt() && named.all(|other| other == first)).then(|| first.into())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Object,
    /// In the value of `stream_options`, which is held.
    Options,
    /// After the object, whose closing brace is held.
    End,
    /// In a body that begins with a form's boundary.
    Form,
    /// In a body that a backend might read otherwise than we would.
    Unreadable,
}

/// Whether the stream of the response will have a last event with the usage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Inclusion {
    #[default]
    Always,
    Unasked,
    AskedByCaller,
    /// We have asked, so the caller must not see it.
    Asked,
}

#[derive(Debug, Default)]
pub(crate) struct Prompt {
    scanner: Scanner,
    place: Place,
    /// Whether the backend must not get the whole body before the limits have been checked.
    holds_end: bool,
    held: Vec<u8>,
    inclusion: Inclusion,
    streams: bool,
    /// Whether the reply will be fetched later, by a request that names no model.
    pub(crate) is_background: bool,
    /// Those that may stand only once.
    seen: Vec<Field>,
    model: Option<String>,
    bytes: u64,
    attached_bytes: u64,
}

impl Prompt {
    pub(crate) fn new(request: &Request, holds_end: bool) -> Self {
        let path = percent_decode_str(request.url_path()).decode_utf8_lossy();
        let may_ask = request.has_prompt() && path.trim_end_matches('/').ends_with("/completions");
        Self { holds_end, inclusion: if may_ask { Inclusion::Unasked } else { Inclusion::Always }, ..Self::default() }
    }

    /// Whether the body's length may yet change.
    pub(crate) fn may_grow(&self) -> bool {
        self.inclusion == Inclusion::Unasked
    }

    pub(crate) fn has_asked_for_usage(&self) -> bool {
        self.inclusion == Inclusion::Asked
    }

    /// Whether some of what has come has not been passed on.
    pub(crate) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// The model of a body that has ended, which is empty if it names none. There is none if that is in doubt.
    pub(crate) fn model(&self) -> Option<&str> {
        matches!(self.place, Place::Start | Place::End | Place::Form).then(|| self.model.as_deref().unwrap_or_default())
    }

    pub(crate) fn estimate(&self) -> u64 {
        self.bytes.saturating_sub(self.attached_bytes).div_ceil(BYTES_PER_TOKEN)
            + self.attached_bytes.div_ceil(ATTACHED_BYTES_PER_TOKEN)
    }

    /// Reads the next chunk, and returns what to pass on in its place.
    pub(crate) fn read(&mut self, mut chunk: &[u8], is_end: bool) -> Vec<u8> {
        self.bytes += chunk.len() as u64;
        let mut passed = Vec::with_capacity(chunk.len());
        while !chunk.is_empty() {
            let (before, place) = (chunk, self.place);
            let found = self.advance(&mut chunk);
            let taken = before.get(..before.len() - chunk.len()).unwrap_or_default();
            match place {
                Place::Options => self.held.extend(taken),
                // The backend's parser may act on a whole object before the body ends.
                Place::End if self.is_holding() => self.hold_after_end(taken, &mut passed),
                _ => passed.extend(self.held.drain(..).chain(taken.iter().copied())),
            }
            if self.place == Place::Options && self.held.len() > MAX_OPTIONS {
                self.place = Place::Unreadable;
            }
            if let Some(found) = found {
                self.note(found, &mut passed);
            }
            if self.scanner.is_malformed {
                self.place = Place::Unreadable;
            }
        }
        if is_end {
            passed.append(&mut self.held);
        } else if self.holds_end && matches!(self.place, Place::Form | Place::Unreadable) && !self.is_holding() {
            self.held.extend(passed.pop());
        }
        passed
    }

    /// Whether the body is known not to be one whose model we can tell.
    pub(crate) fn is_unreadable(&self) -> bool {
        self.place == Place::Unreadable
    }

    /// Whether it may get a stream that we could not ask for its usage.
    pub(crate) fn may_hide_usage(&self) -> bool {
        self.is_unreadable() && self.inclusion != Inclusion::Always
    }

    fn advance(&mut self, chunk: &mut &[u8]) -> Option<Found<Field>> {
        match (self.place, chunk.trim_ascii_start().first()) {
            (Place::Object | Place::Options, _) => return self.scanner.next(&FIELDS, chunk),
            (Place::Start, Some(b'{')) => {
                self.place = Place::Object;
                return None;
            }
            (Place::Start, Some(b'-')) => self.place = Place::Form,
            (Place::Start | Place::End, Some(_)) => self.place = Place::Unreadable,
            _ => {}
        }
        *chunk = &[];
        None
    }

    /// What follows the object passes ahead of its brace, where white space means the same.
    fn hold_after_end(&mut self, taken: &[u8], passed: &mut Vec<u8>) {
        self.held.extend(taken);
        if self.place == Place::End && self.held.len() > MAX_OPTIONS {
            passed.extend(self.held.drain(1..));
        }
    }

    fn note(&mut self, found: Found<Field>, passed: &mut Vec<u8>) {
        match found {
            Found::Start(field) if self.is_ambiguous(field) => self.place = Place::Unreadable,
            Found::Start(Field::StreamOptions) if self.may_grow() => self.place = Place::Options,
            Found::End(Field::StreamOptions, _) if self.place == Place::Options => {
                self.place = Place::Object;
                self.edit_options();
                passed.append(&mut self.held);
            }
            Found::End(field @ (Field::Stream | Field::Background), kind) => {
                let flag = if field == Field::Stream { &mut self.streams } else { &mut self.is_background };
                match self.scanner.text().as_deref().filter(|_| kind == Kind::Literal) {
                    Some(b"true") => *flag = true,
                    Some(b"false" | b"null") => {}
                    // Some servers take 1 or "yes" for true. An image's `background` is a word.
                    _ if field == Field::Stream => self.place = Place::Unreadable,
                    _ => {}
                }
            }
            Found::End(Field::Model, kind) => self.note_model(kind),
            Found::End(Field::Attachment, Kind::String) => self.attached_bytes += self.scanner.length() as u64,
            Found::End(Field::Root, _) => {
                let brace = passed.pop();
                if self.may_grow() && self.streams {
                    passed.extend([br#","stream_options":"#, OPTIONS].concat());
                    self.inclusion = Inclusion::Asked;
                }
                if self.holds_end { &mut self.held } else { passed }.extend(brace);
                self.place = Place::End;
            }
            _ => {}
        }
    }

    /// Parsers differ on which of two members counts, and on whether `Model` is `model`.
    fn is_ambiguous(&mut self, field: Field) -> bool {
        let Some((pointer, _)) = NAMED.iter().find(|(_, own)| *own == field) else { return false };
        let is_repeated = self.seen.contains(&field);
        self.seen.push(field);
        is_repeated || self.scanner.text().as_deref() != pointer.as_bytes().get(1..)
    }

    fn note_model(&mut self, kind: Kind) {
        let text = self.scanner.text().filter(|text| text.len() <= MAX_MODEL);
        let model = match (kind, text.as_deref()) {
            (Kind::String, Some(text)) => str::from_utf8(text).ok(),
            (Kind::Literal, Some(b"null")) => Some(""),
            _ => None,
        };
        self.model = model.map(Into::into);
        if model.is_none() {
            self.place = Place::Unreadable;
        }
    }

    /// A null is left for the end of the object, unless it is known by now that the response will be a stream.
    fn edit_options(&mut self) {
        let mut options = match serde_json::from_slice::<Option<Map<String, Value>>>(&self.held) {
            Ok(None) if !self.streams => return,
            Ok(options) => options.unwrap_or_default(),
            Err(_) => return self.place = Place::Unreadable,
        };
        if options.insert("include_usage".into(), true.into()) == Some(true.into()) {
            self.inclusion = Inclusion::AskedByCaller;
        } else {
            (self.inclusion, self.held) = (Inclusion::Asked, Value::from(options).to_string().into());
        }
    }
}
