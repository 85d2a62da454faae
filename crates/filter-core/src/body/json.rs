//! Finds the values at some pointers in JSON. Parsers keep each string whole, and one string can be the whole body.

use std::borrow::Cow;

/// The most bytes that are kept of a key or a value, as they are written.
const MAX_TEXT: usize = 2048;

/// The places to look at, each with what it means to the reader.
#[derive(Debug)]
pub(super) struct Pointers<T> {
    /// The root is the first.
    nodes: Vec<Node<T>>,
    ignores_case: bool,
}

#[derive(Debug)]
struct Node<T> {
    children: Vec<(String, usize)>,
    /// Where every element of an array leads.
    elements: Option<usize>,
    target: Option<T>,
}

impl<T: Copy> Pointers<T> {
    /// From RFC 6901 pointers. Of two that are equal, the first counts.
    pub(super) fn exact<'a>(pointers: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        Self::new(pointers, None)
    }

    /// The same, where `*` stands for every element of an array.
    pub(super) fn patterns<'a>(pointers: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        Self::new(pointers, Some("*"))
    }

    /// Go's parser takes `Model` for `model`.
    pub(super) fn ignoring_case(self) -> Self {
        Self { ignores_case: true, ..self }
    }

    fn new<'a>(pointers: impl IntoIterator<Item = (&'a str, T)>, wildcard: Option<&str>) -> Self {
        let leaf = || Node { children: Vec::new(), elements: None, target: None };
        let mut all = Self { nodes: vec![leaf()], ignores_case: false };
        for (pointer, target) in pointers {
            let end = pointer.split('/').skip(1).try_fold(0, |parent, segment| {
                let (key, new) = (segment.replace("~1", "/").replace("~0", "~"), all.nodes.len());
                let known = all.member(parent, key.as_bytes());
                let parent = all.nodes.get_mut(parent)?;
                let child = match known {
                    _ if wildcard == Some(segment) => *parent.elements.get_or_insert(new),
                    Some(known) => known,
                    None => parent.children.push_mut((key, new)).1,
                };
                all.nodes.extend((child == new).then(leaf));
                Some(child)
            });
            if let Some(node) = end.and_then(|end| all.nodes.get_mut(end)) {
                node.target.get_or_insert(target);
            }
        }
        all
    }

    fn member(&self, parent: usize, key: &[u8]) -> Option<usize> {
        let is_key = |own: &[u8]| if self.ignores_case { own.eq_ignore_ascii_case(key) } else { own == key };
        self.nodes.get(parent)?.children.iter().find(|(own, _)| is_key(own.as_bytes())).map(|(_, child)| *child)
    }

    fn element(&self, parent: usize, index: usize) -> Option<usize> {
        let Node { children, elements, .. } = self.nodes.get(parent)?;
        elements.or_else(|| children.iter().find(|(own, _)| own.parse() == Ok(index)).map(|(_, child)| *child))
    }

    fn target(&self, node: Option<usize>) -> Option<T> {
        self.nodes.get(node?)?.target
    }
}

/// What the scanner has come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found<T> {
    /// The next byte is the first of a value. In an object, the scanner's text is its key.
    Start(T),
    /// The last byte was the last of a value.
    End(T, Kind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
    /// An object or an array.
    Container,
}

