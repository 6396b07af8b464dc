//! The types of a cell's new variables, read from the same compile that builds it.
//!
//! MIR is not a stable format, so this reads as little of it as it can, and the tests pin that. Only the declarations
//! of locals have full paths.

use std::collections::BTreeMap;

const PREFIX: &str = "fitbook_kept_";

/// The name for a local of type `Kept<T>`, by which its `T` is looked up afterwards.
pub(crate) fn label(cell: &dyn std::fmt::Display, variable: &str) -> String {
    format!("{PREFIX}{cell}_{}", variable.trim_start_matches("r#"))
}

pub(super) fn is_needed(source: &str) -> bool {
    source.contains(PREFIX)
}

/// The `T` of every labelled local, by label.
pub(super) fn kept_types(mir: &str) -> BTreeMap<String, String> {
    let in_function = |function: &str| {
        let lines = || function.lines().filter_map(|line| line.trim().strip_suffix(';'));
        let declared = lines().filter_map(|line| {
            let (local, type_name) = line.strip_prefix("let ")?.trim_start_matches("mut ").split_once(": ")?;
            Some((local, type_name.split_once("cell::Kept<")?.1.strip_suffix('>')?))
        });
        let declared: BTreeMap<_, _> = declared.collect();
        let named = lines().filter_map(|line| line.strip_prefix("debug ")?.split_once(" => "));
        named.filter_map(|(name, local)| Some((name.to_owned(), declared.get(local)?.to_string()))).collect::<Vec<_>>()
    };
    mir.split("\nfn ").flat_map(in_function).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_the_type_of_each_labelled_local_in_its_own_function() {
        let mir = "fn a() {\n    let _5: u8;\n    debug other => _5;\n}\n\nfn b() {\n    \
                   let _5: fitbook::cell::Kept<std::collections::HashMap<i32, fn(f64) -> f64>>;\n    \
                   scope 1 {\n        debug fitbook_kept_k_map => _5;\n    }\n}";
        let types: Vec<_> = super::kept_types(mir).into_iter().collect();
        assert_eq!(types, [(super::label(&"k", "map"), "std::collections::HashMap<i32, fn(f64) -> f64>".to_owned())]);
    }
}
