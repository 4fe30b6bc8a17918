//! Between `ndarray`, which holds the weights, and `nalgebra`, which factorises.

use nalgebra::DMatrix;
use ndarray::Array2;

pub fn to_matrix(array: &Array2<f32>) -> DMatrix<f32> {
    DMatrix::from_fn(array.nrows(), array.ncols(), |row, column| array[[row, column]])
}

pub fn to_array(matrix: &DMatrix<f32>) -> Array2<f32> {
    Array2::from_shape_fn(matrix.shape(), |at| matrix[at])
}
