//! Each property has a quick round, which `cargo test` runs, and a long one in the slow tier.

use proptest::test_runner::{Config, RngSeed};

/// The two rounds have different seeds, so that the long one does not repeat the cases of the quick one.
pub const QUICK_SEED: u64 = 20_270_101;
pub const LONG_SEED: u64 = 20_260_131;

/// The same cases on every run. `PROPTEST_CASES` asks for more, and `PROPTEST_RNG_SEED` for others.
pub fn round(seed: u64, cases: u32) -> Config {
    let asked = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    Config {
        cases: asked("PROPTEST_CASES").map_or(cases, |more| more.try_into().unwrap()),
        rng_seed: RngSeed::Fixed(asked("PROPTEST_RNG_SEED").unwrap_or(seed)),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    }
}

/// Makes two tests of a function that takes a [`Config`], each with its number of cases.
macro_rules! rounds {
    ($property:ident, quick = $quick:literal, long = $long:literal) => {
        mod $property {
            use crate::rounds::{LONG_SEED, QUICK_SEED, round};

            #[test]
            fn quick() {
                super::$property(round(QUICK_SEED, $quick));
            }

            #[test]
            #[ignore = "slow"]
            fn long() {
                super::$property(round(LONG_SEED, $long));
            }
        }
    };
}
pub(crate) use rounds;
