//! One concrete matrix type, with enough algebra for the normal equation.

use std::borrow::Borrow;
use std::ops::{Add, AddAssign, Div, Index, Mul, Neg, Sub, SubAssign};
use std::sync::Arc;

use faer::{Mat, MatMut, MatRef};

use super::solve::dense::{self, View};
use crate::error::fail;
use crate::number::floats;
use crate::{Number, Result};

/// A matrix of `f64`. A vector is a matrix of one column. Cloning and transposing copy nothing.
///
/// `+` and `-` work on two matrices, `*` and `/` on a matrix and a number, and [`dot`](Matrix::dot) multiplies two
/// matrices. They panic if the shapes do not fit. `m[(row, column)]` is one element, and `v[i]` one of a vector.
#[derive(Clone)]
pub struct Matrix {
    values: Arc<Vec<f64>>,
    shape: (usize, usize),
    /// Whether `values` runs row by row, and not column by column.
    by_rows: bool,
    /// The names of the rows and of the columns, or none.
    pub(crate) names: [Arc<[String]>; 2],
}

impl Matrix {
    /// A column vector, as in `Matrix::column([1.0, 2.5])`.
    pub fn column(values: impl IntoIterator<Item = impl Number>) -> Self {
        let values = floats(values);
        Self::from_columns(values.len(), values)
    }

    /// A matrix of these rows, as in `Matrix::from_rows([[1, 2], [3, 4]])`.
    pub fn from_rows<const COLUMNS: usize>(rows: impl IntoIterator<Item = [impl Number; COLUMNS]>) -> Self {
        Self::from_columns(COLUMNS, floats(rows.into_iter().flatten())).t()
    }

    /// The identity matrix with `size` rows.
    pub fn identity(size: usize) -> Self {
        Self::from_columns(size, (0..size * size).map(|place| f64::from(place % (size + 1) == 0)).collect())
    }

    pub(super) fn from_columns(rows: usize, values: Vec<f64>) -> Self {
        let shape = (rows, values.len().checked_div(rows).unwrap_or(1));
        Self { values: Arc::new(values), shape, by_rows: false, names: Default::default() }
    }

    pub(super) fn named(mut self, columns: &[&str]) -> Self {
        self.names[1] = columns.iter().map(|name| name.to_string()).collect();
        self
    }

    fn view(&self) -> View<'_> {
        match self.by_rows {
            true => MatRef::from_row_major_slice(&self.values, self.shape.0, self.shape.1),
            false => MatRef::from_column_major_slice(&self.values, self.shape.0, self.shape.1),
        }
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The elements, row after row.
    pub fn values(&self) -> Vec<f64> {
        self.view().row_iter().flat_map(|row| (0..self.shape.1).map(move |column| row[column])).collect()
    }

    /// The same numbers as an ndarray, for use with linfa.
    pub fn to_ndarray(&self) -> ndarray::Array2<f64> {
        dense::to_ndarray(self.view())
    }

    /// The transpose.
    pub fn t(&self) -> Self {
        let [rows, columns] = self.names.clone();
        Self {
            values: self.values.clone(),
            shape: (self.shape.1, self.shape.0),
            by_rows: !self.by_rows,
            names: [columns, rows],
        }
    }

    /// The matrix product.
    #[track_caller]
    pub fn dot(&self, other: impl Borrow<Self>) -> Self {
        self.times(other.borrow())
    }

    #[track_caller]
    fn times(&self, other: &Self) -> Self {
        let ((rows, inner), (other_rows, columns)) = (self.shape, other.shape);
        assert!(
            inner == other_rows,
            "A {rows} × {inner} matrix cannot be multiplied by a {other_rows} × {columns} one: the first needs as many \
             columns as the second has rows. Is a `.t()` missing?"
        );
        let mut values = vec![0.0; rows * columns];
        dense::add_product(MatMut::from_column_major_slice_mut(&mut values, rows, columns), self.view(), other.view());
        Self {
            values: Arc::new(values),
            shape: (rows, columns),
            by_rows: false,
            names: [self.names[0].clone(), other.names[1].clone()],
        }
    }

