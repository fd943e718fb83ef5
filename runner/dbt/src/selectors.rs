//! `selectors.yml`, which gives names to selections.

use rowgate_constraints::problem::{Problems, Result};
use rowgate_project::{NamedSelections, Selection};

use crate::reader::Reader;
use crate::yaml::Yaml;

impl Reader<'_> {
    pub fn selections(&self, problems: &mut Problems) -> NamedSelections {
        let mut selections = NamedSelections::default();
        let path = self.package.root.join("selectors.yml");
        let Some(file) = path
            .is_file()
            .then(|| problems.note(Yaml::read(&path)))
            .flatten()
        else {
            return selections;
        };
        for selector in file.list("selectors", problems) {
            let (Some(name), Some(definition)) =
                (selector.raw_text("name"), selector.get("definition"))
            else {
                problems.push(selector.problem("a selector needs a `name` and a `definition`"));
                continue;
            };
            let default = selector.text("default", self.in_project_file, problems);
            if default.is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
                && selections.default.replace(name.clone()).is_some()
            {
                problems.push(selector.problem("only one selector can be the `default`"));
            }
            if let Some(selection) = problems.note(self.selection(definition)) {
                selections.by_name.insert(name, selection);
            }
        }
        selections
    }

    fn selection(&self, definition: &Yaml) -> Result<Selection> {
        if !definition.is_map() {
            return Ok(Selection::parse(
                &definition.rendered(self.in_project_file)?.to_string(),
            ));
        }
        let (union, intersection) = (definition.get("union"), definition.get("intersection"));
        let Some(parts) = union.or(intersection) else {
            return self.without_excluded(self.criterion(definition)?, [definition]);
        };
        // An item that holds only `exclude` takes from the whole list.
        let is_exclusion =
            |part: &&Yaml| part.get("exclude").is_some() && part.entries().count() == 1;
        let (exclusions, parts): (Vec<&Yaml>, Vec<&Yaml>) =
            parts.members().iter().partition(is_exclusion);
        let parts = parts
            .into_iter()
            .map(|part| self.selection(part))
            .collect::<Result<_>>()?;
        let whole = match union {
            Some(_) => Selection::Union(parts),
            None => Selection::Intersection(parts),
        };
        self.without_excluded(whole, exclusions)
    }

    fn without_excluded<'y>(
        &self,
        whole: Selection,
        owners: impl IntoIterator<Item = &'y Yaml>,
    ) -> Result<Selection> {
        let excluded = owners
            .into_iter()
            .filter_map(|owner| owner.get("exclude"))
            .flat_map(Yaml::members);
        let excluded = excluded
            .map(|part| self.selection(part))
            .collect::<Result<_>>()?;
        Ok(Selection::Without(
            Box::new(whole),
            Box::new(Selection::Union(excluded)),
        ))
    }

    /// From `{method: tag, value: x, children: true}`, or from `{tag: x}`.
    fn criterion(&self, definition: &Yaml) -> Result<Selection> {
        let (method, value) = match (definition.raw_text("method"), definition.get("value")) {
            (Some(method), Some(value)) => (method, value),
            _ => match Vec::from_iter(definition.entries())[..] {
                [(method, value)] => (method.to_owned(), value),
                _ => return Err(definition.problem("a selection needs a `method` and a `value`")),
            },
        };
        let is_on = |key: &str| definition.get(key).is_some_and(Yaml::is_set);
        let depth = |key: &str| definition.raw_text(key).unwrap_or_default();
        let mut text = format!("{method}:{}", value.rendered(self.in_project_file)?);
        if is_on("childrens_parents") {
            text.insert(0, '@');
        } else if is_on("parents") {
            text = format!("{}+{text}", depth("parents_depth"));
        }
        if is_on("children") {
            text = format!("{text}+{}", depth("children_depth"));
        }
        Ok(Selection::Criterion(text))
    }
}
