mod differences;
mod edits;
mod ground;
mod places;
mod sphere;
mod streaming;
