//! Reads an expression's facts from its syntax tree.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgOperator,
    FunctionArguments, Ident, LambdaFunction, Query, Select, SelectItem, SetExpr, TableFactor,
    Visit, Visitor, visit_expressions,
};
use sqlparser::dialect::{Dialect, DuckDbDialect, SparkSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token as ParserToken;

use super::facts::{BareName, Facts, Ordering, Scope, orders_arguments, passes_text_on};
use crate::lexer::{Lexicon, Token, TokenKind, offset_of};

// Trees are built, walked and dropped by recursion, so these two keep them shallow enough for a
// thread's stack.
const MAX_NESTING: usize = 20;
const MAX_WORDS_AND_SYMBOLS: usize = 300;

/// `None` if the expression is too large, or has syntax that the parser does not know.
pub fn facts(
    sql: &str,
    code: &[Token],
    lexicon: Lexicon,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Option<Facts> {
    let words_and_symbols = code.iter().filter(|token| {
        matches!(token.kind, TokenKind::Word | TokenKind::Symbol) && !token.is(",")
    });
    if words_and_symbols.count() > MAX_WORDS_AND_SYMBOLS {
        return None;
    }
    // A lone carriage return ends a comment too. The swap keeps every offset.
    let sql = &sql.replace('\r', "\n");
    let dialect: &dyn Dialect = if lexicon.backslash_escapes {
        &SparkSqlDialect {}
    } else {
        &DuckDbDialect {}
    };
    let mut parser = Parser::new(dialect)
        .with_recursion_limit(MAX_NESTING)
        .try_with_sql(sql)
        .ok()?;
    let tree = parser.parse_expr().ok()?;
    if parser.peek_token().token != ParserToken::EOF {
        return None;
    }
    let mut walker = Walker {
        sql,
        code,
        is_wanted,
        frames: Vec::new(),
        facts: Facts::default(),
    };
    tree.visit(&mut walker)
        .is_continue()
        .then_some(walker.facts)
}

/// A subquery or a lambda that the walk is inside.
struct Frame {
    /// `None` if it reads no table of its own.
    scope: Option<Scope>,
    /// A subquery's column aliases, or a lambda's parameters.
    declared: Vec<String>,
}

struct Walker<'a> {
    sql: &'a str,
    code: &'a [Token<'a>],
    is_wanted: &'a dyn Fn(&str) -> bool,
    frames: Vec<Frame>,
    facts: Facts,
}

