//! Putting images inside the page, so that it fetches nothing.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{Captures, Regex};

use super::Writer;
use crate::notebook::{Cell, text_of};

const MOST_IMAGE_BYTES: u64 = 50 << 20;

/// Quoted values are passed over, since alt text may hold anything.
static IMAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(<img\b(?:[^>"']|"[^"]*"|'[^']*')*?\ssrc\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)"#)
        .expect("a valid pattern")
});

/// A `data:` address for an image as a notebook stores it: SVG as text, and the rest in base64.
pub(super) fn stored_image(mime: &str, content: &str) -> String {
    let encoded = if content.trim_start().starts_with('<') {
        STANDARD.encode(content)
    } else {
        content.split_whitespace().collect()
    };
    html_escape::encode_double_quoted_attribute(&format!("data:{mime};base64,{encoded}")).into_owned()
}

impl Writer<'_> {
    fn image_data(&self, cell: &Cell, address: &str) -> Result<String, String> {
        let name = percent_encoding::percent_decode_str(address).decode_utf8_lossy();
        if let Some(name) = name.strip_prefix("attachment:") {
            let forms = cell.attachments.get(name).and_then(|forms| forms.as_object()).into_iter().flatten();
            return forms
                .filter_map(|(mime, content)| Some(stored_image(mime, &text_of(content)?)))
                .next()
                .ok_or("the cell has no such attachment".into());
        } else if address.contains("://") || address.starts_with("//") {
            return Err("a page fetches nothing, so save the image beside the notebook".into());
        }
        let path = self.folder.join(name.split(['?', '#']).next().unwrap_or_default());
        // Only images, so that no other file of the author's can be published by a mistake or a trick.
        let real = path.canonicalize().map_err(|error| error.to_string())?;
        let mime =
            mime_guess::from_path(&real).first().filter(|mime| mime.type_() == "image").ok_or("it is not an image")?;
        if !real.metadata().is_ok_and(|about| about.is_file() && about.len() <= MOST_IMAGE_BYTES) {
            return Err(format!("it is larger than the limit of {} MB", MOST_IMAGE_BYTES >> 20));
        }
        Ok(format!("data:{mime};base64,{}", STANDARD.encode(std::fs::read(real).map_err(|error| error.to_string())?)))
    }

    pub(super) fn embed_images(&mut self, cell: &Cell, html: &str) -> String {
        let embed = |image: &Captures<'_>| {
            let quoted = image[2].trim_matches(['"', '\'']);
            if quoted.starts_with("data:") {
                return image[0].to_owned();
            }
            let address = html_escape::decode_html_entities(quoted);
            let data = self
                .image_data(cell, &address)
                .map_err(|reason| self.warnings.push(format!("the image `{address}` is left out: {reason}")));
            format!("{}\"{}\"", &image[1], data.unwrap_or_else(|()| "data:,".to_owned()))
        };
        IMAGE.replace_all(html, embed).into_owned()
    }
}
