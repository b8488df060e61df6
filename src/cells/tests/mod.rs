mod ground;
mod places;
mod streaming;
