//! Figures that move: every frame is computed now, so that they keep working wherever the output goes.

use rayon::prelude::*;

use super::Figure;
use super::draw::{self, Picture};
use super::panel::{Sheet, share_axes};
use crate::error::{fail, suggestion};
use crate::notice::Progress;
use crate::number::significant;
use crate::{Error, Number, Result};

const MOST_FRAMES: usize = 500;

/// A value that a slider can take: a number, a boolean or a name.
pub trait SliderValue: Clone {
    /// How the value is written beside the slider, with this many significant digits.
    fn written(&self, digits: usize) -> String;
}

impl<N: Number> SliderValue for N {
    fn written(&self, digits: usize) -> String {
        significant(self.as_float(), digits)
    }
}

macro_rules! written_as_they_are {
    ($($value:ty),*) => {$(
        impl SliderValue for $value {
            fn written(&self, _: usize) -> String {
                self.to_string()
            }
        }
    )*};
}
written_as_they_are!(&str, String, &String, bool);

/// What a slider's closure may give: a figure, or a result so that it can use `?`.
pub trait IntoFigure {
    /// The figure, or why there is none.
    fn into_figure(self) -> Result<Figure>;
}

impl IntoFigure for Figure {
    fn into_figure(self) -> Result<Figure> {
        Ok(self)
    }
}

impl IntoFigure for Result<Figure> {
    fn into_figure(self) -> Result<Figure> {
        self
    }
}

#[derive(Clone)]
pub(crate) struct Control {
    pub(crate) label: String,
    pub(crate) values: Vec<String>,
    pub(crate) start: usize,
}

/// A figure with one or two sliders. Axes hold still from frame to frame.
#[derive(Clone)]
#[must_use = "a slider shows itself only as a cell's last value, or through `show`"]
pub struct Slider {
    pub(crate) controls: Vec<Control>,
    /// The last control changes fastest.
    pub(crate) frames: Vec<Picture>,
    pub(crate) mistake: Option<Error>,
}

fn control<V: SliderValue>(label: &str, values: impl IntoIterator<Item = V>) -> (Control, Vec<V>) {
    // One past the limit is enough to refuse, even if the values never end.
    let mut taken = Vec::new();
    for value in values {
        taken.push(value);
        if taken.len() > MOST_FRAMES {
            break;
        }
    }
    (Control::new(label, taken.len(), &|place, digits| taken[place].written(digits)), taken)
}

impl Control {
    fn new(label: &str, count: usize, write: &dyn Fn(usize, usize) -> String) -> Self {
        let written = |digits| (0..count).map(|place| write(place, digits)).collect::<Vec<_>>();
        let values = (4..17).map(written).find(|values| values.windows(2).all(|pair| pair[0] != pair[1]));
        Self { label: label.to_owned(), values: values.unwrap_or_else(|| written(4)), start: 0 }
    }
}

/// A figure for each of `values`, under a slider with a play button.
///
/// ```
/// use fitbook::prelude::*;
///
/// let data = datasets::quadratic(200, 7);
/// let degrees = slider("degree", 1..=15, |d| {
///     let fit = Linear::new(format!("y ~ poly(x, {d})")).fit(&data)?;
///     Ok(data.scatter("x", "y").model(&fit, "fit"))
/// })?;
/// assert_eq!(degrees.frame_count(), 15);
/// # Ok::<(), Error>(())
/// ```
pub fn slider<V: SliderValue, F: IntoFigure>(
    label: &str,
    values: impl IntoIterator<Item = V>,
    mut figure: impl FnMut(V) -> F,
) -> Result<Slider> {
    let (control, values) = control(label, values);
    Slider::new(vec![control], &mut |frame| figure(values[frame].clone()).into_figure())
}

/// A figure for each pair of values, under two sliders, as in
/// `sliders(("degree", 1..=9), ("λ", [0.0, 0.1]), |d, lambda| …)`.
pub fn sliders<A: SliderValue, B: SliderValue, F: IntoFigure>(
    first: (&str, impl IntoIterator<Item = A>),
    second: (&str, impl IntoIterator<Item = B>),
    mut figure: impl FnMut(A, B) -> F,
) -> Result<Slider> {
    let ((first, a), (second, b)) = (control(first.0, first.1), control(second.0, second.1));
    Slider::new(vec![first, second], &mut |frame| {
        figure(a[frame / b.len()].clone(), b[frame % b.len()].clone()).into_figure()
    })
}

impl Slider {
    fn new(controls: Vec<Control>, figure: &mut dyn FnMut(usize) -> Result<Figure>) -> Result<Self> {
        let count: usize = controls.iter().map(|control| control.values.len()).product();
        if count == 0 {
            fail!("A slider needs at least one value.");
        } else if count > MOST_FRAMES {
            fail!(
                "A slider has {MOST_FRAMES} frames at most, since all are stored in the notebook. Use fewer values, as in `linspace(0, 1, 50)`."
            );
        }
        let mut progress = Progress::start();
        let mut resolve = |frame: usize| {
            progress.step(|| format!("Slider: frame {} of {count}", frame + 1));
            let place = format!("At {}: ", name(&controls, frame));
            let figure = crate::notice::with_prefix(place.clone(), || figure(frame));
            figure.and_then(|figure| figure.resolve()).map_err(|error| Error::new(format!("{place}{error}")))
        };
        let mut sheets = (0..count).map(&mut resolve).collect::<Result<Vec<Sheet>>>()?;
        for place in 0..sheets.iter().map(|sheet| sheet.panels.len()).max().unwrap_or(0) {
            share_axes(&mut sheets.iter_mut().filter_map(|sheet| sheet.panels.get_mut(place)).collect::<Vec<_>>());
        }
        let room = sheets.par_iter().map(draw::room_needed).reduce(draw::Room::default, draw::Room::max);
        Ok(Self { frames: sheets.par_iter().map(|sheet| draw::draw(sheet, room)).collect(), controls, mistake: None })
    }

    /// Opens on this value of the first slider that has it. That frame is also the still picture for print.
    pub fn start_at(self, value: impl SliderValue) -> Self {
        self.start_at_written(&|digits| value.written(digits))
    }

    fn start_at_written(mut self, write: &dyn Fn(usize) -> String) -> Self {
        for written in (4..17).rev().map(write) {
            let place = |control: &Control| control.values.iter().position(|value| *value == written);
            if let Some((control, start)) =
                self.controls.iter_mut().find_map(|control| place(control).map(|start| (control, start)))
            {
                control.start = start;
                return self;
            }
        }
        let (typed, values) = (write(4), self.controls.iter().flat_map(|control| &control.values).map(String::as_str));
        self.mistake = Some(Error::new(format!(
            "The slider has no value `{typed}` to start at. {}",
            suggestion(&typed, "values", values)
        )));
        self
    }

    /// How many frames there are.
    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn start_frame(&self) -> usize {
        self.controls.iter().fold(0, |frame, control| frame * control.values.len() + control.start)
    }

    pub(crate) fn frame_name(&self, frame: usize) -> String {
        name(&self.controls, frame)
    }
}

/// As in "degree = 3, λ = 0.1".
fn name(controls: &[Control], mut frame: usize) -> String {
    let mut parts = Vec::new();
    for control in controls.iter().rev() {
        parts.insert(0, format!("{} = {}", control.label, control.values[frame % control.values.len()]));
        frame /= control.values.len();
    }
    parts.join(", ")
}
