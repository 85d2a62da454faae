//! The functions that expressions can call.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::{
        ast::{CallExpr, Expr},
        types::{CelBool, CelString, DYN_TYPE, INT_TYPE, LIST_TYPE, STRING_TYPE},
        value::CowVal,
    },
};
use regex::{Regex, RegexBuilder};

use super::cost::{self, PAID, PAID_CALL};

/// Takes the place of the crate's `matches`, which compiles its pattern on every call.
pub(super) const MATCHES: &str = "@matches";

/// The same for a pattern that is no literal. The caller may have chosen it, so it is bounded, paid for and not kept.
pub(super) const MATCHES_COMPUTED: &str = "@matches_computed";
const MAX_COMPUTED_SIZE: usize = 1 << 20;

/// The most compiled patterns to keep.
const MAX_PATTERNS: usize = 256;

thread_local! {
    static FUNCTIONS: Context<'static, 'static> = {
        let mut environment = Env::stdlib();
        // These fail only on a name that is taken.
        drop(environment.add_extension(cel::extensions::strings));
        drop(environment.add_member_overload(MATCHES, MATCHES, STRING_TYPE, vec![STRING_TYPE], matches));
        let name = MATCHES_COMPUTED;
        drop(environment.add_member_overload(name, name, STRING_TYPE, vec![STRING_TYPE], matches_computed));
        drop(environment.add_overload(PAID, PAID, vec![DYN_TYPE, INT_TYPE], cost::paid));
        drop(environment.add_overload(PAID_CALL, PAID_CALL, vec![LIST_TYPE], cost::paid_call));
        Context::with_env(Arc::new(environment))
    };
    static PATTERNS: RefCell<HashMap<String, Option<Regex>>> = RefCell::default();
}

pub(super) fn evaluate<'a>(tree: &IdedExpr, variables: impl Iterator<Item = (&'a str, Value)>) -> Option<Value> {
    FUNCTIONS.with(|functions| {
        let mut scope = functions.new_inner_scope();
        for (name, value) in variables {
            scope.add_variable_as_val(name, value.try_into().ok()?);
        }
        Value::resolve(tree, &scope).ok()
    })
}

/// Calls a function, or with a receiver a method, on up to three arguments.
pub(super) fn call(name: &str, receiver: Option<&Value>, arguments: &[Value]) -> Option<Value> {
    let (variable, arguments) =
        (|name: &str| node(Expr::Ident(name.into())), ["a", "b", "c"].into_iter().zip(arguments));
    let call = CallExpr {
        func_name: name.into(),
        target: receiver.map(|_| Box::new(variable("this"))),
        args: arguments.clone().map(|(name, _)| variable(name)).collect(),
    };
    let variables = arguments.chain(receiver.map(|receiver| ("this", receiver)));
    evaluate(&node(Expr::Call(call)), variables.map(|(name, value)| (name, value.clone())))
}

pub(super) fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

pub(super) fn to_string(value: Value) -> Option<String> {
    let value = if let Value::String(_) = value { value } else { call("string", None, &[value])? };
    if let Value::String(text) = value { Some(Arc::unwrap_or_clone(text)) } else { None }
}

#[expect(clippy::needless_pass_by_value, reason = "the crate gives the signature")]
fn matches<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    test(&operands, |subject, pattern| {
        PATTERNS.with_borrow_mut(|patterns| {
            if !patterns.contains_key(pattern) {
                if patterns.len() >= MAX_PATTERNS {
                    patterns.clear();
                }
                patterns.insert(pattern.into(), Regex::new(pattern).ok());
            }
            Some(patterns.get(pattern)?.as_ref()?.is_match(subject))
        })
    })
}

#[expect(clippy::needless_pass_by_value, reason = "the crate gives the signature")]
fn matches_computed<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    /// What compiling costs for each byte of a pattern. A class of two bytes can have hundreds of ranges.
    const PER_BYTE: usize = 4096;
    test(&operands, |subject, pattern| {
        cost::pay(pattern.len().saturating_mul(PER_BYTE)).ok()?;
        Some(RegexBuilder::new(pattern).size_limit(MAX_COMPUTED_SIZE).build().ok()?.is_match(subject))
    })
}

fn test<'b, 'v>(
    operands: &[CowVal<'b, 'v>],
    is_match: impl FnOnce(&str, &str) -> Option<bool>,
) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let text = |position: usize| Some(operands.get(position)?.downcast_ref::<CelString<'_>>()?.inner());
    let found = text(0).zip(text(1)).and_then(|(subject, pattern)| is_match(subject, pattern));
    let found = found.ok_or_else(|| ExecutionError::function_error("matches", "the pattern is not valid"))?;
    Ok(CowVal::owned(CelBool::from(found)))
}