    /// The inverse, or an error if the matrix is singular or so nearly singular that the answer would be noise.
    pub fn inverse(&self) -> Result<Self> {
        let (size, columns) = self.shape;
        if size != columns {
            fail!(
                "Only a square matrix has an inverse, and this one is {size} × {columns}. Did you mean `x.t().dot(&x)`?"
            );
        }
        // Rows and columns are brought to like size first, so that a column's unit cannot make it look singular.
        let view = self.view();
        let (mut row_units, mut column_units) = (vec![1.0; size], vec![1.0; size]);
        let balanced = |rows: &[f64], columns: &[f64]| {
            Mat::from_fn(size, size, |row, column| view[(row, column)] / rows[row] / columns[column])
        };
        for _ in 0..8 {
            let matrix = balanced(&row_units, &column_units);
            let norms = dense::row_norms(matrix.as_ref()).into_iter().chain(dense::column_norms(matrix.as_ref()));
            row_units
                .iter_mut()
                .chain(&mut column_units)
                .zip(norms)
                .for_each(|(unit, norm)| *unit *= norm.sqrt().log2().round().exp2());
        }
        let matrix = balanced(&row_units, &column_units);
        let inverse = dense::invert(matrix.as_ref());
        let condition = matrix.norm_l2() * inverse.norm_l2();
        if condition.is_nan() || condition > 1e13 || !inverse.is_all_finite() {
            fail!(
                "The matrix is singular, or nearly so: a column is a combination of the others. Remove the redundant one."
            );
        }
        let element =
            |place: usize| inverse[(place % size, place / size)] / column_units[place % size] / row_units[place / size];
        Ok(Self { names: self.t().names, ..Self::from_columns(size, (0..size * size).map(element).collect()) })
    }

    /// `function` of each element.
    pub fn map(mut self, function: impl Fn(f64) -> f64) -> Self {
        self.values_mut().iter_mut().for_each(|value| *value = function(*value));
        self
    }

    fn values_mut(&mut self) -> &mut [f64] {
        &mut Arc::make_mut(&mut self.values)[..]
    }

    #[track_caller]
    fn plus(mut self, other: &Self, sign: f64) -> Self {
        let ((rows, columns), (other_rows, other_columns)) = (self.shape, other.shape);
        assert!(
            self.shape == other.shape,
            "A {rows} × {columns} matrix and a {other_rows} × {other_columns} one cannot be added or subtracted."
        );
        for (own, others) in self.names.iter_mut().zip(&other.names).filter(|(own, _)| own.is_empty()) {
            own.clone_from(others);
        }
        let reordered =
            (self.by_rows != other.by_rows).then(|| if self.by_rows { other.values() } else { other.t().values() });
        self.values_mut()
            .iter_mut()
            .zip(reordered.as_ref().unwrap_or(&other.values))
            .for_each(|(value, other)| *value += sign * other);
        self
    }

    fn scaled(self, factor: f64, divisor: f64) -> Self {
        self.map(|value| value * factor / divisor)
    }
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.values() == other.values()
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[track_caller]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        let (rows, columns) = self.shape;
        assert!(
            row < rows && column < columns,
            "A {rows} × {columns} matrix has no element ({row}, {column}). Counting starts at 0."
        );
        self.view().get(row, column)
    }
}

impl Index<usize> for Matrix {
    type Output = f64;

    #[track_caller]
    fn index(&self, place: usize) -> &f64 {
        let (rows, columns) = self.shape;
        assert!(rows == 1 || columns == 1, "A {rows} × {columns} matrix needs a row and a column, as in `m[(0, 1)]`.");
        &self[if columns == 1 { (place, 0) } else { (0, place) }]
    }
}

macro_rules! sums {
    ($($operator:ident $method:ident $assign:ident $assign_method:ident $sign:literal),*) => {$(
        impl<M: Borrow<Matrix>> $operator<M> for Matrix {
            type Output = Matrix;
            #[track_caller]
            fn $method(self, other: M) -> Matrix {
                self.plus(other.borrow(), $sign)
            }
        }
        impl<M: Borrow<Matrix>> $operator<M> for &Matrix {
            type Output = Matrix;
            #[track_caller]
            fn $method(self, other: M) -> Matrix {
                self.clone().plus(other.borrow(), $sign)
            }
        }
        impl<M: Borrow<Matrix>> $assign<M> for Matrix {
            #[track_caller]
            fn $assign_method(&mut self, other: M) {
                *self = self.clone().plus(other.borrow(), $sign);
            }
        }
    )*};
}
sums!(Add add AddAssign add_assign 1.0, Sub sub SubAssign sub_assign -1.0);

macro_rules! scalings {
    ($($matrix:ty),*) => {$(
        impl<N: Number> Mul<N> for $matrix {
            type Output = Matrix;
            fn mul(self, factor: N) -> Matrix {
                Matrix::from(self).scaled(factor.as_float(), 1.0)
            }
        }
        impl<N: Number> Div<N> for $matrix {
            type Output = Matrix;
            fn div(self, divisor: N) -> Matrix {
                Matrix::from(self).scaled(1.0, divisor.as_float())
            }
        }
        impl Mul<$matrix> for f64 {
            type Output = Matrix;
            fn mul(self, matrix: $matrix) -> Matrix {
                matrix * self
            }
        }
        impl Neg for $matrix {
            type Output = Matrix;
            fn neg(self) -> Matrix {
                self * -1
            }
        }
    )*};
}
scalings!(Matrix, &Matrix);

impl From<&Matrix> for Matrix {
    fn from(matrix: &Matrix) -> Self {
        matrix.clone()
    }
}
