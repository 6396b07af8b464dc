//! Very many points as one small image, whose size does not grow with their number.

use base64::Engine;
use plotters::style::RGBColor;

use super::canvas::UNITS;
use super::geometry::is_inside;
use super::marks::Stage;
use super::pen::Pen;

/// Image pixels to a screen pixel.
const SHARPNESS: f64 = 1.5;
const SHADES: usize = 16;

pub(super) fn draw(pen: &Pen, stage: &Stage<'_>, xs: &[f64], ys: &[f64], RGBColor(red, green, blue): RGBColor) {
    let (radius, opacity) = stage.point_style();
    let reach = (radius * SHARPNESS).round() as usize;
    let [inner_width, inner_height] = [stage.plot.width, stage.plot.height].map(|length| (length * SHARPNESS) as usize);
    let (width, height) = (inner_width + 2 * reach + 1, inner_height + 2 * reach + 1);
    let mut centres = vec![0_u32; width * height];
    for (x, y) in xs.iter().zip(ys).map(|(&x, &y)| stage.share(&(x, y))).filter(is_inside) {
        centres[((1.0 - y) * inner_height as f64 + 0.5) as usize * width + (x * inner_width as f64 + 0.5) as usize] +=
            1;
    }
    let mut cover = vec![0_u32; width * height];
    let rows: Vec<_> =
        (0..=2 * reach).map(|row| (row, (reach * reach + reach / 2 - row.abs_diff(reach).pow(2)).isqrt())).collect();
    for (corner, &count) in centres.iter().enumerate().filter(|centre| *centre.1 > 0) {
        for &(row, half) in &rows {
            cover[corner + row * width + reach - half..][..=2 * half].iter_mut().for_each(|cover| *cover += count);
        }
    }
    // One point stays visible, and the shades above it go by the logarithm, so that the dense middle keeps its shape.
    let most = f64::from(cover.iter().copied().max().unwrap_or(0).max(4));
    let shade_of = |count: usize| {
        if count == 0 { 0 } else { 1 + ((count as f64).ln() / most.ln() * (SHADES - 2) as f64).round() as u8 }
    };
    let common_shades: Vec<_> = (0..1024).map(shade_of).collect();
    let shade = |&count: &u32| common_shades.get(count as usize).copied().unwrap_or_else(|| shade_of(count as usize));
    let pixels: Vec<_> = cover
        .chunks(width)
        .flat_map(|row| row.chunks(2).map(|pair| shade(&pair[0]) << 4 | pair.get(1).map_or(0, shade)))
        .collect();
    let alpha = |shade: usize| {
        if shade == 0 {
            0
        } else {
            (255.0 * (opacity + (1.0 - opacity) * (shade - 1) as f64 / (SHADES - 2) as f64)) as u8
        }
    };

    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Four);
    encoder.set_palette([red, green, blue].repeat(SHADES));
    encoder.set_trns((0..SHADES).map(alpha).collect::<Vec<_>>());
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::NoFilter);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels))
        .expect("the pixels match the header");

    let units = |pixels: f64| (pixels * UNITS).round();
    let (across, down) = (stage.plot.width / inner_width as f64, stage.plot.height / inner_height as f64);
    pen.raw(&format!(
        "<image x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" preserveAspectRatio=\"none\" href=\"data:image/png;base64,{}\"/>",
        units(stage.plot.left - (reach as f64 + 0.5) * across),
        units(stage.plot.top - (reach as f64 + 0.5) * down),
        units(width as f64 * across),
        units(height as f64 * down),
        base64::engine::general_purpose::STANDARD.encode(file)
    ));
}
