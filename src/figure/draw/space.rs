//! Panels in three dimensions.
//!
//! Each element keeps its place in the cube from −1 to 1 as `data-at`, and the directions that it must face away from as
//! `data-when`. To turn the figure, the script only projects those again and sorts by depth.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use super::MOST_VECTOR_POINTS;
use super::axes::{GRID, SPINE};
use super::canvas::UNITS;
use super::marks::{add_tip, names_attribute, point_style};
use super::pen::{Area, LABEL_SIZE, Lettering, Pen, TICK_SIZE, fitted};
use super::ruler::Ruler;
use crate::figure::panel::{Layer, MUTED, Mark, Panel, Point};

const YAW: f64 = 0.6;
const PITCH: f64 = 0.35;
const HALF_HEIGHT: f64 = 0.8;
const WALL: RGBColor = RGBColor(0xF7, 0xF7, 0xF9);

type Place = [f64; 3];

struct Camera<'a> {
    pen: &'a Pen,
    centre: Point,
    scale: f64,
}

fn depth([x, y, z]: Place) -> f64 {
    (x * YAW.sin() + y * YAW.cos()) * PITCH.cos() - z * PITCH.sin()
}

fn listed(numbers: &[f64]) -> String {
    numbers.iter().map(|number| ((number * 1000.0).round() / 1000.0 + 0.0).to_string()).collect::<Vec<_>>().join(" ")
}

impl Camera<'_> {
    /// The pixels of `places`. The next element is marked with them, and shown only while each of `away` points away.
    fn project(&self, places: &[Place], away: &[[f64; 2]]) -> Vec<Point> {
        self.pen.attribute("data-at", &listed(places.as_flattened()));
        if !away.is_empty() {
            self.pen.attribute("data-when", &listed(away.as_flattened()));
        }
        if away.iter().any(|[x, y]| x * YAW.sin() + y * YAW.cos() <= 0.0) {
            self.pen.attribute("display", "none");
        }
        let pixel = |&[x, y, z]: &Place| {
            let up = z * PITCH.cos() + (x * YAW.sin() + y * YAW.cos()) * PITCH.sin();
            (self.centre.0 + self.scale * (x * YAW.cos() - y * YAW.sin()), self.centre.1 - self.scale * up)
        };
        places.iter().map(pixel).collect()
    }

    fn draw_box(&self, panel: &Panel, rulers: &[Ruler; 3]) {
        let (pen, floor) = (self.pen, -HALF_HEIGHT);
        let ticks = rulers.each_ref().map(|ruler| ruler.ticks(self.scale * 1.7, false));
        let square =
            [[-1.0, -1.0, floor], [1.0, -1.0, floor], [1.0, 1.0, floor], [-1.0, 1.0, floor], [-1.0, -1.0, floor]];
        pen.polygon(&self.project(&square, &[]), WALL.mix(1.0));
        for (axis, side) in [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)] {
            // The wall that runs along `axis`, at this side of the other one.
            let at =
                |along: f64, out: f64, z: f64| if axis == 0 { [along, side * out, z] } else { [side * out, along, z] };
            let facing = |sign: f64| [[at(0.0, sign, 0.0)[0], at(0.0, sign, 0.0)[1]]];
            let (far, near) = (facing(1.0), facing(-1.0));
            pen.polygon(
                &self.project(
                    &[at(-1.0, 1.0, floor), at(1.0, 1.0, floor), at(1.0, 1.0, -floor), at(-1.0, 1.0, -floor)],
                    &far,
                ),
                WALL.mix(1.0),
            );
            for height in ticks[2].iter().map(|tick| (2.0 * tick.share - 1.0) * HALF_HEIGHT) {
                pen.line(&self.project(&[at(-1.0, 1.0, height), at(1.0, 1.0, height)], &far), GRID.mix(1.0), 1.0);
            }
            for tick in &ticks[axis] {
                let along = 2.0 * tick.share - 1.0;
                pen.line(
                    &self.project(&[at(along, -1.0, floor), at(along, 1.0, floor), at(along, 1.0, -floor)], &far),
                    GRID.mix(1.0),
                    1.0,
                );
                let label = self.project(&[at(along, 1.17, floor - 0.05)], &near)[0];
                pen.text(&fitted(&tick.label, TICK_SIZE, 90.0), label, Lettering::new(TICK_SIZE, HPos::Center));
            }
            let name = self.project(&[at(0.0, 1.55, floor - 0.12)], &near)[0];
            pen.text(
                &fitted(&panel.axes[axis].label, LABEL_SIZE, 180.0),
                name,
                Lettering::new(LABEL_SIZE, HPos::Center),
            );
        }
        pen.line(&self.project(&square, &[]), SPINE.mix(1.0), 1.0);
        for (x, y) in [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)] {
            let leftmost = [[0.0, -x], [y, 0.0]];
            pen.line(&self.project(&[[x, y, floor], [x, y, -floor]], &leftmost), SPINE.mix(1.0), 1.0);
            for tick in &ticks[2] {
                let at = self.project(&[[x * 1.04, y * 1.04, (2.0 * tick.share - 1.0) * HALF_HEIGHT]], &leftmost)[0];
                pen.text(&fitted(&tick.label, TICK_SIZE, 90.0), at, Lettering::new(TICK_SIZE, HPos::Right));
            }
        }
    }
}

