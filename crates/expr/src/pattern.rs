//! Regular expressions. Envoy's are RE2's, and the shim's are those of Rust's `regex` crate.

use std::{cell::RefCell, collections::HashMap};

use regex_syntax::{
    ast::{self, Ast, ClassSetItem, Flag},
    hir::{Class, Hir, HirKind, translate::Translator},
};

/// The most ranges and bytes in a pattern once its repeats are written out. The shim cannot compile much more.
const MAX_WEIGHT: usize = 100_000;

/// The most classes of Unicode in a pattern, and the most in one that ignores case. Ignoring it takes a step for each
/// character of a class, here and in the proxy.
const MAX_WIDE_CLASSES: usize = 64;
const MAX_FOLDED_CLASSES: usize = 4;

/// The most bytes of the patterns whose results are remembered.
const MEMO: usize = 2 << 20;

/// Checks that the shim can compile a pattern. It only parses, since compiling a large one takes seconds.
pub(crate) fn check(pattern: &str) -> Result<(), String> {
    let mut tree = parse(pattern)?;
    let Ok(Census { wide_classes, words, case_flags }) = ast::visit(&tree, Census::default());
    let most = if case_flags.is_empty() { MAX_WIDE_CLASSES } else { MAX_FOLDED_CLASSES };
    if wide_classes > most {
        let manner = if case_flags.is_empty() { "" } else { " under (?i)" };
        return Err(format!(r"it has {wide_classes} wide classes such as \pL; the most{manner} is {most}"));
    }
    // Case makes no pattern invalid. So each `i` becomes a flag that costs nothing, and is not given already.
    let mut plain = pattern.to_owned();
    for (offset, stand_in) in case_flags.into_iter().filter(|_| wide_classes > 0) {
        plain.replace_range(offset..=offset, stand_in);
    }
    if plain != pattern {
        tree = parse(&plain)?;
    }
    let translated = || Translator::new().translate(&plain, &tree).map_err(|error| error.kind().to_string());
    let too_large = words > 2 * MAX_WIDE_CLASSES || weight(&translated()?) > MAX_WEIGHT;
    if too_large {
        Err(r"it is too large once its repeats are written out; [a-z0-9] is far smaller than \w".into())
    } else {
        Ok(())
    }
}

fn parse(pattern: &str) -> Result<Ast, String> {
    ast::parse::Parser::new().parse(pattern).map_err(|error| error.kind().to_string())
}

/// What makes a pattern slow to translate.
#[derive(Default)]
struct Census {
    wide_classes: usize,
    /// Each `\w` outside brackets. It is wide, but ignoring case does not change it.
    words: usize,
    /// Where each flag `i` stands, with a flag that could stand there instead.
    case_flags: Vec<(usize, &'static str)>,
}

impl ast::Visitor for Census {
    type Output = Self;
    type Err = std::convert::Infallible;

