//! How figures show themselves: as a still image, which a script replaces with a moving one where scripts may run.

use base64::Engine;
use polars::prelude::PlIndexSet;
use serde_json::{Value, json};

use super::{Output, Show, html};
use crate::Result;
use crate::error::fail;
use crate::figure::{Drawing, Figure, Picture, Slider};
use crate::model::{Calibration, CoefficientPath, LossCurve, Roc};

const SCRIPT: &str = include_str!("figure.js");
const STYLE: &str = include_str!("figure.css");
const MOST_SLIDER_BYTES: usize = 20_000_000;

/// Every output carries the script, so it goes without its indentation and comments.
fn compact(source: &str) -> String {
    let is_code =
        |line: &&str| !(line.is_empty() || line.starts_with("//") || line.starts_with("/*") || line.starts_with('*'));
    source.lines().map(str::trim).filter(is_code).collect::<Vec<_>>().join("\n")
}

/// An `img`, because that is what survives in an untrusted notebook and on a code host.
fn output(svg: String, alt: &str, caption: Option<&str>, frames: Option<Value>) -> Output {
    let source = base64::engine::general_purpose::STANDARD.encode(&svg);
    let data = frames.map_or_else(String::new, |frames| {
        format!(" data-frames='{}'", html_escape::encode_single_quoted_attribute(&frames.to_string()))
    });
    let mut inner = format!(
        "<img alt=\"{}\" style=\"max-width:100%;height:auto\" src=\"data:image/svg+xml;base64,{source}\"{data}>",
        html::attribute(alt)
    );
    inner.extend(caption.map(|caption| format!("<p class=\"fitbook-still\">{}</p>", html::text(caption))));
    if caption.is_some()
        || [" data-key=", " data-names=", " data-view="].iter().any(|attribute| svg.contains(attribute))
    {
        inner += &format!("<style>{}</style><script>{}</script>", compact(STYLE), compact(SCRIPT));
    }
    vec![("text/plain", alt.to_owned()), ("text/html", html::wrapped("fitbook-figure", &inner)), ("image/svg+xml", svg)]
}

impl Show for Figure {
    fn output(&self) -> Result<Output> {
        let picture = self.picture()?;
        Ok(output(picture.svg(), &picture.alt, None, None))
    }
}

impl Show for Drawing {
    fn output(&self) -> Result<Output> {
        Ok(output(self.svg.clone(), &self.alt, None, None))
    }
}

impl Show for Slider {
    fn output(&self) -> Result<Output> {
        if let Some(mistake) = &self.mistake {
            return Err(mistake.clone());
        }
        let (still, name) = (&self.frames[self.start_frame()], self.frame_name(self.start_frame()));
        // Each different layer is stored once. The still picture's come first, and the script takes those from it.
        let mut layers: PlIndexSet<&String> = still.layers.iter().collect();
        let in_still: Vec<_> = layers.iter().map(|layer| still.layers.iter().position(|own| own == *layer)).collect();
        let frame = |picture| {
            let picture: &Picture = picture;
            let mut frame =
                json!({ "layers": picture.layers.iter().map(|layer| layers.insert_full(layer).0).collect::<Vec<_>>() });
            for (key, own, stills) in
                [("alt", picture.alt.clone(), still.alt.clone()), ("box", picture.view_box(), still.view_box())]
            {
                if own != stills {
                    frame[key] = own.into();
                }
            }
            frame
        };
        let frames: Vec<_> = self.frames.iter().map(frame).collect();
        let bytes: usize = layers.iter().map(|layer| layer.len()).sum();
        if bytes > MOST_SLIDER_BYTES {
            fail!(
                "The slider's frames come to {} MB, and the limit is {} MB. Use fewer frames or points.",
                bytes / 1_000_000,
                MOST_SLIDER_BYTES / 1_000_000
            );
        }
        let layers: Vec<_> = in_still
            .iter()
            .map(|place| json!(place))
            .chain(layers.iter().skip(in_still.len()).map(|layer| json!(layer)))
            .collect();
        let controls: Vec<_> = self
            .controls
            .iter()
            .map(|control| json!({ "label": control.label, "values": control.values, "start": control.start }))
            .collect();
        Ok(output(
            still.svg(),
            &format!("{} Shown at {name}.", still.alt),
            Some(&name),
            Some(json!({ "controls": controls, "frames": frames, "layers": layers })),
        ))
    }
}

macro_rules! shown_as_plot {
    ($($result:ty),*) => {$(
        impl Show for $result {
            fn output(&self) -> Result<Output> {
                self.plot().output()
            }
        }
    )*};
}
shown_as_plot!(Roc, Calibration, LossCurve, CoefficientPath);
