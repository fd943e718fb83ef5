//! A list of integers that keeps only the bits in which neighbours differ. Fresh memory costs more
//! than packing does.

use bitpacking::{BitPacker, BitPacker8x};

use super::budget::Budget;
use super::simd::vectorised;
use super::store::Store;
use crate::Result;

/// Keys are packed this many at a time: the first key, the width of each half, and then the halves.
/// The two halves of a key are packed apart, because they may be the two columns of a composite
/// key.
const GROUP: usize = BitPacker8x::BLOCK_LEN;
const HEAD: usize = 2;

pub struct Packed {
    groups: Store<u64>,
    /// The keys that do not fill a group yet.
    rest: Vec<i64>,
    scratch: Vec<u64>,
}

impl Packed {
    pub fn new(budget: &'static Budget) -> Self {
        Self {
            groups: Store::new(budget),
            rest: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn push(&mut self, keys: &[i64]) -> Result<()> {
        let (fillers, keys) = keys.split_at(keys.len().min((GROUP - self.rest.len()) % GROUP));
        self.rest.extend_from_slice(fillers);
        if let Ok(group) = <[i64; GROUP]>::try_from(self.rest.as_slice()) {
            self.rest.clear();
            self.push_group(&group)?;
        }
        let (groups, rest) = keys.as_chunks();
        self.rest.extend_from_slice(rest);
        groups.iter().try_for_each(|group| self.push_group(group))
    }

    fn push_group(&mut self, keys: &[i64; GROUP]) -> Result<()> {
        let mut halves = [[0_u32; GROUP]; 2];
        let varying = vectorised(
            #[inline(always)]
            || {
                (0..GROUP).fold(0, |varying, at| {
                    let bits = (keys[at] ^ keys[0]) as u64;
                    (halves[0][at], halves[1][at]) = (bits as u32, (bits >> 32) as u32);
                    varying | bits
                })
            },
        );
        let widths = [varying as u32, (varying >> 32) as u32]
            .map(|bits| (u32::BITS - bits.leading_zeros()) as u8);
        self.scratch.resize(HEAD + GROUP, 0);
        self.scratch[..HEAD].copy_from_slice(&[keys[0] as u64, u16::from_le_bytes(widths).into()]);
        let len = halves.iter().zip(widths).fold(HEAD, |len, (half, width)| {
            len + BitPacker8x::new().compress(
                half,
                bytemuck::cast_slice_mut(&mut self.scratch[len..]),
                width,
            ) / 8
        });
        self.groups.push_whole(&self.scratch[..len])
    }

    /// How many pieces [`Self::read`] has.
    pub fn pieces(&self) -> usize {
        self.groups.pieces()
    }

    pub fn read(&self, piece: usize, mut visit: impl FnMut(&[i64]) -> Result<()>) -> Result<()> {
        unpack(self.groups.piece(piece, &mut Vec::new())?, &mut visit)?;
        if piece == 0 {
            visit(&self.rest)
        } else {
            Ok(())
        }
    }

    /// Hands over every key, and frees the memory as it goes.
    pub fn drain(&mut self, mut visit: impl FnMut(&[i64]) -> Result<()>) -> Result<()> {
        self.groups.drain(|groups| unpack(groups, &mut visit))?;
        visit(&std::mem::take(&mut self.rest))
    }
}

fn unpack(mut groups: &[u64], visit: &mut impl FnMut(&[i64]) -> Result<()>) -> Result<()> {
    let mut halves = [[0_u32; GROUP]; 2];
    while let Some((&[first, widths], rest)) = groups.split_first_chunk::<HEAD>() {
        groups = halves
            .iter_mut()
            .zip(widths.to_le_bytes())
            .fold(rest, |rest, (half, width)| {
                &rest[BitPacker8x::new().decompress(bytemuck::cast_slice(rest), half, width) / 8..]
            });
        let key = |at: usize| {
            (first ^ (u64::from(halves[1][at]) << 32 | u64::from(halves[0][at]))) as i64
        };
        visit(&std::array::from_fn::<_, GROUP, _>(key))?;
    }
    Ok(())
}
