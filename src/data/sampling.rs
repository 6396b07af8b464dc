//! Choosing rows at random.

use polars::prelude::*;

use super::Random;
use super::column::take_rows;
use super::levels::{self, Levels};
use crate::error::fail;
use crate::notice::Progress;
use crate::number::counted;
use crate::{Error, Result};

pub(super) fn random_rows(frame: &DataFrame, count: usize, seed: u64) -> Result<DataFrame> {
    if count > frame.height() {
        fail!("The table has {}, so {count} cannot be chosen. Ask for fewer.", counted(frame.height(), "row"));
    }
    take_rows(frame, &Random::new(seed).choose(count, frame.height()))
}

pub(super) fn split(frame: &DataFrame, by: Option<&str>, share: f64, seed: u64) -> Result<(DataFrame, DataFrame)> {
    if !(share > 0.0 && share < 1.0) {
        fail!("The test share must lie between 0 and 1, and {share} does not. For 20% of the rows, write 0.2.");
    }
    let rows = frame.height();
    // 0.07 × 100 is a hair above 7, and must not round up to 8.
    let test_rows = (share * rows as f64 * (1.0 - 1e-12)).ceil() as usize;
    if test_rows >= rows {
        fail!(
            "The table has {}, so a test share of {share} leaves none to train on. Use more rows or a smaller share.",
            counted(rows, "row")
        );
    }
    let groups = match by {
        Some(by) => Levels::counting_missing(frame, by)?.groups(),
        None => vec![(0..rows).collect()],
    };
    let mut random = Random::new(seed);
    let mut in_test = vec![false; rows];
    let (mut seen, mut taken) = (0, 0);
    for group in groups {
        // Rounding the running total keeps each group within one row of its share, and the sum exact.
        seen += group.len();
        let quota = (seen * test_rows + rows / 2) / rows - taken;
        taken += quota;
        random.choose(quota, group.len()).into_iter().for_each(|place| in_test[group[place]] = true);
    }
    let in_test = BooleanChunked::from_slice(PlSmallStr::EMPTY, &in_test);
    Ok((frame.filter(&!&in_test)?, frame.filter(&in_test)?))
}

pub(super) fn case_control(
    frame: &DataFrame,
    outcome: &str,
    case: &str,
    per_case: usize,
    seed: u64,
) -> Result<DataFrame> {
    let levels = Levels::named(frame, outcome)?;
    let mut groups = levels.groups();
    let mut rows = groups.remove(levels::position(&levels.names, case, outcome)?);
    let controls = groups.concat();
    let wanted = rows.len().saturating_mul(per_case);
    if wanted == 0 || wanted > controls.len() {
        fail!(
            "There are {} and {}, so {per_case} per case cannot be drawn. Ask for at least 1 and at most {}.",
            counted(rows.len(), "case"),
            counted(controls.len(), "control"),
            controls.len() / rows.len()
        );
    }
    rows.extend(Random::new(seed).choose(wanted, controls.len()).into_iter().map(|place| controls[place]));
    rows.sort_unstable();
    take_rows(frame, &rows)
}

pub(super) fn bootstrap(
    frame: &DataFrame,
    count: usize,
    seed: u64,
    statistic: &mut dyn FnMut(&DataFrame) -> Result<f64>,
) -> Result<Vec<f64>> {
    if frame.height() == 0 {
        fail!("The table has no rows to resample. Check the step that filtered it.");
    }
    let mut random = Random::new(seed);
    let mut progress = Progress::start();
    let resample = |number| {
        progress.step(|| format!("Bootstrap: resample {number} of {count}"));
        statistic(&take_rows(frame, &random.resample(frame.height()))?)
            .map_err(|error| Error::new(format!("In bootstrap resample {number}: {error}")))
    };
    (1..=count).map(resample).collect()
}
