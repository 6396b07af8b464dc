//! Cutting lines at the edges of the unit square, and dropping points that make no difference.

use crate::figure::panel::Point;

const EDGE: std::ops::RangeInclusive<f64> = -1e-9..=1.0 + 1e-9;

pub(super) fn is_inside(&(x, y): &Point) -> bool {
    EDGE.contains(&x) && EDGE.contains(&y)
}

/// The part of a segment inside the unit square. plotters would pin its ends to the border, which bends it.
fn clip_segment(mut from: Point, mut to: Point) -> Option<[Point; 2]> {
    if ![from.0, from.1, to.0, to.1].iter().all(|value| value.is_finite()) {
        return None;
    }
    // Once for x, and once with the coordinates swapped for y.
    for _ in 0..2 {
        if from.0.max(to.0) < *EDGE.start() || from.0.min(to.0) > *EDGE.end() {
            return None;
        }
        // Measured from the other end, which is the nearer one to the square.
        let cut = |end: Point, other: Point| {
            let x = end.0.clamp(0.0, 1.0);
            if EDGE.contains(&end.0) {
                end
            } else {
                (x, other.1 + (end.1 - other.1) * ((x - other.0) / (end.0 - other.0)))
            }
        };
        let (a, b) = (cut(from, to), cut(to, from));
        (from, to) = ((a.1, a.0), (b.1, b.0));
    }
    Some([from, to])
}

/// The runs of a line that lie inside the unit square.
pub(super) fn clip(points: &[Point]) -> Vec<Vec<Point>> {
    let mut runs = Vec::<Vec<Point>>::new();
    let mut joins = false;
    for pair in points.windows(2) {
        let segment = if is_inside(&pair[0]) && is_inside(&pair[1]) {
            Some([pair[0], pair[1]])
        } else {
            clip_segment(pair[0], pair[1])
        };
        match (segment, runs.last_mut()) {
            (Some([_, to]), Some(run)) if joins => run.push(to),
            (Some(ends), _) => runs.push(ends.into()),
            (None, _) => {}
        }
        joins = segment.is_some() && is_inside(&pair[1]);
    }
    runs
}

/// A line in pixels, without the points that move it by less than a sixth of one.
pub(super) fn simplified(mut points: Vec<Point>) -> Vec<Point> {
    if points.len() > 4000 {
        // Within half a pixel's width only the first, lowest, highest and last points show.
        let extremes = |run: &[Point]| {
            let by_height = |a: &&Point, b: &&Point| a.1.total_cmp(&b.1);
            [run.first(), run.iter().min_by(by_height), run.iter().max_by(by_height), run.last()]
                .map(|point| *point.expect("runs are not empty"))
        };
        points = points.chunk_by(|a, b| (a.0 * 2.0) as i32 == (b.0 * 2.0) as i32).flat_map(extremes).collect();
        points.dedup();
    }
    // Douglas and Peucker's method.
    let mut kept = vec![false; points.len()];
    let mut spans = vec![(0, points.len() - 1)];
    while let Some((first, last)) = spans.pop() {
        (kept[first], kept[last]) = (true, true);
        let (a, (dx, dy)) = (points[first], (points[last].0 - points[first].0, points[last].1 - points[first].1));
        let distance = |place: usize| {
            let (x, y) = (points[place].0 - a.0, points[place].1 - a.1);
            let along = ((x * dx + y * dy) / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
            (x - along * dx).powi(2) + (y - along * dy).powi(2)
        };
        let farthest = (first + 1..last).map(|place| (distance(place), place)).max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, place)) = farthest.filter(|farthest| farthest.0 > 1.0 / 36.0) {
            spans.extend([(first, place), (place, last)]);
        }
    }
    points.into_iter().zip(kept).filter(|point| point.1).map(|point| point.0).collect()
}
