//! The queries that compare a batch, as `__new`, with the current versions, as `__old`.

use chrono::Utc;
use rowgate_constraints::{Column, Dialect, Relation, Select};
use rowgate_project::snapshot::{HardDeletes, Snapshot, Strategy};

const OLD: &str = "__old";
const NEW: &str = "__new";

pub struct Queries<'a> {
    pub dialect: &'a dyn Dialect,
    pub snapshot: &'a Snapshot,
    pub key: &'a [String],
    pub batch: &'a Relation,
    /// SQL for the time of this load.
    pub now: String,
    /// The type of the versions' times.
    pub time_type: String,
    /// Whether each row is to get a new version, whatever its values.
    pub all_have_changed: bool,
}

/// SQL for the present time, as a timestamp with no zone.
pub fn now(snapshot: &Snapshot, dialect: &dyn Dialect) -> String {
    let utc = Utc::now().format("%Y-%m-%d %H:%M:%S%.6f");
    if snapshot.in_session_zone {
        format!(
            "CAST(CAST('{utc}+00:00' AS {}) AS TIMESTAMP)",
            dialect.instant_type()
        )
    } else {
        format!("CAST('{utc}' AS TIMESTAMP)")
    }
}

impl Queries<'_> {
    /// Each row of the batch as its key's first version.
    pub fn first_versions(&self) -> Select {
        let start = self.start();
        let id: Vec<String> = self.key.iter().map(|part| self.column(NEW, part)).collect();
        let id = self.digest(id.iter().chain([&start]));
        Select::from(format!("{} AS {NEW}", self.batch.from))
            .list(self.data(NEW))
            .list(self.own_columns(&id, &start, false))
    }

    /// The batch's rows that are new versions. `current` is what may follow `FROM`.
    pub fn new_versions(&self, current: &str) -> Select {
        let is_new_key = format!("{} IS NULL", self.column(OLD, &self.key[0]));
        self.first_versions()
            .join("LEFT", &format!("{current} AS {OLD}"), &self.same_key())
            .filter(format!("{is_new_key} OR {}", self.has_changed()))
    }

    /// The current versions that end, as they are, with `__end` and `__is_gone`.
    pub fn ending(&self, current: &str) -> Select {
        let is_gone = format!("{} IS NULL", self.column(NEW, &self.key[0]));
        let ends_if_gone = match self.snapshot.hard_deletes {
            HardDeletes::Ignore => "false".to_owned(),
            HardDeletes::Invalidate => "true".to_owned(),
            HardDeletes::NewRecord => format!("{} IS NOT TRUE", self.is_deleted()),
        };
        let (now, start) = (self.as_time(&self.now), self.as_time(&self.start()));
        let join = match self.snapshot.hard_deletes {
            HardDeletes::Ignore => "INNER",
            _ => "LEFT",
        };
        Select::from(format!("{current} AS {OLD}"))
            .join(
                join,
                &format!("{} AS {NEW}", self.batch.from),
                &self.same_key(),
            )
            .filter(format!(
                "CASE WHEN {is_gone} THEN {ends_if_gone} ELSE {} END",
                self.has_changed()
            ))
            .list([
                format!("{OLD}.*"),
                format!("CASE WHEN {is_gone} THEN {now} ELSE {start} END AS __end"),
                format!("{is_gone} AS __is_gone"),
            ])
    }

    /// The rows of [`Self::ending`], which are in the table `ending`, once they have ended.
    pub fn ended(&self, ending: &str) -> Select {
        let versions = self.snapshot.versions();
        let own_columns = versions.own_columns.iter().map(|name| {
            if *name == versions.valid_to {
                format!("__end AS {}", self.dialect.identifier(name))
            } else {
                self.column(OLD, name)
            }
        });
        Select::from(format!("{ending} AS {OLD}"))
            .list(self.data(OLD))
            .list(own_columns)
    }

    /// A version that marks each gone key among those rows as deleted.
    pub fn deletions(&self, ending: &str) -> Select {
        let earlier_id = self.column(OLD, &self.snapshot.columns.scd_id);
        let id = self.digest([&earlier_id, &self.now].into_iter());
        Select::from(format!("{ending} AS {OLD}"))
            .filter("__is_gone")
            .list(self.data(OLD))
            .list(self.own_columns(&id, &self.now, true))
    }

    /// The snapshot's own columns, for a version that is current.
    fn own_columns(&self, id: &str, start: &str, is_deleted: bool) -> Vec<String> {
        let start = self.as_time(start);
        let end = self.as_time(self.snapshot.valid_to_current.as_deref().unwrap_or("NULL"));
        let mark = if is_deleted { "'True'" } else { "'False'" };
        let names = self.snapshot.versions().own_columns;
        std::iter::zip([id, &start, &start, &end, mark], names)
            .map(|(value, name)| format!("{value} AS {}", self.dialect.identifier(&name)))
            .collect()
    }

    fn has_changed(&self) -> String {
        let Self { batch, dialect, .. } = *self;
        let is_new_version = match &self.snapshot.strategy {
            _ if self.all_have_changed => "true".to_owned(),
            Strategy::Timestamp => {
                let since = self.column(OLD, &self.snapshot.columns.valid_from);
                format!("{since} < {}", self.as_time(&self.start()))
            }
            Strategy::AnyColumn => differ(batch.columns.iter(), dialect),
            Strategy::Columns(names) => {
                differ(names.iter().filter_map(|name| batch.find(name)), dialect)
            }
        };
        match self.snapshot.hard_deletes {
            HardDeletes::NewRecord => format!("({is_new_version} OR {})", self.is_deleted()),
            _ => is_new_version,
        }
    }

    fn is_deleted(&self) -> String {
        format!(
            "({} = 'True')",
            self.column(OLD, &self.snapshot.columns.is_deleted)
        )
    }

    /// When the version in the batch's row began.
    fn start(&self) -> String {
        match &self.snapshot.updated_at {
            Some(name) => self.column(NEW, name),
            None => self.now.clone(),
        }
    }

    fn same_key(&self) -> String {
        let same =
            |part: &String| format!("{} = {}", self.column(OLD, part), self.column(NEW, part));
        self.key.iter().map(same).collect::<Vec<_>>().join(" AND ")
    }

    /// A version's id. It is made as dbt makes it, so that either tool can continue the other's table.
    fn digest<'s>(&self, values: impl Iterator<Item = &'s String>) -> String {
        let text_type = self.dialect.text_type();
        let texts: Vec<String> = values
            .map(|value| format!("coalesce(CAST({value} AS {text_type}), '')"))
            .collect();
        format!("md5(concat_ws('|', {}))", texts.join(", "))
    }

    fn as_time(&self, value: &str) -> String {
        format!("CAST({value} AS {})", self.time_type)
    }

    fn data(&self, side: &str) -> Vec<String> {
        let columns = self.batch.columns.iter();
        columns
            .map(|column| self.column(side, &column.name))
            .collect()
    }

    fn column(&self, side: &str, name: &str) -> String {
        format!("{side}.{}", self.dialect.identifier(name))
    }
}

/// The condition that the current version `__old` gives way to the batch's row `__new` of the same
/// key, or equals it. `None` if every row does.
pub fn takes_its_place(
    snapshot: &Snapshot,
    batch: &Relation,
    dialect: &dyn Dialect,
) -> Option<String> {
    let is_new_version = match (&snapshot.strategy, &snapshot.updated_at) {
        (Strategy::Timestamp, Some(time)) => {
            format!("{OLD}.{0} < {NEW}.{0}", dialect.identifier(time))
        }
        (Strategy::Columns(names), _) => {
            differ(names.iter().filter_map(|name| batch.find(name)), dialect)
        }
        _ => return None,
    };
    Some(format!(
        "({is_new_version} OR NOT {})",
        differ(batch.columns.iter(), dialect)
    ))
}

/// A change of case is a change, even under a collation.
fn differ<'c>(columns: impl Iterator<Item = &'c Column>, dialect: &dyn Dialect) -> String {
    let differs = |column: &Column| {
        let [old, new] = [OLD, NEW].map(|side| dialect.exact_form(&column.stored(side, dialect)));
        format!("{old} IS DISTINCT FROM {new}")
    };
    format!(
        "({})",
        columns.map(differs).collect::<Vec<_>>().join(" OR ")
    )
}
