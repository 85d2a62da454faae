//! Finds `usage.total_tokens` in a response as it passes. It keeps no part of the body, so a chunk may end anywhere.

/// Reads a body of JSON, or a stream of events that each hold some.
#[derive(Debug, Default)]
pub(crate) struct UsageScanner {
    /// Absent unless the body is a stream of events.
    line: Option<Line>,
    json: JsonScanner,
    total: Option<u32>,
}

/// Where we are in a line of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    /// So many bytes of `data:` have come.
    Name(usize),
    /// At the start, and a line feed would belong to the line before.
    AfterReturn,
    Data,
    Other,
}

impl UsageScanner {
    pub(crate) fn new(content_type: &[u8]) -> Self {
        let is_stream = content_type.to_ascii_lowercase().starts_with(b"text/event-stream");
        Self { line: is_stream.then_some(Line::Name(0)), ..Self::default() }
    }

    /// The last total that has been seen whole.
    pub(crate) fn total(&self) -> Option<u32> {
        self.total
    }

    pub(crate) fn scan(&mut self, mut chunk: &[u8]) {
        const DATA: &[u8] = b"data:";
        let Some(line) = &mut self.line else { return self.json.scan(chunk, &mut self.total) };
        while let Some((byte, rest)) = chunk.split_first() {
            let start = if *byte == b'\r' { Line::AfterReturn } else { Line::Name(0) };
            (*line, chunk) = match (*line, byte) {
                (Line::AfterReturn, b'\n') => (start, rest),
                (Line::AfterReturn, _) => (Line::Name(0), chunk),
                (Line::Name(0), b'\r' | b'\n') => {
                    self.json = JsonScanner::default();
                    (start, rest)
                }
                (_, b'\r' | b'\n') => (start, rest),
                (Line::Name(seen), _) if DATA.get(seen) != Some(byte) => (Line::Other, rest),
                (Line::Name(seen), _) => (if seen + 1 == DATA.len() { Line::Data } else { Line::Name(seen + 1) }, rest),
                (Line::Data | Line::Other, _) => {
                    let (text, rest) = chunk.split_at(memchr::memchr2(b'\r', b'\n', chunk).unwrap_or(chunk.len()));
                    if *line == Line::Data {
                        self.json.scan(text, &mut self.total);
                    }
                    (*line, rest)
                }
            };
        }
    }
}

#[derive(Debug, Default)]
struct JsonScanner {
    depth: usize,
    token: Token,
    /// The start of the last string: enough to tell our two keys from all others.
    string: Vec<u8>,
    /// Whether we are in the value of the top-level key `usage`.
    is_in_usage: bool,
}

#[derive(Clone, Copy, Debug, Default)]
enum Token {
    #[default]
    None,
    String,
    Escape,
    /// The value of `total_tokens`, with its digits so far.
    Total(Option<u32>),
}

impl JsonScanner {
    fn scan(&mut self, chunk: &[u8], total: &mut Option<u32>) {
        const KEY: &[u8] = b"total_tokens";
        for &byte in chunk {
            self.token = match (self.token, byte) {
                (Token::String, b'"') => Token::None,
                (Token::String | Token::Escape, _) => {
                    if self.string.len() <= KEY.len() {
                        self.string.push(byte);
                    }
                    if matches!((self.token, byte), (Token::String, b'\\')) { Token::Escape } else { Token::String }
                }
                (Token::Total(so_far), b'0'..=b'9') => {
                    Token::Total(Some(so_far.unwrap_or(0).saturating_mul(10).saturating_add((byte - b'0').into())))
                }
                (Token::Total(None), _) if byte.is_ascii_whitespace() => Token::Total(None),
                (token, _) => {
                    if let Token::Total(Some(found)) = token {
                        *total = Some(found);
                    }
                    match byte {
                        b'{' | b'[' => self.depth = self.depth.saturating_add(1),
                        b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                        b':' if self.depth == 1 => self.is_in_usage = self.string == b"usage",
                        b'"' => self.string.clear(),
                        _ => {}
                    }
                    match byte {
                        b'"' => Token::String,
                        b':' if self.depth == 2 && self.is_in_usage && self.string == KEY => Token::Total(None),
                        _ => Token::None,
                    }
                }
            };
        }
    }
}
