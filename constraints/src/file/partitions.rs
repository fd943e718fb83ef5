//! The columns that folders such as `day=1` add to the files in them.

use super::Options;
use super::text::Input;

const NULL_FOLDERS: [&str; 2] = ["NULL", "__HIVE_DEFAULT_PARTITION__"];

#[derive(Clone, Default)]
pub struct Partitions {
    pub names: Vec<String>,
}

impl Partitions {
    /// None at all unless every file has the same. A folder never takes the place of a column that the files hold.
    pub fn of(inputs: &[Input], options: &Options, is_in_files: impl Fn(&str) -> bool) -> Self {
        let names_of = |input: &Input| {
            let mut names: Vec<String> = folders(input).map(|(name, _)| name.to_owned()).collect();
            names.sort();
            names.dedup();
            names
        };
        let names = inputs.first().map(names_of).unwrap_or_default();
        let is_shared =
            options.has_partitions && inputs.iter().all(|input| names_of(input) == names);
        if is_shared && !names.iter().any(|name| is_in_files(name)) {
            Self { names }
        } else {
            Self::default()
        }
    }

    /// The file's value for each name, as DuckDB reads it.
    pub fn values(&self, input: &Input) -> Vec<Option<String>> {
        let value = |name: &String| {
            let (_, value) = folders(input).find(|(own, _)| own == name)?;
            let is_null = value.is_empty()
                || NULL_FOLDERS
                    .iter()
                    .any(|null| null.eq_ignore_ascii_case(value));
            (!is_null).then(|| {
                percent_encoding::percent_decode_str(value)
                    .decode_utf8_lossy()
                    .into_owned()
            })
        };
        self.names.iter().map(value).collect()
    }

    /// The reader's options that give these columns as text, and no others.
    pub fn options(&self) -> &'static str {
        if self.names.is_empty() {
            "hive_partitioning = false"
        } else {
            "hive_partitioning = true, hive_types_autocast = false"
        }
    }
}

fn folders(input: &Input) -> impl Iterator<Item = (&str, &str)> {
    let folders = input
        .name
        .rsplit_once('/')
        .map_or("", |(folders, _)| folders);
    let pairs = folders
        .split('/')
        .filter_map(|folder| folder.split_once('='));
    pairs.filter(|(name, value)| !name.is_empty() && !value.contains('='))
}
