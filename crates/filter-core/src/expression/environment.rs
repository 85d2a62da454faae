//! The functions that expressions can call.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::{
        ast::{CallExpr, Expr},
        types::{CelBool, CelString, STRING_TYPE},
        value::CowVal,
    },
};
use regex::Regex;

/// Takes the place of the crate's `matches`, which compiles its pattern on every call.
pub(super) const MATCHES: &str = "@matches";

/// The most compiled patterns to keep. A pattern can come from the request.
const MAX_PATTERNS: usize = 256;

thread_local! {
    static FUNCTIONS: Context<'static, 'static> = {
        let mut environment = Env::stdlib();
        // These fail only on a name that is taken.
        drop(environment.add_extension(cel::extensions::strings));
        drop(environment.add_member_overload(MATCHES, MATCHES, STRING_TYPE, vec![STRING_TYPE], matches));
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

pub(super) fn to_string(value: Value) -> Option<String> {
    let value = if let Value::String(_) = value {
        value
    } else {
        let node = |expr| IdedExpr { id: 0, expr };
        let call = CallExpr { func_name: "string".into(), target: None, args: vec![node(Expr::Ident("v".into()))] };
        evaluate(&node(Expr::Call(call)), [("v", value)].into_iter())?
    };
    if let Value::String(text) = value { Some(Arc::unwrap_or_clone(text)) } else { None }
}

#[expect(clippy::needless_pass_by_value, reason = "the crate gives the signature")]
fn matches<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let text = |position: usize| Some(operands.get(position)?.downcast_ref::<CelString<'_>>()?.inner());
    let found = text(0).zip(text(1)).and_then(|(subject, pattern)| {
        PATTERNS.with_borrow_mut(|patterns| {
            if !patterns.contains_key(pattern) {
                if patterns.len() >= MAX_PATTERNS {
                    patterns.clear();
                }
                patterns.insert(pattern.into(), Regex::new(pattern).ok());
            }
            Some(patterns.get(pattern)?.as_ref()?.is_match(subject))
        })
    });
    let found = found.ok_or_else(|| ExecutionError::function_error("matches", "the pattern is not valid"))?;
    Ok(CowVal::owned(CelBool::from(found)))
}
