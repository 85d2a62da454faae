//! Bounds what one policy's CEL costs to check, which is found without parsing it.

use crate::{CelError, MAX_LENGTH, rewrite::LITERAL_OR_COMMENT};

/// The most operands in one policy. The parser takes about 20 µs and 5 kB for each.
const MAX_OPERANDS: usize = 2000;

/// The most CEL in one policy, in bytes. Parsing is slow, and one policy must not hold up the others.
const MAX_PER_POLICY: usize = 64 * 1024;

/// Counts the CEL of one policy.
#[derive(Debug, Default)]
pub struct Budget {
    bytes: usize,
    operands: usize,
}

impl Budget {
    /// Checks one more expression with `check`, or says why it is refused.
    pub fn check<T>(&mut self, source: &str, check: impl FnOnce(&str) -> Result<T, CelError>) -> Result<T, String> {
        if source.len() <= MAX_LENGTH {
            self.bytes += source.len();
            self.operands += count(source);
        }
        if self.bytes > MAX_PER_POLICY {
            Err(format!("takes the policy past {MAX_PER_POLICY} bytes of CEL, which is the most"))
        } else if self.operands > MAX_OPERANDS {
            Err(format!("takes the policy's CEL to {} operands; the most is {MAX_OPERANDS}", self.operands))
        } else {
            check(source).map_err(|error| error.to_string())
        }
    }
}

/// Counts names, literals, groups and escapes. Others count by their cost: a minus sign as three, and a field or a
/// character beyond ASCII as a third.
fn count(source: &str) -> usize {
    let Some(literal) = LITERAL_OR_COMMENT.as_ref() else { return 0 };
    let in_literal =
        |text: &str| 3 + 3 * text.matches('\\').count() + text.chars().filter(|one| !one.is_ascii()).count();
    let in_literals: usize = literal.find_iter(source).map(|found| in_literal(found.as_str())).sum();
    (in_literals + literal.split(source).map(thirds_in_code).sum::<usize>()).div_ceil(3)
}

fn thirds_in_code(code: &str) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let cost = |(before, byte): (u8, u8)| match byte {
        b'-' => 9,
        b'(' if is_word(before) => 0,
        b'(' | b'[' | b'{' => 3,
        _ if is_word(byte) && !is_word(before) => {
            if before == b'.' {
                1
            } else {
                3
            }
        }
        _ => usize::from(!byte.is_ascii()),
    };
    b" ".iter().copied().chain(code.bytes()).zip(code.bytes()).map(cost).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_costs_little_and_structure_costs_more() {
        for (source, expected) in [
            ("request.method == 'POST' && request.url_path.startsWith('/cart')", 5),
            ("'a long text, (with [brackets] - and more)'", 1),
            ("[(1), -2]", 7),
            (r"r'\pL\pN' + 'ééé'", 5),
        ] {
            assert_eq!(count(source), expected, "{source}");
        }
    }
}
