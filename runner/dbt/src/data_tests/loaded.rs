//! A test, once it has been read.

use std::path::PathBuf;
use std::sync::Arc;

use rowgate_constraints::Rule;
use rowgate_constraints::problem::{Place, Problem};
use rowgate_project::data_test::{FailureTable, LateQuery};
use rowgate_project::node_config::NodeConfig;
use rowgate_project::template::{Effects, JinjaRelation};
use rowgate_project::{Body, Labels, Notes};

use crate::resource::Resource;

pub struct Test {
    pub name: String,
    pub place: Place,
    /// The file that declares it, from the project's folder.
    pub path: PathBuf,
    /// What it is listed under. A singular test has no such table.
    pub subject: Option<JinjaRelation>,
    /// Its query as far as parsing could render it, and the nodes that it reads.
    pub parsed: Body,
    /// Gives its failing rows.
    pub query: Arc<dyn LateQuery>,
    /// The column of those that says what is wrong, if they hold nothing private.
    pub message_column: Option<&'static str>,
    /// A constraint of the catalogue that fails exactly when the query has a row.
    pub constraint: Option<Rule>,
    pub node_config: NodeConfig,
    pub notes: Notes,
    pub labels: Labels,
    pub failure_table: Option<FailureTable>,
    /// Its entry in `graph`. A unit test has none.
    pub resource: Option<Resource>,
    /// What it refers to, its subject too.
    pub effects: Effects,
    /// An error that it will have when it runs.
    pub error: Option<Problem>,
}
