//! Matches many texts against one regular expression.
//!
//! An automaton takes a few cycles for each byte, because each step waits for the one before.
//! Walking several texts side by side fills that wait.

use regex::bytes::Regex;
use regex_automata::Anchored;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::start;

use crate::Result;

const LANES: usize = 8;
/// Building a larger automaton would take longer than it saves.
const MAX_BYTES: usize = 1 << 17;

pub enum Matcher {
    Small(Box<Table>),
    Large(Regex),
}

/// An automaton of at most 256 states, which starts in the first.
pub struct Table {
    next: [[u8; 256]; 256],
    accepts: [bool; 256],
}

impl Matcher {
    /// The pattern must be anchored at both ends.
    pub fn new(pattern: &str) -> Result<Self> {
        match Table::new(pattern) {
            Some(table) => Ok(Self::Small(table)),
            None => Regex::new(pattern)
                .map(Self::Large)
                .map_err(|error| error.to_string()),
        }
    }

    pub fn matches(&self, texts: &[&[u8]]) -> Vec<bool> {
        match self {
            Self::Large(regex) => texts.iter().map(|text| regex.is_match(text)).collect(),
            Self::Small(table) => {
                let (groups, rest) = texts.as_chunks::<LANES>();
                groups
                    .iter()
                    .flat_map(|group| table.walk(*group))
                    .chain(rest.iter().flat_map(|text| table.walk([text])))
                    .collect()
            }
        }
    }
}

impl Table {
    fn new(pattern: &str) -> Option<Box<Self>> {
        let config = dense::Config::new()
            .start_kind(StartKind::Anchored)
            .accelerate(false)
            .match_kind(regex_automata::MatchKind::All);
        let config = config
            .dfa_size_limit(Some(MAX_BYTES))
            .determinize_size_limit(Some(MAX_BYTES));
        let automaton = dense::Builder::new()
            .configure(config)
            .build(pattern)
            .ok()?;
        let mut states = vec![
            automaton
                .start_state(&start::Config::new().anchored(Anchored::Yes))
                .ok()?,
        ];
        let mut table = Box::new(Self {
            next: [[0; 256]; 256],
            accepts: [false; 256],
        });
        let mut done = 0;
        while let Some(&state) = states.get(done) {
            table.accepts[done] = automaton.is_match_state(automaton.next_eoi_state(state));
            for byte in 0..=u8::MAX {
                let next = automaton.next_state(state, byte);
                let number = states
                    .iter()
                    .position(|known| *known == next)
                    .unwrap_or(states.len());
                table.next[done][usize::from(byte)] = u8::try_from(number).ok()?;
                states.extend((number == states.len()).then_some(next));
            }
            done += 1;
        }
        Some(table)
    }

    #[inline]
    fn walk<const N: usize>(&self, texts: [&[u8]; N]) -> [bool; N] {
        let step = |state: u8, byte: u8| self.next[usize::from(state)][usize::from(byte)];
        let shared = texts.iter().map(|text| text.len()).min().unwrap_or(0);
        let heads = texts.map(|text| &text[..shared]);
        let states = (0..shared).fold([0; N], |states, at| {
            std::array::from_fn(|lane| step(states[lane], heads[lane][at]))
        });
        std::array::from_fn(|lane| {
            self.accepts[usize::from(
                texts[lane][shared..]
                    .iter()
                    .fold(states[lane], |state, byte| step(state, *byte)),
            )]
        })
    }
}
