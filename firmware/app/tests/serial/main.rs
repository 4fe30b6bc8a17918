//! The application, on a mock port and a mock pin.

mod bench;
mod people;
mod problems;
mod programs;
