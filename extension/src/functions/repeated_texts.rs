//! Saves work on texts that repeat in a batch, as far as their handles show it. Equal short texts
//! have equal handles, and so have those that come from one of DuckDB's dictionaries.

use crate::ffi::{Column, Output, Text};

const SLOT_BITS: u32 = 9;

/// A note on each of the texts that were seen last.
struct Recent<T>([([u64; 2], T); 1 << SLOT_BITS]);

impl<T: Copy + Default> Recent<T> {
    fn new() -> Self {
        // No text has this handle, since its length would be 4 GiB with no pointer.
        Self([([u64::from(u32::MAX), 0], T::default()); 1 << SLOT_BITS])
    }

    #[inline(always)]
    fn note(&mut self, text: Text, if_new: impl FnOnce() -> T) -> &mut T {
        let [low, high] = text.handle();
        let hash = (low ^ high.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let ([known_low, known_high], note) = &mut self.0[(hash >> (64 - SLOT_BITS)) as usize];
        if (*known_low ^ low) | (*known_high ^ high) != 0 {
            (*known_low, *known_high, *note) = (low, high, if_new());
        }
        note
    }
}

/// Tests each text once.
pub fn test_distinct(column: &Column, test: impl Fn(&[&[u8]]) -> Vec<bool>) -> Output {
    const TRIAL: usize = 64;
    // The first stands in for NULL.
    let mut recent = Recent::new();
    let mut distinct = vec![&b""[..]];
    let mut places = vec![0; column.len];
    for rows in [0..column.len.min(TRIAL), column.len.min(TRIAL)..column.len] {
        if distinct.len() > TRIAL {
            let texts: Vec<_> = column
                .texts()
                .map(|text| text.map_or(&b""[..], Text::bytes))
                .collect();
            return Output::Flags(test(&texts));
        }
        let places = &mut places[rows.clone()];
        column.slice(rows).for_each_text(|row, text| {
            places[row] = *recent.note(text, || {
                distinct.push(text.bytes());
                distinct.len() as u32 - 1
            });
        });
    }
    let answers = test(&distinct);
    Output::Flags(
        places
            .into_iter()
            .map(|place| answers[place as usize])
            .collect(),
    )
}

/// Leaves out the rows of a text after its second, in columns where that pays.
#[derive(Default)]
pub struct Thinner {
    batches_to_skip: usize,
}

impl Thinner {
    pub fn thin<'a>(&mut self, column: &Column<'a>) -> Option<Vec<Text<'a>>> {
        const REST: usize = 100;
        if self.batches_to_skip > 0 {
            self.batches_to_skip -= 1;
            return None;
        }
        let mut recent = Recent::new();
        let mut kept = Vec::new();
        column.for_each_text(|_, text| {
            let rows = recent.note(text, || 0_u8);
            if *rows < 2 {
                *rows += 1;
                kept.push(text);
            }
        });
        // A short batch says little about the column, so it earns a shorter rest.
        if kept.len() > column.len / 4 {
            self.batches_to_skip = REST * column.len / 2048;
        }
        Some(kept)
    }
}
