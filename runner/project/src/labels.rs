//! What selectors know a node, a test or a source by.

#[derive(Debug, Clone, Default)]
pub struct Labels {
    /// Unique in the project. In a dbt project it is the `unique_id`.
    pub id: String,
    /// Its package, its folders and its name. Empty outside a dbt project.
    pub fqn: Vec<String>,
    /// Each method and value that selects it, such as `package` and `shop`.
    pub properties: Vec<(String, String)>,
}

impl Labels {
    pub fn add(&mut self, method: &str, value: impl ToString) {
        self.properties.push((method.to_owned(), value.to_string()));
    }

    pub fn values<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a str> {
        let own = self.properties.iter().filter(move |(own, _)| own == method);
        own.map(|(_, value)| value.as_str())
    }
}

/// Something that selectors can start from, but that no run builds, such as a source.
#[derive(Debug, Clone, Default)]
pub struct Landmark {
    pub labels: Labels,
    /// The nodes that it reads.
    pub parents: Vec<usize>,
    /// The nodes that read it.
    pub children: Vec<usize>,
}
