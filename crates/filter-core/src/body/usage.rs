//! Where each API reports its tokens, and what to charge where it does not.

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use super::json::{Found, Kind, Pointers, Scanner};
use crate::table::Extraction;

pub(super) const BYTES_PER_TOKEN: u64 = 4;

/// The tokens of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    /// Those read from a cache are among them.
    pub(crate) input: u64,
    /// Those of reasoning are among them.
    pub(crate) output: u64,
    pub(crate) cached_input: u64,
    pub(crate) total: u64,
    pub(crate) is_estimate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Figure {
    Total,
    Input,
    Output,
    /// A part of the input.
    Cached,
    /// Anthropic's input leaves out this and the next.
    CacheRead,
    CacheWrite,
    /// Gemini's input leaves this out.
    ToolInput,
    /// And its output this.
    Thoughts,
    /// The sums over Anthropic's iterations, which alone include compaction.
    IteratedInput,
    IteratedOutput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Root,
    Figure(Figure),
    /// What the model has written.
    Text,
    /// Shows that the format is a known one, in which no other field has such text.
    Known,
    Type,
    Choice,
    Error,
}

static FIELDS: LazyLock<Pointers<Field>> = LazyLock::new(|| {
    use Figure::{
        CacheRead, CacheWrite, Cached, Input, IteratedInput, IteratedOutput, Output, Thoughts, ToolInput, Total,
    };
    const USAGE: &[(&str, Figure)] = &[
        ("total_tokens", Total),
        ("prompt_tokens", Input),
        ("input_tokens", Input),
        ("completion_tokens", Output),
        ("output_tokens", Output),
        ("prompt_tokens_details/cached_tokens", Cached),
        ("input_tokens_details/cached_tokens", Cached),
        ("cache_read_input_tokens", CacheRead),
        ("cache_creation_input_tokens", CacheWrite),
        ("iterations/*/input_tokens", IteratedInput),
        ("iterations/*/cache_read_input_tokens", IteratedInput),
        ("iterations/*/cache_creation_input_tokens", IteratedInput),
        ("iterations/*/output_tokens", IteratedOutput),
        ("total_input_tokens", Input),
        ("total_tool_use_tokens", ToolInput),
        ("total_output_tokens", Output),
        ("total_thought_tokens", Thoughts),
        ("total_cached_tokens", Cached),
    ];
    const METADATA: &[(&str, Figure)] = &[
        ("totalTokenCount", Total),
        ("promptTokenCount", Input),
        ("toolUsePromptTokenCount", ToolInput),
        ("candidatesTokenCount", Output),
        ("thoughtsTokenCount", Thoughts),
        ("cachedContentTokenCount", Cached),
    ];
    const TEXT: [&str; 16] = [
        "/choices/*/text",
        "/choices/*/message/content",
        "/choices/*/delta/content",
        "/choices/*/delta/reasoning",
        "/choices/*/delta/reasoning_content",
        "/choices/*/delta/refusal",
        "/choices/*/delta/function_call/arguments",
        "/choices/*/delta/tool_calls/*/function/arguments",
        "/output/*/content/*/text",
        "/output/*/arguments",
        "/delta",
        "/delta/text",
        "/delta/thinking",
        "/delta/partial_json",
        "/candidates/*/content/parts/*/text",
        "/*/candidates/*/content/parts/*/text",
    ];
    const KNOWN: [&str; 7] = [
        "/parallel_tool_calls",
        "/response/status",
        "/message/usage",
        "/data/*/embedding",
        "/data/*/b64_json",
        "/embedding",
        "/embeddings",
    ];
    // A stream's events nest the usage, and Gemini without `alt=sse` streams an array.
    let parents = [
        ("/usage", USAGE),
        ("/response/usage", USAGE),
        ("/message/usage", USAGE),
        ("/interaction/usage", USAGE),
        ("/usageMetadata", METADATA),
        ("/*/usageMetadata", METADATA),
    ];
    let figures: Vec<_> = parents
        .iter()
        .flat_map(|(parent, own)| own.iter().map(move |(name, figure)| (format!("{parent}/{name}"), *figure)))
        .collect();
    let others = [
        ("", Field::Root),
        ("/*", Field::Root),
        ("/choices/*", Field::Choice),
        ("/type", Field::Type),
        ("/error", Field::Error),
        ("/*/error", Field::Error),
        ("/response/error", Field::Error),
    ];
    let figures = figures.iter().map(|(pointer, figure)| (&**pointer, Field::Figure(*figure)));
    Pointers::patterns(
        figures
            .chain(TEXT.map(|pointer| (pointer, Field::Text)))
            .chain(KNOWN.map(|pointer| (pointer, Field::Known)))
            .chain(others),
    )
});

