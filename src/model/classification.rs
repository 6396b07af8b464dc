//! Judging a classifier: the confusion matrix, the ROC curve, calibration and log loss.

use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::LogisticFit;
use crate::data::column::{self, from_counts, from_numbers, from_text};
use crate::error::fail;
use crate::formula::Sample;
use crate::{Result, hardware};

/// How often each actual class was predicted as each class.
///
/// With two classes, precision, recall and F1 are those of the positive one. With more they are the mean over the
/// classes, in which one that is undefined counts as 0.
#[derive(Clone, Debug, PartialEq)]
pub struct ConfusionMatrix {
    /// With two classes, the second is the positive one.
    pub classes: Vec<String>,
    /// `counts[actual][predicted]`. With two classes: `[[tn, fp], [fn, tp]]`.
    pub counts: Vec<Vec<usize>>,
}

impl ConfusionMatrix {
    /// The share of rows that were predicted rightly.
    pub fn accuracy(&self) -> f64 {
        let right: usize = self.counts.iter().enumerate().map(|(class, row)| row[class]).sum();
        right as f64 / self.counts.iter().flatten().sum::<usize>() as f64
    }

    /// Of the rows predicted as positive, the share that are. NaN if none is predicted so.
    pub fn precision(&self) -> f64 {
        self.score(|hits, _, predicted| hits / predicted)
    }

    /// Of the rows that are positive, the share predicted so.
    pub fn recall(&self) -> f64 {
        self.score(|hits, actual, _| hits / actual)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        self.score(|hits, actual, predicted| 2.0 * hits / (actual + predicted))
    }

    fn score(&self, measure: fn(f64, f64, f64) -> f64) -> f64 {
        let of = |class: usize| {
            let predicted: usize = self.counts.iter().map(|row| row[class]).sum();
            measure(self.counts[class][class] as f64, self.counts[class].iter().sum::<usize>() as f64, predicted as f64)
        };
        match self.classes.len() {
            2 => of(1),
            classes => (0..classes).map(of).filter(|score| !score.is_nan()).sum::<f64>() / classes as f64,
        }
    }

    /// The counts, with a row per actual class and a column per predicted class.
    pub fn frame(&self) -> DataFrame {
        let predicted = |(class, name): (usize, &String)| {
            from_counts(&format!("predicted {name}"), self.counts.iter().map(|row| row[class]))
        };
        column::frame(
            [from_text("actual", &self.classes)]
                .into_iter()
                .chain(self.classes.iter().enumerate().map(predicted))
                .collect(),
        )
    }
}

/// The true and false positive rates at every threshold.
#[derive(Clone, Debug)]
pub struct Roc {
    pub(crate) classes: Vec<String>,
    /// From the highest threshold down: the threshold, and the false and true positives at it.
    pub(crate) steps: Vec<(f64, f64, f64)>,
}

impl Roc {
    fn totals(&self) -> (f64, f64) {
        self.steps.last().map_or((0.0, 0.0), |last| (last.1, last.2))
    }

    /// The false and the true positive rate at each step.
    pub(crate) fn rates(&self) -> (Vec<f64>, Vec<f64>) {
        let (negatives, positives) = self.totals();
        self.steps.iter().map(|step| (step.1 / negatives, step.2 / positives)).unzip()
    }

    pub(crate) fn confusion_at(&self, threshold: f64) -> ConfusionMatrix {
        let (_, wrong, right) = self.steps[self.steps.partition_point(|step| step.0 >= threshold) - 1];
        let (negatives, positives) = self.totals();
        ConfusionMatrix {
            classes: self.classes.clone(),
            counts: [[negatives - wrong, wrong], [positives - right, right]]
                .map(|row| row.map(|count| count.round() as usize).into())
                .into(),
        }
    }

    /// The area under the curve: the chance that a random positive row scores above a random negative one.
    pub fn auc(&self) -> f64 {
        let twice: f64 = self.steps.windows(2).map(|pair| (pair[1].1 - pair[0].1) * (pair[1].2 + pair[0].2)).sum();
        twice / 2.0 / (self.totals().0 * self.totals().1)
    }

    /// One row per `threshold`, with its `false_positive_rate` and `true_positive_rate`.
    pub fn frame(&self) -> DataFrame {
        let (wrong, right) = self.rates();
        let thresholds = from_numbers("threshold", self.steps.iter().map(|step| step.0));
        column::frame(vec![
            thresholds,
            from_numbers("false_positive_rate", wrong),
            from_numbers("true_positive_rate", right),
        ])
    }
}

