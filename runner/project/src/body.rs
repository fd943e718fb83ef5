//! A node's query and checks.

use std::ops::Range;
use std::sync::Arc;

use rowgate_constraints::TableName;
use rowgate_constraints::lexer::Lexicon;
use rowgate_constraints::problem::{Place, Problem, Result};

use crate::file::Derived;
use crate::{Declared, SourceFile};

/// A node's SQL, ready to run, and its checks in the order written.
#[derive(Debug, Clone)]
pub struct Body {
    pub file: SourceFile,
    /// The query within the file's text, without the comments around it or its semicolon.
    pub query: Range<usize>,
    pub checks: Vec<Declared>,
    /// Tables that its template named, which it waits for even if the query does not show them.
    pub named: Vec<TableName>,
    /// Whether the text only stands in for a query that is compiled later. It need not be SQL.
    pub is_provisional: bool,
}

impl Body {
    pub fn new(file: SourceFile, checks: Vec<Declared>, lexicon: Lexicon) -> Result<Self> {
        let mut statements = file.statements(lexicon)?.into_iter();
        let Some(query) = statements.next() else {
            return Err(Problem::new("this model has no query").at(file.place(0..0)));
        };
        if let Some(second) = statements.next() {
            let problem = Problem::new("a model is one query, but a second statement starts here");
            return Err(problem
                .help("move it to a model or a macro of its own")
                .at(file.place(second[0].span.clone())));
        }
        let query = query[0].span.start..query[query.len() - 1].span.end;
        Ok(Self {
            file,
            query,
            checks,
            named: Vec::new(),
            is_provisional: false,
        })
    }

    pub fn provisional(file: SourceFile, checks: Vec<Declared>) -> Self {
        Self {
            query: file.text.len() - file.text.trim_start().len()..file.text.len(),
            file,
            checks,
            named: Vec::new(),
            is_provisional: true,
        }
    }

    /// With other SQL around the query. An error in that SQL points to the query's start.
    pub fn wrapped(self, before: &str, after: &str) -> Self {
        let own = Arc::new(self.file);
        let mut whole = Derived::default();
        whole.write(before, &own, self.query.clone());
        whole.copy(&own, self.query.clone());
        whole.write(after, &own, self.query.clone());
        let file = whole.into_file(&own.path);
        Self {
            query: 0..file.text.len(),
            file,
            ..self
        }
    }

    pub fn query(&self) -> &str {
        &self.file.text[self.query.clone()]
    }

    /// The word at an offset into [`Self::query`], or the query's first line where none is known.
    pub fn place(&self, offset: Option<usize>) -> Place {
        let query = self.query();
        let Some(at) = offset
            .filter(|at| *at <= query.len())
            .map(|at| query.floor_char_boundary(at))
        else {
            return self.file.place(self.query.clone());
        };
        let length = query[at..]
            .find(|ch: char| !ch.is_alphanumeric() && !"_.\"".contains(ch))
            .unwrap_or(query.len() - at);
        self.file
            .place(self.query.start + at..self.query.start + at + length)
    }
}