    fn finish(self) -> Result<Self, Self::Err> {
        Ok(self)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Self::Err> {
        self.wide_classes += usize::from(matches!(node, Ast::ClassUnicode(_)));
        self.words += usize::from(matches!(node, Ast::ClassPerl(class) if class.kind == ast::ClassPerlKind::Word));
        let flags = match node {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        if let Some(flags) = flags {
            let stand_in = if flags.flag_state(Flag::CRLF).is_none() { "R" } else { "U" };
            let case = flags.items.iter().filter(|item| item.kind == ast::FlagsItemKind::Flag(Flag::CaseInsensitive));
            self.case_flags.extend(case.map(|item| (item.span.start.offset, stand_in)));
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Self::Err> {
        /// A range of more characters than this is wide.
        const NARROW: u32 = 128;
        self.wide_classes += usize::from(match item {
            ClassSetItem::Unicode(_) | ClassSetItem::Perl(_) => true,
            ClassSetItem::Range(range) => u32::from(range.end.c).abs_diff(range.start.c.into()) > NARROW,
            ClassSetItem::Ascii(class) => class.negated,
            ClassSetItem::Bracketed(class) => class.negated,
            _ => false,
        });
        Ok(())
    }
}

fn weight(node: &Hir) -> usize {
    match node.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len() + if class.is_ascii() { 0 } else { 16 },
        HirKind::Repetition(repeat) => {
            weight(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        other => other.subs().iter().map(weight).fold(1, usize::saturating_add),
    }
}

/// Rewrites an RE2 pattern so that it means the same to the shim.
pub(crate) fn from_re2(pattern: &str) -> String {
    let mut rewritten = String::new();
    // Inside a class, how many members it has had. A `]` that comes first is one.
    let mut members = None;
    let mut rest = pattern;
    while let Some((token, after)) = next_token(rest, members.is_some()) {
        rest = after;
        match (token, members) {
            ("[" | "[^", None) => members = Some(0),
            ("]", Some(1..)) => members = None,
            _ => members = members.map(|count: usize| count + 1),
        }
        let in_class = members.is_some_and(|count| count > 0);
        let replacement = match token {
            // These are ASCII in RE2.
            r"\w" => "[[:word:]]".into(),
            r"\W" => "[[:^word:]]".into(),
            r"\d" => "[0-9]".into(),
            r"\D" => "[^0-9]".into(),
            r"\b" | r"\B" => format!("(?-u:{token})"),
            // These are plain characters in RE2.
            r"\<" | r"\>" => token.replace('\\', ""),
            "{" | "}" => format!(r"\{token}"),
            "[" | "&" | "~" if in_class => format!(r"\{token}"),
            _ => token
                .strip_prefix(r"\Q")
                .map_or_else(|| token.into(), |text| regex_syntax::escape(text.strip_suffix(r"\E").unwrap_or(text))),
        };
        rewritten.push_str(&replacement);
    }
    rewritten
}

fn next_token(text: &str, in_class: bool) -> Option<(&str, &str)> {
    let through = |end: &str| text.find(end).map(|at| at + end.len());
    let is_count = |length: &usize| {
        let count = text.get(1..length - 1).unwrap_or_default();
        count.starts_with(|digit: char| digit.is_ascii_digit())
            && count.splitn(2, ',').all(|number| number.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let mut characters = text.chars();
    let length = match (characters.next()?, characters.next(), characters.next()) {
        ('\\', Some('Q'), _) => through(r"\E").unwrap_or(text.len()),
        ('\\', Some('p' | 'P' | 'x'), Some('{')) => through("}").unwrap_or(2),
        ('\\', Some(escaped), _) => 1 + escaped.len_utf8(),
        ('[', Some(':'), _) if in_class => through(":]").unwrap_or(1),
        ('[', Some('^'), _) if !in_class => 2,
        ('{', ..) if !in_class => through("}").filter(is_count).unwrap_or(1),
        (first, ..) => first.len_utf8(),
    };
    text.split_at_checked(length)
}

/// A route's RE2 as a pattern that must match all of a text, or why the filter cannot evaluate it.
///
/// Each pass asks again, for each listener. So the answers are remembered.
pub fn whole(re2: &str) -> Result<String, String> {
    type Answers = HashMap<String, Result<String, String>>;
    thread_local! {
        static KNOWN: RefCell<(usize, Answers)> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|(bytes, known)| {
        if let Some(answer) = known.get(re2) {
            return answer.clone();
        }
        *bytes += re2.len() + 100;
        if *bytes > MEMO {
            (*bytes, *known) = Default::default();
        }
        known.entry(re2.into()).or_insert(anchored(re2)).clone()
    })
}

fn anchored(re2: &str) -> Result<String, String> {
    let alone = from_re2(re2);
    let whole = format!("^(?:{alone})$");
    // Alone first: `a)|(b` would pass once it is wrapped.
    parse(&alone).and_then(|_| check(&whole)).map(|()| whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewritten_pattern_means_what_it_does_in_re2() {
        let table = [
            ("/users/{id}", "/users/{id}", "/users/7"),
            (r"/\Qa.b\E+", "/a.bb", "/axb"),
            (r"/u/[\w-]{1,255}", "/u/a-b", "/u/é"),
            (r"\d{2,}x{,1}", "12x{,1}", "١٢x{,1}"),
            (r"[][&&[:digit:]]+[^\W]", "][&7a", "]é"),
            (r"\<\p{Greek}\x{41}\b\>", "<λA>", "λA"),
        ];
        for (pattern, taken, refused) in table {
            let rewritten = format!("^(?:{})$", from_re2(pattern));
            assert_eq!(check(&rewritten), Ok(()), "{pattern}");
            let regex = regex::Regex::new(&rewritten).unwrap();
            assert!(regex.is_match(taken) && !regex.is_match(refused), "{pattern} became {rewritten}");
        }
    }

    #[test]
    fn wide_classes_are_counted_before_any_is_translated() {
        for (class, flags, most) in
            [(r"\pL", "", 64), (r"\p{Any}", "(?i)", 4), (r"[\x00-\x{10FFFF}]", "(?si)", 4), (r"(?i:[\w])", "", 4)]
        {
            let [within, beyond] = [most, most + 1].map(|count| check(&format!("{flags}{}", class.repeat(count))));
            assert!(within.is_ok() && beyond.is_err_and(|cause| cause.contains(&format!("is {most}"))), "{class}");
        }
        assert!(check(r"(?i)\p{Nonsense}").is_err() && check(&"(?i)[a-z]+".repeat(100)).is_ok());
    }

    #[test]
    fn what_passes_the_size_limit_compiles() {
        for (under, over) in
            [(r"\w{100}", r"\w{150}"), ("(.{1000}){5}", "(.{1000}){6}"), ("(a{1000}){99}", "(a{1000}){101}")]
        {
            assert!(check(under).is_ok() && regex::Regex::new(under).is_ok() && check(over).is_err(), "{under}");
        }
    }
}
