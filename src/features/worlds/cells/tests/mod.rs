mod differences;
mod ground;
mod places;
mod sphere;
mod streaming;
