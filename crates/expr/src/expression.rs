//! One expression, from its source to the form that the gateway gets.

use std::{collections::BTreeSet, sync::Arc};

use cel::{
    common::ast::{Expr, operators},
    parser::Parser,
};
use statute_status::Obstacle;

use crate::{
    attributes,
    check::Checker,
    rewrite, totality,
    types::{Evaluator, PRINTABLE, Type},
};

/// The longest expression, in bytes.
pub const MAX_LENGTH: usize = 8192;

/// The deepest nesting, chains of operators included. The shim's parser allows 96, and wraps what we give it.
pub const MAX_DEPTH: u16 = 32;

/// What Authorino needs an expression to yield.
#[derive(Clone, Copy, Debug)]
pub enum Yields {
    /// A predicate's result.
    Bool,
    /// A URL.
    String,
    /// Any value.
    Anything,
}

/// Checks an expression that Authorino will evaluate.
pub fn check_for_authorino(source: &str, yields: Yields) -> Result<(), CelError> {
    let (wanted, demand) = match yields {
        Yields::Bool => (Type::Bool, "a predicate must yield a bool"),
        Yields::String => (Type::String, "a URL must be a string"),
        Yields::Anything => (Type::Dyn, ""),
    };
    Expression::check(source, Evaluator::Authorino, &[wanted], demand).map(drop)
}

/// The first attribute that an expression reads and Authorino does not have, such as `request.useragent`.
pub fn unknown_to_authorino(source: &str) -> Option<String> {
    Expression::check(source, Evaluator::Authorino, &[Type::Dyn], "").ok()?.unknown
}

/// The attribute that a status message blames for a blocked rule, if it blames one.
pub fn unknown_attribute_in(message: &str) -> Option<&str> {
    message.split_once(", an attribute that ")?.0.rsplit(' ').next()
}

/// An expression that the gateway can evaluate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    text: String,
    code: String,
    reads_auth: bool,
    reads_model: bool,
    needs: BTreeSet<String>,
    unknown: Option<String>,
    can_fail: bool,
}

/// Why an expression cannot be evaluated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {line}:{column}: {cause}")]
pub struct CelError {
    line: usize,
    column: usize,
    cause: String,
}

impl Expression {
    /// Checks an expression that must yield a bool.
    pub fn predicate(source: &str) -> Result<Self, CelError> {
        Self::check(source, Evaluator::Gateway, &[Type::Bool], "a predicate must yield a bool")
    }

    /// Checks a predicate that decides whether there is any authentication.
    pub fn before_auth(source: &str) -> Result<Self, CelError> {
        Self::check(source, Evaluator::GatewayBeforeAuth, &[Type::Bool], "a predicate must yield a bool")
    }

    /// Checks an expression whose value becomes a string.
    pub fn counter(source: &str) -> Result<Self, CelError> {
        Self::check(source, Evaluator::Gateway, PRINTABLE, "the gateway must be able to turn a counter into a string")
    }

    /// Checks an expression that gives a number of tokens, before there is a response.
    pub fn amount(source: &str) -> Result<Self, CelError> {
        Self::check(source, Evaluator::Gateway, &[Type::Int, Type::Uint], "an amount must be an int")
    }

    /// Checks an expression that gives a number of tokens, and can read `usage`.
    pub fn cost(source: &str) -> Result<Self, CelError> {
        Self::check(source, Evaluator::GatewayAfterResponse, &[Type::Int, Type::Uint], "a cost must be an int")
    }

    /// Checks an expression that gives a length of time.
    pub fn duration(source: &str) -> Result<Self, CelError> {
        Self::check(source, Evaluator::Gateway, &[Type::Duration], "it must be a duration, such as duration('30s')")
    }

    /// The text as the user wrote it, without outer whitespace.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same meaning, in a form that survives the shim's joining it to other expressions as text.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// Whether it must run after authentication.
    pub fn reads_auth(&self) -> bool {
        self.reads_auth
    }

    /// Whether it reads `request.model`, which only Statute's own filter has.
    pub fn reads_model(&self) -> bool {
        self.reads_model
    }

