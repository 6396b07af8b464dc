//! The lines that start with a colon.

use crate::notebook::short_type;
use crate::session::{Session, Sink};
use crate::{Bundle, Failure, Output};

pub(crate) const COMMANDS: &[&str] = &[":clear", ":dep", ":help", ":replay", ":vars"];
/// Crates that the prelude brings. Another copy of one would have types that look the same and are not.
const BUILT_IN: &[&str] =
    &["fitbook", "chrono", "linfa", "linfa-linear", "linfa-logistic", "ndarray", "plotters", "polars"];

const HELP: &str = r#"fitbook runs Rust, with fitbook and polars loaded. Variables and functions last from cell to cell.
A cell's last value shows itself, and show(&value) shows more. A `?` after a call stops the cell if it fails.

  Load    let df = datasets::happiness()?;           let mine = read_table("marks.csv")?;
  Look    df.info()    df.describe()    df.value_counts("country")?    df.correlations()?
  Tidy    df.keep_rows(col("gdp").gt(1))?.derive("half", col("gdp") / lit(2))?.sort_by("half")?
  Split   let (train, test) = df.train_test_split(0.2, 42)?;
  Fit     let line = Linear::new("score ~ gdp").fit(&train)?;      also Logistic, GradientDescent
  Judge   line    line.rmse(&test)?    line.predict(&test)?    line.residual_plots()
  Draw    train.scatter("gdp", "score").model(&line, "fit")        df.histograms()    df.pair_plot()
  Move    slider("bins", 5..=40, |bins| df.histogram("score").bins(bins))?

Tab completes names, methods and columns. Shift-Tab shows a function's documentation.

  :vars              the variables, with their types
  :dep name = "1"    adds a crate
  :replay            after a crash, runs again the cells that succeeded
  :clear             forgets all variables and functions"#;

fn text(text: String) -> Output {
    Output::Display(Bundle::from([("text/plain".to_owned(), text)]))
}

impl Session {
    pub(crate) fn run_command(&mut self, line: &str, sink: Sink<'_>) -> Result<(), Failure> {
        match line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim())) {
            (":help", _) => sink(text(HELP.to_owned())),
            (":vars", _) => sink(text(self.list_variables())),
            (":clear", _) => self.clear(),
            (":replay", _) => self.replay(sink)?,
            (":dep", "") => return Err(Failure::new("Error", "`:dep` needs a crate, as in `:dep rand = \"0.9\"`.")),
            (":dep", dependency) => {
                let (name, specification) =
                    dependency.split_once('=').map_or((dependency, "\"*\""), |(name, rest)| (name.trim(), rest.trim()));
                match BUILT_IN.contains(&name.replace('_', "-").as_str()) {
                    true => sink(Output::note(format!("`{name}` is loaded already, so this `:dep` is not needed."))),
                    false => self.add_dependency(name, specification, sink)?,
                }
            }
            (name, _) => {
                return Err(Failure::new(
                    "Error",
                    format!("There is no command `{name}`. The commands are {}.", COMMANDS.join(", ")),
                ));
            }
        }
        Ok(())
    }

    fn list_variables(&self) -> String {
        let notebook = self.notebook();
        let width = notebook.variables.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let lines = notebook.variables.iter().map(|(name, variable)| {
            let shape = variable.frame.as_ref().map(|(rows, columns)| format!(", {rows} × {}", columns.len()));
            format!(
                "{name:width$}  {}{}{}",
                short_type(&variable.type_name),
                shape.unwrap_or_default(),
                if variable.is_mutable { " (mut)" } else { "" }
            )
        });
        lines.reduce(|all, line| all + "\n" + &line).unwrap_or_else(|| "There are no variables yet.".to_owned())
    }
}