/// The latest value of each figure. A stream's are running totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Figures([Option<u64>; 10]);

impl Figures {
    fn get(&self, figure: Figure) -> Option<u64> {
        *self.0.get(figure as usize)?
    }

    fn set(&mut self, figure: Figure, value: Option<u64>) {
        if let Some(own) = self.0.get_mut(figure as usize) {
            *own = value.or(*own);
        }
    }

    fn sum<const N: usize>(&self, figures: [Figure; N]) -> Option<u64> {
        figures.into_iter().filter_map(|figure| self.get(figure)).reduce(u64::saturating_add)
    }

    /// A proxy that speaks OpenAI's format may add Anthropic's cache figures to an input that has them already.
    fn input(&self) -> Option<u64> {
        let has_cache = self.get(Figure::Cached).is_some();
        let cache = self.sum([Figure::CacheRead, Figure::CacheWrite]).filter(|_| !has_cache);
        self.sum([Figure::Input, Figure::ToolInput])
            .map(|own| own + cache.unwrap_or(0))
            .max(self.get(Figure::IteratedInput))
    }

    /// xAI has the reasoning only in the total. But so have some proxies what was written to the cache.
    fn output(&self) -> Option<u64> {
        let (own, input) = (self.sum([Figure::Output, Figure::Thoughts]), self.input().filter(|input| *input > 0));
        let is_input_whole = input.is_some() && self.get(Figure::CacheWrite) <= Some(0);
        let rest = self.beyond(input).filter(|_| is_input_whole || own <= Some(0));
        own.max(rest).max(self.get(Figure::IteratedOutput))
    }

    fn total(&self) -> Option<u64> {
        self.get(Figure::Total).filter(|total| *total > 0)
    }

    /// What the total has beyond some input, if anything. That of Gemini's early events has nothing.
    fn beyond(&self, input: Option<u64>) -> Option<u64> {
        self.total()?.checked_sub(input.unwrap_or(0)).filter(|rest| *rest > 0)
    }

    /// Every request has some input. So in a report without any, a zero stands for what the server does not know.
    fn update(&mut self, later: &Self) {
        let has_input = later.input() > Some(0);
        for (own, later) in self.0.iter_mut().zip(later.0) {
            *own = later.filter(|figure| has_input || *figure > 0).or(*own);
        }
    }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is not negative, and saturates")]
fn number(scanner: &Scanner) -> Option<u64> {
    let number: f64 = str::from_utf8(&scanner.text()?).ok()?.parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| (number.ceil() as u32).into())
}

/// What the JSON of a response has said so far.
#[derive(Debug, Default)]
pub(super) struct Tally {
    scanner: Scanner,
    figures: Figures,
    /// Those of the JSON text that is being read.
    recent: Figures,
    /// The bytes of text since the output was last reported. Absent while the format is not a known one.
    unreported: Option<u64>,
    bytes: u64,
    has_text: bool,
    has_error: bool,
    event: Event,
    custom: Vec<Custom>,
}

