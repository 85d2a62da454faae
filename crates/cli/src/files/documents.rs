//! Splits an input into documents, and decides which of those that cannot be parsed are any of our business.

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock},
};

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_saphyr::{Error, Spanned};

use super::{
    Reading,
    decode::MAX_BYTES,
    source::{Source, in_words, options},
};
use crate::{InputError, resources::all_read};

/// An action of Helm or Jinja where a line or a value begins.
static TEMPLATE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?m)^[\s-]*([^\s#'"]+:\s+)?[\w./$-]*\{[{%]"#).ok());

/// A number too large for a double, such as the commit `1234e567`. To kubectl it is text.
static HUGE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m)([:,\[-] +|\[)([0-9]+[eE][0-9]{3,})( +#|\s*[,\]}]| *\r?$)").ok());

impl Reading {
    pub(super) fn add(&mut self, source: Source) -> Result<(), InputError> {
        if let Ok(all) = parse(&source.text) {
            return self.add_documents(&source.into(), all);
        }
        // A condition or a loop may span documents that parse by themselves.
        if source.is_among_templates() && source.text.lines().any(|line| line.trim_start().starts_with("{{")) {
            self.pass_over_template(&source);
            return Ok(());
        }
        let mut expanded = 0;
        for piece in pieces(&source) {
            match parse(&piece.text) {
                Ok(all) => {
                    // Taken one by one, the documents have escaped the parser's bound on all their aliases together.
                    expanded += all.iter().map(|document| document.value.to_string().len()).sum::<usize>();
                    if expanded > 2 * MAX_BYTES {
                        return Err(piece.error(Some(1), "the aliases up to here expand too far"));
                    }
                    self.add_documents(&piece.into(), all)?;
                }
                Err(error) => self.add_unparsed(&piece, &error)?,
            }
        }
        Ok(())
    }

    fn add_documents(&mut self, source: &Arc<Source>, all: Vec<Spanned<Value>>) -> Result<(), InputError> {
        all.into_iter().try_for_each(|one| self.add_object(source, one.referenced.line(), &[], one.value))
    }

    fn add_unparsed(&mut self, piece: &Source, error: &Error) -> Result<(), InputError> {
        let (line, cause) = in_words(error);
        match (must_be_read(piece), is_template(piece)) {
            (false, _) => self.passed_over += 1,
            (true, true) if piece.was_found() => self.pass_over_template(piece),
            (true, true) => {
                return Err(piece.error(line, format!("{cause}; if this is a template, give it rendered, with -f -")));
            }
            (true, false) => return Err(piece.error(line, cause)),
        }
        Ok(())
    }

    fn pass_over_template(&mut self, source: &Source) {
        if must_be_read(source) {
            self.templates.insert(source.name.clone());
        } else {
            self.passed_over += 1;
        }
    }
}

fn parse(text: &str) -> Result<Vec<Spanned<Value>>, Error> {
    let attempt = |text: &str| serde_saphyr::from_multiple_with_options(text, options());
    attempt(text).or_else(|error| match error.without_snippet() {
        Error::NonFiniteFloat { .. } => attempt(&with_huge_numbers_quoted(text)),
        _ => Err(error),
    })
}

pub(super) fn with_huge_numbers_quoted(text: &str) -> Cow<'_, str> {
    let quote = |found: &Captures<'_>| {
        let (whole, [before, number, after]) = found.extract();
        if number.parse().is_ok_and(f64::is_finite) { whole.into() } else { format!("{before}'{number}'{after}") }
    };
    HUGE.as_ref().map_or(text.into(), |huge| huge.replace_all(text, quote))
}

fn is_template(piece: &Source) -> bool {
    TEMPLATE.as_ref().is_some_and(|action| action.is_match(&piece.text))
        || (piece.is_among_templates() && piece.text.contains("{{"))
}

/// Each YAML document, and each of some JSON values that follow one another.
fn pieces(source: &Source) -> Vec<Source> {
    let mut documents = vec![String::new()];
    for line in source.text.split_inclusive('\n') {
        let starts_next =
            line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        documents.extend(starts_next.then(String::new));
        documents.last_mut().into_iter().for_each(|document| document.push_str(line));
    }
    let (mut pieces, mut lines_before) = (Vec::new(), source.lines_before);
    for mut rest in documents.iter().map(String::as_str) {
        while !rest.trim().is_empty() {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            let is_json = rest.trim_start().starts_with(['{', '[']) && values.next().is_some_and(|value| value.is_ok());
            let (text, after) = rest.split_at(if is_json { values.byte_offset() } else { rest.len() });
            pieces.push(Source { lines_before, ..Source::new(&source.name, text.into(), source.provenance.clone()) });
            (rest, lines_before) = (after, lines_before + text.matches('\n').count() as u64);
        }
        lines_before += rest.matches('\n').count() as u64;
    }
    pieces
}

/// Whether a text that cannot be parsed has an object of ours. In one that was asked for by name, so has whatever does not
/// plainly say otherwise.
pub(super) fn must_be_read(source: &Source) -> bool {
    pieces(source).iter().any(|piece| is_ours(&piece.text).unwrap_or(!source.was_found()))
}

/// A separator that is missing or mistyped leaves several objects in one document, so every `kind` counts.
fn is_ours(document: &str) -> Option<bool> {
    let lines = || {
        document.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("---"))
    };
    let is_list = lines().next().is_none_or(|line| line.starts_with("- "));
    let top_level = || {
        lines()
            .filter_map(|line| if is_list { line.strip_prefix("- ").or(line.strip_prefix("  ")) } else { Some(line) })
    };
    let values = |name: &str| {
        let all = top_level().filter_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split('#').next());
        all.map(|value| value.trim_matches([' ', '\t', '\r', '"', '\'']))
            .filter(|value| !value.contains("{{"))
            .collect::<Vec<_>>()
    };
    let (mut kinds, versions) = (values("kind"), values("apiVersion"));
    kinds.retain(|kind| !kind.ends_with("List") && kind.chars().all(char::is_alphanumeric));
    let has_group = |group| {
        versions.len() < kinds.len()
            || versions.iter().any(|one| one.rsplit_once('/').map_or("", |(own, _)| own) == group)
    };
    if is_list || !kinds.is_empty() {
        return Some(all_read().any(|ours| kinds.contains(&ours.kind) && has_group(ours.group)));
    }
    let mut named = all_read().filter(|ours| !ours.group.is_empty());
    named.any(|ours| document.contains(&format!("{}/v", ours.group)) && document.contains(ours.kind)).then_some(true)
}
