//! The two forms of key that the kernels count.

/// A key that is too wide to keep, as a seeded 128-bit hash. Equal keys always have equal
/// fingerprints. The odds that any two of ten billion different keys share one are near 10⁻¹⁹.
pub type Fingerprint = [u64; 2];

/// What the kernels count: an integer, exactly, or a fingerprint.
pub trait Key: bytemuck::Pod + Ord + Send + Sync {
    const IS_INTEGER: bool;

    /// A hash whose high bits are the best.
    fn hash(self) -> u64;

    /// A weaker hash, which spreads neighbouring integers more evenly than chance would.
    fn quick_hash(self) -> u64 {
        self.hash()
    }

    fn partition(self) -> u8 {
        (self.hash() >> 56) as u8
    }

    /// A hash that still varies among the keys of one partition, at both of the ends that a hash
    /// table uses.
    fn table_hash(self) -> u64 {
        self.hash().rotate_left(32)
    }
}

impl Key for i64 {
    const IS_INTEGER: bool = true;

    #[inline]
    fn hash(self) -> u64 {
        let product = u128::from(self as u64 ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    }

    #[inline]
    fn quick_hash(self) -> u64 {
        (self as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

impl Key for Fingerprint {
    const IS_INTEGER: bool = false;

    #[inline]
    fn hash(self) -> u64 {
        self[0]
    }
}
