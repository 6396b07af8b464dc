//! Tables as a notebook shows them.

use fitbook::prelude::*;

use crate::simulated;

fn forms(value: impl Show) -> (String, String) {
    let output = value.output().unwrap();
    (output[0].1.clone(), output[1].1.clone())
}

#[test]
fn a_small_frame_is_shown_whole_with_its_points_in_line() -> Result<()> {
    let (text, _) = forms(df!("name" => [Some("a"), None], "x" => [1.5, -20.25], "p" => [0.123456, 3e-9])?);
    assert_eq!(text, "name       x       p\na       1.50  0.1235\nnull  -20.25    3e-9\n2 rows × 3 columns");
    Ok(())
}

#[test]
fn a_long_and_wide_frame_or_matrix_is_shortened() -> Result<()> {
    let data = simulated(1000, 98, 1);
    let (text, html) = forms(&data);
    assert_eq!((html.matches("<tr>").count(), html.matches("<th ").count()), (12, 21));
    assert!(text.ends_with("1,000 rows × 100 columns") && text.contains('…'));
    let (text, html) = forms(data.design("y ~ .")?.0);
    assert!(text.ends_with("1000 × 100 matrix") && html.matches("<tr>").count() == 12);
    Ok(())
}

#[test]
fn cells_that_look_like_markup_stay_text() -> Result<()> {
    let data = df!("<script>" => ["<img src=x>", "$a$ \\(b\\)"], "y" => [1, 2])?;
    for (_, html) in [forms(&data), forms(data.info()), forms(Linear::new("y ~ .").fit(&data)?)] {
        assert!(
            html.contains("&lt;script&gt;")
                && !["<script", "<img", "$a$", "\\(b"].iter().any(|markup| html.contains(markup)),
            "{html}"
        );
    }
    Ok(())
}

#[test]
fn a_summary_says_what_the_fit_did() -> Result<()> {
    let (text, _) = forms(Logistic::new("sex ~ body_mass_g").standardize().ridge(0.1).fit(&datasets::penguins()?)?);
    for words in [
        "sex ~ body_mass_g",
        "333 of 344 rows",
        "Positive class: male",
        "ridge, λ = 0.1",
        "standardised",
        "odds_ratio",
        "Deviance",
        "Warning: Dropped 11",
    ] {
        assert!(text.contains(words), "`{words}` is not in {text}");
    }
    Ok(())
}