impl Walker<'_> {
    /// Breaks off if the parser and the lexer disagree on where the name is.
    fn note_bare_name(&mut self, name: &Ident) -> ControlFlow<()> {
        let mut declared = self.frames.iter().flat_map(|frame| &frame.declared);
        if !(self.is_wanted)(&name.value)
            || declared.any(|known| known.eq_ignore_ascii_case(&name.value))
        {
            return ControlFlow::Continue(());
        }
        let offset = offset_of(self.sql, name.span.start);
        let Some(token) = self.code.iter().find(|token| token.span.start == offset) else {
            return ControlFlow::Break(());
        };
        let scope = self
            .frames
            .iter()
            .rev()
            .find_map(|frame| frame.scope.clone())
            .unwrap_or(Scope::Row);
        self.facts.bare_names.push(BareName {
            name: name.value.clone(),
            span: token.span.clone(),
            scope,
        });
        ControlFlow::Continue(())
    }

    /// In a chain such as `t.items[1].user`, the tree has each part as a name of its own.
    fn is_in_chain(&self, name: &Ident) -> bool {
        let offset = offset_of(self.sql, name.span.start);
        let at = self.code.partition_point(|token| token.span.start < offset);
        let is_dot = |token: Option<&Token>| token.is_some_and(|token| token.is("."));
        is_dot(self.code[..at].last()) || is_dot(self.code.get(at + 1))
    }

    fn note_ordering(&mut self, left: &Expr, right: &Expr) {
        self.facts.orderings.push(Ordering {
            left: sources(left),
            right: sources(right),
        });
    }

    fn enter_function(&mut self, function: &Function) -> ControlFlow<()> {
        if orders_arguments(&function.name.to_string()) {
            let arguments = arguments(function);
            for (at, left) in arguments.iter().enumerate() {
                let right = arguments[at + 1..]
                    .iter()
                    .flat_map(|argument| sources(argument))
                    .collect();
                self.facts.orderings.push(Ordering {
                    left: sources(left),
                    right,
                });
            }
        }
        // DuckDB reads `name.lower()` as `lower(name)`.
        if let [receiver, _] = function.name.0.as_slice()
            && let Some(receiver) = receiver.as_ident()
        {
            self.note_bare_name(receiver)?;
        }
        // The parser takes the comparison in `if(name = 'x', …)` for a named argument.
        if let FunctionArguments::List(list) = &function.args {
            for argument in &list.args {
                if let FunctionArg::Named {
                    name,
                    operator: FunctionArgOperator::Equals,
                    ..
                } = argument
                {
                    self.note_bare_name(name)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn enter_lambda(&mut self, lambda: &LambdaFunction) -> ControlFlow<()> {
        // The parser takes the JSON lookup `name -> 'key'` for a lambda, but its body has no use
        // for the name.
        if let [only] = &*lambda.params
            && !mentions(&lambda.body, &only.name)
        {
            self.note_bare_name(&only.name)?;
        }
        let declared = lambda
            .params
            .iter()
            .map(|parameter| parameter.name.value.clone())
            .collect();
        self.frames.push(Frame {
            scope: None,
            declared,
        });
        ControlFlow::Continue(())
    }
}

impl Visitor for Walker<'_> {
    type Break = ();

    /// A query's `ORDER BY` is outside its `SELECT` in the tree, but sees the same tables.
    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        self.frames.push(match &*query.body {
            SetExpr::Select(select) => frame_of(select),
            _ => Frame {
                scope: None,
                declared: Vec::new(),
            },
        });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.frames.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        self.frames.push(frame_of(select));
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &Select) -> ControlFlow<()> {
        self.frames.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        match expr {
            Expr::Identifier(name) if (self.is_wanted)(&name.value) && !self.is_in_chain(name) => {
                self.note_bare_name(name)?
            }
            Expr::Function(function) => self.enter_function(function)?,
            Expr::Lambda(lambda) => self.enter_lambda(lambda)?,
            Expr::BinaryOp { left, op, right }
            | Expr::AnyOp {
                left,
                compare_op: op,
                right,
                ..
            }
            | Expr::AllOp {
                left,
                compare_op: op,
                right,
            } if is_ordering(op) => {
                self.note_ordering(left, right);
            }
            Expr::Between {
                expr, low, high, ..
            } => {
                self.note_ordering(expr, low);
                self.note_ordering(expr, high);
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        if matches!(expr, Expr::Lambda(_)) {
            self.frames.pop();
        }
        ControlFlow::Continue(())
    }
}

fn is_ordering(operator: &BinaryOperator) -> bool {
    matches!(
        operator,
        BinaryOperator::Lt | BinaryOperator::LtEq | BinaryOperator::Gt | BinaryOperator::GtEq
    )
}

fn frame_of(select: &Select) -> Frame {
    let scope = match select.from.as_slice() {
        [] => None,
        [only] if only.joins.is_empty() => {
            Some(qualifier(&only.relation).map_or(Scope::Tables, Scope::Table))
        }
        _ => Some(Scope::Tables),
    };
    let new_name = |item: &SelectItem| match item {
        SelectItem::ExprWithAlias { expr, alias } if !mentions(expr, alias) => {
            Some(alias.value.clone())
        }
        _ => None,
    };
    Frame {
        scope,
        declared: select.projection.iter().filter_map(new_name).collect(),
    }
}

/// The name that qualifies the table's columns, if it is written in the query.
fn qualifier(table: &TableFactor) -> Option<String> {
    let name = match table {
        TableFactor::Table {
            alias: Some(alias), ..
        }
        | TableFactor::Derived {
            alias: Some(alias), ..
        } => &alias.name,
        TableFactor::Table {
            name, args: None, ..
        } => name.0.last()?.as_ident()?,
        _ => return None,
    };
    let is_file = name.quote_style == Some('\'') || name.value.contains('.');
    (!is_file).then(|| name.to_string())
}

fn mentions(expr: &Expr, name: &Ident) -> bool {
    let is_name = |other: &Ident| other.value.eq_ignore_ascii_case(&name.value);
    let found = visit_expressions(expr, |part| {
        let first = match part {
            Expr::Identifier(only) => Some(only),
            Expr::CompoundIdentifier(parts) => parts.first(),
            Expr::Function(function) => function.name.0.first().and_then(|part| part.as_ident()),
            _ => None,
        };
        if first.is_some_and(is_name) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    found.is_break()
}

fn arguments(function: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &function.args else {
        return Vec::new();
    };
    let mut arguments = Vec::new();
    for argument in &list.args {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
            arguments.push(expr);
        }
    }
    arguments
}

/// The columns whose values become the expression's with no change of type.
fn sources(expr: &Expr) -> Vec<String> {
    match expr {
        Expr::Identifier(name) => vec![name.value.clone()],
        Expr::CompoundIdentifier(parts) => parts
            .last()
            .map(|name| name.value.clone())
            .into_iter()
            .collect(),
        Expr::Nested(inner) | Expr::Trim { expr: inner, .. } => sources(inner),
        Expr::Tuple(parts) => parts.iter().flat_map(sources).collect(),
        Expr::Array(array) => array.elem.iter().flat_map(sources).collect(),
        Expr::Case {
            conditions,
            else_result,
            ..
        } => conditions
            .iter()
            .map(|branch| &branch.result)
            .chain(else_result.as_deref())
            .flat_map(sources)
            .collect(),
        Expr::Function(function) if passes_text_on(&function.name.to_string()) => {
            arguments(function).into_iter().flat_map(sources).collect()
        }
        Expr::Subquery(query) => {
            let SetExpr::Select(select) = &*query.body else {
                return Vec::new();
            };
            match select.projection.first() {
                Some(SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) => {
                    sources(expr)
                }
                _ => Vec::new(),
            }
        }
        _ => Vec::new(),
    }
}