    /// The paths under `auth` that must exist, such as `auth.identity.userid`. One that `has` only tests need not.
    pub fn needs(&self) -> &BTreeSet<String> {
        &self.needs
    }

    /// Why it can never do what it says, if it reads an attribute that Envoy does not have.
    pub fn obstacle(&self) -> Option<Arc<Obstacle>> {
        let path = self.unknown.as_ref()?;
        let known = attributes::of_root(Evaluator::Gateway, path.split('.').next()?).unwrap_or_default().join(", ");
        Some(Obstacle::because(format!("it reads {path}, an attribute that Envoy does not have (it has {known})")))
    }

    /// Whether some request can make it fail, as by lacking a header.
    pub fn can_fail(&self) -> bool {
        self.can_fail
    }

    fn check(source: &str, evaluator: Evaluator, yields: &[Type], demand: &str) -> Result<Self, CelError> {
        if source.len() > MAX_LENGTH {
            return Err(CelError::at(
                source,
                0,
                format!("the expression has {} bytes; the most is {MAX_LENGTH}", source.len()),
            ));
        }
        let parser = Parser::new().enable_optional_syntax(true).max_recursion_depth(MAX_DEPTH).error_recovery_limit(1);
        let (tree, positions) = parser.parse_with_source_info(source).map_err(|errors| CelError::syntax(&errors))?;
        let offset = |id| positions.offset_for(id).map_or(0, |(start, _)| start as usize);

        let mut checker = Checker::new(evaluator);
        let found = checker.infer(&tree).map_err(|fault| CelError::at(source, offset(fault.id), fault.cause))?;
        if !yields.iter().any(|wanted| found.fits(*wanted)) {
            return Err(CelError::at(source, offset(tree.id), format!("{demand}, and this is {found}")));
        }

        let mut code = source.to_owned();
        let misread: BTreeSet<_> = checker.misread.iter().map(|(id, form)| (offset(*id), *form)).collect();
        for (start, form) in misread.into_iter().rev() {
            code = form.rewrite(&code, start).ok_or_else(|| {
                CelError::at(
                    source,
                    start,
                    "the gateway finds attributes by their dotted paths; write auth.name".into(),
                )
            })?;
        }
        let mut code = rewrite::with_plain_literals(code.trim());
        // A comment would swallow what the shim puts after it, and `a ? b : c` would absorb a following `|| d`.
        if code.lines().next_back().is_some_and(|line| line.contains("//")) {
            code.push('\n');
        }
        if matches!(&tree.expr, Expr::Call(call) if call.func_name == operators::CONDITIONAL) {
            code = format!("({code})");
        }
        let Checker { reads_auth, reads_model, needs, unknown, .. } = checker;
        Ok(Self {
            text: source.trim().into(),
            code,
            reads_auth,
            reads_model,
            needs,
            unknown,
            can_fail: !totality::is_total(&tree),
        })
    }
}

impl CelError {
    fn at(source: &str, offset: usize, cause: String) -> Self {
        let before = source.get(..offset).unwrap_or_default();
        let column = before.chars().rev().take_while(|character| *character != '\n').count() + 1;
        Self { line: before.matches('\n').count() + 1, column, cause }
    }

    fn syntax(errors: &cel::ParseErrors) -> Self {
        let too_deep = errors
            .errors
            .iter()
            .any(|error| format!("{} {:?}", error.msg, error.source).to_lowercase().contains("recursion"));
        let first = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first());
        let (line, column) =
            first.map_or((1, 1), |error| (error.pos.0.unsigned_abs().max(1), error.pos.1.unsigned_abs().max(1)));
        // The parser goes on to list every token that it would have taken.
        let message = first.and_then(|error| error.msg.split(" expecting {").next()).unwrap_or_default();
        let cause = match message.trim_start_matches("Syntax error: ") {
            _ if too_deep => format!("the expression is nested more than {MAX_DEPTH} deep"),
            "mismatched input '<EOF>'" => "syntax error: the expression ends too early".into(),
            other => format!("syntax error: {other}"),
        };
        Self { line, column, cause }
    }
}