/// A point, by its row, or the four corners of a piece of a surface.
fn pieces(layer: &Layer, every: usize, cube: &dyn Fn(Place) -> Option<Place>) -> Vec<(usize, Vec<Place>)> {
    match &layer.mark {
        Mark::Points { coordinates, .. } => {
            let point = |row: usize| Some((row, vec![cube([0, 1, 2].map(|axis| coordinates[axis][row]))?]));
            (0..coordinates[0].len()).step_by(every).filter_map(point).collect()
        }
        Mark::Surface(points) => {
            let side = points.len().isqrt();
            let facet = |corner: usize| {
                [0, 1, side + 1, side].map(|offset| cube(points[corner + offset])).into_iter().collect::<Option<_>>()
            };
            (0..side * (side - 1))
                .filter(|corner| corner % side + 1 < side)
                .filter_map(|corner| Some((corner, facet(corner)?)))
                .collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn draw(pen: &Pen, panel: &Panel, area: Area, series: &dyn Fn(&Layer) -> String) -> Area {
    let scale = ((area.width - 130.0) / 2.9).min(area.height / 2.95).max(10.0);
    let camera = Camera { pen, centre: (area.left + area.width / 2.0 + 15.0, area.top + area.height * 0.46), scale };
    let rulers = [0, 1, 2].map(|axis| Ruler::new(panel, axis));
    let cube = |place: Place| {
        let [x, y, z] = [0, 1, 2].map(|axis| 2.0 * rulers[axis].share(place[axis]) - 1.0);
        [x, y, z].iter().all(|share| share.abs() <= 1.0 + 1e-9).then_some([x, y, z * HALF_HEIGHT])
    };
    let rows: usize = panel
        .layers
        .iter()
        .map(|layer| if let Mark::Points { coordinates, .. } = &layer.mark { coordinates[0].len() } else { 0 })
        .sum();
    let every = rows.div_ceil(MOST_VECTOR_POINTS / 2).max(1);
    let mut all: Vec<_> = panel
        .layers
        .iter()
        .flat_map(|layer| pieces(layer, every, &cube).into_iter().map(move |(row, places)| (layer, row, places)))
        .collect();
    let distance = |places: &[Place]| places.iter().copied().map(depth).sum::<f64>() / places.len() as f64;
    all.sort_by(|a, b| distance(&b.2).total_cmp(&distance(&a.2)));

    let view = format!(
        " data-view=\"{}\"",
        listed(&[camera.centre.0 * UNITS, camera.centre.1 * UNITS, scale * UNITS, YAW, PITCH])
    );
    pen.layer("", || {
        let name = fitted(&panel.axes[2].label, LABEL_SIZE, area.height);
        pen.text(
            &name,
            ((camera.centre.0 - 1.42 * scale - 55.0).max(area.left + 12.0), camera.centre.1),
            Lettering { turned: true, ..Lettering::new(LABEL_SIZE, HPos::Center) },
        );
        if every > 1 {
            pen.text(
                &format!("One point in {every} is drawn."),
                (area.left + 6.0, area.top + area.height - 8.0),
                Lettering { color: MUTED, ..Lettering::new(12.0, HPos::Left) },
            );
        }
    });
    pen.layer(&view, || camera.draw_box(panel, &rulers));
    let tips = panel
        .layers
        .iter()
        .find_map(|layer| if let Mark::Points { tips, .. } = &layer.mark { Some(&tips[..]) } else { None });
    let (radius, opacity) = point_style((rows / every) as f64);
    pen.layer(&format!("{view} data-sorted=\"\"{}", names_attribute(tips.unwrap_or_default())), || {
        pen.set_ungrouped(true);
        for (layer, row, places) in all {
            pen.attributes(&series(layer));
            let pixels = camera.project(&places, &[]);
            match &layer.mark {
                Mark::Points { tips, .. } => {
                    add_tip(pen, tips, row);
                    pen.dot(pixels[0], radius, layer.color.mix(opacity + 0.15));
                }
                _ => {
                    pen.attributes(" stroke=\"#fff\" stroke-opacity=\".5\" stroke-width=\"2\"");
                    pen.polygon(&pixels, layer.color.mix(0.42));
                }
            }
        }
        pen.set_ungrouped(false);
    });
    area
}
