//! The functions, methods and operators that the shim and Authorino have.

use cel::common::ast::operators as op;

use crate::types::{
    Evaluator, PRINTABLE,
    Type::{
        self, Bool, Bytes, Double, Duration, Dyn, Int, List, Map, Null, Optional, String, Strings, Timestamp, Uint,
    },
};

/// A name, the receiver and arguments, and the result.
type Signature = (&'static str, &'static [Type], Type);

const FUNCTIONS: &[Signature] = &[
    ("size", &[String], Int),
    ("size", &[Bytes], Int),
    ("size", &[List], Int),
    ("size", &[Map], Int),
    ("bytes", &[String], Bytes),
    ("bytes", &[Bytes], Bytes),
    ("duration", &[String], Duration),
    ("timestamp", &[String], Timestamp),
    ("optional.of", &[Dyn], Optional),
    ("optional.ofNonZeroValue", &[Dyn], Optional),
    ("optional.none", &[], Optional),
    (op::LOGICAL_AND, &[Bool, Bool], Bool),
    (op::LOGICAL_OR, &[Bool, Bool], Bool),
    (op::LOGICAL_NOT, &[Bool], Bool),
    (op::NOT_STRICTLY_FALSE, &[Bool], Bool),
    (op::NEGATE, &[Int], Int),
    (op::NEGATE, &[Double], Double),
    (op::ADD, &[String, String], String),
    (op::ADD, &[Bytes, Bytes], Bytes),
    (op::ADD, &[List, List], List),
    (op::ADD, &[Timestamp, Duration], Timestamp),
    (op::ADD, &[Duration, Timestamp], Timestamp),
    (op::ADD, &[Duration, Duration], Duration),
    (op::SUBSTRACT, &[Timestamp, Timestamp], Duration),
    (op::SUBSTRACT, &[Timestamp, Duration], Timestamp),
    (op::SUBSTRACT, &[Duration, Duration], Duration),
];

const METHODS: &[Signature] = &[
    ("size", &[String], Int),
    ("size", &[Bytes], Int),
    ("size", &[List], Int),
    ("size", &[Map], Int),
    ("contains", &[String, String], Bool),
    ("startsWith", &[String, String], Bool),
    ("endsWith", &[String, String], Bool),
    ("matches", &[String, String], Bool),
    ("charAt", &[String, Int], String),
    // These yield a uint on a hit and the int -1 otherwise.
    ("indexOf", &[String, String], Dyn),
    ("indexOf", &[String, String, Int], Dyn),
    ("lastIndexOf", &[String, String], Dyn),
    ("lastIndexOf", &[String, String, Int], Dyn),
    ("join", &[List], String),
    ("join", &[List, String], String),
    ("lowerAscii", &[String], String),
    ("upperAscii", &[String], String),
    ("trim", &[String], String),
    ("replace", &[String, String, String], String),
    ("replace", &[String, String, String, Int], String),
    ("split", &[String, String], Strings),
    ("split", &[String, String, Int], Strings),
    ("substring", &[String, Int], String),
    ("substring", &[String, Int, Int], String),
    ("hasValue", &[Optional], Bool),
    ("value", &[Optional], Dyn),
    ("or", &[Optional, Optional], Optional),
    ("orValue", &[Optional, Dyn], Dyn),
    ("getFullYear", &[Timestamp], Int),
    ("getMonth", &[Timestamp], Int),
    ("getDayOfYear", &[Timestamp], Int),
    ("getDayOfMonth", &[Timestamp], Int),
    ("getDate", &[Timestamp], Int),
    ("getDayOfWeek", &[Timestamp], Int),
    ("getHours", &[Timestamp], Int),
    ("getHours", &[Duration], Int),
    ("getMinutes", &[Timestamp], Int),
    ("getMinutes", &[Duration], Int),
    ("getSeconds", &[Timestamp], Int),
    ("getSeconds", &[Duration], Int),
    ("getMilliseconds", &[Timestamp], Int),
    ("getMilliseconds", &[Duration], Int),
];

/// What Authorino has beyond the shim's.
const AUTHORINO_FUNCTIONS: &[Signature] = &[
    ("type", &[Dyn], Dyn),
    ("dyn", &[Dyn], Dyn),
    ("bool", &[String], Bool),
    ("bool", &[Bool], Bool),
    ("string", &[Bool], String),
    ("int", &[Timestamp], Int),
    ("int", &[Duration], Int),
    ("timestamp", &[Int], Timestamp),
    ("timestamp", &[Timestamp], Timestamp),
    ("duration", &[Duration], Duration),
    ("matches", &[String, String], Bool),
    ("strings.quote", &[String], String),
    (op::OPT_SELECT, &[Dyn, String], Optional),
];

