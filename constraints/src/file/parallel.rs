//! Shares the reading of files, and of the parts of large ones, among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Options;
use super::text::{Input, WHOLE_FILE};
use crate::Result;

/// The result of `work` for each item, in the items' order.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns
            .map_while(|index| Some((index, work(items.get(index)?))))
            .collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let start = |_| {
            std::thread::Builder::new()
                .spawn_scoped(scope, take_turns)
                .ok()
        };
        let others: Vec<_> = (1..threads.min(items.len())).filter_map(start).collect();
        let mut results = take_turns();
        for other in others {
            results.extend(
                other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// For each file, the surveys of its parts. `survey` gets the file's index.
///
/// A part starts at a line, which may be inside a record. The part before it then ends in the middle of one, which is an
/// error. So after any error the file is read again as a whole, which also gives a true error its line.
pub fn survey_parts<R: Send>(
    inputs: &[Input],
    options: &Options,
    survey: impl Fn(usize, Range<u64>) -> Result<R> + Sync,
) -> Result<Vec<Vec<R>>> {
    let mut parts = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let ranges = input
            .parts(options.encoding)
            .map_err(|error| input.error(error))?;
        parts.extend(ranges.into_iter().map(|range| (index, range)));
    }
    let surveys = map(&parts, options.threads, |(index, range)| {
        survey(*index, range.clone())
    });
    let mut by_file: Vec<Vec<Result<R>>> = inputs.iter().map(|_| Vec::new()).collect();
    for ((index, _), survey) in parts.iter().zip(surveys) {
        by_file[*index].push(survey);
    }
    let settle = |(index, surveys): (usize, Vec<Result<R>>)| {
        if surveys.len() > 1 && surveys.iter().any(Result::is_err) {
            return Ok(vec![survey(index, WHOLE_FILE)?]);
        }
        surveys.into_iter().collect()
    };
    by_file.into_iter().enumerate().map(settle).collect()
}
