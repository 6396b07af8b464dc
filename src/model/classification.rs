//! Judging a classifier: the confusion matrix, the ROC curve, calibration and log loss.

use polars::prelude::DataFrame;
use rayon::prelude::*;

use super::LogisticFit;
use crate::Result;
use crate::data::column::{self, from_counts, from_numbers, from_text};
use crate::error::fail;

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
    pub(crate) steps: Vec<(f64, usize, usize)>,
}

impl Roc {
    fn totals(&self) -> (usize, usize) {
        self.steps.last().map_or((0, 0), |last| (last.1, last.2))
    }

    /// The false and the true positive rate at each step.
    pub(crate) fn rates(&self) -> (Vec<f64>, Vec<f64>) {
        let (negatives, positives) = self.totals();
        self.steps.iter().map(|step| (step.1 as f64 / negatives as f64, step.2 as f64 / positives as f64)).unzip()
    }

    pub(crate) fn confusion_at(&self, threshold: f64) -> ConfusionMatrix {
        let (_, wrong, right) = self.steps[self.steps.partition_point(|step| step.0 >= threshold) - 1];
        let (negatives, positives) = self.totals();
        ConfusionMatrix {
            classes: self.classes.clone(),
            counts: vec![vec![negatives - wrong, wrong], vec![positives - right, right]],
        }
    }

    /// The area under the curve: the chance that a random positive row scores above a random negative one.
    pub fn auc(&self) -> f64 {
        let twice: usize = self.steps.windows(2).map(|pair| (pair[1].1 - pair[0].1) * (pair[1].2 + pair[0].2)).sum();
        twice as f64 / 2.0 / (self.totals().0 * self.totals().1) as f64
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
        for (&actual, predicted) in sample.targets().iter().zip(self.choices(&self.parts.equation.outputs(&sample))?) {
            predicted.into_iter().for_each(|predicted| counts[actual as usize][predicted] += 1);
        }
        Ok(ConfusionMatrix { classes, counts })
    }

    /// Each complete row's probability of the positive class, and whether it is of that class.
    #[track_caller]
    fn scored(&self, frame: &DataFrame, what: &str) -> Result<Vec<(f64, bool)>> {
        self.require_two_classes(what)?;
        let sample = self.parts.equation.judged(frame)?;
        let chances = self.parts.equation.outputs(&sample).into_iter().skip(1).step_by(2);
        Ok(chances.zip(sample.targets().iter().map(|&class| class == 1.0)).collect())
    }

    /// The ROC curve on `frame`, which also gives the area under it.
    #[track_caller]
    pub fn roc(&self, frame: &DataFrame) -> Result<Roc> {
        let mut rows = self.scored(frame, "A ROC curve")?;
        rows.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let mut steps = vec![(f64::INFINITY, 0, 0)];
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let (right, (_, wrong_before, right_before)) =
                (tied.iter().filter(|row| row.1).count(), steps[steps.len() - 1]);
            steps.push((tied[0].0, wrong_before + tied.len() - right, right_before + right));
        }
        let roc = Roc { classes: self.classes(), steps };
        if let (0, _) | (_, 0) = roc.totals() {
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
        let mut sums = vec![(0.0, 0.0, 0); bins];
        for (chance, positive) in self.scored(frame, "Calibration")? {
            let sum = &mut sums[((chance * bins as f64).ceil() as usize).clamp(1, bins) - 1];
            *sum = (sum.0 + chance, sum.1 + f64::from(positive), sum.2 + 1);
        }
        let filled = sums.into_iter().filter(|sum| sum.2 > 0);
        Ok(Calibration {
            bins: filled
                .map(|(chances, positives, rows)| (chances / rows as f64, positives / rows as f64, rows))
                .collect(),
        })
    }
}