/// Predicted probabilities beside how often the positive class really occurred, in bins of equal width.
#[derive(Clone, Debug)]
pub struct Calibration {
    /// For each bin that has rows: the mean probability, the observed share, and the count.
    pub(crate) bins: Vec<(f64, f64, usize)>,
}

impl Calibration {
    /// One row per bin that has rows: `predicted`, `observed` and `rows`.
    pub fn frame(&self) -> DataFrame {
        column::frame(vec![
            from_numbers("predicted", self.bins.iter().map(|bin| bin.0)),
            from_numbers("observed", self.bins.iter().map(|bin| bin.1)),
            from_counts("rows", self.bins.iter().map(|bin| bin.2)),
        ])
    }
}

/// How many cases each row stands for.
fn cases(sample: &Sample) -> impl Iterator<Item = f64> {
    let weights = sample.weights();
    (0..sample.len()).map(move |row| weights.as_ref().map_or(1.0, |weights| weights[row]))
}

impl LogisticFit {
    /// The mean of −ln(the probability given to the actual class), on `frame`.
    #[track_caller]
    pub fn log_loss(&self, frame: &DataFrame) -> Result<f64> {
        self.parts.equation.mean_loss(frame)
    }

    /// The confusion matrix on `frame`, which also gives accuracy, precision, recall and F1.
    #[track_caller]
    pub fn confusion_matrix(&self, frame: &DataFrame) -> Result<ConfusionMatrix> {
        let (sample, classes) = (self.parts.equation.judged(frame)?, self.classes());
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        let predictions = self.choices(&self.parts.equation.chances(&sample))?;
        for ((&actual, predicted), cases) in sample.targets().iter().zip(predictions).zip(cases(&sample)) {
            if cases.fract() != 0.0 {
                fail!(
                    "A confusion matrix counts cases, and a row weighs {cases}. Drop the weights' column to count each row once."
                );
            }
            predicted.into_iter().for_each(|predicted| counts[actual as usize][predicted] += cases as usize);
        }
        Ok(ConfusionMatrix { classes, counts })
    }

    /// Each complete row's probability of the positive class, and how many negative and positive cases it stands for.
    #[track_caller]
    fn scored(&self, frame: &DataFrame, what: &str) -> Result<Vec<(f64, f64, f64)>> {
        self.require_two_classes(what)?;
        let sample = self.parts.equation.judged(frame)?;
        let chances = self.parts.equation.means(&sample).into_iter();
        let targets = sample.targets();
        let rows = chances.zip(targets.iter()).zip(cases(&sample));
        // One more for the ROC curve's first point.
        let mut scored = hardware::with_capacity(sample.len() + 1);
        scored.extend(rows.map(|((chance, class), cases)| (chance, cases * (1.0 - class), cases * class)));
        Ok(scored)
    }

    /// The ROC curve on `frame`, which also gives the area under it.
    #[track_caller]
    pub fn roc(&self, frame: &DataFrame) -> Result<Roc> {
        let mut steps = self.scored(frame, "A ROC curve")?;
        steps.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        steps.insert(0, (f64::INFINITY, 0.0, 0.0));
        steps.dedup_by(|row, before| {
            *row = (row.0, before.1 + row.1, before.2 + row.2);
            let is_tied = row.0 == before.0;
            if is_tied {
                *before = *row;
            }
            is_tied
        });
        let roc = Roc { classes: self.classes(), steps };
        if let (0.0, _) | (_, 0.0) = roc.totals() {
            fail!("A ROC curve needs rows of both classes, and these are all of one. Split with `stratified_split`.");
        }
        Ok(roc)
    }

    /// How well the probabilities on `frame` match what happened, in `bins` bins of equal width.
    #[track_caller]
    pub fn calibration(&self, frame: &DataFrame, bins: usize) -> Result<Calibration> {
        if !(1..=1000).contains(&bins) {
            fail!("Calibration takes from 1 to 1,000 bins, not {bins}. Ten is usual.");
        }
        let mut sums = vec![(0.0, 0.0, 0.0); bins];
        for (chance, negative, positive) in self.scored(frame, "Calibration")? {
            let sum = &mut sums[((chance * bins as f64).ceil() as usize).clamp(1, bins) - 1];
            *sum = (sum.0 + chance * (negative + positive), sum.1 + positive, sum.2 + negative + positive);
        }
        let filled = sums.into_iter().filter(|sum| sum.2 > 0.0);
        Ok(Calibration {
            bins: filled
                .map(|(chances, positives, rows)| (chances / rows, positives / rows, rows.round() as usize))
                .collect(),
        })
    }
}