const AUTHORINO_METHODS: &[Signature] = &[("format", &[String, List], String), ("reverse", &[String], String)];

/// Why a call has no type.
pub(crate) enum Mismatch {
    Unknown,
    Arguments,
}

/// The result of a call. A method's receiver is its first operand.
pub(crate) fn call(evaluator: Evaluator, name: &str, is_method: bool, operands: &[Type]) -> Result<Type, Mismatch> {
    let method = |operands| resolve(METHODS.iter().copied(), name, operands);
    let common = if is_method { method(operands) } else { function(name, operands) };
    common.or_else(|mismatch| match operands {
        _ if evaluator != Evaluator::Authorino => Err(mismatch),
        [moment, zone] if is_method && name.starts_with("get") && moment.fits(Timestamp) && zone.fits(String) => {
            method(&[Timestamp])
        }
        _ => match resolve(
            if is_method { AUTHORINO_METHODS } else { AUTHORINO_FUNCTIONS }.iter().copied(),
            name,
            operands,
        ) {
            Err(Mismatch::Unknown) => Err(mismatch),
            other => other,
        },
    })
}

/// The result of a global function or an operator.
fn function(name: &str, operands: &[Type]) -> Result<Type, Mismatch> {
    let given = |holds: bool, result| if holds { Ok(result) } else { Err(Mismatch::Arguments) };
    let any_of = |found: &Type, types: &[Type]| types.iter().any(|wanted| found.fits(*wanted));
    match (name, operands) {
        ("string", [value]) => given(any_of(value, PRINTABLE), String),
        ("int", [value]) => given(any_of(value, &[Int, Uint, Double, String]), Int),
        ("uint", [value]) => given(any_of(value, &[Int, Uint, Double, String]), Uint),
        ("double", [value]) => given(any_of(value, &[Int, Uint, Double, String]), Double),
        ("string" | "int" | "uint" | "double", _) => Err(Mismatch::Arguments),
        (op::CONDITIONAL, [test, then, otherwise]) => {
            given(test.fits(Bool), if then == otherwise { *then } else { Dyn })
        }
        // An attribute that a request lacks is null.
        (op::EQUALS | op::NOT_EQUALS, [left, right]) => {
            given(left.compares_with(*right) || operands.contains(&Null), Bool)
        }
        (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, [left, right]) => {
            let ordered = |operand| any_of(operand, &[Int, Uint, Double, String, Bytes, Bool, Timestamp, Duration]);
            given(ordered(left) && ordered(right) && left.compares_with(*right), Bool)
        }
        (op::IN, [member, collection]) => given(collection.element().is_some_and(|element| member.fits(element)), Bool),
        (op::INDEX | op::OPT_INDEX, [Optional, _]) => Ok(Optional),
        (op::INDEX | op::OPT_INDEX, [collection, key]) => {
            let keyed = match collection {
                List | Strings => any_of(key, &[Int, Uint]),
                _ => collection.element().is_some_and(|element| key.fits(element)),
            };
            given(keyed, if name == op::INDEX { collection.element().unwrap_or(Dyn) } else { Optional })
        }
        _ => {
            let arithmetic =
                [op::ADD, op::SUBSTRACT, op::MULTIPLY, op::DIVIDE, op::MODULO].into_iter().flat_map(|operator| {
                    let numbers: [Signature; 3] = [
                        (operator, &[Int, Int], Int),
                        (operator, &[Uint, Uint], Uint),
                        (operator, &[Double, Double], Double),
                    ];
                    numbers.into_iter().filter(|(operator, _, result)| (*operator, *result) != (op::MODULO, Double))
                });
            resolve(FUNCTIONS.iter().copied().chain(arithmetic), name, operands)
        }
    }
}

fn resolve(signatures: impl Iterator<Item = Signature>, name: &str, operands: &[Type]) -> Result<Type, Mismatch> {
    let mut named = signatures.filter(|(known, ..)| *known == name).peekable();
    named.peek().ok_or(Mismatch::Unknown)?;
    let fitting = named.filter(|(_, wanted, _)| {
        wanted.len() == operands.len() && operands.iter().zip(*wanted).all(|(found, wanted)| found.fits(*wanted))
    });
    fitting
        .map(|(.., result)| result)
        .reduce(|one, other| if one == other { one } else { Dyn })
        .ok_or(Mismatch::Arguments)
}

pub(crate) fn is_of_timestamps(method: &str) -> bool {
    METHODS.iter().any(|(name, operands, _)| *name == method && *operands == [Timestamp])
}
