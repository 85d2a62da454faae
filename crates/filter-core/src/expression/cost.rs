//! Bounds the work of one evaluation, since every tenant's expressions run in the one module.
//!
//! Most of CEL takes time and memory in proportion to the expression and the request. Loops and a few methods multiply
//! them, so those are rewritten to pay first.

use std::cell::Cell;

use cel::{
    ExecutionError, IdedExpr, Value,
    common::{
        ast::{CallExpr, Expr, ListExpr, LiteralValue},
        types::CelInt,
        value::CowVal,
    },
    objects::{Key, OptionalValue},
};

use super::environment::{self, node};

/// About how many bytes an evaluation may handle.
const BUDGET: usize = 16 << 20;

/// What a value costs beside its bytes.
const VALUE: usize = 32;

/// The methods whose work is the product of their operands' sizes.
const MULTIPLYING: [&str; 5] = ["replace", "join", "split", "indexOf", "lastIndexOf"];

/// `@paid(value, step)` is the value, once its size and `step` for each of its members are paid.
pub(super) const PAID: &str = "@paid";

/// `@paid_call([name, receiver, arguments…])` calls one of [`MULTIPLYING`].
pub(super) const PAID_CALL: &str = "@paid_call";

thread_local! {
    /// Absent once something could not be paid.
    static LEFT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The result of an evaluation, unless it has overspent. `||` and `exists` could swallow that error.
pub(super) fn bounded(evaluate: impl FnOnce() -> Option<Value>) -> Option<Value> {
    LEFT.set(Some(BUDGET));
    evaluate().filter(|_| LEFT.get().is_some())
}

pub(super) fn pay(amount: usize) -> Result<(), ExecutionError> {
    LEFT.set(LEFT.get().and_then(|left| left.checked_sub(amount)));
    LEFT.get().map(drop).ok_or_else(|| failure("it costs too much"))
}

/// Makes a node pay for its value, and `step` for each member of that.
pub(super) fn charge(value: &mut IdedExpr, step: usize) {
    let step = node(Expr::Literal(LiteralValue::Int(i64::try_from(step).unwrap_or(i64::MAX).into())));
    *value =
        node(Expr::Call(CallExpr { func_name: PAID.into(), target: None, args: vec![std::mem::take(value), step] }));
}

/// Makes a call pay first, if it is one that multiplies.
pub(super) fn charge_call(call: &mut CallExpr) {
    let Some(receiver) = call.target.take_if(|_| MULTIPLYING.contains(&&*call.func_name)) else { return };
    let name = std::mem::replace(&mut call.func_name, PAID_CALL.into());
    let leading = [node(Expr::Literal(LiteralValue::String(name.into()))), *receiver];
    call.args = vec![node(Expr::List(ListExpr::new(leading.into_iter().chain(call.args.drain(..)).collect())))];
}

pub(super) fn paid<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    // Measuring takes time too.
    pay(0)?;
    let [operand, step] = <[_; 2]>::try_from(operands).map_err(|_| failure("it takes two operands"))?;
    let step = step.downcast_ref::<CelInt>().and_then(|step| usize::try_from(*step.inner()).ok()).unwrap_or(0);
    let value = Value::try_from(operand.as_ref())?;
    let members = match &value {
        Value::List(list) => list.len(),
        Value::Map(map) => map.map.len(),
        _ => 0,
    };
    pay(members.saturating_mul(step).saturating_add(size(&value))).map(|()| operand)
}

#[expect(clippy::needless_pass_by_value, reason = "the crate gives the signature")]
pub(super) fn paid_call<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    pay(0)?;
    let list = operands.first().map(|list| Value::try_from(list.as_ref())).transpose()?;
    let Some(Value::List(list)) = list else { return Err(failure("it takes a list")) };
    let [Value::String(name), receiver, arguments @ ..] = list.as_slice() else {
        return Err(failure("it takes a name"));
    };
    let longest = arguments.iter().map(|argument| size(argument) - VALUE).max().unwrap_or(0);
    let factor = if **name == "split" { VALUE } else { longest + 1 };
    pay(size(receiver).saturating_mul(factor))?;
    let result = environment::call(name, Some(receiver), arguments).ok_or_else(|| failure("the call has failed"))?;
    Ok(CowVal::Owned(result.try_into()?))
}

fn size(value: &Value) -> usize {
    let of_key = |key: &Key| if let Key::String(text) = key { text.len() } else { 0 };
    VALUE
        + match value {
            Value::String(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(list) => list.iter().map(size).sum(),
            Value::Map(map) => map.map.iter().map(|(key, value)| of_key(key) + size(value)).sum(),
            other => <&OptionalValue>::try_from(other).ok().and_then(OptionalValue::value).map_or(0, size),
        }
}

fn failure(cause: &str) -> ExecutionError {
    ExecutionError::function_error(PAID, cause)
}
