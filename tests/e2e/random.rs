//! Seeded choices.

use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};

/// The number in an environment variable.
pub(crate) fn number(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

/// Picks one of so many. `STATUTE_SEED` gives other picks.
pub(crate) fn picker() -> impl FnMut(usize) -> usize {
    let [low, high, ..] = number("STATUTE_SEED", 1).to_le_bytes();
    let seed: [_; 32] = std::array::from_fn(|position| if position == 0 { low ^ high } else { low });
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
    move |count| random.random_range(0..count)
}