/// What one event of a stream has had.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Event {
    has_usage: bool,
    has_choice: bool,
    text: Text,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Text {
    #[default]
    None,
    /// With the bytes of the data that follow it.
    One { length: usize, before_end: usize },
    /// The event has more that would count if it came again.
    Other,
}

impl Event {
    pub(super) fn is_only_usage(self) -> bool {
        self.has_usage && !self.has_choice
    }

    /// The position of its text, given where its data ends, if nothing else in it would count a second time.
    pub(super) fn only_text(self, data_end: usize) -> Option<Range<usize>> {
        let Text::One { length, before_end } = self.text else { return None };
        let end = data_end.checked_sub(before_end)?;
        (length > 0 && !self.has_usage).then_some(end.checked_sub(length)?..end)
    }
}

/// What a policy's own pointers have found.
#[derive(Debug)]
struct Custom {
    extraction: Arc<Extraction>,
    /// Each leads to its position in `found`.
    pointers: Pointers<usize>,
    scanner: Scanner,
    found: Vec<Option<u64>>,
}

impl Custom {
    fn pointers(extraction: &Extraction) -> impl Iterator<Item = (&str, Figure)> {
        let Extraction { total, input, output, cached } = extraction;
        [(total, Figure::Total), (input, Figure::Input), (output, Figure::Output), (cached, Figure::Cached)]
            .into_iter()
            .flat_map(|(pointers, figure)| pointers.iter().map(move |pointer| (&**pointer, figure)))
    }

    /// The first pointer that has found a number has the say.
    fn figures(&self) -> Figures {
        let mut figures = Figures::default();
        for (pointer, figure) in Self::pointers(&self.extraction) {
            let position = Self::pointers(&self.extraction).position(|(first, _)| first == pointer);
            let found = position.and_then(|position| *self.found.get(position)?);
            figures.set(figure, figures.get(figure).or(found));
        }
        figures
    }
}

