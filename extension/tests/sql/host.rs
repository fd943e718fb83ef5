//! A database with the extension in it.

use rowgate_constraints::Dialect;
use rowgate_constraints::dialect::DuckDb;
use rowgate_extension::Database;

pub struct Host {
    connection: duckdb::Connection,
    pub database: Database,
    pub folder: tempfile::TempDir,
}

impl Host {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = [(
            "temp_directory".to_owned(),
            folder.path().join("spill").display().to_string(),
        )];
        let database = Database::open(":memory:", &settings).unwrap();
        rowgate_extension::register_table_functions(&database.connect().unwrap()).unwrap();
        #[allow(unsafe_code)]
        // SAFETY: the database is open, and a connection keeps it so.
        let connection = unsafe { duckdb::Connection::open_from_raw(database.raw()) }.unwrap();
        Self {
            connection,
            database,
            folder,
        }
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.connection
            .execute_batch(sql)
            .unwrap_or_else(|error| panic!("{sql}: {error}"));
    }

    /// The query's rows, each as its values joined by `|`.
    pub fn try_rows(&self, query: &str) -> Result<Vec<String>, String> {
        let sql = format!(
            "SELECT concat_ws('|', UNPACK(coalesce(COLUMNS(*)::VARCHAR, 'NULL'))) FROM ({query})"
        );
        let rows = || {
            self.connection
                .prepare(&sql)?
                .query_map([], |row| row.get(0))?
                .collect::<duckdb::Result<_>>()
        };
        rows().map_err(|error| error.to_string())
    }

    #[track_caller]
    pub fn rows(&self, query: &str) -> Vec<String> {
        self.try_rows(query)
            .unwrap_or_else(|error| panic!("{query}: {error}"))
    }

    /// `passed|violations` for the rule on the table `t`.
    pub fn verdict(&self, rule: &str) -> Result<String, String> {
        Ok(self
            .try_rows(&format!(
                "SELECT passed, violations FROM rowgate.validate('t', [{}])",
                DuckDb.string(rule)
            ))?
            .remove(0))
    }

    /// Asserts that the rule counts, and lists, as many rows of `t` as the plain query says.
    #[track_caller]
    pub fn assert_violations(&self, rule: &str, plain: &str, setting: Setting) {
        let expected = self.rows(plain);
        let quoted = DuckDb.string(rule);
        let counted = self.rows_under(
            setting,
            &format!("SELECT violations FROM rowgate.validate('t', [{quoted}])"),
        );
        assert_eq!(counted, expected, "{rule} under {setting:?}");
        if setting == Setting::Threads(1) {
            assert_eq!(
                self.rows(&format!(
                    "SELECT count(*) FROM rowgate.violations('t', {quoted})"
                )),
                expected,
                "listing {rule}"
            );
        }
    }

    #[track_caller]
    pub fn rows_under(&self, setting: Setting, query: &str) -> Vec<String> {
        self.execute(&match setting {
            Setting::Threads(threads) => format!("SET threads = {threads}"),
            Setting::Spilling => "SET threads = 2; SET memory_limit = '14MB'".to_owned(),
        });
        let rows = self.rows(query);
        self.execute("SET memory_limit = '4GB'; SET threads = 2");
        rows
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Threads(u8),
    /// With room for one block of keys.
    Spilling,
}

pub const SETTINGS: [Setting; 3] = [Setting::Threads(1), Setting::Threads(4), Setting::Spilling];
