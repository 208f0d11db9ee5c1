//! Compares rows such as `(k, id) < (2, 0)` part by part, as SQL does.
//!
//! DataFusion compares them as structs, in which NULL is the lowest value and equals itself.

use std::ops::ControlFlow;

use sqlparser::ast::BinaryOperator::{self, And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Statement, UnaryOperator, visit_expressions_mut,
};

pub fn compare_by_parts(statement: &mut Statement) {
    _ = visit_expressions_mut(statement, |expr| {
        if let Some(by_parts) = rewritten(expr) {
            *expr = by_parts;
        }
        ControlFlow::<()>::Continue(())
    });
}

fn rewritten(expr: &Expr) -> Option<Expr> {
    match expr {
        Expr::BinaryOp { left, op, right } => compared(left, op, right),
        Expr::Between { expr, negated, low, high } => {
            let within = binary(compared(expr, &GtEq, low)?, And, compared(expr, &LtEq, high)?);
            Some(negated_if(*negated, within))
        }
        Expr::InList { expr, list, negated } => {
            let tests = list.iter().map(|row| compared(expr, &Eq, row)).collect::<Option<Vec<_>>>()?;
            Some(negated_if(*negated, any_of(tests)?))
        }
        _ => None,
    }
}

/// `None` unless it is a row, written as `(a, b)` or as `row(a, b)`.
fn parts_of(expr: &Expr) -> Option<Vec<&Expr>> {
    match expr {
        Expr::Tuple(parts) => Some(parts.iter().collect()),
        Expr::Nested(inner) => parts_of(inner),
        Expr::Function(call) if call.name.to_string().eq_ignore_ascii_case("row") => {
            let FunctionArguments::List(list) = &call.args else { return None };
            let mut parts = Vec::new();
            for argument in &list.args {
                let FunctionArg::Unnamed(FunctionArgExpr::Expr(part)) = argument else { return None };
                parts.push(part);
            }
            Some(parts)
        }
        _ => None,
    }
}

/// `None` unless both sides are rows of one length.
fn compared(left: &Expr, op: &BinaryOperator, right: &Expr) -> Option<Expr> {
    let left = parts_of(left)?;
    let right = parts_of(right)?;
    if left.len() != right.len() {
        return None;
    }
    let part = |at: usize, op: BinaryOperator| {
        compared(left[at], &op, right[at]).unwrap_or_else(|| binary(left[at].clone(), op, right[at].clone()))
    };
    let strictly = match op {
        Eq | NotEq => {
            let all_equal = (0..left.len()).map(|at| part(at, Eq)).reduce(|all, next| binary(all, And, next))?;
            return Some(negated_if(*op == NotEq, all_equal));
        }
        Lt | LtEq => Lt,
        Gt | GtEq => Gt,
        _ => return None,
    };
    // The first part that differs decides, so this is built from the last part on.
    let last = left.len().checked_sub(1)?;
    let mut rest = part(last, op.clone());
    for at in (0..last).rev() {
        rest = binary(part(at, strictly.clone()), Or, binary(part(at, Eq), And, rest));
    }
    Some(rest)
}

/// A long list becomes a balanced tree, as a chain would be too deep to plan.
fn any_of(mut tests: Vec<Expr>) -> Option<Expr> {
    if tests.len() <= 1 {
        return tests.pop();
    }
    let second_half = tests.split_off(tests.len() / 2);
    Some(binary(any_of(tests)?, Or, any_of(second_half)?))
}

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

fn negated_if(negated: bool, expr: Expr) -> Expr {
    if negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: Box::new(expr) } } else { expr }
}
