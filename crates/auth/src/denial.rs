//! Keeps a denial's text from crashing the shim.
//!
//! The shim puts each header and the body between CEL quotes as they are, and panics if the result does not parse. Then
//! every route of the Gateway answers 503. So each `\` and `'` is escaped here, and the shim's parser restores it.

use std::collections::BTreeMap;

use statute_object::Canonical;

use crate::api::{Authentication, Denial, Dynamic};

/// Escapes a string. Any other value becomes JSON, whose own escapes are CEL's, and is dropped if it holds a `'`.
const ESCAPE_RESULT: &str = r#".map(v, type(v) == string ? dyn(v.replace("\\", "\\\\").replace("'", "\\x27")) : "%s".format([v]).contains("'") ? dyn("") : dyn(v))[0]"#;

/// The same for a selector, whose backslashes are lost. Authorino's `@replace` puts its result between JSON quotes as it
/// is. So each step undoes one level of escapes, and `"` must be kept out of the way, as a private-use character.
const ESCAPE_SELECTED: &str = concat!(
    r#"|@replace:{"old":"\"","new":"\ue000"}"#,
    r#"|@replace:{"old":"\\","new":""}"#,
    r#"|@replace:{"old":"'","new":"\\\\\\\\x27"}"#,
    r#"|@replace:{"old":"\ue000","new":"\\\""}"#,
);

/// The denial to write. Authorino's own reasons can quote the caller's token, so `reason` replaces them.
pub(crate) fn escaped(given: Option<&Denial>, reason: &str) -> Denial {
    let headers = given.and_then(|given| given.headers.as_ref());
    Denial {
        code: given.and_then(|given| given.code),
        message: Some(given.and_then(|given| given.message.as_ref()).map_or_else(|| Dynamic::text(reason), value)),
        headers: headers.map(|headers| headers.iter().map(|(name, given)| (text(name), value(given))).collect()),
        body: given.and_then(|given| given.body.as_ref()).map(value),
    }
}

/// The same for a 401. Unless it has headers, Authorino adds a challenge with the name of each authentication rule.
pub(crate) fn unauthenticated(given: Option<&Denial>, rules: Option<&BTreeMap<&str, &Authentication>>) -> Denial {
    let challenge = |(name, rule): (&&str, &&Authentication)| {
        let place = rule.credentials.clone().unwrap_or_default();
        let by_name = [place.custom_header, place.query_string, place.cookie].into_iter().flatten().map(|one| one.name);
        let scheme = by_name.chain(place.authorization_header.and_then(|header| header.prefix)).next();
        format!("{} realm=\"{name}\"", scheme.as_deref().unwrap_or("Bearer"))
    };
    let challenges = rules.into_iter().flatten().map(challenge).collect::<Vec<_>>().join(", ");
    let mut denial = escaped(given, "Unauthenticated");
    if challenges.contains(['\'', '\\']) && denial.headers.as_ref().is_none_or(BTreeMap::is_empty) {
        denial.headers = Some([("WWW-Authenticate".into(), Dynamic::text(&text(&challenges)))].into());
    }
    denial
}

fn text(text: &str) -> String {
    text.replace('\\', r"\\").replace('\'', r"\x27")
}

fn value(dynamic @ Dynamic { value, selector, expression }: &Dynamic) -> Dynamic {
    let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
    let to_escape = dynamic.value_as_text().filter(|plain| plain.contains(['\'', '\\']));
    Dynamic {
        value: to_escape.map(|plain| Canonical::of(&text(&plain))).or_else(|| value.clone()),
        selector: given(selector).map(|selector| selected(&selector)),
        // The line break ends a comment.
        expression: given(expression).map(|expression| format!("[dyn({expression}\n)]{ESCAPE_RESULT}")),
    }
}

/// A selector is one path, or a template with paths in braces. Braces that follow a modifier are its arguments.
fn selected(selector: &str) -> String {
    let is_argument = |at: usize| {
        let modifier = selector.get(..at).and_then(|before| before.strip_suffix(':')?.rsplit_once('@'));
        modifier.is_some_and(|(_, name)| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
    };
    if selector.match_indices('{').all(|(at, _)| is_argument(at)) {
        return format!("{selector}{ESCAPE_SELECTED}");
    }
    let (mut template, mut depth, mut is_escaped) = (String::new(), 0_usize, false);
    for character in selector.chars() {
        match (character, depth, std::mem::take(&mut is_escaped)) {
            ('\\', 0, false) => is_escaped = true,
            // A template drops one backslash of each pair.
            ('\\', 0, true) => template.push_str(r"\\\\"),
            ('\'', 0, _) => template.push_str(r"\\x27"),
            ('{', 0, true) => template.push_str(r"\{"),
            ('}', 1, _) => {
                template.extend([ESCAPE_SELECTED, "}"]);
                depth = 0;
            }
            _ => {
                template.push(character);
                depth = (depth + usize::from(character == '{')).saturating_sub(usize::from(character == '}'));
            }
        }
    }
    template
}
