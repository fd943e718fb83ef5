//! Shares the reading of files, and of the parts of large ones, among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::text::{Input, WHOLE_FILE};
use super::{Extent, Options};
use crate::Result;

/// A sample is this much of all files together, but no less than the minimum of each.
const SAMPLE_BYTES: usize = 1 << 20;
const MIN_SAMPLE_BYTES: usize = 32 << 10;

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

/// For each file, the surveys of its parts, or that of its sample. `survey` gets the file's index, a range, and after
/// how many bytes it is to stop. `starts_record` gets the file's index and some text that starts at a line.
pub fn survey_extent<R: Send>(
    inputs: &[Input],
    options: &Options,
    extent: Extent,
    starts_record: impl Fn(usize, &str) -> bool,
    survey: impl Fn(usize, Range<u64>, usize) -> Result<R> + Sync,
) -> Result<Vec<Vec<R>>> {
    if extent == Extent::AllRows {
        return survey_parts(inputs, options, starts_record, |index, range| {
            survey(index, range, usize::MAX)
        });
    }
    let bytes = (SAMPLE_BYTES / inputs.len()).max(MIN_SAMPLE_BYTES);
    let indexes: Vec<usize> = (0..inputs.len()).collect();
    let sample = |index: &usize| Ok(vec![survey(*index, WHOLE_FILE, bytes)?]);
    map(&indexes, options.threads, sample).into_iter().collect()
}

/// A part starts at a line, which may be inside a record. The part before it then ends in the middle of one, which is an
/// error. So after any error the file is read again as a whole, which also gives a true error its line.
fn survey_parts<R: Send>(
    inputs: &[Input],
    options: &Options,
    starts_record: impl Fn(usize, &str) -> bool,
    survey: impl Fn(usize, Range<u64>) -> Result<R> + Sync,
) -> Result<Vec<Vec<R>>> {
    let mut parts = Vec::new();
    for (index, input) in inputs.iter().enumerate() {
        let ranges = input.parts(options.encoding, |text| starts_record(index, text))?;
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
