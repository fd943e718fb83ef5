//! Turns a rule's operands into SQL, and asks the engine for their types.

use super::Rule;
use crate::analysis::guarded_operand;
use crate::catalogue::Family;
use crate::grammar::fragment;
use crate::operands::ELEMENT;
use crate::path::Path;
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
            let Operand { sql, has_elements } = Operand::read(name, relation, dialect)?;
            let column = column_of(name, &sql, relation)?;
            if has_elements {
                self.allow_elements(name, &operands)?;
                let sql_type = nested::element_type(&column.sql_type).unwrap_or_default();
                let element = Column::new(name.clone(), sql_type, false);
                operands.element = Some(element.computed_by(ELEMENT.to_owned()));
            }
            operands.columns.push(column.computed_by(sql));
        }

        for name in &self.args.parent_columns {
            let Some(parent) = operands.parent.as_ref().or(parent) else {
                break;
            };
            if !self.is_operand(name, parent) {
                continue;
            }
            let Operand { sql, has_elements } = Operand::read(name, parent, dialect)?;
            if has_elements {
                let error = Error::new("a list's elements cannot be the other table's column");
                return Err(error.at(name).help("unnest them in a view").into());
            }
            let rows = Select::from(parent.aliased(dialect)).list([
                "*".to_owned(),
                format!("{sql} AS {}", dialect.identifier(name)),
            ]);
            let mut extended = Relation {
                from: format!("({rows})"),
                ..parent.clone()
            };
            extended.columns.push(column_of(name, &sql, parent)?);
            operands.parent = Some(extended);
        }
        Ok(operands)
    }

    /// A column of exactly that name comes first.
    fn is_operand(&self, name: &String, relation: &Relation) -> bool {
        self.args.operands.contains(name) && relation.find(name).is_none()
    }

    fn allow_elements(&self, name: &str, earlier: &Operands) -> Result<(), Error> {
        let message = if self.definition.family != Family::Row {
            format!(
                "`{}` judges rows together, so it cannot take a list's elements",
                self.definition.name
            )
        } else if earlier.element.is_some() {
            "only one of a constraint's columns may be a list's elements".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(message)
            .at(name)
            .help("unnest the list in a model, and check that"))
    }
}

struct Operand {
    sql: String,
    has_elements: bool,
}

impl Operand {
    fn read(text: &str, relation: &Relation, dialect: &dyn Dialect) -> Result<Self, Error> {
        let lexicon = dialect.lexicon();
        let tokens = lexicon.code(text).unwrap_or_default();
        if let Some(path) = Path::parse(&tokens) {
            return Ok(Self {
                sql: path.sql(relation, dialect)?,
                has_elements: path.has_elements(),
            });
        }
        // Such as `Bin Code` or `2024`: a column's name without its quotes. As an expression it
        // could be a constant, for which a check would hold.
        let names = crate::analysis::names(text, lexicon);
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
        Ok(Self {
            sql: guarded_operand(&fragment::checked(text, lexicon)?, relation, dialect)?,
            has_elements: false,
        })
    }
}

/// An expression that is made of words alone has one of these.
const KEYWORDS: &[&str] = &["and", "case", "collate", "is", "not", "or"];
