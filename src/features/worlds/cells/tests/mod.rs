mod differences;
mod ground;
mod places;
mod streaming;