/// Reads one JSON text after another.
#[derive(Debug, Default)]
pub(super) struct Scanner {
    /// The open containers that a pointer leads through.
    frames: Vec<Frame>,
    /// How many others are open inside the last of those.
    skipped: usize,
    next: Next,
    token: Token,
    has_reported_start: bool,
    text: Vec<u8>,
    length: usize,
    /// Whether it has seen what no JSON has, and a lenient parser might read otherwise than we do.
    pub(super) is_malformed: bool,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    node: usize,
    /// Absent in an object.
    index: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Next {
    #[default]
    Root,
    Key,
    Value(usize),
    /// Something that no pointer leads to.
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Token {
    #[default]
    None,
    String,
    Escape,
    Literal,
}

fn is_literal(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

impl Scanner {
    /// Forgets whatever is unfinished.
    pub(super) fn restart(&mut self) {
        self.frames.clear();
        (self.skipped, self.next, self.token, self.has_reported_start) = (0, Next::Root, Token::None, false);
    }

    /// Whether nothing is unfinished.
    pub(super) fn is_between_texts(&self) -> bool {
        (self.skipped, self.next, self.token) == (0, Next::Root, Token::None) && self.frames.is_empty()
    }

    /// The bytes of the string or literal that has just ended, as it is written.
    pub(super) fn length(&self) -> usize {
        self.length
    }

    /// The target and the bytes so far of a string that has yet to end.
    pub(super) fn unfinished<T: Copy>(&self, pointers: &Pointers<T>) -> Option<(T, usize)> {
        pointers.target(self.node()).filter(|_| self.token != Token::None).map(|target| (target, self.length))
    }

    /// Its text, unless that is too long or has a bad escape.
    pub(super) fn text(&self) -> Option<Cow<'_, [u8]>> {
        if self.length > MAX_TEXT {
            None
        } else if self.text.contains(&b'\\') {
            let quoted = [b"\"", &*self.text, b"\""].concat();
            serde_json::from_slice::<String>(&quoted).ok().map(|text| text.into_bytes().into())
        } else {
            Some(Cow::Borrowed(&self.text))
        }
    }

    /// Takes bytes off `chunk` until it finds something, or none are left.
    pub(super) fn next<T: Copy>(&mut self, pointers: &Pointers<T>, chunk: &mut &[u8]) -> Option<Found<T>> {
        loop {
            let first = *chunk.first()?;
            let found = match self.token {
                Token::None => self.between_tokens(pointers, first, chunk),
                Token::String => self.in_string(pointers, chunk),
                Token::Escape => {
                    self.keep(chunk, 1);
                    self.token = Token::String;
                    None
                }
                Token::Literal => {
                    self.keep(chunk, chunk.iter().take_while(|byte| is_literal(**byte)).count());
                    if chunk.is_empty() { None } else { self.end_value(pointers, self.node(), Kind::Literal) }
                }
            };
            if found.is_some() {
                return found;
            }
        }
    }

    fn between_tokens<T: Copy>(&mut self, pointers: &Pointers<T>, byte: u8, chunk: &mut &[u8]) -> Option<Found<T>> {
        let starts_value = matches!(byte, b'{' | b'[' | b'"') || is_literal(byte);
        if starts_value {
            let target = pointers.target(self.node());
            self.has_reported_start = target.is_some() && !self.has_reported_start;
            if self.has_reported_start {
                return target.map(Found::Start);
            }
            self.is_malformed |= self.next == Next::Key && byte != b'"';
            self.text.clear();
            self.length = 0;
        }
        if is_literal(byte) {
            self.token = Token::Literal;
            return None;
        }
        chunk.split_off_first();
        match (byte, self.node()) {
            (b'"', _) => self.token = Token::String,
            (b'{' | b'[', Some(node)) => {
                self.frames.push(Frame { node, index: (byte == b'[').then_some(0) });
                self.start_item(pointers, 0);
            }
            (b'{' | b'[', None) => (self.skipped, self.next) = (self.skipped.saturating_add(1), Next::Other),
            (b'}' | b']', _) if self.skipped > 0 => self.skipped -= 1,
            (b'}' | b']', _) => {
                let node = self.frames.pop().map(|frame| frame.node);
                return self.end_value(pointers, node, Kind::Container);
            }
            (b',', _) if self.skipped == 0 => self.start_item(pointers, 1),
            (b',' | b':' | b' ' | b'\t' | b'\r' | b'\n', _) => {}
            _ => self.is_malformed = true,
        }
        None
    }

    fn in_string<T: Copy>(&mut self, pointers: &Pointers<T>, chunk: &mut &[u8]) -> Option<Found<T>> {
        let end = memchr::memchr2(b'"', b'\\', chunk).unwrap_or(chunk.len());
        // In wasm each copy is a call to the host, so a key that leads nowhere is not kept.
        if let (Next::Key, 0, Some((key, [b'"', rest @ ..]))) = (self.next, self.length, chunk.split_at_checked(end))
            && self.frames.last().is_none_or(|frame| pointers.member(frame.node, key).is_none())
        {
            (*chunk, self.token, self.next) = (rest, Token::None, Next::Other);
            return None;
        }
        self.keep(chunk, end);
        if *chunk.first()? == b'\\' {
            self.keep(chunk, 1);
            self.token = Token::Escape;
            return None;
        }
        chunk.split_off_first();
        if self.next != Next::Key {
            return self.end_value(pointers, self.node(), Kind::String);
        }
        let member = self.frames.last().zip(self.text()).and_then(|(frame, key)| pointers.member(frame.node, &key));
        (self.token, self.next) = (Token::None, member.map_or(Next::Other, Next::Value));
        None
    }

    /// Moves to the next member or element of the innermost container.
    fn start_item<T: Copy>(&mut self, pointers: &Pointers<T>, step: usize) {
        self.next = match self.frames.last_mut() {
            None => Next::Root,
            Some(Frame { index: None, .. }) => Next::Key,
            Some(Frame { node, index: Some(index) }) => {
                *index = index.saturating_add(step);
                pointers.element(*node, *index).map_or(Next::Other, Next::Value)
            }
        };
    }

    fn end_value<T: Copy>(&mut self, pointers: &Pointers<T>, node: Option<usize>, kind: Kind) -> Option<Found<T>> {
        (self.token, self.next) = (Token::None, if self.frames.is_empty() { Next::Root } else { Next::Other });
        pointers.target(node).map(|target| Found::End(target, kind))
    }

    fn node(&self) -> Option<usize> {
        match self.next {
            Next::Root => Some(0),
            Next::Value(node) => Some(node),
            Next::Key | Next::Other => None,
        }
    }

    fn keep(&mut self, chunk: &mut &[u8], count: usize) {
        let taken = chunk.split_off(..count).unwrap_or_default();
        self.length = self.length.saturating_add(count);
        if self.next != Next::Other && self.length <= MAX_TEXT {
            self.text.extend_from_slice(taken);
        }
    }
}
