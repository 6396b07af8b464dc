//! Seeded random numbers.

use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::error::fail;
use crate::{Number, Result};

/// A source of random numbers. The same seed gives the same draws on every platform.
///
/// ```
/// use fitbook::prelude::*;
///
/// let mut random = Random::new(7);
/// let tosses = random.bernoulli(1000, 0.4)?;
/// assert!((average(&tosses) - 0.4).abs() < 0.05);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct Random(ChaCha8Rng);

impl Random {
    /// A new source. Draw everything from one: two with the same seed give related numbers.
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// `count` draws from a normal distribution.
    pub fn normal(&mut self, count: usize, mean: impl Number, standard_deviation: impl Number) -> Result<Vec<f64>> {
        self.draw_normal(count, mean.as_float(), standard_deviation.as_float())
    }

    /// `count` draws spread evenly between `low` and `high`.
    pub fn uniform(&mut self, count: usize, low: impl Number, high: impl Number) -> Result<Vec<f64>> {
        self.draw_uniform(count, low.as_float(), high.as_float())
    }

    /// `count` draws that are 1 with the given probability, and otherwise 0.
    pub fn bernoulli(&mut self, count: usize, probability: impl Number) -> Result<Vec<f64>> {
        self.draw_bernoulli(count, probability.as_float())
    }

    /// One draw for each of `probabilities`: 1 with that probability, and otherwise 0.
    pub fn bernoulli_each(&mut self, probabilities: &[f64]) -> Result<Vec<f64>> {
        probabilities.iter().map(|&probability| Ok(self.draw_bernoulli(1, probability)?[0])).collect()
    }

    fn draw_normal(&mut self, count: usize, mean: f64, spread: f64) -> Result<Vec<f64>> {
        if !(mean.is_finite() && spread.is_finite() && spread >= 0.0) {
            fail!(
                "A normal distribution needs a finite mean and a standard deviation of 0 or more, not {mean} and {spread}."
            );
        }
        Ok((0..count).map(|_| mean + spread * self.0.sample::<f64, _>(StandardNormal)).collect())
    }

    fn draw_uniform(&mut self, count: usize, low: f64, high: f64) -> Result<Vec<f64>> {
        if !((high - low).is_finite() && low <= high) {
            fail!("A uniform distribution needs finite ends with the lower first, not {low} and {high}.");
        }
        Ok((0..count).map(|_| low + (high - low) * self.0.random::<f64>()).collect())
    }

    fn draw_bernoulli(&mut self, count: usize, probability: f64) -> Result<Vec<f64>> {
        if !(0.0..=1.0).contains(&probability) {
            fail!("A probability lies between 0 and 1, and {probability} does not.");
        }
        Ok((0..count).map(|_| f64::from(self.0.random::<f64>() < probability)).collect())
    }

    pub(crate) fn shuffle(&mut self, rows: &mut [usize]) {
        rows.shuffle(&mut self.0);
    }

    /// `count` different numbers below `total`.
    pub(crate) fn choose(&mut self, count: usize, total: usize) -> Vec<usize> {
        rand::seq::index::sample(&mut self.0, total, count).into_vec()
    }

    /// `total` numbers below `total`, with replacement.
    pub(crate) fn resample(&mut self, total: usize) -> Vec<usize> {
        (0..total).map(|_| self.0.random_range(0..total)).collect()
    }
}