impl Tally {
    pub(super) fn new<'a>(extractions: impl Iterator<Item = &'a Arc<Extraction>>) -> Self {
        let mut custom = Vec::<Custom>::new();
        for extraction in extractions {
            if custom.iter().all(|known| known.extraction != *extraction) {
                custom.push(Custom {
                    pointers: Pointers::exact(Custom::pointers(extraction).map(|(pointer, _)| pointer).zip(0..)),
                    found: Custom::pointers(extraction).map(|_| None).collect(),
                    extraction: extraction.clone(),
                    scanner: Scanner::default(),
                });
            }
        }
        Self { custom, ..Self::default() }
    }

    /// Notes bytes that cannot be read.
    pub(super) fn skip(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
    }

    pub(super) fn read(&mut self, json: &[u8]) {
        self.skip(json.len());
        if self.event.text != Text::None || !self.scanner.is_between_texts() {
            self.event.text = Text::Other;
        }
        let mut rest = json;
        while let Some(found) = self.scanner.next(&FIELDS, &mut rest) {
            let Found::End(field, kind) = found else { continue };
            self.note(field, kind);
            self.event.text = match (field, kind, self.event.text) {
                (Field::Text, Kind::String, Text::None) => {
                    Text::One { length: self.scanner.length(), before_end: rest.len() + 1 }
                }
                (Field::Text, Kind::String, _) | (Field::Figure(_), ..) => Text::Other,
                (.., text) => text,
            };
        }
        for Custom { pointers, scanner, found, .. } in &mut self.custom {
            let mut rest = json;
            while let Some(next) = scanner.next(pointers, &mut rest) {
                if let Found::End(position, Kind::Literal | Kind::String) = next
                    && let Some(own) = found.get_mut(position)
                {
                    *own = number(scanner).or(*own);
                    self.event.text = Text::Other;
                }
            }
        }
    }

    /// Ends an event of a stream.
    pub(super) fn end_event(&mut self) -> Event {
        self.scanner.restart();
        self.custom.iter_mut().for_each(|custom| custom.scanner.restart());
        std::mem::take(&mut self.event)
    }

    /// Notes a piece of the model's text.
    pub(super) fn count_text(&mut self, bytes: usize) {
        if bytes > 0 {
            // No piece of a stream is less than a token.
            *self.unreported.get_or_insert(0) += BYTES_PER_TOKEN.max(bytes as u64);
            self.has_text = true;
        }
    }

    fn note(&mut self, field: Field, kind: Kind) {
        match (field, kind) {
            (Field::Root, _) if self.recent != Figures::default() => {
                let recent = std::mem::take(&mut self.recent);
                self.unreported = match recent.output() {
                    None => self.unreported,
                    Some(0) => self.unreported.or(Some(0)),
                    Some(_) => Some(0),
                };
                self.figures.update(&recent);
                self.event.has_usage = true;
            }
            (Field::Figure(sum @ (Figure::IteratedInput | Figure::IteratedOutput)), Kind::Literal) => {
                self.recent
                    .set(sum, number(&self.scanner).map(|more| self.recent.get(sum).unwrap_or(0).saturating_add(more)));
            }
            // A relay may give a figure under one vendor's name, and a zero under another's.
            (Field::Figure(figure), Kind::Literal | Kind::String) => {
                self.recent.set(figure, number(&self.scanner).max(self.recent.get(figure)));
            }
            (Field::Text, Kind::String) => self.count_text(self.scanner.length()),
            (Field::Known | Field::Choice, _) => {
                self.unreported.get_or_insert(0);
                self.event.has_choice |= field == Field::Choice;
            }
            (Field::Type, _) => self.has_error |= self.scanner.text().is_some_and(|text| *text == *b"error"),
            (Field::Error, Kind::Container | Kind::String) => self.has_error = true,
            _ => {}
        }
    }

    /// What to charge. `prompt` is the estimate of the input, and is absent if the request had none.
    pub(super) fn usage(&self, extraction: Option<&Arc<Extraction>>, prompt: Option<u64>) -> Usage {
        let mut figures = self.figures;
        figures.update(&self.recent);
        let custom = self.custom.iter().find(|custom| Some(&custom.extraction) == extraction).map(Custom::figures);
        let custom = custom.filter(|custom| *custom != Figures::default());
        let is_reported = custom.is_some() || figures != Figures::default();
        if (self.has_error && !self.has_text) || !(is_reported || self.has_text || prompt.is_some()) {
            return Usage::default();
        }
        let own = custom.unwrap_or_default();
        let has_own_parts = own.sum([Figure::Input, Figure::Output]).is_some();
        let total = own.total().or(figures.total().filter(|_| !has_own_parts));
        let input = own.input().or(figures.input());
        let own_output = own.get(Figure::Output).or(own.beyond(input));
        let output = own.get(Figure::Output).or(figures.output()).or(own_output);
        let unfinished = self.scanner.unfinished(&FIELDS).filter(|(field, _)| *field == Field::Text);
        let unreported = match unfinished
            .map(|(_, bytes)| bytes as u64)
            .into_iter()
            .chain(self.unreported)
            .reduce(u64::saturating_add)
        {
            _ if own_output.is_some() || self.recent.output() > Some(0) => 0,
            Some(bytes) => bytes.div_ceil(BYTES_PER_TOKEN),
            None if total.is_some() => 0,
            None => self.bytes.div_ceil(BYTES_PER_TOKEN),
        };
        let known = input.or(total.map(|total| total.saturating_sub(output.unwrap_or(0))));
        let (input, output) = (known.or(prompt).unwrap_or(0), output.unwrap_or(0));
        let cached = own.get(Figure::Cached).or(figures.get(Figure::Cached)).or(figures.get(Figure::CacheRead));
        Usage {
            input,
            output: output + unreported,
            cached_input: cached.unwrap_or(0),
            total: total.unwrap_or(input + output) + unreported,
            is_estimate: unreported > 0 || known.is_none(),
        }
    }
}
