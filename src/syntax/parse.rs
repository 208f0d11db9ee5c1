//! Parses users' SQL within limits, and with `IS DISTINCT FROM` binding as the standard says and the operators for JSON most tightly.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value, ValueWithSpan, VisitMut,
    VisitorMut,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::{Error, Result};

/// A flat chain of operators is a tree as deep as it is long, and planners recurse into it.
const MAX_DEPTH: usize = 500;
const MAX_OPERATORS: usize = 20_000;

const DISTINCT: &str = "IS DISTINCT FROM";
const NOT_DISTINCT: &str = "IS NOT DISTINCT FROM";

const JSON_OPERATORS: [(Token, BinaryOperator); 2] =
    [(Token::Arrow, BinaryOperator::Arrow), (Token::LongArrow, BinaryOperator::LongArrow)];

fn too_deep() -> Error {
    Error::sql("the SQL is nested too deeply, or chains too many operators")
        .with_help("simplify it; a long chain of ORs is better written with IN (…)")
}

fn is_keyword(token: &TokenWithSpan, keyword: Keyword) -> bool {
    matches!(&token.token, Token::Word(word) if word.keyword == keyword)
}

/// The tokens, without white space and comments.
pub fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = Vec::new();
    let all = Tokenizer::new(&GenericDialect, text).tokenize_with_location().map_err(|e| Error::sql(e.to_string()))?;
    for mut token in all.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_))) {
        // The parser would read `a IS DISTINCT FROM b OR c` as `a IS DISTINCT FROM (b OR c)`. As an operator it does not.
        let forms = [
            (DISTINCT, &[Keyword::IS, Keyword::DISTINCT][..]),
            (NOT_DISTINCT, &[Keyword::IS, Keyword::NOT, Keyword::DISTINCT]),
        ];
        for (name, words) in forms {
            let follows = tokens.len() >= words.len()
                && tokens[tokens.len() - words.len()..].iter().zip(words).all(|(token, word)| is_keyword(token, *word));
            if follows && is_keyword(&token, Keyword::FROM) {
                tokens.truncate(tokens.len() - words.len());
                token.token = Token::CustomBinaryOperator(name.to_owned());
            }
        }
        tokens.push(token);
    }
    let chains = |token: &&TokenWithSpan| match &token.token {
        Token::Word(word) => word.keyword != Keyword::NoKeyword,
        Token::Comma | Token::Number(..) | Token::SingleQuotedString(_) | Token::Period => false,
        Token::LParen | Token::RParen => false,
        _ => true,
    };
    let sets = [Keyword::UNION, Keyword::EXCEPT, Keyword::INTERSECT, Keyword::JOIN];
    let joins = tokens.iter().filter(|token| sets.iter().any(|word| is_keyword(token, *word))).count();
    if joins > MAX_DEPTH || tokens.iter().filter(chains).count() > MAX_OPERATORS {
        return Err(too_deep());
    }
    Ok(tokens)
}

/// The parser would read `a ->> 'b' = c` as `a ->> ('b' = c)`. So it gets `a * ->> * 'b' = c`, with a placeholder in the middle.
fn with_json_operators_marked(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut marked = Vec::new();
    for token in tokens {
        if JSON_OPERATORS.iter().any(|(operator, _)| token.token == *operator) {
            let parts = [Token::Mul, Token::Placeholder(token.token.to_string()), Token::Mul];
            marked.extend(parts.map(|part| TokenWithSpan::new(part, token.span)));
        } else {
            marked.push(token);
        }
    }
    marked
}

/// The left side and the operator, if the expression is the first two thirds of such a marked operation.
fn marked_json_operation(expr: &Expr) -> Option<(Expr, BinaryOperator)> {
    let Expr::BinaryOp { left, right, .. } = expr else { return None };
    let Expr::Value(ValueWithSpan { value: Value::Placeholder(mark), .. }) = right.as_ref() else { return None };
    let (_, operator) = JSON_OPERATORS.into_iter().find(|(token, _)| token.to_string() == *mark)?;
    Some((Expr::clone(left), operator))
}

/// Parses exactly one thing. `what` names it in the error.
pub fn parse_one<T: VisitMut>(
    tokens: Vec<TokenWithSpan>,
    what: &str,
    parse: impl FnOnce(&mut Parser<'_>) -> Result<T, ParserError>,
) -> Result<T> {
    let mut parser = Parser::new(&GenericDialect).with_tokens_with_locations(with_json_operators_marked(tokens));
    let mut parsed = parse(&mut parser).map_err(|error| match error {
        ParserError::RecursionLimitExceeded => too_deep(),
        ParserError::ParserError(text) | ParserError::TokenizerError(text) => {
            Error::sql(format!("this is not {what}: {text}"))
        }
    })?;
    while parser.consume_token(&Token::SemiColon) {}
    let next = parser.peek_token();
    if next.token != Token::EOF {
        return Err(Error::sql(format!("this is more than {what}: found `{}`{}", next.token, next.span.start)));
    }
    match parsed.visit(&mut Standardize { depth: 0 }) {
        ControlFlow::Break(()) => Err(too_deep()),
        ControlFlow::Continue(()) => Ok(parsed),
    }
}

/// In `last_value(nullif(a, 0) IGNORE NULLS)` the parser gives those two words to `nullif`, where they would be dropped.
fn take_back_null_treatment(call: &mut Function) {
    let FunctionArguments::List(list) = &mut call.args else { return };
    let Some(FunctionArg::Unnamed(FunctionArgExpr::Expr(last))) = list.args.last_mut() else { return };
    let mut end = last;
    while let Expr::BinaryOp { right: inner, .. } | Expr::UnaryOp { expr: inner, .. } = end {
        end = inner;
    }
    if let Expr::Function(inner) = end
        && inner.over.is_none()
    {
        call.null_treatment = call.null_treatment.or(inner.null_treatment.take());
    }
}

/// Spells every null-safe comparison and each operation on JSON the standard way, in parentheses.
struct Standardize {
    depth: usize,
}

impl VisitorMut for Standardize {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let Expr::Function(call) = expr {
            take_back_null_treatment(call);
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        self.depth -= 1;
        if let Expr::BinaryOp { left, right, .. } = expr
            && let Some((mut before, op)) = marked_json_operation(left)
        {
            // In `'x' || doc ->> 'a'` it is about `doc` alone.
            let document = match &mut before {
                Expr::BinaryOp { right, .. } => right.as_mut(),
                whole => whole,
            };
            *document =
                Expr::Nested(Box::new(Expr::BinaryOp { left: Box::new(document.clone()), op, right: right.clone() }));
            *expr = before;
        } else if let Expr::BinaryOp { left, op, right } = expr {
            let comparison = match op {
                BinaryOperator::Custom(name) if name == DISTINCT => Expr::IsDistinctFrom,
                BinaryOperator::Custom(name) if name == NOT_DISTINCT => Expr::IsNotDistinctFrom,
                BinaryOperator::Spaceship => Expr::IsNotDistinctFrom,
                _ => return ControlFlow::Continue(()),
            };
            *expr = Expr::Nested(Box::new(comparison(left.clone(), right.clone())));
        }
        ControlFlow::Continue(())
    }
}
