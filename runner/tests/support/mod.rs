//! A project in a temporary folder, and the real program run in it.

// Each test program uses a part of this.
#![allow(dead_code)]

pub mod random;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Sandbox {
    folder: tempfile::TempDir,
}

/// What a run of the program gave.
pub struct Ran {
    pub code: Option<i32>,
    /// Standard output and then standard error.
    pub text: String,
}

pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// A project with these models, each given by its path under `models` without `.sql`.
    pub fn with_models(models: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        for (name, text) in models {
            sandbox.model(name, text);
        }
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn model(&self, name: &str, text: &str) {
        self.write(&format!("models/{name}.sql"), text);
    }

    pub fn connect(&self) -> duckdb::Connection {
        duckdb::Connection::open(self.path("warehouse.duckdb")).unwrap()
    }

    pub fn execute(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }

    /// The query's rows, each as its values joined by `|`.
    pub fn rows(&self, query: &str) -> Vec<String> {
        let sql = format!(
            "SELECT concat_ws('|', UNPACK(coalesce(COLUMNS(*)::VARCHAR, 'NULL'))) FROM ({query})"
        );
        self.connect()
            .prepare(&sql)
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rowgate"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env("NO_COLOR", "1");
        command
    }

    pub fn rowgate(&self, arguments: &[&str]) -> Ran {
        let output = self.command(arguments).output().unwrap();
        Ran {
            code: output.status.code(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        }
    }

    /// The text report of a command that must end with `code`.
    #[track_caller]
    pub fn text(&self, arguments: &[&str], code: i32) -> String {
        let ran = self.rowgate(arguments);
        assert_eq!(
            ran.code,
            Some(code),
            "rowgate {arguments:?} said:\n{}",
            ran.text
        );
        ran.text
    }

    /// The JSON report of a command that must end with `code`.
    #[track_caller]
    pub fn json(&self, arguments: &[&str], code: i32) -> Value {
        let output = self
            .command(arguments)
            .args(["--format", "json"])
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(
            output.status.code(),
            Some(code),
            "rowgate {arguments:?} said:\n{text}"
        );
        serde_json::from_str(&text).unwrap()
    }
}

fn status(entry: &Value) -> &str {
    entry["status"].as_str().unwrap()
}

pub fn model_statuses(report: &Value) -> BTreeMap<&str, &str> {
    report["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(|model| (model["name"].as_str().unwrap(), status(model)))
        .collect()
}

pub fn checks(report: &Value) -> Vec<&Value> {
    report["models"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|model| model["checks"].as_array().unwrap())
        .collect()
}

pub fn check_statuses(report: &Value) -> Vec<&str> {
    checks(report).into_iter().map(status).collect()
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is not in:\n{text}");
    }
}
