//! Sorts records that fit the cache, by spreading them over as many buckets as there are records.

pub type Record<const N: usize> = [u64; N];

/// Buckets up to this size are left to one last pass of insertion sort.
const SMALL: usize = 12;
const MAX_BUCKET_BITS: u32 = 16;

/// Compares two records without a branch that the processor could mispredict.
#[inline]
pub fn is_less<const N: usize>(left: &Record<N>, right: &Record<N>) -> bool {
    left.iter()
        .zip(right)
        .rev()
        .fold(false, |less, (left, right)| {
            (left < right) | ((left == right) & less)
        })
}

/// One thread's working memory.
#[derive(Clone, Default)]
pub struct Radix<const N: usize> {
    scratch: Vec<Record<N>>,
    /// The buckets' ends, for each level of the recursion in turn.
    ends: Vec<u32>,
}

impl<const N: usize> Radix<N> {
    pub fn sort(&mut self, records: &mut [Record<N>]) {
        if records.len() > u32::MAX as usize {
            return records.sort_unstable();
        }
        self.scratch
            .resize(self.scratch.len().max(records.len()), [0; N]);
        self.spread(records, 0);
        for at in 1..records.len() {
            let (record, mut to) = (records[at], at);
            while to > 0 && is_less(&record, &records[to - 1]) {
                records[to] = records[to - 1];
                to -= 1;
            }
            records[to] = record;
        }
    }

    /// Orders records that are equal before `word`, up to the order within small buckets. Each
    /// level narrows the range of the word by four bits or more, which bounds the depth.
    fn spread(&mut self, records: &mut [Record<N>], word: usize) {
        if records.len() <= SMALL || word == N {
            return;
        }
        let (least, most) = records.iter().fold((u64::MAX, 0), |(least, most), record| {
            (least.min(record[word]), most.max(record[word]))
        });
        if least == most {
            return self.spread(records, word + 1);
        }
        let shift = ((most - least).ilog2() + 1)
            .saturating_sub((records.len().ilog2() + 1).min(MAX_BUCKET_BITS));
        let bucket = |record: &Record<N>| ((record[word] - least) >> shift) as usize;
        let (level, buckets) = (self.ends.len(), ((most - least) >> shift) as usize + 1);
        self.ends.resize(level + buckets, 0);
        let (ends, scratch) = (&mut self.ends[level..], &mut self.scratch[..records.len()]);
        records.iter().for_each(|record| ends[bucket(record)] += 1);
        let (mut total, mut largest) = (0, 0);
        for end in ends.iter_mut() {
            largest = largest.max(*end);
            total += std::mem::replace(end, total);
        }
        for record in records.iter() {
            let end = &mut ends[bucket(record)];
            scratch[*end as usize] = *record;
            *end += 1;
        }
        records.copy_from_slice(scratch);
        let mut start = 0;
        for at in (level..level + buckets).take_while(|_| largest as usize > SMALL) {
            let end = self.ends[at] as usize;
            if end - start > SMALL {
                self.spread(&mut records[start..end], word + usize::from(shift == 0));
            }
            start = end;
        }
        self.ends.truncate(level);
    }
}
