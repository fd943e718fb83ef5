//! Turns a rule's operands into SQL, and asks the engine for their types.

use super::Rule;
use crate::analysis::{self, guarded_operand};
use crate::catalogue::Family;
use crate::grammar::fragment;
use crate::operands::ELEMENT;
use crate::path::{Path, Reached};
use crate::sql::Select;
use crate::{Column, Dialect, Error, Operands, Relation, nested};

impl Rule {
    /// `describe` is given what may follow `FROM`, and returns its one column. It is not called if
    /// the rule names only columns.
    pub fn operands<E: From<Error>>(
        &self,
        relation: &Relation,
        parent: Option<&Relation>,
        dialect: &dyn Dialect,
        mut describe: impl FnMut(&str) -> Result<Column, E>,
    ) -> Result<Operands, E> {
        let mut operands = Operands::default();
        let mut column_of = |name: &str, sql: &str, relation: &Relation| {
            let value = Select::from(relation.aliased(dialect)).list([format!("{sql} AS __value")]);
            Ok::<_, E>(Column {
                name: name.to_owned(),
                ..describe(&format!("({value})"))?
            })
        };

        let keep = self.keep.iter().flat_map(|keep| &keep.by);
        for name in self.args.columns.iter().chain(&self.per).chain(keep) {
            if !self.is_operand(name, relation) || operands.find(name).is_some() {
                continue;
            }
            let Reached { value, list } = read(name, relation, dialect)?;
            let Some(list) = list else {
                operands
                    .columns
                    .push(column_of(name, &value, relation)?.computed_by(value));
                continue;
            };
            self.allow_elements(name, &list, &operands)?;
            let values = dialect.map_list(&list, ELEMENT, &value);
            let column = column_of(name, &values, relation)?;
            let sql_type = nested::element_type(&column.sql_type).unwrap_or_default();
            let element = Column::new(name.clone(), sql_type, false);
            operands.elements.push(element.computed_by(value));
            operands.columns.push(column.computed_by(values));
            operands.list = Some(list);
        }

        if let Some(parent) = parent {
            operands.parent = self.parent_with_operands(parent, dialect, column_of)?;
        }
        Ok(operands)
    }

    /// The rule's other table with its operands as further columns, or `None` if it has no operand.
    fn parent_with_operands<E: From<Error>>(
        &self,
        parent: &Relation,
        dialect: &dyn Dialect,
        mut column_of: impl FnMut(&str, &str, &Relation) -> Result<Column, E>,
    ) -> Result<Option<Relation>, E> {
        let mut extended: Option<Relation> = None;
        // Both tables of a reconciliation have its groups.
        let groups = self.per.iter().filter(|_| self.args.table.is_some());
        for name in self.args.parent_columns.iter().chain(groups) {
            let parent = extended.as_ref().unwrap_or(parent);
            if !self.is_operand(name, parent) {
                continue;
            }
            let Reached { value: sql, list } = read(name, parent, dialect)?;
            if list.is_some() {
                let error = Error::new("a list's elements cannot be the other table's column");
                return Err(error.at(name).help("unnest them in a view").into());
            }
            let rows = Select::from(parent.aliased(dialect)).list([
                "*".to_owned(),
                format!("{sql} AS {}", dialect.identifier(name)),
            ]);
            let mut wider = Relation {
                from: format!("({rows})"),
                ..parent.clone()
            };
            wider.columns.push(column_of(name, &sql, parent)?);
            extended = Some(wider);
        }
        Ok(extended)
    }

    /// A column of exactly that name comes first.
    fn is_operand(&self, name: &String, relation: &Relation) -> bool {
        self.args.operands.contains(name) && relation.find(name).is_none()
    }

    fn allow_elements(&self, name: &str, list: &str, earlier: &Operands) -> Result<(), Error> {
        let message = if self.definition.family != Family::Row {
            format!(
                "`{}` judges rows together, so it cannot take a list's elements",
                self.definition.name
            )
        } else if earlier.list.as_ref().is_some_and(|other| other != list) {
            "a constraint can take the elements of only one list".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(message)
            .at(name)
            .help("unnest the list in a model, and check that"))
    }
}

fn read(text: &str, relation: &Relation, dialect: &dyn Dialect) -> Result<Reached, Error> {
    let lexicon = dialect.lexicon();
    let tokens = lexicon.code(text).unwrap_or_default();
    if let Some(path) = Path::parse(&tokens) {
        return path.resolve(relation, dialect);
    }
    // Such as `Bin Code` or `2024`, it may be a missing column's name without its quotes. As an
    // expression that could be a constant, for which a check would hold.
    let names = analysis::names(text, lexicon);
    if !names.iter().any(|name| relation.find(name).is_some()) {
        let missing = names.first().filter(|_| fragment::has_call(text));
        relation.column(missing.map_or(text, String::as_str))?;
    }
    if tokens
        .iter()
        .all(|token| token.name().is_some() && !token.is_any(KEYWORDS))
    {
        relation.column(text)?;
    }
    Ok(Reached {
        value: guarded_operand(&fragment::checked(text, lexicon)?, relation, dialect)?,
        list: None,
    })
}

/// An expression that is made of words alone has one of these.
const KEYWORDS: &[&str] = &["and", "case", "collate", "is", "not", "or"];
